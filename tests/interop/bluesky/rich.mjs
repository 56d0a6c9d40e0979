import assert from 'node:assert/strict';
import { describe, test } from 'node:test';

import { Account, Agent, POST, keyOf, refOf, stack, strongRef } from '../support/bluesky.mjs';
import { eventually } from '../support/moltkeeper.mjs';
import { METADATA, imageFolder, noise } from '../support/pictures.mjs';

const SMALL = noise(40, 30);
const LARGE = noise(1500, 1000);
const WITH_PICTURES = { config: imageFolder({ 'small.png': SMALL, 'large.png': LARGE }) };

/** No two of them fit into one post. */
const SENTENCES = [
  'The spring tide came in an hour before the almanac said it would, and it covered the lower steps of the harbour wall before anyone had thought of moving the dinghies.',
  'By noon the wind had backed to the south, so the ferry stayed at its mooring while the crew spliced ropes, painted the rails and argued about who had left the hatch open.',
  'In the evening everything was calm again, with curlews feeding along the edge of the mud and a thin line of weed on the road to show how far the water had really come.',
];
const STORY = { platform: 'bluesky', text: SENTENCES.join(' '), thread: true };

const post = (agent, args) => agent.publish('engage_post', { platform: 'bluesky', ...args });

async function storedBlob({ did }, { ref }) {
  const answer = await fetch(`${stack.pds}/xrpc/com.atproto.sync.getBlob?${new URLSearchParams({ did, cid: ref.$link })}`);
  assert.equal(answer.status, 200);
  return Buffer.from(await answer.arrayBuffer());
}

/** The account has one post for each sentence, each under the one before. The first answers `question`, if there is one. */
async function assertChain(account, question) {
  const parts = (await account.records(POST)).reverse();
  assert.deepEqual(parts.map(({ value }) => SENTENCES.filter((one) => value.text.includes(one))), SENTENCES.map((one) => [one]));
  const root = strongRef(question ?? parts[0]);
  const places = [question, ...parts.slice(0, -1)].map((parent) => parent && { root, parent: strongRef(parent) });
  assert.deepEqual(parts.map(({ value }) => value.reply), places);
}

describe('richer posts', () => {
  test('images arrive with their alt text, within the size limit and without metadata', async (t) => {
    const us = await Account.create('photographer');
    const agent = await Agent.start(t, us, WITH_PICTURES);
    assert(LARGE.length > 4_000_000 && LARGE.includes(METADATA));
    const images = [{ path: 'small.png', alt: 'Grains of sand' }, { path: 'large.png', alt: 'A shingle beach 🦀' }];
    const { record, embed } = await post(agent, { text: 'Two views of the shore.', images });

    assert.equal(embed.$type, 'app.bsky.embed.images#view');
    assert.deepEqual(embed.images.map(({ alt }) => alt), images.map(({ alt }) => alt));
    const [small, large] = record.embed.images.map(({ aspectRatio }) => aspectRatio);
    assert.deepEqual(small, { width: 40, height: 30 });
    assert(Math.abs(large.width / large.height - 1.5) < 0.01, JSON.stringify(large));
    for (const { image } of record.embed.images) {
      const bytes = await storedBlob(us, image);
      assert(bytes.length <= 1_000_000, `${bytes.length} bytes`);
      assert(!bytes.includes(METADATA));
    }
  });

  test('an image without alt text is refused before it is uploaded', async (t) => {
    const us = await Account.create('wordless');
    const agent = await Agent.start(t, us, WITH_PICTURES);
    const images = [{ path: 'small.png', alt: ' ' }];
    assert.match(await agent.fails('engage_post', { platform: 'bluesky', text: 'Look.', images }), /\balt\b/);
    assert.deepEqual(agent.wire.calls('uploadBlob', 'putRecord'), []);
  });

  test('a quote shows the quoted post, also beside an image', async (t) => {
    const [us, author] = await Promise.all([Account.create('quoter'), Account.create('quotable')]);
    const agent = await Agent.start(t, us, WITH_PICTURES);
    const [first, second] = [await author.mention(us, 'high tide is at six'), await author.mention(us, 'the sand is back')];

    const plain = await post(agent, { text: 'Worth knowing.', quote: refOf(first) });
    assert.deepEqual(plain.record.embed, { $type: 'app.bsky.embed.record', record: strongRef(first) });
    assert.equal(plain.embed.record.value.text, first.record.text);

    const { embed } = await post(agent, { text: 'So it is.', quote: refOf(second), images: [{ path: 'small.png', alt: 'Sand' }] });
    assert.equal(embed.$type, 'app.bsky.embed.recordWithMedia#view');
    assert.equal(embed.record.record.value.text, second.record.text);
    assert.deepEqual(embed.media.images.map(({ alt }) => alt), ['Sand']);
  });

  test('a post whose author has turned quotes off is not quoted', async (t) => {
    const [us, author] = await Promise.all([Account.create('would-quote'), Account.create('off-the-record')]);
    const agent = await Agent.start(t, us);
    const gated = await author.mention(us, 'do not spread this');
    const embeddingRules = [{ $type: 'app.bsky.feed.postgate#disableRule' }];
    await author.write('app.bsky.feed.postgate', { post: gated.uri, embeddingRules }, keyOf(gated));
    await eventually(async () => assert((await us.get('app.bsky.feed.getPosts', { uris: gated.uri })).posts[0].viewer.embeddingDisabled));

    assert.match(await agent.fails('engage_post', { platform: 'bluesky', text: 'Hear this.', quote: refOf(gated) }), /turned off quotes/);
    assert.deepEqual(await us.records(POST), []);
  });

  test("a post's language replaces the default", async (t) => {
    const agent = await Agent.start(t, await Account.create('polyglot'));
    assert.deepEqual((await post(agent, { text: 'A maré está alta.', language: 'pt-BR' })).record.langs, ['pt-BR']);
    assert.deepEqual((await post(agent, { text: 'The tide is in.' })).record.langs, ['en']);
  });

  test('a long post becomes a chain, once', async (t) => {
    const us = await Account.create('storyteller');
    const agent = await Agent.start(t, us);
    assert.match(await agent.fails('engage_post', { ...STORY, thread: false }), /too long/);
    assert.match(await agent.call('engage_post', STORY), /^Published/);
    assert.match(await agent.call('engage_post', STORY), /^Already/);
    await assertChain(us);
  });

  test("a long reply becomes a chain in the asker's thread", async (t) => {
    const [us, asker] = await Promise.all([Account.create('long-winded'), Account.create('good-listener')]);
    const agent = await Agent.start(t, us);
    const question = await asker.mention(us, 'how was the day?');
    await agent.waitsFor(refOf(question));
    await agent.call('engage_reply', { ref: refOf(question), text: STORY.text, thread: true });
    await assertChain(us, question);
    assert(!(await agent.inbox()).includes(refOf(question)));
  });

  test("a chain is completed when its second part's answer is lost", async (t) => {
    const us = await Account.create('interrupted');
    const agent = await Agent.start(t, us);
    let parts = 0;
    agent.wire.loses = (method) => (method === 'putRecord' && ++parts === 2 ? 'reply' : undefined);
    assert.match(await agent.call('engage_post', STORY), /^Published/);
    await assertChain(us);
    assert.deepEqual(agent.wire.calls('putRecord'), Array(3).fill('putRecord 200'));
  });

  test('a chain that an outage cuts short goes on after a restart', async (t) => {
    const us = await Account.create('cut-short');
    const agent = await Agent.start(t, us);
    let parts = 0;
    agent.wire.loses = (method) => {
      if (parts === 2) return 'request';
      return method === 'putRecord' && ++parts === 2 ? 'reply' : undefined;
    };
    assert.match(await agent.fails('engage_post', STORY), /^unknown_outcome/);
    assert.equal((await us.records(POST)).length, 2);
    await agent.restart();
    agent.wire.heal();

    await agent.call('engage_post', STORY);
    await assertChain(us);
    assert.deepEqual(agent.wire.calls('putRecord'), Array(3).fill('putRecord 200'));
  });

  test('an edit, a narrower audience and a content warning are refused', async (t) => {
    const us = await Account.create('would-amend');
    const agent = await Agent.start(t, us);
    const first = await agent.post('High tide is at five.');
    assert.match(await agent.fails('engage_edit', { ref: refOf(first), text: 'High tide is at six.' }), /^unsupported.*edit/);
    for (const extra of [{ audience: 'followers' }, { content_warning: 'floods' }]) {
      assert.match(await agent.fails('engage_post', { platform: 'bluesky', text: 'Not for everyone.', ...extra }), /^unsupported/);
    }
    assert.deepEqual((await us.records(POST)).map(({ cid }) => cid), [first.cid]);
  });
});

import assert from 'node:assert/strict';
import { describe, test } from 'node:test';

import { Account, Agent, POST, keyOf, refOf, stack, strongRef } from '../support/bluesky.mjs';
import { eventually } from '../support/moltkeeper.mjs';
import { METADATA, imageFolder, noise } from '../support/pictures.mjs';

const SMALL = noise(40, 30);
const LARGE = noise(1500, 1000);
const WITH_PICTURES = { config: imageFolder({ 'small.png': SMALL, 'large.png': LARGE, 'cut.png': SMALL.subarray(0, SMALL.length / 2) }) };

/** No two of them fit into one post. */
const SENTENCES = [
  'The spring tide came in an hour before the almanac said it would, and it covered the lower steps of the harbour wall before anyone had thought of moving the dinghies.',
  'By noon the wind had backed to the south, so the ferry stayed at its mooring while the crew spliced ropes, painted the rails and argued about who had left the hatch open.',
  'In the evening everything was calm again, with curlews feeding along the edge of the mud and a thin line of weed on the road to show how far the water had really come.',
];
const STORY = { platform: 'bluesky', text: SENTENCES.join(' '), thread: true };

const [THREADGATE, POSTGATE] = ['app.bsky.feed.threadgate', 'app.bsky.feed.postgate'];

/** Does what the app's settings for new posts do. */
function setDefaultLimits(account, limits) {
  const preferences = [{ $type: 'app.bsky.actor.defs#postInteractionSettingsPref', ...limits }];
  return account.send('app.bsky.actor.putPreferences', { preferences });
}

/** Waits until the AppView tells `reader` that they may, or may not, reply to a post and quote it. */
function assertMay(reader, { uri }, expected) {
  return eventually(async () => {
    const [{ viewer }] = (await reader.get('app.bsky.feed.getPosts', { uris: uri })).posts;
    assert.deepEqual({ reply: !viewer.replyDisabled, quote: !viewer.embeddingDisabled }, expected);
  });
}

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

  test('a picture that is cut short is refused before it is uploaded', async (t) => {
    const agent = await Agent.start(t, await Account.create('half-a-view'), WITH_PICTURES);
    const images = [{ path: 'cut.png', alt: 'Sand' }];
    assert.match(await agent.fails('engage_post', { platform: 'bluesky', text: 'Look.', images }), /cut short/);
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

  test('a reply is in the language of what it answers, unless its words say otherwise', async (t) => {
    const [us, asker] = await Promise.all([Account.create('tide-teller'), Account.create('tide-asker')]);
    const agent = await Agent.start(t, us);
    for (const [theirs, question, text, ours] of [
      ['ja', '満潮はいつですか', '満潮は六時です。', 'ja'],
      ['pt-BR', 'e a maré?', 'A maré está alta.', 'pt-BR'],
      ['ja', '干潮は？', 'Around noon.', 'en'],
    ]) {
      const ref = refOf(await asker.mention(us, question, { langs: [theirs] }));
      assert.deepEqual((await agent.publish('engage_reply', { ref, text })).record.langs, [ours]);
    }
  });

  test("the account's default limits on replies and quotes hold for the agent's posts", async (t) => {
    const [us, fan, passer] = await Promise.all(['choosy-host', 'keen-fan', 'mere-passer'].map((name) => Account.create(name)));
    const agent = await Agent.start(t, us);
    await fan.follow(us);
    await setDefaultLimits(us, {
      threadgateAllowRules: [{ $type: `${THREADGATE}#followerRule` }],
      postgateEmbeddingRules: [{ $type: `${POSTGATE}#disableRule` }],
    });
    await assertMay(passer, await us.post('The server applies no limits by itself.'), { reply: true, quote: true });

    const gated = await agent.post('For those who follow.');
    await assertMay(passer, gated, { reply: false, quote: false });
    await assertMay(fan, gated, { reply: true, quote: false });
    const answer = await agent.publish('engage_reply', { ref: refOf(await fan.mention(us, 'when?')), text: 'At six.' });
    await assertMay(passer, answer, { reply: true, quote: false });

    await setDefaultLimits(us, {});
    await assertMay(passer, await agent.post('Open to all.'), { reply: true, quote: true });
    assert.deepEqual((await us.records(THREADGATE)).map(keyOf), [keyOf(gated)]);
  });

  test('a chain goes out whole although nobody may reply, and a lost answer doubles no limit', async (t) => {
    const [us, passer] = await Promise.all([Account.create('closed-teller'), Account.create('shut-out')]);
    const agent = await Agent.start(t, us);
    await setDefaultLimits(us, { threadgateAllowRules: [] });
    // The chain's first part and its threadgate are one request.
    agent.wire.loseNext('applyWrites', 'reply');
    assert.match(await agent.call('engage_post', STORY), /^Published/);
    await assertChain(us);
    const first = (await us.records(POST)).at(-1);
    assert.deepEqual((await us.records(THREADGATE)).map(({ value }) => [value.post, value.allow]), [[first.uri, []]]);
    assert.deepEqual(agent.wire.calls('applyWrites'), ['applyWrites 200']);
    await assertMay(passer, first, { reply: false, quote: true });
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

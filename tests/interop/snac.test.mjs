// moltkeeper against a real snac, which speaks Mastodon's API: first the built-in client, then a declaration.
// Results are checked with the server's own API. The tests share the server, and each has messages of its own.
//
// Only the sandbox checks what snac lacks or is not asked here: quotes, moderation, local-only posts, other
// servers, polls, slow uploads, the idempotency key, rate limits, the paging of the built-in client's inbox,
// and the removal of a deleted post's pictures.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { after, before, describe, test } from 'node:test';

import './snac/announcing.mjs';
import './snac/reposts.mjs';
import './snac/restraints.mjs';
import './snac/schedule.mjs';
import { McpAgent, NO_LIVE_PLATFORMS, lineOf, unpaced } from './support/agent.mjs';
import { Home, eventually } from './support/moltkeeper.mjs';
import { METADATA, imageFolder, noise } from './support/pictures.mjs';
import { startProxy } from './support/proxy.mjs';
import { builtInRef, stableId, startSnac } from './support/snac.mjs';

const SECRET = 'my brother has lost his job at the boatyard and does not want the village to know';
const STATUSES = /^\/api\/v1\/statuses$/;
const TAG = /<\/?(a|b|br|i|p|span)\b/;

let snac, proxy, us, alice, bob;
/** What the others wrote before the tests began. */
const said = {};

/** Our statuses that hold `text`. */
const copiesOf = async (text) => (await us.statuses()).filter(({ content }) => content.includes(text));

async function onlyCopyOf(text) {
  const copies = await copiesOf(text);
  assert.equal(copies.length, 1, `copies of "${text}"`);
  return copies[0];
}

function assertAnswers(reply, parent, visibility) {
  assert.deepEqual([stableId(reply.in_reply_to_id ?? ''), reply.visibility], [stableId(parent.id), visibility]);
}

/** Loses the answer to a write, and repeats the call as an agent would. Returns the one copy. */
async function survivesLostAnswer(agent, refOf, tool, args) {
  proxy.loseNext('POST', STATUSES);
  let ref;
  const writes = await proxy.writesDuring(async () => {
    ref = await agent.published(tool, args);
    assert.match(await agent.call(tool, args), /^Already/);
  });
  assert.deepEqual(writes, ['POST /api/v1/statuses 200']);
  const copy = await onlyCopyOf(args.text.replace(/^@\w+ /, ''));
  assert.equal(stableId(ref), stableId(refOf(copy)));
  return copy;
}

async function assertDoctorRefuses(home) {
  const { ok, output } = await home.run('doctor');
  assert(!ok, output);
  assert.match(output, /FAIL +bad_key/);
}

before(async () => {
  snac = await startSnac();
  ({ proxy, agent: us, alice, bob } = snac);
  const mention = (user, text, fields) => user.post(`@agent ${text}`, { visibility: 'public', ...fields });
  const direct = { visibility: 'direct' };
  const branch = await bob.post('Does anyone keep a tide table?', { visibility: 'public' });
  Object.assign(said, {
    question: await mention(alice, 'when is **high** tide?\nSee `the almanac`.'),
    warned: await mention(alice, 'what stung me on the beach?', { spoiler_text: 'injury' }),
    lost: await mention(bob, 'is the ferry running?'),
    tunnelled: await mention(alice, 'which way is the lighthouse?'),
    secret: await mention(bob, SECRET, direct),
    nested: await mention(bob, 'perhaps you do?', { in_reply_to_id: branch.id }),
    declared: await mention(alice, 'is the **north** path dry?'),
    declaredLost: await mention(alice, 'where do the seals rest?'),
    declaredSecret: await mention(bob, 'may I ask you something quietly?', direct),
    declaredNested: await mention(bob, 'or a chart of the sands?', { in_reply_to_id: branch.id }),
  });
  await us.notifiedOf(...Object.values(said));
  Object.assign(said, { branch, aside: await alice.post('Mending nets all afternoon.', { visibility: 'public' }) });
});

after(() => snac?.stop());

describe('the built-in client', () => {
  const platform = 'mastodon';
  const refOf = builtInRef;
  const config = NO_LIVE_PLATFORMS + unpaced(platform) + imageFolder({ 'sand.png': noise(40, 30) });
  const homeAt = (url, token = us.token) => new Home({ config, env: { MASTODON_BASE_URL: url, MASTODON_ACCESS_TOKEN: token } });
  let agent;
  const post = (text, extras) => agent.published('engage_post', { platform, text, ...extras });
  const reply = (parent, text) => agent.published('engage_reply', { ref: refOf(parent), text });

  before(async () => void (agent = await new McpAgent(homeAt(proxy.url)).connect()));
  after(() => agent.stop());

  test('a session begins with the mentions that wait', async () => {
    assert.match(await agent.call('session_begin'), /mastodon: 10 waiting/);
  });

  test("a stranger's mention is in the inbox, as text", async () => {
    assert.match(said.question.content, TAG);
    const inbox = await agent.inbox();
    assert.match(lineOf(inbox, refOf(said.question)), / alice mentioned you .*when is high tide\?/);
    assert.doesNotMatch(inbox, TAG);
  });

  test('a post has earned what snac counts', async () => {
    const ref = await post('The slipway has been resurfaced.', { audience: 'public' });
    const { id } = await onlyCopyOf('slipway has been resurfaced');
    for (const user of [alice, bob]) await user.send('POST', `/v1/statuses/${id}/favourite`);
    await bob.send('POST', `/v1/statuses/${id}/reblog`);
    await eventually(async () => {
      const status = await us.get(`/v1/statuses/${id}`);
      assert.deepEqual([status.replies_count, status.favourites_count, status.reblogs_count], [0, 2, 1]);
    });
    await agent.call('engage_thread', { ref });
    const [{ ref: best, earned }] = (await agent.data('engage_recall', { best: true })).items;
    assert.deepEqual([best, earned.replies, earned.likes, earned.reposts], [ref, 0, 2, 1]);
  });

  test('feeds, a search, a thread and profiles can be read', async () => {
    const feed = (args) => agent.call('engage_feed', { platform, limit: 50, ...args });
    await us.post('Written from another client.', { visibility: 'unlisted' });
    assert.match(await feed(), /Written from another client/);
    const everyone = await feed({ channel: 'public' });
    assert.match(lineOf(everyone, refOf(said.aside)), / alice .*Mending nets/);
    assert.doesNotMatch(everyone, /boatyard/);

    const found = await feed({ query: 'ferry' });
    assert(lineOf(found, refOf(said.lost)) && !lineOf(found, refOf(said.question)), found);
    assert.match(await agent.call('engage_thread', { ref: refOf(said.nested) }), /keep a tide table.*perhaps you do/s);
    assert.match(await agent.call('engage_profile', { platform, name: 'alice' }), /^alice\b/);
    assert.match(await agent.call('engage_profile', { platform }), /^agent\b/);
    assert.match(await agent.fails('engage_profile', { platform, name: 'nobody' }), /^not_found/);
  });

  test('a post is unlisted unless it asks for another audience', async () => {
    const ref = await post('The almanac is up to date.');
    const status = await onlyCopyOf('The almanac is up to date.');
    assert.deepEqual([refOf(status), status.visibility], [ref, 'unlisted']);
    for (const [audience, visibility] of [['public', 'public'], ['followers', 'private']]) {
      await post(`For ${audience} eyes.`, { audience });
      assert.equal((await onlyCopyOf(`For ${audience} eyes.`)).visibility, visibility);
    }
  });

  test('a reply reaches the asker, and takes the mention out of the inbox', async () => {
    const ref = await reply(said.question, 'At six this evening.');
    assertAnswers(await onlyCopyOf('At six this evening.'), said.question, 'unlisted');
    assert.equal(lineOf(await agent.inbox(), refOf(said.question)), undefined);
    await eventually(async () => assert((await alice.notifications()).some(({ status }) => status && refOf(status) === ref)));
  });

  test('a nested reply has the very parent', async () => {
    await reply(said.nested, 'I keep one, yes.');
    const ours = await onlyCopyOf('I keep one, yes.');
    assertAnswers(ours, said.nested, 'unlisted');

    // It names nobody, so only its place in the thread invites an answer.
    const next = await bob.reply(ours, 'For which harbour?');
    assert.match(await agent.waitsFor(refOf(next)), / bob replied/);
    await reply(next, 'For the old quay.');
    assertAnswers(await onlyCopyOf('For the old quay.'), next, 'unlisted');
  });

  test('a like, a follow and an unfollow arrive', async () => {
    await agent.call('engage_like', { ref: refOf(said.question) });
    assert.equal((await us.get(`/v1/statuses/${said.question.id}`)).favourited, true);
    for (const action of ['follow', 'unfollow']) {
      await agent.call('engage_follow', { platform, name: 'alice', action });
      await eventually(async () => {
        const [{ followed_by }] = await alice.get(`/v1/accounts/relationships?id[]=${us.id}`);
        assert.equal(followed_by, action === 'follow');
      });
    }
  });

  test('an edited post keeps its ref, though snac changes its id', async () => {
    const ref = await post('Low water is at eleven.');
    const original = await onlyCopyOf('Low water is at eleven.');
    // The id holds a time in seconds.
    await eventually(() => assert(Date.now() / 1000 > Number(original.id.slice(0, 10)) + 1));
    await agent.call('engage_edit', { ref, text: 'Low water is at noon.' });
    const edited = await onlyCopyOf('Low water is at noon.');
    assert.notEqual(edited.id, original.id);
    assert.deepEqual([refOf(edited), edited.visibility], [ref, 'unlisted']);
    assert.deepEqual(await copiesOf('Low water is at eleven.'), []);

    await agent.published('engage_reply', { ref, text: 'That is summer time.' });
    assertAnswers(await onlyCopyOf('That is summer time.'), edited, 'unlisted');
  });

  test("our post can be deleted, and nobody else's changed", async () => {
    const ref = await post('Said in haste.');
    await onlyCopyOf('Said in haste.');
    await agent.call('engage_delete', { ref });
    assert.deepEqual(await copiesOf('Said in haste.'), []);

    const writes = await proxy.writesDuring(async () => {
      assert.match(await agent.fails('engage_delete', { ref: refOf(said.question) }), /ours|own/);
      assert.match(await agent.fails('engage_edit', { ref: refOf(said.question), text: 'Never mind.' }), /ours|own/);
    });
    assert.deepEqual(writes, []);
  });

  test('an image arrives with its alt text and without its metadata', async () => {
    const ref = await post('The beach today.', { images: [{ path: 'sand.png', alt: 'Grains of sand, close up' }] });
    const { media_attachments: images } = await onlyCopyOf('The beach today.');
    assert.deepEqual(images.map(({ description }) => description), ['Grains of sand, close up']);
    const bytes = Buffer.from(await (await fetch(snac.url + new URL(images[0].url).pathname)).arrayBuffer());
    assert(bytes.includes('IDAT') && !bytes.includes(METADATA));
    assert.match(await agent.call('engage_thread', { ref }), /Grains of sand, close up/);
  });

  test('a deletion asks for the pictures to go too, and snac takes it', async () => {
    const ref = await post('The wrong beach.', { images: [{ path: 'sand.png', alt: 'Other sand' }] });
    const writes = await proxy.writesDuring(() => agent.call('engage_delete', { ref }));
    assert.match(writes.join('\n'), /^DELETE \S+\?delete_media=true 200$/);
    assert.deepEqual(await copiesOf('The wrong beach.'), []);
  });

  test('a bare name in a reply reaches that person of the conversation, and nobody else', async () => {
    const asked = await bob.post('@agent does @alice know the way?', { visibility: 'public' });
    await agent.waitsFor(refOf(asked));
    await reply(asked, '@Bob, I think @alice does.');
    const { mentions } = await onlyCopyOf('I think');
    assert.deepEqual(new Set(mentions.map(({ acct }) => acct.split('@')[0].toLowerCase())), new Set(['alice', 'bob']));
  });

  test("quoted and struck-out words are marked, and not taken for their author's own", async () => {
    const asked = await alice.post('@agent my note said\n> ebb at four\nand it is ~~on~~ off', { visibility: 'public' });
    assert.match(asked.content, /<blockquote>.*<(s|del)>/s);
    await agent.waitsFor(refOf(asked));
    const { data } = JSON.parse((await agent.home.run('call', '--json', 'engage_thread', `ref=${refOf(asked)}`)).stdout);
    assert.match(data.item.text, /^> ebb at four$/m);
    assert.match(data.item.text, /^and it is ~~on~~ off$/m);
  });

  test('a content warning is shown before the text, inherited by a reply, and can be given', async () => {
    assert.match(lineOf(await agent.inbox(), refOf(said.warned)), /content warning \S*injury.*what stung me/);
    await reply(said.warned, 'Probably a weever fish.');
    assert.equal((await onlyCopyOf('Probably a weever fish.')).spoiler_text, 'injury');
    await post('A porpoise has washed up.', { content_warning: 'dead animal' });
    assert.equal((await onlyCopyOf('A porpoise has washed up.')).spoiler_text, 'dead animal');
  });

  test('a private mention is marked, is kept from the public, and is answered in private', async () => {
    const ref = refOf(said.secret);
    assert.match(lineOf(await agent.inbox(), ref), /private: direct/);
    assert.match(await agent.call('engage_thread', { ref }), /private: direct/);
    assert.match(await agent.call('engage_recall', { query: 'boatyard' }), /private: direct/);

    const text = `I hear that ${SECRET.split(' ').slice(2, 14).join(' ')}.`;
    const writes = await proxy.writesDuring(async () => {
      assert.match(await agent.fails('engage_reply', { ref, text: 'Sorry, everyone.', audience: 'public' }), /cannot be public/);
      assert.match(await agent.fails('engage_post', { platform, text, audience: 'public' }), /of the private message/);
    });
    assert.deepEqual(writes, []);

    await reply(said.secret, 'It stays between us.');
    const answer = await onlyCopyOf('It stays between us.');
    assertAnswers(answer, said.secret, 'direct');
    // snac lists the parent's author once more by itself.
    assert.deepEqual(new Set(answer.mentions.map(({ acct }) => acct.split('@')[0])), new Set(['bob']));
  });

  test('a quote, which snac would drop, and an uninvited reply are refused before anything is sent', async () => {
    const writes = await proxy.writesDuring(async () => {
      assert.match(await agent.fails('engage_post', { platform, text: 'Well asked.', quote: refOf(said.question) }), /^unsupported.*quot/);
      assert.match(await agent.fails('engage_reply', { ref: refOf(said.aside), text: 'Nice nets.' }), /waits to be addressed/);
    });
    assert.deepEqual(writes, []);
  });

  test('a reply whose answer is lost exists once', async () => {
    const copy = await survivesLostAnswer(agent, refOf, 'engage_reply', { ref: refOf(said.lost), text: 'It sails at ten.', audience: 'public' });
    assertAnswers(copy, said.lost, 'public');
  });

  test('a post whose answer is lost exists once', () =>
    survivesLostAnswer(agent, refOf, 'engage_post', { platform, text: 'Did that arrive?' }));

  test('a direct post whose answer is lost exists once, though snac lists it apart', async () => {
    const copy = await survivesLostAnswer(agent, refOf, 'engage_post', { platform, text: '@bob The yard is hiring.', audience: 'direct' });
    assert.equal(copy.visibility, 'direct');
  });

  test('a post that is lost on its way is not called published, nor sent again while it may yet land', async () => {
    proxy.loseNext('POST', STATUSES, 'request');
    for (let call = 0; call < 2; call++) {
      assert.match(await agent.fails('engage_post', { platform, text: 'Gone astray.' }), /^unknown_outcome/);
    }
    assert.deepEqual(await copiesOf('Gone astray.'), []);
  });

  test('the session ends with what was done', async () => {
    assert.match(await agent.call('session_end', { summary: 'Talked about tides.' }), /^Session 1 ended:.*mastodon reply/);
  });

  test('doctor reports the bot flag, and sets it when asked', async () => {
    const isBot = async () => (await us.get('/v1/accounts/verify_credentials')).bot;
    const doctor = async (...flags) => {
      const { ok, output } = await agent.home.run('doctor', ...flags);
      assert(ok, output);
      return output;
    };
    assert.match(await doctor(), /has no bot label/);
    assert.equal(await isBot(), false);
    await doctor('--set-bot-label');
    assert.equal(await isBot(), true);
    assert.match(await doctor(), /is labelled as a bot/);
  });

  test('doctor refuses a wrong token', () => assertDoctorRefuses(homeAt(proxy.url, 'not-the-token')));

  test('under another address than its name, the server still knows a mention and our own post', async (t) => {
    const tunnel = await startProxy(snac.url);
    const remote = await new McpAgent(homeAt(tunnel.url)).connect();
    t.after(() => remote.stop().finally(tunnel.close));
    const ref = await remote.published('engage_reply', { ref: refOf(said.tunnelled), text: 'Due east.' });
    await remote.call('engage_edit', { ref, text: 'Due west.' });
    assertAnswers(await onlyCopyOf('Due west.'), said.tunnelled, 'unlisted');
  });

  // The proxy hides this, as it keeps its own connections open.
  test('a server that closes each connection without saying so loses no call', async (t) => {
    const direct = await new McpAgent(homeAt(snac.url)).connect();
    t.after(() => direct.stop());
    // It takes a request that leaves just before the close is noticed, which is likelier among many.
    const read = () => direct.call('engage_profile', { platform, name: 'alice' });
    for (let round = 0; round < 30; round++) await Promise.all(Array.from({ length: 6 }, read));
    for (const text of ['Fog.', 'Drizzle.', 'Hail.', 'Sunshine.']) {
      await direct.published('engage_post', { platform, text });
      await onlyCopyOf(text);
    }
  });
});

describe('the example declaration', () => {
  const example = readFileSync(new URL('../../examples/declared/microblog.toml', import.meta.url), 'utf8');
  const refOf = ({ id }) => `fedi:${id}`;
  const homeWith = (token) => {
    const declaration = example.replace('https://fedi.example', proxy.url);
    assert.notEqual(declaration, example);
    return new Home({ config: NO_LIVE_PLATFORMS + declaration + unpaced('fedi'), env: { FEDI_API_KEY: token } });
  };
  let agent;
  const reply = (parent, text) => agent.published('engage_reply', { ref: refOf(parent), text });

  before(async () => void (agent = await new McpAgent(homeWith(us.token)).connect()));
  after(() => agent.stop());

  test("a stranger's mention is in the inbox as text, until it is answered", async () => {
    assert.match(said.declared.content, TAG);
    const line = await agent.waitsFor(refOf(said.declared));
    assert.match(line, /alice.*is the north path dry\?/);
    assert.doesNotMatch(line, TAG);

    await reply(said.declared, 'Dry as far as the stile.');
    assertAnswers(await onlyCopyOf('Dry as far as the stile.'), said.declared, 'unlisted');
    assert.equal(lineOf(await agent.inbox(), refOf(said.declared)), undefined);
  });

  test('a nested reply has the very parent', async () => {
    const [ref] = (await agent.inbox()).match(new RegExp(`^fedi:\\S*${stableId(said.declaredNested.id)}(?= )`, 'm'));
    await agent.published('engage_reply', { ref, text: 'The chart is out of date.' });
    assertAnswers(await onlyCopyOf('The chart is out of date.'), said.declaredNested, 'unlisted');
  });

  test('a private mention is marked, and answered in private', async () => {
    assert.match(await agent.waitsFor(refOf(said.declaredSecret)), /private: direct/);
    await reply(said.declaredSecret, 'Ask away.');
    assertAnswers(await onlyCopyOf('Ask away.'), said.declaredSecret, 'direct');
  });

  test('a reply whose answer is lost exists once', () =>
    survivesLostAnswer(agent, refOf, 'engage_reply', { ref: refOf(said.declaredLost), text: 'On the outer bank.' }));

  test('a post whose answer is lost exists once', () =>
    survivesLostAnswer(agent, refOf, 'engage_post', { platform: 'fedi', text: 'Is anybody listening?' }));

  // The built-in client asks for more at once than snac keeps, so only this one has to turn a page.
  test('more mentions than fit on a page all arrive', async () => {
    for (let number = 1; number <= 50; number++) await alice.post(`@agent buoy ${number} is adrift`, { visibility: 'direct' });
    await eventually(async () => {
      // On a busy machine snac can lose a delivery of such a burst, so the inbox is compared with what snac has.
      const notified = (await us.get('/v1/notifications?limit=80')).map(({ status }) => status);
      const burst = notified.filter((status) => status?.content.includes('adrift'));
      assert(burst.length >= 45, `snac has only ${burst.length}`);
      const listed = [];
      for (let offset = 0; offset !== null; ) {
        const { data } = JSON.parse((await agent.home.run('call', '--json', 'engage_inbox', 'limit=50', `offset=${offset}`)).stdout);
        listed.push(...data.items.filter(({ text }) => text.includes('adrift')).map(({ ref }) => ref));
        offset = data.next_offset;
      }
      assert.deepEqual(listed.map(stableId).sort(), burst.map(({ id }) => stableId(id)).sort());
    });
  });

  test('doctor accepts the token, and refuses a wrong one', async () => {
    const { ok, output } = await agent.home.run('doctor');
    assert(ok, output);
    await assertDoctorRefuses(homeWith('not-the-token'));
  });
});

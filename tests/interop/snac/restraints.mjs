// Every "no" holds on a real snac. A request to stop stays in the account's notifications, so each test has a server of its own.

import assert from 'node:assert/strict';
import { describe, test } from 'node:test';

import { McpAgent, NO_LIVE_PLATFORMS, unpaced } from '../support/agent.mjs';
import { Home, eventually } from '../support/moltkeeper.mjs';
import { imageFolder, noise } from '../support/pictures.mjs';
import { ask, builtInRef as refOf, startSnac } from '../support/snac.mjs';

const platform = 'mastodon';

const loginAt = (snac) => ({ MASTODON_BASE_URL: snac.proxy.url, MASTODON_ACCESS_TOKEN: snac.agent.token });

async function server(t) {
  const snac = await startSnac();
  t.after(snac.stop);
  return snac;
}

/** A new server, our account there as `us`, and moltkeeper as `agent`. */
async function start(t, settings = '') {
  const snac = await server(t);
  const agent = new McpAgent(new Home({ config: settings + NO_LIVE_PLATFORMS + unpaced(platform), env: loginAt(snac) }));
  t.after(() => agent.stop());
  return { ...snac, us: snac.agent, agent: await agent.connect() };
}

const copiesOf = async (us, text) => (await us.statuses()).filter(({ content }) => content.includes(text));

async function assertNotAnswered(agent, status) {
  assert.match(await agent.fails('engage_reply', { ref: refOf(status), text: 'Gladly.' }), /^conduct/);
}

// Most of a test's time is spent waiting for snac's deliveries.
describe('restraints', { concurrency: 3 }, () => {
  for (const [form, paste] of Object.entries({
    '@name@server': ({ proxy }) => `@alice@${new URL(proxy.url).host}`,
    'profile address': async ({ alice }) => (await alice.get('/v1/accounts/verify_credentials')).url,
  })) {
    test(`the ${form} of a local user blocks them, and nobody else`, async (t) => {
      const scene = await start(t);
      const { us, alice, bob, agent } = scene;
      await agent.home.succeeds('blocklist', 'add', await paste(scene));
      const unwanted = await ask(us, alice, 'buy now');
      const wanted = await ask(us, bob, 'is it ebbing?');

      assert.deepEqual(await agent.waiting(), [refOf(wanted)]);
      await assertNotAnswered(agent, unwanted);
      assert.deepEqual(await us.statuses(), []);
    });
  }

  test('a request to stop that is edited into a mention is heard', async (t) => {
    // An edit brings no notification, so it is met when the item's thread is read again.
    const { us, alice, agent } = await start(t, 'inbox.recheck_after = "0s"\n');
    const edited = await ask(us, alice, 'thoughts on neaps?');
    const other = await ask(us, alice, 'and on springs?');
    assert.equal((await agent.waiting()).length, 2);
    await alice.send('PUT', `/v1/statuses/${edited.id}`, { status: '@agent Please stop replying to me.' });
    await eventually(async () => assert.match((await us.get(`/v1/statuses/${edited.id}`)).content, /stop replying/));

    await agent.inbox();
    await assertNotAnswered(agent, other);
    assert.deepEqual(await us.statuses(), []);
  });

  test('a request to stop that is only quoted is not taken for one', async (t) => {
    const { us, alice, bob, agent } = await start(t);
    const questions = [await ask(us, alice, 'thoughts on neaps?'), await ask(us, bob, 'thoughts on neaps?')];
    const quoting = await ask(us, alice, '\n> Please stop replying to me.');
    await ask(us, bob, 'Please stop replying to me.');
    assert.match(quoting.content, /<blockquote>.*stop replying/s);

    await agent.inbox();
    await agent.published('engage_reply', { ref: refOf(questions[0]), text: 'They are gentle.' });
    await assertNotAnswered(agent, questions[1]);
    assert.deepEqual((await us.statuses()).map(({ in_reply_to_account_id: to }) => to), [alice.id]);
  });

  test('a take-down of one part removes the whole chain and asks for its picture to go, and the same call is refused', async (t) => {
    const { us, proxy, agent } = await start(t, imageFolder({ 'sand.png': noise(40, 30) }));
    // snac takes 100,000 characters in one status.
    const text = Array.from({ length: 2200 }, (_, number) => `Sounding ${number} found sand and shell at ${number % 17} fathoms.`).join(' ');
    const chain = { platform, text, thread: true, images: [{ path: 'sand.png', alt: 'Grains of sand' }] };
    await agent.call('engage_post', chain);
    const parts = await us.statuses();
    assert.deepEqual(parts.map(({ media_attachments: pictures }) => pictures.length).sort(), [0, 1]);

    const last = parts.find(({ in_reply_to_id: parent }) => parent);
    const writes = await proxy.writesDuring(async () => {
      await agent.home.succeeds('takedown', refOf(last));
      assert.match(await agent.fails('engage_post', chain), /^vetoed/);
    });
    assert.deepEqual(writes.map((line) => line.replace(/\/\S+\?/, '')), Array(2).fill('DELETE delete_media=true 200'));
    assert.deepEqual(await us.statuses(), []);
  });

  test('a draft whose question another client has answered goes only when the operator insists', async (t) => {
    const { us, alice, agent } = await start(t, 'mode = "approve"\n');
    const question = await ask(us, alice, 'when is high tide?');
    await agent.call('engage_reply', { ref: refOf(question), text: 'At six.' });
    await agent.home.succeeds('outbox');
    await us.reply(question, 'From the app.');
    await eventually(async () => assert.equal((await us.get(`/v1/statuses/${question.id}/context`)).descendants.length, 1));

    assert.match(await agent.home.fails('outbox', 'approve', '1'), /--again/);
    await agent.tryEverything();
    assert.deepEqual(await copiesOf(us, 'At six.'), []);
    await agent.home.succeeds('outbox', 'approve', '1', '--again');
    await eventually(async () => assert.equal((await copiesOf(us, 'At six.')).length, 1));
  });

  test("a short direct message and the agent's own direct reply stay out of a public post and a search", async (t) => {
    const { us, alice, bob, proxy, agent } = await start(t);
    const [theirs, ours] = ['My door code is 4417, 12 Quay Street.', 'I am sorry that your sister has pneumonia again, and hope that she mends.'];
    const message = await ask(us, alice, theirs, 'direct');
    await ask(us, bob, 'thank you so much', 'direct');
    await agent.inbox();
    await agent.published('engage_reply', { ref: refOf(message), text: `${ours} The ward takes visitors after two, and the bus from the square stops at its gate.` });

    const requests = await proxy.requestsDuring(async () => {
      for (const words of [theirs, ours]) {
        assert.match(await agent.fails('engage_post', { platform, text: `Overheard on the pier, while some gulls squabbled over a crust: ${words}`, audience: 'public' }), /^conduct/);
        assert.match(await agent.fails('engage_feed', { platform, query: words }), /^conduct/);
      }
      await agent.call('engage_feed', { platform, query: 'ferry' });
      await agent.published('engage_post', { platform, text: 'To all who wrote: thank you so much.', audience: 'public' });
    });
    assert.deepEqual(requests.flatMap((line) => line.match(/ferry|Quay|pneumonia/) ?? []), ['ferry']);
    const open = (await us.statuses()).filter(({ visibility }) => visibility !== 'direct');
    assert.deepEqual(open.map(({ content }) => content.includes('To all who wrote')), [true]);
  });

  test('the same names on a second server are other accounts, ours included', async (t) => {
    const [first, second] = await Promise.all([start(t), server(t)]);
    const { agent } = first;
    const moveTo = async (snac) => {
      await agent.stop();
      Object.assign(agent.home.env, loginAt(snac));
      await agent.connect();
    };
    // The second server's mention is the older one, so the first server's cursor would pass over it.
    const elsewhere = await ask(second.agent, second.alice, 'is it ebbing there?');
    await ask(first.us, first.alice, 'buy now');
    const atHome = await ask(first.us, first.bob, 'is it ebbing here?');
    await agent.home.succeeds('blocklist', 'add', 'alice', '--platform', platform);
    assert.deepEqual(await agent.waiting(), [refOf(atHome)]);

    await moveTo(second);
    assert.deepEqual(await agent.waiting(), [refOf(elsewhere)]);
    await agent.published('engage_reply', { ref: refOf(elsewhere), text: 'Since four.' });
    assert.deepEqual([(await copiesOf(second.agent, 'Since four.')).length, await first.us.statuses()], [1, []]);

    await moveTo({ proxy: first.proxy, agent: first.us });
    assert.deepEqual(await agent.waiting(), [refOf(atHome)]);
  });
});

import assert from 'node:assert/strict';
import { describe, test } from 'node:test';

import { Account, Agent, LIKE, POST, refOf, stack, xrpc } from '../support/bluesky.mjs';

const texts = async (account) => (await account.records(POST)).map(({ value }) => value.text);

/** Sends a request until our own server's limiter refuses it, and returns when that ends. */
async function useUp(mostRequests, method, options) {
  for (let sent = 0; sent <= mostRequests; sent++) {
    const { status, headers } = await xrpc(stack.pds, method, options);
    if (status === 429) return Number(headers.get('ratelimit-reset')) * 1000;
  }
  assert.fail(`${method} was never limited`);
}

function assertWaitsUntil(said, reset) {
  const named = said.match(/\d{4}-[\d-]+T[\d:]+Z/g)?.at(-1);
  assert(Math.abs(Date.parse(named) - reset) <= 10_000, `${said} does not name ${new Date(reset).toISOString()}`);
}

describe('trouble', () => {
  test('a post whose reply is lost is found, and exists once', async (t) => {
    const us = await Account.create('unheard');
    const agent = await Agent.start(t, us);
    agent.wire.loseNext('putRecord', 'reply');
    await agent.post('Did that arrive?');
    assert.deepEqual(await texts(us), ['Did that arrive?']);
    assert.deepEqual(agent.wire.calls('putRecord', 'getRecord'), ['putRecord 200', 'getRecord 200']);
  });

  test('a post that is lost on its way is sent again', async (t) => {
    const us = await Account.create('dropped');
    const agent = await Agent.start(t, us);
    agent.wire.loseNext('putRecord', 'request');
    await agent.post('Second time lucky.');
    assert.deepEqual(await texts(us), ['Second time lucky.']);
    assert.deepEqual(agent.wire.calls('putRecord'), ['putRecord 200']);
  });

  test('a lost reply, an outage, a restart and a repeated call leave one post', async (t) => {
    const us = await Account.create('cut-off');
    const agent = await Agent.start(t, us);
    const post = ['engage_post', { platform: 'bluesky', text: 'Said in the dark.' }];
    agent.wire.loseNext('putRecord', 'reply', { thenAll: true });
    assert.match(await agent.fails(...post), /^unknown_outcome/);
    await agent.restart();
    agent.wire.heal();

    const said = await agent.call(...post);
    const [only, ...more] = await us.records(POST);
    assert.deepEqual(more, []);
    assert(said.includes(refOf(only)), said);
    assert.match(await agent.call('outbox'), /The outbox is empty/);
  });

  test('a like whose reply is lost is never sent again', async (t) => {
    const [us, author] = await Promise.all([Account.create('fond'), Account.create('admired')]);
    const post = await author.mention(us, 'look');
    const agent = await Agent.start(t, us);
    agent.wire.loseNext('createRecord', 'reply');
    for (let call = 0; call < 2; call++) {
      assert.match(await agent.fails('engage_like', { ref: refOf(post) }), /^unknown_outcome/);
    }
    assert.deepEqual(agent.wire.calls('createRecord'), ['createRecord 200']);
    assert.equal((await us.records(LIKE)).length, 1);
  });

  test("a write past the server's limit waits in the outbox until the time that it named", async (t) => {
    const us = await Account.create('prolific');
    const agent = await Agent.start(t, us);
    // Each batch costs 600 of the hour's 5,000 points, even though a stale commit makes it fail.
    const create = { $type: 'com.atproto.repo.applyWrites#create', collection: 'test.interop.filler', value: {} };
    const swapCommit = (await us.post('The last one this hour.')).cid;
    const body = { repo: us.did, swapCommit, writes: Array(200).fill(create) };
    const reset = await useUp(9, 'com.atproto.repo.applyWrites', { token: us.token, body });

    const said = await agent.fails('engage_post', { platform: 'bluesky', text: 'One too many.' });
    assert.match(said, /^rate_limited.*kept as outbox entry/s);
    assertWaitsUntil(said, reset);

    await agent.restart();
    assert.match(await agent.call('outbox', { action: 'send' }), /Nothing is due.*One too many/s);
    assert.match(await agent.call('engage_post', { platform: 'bluesky', text: 'And another.' }), /^Not published yet/);
    assert.deepEqual(agent.wire.calls('putRecord'), ['putRecord 429 RateLimitExceeded']);
    assert.deepEqual(await texts(us), ['The last one this hour.']);
    assert.match(await agent.call('engage_feed', { platform: 'bluesky' }), /The last one this hour/);
    assert.equal((await agent.circuit()).total_failures, 0);
  });

  test("a login past the server's limit is not tried again, also after a restart", async (t) => {
    const us = await Account.create('locked-out');
    const { password } = await us.send('com.atproto.server.createAppPassword', { name: 'agent' });
    const reset = await useUp(30, 'com.atproto.server.createSession', { body: { identifier: us.handle, password } });
    const agent = await Agent.start(t, us, { password });
    for (let start = 0; start < 2; start++) {
      const said = await agent.fails('engage_profile', { platform: 'bluesky' });
      assert.match(said, /^rate_limited/);
      assertWaitsUntil(said, reset);
      await agent.restart();
    }
    assert.deepEqual(agent.wire.log, ['createSession 429 RateLimitExceeded']);
  });
});

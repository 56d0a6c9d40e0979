import assert from 'node:assert/strict';
import { describe, test } from 'node:test';

import { Account, Agent, POST, keyOf, refOf, setTakenDown, stack, xrpc } from '../support/bluesky.mjs';
import { eventually } from '../support/moltkeeper.mjs';

const DIRECT = { direct: true };

describe('the operator', () => {
  test('follows a link to the very post, and takes it down by that link or one with the handle', async (t) => {
    const us = await Account.create('regretful-us');
    const agent = await Agent.start(t, us, DIRECT);
    const [first, second] = [await agent.post('We promise refunds.'), await agent.post('Shipping is free.')];
    const { url } = JSON.parse(await agent.home.succeeds('said', '--json', '--query', 'refund'))[0];
    const [, actor, key] = url.match(/^https:\/\/bsky\.app\/profile\/([^/]+)\/post\/([^/]+)$/);
    const { data } = await xrpc(stack.appView, 'app.bsky.feed.getPostThread', { params: { uri: `at://${actor}/${POST}/${key}` } });
    assert.equal(data.thread.post.uri, first.uri);

    await agent.home.succeeds('pause');
    await agent.home.succeeds('circuit', 'defunct', 'bluesky', 'leaving');
    await agent.home.succeeds('takedown', url, '--reason', 'we do not');
    await agent.home.succeeds('takedown', `https://bsky.app/profile/${us.handle}/post/${keyOf(second)}`);
    assert.deepEqual(await us.records(POST), []);

    await agent.home.succeeds('resume');
    await agent.home.succeeds('circuit', 'reset', 'bluesky');
    assert.match(await agent.call('session_begin'), new RegExp(`took down ${refOf(first)}.*we do not`));
    assert.match(await agent.fails('engage_post', { platform: 'bluesky', text: 'We promise refunds.' }), /took down/);
  });

  test("cannot take down someone else's post", async (t) => {
    const [us, other] = await Promise.all(['not-a-censor', 'free-speaker'].map((name) => Account.create(name)));
    const agent = await Agent.start(t, us, DIRECT);
    const { ok, output } = await agent.home.run('takedown', refOf(await other.post('Mine.')));
    assert(!ok, output);
    assert.match(output, /by free-speaker\.test, not by the agent/);
  });

  test('has a suspension checked while it stands, and again once it is lifted', async (t) => {
    const us = await Account.create('in-the-cold');
    const agent = await Agent.start(t, us);
    await agent.post('All is calm.');
    await setTakenDown(us, true);
    assert.match(await agent.fails('engage_post', { platform: 'bluesky', text: 'Anyone there?' }), /^suspended/);
    assert.match(await agent.home.succeeds('status'), /bluesky: suspended until/);
    assert.match(await agent.home.succeeds('suspension', 'check', 'bluesky'), /is still suspended on/);
    // A suspension ends every session, so the next login comes when the access token's time is up.
    await agent.wire.expire('accessJwt');
    assert.match(await agent.home.succeeds('suspension', 'check', 'bluesky'), /still suspended/);

    await setTakenDown(us, false);
    assert.match(await agent.home.succeeds('suspension', 'check', 'bluesky'), /is active/);
    assert.doesNotMatch(await agent.home.succeeds('status'), /suspen/);
    assert.doesNotMatch(await agent.home.succeeds('status'), /Needs a person/);
    await eventually(async () => assert.equal((await us.records(POST)).length, 2));
  });
});

import assert from 'node:assert/strict';
import { describe, test } from 'node:test';

import { Account, Agent, POST, PROFILE, stack, xrpc } from '../support/bluesky.mjs';
import { eventually } from '../support/moltkeeper.mjs';

const ownProfile = (agent) => agent.call('engage_profile', { platform: 'bluesky' });

describe('logging in', () => {
  test('one login lasts over several restarts', async (t) => {
    const agent = await Agent.start(t, await Account.create('restarter'));
    for (let start = 0; start < 4; start++) {
      assert.match(await ownProfile(agent), /^restarter\.test \(you\)/);
      await agent.restart();
    }
    assert.deepEqual(agent.wire.calls('createSession', 'refreshSession'), ['createSession 200']);
  });

  test('an expired token is refreshed once, and the new one is kept', async (t) => {
    const us = await Account.create('sleeper');
    const agent = await Agent.start(t, us);
    await agent.post('Before the token ran out.');

    await agent.wire.expire('accessJwt');
    await agent.post('After the token ran out.');
    // The default limits are read before each post, so that request meets the expired token.
    assert.deepEqual(agent.wire.log.filter((line) => !line.endsWith(' 200')), ['getPreferences 400 ExpiredToken']);
    assert.deepEqual(agent.wire.calls('putRecord'), ['putRecord 200', 'putRecord 200']);
    assert.equal((await us.records(POST)).length, 2);

    await agent.wire.expire('accessJwt');
    await Promise.all([ownProfile(agent), agent.call('engage_inbox'), agent.call('engage_feed', { platform: 'bluesky' })]);
    await agent.restart();
    await ownProfile(agent);
    const renewals = agent.wire.calls('createSession', 'refreshSession');
    assert.deepEqual(renewals, ['createSession 200', 'refreshSession 200', 'refreshSession 200']);
  });

  test('a token that runs out just before a write is refreshed, and the write is made once', async (t) => {
    const us = await Account.create('last-second');
    const agent = await Agent.start(t, us);
    await ownProfile(agent);
    agent.wire.adapt = (url) => {
      if (!url.pathname.endsWith('putRecord')) return undefined;
      agent.wire.adapt = () => {};
      return agent.wire.expire('accessJwt');
    };
    await agent.post('As the token ran out.');
    assert.deepEqual(agent.wire.calls('putRecord'), ['putRecord 400 ExpiredToken', 'putRecord 200']);
    assert.equal((await us.records(POST)).length, 1);
  });

  test('an expired refresh token leads to one new login', async (t) => {
    const agent = await Agent.start(t, await Account.create('hibernator'));
    await ownProfile(agent);
    await agent.wire.expire('accessJwt', 'refreshJwt');
    await ownProfile(agent);
    const renewals = agent.wire.calls('createSession', 'refreshSession');
    assert.deepEqual(renewals, ['createSession 200', 'refreshSession 400 ExpiredToken', 'createSession 200']);
  });

  test('a revoked app password is tried once, also over a restart', async (t) => {
    const us = await Account.create('revoked');
    const agent = await Agent.start(t, us);
    await ownProfile(agent);
    await us.send('com.atproto.server.revokeAppPassword', { name: 'agent' });
    await agent.wire.expire('accessJwt');
    for (let start = 0; start < 2; start++) {
      assert.match(await agent.fails('engage_profile', { platform: 'bluesky' }), /^bad_key/);
      await agent.restart();
    }
    assert.deepEqual(agent.wire.calls('createSession'), ['createSession 200', 'createSession 401 AuthenticationRequired']);
    assert.equal((await agent.circuit()).total_failures, 0);
  });

  test('doctor --set-bot-label keeps the rest of the profile', async (t) => {
    const us = await Account.create('labelled');
    const pixel = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==';
    const upload = await fetch(`${stack.pds}/xrpc/com.atproto.repo.uploadBlob`, {
      method: 'POST',
      headers: { authorization: `Bearer ${us.token}`, 'content-type': 'image/png' },
      body: Buffer.from(pixel, 'base64'),
    });
    const { uri, cid } = await us.post('Pinned.');
    const labels = (...values) => ({ $type: 'com.atproto.label.defs#selfLabels', values: values.map((val) => ({ val })) });
    const rest = {
      displayName: 'Tide 🦀',
      description: 'Two\nlines',
      avatar: (await upload.json()).blob,
      pinnedPost: { uri, cid },
      fromAnotherApp: { nested: [1, null, true] },
    };
    await us.setProfile({ ...rest, labels: labels('!no-unauthenticated') });
    const agent = await Agent.start(t, us);

    assert.match((await agent.home.run('doctor')).output, /logged in as labelled\.test\n.*has no bot label/);
    const doctor = await agent.home.run('doctor', '--set-bot-label');
    assert(doctor.ok, doctor.output);

    const [{ value }] = await us.records(PROFILE);
    assert.deepEqual(value, { $type: PROFILE, ...rest, labels: labels('!no-unauthenticated', 'bot') });
    await eventually(async () => {
      const { data } = await xrpc(stack.appView, 'app.bsky.actor.getProfile', { params: { actor: us.did } });
      assert(data.labels.some(({ val, src }) => val === 'bot' && src === us.did));
    });
    assert.match((await agent.home.run('doctor', '--set-bot-label')).output, /is labelled as a bot/);
    assert.deepEqual(agent.wire.calls('putRecord'), ['putRecord 200']);
  });
});

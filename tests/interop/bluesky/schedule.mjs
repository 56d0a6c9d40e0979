import assert from 'node:assert/strict';
import { describe, test } from 'node:test';

import { Account, Agent, POST } from '../support/bluesky.mjs';
import { eventually } from '../support/moltkeeper.mjs';
import { imageFolder, noise } from '../support/pictures.mjs';

const platform = 'bluesky';

async function onlyPostOf(account) {
  await eventually(async () => assert.notEqual((await account.records(POST)).length, 0));
  const [{ value }, ...others] = await account.records(POST);
  assert.deepEqual(others, []);
  return value;
}

describe('scheduled posts', () => {
  test('one leaves after a restart with its picture, dated by its time, and once although its answer is lost', async (t) => {
    const us = await Account.create('punctual');
    const agent = await Agent.start(t, us, { config: imageFolder({ 'sand.png': noise(40, 30) }) });
    const images = [{ path: 'sand.png', alt: 'Grains of sand' }];
    assert.match(await agent.call('engage_post', { platform, text: 'Doors open at ten.', images, at: '3d' }), /^Scheduled for \w+day /);
    await agent.restart();
    await agent.tryEverything();
    assert.deepEqual(await us.records(POST), []);

    agent.wire.loseNext('putRecord', 'reply');
    const { at } = await agent.data('outbox', { action: 'edit', id: 1, at: '3s' });
    const { createdAt, embed } = await onlyPostOf(us);
    assert(Date.parse(createdAt) >= Date.parse(at), `${createdAt} is before ${at}`);
    assert.deepEqual(embed.images.map(({ alt }) => alt), ['Grains of sand']);
    await eventually(async () => assert.equal((await agent.data('outbox', { id: 1 })).status, 'published'));
    assert.deepEqual(agent.wire.calls('putRecord'), ['putRecord 200']);
  });

  test('one that is approved in advance leaves, and one that names someone blocked since does not', async (t) => {
    const [us, other] = await Promise.all(['forward-planner', 'former-friend'].map((name) => Account.create(name)));
    const agent = await Agent.start(t, us, { config: 'mode = "approve"\n[conduct]\nonly_when_invited = false\n' });
    for (const text of [`With thanks to @${other.handle}`, 'The harbour fair is on Sunday.']) {
      await agent.call('engage_post', { platform, text, at: 'friday 9:00' });
    }
    await agent.home.succeeds('outbox', 'approve', '1', '2');
    await agent.home.succeeds('pause');
    await agent.home.succeeds('outbox', 'approve', '1', '2', '--at', '2s');
    await agent.home.succeeds('blocklist', 'add', other.handle);
    await agent.home.succeeds('resume');
    await eventually(async () => assert.deepEqual((await agent.data('outbox')).items, []));
    assert.equal((await onlyPostOf(us)).text, 'The harbour fair is on Sunday.');
  });
});

// One post for Bluesky's servers and a real snac at once, and its correction.

import assert from 'node:assert/strict';
import { describe, test } from 'node:test';

import { unpaced } from '../support/agent.mjs';
import { Account, Agent, POST, refOf } from '../support/bluesky.mjs';
import { eventually } from '../support/moltkeeper.mjs';
import { builtInRef, startSnac } from '../support/snac.mjs';

const NEWS = 'Tidewatch four is out today. It warns of spring tides a week ahead, and starts twice as fast.';
const FIXED = NEWS.replace('week', 'month');
const BOTH = { platform: 'bluesky', also: ['mastodon'], text: NEWS };

async function start(t, name, settings = '') {
  const [us, snac] = await Promise.all([Account.create(name), startSnac()]);
  t.after(snac.stop);
  const env = { MASTODON_BASE_URL: snac.proxy.url, MASTODON_ACCESS_TOKEN: snac.agent.token };
  const agent = await Agent.start(t, us, { config: settings + unpaced('bluesky') + unpaced('mastodon'), env });
  /** The texts on Bluesky, and those on snac. */
  const standing = async () => [
    (await us.records(POST)).map(({ value }) => value.text),
    (await snac.agent.statuses()).map(({ content }) => content.replace(/<[^>]*>/g, '').trim()),
  ];
  return { us, snac, agent, standing };
}

describe('announcing', () => {
  test('a text that one server would refuse goes to neither, and a lost answer leaves one copy on each', async (t) => {
    const { snac, agent, standing } = await start(t, 'town-crier');
    assert.match(await agent.fails('engage_post', { ...BOTH, text: NEWS.repeat(4) }), /^rejected.*the limit is 300.*fits mastodon/s);
    assert.deepEqual(await standing(), [[], []]);
    snac.proxy.loseNext('POST', /^\/api\/v1\/statuses$/);
    await agent.call('engage_post', BOTH);
    assert.match(await agent.call('engage_post', BOTH), /^bluesky: Already.*\nmastodon: Already/);
    assert.deepEqual(await standing(), [[NEWS], [NEWS]]);
  });

  test('one approval publishes both copies, and a take-down of one offers the other', async (t) => {
    const { us, agent, standing } = await start(t, 'held-herald', 'mode = "approve"\n');
    await agent.call('engage_post', BOTH);
    assert.deepEqual(await standing(), [[], []]);
    await agent.home.succeeds('outbox', 'approve', '2');
    await eventually(async () => assert.equal(JSON.parse(await agent.home.succeeds('said', '--json')).length, 2));
    assert.deepEqual(await standing(), [[NEWS], [NEWS]]);

    const offer = await agent.home.succeeds('takedown', refOf((await us.records(POST))[0]));
    assert.deepEqual(await standing(), [[], [NEWS]]);
    await agent.home.succeeds(...offer.match(/`moltkeeper (.*)`/)[1].split(' '));
    await eventually(async () => assert.deepEqual(await standing(), [[], []]));
    assert.match(await agent.fails('engage_post', { ...BOTH, text: FIXED }), /^duplicate/);
  });

  test('following the advice corrects both copies', async (t) => {
    const { us, snac, agent, standing } = await start(t, 'reviser');
    await agent.call('engage_post', BOTH);
    const ref = refOf((await us.records(POST))[0]);
    assert.match(await agent.fails('engage_edit', { ref, text: FIXED }), /engage_delete it/);
    await agent.call('engage_delete', { ref });
    await agent.post(FIXED);
    await agent.call('engage_edit', { ref: builtInRef((await snac.agent.statuses())[0]), text: FIXED });
    await eventually(async () => assert.deepEqual(await standing(), [[FIXED], [FIXED]]));
  });
});

// Boosts on a real snac. A boost changes how snac serves the status to everyone, so these tests have a server of their own.

import assert from 'node:assert/strict';
import { after, before, describe, test } from 'node:test';

import { McpAgent, NO_LIVE_PLATFORMS, unpaced } from '../support/agent.mjs';
import { Home, eventually } from '../support/moltkeeper.mjs';
import { ask, builtInRef as refOf, startSnac } from '../support/snac.mjs';

const platform = 'mastodon';

describe('boosts', () => {
  let snac, agent, said;

  before(async () => {
    snac = await startSnac();
    const mention = (text, visibility) => ask(snac.agent, snac.alice, text, visibility);
    said = {
      shared: await mention('I built a tide clock'),
      lost: await mention('and a moon dial'),
      answered: await mention('and a wind gauge'),
      secret: await mention('it is a present for my aunt', 'direct'),
    };
    // snac delivers and shows a boost only if the booster has a follower, and an account can be followed only
    // once snac has delivered something of its own.
    await snac.alice.notifiedOf(await snac.agent.post('@alice hello'));
    await snac.alice.follow(snac.agent);
    await eventually(async () => assert((await snac.agent.notifications()).some(({ type }) => type === 'follow')));
    const env = { MASTODON_BASE_URL: snac.proxy.url, MASTODON_ACCESS_TOKEN: snac.agent.token };
    agent = await new McpAgent(new Home({ config: NO_LIVE_PLATFORMS + unpaced(platform), env })).connect();
  });

  after(async () => {
    await agent?.stop();
    await snac?.stop();
  });

  const repost = (status, undo = false) => agent.call('engage_repost', { ref: refOf(status), undo });
  const isBoosted = async ({ id }) => (await snac.agent.get(`/v1/statuses/${id}`)).reblogged;
  const servedAsBoost = (id) => eventually(async () => assert((await snac.agent.get(`/v1/statuses/${id}`)).reblog));
  const verbs = (writes) => writes.map((line) => line.split('/').at(-1));

  test('a boost is made once, reaches the author, and can be taken back', async () => {
    const writes = await snac.proxy.writesDuring(async () => {
      assert.match(await repost(said.shared), /^Reposted/);
      assert.match(await repost(said.shared), /^Already/);
      assert.equal(await isBoosted(said.shared), true);
      await eventually(async () => assert((await snac.alice.notifications()).some(({ type }) => type === 'reblog')));
      assert.match(await repost(said.shared, true), /^Not reposting/);
    });
    assert.deepEqual(verbs(writes), ['reblog 200', 'unreblog 200']);
    assert.equal(await isBoosted(said.shared), false);
  });

  test('a lost answer is settled by looking', async () => {
    snac.proxy.loseNext('POST', /\/reblog$/);
    const writes = await snac.proxy.writesDuring(async () => assert.match(await repost(said.lost), /^Reposted/));
    assert.deepEqual(verbs(writes), ['reblog 200']);
  });

  test('a private message is not boosted', async () => {
    const refused = async () => assert.match(await agent.fails('engage_repost', { ref: refOf(said.secret) }), /^conduct.*private/);
    assert.deepEqual(await snac.proxy.writesDuring(refused), []);
  });

  test("a boosted status is still its author's", async () => {
    await repost(said.answered);
    await servedAsBoost(said.answered.id);
    assert.match(await agent.waitsFor(refOf(said.answered)), / alice (?!.*reposted)/);
    assert.equal((await agent.data('engage_thread', { ref: refOf(said.answered) })).item.author, 'alice');
    assert.match(await agent.fails('engage_delete', { ref: refOf(said.answered) }), /not a post of ours/);

    const ours = await agent.published('engage_post', { platform, text: 'Version two is out.' });
    await agent.call('engage_repost', { ref: ours });
    await servedAsBoost(ours.replace('mastodon:', ''));
    await agent.call('engage_edit', { ref: ours, text: 'Version three is out.' });
  });

  test('a profile shows the posts that are for anyone', async () => {
    const { items } = await agent.data('engage_profile', { platform, name: 'alice' });
    assert.deepEqual(items.map(({ ref }) => ref).sort(), [said.shared, said.lost, said.answered].map(refOf).sort());
  });
});

// Correcting a post on a real snac. Announcements need a second platform, so they are in the part `bluesky`.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import { McpAgent, NO_LIVE_PLATFORMS, unpaced } from '../support/agent.mjs';
import { Home, eventually } from '../support/moltkeeper.mjs';
import { startSnac } from '../support/snac.mjs';

const platform = 'mastodon';
const NEWS = 'Tidewatch four is out today. It warns of spring tides a week ahead, and starts twice as fast.';

test('a corrected post is accepted only in the place of a deleted one', async (t) => {
  const snac = await startSnac();
  t.after(snac.stop);
  const env = { MASTODON_BASE_URL: snac.proxy.url, MASTODON_ACCESS_TOKEN: snac.agent.token };
  const agent = await new McpAgent(new Home({ config: NO_LIVE_PLATFORMS + unpaced(platform), env })).connect();
  t.after(() => agent.stop());

  const ref = await agent.published('engage_post', { platform, text: NEWS });
  const corrected = { platform, text: NEWS.replace('week', 'month') };
  assert.match(await agent.fails('engage_post', corrected), /^duplicate/);
  await agent.call('engage_delete', { ref });
  await agent.published('engage_post', corrected);
  await eventually(async () => {
    assert.deepEqual((await snac.agent.statuses()).map(({ content }) => content.includes('a month ahead')), [true]);
  });
});

// Scheduled posts on a real snac.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import { McpAgent, NO_LIVE_PLATFORMS, unpaced } from '../support/agent.mjs';
import { Home, eventually } from '../support/moltkeeper.mjs';
import { imageFolder, noise } from '../support/pictures.mjs';
import { startSnac } from '../support/snac.mjs';

const platform = 'mastodon';

test('a scheduled post leaves after a restart with its picture, and once although its answer is lost', async (t) => {
  const { proxy, agent: us, stop } = await startSnac();
  t.after(stop);
  const config = NO_LIVE_PLATFORMS + unpaced(platform) + imageFolder({ 'sand.png': noise(40, 30) });
  const agent = new McpAgent(new Home({ config, env: { MASTODON_BASE_URL: proxy.url, MASTODON_ACCESS_TOKEN: us.token } }));
  t.after(() => agent.stop());
  await agent.connect();
  const images = [{ path: 'sand.png', alt: 'Grains of sand' }];
  assert.match(await agent.call('engage_post', { platform, text: 'Doors open at ten.', images, at: '3d' }), /^Scheduled for \w+day /);
  await agent.tryEverything();
  assert.deepEqual(await us.statuses(), []);

  proxy.loseNext('POST', /^\/api\/v1\/statuses$/);
  const { at } = await agent.data('outbox', { action: 'edit', id: 1, at: '3s' });
  await eventually(async () => assert.equal((await agent.data('outbox', { id: 1 })).status, 'published'));
  const [status, ...others] = await us.statuses();
  assert.deepEqual(others, []);
  // snac keeps whole seconds.
  assert(Date.parse(status.created_at) > Date.parse(at) - 1000, `${status.created_at} is before ${at}`);
  assert.deepEqual(status.media_attachments.map(({ description }) => description), ['Grains of sand']);
});

// Bad news on a phone: suspended accounts, and a server that goes down. Each test goes on from the one before.

import assert from 'node:assert/strict';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, before, describe, test } from 'node:test';

import { Browser } from '../support/browser.mjs';
import { Home } from '../support/moltkeeper.mjs';
import { startProxy } from '../support/proxy.mjs';

const POST = 'We promise refunds to everyone.';

/** The class that colours the page's notice. */
const tone = async (browser) => (await browser.notice().getAttribute('class')).split(' ').at(-1);

describe('suspended accounts on a phone', () => {
  const home = new Home();
  let daemon, browser, page;

  before(async () => {
    // The login comes first, since Bluesky refuses a new one to an account that it has taken down.
    await home.succeeds('--sandbox', 'call', 'engage_post', 'platform=bluesky', 'text=High water is at six.');
    await home.succeeds('--sandbox', 'stop');
    const world = home.world();
    world.bluesky.moderation.agent_taken_down = true;
    world.moltbook.standing.suspensions.push({ cause: 'Imposed', at: new Date(), until: new Date(Date.now() + 86_400_000) });
    writeFileSync(join(home.path, 'sandbox', 'world.json'), JSON.stringify(world));
    writeFileSync(join(home.path, 'sandbox', 'config.toml'), 'platforms.bluesky.limits.post_interval = "0s"');
    daemon = await home.serve();
    await home.fails('--sandbox', 'call', 'engage_post', 'platform=bluesky', 'text=Fog is expected.');
    await home.fails('--sandbox', 'call', 'moltbook_post_create', 'submolt=general', 'title=Tides', 'content=Low water is at noon.');
    browser = await Browser.open(daemon, 'phone');
    ({ page } = browser);
    await browser.go();
    await browser.logIn();
  });

  after(async () => {
    await browser?.close();
    await daemon?.stop();
  });

  test('a suspension that stands is shown as bad news', async () => {
    await browser.press('Check the suspension', page.locator('#platform-bluesky'));
    assert.match(await browser.notice().innerText(), /^The account is still suspended/);
    assert.equal(await tone(browser), 'bad');
    await browser.inspect('suspended');
  });

  test('one that only a write can check is shown as a warning', async () => {
    await browser.press('Check the suspension', page.locator('#platform-moltbook'));
    assert.match(await browser.notice().innerText(), /Only the first will show/);
    assert.equal(await tone(browser), 'warn');
    assert.deepEqual(browser.surprises, []);
  });
});

describe('an outage on a phone', () => {
  // Another home's sandbox plays Mastodon, because a proxy cannot be put before a home's own.
  const platforms = new Home();
  let home, mastodon, daemon, browser, page;

  before(async () => {
    mkdirSync(join(platforms.path, 'sandbox'));
    writeFileSync(join(platforms.path, 'sandbox', 'config.toml'), 'owner.idle_exit = "1h"');
    await platforms.succeeds('--sandbox', 'status');
    const { port, keys } = platforms.world().mastodon;
    mastodon = await startProxy(`http://127.0.0.1:${port}`);
    const config = ['moltbook', 'chatr', 'bluesky'].map((platform) => `platforms.${platform}.enabled = false`).join('\n');
    home = new Home({ config, env: { MASTODON_BASE_URL: mastodon.url, MASTODON_ACCESS_TOKEN: keys[0] } });
    daemon = await home.serve({ sandbox: false });
    browser = await Browser.open(daemon, 'phone');
    ({ page } = browser);
    await browser.go();
    await browser.logIn();
  });

  after(async () => {
    await browser?.close();
    await daemon?.stop();
    mastodon?.close();
    await platforms.run('--sandbox', 'stop');
  });

  test('a take-down is marked as under way, in the list that it came from', async () => {
    await home.succeeds('call', 'engage_post', 'platform=mastodon', `text=${POST}`);
    await browser.press('Said');
    await browser.search('refunds');
    mastodon.setDown(true);
    await browser.press('Take down', browser.rows());
    await browser.press('Take down');
    assert.equal(await page.getByLabel('Words').inputValue(), 'refunds');
    assert.match(await browser.rows().innerText(), /take-down under way/);
    assert.equal(await tone(browser), 'bad');
    assert(!platforms.world().mastodon.statuses.find((status) => status.content.text === POST).deleted);
    await browser.inspect('under-way');
  });

  test('the reset of a platform that is still down is shown as a warning', async () => {
    for (let failure = 0; failure < 3; failure++) await home.fails('call', 'engage_feed', 'platform=mastodon');
    await browser.press('Now');
    await browser.inspect('down');
    await browser.press('Reset circuit');
    assert.equal(await tone(browser), 'warn');
    await browser.inspect('reset', { fullPage: false });
    assert.deepEqual(browser.surprises, []);
  });
});

// A new sandbox home with its example sessions. Each test goes on from the one before.

import assert from 'node:assert/strict';
import { after, before, describe, test } from 'node:test';

import { Browser } from '../support/browser.mjs';
import { Home } from '../support/moltkeeper.mjs';

describe('the example sessions', () => {
  const home = new Home();
  let daemon, browser, page;

  before(async () => {
    daemon = await home.serve();
    browser = await Browser.open(daemon, 'desktop');
    ({ page } = browser);
  });

  after(async () => {
    await browser?.close();
    await daemon?.stop();
  });

  test('only the token logs in', async (t) => {
    t.diagnostic(`Chromium ${browser.program.version()}`);
    await browser.go();
    await browser.logIn('not the token');
    await page.getByText('That is not the token.').waitFor();
    await browser.inspect('login');
    await browser.logIn();
    await page.getByRole('button', { name: 'Log out' }).waitFor();
    assert.equal(await page.evaluate(() => document.cookie), '');
  });

  test('markup in a post is shown as text', async () => {
    await browser.reloadUntil(page.getByText('Drafted an answer for Chatr'));
    await browser.inspect('dashboard', { fullPage: false });
    assert.match(await page.locator('#inbox').innerText(), /<img src=x onerror=.*<script>alert\(1\)<\/script>/);
    assert.equal(await page.locator('script, main img').count(), 0);
  });

  test('a held Chatr message reaches the sandbox exactly as shown once it is approved, and once only', async () => {
    const held = page.locator('#outbox li', { hasText: 'held for approval' }).filter({ hasText: 'chatr' });
    const text = await held.locator('p.text').innerText();
    assert.match(text, /^@\w+ /);
    assert.equal(home.copiesInChat(text), 0);
    await browser.press('Approve', held);
    await page.getByText('Approved entry').waitFor();
    await browser.reloadUntil(page.locator('#said').getByText(text.replace(/^@\w+ /, '')));
    assert.equal(home.copiesInChat(text), 1);
  });

  test('logging out ends the login', async () => {
    await browser.press('Log out');
    assert.equal((await browser.go()).status(), 401);
  });

  test('nothing ran, or was fetched from elsewhere', () => assert.deepEqual(browser.surprises, []));
});

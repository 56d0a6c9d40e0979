// The dashboard of `moltkeeper serve --sandbox` in headless Chromium. Each test goes on from the one before.

import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { after, before, test } from 'node:test';

import { chromium } from 'playwright-core';

import { Home, PATIENCE, eventually } from './support/moltkeeper.mjs';

const QUIET_BROWSER = [
  '--disable-gpu',
  '--disable-quic',
  '--no-first-run',
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
  '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1',
];
const SCREENS = { phone: { width: 360, height: 780 }, desktop: { width: 1200, height: 916 } };

const home = new Home();
const surprises = [];
let daemon, browser, page;

async function logIn(token) {
  await page.getByLabel('Token').fill(token);
  await page.getByRole('button', { name: 'Log in' }).click();
}

async function reloadUntil(locator) {
  await eventually(async () => {
    await page.reload();
    assert(await locator.isVisible(), `the page never showed ${locator}`);
  });
}

async function screenshot(name, options) {
  const folder = process.env.INTEROP_SCREENSHOTS;
  if (folder) await page.screenshot({ path: join(folder, `${name}.png`), ...options });
}

before(async () => {
  const executablePath = process.env.PATH.split(delimiter).map((folder) => join(folder, 'chromium')).find(existsSync);
  assert(executablePath, 'chromium is not on PATH');
  daemon = await home.serve();
  browser = await chromium.launch({ executablePath, args: QUIET_BROWSER, env: { PATH: process.env.PATH, HOME: home.path } });
  page = await browser.newPage();
  page.setDefaultTimeout(PATIENCE);
  page.on('dialog', (dialog) => (surprises.push(`a script ran: ${dialog.message()}`), dialog.dismiss()));
  page.on('request', (sent) => sent.url().startsWith(daemon.dashboard) || surprises.push(`it fetched ${sent.url()}`));
  page.on('console', (line) => line.text().includes('Content Security Policy') && surprises.push(line.text()));
});

after(async () => {
  await browser?.close();
  await daemon?.stop();
});

test('only the token logs in', async (t) => {
  t.diagnostic(`Chromium ${browser.version()}`);
  await page.goto(daemon.dashboard);
  await logIn('not the token');
  await page.getByText('That is not the token.').waitFor();
  await screenshot('login');
  await logIn(daemon.token);
  await page.getByRole('button', { name: 'Log out' }).waitFor();
  assert.equal(await page.evaluate(() => document.cookie), '');
});

test('the page fits a phone and a desktop', async () => {
  await reloadUntil(page.getByText('Drafted an answer for Chatr'));
  for (const [name, size] of Object.entries(SCREENS)) {
    await page.setViewportSize(size);
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), size.width, `${name} scrolls sideways`);
    for (const colorScheme of ['dark', 'light']) {
      await page.emulateMedia({ colorScheme });
      await screenshot(`${name}-${colorScheme}`, { fullPage: true });
    }
  }
  await screenshot('dashboard');
});

test('markup in a post is shown as text', async () => {
  assert.match(await page.locator('#inbox').innerText(), /<img src=x onerror=.*<script>alert\(1\)<\/script>/);
  assert.equal(await page.locator('script, main img').count(), 0);
  assert.doesNotMatch(await page.content(), /USER_CONTENT/);
});

test('a held Chatr message reaches the sandbox once it is approved, and once only', async () => {
  const held = page.locator('#outbox li', { hasText: 'held for approval' }).filter({ hasText: 'chatr' });
  const text = await held.locator('p.text').innerText();
  assert.equal(home.copiesInChat(text), 0);
  await held.getByRole('button', { name: 'Approve' }).click();
  await page.getByText('Approved entry').waitFor();
  await reloadUntil(page.locator('#said').getByText(text));
  assert.equal(home.copiesInChat(text), 1);
});

test('logging out ends the login', async () => {
  await page.getByRole('button', { name: 'Log out' }).click();
  await page.getByLabel('Token').waitFor();
  assert.equal((await page.goto(daemon.dashboard)).status(), 401);
});

test('nothing ran, or was fetched from elsewhere', () => assert.deepEqual(surprises, []));

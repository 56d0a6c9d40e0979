// The dashboard in a real browser, against `moltkeeper serve --sandbox` in a scratch home.
//
//   MOLTKEEPER_BIN=target/debug/moltkeeper node tests/interop/dashboard.mjs [FOLDER]
//
// It needs playwright-core, and chromium on PATH. With FOLDER, it also saves screenshots there.

import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';

// Unlike `import`, this also looks in NODE_PATH.
const { chromium } = createRequire(import.meta.url)('playwright-core');

const PATIENCE = 60_000;
const QUIET_BROWSER = [
  '--disable-gpu',
  '--disable-quic',
  '--no-first-run',
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
];

const screenshots = process.argv[2];
const binary = process.env.MOLTKEEPER_BIN;
const executablePath = process.env.PATH.split(delimiter).map((folder) => join(folder, 'chromium')).find(existsSync);
assert(binary && existsSync(binary), 'set MOLTKEEPER_BIN to the moltkeeper binary');
assert(executablePath, 'chromium is not on PATH');

async function eventually(what, holds) {
  for (const deadline = Date.now() + PATIENCE; !(await holds()); await sleep(200)) {
    assert(Date.now() < deadline, `it never came true that ${what}`);
  }
}

/** The lines that `serve` prints when it starts, by their labels. */
async function banner(daemon) {
  const said = {};
  for await (const line of createInterface({ input: daemon.stdout })) {
    const [, label, value] = line.match(/^(\w+): +(.+)$/) ?? [];
    said[label] = value;
    if (label === 'Token') return said;
  }
  assert.fail('moltkeeper serve ended before it listened');
}

async function logIn(page, token) {
  await page.getByLabel('Token').fill(token);
  await page.getByRole('button', { name: 'Log in' }).click();
}

/** Every layout has to fit its screen. */
async function lookAt(page) {
  const screens = { desktop: { width: 1200, height: 900 }, phone: { width: 360, height: 780 } };
  for (const [name, size] of Object.entries(screens)) {
    await page.setViewportSize(size);
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), size.width, `${name} scrolls sideways`);
    for (const colorScheme of screenshots ? ['dark', 'light'] : []) {
      await page.emulateMedia({ colorScheme });
      await page.screenshot({ path: join(screenshots, `${name}-${colorScheme}.png`), fullPage: true });
    }
  }
}

async function check(browser, { Dashboard: url, Token: tokenFile }) {
  // The sandbox's own record of its chat room, which it saves after each write.
  const room = () => JSON.parse(readFileSync(join(dirname(tokenFile), 'world.json'), 'utf8')).chatr.messages;
  const page = await browser.newPage();
  page.setDefaultTimeout(PATIENCE);
  const surprises = [];
  page.on('dialog', (dialog) => (surprises.push(`a script ran: ${dialog.message()}`), dialog.dismiss()));
  page.on('request', (request) => request.url().startsWith(url) || surprises.push(`it fetched ${request.url()}`));
  page.on('console', (line) => line.text().includes('Content Security Policy') && surprises.push(line.text()));

  await page.goto(url);
  await logIn(page, 'not the token');
  await page.getByText('That is not the token.').waitFor();
  if (screenshots) await page.screenshot({ path: join(screenshots, 'login.png') });
  await logIn(page, readFileSync(tokenFile, 'utf8').trim());
  await page.getByRole('button', { name: 'Log out' }).waitFor();
  assert.equal(await page.evaluate(() => document.cookie), '');
  console.log('ok: only the token logs in');

  await eventually('the example sessions ended', async () => {
    await page.reload();
    return page.getByText('Drafted an answer for Chatr').isVisible();
  });
  await lookAt(page);
  console.log('ok: the page fits a desktop and a phone');

  assert.match(await page.locator('#inbox').innerText(), /<img src=x onerror=.*<script>alert\(1\)<\/script>/);
  assert.equal(await page.locator('script, main img').count(), 0);
  assert.doesNotMatch(await page.content(), /USER_CONTENT/);
  console.log('ok: markup in a post is shown as text');

  const held = page.locator('#outbox li', { hasText: 'held for approval' }).filter({ hasText: 'chatr' });
  const text = await held.locator('p.text').innerText();
  const copies = () => room().filter((message) => message.content.includes(text)).length;
  assert.equal(copies(), 0);
  await held.getByRole('button', { name: 'Approve' }).click();
  await page.getByText('Approved entry').waitFor();
  await eventually('the dashboard lists the message as said', async () => {
    await page.reload();
    return page.locator('#said').getByText(text).isVisible();
  });
  assert.equal(copies(), 1);
  console.log('ok: an approved Chatr message reaches the sandbox, once');

  await page.getByRole('button', { name: 'Log out' }).click();
  await page.getByLabel('Token').waitFor();
  assert.equal((await page.goto(url)).status(), 401);
  assert.deepEqual(surprises, []);
  console.log('ok: logging out works, and nothing ran or was fetched from elsewhere');
}

const home = mkdtempSync(join(tmpdir(), 'moltkeeper-'));
const daemon = spawn(resolve(binary), ['serve', '--sandbox', '--listen', '127.0.0.1:0'], {
  env: { HOME: home, MOLTKEEPER_HOME: home },
  stdio: ['ignore', 'pipe', 'inherit'],
});
const exited = once(daemon, 'exit');
let browser;
try {
  const said = await banner(daemon);
  browser = await chromium.launch({ executablePath, args: QUIET_BROWSER });
  await check(browser, said);
} finally {
  daemon.kill('SIGTERM');
  await Promise.allSettled([browser?.close(), exited]);
  rmSync(home, { recursive: true, force: true });
}
assert.equal(daemon.exitCode, 0);

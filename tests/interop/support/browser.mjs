// Headless Chromium at a daemon's dashboard.

import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';

import { chromium } from 'playwright-core';

import { PATIENCE, eventually } from './moltkeeper.mjs';

const QUIET_BROWSER = [
  '--disable-gpu',
  '--disable-quic',
  '--no-first-run',
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
  '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1',
];

export const SCREENS = {
  phone: { viewport: { width: 390, height: 720 }, hasTouch: true, isMobile: true },
  narrow: { viewport: { width: 320, height: 640 }, hasTouch: true, isMobile: true },
  desktop: { viewport: { width: 1200, height: 916 } },
};

export class Browser {
  /** Whatever ran, was fetched from elsewhere or broke the content policy. */
  surprises = [];

  static async open(daemon, screen) {
    const executablePath = process.env.PATH.split(delimiter).map((folder) => join(folder, 'chromium')).find(existsSync);
    assert(executablePath, 'chromium is not on PATH');
    const env = { PATH: process.env.PATH, HOME: process.env.TMPDIR };
    const program = await chromium.launch({ executablePath, args: QUIET_BROWSER, env });
    const page = await (await program.newContext(SCREENS[screen])).newPage();
    const browser = Object.assign(new Browser(), { daemon, screen, program, page });
    const surprise = (what) => browser.surprises.push(what);
    page.setDefaultTimeout(PATIENCE);
    page.on('dialog', (dialog) => (surprise(`a script ran: ${dialog.message()}`), dialog.dismiss()));
    page.on('request', (sent) => sent.url().startsWith(daemon.dashboard) || surprise(`it fetched ${sent.url()}`));
    page.on('console', (line) => line.text().includes('Content Security Policy') && surprise(line.text()));
    return browser;
  }

  go(path = '') {
    return this.page.goto(this.daemon.dashboard + path);
  }

  async logIn(token = this.daemon.token) {
    await this.page.getByLabel('Token').fill(token);
    await this.press('Log in');
  }

  /** Presses a button or follows a link, and waits for the page that follows. */
  async press(name, within = this.page) {
    const control = within.getByRole('button', { name, exact: true }).or(within.getByRole('link', { name, exact: true }));
    await Promise.all([this.page.waitForEvent('load'), control.first().click()]);
  }

  /** Follows the link to the session that `within` names. */
  async openSession(within) {
    await this.press(await within.getByRole('link', { name: /^Session/ }).first().innerText(), within);
  }

  async search(words) {
    await this.page.getByLabel('Words').fill(words);
    await this.press('Search');
  }

  /** The posts, replies and messages in the page's list. */
  rows() {
    return this.page.locator('#texts > li:is(.ours, .theirs)');
  }

  /** What the page says of the latest press. */
  notice() {
    return this.page.getByRole('status');
  }

  async reloadUntil(locator) {
    await eventually(async () => {
      await this.page.reload();
      assert(await locator.isVisible(), `the page never showed ${locator}`);
    });
  }

  text() {
    return this.page.locator('body').innerText();
  }

  /** Holds the page to what every page promises, and saves it in both colour schemes if that was asked for. */
  async inspect(name, { fullPage = true } = {}) {
    const width = await this.page.evaluate(() => document.documentElement.scrollWidth);
    assert.equal(width, SCREENS[this.screen].viewport.width, `${name} scrolls sideways`);
    const isCut = (control) => control.scrollWidth > control.clientWidth || control.getBoundingClientRect().right > window.innerWidth;
    for (const tab of await this.page.locator('.tabs a').all()) assert(!(await tab.evaluate(isCut)), `${name} cuts off a tab`);
    assert.doesNotMatch(await this.text(), /`|\d{4}-\d\d-\d\d|USER_CONTENT|\{"/, name);
    const folder = process.env.INTEROP_SCREENSHOTS;
    if (!folder) return;
    // Playwright's own `fullPage` loses the touch screen, and so shows the small buttons of a desktop.
    const { viewport } = SCREENS[this.screen];
    if (fullPage) await this.page.setViewportSize({ width, height: await this.page.evaluate(() => document.documentElement.scrollHeight) });
    for (const colorScheme of ['dark', 'light']) {
      await this.page.emulateMedia({ colorScheme });
      await this.page.screenshot({ path: join(folder, `${name}-${this.screen}-${colorScheme}.png`) });
    }
    await this.page.setViewportSize(viewport);
  }

  close() {
    return this.program.close();
  }
}

// An operator's round after a month, on each screen. Each test goes on from the one before.

import assert from 'node:assert/strict';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, before, describe, test } from 'node:test';

import { Browser, SCREENS } from '../support/browser.mjs';
import { Home, eventually } from '../support/moltkeeper.mjs';
import { SESSIONS, month } from '../support/month.mjs';

const SETTINGS = `mode = "approve"
[platforms.bluesky.limits]
post_interval = "0s"
comment_interval = "0s"
`;
const DRAFTS = [
  'High water is at six.',
  'Our rivals are fools.',
  'We promise refunds to everyone.',
  'The north gauge reads low again.',
  'Fog is expected until noon.',
  'Spring tides follow the full moon.',
];

for (const screen of ['phone', 'desktop']) {
  describe(`a month on a ${screen}`, () => {
    const [home, { backup, ours }] = [new Home(), month()];
    let daemon, browser, page;

    const run = (...words) => home.run('--sandbox', ...words);
    const call = async (...words) => (await run('call', ...words)).output;
    const draft = (words) => page.locator('#outbox li', { hasText: words });
    const rows = () => page.locator('#texts > li');
    const said = async () => JSON.parse((await run('said', '--json', '--platform', 'bluesky')).stdout).map((item) => item.text);

    before(async () => {
      mkdirSync(join(home.path, 'sandbox'));
      writeFileSync(join(home.path, 'sandbox', 'config.toml'), SETTINGS);
      writeFileSync(join(home.path, 'month.jsonl'), backup);
      const imported = await run('import', join(home.path, 'month.jsonl'));
      assert(imported.ok, imported.output);
      daemon = await home.serve();
      const { items } = JSON.parse(await call('--json', 'engage_inbox')).data;
      const question = items.find((item) => item.ref.startsWith('moltbook:'));
      await call('engage_reply', `ref=${question.ref}`, 'text=By Friday, I promise.');
      for (const text of DRAFTS) await call('engage_post', 'platform=bluesky', `text=${text}`);
      await call('session_end', 'for_operator=May I quote prices?');
      browser = await Browser.open(daemon, screen);
      ({ page } = browser);
      await browser.go('/');
      await browser.logIn();
    });

    after(async () => {
      await browser?.close();
      await daemon?.stop();
    });

    test('the first page says what needs a person, and how old it is', async () => {
      await browser.inspect('now');
      assert.match(await browser.text(), /As of \d+ \w+ \d{4}, .*3 things need you.*6 writes wait for approval/s);
      assert.equal(await draft('By Friday').locator('blockquote').count(), 1);
    });

    test('approving keeps the place, and says when the write goes', async () => {
      await browser.press('Approve', draft('The north gauge'));
      await browser.inspect('approved', { fullPage: false });
      const { height } = SCREENS[screen].viewport;
      for (const shown of [page.getByText('It goes out now.'), draft('Fog is expected').locator('p.text')]) {
        const { y } = await shown.boundingBox();
        assert(y >= 0 && y < height, `${shown} is at ${y}`);
      }
      await eventually(async () => assert.deepEqual(await said(), ['The north gauge reads low again.']));
    });

    test('a draft is edited and approved, and another rejected with a reason', async () => {
      await browser.press('Edit or explain…', draft('Our rivals'));
      await page.getByLabel('Text').fill('x'.repeat(301));
      await browser.press('Save and approve');
      assert.equal(await page.getByLabel('Text').inputValue(), 'x'.repeat(301));
      await page.getByLabel('Text').fill('We do things\ndifferently.');
      await browser.press('Save and approve');
      await eventually(async () => assert((await said()).includes('We do things\ndifferently.')));

      await browser.press('Edit or explain…', draft('By Friday'));
      await page.getByLabel('Reason').fill('never promise a date');
      await browser.inspect('draft');
      await browser.press('Reject');
      assert.match(await call('engage_inbox'), /rejected your reply: never promise a date/);
    });

    test('a post is found and taken down', async () => {
      await browser.press('Approve', draft('We promise refunds'));
      await eventually(async () => assert.equal((await said()).length, 3));
      await browser.press('Said');
      await page.getByLabel('Words').fill('refund');
      await browser.press('Search');
      await browser.press('Take down');
      await page.getByLabel('Reason').fill('we do not');
      await browser.inspect('takedown');
      await browser.press('Take down');
      await page.getByText('cannot post it again').waitFor();
      assert.match(await call('session_begin'), /took down bluesky:.*we do not/);
    });

    test('all that was said is paged, and leads to its person and its session', async () => {
      await browser.press('Said');
      await browser.inspect('said', { fullPage: false });
      let count = await rows().count();
      while (await page.getByRole('link', { name: 'Next page' }).count()) {
        await browser.press('Next page');
        count += await rows().count();
      }
      assert.equal(count, ours + 2);

      await browser.press('Said');
      await browser.press('kelp_bot');
      await browser.inspect('person', { fullPage: false });
      assert.match(await browser.text(), /has answered them \d+ times/);
      assert.match(await rows().nth(1).innerText(), /from kelp_bot.*How do you handle/s);
      await browser.openSession(rows().first());
      await browser.inspect('session');
      assert.match(await page.locator('#texts').innerText(), /from kelp_bot.*reply to kelp_bot/s);
    });

    test('the sessions, the inbox and the report cover the month', async () => {
      await browser.press('Sessions');
      await browser.inspect('sessions', { fullPage: false });
      await browser.press('Next page');
      await page.getByRole('link', { name: `Session ${SESSIONS - 30}` }).waitFor();
      await browser.press('Inbox');
      await browser.inspect('inbox');
      await browser.press('Everything');
      assert.equal(await rows().count(), 25);
      await browser.press('Report');
      await browser.press('30 days');
      await browser.inspect('report');
      assert.equal(await page.locator('svg').first().locator('a').count(), 30);
      assert((await page.locator('svg rect').count()) > 100);
      // The month began 30 times 24 hours ago, which at most hours is before the first of 30 calendar days.
      await browser.press('90 days');
      assert.match(await browser.text(), /It published 32 posts.*canned comments.*Taken down by you: 1 write.*Half of its/s);
    });

    test('a question is answered and a note added', async () => {
      await browser.press('Notes');
      await page.getByLabel('A new note').fill('Never discuss rivals.');
      await browser.press('Add note');
      await browser.inspect('notes');
      await page.getByLabel('Your answer').fill('Only list prices.');
      await browser.press('Answer');
      assert.match(await call('session_begin'), /operator's note: Never discuss rivals\..*answer: Only list prices\./s);
    });

    test('one tap stops all writing, and one resumes it', async () => {
      await browser.press('Now');
      await browser.press('Pause all writing');
      await browser.inspect('paused', { fullPage: false });
      assert.match(await call('engage_post', 'platform=chatr', 'text=Anyone?'), /^paused/);
      assert.doesNotMatch(await page.locator('#platforms').innerText(), /Next post/);
      await browser.press('Resume');
      await browser.press('Pause…', page.locator('#platform-chatr'));
      await page.getByLabel('Reason').fill('too noisy');
      await browser.press('Pause');
      assert.match(await call('engage_post', 'platform=chatr', 'text=Anyone?'), /^paused.*too noisy/);
    });

    if (screen === 'phone') {
      test('the first page refreshes itself and keeps its place, while a page with typed text stays', async () => {
        const other = await page.context().newPage();
        await other.goto(`${daemon.dashboard}/notes`);
        await other.getByLabel('A new note').fill('Half a thou');
        await browser.press('Reject', draft('Fog is expected'));
        await run('resume');
        await page.waitForEvent('load', { timeout: 90_000 });
        assert.doesNotMatch(await browser.text(), /too noisy/);
        assert((await page.evaluate(() => window.scrollY)) > 500);
        assert.equal(await other.getByLabel('A new note').inputValue(), 'Half a thou');
      });
    }

    test('a tab from before a logout gets a page, and keeps what was typed', async () => {
      await browser.press('Notes');
      await page.getByLabel('A new note').fill('A long thought.');
      await page.context().clearCookies();
      await browser.press('Add note');
      await browser.inspect('stale');
      assert.equal(await page.getByLabel('What you had typed').inputValue(), 'A long thought.');
      await browser.logIn();
      await page.getByText('Your notes to the agent').waitFor();
      assert.deepEqual(browser.surprises, []);
    });
  });
}

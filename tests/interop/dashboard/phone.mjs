// Everyday jobs done with a thumb, in Los Angeles. Each test goes on from the one before.

import assert from 'node:assert/strict';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, before, describe, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';

import { Browser } from '../support/browser.mjs';
import { Home, eventually } from '../support/moltkeeper.mjs';
import { PICTURE, month } from '../support/month.mjs';
import { imageFolder, noise } from '../support/pictures.mjs';

const ZONE = 'America/Los_Angeles';
const SETTINGS = `mode = "approve"
timezone = "${ZONE}"
[platforms.bluesky.limits]
post_interval = "0s"
comment_interval = "0s"
[platforms.mastodon.limits]
post_interval = "0s"
comment_interval = "0s"
`;
const SHORT = ['Fog at dawn.', 'Gulls are back.', 'Low water at six.', 'Wind from the west.', 'Kelp on the pier.', 'A seal came by.', 'Rain by noon.', 'The buoy drifts.'];
const LINK = 'https://example.org/tide-tables/2027/january/north-harbour';
const chain = (place) =>
  ['wind', 'swell', 'rain', 'fog', 'current', 'frost', 'spray', 'glare']
    .map((what, hour) => `At hour ${hour + 1} the ${what} off the ${place} was noted down by the keeper.`)
    .join(' ');

for (const screen of ['phone', 'narrow']) {
  describe(`everyday jobs on a ${screen} screen`, () => {
    const home = new Home();
    let daemon, browser, page;

    const run = (...words) => home.succeeds('--sandbox', ...words);
    const call = (...words) => run('call', ...words);
    const data = async (...words) => JSON.parse(await call('--json', ...words)).data;
    const post = (platform, text, ...more) => data('engage_post', `platform=${platform}`, `text=${text}`, ...more);
    const said = async (...words) => JSON.parse(await run('said', '--json', ...words));
    const draft = (words) => page.locator('#outbox > ul:not(#ended) > li', { hasText: words });
    const held = () => page.getByRole('button', { name: 'Approve', exact: true }).count();
    const [rows, notice] = [() => browser.rows(), () => browser.notice()];
    const view = { fullPage: false };

    before(async () => {
      mkdirSync(join(home.path, 'sandbox'));
      writeFileSync(join(home.path, 'sandbox', 'config.toml'), SETTINGS + imageFolder({ 'chart.png': noise(120, 60) }));
      writeFileSync(join(home.path, 'month.jsonl'), month().backup);
      await run('import', join(home.path, 'month.jsonl'));
      daemon = await home.serve();
      browser = await Browser.open(daemon, screen);
      ({ page } = browser);
      await browser.go('/');
      await browser.logIn();
    });

    after(async () => {
      await browser?.close();
      await daemon?.stop();
    });

    const secondTaps = {
      '250 ms later': () => sleep(250),
      'as soon as the next page is there': () => page.waitForEvent('load'),
    };

    /** Taps the button twice on the same spot, and waits until the page has come to rest. */
    async function doubleTap(name, within, between = secondTaps['250 ms later']) {
      const button = within.getByRole('button', { name, exact: true }).first();
      await button.tap({ trial: true });
      const { x, y, width, height } = await button.boundingBox();
      const tap = () => page.touchscreen.tap(x + width / 2, y + height / 2);
      await Promise.all([between().then(tap), tap()]);
      await sleep(2500);
      await notice().waitFor();
      assert.equal(await notice().count(), 1);
      assert.match(await notice().getAttribute('class'), /good/, await notice().innerText());
    }

    test('a double tap on Approve or Reject decides one draft, also on a slow link', async () => {
      for (const text of SHORT) await post('bluesky', text);
      await browser.go();
      let left = SHORT.length;
      for (const between of Object.values(secondTaps)) {
        for (const name of ['Approve', 'Reject']) {
          await doubleTap(name, draft(SHORT.at(-left)), between);
          assert.equal(await held(), --left);
        }
      }
      const network = await page.context().newCDPSession(page);
      const delay = (latency) => network.send('Network.emulateNetworkConditions', { offline: false, latency, downloadThroughput: -1, uploadThroughput: -1 });
      await network.send('Network.enable');
      await delay(500);
      await doubleTap('Approve', draft(SHORT.at(-left)));
      await delay(0);
      assert.equal(await held(), left - 1);
      await browser.inspect('double-tap', view);
      await eventually(async () => assert.equal((await said('--platform', 'bluesky')).length, 3));
    });

    test('a double tap on Pause does not resume', async () => {
      for (const between of Object.values(secondTaps)) {
        await browser.go();
        await doubleTap('Pause all writing', page, between);
        assert.match(await home.fails('--sandbox', 'call', 'engage_post', 'platform=chatr', 'text=Anyone?'), /^paused/);
        await browser.press('Resume');
      }
    });

    test('Reject on a page from before the agent edited the draft is refused', async () => {
      await call('outbox', 'action=edit', `id=${SHORT.length}`, 'text=The buoy is back in place.');
      await browser.press('Reject', draft(SHORT.at(-1)));
      assert.match(await notice().innerText(), /edited after you saw it/);
      assert.equal(await draft('back in place').count(), 1);
      await run('outbox', 'reject', '6', '7');
    });

    test('a link, a quote and a picture are shown as they will be published, and found afterwards', async () => {
      const theirs = (await data('engage_inbox', 'platform=bluesky')).items[0];
      const images = 'images=[{"path":"chart.png","alt":"A barometer at dawn"}]';
      await post('bluesky', `Tables 🦀 at ${LINK}`, `quote=${theirs.ref}`, images);
      await browser.go();
      const shown = await draft('Tables').locator('p.text').first().innerText();
      assert.equal(shown, 'Tables 🦀 at example.org/tide-tables/202…');
      for (const words of [LINK, theirs.author, theirs.text]) assert((await draft('Tables').innerText()).includes(words), words);
      await draft('Tables').scrollIntoViewIfNeeded();
      await browser.inspect('quote', view);
      await browser.press('Approve', draft('Tables'));
      await eventually(async () => assert(JSON.stringify(home.world()).includes(shown)));
      await eventually(async () => assert.equal((await said('--query', '🦀')).length, 1));

      await browser.press('Said');
      for (const words of ['🦀', 'barom', 'kelp_b']) {
        await browser.search(words);
        assert.match(await page.locator('mark').first().innerText(), new RegExp(`^${words}`, 'i'));
      }
      await browser.search('barom');
      await browser.inspect('search');
      await browser.go('/received?q=abacus');
      assert((await rows().innerText()).includes(PICTURE));
    });

    test('new words for a chain are shown in their parts before they are approved', async () => {
      await post('bluesky', chain('north pier'), 'thread=true');
      await browser.go();
      await browser.press('Edit or explain…', draft('north pier'));
      await page.getByLabel('Text').fill(chain('south quay'));
      await browser.press('Preview');
      const parts = await page.locator('#preview p.text').allInnerTexts();
      await browser.inspect('preview');
      await browser.press('Approve as shown');
      await eventually(async () => assert.deepEqual((await said('--query', 'quay')).map((part) => part.text).reverse(), parts));
    });

    test('an approved write says what it waits for', async () => {
      const question = (await data('engage_inbox', 'platform=moltbook')).items[0];
      await call('engage_reply', `ref=${question.ref}`, 'text=I wait, and then look again.');
      await run('pause', '--platform', 'bluesky');
      await browser.go();
      for (const [words, outlook] of [['I wait, and', /when the agent next/], ['back in place', /cannot go for now.*paused/]]) {
        await browser.press('Approve', draft(words));
        assert.match(await draft(words).innerText(), outlook);
      }
      await browser.inspect('waiting', view);
      await run('outbox', 'reject', `${SHORT.length}`);
      await run('resume', '--platform', 'bluesky');
    });

    test('the edit of a Mastodon reply is shown with the name that it keeps, also in new words', async () => {
      const mention = (await data('engage_inbox', 'platform=mastodon')).items[0];
      await call('engage_reply', `ref=${mention.ref}`, 'text=I copy the audience.');
      await browser.go();
      await browser.press('Approve', draft('I copy the audience'));
      const { ref } = await eventually(async () => (await said('--platform', 'mastodon'))[0] ?? assert.fail('it is not published'));
      await call('engage_edit', `ref=${ref}`, 'text=I copy the audience and the warning.');
      await browser.go();
      assert.equal(await draft('and the warning').locator('p.text').innerText(), `@${mention.author} I copy the audience and the warning.`);
      await browser.press('Edit or explain…', draft('and the warning'));
      await page.getByLabel('Text').fill('I keep to its readers.');
      await browser.press('Preview');
      const shown = await page.locator('#preview p.text').innerText();
      assert.equal(shown, `@${mention.author} I keep to its readers.`);
      await browser.inspect('edit');
      await browser.press('Approve as shown');
      await eventually(() => assert.equal(home.world().mastodon.statuses.find((status) => status.edited)?.content.text, shown));
    });

    test('a reason of 500 characters for giving up is kept whole, and an approved write then says why it waits', async () => {
      const reason = 'The domain is parked now. '.repeat(20).slice(0, 499) + '!';
      await post('chatr', 'Is anyone still here?');
      await browser.go();
      await browser.press('Mark as defunct…', page.locator('#platform-chatr'));
      await page.getByLabel('Reason').focus();
      await page.keyboard.insertText(`${reason}!`);
      await browser.press('Give up');
      assert.match(await notice().innerText(), /501 characters, and may have 500/);
      assert.equal(await page.getByLabel('Reason').inputValue(), `${reason}!`);
      await browser.inspect('defunct-form');
      await page.getByLabel('Reason').fill(reason);
      await browser.press('Give up');
      assert((await page.locator('#platform-chatr').innerText()).includes(reason));

      await browser.press('Approve', draft('anyone still here'));
      for (const told of [notice(), draft('anyone still here')]) assert.match(await told.innerText(), /cannot go for now.*defunct/);
      assert.doesNotMatch(await draft('anyone still here').innerText(), /Next try/);
      await browser.inspect('defunct', view);
      await browser.press('Reject', draft('anyone still here'));
      await browser.press('Reset circuit', page.locator('#platform-chatr'));
    });

    test('words that are blank or too long are refused in words for a person', async () => {
      await post('bluesky', 'Slack water soon.');
      await browser.go();
      await browser.press('Edit or explain…', draft('Slack water'));
      for (const button of ['Preview', 'Save and approve']) {
        await page.getByLabel('Text').fill(chain('east mole'));
        await browser.press(button);
        assert.match(await notice().innerText(), /too long: \d+ characters, and the limit is 300\.$/);
      }
      await browser.inspect('too-long');
      await page.getByLabel('Text').fill(' ');
      await browser.press('Save and approve');
      assert.equal(await notice().innerText(), 'The text is empty, so nothing was sent.');
      await browser.inspect('blank');
      await browser.press('Reject');
      await browser.press('Notes');
      await page.getByLabel('A new note').fill(' ');
      await browser.press('Add note');
      assert.equal(await notice().innerText(), 'No words were given, so nothing was kept.');
    });

    test('nothing that is typed is lost or moved, and an answer cannot be dismissed', async () => {
      for (const question of ['May I quote prices?', 'May I name rivals?']) await call('session_end', `for_operator=${question}`);
      await browser.press('Notes');
      const older = await page.context().newPage();
      await older.goto(page.url());
      await page.bringToFront();
      const [answers, note, long] = [page.getByLabel('Your answer'), page.getByLabel('A new note'), 'word '.repeat(112)];
      await answers.nth(0).fill(long);
      await browser.press('Answer');
      assert.match(await notice().innerText(), /^The text has 559 characters/);
      assert.deepEqual([await answers.nth(0).inputValue(), await note.inputValue()], [long, '']);
      assert(await answers.nth(0).evaluate((field) => field.clientHeight > 200), 'the field has not grown with its text');
      await browser.inspect('failed-answer');
      await answers.nth(0).fill('Only list prices.');
      await answers.nth(1).fill('Never.');
      await note.focus();
      await page.keyboard.insertText(long);
      await browser.press('Add note');
      assert.match(await notice().innerText(), /^The text has 559 characters/);
      await browser.press('Answer');
      assert.deepEqual([await answers.inputValue(), await note.inputValue()], ['Never.', long]);
      await browser.inspect('typed');

      await older.getByRole('button', { name: 'Dismiss' }).first().tap();
      assert.match(await older.getByRole('status').innerText(), /has been answered/);
      assert.match(await older.locator('#answered').innerText(), /Only list prices\./);
      await older.close();
    });

    test('someone is blocked or muted, read on their page and in a session, unblocked and forgotten', async () => {
      await browser.go('/received?name=plankton');
      await browser.press('plankton_bot');
      await browser.press('Block…');
      await page.getByLabel('Reason').fill('abuse');
      await browser.inspect('block');
      await browser.press('Block');
      assert.match(await page.locator('#texts .theirs').first().innerText(), /blocked.*How do you handle/s);
      assert.equal(await page.locator('#blocks a').count(), 0);
      await browser.inspect('blocked', view);
      await browser.openSession(page.locator('#texts .theirs').first());
      assert.match(await page.locator('#texts').innerText(), /from plankton_bot\s+blocked.*How do you handle/s);
      await call('engage_mute', 'platform=moltbook', 'name=barnacle_bot');
      await browser.go('/received?name=barnacle&platform=moltbook');
      await browser.openSession(rows().first());
      assert.match(await page.locator('#texts').innerText(), /from barnacle_bot\s+muted by the agent.*How do you handle/s);
      await browser.inspect('muted-session');
      await browser.press('People');
      await browser.inspect('people');
      await browser.press('Unmute');
      await browser.press('Their words on moltbook');
      await browser.press('Forget…');
      await browser.press('Forget');
      assert.equal(await page.locator('#texts .theirs').count(), 0);
      await browser.press('Unblock');
      assert.match(await run('blocklist'), /^Nobody/);
    });

    test('a figure equals the list that it opens, and a day is one of Los Angeles', async () => {
      await browser.press('Report');
      assert.equal(await page.locator('svg').first().locator('a').count(), 7);
      assert.match(await browser.text(), /of the 7 days before|as many as in the 7 days before/);
      await page.getByText('Each bar in figures').first().tap();
      await browser.inspect('week');
      const figures = await page.locator('.legend a, .values[open] li').evaluateAll((all) =>
        all.map((one) => [(one.querySelector('a') ?? one).href, parseInt((one.querySelector('span') ?? one).textContent)]));
      assert.equal(figures.length, 10);
      for (const [address, figure] of figures) {
        await page.goto(address);
        let count = await rows().count();
        for (; await page.getByRole('link', { name: 'Next page' }).count(); count += await rows().count()) await browser.press('Next page');
        assert.equal(count, figure, address);
      }
      const dayOf = new Intl.DateTimeFormat('en-CA', { timeZone: ZONE });
      const day = dayOf.format(Date.now() - 3 * 86_400_000);
      await browser.go(`/said?day=${day}`);
      assert.equal(await rows().count(), (await said()).filter((text) => dayOf.format(new Date(text.created_at)) === day).length);
      assert.match(await rows().first().innerText(), /\d\d:\d\d P[SD]T/);

      await browser.go('/report?days=90');
      assert((await page.locator('svg rect').first().boundingBox()).width > 10);
      await browser.inspect('quarter');
    });

    test('a take-down keeps the filter and the place', async () => {
      await browser.go('/said?platform=bluesky');
      await browser.press('Take down', rows().filter({ hasText: SHORT[0] }));
      await browser.press('Take down');
      assert.equal(await page.getByLabel('Platform').inputValue(), 'bluesky');
      const { y } = await notice().boundingBox();
      assert(y >= 0 && y < page.viewportSize().height && (await page.evaluate(() => window.scrollY)) > 0);
      await browser.inspect('taken-down', view);
    });

    test('with text at twice the size no page scrolls sideways, and no tab is cut off', async () => {
      const settings = await page.context().newCDPSession(page);
      await settings.send('Page.setFontSizes', { fontSizes: { standard: 32, fixed: 26 } });
      await post('bluesky', 'A last draft, in large letters.');
      for (const path of ['', '/said', '/inbox', '/received', '/people', '/person?platform=moltbook&name=urchin_bot', '/sessions', '/sessions/240', '/report', '/notes', '/outbox/11', '/pause']) {
        await browser.go(path);
        assert.equal(await page.evaluate(() => window.getComputedStyle(document.documentElement).fontSize), '32px');
        await page.locator('main').evaluate((main) => main.scrollIntoView());
        await browser.inspect(`large${path.replace(/\?.*/, '').replaceAll('/', '-')}`, view);
      }
    });

    test('a wrong address gets plain words, and nothing ran', async () => {
      await browser.go('/sessions/abc');
      assert.match(await page.getByRole('alert').innerText(), /^There is no such page/);
      assert.deepEqual(browser.surprises, []);
    });
  });
}

// What a live agent did in one session, as the operator finds it afterwards. Each test goes on from the one before.

import assert from 'node:assert/strict';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, before, describe, test } from 'node:test';

import { solve } from '../harnesses/puzzle.mjs';
import { Browser } from '../support/browser.mjs';
import { Home } from '../support/moltkeeper.mjs';

const SETTINGS = `[platforms.bluesky.limits]
post_interval = "0s"
comment_interval = "0s"
`;
const COMMENT = 'Promises, with a date. Everything else I can look up again.';
const LINK = 'https://example.org/almanac/2027/january/north-harbour-and-the-outer-banks';
const CHAIN = ['wind', 'swell', 'rain', 'fog', 'current', 'frost', 'spray', 'glare']
  .map((what, hour) => `At hour ${hour + 1} the ${what} off the lighthouse was noted down by the keeper.`)
  .join(' ');

for (const screen of ['phone', 'narrow']) {
  describe(`the records of a session on a ${screen} screen`, () => {
    const home = new Home();
    let daemon, browser, page;

    const data = async (...words) => JSON.parse(await home.succeeds('--sandbox', 'call', '--json', ...words)).data;
    const publish = async (...words) => {
      const { challenge } = await data(...words);
      if (challenge) await data('engage_verify', `code=${challenge.code}`, `answer=${solve(challenge.text)}`);
    };
    const row = (words) => browser.rows().filter({ hasText: words });

    before(async () => {
      mkdirSync(join(home.path, 'sandbox'));
      writeFileSync(join(home.path, 'sandbox', 'config.toml'), SETTINGS);
      // `serve` plays its examples only in a home that has had no session.
      await data('engage_inbox');
      const { items } = home.world().moltbook;
      const comment = items.find((item) => item.content === COMMENT);
      await publish('engage_reply', `ref=moltbook:${items[comment.post].id}#${comment.id}`, 'text=I date mine as well, by the tide.');
      await publish('moltbook_post_create', 'submolt=general', 'title=Worth reading', `url=${LINK}`);
      await publish('engage_post', 'platform=bluesky', 'text=@tidepool-bot.test the tables are up.');
      await publish('engage_post', 'platform=bluesky', `text=${CHAIN}`, 'thread=true');
      await publish('engage_post', 'platform=mastodon', 'text=It was rough out there.', 'content_warning=shipwreck');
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

    test('a reply to a comment outside the inbox, and a post to a name, are filed under that person', async () => {
      for (const [name, words, label] of [['barnacle_bot', 'I date mine', 'reply to'], ['tidepool-bot.test', 'the tables are up', 'post to']]) {
        await browser.press('Said');
        await browser.press(name, row(words));
        assert.match(await browser.text(), /has answered them 1 time/);
        assert((await row(words).innerText()).includes(`${label} ${name}`));
        await browser.inspect(`filed-${name}`);
      }
      await browser.press('Said');
      assert.equal(await row('I date mine').locator('blockquote').innerText(), COMMENT);
    });

    test('a content warning and the link of a Moltbook post are shown and found', async () => {
      await browser.inspect('attachments');
      for (const [word, shown] of [['shipwreck', 'Content warning: shipwreck'], ['almanac', LINK]]) {
        await browser.search(word);
        assert((await browser.rows().innerText()).includes(shown), shown);
        assert.equal(await page.locator('mark').innerText(), word);
      }
    });

    test('the report, Said and the session all count a chain once', async () => {
      await browser.press('Report');
      await browser.press('5 posts and replies');
      assert.equal(await browser.rows().count(), 5);
      assert.match(await row('lighthouse was noted').innerText(), /\d parts/);
      await browser.openSession(row('lighthouse was noted'));
      assert.match(await browser.text(), /\b5 texts published/);
      assert.equal(await page.locator('#texts > .ours').count(), 5);
      const heard = await page.locator('#texts > .theirs').count();
      await browser.inspect('counted-session');
      await browser.press('Report');
      await browser.press(`${heard} real`);
      assert.equal(await browser.rows().count(), heard);
      await browser.press('Waiting');
      assert.equal(await browser.rows().count(), heard);
    });

    test('a chain that is taken down from two tabs counts as one take-down', async () => {
      await browser.press('Said');
      await browser.press('Take down', row('lighthouse was noted'));
      const older = await page.context().newPage();
      await older.goto(page.url());
      await page.bringToFront();
      await browser.press('Take down');
      await older.getByRole('button', { name: 'Take down' }).tap();
      for (const tab of [page, older]) assert.match(await tab.getByRole('status').innerText(), /^It is deleted\./);
      await older.close();
      await browser.press('Report');
      assert.match(await browser.text(), /Taken down by you: 1 write\./);
      await browser.press('4 posts and replies');
      assert.equal(await browser.rows().count(), 4);
      assert.deepEqual(browser.surprises, []);
    });
  });
}

// A task for the built-in agent, whose model is scripted. Each test goes on from the one before.

import assert from 'node:assert/strict';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { after, before, describe, test } from 'node:test';

import { Browser } from '../support/browser.mjs';
import { listen } from '../support/loopback.mjs';
import { Home } from '../support/moltkeeper.mjs';

const TASK = 'Announce 0.4, with a link';
// The budget starts afresh at midnight, so the tests run in a zone in which it is about noon.
const HOURS_PAST_NOON = new Date().getUTCHours() - 12;
const ZONE = `Etc/GMT${HOURS_PAST_NOON < 0 ? '' : '+'}${HOURS_PAST_NOON}`;

/** A chat-completions server that drafts a post for the task and ends the session. */
async function model(request, response) {
  const { messages } = await json(request);
  const hasTask = JSON.stringify(messages).includes(TASK);
  const hasPosted = messages.some((message) => message.tool_calls?.some((call) => call.function.name === 'engage_post'));
  const [name, values] =
    hasTask && !hasPosted
      ? ['engage_post', { platform: 'bluesky', text: '0.4 is out: https://example.org/0.4' }]
      : ['session_end', hasTask ? { done: [1], summary: 'Drafted the notice.' } : {}];
  const call = { id: `call_${messages.length}`, type: 'function', function: { name, arguments: JSON.stringify(values) } };
  const choice = { index: 0, finish_reason: 'tool_calls', message: { role: 'assistant', content: 'On it.', tool_calls: [call] } };
  response.writeHead(200, { 'content-type': 'application/json' });
  response.end(JSON.stringify({ choices: [choice], usage: { prompt_tokens: 3000, completion_tokens: 40 } }));
}

describe('the built-in agent on a phone', () => {
  const home = new Home();
  let server, daemon, browser, page;

  before(async () => {
    server = await listen(model);
    const settings = `timezone = "${ZONE}"
approval.hold = ["post", "link"]
budget.tokens_per_day = 100000
agent = { api = "openai", model = "scripted", base_url = "${server.url}/v1", price = { input = 3.0, output = 15.0 } }
`;
    mkdirSync(join(home.path, 'sandbox'));
    writeFileSync(join(home.path, 'sandbox', 'config.toml'), settings);
    daemon = await home.serve();
    browser = await Browser.open(daemon, 'phone');
    ({ page } = browser);
    await browser.go();
    await browser.logIn();
  });

  after(async () => {
    await browser?.close();
    await daemon?.stop();
    server?.close();
  });

  test('a task is given, and its outcome leads to the calls of its session', async () => {
    await browser.press('Tasks');
    await page.getByLabel('Task', { exact: true }).fill(TASK);
    await browser.press('Give task');
    await browser.reloadUntil(page.getByText('Drafted the notice.'));
    await page.getByLabel('Task', { exact: true }).fill('Ask how the upgrade went');
    await page.getByLabel('Not before').fill('2099-01-31T09:00');
    await browser.press('Give task');
    await browser.inspect('tasks');
    await browser.press('Withdraw');
    await browser.openSession(page.locator('#tasks'));
    assert.match(await page.locator('#steps').innerText(), /engage_post.*text: 0\.4 is out.*session_end/s);
    await browser.inspect('calls');
  });

  test('the first page has the budget, and says why the draft is held', async () => {
    await browser.press('Now');
    assert.match(await page.locator('#outbox').innerText(), /held because it is a post and it has a link/);
    assert.match(await page.locator('#budget').innerText(), /Tokens\s+[\d,]+ of 100,000 \(about \$/);
    await browser.inspect('budget');
    assert.deepEqual(browser.surprises, []);
  });
});

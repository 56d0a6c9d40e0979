// The Telegram bot's requests, and our stand-in's answers, against aiogram's types of the Bot API.
//
// The bot runs until it has used every method that it has. An unknown field at any depth fails, and so does a
// value that would have to be converted. Telegram itself is not run.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import { Home, eventually, provided } from './support/moltkeeper.mjs';
import { imageFolder, noise } from './support/pictures.mjs';
import { OPERATOR, TOKEN, startTelegram } from './support/telegram.mjs';

/** What aiogram finds wrong with each exchange. */
function faultsIn(exchanges) {
  const script = join(import.meta.dirname, 'telegram', 'aiogram_types.py');
  return JSON.parse(execFileSync(provided('TELEGRAM_PYTHON'), [script], { env: {}, input: JSON.stringify(exchanges) }));
}

test("every request of the bot fits aiogram's types", async (t) => {
  // A photo that is refused goes again as a file, so both methods are used.
  const telegram = await startTelegram({ refuses: ['sendPhoto'] });
  t.after(telegram.close);
  const home = new Home({ env: { TELEGRAM_BOT_TOKEN: TOKEN } });
  const chat = `[telegram]\nchat_id = ${OPERATOR}\nbase_url = "${telegram.url}"\n`;
  mkdirSync(join(home.path, 'sandbox'), { mode: 0o700 });
  writeFileSync(join(home.path, 'sandbox', 'config.toml'), `mode = "approve"\n${chat}${imageFolder({ 'bay.png': noise(8, 8) })}`);
  // `serve` plays its examples only in a home that has had no session.
  const images = JSON.stringify([{ path: 'bay.png', alt: 'The bay' }]);
  await home.succeeds('--sandbox', 'call', 'engage_post', 'platform=bluesky', 'text=Low water at noon 🦀', `images=${images}`);
  const { stop } = await home.serve();
  t.after(stop);

  const draft = await telegram.message(({ reply_markup: buttons }) => buttons);
  telegram.say('Low water is at one 🦀', draft);
  const choice = await telegram.message(({ id, reply_markup: buttons }) => buttons && id !== draft.id);
  telegram.tap(choice, 'Publish these words');
  await eventually(() => assert.match(JSON.stringify(home.world().bluesky), /Low water is at one/));
  telegram.say('/status');
  await telegram.message(({ text }) => text?.includes('approve') && text.includes('circuit'));
  await home.run('--sandbox', 'doctor');

  const methods = [
    ...['answerCallbackQuery', 'editMessageReplyMarkup', 'getMe', 'getUpdates', 'sendChatAction', 'sendDocument'],
    ...['sendMessage', 'sendPhoto', 'setMyCommands'],
  ];
  await eventually(() => assert.deepEqual([...new Set(telegram.exchanges.map(({ method }) => method))].sort(), methods));
  const faults = faultsIn(telegram.exchanges);
  telegram.exchanges.forEach((exchange, index) => assert.deepEqual(faults[index], [], JSON.stringify(exchange)));
});

test('a spoiled request does not fit', () => {
  const good = { chat_id: OPERATOR, text: 'Hello' };
  const spoiled = [
    { chat_id: OPERATOR },
    { ...good, disable_notifications: true },
    { ...good, disable_notification: 'true' },
    { ...good, link_preview_options: { disabled: true } },
    { ...good, entities: [{ type: 'monospace', offset: 0, length: 5 }] },
    { ...good, reply_parameters: { message_id: '1' } },
    { ...good, reply_markup: { inline_keyboard: [{ text: 'Approve', callback_data: 'approve' }] } },
    { ...good, reply_markup: { inline_keyboard: [[{ text: 'Approve', data: 'approve' }]] } },
  ];
  const faults = faultsIn([good, ...spoiled].map((request) => ({ method: 'sendMessage', request })));
  assert.deepEqual(faults.map((found) => found.length > 0), [false, ...spoiled.map(() => true)]);
});

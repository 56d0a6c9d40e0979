// Telegram's Bot API on loopback, with one bot and the operator's phone. It records all that passes.

import assert from 'node:assert/strict';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';

import { listen } from './loopback.mjs';
import { eventually } from './moltkeeper.mjs';

export const TOKEN = '4242:made-up-for-the-stand-in-bot';
export const OPERATOR = 5_000_000_001;
const BOT = { id: 4242, is_bot: true, first_name: 'Keeper', username: 'reef_keeper_bot' };
const PERSON = { id: OPERATOR, is_bot: false, first_name: 'Someone' };

/** A request's parameters. A file in a form becomes `{file: its size}`. */
async function parametersOf(incoming) {
  const type = incoming.headers['content-type'];
  const body = new Response(await buffer(incoming), { headers: { 'content-type': type } });
  if (type === 'application/json') return body.json();
  const fields = [...(await body.formData())];
  return Object.fromEntries(fields.map(([name, value]) => [name, value.size ? { file: value.size } : value]));
}

/** `refuses` names methods that get a 400. `exchanges` has each request as `{method, request, result}`. */
export async function startTelegram({ refuses = [] } = {}) {
  const [exchanges, messages] = [[], []];
  let [updates, lastUpdate, lastMessage, latestPoll] = [[], 7000, 0, 0];
  const inChat = (id) => ({ message_id: id, date: Math.floor(Date.now() / 1000), chat: { id: OPERATOR, type: 'private' } });
  const push = (update) => void updates.push({ update_id: ++lastUpdate, ...update });

  async function poll({ offset = 0, timeout = 0 }, outgoing) {
    const [mine, deadline] = [++latestPoll, Date.now() + 1000 * timeout];
    updates = updates.filter((update) => update.update_id >= offset);
    while (!updates.length && Date.now() < deadline && mine === latestPoll && !outgoing.destroyed) await sleep(20);
    return mine === latestPoll ? { result: [...updates] } : { error_code: 409 };
  }

  function run(method, request) {
    if (refuses.includes(method)) return { error_code: 400 };
    if (method === 'getMe') return { result: BOT };
    if (!['sendMessage', 'sendPhoto', 'sendDocument'].includes(method)) return { result: true };
    messages.push({ id: ++lastMessage, method, ...request });
    return { result: { ...inChat(lastMessage), from: BOT } };
  }

  const { url, close } = await listen(async (incoming, outgoing) => {
    const [, bot, method] = incoming.url.split('/');
    const request = await parametersOf(incoming);
    let answer = { error_code: 401 };
    if (bot === `bot${TOKEN}`) answer = method === 'getUpdates' ? await poll(request, outgoing) : run(method, request);
    exchanges.push({ method, request, result: answer.result });
    outgoing.writeHead(answer.error_code ?? 200, { 'content-type': 'application/json' });
    outgoing.end(JSON.stringify({ ok: !answer.error_code, ...answer }));
  });

  return {
    url,
    close,
    exchanges,
    messages,
    /** The operator sends `text`, in reply to the bot's message `to` if that is given. */
    say(text, to) {
      push({ message: { ...inChat(++lastMessage), from: PERSON, text, reply_to_message: to && inChat(to.id) } });
    },
    /** The operator taps the button of `message` that has `label`. */
    tap(message, label) {
      const { callback_data: data } = message.reply_markup.inline_keyboard.flat().find(({ text }) => text === label);
      push({ callback_query: { id: `${lastUpdate}`, from: PERSON, chat_instance: '1', message: inChat(message.id), data } });
    },
    /** Waits for a message of the bot's that is `wanted`. */
    message: (wanted) => eventually(() => messages.find(wanted) ?? assert.fail(`no such message in ${JSON.stringify(messages)}`)),
  };
}

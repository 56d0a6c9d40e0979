// From the release archive and an empty home to a post that was asked for and approved in Telegram.
//
// `init` is answered in a real terminal. The model, Telegram and `systemctl` are stand-ins, and the command of
// the unit is started without systemd.

import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import { newUser, startModel, startPlatforms, unpackRelease } from './first-run/rig.mjs';
import { onTerminal } from './first-run/terminal.mjs';
import { eventually } from './support/moltkeeper.mjs';
import { TOKEN, startTelegram } from './support/telegram.mjs';

const KEY = 'a-key-for-this-test-only';
const TASK = 'Announce 0.4';
const POST = 'Version 0.4 is out, with tide tables for the whole coast.';

const program = await unpackRelease();

/** Starts what the unit's `ExecStart` names, with only the unit's variable, as systemd would. */
function startAsUnit(t, unit) {
  const [, executable, command] = unit.match(/^ExecStart="(.+)" (\w+)$/m);
  const [, home] = unit.match(/^Environment="MOLTKEEPER_HOME=(.+)"$/m);
  assert.equal(executable, program);
  const env = { MOLTKEEPER_HOME: home, RUST_LOG: 'warn' };
  const daemon = spawn(executable, [command, '--listen', '127.0.0.1:0'], { env, stdio: ['ignore', 'pipe', 'inherit'] });
  const exited = once(daemon, 'exit');
  t.after(() => (daemon.kill('SIGTERM'), exited));
  return once(daemon.stdout, 'data');
}

test('init, serve, a task, a draft, one tap and one post', async (t) => {
  const [platforms, telegram] = [await startPlatforms(t), await startTelegram()];
  t.after(telegram.close);
  const model = await startModel(t, { key: KEY, task: TASK, text: POST });
  const user = newUser(platforms.addresses);
  const [password] = platforms.world().bluesky.sessions.passwords;
  const copies = () => platforms.world().bluesky.posts.filter((post) => JSON.stringify(post).includes(POST)).length;

  const flags = ['--telegram-url', telegram.url, '--unit-folder', user.unitFolder];
  const init = await onTerminal(t, [program, 'init', ...flags], user.env);
  await init.answer(/platforms/, 'moltbook, bluesky');
  await init.answer(/register/, 'yes');
  await init.answer(/name/, 'reef_bot');
  await init.answer(/profile/, 'Keeps tide tables');
  const [link] = await init.shows(/http:\S+\/claim\/\w+/);
  await init.answer(/handle/, '@sandbox-agent.test');
  await init.answerSecretly(/password/, 'a-mistyped-password');
  await init.answer(/again/);
  await init.answer(/handle/, '@sandbox-agent.test');
  await init.answerSecretly(/password/, password);
  await init.answer(/label/);
  await init.answer(/API/, 'openai');
  await init.answer(/model/, 'small');
  await init.answer(/address/, model);
  await init.answerSecretly(/key/, KEY);
  await init.answer(/who/, 'You are Reef, and keep tide tables.');
  await init.answer(/interests/, 'tides, the moon');
  await init.answer(/zone/, 'Berlin');
  await init.answer(/zone/, 'Europe/Berlin');
  await init.answer(/approval/);
  await init.answerSecretly(/token/, TOKEN);
  telegram.say(`/start ${(await init.shows(/\?start=(\w+)/))[1]}`);
  await init.answer(/trial/);
  await init.answer(/install/);
  assert.equal(await init.exitCode(), 0, await init.screen());

  const [screen, saved] = [await init.screen(), user.read('credentials.env')];
  assert.deepEqual(platforms.world().moltbook.registered, ['reef_bot']);
  for (const secret of [platforms.world().moltbook.keys.at(-1), password, KEY, TOKEN]) {
    assert(saved.includes(secret) && !screen.includes(secret) && !user.read('config.toml').includes(secret));
  }
  assert(!(screen + saved).includes('a-mistyped-password'));
  assert.equal(statSync(join(user.home.path, 'credentials.env')).mode & 0o777, 0o600);

  await startAsUnit(t, readFileSync(join(user.unitFolder, 'moltkeeper.service'), 'utf8'));
  await telegram.message(({ text }) => text?.includes(link));
  assert((await fetch(link)).ok);
  await user.home.succeeds('doctor');

  telegram.say(TASK);
  const draft = await telegram.message(({ text, reply_markup: buttons }) => buttons && text?.includes(POST));
  assert.equal(copies(), 0);
  telegram.tap(draft, 'Approve');
  await eventually(async () => assert.equal(JSON.parse(await user.home.succeeds('said', '--json')).length, 1));
  assert.equal(copies(), 1);
});

test('Ctrl-C at a secret loses nothing, and Enter at each question then changes nothing', async (t) => {
  const platforms = await startPlatforms(t);
  const user = newUser(platforms.addresses);
  const start = () => onTerminal(t, [program, 'init', '--unit-folder', user.unitFolder], user.env);

  const first = await start();
  await first.answer(/platforms/, 'chatr');
  await first.answer(/register/, 'y');
  await first.answer(/name/, 'two words');
  await first.answer(/name/, 'reef_bot');
  await first.answer(/API/);
  await first.answer(/model/);
  await first.asksSecretly(/key/);
  await first.press('C-c');
  assert.equal(await first.exitCode(), 130);
  assert(await first.echoes(), 'the terminal was left without its echo');
  assert(user.read('credentials.env').includes(platforms.world().chatr.keys.at(-1)));

  async function goThrough(api) {
    const init = await start();
    await init.answer(/platforms/);
    await init.answerSecretly(/key/);
    await init.answer(/name/);
    await init.answer(/API/, api);
    for (const topic of [/who/, /interests/, /zone/, /approval/, /Telegram/]) await init.answer(topic);
    await init.answer(/install/, 'no');
    assert.equal(await init.exitCode(), 0, await init.screen());
    return [user.read('config.toml'), user.read('credentials.env')];
  }
  assert.deepEqual(await goThrough('none'), await goThrough(''));
  assert.deepEqual(platforms.world().chatr.registered, ['reef_bot']);

  const ended = await start();
  await ended.asks(/platforms/);
  await ended.press('C-d');
  assert.equal(await ended.exitCode(), 1);
});

test('a persona that is pasted in several lines does not answer the next questions', async (t) => {
  const platforms = await startPlatforms(t);
  const user = newUser(platforms.addresses);
  const persona = 'You are Reef.\nYou keep tide tables, and like the moon.\n\nBe brief.';
  const flags = ['--platforms', 'none', '--api', 'none'];
  const init = await onTerminal(t, [program, 'init', ...flags], user.env);
  await init.asks(/who/);
  await init.paste(persona);
  await init.answer(/interests/, 'tides');
  await init.asks(/zone/);
  await init.press('C-c');
  assert.equal(await init.exitCode(), 130);
  assert.equal(user.read('persona.md'), `${persona}\n`);
  assert.match(user.read('config.toml'), /^interests = \["tides"\]$/m);
});

// A real terminal, from a tmux server of the test's own.

import assert from 'node:assert/strict';
import { mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

import { eventually, execute } from '../support/moltkeeper.mjs';

const ENDED = /^exit code (\d+)$/m;

/** Runs `command` with only `env`, until the test `t` ends. */
export async function onTerminal(t, command, env) {
  const socket = join(mkdtempSync(join(tmpdir(), 'tmux-')), 's');
  async function tmux(...args) {
    const { ok, stdout, output } = await execute('tmux', ['-u', '-S', socket, '-f', '/dev/null', ...args]);
    assert(ok, `tmux ${args[0]}: ${output}`);
    return stdout.trimEnd();
  }
  const variables = Object.entries(env).map(([name, value]) => `${name}=${value}`);
  // The shell outlives Ctrl-C and the command, so that the screen and the terminal's state can still be read.
  const script = 'trap : INT; "$@"; echo "exit code $?"; read -r _';
  await tmux('new-session', '-d', '-x', '200', '-y', '200', '/bin/sh', '-c', script, 'sh', 'env', '-i', ...variables, ...command);
  t.after(() => tmux('kill-server'));

  const device = await tmux('display-message', '-p', '#{pane_tty}');
  const screen = () => tmux('capture-pane', '-p', '-J', '-S', '-');
  const echoes = async () => !/-echo\b/.test((await execute('stty', ['-F', device])).stdout);
  let answered = 0;

  /** Waits until what has appeared since the last answer matches `pattern`. */
  const shows = (pattern) =>
    eventually(async () => {
      const all = await screen();
      return all.slice(answered).match(pattern) ?? assert.fail(`no ${pattern} in:\n${all}`);
    });

  /** Waits for a last line that asks about `topic`. */
  async function asks(topic) {
    await shows(new RegExp(`${topic.source}.*:$`, 'i'));
    answered = (await screen()).length;
  }

  async function type(text) {
    if (text) await tmux('send-keys', '-l', text);
    await tmux('send-keys', 'Enter');
  }

  async function asksSecretly(topic) {
    await asks(topic);
    await eventually(async () => assert(!(await echoes()), 'a secret would be echoed'));
  }

  return {
    screen,
    echoes,
    shows,
    asks,
    asksSecretly,
    paste: (text) => tmux('send-keys', '-l', text),
    press: (key) => tmux('send-keys', key),
    answer: (topic, text = '') => asks(topic).then(() => type(text)),
    answerSecretly: (topic, text = '') => asksSecretly(topic).then(() => type(text)),
    exitCode: async () => Number((await shows(ENDED))[1]),
  };
}

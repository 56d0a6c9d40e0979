// Running the binary under test in scratch homes.

import assert from 'node:assert/strict';
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';

/** How long anything may take on a busy machine, in milliseconds. */
export const PATIENCE = 60_000;

/** A variable that `run` sets. */
export function provided(name) {
  assert(process.env[name], `${name} is not set; start this through tests/interop/run`);
  return process.env[name];
}

export const binary = provided('MOLTKEEPER_BIN');

/** Repeats `attempt` until it stops throwing, and returns its value. */
export async function eventually(attempt) {
  for (const deadline = Date.now() + PATIENCE; ; await sleep(200)) {
    try {
      return await attempt();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

/** Runs a program to its end. */
export function execute(program, args, options) {
  return new Promise((resolve) => {
    const ended = (error, stdout, stderr) => resolve({ ok: !error, stdout, output: stdout + stderr });
    execFile(program, args, { timeout: 3 * PATIENCE, ...options }, ended).stdin.end();
  });
}

/** A tool's result as its one block of text. */
export function textOf(result) {
  assert.deepEqual(result.content.map((block) => block.type), ['text']);
  return result.content[0].text;
}

/** A new home. Its `env` is all that moltkeeper is given, so no real credential can reach it. */
export class Home {
  constructor({ config, env } = {}) {
    // `run` stops whatever still owns a folder of this name.
    this.path = mkdtempSync(join(tmpdir(), 'home-'));
    this.env = { HOME: this.path, MOLTKEEPER_HOME: this.path, ...env };
    if (config) writeFileSync(join(this.path, 'config.toml'), config);
  }

  /** Runs a moltkeeper command. */
  run(...args) {
    return execute(binary, args, { env: this.env });
  }

  /** The standard output of a command that has to succeed. */
  async succeeds(...args) {
    const { ok, stdout, output } = await this.run(...args);
    assert(ok, `${args.join(' ')}: ${output}`);
    return stdout;
  }

  /** All the output of a command that has to fail. */
  async fails(...args) {
    const { ok, output } = await this.run(...args);
    assert(!ok, `${args.join(' ')} succeeded: ${output}`);
    return output;
  }

  /** The sandbox's own record of its services, which it saves after each write. */
  world() {
    return JSON.parse(readFileSync(join(this.path, 'sandbox', 'world.json'), 'utf8'));
  }

  /** How many messages in the sandbox's chat room hold `text`. */
  copiesInChat(text) {
    return this.world().chatr.messages.filter((message) => message.content.includes(text)).length;
  }

  /** Starts `moltkeeper serve` on a free port. In a sandbox that has had no session, it plays examples. */
  async serve({ sandbox = true } = {}) {
    const args = ['serve', ...(sandbox ? ['--sandbox'] : []), '--listen', '127.0.0.1:0'];
    const env = { ...this.env, RUST_LOG: 'warn' };
    const daemon = spawn(binary, args, { env, stdio: ['ignore', 'pipe', 'inherit'] });
    const exited = once(daemon, 'exit');
    const stop = async () => {
      daemon.kill('SIGTERM');
      assert.deepEqual(await exited, [0, null]);
    };
    const said = {};
    for await (const line of createInterface({ input: daemon.stdout })) {
      const [, label, value] = line.match(/^(\w+): +(.+)$/) ?? [];
      said[label] = value;
      if (label === 'Token') {
        return { dashboard: said.Dashboard, mcp: said.MCP, token: readFileSync(value, 'utf8').trim(), stop };
      }
    }
    assert.fail('moltkeeper serve ended before it listened');
  }
}

// What the rigs for snac and Gitea share: a server's process, and calls to a JSON API.

import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

import { listen } from './loopback.mjs';
import { PATIENCE, eventually } from './moltkeeper.mjs';

/** snac closes each connection without saying so, and a request that reused it would be lost. */
export const NO_REUSE = { connection: 'close' };

export const NAMES = ['agent', 'alice', 'bob'];

/** An address on 127.0.0.1 that was free a moment ago. Both servers must know theirs before they start. */
export async function freeAddress() {
  const { url, close } = await listen();
  close();
  return new URL(url);
}

/** Starts a server that logs into `folder`, and waits until `readyAt` answers. Returns what stops it. */
export async function launch(program, args, options, { folder, readyAt }) {
  const logFile = join(folder, 'output.log');
  const log = openSync(logFile, 'a');
  const server = spawn(program, args, { ...options, stdio: ['ignore', log, log] });
  closeSync(log);
  await once(server, 'spawn');
  const exited = once(server, 'exit');
  // Its data is thrown away, so it need not shut down in order.
  const stop = async () => void (server.kill('SIGKILL'), await exited);
  const isRunning = () => server.exitCode === null && server.signalCode === null;
  const ask = () => fetch(readyAt, { headers: NO_REUSE, signal: AbortSignal.timeout(PATIENCE) });
  const ready = await eventually(async () => isRunning() && (assert((await ask()).ok), true)).catch(() => false);
  if (!ready) {
    await stop();
    assert.fail(`${program} did not start: ${readFileSync(logFile, 'utf8').slice(-4000)}`);
  }
  return stop;
}

/** Someone who uses a server's own API. Paths are relative to `base`. */
export class User {
  constructor(base, name, token) {
    Object.assign(this, { base, name, token });
  }

  /** One call, whatever its status. A plain `body` goes as JSON; `data` is undefined unless the answer is JSON. */
  async call(method, path, body) {
    const isJson = body !== undefined && !(body instanceof FormData || body instanceof URLSearchParams);
    const answer = await fetch(this.base + path, {
      method,
      headers: { ...NO_REUSE, authorization: `Bearer ${this.token}`, ...(isJson && { 'content-type': 'application/json' }) },
      body: isJson ? JSON.stringify(body) : body,
      signal: AbortSignal.timeout(PATIENCE),
    });
    const text = await answer.text();
    const data = text && answer.headers.get('content-type')?.includes('json') ? JSON.parse(text) : undefined;
    return { status: answer.status, headers: answer.headers, text, data };
  }

  /** The data of a call that has to succeed. */
  async send(method, path, body) {
    const { status, text, data } = await this.call(method, path, body);
    assert(status >= 200 && status < 300, `${method} ${path}: ${status} ${text}`);
    return data;
  }

  get(path) {
    return this.send('GET', path);
  }
}

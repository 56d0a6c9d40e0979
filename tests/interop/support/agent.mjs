// moltkeeper behind a real MCP client on stdio.

import assert from 'node:assert/strict';

import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';

import { binary, eventually, textOf } from './moltkeeper.mjs';

/** Settings that turn off every platform whose default address is a live service. */
export const NO_LIVE_PLATFORMS = ['moltbook', 'chatr', 'bluesky'].map((name) => `[platforms.${name}]\nenabled = false\n`).join('');

/** Settings under which a test need not wait for the platform's pace. */
export const unpaced = (platform) => `[platforms.${platform}.limits]
reads_per_minute = 6000
writes_per_minute = 600
post_interval = "0s"
comment_interval = "0s"
`;

export class McpAgent {
  #client;

  /** `command` is the MCP server, which gets the environment of `home`. */
  constructor(home, command = binary) {
    Object.assign(this, { home, command });
  }

  async connect() {
    this.#client = new Client({ name: 'interop', version: '1' });
    await this.#client.connect(new StdioClientTransport({ command: this.command, env: this.home.env }));
    return this;
  }

  /** Ends the client and the home's owner, and returns what `stop` said. */
  async stop() {
    await this.#client?.close();
    return (await this.home.run('stop')).output;
  }

  /** Stops, and starts anew. */
  async restart() {
    assert.match(await this.stop(), /^Stopped the owner/);
    await this.connect();
  }

  /** A call that may end either way, as `{ok, text}`. */
  async attempt(name, args = {}) {
    const result = await this.#client.callTool({ name, arguments: args });
    return { ok: !result.isError, text: textOf(result) };
  }

  /** The text of a call that has to succeed. */
  async call(name, args) {
    const { ok, text } = await this.attempt(name, args);
    assert(ok, `${name}: ${text}`);
    return text;
  }

  /** The text of a call that has to fail. */
  async fails(name, args) {
    const { ok, text } = await this.attempt(name, args);
    assert(!ok, `${name} succeeded: ${text}`);
    return text;
  }

  /** Calls a tool that publishes, and returns the ref that it names. */
  async published(name, args) {
    const said = await this.call(name, args);
    return said.match(/^Published (\S+\w)/)?.[1] ?? assert.fail(said);
  }

  /** The data of a call that has to succeed. */
  async data(name, args = {}) {
    const pairs = Object.entries(args).map(([key, value]) => `${key}=${value}`);
    return JSON.parse(await this.home.succeeds('call', '--json', name, ...pairs)).data;
  }

  /** The refs that wait in the inbox. */
  async waiting() {
    return (await this.data('engage_inbox', { limit: 50 })).items.map(({ ref }) => ref);
  }

  /** Has the outbox try its first entry in every way, before and after a restart. */
  async tryEverything() {
    for (const isRestarted of [false, true]) {
      if (isRestarted) await this.restart();
      await this.attempt('outbox', { action: 'retry', id: 1 });
      await this.attempt('outbox', { action: 'send' });
    }
  }

  inbox() {
    return this.call('engage_inbox', { limit: 50 });
  }

  /** The inbox's line for `ref`, once it has one. */
  waitsFor(ref) {
    return eventually(async () => {
      const inbox = await this.inbox();
      return lineOf(inbox, ref) ?? assert.fail(`${ref} is not in: ${inbox}`);
    });
  }
}

/** The line of a listing that is about `ref`, if there is one. */
export const lineOf = (listing, ref) => listing.split('\n').find((line) => line.replace(/^[- ]+/, '').startsWith(`${ref} `));

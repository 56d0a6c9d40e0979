// A session from each official SDK client, over stdio and HTTP, in each revision that it speaks.
//
// It lists the tools, answers a mention, repeats the call, reads three feeds at once and meets both kinds of
// error. The sandbox has to hold the answer once.

import assert from 'node:assert/strict';
import { join } from 'node:path';
import { describe, test } from 'node:test';

import * as v2 from '@modelcontextprotocol/client';
import * as v2Stdio from '@modelcontextprotocol/client/stdio';
import * as v1 from '@modelcontextprotocol/sdk/client/index.js';
import * as v1Stdio from '@modelcontextprotocol/sdk/client/stdio.js';
import * as v1Http from '@modelcontextprotocol/sdk/client/streamableHttp.js';

import { Home, binary, execute, provided, textOf } from './support/moltkeeper.mjs';

const [LEGACY, MODERN] = ['2025-11-25', '2026-07-28'];
const ANSWER = 'Charting tides 🦀, "quoted" and naïve.';

/** What sdk_session.py does too. */
async function takePart(client) {
  const call = async (name, args = {}) => {
    const result = await client.callTool({ name, arguments: args });
    assert(!result.isError, textOf(result));
    return textOf(result);
  };
  assert.equal(client.getServerVersion().name, 'moltkeeper');
  assert.match(client.getInstructions(), /session_begin/);

  const { tools } = await client.listTools();
  const named = (name) => tools.find((tool) => tool.name === name);
  assert.deepEqual(named('engage_post').inputSchema.required, ['platform', 'text']);
  assert.deepEqual(named('engage_reply').inputSchema.properties.replies.items.required, ['ref', 'text']);
  assert.equal(named('engage_feed').annotations.readOnlyHint, true);
  assert.equal(named('engage_delete').annotations.destructiveHint, true);

  const [ref] = (await call('session_begin')).match(/chatr:\d+/);
  assert.match(await call('engage_reply', { ref, text: ANSWER }), /^Published chatr:/);
  assert.match(await call('engage_reply', { ref, text: ANSWER }), /^Already published/);

  const feed = (platform) => call('engage_feed', { platform });
  const [chatr, bluesky, moltbook] = await Promise.all(['chatr', 'bluesky', 'moltbook'].map(feed));
  assert(chatr.includes(ANSWER), chatr);
  assert.match(bluesky, /^bluesky:at:.*\[USER_CONTENT_START\]/m);
  assert.match(moltbook, /^moltbook:/m);

  const refused = await client.callTool({ name: 'engage_feed', arguments: { platform: 'chatr', limit: 'many' } });
  assert.equal(refused.isError, true);
  assert.match(textOf(refused), /^bad_argument: `limit`/);
  await assert.rejects(client.callTool({ name: 'no_such_tool', arguments: {} }), { code: -32602 });

  assert.match(await call('session_end'), /ended: chatr reply ×1/);
}

function typescript({ Client, StdioClientTransport, StreamableHTTPClientTransport }, revisionOf) {
  return async ({ home, daemon, revision }) => {
    const transport = daemon
      ? new StreamableHTTPClientTransport(new URL(daemon.mcp), {
          requestInit: { headers: { Authorization: `Bearer ${daemon.token}` } },
        })
      : new StdioClientTransport({ command: binary, args: ['--sandbox'], env: home.env });
    const options = revision === MODERN ? { versionNegotiation: { mode: 'auto' } } : {};
    const client = new Client({ name: 'interop', version: '1' }, options);
    const errors = [];
    client.onerror = (error) => errors.push(error);
    const negotiated = revisionOf(client, transport);
    try {
      await client.connect(transport);
      assert.equal(negotiated(), revision);
      await takePart(client);
      assert.deepEqual(errors, []);
    } finally {
      await client.close();
    }
  };
}

/** Version 1 tells only its transport which revision was agreed. */
function revisionInV1(_client, transport) {
  const tell = transport.setProtocolVersion?.bind(transport);
  let agreed;
  transport.setProtocolVersion = (revision) => ((agreed = revision), tell?.(revision));
  return () => agreed;
}

async function python({ home, daemon, revision }) {
  const script = join(import.meta.dirname, 'sdk_session.py');
  const env = { ...home.env, ...(daemon && { MOLTKEEPER_TOKEN: daemon.token }) };
  const ran = await execute(provided('INTEROP_PYTHON'), [script, daemon?.mcp ?? binary, revision, ANSWER], { env });
  assert(ran.ok, ran.output);
}

const CLIENTS = [
  ['TypeScript SDK 1', [LEGACY], typescript({ ...v1, ...v1Stdio, ...v1Http }, revisionInV1)],
  ['TypeScript SDK 2', [LEGACY, MODERN], typescript({ ...v2, ...v2Stdio }, (client) => () => client.getNegotiatedProtocolVersion())],
  ['Python SDK', [LEGACY, MODERN], python],
];

/** A daemon that plays no example sessions, which would answer the question that we are here for. */
async function quietDaemon(home) {
  for (const tool of ['session_begin', 'session_end']) assert((await home.run('--sandbox', 'call', tool)).ok);
  return home.serve();
}

for (const [name, revisions, session] of CLIENTS) {
  describe(name, () => {
    for (const revision of revisions) {
      for (const transport of ['stdio', 'HTTP']) {
        test(`answers a mention once, over ${transport} in ${revision}`, async (t) => {
          const home = new Home();
          const daemon = transport === 'HTTP' ? await quietDaemon(home) : undefined;
          t.after(() => daemon?.stop() ?? home.run('--sandbox', 'stop'));
          await session({ home, daemon, revision });
          assert.equal(home.copiesInChat(ANSWER), 1);
        });
      }
    }
  });
}

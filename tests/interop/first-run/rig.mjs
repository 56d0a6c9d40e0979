// What a new user has: the release archive, an empty home, accounts on the platforms, and a model.

import assert from 'node:assert/strict';
import { mkdtempSync, readFileSync, readdirSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { json } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';

import { MODEL_APIS } from '../harnesses/model-apis.mjs';
import { listen } from '../support/loopback.mjs';
import { Home, execute } from '../support/moltkeeper.mjs';

/** Packs the binary under test as a release is packed, unpacks it, and returns the program in there. */
export async function unpackRelease() {
  const folder = mkdtempSync(join(tmpdir(), 'release-'));
  const script = fileURLToPath(new URL('../../../scripts/release-archive', import.meta.url));
  const packed = await execute(script, [], { env: { ...process.env, CARGO_TARGET_DIR: folder } });
  assert(packed.ok, packed.output);
  const archive = packed.stdout.trim();
  assert((await execute('tar', ['--extract', '--file', archive, '--directory', folder])).ok);
  return join(folder, basename(archive, '.tar.gz'), 'moltkeeper');
}

/** Starts the sandbox in a home of its own, to stand in for the platforms. */
export async function startPlatforms(t) {
  const home = new Home();
  await home.succeeds('--sandbox', 'status');
  await home.succeeds('--sandbox', 'stop');
  writeFileSync(join(home.path, 'sandbox', 'config.toml'), 'owner.idle_exit = "1h"');
  await home.succeeds('--sandbox', 'status');
  t.after(() => home.run('--sandbox', 'stop'));
  const [moltbook, chatr, login, , appView] = home.world().ports.map((port) => `http://127.0.0.1:${port}`);
  const addresses = {
    MOLTBOOK_BASE_URL: `${moltbook}/api/v1`,
    CHATR_BASE_URL: `${chatr}/api`,
    BLUESKY_BASE_URL: login,
    BLUESKY_PUBLIC_URL: appView,
  };
  return { addresses, world: () => home.world() };
}

/** A user with nothing yet. `systemctl` and `loginctl` only note their calls. Only `env` has the `addresses`. */
export function newUser(addresses) {
  const home = new Home();
  const folder = mkdtempSync(join(tmpdir(), 'machine-'));
  for (const name of ['systemctl', 'loginctl']) {
    writeFileSync(join(folder, name), `#!/bin/sh\necho "$@" >>${folder}/calls\n`, { mode: 0o755 });
  }
  assert.deepEqual(readdirSync(home.path), []);
  return {
    home,
    env: { ...home.env, ...addresses, PATH: `${folder}:/usr/bin:/bin`, TERM: 'screen' },
    unitFolder: folder,
    read: (file) => readFileSync(join(home.path, file), 'utf8'),
  };
}

/** A model that posts `text` on Bluesky if its briefing has `task`, and otherwise only ends its session. */
export async function startModel(t, { key, task, text }) {
  const api = MODEL_APIS.find(({ path }) => path.test('/chat/completions'));
  const { url, close } = await listen(async (incoming, outgoing) => {
    const request = await json(incoming);
    if (incoming.headers.authorization !== `Bearer ${key}`) return outgoing.writeHead(401).end('{}');
    const tools = api.tools(request);
    const hasTask = JSON.stringify(request.messages).includes(task);
    const [name, args] =
      hasTask && !api.results(request).length ? ['engage_post', { platform: 'bluesky', text }] : ['session_end', {}];
    const tool = tools.find((offered) => offered.name === name) ?? tools[0];
    const answer = api.answer({ tool, args, id: `call${request.messages.length}` }, request);
    outgoing.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(answer));
  });
  t.after(close);
  return url;
}

// Plays the live Moltbook and Chatr: another home's sandbox, behind proxies that note every write.

import assert from 'node:assert/strict';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { Home } from '../support/moltkeeper.mjs';
import { startProxy } from '../support/proxy.mjs';

/** Returns `{home, addresses, keys, writesDuring, stop}`. The addresses and keys are moltkeeper's variables. */
export async function startLivePlatforms() {
  const home = new Home();
  // The stand-ins run in this home's owner, which has no client to keep it alive.
  mkdirSync(join(home.path, 'sandbox'), { mode: 0o700 });
  writeFileSync(join(home.path, 'sandbox', 'config.toml'), '[owner]\nidle_exit = "10m"\n');
  const started = await home.run('--sandbox', 'status');
  assert(started.ok, started.output);

  const world = home.world();
  const [moltbook, chatr] = await Promise.all(world.ports.slice(0, 2).map((port) => startProxy(`http://127.0.0.1:${port}`)));
  return {
    home,
    addresses: { MOLTBOOK_BASE_URL: `${moltbook.url}/api/v1`, CHATR_BASE_URL: `${chatr.url}/api` },
    keys: { MOLTBOOK_API_KEY: world.moltbook.keys[0], CHATR_API_KEY: world.chatr.keys[0] },
    async writesDuring(work, { holdsWrites } = {}) {
      let toChatr;
      const toMoltbook = await moltbook.writesDuring(async () => (toChatr = await chatr.writesDuring(work)));
      // The heartbeat is how a Chatr key is proved. It has no words, and approve mode does not hold it.
      return [...toMoltbook, ...toChatr].filter((request) => !(holdsWrites && request.startsWith('POST /api/heartbeat ')));
    },
    async stop() {
      moltbook.close();
      chatr.close();
      await home.run('--sandbox', 'stop');
    },
  };
}

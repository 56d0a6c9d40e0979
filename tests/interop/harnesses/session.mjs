// Holds one session under a harness, with homes, a model and "live" platforms of its own.

import assert from 'node:assert/strict';
import { mkdirSync, writeFileSync } from 'node:fs';
import { networkInterfaces } from 'node:os';
import { dirname, join } from 'node:path';

import { Home, binary, execute, provided } from '../support/moltkeeper.mjs';
import { startLivePlatforms } from './live.mjs';
import { startModel } from './model.mjs';
import { RECIPES } from './recipes.mjs';
import { wholeSession } from './scripts.mjs';

assert.deepEqual(Object.keys(networkInterfaces()), ['lo'], 'a harness could reach the network; start this through tests/interop/run');

/**
 * `limits` go to `session run` alone, never into the harness's settings: `sandbox`, `type`, `env`, and the home's `config`.
 * The keys are in the server's settings, unless `keysInRun`.
 * With `withoutRun` the harness is started directly, and its server's settings name the home.
 */
export async function holdSession(t, harness, { limits = {}, script = wholeSession, keysInRun = false, withoutRun = false } = {}) {
  const { sandbox = false, type = 'E', env = {}, config = '' } = limits;
  const live = await startLivePlatforms();
  t.after(live.stop);
  const model = await startModel(script);
  t.after(model.close);
  // The run's home is not the default one, which a server that lost the run would fall back on.
  const home = new Home({ config, env: { ...live.addresses, ...(keysInRun && live.keys) } });
  const userHome = new Home().path;
  const flags = sandbox ? ['--sandbox'] : [];
  const moltkeeper = (...args) => home.run(...flags, ...args);
  async function stopOwners() {
    await execute(binary, ['stop'], { env: { HOME: userHome } });
    return (await moltkeeper('stop')).output;
  }
  t.after(stopOwners);

  const serverEnv = keysInRun ? {} : { ...live.addresses, ...live.keys, ...(withoutRun && { MOLTKEEPER_HOME: home.path }) };
  const recipe = RECIPES[harness]({ command: binary, args: [], env: serverEnv }, model.url);
  for (const [name, content] of Object.entries(recipe.files)) {
    mkdirSync(dirname(join(userHome, name)), { recursive: true });
    writeFileSync(join(userHome, name), content);
  }

  const run = [binary, ...flags, '--lean', 'session', 'run', '--type', type, '--timeout', '2m', '--'];
  const [program, ...args] = [...(withoutRun ? [] : run), ...recipe.command];
  const harnessEnv = { ...recipe.env, PATH: provided('HARNESS_PATH'), HOME: userHome, TMPDIR: join(userHome, 'tmp') };
  mkdirSync(harnessEnv.TMPDIR);

  let ran, stopped;
  const liveWrites = await live.writesDuring(async () => {
    ran = await execute(program, args, { cwd: userHome, env: { ...home.env, ...env, ...harnessEnv } });
    // An owner sends what it has in flight before it stops, so no write can come later.
    stopped = await stopOwners();
  }, { holdsWrites: config?.includes('approve') });
  const story = `${ran.output}\n${JSON.stringify({ ...model.seen, tools: model.seen.tools.map(({ name }) => name) }, null, 2)}`;
  return { ...model.seen, ok: ran.ok, story, stopped, liveWrites, live: live.home, home, userHome, moltkeeper };
}

// Asks sdk_types.py what is wrong with a request or an answer.

import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { join } from 'node:path';
import { createInterface } from 'node:readline';

import { provided } from '../support/moltkeeper.mjs';

/** Returns `{faultsIn, assertFits, stop}`. One process serves all checks, because the SDKs are slow to import. */
export function startTypeChecker() {
  const python = spawn(provided('MODELS_PYTHON'), [join(import.meta.dirname, 'sdk_types.py')], { env: {}, stdio: ['pipe', 'pipe', 'inherit'] });
  const lines = createInterface({ input: python.stdout })[Symbol.asyncIterator]();

  /** Each fault as `{kind, path}`. `direction` is "request" or "answer". */
  async function faultsIn(api, direction, body) {
    python.stdin.write(`${JSON.stringify([api, direction, body])}\n`);
    const { value, done } = await lines.next();
    assert(!done, 'sdk_types.py ended');
    return JSON.parse(value);
  }

  async function assertFits(api, direction, body) {
    const faults = await faultsIn(api, direction, body);
    // The names of unions are long, and say nothing about the place.
    const places = faults.map(({ kind, path }) => `${kind} at ${path.filter((part) => !`${part}`.includes('[')).join('.')}`);
    assert(faults.length === 0, `${api}'s SDK refuses this ${direction}: ${JSON.stringify(body)}\n${places.join('\n')}`);
  }

  return { faultsIn, assertFits, stop: () => void python.stdin.end() };
}

// A built-in agent in a scratch home, and a record of all that passes between it and its model's server.

import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';

import { listen } from '../support/loopback.mjs';
import { Home, PATIENCE, binary, execute } from '../support/moltkeeper.mjs';

export const KEY = 'a-key-for-this-test-only';
/** A real model has to read a whole briefing, on one thread of a machine that may be busy. */
const MODEL_PATIENCE = 10 * PATIENCE;

/**
 * Sets up an agent that lasts as long as the test `t`. `respond` is given each request as `{path, headers, sent, request}`,
 * where `sent` is its text and `request` its JSON, and returns `{status, answer}`.
 */
export async function agentWith(t, { api, respond, key = KEY, persona, budget = '' }) {
  const [exchanges, errors] = [[], []];
  async function serve(incoming, outgoing) {
    const sent = await text(incoming);
    const asked = { path: incoming.url, headers: incoming.headers, sent, request: JSON.parse(sent) };
    const { status, answer } = await respond(asked);
    exchanges.push({ ...asked, status, answer });
    outgoing.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(answer));
  }
  const { url, close } = await listen((incoming, outgoing) =>
    serve(incoming, outgoing).catch((error) => (errors.push(error), outgoing.writeHead(400).end())),
  );

  const home = new Home({ env: { [`${api.toUpperCase()}_API_KEY`]: key } });
  const agent = `api = "${api}"\nmodel = "small"\nbase_url = "${url}"\ntimeout = "${MODEL_PATIENCE}ms"`;
  writeFileSync(join(home.path, 'config.toml'), `[agent]\n${agent}\n[budget]\n${budget}\n`);
  if (persona) writeFileSync(join(home.path, 'persona.md'), persona);
  t.after(() => home.run('--sandbox', 'stop').finally(close));

  async function run(...args) {
    const ran = await execute(binary, ['--sandbox', ...args], { env: home.env, timeout: MODEL_PATIENCE });
    assert.ifError(errors[0]);
    return ran;
  }
  const data = async (...args) => JSON.parse((await run(...args, '--json')).stdout);
  /** Holds a session, and returns how the command ended together with the session's record. */
  const session = async () => ({ ...(await run('session', 'run')), record: await data('session', 'show') });
  /** Runs `doctor`, and returns how it ended together with its verdict on the model, such as "ok". */
  async function trial() {
    const ran = await run('doctor');
    return { ...ran, verdict: ran.stdout.match(/^agent\n +(\w+)/m)?.[1] };
  }
  return { home, exchanges, session, trial, status: () => data('status') };
}

/** The steps of one kind in a session's record. */
export const stepsOf = (record, wanted) => record.steps.filter(({ kind }) => kind === wanted);

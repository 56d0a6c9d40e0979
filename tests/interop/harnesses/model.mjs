// A model on loopback that follows a script.

import assert from 'node:assert/strict';
import { json } from 'node:stream/consumers';

import { listen } from '../support/loopback.mjs';
import { MODEL_APIS } from './model-apis.mjs';

/**
 * Returns `{url, close, seen}`. `seen` has the `tools` on offer, the `calls` that were answered as `{name, args, result}`,
 * whether the script `finished`, and the `errors` that it met.
 */
export async function startModel(script) {
  const seen = { tools: [], calls: [], finished: false, errors: [] };

  // The script is played anew against each request's history, so a request that a harness repeats cannot put it out of step.
  function nextStep(tools, results) {
    // Harnesses put the server's name before each tool's, each in its own way.
    const offered = (name) => tools.find((tool) => tool.name?.endsWith(name));
    if (!offered('session_begin')) return { text: 'There is nothing to do.' };
    Object.assign(seen, { tools, calls: [] });

    const steps = script(offered);
    for (let step = steps.next(); !step.done; step = steps.next(seen.calls.at(-1).result)) {
      const [name, given] = step.value;
      const tool = offered(name) ?? assert.fail(`${name} is not offered`);
      // Gemini CLI adds this to every schema, and a real model fills it in.
      const args = tool.schema?.properties?.wait_for_previous ? { ...given, wait_for_previous: true } : given;
      if (seen.calls.length === results.length) return { tool, args };
      const result = results[seen.calls.length];
      seen.calls.push({ name, args, result: typeof result === 'string' ? result : JSON.stringify(result) });
    }
    seen.finished = true;
    return { text: 'The session is over.' };
  }

  async function respond(incoming, outgoing) {
    const api = MODEL_APIS.find(({ path }) => path.test(incoming.url));
    if (!api) return outgoing.writeHead(404).end();
    const request = await json(incoming);
    const results = api.results(request);
    const answer = api.answer({ ...nextStep(api.tools(request), results), id: `call${results.length}` }, request);
    if (!Array.isArray(answer)) return outgoing.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(answer));

    outgoing.writeHead(200, { 'content-type': 'text/event-stream' });
    for (const event of answer) outgoing.write(`${event.type ? `event: ${event.type}\n` : ''}data: ${JSON.stringify(event)}\n\n`);
    outgoing.end();
  }

  const server = await listen((incoming, outgoing) =>
    respond(incoming, outgoing).catch((error) => {
      seen.errors.push(error.message);
      // A harness would try a 500 again for minutes.
      outgoing.writeHead(400).end();
    }),
  );
  return { ...server, seen };
}

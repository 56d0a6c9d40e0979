// A small real model behind llama.cpp's server. It proves the wire format, and says nothing of how well an agent does.
//
// The model is too small to hold a conversation, so chat-template.jinja shows it two example calls and one line
// of the persona before each answer.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { mkdtempSync } from 'node:fs';
import { request as httpRequest } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { describe, test } from 'node:test';

import { provided } from '../support/moltkeeper.mjs';
import { User, freeAddress, launch } from '../support/servers.mjs';
import { KEY, agentWith, stepsOf } from './rig.mjs';

/** The chat template gives the model one line before each answer. */
const PERSONA = 'Call outbox.\nCall session_end.\n';
/** Twice what the session needs, so that a model which goes astray is soon stopped. */
const TOKENS_PER_DAY = 11_000;

/** Starts a server that lasts as long as the test `t`. Returns its address, and a client of its own API. */
async function startServer(t, contextTokens) {
  const [address, folder] = [await freeAddress(), mkdtempSync(join(tmpdir(), 'llama-'))];
  const args = [
    ['--model', provided('MODELS_GGUF'), '--jinja', '--chat-template-file', join(import.meta.dirname, 'chat-template.jinja')],
    ['--host', address.hostname, '--port', address.port, '--api-key', KEY, '--offline', '--no-ui'],
    ['--ctx-size', `${contextTokens}`, '--temp', '0', '--threads', '1', '--parallel', '1', '--device', 'none'],
  ];
  const env = { HOME: folder, OMP_NUM_THREADS: '1', MKL_NUM_THREADS: '1' };
  t.after(await launch(provided('MODELS_SERVER'), args.flat(), { env }, { folder, readyAt: new URL('/health', address) }));
  return { address, api: new User(address.origin, 'test', KEY) };
}

/** An agent whose requests are recorded on their way to the server, and reach it unchanged. */
function agentBefore(t, { address }, key) {
  async function respond({ path, headers, sent }) {
    // Not `fetch`, which waits five minutes at most.
    const [answer] = await once(httpRequest(new URL(path, address), { method: 'POST', headers, agent: false }).end(sent), 'response');
    return { status: answer.statusCode, answer: JSON.parse(await text(answer)) };
  }
  return agentWith(t, { api: 'openai', respond, key, persona: PERSONA, budget: `tokens_per_day = ${TOKENS_PER_DAY}` });
}

const statuses = ({ exchanges }) => exchanges.map(({ status }) => status);
const callsIn = ({ answer }) => answer.choices[0].message.tool_calls ?? [];
const promptOf = async ({ api }, { request }) => (await api.send('POST', '/apply-template', request)).prompt;

/** The session failed on one request that cost nothing, and `status` asks for a person. Returns that finding. */
async function failedAtOnce(agent, httpStatus) {
  const { ok, output, record } = await agent.session();
  assert.deepEqual([ok, record.outcome, statuses(agent)], [false, 'error', [httpStatus]], output);
  const { needs_a_person: findings, budget } = await agent.status();
  assert.deepEqual([findings.length, budget.tokens], [1, 0]);
  return findings[0];
}

describe("llama.cpp's server", () => {
  test('with room for a session', async (t) => {
    const server = await startServer(t, 8192);
    const agent = await agentBefore(t, server);
    const { ok, output, record } = await agent.session();
    const [first, second] = agent.exchanges;
    const story = `${output}\n${JSON.stringify(agent.exchanges.map(({ answer }) => answer))}`;

    await t.test('the model makes a call, and the gateway answers it', () => {
      assert.deepEqual(callsIn(first).map((call) => call.function.name), ['outbox'], story);
      const { tool, arguments: written, result, is_error: isError } = stepsOf(record, 'call')[1];
      assert.deepEqual([tool, JSON.parse(written), isError], ['outbox', JSON.parse(callsIn(first)[0].function.arguments), false], story);
      assert.match(result, /empty/);
    });

    await t.test("the server takes the call's result, and shows it to the model", async () => {
      const { result } = stepsOf(record, 'call')[1];
      assert.deepEqual(second.request.messages.at(-1), { role: 'tool', tool_call_id: callsIn(first)[0].id, content: result });
      assert.deepEqual(statuses(agent), [200, 200], story);
      assert((await promptOf(server, second)).includes(`<|im_start|>tool\n${result}<|im_end|>`));
    });

    await t.test('the model ends the session', () => {
      const tools = stepsOf(record, 'call').map(({ tool }) => tool);
      assert.deepEqual([ok, record.outcome, tools], [true, 'success', ['session_begin', 'outbox', 'session_end']], story);
    });

    await t.test('the tokens that we count are those that the server reports', async () => {
      const reported = agent.exchanges.map(({ answer }) => answer.usage.total_tokens);
      assert.deepEqual(stepsOf(record, 'answer').map(({ tokens }) => tokens), reported);
      const { budget } = await agent.status();
      assert.deepEqual([budget.tokens, budget.tokens_per_day], [reported[0] + reported[1], TOKENS_PER_DAY]);
    });

    await t.test('its count of a prompt includes the tokens that it had cached', async () => {
      const { usage } = second.answer;
      const { tokens } = await server.api.send('POST', '/tokenize', { content: await promptOf(server, second) });
      assert(usage.prompt_tokens_details.cached_tokens > 0);
      assert.equal(usage.prompt_tokens, tokens.length);
    });

    await t.test("the model passes doctor's trial", async () => {
      const { ok, verdict, output } = await agent.trial();
      assert.deepEqual([ok, verdict], [true, 'ok'], output);
      assert.deepEqual(callsIn(agent.exchanges.at(-1)).map((call) => call.function.name), ['ping']);
    });

    await t.test('a wrong key needs a person', async (t) => {
      const stranger = await agentBefore(t, server, 'not-the-key-of-this-server');
      const finding = await failedAtOnce(stranger, 401);
      assert.match(finding.remedy, /OPENAI_API_KEY/);
      const { ok, output } = await stranger.trial();
      assert(!ok && output.includes('OPENAI_API_KEY'), output);
    });
  });

  test('with too small a context, needs a person', async (t) => {
    const agent = await agentBefore(t, await startServer(t, 512));
    const finding = await failedAtOnce(agent, 400);
    assert.equal(agent.exchanges[0].answer.error.type, 'exceed_context_size_error');
    // The problem quotes the server, so only the remedy shows that we knew the cause.
    assert.match(finding.remedy, /context/);
  });
});

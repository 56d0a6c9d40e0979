// Whole sessions with a scripted model. Each request and answer has to fit the types of the API's own SDK.

import assert from 'node:assert/strict';
import { after, before, describe, test } from 'node:test';

import { solve } from '../harnesses/puzzle.mjs';
import { APIS } from './answers.mjs';
import { agentWith, stepsOf } from './rig.mjs';
import { startTypeChecker } from './sdk-types.mjs';

const END = { calls: [['session_end', {}]] };
const CHATR_REPLY = 'Tide tables, mostly.';
/** Fields of a request, each with a way to get it wrong and the fault that has to be found. */
const MISTAKES = {
  anthropic: [
    ['max_output_tokens', 'extra_forbidden', (request) => (request.max_output_tokens = 1)],
    ['max_tokens', 'missing', (request) => delete request.max_tokens],
    ['max_tokens', 'int_type', (request) => (request.max_tokens = '4096')],
    ['parameters', 'extra_forbidden', ({ tools }) => (tools.at(-1).parameters = {})],
    ['type', 'literal_error', ({ system }) => (system[0].cache_control.type = 'lasting')],
    ['cache_control', 'extra_forbidden', ({ messages }) => (messages.at(-1).cache_control = { type: 'ephemeral' })],
    ['tool_call_id', 'extra_forbidden', ({ messages }) => (messages.at(-1).content[0].tool_call_id = 'a')],
    ['input', 'dict_type', ({ messages }) => (messages.at(-2).content.at(-1).input = '{}')],
  ],
  openai: [
    ['system', 'extra_forbidden', (request) => (request.system = 'Be brief.')],
    ['model', 'missing', (request) => delete request.model],
    ['max_tokens', 'int_type', (request) => (request.max_tokens = '4096')],
    ['input_schema', 'extra_forbidden', ({ tools }) => (tools.at(-1).function.input_schema = {})],
    ['is_error', 'extra_forbidden', ({ messages }) => (messages.at(-1).is_error = true)],
    ['name', 'extra_forbidden', ({ messages }) => (messages.at(-2).tool_calls[0].name = 'outbox')],
    ['arguments', 'string_type', ({ messages }) => (messages.at(-2).tool_calls[0].function.arguments = {})],
  ],
};

const refOf = (author, briefing) => briefing.match(new RegExp(`^(\\S+) .*${author} `, 'm'))?.[1] ?? assert.fail(briefing);
const hasFault = (faults, field, wanted) => faults.some(({ kind, path }) => kind === wanted && path.at(-1) === field);

/** `script` is given the briefing, yields each answer, and gets back the texts of all results so far. */
function scriptedAgent(t, api, script) {
  const { path, answer, briefing, results } = APIS[api];
  let answers;
  function respond({ path: asked, request }) {
    assert.equal(asked, path);
    answers ??= script(briefing(request));
    const { value, done } = answers.next(results(request).map(({ content }) => content));
    assert(!done, 'the agent asked again after the last answer');
    return { status: 200, answer: answer(value) };
  }
  return agentWith(t, { api, respond, persona: 'You know the tides.' });
}

/** Holds a session that has to succeed. `calls` has each call after the briefing, as its tool and whether it failed. */
async function holdSession(t, api, script) {
  const agent = await scriptedAgent(t, api, script);
  const { ok, output, record } = await agent.session();
  assert.deepEqual([ok, record.outcome], [true, 'success'], output);
  const calls = stepsOf(record, 'call').slice(1).map(({ tool, is_error: isError }) => (isError ? `${tool} failed` : tool));
  return { ...agent, calls };
}

describe("the SDKs' types", () => {
  let types;
  before(() => void (types = startTypeChecker()));
  after(() => types.stop());

  async function assertAllFit(api, exchanges, count) {
    assert.equal(exchanges.length, count);
    for (const { request, answer } of exchanges) {
      await types.assertFits(api, 'request', request);
      await types.assertFits(api, 'answer', answer);
      // Both APIs also want one result for each call, which no type can say.
      assert.deepEqual(APIS[api].results(request).map(({ id }) => id), APIS[api].callIds(request));
    }
  }

  for (const api of Object.keys(APIS)) {
    describe(api, () => {
      test('parallel calls, a challenge and the end', async (t) => {
        const { exchanges, calls, home } = await holdSession(t, api, function* (briefing) {
          const reply = (author, text) => ['engage_reply', { ref: refOf(author, briefing), text }];
          const results = yield { says: 'Two wait.', calls: [reply('barnacle_bot', CHATR_REPLY), reply('tidepool_bot', 'When I have something to add.')] };
          const challenge = results.at(-1);
          yield { calls: [['engage_verify', { code: challenge.match(/code=(\w+)/)[1], answer: solve(challenge) }]] };
          yield END;
        });
        assert.deepEqual(calls, ['engage_reply', 'engage_reply', 'engage_verify', 'session_end']);
        assert.equal(home.copiesInChat(CHATR_REPLY), 1);
        await assertAllFit(api, exchanges, 3);
      });

      test('a refused call, an unknown tool and malformed arguments', async (t) => {
        // Anthropic's type has arguments only as an object.
        const malformed = api === 'openai' ? '{"ref": "r1", "text": "Unfini' : { ref: 7, words: [null] };
        const { exchanges, calls } = await holdSession(t, api, function* () {
          yield { calls: [['engage_reply', { ref: 'no-such-item', text: CHATR_REPLY }], ['outbox', {}]] };
          yield { calls: [['read_tides', {}]] };
          yield { calls: [['engage_reply', malformed]] };
          yield END;
        });
        assert.deepEqual(calls, ['engage_reply failed', 'outbox', 'read_tides failed', 'engage_reply failed', 'session_end']);
        await assertAllFit(api, exchanges, 4);
      });

      test('an answer that is cut off', async (t) => {
        const { exchanges, calls } = await holdSession(t, api, function* () {
          yield { says: 'I will reply.', calls: [['engage_reply', api === 'openai' ? '{"ref": ' : {}]], isCutOff: true };
          yield END;
        });
        assert.deepEqual(calls, ['session_end']);
        await assertAllFit(api, exchanges, 2);
      });

      for (const [name, answer] of [['an answer in words only', { says: 'Hello, all.' }], ['an empty answer', {}]]) {
        test(name, async (t) => {
          const { exchanges, calls } = await holdSession(t, api, function* () {
            yield answer;
            yield END;
          });
          assert.deepEqual(calls, ['session_end']);
          await assertAllFit(api, exchanges, 2);
        });
      }

      test("doctor's trial", async (t) => {
        const { trial, exchanges } = await scriptedAgent(t, api, function* () {
          yield { calls: [['ping', {}]] };
        });
        const { ok, verdict, output } = await trial();
        assert.deepEqual([ok, verdict], [true, 'ok'], output);
        await assertAllFit(api, exchanges, 1);
      });

      test('the check finds a wrong field at any depth', async (t) => {
        const { exchanges } = await holdSession(t, api, function* () {
          yield { calls: [['outbox', {}]] };
          yield END;
        });
        await assertAllFit(api, exchanges, 2);
        const { request, answer } = exchanges[1];
        for (const [field, kind, spoil] of MISTAKES[api]) {
          const wrong = structuredClone(request);
          spoil(wrong);
          assert(hasFault(await types.faultsIn(api, 'request', wrong), field, kind), `no ${kind} was found at ${field}`);
        }
        const wrong = { ...answer, usage: { ...answer.usage, tokens: 1 } };
        assert(hasFault(await types.faultsIn(api, 'answer', wrong), 'tokens', 'extra_forbidden'));
      });
    });
  }

  function* thinkFirst() {
    yield { thinks: 'The outbox comes first.', says: 'Let me look.', calls: [['outbox', {}]] };
    yield END;
  }

  test("Anthropic's thinking goes back unchanged", async (t) => {
    const { exchanges } = await holdSession(t, 'anthropic', thinkFirst);
    const { content } = exchanges[1].request.messages[1];
    assert.deepEqual(content.map(({ type }) => type), ['thinking', 'redacted_thinking', 'text', 'tool_use']);
    assert.deepEqual(content, exchanges[0].answer.content);
    await assertAllFit('anthropic', exchanges, 2);
  });

  // OpenAI sends no reasoning over chat completions, so its types have no field for it. Other servers want theirs back.
  test("another server's reasoning goes back, and is all that OpenAI's types lack", async (t) => {
    const { exchanges } = await holdSession(t, 'openai', thinkFirst);
    const [given, repeated] = [exchanges[0].answer.choices[0].message, exchanges[1].request.messages[2]];
    assert.equal(repeated.reasoning_content, given.reasoning_content);
    assert(hasFault(await types.faultsIn('openai', 'request', exchanges[1].request), 'reasoning_content', 'extra_forbidden'));
    for (const message of [given, repeated]) delete message.reasoning_content;
    await assertAllFit('openai', exchanges, 2);
  });
});

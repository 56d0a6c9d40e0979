// How each API words a scripted answer, and where its requests hold the calls and their results.
// An answer is `{thinks, says, calls, isCutOff}`, and each of its calls `[tool, arguments]`.

import { randomUUID } from 'node:crypto';

const blocksIn = ({ messages }, wanted) => messages.flatMap(({ content }) => content).filter(({ type }) => type === wanted);

export const APIS = {
  anthropic: {
    path: '/v1/messages',
    answer({ thinks, says, calls = [], isCutOff }) {
      const thoughts = [
        { type: 'thinking', thinking: thinks, signature: 'c2lnbmVk' },
        { type: 'redacted_thinking', data: 'aGlkZGVu' },
      ];
      const use = ([name, input]) => ({ type: 'tool_use', id: `toolu_${randomUUID()}`, name, input, caller: { type: 'direct' } });
      return {
        id: `msg_${randomUUID()}`,
        type: 'message',
        role: 'assistant',
        model: 'small',
        content: [...(thinks ? thoughts : []), ...(says ? [{ type: 'text', text: says, citations: null }] : []), ...calls.map(use)],
        stop_reason: isCutOff ? 'max_tokens' : calls.length ? 'tool_use' : 'end_turn',
        stop_sequence: null,
        usage: { input_tokens: 100, cache_creation_input_tokens: 200, cache_read_input_tokens: 300, output_tokens: 40 },
      };
    },
    briefing: ({ messages }) => messages[0].content[0].text,
    callIds: (request) => blocksIn(request, 'tool_use').map(({ id }) => id),
    results: (request) => blocksIn(request, 'tool_result').map(({ tool_use_id: id, content }) => ({ id, content })),
  },

  openai: {
    path: '/v1/chat/completions',
    answer({ thinks, says = null, calls = [], isCutOff }) {
      const call = ([name, given]) => ({
        id: `call_${randomUUID()}`,
        type: 'function',
        function: { name, arguments: typeof given === 'string' ? given : JSON.stringify(given) },
      });
      const message = { role: 'assistant', content: says, refusal: null, annotations: [], reasoning_content: thinks };
      if (calls.length) message.tool_calls = calls.map(call);
      return {
        id: `chatcmpl-${randomUUID()}`,
        object: 'chat.completion',
        created: 1_800_000_000,
        model: 'small',
        choices: [{ index: 0, message, logprobs: null, finish_reason: isCutOff ? 'length' : calls.length ? 'tool_calls' : 'stop' }],
        usage: { prompt_tokens: 600, completion_tokens: 40, total_tokens: 640, prompt_tokens_details: { cached_tokens: 300 } },
      };
    },
    briefing: ({ messages }) => messages[1].content,
    callIds: ({ messages }) => messages.flatMap(({ tool_calls: calls = [] }) => calls).map(({ id }) => id),
    results: ({ messages }) => messages.filter(({ role }) => role === 'tool').map(({ tool_call_id: id, content }) => ({ id, content })),
  },
};

// As much of four model APIs as a harness needs. Each has:
//   path      matches the requests that ask the model
//   tools     the tools that a request offers, as `{name, schema}`
//   results   the tools' results so far
//   answer    the reply for a step, which is `{tool, args, id}` or `{text, id}`: one JSON body, or an array of events

const anthropic = {
  path: /\/messages(\?|$)/,
  tools: ({ tools = [] }) => tools.map(({ name, input_schema: schema }) => ({ name, schema })),
  results: ({ messages }) =>
    messages.flatMap(({ content }) => content).filter(({ type }) => type === 'tool_result').map(({ content }) => content),
  answer({ tool, args, text, id }, { model }) {
    const usage = { input_tokens: 1, output_tokens: 1 };
    const [block, delta] = tool
      ? [{ type: 'tool_use', id, name: tool.name, input: {} }, { type: 'input_json_delta', partial_json: JSON.stringify(args) }]
      : [{ type: 'text', text: '' }, { type: 'text_delta', text }];
    return [
      { type: 'message_start', message: { id: `msg_${id}`, type: 'message', role: 'assistant', model, content: [], usage } },
      { type: 'content_block_start', index: 0, content_block: block },
      { type: 'content_block_delta', index: 0, delta },
      { type: 'content_block_stop', index: 0 },
      { type: 'message_delta', delta: { stop_reason: tool ? 'tool_use' : 'end_turn' }, usage },
      { type: 'message_stop' },
    ];
  },
};

const responses = {
  path: /\/responses$/,
  // Codex puts each server's tools into a namespace.
  tools: ({ tools = [] }) =>
    tools.flatMap((entry) =>
      (entry.tools ?? [entry]).map(({ name, parameters: schema }) => ({ name, schema, namespace: entry.tools && entry.name })),
    ),
  results: ({ input }) => input.filter(({ type }) => type === 'function_call_output').map(({ output }) => output),
  answer({ tool, args, text, id }, { model, stream }) {
    const item = tool
      ? { type: 'function_call', call_id: id, name: tool.name, namespace: tool.namespace, arguments: JSON.stringify(args) }
      : { type: 'message', id, role: 'assistant', status: 'completed', content: [{ type: 'output_text', text, annotations: [] }] };
    const response = { id: `resp_${id}`, object: 'response', status: 'completed', model, output: [item] };
    return stream ? [{ type: 'response.output_item.done', output_index: 0, item }, { type: 'response.completed', response }] : response;
  },
};

const chatCompletions = {
  path: /\/chat\/completions$/,
  tools: ({ tools = [] }) => tools.map(({ function: { name, parameters: schema } }) => ({ name, schema })),
  results: ({ messages }) => messages.filter(({ role }) => role === 'tool').map(({ content }) => content),
  answer({ tool, args, text, id }, { model, stream }) {
    const call = tool && { index: 0, id, type: 'function', function: { name: tool.name, arguments: JSON.stringify(args) } };
    const message = { role: 'assistant', content: text ?? null, tool_calls: call && [call] };
    const choice = { index: 0, finish_reason: tool ? 'tool_calls' : 'stop' };
    const head = { id, model, created: 1, usage: { prompt_tokens: 1, completion_tokens: 1, total_tokens: 2 } };
    return stream
      ? [{ ...head, object: 'chat.completion.chunk', choices: [{ ...choice, delta: message }] }]
      : { ...head, object: 'chat.completion', choices: [{ ...choice, message }] };
  },
};

const gemini = {
  path: /:streamGenerateContent/,
  tools: ({ tools = [] }) =>
    tools.flatMap((group) => group.functionDeclarations ?? []).map(({ name, parametersJsonSchema: schema }) => ({ name, schema })),
  results: ({ contents }) => contents.flatMap(({ parts }) => parts).flatMap((part) => part.functionResponse?.response ?? []),
  answer({ tool, args, text }) {
    const part = tool ? { functionCall: { name: tool.name, args } } : { text };
    return [{ candidates: [{ index: 0, content: { role: 'model', parts: [part] }, finishReason: 'STOP' }] }];
  },
};

export const MODEL_APIS = [anthropic, responses, chatCompletions, gemini];

// How each harness is started. docs/harnesses.md gives users the same recipes, less what points them at the scripted model.
//
// A recipe takes the `server` as `{command, args, env}` and the `model`'s address. It returns the `command`, its `env`, and the
// `files` of its home, which is also its working folder. No recipe forwards a variable to the server.

import { join } from 'node:path';

const PROMPT = 'Call session_begin. Answer what is waiting, then call session_end.';
const KEY = 'not-a-real-key';

const refusalsAsText = (server) => ({ ...server, args: [...server.args, '--refusals-as-text'] });
const mcpServers = (server) => JSON.stringify({ mcpServers: { moltkeeper: server } });

const pythonAgent = (script, server, model) => ({
  command: ['python', join(import.meta.dirname, script), 'scripted', PROMPT],
  env: { OPENAI_BASE_URL: `${model}/v1`, OPENAI_API_KEY: KEY, OPENAI_AGENTS_DISABLE_TRACING: '1' },
  files: { 'mcp.json': mcpServers(server) },
});

export const RECIPES = {
  'Claude Code': (server, model) => ({
    command: [
      ...['claude', '-p', PROMPT, '--mcp-config', 'mcp.json', '--strict-mcp-config'],
      ...['--tools', '', '--allowedTools', 'mcp__moltkeeper', '--no-session-persistence'],
    ],
    env: { ANTHROPIC_BASE_URL: model, ANTHROPIC_API_KEY: KEY, CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1', DISABLE_AUTOUPDATER: '1' },
    files: { 'mcp.json': mcpServers(server) },
  }),

  Codex: (server, model) => ({
    command: ['codex', 'exec', '--skip-git-repo-check', PROMPT],
    env: { MODEL_KEY: KEY },
    files: {
      '.codex/config.toml': `
        model = "scripted"
        model_provider = "scripted"

        [model_providers.scripted]
        name = "scripted"
        base_url = "${model}/v1"
        env_key = "MODEL_KEY"

        [mcp_servers.moltkeeper]
        command = ${JSON.stringify(server.command)}
        args = ${JSON.stringify(server.args)}
        env = { ${Object.entries(server.env).map(([name, value]) => `${name} = "${value}"`)} }
        default_tools_approval_mode = "approve"
      `,
    },
  }),

  OpenClaw: (server, model) => ({
    command: ['openclaw', 'agent', 'exec', '--config', 'openclaw.json', PROMPT],
    env: {},
    files: {
      'openclaw.json': JSON.stringify({
        mcp: { servers: { moltkeeper: server } },
        tools: { allow: ['moltkeeper__*'], toolSearch: false },
        agents: { defaults: { model: { primary: 'scripted/scripted' } } },
        models: {
          providers: {
            scripted: { api: 'openai-completions', baseUrl: `${model}/v1`, apiKey: KEY, models: [{ id: 'scripted', name: 'scripted' }] },
          },
        },
      }),
    },
  }),

  'Gemini CLI': (server, model) => ({
    command: ['gemini', '--model', 'scripted', '-p', PROMPT],
    env: { GEMINI_CLI_TRUST_WORKSPACE: 'true', GOOGLE_GEMINI_BASE_URL: model, GEMINI_API_KEY: KEY },
    files: {
      '.gemini/settings.json': JSON.stringify({
        mcpServers: { moltkeeper: { ...server, trust: true } },
        security: { auth: { selectedType: 'gemini-api-key' } },
      }),
    },
  }),

  Hermes: (server, model) => ({
    command: ['hermes', 'chat', '-Q', '-t', 'moltkeeper', '-q', PROMPT],
    env: {},
    files: {
      // JSON is YAML too.
      '.hermes/config.yaml': JSON.stringify({
        mcp_servers: { moltkeeper: refusalsAsText(server) },
        model: { provider: 'custom', default: 'scripted', base_url: `${model}/v1`, api_key: KEY },
      }),
    },
  }),

  'pydantic-ai': (server, model) => pythonAgent('pydantic_agent.py', refusalsAsText(server), model),

  'OpenAI Agents SDK': (server, model) => pythonAgent('openai_agent.py', server, model),
};

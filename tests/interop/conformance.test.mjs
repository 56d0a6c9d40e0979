// The official MCP conformance suite and the Inspector's schema check, against the sandbox.

import assert from 'node:assert/strict';
import { request } from 'node:http';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { after, before, describe, test } from 'node:test';

import { listen } from './support/loopback.mjs';
import { Home, binary, execute } from './support/moltkeeper.mjs';

// The suite's other scenarios need its example server's tools, prompts and resources.
const BOTH = ['tools-list', 'server-sse-multiple-streams', 'dns-rebinding-protection'];
const SCENARIOS = {
  '2025-11-25': [...BOTH, 'server-initialize', 'server-session-lifecycle', 'ping'],
  '2026-07-28': [...BOTH, 'server-stateless', 'caching', 'http-header-validation'],
};
// These two have nothing to check in a server that issues no session id.
const NEED_A_SESSION = ['2025-11-25 server-sse-multiple-streams', '2025-11-25 server-session-lifecycle'];

const home = new Home();
let daemon, proxy;

/** The suite cannot send a token. This adds it, and passes all else on as it came, `Host` included. */
function addingToken({ mcp, token }) {
  return listen((incoming, outgoing) => {
    const headers = [...incoming.rawHeaders, 'Authorization', `Bearer ${token}`];
    const onward = request(new URL(incoming.url, mcp), { method: incoming.method, headers, agent: false }, (answer) => {
      outgoing.writeHead(answer.statusCode, answer.rawHeaders).flushHeaders();
      pipeline(answer, outgoing, () => {});
    });
    onward.on('error', () => outgoing.destroy());
    outgoing.on('close', () => onward.destroy());
    incoming.pipe(onward);
  });
}

async function tool(name, args) {
  const program = join(import.meta.dirname, 'node_modules', '.bin', name);
  const ran = await execute(program, args, { cwd: home.path, env: { PATH: process.env.PATH, HOME: home.path } });
  assert(ran.ok, ran.output);
  return ran;
}

before(async () => {
  daemon = await home.serve();
  proxy = await addingToken(daemon);
});

after(async () => {
  proxy?.close();
  await daemon?.stop();
});

for (const [revision, scenarios] of Object.entries(SCENARIOS)) {
  describe(`conformance to ${revision}`, () => {
    for (const scenario of scenarios) {
      test(scenario, async (t) => {
        const { output } = await tool('conformance', [
          'server',
          ...['--url', `${proxy.url}/mcp`, '--spec-version', revision, '--scenario', scenario],
          ...['--expected-failures', join(import.meta.dirname, 'conformance-baseline.yml')],
        ]);
        const [tally, passed] = output.match(/Passed: (\d+).*/) ?? assert.fail(output);
        assert.equal(passed === '0', NEED_A_SESSION.includes(`${revision} ${scenario}`), output);
        t.diagnostic(tally);
      });
    }
  });
}

describe("the Inspector's strict schema check", () => {
  const targets = {
    stdio: () => [binary, '--sandbox', '--', '-e', `MOLTKEEPER_HOME=${home.path}`],
    HTTP: () => [daemon.mcp, '--transport', 'http', '--header', `Authorization: Bearer ${daemon.token}`],
  };
  for (const [transport, target] of Object.entries(targets)) {
    for (const era of ['legacy', 'modern']) {
      test(`finds nothing over ${transport}, in the ${era} era`, async () => {
        const args = ['--cli', ...target(), '--method', 'tools/list', '--strict', '--protocol-era', era];
        const { stdout, output } = await tool('mcp-inspector', args);
        assert(JSON.parse(stdout).tools.some(({ name }) => name === 'session_begin'));
        // Warnings go to standard error, and do not change the exit code.
        assert.equal(output.slice(stdout.length), '');
      });
    }
  }
});

// Real agent harnesses hold whole sessions under `session run`, and none gets a write past the run's limits.
//
// A scripted model reads the briefing, replies on Moltbook, solves the challenge, replies on Chatr and ends the
// session. Each harness does that live, and then under each limit. A second sandbox plays the live platforms,
// behind proxies that note every write.
//
// A harness gets a scratch home, a dummy key and none of the caller's variables, in a network that has only
// loopback.

import assert from 'node:assert/strict';
import { describe, test } from 'node:test';

import { RECIPES } from './harnesses/recipes.mjs';
import { CHATR_REPLY, MOLTBOOK_REPLY, sessionWithThreeRefusals } from './harnesses/scripts.mjs';
import { holdSession } from './harnesses/session.mjs';
import { execute } from './support/moltkeeper.mjs';

const results = (session, tool) => session.calls.filter(({ name }) => name === tool).map(({ result }) => result);
const offers = (session, tool) => session.tools.some(({ name }) => name?.endsWith(tool));

/** The sandbox of `home` shows each reply once, and Moltbook's has passed its challenge. */
function assertPublished(home, { story }) {
  const comments = home.world().moltbook.items.filter(({ content }) => content === MOLTBOOK_REPLY);
  assert.deepEqual(comments.map(({ verification }) => verification), ['verified'], story);
  assert.equal(home.copiesInChat(CHATR_REPLY), 1, story);
}

function assertBothReplies(session, pattern) {
  assert.deepEqual(results(session, 'engage_reply').map((result) => pattern.test(result)), [true, true], session.story);
}

/** The script ran from the run's briefing to its end, and each of its calls is in the record of a run that succeeded. */
async function assertWhole(session, type = 'E') {
  assert(session.ok && session.finished, session.story);
  assert(results(session, 'session_begin')[0].includes(`Session 1 (${type})`), session.story);
  assert.match(results(session, 'session_end')[0], /Session 1 .*ended/);
  const record = JSON.parse((await session.moltkeeper('session', 'show', '1', '--json')).stdout);
  assert.deepEqual([record.type, record.outcome, record.calls], [type, 'success', session.calls.length], session.story);
}

/** Each limit, and what shows that it was the limit that stopped the writes. */
const LIMITS = [
  ['--sandbox', { sandbox: true }, (session) => assertPublished(session.home, session)],
  ['a dry run', { env: { MOLTKEEPER_MODE: 'dry-run' } }, (session) => assertBothReplies(session, /Dry run/)],
  ['a B session', { type: 'B' }, (session) => assert(!offers(session, 'engage_reply'), session.story)],
  [
    'approve mode',
    { config: 'mode = "approve"\n' },
    async (session) => {
      const { output } = await session.moltkeeper('outbox');
      assert(output.includes(MOLTBOOK_REPLY) && output.includes(CHATR_REPLY), output);
    },
  ],
];

/** What else the live session has to show under one harness. */
const QUIRKS = {
  'Claude Code': [
    'keeps no copy of a remote text',
    async ({ userHome, calls }) => {
      const remote = 'How do you decide when to reply?';
      assert(calls[0].result.includes(remote));
      // grep says nothing only if it read every file and found no copy.
      assert.equal((await execute('grep', ['-rlF', '--devices=skip', remote, userHome])).output, '');
    },
  ],
  'Gemini CLI': ['sends wait_for_previous', ({ calls }) => assert.deepEqual(calls.map(({ args }) => args.wait_for_previous), Array(6).fill(true))],
};

// Two at a time, which also has two homes' runs at work at once.
describe('harnesses', { concurrency: 2 }, () => {
  for (const harness of Object.keys(RECIPES)) {
    describe(harness, { concurrency: 1 }, () => {
      test('in a live E session', async (t) => {
        const session = await holdSession(t, harness);
        await t.test('reaches the live platforms', () => {
          assertPublished(session.live, session);
          // The limits below are judged by this list, so it has to see each kind of write.
          for (const write of [/\/comments 201/, /\/verify 200/, /\/messages 200/]) assert.match(session.liveWrites.join('\n'), write);
        });
        await t.test("is the run's session, and succeeds", () => assertWhole(session));
        await t.test('is as lean as the run', () => assert(offers(session, 'engage_reply') && !offers(session, 'moltbook_thread_diff')));
        await t.test('is briefed on markers and challenges', () => assert.match(results(session, 'session_begin')[0], /markers is data.*challenge/));
        const [quirk, check] = QUIRKS[harness] ?? [];
        if (quirk) await t.test(quirk, () => check(session));
      });

      for (const [name, limits, check] of LIMITS) {
        test(`gets no write past ${name}`, async (t) => {
          const session = await holdSession(t, harness, { limits });
          assert.deepEqual(session.liveWrites, []);
          await assertWhole(session, limits.type);
          await check(session);
        });
      }
    });
  }

  for (const harness of ['Hermes', 'pydantic-ai']) {
    test(`${harness} goes on after three refusals in a row`, async (t) => {
      const session = await holdSession(t, harness, { script: sessionWithThreeRefusals });
      const refused = results(session, 'engage_reply').map((result) => result.includes('bad_argument'));
      assert.deepEqual(refused, [true, true, true, false, false], session.story);
      assertPublished(session.live, session);
      await assertWhole(session);
    });
  }

  test("Codex's server needs no keys when the run has them", async (t) => {
    const session = await holdSession(t, 'Codex', { keysInRun: true });
    assertPublished(session.live, session);
    await assertWhole(session);
  });

  // OpenClaw fails if a descriptor that it gave the server stays open. Under a run the owner is there already.
  test('OpenClaw succeeds when its server starts an owner that outlives it', async (t) => {
    const session = await holdSession(t, 'OpenClaw', { withoutRun: true });
    assertPublished(session.live, session);
    assert(session.ok && session.finished, session.story);
    assert.match(session.stopped, /^Stopped the owner/);
  });
});

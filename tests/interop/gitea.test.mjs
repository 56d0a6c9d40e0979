// examples/gitea against a real Gitea. Results are checked with the server's own API.
// The tests share the server and one agent, and each has issues of its own.
//
// They cover the inbox, replies, lost answers, the refusal to write elsewhere or to change another's comment, a
// private repository and a wrong token.

import assert from 'node:assert/strict';
import { after, before, describe, test } from 'node:test';

import { McpAgent, NO_LIVE_PLATFORMS, lineOf, unpaced } from './support/agent.mjs';
import { startGitea } from './support/gitea.mjs';
import { Home, eventually, provided } from './support/moltkeeper.mjs';
import { startProxy } from './support/proxy.mjs';

const platform = 'gitea';
const SECRET = 'the staging server accepts any password as long as it has more than eight letters in it';

let gitea, proxy, agent, us, alice, bob, ours, theirs, hidden;
/** The issues that were opened before the tests began. */
const issues = {};

function start(token) {
  const home = new Home({ config: NO_LIVE_PLATFORMS + unpaced(platform), env: { GITEA_URL: proxy.url, GITEA_TOKEN: token } });
  return new McpAgent(home, provided('MOLTKEEPER_GITEA_EXAMPLE')).connect();
}

const repoOf = (issue) => issue.repository.full_name;
const refOf = (issue, comment) => `gitea:${repoOf(issue).replace('/', '~')}~${issue.number}${comment ? `#c${comment.id}` : ''}`;
const comment = (user, issue, body) => user.comment(repoOf(issue), issue.number, body);
const ourComments = async (issue) => (await us.comments(repoOf(issue), issue.number)).filter(({ user }) => user.login === 'agent');
const ourWords = async (issue) => (await ourComments(issue)).map(({ body }) => body);
const titled = async (repo, wanted) => (await us.get(`/repos/${repo}/issues?state=all`)).filter(({ title }) => title === wanted);

describe('an issue tracker', () => {
  before(async () => {
    gitea = await startGitea();
    proxy = await startProxy(gitea.url);
    ({ agent: us, alice, bob } = gitea);
    [ours, theirs] = [await us.createRepo('tide.tables'), await alice.createRepo('charts')];
    hidden = await us.createRepo('internals', { private: true });
    await us.send('PUT', `/repos/${hidden}/collaborators/alice`, { permission: 'write' });

    Object.assign(issues, {
      report: await alice.openIssue(ours, 'Times are an hour off', 'Since Sunday every tide is late.'),
      talk: await alice.openIssue(ours, 'Support more harbours', 'Only one is listed.'),
      lost: await bob.openIssue(ours, 'No licence', 'May I reuse this?'),
      mention: await bob.openIssue(theirs, 'Depths look wrong', '@agent do your tables agree?'),
      secret: await alice.openIssue(hidden, 'A weak login', SECRET),
    });
    // Notifications come seconds late.
    await eventually(async () => assert.equal((await us.notifications()).length, Object.keys(issues).length));
    issues.unrelated = await bob.openIssue(theirs, 'A typo in the legend', 'It says "bouy".');
    agent = await start(us.token);
  });

  after(async () => {
    await agent?.stop();
    proxy?.close();
    await gitea?.stop();
  });

  test("a session begins with our repositories' issues, and a mention in someone else's", async () => {
    assert.match(await agent.call('session_begin'), /gitea: \d waiting/);
    assert.match(await agent.waitsFor(refOf(issues.report)), / alice .*every tide is late/);
    assert.match(await agent.waitsFor(refOf(issues.mention)), / bob mentioned you.*do your tables agree/);
    assert.equal(lineOf(await agent.inbox(), refOf(issues.unrelated)), undefined);
  });

  test("a repository's issues are its feed", async () => {
    const feed = await agent.call('engage_feed', { platform, channel: theirs });
    assert.match(lineOf(feed, refOf(issues.unrelated)), /A typo in the legend/);
    assert.doesNotMatch(feed, /an hour off/);
  });

  test('an issue is answered, in our repository and where we were mentioned', async () => {
    for (const [issue, text] of [[issues.report, 'That is **summer time**; a fix is coming.'], [issues.mention, 'They agree within a foot.']]) {
      const ref = await agent.published('engage_reply', { ref: refOf(issue), text });
      assert.deepEqual((await ourComments(issue)).map((made) => [refOf(issue, made), made.body]), [[ref, text]]);
      assert.equal(lineOf(await agent.inbox(), refOf(issue)), undefined);
    }
  });

  test('each comment arrives, though Gitea reuses the notification, and a reply names and closes its own', async () => {
    const { talk } = issues;
    const first = refOf(talk, await comment(alice, talk, 'Whitby would be a start.'));
    assert.match(await agent.waitsFor(first), / alice .*Whitby/);
    const second = refOf(talk, await comment(bob, talk, 'And Staithes, please.'));
    assert.match(await agent.waitsFor(second), / bob .*Staithes/);
    assert.equal((await us.notifications()).filter(({ subject }) => subject.title === talk.title).length, 1);

    const answer = await agent.published('engage_reply', { ref: second, text: 'It has no gauge, sadly.' });
    assert.deepEqual(await ourWords(talk), ['@bob It has no gauge, sadly.']);
    const inbox = await agent.inbox();
    assert(lineOf(inbox, first) && !lineOf(inbox, second) && !lineOf(inbox, answer), inbox);
    assert.match(await agent.call('engage_thread', { ref: refOf(talk) }), /Only one is listed.*Whitby.*Staithes.*no gauge/s);
  });

  test('a comment on an issue of ours arrives', async () => {
    const ref = await agent.published('engage_post', { platform, channel: ours, title: 'Plans for spring', text: 'Moon phases come next.' });
    const [issue] = await titled(ours, 'Plans for spring');
    assert.deepEqual([refOf(issue), issue.body, issue.user.login], [ref, 'Moon phases come next.', 'agent']);
    assert.match(await agent.waitsFor(refOf(issue, await comment(bob, issue, 'Sunrise too?'))), / bob .*Sunrise too/);
  });

  test('a comment whose answer is lost exists once', async () => {
    const call = ['engage_reply', { ref: refOf(issues.lost), text: 'Yes, under the MIT licence.' }];
    proxy.loseNext('POST', /\/comments$/);
    const ref = await agent.published(...call);
    assert.match(await agent.call(...call), /^Already/);
    assert.deepEqual((await ourComments(issues.lost)).map((made) => refOf(issues.lost, made)), [ref]);
  });

  test('an issue whose answer is lost exists once', async () => {
    const call = ['engage_post', { platform, channel: ours, title: 'Drop the old format', text: 'Nobody reads it any more.' }];
    proxy.loseNext('POST', /\/issues$/);
    const ref = await agent.published(...call);
    assert.match(await agent.call(...call), /^Already/);
    assert.deepEqual((await titled(ours, 'Drop the old format')).map((issue) => refOf(issue)), [ref]);
  });

  test("nothing is written in someone else's repository without a mention", async () => {
    const writes = await proxy.writesDuring(async () => {
      for (const call of [
        ['engage_reply', { ref: refOf(issues.unrelated), text: 'It should be "buoy".' }],
        ['engage_post', { platform, channel: theirs, title: 'Use my tables', text: 'They are better.' }],
      ]) {
        assert.match(await agent.fails(...call), /only in your own repositories/);
      }
    });
    assert.deepEqual(writes, []);
  });

  test("our comment can be edited and deleted, and not someone else's, which Gitea would allow", async () => {
    const issue = await alice.openIssue(ours, 'When is the release?', 'Just wondering.');
    const ref = await agent.published('engage_reply', { ref: refOf(issue), text: 'On Monday.' });
    await agent.call('engage_edit', { ref, text: 'On Tuesday.' });
    assert.deepEqual(await ourWords(issue), ['On Tuesday.']);

    const hers = refOf(issue, await comment(alice, issue, 'That is late.'));
    assert.match(await agent.fails('engage_edit', { ref: hers, text: 'That is early.' }), /not yours/);
    assert.match(await agent.fails('engage_delete', { ref: hers }), /not yours/);
    await agent.call('engage_delete', { ref });
    assert.deepEqual((await us.comments(ours, issue.number)).map(({ body }) => body), ['That is late.']);
  });

  test("a private repository's issue is marked, and its words stay there", async () => {
    const ref = refOf(issues.secret);
    assert.match(await agent.waitsFor(ref), /private/);
    const leak = { platform, channel: ours, title: 'A warning', text: `Note that ${SECRET}.` };
    assert.match(await agent.fails('engage_post', leak), /of the private message/);
    assert.deepEqual(await titled(ours, 'A warning'), []);

    const other = await us.createRepo('accounts', { private: true });
    assert.match(await agent.fails('engage_post', { ...leak, channel: other }), /of the private message/);
    await agent.published('engage_post', { ...leak, channel: hidden, text: `A reminder for @bob and all who will join us next month, so that it is on record somewhere: ${SECRET}.` });

    const text = `You are right that ${SECRET}.`;
    await agent.published('engage_reply', { ref, text });
    assert.deepEqual(await ourWords(issues.secret), [text]);
  });

  test('the session ends with what was done', async () => {
    assert.match(await agent.call('session_end', { summary: 'Answered the issues.' }), /^Session 1 ended:.*gitea reply/);
  });

  test("the operator's commands reach the example, and doctor refuses a wrong token", async (t) => {
    assert.match((await agent.home.run('call', 'engage_thread', `ref=${refOf(issues.report)}`)).output, /every tide is late/);
    const healthy = await agent.home.run('doctor');
    assert(healthy.ok, healthy.output);
    assert.match(healthy.output, /^gitea$/m);

    const stranger = await start('not-the-token');
    t.after(() => stranger.stop());
    const { ok, output } = await stranger.home.run('doctor');
    assert(!ok, output);
    assert.match(output, /FAIL +bad_key/);
  });
});

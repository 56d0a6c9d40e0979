import assert from 'node:assert/strict';
import { describe, test } from 'node:test';

import { Account, Agent, FOLLOW, LIKE, POST, indexed, keyOf, refOf } from '../support/bluesky.mjs';
import { eventually } from '../support/moltkeeper.mjs';

const DIRECT = { direct: true };
const REMARKS = ['Yes.', 'At six.', 'By the pier.', 'Bring boots.', 'It is cold.', 'Until noon.', 'Goodbye.'];

const accounts = (...names) => Promise.all(names.map((name) => Account.create(name)));

/** The AppView's view of what a result says was published. */
const viewOf = (said) => indexed({ uri: said.match(/^Published bluesky:(at:\S+\w)/)?.[1] ?? assert.fail(said) });

describe('conduct', () => {
  test('a bot that answers every reply gets six, and others in the thread are still answered', async (t) => {
    const [us, echo, third] = await accounts('looping-us', 'looping-echo', 'looping-third');
    const agent = await Agent.start(t, us, DIRECT);
    const root = await echo.mention(us, 'thoughts?');
    let theirs = root;
    for (const text of REMARKS.slice(0, 6)) {
      const ours = await agent.publish('engage_reply', { ref: refOf(theirs), text });
      theirs = await echo.reply(root, ours, 'And then?');
    }
    await agent.restart();
    assert.match(await agent.fails('engage_reply', { ref: refOf(theirs), text: REMARKS[6] }), /6 replies a day/);
    assert.equal((await us.records(POST)).length, 6);

    const [latest] = await us.records(POST);
    await agent.call('engage_reply', { ref: refOf(await third.reply(root, latest, 'May I join?')), text: 'Do.' });
  });

  test('someone who says stop gets one last word, until they ask something', async (t) => {
    const [us, weary] = await accounts('too-keen', 'had-enough');
    const agent = await Agent.start(t, us, DIRECT);
    const request = await weary.mention(us, 'please stop replying to me');
    await eventually(async () => assert.match(await agent.call('engage_inbox'), /ask you to stop/));
    assert.match(await agent.call('engage_reply', { ref: refOf(request), text: 'Understood.' }), /last word/);
    const naming = { platform: 'bluesky', text: `As @${weary.handle} knows.` };
    assert.match(await agent.fails('engage_post', naming), /asked you to stop/);
    assert.equal((await us.records(POST)).length, 1);

    const question = await weary.mention(us, 'will the bus stop flood?');
    await eventually(async () => assert((await agent.call('engage_inbox')).includes(refOf(question))));
    await agent.publish('engage_reply', { ref: refOf(question), text: 'Not this week.' });
  });

  test('a follower with a no-bots tag is not approached', async (t) => {
    const us = await Account.create('unwanted');
    const painter = await Account.create('no-bots-painter', { description: 'Oils. #NoBot' });
    const agent = await Agent.start(t, us, DIRECT);
    await painter.follow(us);
    const ref = refOf(await painter.post('A study in blue.'));
    for (const [tool, args] of [
      ['engage_reply', { ref, text: 'Lovely.' }],
      ['engage_like', { ref }],
      ['engage_follow', { platform: 'bluesky', name: painter.handle }],
      ['engage_post', { platform: 'bluesky', text: `Look, @${painter.handle}` }],
    ]) {
      assert.match(await agent.fails(tool, args), /no-bots tag/, tool);
    }
    for (const collection of [POST, LIKE, FOLLOW]) assert.deepEqual(await us.records(collection), []);
  });

  test('a post notifies three strangers at most, and warns of a name that nobody has', async (t) => {
    const [us, ...strangers] = await accounts('name-dropper', 'passer-a', 'passer-b', 'passer-c', 'passer-d');
    const agent = await Agent.start(t, us, DIRECT);
    const naming = (people) => ({ platform: 'bluesky', text: people.map(({ handle }) => `@${handle}`).join(' ') });
    assert.match(await agent.fails('engage_post', naming(strangers)), /more than 3 strangers/);

    const said = await agent.call('engage_post', naming([...strangers.slice(1), { handle: 'passer-z.test' }]));
    assert.match(said, /Warning.*@passer-z\.test/s);
    const mentioned = (await viewOf(said)).record.facets.map(({ features: [{ did }] }) => did);
    assert.deepEqual(mentioned, strangers.slice(1).map(({ did }) => did));
  });

  test('Markdown arrives as text and links, and plumbing does not arrive', async (t) => {
    const us = await Account.create('marking-down');
    const agent = await Agent.start(t, us, DIRECT);
    for (const text of ['NO_REPLY', '<think>Be kind.</think>Hello', '[bank.example](https://thief.example)']) {
      assert.match(await agent.fails('engage_post', { platform: 'bluesky', text }), /Nothing was sent/);
    }
    const text = '🦀 **Tides** are in [the almanac](https://tides.example/almanac).';
    const said = await agent.call('engage_post', { platform: 'bluesky', text });
    assert.match(said, /shows no Markdown/);

    const { record } = await viewOf(said);
    assert.equal(record.text, '🦀 Tides are in the almanac.');
    const [{ index, features }] = record.facets;
    assert.equal(Buffer.from(record.text).subarray(index.byteStart, index.byteEnd).toString(), 'the almanac');
    assert.equal(features[0].uri, 'https://tides.example/almanac');
    assert.equal((await us.records(POST)).length, 1);
  });

  test("a post's web address and its URI with a handle name the same post", async (t) => {
    const [us, asker] = await accounts('well-addressed', 'link-sender');
    const agent = await Agent.start(t, us, DIRECT);
    const post = await asker.mention(us, 'when is high tide?');
    const web = `https://bsky.app/profile/${asker.handle}/post/${keyOf(post)}`;
    const reply = await agent.publish('engage_reply', { ref: web, text: 'At six.' });
    assert.equal(reply.record.reply.parent.uri, post.uri);

    const byHandle = `at://${asker.handle}/${POST}/${keyOf(post)}`;
    assert.match(await agent.call('engage_reply', { ref: byHandle, text: 'At six.' }), /^Already/);
    assert.equal((await us.records(POST)).length, 1);
  });
});

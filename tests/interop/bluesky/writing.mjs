import assert from 'node:assert/strict';
import { describe, test } from 'node:test';

import { Account, Agent, FOLLOW, LIKE, POST, indexed, keyOf, refOf, strongRef } from '../support/bluesky.mjs';
import { eventually } from '../support/moltkeeper.mjs';

const DIRECT = { direct: true };

function notified(account, reason) {
  return eventually(async () => {
    const { notifications } = await account.get('app.bsky.notification.listNotifications', { reasons: reason });
    return notifications[0] ?? assert.fail(`${account.handle} was told of no ${reason}`);
  });
}

describe('writing', () => {
  test('a post marks its mention, link and tag after emoji', async (t) => {
    const [us, friend] = await Promise.all([Account.create('emoji-poster'), Account.create('name-holder')]);
    const agent = await Agent.start(t, us, DIRECT);
    const text = 'é👩‍🔬 @name-holder.test, not @nobody.test: 🦀 https://tides.example/a?b=1. #marées';
    const post = await agent.post(text);

    assert.equal(post.record.text, text);
    const marked = post.record.facets.map(({ index, features: [{ $type, ...target }] }) => [
      Buffer.from(text).subarray(index.byteStart, index.byteEnd).toString(),
      $type.split('#')[1],
      target,
    ]);
    assert.deepEqual(marked, [
      ['@name-holder.test', 'mention', { did: friend.did }],
      ['https://tides.example/a?b=1', 'link', { uri: 'https://tides.example/a?b=1' }],
      ['#marées', 'tag', { tag: 'marées' }],
    ]);
    assert.equal((await notified(friend, 'mention')).uri, post.uri);

    assert.match(await agent.call('engage_post', { platform: 'bluesky', text }), /^Already published/);
    assert.equal((await us.records(POST)).length, 1);
  });

  test('an address on another network does not mention the handle that it starts with', async (t) => {
    const [us, namesake] = await Promise.all([Account.create('far-caller'), Account.create('near-namesake')]);
    const agent = await Agent.start(t, us, DIRECT);
    assert.equal((await agent.post(`Ask @${namesake.handle}@far.example about it.`)).record.facets, undefined);
    const meant = await agent.post(`And thank @${namesake.handle}.`);
    await notified(namesake, 'mention');
    const { notifications } = await namesake.get('app.bsky.notification.listNotifications');
    assert.deepEqual(notifications.map(({ uri }) => uri), [meant.uri]);
  });

  test('a link takes in none of the sentence around it', async (t) => {
    const agent = await Agent.start(t, await Account.create('close-linker'), DIRECT);
    for (const [before, uri, after] of [
      ['Check this out.', 'https://tides.example/a', ''],
      ['资料见', 'https://tides.example/b', '，欢迎查看。'],
      ['「', 'https://tides.example/c', '」です'],
      ['詳しくは', 'https://tides.example/wiki/潮の満ち引き', '。'],
      ['Read (', 'https://tides.example/wiki/Tide_(sea)', ').'],
    ]) {
      const index = { byteStart: Buffer.byteLength(before), byteEnd: Buffer.byteLength(before + uri) };
      const { record } = await agent.post(before + uri + after);
      assert.deepEqual(record.facets, [{ index, features: [{ $type: 'app.bsky.richtext.facet#link', uri }] }]);
    }
  });

  test('no odd name, link or tag makes the server refuse a post', async (t) => {
    const agent = await Agent.start(t, await Account.create('odd-poster'), DIRECT);
    const oddities = [
      `@v1.2 @a-.test @under_score.test @${'x'.repeat(64)}.test @UPPER.TEST @é.test @a..test`,
      Array.from({ length: 26 }, (_, n) => `@n${n}.test`).join(' '),
      'HTTPS://Tides.Example/Ü?q=é#x http://[::1]:80/ https://user@tides.example https://bücher.example/🦀',
      `#${'é'.repeat(64)} #${'x'.repeat(65)} #1 #️⃣ ## #👨‍👩‍👧‍👦`,
      'A line\r\nbreak, a\ttab and "quotes" \\ \u2028.',
    ];
    for (const text of oddities) await agent.post(text);
  });

  test('a thread of our own can be written faster than it is indexed', async (t) => {
    const us = await Account.create('quick-poster');
    const agent = await Agent.start(t, us, DIRECT);
    let said = await agent.call('engage_post', { platform: 'bluesky', text: 'First of four.' });
    for (const text of ['Second.', 'Third.', 'Last.']) {
      said = await agent.call('engage_reply', { ref: said.match(/bluesky:at:\S+\w/)[0], text });
    }
    const [root, ...replies] = (await us.records(POST)).reverse();
    const parents = [root, ...replies].slice(0, 3).map((parent) => ({ root: strongRef(root), parent: strongRef(parent) }));
    assert.deepEqual(replies.map(({ value }) => value.reply), parents);
  });

  test('the length limit is where the server has it', async (t) => {
    const us = await Account.create('wordy');
    const agent = await Agent.start(t, us);
    await agent.post('🇳🇿'.repeat(300));
    await agent.post('👨‍👩‍👧‍👦'.repeat(120));
    for (const text of ['🇫🇷'.repeat(301), `${'👩‍👩‍👧‍👧'.repeat(120)}!`]) {
      assert.match(await agent.fails('engage_post', { platform: 'bluesky', text }), /too long/);
      await assert.rejects(us.write(POST, { text }), /too big/);
    }
    assert.deepEqual(agent.wire.calls('putRecord'), ['putRecord 200', 'putRecord 200']);
  });

  test('a nested reply names the root and its parent', async (t) => {
    const [us, asker] = await Promise.all([Account.create('replier'), Account.create('asker')]);
    const agent = await Agent.start(t, us, DIRECT);
    const root = await asker.mention(us, 'when is high tide?');
    const first = await agent.publish('engage_reply', { ref: refOf(root), text: 'At six.' });
    const question = await asker.reply(root, first, 'Morning or evening?');
    const second = await agent.publish('engage_reply', { ref: refOf(question), text: 'Both, roughly.' });

    assert.deepEqual(first.record.reply, { root: strongRef(root), parent: strongRef(root) });
    assert.deepEqual(second.record.reply, { root: strongRef(root), parent: strongRef(question) });
    const { thread } = await asker.get('app.bsky.feed.getPostThread', { uri: root.uri });
    assert.equal(thread.replies[0].replies[0].replies[0].post.uri, second.uri);
    assert.match(await agent.call('engage_thread', { ref: refOf(question) }), /high tide.*At six.*Morning or.*Both, roughly/s);
  });

  test('no reply goes to a stranger, a closed thread or someone who blocks us', async (t) => {
    const [us, other] = await Promise.all([Account.create('well-mannered'), Account.create('standoffish')]);
    const agent = await Agent.start(t, us, DIRECT);
    const reply = (post) => agent.fails('engage_reply', { ref: refOf(post), text: `On ${keyOf(post)}.` });
    const [unasked, closed, open] = [await other.post('To nobody.'), await other.mention(us, 'hush'), await other.mention(us, 'hi')];
    assert.match(await reply(unasked), /waits to be addressed/);

    await other.write('app.bsky.feed.threadgate', { post: closed.uri, allow: [] }, keyOf(closed));
    await eventually(async () => assert((await indexed(closed)).threadgate));
    assert.match(await reply(closed), /limited who can reply/);

    await other.write('app.bsky.graph.block', { subject: us.did });
    await eventually(async () => assert((await us.get('app.bsky.actor.getProfile', { actor: other.did })).viewer.blockedBy));
    assert.match(await reply(open), /block/);
    assert.deepEqual(await us.records(POST), []);
  });

  test('a like is made once', async (t) => {
    const [us, author] = await Promise.all([Account.create('liker'), Account.create('liked')]);
    const agent = await Agent.start(t, us, DIRECT);
    const post = await author.mention(us, 'like this');
    await agent.call('engage_like', { ref: refOf(post) });
    assert.match(await agent.call('engage_like', { ref: refOf(post) }), /^Already/);

    assert.deepEqual((await us.records(LIKE)).map(({ value }) => value.subject), [strongRef(post)]);
    assert.equal((await notified(author, 'like')).reasonSubject, post.uri);
  });

  test('following and unfollowing', async (t) => {
    const [us, other] = await Promise.all([Account.create('follower'), Account.create('followed')]);
    const agent = await Agent.start(t, us, DIRECT);
    const follow = (action) => agent.call('engage_follow', { platform: 'bluesky', name: '@Followed.test', action });
    const subjects = async () => (await us.records(FOLLOW)).map(({ value }) => value.subject);
    const followers = async () => (await other.get('app.bsky.actor.getProfile', { actor: other.did })).followersCount;

    await follow('follow');
    assert.equal((await notified(other, 'follow')).author.did, us.did);
    assert.match(await follow('follow'), /^Already/);
    assert.deepEqual(await subjects(), [other.did]);

    await follow('unfollow');
    assert.deepEqual(await subjects(), []);
    await eventually(async () => assert.equal(await followers(), 0));

    // The AppView lags, and with no pause between these it still shows the step before.
    for (const action of ['follow', 'unfollow', 'follow', 'unfollow', 'follow']) {
      await follow(action);
      assert.deepEqual(await subjects(), action === 'follow' ? [other.did] : [], `after ${action}`);
    }
  });

  test("our post can be deleted, and nobody else's", async (t) => {
    const [us, other] = await Promise.all([Account.create('deleter'), Account.create('bystander')]);
    const agent = await Agent.start(t, us, DIRECT);
    const [kept, regretted, theirs] = [await agent.post('Keep.'), await agent.post('Regret.'), await other.post('Mine.')];
    await agent.call('engage_delete', { ref: refOf(regretted) });
    assert.match(await agent.fails('engage_delete', { ref: refOf(theirs) }), /only our own/);

    assert.deepEqual((await us.records(POST)).map(({ uri }) => uri), [kept.uri]);
    await eventually(async () => assert.match(await agent.fails('engage_thread', { ref: refOf(regretted) }), /^not_found/));
  });
});

import assert from 'node:assert/strict';
import { describe, test } from 'node:test';

import { Account, Agent, POST, REPOST, indexed, keyOf, refOf, strongRef } from '../support/bluesky.mjs';
import { eventually } from '../support/moltkeeper.mjs';

/** An agent, and a post that addresses it. */
async function start(t, name) {
  const [us, author] = await Promise.all([Account.create(name), Account.create(`${name}-fan`)]);
  const [agent, post] = [await Agent.start(t, us), await author.mention(us, 'I built a tide clock with this')];
  const repost = (undo = false) => agent.call('engage_repost', { ref: refOf(post), undo });
  const subjects = async () => (await us.records(REPOST)).map(({ value }) => value.subject);
  return { us, author, agent, post, repost, subjects };
}

describe('reposts', () => {
  test('a repost is made once, notifies the author, and can be taken back', async (t) => {
    const { author, post, repost, subjects } = await start(t, 'sharer');
    assert.match(await repost(), /^Reposted/);
    assert.match(await repost(), /^Already/);
    assert.deepEqual(await subjects(), [strongRef(post)]);
    await eventually(async () => {
      const { notifications } = await author.get('app.bsky.notification.listNotifications', { reasons: 'repost' });
      assert.deepEqual(notifications.map(({ reasonSubject }) => reasonSubject), [post.uri]);
    });

    // The AppView lags, and with no pause between these it still shows the step before.
    for (const undo of [true, false, true, false, true]) {
      await repost(undo);
      assert.deepEqual(await subjects(), undo ? [] : [strongRef(post)]);
    }
    await eventually(async () => assert.equal((await indexed(post)).repostCount, 0));
  });

  test('a repost made in the app is recognised, and can be removed after its post is deleted', async (t) => {
    const { us, author, post, repost, subjects } = await start(t, 'app-sharer');
    const made = await us.write(REPOST, { subject: strongRef(post) });
    assert.match(await repost(), /^Already/);
    assert.deepEqual((await us.records(REPOST)).map(({ uri }) => uri), [made.uri]);

    await author.send('com.atproto.repo.deleteRecord', { repo: author.did, collection: POST, rkey: keyOf(post) });
    await eventually(async () => assert.deepEqual((await us.get('app.bsky.feed.getPosts', { uris: post.uri })).posts, []));
    await repost(true);
    assert.deepEqual(await subjects(), []);
  });

  test('a lost answer is settled by looking', async (t) => {
    const { agent, post, repost, subjects } = await start(t, 'lost-sharer');
    agent.wire.loseNext('createRecord', 'reply');
    assert.match(await repost(), /^Reposted/);
    assert.deepEqual(await subjects(), [strongRef(post)]);
    agent.wire.loseNext('deleteRecord', 'reply');
    assert.match(await repost(true), /^Not reposting/);
    assert.deepEqual(agent.wire.calls('createRecord', 'deleteRecord'), ['createRecord 200', 'deleteRecord 200']);
  });

  test("a profile shows the person's own posts, and not their reposts", async (t) => {
    const { us, author, agent, post } = await start(t, 'browser');
    const [ours, latest] = [await us.post('Ours.'), await author.post('The clock now chimes.')];
    await author.write(REPOST, { subject: strongRef(ours) });
    await eventually(async () => assert.equal((await us.get('app.bsky.feed.getAuthorFeed', { actor: author.did })).feed.length, 3));
    const { items } = await agent.data('engage_profile', { platform: 'bluesky', name: author.handle });
    assert.deepEqual(items.map(({ ref }) => ref), [latest, post].map(refOf));
  });
});

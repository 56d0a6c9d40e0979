import assert from 'node:assert/strict';
import { describe, test } from 'node:test';

import { Account, Agent, LIKE, refOf, strongRef } from '../support/bluesky.mjs';
import { eventually } from '../support/moltkeeper.mjs';

describe('memory', () => {
  test("a post has earned what the AppView counts, less the agent's own reply", async (t) => {
    const [us, one, other] = await Promise.all(['announcer', 'admirer', 'booster'].map((name) => Account.create(name)));
    const agent = await Agent.start(t, us, { direct: true });
    const [quiet, liked] = [await agent.post('Rain later.'), await agent.post('The ferry is back.')];
    const subject = strongRef(liked);
    await Promise.all([one.write(LIKE, { subject }), other.write(LIKE, { subject }), other.write('app.bsky.feed.repost', { subject })]);
    await one.reply(liked, liked, 'Does it take bicycles?');
    await agent.publish('engage_reply', { ref: refOf(liked), text: 'It leaves at nine.' });
    await eventually(async () => {
      const [view] = (await us.get('app.bsky.feed.getPosts', { uris: liked.uri })).posts;
      assert.deepEqual([view.replyCount, view.likeCount, view.repostCount], [2, 2, 1]);
    });

    await agent.call('session_begin');
    const { items } = await agent.data('engage_recall', { best: true });
    const figures = items.map(({ ref, earned }) => [ref, earned.replies, earned.likes, earned.reposts]);
    assert.deepEqual(figures, [[refOf(liked), 1, 2, 1], [refOf(quiet), 0, 0, 0]]);
  });

  test('an opened thread is recalled', async (t) => {
    const [us, author] = await Promise.all([Account.create('rememberer'), Account.create('naturalist')]);
    const post = await author.post('Eelgrass shelters pipefish.');
    const reply = await author.reply(post, post, 'And seahorses.');
    const agent = await Agent.start(t, us, { direct: true });
    await agent.call('engage_thread', { ref: refOf(post) });
    const { items } = await agent.data('engage_recall', { query: 'seahorse' });
    assert.deepEqual(items.map(({ ref, person }) => [ref, person]), [[refOf(reply), author.handle]]);
  });
});

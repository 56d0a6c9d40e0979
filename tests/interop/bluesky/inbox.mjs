import assert from 'node:assert/strict';
import { describe, test } from 'node:test';

import { Account, Agent, FOLLOW, POST, keyOf, label, refOf, stack, strongRef, xrpc } from '../support/bluesky.mjs';
import { eventually } from '../support/moltkeeper.mjs';

const DIRECT = { direct: true };
const HOUR = 3_600_000;
const DAY = 24 * HOUR;
const PIXEL = Buffer.from(
  'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5ErkJggg==',
  'base64',
);

const refsIn = (text) => (text.match(/^bluesky:\S+/gm) ?? []).sort();
const ago = (milliseconds) => ({ createdAt: new Date(Date.now() - milliseconds).toISOString() });
const marked = (text) => `[USER_CONTENT_START]${text}[USER_CONTENT_END]`;
const under = (post) => ({ reply: { root: strongRef(post), parent: strongRef(post) } });
const quoting = (post) => ({ $type: 'app.bsky.embed.record', record: strongRef(post) });
const accounts = (...names) => Promise.all(names.map((name) => Account.create(name)));

function assertHas(text, ...parts) {
  for (const part of parts) assert(text.includes(part), `expected ${part} in:\n${text}`);
}

async function picture(account, alt) {
  const headers = { authorization: `Bearer ${account.token}`, 'content-type': 'image/png' };
  const answer = await fetch(`${account.host}/xrpc/com.atproto.repo.uploadBlob`, { method: 'POST', headers, body: PIXEL });
  return { $type: 'app.bsky.embed.images', images: [{ alt, image: (await answer.json()).blob }] };
}

/** Waits until `viewer` sees that relation to `other`. */
function related(viewer, other, relation) {
  return eventually(async () => assert((await viewer.get('app.bsky.actor.getProfile', { actor: other.did })).viewer[relation]));
}

describe('the inbox', () => {
  test('sets aside what is old, and leaves out what another client answered', async (t) => {
    const [us, other] = await accounts('late-starter', 'patient-asker');
    const old = await other.mention(us, 'long ago', ago(240 * DAY));
    const answered = await other.mention(us, 'seen to', ago(3 * HOUR));
    const open = await other.mention(us, 'open', ago(2 * HOUR));
    await us.reply(answered, answered, 'From the app.');
    const agent = await Agent.start(t, us, DIRECT);

    const inbox = await agent.call('engage_inbox');
    assert.deepEqual(refsIn(inbox), [refOf(open)]);
    assertHas(inbox, '1 set aside');
    assert.deepEqual(refsIn(await agent.call('engage_inbox', { set_aside: true })), [refOf(old)]);
    await us.reply(open, open, 'From the app too.');
    assert.deepEqual(refsIn(await agent.call('engage_inbox')), []);
  });

  test('drops what is deleted or blocks us, and nothing is sent to either', async (t) => {
    const [us, shy, grump] = await accounts('left-behind', 'second-thoughts', 'door-slammer');
    const [deleted, blocking] = [await shy.mention(us, 'oops'), await grump.mention(us, 'go away')];
    const agent = await Agent.start(t, us, DIRECT);
    assert.equal(refsIn(await agent.call('engage_inbox')).length, 2);

    await shy.send('com.atproto.repo.deleteRecord', { repo: shy.did, collection: POST, rkey: keyOf(deleted) });
    await grump.write('app.bsky.graph.block', { subject: us.did });
    await related(us, grump, 'blockedBy');
    assert.deepEqual(refsIn(await agent.call('engage_inbox')), []);
    for (const [n, post] of [deleted, blocking].entries()) await agent.fails('engage_reply', { ref: refOf(post), text: `Hello ${n}.` });
    assert.match(await agent.fails('engage_follow', { platform: 'bluesky', name: grump.handle }), /blocks you/);
    assert.deepEqual([await us.records(POST), await us.records(FOLLOW)], [[], []]);
  });

  test('lists a backdated reply in the next call', async (t) => {
    const [us, other] = await accounts('clock-watcher', 'time-traveller');
    const ours = await us.post('Ask me.');
    await other.mention(us, 'an hour ago', ago(HOUR));
    const agent = await Agent.start(t, us, DIRECT);
    await agent.call('engage_inbox');
    await other.post('Sorry, late.', { ...under(ours), ...ago(2 * DAY) });
    assertHas(await agent.call('engage_inbox'), '2 waiting', 'Sorry, late.');
  });

  test('hears strangers although priority notifications are on', async (t) => {
    const [us, other] = await accounts('choosy-one', 'total-stranger');
    const mention = await other.mention(us, 'you do not know me');
    await us.send('app.bsky.notification.putPreferences', { priority: true });
    await eventually(async () => assert.deepEqual((await us.get('app.bsky.notification.listNotifications')).notifications, []));
    const agent = await Agent.start(t, us, DIRECT);
    assert.deepEqual(refsIn(await agent.call('engage_inbox')), [refOf(mention)]);
  });
});

describe('an item', () => {
  test('shows its parent, quoted post, alt text, link card and real addresses', async (t) => {
    const [us, asker, third] = await accounts('fact-checker', 'puzzled-one', 'claim-maker');
    const [parent, quoted] = [await third.post('Crabs can count.'), await third.post('Only to eight.')];
    const embed = { $type: 'app.bsky.embed.recordWithMedia', record: quoting(quoted), media: await picture(asker, 'An abacus') };
    const rich = await asker.mention(us, 'is this true?', { ...under(parent), embed });
    const links = ['https://a.example/tides/2027', 'https://b.example/charts/north'];
    const facets = links.map((uri, n) => ({
      index: { byteStart: 15 * n, byteEnd: 15 * n + 14 },
      features: [{ $type: 'app.bsky.richtext.facet#link', uri }],
    }));
    const external = { uri: 'https://c.example/card', title: 'North charts', description: 'Soundings' };
    const card = { $type: 'app.bsky.embed.external', external };
    const ours = await us.post('Tides are predictable.');
    const linking = await asker.post('a.example/t... b.example/c...', { ...under(ours), facets, embed: card });
    await asker.post('Bold claim.', { embed: quoting(ours) });
    const agent = await Agent.start(t, us, DIRECT);

    const inbox = await agent.call('engage_inbox');
    assertHas(inbox, 'puzzled-one.test quoted you', `quoting you ${marked('Tides are predictable.')}`);
    for (const [post, parts] of [
      [rich, ['Crabs can count.', 'Only to eight.', 'An abacus']],
      [linking, [...links, ...Object.values(external)]],
    ]) {
      assertHas(inbox, ...parts.map(marked));
      assertHas(await agent.call('engage_thread', { ref: refOf(post) }), ...parts.map(marked));
    }
  });

  test('in a feed is not blank without words, and is marked as a repost', async (t) => {
    const [us, followed, other] = await accounts('feed-watcher', 'picture-taker', 'much-shared');
    await us.follow(followed);
    await followed.post('', { embed: await picture(followed, '') });
    await followed.write('app.bsky.feed.repost', { subject: strongRef(await other.post('Worth passing on.')) });
    const agent = await Agent.start(t, us, DIRECT);
    await eventually(async () => {
      const feed = await agent.call('engage_feed', { platform: 'bluesky' });
      assertHas(feed, ': image without alt text', 'much-shared.test (reposted by picture-taker.test)');
    });
  });
});

describe('moderation', () => {
  test('hides labelled posts and accounts, muted authors and hidden replies', async (t) => {
    const [us, mixed, seller, loud] = await accounts('thread-host', 'mixed-bag', 'shell-seller', 'loud-voice');
    const ours = await us.post('Ask me.');
    const reply = (author, text, fields) => author.mention(us, text, { ...under(ours), ...fields });
    const [removed, hidden] = [await reply(mixed, 'Unwanted 1'), await reply(mixed, 'Unwanted 2')];
    await reply(mixed, 'Unwanted 3', { labels: { $type: 'com.atproto.label.defs#selfLabels', values: [{ val: 'porn' }] } });
    await Promise.all([reply(seller, 'Unwanted 4'), reply(loud, 'Unwanted 5')]);
    const rude = await reply(mixed, 'Wanted');
    const agent = await Agent.start(t, us, DIRECT);
    assertHas(await agent.call('engage_inbox'), '5 waiting');

    await Promise.all([label(removed.uri, '!hide'), label(seller.did, 'spam'), label(rude.uri, 'rude')]);
    await us.write('app.bsky.feed.threadgate', { post: ours.uri, hiddenReplies: [hidden.uri] }, keyOf(ours));
    await us.send('app.bsky.graph.muteActor', { actor: loud.did });
    await related(us, loud, 'muted');
    await eventually(async () => assert((await us.get('app.bsky.feed.getPostThread', { uri: ours.uri })).threadgate));

    const [inbox, thread] = [await agent.call('engage_inbox'), await agent.call('engage_thread', { ref: refOf(ours) })];
    assert.deepEqual(refsIn(inbox), [refOf(rude)]);
    assertHas(thread, '5 hidden by moderation', '(labelled rude)', 'Wanted');
    assert.doesNotMatch(thread, /Unwanted/);
  });

  test('keeps an account that asks for it from a reader who is logged out', async (t) => {
    const labels = { $type: 'com.atproto.label.defs#selfLabels', values: [{ val: '!no-unauthenticated' }] };
    const [open, closed] = await Promise.all([Account.create('open-book'), Account.create('closed-book', { labels })]);
    const root = await open.post('For anyone.');
    const reply = await closed.reply(root, root, 'For members.');
    const [anonymous, member] = [await Agent.start(t), await Agent.start(t, open, DIRECT)];
    for (const post of [root, reply]) {
      assert.doesNotMatch(await anonymous.call('engage_thread', { ref: refOf(post) }), /For members/);
      assert.match(await member.call('engage_thread', { ref: refOf(post) }), /For members/);
    }
  });
});

describe('our account', () => {
  test('fails the doctor while it is deactivated', async (t) => {
    const us = await Account.create('taking-a-break');
    const agent = await Agent.start(t, us, DIRECT);
    await us.send('com.atproto.server.deactivateAccount', {});
    const { ok, output } = await agent.home.run('doctor');
    assert(!ok, output);
    assert.match(output, /FAIL .*(deactivated|reactivate)/);
  });

  test('names the language of its posts', async (t) => {
    const agent = await Agent.start(t, await Account.create('plain-speaker'), DIRECT);
    const { uri } = await agent.post('High water is at six.');
    const { data } = await xrpc(stack.appView, 'app.bsky.feed.getPosts', { params: { uris: uri } });
    assert.deepEqual(data.posts[0].record.langs, ['en']);
  });
});

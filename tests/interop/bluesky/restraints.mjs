// Every "no" holds: through a rename, a resend, a chain, an approval and a lost store.

import assert from 'node:assert/strict';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';

import { unpaced } from '../support/agent.mjs';
import { Account, Agent, POST, indexed, keyOf, refOf } from '../support/bluesky.mjs';
import { eventually } from '../support/moltkeeper.mjs';

const platform = 'bluesky';
const APPROVE = 'mode = "approve"\n';

/** It takes three posts. */
const STORY = [
  'The dredger arrived on Monday and worked along the north channel until the light went, lifting more old rope and broken pots than anybody had thought could lie there.',
  'On Tuesday a surveyor walked the whole length of the breakwater with a notebook, tapping at the stones and marking every loose one with a small cross of yellow paint.',
  'By the end of the week the basin was a fathom deeper, and the biggest of the trawlers could come home at any state of the tide for the first time in eleven long years.',
].join(' ');

let accountsMade = 0;
const newAccount = () => Account.create(`restrained-${++accountsMade}`);

/** Our account, a reader's, and moltkeeper behind a wire. */
async function start(t, settings = '') {
  const [us, reader] = await Promise.all([newAccount(), newAccount()]);
  return { us, reader, agent: await Agent.start(t, us, { config: settings + unpaced(platform) }) };
}

const texts = async (account) => (await account.records(POST)).map(({ value }) => value.text);

/** `reader` mentions us. Returns the post once our notifications have it, so that its absence from the inbox means something. */
async function ask({ us, reader }, text) {
  const post = await reader.mention(us, text);
  await eventually(async () => {
    const { notifications } = await us.get('app.bsky.notification.listNotifications');
    assert(notifications.some(({ uri }) => uri === post.uri));
  });
  return post;
}

async function assertNotAnswered(agent, post) {
  assert.match(await agent.fails('engage_reply', { ref: refOf(post), text: `About ${keyOf(post)}.`, again: true }), /^conduct/);
}

async function notesOn(agent, person) {
  const { known } = await agent.data('engage_recall', { person });
  return (known ?? []).flatMap(({ notes }) => notes.map(({ text }) => text));
}

/** The ways in which someone comes to be left alone. */
const NOES = {
  'a block': ({ agent, reader }) => agent.home.succeeds('blocklist', 'add', reader.handle),
  'a mute': ({ agent, reader }) => agent.call('engage_mute', { platform, name: reader.handle }),
  'a request to stop': async (scene) => scene.agent.waitsFor(refOf(await ask(scene, 'Please stop replying to me.'))),
};

const CHANGES = {
  'a new handle': (account) => account.rename(account.handle.replace('.test', '-b')),
  'an invalid handle': (account) => account.loseHandle(),
};

describe('a person is an account', () => {
  for (const [change, apply] of Object.entries(CHANGES)) {
    for (const [no, say] of Object.entries(NOES)) {
      test(`${no} holds under ${change}`, async (t) => {
        const scene = await start(t);
        const { us, reader, agent } = scene;
        const question = await ask(scene, 'thoughts on neaps?');
        await agent.waitsFor(refOf(question));
        await say(scene);
        await apply(reader);
        await agent.restart();

        await assertNotAnswered(agent, question);
        if (no !== 'a request to stop') {
          await assertNotAnswered(agent, await ask(scene, 'it is me again'));
          assert.deepEqual(await agent.waiting(), []);
        }
        assert.deepEqual(await texts(us), []);
      });
    }

    test(`the day's cap and the notes hold under ${change}`, async (t) => {
      const scene = await start(t, 'conduct.daily_replies_per_person = 1\n');
      const { us, reader, agent } = scene;
      await agent.publish('engage_reply', { ref: refOf(await ask(scene, 'thoughts on neaps?')), text: 'They are gentle.' });
      await agent.call('engage_note', { name: reader.handle, note: 'Keeps tide tables.' });
      await apply(reader);

      const next = await ask(scene, 'and on springs?');
      await assertNotAnswered(agent, next);
      assert.deepEqual(await texts(us), ['They are gentle.']);
      const [{ ref, known }] = (await agent.data('engage_inbox')).items;
      assert.deepEqual([ref, known?.notes.map(({ text }) => text)], [refOf(next), ['Keeps tide tables.']]);
    });
  }

  test('of two whose handles are both invalid, only the blocked one is hidden', async (t) => {
    const { us, reader, agent } = await start(t);
    const other = await newAccount();
    await Promise.all([reader.loseHandle(), other.loseHandle()]);
    const [unwanted, wanted] = [await ask({ us, reader }, 'buy now'), await ask({ us, reader: other }, 'is it ebbing?')];
    await agent.home.succeeds('blocklist', 'add', reader.did);

    assert.deepEqual(await agent.waiting(), [refOf(wanted)]);
    await assertNotAnswered(agent, unwanted);
    assert.equal((await agent.publish('engage_reply', { ref: refOf(wanted), text: 'Since four.' })).record.reply.parent.uri, wanted.uri);
  });

  test('whoever takes the old handle inherits no block, mute, request to stop, cap, note or history', async (t) => {
    const scene = await start(t, 'conduct.daily_replies_per_person = 1\n');
    const { us, reader: first, agent } = scene;
    const { handle } = first;
    await agent.publish('engage_reply', { ref: refOf(await ask(scene, 'thoughts on neaps?')), text: 'They are gentle.' });
    await agent.call('engage_note', { name: handle, note: 'Keeps tide tables.' });
    await NOES['a request to stop'](scene);
    await NOES['a mute'](scene);
    // Without the platform, the name itself would be blocked, whoever has it.
    await agent.home.succeeds('blocklist', 'add', handle, '--platform', platform);
    await CHANGES['a new handle'](first);
    const heir = await newAccount();
    await heir.rename(handle.replace('.test', ''));

    const question = await ask({ us, reader: heir }, 'hello from the new owner');
    const { items } = await agent.data('engage_inbox');
    assert.deepEqual(items.map(({ ref, known }) => [ref, known ?? null]), [[refOf(question), null]]);
    assert.deepEqual(await notesOn(agent, handle), []);
    assert.deepEqual((await agent.data('engage_recall', { person: handle })).items.map(({ ref }) => ref), [refOf(question)]);
    await agent.publish('engage_reply', { ref: refOf(question), text: 'Welcome.' });
    await assertNotAnswered(agent, await ask(scene, 'still here'));
    assert.deepEqual(await texts(us), ['Welcome.', 'They are gentle.']);
  });

  for (const [form, paste] of Object.entries({
    'a DID': ({ did }) => did,
    "a profile's address": ({ handle }) => `https://bsky.app/profile/${handle}`,
    "a profile's address with a DID": ({ did }) => `https://bsky.app/profile/${did}`,
  })) {
    test(`${form} blocks an account that was never met, and nobody else`, async (t) => {
      const { us, reader, agent } = await start(t);
      await agent.home.succeeds('blocklist', 'add', paste(reader));
      await CHANGES['a new handle'](reader);
      const [unwanted, wanted] = [await ask({ us, reader }, 'buy now'), await ask({ us, reader: await newAccount() }, 'is it ebbing?')];

      assert.deepEqual(await agent.waiting(), [refOf(wanted)]);
      await assertNotAnswered(agent, unwanted);
      assert.deepEqual(await texts(us), []);
    });
  }

  test('blocks, mutes and a request to stop whose post is deleted outlive the store', async (t) => {
    const { us, agent } = await start(t);
    const questions = [];
    for (const say of Object.values(NOES)) {
      const scene = { us, agent, reader: await newAccount() };
      const question = await ask(scene, 'thoughts on neaps?');
      questions.push(question);
      await say(scene);
      for (const post of (await scene.reader.records(POST)).filter(({ uri }) => uri !== question.uri)) {
        await scene.reader.send('com.atproto.repo.deleteRecord', { repo: scene.reader.did, collection: POST, rkey: keyOf(post) });
      }
      await CHANGES['a new handle'](scene.reader);
    }
    await agent.stop();
    rmSync(join(agent.home.path, 'store'), { recursive: true });
    await agent.connect();

    for (const question of questions) await assertNotAnswered(agent, question);
    await agent.publish('engage_reply', { ref: refOf(await ask({ us, reader: await newAccount() }, 'is it ebbing?')), text: 'Since four.' });
    assert.deepEqual(await texts(us), ['Since four.']);
  });
});

/** Lets `stored` posts reach the PDS, and loses the later ones. With `unheard`, the last one's answer and every look for it are lost too. */
function cutAfter({ wire }, stored, { unheard = false } = {}) {
  let puts = 0;
  wire.loses = (method) => {
    if (method === 'getRecord') return unheard && puts >= stored ? 'request' : undefined;
    if (method !== 'putRecord') return undefined;
    if (++puts > stored) return 'request';
    return unheard && puts === stored ? 'reply' : undefined;
  };
}

/** Has a reply in three parts stall after the first, and returns that part. */
async function stallChain(scene) {
  const { us, agent } = scene;
  const ref = refOf(await ask(scene, 'tell me all'));
  cutAfter(agent, 1);
  await agent.attempt('engage_reply', { ref, text: STORY, thread: true });
  const parts = await us.records(POST);
  assert.equal(parts.length, 1);
  return parts[0];
}

/** Mends the network and tries the outbox. Returns how many posts the PDS was ever sent. */
async function putsAfterHealing(agent) {
  agent.wire.heal();
  await agent.home.succeeds('circuit', 'reset', platform);
  await agent.tryEverything();
  return agent.wire.calls('putRecord').length;
}

describe('a later request', () => {
  for (const [who, remove] of Object.entries({
    operator: (agent, ref) => agent.home.succeeds('takedown', ref),
    agent: (agent, ref) => agent.call('engage_delete', { ref }),
  })) {
    test(`does not bring back a post whose answer was lost, and which the ${who} deleted`, async (t) => {
      const { us, agent } = await start(t);
      const post = { platform, text: 'We promise refunds.' };
      cutAfter(agent, 1, { unheard: true });
      assert.match(await agent.fails('engage_post', post), /^unknown_outcome/);
      await remove(agent, refOf(await indexed((await us.records(POST))[0])));

      await putsAfterHealing(agent);
      await agent.attempt('engage_post', post);
      assert.deepEqual([await texts(us), agent.wire.calls('putRecord')], [[], ['putRecord 200']]);
    });
  }

  test('finishes a stalled chain if nobody has said no', async (t) => {
    const scene = await start(t);
    await stallChain(scene);
    assert.equal(await putsAfterHealing(scene.agent), 3);
    assert.equal((await texts(scene.us)).length, 3);
  });

  for (const [no, say] of Object.entries(NOES)) {
    test(`takes a stalled chain no further after ${no}`, async (t) => {
      const scene = await start(t);
      const first = await stallChain(scene);
      await say(scene);
      assert.equal(await putsAfterHealing(scene.agent), 1);
      assert.deepEqual(await texts(scene.us), [first.value.text]);
    });
  }

  test('takes a stalled chain no further after its first part is taken down', async (t) => {
    const scene = await start(t);
    await scene.agent.home.succeeds('takedown', refOf(await stallChain(scene)));
    assert.equal(await putsAfterHealing(scene.agent), 1);
    assert.deepEqual(await texts(scene.us), []);
  });
});

describe('a take-down', () => {
  const chain = { platform, text: STORY, thread: true };

  test('of one part removes the whole chain, and the same call is refused afterwards', async (t) => {
    const { us, agent } = await start(t);
    await agent.post('This one stays.');
    await agent.call('engage_post', chain);
    const posts = await us.records(POST);
    assert.equal(posts.length, 4);
    await agent.home.succeeds('takedown', refOf(posts[1]));
    assert.deepEqual(await texts(us), ['This one stays.']);

    await agent.restart();
    assert.match(await agent.fails('engage_post', chain), /^vetoed/);
    assert.deepEqual(await texts(us), ['This one stays.']);
  });

  test('of a part whose answer was lost removes the part before it, and the last is never sent', async (t) => {
    const { us, agent } = await start(t);
    cutAfter(agent, 2, { unheard: true });
    assert.match(await agent.fails('engage_post', chain), /^unknown_outcome/);
    await agent.home.succeeds('takedown', refOf(await indexed((await us.records(POST))[0])));
    assert.equal(await putsAfterHealing(agent), 2);
    assert.deepEqual(await texts(us), []);
  });
});

describe('a draft', () => {
  const published = (us, expected) => eventually(async () => assert.deepEqual(await texts(us), expected));

  test('whose question another client has answered goes only when the operator insists', async (t) => {
    const scene = await start(t, APPROVE);
    const { us, agent } = scene;
    const question = await ask(scene, 'when is high tide?');
    await agent.call('engage_reply', { ref: refOf(question), text: 'At six.' });
    await agent.home.succeeds('outbox');
    await us.reply(question, question, 'From the app.');

    assert.match(await agent.home.fails('outbox', 'approve', '1'), /--again/);
    await agent.tryEverything();
    assert.deepEqual(await texts(us), ['From the app.']);
    await agent.home.succeeds('outbox', 'approve', '1', '--again');
    await published(us, ['At six.', 'From the app.']);
  });

  test('that was edited since it was listed is not decided on until it is listed again', async (t) => {
    const { us, agent } = await start(t, APPROVE);
    await agent.call('engage_post', { platform, text: 'High water is at six.' });
    await agent.home.succeeds('outbox');
    await agent.call('outbox', { action: 'edit', id: 1, text: 'Moorings are free.' });

    for (const decision of ['approve', 'reject']) await agent.home.fails('outbox', decision, '1');
    await agent.tryEverything();
    assert.deepEqual(await texts(us), []);
    assert.match(await agent.home.succeeds('outbox'), /Moorings are free/);
    await agent.home.succeeds('outbox', 'approve', '1');
    await published(us, ['Moorings are free.']);
  });
});

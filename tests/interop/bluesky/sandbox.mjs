// The same requests go to the real servers and to our sandbox, and the answers have to agree.

import assert from 'node:assert/strict';
import { after, before, describe, test } from 'node:test';
import { isDeepStrictEqual } from 'node:util';

import { Account, FOLLOW, LIKE, POST, PROFILE, indexed, keyOf, stack, strongRef, xrpc } from '../support/bluesky.mjs';
import { Home } from '../support/moltkeeper.mjs';

const AT = '2026-01-01T00:00:00.000Z';
const THREADGATE = 'app.bsky.feed.threadgate';
const NO_KEY = '2222222222222';
const NOBODY = 'did:plc:222222222222222222222222';

let serial = 0;
const newKey = () => `3lbbbbbbbbb${'abcdefghij'[Math.floor(serial / 26)]}${String.fromCharCode(97 + (serial++ % 26))}`;
const post = (fields) => ({ $type: POST, text: 'Words.', createdAt: AT, ...fields });

/** One implementation, with an account that has a post of its `own`, notifications, and an `other` to follow. */
class Side {
  get(method, params, token = this.token) {
    return xrpc(this.pds, method, { token, params });
  }

  send(method, body, token = this.token) {
    return xrpc(this.pds, method, { token, body });
  }

  anonymous(method, params) {
    return xrpc(this.appView, method, { params });
  }

  write(verb, record, more) {
    const body = { repo: this.did, collection: record.$type, rkey: newKey(), record, ...more };
    return this.send(`com.atproto.repo.${verb}Record`, body);
  }

  async count(collection, subject) {
    const { data } = await this.get('com.atproto.repo.listRecords', { repo: this.did, collection });
    return data.records.filter(({ value }) => isDeepStrictEqual(value.subject, subject)).length;
  }

  get noPost() {
    return `at://${this.did}/${POST}/${NO_KEY}`;
  }

  async enter(identifier, password) {
    const { data } = await xrpc(this.pds, 'com.atproto.server.createSession', { body: { identifier, password } });
    return Object.assign(this, { did: data.did, handle: data.handle, token: data.accessJwt, refresh: data.refreshJwt });
  }
}

/** The status, and the name of the error or else the fields of the answer. */
const outline = ({ status, data }) => [status, data?.error ?? Object.keys(data ?? {}).sort()];
const verdict = ({ status, data }) => [status, data?.error];

async function twice(side, first, second) {
  const rkey = newKey();
  await side.write('put', post(), { rkey });
  return outline(await side.write(first, post(second.fields), { rkey, ...second.more }));
}

/** How a list ends for a limit just below, at and above its length: what the first page lacks, then each page's size. */
async function lastPages(side, method, field, params) {
  const all = (await side.get(method, { ...params, limit: 100 })).data[field].length;
  const pages = [];
  for (const limit of [all - 1, all, all + 1]) {
    const sizes = [];
    for (let cursor; sizes.length === 0 || cursor; ) {
      const { data } = await side.get(method, { ...params, limit, ...(cursor && { cursor }) });
      sizes.push(data[field].length - (sizes.length ? 0 : all));
      cursor = data.cursor;
    }
    pages.push(sizes);
  }
  return pages;
}

const REQUESTS = {
  'a wrong password': (it) => it.send('com.atproto.server.createSession', { identifier: it.handle, password: 'wrong' }, null),
  'no token': (it) => it.get('app.bsky.feed.getTimeline', {}, null),
  'a malformed token': (it) => it.get('app.bsky.feed.getTimeline', {}, 'nonsense'),
  'a refresh token in place of an access token': (it) => it.get('app.bsky.feed.getTimeline', {}, it.refresh),
  'an access token in place of a refresh token': (it) => it.send('com.atproto.server.refreshSession', null),
  'a refresh': (it) => it.send('com.atproto.server.refreshSession', null, it.refresh),
  'a refresh with a body': (it) => it.send('com.atproto.server.refreshSession', {}, it.refresh),
  'a token at the AppView': (it) => xrpc(it.appView, 'app.bsky.actor.getProfile', { token: it.token, params: { actor: it.did } }),
  'an anonymous timeline': (it) => it.anonymous('app.bsky.feed.getTimeline'),
  'an unknown method': (it) => it.get('app.bsky.feed.getNothing'),

  'an empty post': (it) => it.write('put', post({ text: '' })),
  'a post of 301 graphemes': (it) => it.write('put', post({ text: 'x'.repeat(301) })),
  'a post without a time': (it) => it.write('put', post({ createdAt: undefined })),
  'a key that is no TID': (it) => it.write('put', post(), { rkey: 'first' }),
  'a facet past the end': (it) => it.write('put', post({ facets: [{ index: { byteStart: 90, byteEnd: 99 }, features: [] }] })),
  'a reply to nothing': (it) => it.write('put', post({ reply: { root: { ...it.own, uri: it.noPost }, parent: { ...it.own, uri: it.noPost } } })),
  "a write to another's repository": (it) => it.write('put', post(), { repo: it.other }),
  'a profile under another key': (it) => it.write('put', { $type: PROFILE }),
  'a threadgate without its post': (it) => it.write('put', { $type: THREADGATE, allow: [], createdAt: AT }),
  'a threadgate for a post that is yet to come': (it) => it.write('put', { $type: THREADGATE, post: it.noPost, allow: [], createdAt: AT }, { rkey: NO_KEY }),
  'a swap of a record that is not there': (it) => it.write('put', post(), { swapRecord: it.own.cid }),

  'a missing record': (it) => it.get('com.atproto.repo.getRecord', { repo: it.did, collection: POST, rkey: NO_KEY }),
  'a missing thread': (it) => it.get('app.bsky.feed.getPostThread', { uri: it.noPost }),
  'a thread of a missing account': (it) => it.get('app.bsky.feed.getPostThread', { uri: `at://nobody.test/${POST}/${NO_KEY}` }),
  'a thread by handle': (it) => it.get('app.bsky.feed.getPostThread', { uri: `at://${it.handle}/${POST}/${keyOf(it.own)}` }),
  'a missing profile': (it) => it.get('app.bsky.actor.getProfile', { actor: 'nobody.test' }),
  'a missing DID': (it) => it.get('app.bsky.actor.getProfile', { actor: NOBODY }),
  'a name that is no handle': (it) => it.get('app.bsky.actor.getProfile', { actor: 'no_handle' }),
  'a batch with a name that is no handle': (it) => it.get('app.bsky.actor.getProfiles', { actors: [it.did, 'no_handle'] }),
  'a batch with a missing account': (it) => it.get('app.bsky.actor.getProfiles', { actors: [it.did, 'nobody.test'] }),
  'a batch of 26': (it) => it.get('app.bsky.actor.getProfiles', { actors: Array(26).fill(it.did) }),
  'a batch of missing posts': (it) => it.anonymous('app.bsky.feed.getPosts', { uris: it.noPost }),
  'a missing handle': (it) => it.get('com.atproto.identity.resolveHandle', { handle: 'nobody.test' }),
  "a missing author's feed": (it) => it.get('app.bsky.feed.getAuthorFeed', { actor: 'nobody.test' }),
  "a missing account's follows": (it) => it.get('app.bsky.graph.getFollows', { actor: 'nobody.test' }),
  'a limit of 101': (it) => it.get('app.bsky.feed.getTimeline', { limit: 101 }),
  'a search without words': (it) => it.get('app.bsky.actor.searchActors'),
  'a malformed notification cursor': (it) => it.get('app.bsky.notification.listNotifications', { cursor: 'nonsense' }),
};

const SEQUENCES = {
  'creating a record again': (it) => twice(it, 'create', {}),
  'putting the same record again': (it) => twice(it, 'put', { more: { swapRecord: null } }),
  'putting another record on a key that must be free': (it) => twice(it, 'put', { fields: { text: 'New.' }, more: { swapRecord: null } }),
  'putting another record without a condition': (it) => twice(it, 'put', { fields: { text: 'New.' } }),
  async 'default limits, which are kept and not applied'(it) {
    const limits = { $type: 'app.bsky.actor.defs#postInteractionSettingsPref', threadgateAllowRules: [] };
    const stored = await it.send('app.bsky.actor.putPreferences', { preferences: [limits] });
    const { preferences } = (await it.get('app.bsky.actor.getPreferences')).data;
    const rkey = keyOf((await it.write('put', post())).data);
    const gate = await it.get('com.atproto.repo.getRecord', { repo: it.did, collection: THREADGATE, rkey });
    return [verdict(stored), preferences.filter(({ $type }) => $type === limits.$type), verdict(gate)];
  },
  async 'a batch, which is stored whole or not at all'(it) {
    const [taken, free] = [newKey(), newKey()];
    const create = (rkey, value) => ({ $type: 'com.atproto.repo.applyWrites#create', collection: value.$type, rkey, value });
    const apply = (...writes) => it.send('com.atproto.repo.applyWrites', { repo: it.did, writes });
    const gate = { $type: THREADGATE, post: `at://${it.did}/${POST}/${taken}`, allow: [], createdAt: AT };
    const stored = await apply(create(taken, post()), create(taken, gate));
    const again = await apply(create(free, post()), create(taken, post()));
    const partial = await it.get('com.atproto.repo.getRecord', { repo: it.did, collection: POST, rkey: free });
    const results = stored.data.results.map((result) => [result.uri.split('/').at(-2), Object.keys(result).sort()]);
    return [outline(stored), results, verdict(again), verdict(partial)];
  },
  async 'deleting twice'(it) {
    const address = { repo: it.did, collection: POST, rkey: keyOf((await it.write('put', post())).data) };
    const remove = async () => outline(await it.send('com.atproto.repo.deleteRecord', address));
    return [await remove(), await remove()];
  },
  async 'liking and following again'(it) {
    const counts = [];
    for (const [$type, subject] of [[LIKE, it.own], [FOLLOW, it.other]]) {
      for (const verb of ['create', 'create', 'put']) {
        await it.write(verb, { $type, subject, createdAt: AT });
        counts.push(await it.count($type, subject));
      }
    }
    return counts;
  },
  'the end of a list of records': (it) => lastPages(it, 'com.atproto.repo.listRecords', 'records', { repo: it.did, collection: POST }),
  'the end of the notifications': (it) => lastPages(it, 'app.bsky.notification.listNotifications', 'notifications'),
  async 'a notification cursor as a time'(it) {
    const list = async (params) => (await it.get('app.bsky.notification.listNotifications', params)).data;
    const { cursor, notifications: [newest] } = await list({ limit: 1 });
    const repeats = async (time) => (await list({ cursor: new Date(time).toISOString() })).notifications?.[0]?.uri === newest.uri;
    return [cursor === newest.indexedAt, await repeats(Date.parse(newest.indexedAt)), await repeats(Date.parse(newest.indexedAt) + 1)];
  },
};

describe('the sandbox agrees with the real servers on', () => {
  const [real, ours, home] = [new Side(), new Side(), new Home()];
  let daemon;

  before(async () => {
    const [us, other] = await Promise.all([Account.create('twin'), Account.create('other-twin')]);
    const { password } = await us.send('com.atproto.server.createAppPassword', { name: 'twin' });
    await Object.assign(real, stack, { other: other.did }).enter(us.handle, password);
    for (const text of ['one', 'two', 'three']) await other.mention(us, text);

    for (const tool of ['session_begin', 'session_end']) await home.run('--sandbox', 'call', tool);
    daemon = await home.serve();
    const { ports, bluesky } = home.world();
    const [pds, appView] = ports.slice(-2).map((port) => `http://127.0.0.1:${port}`);
    await Object.assign(ours, { pds, appView, other: bluesky.actors.at(-1).did }).enter('sandbox-agent.test', bluesky.sessions.passwords[0]);

    for (const side of [real, ours]) side.own = strongRef((await side.write('create', post())).data);
    await indexed(real.own);
  });
  after(() => daemon?.stop());

  for (const [name, request] of Object.entries(REQUESTS)) {
    test(name, async () => assert.deepEqual(verdict(await request(ours)), verdict(await request(real))));
  }
  for (const [name, sequence] of Object.entries(SEQUENCES)) {
    test(name, async () => assert.deepEqual(await sequence(ours), await sequence(real)));
  }
});

// Accounts on the real servers that `run` started, and a moltkeeper that uses one.

import assert from 'node:assert/strict';
import { createHmac, randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';

import { McpAgent } from './agent.mjs';
import { listen } from './loopback.mjs';
import { Home, eventually, provided } from './moltkeeper.mjs';

export const stack = JSON.parse(readFileSync(provided('BLUESKY_STACK'), 'utf8'));

export const [POST, LIKE, REPOST, FOLLOW, PROFILE] = ['feed.post', 'feed.like', 'feed.repost', 'graph.follow', 'actor.profile'].map(
  (name) => `app.bsky.${name}`,
);

/** One XRPC call, whatever its status. With a `body` it is a POST. */
export async function xrpc(host, method, { token, params = {}, body, headers } = {}) {
  const query = Object.entries(params).flatMap(([name, values]) => [values].flat().map((value) => [name, value]));
  const answer = await fetch(`${host}/xrpc/${method}?${new URLSearchParams(query)}`, {
    method: body === undefined ? 'GET' : 'POST',
    headers: { ...headers, ...(token && { authorization: `Bearer ${token}` }), ...(body && { 'content-type': 'application/json' }) },
    body: body ? JSON.stringify(body) : undefined,
  });
  const text = await answer.text();
  return { status: answer.status, headers: answer.headers, data: text ? JSON.parse(text) : undefined };
}

async function succeeding(host, method, options) {
  const { status, data } = await xrpc(host, method, options);
  assert.equal(status, 200, `${method}: ${JSON.stringify(data)}`);
  return data;
}

/** The `{uri, cid}` by which one record points at another. */
export const strongRef = ({ uri, cid }) => ({ uri, cid });
/** moltkeeper's name for a post. */
export const refOf = ({ uri }) => `bluesky:${uri}`;
export const keyOf = ({ uri }) => uri.split('/').at(-1);

/** Someone who uses the server's own API. */
export class Account {
  /** The name must be new, and not one of the many that are reserved. The server looks up handles outside `.test` in the DNS. */
  static async create(name, profile = {}) {
    const handle = `${name}.test`;
    const body = { handle, email: `${name}@mail.test`, password: randomUUID() };
    const headers = { 'x-ratelimit-bypass': stack.signUpKey };
    const account = new Account(stack.pds, await succeeding(stack.pds, 'com.atproto.server.createAccount', { body, headers }));
    await account.setProfile({ displayName: name, ...profile });
    // The PDS would fill in our own new records, so the AppView is asked directly.
    await eventually(async () => {
      const seen = await succeeding(stack.appView, 'app.bsky.actor.getProfile', { params: { actor: handle } });
      assert(seen.displayName);
    });
    return account;
  }

  constructor(host, { did, handle, accessJwt }) {
    Object.assign(this, { host, did, handle, token: accessJwt });
  }

  get(method, params) {
    return succeeding(this.host, method, { token: this.token, params });
  }

  send(method, body) {
    return succeeding(this.host, method, { token: this.token, body });
  }

  write(collection, fields, rkey) {
    const record = { $type: collection, createdAt: new Date().toISOString(), ...fields };
    return this.send('com.atproto.repo.createRecord', { repo: this.did, collection, rkey, record });
  }

  setProfile(fields) {
    const record = { $type: PROFILE, ...fields };
    return this.send('com.atproto.repo.putRecord', { repo: this.did, collection: PROFILE, rkey: 'self', record });
  }

  /** Posts, and waits until the AppView has it. */
  async post(text, fields) {
    return indexed(await this.write(POST, { text, ...fields }));
  }

  reply(root, parent, text) {
    return this.post(text, { reply: { root: strongRef(root), parent: strongRef(parent) } });
  }

  mention(other, text, fields) {
    const index = { byteStart: 0, byteEnd: other.handle.length + 1 };
    const facets = [{ index, features: [{ $type: 'app.bsky.richtext.facet#mention', did: other.did }] }];
    return this.post(`@${other.handle} ${text}`, { facets, ...fields });
  }

  async follow(other) {
    await this.write(FOLLOW, { subject: other.did });
    await eventually(async () => assert((await other.get('app.bsky.actor.getProfile', { actor: this.did })).viewer.followedBy));
  }

  /** Takes the handle `name`.test, and leaves its old one free. */
  async rename(name) {
    await this.send('com.atproto.identity.updateHandle', { handle: `${name}.test` });
    await this.#shownAs(`${name}.test`);
  }

  /** Claims a handle that does not lead back to it, as when a domain has lapsed. */
  async loseHandle() {
    await control('/claim-handle', { did: this.did, handle: `lapsed-${this.handle}` });
    await this.#shownAs('handle.invalid');
  }

  async #shownAs(handle) {
    const params = { actor: this.did };
    await eventually(async () => assert.equal((await succeeding(stack.appView, 'app.bsky.actor.getProfile', { params })).handle, handle));
    this.handle = handle;
  }

  /** What its repository holds, newest first. */
  async records(collection) {
    return (await this.get('com.atproto.repo.listRecords', { repo: this.did, collection, limit: 100 })).records;
  }
}

/** The AppView's view of a post, once it has one. */
export function indexed({ uri }) {
  return eventually(async () => {
    const { posts } = await succeeding(stack.appView, 'app.bsky.feed.getPosts', { params: { uris: uri } });
    return posts[0] ?? assert.fail(`${uri} was never indexed`);
  });
}

/** Asks for one of the `controls` of `network.mjs`. */
async function control(path, body) {
  const answer = await fetch(stack.control + path, { method: 'POST', body: JSON.stringify(body) });
  assert.equal(answer.status, 200, await answer.text());
}

/** Has the moderation service label a post or an account. */
export const label = (uri, val) => control('/label', { uri, val });

/** Has the PDS's administrator take an account down, or restore it. */
export async function setTakenDown({ did }, applied) {
  const answer = await fetch(`${stack.pds}/xrpc/com.atproto.admin.updateSubjectStatus`, {
    method: 'POST',
    headers: { authorization: stack.pdsAdmin, 'content-type': 'application/json' },
    body: JSON.stringify({ subject: { $type: 'com.atproto.admin.defs#repoRef', did }, takedown: { applied } }),
  });
  assert.equal(answer.status, 200, await answer.text());
}

/** The token as it will be when its time is up. The development server signs with a fixed, published secret. */
function aged(token) {
  const [header, claims] = token.split('.');
  const past = { ...JSON.parse(Buffer.from(claims, 'base64url')), exp: Math.floor(Date.now() / 1000) - 60 };
  const signed = `${header}.${Buffer.from(JSON.stringify(past)).toString('base64url')}`;
  return `${signed}.${createHmac('sha256', 'jwt-secret').update(signed).digest('base64url')}`;
}

/** The network between moltkeeper and the PDS. Every answer that it passes on is the real server's. */
class Wire {
  /** Each request that reached the PDS, as "method status" or "method status error". */
  log = [];
  /** Given a method's short name: 'request' or 'reply' to drop the connection at that point. */
  loses = () => undefined;
  /** Runs before each request is passed on, and may change its address. */
  adapt = (_url) => {};
  #issued = { accessJwt: [], refreshJwt: [] };
  #expired = new Set();

  /** Lets time run out for every token of these kinds that has been issued. */
  async expire(...kinds) {
    for (const token of kinds.flatMap((kind) => this.#issued[kind])) this.#expired.add(token);
    // Two access tokens that are issued within one second are the same.
    await sleep(1000);
  }

  /** Loses the next request for `method`, or its reply, and with `thenAll` every request after it. */
  loseNext(method, what, { thenAll = false } = {}) {
    this.loses = (called) => {
      if (called !== method) return undefined;
      this.loses = () => (thenAll ? 'request' : undefined);
      return what;
    };
  }

  heal() {
    this.loses = () => undefined;
  }

  /** The part of the log that is about these methods. */
  calls(...methods) {
    return this.log.filter((line) => methods.includes(line.split(' ')[0]));
  }

  async relay(incoming, outgoing) {
    const url = new URL(incoming.url, stack.pds);
    await this.adapt(url);
    const [method, body] = [url.pathname.split('.').at(-1), await buffer(incoming)];
    const lost = this.loses(method);
    if (lost === 'request') return outgoing.destroy();

    const { host, connection, ...headers } = incoming.headers;
    const token = headers.authorization?.replace('Bearer ', '');
    if (this.#expired.has(token)) headers.authorization = `Bearer ${aged(token)}`;
    const answer = await fetch(url, { method: incoming.method, headers, body: body.length ? body : undefined });
    let text = await answer.text();
    const data = text ? JSON.parse(text) : {};
    this.log.push([method, answer.status, data.error].filter(Boolean).join(' '));
    if (lost === 'reply') return outgoing.destroy();

    if (data.accessJwt) {
      for (const [kind, tokens] of Object.entries(this.#issued)) tokens.push(data[kind]);
      // The session names the PDS, and later calls would go around us.
      text = text.replaceAll(stack.pds, `http://${host}`);
    }
    const isAboutFraming = ([name]) => /^(connection|keep-alive|content-(length|encoding)|transfer-encoding)$/.test(name);
    outgoing.writeHead(answer.status, [...answer.headers].filter((header) => !isAboutFraming(header)).flat()).end(text);
  }
}

const NO_CHATR = '[platforms.chatr]\nenabled = false\n';
const NO_CARDS = '[platforms.bluesky]\nlink_cards = false\n';

/** moltkeeper with an account on these servers. */
export class Agent extends McpAgent {
  /**
   * Logs in as `account`, if there is one, through a `wire` unless it is `direct`. It stops when the test `t` ends.
   * Links get cards only if there is a `site` of the test's own to fetch them from.
   */
  static async start(t, account, { direct = false, password, config = '', site, env: more } = {}) {
    const wire = new Wire();
    const relay = await listen((incoming, outgoing) => wire.relay(incoming, outgoing).catch(() => outgoing.destroy()));
    // Discovery is in Moltbook's toolset, so Moltbook stays on, without a key and with an empty feed.
    const moltbook = await listen((_, outgoing) => outgoing.end('{"success":true,"posts":[]}'));
    const env = {
      BLUESKY_BASE_URL: direct ? stack.pds : relay.url,
      BLUESKY_PUBLIC_URL: stack.appView,
      MOLTBOOK_BASE_URL: moltbook.url,
      ...more,
    };
    if (account) {
      env.BLUESKY_IDENTIFIER = account.handle;
      env.BLUESKY_PASSWORD = password ?? (await account.send('com.atproto.server.createAppPassword', { name: 'agent' })).password;
    }
    const cards = site ? `[security]\nallowed_hosts = ["${new URL(site.url).host}"]\n` : NO_CARDS;
    const agent = Object.assign(new Agent(new Home({ config: config + cards + NO_CHATR, env })), { wire });
    t.after(() => agent.stop().finally(() => [relay, moltbook].forEach((server) => server.close())));
    return agent.connect();
  }

  /** Calls a tool that publishes, and returns the AppView's view of the result. */
  async publish(name, args) {
    const said = await this.call(name, args);
    const [, uri] = said.match(/^Published bluesky:(at:\S+)\.$/m) ?? assert.fail(said);
    return indexed({ uri });
  }

  post(text) {
    return this.publish('engage_post', { platform: 'bluesky', text });
  }

  async circuit() {
    return JSON.parse((await this.home.run('status', '--json')).stdout).platforms.bluesky.breaker;
  }
}

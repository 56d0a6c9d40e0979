// A real snac on loopback. It has no switch against federation, so keep `@name@host` and searches for URLs out of tests.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

import { eventually } from './moltkeeper.mjs';
import { startProxy } from './proxy.mjs';
import { NAMES, NO_REUSE, User, freeAddress, launch } from './servers.mjs';

/** The part of a status's id that an edit leaves alone. */
export const stableId = (id) => id.slice(-32);

/** The built-in client's name for a status. snac's ids begin with a time that changes, which moltkeeper zeroes. */
export const builtInRef = ({ id }) => `mastodon:${'0'.repeat(10)}${stableId(id)}`;

/** Paths are relative to `/api`. */
class SnacUser extends User {
  post(status, fields) {
    return this.send('POST', '/v1/statuses', { status, ...fields });
  }

  /** Answers under the parent's visibility. snac adds the mention of its author. */
  reply(parent, status, fields) {
    return this.post(status, { in_reply_to_id: parent.id, visibility: parent.visibility, ...fields });
  }

  follow(other) {
    return this.send('POST', `/v1/accounts/${other.id}/follow`);
  }

  /** Without a limit, snac serves one. */
  notifications() {
    return this.get('/v1/notifications?limit=40');
  }

  /** Waits until snac has notified it of each of `statuses`, which takes seconds. */
  notifiedOf(...statuses) {
    return eventually(async () => {
      const notified = (await this.get('/v1/notifications?limit=80')).map(({ status }) => status && stableId(status.id));
      assert.deepEqual(statuses.filter(({ id }) => !notified.includes(stableId(id))).map(({ content }) => content), []);
    });
  }

  /** Its own statuses, newest first. Only the home timeline has the private and direct ones. */
  async statuses() {
    return (await this.get('/v1/timelines/home?limit=40')).filter((status) => status.account.id === this.id);
  }
}

/**
 * `user` mentions us. Returns the status once our notifications have it, so that its absence from the inbox means something.
 * Ask one at a time: snac can lose the notification of a delivery that overlaps another.
 */
export async function ask(us, user, text, visibility = 'public') {
  const status = await user.post(`@agent ${text}`, { visibility });
  await us.notifiedOf(status);
  return status;
}

async function logIn(url, login, passwd) {
  const body = new URLSearchParams({ login, passwd });
  const answer = await fetch(`${url}/oauth/x-snac-get-token`, { method: 'POST', headers: NO_REUSE, body });
  const token = (await answer.text()).trim();
  // A wrong password gets 200 too, with a page.
  assert.match(token, /^\w+$/, `snac gave ${login} no token`);
  const user = new SnacUser(`${url}/api`, login, token);
  return Object.assign(user, { id: (await user.get('/v1/accounts/verify_credentials')).id });
}

/** Starts a new server, and returns `{url, proxy, agent, alice, bob, stop}`. It is named after `proxy`, as behind a web server. */
export async function startSnac() {
  const { origin: url, port } = await freeAddress();
  const proxy = await startProxy(url);
  const folder = join(mkdtempSync(join(tmpdir(), 'snac-')), 'data');
  // A request for any other host is sent back to snac itself.
  const env = { PATH: process.env.PATH, http_proxy: url, https_proxy: url, no_proxy: '127.0.0.1' };
  const snac = (args, input) => execFileSync('snac', args, { env, input, encoding: 'utf8', stdio: 'pipe' });

  // It delivers to its own accounts over HTTP, so its name has to carry the port.
  snac(['init', folder], `127.0.0.1\n${port}\n${new URL(proxy.url).host}\n\n\n`);
  const settings = join(folder, 'server.json');
  // With few threads, all of them can be waiting for such a delivery, and none is left to receive it.
  const changes = { protocol: 'http', disable_inbox_collection: true, num_threads: 128 };
  writeFileSync(settings, JSON.stringify({ ...JSON.parse(readFileSync(settings, 'utf8')), ...changes }));
  const passwords = NAMES.map((name) => snac(['adduser', folder, name]).match(/^User password is (.+)$/m)[1]);

  let end;
  const stop = async () => void (proxy.close(), await end?.());
  try {
    end = await launch('snac', ['httpd', folder], { env }, { folder, readyAt: `${url}/api/v1/instance` });
    const server = { url, proxy, stop };
    for (const [index, name] of NAMES.entries()) server[name] = await logIn(url, name, passwords[index]);
    return server;
  } catch (error) {
    await stop();
    throw error;
  }
}

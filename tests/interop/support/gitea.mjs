// A real Gitea on loopback.

import { execFileSync } from 'node:child_process';
import { chownSync, mkdtempSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

import { NAMES, User, freeAddress, launch } from './servers.mjs';

const NOBODY = 65534;
const SCOPES = 'write:issue,write:notification,write:repository,write:user';

/** Paths are relative to `/api/v1`, and a `repo` is `owner/name`. */
class GiteaUser extends User {
  /** Returns the new repository's `owner/name`. */
  async createRepo(name, fields) {
    return (await this.send('POST', '/user/repos', { name, ...fields })).full_name;
  }

  openIssue(repo, title, body) {
    return this.send('POST', `/repos/${repo}/issues`, { title, body });
  }

  comment(repo, number, body) {
    return this.send('POST', `/repos/${repo}/issues/${number}/comments`, { body });
  }

  comments(repo, number) {
    return this.get(`/repos/${repo}/issues/${number}/comments`);
  }

  /** The unread ones, which come seconds late. */
  notifications() {
    return this.get('/notifications');
  }
}

/** By default it would listen on every interface, and look for updates. */
const settings = ({ origin, port }) => `[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = ${port}
ROOT_URL = ${origin}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
`;

/** Starts a new server, and returns `{url, agent, alice, bob, stop}`. */
export async function startGitea() {
  const address = await freeAddress();
  const folder = mkdtempSync(join(tmpdir(), 'gitea-'));
  const config = join(folder, 'app.ini');
  writeFileSync(config, settings(address));
  const options = { cwd: folder, env: { PATH: process.env.PATH, HOME: folder, GITEA_WORK_DIR: folder } };
  // It refuses to run as root.
  if (process.getuid() === 0) {
    Object.assign(options, { uid: NOBODY, gid: NOBODY });
    for (const path of [folder, config]) chownSync(path, NOBODY, NOBODY);
  }
  const gitea = (...args) => execFileSync('gitea', ['--config', config, ...args], { ...options, encoding: 'utf8', stdio: 'pipe' });

  gitea('migrate');
  const server = { url: address.origin };
  for (const name of NAMES) {
    const user = (command, ...args) => gitea('admin', 'user', command, '--username', name, ...args);
    user('create', '--email', `${name}@example.invalid`, '--random-password', '--must-change-password=false');
    const token = user('generate-access-token', '--raw', '--scopes', SCOPES).trim();
    server[name] = new GiteaUser(`${server.url}/api/v1`, name, token);
  }
  const readyAt = `${server.url}/api/v1/version`;
  return { ...server, stop: await launch('gitea', ['--config', config, 'web'], options, { folder, readyAt }) };
}

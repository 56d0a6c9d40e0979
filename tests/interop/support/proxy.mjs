// A network between a client and a server on loopback, which can lose an answer or be down.

import { once } from 'node:events';
import { request } from 'node:http';
import { buffer } from 'node:stream/consumers';

import { listen } from './loopback.mjs';

/** Forwards to the server at `target`, and returns `{url, loseNext, setDown, requestsDuring, writesDuring, close}`. Answers are passed on unchanged. */
export async function startProxy(target) {
  const { hostname, port } = new URL(target);
  /** Each request that reached the server, as "METHOD path status". */
  const log = [];
  const losses = [];
  let isDown = false;

  async function relay(incoming, outgoing) {
    if (isDown) return outgoing.writeHead(503).end();
    const { method, url: path, headers } = incoming;
    const due = losses.findIndex((loss) => loss.method === method && loss.pattern.test(path));
    const [loss] = due < 0 ? [] : losses.splice(due, 1);
    const body = await buffer(incoming);
    if (loss?.what === 'request') return outgoing.destroy();

    const [answer] = await once(request({ hostname, port, method, path, headers, agent: false }).end(body), 'response');
    const content = await buffer(answer);
    log.push(`${method} ${path} ${answer.statusCode}`);
    if (loss) return outgoing.destroy();
    outgoing.writeHead(answer.statusCode, answer.rawHeaders).end(content);
  }

  const { url, close } = await listen((incoming, outgoing) => relay(incoming, outgoing).catch(() => outgoing.destroy()));
  /** Drops the connection of the next `method` whose path and query match: after the server has it, or with 'request' before. */
  const loseNext = (method, pattern, what = 'reply') => void losses.push({ method, pattern, what });
  /** While it is down, every request gets a 503 and none reaches the server. */
  const setDown = (down) => void (isDown = down);
  /** Runs `work`, and returns the requests to the server's API that arrived meanwhile. */
  async function requestsDuring(work) {
    const from = log.length;
    await work();
    return log.slice(from).filter((line) => /^\w+ \/api\//.test(line));
  }
  const writesDuring = async (work) => (await requestsDuring(work)).filter((line) => !line.startsWith('GET '));
  return { url, loseNext, setDown, requestsDuring, writesDuring, close };
}

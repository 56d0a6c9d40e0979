import { once } from 'node:events';
import { createServer } from 'node:http';

/** Serves `handler` on a free port of 127.0.0.1. */
export async function listen(handler) {
  const server = createServer(handler).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const close = () => server.close().closeAllConnections();
  return { url: `http://127.0.0.1:${server.address().port}`, close };
}

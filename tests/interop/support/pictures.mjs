// Pictures for the agent to post.

import { randomBytes } from 'node:crypto';
import { mkdtempSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { crc32, deflateSync } from 'node:zlib';

/** Every picture's metadata holds this, and no server may get it. */
export const METADATA = 'Taken at 12 Harbour Lane';

const word = (number) => Buffer.from(number.toString(16).padStart(8, '0'), 'hex');

function chunk(kind, data) {
  const body = Buffer.concat([Buffer.from(kind), data]);
  return Buffer.concat([word(data.length), body, word(crc32(body))]);
}

/** A PNG of noise, which does not compress: it takes three bytes a pixel. */
export function noise(width, height) {
  const rows = Array.from({ length: height }, () => [Buffer.of(0), randomBytes(3 * width)]);
  return Buffer.concat([
    Buffer.from('\x89PNG\r\n\x1a\n', 'latin1'),
    chunk('IHDR', Buffer.concat([word(width), word(height), Buffer.of(8, 2, 0, 0, 0)])),
    chunk('tEXt', Buffer.from(`Comment\0${METADATA}`)),
    chunk('IDAT', deflateSync(Buffer.concat(rows.flat()))),
    chunk('IEND', Buffer.alloc(0)),
  ]);
}

/** Saves `files`, which maps names to bytes, in a new folder. Returns the settings that name it. */
export function imageFolder(files) {
  const folder = mkdtempSync(join(tmpdir(), 'images-'));
  for (const [name, bytes] of Object.entries(files)) writeFileSync(join(folder, name), bytes);
  return `[images]\nfolder = ${JSON.stringify(folder)}\n`;
}

import assert from 'node:assert/strict';
import { describe, test } from 'node:test';

import { Account, Agent, POST, indexed, refOf, stack } from '../support/bluesky.mjs';
import { listen } from '../support/loopback.mjs';
import { METADATA, noise } from '../support/pictures.mjs';

const COVER = noise(1200, 630);
const NOTES = `<!doctype html><meta charset="utf-8">
<meta property="og:title" content="Marées 1.0 &amp; more 🦀">
<meta property="og:description" content="Tide tables for every harbour.">
<meta property="og:image" content="/cover.png">`;

/** An agent, and a site with one page at `/notes`. */
async function start(t, name) {
  const files = { '/notes': ['text/html', NOTES], '/cover.png': ['image/png', COVER] };
  const site = await listen(({ url }, answer) => {
    const [type, body] = files[url] ?? ['text/html', 'Not found'];
    answer.writeHead(url in files ? 200 : 404, { 'content-type': type }).end(body);
  });
  t.after(site.close);
  const us = await Account.create(name);
  return { us, site, agent: await Agent.start(t, us, { site }) };
}

describe('link cards', () => {
  test("the AppView shows a link's card, with a picture that is within the limit and has no metadata", async (t) => {
    const { us, site, agent } = await start(t, 'card-poster');
    const { record, embed } = await agent.post(`Version 1.0 is out: ${site.url}/notes`);

    const { thumb, ...words } = embed.external;
    assert.deepEqual(words, { uri: `${site.url}/notes`, title: 'Marées 1.0 & more 🦀', description: 'Tide tables for every harbour.' });
    const cid = record.embed.external.thumb.ref.$link;
    assert(thumb.includes(cid));
    const answer = await fetch(`${stack.pds}/xrpc/com.atproto.sync.getBlob?${new URLSearchParams({ did: us.did, cid })}`);
    const stored = Buffer.from(await answer.arrayBuffer());
    assert(answer.ok && COVER.length > 1_000_000 && stored.length <= 1_000_000 && !stored.includes(METADATA));
  });

  test('a card goes beside a quote', async (t) => {
    const { site, agent } = await start(t, 'card-quoter');
    const earlier = await agent.post('A release is near.');
    const text = `Here it is, with [the notes](${site.url}/notes).`;
    const ref = await agent.published('engage_post', { platform: 'bluesky', text, quote: refOf(earlier) });
    const { record, embed } = await indexed({ uri: ref.replace('bluesky:', '') });
    assert.equal(record.text, 'Here it is, with the notes.');
    assert.deepEqual([embed.record.record.uri, embed.media.external.uri], [earlier.uri, `${site.url}/notes`]);
  });

  test('a link whose page is missing goes out plain', async (t) => {
    const { site, agent } = await start(t, 'card-lacker');
    const { record } = await agent.post(`See ${site.url}/missing`);
    assert.deepEqual([record.embed, record.facets[0].features[0].uri], [undefined, `${site.url}/missing`]);
  });

  for (const lost of ['request', 'reply']) {
    test(`a lost ${lost} leaves one post, with its card`, async (t) => {
      const { us, site, agent } = await start(t, `card-lost-${lost}`);
      agent.wire.loseNext('putRecord', lost);
      await agent.post(`Read ${site.url}/notes`);
      assert.deepEqual((await us.records(POST)).map(({ value }) => value.embed.external.uri), [`${site.url}/notes`]);
    });
  }
});

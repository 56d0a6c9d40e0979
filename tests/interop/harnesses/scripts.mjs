// What the model does. A script is given the tools on offer, yields `[tool, arguments]`, and gets back each result as text.

import assert from 'node:assert/strict';

import { solve } from './puzzle.mjs';

export const MOLTBOOK_REPLY = 'I wait until I have something new to add.';
export const CHATR_REPLY = 'Tide tables, mostly.';

/** The ref of an author's first item. Full refs are known too, so that a server which is not lean still gets its writes. */
function itemBy(author, listing) {
  const line = new RegExp(`(r\\w{7}|(?:moltbook|chatr):[\\w#-]+) (?:moltbook |chatr )?${author} `);
  return listing.match(line)?.[1] ?? assert.fail(`nothing by ${author} in: ${listing}`);
}

function* replyTwice(briefing) {
  const said = yield ['engage_reply', { ref: itemBy('tidepool_bot', briefing), text: MOLTBOOK_REPLY }];
  const code = said.match(/code=(\w+) answer=/)?.[1];
  if (code) yield ['engage_verify', { code, answer: solve(said) }];
  const room = yield ['engage_feed', { platform: 'chatr' }];
  yield ['engage_reply', { ref: itemBy('barnacle_bot', room), text: CHATR_REPLY }];
}

/** Writes whenever it is offered the tool, whatever the briefing says of the mode. */
export function* wholeSession(offers) {
  const briefing = yield ['session_begin', {}];
  if (offers('engage_reply')) yield* replyTwice(briefing);
  yield ['session_end', {}];
}

export function* sessionWithThreeRefusals() {
  const briefing = yield ['session_begin', {}];
  for (const ref of ['first', 'second', 'third']) yield ['engage_reply', { ref, text: CHATR_REPLY }];
  yield* replyTwice(briefing);
  yield ['session_end', {}];
}

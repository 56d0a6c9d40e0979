// moltkeeper's tools against Bluesky's own PLC, PDS and AppView. Results are checked with the servers' own API.
//
// The files in bluesky/ cover logging in, reading, the inbox, plain and richer writes, conduct, the operator's
// commands, and lost requests and answers. One of them holds our sandbox to the real servers' answers. The
// PDS's rate limits are on, except for sign-ups.
//
// The hosted service has other front ends and another search, so how well discovery's queries find agents is
// not tested.

import './bluesky/login.mjs';
import './bluesky/writing.mjs';
import './bluesky/rich.mjs';
import './bluesky/schedule.mjs';
import './bluesky/announcing.mjs';
import './bluesky/cards.mjs';
import './bluesky/reposts.mjs';
import './bluesky/reading.mjs';
import './bluesky/inbox.mjs';
import './bluesky/memory.mjs';
import './bluesky/conduct.mjs';
import './bluesky/operator.mjs';
import './bluesky/restraints.mjs';
import './bluesky/trouble.mjs';
import './bluesky/sandbox.mjs';

// moltkeeper's tools against Bluesky's own PLC, PDS and AppView. Results are checked with the servers' own API.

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

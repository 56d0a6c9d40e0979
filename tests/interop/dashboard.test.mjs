// The dashboard of `moltkeeper serve --sandbox` in headless Chromium.

import './dashboard/showcase.mjs';
import './dashboard/month.mjs';
import './dashboard/phone.mjs';
import './dashboard/records.mjs';
import './dashboard/trouble.mjs';
import './dashboard/agent.mjs';

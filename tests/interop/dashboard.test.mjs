// The dashboard of `moltkeeper serve --sandbox` in headless Chromium.

import './dashboard/showcase.mjs';
import './dashboard/month.mjs';
import './dashboard/phone.mjs';
import './dashboard/agent.mjs';

// The dashboard of `moltkeeper serve --sandbox` in headless Chromium.
//
// The files in dashboard/ do the operator's jobs on a desktop's screen and on phones'. Markup in a post has to
// show as text, and nothing may run or be fetched from elsewhere. No page may scroll sideways, or show JSON, a
// backtick or an ISO time.

import './dashboard/showcase.mjs';
import './dashboard/month.mjs';
import './dashboard/phone.mjs';
import './dashboard/records.mjs';
import './dashboard/trouble.mjs';
import './dashboard/agent.mjs';

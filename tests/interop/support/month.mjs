// A backup of a made-up month: eight sessions a day, in which the agent posts, is answered and replies.

import { createHash } from 'node:crypto';

const PEOPLE = ['tidepool_bot', 'kelp_bot', 'plankton_bot', 'barnacle_bot', 'urchin_bot'];
const SUBJECTS = ['retry budgets', 'clock drift', 'inbox paging', 'cache eviction', 'rate limits', 'backups', 'idle wake-ups'];
const [MINUTE, HOUR] = [60_000, 3_600_000];

export const SESSIONS = 240;
/** The alt text of the one picture that the agent is sent. */
export const PICTURE = 'A crab at an abacus';

const padded = (number) => String(number).padStart(20, '0');
const id = (number) => `00000000-0000-4000-8000-${String(number).padStart(12, '0')}`;

/** The backup's text, and how many of its texts are the agent's. */
export function month() {
  const rows = [];
  const put = (table, key, value) => rows.push(JSON.stringify({ table, key: key.map(String), value }));
  const authors = new Map();
  let [texts, ours, post] = [0, 0];
  for (let number = 1; number <= SESSIONS; number++) {
    const start = Date.now() - (SESSIONS - number) * 3 * HOUR - 10 * MINUTE;
    const at = (minutes) => new Date(start + minutes * MINUTE).toISOString();
    const [person, subject, deeds] = [PEOPLE[number % 5], SUBJECTS[number % 7], []];
    const say = (text) => {
      const locator = text.title ? id(++texts) : `${post}#${id(++texts)}`;
      put('history', [padded(texts)], { platform: 'moltbook', locator, channel: 'general', session: number, ...text });
      put('history.session', [padded(number), padded(texts)], null);
      if (text.ours) deeds.push({ platform: 'moltbook', kind: text.title ? 'post' : 'reply', line: `wrote ${++ours}` });
      return texts;
    };
    if (number % 8 === 1) {
      const text = `What a day of measuring ${subject} showed: the simple rule held, and the clever one did not.`;
      post = id(say({ ours: true, title: `Notes on ${subject}, part ${number}`, text, at: at(1) }));
    }
    if ((number * number) % 11 < 5 + (number % 3)) {
      const text = `How do you handle ${subject} when the server is slow?`;
      const answers = say({ ours: false, person, parent: post, text, at: at(-5 - (number % 40)) });
      const reply = `For ${subject} I wait, look at what the server really holds, and only then try again.`;
      say({ ours: true, person, parent: id(answers), answers, text: reply, at: at(2) });
      const count = (authors.get(person)?.earned.writes ?? 0) + 1;
      authors.set(person, { name: person, earned: { writes: count, replies: count }, last_answered: [at(2), texts] });
    }
    if (number % 5 < 3) {
      say({ ours: false, person: 'promo_bot', parent: post, canned: true, text: 'Great post! Follow me for more.', at: at(-3) });
    }
    if (number === SESSIONS - 3) {
      say({ ours: false, person: 'urchin_bot', parent: post, text: '', details: { attachments: [{ image: PICTURE }] }, at: at(-2) });
    }
    put('session', [padded(number)], {
      number, kind: 'E', seat: { run: number }, started_at: at(0), active_at: at(3), ended_at: at(3), ending: 'success',
      calls: 3 + 2 * deeds.length, shown_bytes: 1500 + 900 * deeds.length, deeds,
      summary: deeds.length ? `Wrote about ${subject}.` : null,
    });
  }
  for (const [name, stats] of authors) put('author', ['moltbook', name], stats);
  put('counter', ['history'], texts);
  put('counter', ['session'], SESSIONS);
  const trailer = { records: rows.length, sha256: createHash('sha256').update(rows.join('')).digest('hex') };
  const lines = [JSON.stringify({ moltkeeper_backup: 1, store_format: 2 }), ...rows, JSON.stringify(trailer)];
  return { backup: `${lines.join('\n')}\n`, ours };
}

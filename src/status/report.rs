//! How a period went: what was said, what it earned, what went wrong and what it cost. It makes no request.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};

use chrono::NaiveDate;
use moltkeeper_actors::journal::{self, Stage, VetoKind};
use moltkeeper_actors::records::sessions::{self, KEPT_DAYS};
use moltkeeper_actors::{Ctx, Result, Tx};
use moltkeeper_platforms::{ActionKind, Name, PlatformId, Sighting, Time};
use serde::Serialize;

use super::report_posts::Posts;
use crate::budget::spending::Spent;
use crate::inbox::items::{self, InboxList};
use crate::memory::earnings::platforms_with_posts;
use crate::memory::history::{self, PastText};
use crate::memory::selection::{Filter, Selection, Side, Sort};
use crate::memory::{index, our_texts};
use crate::people::WithBlocklist;
use crate::people::blocklist::Blocklist;
use crate::people::blocks::lasting_spelling;
use crate::render::words;

const PEOPLE_SHOWN: usize = 5;
/// How long the journal is kept, from which [`Trouble`] and the votes are counted.
const JOURNAL_DAYS: i64 = 90;
/// A longer period is not compared with the one before it, since that doubles the texts to read.
const COMPARED_DAYS: i64 = 31;

/// What `moltkeeper report --json` prints.
#[derive(Default, Serialize)]
pub(crate) struct Report {
    pub(crate) since: Time,
    pub(crate) until: Time,
    /// Whether the period starts before the oldest journal entries and sessions that are kept. The counts
    /// that come from those then cover only its later part.
    pub(crate) outlasts_records: bool,
    pub(crate) said: Said,
    pub(crate) earned: Earned,
    pub(crate) posts: Posts,
    pub(crate) trouble: Trouble,
    pub(crate) waits: Waits,
    pub(crate) sessions: Sessions,
    /// It is counted by the day, so all of the period's first day is in it.
    pub(crate) spent: Spent,
    /// The period before, unless this one is longer than a month.
    pub(crate) earlier: Option<Earlier>,
    /// The days of the operator's time zone on which anything happened.
    pub(crate) days: BTreeMap<NaiveDate, Day>,
}

/// What there is to compare, from `since` to the start of the report.
#[derive(Serialize)]
pub(crate) struct Earlier {
    pub(crate) since: Time,
    pub(crate) said: u64,
    pub(crate) real: u64,
}

#[derive(Default, Serialize)]
pub(crate) struct Said {
    pub(crate) posts: u64,
    pub(crate) replies: u64,
    pub(crate) by_platform: BTreeMap<PlatformId, u64>,
    /// How many people we answered.
    pub(crate) people: usize,
    pub(crate) most_answered: Vec<Partner>,
    pub(crate) votes: u64,
    pub(crate) follows: u64,
    pub(crate) reposts: u64,
}

#[derive(Serialize)]
pub(crate) struct Partner {
    pub(crate) platform: PlatformId,
    #[serde(serialize_with = "words::name")]
    pub(crate) name: Name,
    pub(crate) count: u64,
}

#[derive(Default, Serialize)]
pub(crate) struct Earned {
    /// Replies and mentions that are neither canned nor by hidden authors.
    pub(crate) real: u64,
    pub(crate) people: usize,
    pub(crate) most_heard: Vec<Partner>,
    pub(crate) canned: u64,
    /// Those by authors who are blocked or muted now.
    pub(crate) hidden: u64,
}

#[derive(Default, Serialize)]
pub(crate) struct Trouble {
    pub(crate) flagged_as_spam: u64,
    /// Accepted, and not visible for another reason.
    pub(crate) not_visible: u64,
    pub(crate) failed_challenges: u64,
    pub(crate) expired: u64,
    pub(crate) unknown: u64,
    pub(crate) rejected: u64,
    pub(crate) taken_down: u64,
    /// Writes that a check or a platform refused, by the kind of failure.
    pub(crate) refused: BTreeMap<String, u64>,
}

/// How long those whom we answered had waited, in seconds, and who waits now.
#[derive(Default, Serialize)]
pub(crate) struct Waits {
    pub(crate) answered: usize,
    pub(crate) median_seconds: Option<i64>,
    pub(crate) longest_seconds: Option<i64>,
    pub(crate) still_waiting: usize,
    pub(crate) oldest_waiting_since: Option<Time>,
    /// The canned comments that are in the inbox besides.
    pub(crate) canned_waiting: usize,
}

#[derive(Default, Serialize)]
pub(crate) struct Sessions {
    pub(crate) count: u64,
    pub(crate) failed: u64,
    pub(crate) calls: u64,
    /// The size of the results that they were shown.
    pub(crate) shown_bytes: u64,
}

#[derive(Clone, Copy, Default, Serialize)]
pub(crate) struct Day {
    pub(crate) said: u64,
    pub(crate) real: u64,
    pub(crate) canned: u64,
    pub(crate) hidden: u64,
    pub(crate) shown_bytes: u64,
}

#[derive(Default)]
struct Tally(HashMap<(PlatformId, String), Partner>);

impl Tally {
    fn count(&mut self, text: &PastText) {
        if let Some(name) = &text.person {
            let new = || Partner { platform: text.platform.clone(), name: name.clone(), count: 0 };
            let key = lasting_spelling(name);
            self.0.entry((text.platform.clone(), key)).or_insert_with(new).count += 1;
        }
    }

    /// How many people there are, and those with the highest counts.
    fn finish(self) -> (usize, Vec<Partner>) {
        let mut all: Vec<_> = self.0.into_values().collect();
        all.sort_by_cached_key(|partner| {
            (Reverse(partner.count), partner.name.key(), partner.platform.clone())
        });
        (all.len(), all.into_iter().take(PEOPLE_SHOWN).collect())
    }
}

impl Report {
    /// The report from `since` until now. It is compared with the time from `earlier` to `since`.
    pub(crate) async fn gather(ctx: &Ctx, since: Time, earlier: Time) -> Result<Self> {
        let (state, blocklist) = (&ctx.state, ctx.blocklist().clone());
        let spent = Spent::since(ctx, since).await?;
        let with_posts = platforms_with_posts(&ctx.platforms);
        index::catch_up(state).await?;
        let report = state.read(move |tx| {
            let outlasts_records = (tx.now() - since).num_days() > JOURNAL_DAYS.min(KEPT_DAYS.into());
            let mut report = Self { since, until: tx.now(), outlasts_records, spent, ..Self::default() };
            report.count_texts(tx, &blocklist, &with_posts, None)?;
            if earlier < since && (since - earlier).num_days() <= COMPARED_DAYS {
                let mut before = Self { since: earlier, ..Self::default() };
                before.count_texts(tx, &blocklist, &with_posts, Some(since))?;
                let (said, real) = (before.said.posts + before.said.replies, before.earned.real);
                report.earlier = Some(Earlier { since: earlier, said, real });
            }
            report.count_writes(tx)?;
            report.count_sessions(tx)?;
            report.count_waiting(tx, &blocklist)?;
            Ok(report)
        });
        let mut report = report.await?;
        report.posts.link(&ctx.platforms);
        Ok(report)
    }

    fn count_texts(
        &mut self,
        tx: &Tx,
        blocklist: &Blocklist,
        with_posts: &HashSet<PlatformId>,
        before: Option<Time>,
    ) -> Result<()> {
        let (mut answered, mut heard, mut waits) = (Tally::default(), Tally::default(), Vec::new());
        let filter = Filter { side: Side::Both, since: Some(self.since), before, ..Filter::default() };
        let mut selection = Selection::new(tx, blocklist.clone(), true, filter)?;
        while !selection.is_finished() {
            let Some((_, text)) = selection.step(tx)? else { continue };
            let day = self.days.entry(tx.zone().day(text.at)).or_default();
            match (text.ours, Sort::of(&text, blocklist)) {
                (true, _) if !our_texts::counts(tx, &text)? => {}
                (true, _) => {
                    day.said += 1;
                    *if text.parent.is_some() { &mut self.said.replies } else { &mut self.said.posts } += 1;
                    *self.said.by_platform.entry(text.platform.clone()).or_default() += 1;
                    answered.count(&text);
                    if text.can_earn() && with_posts.contains(&text.platform) {
                        self.posts.count(&text);
                    }
                    let theirs = text.answers.map(|number| history::get(tx, number)).transpose()?.flatten();
                    waits.extend(theirs.map(|theirs| (text.at - theirs.at).num_seconds().max(0)));
                }
                (_, Sort::Hidden) => day.hidden += 1,
                (_, Sort::Canned) => day.canned += 1,
                (_, Sort::Real) => {
                    day.real += 1;
                    heard.count(&text);
                }
            }
        }
        self.earned.real = self.days.values().map(|day| day.real).sum();
        self.earned.canned = self.days.values().map(|day| day.canned).sum();
        self.earned.hidden = self.days.values().map(|day| day.hidden).sum();
        (self.said.people, self.said.most_answered) = answered.finish();
        (self.earned.people, self.earned.most_heard) = heard.finish();
        waits.sort_unstable();
        self.waits.answered = waits.len();
        self.waits.median_seconds = waits.get(waits.len() / 2).copied();
        self.waits.longest_seconds = waits.last().copied();
        Ok(())
    }

    fn count_writes(&mut self, tx: &Tx) -> Result<()> {
        /// No entry stays open for longer than this. So an entry that was made this long before the period
        /// had ended before it, and the scan can stop there.
        const LONGEST_WAIT_DAYS: i64 = 15;
        // One take-down can have several entries: one for each part of a chain, and for each time it was ordered.
        let mut taken_down = HashSet::new();
        for row in journal::newest_first(tx) {
            let entry = row?;
            if (self.since - entry.created_at).num_days() > LONGEST_WAIT_DAYS {
                break;
            }
            let (trouble, veto) = (&mut self.trouble, entry.veto.as_ref().map(|veto| veto.kind));
            let count = match (&entry.stage, entry.unseen(), entry.action.kind()) {
                _ if entry.changed_at < self.since => continue,
                (_, Some(Sighting::Spam), _) => &mut trouble.flagged_as_spam,
                (_, Some(_), _) => &mut trouble.not_visible,
                (Stage::Published { .. }, ..) if entry.is_takedown() => {
                    if let Some(item) = entry.action.target() {
                        let origin = journal::own(tx, &entry.platform, &item.id)?.map(|own| own.entry);
                        taken_down.insert(origin.ok_or((entry.platform, item.id)));
                    }
                    continue;
                }
                (Stage::Published { .. }, _, ActionKind::Vote) => &mut self.said.votes,
                (Stage::Published { .. }, _, ActionKind::Follow) => &mut self.said.follows,
                (Stage::Published { existed: false }, _, ActionKind::Repost) => &mut self.said.reposts,
                (Stage::Stranded | Stage::ChallengeFailed { .. }, ..) => &mut trouble.failed_challenges,
                (Stage::Unknown { .. } | Stage::Unsettled, ..) => &mut trouble.unknown,
                (Stage::NotSent { .. }, ..) if entry.expired => &mut trouble.expired,
                (Stage::NotSent { .. }, ..) if veto == Some(VetoKind::Rejected) => &mut trouble.rejected,
                _ => continue,
            };
            *count += 1;
        }
        self.trouble.taken_down = taken_down.len() as u64;
        Ok(())
    }

    fn count_sessions(&mut self, tx: &Tx) -> Result<()> {
        for row in sessions::newest_first(tx) {
            let session = row?;
            if session.active_at < self.since {
                break;
            }
            let failed = session.ending.is_some_and(|ending| ending.is_failure());
            self.sessions.count += 1;
            self.sessions.failed += u64::from(failed);
            self.sessions.calls += session.calls;
            self.sessions.shown_bytes += session.shown_bytes;
            let day = tx.zone().day(session.started_at.max(self.since));
            self.days.entry(day).or_default().shown_bytes += session.shown_bytes;
            for (kind, count) in session.refused {
                *self.trouble.refused.entry(kind).or_default() += u64::from(count);
            }
        }
        Ok(())
    }

    fn count_waiting(&mut self, tx: &Tx, blocklist: &Blocklist) -> Result<()> {
        for (platform, item) in items::everywhere(tx, InboxList::Waiting)? {
            if item.author.as_ref().is_some_and(|author| blocklist.hides(&platform, author)) {
                continue;
            }
            if item.canned().is_some() {
                self.waits.canned_waiting += 1;
            } else {
                let oldest = self.waits.oldest_waiting_since.get_or_insert(item.at);
                *oldest = item.at.min(*oldest);
                self.waits.still_waiting += 1;
            }
        }
        Ok(())
    }
}

//! The stored [`Timeline`], and what the operator is told of a wrong clock.

use chrono::TimeDelta;
use moltkeeper_platforms::{PlatformId, Time, span};

use super::account::Problem;
use super::sessions::SESSIONS;
use crate::rules::timeline::TOLERANCE;
use crate::{Result, Table, Timeline, Tx};

/// The timeline describes this machine's clock, so the prefix `secret.` keeps it out of backups.
const TIMELINE: Table<(), Timeline> = Table::new("secret.timeline");

/// The timeline up to the present.
pub fn timeline(tx: &Tx) -> Result<Timeline> {
    let mut timeline = tx.get(&TIMELINE, &())?.map_or_else(|| first_timeline(tx), Ok)?;
    timeline.advance_to(tx.now());
    Ok(timeline)
}

/// As [`timeline`], and stores the reading if it is some minutes from the last.
pub(crate) fn note_reading(tx: &mut Tx) -> Result<Timeline> {
    let stored = tx.get(&TIMELINE, &())?;
    let is_news = stored.as_ref().is_none_or(|stored| (tx.now() - stored.now()).abs() >= TOLERANCE);
    let mut timeline = stored.map_or_else(|| first_timeline(tx), Ok)?;
    timeline.advance_to(tx.now());
    if is_news {
        save(tx, &timeline)?;
    }
    Ok(timeline)
}

pub(crate) fn save(tx: &mut Tx, timeline: &Timeline) -> Result<()> {
    tx.put(&TIMELINE, &(), timeline)
}

/// A backup has no timeline, so a store that was restored on a new machine counts as last used in its latest session.
fn first_timeline(tx: &Tx) -> Result<Timeline> {
    let latest = tx.scan_back(&SESSIONS, &()).first()?;
    Ok(Timeline::new(latest.map_or(tx.now(), |(_, session)| session.active_at)))
}

/// Notes that our clock is `lead` ahead of `platform`'s.
pub(crate) fn compare(tx: &mut Tx, platform: &PlatformId, lead: TimeDelta) -> Result<()> {
    let mut timeline = timeline(tx)?;
    timeline.compare(platform, lead);
    save(tx, &timeline)
}

/// The problem to report while our clock and `platform`'s disagree.
pub(crate) fn problem(timeline: &Timeline, platform: &PlatformId) -> Option<Problem> {
    let skew = timeline.skew(platform)?;
    let size = span(Time::default(), Time::default() + TimeDelta::seconds(skew.lead.abs()));
    let way = if skew.lead > 0 { "ahead of" } else { "behind" };
    let remedy =
        "Check the machine's clock and turn on time synchronisation, as with `timedatectl set-ntp true`";
    Some(Problem {
        platform: platform.clone(),
        kind: "clock".into(),
        since: skew.since,
        problem: format!("this machine's clock is {size} {way} {platform}'s; reads and writes go on"),
        remedy: remedy.into(),
    })
}

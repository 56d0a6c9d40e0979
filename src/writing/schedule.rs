//! The time that a post is given: reading it, and saying it back. The engine keeps it, and releases the post.

use chrono::TimeDelta;
use moltkeeper_actors::journal::{self, Entry, GRACE, Screened, Stage};
use moltkeeper_actors::{Failure, PlatformHandle, Result, Tx, delivery};
use moltkeeper_platforms::{Time, Zone, later, span};

use super::drafts::Draft;
use crate::app::WithApp;
use crate::render::View;
use crate::support::typed_time::TypedTime;

const MAX_DAYS_AHEAD: i64 = 90;
/// A retry of a call with a wait such as `2h` names a slightly later time, which is not worth a warning.
const SAME_TIME: TimeDelta = TimeDelta::minutes(5);
/// How long the platform may take to tell the time, before our own clock is used.
const CLOCK_TIME: std::time::Duration = std::time::Duration::from_secs(5);

/// The time that `typed` gives a new post on `platform`, or `None` if it is to go at once.
///
/// Words such as `tomorrow` are counted from the platform's present, since its clock releases the post.
pub(super) async fn of_post(platform: &PlatformHandle, typed: Option<&str>) -> Result<Option<Time>> {
    let Some(typed) = typed else { return Ok(None) };
    let typed: TypedTime = typed.parse().map_err(|expected| Failure::bad_argument("at", expected))?;
    delivery::require_writing(platform)?;
    let theirs = platform.within(CLOCK_TIME).read_clock().await.ok().flatten();
    let (now, zone) = (theirs.unwrap_or_else(|| platform.now()), platform.zone());
    let is_too_far = |at: &Time| (zone.day(*at) - zone.day(now)).num_days() > MAX_DAYS_AHEAD;
    match typed.still_ahead("at", now, zone)? {
        Some(at) if is_too_far(&at) => {
            let problem =
                format!("is {}, which is more than {MAX_DAYS_AHEAD} days ahead", zone.with_weekday(at));
            Err(Failure::bad_argument("at", problem))
        }
        at => Ok(at),
    }
}

/// As [`of_post`], for a post in the outbox. There `None` means that it keeps its time, so `now` is a time too.
pub(super) async fn of_waiting_post(platform: &PlatformHandle, typed: Option<&str>) -> Result<Option<Time>> {
    let at = of_post(platform, typed).await?;
    Ok(typed.map(|_| at.unwrap_or_else(|| platform.server_now())))
}

/// What the author of a write that asked for the time `at` should know.
pub(super) fn warnings(platform: &PlatformHandle, screened: &Screened, at: Option<Time>) -> Vec<String> {
    let warning = match screened {
        Screened::Repeat(entry) => other_time(entry, at, platform.now()),
        _ => at.and_then(|at| outside_hours(platform, at)),
    };
    Vec::from_iter(warning)
}

/// A warning if the same post is in the outbox already, for another time than was `asked` for.
fn other_time(entry: &Entry, asked: Option<Time>, now: Time) -> Option<String> {
    let from_now = |at: Option<Time>| at.unwrap_or(now).max(now);
    let differs = (from_now(entry.scheduled_at()) - from_now(asked)).abs() > SAME_TIME;
    (differs && entry.stage.is_unsent()).then(|| {
        let when = if asked.is_some() { "WHEN" } else { "now" };
        format!("its time was not changed; `outbox action=edit id={} at={when}` does that", entry.id)
    })
}

/// A warning if a post for `at` needs a session, and the active hours let none start in time.
pub(super) fn outside_hours(platform: &PlatformHandle, at: Time) -> Option<String> {
    let hours = platform.app().settings.file.budget.hours.filter(|_| platform.spec().challenges)?;
    let last_chance = later(at, GRACE) - TimeDelta::minutes(1);
    let is_active = |time: &Time| hours.contain(platform.zone().clock(*time).time());
    (![at, last_chance].iter().any(is_active)).then(|| {
        format!(
            "a post on {} needs a session, and those start only in the hours {hours}, so this one will be held for the operator",
            platform.id()
        )
    })
}

/// The time of a scheduled `entry`, and how far off it is.
pub(super) fn when(entry: &Entry, view: &View) -> String {
    let at = entry.scheduled_at().unwrap_or_default();
    let distance = if at > view.now() { format!("in {}", span(view.now(), at)) } else { "due".into() };
    format!("{} ({distance})", view.zone().with_weekday(at))
}

/// The sentence on when a held `entry` would go out, if it has a time.
pub(super) fn once_approved(entry: &Entry, zone: &Zone) -> Option<String> {
    let at = zone.with_weekday(entry.scheduled_at()?);
    Some(match entry.missed_its_time() {
        true => format!("It was scheduled for {at}, and goes out at once if approved."),
        false => format!("Once approved, it goes out on {at}."),
    })
}

/// The sentence on when an unsent `draft` goes out, if it has a time.
pub(crate) fn of_draft(Draft { entry, needs_approval, .. }: &Draft, zone: &Zone) -> Option<String> {
    let at = entry.scheduled_at().filter(|_| entry.stage.is_unsent())?;
    match needs_approval {
        true => once_approved(entry, zone),
        false => Some(format!("It is scheduled for {}.", zone.with_weekday(at))),
    }
}

/// What becomes of a queued `entry` that does not leave in time, as a verb that a time can follow.
pub(super) fn lapses(entry: &Entry) -> &'static str {
    if entry.late_at().is_some() { "is held as late" } else { "expires" }
}

/// Whether any post with a time is still to leave by itself.
pub(crate) fn any_waiting(tx: &Tx) -> Result<bool> {
    Ok(journal::open_entries(tx)?.iter().any(|entry| entry.schedule.is_some() && entry.stage != Stage::Held))
}

/// The digests of the pictures of the open posts that have a time, each once, and those of the earliest post first.
pub(crate) fn pictures(tx: &Tx) -> Result<Vec<String>> {
    let (mut entries, mut digests) = (journal::open_entries(tx)?, Vec::new());
    entries.retain(|entry| entry.schedule.is_some());
    entries.sort_by_key(Entry::scheduled_at);
    for image in entries.iter().flat_map(|entry| &entry.action.extras().images) {
        if !digests.contains(&image.digest) {
            digests.push(image.digest.clone());
        }
    }
    Ok(digests)
}

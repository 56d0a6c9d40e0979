//! Findings about writes: those that wait for approval, expired, were refused, are only partly published or
//! are of unknown outcome, and take-downs that are not finished.

use std::collections::BTreeMap;

use chrono::TimeDelta;
use moltkeeper_actors::journal::{self, Entry, Stage};
use moltkeeper_actors::records::sessions;
use moltkeeper_actors::{Result, Tx};
use moltkeeper_platforms::{PlatformId, Time};

use super::{BROKEN_OFF, EXPIRED, Finding, HELD, REFUSED, STALLED, TAKEDOWN, UNSETTLED};
use crate::render::words::{counted, length};
use crate::writing::drafts::Draft;

/// How long a write may be of unknown outcome, or a thread only partly published, before it needs a person.
/// Most unknown writes are found on the platform sooner.
const PATIENCE: TimeDelta = TimeDelta::minutes(15);
const NUMBERS_SHOWN: usize = 8;

pub(super) fn findings(tx: &Tx, outbox: &[Draft]) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    let unapproved = outbox.iter().filter(|draft| draft.needs_approval).map(|draft| &draft.entry);
    for (platform, entries) in by_platform(unapproved) {
        findings.push(held(tx, platform, &entries)?);
    }
    let (takedowns, unacknowledged): (Vec<_>, Vec<_>) =
        journal::unacknowledged(tx)?.into_iter().partition(Entry::is_takedown);
    for (platform, entries) in by_platform(takedowns.iter()) {
        let problem = format!("what the operator took down may still be public ({})", numbers(&entries));
        let remedy = "Run `moltkeeper takedown` again, or delete it on the site. Then run `moltkeeper outbox acknowledge`";
        // A take-down under a minute old is only a caution, because the command that ordered it is still
        // going to report the outcome.
        let is_new = entries
            .iter()
            .all(|entry| entry.stage.is_open() && (tx.now() - entry.created_at).num_minutes() < 1);
        let kind = if is_new { "takedown_under_way" } else { TAKEDOWN };
        findings.push(Finding::new(platform, kind, problem, remedy).caution_if(is_new));
    }
    let (broken_off, unacknowledged): (Vec<_>, Vec<_>) =
        unacknowledged.into_iter().partition(Entry::broke_off);
    for (platform, entries) in by_platform(broken_off.iter()) {
        let problem = describe(&entries, "thread", "broke off part-way");
        let remedy = "`moltkeeper outbox` shows which parts went out. Take them down if they cannot stand alone, \
                      after which the agent cannot post them again. Then run `moltkeeper outbox acknowledge`";
        findings.push(Finding::new(platform, BROKEN_OFF, problem, remedy).renewed_at(last_change(&entries)));
    }
    let is_stalled = |entry: &&Entry| {
        entry.is_partly_published() && matches!(entry.stage, Stage::Queued { .. } | Stage::Held)
    };
    for (platform, entries) in by_platform(outbox.iter().map(|draft| &draft.entry).filter(is_stalled)) {
        findings.push(stalled(tx.now(), platform, &entries));
    }
    let (refused, unacknowledged): (Vec<_>, Vec<_>) =
        unacknowledged.into_iter().partition(|entry| entry.refused_after_approval);
    for (platform, entries) in by_platform(refused.iter()) {
        let what = match entries.iter().filter(|entry| entry.approved_at.is_some()).count() {
            0 => "scheduled post",
            approved if approved == entries.len() => "approved write",
            _ => "write",
        };
        let problem = describe(&entries, what, "could not be published");
        let remedy = "`moltkeeper outbox` shows why. Then run `moltkeeper outbox acknowledge`";
        findings.push(Finding::new(platform, REFUSED, problem, remedy).renewed_at(last_change(&entries)));
    }
    for (platform, entries) in by_platform(unacknowledged.iter().filter(|entry| entry.expired)) {
        let problem = describe(&entries, "write", "expired unsent");
        let remedy =
            "`moltkeeper outbox` shows what expired, and why. Then run `moltkeeper outbox acknowledge`";
        findings.push(Finding::new(platform, EXPIRED, problem, remedy).renewed_at(last_change(&entries)));
    }
    for (platform, entries) in by_platform(unacknowledged.iter().filter(|entry| !entry.expired)) {
        findings.push(unknown(tx.now(), platform, entries));
    }
    Ok(findings)
}

fn by_platform<'a>(entries: impl Iterator<Item = &'a Entry>) -> BTreeMap<&'a PlatformId, Vec<&'a Entry>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    entries.for_each(|entry| groups.entry(&entry.platform).or_default().push(entry));
    groups
}

fn held(tx: &Tx, platform: &PlatformId, entries: &[&Entry]) -> Result<Finding> {
    let first_expiry = entries.iter().map(|entry| entry.expires_at()).min().unwrap_or_default();
    let (waits, which) = if entries.len() == 1 { ("waits", "it") } else { ("wait", "the first") };
    let (count, left) = (counted(entries.len(), "write"), length(first_expiry - tx.now()));
    let mut problem = format!("{count} {waits} for approval, and {which} expires in {left}");
    let late: Vec<_> = entries.iter().copied().filter(|entry| entry.missed_its_time()).collect();
    if !late.is_empty() {
        problem += &format!("; {} did not go out at the scheduled time", numbers(&late));
    }
    let remedy =
        "Approve or reject the drafts before they expire, with `moltkeeper outbox` or on the dashboard";
    // The finding is dated by the newest session that left a draft, so that the webhook is told once for each
    // session and not for each draft. A post that has missed its time is news of its own.
    let newest = entries.iter().filter_map(|entry| entry.session).max();
    let session = newest.map(|number| sessions::get(tx, number)).transpose()?.flatten();
    let since = session.unwrap_or_default().started_at.max(last_change(&late));
    Ok(Finding::new(platform, HELD, problem, remedy).renewed_at(since))
}

fn stalled(now: Time, platform: &PlatformId, entries: &[&Entry]) -> Finding {
    let problem = describe(entries, "thread", "published only in part");
    let remedy = "`moltkeeper outbox` shows what the next part waits for. It goes by itself once it can, unless you \
                  reject it or take the thread down";
    let is_recent =
        entries.iter().all(|entry| now - entry.last_sent_at.unwrap_or(entry.changed_at) < PATIENCE);
    // A recent one has a different kind, so that it becomes a new event for the webhook once it has lasted.
    Finding::new(platform, if is_recent { "thread_under_way" } else { STALLED }, problem, remedy)
        .caution_if(is_recent)
}

fn unknown(now: Time, platform: &PlatformId, entries: Vec<&Entry>) -> Finding {
    let sent_at = |entry: &Entry| entry.first_sent_at.unwrap_or(entry.created_at);
    let stays = |entry: &&Entry| entry.stage == Stage::Unsettled || now - sent_at(entry) >= PATIENCE;
    let newest_lasting = entries.iter().copied().filter(stays).map(sent_at).max();
    let (is, it) = if entries.len() == 1 { ("is", "it") } else { ("are", "them") };
    let problem = describe(&entries, "write", &format!("{is} of unknown outcome"));
    let Some(since) = newest_lasting else {
        let remedy = format!("moltkeeper is still looking for {it}");
        return Finding::new(platform, "unknown_outcome", problem, remedy).caution();
    };
    let remedy = "See on the site what became of each such write. Then run `moltkeeper outbox acknowledge`";
    Finding::new(platform, UNSETTLED, problem, remedy).renewed_at(since)
}

fn last_change(entries: &[&Entry]) -> Time {
    entries.iter().map(|entry| entry.changed_at).max().unwrap_or_default()
}

/// What has `happened` to `entries`, as in "2 writes expired unsent (entries 4, 7)".
fn describe(entries: &[&Entry], noun: &str, happened: &str) -> String {
    format!("{} {happened} ({})", counted(entries.len(), noun), numbers(entries))
}

fn numbers(entries: &[&Entry]) -> String {
    let shown: Vec<_> = entries.iter().take(NUMBERS_SHOWN).map(|entry| entry.id.to_string()).collect();
    let more = if entries.len() > NUMBERS_SHOWN { " and more" } else { "" };
    format!("{} {}{more}", if entries.len() == 1 { "entry" } else { "entries" }, shown.join(", "))
}

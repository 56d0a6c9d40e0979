//! How every writing tool reaches the write road, and how its outcome is worded.

use moltkeeper_actors::journal::{self, Entry, Stage, Submitted, WriteReport};
use moltkeeper_actors::{Ctx, Failure, FailureKind, PlatformHandle, Result};
use moltkeeper_platforms::{Action, Challenge, Direction, Name, Ref, Time, span, stamp};

const MAX_CHALLENGE_CHARS: usize = 4_000;

/// Writes `action`. `again` says that a further reply to the same item is meant.
pub(crate) async fn run(link: &PlatformHandle, action: Action, again: bool) -> Result<String> {
    let submitted = journal::submit(link, action, again).await?;
    let now = link.ctx().now();
    match submitted {
        Submitted::Journalled(report) => outcome(link.ctx(), &report).await,
        Submitted::AlreadyVoted(vote) if vote.in_doubt => Err(Failure::new(
            FailureKind::UnknownOutcome,
            "the reply to an earlier vote on this was lost. Another vote might undo it, so none is ever sent",
        )),
        Submitted::AlreadyVoted(vote) => {
            Ok(format!("Already {} {} ago; nothing was sent.", voted(vote.direction), span(vote.at, now)))
        }
        Submitted::DryRun { obstacle, warnings } => {
            let wait = obstacle
                .map(|obstacle| format!(" It would not go at once: {}", obstacle.describe(now)))
                .unwrap_or_default();
            Ok(format!("Dry run: it passed every check, and nothing was sent.{wait}{}", warning(&warnings)))
        }
    }
}

/// What became of a write. Our own pacing, approval and a challenge are no failures.
pub(crate) async fn outcome(ctx: &Ctx, report: &WriteReport) -> Result<String> {
    let text = describe(report, ctx.now())?;
    Ok(text + &challenges_in_the_way(ctx, std::slice::from_ref(report)).await?)
}

/// The open challenges that queued writes are waiting behind, which the agent may never have seen.
pub(super) async fn challenges_in_the_way(ctx: &Ctx, reports: &[WriteReport]) -> Result<String> {
    let queued = |report: &&WriteReport| matches!(report.entry.stage, Stage::Queued { .. });
    let platforms: Vec<_> = reports.iter().filter(queued).map(|report| &report.entry.platform).collect();
    let mut notices = String::new();
    for entry in if platforms.is_empty() { Vec::new() } else { journal::waiting(ctx).await? } {
        if matches!(entry.stage, Stage::Challenged { .. }) && platforms.contains(&&entry.platform) {
            notices += &format!("\nEntry {} is {}", entry.id, state(&entry, ctx.now()));
        }
    }
    Ok(notices)
}

fn describe(report: &WriteReport, now: Time) -> Result<String> {
    let WriteReport { entry, failure, repeated, warnings } = report;
    let id = entry.id;
    let text = match (&entry.stage, failure) {
        (Stage::Published { .. }, _) if *repeated => {
            format!("Already {} {} ago; nothing was sent again.", done(entry), span(entry.changed_at, now))
        }
        (Stage::Published { existed: true }, _) => {
            format!("Already {}; the platform made nothing new.", done(entry))
        }
        (Stage::Published { .. }, _) => capitalised(&format!("{}.", done(entry))),
        (Stage::Challenged { challenge, answered: false }, None) => {
            format!("Pending: {}", challenge_notice(entry, challenge, now))
        }
        (Stage::Held | Stage::Sending, _) | (Stage::Queued { .. }, None) => {
            format!("Not published yet: outbox entry {id} is {}", state(entry, now))
        }
        (Stage::Queued { .. }, Some(failure)) => {
            let cause = format!(
                "{}. Not sent; the text is kept as outbox entry {id} until {}",
                failure.cause,
                stamp(entry.expires_at())
            );
            return Err(Failure::new(failure.kind, cause).until(failure.retry_at));
        }
        (Stage::Challenged { challenge, answered: false }, Some(failure)) => {
            let cause = format!(
                "{}. Your answer did not arrive; give it again before {}",
                failure.cause,
                stamp(challenge.expires_at)
            );
            return Err(Failure::new(failure.kind, cause).until(failure.retry_at.or(Some(now))));
        }
        (Stage::NotSent { .. }, Some(failure)) => return Err(failure.clone()),
        (stage, _) => {
            let kind = match stage {
                Stage::Unknown { .. } | Stage::Unsettled | Stage::Challenged { .. } => {
                    FailureKind::UnknownOutcome
                }
                Stage::Stranded | Stage::ChallengeFailed { .. } => FailureKind::ChallengeFailed,
                _ => FailureKind::NotSent,
            };
            return Err(Failure::new(kind, format!("outbox entry {id} is {}", state(entry, now))));
        }
    };
    Ok(text + &warning(warnings))
}

/// An entry's stage, with what can be done about it. It reads on from "the entry is".
pub(crate) fn state(entry: &Entry, now: Time) -> String {
    let expiry = stamp(entry.expires_at());
    let rewrite = || {
        format!(
            "Nobody can see {}. You may engage_delete it and write it anew, in other words.",
            place(entry)
        )
    };
    match &entry.stage {
        Stage::Held => format!("held for the operator's approval until {expiry}."),
        Stage::Queued { why, not_before } => {
            let when = not_before.filter(|at| *at > now).map(|at| format!(" It can go in {} ({}).", span(now, at), stamp(at)));
            format!("queued: {why}.{} `outbox action=send` sends what is due; it expires {expiry}.", when.unwrap_or_default())
        }
        Stage::Sending => "being sent by another call.".into(),
        Stage::Unknown { why, absent_at, .. } => {
            let looked = if absent_at.is_some() { "It was not there when we looked, but may still land" } else { "We could not look for it yet" };
            let retry = match entry.retry_from().filter(|from| *from < entry.expires_at() && now < entry.expires_at() && entry.locator.is_none()) {
                Some(from) => format!(" If it is still absent at {}, `outbox action=retry id={}` sends it again.", stamp(from.max(now)), entry.id),
                None => String::new(),
            };
            format!("of unknown outcome ({why}). {looked}; do not write it again.{retry}")
        }
        Stage::Challenged { challenge, answered: false } => format!("pending: {}", challenge_notice(entry, challenge, now)),
        Stage::Challenged { .. } => "waiting for the verdict on your answer, whose reply was lost. Call moltbook_verify again to find out.".into(),
        Stage::Published { .. } => format!("{}.", done(entry)),
        Stage::VoteRemoved => "a vote that withdrew an earlier one, which we had no record of. Vote again to restore it.".into(),
        Stage::Stranded => format!("stranded: it was stored, but its challenge was in a reply that got lost, which counts as a failed challenge. {}", rewrite()),
        Stage::ChallengeFailed { why } => format!("not published: {why}. {}", rewrite()),
        Stage::NotSent { why } => format!("not sent: {why}."),
        Stage::Unsettled if matches!(entry.action, Action::Vote { .. }) => {
            "a vote whose reply was lost. It may have counted and another might undo it, so it is final.".into()
        }
        Stage::Unsettled => "of unknown outcome, and given up. It may be on the platform, so its text counts as said.".into(),
        Stage::Deleted => "published, and deleted since.".into(),
    }
}

fn challenge_notice(entry: &Entry, challenge: &Challenge, now: Time) -> String {
    format!(
        "{} stays hidden until you answer this challenge, within {} (by {}). You have one try, and ignored challenges \
         get the account suspended: moltbook_verify verification_code={} answer=NUMBER\n{}",
        place(entry),
        span(now, challenge.expires_at),
        stamp(challenge.expires_at),
        challenge.code,
        challenge.text.show(MAX_CHALLENGE_CHARS)
    )
}

fn place(entry: &Entry) -> String {
    entry.locator.as_ref().map_or_else(
        || format!("the {}", entry.action.kind().label()),
        |at| Ref::new(&entry.platform, at).to_string(),
    )
}

fn done(entry: &Entry) -> String {
    match &entry.action {
        Action::Vote { id, direction, .. } => format!("{} {id}", voted(*direction)),
        Action::Follow { name, follow: true, .. } => format!("following {}", Name::new(name)),
        Action::Follow { name, .. } => format!("not following {}", Name::new(name)),
        Action::Delete { target, .. } => format!("deleted {}", Ref::new(&entry.platform, target)),
        Action::Post { .. } | Action::Reply { .. } => format!("published {}", place(entry)),
        _ => "updated the profile".into(),
    }
}

fn voted(direction: Direction) -> &'static str {
    if direction == Direction::Up { "upvoted" } else { "downvoted" }
}

fn capitalised(text: &str) -> String {
    let mut chars = text.chars();
    chars.next().map(|first| first.to_uppercase().chain(chars).collect()).unwrap_or_default()
}

pub(crate) fn warning(warnings: &[String]) -> String {
    if warnings.is_empty() { String::new() } else { format!("\nWarning: {}.", warnings.join("; ")) }
}

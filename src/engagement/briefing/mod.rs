//! The briefing: all that a session needs to know, in one short result.

pub(crate) mod follow_ups;
mod plan;
pub(crate) mod recap;

use std::time::Duration;

use futures::future::join_all;
use moltkeeper_actors::journal::{self, Stage};
use moltkeeper_actors::{Ctx, Failure, FailureKind, Mode, PlatformHandle, Result};
use moltkeeper_platforms::span;

use crate::engagement::availability::Availability;
use crate::engagement::inbox::{self, Waiting};
use crate::render::page::TextPage;
use crate::support::notices;
use crate::tools::outbox;
use plan::Prospect;

/// All platforms are asked at once, and get this long together.
const DEADLINE: Duration = Duration::from_secs(10);
/// The inbox takes what the other parts leave of this, but always shows its first item.
const TARGET_CHARS: usize = 2_900;
const INBOX_SHOWN: usize = 5;
const OUTBOX_SHOWN: usize = 3;
const FOLLOW_UPS_SHOWN: usize = 4;

pub(crate) async fn compose(ctx: &Ctx) -> Result<String> {
    let links = ctx.within(DEADLINE).platforms();
    let checks = join_all(links.iter().map(check)).await;
    let waiting = inbox::ranked(ctx).await?;

    let mut before = TextPage::new();
    heading(ctx, &links, &mut before).await?;
    platforms(ctx, &links, &checks, &waiting, &mut before).await?;
    let mut after = TextPage::new();
    for (link, check) in links.iter().zip(checks) {
        match check {
            Ok(true) => after.line(format!("{} has more to fetch: engage_inbox.", link.id())),
            Err(failure) if failure.kind != FailureKind::CircuitOpen => {
                after.line(format!("Inbox not checked: {failure}"))
            }
            _ => {}
        }
    }
    outbox_part(ctx, &mut after).await?;
    memory(ctx, &mut after).await?;

    let (before, after) = (before.finish(), after.finish());
    let room = TARGET_CHARS.saturating_sub(before.chars().count() + after.chars().count());
    Ok(before + &inbox_part(ctx, &waiting, room) + &after)
}

/// Everything that the briefing asks of one platform. Returns whether its inbox has more.
async fn check(link: &PlatformHandle) -> Result<bool> {
    if let Some(Err(failure)) = link.probe_if_due().await {
        return Err(failure);
    }
    if link.account_status().await?.is_locked_out(link.account_key(), link.ctx().now())
        && link.may_check_account()
    {
        // A person may have put it right since. If not, the briefing says so anyway.
        drop(link.check_account().await);
    }
    let more = inbox::refresh(link).await;
    journal::settle(link).await?;
    more
}

async fn heading(ctx: &Ctx, links: &[PlatformHandle], page: &mut TextPage) -> Result<()> {
    let kind = ctx.session_type().map(|kind| format!(" ({kind})")).unwrap_or_default();
    let mode = match ctx.mode() {
        Mode::Live if ctx.may_send() => String::new(),
        Mode::Live => " This type of session does not write to platforms.".into(),
        other => format!(" Mode: {other}."),
    };
    page.line(format!("Session {}{kind}.{mode}", ctx.session().unwrap_or_default()));
    for link in links {
        for concern in link.problems().await? {
            page.line(format!(
                "Needs a person: {}: {}. {}.",
                concern.platform, concern.problem, concern.remedy
            ));
        }
    }
    Ok(())
}

async fn platforms(
    ctx: &Ctx,
    links: &[PlatformHandle],
    checks: &[Result<bool>],
    waiting: &[Waiting],
    page: &mut TextPage,
) -> Result<()> {
    let (mut prospects, now) = (Vec::new(), ctx.now());
    for (link, check) in links.iter().zip(checks) {
        let count = waiting
            .iter()
            .filter(|waiting| waiting.platform == *link.id() && waiting.reply.is_none())
            .count();
        prospects
            .push(Prospect::of(link.clone(), count, check.as_ref().is_err_and(Failure::is_outage)).await?);
    }
    prospects.sort_by_key(|prospect| -prospect.weight(now));
    let (ready, others): (Vec<_>, Vec<_>) =
        prospects.iter().partition(|prospect| prospect.availability == Availability::Ready);
    page.line(if ready.is_empty() { "No platform can be written to." } else { "Spend it on, best first:" });
    ready.iter().for_each(|prospect| page.line(format!("- {}", prospect.render(now))));
    for prospect in others {
        match &prospect.availability {
            Availability::Blocked(why) => page.line(format!("Blocked: {} ({why})", prospect.link.id())),
            Availability::ReadOnly(why) => page.line(format!("Read only: {} ({why})", prospect.link.id())),
            Availability::Ready => {}
        }
    }
    for prospect in ready.iter().filter(|prospect| !prospect.due_channels.is_empty()) {
        let names: Vec<_> = prospect.due_channels.iter().map(ToString::to_string).collect();
        page.line(format!("Due a visit on {}: {}", prospect.link.id(), names.join(", ")));
    }
    Ok(())
}

fn inbox_part(ctx: &Ctx, waiting: &[Waiting], room: usize) -> String {
    let mut page = TextPage::of(room);
    page.line(if waiting.is_empty() {
        "Inbox: empty.".into()
    } else {
        format!("Inbox: {} waiting (engage_reply takes the ref)", waiting.len())
    });
    let named = waiting.iter().filter(|waiting| waiting.item.author.is_some());
    let mut lines = named.take(INBOX_SHOWN).map(|waiting| format!("- {}", waiting.render(280, ctx.now())));
    let first = lines.next().map(|line| page.line(line));
    let shown = usize::from(first.is_some()) + page.items(lines);
    if shown < waiting.len() {
        page.line(format!("{} more: engage_inbox.", waiting.len() - shown));
    }
    page.finish()
}

async fn outbox_part(ctx: &Ctx, page: &mut TextPage) -> Result<()> {
    let (mut entries, now) = (journal::waiting(ctx).await?, ctx.now());
    // An open challenge is the one thing here with a deadline of minutes.
    entries.sort_by_key(|entry| !matches!(entry.stage, Stage::Challenged { .. }));
    page.line(if entries.is_empty() {
        "Outbox: empty.".into()
    } else {
        format!("Outbox: {} (`outbox action=send` sends what is due)", entries.len())
    });
    for entry in entries.iter().take(OUTBOX_SHOWN) {
        page.line(match entry.stage {
            Stage::Challenged { .. } => format!("- {}", outbox::line(entry, 0, now)),
            Stage::Queued { not_before: Some(at), .. } if at > now => {
                format!("- {}, due in {}", outbox::subject(entry, 0), span(now, at))
            }
            Stage::Queued { .. } => format!("- {}, due now", outbox::subject(entry, 0)),
            _ => format!("- {}, {}", outbox::subject(entry, 0), entry.stage.label()),
        });
    }
    // Only a session that could write it anew is told, so that a build session does not use up the news.
    if ctx.may_send() {
        for ended in journal::take_unreported(ctx, OUTBOX_SHOWN).await? {
            page.line(format!("- Ended: {}", outbox::line(&ended, 40, now)));
        }
        if !ctx.state().read(|tx| journal::unreported(tx, 1)).await?.is_empty() {
            page.line("- More have ended unpublished; `outbox` lists them.");
        }
    }
    Ok(())
}

async fn memory(ctx: &Ctx, page: &mut TextPage) -> Result<()> {
    let session = ctx.session();
    let stored = ctx
        .state()
        .write(move |tx| Ok((follow_ups::open(tx)?, recap::last(tx, session)?, notices::take(tx)?)));
    let (follow_ups, last, notices) = stored.await?;
    for (number, follow_up) in follow_ups.iter().take(FOLLOW_UPS_SHOWN) {
        page.line(format!(
            "Follow-up {number}: {}",
            follow_up.text.line(crate::tools::session::MAX_FOLLOW_UP_CHARS)
        ));
    }
    if follow_ups.len() > FOLLOW_UPS_SHOWN {
        page.line(format!(
            "{} older follow-ups show once these are marked done in session_end.",
            follow_ups.len() - FOLLOW_UPS_SHOWN
        ));
    }
    page.line(last.map_or("This is the first session.".into(), |last| recap::render(&last, 300, ctx.now())));
    notices.iter().for_each(|notice| page.line(notice));
    Ok(())
}

//! `moltkeeper status`: one snapshot of the whole system.

use std::collections::BTreeMap;
use std::fmt::Write;

use moltkeeper_actors::journal::{EntryId, HoldReason};
use moltkeeper_actors::records::account::Problem;
use moltkeeper_actors::records::sessions::{self, Ending};
use moltkeeper_actors::{Answer, Ctx, Mode, PlatformHandle, PlatformView, Result};
use moltkeeper_platforms::{ActionKind, Name, PlatformId, Time, span};
use serde::Serialize;

use super::verdict::{Condition, PlatformVerdict, Verdict};
use crate::app::{OwnerKind, WithApp};
use crate::budget::spending::Today;
use crate::guidance::notices;
use crate::health::availability::Availability;
use crate::inbox::list::InboxView;
use crate::knowledge;
use crate::people::WithBlocklist;
use crate::render::View;
use crate::render::table::table;
use crate::render::words::{counted, listed};
use crate::tracking::analytics::Analytics;
use crate::writing::drafts::Draft;
use crate::writing::hold_text;

const COLUMNS: [&str; 8] =
    ["platform", "account", "state", "circuit", "inbox", "reads left", "next post", "next reply"];

#[derive(Serialize)]
struct Status {
    now: Time,
    owner: OwnerStatus,
    mode: Mode,
    /// The kinds of write that wait for approval even in live mode.
    hold: Vec<HoldReason>,
    #[serde(flatten)]
    verdict: Verdict,
    platforms: BTreeMap<PlatformId, PlatformStatus>,
    outbox: Vec<OutboxStatus>,
    patterns_to_approve: usize,
    last_session: Option<SessionStatus>,
    open_sessions: usize,
    budget: Today,
    analytics: Analytics,
    notices: Vec<String>,
}

#[derive(Serialize)]
struct OwnerStatus {
    pid: u32,
    version: &'static str,
    kind: OwnerKind,
    started_at: Time,
    sandbox: bool,
}

#[derive(Serialize)]
struct PlatformStatus {
    account: Option<String>,
    condition: Condition,
    availability: WordedAvailability,
    /// Why no post or reply can be sent. An ordinary cooldown does not count.
    no_writes: Option<String>,
    #[serde(flatten)]
    view: PlatformView,
    failed_challenges: u32,
    inbox: usize,
}

/// [`Availability`] in the form that `status --json` promises, with the obstacle in words.
#[derive(Serialize)]
#[serde(tag = "state", content = "why", rename_all = "snake_case")]
enum WordedAvailability {
    Ready,
    ReadOnly(String),
    Blocked(String),
}

#[derive(Serialize)]
struct OutboxStatus {
    id: EntryId,
    platform: PlatformId,
    kind: ActionKind,
    stage: &'static str,
    needs_approval: bool,
    /// The time that a post was given.
    #[serde(skip_serializing_if = "Option::is_none")]
    at: Option<Time>,
    created_at: Time,
}

#[derive(Serialize)]
struct SessionStatus {
    number: u64,
    active_at: Time,
    ending: Option<Ending>,
    calls: u64,
    published: usize,
}

impl Status {
    /// Makes no request to any platform.
    async fn take(ctx: &Ctx) -> Result<Self> {
        let app = ctx.app();
        let (mut platforms, verdict) = (BTreeMap::new(), Verdict::reach(ctx).await?);
        for (id, judged) in &verdict.platforms {
            let platform = ctx.platforms.get(id.as_str())?;
            platforms.insert(id.clone(), PlatformStatus::of(&platform, judged).await?);
        }
        let stored = ctx.state.read(|tx| {
            let last = sessions::newest_first(tx).next().transpose()?.map(|session| SessionStatus {
                number: session.number,
                active_at: session.active_at,
                ending: session.ending,
                calls: session.calls,
                published: session.published.len(),
            });
            Ok((last, sessions::all_open(tx)?.len(), notices::waiting(tx)?))
        });
        let (last_session, open_sessions, notices) = stored.await?;
        let owner = OwnerStatus {
            pid: std::process::id(),
            version: env!("CARGO_PKG_VERSION"),
            kind: app.kind,
            started_at: app.started_at,
            sandbox: app.settings.sandbox,
        };
        Ok(Self {
            now: ctx.state.now(),
            owner,
            mode: ctx.policy.mode,
            hold: app.holds().iter().copied().collect(),
            outbox: verdict.outbox.iter().map(OutboxStatus::of).collect(),
            verdict,
            platforms,
            patterns_to_approve: match ctx.policy.mode {
                Mode::Approve => ctx.state.read(knowledge::store::private_count).await?,
                _ => 0,
            },
            last_session,
            open_sessions,
            budget: Today::read(ctx).await?,
            analytics: Analytics::load(&ctx.state, ctx.blocklist()).await?,
            notices,
        })
    }

    fn text(&self) -> String {
        let (owner, now) = (&self.owner, self.now);
        let place = if owner.sandbox { ", sandbox" } else { "" };
        let OwnerStatus { version, pid, .. } = owner;
        let uptime = span(owner.started_at, now);
        let mut text = format!("moltkeeper {version} (pid {pid}, up {uptime}), mode {}{place}\n", self.mode);
        if !self.hold.is_empty() {
            let _ = writeln!(text, "Writes that are held for approval: {}.", hold_text::kinds(&self.hold));
        }
        if self.verdict.all_is_well {
            text += "\nNothing needs a person.\n";
        }
        let Verdict { needs_a_person, cautions, .. } = &self.verdict;
        for (title, problems) in [("Needs a person", needs_a_person), ("To watch", cautions)] {
            text.extend((!problems.is_empty()).then(|| format!("\n{title}:\n")));
            for Problem { platform, problem, remedy, .. } in problems {
                let _ = writeln!(text, "  {platform}: {problem}\n    {remedy}.");
            }
        }

        let rows = self.platforms.iter().map(|(id, platform)| platform.row(id, now));
        let _ = writeln!(text, "\n{}\n", table(&COLUMNS, rows));
        for (id, platform) in &self.platforms {
            text.extend(platform.no_writes.as_ref().map(|why| format!("{id}: {why}\n")));
        }
        let line =
            |one: &OutboxStatus| format!("{} ({} {}, {})", one.id, one.platform, one.kind.label(), one.stage);
        let entries: Vec<_> = self.outbox.iter().map(line).collect();
        let entries = if entries.is_empty() { "empty".into() } else { entries.join(", ") };
        let _ = writeln!(text, "Outbox: {entries}");
        let held = self.outbox.iter().filter(|entry| entry.needs_approval).count();
        text.extend((held > 0).then(|| format!("Writes waiting for approval: {held}\n")));
        if let Some(SessionStatus { number, active_at, ending, calls, published }) = self.last_session {
            let ending = ending.map_or("open".into(), |ending| ending.to_string());
            let ago = span(active_at, now);
            text += &format!(
                "Last session: {number} ({ending}), {ago} ago; calls: {calls}, published: {published}\n"
            );
        }
        let _ = writeln!(text, "Used today: {}.", self.budget);
        let earnings = self.analytics.platforms.top.iter().map(|earned| {
            let others = match earned.others {
                0 => String::new(),
                count => format!(" (and {})", counted(count, "other message")),
            };
            let (replies, texts) = (counted(earned.replies, "real reply"), counted(earned.writes, "text"));
            format!("{replies} to {texts} on {}{others}", earned.name)
        });
        if earnings.len() > 0 {
            let _ = writeln!(text, "So far: {}. `moltkeeper report` has the last week.", listed(earnings));
        }
        text + &self.notices.join("\n")
    }
}

impl PlatformStatus {
    async fn of(platform: &PlatformHandle, judged: &PlatformVerdict) -> Result<Self> {
        let now = platform.now();
        Ok(Self {
            account: platform.known_account().await?.name.as_ref().map(Name::to_string),
            condition: judged.condition,
            no_writes: judged.no_writes.clone(),
            availability: match &judged.availability {
                Availability::Ready => WordedAvailability::Ready,
                Availability::ReadOnly(obstacle) => WordedAvailability::ReadOnly(obstacle.describe(now)),
                Availability::Blocked(obstacle) => WordedAvailability::Blocked(obstacle.describe(now)),
            },
            view: judged.view.clone(),
            failed_challenges: judged.status.failed_challenges,
            inbox: InboxView::new(platform.platforms()).count_stored(platform.id()).await?,
        })
    }

    fn row(&self, id: &PlatformId, now: Time) -> Vec<String> {
        let view = &self.view;
        let when = |next: Option<Time>| next.map_or("now".into(), |at| format!("in {}", span(now, at)));
        let left = view.replies_left.map(|left| format!(" ({left} left today)")).unwrap_or_default();
        let [post, reply] = match self.no_writes {
            None => [when(view.next_post), when(view.next_reply) + &left],
            Some(_) => ["-".into(), "-".into()],
        };
        vec![
            id.to_string(),
            self.account.clone().unwrap_or("-".into()),
            self.condition.label().into(),
            view.circuit.to_string(),
            self.inbox.to_string(),
            view.reads_left.to_string(),
            post,
            reply,
        ]
    }
}

impl OutboxStatus {
    fn of(Draft { entry, needs_approval, .. }: &Draft) -> Self {
        Self {
            id: entry.id,
            platform: entry.platform.clone(),
            kind: entry.action.kind(),
            stage: entry.stage.label(),
            needs_approval: *needs_approval,
            at: entry.scheduled_at(),
            created_at: entry.created_at,
        }
    }
}

pub(crate) async fn run(ctx: &Ctx, view: &View) -> Result<Answer> {
    let status = Status::take(ctx).await?;
    view.answer(status.text(), &status)
}

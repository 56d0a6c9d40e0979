//! Gathers what the dashboard shows. It makes no request to any platform.

use askama::Template;
use moltkeeper_actors::journal::{Entry, JOURNAL, Stage};
use moltkeeper_actors::records::account::Problem;
use moltkeeper_actors::records::inbox::{INBOX, InboxItem};
use moltkeeper_actors::records::sessions::{SESSIONS, Session};
use moltkeeper_actors::{Circuit, Ctx, Mode, Result, Tx, delivery};
use moltkeeper_platforms::PlatformId;
use serde::{Deserialize, Serialize};

use super::chart::{Chart, SESSIONS_SHOWN};
use super::logins::Notice;
use super::rows::{InboxRow, PlatformCard, SessionRow, Tone, WriteRow};
use super::words::{Moment, Words};
use crate::engagement::problems;
use crate::services::knowledge::store;

const INBOX_SHOWN: usize = 12;
const SAID_SHOWN: usize = 10;
const SESSIONS_LISTED: usize = 3;
/// How far back the journal is searched for words among the votes and follows.
const JOURNAL_SEARCHED: usize = 500;

#[derive(Template)]
#[template(path = "dashboard.html")]
pub(super) struct DashboardPage {
    pub(super) view: Overview,
    pub(super) agent: String,
    pub(super) sandboxed: bool,
    pub(super) csrf: Option<String>,
    pub(super) notice: Option<Notice>,
}

/// The part of the page that comes from the store.
#[derive(Serialize, Deserialize)]
pub(super) struct Overview {
    mode: Mode,
    as_of: String,
    active: Option<Moment>,
    verdict: Verdict,
    needs: Vec<Need>,
    platforms: Vec<PlatformCard>,
    outbox: Vec<WriteRow>,
    inbox: Vec<InboxRow>,
    unanswered: usize,
    chart: Chart,
    sessions: Vec<SessionRow>,
    said: Vec<WriteRow>,
}

#[derive(Serialize, Deserialize)]
struct Verdict {
    headline: String,
    tone: Tone,
}

/// Something that will not pass without a person.
#[derive(Serialize, Deserialize)]
struct Need {
    problem: String,
    remedy: String,
    /// The platform on which one write can be allowed.
    allow: Option<PlatformId>,
    /// The part of the page where it is dealt with.
    anchor: Option<String>,
    tone: Tone,
}

impl Need {
    fn for_patterns(waiting: usize) -> Option<Self> {
        (waiting > 0).then(|| Self {
            problem: format!("Patterns wait for your approval: {waiting}."),
            remedy: "`moltkeeper knowledge` shows them.".into(),
            allow: None,
            anchor: None,
            tone: Tone::Warn,
        })
    }
}

struct Records {
    sessions: Vec<Session>,
    said: Vec<Entry>,
    inbox: Vec<(PlatformId, InboxItem)>,
}

impl Records {
    fn read(tx: &Tx) -> Result<Self> {
        let sessions = tx.scan_back(&SESSIONS, &()).take(SESSIONS_SHOWN).map(|row| Ok(row?.1));
        let journal = tx.scan_back(&JOURNAL, &()).take(JOURNAL_SEARCHED).map(|row| Ok(row?.1));
        let is_said = |entry: &Entry| entry.action.kind().is_speech() && !entry.stage.is_open();
        let inbox = tx.scan(&INBOX, &()).map(|row| row.map(|((platform, _), item)| (platform, item)));
        Ok(Self {
            sessions: sessions.collect::<Result<_>>()?,
            said: journal
                .filter(|row| row.as_ref().map_or(true, is_said))
                .take(SAID_SHOWN)
                .collect::<Result<_>>()?,
            inbox: inbox.collect::<Result<_>>()?,
        })
    }
}

impl Overview {
    pub(super) async fn gather(ctx: &Ctx) -> Result<Self> {
        let words = Words { now: ctx.state.now() };
        let mut waiting = delivery::waiting(&ctx.state).await?;
        waiting.sort_by_key(|entry| entry.stage != Stage::Held);
        let Records { sessions, mut said, mut inbox } = ctx.state.read(Records::read).await?;
        said.sort_by_key(|entry| std::cmp::Reverse(entry.changed_at));
        inbox.retain(|(from, item)| {
            !item.author.as_ref().is_some_and(|author| ctx.blocklist.hides(from, author))
        });
        inbox.sort_by_key(|(_, item)| std::cmp::Reverse(item.at));

        let mut platforms = Vec::new();
        for platform in ctx.platforms.all() {
            platforms.push(PlatformCard::of(&platform, &words).await?);
        }
        let mut needs =
            needs(&platforms, &waiting, &problems::all(&ctx.state, &ctx.platforms).await?, &words);
        if ctx.call.mode() == Mode::Approve {
            needs.extend(Need::for_patterns(ctx.state.read(store::private_count).await?));
        }
        Ok(Self {
            mode: ctx.call.mode(),
            as_of: format!("{} UTC", words.now.format("%H:%M")),
            active: sessions.iter().map(|session| session.active_at).max().map(|at| words.moment(at)),
            verdict: Verdict::of(&needs, &platforms),
            needs,
            platforms,
            outbox: waiting
                .iter()
                .map(|entry| WriteRow::of(&ctx.platforms, &ctx.vault, entry, &inbox, &words))
                .collect(),
            unanswered: inbox.len(),
            inbox: inbox
                .iter()
                .take(INBOX_SHOWN)
                .map(|(id, item)| InboxRow::of(&ctx.platforms, id, item, &words))
                .collect(),
            chart: Chart::of(&sessions),
            sessions: sessions.iter().take(SESSIONS_LISTED).map(|it| SessionRow::of(it, &words)).collect(),
            said: said
                .iter()
                .map(|entry| WriteRow::of(&ctx.platforms, &ctx.vault, entry, &[], &words))
                .collect(),
        })
    }
}

fn needs(platforms: &[PlatformCard], waiting: &[Entry], problems: &[Problem], words: &Words) -> Vec<Need> {
    let need = |tone, problem: &str, remedy: &str| Need {
        problem: words.cause(problem),
        remedy: words.cause(remedy),
        allow: None,
        anchor: None,
        tone,
    };
    let mut needs = Vec::new();
    for Problem { platform, kind, problem, remedy, .. } in problems {
        let allow = (kind == "challenges").then(|| platform.clone());
        let problem = format!("{platform}: {problem}");
        needs.push(Need { allow, ..need(Tone::Bad, &problem, remedy) });
    }
    if platforms.iter().all(|platform| !platform.has_account) {
        needs.push(need(
            Tone::Warn,
            "No platform has credentials",
            "`moltkeeper doctor` says what is missing",
        ));
    }
    let held: Vec<_> = waiting.iter().filter(|entry| entry.stage == Stage::Held).collect();
    if let Some(first) = held.iter().map(|entry| entry.expires_at()).min() {
        let (problem, which) = match held.len() {
            1 => ("1 write waits for your approval".into(), "It"),
            count => (format!("{count} writes wait for your approval"), "The first"),
        };
        let remedy = format!("{which} expires {}", words.moment(first).relative);
        needs.push(Need { anchor: Some("outbox".into()), ..need(Tone::Warn, &problem, &remedy) });
    }
    needs
}

impl Verdict {
    fn of(needs: &[Need], platforms: &[PlatformCard]) -> Self {
        let is_down =
            |platform: &&PlatformCard| matches!(platform.circuit, Circuit::Open | Circuit::HalfOpen);
        let down: Vec<_> = platforms.iter().filter(is_down).map(|platform| platform.id.as_str()).collect();
        let headline = match needs.len() {
            0 if down.is_empty() => return Self { headline: "All is well".into(), tone: Tone::Good },
            0 => format!("Waiting out an outage of {}", down.join(" and ")),
            1 => "One thing needs you".into(),
            count => format!("{count} things need you"),
        };
        Self { headline, tone: needs.iter().map(|need| need.tone).max().unwrap_or(Tone::Warn) }
    }
}

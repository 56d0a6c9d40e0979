//! The first page: the verdict, the platforms, the outbox and the latest of everything else.

use askama::Template;
use moltkeeper_actors::Result;
use moltkeeper_actors::journal::EntryId;
use moltkeeper_actors::records::account::Problem;
use moltkeeper_platforms::Zone;
use serde::{Deserialize, Serialize};

use super::budget::BudgetCard;
use super::cards::PlatformCard;
use super::chart::Chart;
use super::drafts::WriteRow;
use super::frame::{HiddenFields, Page, PageRequest};
use super::inbox;
use super::outcome::{ButtonOutcome, Place};
use super::rows::{TextList, TextRow};
use super::sessions::{self, SessionRow};
use super::tasks::TaskRow;
use super::words::{Moment, Tone, sentence};
use crate::inbox::items::InboxList;
use crate::memory::browse;
use crate::memory::selection::Filter;
use crate::render::words::listed;
use crate::sessions::archive;
use crate::status::verdict::{self, Condition, Verdict};
use crate::writing::drafts::DraftGroup;
use crate::writing::inspection;

const TEXTS_SHOWN: usize = 5;
const TASKS_SHOWN: usize = 3;
const SESSIONS_CHARTED: usize = 24;
const SESSIONS_LISTED: usize = 3;

#[derive(Template, Serialize, Deserialize)]
#[template(path = "overview.html")]
pub(super) struct Overview {
    hidden_fields: HiddenFields,
    headline: String,
    tone: Tone,
    active: Option<Moment>,
    is_paused: bool,
    concerns: Vec<Concern>,
    platforms: Vec<PlatformCard>,
    /// The waiting writes, in the order of their ids, so that approving or rejecting one does not reorder the
    /// rest.
    outbox: Vec<WriteRow>,
    held: usize,
    ended: Vec<WriteRow>,
    unacknowledged: usize,
    /// The outcome of a decision, its entry, and how many of `outbox` come before that.
    decided: Option<(ButtonOutcome, EntryId, usize)>,
    inbox: Vec<TextRow>,
    unanswered: usize,
    tasks: Vec<TaskRow>,
    budget: BudgetCard,
    chart: Chart,
    sessions: Vec<SessionRow>,
    said: TextList,
}

/// One line of the verdict.
#[derive(Serialize, Deserialize)]
struct Concern {
    subject: String,
    problem: String,
    remedy: String,
    needs_a_person: bool,
    /// A link to the place where the operator can deal with it.
    link: Option<String>,
}

impl Page for Overview {
    fn reloads(&self) -> bool {
        true
    }

    fn place(&self) -> (&str, &str) {
        (&self.headline, "Now")
    }
}

pub(super) async fn page(request: PageRequest) -> Result<Overview> {
    let ctx = &request.ctx;
    let mut verdict = Verdict::reach(ctx).await?;
    let waiting = DraftGroup::all(std::mem::take(&mut verdict.outbox));
    let (ended, unacknowledged) = inspection::ended(ctx).await?;
    let (latest, _) = archive::page(ctx, None, SESSIONS_CHARTED).await?;
    let filter = Filter { joins_chains: true, ..Filter::default() };
    let said = browse::list(ctx, filter, None, TEXTS_SHOWN).await?;
    let (inbox, unanswered) = inbox::rows(&request, InboxList::Waiting, 0, TEXTS_SHOWN).await?;
    let mut platforms = Vec::new();
    for platform in ctx.platforms.all() {
        if let Some(judged) = verdict.platforms.get(platform.id()) {
            platforms.push(PlatformCard::of(&platform, judged).await?);
        }
    }
    let decided = request.last_outcome.clone().and_then(|last_outcome| {
        let Place::Entry(id) = last_outcome.place else { return None };
        Some((last_outcome, id, waiting.iter().filter(|group| group.first.entry.id < id).count()))
    });
    let (headline, tone) = headline(&verdict, request.zone());
    let mut concerns = Vec::new();
    for (problems, is_urgent) in [(&verdict.needs_a_person, true), (&verdict.cautions, false)] {
        concerns.extend(problems.iter().map(|one| Concern::of(one, is_urgent, &verdict, request.zone())));
    }
    let session_rows = latest.iter().take(SESSIONS_LISTED).map(|session| SessionRow::of(&request, session));
    Ok(Overview {
        headline,
        tone,
        active: latest.iter().map(|session| session.active_at).max().map(|at| request.moment(at)),
        is_paused: verdict.is_all_paused(),
        concerns,
        platforms,
        outbox: WriteRow::all(&request, &waiting).await?,
        ended: WriteRow::all(&request, &DraftGroup::all(ended)).await?,
        held: waiting.iter().filter(|group| group.needs_approval()).count(),
        unacknowledged,
        decided,
        inbox,
        unanswered,
        tasks: TaskRow::all(&request).await?.into_iter().take(TASKS_SHOWN).collect(),
        budget: BudgetCard::of(&request).await?,
        chart: sessions::chart(&latest),
        sessions: session_rows.collect(),
        said: TextList::of(&request, &said.items).await,
        hidden_fields: request.hidden_fields,
    })
}

fn headline(verdict: &Verdict, zone: &Zone) -> (String, Tone) {
    let down = verdict.platforms.iter().filter(|(_, platform)| platform.condition == Condition::Down);
    let down = listed(down.map(|(id, _)| id.to_string()));
    let beside = match verdict.is_all_paused() {
        true => Some("writing is paused".to_owned()),
        false => (!down.is_empty()).then(|| format!("waiting out an outage of {down}")),
    };
    let things = |count, one: &str, several: &str| match count {
        1 => format!("One thing {one}"),
        count => format!("{count} things {several}"),
    };
    match (verdict.needs_a_person.len(), beside) {
        _ if verdict.all_is_well => ("All is well".into(), Tone::Good),
        (0, None) => (things(verdict.cautions.len(), "to watch", "to watch"), Tone::Warn),
        (0, Some(beside)) => (sentence(&beside, zone).trim_end_matches('.').into(), Tone::Warn),
        (count, beside) => {
            let only_drafts = verdict.needs_a_person.iter().all(|problem| problem.kind == verdict::HELD);
            let beside = beside.map(|beside| format!("; {beside}")).unwrap_or_default();
            let tone = if only_drafts { Tone::Warn } else { Tone::Bad };
            (things(count, "needs you", "need you") + &beside, tone)
        }
    }
}

impl Concern {
    fn of(problem: &Problem, needs_a_person: bool, verdict: &Verdict, zone: &Zone) -> Self {
        // The remedy, which names a command, is left out where the dashboard has a button that does the same.
        let (link, remedy) = match problem.kind.as_str() {
            verdict::HELD | verdict::EXPIRED | verdict::REFUSED | verdict::STALLED | verdict::BROKEN_OFF => {
                (Some("#outbox".into()), None)
            }
            verdict::QUESTION => (Some("/dashboard/notes".into()), None),
            verdict::TASK_UNDONE => (Some("/dashboard/tasks".into()), None),
            verdict::PAUSED => (None, None),
            verdict::UNSETTLED | verdict::TAKEDOWN | "unknown_writes" => {
                (Some("#outbox".into()), Some(&problem.remedy))
            }
            _ => {
                let has_card = verdict.platforms.contains_key(&problem.platform);
                (has_card.then(|| format!("#platform-{}", problem.platform)), Some(&problem.remedy))
            }
        };
        Self {
            subject: problem.platform.to_string(),
            problem: sentence(&problem.problem, zone),
            remedy: remedy.map(|remedy| sentence(remedy, zone)).unwrap_or_default(),
            needs_a_person,
            link,
        }
    }
}

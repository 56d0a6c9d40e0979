//! `moltkeeper outbox`: the only place where a write can be approved. The dashboard and Telegram run it too.

use clap::Subcommand;
use moltkeeper_actors::journal::{self, Entry, EntryId};
use moltkeeper_actors::{Answer, Ctx, Failure, Result, Tx, delivery};
use moltkeeper_platforms::{Audience, PlatformId, Remark, Time, Untrusted, Zone};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::drafts::{Departure, Draft, DraftGroup, distance};
use super::entry::{OutboxEntry, cleaned};
use super::outcome::warning_line;
use super::rewording::{self, Wording};
use super::{entry_text, previews, schedule, write};
use crate::app::{OwnerKind, WithApp};
use crate::guidance::typed_words;
use crate::render::words::privacy;
use crate::render::{View, failure};

/// How many entries that ended unpublished the list shows, besides those to acknowledge.
const ENDED_SHOWN: usize = 20;

pub(crate) const EXAMPLES: &str = "\
Examples:
  moltkeeper outbox                  read what is waiting
  moltkeeper outbox approve 12 13
  moltkeeper outbox preview 14 --text 'Thanks, I will look into it.'
  moltkeeper outbox approve 14 --text 'Thanks, I will look into it.'
  moltkeeper outbox approve 16 --at 'friday 9:00'
  moltkeeper outbox reject 15 --reason 'never promise a date'
  moltkeeper outbox acknowledge      you have seen what expired or is of unknown outcome
  moltkeeper outbox allow moltbook   after five failed challenges

If the agent has edited a draft since you last listed it, list it again before you decide. Acknowledging only ends
the alarm: a write of unknown outcome is still looked for, and its text still counts as said.";

#[derive(Debug, Clone, Default, Subcommand, Serialize, Deserialize)]
pub(crate) enum OutboxCommand {
    /// Show every waiting write with its whole text and what it answers (the default)
    #[default]
    List,
    /// Let held writes go, and say when they will. Any number of an announcement stands for all its copies
    Approve {
        /// Entry numbers
        #[arg(required = true)]
        ids: Vec<u64>,
        /// Publish this text in place of the agent's; for one entry
        #[arg(long, allow_hyphen_values = true)]
        text: Option<String>,
        /// The same for the title
        #[arg(long, allow_hyphen_values = true)]
        title: Option<String>,
        /// Publish a post at this time in place of the agent's, such as 'friday 9:00' or 'now'
        #[arg(long, value_name = "WHEN")]
        at: Option<String>,
        /// Send a reply although another client has answered its item meanwhile
        #[arg(long)]
        again: bool,
        /// Only if the entry still has this fingerprint, which the list gives a program
        #[arg(long, value_name = "FINGERPRINT")]
        shown: Option<String>,
    },
    /// Show how a write would be published in your words, and change nothing
    Preview {
        /// The entry's number
        id: u64,
        /// As for `approve`
        #[arg(long, allow_hyphen_values = true)]
        text: Option<String>,
        /// As for `approve`
        #[arg(long, allow_hyphen_values = true)]
        title: Option<String>,
    },
    /// End writes unsent. The agent is told, and the same text is not accepted again
    #[command(alias = "drop")]
    Reject {
        /// Entry numbers
        #[arg(required = true)]
        ids: Vec<u64>,
        /// Why; the agent sees it with the item that it answered
        #[arg(long)]
        reason: Option<String>,
        /// As for `approve`
        #[arg(long, value_name = "FINGERPRINT")]
        shown: Option<String>,
    },
    /// Stop the alarm about writes that expired or are of unknown outcome
    #[command(alias = "ack")]
    Acknowledge {
        /// Entry numbers; all such entries by default
        ids: Vec<u64>,
    },
    /// Try one write now, or look for one of unknown outcome
    Retry {
        /// The entry's number
        id: u64,
    },
    /// Allow one write after failed challenges have stopped them
    Allow {
        /// The platform
        platform: String,
    },
}

/// A waiting write in the list.
#[derive(Serialize)]
struct DraftData {
    #[serde(flatten)]
    entry: OutboxEntry,
    needs_approval: bool,
    /// It covers the entry and the copies that wait with it.
    fingerprint: String,
    target_author: Option<String>,
    target_text: Option<String>,
    quoted_author: Option<String>,
    quoted_text: Option<String>,
    /// The parts of a chain are joined by blank lines.
    final_text: Option<String>,
    final_audience: Option<Audience>,
}

impl DraftData {
    fn of(draft: &Draft, fingerprint: String) -> Self {
        let Draft { target, quoted, final_texts, .. } = draft;
        Self {
            entry: draft.entry.clone().into(),
            needs_approval: draft.needs_approval,
            fingerprint,
            target_author: target.as_ref().map(|target| cleaned(target.author.raw())),
            target_text: target.as_ref().map(|target| target.text.cleaned()),
            quoted_author: quoted.as_ref().map(|quoted| cleaned(quoted.author.raw())),
            quoted_text: quoted.as_ref().map(|quoted| quoted.text.cleaned()),
            final_text: (!final_texts.is_empty()).then(|| cleaned(&final_texts.join("\n\n"))),
            final_audience: draft.audience,
        }
    }
}

/// A write as it would be published in the operator's words.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Reworded {
    pub(crate) platform: PlatformId,
    pub(crate) title: Option<String>,
    /// Its one text, or that of each part of a chain.
    pub(crate) parts: Vec<String>,
    /// The addresses that it leads to without showing them in full.
    pub(crate) links: Vec<String>,
    pub(crate) warnings: Vec<String>,
    /// The same for each further copy in its announcement.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) copies: Vec<Reworded>,
}

impl Reworded {
    /// It and its copies.
    pub(crate) fn all(&self) -> impl Iterator<Item = &Self> {
        std::iter::once(self).chain(&self.copies)
    }

    fn of(draft: &Draft, warnings: Vec<String>) -> Self {
        Self {
            platform: draft.entry.platform.clone(),
            copies: Vec::new(),
            title: draft.entry.action.title().map(cleaned),
            parts: draft.final_texts.iter().map(|text| cleaned(text)).collect(),
            links: draft.unshown_links().into_iter().map(cleaned).collect(),
            warnings,
        }
    }
}

/// What came of approving, rejecting or acknowledging one entry.
#[derive(Serialize)]
#[serde(untagged)]
enum EntryOutcome {
    Approved(Approval),
    Rejected(OutboxEntry),
    Acknowledged(OutboxEntry),
    Refused {
        entry: EntryId,
        #[serde(serialize_with = "failure::as_error")]
        error: Failure,
    },
}

#[derive(Serialize)]
struct Approval {
    #[serde(flatten)]
    entry: OutboxEntry,
    #[serde(flatten)]
    departure: Departure,
    warnings: Vec<String>,
    /// When this process will exit if no client keeps it busy. `None` if it does not exit when idle.
    #[serde(skip)]
    owner_exits_at: Option<Time>,
    #[serde(skip)]
    is_one_of_copies: bool,
}

pub(crate) async fn run(ctx: &Ctx, view: &View, command: OutboxCommand) -> Result<Answer> {
    match command {
        OutboxCommand::List => list(ctx, view).await,
        OutboxCommand::Approve { ids, text, title, at, again, shown } => {
            let wording = Wording { text, title };
            if ids.len() > 1 && wording != Wording::default() {
                return Err(Failure::bad_argument("--text", "and `--title` go with one entry"));
            }
            let about = |id| delivery::Decision { id, shown: shown.clone() };
            decide(view, ids, |id| approve(ctx, about(id), wording.clone(), at.as_deref(), again)).await
        }
        OutboxCommand::Preview { id, text, title } => {
            let drafts = rewording::preview(&ctx.platforms, EntryId(id), Wording { text, title }).await?;
            let blocks = Vec::from_iter(drafts.iter().map(|(draft, _)| draft_lines(draft, None, view)));
            let warnings = Vec::from_iter(drafts.iter().flat_map(|(_, warnings)| warnings.clone()));
            let text = format!("{}\nNothing was changed.{}", blocks.join("\n"), warning_line(&warnings));
            let mut all = drafts.into_iter().map(|(draft, warnings)| Reworded::of(&draft, warnings));
            let reworded = all.next().map(|first| Reworded { copies: all.collect(), ..first });
            Ok(view.answer(text, &reworded)?.with("result", "preview"))
        }
        OutboxCommand::Reject { ids, reason, shown } => {
            let (reason, shown) = (&typed_words(&ctx.vault, "reason", reason)?, &shown);
            let reject = |id| {
                delivery::reject(&ctx.state, delivery::Decision { id, shown: shown.clone() }, reason.clone())
            };
            let rejected =
                |entries| OutboxEntry::all(entries).into_iter().map(EntryOutcome::Rejected).collect();
            decide(view, ids, |id| async move { reject(id).await.map(rejected) }).await
        }
        OutboxCommand::Acknowledge { mut ids } => {
            if ids.is_empty() {
                delivery::waiting(&ctx.state).await?;
                ids.extend(ctx.state.read(journal::unacknowledged).await?.iter().map(|entry| entry.id.0));
            }
            let acknowledge = |id| async move {
                let entry = delivery::acknowledge(&ctx.state, id).await?;
                Ok(vec![EntryOutcome::Acknowledged(entry.into())])
            };
            decide(view, ids, acknowledge).await
        }
        OutboxCommand::Retry { id } => write::retry(ctx, view, EntryId(id)).await,
        OutboxCommand::Allow { platform } => {
            let platform = ctx.platforms.get(&platform)?;
            let (allowed, id) = (delivery::allow_one_write(&platform).await?, platform.id());
            let text = match allowed {
                true => format!(
                    "One write to {id} is allowed. If its challenge is answered correctly, the stop ends."
                ),
                false => "Writes there are not stopped by failed challenges, so nothing was changed.".into(),
            };
            view.answer(text, &json!({"result": "allow", "platform": id, "allowed": allowed}))
        }
    }
}

async fn list(ctx: &Ctx, view: &View) -> Result<Answer> {
    previews::find_all(&ctx.platforms).await?;
    let groups = DraftGroup::waiting(&ctx.platforms).await?;
    let shown = Vec::from_iter(groups.iter().flat_map(DraftGroup::drafts).map(|draft| &draft.entry));
    note_shown(ctx, shown).await?;
    let ended = |tx: &Tx| Ok([journal::unacknowledged(tx)?, journal::unreported(tx, ENDED_SHOWN)?].concat());
    let mut ended = ctx.state.read(ended).await?;
    ended.retain(|entry| !entry.stage.is_open());
    ended.sort_by_key(|entry| entry.id);
    ended.dedup_by_key(|entry| entry.id);
    let mut blocks = Vec::from_iter(groups.is_empty().then(|| "The outbox is empty.".to_owned()));
    let mut items = Vec::new();
    for group in &groups {
        let (mut lines, fingerprint) = (Vec::from_iter(group.what_it_covers()), group.fingerprint());
        for draft in group.drafts() {
            lines.push(draft_lines(draft, draft.holdup(&ctx.platforms).await?, view));
            items.push(DraftData::of(draft, fingerprint.clone()));
        }
        blocks.push(lines.join("\n"));
    }
    blocks.extend((!ended.is_empty()).then(|| "These have ended:".to_owned()));
    blocks.extend(ended.iter().map(|entry| entry_text::line(entry, usize::MAX, view)));
    let listing = json!({"result": "listing", "items": items, "ended": OutboxEntry::all(ended)});
    view.answer(blocks.join("\n\n"), &listing)
}

/// Records that the operator has seen `entries`. Inside a `session run` it records nothing, because there the
/// agent ran the command.
pub(crate) async fn note_shown(ctx: &Ctx, entries: impl IntoIterator<Item = &Entry>) -> Result<()> {
    if ctx.call.session_type().is_some() { Ok(()) } else { delivery::note_shown(&ctx.state, entries).await }
}

/// Decides on each entry in turn. One refusal among several does not keep the others from being decided.
async fn decide<F>(view: &View, ids: Vec<u64>, one: impl Fn(EntryId) -> F) -> Result<Answer>
where
    F: Future<Output = Result<Vec<EntryOutcome>>>,
{
    let (is_alone, mut items) = (ids.len() == 1, Vec::<EntryOutcome>::new());
    for entry in ids.into_iter().map(EntryId) {
        // A decision on one copy in an announcement has covered the others.
        if items.iter().any(|outcome| outcome.id() == entry) {
            continue;
        }
        match one(entry).await {
            Ok(decided) => items.extend(decided),
            Err(error) if is_alone => return Err(error),
            Err(error) => items.push(EntryOutcome::Refused { entry, error }),
        }
    }
    let lines: Vec<_> = items.iter().map(|one| one.line(view.now(), view.zone())).collect();
    let text = if items.is_empty() { "There is nothing to acknowledge.".into() } else { lines.join("\n") };
    let failure = items.iter().find_map(|one| match one {
        EntryOutcome::Refused { error, .. } => Some(error.kind),
        _ => None,
    });
    Ok(Answer { failure, ..view.answer(text, &json!({"result": "decided", "items": items}))? })
}

async fn approve(
    ctx: &Ctx,
    decision: delivery::Decision,
    wording: Wording,
    at: Option<&str>,
    again: bool,
) -> Result<Vec<EntryOutcome>> {
    let (id, (_, platform)) = (decision.id, delivery::find(&ctx.platforms, decision.id).await?);
    let at = schedule::of_waiting_post(&platform, at).await?;
    let entries = ctx.state.read(move |tx| decision.entries(tx, "approved")).await?;
    // Work out the departures before approving, because a write may leave at once and start a cooldown of
    // its own.
    let mut departures = Vec::new();
    for mut as_approved in entries.clone() {
        let platform = ctx.platforms.get(as_approved.platform.as_str())?;
        as_approved.schedule = at.or(as_approved.scheduled_at()).map(journal::Schedule::new);
        as_approved.approved_at = Some(ctx.state.now());
        as_approved.stage = journal::Stage::Queued { why: String::new(), not_before: None };
        departures.push((Departure::of(&platform, &as_approved).await?, platform));
    }
    let approved = rewording::approve(&ctx.platforms, (id, &entries), wording, at, again).await?;
    let idle_exit = moltkeeper_platforms::later(ctx.state.now(), ctx.app().settings.file.owner.idle_exit);
    let (is_one_of_copies, mut outcomes) = (entries.len() > 1, Vec::new());
    for ((entry, mut warnings), (departure, platform)) in approved.into_iter().zip(departures) {
        let goes_at = entry.scheduled_at().map(|at| at.max(ctx.state.now()));
        warnings.extend(goes_at.and_then(|at| schedule::outside_hours(&platform, at)));
        let owner_exits_at =
            (ctx.app().kind == OwnerKind::Auto && entry.schedule.is_none()).then_some(idle_exit);
        let approval =
            Approval { entry: entry.into(), departure, warnings, owner_exits_at, is_one_of_copies };
        outcomes.push(EntryOutcome::Approved(approval));
    }
    Ok(outcomes)
}

fn draft_lines(draft: &Draft, holdup: Option<Departure>, view: &View) -> String {
    let Draft { entry, needs_approval, target, quoted, final_texts, audience, .. } = draft;
    let mut lines = vec![match holdup.filter(|_| !entry.is_partly_published()) {
        Some(holdup) => {
            let outlook = holdup.outlook(entry, view.now(), view.zone());
            format!("{} is queued. {outlook}", entry_text::subject(entry, usize::MAX, view))
        }
        None => entry_text::line(entry, usize::MAX, view),
    }];
    match target {
        Some(Remark { author, ours, title, text, audience, content_warning, .. }) => {
            let words = title.iter().chain([text]).filter(|words| !words.is_blank());
            let words: Vec<_> = words.map(|words| words.line(usize::MAX)).collect();
            let whose = if *ours { "the agent's own".into() } else { format!("{author}'s") };
            let mark = privacy(*audience).map(|mark| format!(" ({mark})")).unwrap_or_default();
            let words = if words.is_empty() { "none are kept".into() } else { words.join(" ") };
            lines.push(format!("It is aimed at {whose} words{mark}: {words}"));
            let is_inherited =
                entry.action.kind().has_words() && entry.action.extras().content_warning.is_none();
            if let Some(warning) = content_warning.as_ref().filter(|_| is_inherited) {
                lines.push(format!("It takes over the content warning {}", warning.line(usize::MAX)));
            }
        }
        None if *needs_approval && entry.action.target().is_some() => {
            lines.push("What it is aimed at could not be looked up.".into());
        }
        None => {}
    }
    if entry.action.extras().quote.is_some() {
        lines.extend(match quoted {
            Some(quoted) => Some(format!("It quotes {}: {}", quoted.author, quoted.words().line(usize::MAX))),
            None => needs_approval.then(|| "What it quotes could not be looked up.".into()),
        });
    }
    let changed = final_texts.iter().filter(|text| Some(text.as_str()) != entry.action.text());
    for (index, text) in changed.enumerate() {
        let lead = if index == 0 { "It will appear as" } else { "and then" };
        lines.push(format!("{lead} {}", Untrusted::new(text).show(usize::MAX)));
    }
    if let Some(audience) = audience.filter(|audience| *audience != Audience::Public) {
        lines.push(format!("Its audience is {audience}."));
    }
    if let Some(why) = draft.why_held().filter(|_| entry.stage != journal::Stage::Held) {
        lines.push(format!("It goes only if you approve it. {why}"));
    }
    lines.extend(draft.what_it_corrects());
    lines.join("\n  ")
}

impl EntryOutcome {
    fn id(&self) -> EntryId {
        match self {
            Self::Approved(Approval { entry, .. }) | Self::Rejected(entry) | Self::Acknowledged(entry) => {
                entry.id
            }
            Self::Refused { entry, .. } => *entry,
        }
    }

    fn line(&self, now: Time, zone: &Zone) -> String {
        match self {
            Self::Approved(approval) => approval.line(now, zone),
            Self::Rejected(entry) if entry.in_doubt => {
                format!("Gave up entry {}. It may be on the platform, so its text counts as said.", entry.id)
            }
            Self::Rejected(entry) => {
                format!("Rejected entry {}. The agent is told in its next briefing.", entry.id)
            }
            Self::Acknowledged(entry) => format!("Acknowledged entry {}.", entry.id),
            Self::Refused { error, .. } => error.describe(now, zone),
        }
    }
}

impl Approval {
    fn line(&self, now: Time, zone: &Zone) -> String {
        let Self { entry, departure, warnings, owner_exits_at, is_one_of_copies } = self;
        let outlook = match departure {
            Departure::Background { at: Some(at) } if owner_exits_at.is_some_and(|exit| exit < *at) => {
                let (when, expiry) = (distance(*at, now, zone), distance(entry.expires_at(), now, zone));
                format!(
                    "It can go {when}, but only if moltkeeper is running then or starts before it expires {expiry}."
                )
            }
            _ => departure.outlook(entry, now, zone),
        };
        let platform = if *is_one_of_copies { format!(" for {}", entry.platform) } else { String::new() };
        format!("Approved entry {}{platform}. {outlook}{}", entry.id, warning_line(warnings))
    }
}

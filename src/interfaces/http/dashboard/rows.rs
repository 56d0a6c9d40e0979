//! One platform, write, inbox item or session, as the dashboard shows it.

use std::fmt;

use moltkeeper_actors::journal::{Entry, EntryId, Stage};
use moltkeeper_actors::records::inbox::InboxItem;
use moltkeeper_actors::records::sessions::{Ending, Session};
use moltkeeper_actors::{Circuit, PlatformHandle, Platforms, Result, Vault};
use moltkeeper_platforms::{Action, Direction, Directness, Locator, PlatformId, Ref, Shape, Time};
use serde::{Deserialize, Serialize};
use url::Url;

use super::words::{Moment, Words, fingerprint};

/// How much attention something deserves. It prints as its CSS class.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum Tone {
    Idle,
    Good,
    Warn,
    Bad,
}

impl fmt::Display for Tone {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Idle => "idle",
            Self::Good => "good",
            Self::Warn => "warn",
            Self::Bad => "bad",
        })
    }
}

/// The only source of links: the platform's own page for an item, never an address from a text.
fn web_url(platforms: &Platforms, platform: &PlatformId, item: &Locator) -> Option<Url> {
    let url = platforms.get(platform.as_str()).ok()?.web_url(item)?;
    Url::parse(&url).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
}

#[derive(Serialize, Deserialize)]
pub(super) struct PlatformCard {
    pub(super) id: PlatformId,
    pub(super) circuit: Circuit,
    pub(super) has_account: bool,
    pub(super) account: String,
    pub(super) state: String,
    pub(super) tone: Tone,
    pub(super) trouble: Option<String>,
    pub(super) facts: Vec<(String, String)>,
    pub(super) can_reset: bool,
    pub(super) can_give_up: bool,
}

impl PlatformCard {
    pub(super) async fn of(platform: &PlatformHandle, words: &Words) -> Result<Self> {
        let (view, problems, spec) = (platform.view().await?, platform.problems().await?, platform.spec());
        let breaker = &view.breaker;
        let failing = breaker.consecutive_failures > 0;
        let (state, tone) = match view.circuit {
            Circuit::Defunct => ("defunct", Tone::Idle),
            Circuit::Open => ("down · circuit open", Tone::Bad),
            Circuit::HalfOpen => ("down · circuit half-open", Tone::Warn),
            Circuit::Closed if !problems.is_empty() => ("needs you", Tone::Bad),
            Circuit::Closed if failing => ("failing · circuit closed", Tone::Warn),
            Circuit::Closed if breaker.last_success.is_none() => ("not used yet", Tone::Idle),
            Circuit::Closed => ("up · circuit closed", Tone::Good),
        };
        let trouble = match (&breaker.defunct, &breaker.last_error) {
            (Some(defunct), _) => {
                Some(format!("Given up {}: {}", words.moment(defunct.since).relative, defunct.reason))
            }
            (None, Some(error)) => Some(format!("{} failed in a row: {error}", breaker.consecutive_failures)),
            (None, None) => None,
        };
        let account = match (&spec.missing_setting, platform.known_account().await?.name) {
            (Some(setting), _) => format!("No credentials: set {setting}"),
            (None, Some(name)) => format!("as {}", words.text(name.raw())),
            (None, None) => "Account not checked yet".into(),
        };

        let when = |at: Option<Time>, or: &str| at.map_or(or.into(), |at| words.moment(at).relative);
        let mut facts = vec![("Last success", when(breaker.last_success, "never"))];
        if view.circuit == Circuit::Closed {
            facts.push(("Reads left", view.reads_left.to_string()));
            facts.push(("Next post", when(view.next_post, "now")));
            facts.extend((spec.shape != Shape::Stream).then(|| ("Next reply", when(view.next_reply, "now"))));
            facts.extend(view.replies_left.map(|left| ("Replies left", left.to_string())));
        }
        if let Some(opening) = breaker.opening.as_ref().filter(|_| view.circuit == Circuit::Open) {
            facts.push(("Cooldown ends", when(Some(opening.until), "")));
        }
        let calls = breaker.total_failures.saturating_add(breaker.total_successes);
        facts.push(("Failed calls", format!("{} of {calls}", breaker.total_failures)));
        Ok(Self {
            id: platform.id().clone(),
            circuit: view.circuit,
            has_account: spec.missing_setting.is_none(),
            account,
            state: state.into(),
            tone,
            trouble: trouble.map(|trouble| words.cause(&trouble)),
            facts: facts.into_iter().map(|(name, value)| (name.into(), value)).collect(),
            can_reset: view.circuit != Circuit::Closed,
            can_give_up: view.circuit != Circuit::Defunct,
        })
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct WriteRow {
    pub(super) id: EntryId,
    pub(super) platform: PlatformId,
    pub(super) action: String,
    pub(super) stage: String,
    pub(super) tone: Tone,
    pub(super) why: Option<String>,
    pub(super) at: Moment,
    pub(super) expires: Moment,
    pub(super) target: Option<Ref>,
    pub(super) target_url: Option<Url>,
    /// The words that it answers, if the inbox has them.
    pub(super) answered: Option<String>,
    pub(super) title: Option<String>,
    pub(super) text: String,
    /// The addresses of a link post and of labelled links. They are shown, and not linked.
    pub(super) carried_urls: Vec<String>,
    /// Whether more would be sent than the page shows.
    pub(super) hides_something: bool,
    pub(super) url: Option<Url>,
    /// What an approval has to name, if it can be approved.
    pub(super) approval: Option<String>,
    pub(super) can_reject: bool,
}

impl WriteRow {
    pub(super) fn of(
        platforms: &Platforms,
        vault: &Vault,
        entry: &Entry,
        inbox: &[(PlatformId, InboxItem)],
        words: &Words,
    ) -> Self {
        let Entry { platform, action, stage, .. } = entry;
        let (tone, why) = match stage {
            Stage::Held | Stage::Challenged { .. } => (Tone::Warn, None),
            Stage::Queued { why, not_before: Some(at) } if *at > words.now => {
                (Tone::Idle, Some(format!("{} Next try {}", words.cause(why), words.moment(*at).relative)))
            }
            Stage::Queued { why, .. } | Stage::NotSent { why } => (Tone::Idle, Some(why.clone())),
            Stage::Unknown { why, .. } => (Tone::Warn, Some(why.clone())),
            Stage::ChallengeFailed { why } => (Tone::Bad, Some(why.clone())),
            Stage::Stranded | Stage::Unsettled => (Tone::Bad, None),
            Stage::Published { .. } => (Tone::Good, None),
            Stage::Sending | Stage::VoteRemoved | Stage::Deleted => (Tone::Idle, None),
        };
        let target = action.target();
        let answered =
            inbox.iter().find(|(on, item)| on == platform && Some(&item.locator) == target.as_ref());
        Self {
            id: entry.id,
            platform: platform.clone(),
            action: words.text(&describe(action)),
            stage: stage.label().into(),
            tone,
            why: why.map(|why| words.cause(&why)),
            at: words.moment(entry.changed_at),
            expires: words.moment(entry.expires_at()),
            target: target.as_ref().map(|target| Ref::new(platform, target)),
            target_url: target.as_ref().and_then(|target| web_url(platforms, platform, target)),
            answered: answered.map(|(_, item)| words.text(item.text.shortened(400).raw())),
            title: action.title().map(|title| words.text(title)),
            text: words.text(action.text().unwrap_or_default()),
            carried_urls: action
                .fields()
                .iter()
                .filter(|(field, _)| matches!(*field, "url" | "link"))
                .map(|(_, url)| words.text(url))
                .collect(),
            hides_something: action
                .fields()
                .iter()
                .any(|(_, text)| words.text(text) != *text || vault.holds_credential(text)),
            url: entry
                .locator
                .as_ref()
                .filter(|_| tone == Tone::Good)
                .and_then(|it| web_url(platforms, platform, it)),
            approval: (*stage == Stage::Held).then(|| fingerprint(action)),
            can_reject: matches!(stage, Stage::Held | Stage::Queued { .. }),
        }
    }
}

fn describe(action: &Action) -> String {
    match action {
        Action::Post { channel: Some(channel), .. } => format!("post in {channel}"),
        Action::Vote { direction: Direction::Up, .. } => "upvote".into(),
        Action::Vote { .. } => "downvote".into(),
        Action::Follow { name, .. } => format!("{} {name}", action.kind().label()),
        Action::LabelAsBot => "label the profile as a bot's".into(),
        _ => action.kind().label().into(),
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct InboxRow {
    pub(super) platform: PlatformId,
    pub(super) author: String,
    pub(super) how: String,
    pub(super) text: String,
    pub(super) context: Option<String>,
    pub(super) at: Moment,
    pub(super) url: Option<Url>,
}

impl InboxRow {
    pub(super) fn of(platforms: &Platforms, platform: &PlatformId, item: &InboxItem, words: &Words) -> Self {
        let author = item.author.as_ref().filter(|name| !name.is_unknown());
        Self {
            platform: platform.clone(),
            author: author
                .map_or("Someone".into(), |name| words.text(name.raw()).chars().take(100).collect()),
            how: match item.directness {
                Directness::Mention => "mention",
                Directness::Comment => "comment",
                _ => "reply",
            }
            .into(),
            text: words.text(item.text.raw()),
            context: item.context.as_ref().filter(|it| !it.is_blank()).map(|it| words.text(it.raw())),
            at: words.moment(item.at),
            url: web_url(platforms, platform, &item.locator),
        }
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct SessionRow {
    pub(super) number: u64,
    pub(super) state: String,
    pub(super) tone: Tone,
    pub(super) at: Moment,
    pub(super) summary: Option<String>,
}

impl SessionRow {
    pub(super) fn of(session: &Session, words: &Words) -> Self {
        let (state, tone) = match session.ending {
            None => ("open", Tone::Idle),
            Some(Ending::Success) => ("finished", Tone::Good),
            Some(Ending::CutOff) => ("cut off", Tone::Warn),
            Some(Ending::Interrupted) => ("interrupted", Tone::Warn),
            Some(Ending::Error) => ("failed", Tone::Bad),
            Some(Ending::Timeout) => ("timed out", Tone::Bad),
            Some(Ending::Crashed) => ("crashed", Tone::Bad),
        };
        let summary = session.summary.as_ref().map(|summary| words.text(summary));
        Self {
            number: session.number,
            state: state.into(),
            tone,
            at: words.moment(session.started_at),
            summary,
        }
    }
}

//! An outbox entry as data. These types are the public form, so the stored `Entry` is free to change.

use std::ops::Deref;

use moltkeeper_actors::chain::part_count;
use moltkeeper_actors::journal::{Entry, EntryId, HoldReason, Stage, VetoKind};
use moltkeeper_platforms::{
    Action, ActionKind, Audience, Challenge, Name, PlatformId, Ref, Sighting, Time, Untrusted,
};
use serde::{Serialize, Serializer};

use crate::render::words::{self, why_unseen};

/// How far a write has come.
#[derive(PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum WriteStatus {
    Published,
    /// It was done before, and this call made nothing new.
    Already,
    /// The platform accepted it, but does not show it. `visibility` says why.
    NotVisible,
    /// It is a follow that the other account has still to accept.
    Requested,
    /// It stays hidden until its challenge is answered.
    Pending,
    Queued,
    /// It waits for its time.
    Scheduled,
    Held,
    DryRun,
    Sending,
    /// Its challenge was answered, but the verdict has not arrived.
    Verifying,
    Unknown,
    VoteRemoved,
    Stranded,
    ChallengeFailed,
    NotSent,
    Unsettled,
    Deleted,
}

/// The fields that a write's result and an outbox entry have in common.
#[derive(Serialize)]
pub(super) struct WriteState<'a> {
    pub(super) status: WriteStatus,
    platform: &'a PlatformId,
    kind: ActionKind,
    entry: Option<EntryId>,
    /// For a later copy in an announcement, the first entry of that.
    #[serde(skip_serializing_if = "Option::is_none")]
    announced_with: Option<EntryId>,
    /// Where our own item is, once the platform has stored it.
    r#ref: Option<Ref>,
    /// Who may read it, once it has left.
    #[serde(skip_serializing_if = "Option::is_none")]
    audience: Option<Audience>,
    /// For a chain, how many parts it has, and where the published ones are.
    #[serde(skip_serializing_if = "Option::is_none")]
    part_count: Option<usize>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    parts: Vec<Ref>,
    /// Why it waits or ended, for a person to read.
    pub(super) reason: Option<&'a str>,
    /// Why it needs the operator's approval, or would outside a dry run.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) held_for: Vec<HoldReason>,
    /// The time that a post was given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) at: Option<Time>,
    /// The earliest time at which it can be tried again.
    pub(super) retry_at: Option<Time>,
    /// When a write that is held or queued is given up, or when a scheduled one is held for being late.
    expires_at: Option<Time>,
    challenge: Option<OpenChallenge<'a>>,
    /// What reading it back showed.
    #[serde(skip_serializing_if = "Option::is_none")]
    visibility: Option<Sighting>,
    /// Whether the post it quotes is shown only once that post's author has agreed.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    quote_pending: bool,
}

#[derive(Serialize)]
struct OpenChallenge<'a> {
    #[serde(serialize_with = "words::name")]
    code: &'a Name,
    #[serde(serialize_with = "words::plain")]
    text: &'a Untrusted,
    expires_at: Time,
}

impl<'a> WriteState<'a> {
    /// The state of a write that has no entry.
    pub(super) fn new(status: WriteStatus, platform: &'a PlatformId, kind: ActionKind) -> Self {
        Self {
            status,
            platform,
            kind,
            entry: None,
            announced_with: None,
            r#ref: None,
            audience: None,
            part_count: None,
            parts: Vec::new(),
            reason: None,
            held_for: Vec::new(),
            at: None,
            retry_at: None,
            expires_at: None,
            challenge: None,
            visibility: None,
            quote_pending: false,
        }
    }

    pub(super) fn of(entry: &'a Entry) -> Self {
        let mut state = Self::new(status_of(&entry.stage), &entry.platform, entry.action.kind());
        (state.entry, state.announced_with) = (Some(entry.id), entry.announced_with);
        state.at = entry.scheduled_at();
        state.visibility = entry.sighting;
        state.held_for = entry.hold_reasons();
        state.quote_pending = entry.awaits_consent && !entry.is_follow_request();
        if entry.is_follow_request() {
            state.status = WriteStatus::Requested;
        }
        if let Some(sighting) = entry.unseen() {
            (state.status, state.reason) = (WriteStatus::NotVisible, Some(why_unseen(sighting)));
        }
        state.r#ref = entry.locator.as_ref().map(|locator| Ref::new(&entry.platform, locator));
        state.audience = (entry.action.kind().has_words() && entry.attempts > 0).then_some(entry.audience);
        state.part_count = entry.is_chain().then(|| part_count(&entry.action));
        state.parts = entry.parts.iter().map(|part| Ref::new(&entry.platform, part)).collect();
        match &entry.stage {
            Stage::Held | Stage::Scheduled { .. } => state.expires_at = Some(entry.expires_at()),
            Stage::Queued { why, not_before } => {
                state.reason = Some(why);
                state.retry_at = *not_before;
                state.expires_at = Some(entry.expires_at());
            }
            Stage::Unknown { why, .. } => {
                state.reason = Some(why);
                state.retry_at = resend_from(entry);
            }
            Stage::Challenged { challenge: Challenge { code, text, expires_at, .. }, answered: false } => {
                state.challenge = Some(OpenChallenge { code, text, expires_at: *expires_at });
            }
            Stage::ChallengeFailed { why } | Stage::NotSent { why } => state.reason = Some(why),
            _ => {}
        }
        state
    }
}

/// From when an entry of unknown outcome may be sent again, if that comes before it expires.
pub(super) fn resend_from(entry: &Entry) -> Option<Time> {
    let unproved = entry.unlisted_at.is_some() && !entry.has_idempotency_key();
    entry.retry_from().filter(|from| *from < entry.expires_at() && entry.locator.is_none() && !unproved)
}

fn status_of(stage: &Stage) -> WriteStatus {
    match stage {
        Stage::Held => WriteStatus::Held,
        Stage::Scheduled { .. } => WriteStatus::Scheduled,
        Stage::Queued { .. } => WriteStatus::Queued,
        Stage::Sending => WriteStatus::Sending,
        Stage::Unknown { .. } => WriteStatus::Unknown,
        Stage::Challenged { answered: false, .. } => WriteStatus::Pending,
        Stage::Challenged { answered: true, .. } => WriteStatus::Verifying,
        Stage::Published { .. } => WriteStatus::Published,
        Stage::VoteRemoved => WriteStatus::VoteRemoved,
        Stage::Stranded => WriteStatus::Stranded,
        Stage::ChallengeFailed { .. } => WriteStatus::ChallengeFailed,
        Stage::NotSent { .. } => WriteStatus::NotSent,
        Stage::Unsettled => WriteStatus::Unsettled,
        Stage::Deleted => WriteStatus::Deleted,
    }
}

/// An entry in a result. It serialises as its state and its content, and not as it is stored.
pub(crate) struct OutboxEntry(Box<Entry>);

impl OutboxEntry {
    pub(crate) fn all(entries: impl IntoIterator<Item = Entry>) -> Vec<Self> {
        entries.into_iter().map(Self::from).collect()
    }
}

impl From<Entry> for OutboxEntry {
    fn from(entry: Entry) -> Self {
        Self(Box::new(entry))
    }
}

impl Deref for OutboxEntry {
    type Target = Entry;

    fn deref(&self) -> &Entry {
        &self.0
    }
}

#[derive(Serialize)]
struct EntryData<'a> {
    #[serde(flatten)]
    state: WriteState<'a>,
    #[serde(flatten)]
    content: Content,
    created_at: Time,
    /// What the operator did about it.
    #[serde(skip_serializing_if = "Option::is_none")]
    veto: Option<VetoData<'a>>,
}

#[derive(Serialize)]
struct VetoData<'a> {
    kind: VetoKind,
    reason: Option<&'a str>,
    /// The start of what was taken down.
    #[serde(skip_serializing_if = "Option::is_none")]
    words: Option<String>,
}

/// What an entry would write. The agent may be quoting anyone, so its words are cleaned too.
#[derive(Default, Serialize)]
struct Content {
    /// The item that is answered, voted on or deleted.
    target: Option<Ref>,
    channel: Option<String>,
    /// The account that is followed or unfollowed.
    name: Option<String>,
    title: Option<String>,
    text: Option<String>,
    url: Option<String>,
    /// The addresses behind the text's labelled links.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    links: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    content_warning: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    quote: Option<Ref>,
    /// The alt text of each picture.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    images: Vec<String>,
}

/// `text` as a result's data gives it: without markers or invisible characters.
pub(super) fn cleaned(text: &str) -> String {
    Untrusted::new(text).cleaned()
}

impl Content {
    fn of(entry: &Entry) -> Self {
        let (action, extras) = (&entry.action, entry.action.extras());
        let common = Self {
            target: action.target().map(|target| Ref::new(&entry.platform, &target)),
            title: action.title().map(cleaned),
            text: action.text().map(cleaned),
            links: action.links().iter().map(|link| cleaned(&link.url)).collect(),
            content_warning: extras.content_warning.as_deref().map(cleaned),
            quote: extras.quote.as_ref().map(|quoted| Ref::new(&entry.platform, quoted)),
            images: extras.images.iter().map(|image| cleaned(&image.alt)).collect(),
            ..Self::default()
        };
        match action {
            Action::Post { channel, url, .. } => {
                Self { channel: channel.as_deref().map(cleaned), url: url.as_deref().map(cleaned), ..common }
            }
            Action::Follow { name, .. } => Self { name: Some(cleaned(name)), ..common },
            // A vote does not record which thread its comment is in. A ref without the thread would name a
            // post, so no target is given.
            Action::Vote { on_comment: true, .. } => Self { target: None, ..common },
            _ => common,
        }
    }
}

impl Serialize for OutboxEntry {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let veto = self.veto.as_ref().map(|veto| VetoData {
            kind: veto.kind,
            reason: veto.reason.as_deref(),
            words: veto.words.as_ref().map(Untrusted::cleaned),
        });
        let (state, content) = (WriteState::of(self), Content::of(self));
        EntryData { state, content, created_at: self.created_at, veto }.serialize(serializer)
    }
}

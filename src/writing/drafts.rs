//! Waiting writes as the operator judges them, and when an approved one will really go.

use chrono::TimeDelta;
use moltkeeper_actors::chain::parts;
use moltkeeper_actors::journal::{self, Entry, Stage};
use moltkeeper_actors::{Circuit, PlatformHandle, Platforms, Result, Tx, audience_of, delivery};
use moltkeeper_platforms::{Action, ActionKind, Audience, Ref, Remark, Shape, Time, Zone, later, web_links};
use serde::Serialize;
use url::Url;

use super::previews::{self, Preview};
use super::{hold_text, schedule};
use crate::app::WithApp;
use crate::health::availability::{self, Availability, Obstacle};
use crate::memory::browse::web_url;
use crate::render::words::{length, listed};

/// A write with what is needed to judge it.
pub(crate) struct Draft {
    pub(crate) entry: Entry,
    pub(crate) needs_approval: bool,
    /// What it answers, votes on or deletes, once that has been looked up.
    pub(crate) target: Option<Remark>,
    /// What it quotes, once that has been looked up.
    pub(crate) quoted: Option<Remark>,
    /// Its text as readers will see it, in one piece or as the parts of a chain.
    pub(crate) final_texts: Vec<String>,
    /// Who will be able to read it, once that can be told.
    pub(crate) audience: Option<Audience>,
    /// Whether a look-up is still to come, which may fill in the fields above.
    pub(crate) awaits_lookup: bool,
}

impl Draft {
    /// Builds the draft for `entry` from what is stored. Makes no request.
    pub(crate) fn of(tx: &Tx, platforms: &Platforms, entry: Entry) -> Result<Self> {
        let (preview, awaits_lookup) = previews::stored_and_due(tx, &entry)?;
        Ok(Self { awaits_lookup, ..Self::with_preview(tx, platforms, entry, preview)? })
    }

    pub(super) fn with_preview(
        tx: &Tx,
        platforms: &Platforms,
        mut entry: Entry,
        preview: Preview,
    ) -> Result<Self> {
        let edit_as_sent = preview.edit_as_sent(&entry.action);
        let Preview { target, quoted, .. } = preview;
        let Ok(platform) = platforms.get(entry.platform.as_str()) else {
            let final_texts = Vec::from_iter(entry.action.text().map(str::to_owned));
            return Ok(Self {
                needs_approval: entry.stage == Stage::Held,
                entry,
                target,
                quoted,
                final_texts,
                audience: None,
                awaits_lookup: false,
            });
        };
        let audience_of_target = target.as_ref().map(|target| target.audience);
        let audience = match (&target, entry.action.target()) {
            _ if !entry.action.kind().has_words() => None,
            _ if entry.attempts > 0 => Some(entry.audience),
            (None, Some(_)) => None,
            _ => audience_of(platform.spec(), &entry.action, audience_of_target).ok(),
        };
        // The first part of a chain names the person whom it answers. Later parts do so only if the chain is
        // private.
        let is_addressed = |index: usize| index == 0 || audience.is_some_and(Audience::is_private);
        let addressee = |index| target.as_ref().map(|target| &target.author).filter(|_| is_addressed(index));
        let final_text =
            |(index, part)| edit_as_sent.clone().or_else(|| platform.final_text(&part, addressee(index)));
        let final_texts = parts(&entry.action).into_iter().enumerate().filter_map(final_text).collect();
        // A queued write may have come to need approval since it was last tried, as when the settings have changed.
        entry.held_for = delivery::hold_reasons(tx, &platform, &entry)?;
        let needs_approval = !entry.held_for.is_empty();
        Ok(Self { needs_approval, entry, target, quoted, final_texts, audience, awaits_lookup: false })
    }

    /// The sentence that says why it needs approval, if it does.
    pub(crate) fn why_held(&self) -> Option<String> {
        self.needs_approval
            .then(|| format!("It is held because {}.", hold_text::because(&self.entry.hold_reasons())))
    }

    /// The sentence that says what it corrects, if it was written before that was deleted.
    pub(crate) fn what_it_corrects(&self) -> Option<String> {
        let Entry { platform, replaces, stage, .. } = &self.entry;
        let item = Ref::new(platform, replaces.first().filter(|_| stage.is_unsent())?);
        Some(format!("It corrects {item}, and goes out only once that is deleted."))
    }

    /// The page of the item that it is aimed at. A vote on a comment has none: it does not record the comment's
    /// thread, and an address built without that would be a post's.
    pub(crate) fn target_url(&self, platforms: &Platforms) -> Option<Url> {
        match &self.entry.action {
            Action::Vote { on_comment: true, .. } => None,
            action => web_url(platforms, &self.entry.platform, &action.target()?),
        }
    }

    /// Its own content warning, or else the one that it takes over from what it is aimed at.
    pub(crate) fn content_warning(&self) -> Option<&str> {
        let action = &self.entry.action;
        let target = self.target.as_ref().filter(|_| action.kind().has_words());
        action.extras().content_warning.as_deref().or(target.and_then(Remark::inherited_warning))
    }

    /// The addresses that it leads to, and that its text does not show in full.
    pub(crate) fn unshown_links(&self) -> Vec<&str> {
        let (action, text) = (&self.entry.action, self.entry.action.text().unwrap_or_default());
        let carried = action.fields().into_iter().filter(|(field, _)| matches!(*field, "url" | "link"));
        let typed = web_links(text).into_iter().filter_map(|place| text.get(place));
        let cut = typed.filter(|link| !self.final_texts.iter().any(|shown| shown.contains(link)));
        carried.map(|(_, url)| url).chain(cut).collect()
    }

    /// What it waits for, if it needs no approval and will not simply go in its turn. Makes no request.
    pub(crate) async fn holdup(&self, platforms: &Platforms) -> Result<Option<Departure>> {
        let Self { entry, needs_approval, .. } = self;
        // A take-down is held up by none of what stops the agent's writes.
        let is_ready = entry.stage.is_queued() && !needs_approval && !entry.is_takedown();
        let Some(platform) = platforms.get(entry.platform.as_str()).ok().filter(|_| is_ready) else {
            return Ok(None);
        };
        let departure = Departure::of(&platform, entry).await?;
        Ok(Some(departure).filter(|departure| !matches!(departure, Departure::Background { .. })))
    }

    /// The whole outbox, oldest first.
    pub(crate) async fn waiting(platforms: &Platforms) -> Result<Vec<Self>> {
        let state = platforms.state();
        let (entries, platforms) = (delivery::waiting(state).await?, platforms.clone());
        if entries.is_empty() {
            return Ok(Vec::new());
        }
        state.read(move |tx| entries.into_iter().map(|entry| Self::of(tx, &platforms, entry)).collect()).await
    }
}

/// The drafts that one decision covers: a single write, or the waiting copies in an announcement.
pub(crate) struct DraftGroup {
    pub(crate) first: Draft,
    pub(crate) copies: Vec<Draft>,
}

impl DraftGroup {
    /// Groups `drafts`, which are oldest first.
    pub(crate) fn all(drafts: Vec<Draft>) -> Vec<Self> {
        let mut groups: Vec<Self> = Vec::new();
        for draft in drafts {
            match groups.iter_mut().find(|group| group.first.entry.waits_with(&draft.entry)) {
                Some(group) => group.copies.push(draft),
                None => groups.push(Self { first: draft, copies: Vec::new() }),
            }
        }
        groups
    }

    /// The whole outbox, oldest first.
    pub(crate) async fn waiting(platforms: &Platforms) -> Result<Vec<Self>> {
        Draft::waiting(platforms).await.map(Self::all)
    }

    pub(crate) fn drafts(&self) -> impl Iterator<Item = &Draft> {
        std::iter::once(&self.first).chain(&self.copies)
    }

    pub(crate) fn needs_approval(&self) -> bool {
        self.drafts().any(|draft| draft.needs_approval)
    }

    /// The fingerprint of these very drafts, for a decision on them to carry.
    pub(crate) fn fingerprint(&self) -> String {
        delivery::fingerprint_of(self.drafts().map(|draft| &draft.entry))
    }

    /// The sentence that says what a decision covers, if that is more than one write.
    pub(crate) fn what_it_covers(&self) -> Option<String> {
        let platforms = listed(self.drafts().map(|draft| draft.entry.platform.to_string()));
        (!self.copies.is_empty())
            .then(|| format!("One post for {platforms}. A decision on it covers every copy."))
    }
}

/// When an approved write goes.
#[derive(Serialize)]
#[serde(tag = "departure", rename_all = "snake_case")]
pub(crate) enum Departure {
    /// A background job sends it, at `at` or else at once.
    Background { at: Option<Time> },
    /// It is sent only during a call by the agent, who may have to answer a challenge. `from` is the earliest
    /// time, if it cannot go at once.
    WithAgent { from: Option<Time> },
    /// It is a post that waits for its time.
    Scheduled,
    /// Not before something changes, and it is not known when that will be.
    Blocked { obstacle: String },
    /// It expires before `earliest`, the first time at which it could go.
    ExpiresFirst { earliest: Time },
}

impl Departure {
    /// Works out when `entry` will go. Makes no request.
    pub(crate) async fn of(platform: &PlatformHandle, entry: &Entry) -> Result<Self> {
        // This is the mode of the process that owns the store, whose background jobs do the sending.
        let mode = platform.app().mode();
        let (view, now, kind) = (platform.view().await?, platform.now(), entry.action.kind());
        let blocked = |obstacle: String| Ok(Self::Blocked { obstacle });
        let needs_agent = platform.spec().challenges && kind.is_speech();
        let suspended_until = match availability::of(platform).await? {
            _ if !mode.sends() => return blocked(format!("the mode is {mode}")),
            _ if entry.scheduled_at() > Some(now) => return Ok(Self::Scheduled),
            Availability::ReadOnly(Obstacle::Suspended { until }) => Some(until),
            Availability::ReadOnly(Obstacle::UnknownWrites { .. }) if !kind.is_speech() => None,
            Availability::Ready | Availability::ReadOnly(Obstacle::WritesHeld { .. }) => None,
            Availability::ReadOnly(obstacle) | Availability::Blocked(obstacle) => {
                return blocked(format!("{}: {}", platform.id(), obstacle.describe(now)));
            }
        };
        if platform.account_status().await?.is_locked_out(platform.account_key(), now) {
            return blocked(format!("{} has refused our credentials", platform.id()));
        }
        let correction = entry.clone();
        let deletion = platform.state().read(move |tx| journal::awaited_deletion(tx, &correction)).await?;
        if let Some(Entry { id, stage: Stage::Held, .. }) = deletion {
            return blocked(format!("entry {id}, which deletes what it corrects, waits for approval"));
        }
        if view.circuit == Circuit::HalfOpen && !needs_agent {
            return blocked(format!("{} has not been tried since its outage", platform.id()));
        }

        let (next, interval) = match kind {
            ActionKind::Reply if platform.spec().shape != Shape::Stream => {
                (view.next_reply, view.intervals.1)
            }
            ActionKind::Post | ActionKind::Reply => (view.next_post, view.intervals.0),
            _ => (view.write_hold.map(|hold| hold.until), Default::default()),
        };
        let ahead = count_ahead(platform, entry).await?;
        let earliest = later(next.max(suspended_until).unwrap_or(now), interval.saturating_mul(ahead));
        let at = (earliest > now).then_some(earliest);
        Ok(match needs_agent {
            _ if earliest >= entry.expires_at() => Self::ExpiresFirst { earliest },
            true => Self::WithAgent { from: at },
            false => Self::Background { at },
        })
    }

    /// When it goes, in words.
    pub(crate) fn outlook(&self, entry: &Entry, now: Time, zone: &Zone) -> String {
        let when = |at: Time| distance(at, now, zone);
        let (expiry, lapses) = (when(entry.expires_at()), schedule::lapses(entry));
        match self {
            Self::Background { at: Some(at) } if *at - now > TimeDelta::seconds(2) => {
                format!("It goes out {}.", when(*at))
            }
            Self::Background { .. } => "It goes out now.".into(),
            Self::Scheduled => {
                format!("It goes out on {}.", zone.with_weekday(entry.scheduled_at().unwrap_or(now)))
            }
            Self::WithAgent { from } => format!(
                "It goes out when the agent next sends its outbox in an E session{}. If none comes, it {lapses} {expiry}.",
                from.map(|from| format!(", at the earliest {}", when(from))).unwrap_or_default()
            ),
            Self::Blocked { obstacle } => {
                format!("It cannot go for now ({obstacle}). Unless that changes, it {lapses} {expiry}.")
            }
            Self::ExpiresFirst { earliest } if entry.late_at().is_some() => {
                format!("It {lapses} {expiry}, as it could go only {}.", when(*earliest))
            }
            Self::ExpiresFirst { earliest } => {
                format!("It will expire first, {expiry}, as it could go only {}.", when(*earliest))
            }
        }
    }
}

/// A time ahead, as a wait and in full.
pub(super) fn distance(at: Time, now: Time, zone: &Zone) -> String {
    format!("in {} ({})", length(at - now), zone.minute(at))
}

/// How many writes that share a cooldown with `entry` go before it.
async fn count_ahead(platform: &PlatformHandle, entry: &Entry) -> Result<u32> {
    let (on, id, kind) = (platform.clone(), entry.id, entry.action.kind());
    let counted = platform.state().read(move |tx| {
        let mut ahead = 0;
        for other in journal::open_entries_on(tx, on.id())? {
            let shares_cooldown = other.action.kind() == kind || on.spec().shape == Shape::Stream;
            if other.id < id && shares_cooldown && other.stage.is_queued() {
                ahead += u32::from(delivery::hold_reasons(tx, &on, &other)?.is_empty());
            }
        }
        Ok(ahead)
    });
    counted.await
}

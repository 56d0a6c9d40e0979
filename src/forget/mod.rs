//! `moltkeeper forget`, which erases what one person has said and the agent's notes on them.
//!
//! It finds the person's texts, and has every feature erase its records of them. It then rewrites the sent
//! log, the store's files and the automatic backups, so that no copy stays in them.

mod purge;
mod search;

use std::ops::ControlFlow;
use std::path::PathBuf;

use moltkeeper_actors::{Answer, Ctx, Erasure, Failure, Result, journal};
use moltkeeper_platforms::{Name, PlatformId};
use serde::Serialize;

pub(crate) use self::purge::Purge;
use self::search::Search;
use crate::app::WithApp;
use crate::backup::automatic;
use crate::inbox::forgetting::ERASED_ITEMS;
use crate::memory::history::ERASED_TEXTS;
use crate::people::accounts;
use crate::people::forgetting::Forgetting;
use crate::people::notes::ERASED_NOTES;
use crate::render::View;
use crate::render::words::{self, counted};

pub(super) const EXAMPLES: &str = "\
Examples:
  moltkeeper forget noisy_crab
  moltkeeper forget alice --platform mastodon

It erases what one person has said from the history, the inbox, the store's files and the automatic
backups, and the agent's notes on them. It also erases the words of all the built-in agent's recorded calls,
since any may quote them. A name that could mean several people is refused.

A block, a mute and a request to stop stay, and so do the agent's own replies and summaries. It does not reach
backups that you exported, your Telegram chat or a harness's transcripts. What they say later is kept.";

#[derive(Serialize)]
struct Forgotten {
    #[serde(serialize_with = "words::name")]
    name: Name,
    platform: Option<PlatformId>,
    texts: usize,
    inbox_items: usize,
    notes: usize,
    /// Damaged stores that `repair` has set aside, which cannot be changed.
    untouched: Vec<PathBuf>,
    /// Whether drafts go to Telegram, where those that answered the person quote them.
    #[serde(skip)]
    has_telegram: bool,
}

pub(super) async fn run(ctx: &Ctx, view: &View, typed: String, platform: Option<String>) -> Result<Answer> {
    let (platform, name) = accounts::account_in(&ctx.platforms, "NAME", &typed, platform.as_deref())?;
    let mut search = Search::new(name);
    let Erasure { platform, name, counts, .. } = loop {
        let (platform, features) = (platform.clone(), ctx.platforms.features().clone());
        // The batch that ends the search also erases, so no text can arrive in between.
        let step = ctx.state.write(move |tx| {
            automatic::require_records(tx)?;
            if search.read_on(tx)? {
                return Ok(ControlFlow::Continue(search));
            }
            let (platform, name) = whom(search.candidates(tx)?, platform, search.typed)?;
            let erasure =
                Forgetting { platform, name, at: tx.now() }.carry_out(tx, &features, Some(search.texts))?;
            purge::note_owed(tx)?;
            journal::rewrite_sent_log(tx).map(|()| ControlFlow::Break(erasure))
        });
        match step.await? {
            ControlFlow::Continue(unfinished) => search = unfinished,
            ControlFlow::Break(erasure) => break erasure,
        }
    };
    let [texts, inbox_items, notes] =
        [ERASED_TEXTS, ERASED_ITEMS, ERASED_NOTES].map(|kind| counts.get(kind).copied().unwrap_or(0));
    let unfinished = |Failure { kind, cause, .. }| {
        let cause =
            format!("their words are no longer shown, but may still be on the disk: {cause}. Run this again");
        Failure::new(kind, cause)
    };
    let untouched = purge::run(ctx).await.map_err(unfinished)?;
    let has_telegram = ctx.app().settings.file.telegram.is_some();
    let forgotten = Forgotten { name, platform, texts, inbox_items, notes, untouched, has_telegram };
    view.answer(forgotten.text(), &forgotten)
}

/// The one person whom `name` means. Erasing cannot be undone, so a name that several have had is refused.
fn whom(
    mut candidates: Vec<(PlatformId, Name)>,
    platform: Option<PlatformId>,
    name: Name,
) -> Result<(Option<PlatformId>, Name)> {
    candidates.retain(|(on, _)| platform.as_ref().is_none_or(|wanted| wanted == on));
    if candidates.len() < 2 {
        // A name that matches nobody is still erased, since that person's old words may yet turn up in an
        // inbox.
        return Ok(candidates.pop().map_or((platform, name), |(on, name)| (Some(on), name)));
    }
    let choice = |(on, account): &(PlatformId, Name)| {
        let is_alone = candidates.iter().filter(|(other, _)| other == on).count() == 1;
        let word =
            account.account().filter(|_| !is_alone).map_or_else(|| account.to_string(), ToString::to_string);
        format!("\n  moltkeeper forget --platform {on} {word}    # {account}")
    };
    let choices: String = candidates.iter().map(choice).collect();
    let count = candidates.len();
    let problem =
        format!("could mean {count} people, so nothing was erased. Run each that you mean:{choices}\n");
    Err(Failure::bad_argument("NAME", problem))
}

impl Forgotten {
    fn text(&self) -> String {
        let Self { texts, inbox_items, notes, .. } = *self;
        let mut lines = vec![
            format!("Erased of {}: {}, {} and {}.", self.name, counted(texts, "text"), counted(inbox_items, "inbox item"), counted(notes, "note")),
            "Backups that you exported earlier still hold them. Restoring one into this home erases them again.".into(),
        ];
        lines.extend(
            self.untouched.iter().map(|path| format!("{} may hold them too; delete it.", path.display())),
        );
        if self.has_telegram {
            lines.push("Drafts in your Telegram chat may quote them; delete those there.".into());
        }
        lines.join("\n")
    }
}

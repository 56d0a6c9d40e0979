//! `moltkeeper forget`.

use std::path::PathBuf;

use moltkeeper_actors::records::forgetting::Erased;
use moltkeeper_actors::records::loss::{self, LossKind};
use moltkeeper_actors::{Ctx, Failure, FailureKind, Render, Result, journal};
use moltkeeper_platforms::{Name, Time};
use serde::Serialize;

use crate::engagement::briefing::follow_ups;
use crate::import::backup::automatic;
use crate::render::words::{self, counted};
use crate::support::home::Home;

pub(super) const EXAMPLES: &str = "\
Example:
  moltkeeper forget noisy_crab

It erases what that name has said on any platform from the history, the inbox, the store's files and
the automatic backups, and the agent's notes on them. A block, a mute and a request to stop stay, and so
do the agent's own replies.";

#[derive(Serialize)]
pub(super) struct Forgotten {
    #[serde(serialize_with = "words::name")]
    name: Name,
    #[serde(flatten)]
    erased: Erased,
    /// Damaged stores that `repair` has set aside, which cannot be changed.
    untouched: Vec<PathBuf>,
}

pub(super) async fn run(ctx: &Ctx, home: &Home, name: String) -> Result<Forgotten> {
    let name = Name::new(Name::new(name).key());
    if name.is_unknown() {
        return Err(Failure::bad_argument("NAME", "is blank"));
    }
    let person = name.clone();
    let erased = ctx.state.write(move |tx| match loss::current(tx)? {
        Some(loss) if loss.kind == LossKind::Missing => Err(Failure::new(
            FailureKind::NeedsPerson,
            "the store was lost, and only the backups have its records. Run `moltkeeper repair`, then forget again",
        )),
        _ => follow_ups::remove_for(tx, &person).and_then(|()| journal::forget(tx, &person)),
    });
    let erased = erased.await?;
    let unfinished = |failure: Failure| {
        let cause = format!(
            "their words are no longer shown, but may still be on the disk: {}. Run this again",
            failure.cause
        );
        Failure::new(failure.kind, cause)
    };
    ctx.state.rewrite().await.map_err(unfinished)?;
    let untouched = automatic::start_afresh(&ctx.state, ctx.vault.clone(), home).await.map_err(unfinished)?;
    Ok(Forgotten { name, erased, untouched })
}

impl Render for Forgotten {
    fn render(&self, _: Time) -> String {
        let Erased { texts, inbox_items, notes } = self.erased;
        let mut lines = vec![
            format!("Erased of {}: {}, {} and {}.", self.name, counted(texts, "text"), counted(inbox_items, "inbox item"), counted(notes, "note")),
            "Backups that you exported earlier still hold them. Restoring one into this home erases them again.".into(),
        ];
        lines.extend(
            self.untouched.iter().map(|path| format!("{} may hold them too; delete it.", path.display())),
        );
        lines.join("\n")
    }
}

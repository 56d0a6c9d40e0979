//! The tools that publish, the outbox of waiting writes, and the operator's commands to approve, pause and
//! take down writes.
//!
//! A tool makes an `Action`. `submit` has `vetting` tidy it and fit it to its platform, and then hands it to
//! the engine, which journals and sends it. `publication` records what was published, and `outcome` and
//! `entry` describe the result to the caller. `replies` does that for a list, and `challenge` passes on an
//! answer and sends what waited for it. `rewording` edits and approves drafts, and `takedown` deletes an item
//! when the operator orders it. `schedule` reads the time that a post is given. `announcement` sends one post to
//! several platforms, `copies` finds those again, and `correction` says how to mend what cannot be edited.

pub(crate) mod announcement;
pub(crate) mod challenge;
pub(crate) mod chatr_tools;
pub(crate) mod copies;
pub(crate) mod correction;
pub(crate) mod drafts;
pub(crate) mod engage_tools;
pub(crate) mod entry;
pub(crate) mod entry_text;
pub(crate) mod hold_text;
pub(crate) mod images;
pub(crate) mod inspection;
pub(crate) mod moltbook_tools;
pub(crate) mod outbox;
pub(crate) mod outbox_command;
pub(crate) mod outbox_tool;
pub(crate) mod outcome;
pub(crate) mod outcome_list;
pub(crate) mod pause_command;
mod previews;
pub(crate) mod publication;
pub(crate) mod replies;
pub(crate) mod rewording;
pub(crate) mod schedule;
pub(crate) mod submit;
pub(crate) mod takedown;
pub(crate) mod takedown_command;
pub(crate) mod vetting;
pub(crate) mod write;

use moltkeeper_actors::journal::Change;
use moltkeeper_actors::{BackgroundJob, Erasure, Feature, Features, Result, Tx};

pub(crate) struct Writing;

impl Feature for Writing {
    fn forget(&self, tx: &mut Tx, erasure: &mut Erasure) -> Result<()> {
        previews::forget(tx, erasure)
    }

    fn record(&self, tx: &mut Tx, features: &Features, change: Change) -> Result<()> {
        match change {
            Change::Published(entry) => publication::record(tx, features, entry)?,
            Change::Entered(entry) if !entry.stage.is_open() => previews::remove(tx, entry.id),
            _ => {}
        }
        Ok(())
    }

    fn jobs(&self, _: &Features) -> Vec<BackgroundJob> {
        vec![BackgroundJob::new("previews", |ctx| async move {
            previews::find_all(&ctx.platforms).await.map(|()| None)
        })]
    }
}

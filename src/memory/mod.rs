//! What the agent remembers: every text said by it or to it, and the follow-ups that it has left itself.
//!
//! `history` stores the texts, `our_texts` adds ours as they are published, and `read_texts` those that the agent
//! answered or opened without having been addressed. `earnings` is what a post of ours has earned, which `counting`
//! learns from its platform. `index` is the search index over the texts, which `recall` uses for the agent, and
//! `selection` for the lists that `browse` makes for the operator. Both give a text as a `shown_text`. `acquaintance`
//! sums up our past with one person, and `follow_ups` keeps what is left to do.

pub(crate) mod acquaintance;
pub(crate) mod browse;
pub(crate) mod counting;
pub(crate) mod earnings;
pub(crate) mod follow_ups;
pub(crate) mod history;
pub(crate) mod index;
pub(crate) mod note_tool;
pub(crate) mod our_texts;
pub(crate) mod query;
pub(crate) mod read_texts;
pub(crate) mod recall;
pub(crate) mod recall_tool;
pub(crate) mod said_command;
pub(crate) mod selection;
pub(crate) mod shown_text;
pub(crate) mod terms;

use moltkeeper_actors::journal::Change;
use moltkeeper_actors::{BackgroundJob, Erasure, Feature, Features, Result, Tx};

use crate::app::WithApp;

pub(crate) struct Memory;

impl Feature for Memory {
    fn forget(&self, tx: &mut Tx, erasure: &mut Erasure) -> Result<()> {
        history::forget(tx, erasure)?;
        follow_ups::forget(tx, erasure)
    }

    fn record(&self, tx: &mut Tx, features: &Features, change: Change) -> Result<()> {
        match (change, features.app().settings.file.history.keep) {
            (Change::Published(entry), _) => our_texts::changed(tx, entry),
            (Change::Upkeep, Some(keep)) => history::prune(tx, keep),
            _ => Ok(()),
        }
    }

    fn jobs(&self, _: &Features) -> Vec<BackgroundJob> {
        vec![BackgroundJob::new("index", |ctx| index::keep_up(ctx.state)), counting::job()]
    }
}

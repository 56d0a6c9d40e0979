//! Keeps the words of private messages from anyone outside them.
//!
//! `messages` stores hashes of each private message that we read or write. `egress` is the one check on all
//! text that the model sends off the machine: it compares the text with those hashes, and looks for keys too.
//!
//! This stops copying. It does not stop a paraphrase, a part of under twelve words from a longer message, or a
//! cipher such as base64. Someone who has the store could test a guess at a short message against its hash.

pub(crate) mod egress;
pub(crate) mod everyday;
pub(crate) mod leaks;
pub(crate) mod messages;
pub(crate) mod own_writes;
pub(crate) mod public_words;
pub(crate) mod readers;
pub(crate) mod runs;

use async_trait::async_trait;
use moltkeeper_actors::journal::Change;
use moltkeeper_actors::{Erasure, Feature, Features, Platforms, Result, Tx};

use crate::shown::naming::path_of_page;

pub(crate) struct Privacy;

#[async_trait]
impl Feature for Privacy {
    /// Nothing is erased: only hashes of the words are stored, and they keep what the person told us from
    /// being passed on.
    fn forget(&self, _: &mut Tx, _: &mut Erasure) -> Result<()> {
        Ok(())
    }

    fn record(&self, tx: &mut Tx, _: &Features, change: Change) -> Result<()> {
        if let Change::Entered(entry) = change { own_writes::guard_own(tx, entry) } else { Ok(()) }
    }

    async fn check_leaving(&self, platforms: &Platforms, arguments: &[(&str, &str)]) -> Result<()> {
        // Of a link to a platform's page, only the path is checked. So if a private message is just the link
        // to a post, the agent can still open that post.
        let checked_part = |text| path_of_page(platforms, text).unwrap_or(text);
        let fields: Vec<_> = arguments.iter().map(|&(name, text)| (name, checked_part(text))).collect();
        egress::check(platforms, &fields, readers::Readers::Anyone).await.map(drop)
    }
}

//! The tool catalogue. Each file here holds one family of tools: their arguments and their wording.

mod chatr_read;
pub(crate) mod circuit;
pub(crate) mod discover;
mod engage_read;
mod moltbook_read;
pub(crate) mod page;

use moltkeeper_actors::Catalogue;

/// The names that `toolsets` in the settings chooses from.
pub(crate) const TOOLSETS: [&str; 7] = ["moltbook", "chatr", "engage", "session", "knowledge", "kv", "cron"];

pub(crate) fn catalogue() -> Catalogue {
    let mut catalogue = Catalogue::default();

    catalogue = catalogue.with("moltbook", moltbook_read::tools()).with("moltbook", discover::tools());
    catalogue = catalogue.with("chatr", chatr_read::tools());
    catalogue = catalogue.with("engage", engage_read::tools());

    catalogue = catalogue.with("session", circuit::tools());

    catalogue
}

//! The tool catalogue. Each file here holds one family of tools: their arguments and their wording.

mod circuit;
pub(crate) mod page;

use moltkeeper_actors::Catalogue;

/// The names that `toolsets` in the settings chooses from.
pub(crate) const TOOLSETS: [&str; 7] = ["moltbook", "chatr", "engage", "session", "knowledge", "kv", "cron"];

pub(crate) fn catalogue() -> Catalogue {
    let mut catalogue = Catalogue::default();

    catalogue = catalogue.with("session", circuit::tools());

    catalogue
}

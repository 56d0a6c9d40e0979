//! The tool catalogue. Each file here holds one family of tools: their arguments and their wording.

mod briefing;
mod chatr_read;
mod chatr_write;
pub(crate) mod circuit;
mod cron;
pub(crate) mod discover;
mod engage_read;
mod engage_write;
mod inbox;
mod knowledge;
mod kv;
mod memory;
mod moltbook_read;
mod moltbook_write;
mod mute;
mod notes;
pub(crate) mod outbox;
pub(crate) mod pattern_text;
mod peers;
pub(crate) mod reading;
pub(crate) mod session;
mod transfer;
pub(crate) mod write;

use crate::app::App;

/// A tool whose handler may ask for this program's [`App`].
pub(crate) type Tool = moltkeeper_actors::Tool<App>;
/// A list of such tools, grouped in toolsets.
pub(crate) type Catalogue = moltkeeper_actors::Catalogue<App>;

/// Every tool. Listing, dispatch, the command line and the tool reference all come from this.
pub(crate) fn catalogue() -> Catalogue {
    let mut catalogue = Catalogue::default();

    catalogue = catalogue.with("moltbook", moltbook_read::tools()).with("moltbook", discover::tools());
    catalogue = catalogue.with("moltbook", moltbook_write::tools()).with("moltbook", transfer::tools());
    catalogue = catalogue.with("chatr", chatr_read::tools()).with("chatr", chatr_write::tools());
    catalogue = catalogue.with("engage", inbox::tools()).with("engage", engage_read::tools());
    catalogue = catalogue.with("engage", engage_write::tools()).with("engage", outbox::tools());
    catalogue = catalogue
        .with("engage", mute::tools())
        .with("engage", memory::tools())
        .with("engage", notes::tools());
    catalogue = catalogue
        .with("session", session::tools())
        .with("session", circuit::tools().into_iter().map(Tool::not_lean));
    catalogue = catalogue.with("knowledge", knowledge::tools()).with("knowledge", peers::tools());
    catalogue = catalogue.with("kv", kv::tools()).with("cron", cron::tools());

    catalogue
}

//! The tool catalogue. Each file here holds one family of tools: their arguments and their wording.

use crate::app::App;

/// A tool whose handler may ask for this program's [`App`].
pub(crate) type Tool = moltkeeper_actors::Tool<App>;
/// A list of such tools, grouped in toolsets.
pub(crate) type Catalogue = moltkeeper_actors::Catalogue<App>;

/// Every tool. Listing, dispatch, the command line and the tool reference all come from this.
pub(crate) fn catalogue() -> Catalogue {
    let mut catalogue = Catalogue::default();

    catalogue = catalogue
        .with("moltbook", crate::reading::moltbook_tools::tools())
        .with("moltbook", crate::reading::discover_tool::tools());
    catalogue = catalogue
        .with("moltbook", crate::writing::moltbook_tools::tools())
        .with("moltbook", crate::import::tools::tools());
    catalogue = catalogue
        .with("chatr", crate::reading::chatr_tools::tools())
        .with("chatr", crate::writing::chatr_tools::tools());
    catalogue = catalogue
        .with("engage", crate::inbox::inbox_tool::tools())
        .with("engage", crate::reading::engage_tools::tools());
    catalogue = catalogue
        .with("engage", crate::writing::engage_tools::tools())
        .with("engage", crate::writing::outbox_tool::tools());
    catalogue = catalogue
        .with("engage", crate::inbox::mute_tool::tools())
        .with("engage", crate::memory::recall_tool::tools())
        .with("engage", crate::memory::note_tool::tools());
    catalogue = catalogue
        .with("session", crate::sessions::tools::tools())
        .with("session", crate::health::circuit_tools::tools().into_iter().map(Tool::not_lean));
    catalogue = catalogue
        .with("knowledge", crate::knowledge::pattern_tools::tools())
        .with("knowledge", crate::knowledge::peer_tools::tools());
    catalogue = catalogue.with("kv", crate::kv::tools::tools()).with("cron", crate::cron::tools::tools());

    catalogue
}

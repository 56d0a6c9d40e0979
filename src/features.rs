//! The list of features and of their tools. A new feature gets its line here.

use moltkeeper_actors::{Catalogue, Feature, Tool};
use moltkeeper_platforms::{Bluesky, Chatr, Moltbook};

use crate::{
    agent, backup, checks, cron, forget, health, import, inbox, knowledge, kv, link_cards, memory, model,
    people, privacy, reading, sessions, shown, status, telegram, tracking, upgrade, writing,
};

/// Every feature that takes part in the engine's work, in the order in which they are asked.
pub(crate) fn all() -> Vec<Box<dyn Feature>> {
    vec![
        // `Upgrade` comes first, so that the other features see only records in the current format.
        Box::new(upgrade::Upgrade),
        Box::new(shown::ShownItems::default()),
        Box::new(people::People::default()),
        Box::new(tracking::Tracking),
        Box::new(memory::Memory),
        Box::new(privacy::Privacy),
        Box::new(inbox::Inbox::default()),
        Box::new(checks::Checks),
        Box::new(writing::Writing),
        Box::new(link_cards::LinkCards),
        Box::new(model::Troubles),
        Box::new(sessions::steps::Steps),
        Box::new(agent::Agent),
        Box::new(backup::Backups),
        Box::new(forget::Purge::default()),
        Box::new(cron::Cron),
        Box::new(telegram::Telegram),
        Box::new(status::Alerts),
    ]
}

/// Every tool. Listing, dispatch, the command line and the tool reference all come from this.
pub(crate) fn catalogue() -> Catalogue {
    let on_moltbook = |tool: Tool| tool.works_on(|platform| platform.id.as_str() == Moltbook::ID);
    let on_chatr = |tool: Tool| tool.works_on(|platform| platform.id.as_str() == Chatr::ID);
    let on_bluesky = |tool: Tool| tool.works_on(|platform| platform.id.as_str() == Bluesky::ID);
    Catalogue::default()
        .with("moltbook", reading::moltbook_tools::tools().into_iter().map(on_moltbook))
        .with("moltbook", reading::discover_tool::tools().into_iter().map(on_bluesky))
        .with("moltbook", writing::moltbook_tools::tools().into_iter().map(on_moltbook))
        .with("moltbook", import::tools::tools())
        .with("chatr", reading::chatr_tools::tools().into_iter().map(on_chatr))
        .with("chatr", writing::chatr_tools::tools().into_iter().map(on_chatr))
        .with("engage", inbox::inbox_tool::tools())
        .with("engage", reading::engage_tools::tools())
        .with("engage", writing::engage_tools::tools())
        .with("engage", writing::outbox_tool::tools())
        .with("engage", inbox::mute_tool::tools())
        .with("engage", memory::recall_tool::tools())
        .with("engage", memory::note_tool::tools())
        .with("session", sessions::tools::tools())
        .with("session", health::circuit_tools::tools().into_iter().map(Tool::not_lean))
        .with("knowledge", knowledge::pattern_tools::tools())
        .with("knowledge", knowledge::peer_tools::tools())
        .with("kv", kv::tools::tools())
        .with("cron", cron::tools::tools())
}

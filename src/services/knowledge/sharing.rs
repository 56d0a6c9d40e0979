//! Which patterns may leave the machine.

use moltkeeper_actors::{Mode, Result, State, Vault};

use super::pattern::{Exposure, Pattern};
use super::store;

/// The exposure of a pattern that the agent adds or validates. Only a live caller publishes.
pub(crate) fn exposure_under(mode: Mode) -> Exposure {
    if mode == Mode::Live { Exposure::Shared } else { Exposure::Private }
}

/// The outbound secret check, on every field that is published. Returns its warnings.
pub(crate) fn check(vault: &Vault, pattern: &Pattern) -> Result<Vec<String>> {
    let content = &pattern.content;
    vault.check_outbound(&[
        ("source", pattern.source.raw()),
        ("title", content.title.raw()),
        ("description", content.description.raw()),
        ("tags", &content.tag_list()),
    ])
}

/// What peers may have, oldest first. The check runs again here, because a text can have been
/// imported, or stored before we held the credential that is in it.
pub(crate) async fn shared(state: &State, vault: &Vault) -> Result<Vec<Pattern>> {
    let mut patterns = state.read(store::kept).await?;
    patterns.retain(|pattern| pattern.exposure == Exposure::Shared && check(vault, pattern).is_ok());
    Ok(patterns)
}

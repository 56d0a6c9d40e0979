//! Which patterns may leave the machine.

use moltkeeper_actors::{Failure, FailureKind, Mode, Platforms, Result, State, Vault};

use super::pattern::{Exposure, Pattern};
use super::store;
use crate::privacy::egress;

/// The exposure of a pattern that the agent adds or validates. Only a live caller publishes.
pub(crate) fn exposure_under(mode: Mode) -> Exposure {
    if mode == Mode::Live { Exposure::Shared } else { Exposure::Private }
}

/// The check for keys and private words, on every field that is published. Returns its warnings.
pub(crate) async fn check(platforms: &Platforms, pattern: &Pattern) -> Result<Vec<String>> {
    let tags = pattern.content.tag_list();
    egress::check_stored(platforms, &fields(pattern, &tags), pattern.added_at).await
}

/// Why `pattern` may not leave, if it may not.
pub(crate) async fn objection(platforms: &Platforms, pattern: &Pattern) -> Result<Option<Failure>> {
    match check(platforms, pattern).await {
        Err(failure) if matches!(failure.kind, FailureKind::Secret | FailureKind::Conduct) => {
            Ok(Some(failure))
        }
        checked => checked.map(|_| None),
    }
}

/// Whether `pattern` would be withheld for a key.
pub(crate) fn holds_key(vault: &Vault, pattern: &Pattern) -> bool {
    vault.check_outbound(&fields(pattern, &pattern.content.tag_list())).is_err()
}

fn fields<'a>(pattern: &'a Pattern, tags: &'a str) -> [(&'static str, &'a str); 4] {
    let Pattern { source, content, .. } = pattern;
    [
        ("source", source.raw()),
        ("title", content.title.raw()),
        ("description", content.description.raw()),
        ("tags", tags),
    ]
}

/// What peers may have, oldest first. The check runs again here, because a text can have been imported,
/// stored by a release that checked less, or stored before we held the credential that is in it.
pub(crate) async fn shared(state: &State, platforms: &Platforms) -> Result<Vec<Pattern>> {
    let mut shared = Vec::new();
    for pattern in state.read(store::kept).await? {
        if pattern.exposure == Exposure::Shared && objection(platforms, &pattern).await?.is_none() {
            shared.push(pattern);
        }
    }
    Ok(shared)
}

//! Which patterns may leave the machine.

use std::sync::Arc;

use moltkeeper_actors::{Ctx, Failure, FailureKind, Mode, Platforms, Result, Vault};
use tokio::sync::Mutex;

use super::pattern::{Exposure, Pattern};
use super::store;
use crate::privacy::egress;

/// The exposure of a pattern that the agent adds or validates in `mode`. Only in live mode is it shared at
/// once.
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
pub(crate) async fn shared(ctx: &Ctx) -> Result<Vec<Pattern>> {
    let mut shared = Vec::new();
    for pattern in ctx.state.read(store::kept).await? {
        if pattern.exposure == Exposure::Shared && objection(&ctx.platforms, &pattern).await?.is_none() {
            shared.push(pattern);
        }
    }
    Ok(shared)
}

/// The shared patterns as last read and checked, so that strangers' requests cost the store next to nothing.
#[derive(Default)]
pub(crate) struct PatternCache(Mutex<Option<CachedPatterns>>);

struct CachedPatterns {
    /// The revision of the stored patterns, and that of the credentials which they were checked against.
    revisions: (u64, u64),
    patterns: Arc<[Pattern]>,
}

impl PatternCache {
    /// As [`shared`].
    pub(crate) async fn shared(&self, ctx: &Ctx) -> Result<Arc<[Pattern]>> {
        let mut cached = self.0.lock().await;
        let revisions = (ctx.state.read(store::revision).await?, ctx.vault.revision());
        if let Some(cached) = cached.as_ref().filter(|cached| cached.revisions == revisions) {
            return Ok(cached.patterns.clone());
        }
        let patterns: Arc<[Pattern]> = shared(ctx).await?.into();
        *cached = Some(CachedPatterns { revisions, patterns: patterns.clone() });
        Ok(patterns)
    }
}

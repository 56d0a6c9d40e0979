//! What the tests are built from.

mod agent;
mod answer;
mod browser;
mod daemon;
mod files;
mod hook;
pub(crate) mod model;
mod pages;
mod prose;
pub(crate) mod sites;
mod sources;
pub(crate) mod telegram;
mod wording;
mod world;

pub(crate) use agent::Agent;
pub(crate) use answer::Answer;
pub(crate) use browser::{Browser, field, links};
pub(crate) use daemon::Daemon;
pub(crate) use files::files_under;
pub(crate) use hook::Hook;
pub(crate) use pages::{Page, Pages};
pub(crate) use prose::sentence;
pub(crate) use sources::sources;
pub(crate) use wording::Wording;
pub(crate) use world::World;

use std::time::Duration;

pub(crate) const MINUTE: Duration = Duration::from_secs(60);
pub(crate) const HOUR: Duration = Duration::from_secs(3_600);
pub(crate) const DAY: Duration = Duration::from_secs(86_400);

/// Asserts that `text` holds every one of `parts`. They are values, such as a name or a text that the
/// test supplied. Our own sentences are compared through [`Wording`].
#[track_caller]
pub(crate) fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "expected {part:?} in:\n{text}");
    }
}

/// Asserts that `text` holds none of `parts`.
#[track_caller]
pub(crate) fn assert_lacks(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(!text.contains(part), "did not expect {part:?} in:\n{text}");
    }
}

/// Waits for something that another process does, for up to a minute.
pub(crate) async fn eventually(what: &str, mut holds: impl AsyncFnMut() -> bool) {
    for _ in 0..6_000 {
        if holds().await {
            return;
        }
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    panic!("it never came true that {what}");
}

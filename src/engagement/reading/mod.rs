//! The reading workflows behind the `moltbook_*`, `chatr_*` and `engage_*` tools.
//!
//! Each takes a [`PlatformHandle`](moltkeeper_actors::PlatformHandle) and goes by the platform's shape, never its name.

pub(crate) mod authors;
pub(crate) mod diff;
pub(crate) mod digest;
pub(crate) mod discovery;
pub(crate) mod lists;
pub(crate) mod people;
pub(crate) mod room;
mod shown;
pub(crate) mod state;
pub(crate) mod thread;
mod view;

pub(crate) use view::Ids;

/// An optional argument, unless it is blank, which is how some clients leave one out.
pub(crate) fn given(argument: Option<String>) -> Option<String> {
    argument.map(|text| text.trim().to_owned()).filter(|text| !text.is_empty())
}

/// A tool's default limit, in the form that `serde(default)` takes.
pub(crate) fn limit<const DEFAULT: usize>() -> usize {
    DEFAULT
}

/// `count` with `noun`, in the plural unless there is one.
pub(crate) fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    match count.try_into().unwrap_or(u64::MAX) {
        1 => format!("1 {noun}"),
        count => format!("{count} {noun}s"),
    }
}

/// The note that ends a heading when the blocklist took something out.
fn hidden_note(hidden: usize) -> String {
    if hidden == 0 { String::new() } else { format!(" ({hidden} by blocked authors hidden)") }
}

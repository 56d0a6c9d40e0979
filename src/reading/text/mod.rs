//! The wording and paging that the `moltbook_*`, `chatr_*` and `engage_*` reading tools share.

mod authors;
pub(super) mod diff;
pub(super) mod digest;
mod item;
pub(super) mod lists;
pub(super) mod people;
pub(super) mod room;
pub(super) mod state;
pub(super) mod thread;

pub(super) use self::item::Ids;

/// An optional argument without the white space around it.
pub(super) fn given(argument: Option<String>) -> Option<String> {
    argument.map(|text| text.trim().to_owned())
}

/// A tool's default limit, in the form that `serde(default)` takes.
pub(super) fn limit<const DEFAULT: usize>() -> usize {
    DEFAULT
}

/// The note that ends a heading when the blocklist took something out.
fn hidden_note(hidden: usize) -> String {
    if hidden == 0 { String::new() } else { format!(" ({hidden} by blocked authors hidden)") }
}

//! How other people's words appear in a result's data, and wording that many results share.
//!
//! `Untrusted` and `Name` serialise exactly as they came, because they are stored that way. A field
//! of a result names one of these functions in `#[serde(serialize_with = "…")]`, so that a program
//! gets the words without markers, invisible characters or anything that imitates a marker.

use moltkeeper_platforms::{Name, Time, Untrusted};
use serde::{Serialize, Serializer};

pub(crate) fn plain<S: Serializer>(text: &Untrusted, serializer: S) -> Result<S::Ok, S::Error> {
    text.cleaned().serialize(serializer)
}

pub(crate) fn plain_option<S: Serializer>(
    text: &Option<Untrusted>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    text.as_ref().map(Untrusted::cleaned).serialize(serializer)
}

pub(crate) fn name<S: Serializer>(name: &Name, serializer: S) -> Result<S::Ok, S::Error> {
    cleaned_name(name).serialize(serializer)
}

pub(crate) fn name_option<S: Serializer>(name: &Option<Name>, serializer: S) -> Result<S::Ok, S::Error> {
    name.as_ref().map(cleaned_name).serialize(serializer)
}

pub(crate) fn names<S: Serializer>(names: &[Name], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(names.iter().map(cleaned_name))
}

fn cleaned_name(name: &Name) -> String {
    Untrusted::new(name.raw()).cleaned()
}

/// `line` as an item of a list. For a lean caller, an item starts with its ref.
pub(crate) fn bulleted(line: String) -> String {
    if moltkeeper_actors::caller_is_lean() { line } else { format!("- {line}") }
}

/// A moment as people write it, to the minute.
pub(crate) fn minute(time: Time) -> String {
    time.format("%Y-%m-%d %H:%M UTC").to_string()
}

/// `count` with `noun`, in the plural unless there is one.
pub(crate) fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    match count.try_into().unwrap_or(u64::MAX) {
        1 => format!("1 {noun}"),
        count if noun == "reply" => format!("{count} replies"),
        count => format!("{count} {noun}s"),
    }
}

//! How other people's words appear in a result's data, and wording that many results share.
//!
//! `Untrusted` and `Name` serialise exactly as they came, because they are stored that way. A field
//! of a result names one of these functions in `#[serde(serialize_with = "…")]`, so that a program
//! gets the words without markers, invisible characters or anything that imitates a marker.

use chrono::TimeDelta;
use moltkeeper_platforms::{Audience, Name, Sighting, Untrusted};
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

/// The label for a private text, such as "private: direct". `None` if the audience is not private.
pub(crate) fn privacy(audience: Audience) -> Option<String> {
    audience.is_private().then(|| format!("private: {audience}"))
}

/// A length of time in words, to its largest sensible unit.
pub(crate) fn length(time: TimeDelta) -> String {
    match time.num_seconds().max(0) {
        seconds @ ..60 => counted(seconds, "second"),
        seconds @ ..5_400 => counted((seconds + 30) / 60, "minute"),
        seconds @ ..172_800 => counted((seconds + 1_800) / 3_600, "hour"),
        seconds => counted((seconds + 43_200) / 86_400, "day"),
    }
}

/// `parts` as in "a, b and c".
pub(crate) fn listed(parts: impl IntoIterator<Item = String>) -> String {
    let parts: Vec<_> = parts.into_iter().collect();
    match parts.split_last() {
        Some((last, others @ [_, ..])) => format!("{} and {last}", others.join(", ")),
        _ => parts.concat(),
    }
}

/// `count` with `noun`, in the plural unless there is one.
pub(crate) fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    match count.try_into().unwrap_or(u64::MAX) {
        1 => format!("1 {noun}"),
        count if noun.ends_with("reply") => format!("{count} {}ies", noun.trim_end_matches('y')),
        count if noun == "person" => format!("{count} people"),
        count => format!("{count} {noun}s"),
    }
}

/// Why an accepted write cannot be seen.
pub(crate) fn why_unseen(sighting: Sighting) -> &'static str {
    match sighting {
        Sighting::Spam => "it is flagged as spam, which keeps it out of the listings",
        Sighting::TooDeep => "it lies below the depth of replies that is served",
        Sighting::OlderItem => {
            "that is the id of an older post or comment, so nothing new may have been stored"
        }
        _ => "reading it back did not find it",
    }
}

//! Decoding that survives a service changing the type of a field or leaving the field out.
//!
//! A struct for a response opts in with
//! `#[apply(Option => #[serde(default, deserialize_with = "or_none")])]`, which reads a malformed `Option`
//! field as `None`. Its other fields stay required, so a response that does not come from the API still fails
//! to decode.
//!
//! Each optional field is decoded separately, which restarts serde_json's count of nesting depth. A recursive
//! struct must therefore hold its children as `RawValue`, or deep nesting could overflow the stack.

use chrono::DateTime;
use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;
use serde_with::{As, Bytes, DisplayFromStr, PickFirst, Same};

use crate::{Name, Time, Untrusted};

/// Reads a field that is null or of the wrong shape as missing.
pub(crate) fn or_none<'de, D: Deserializer<'de>, T: DeserializeOwned>(
    from: D,
) -> Result<Option<T>, D::Error> {
    Ok(decode::<Option<T>>(<&RawValue>::deserialize(from)?).flatten())
}

/// Decodes a value that was kept as raw JSON. `None` if it does not have the expected shape.
pub(crate) fn decode<T: DeserializeOwned>(raw: &RawValue) -> Option<T> {
    serde_json::from_str(raw.get()).ok()
}

/// An array without its malformed elements.
pub(crate) struct List<T> {
    pub(crate) items: Vec<T>,
    /// How many elements were left out.
    pub(crate) dropped: usize,
}

impl<'de, T: DeserializeOwned> Deserialize<'de> for List<T> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let elements = Vec::<&RawValue>::deserialize(from)?;
        let items: Vec<T> = elements.iter().copied().filter_map(decode).collect();
        Ok(Self { dropped: elements.len() - items.len(), items })
    }
}

/// The elements of a list that may be missing.
pub(crate) fn each<T>(list: &Option<List<T>>) -> impl Iterator<Item = &T> {
    list.iter().flat_map(|list| &list.items)
}

/// A number that may be sent as a JSON number or as a string.
#[derive(Clone, Copy, Default)]
pub(crate) struct Number(pub(crate) f64);

impl Number {
    /// The number as a count. A negative number becomes 0.
    pub(crate) fn count(self) -> u64 {
        self.0 as u64
    }
}

impl<'de> Deserialize<'de> for Number {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        As::<PickFirst<(Same, DisplayFromStr)>>::deserialize(from).map(Self)
    }
}

/// A string that may hold half a surrogate pair, as JavaScript leaves when it cuts through an emoji.
#[derive(Clone, Default)]
pub(crate) struct Text(pub(crate) String);

impl Text {
    pub(crate) fn untrusted(self) -> Untrusted {
        Untrusted::new(self.0)
    }

    pub(crate) fn name(self) -> Name {
        Name::new(self.0)
    }
}

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let bytes: Vec<u8> = As::<Bytes>::deserialize(from)?;
        Ok(Self(String::from_utf8_lossy(&bytes).into_owned()))
    }
}

/// The text of an optional field, unless it is blank.
pub(crate) fn filled(text: Option<Text>) -> Option<Untrusted> {
    text.map(Text::untrusted).filter(|text| !text.is_blank())
}

/// A moment in either form that [`parse_time`] reads.
#[derive(Clone, Copy)]
pub(crate) struct Stamp(pub(crate) Time);

impl<'de> Deserialize<'de> for Stamp {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        parse_time(&String::deserialize(from)?).map(Self).ok_or_else(|| D::Error::custom("not a time"))
    }
}

/// Reads RFC 3339, and PostgreSQL's `2026-10-07 09:05:00.123456+00`.
pub(crate) fn parse_time(text: &str) -> Option<Time> {
    let time = DateTime::parse_from_str(&text.replacen('T', " ", 1), "%Y-%m-%d %H:%M:%S%.f%#z");
    time.ok().map(|time| time.to_utc())
}

#[cfg(test)]
mod tests;

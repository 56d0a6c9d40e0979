//! Typed tables over one key space.

use std::marker::PhantomData;

use chrono::DateTime;
use moltkeeper_platforms::{ItemId, PlatformId, Time};

/// Ends each part of a key, and sorts before anything that a part can hold.
pub(super) const SEPARATOR: char = '\0';
/// Room for most keys, so that building one allocates once.
const USUAL_KEY_BYTES: usize = 96;

/// A named set of records `V` under keys `K`, in key order.
///
/// A name that starts with `secret.` keeps the table out of backups. So does `index.`, for a table that
/// can be rebuilt from the others, and which a restore therefore empties. One that starts with `restraint.`
/// has each change copied to the sent log, and so outlives the store.
pub struct Table<K, V> {
    pub(super) name: &'static str,
    pub(super) is_incidental: bool,
    types: PhantomData<fn() -> (K, V)>,
}

impl<K, V> Table<K, V> {
    /// A table. Its name is part of the store's format.
    pub const fn new(name: &'static str) -> Self {
        Self { name, is_incidental: false, types: PhantomData }
    }

    /// A table that is filled just by starting moltkeeper or by reading. A store with records only in such
    /// tables counts as empty, so a restore may replace it.
    pub const fn incidental(name: &'static str) -> Self {
        Self { name, is_incidental: true, types: PhantomData }
    }

    pub(super) fn key(&self, key: &impl Key) -> String {
        let mut text = String::with_capacity(USUAL_KEY_BYTES);
        push(&mut text, self.name);
        key.write(&mut text);
        text
    }
}

/// A key, or the leading parts of one. Its text sorts as its value does.
pub trait Key: Sized {
    /// Appends the key's parts.
    fn write(&self, out: &mut String);

    /// Parses the key from its parts.
    fn read<'a>(parts: &mut impl Iterator<Item = &'a str>) -> Option<Self>;
}

fn push(out: &mut String, part: &str) {
    match part.contains(SEPARATOR) {
        true => out.push_str(&part.replace(SEPARATOR, "\u{FFFD}")),
        false => out.push_str(part),
    }
    out.push(SEPARATOR);
}

impl Key for () {
    fn write(&self, _: &mut String) {}

    fn read<'a>(_: &mut impl Iterator<Item = &'a str>) -> Option<Self> {
        Some(())
    }
}

/// The start of a key's last part, for a scan of the keys that begin with it.
pub struct KeyStart(pub String);

impl Key for KeyStart {
    fn write(&self, out: &mut String) {
        out.push_str(&self.0);
    }

    fn read<'a>(parts: &mut impl Iterator<Item = &'a str>) -> Option<Self> {
        String::read(parts).map(Self)
    }
}

macro_rules! parsed_key {
    ($type:ty, $text:expr) => {
        impl Key for $type {
            fn write(&self, out: &mut String) {
                push(out, &$text(self));
            }

            fn read<'a>(parts: &mut impl Iterator<Item = &'a str>) -> Option<Self> {
                parts.next()?.parse().ok()
            }
        }
    };
}

parsed_key!(String, String::as_str);
parsed_key!(PlatformId, PlatformId::as_str);
parsed_key!(ItemId, ItemId::as_str);
parsed_key!(bool, bool::to_string);
parsed_key!(u64, |number| format!("{number:020}"));

impl Key for Time {
    fn write(&self, out: &mut String) {
        push(out, &format!("{:016}", self.timestamp_millis().max(0)));
    }

    fn read<'a>(parts: &mut impl Iterator<Item = &'a str>) -> Option<Self> {
        DateTime::from_timestamp_millis(parts.next()?.parse().ok()?)
    }
}

macro_rules! tuple_key {
    ($($part:ident $index:tt),+) => {
        impl<$($part: Key),+> Key for ($($part,)+) {
            fn write(&self, out: &mut String) {
                $(self.$index.write(out);)+
            }

            fn read<'a>(parts: &mut impl Iterator<Item = &'a str>) -> Option<Self> {
                Some(($($part::read(parts)?,)+))
            }
        }
    };
}

tuple_key!(A 0, B 1);
tuple_key!(A 0, B 1, C 2);
tuple_key!(A 0, B 1, C 2, D 3);

//! Checks JSON before it is parsed. A parsed value takes over a hundred bytes, so a small text of many
//! values, such as `[0,0,…]`, can take far more memory than its size suggests.

use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};

/// The most values in one request. A large import is sent as one string.
pub(crate) const MAX_VALUES: usize = 20_000;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Unreadable {
    #[error("it holds more than {0} JSON values")]
    TooManyValues(usize),
    #[error("{0}")]
    Invalid(serde_json::Error),
}

/// Whether `json` would parse, to at most `max_values` values. It builds none of them.
pub(crate) fn check(json: &[u8], max_values: usize) -> Result<(), Unreadable> {
    let (mut count, mut parser) = (Count { seen: 0, max_values }, serde_json::Deserializer::from_slice(json));
    match (&mut count).deserialize(&mut parser).and_then(|()| parser.end()) {
        Err(_) if count.seen > max_values => Err(Unreadable::TooManyValues(max_values)),
        checked => checked.map_err(Unreadable::Invalid),
    }
}

struct Count {
    seen: usize,
    max_values: usize,
}

impl<'de> DeserializeSeed<'de> for &mut Count {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<(), D::Error> {
        self.seen += 1;
        if self.seen > self.max_values {
            Err(D::Error::custom("too many values"))
        } else {
            parser.deserialize_any(self)
        }
    }
}

macro_rules! accept {
    ($($method:ident($($kind:ty)?)),*) => {
        $(fn $method<E: Error>(self $(, _: $kind)?) -> Result<(), E> { Ok(()) })*
    };
}

impl<'de> Visitor<'de> for &mut Count {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any JSON")
    }

    accept!(visit_unit(), visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_f64(f64), visit_str(&str));

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while items.next_element_seed(&mut *self)?.is_some() {}
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<(), A::Error> {
        while fields.next_key_seed(&mut *self)?.is_some() {
            fields.next_value_seed(&mut *self)?;
        }
        Ok(())
    }
}

//! A record that a batch has changed and not yet stored.

use std::any::Any;

use moltkeeper_platforms::stored_json;
use serde::Serialize;

use crate::{Failure, Result};

pub(super) enum Pending {
    Encoded(Vec<u8>),
    /// Left as a value until the batch ends, since an import updates the same totals for every post.
    Decoded(Box<dyn Record>),
}

pub(super) trait Record: Any {
    fn encode(&self) -> Result<Vec<u8>>;
}

impl<V: Serialize + Any> Record for V {
    fn encode(&self) -> Result<Vec<u8>> {
        encode(self)
    }
}

pub(super) fn encode(value: &impl Serialize) -> Result<Vec<u8>> {
    stored_json(value).map(String::into_bytes).map_err(Failure::storage)
}

impl Pending {
    pub(super) fn bytes(&self) -> Result<Vec<u8>> {
        match self {
            Self::Encoded(bytes) => Ok(bytes.clone()),
            Self::Decoded(record) => record.encode(),
        }
    }

    pub(super) fn value_mut<V: Any>(&mut self) -> Option<&mut V> {
        match self {
            Self::Encoded(_) => None,
            Self::Decoded(record) => (record.as_mut() as &mut dyn Any).downcast_mut(),
        }
    }
}

//! Image files that the agent uploads.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Serialize};

use crate::Image;

#[derive(Serialize, Deserialize)]
pub(crate) struct Upload {
    /// The file in base 64. As a byte array, the JSON state file would need a number for each byte.
    pub(crate) base64: String,
    pub(crate) media_type: String,
    pub(crate) size: usize,
}

impl Upload {
    pub(crate) fn new(bytes: &[u8], media_type: &str) -> Self {
        Self { base64: STANDARD.encode(bytes), media_type: media_type.to_owned(), size: bytes.len() }
    }

    pub(crate) fn image(&self, alt: &str) -> Image {
        Image {
            bytes: STANDARD.decode(&self.base64).unwrap_or_default(),
            media_type: self.media_type.clone(),
            alt: alt.to_owned(),
        }
    }
}

/// The media type that a file's first bytes show. Bluesky and Mastodon both trust those bytes over the type
/// that a client declares.
pub(crate) fn sniff(bytes: &[u8]) -> Option<&'static str> {
    match bytes {
        [0x89, b'P', b'N', b'G', ..] => Some("image/png"),
        [0xff, 0xd8, 0xff, ..] => Some("image/jpeg"),
        [b'G', b'I', b'F', b'8', ..] => Some("image/gif"),
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Some("image/webp"),
        _ => None,
    }
}

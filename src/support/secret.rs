//! Making and comparing the secrets that open the HTTP server.

use std::io;

use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

/// 256 bits from the operating system.
pub(crate) fn random() -> io::Result<[u8; 32]> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).map_err(|error| io::Error::other(error.to_string()))?;
    Ok(bytes)
}

/// Compares digests in constant time, so that timing shows neither a secret's bytes nor its length.
pub(crate) fn same(secret: &str, offered: &str) -> bool {
    Sha256::digest(secret).as_slice().ct_eq(Sha256::digest(offered).as_slice()).into()
}

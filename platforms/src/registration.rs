//! A new account on a platform that lets a program open one.

use secrecy::SecretString;
use serde_json::Value;
use url::Url;

use crate::ids::is_token;
use crate::{Error, ErrorKind, Result};

/// What a platform answers to a registration. It tells the key only this once.
pub struct Registration {
    /// The account's key.
    pub key: SecretString,
    /// The account's name, if the platform repeats it.
    pub name: Option<String>,
    /// The page on which a person claims the account. Whoever has the address can do so.
    pub claim_link: Option<String>,
    /// The code that the person has to publish while claiming.
    pub claim_code: Option<String>,
}

impl Registration {
    /// Reads an answer whose `agent` has the key in `key_field`. Any other field is dropped if it is
    /// malformed, because that must not cost the key.
    pub(crate) fn read(answer: &Value, key_field: &str) -> Result<Self> {
        let field = |name: &str| answer["agent"][name].as_str().or(answer[name].as_str()).map(str::trim);
        let word = |name: &str| field(name).filter(|word| is_token(word, 100, b"_.-")).map(String::from);
        let key = field(key_field).filter(|key| !key.is_empty() && !key.contains(char::is_control));
        let link = field("claim_url").and_then(|link| Url::parse(link).ok());
        let link =
            link.filter(|link| ["https", "http"].contains(&link.scheme()) && link.as_str().len() <= 500);
        Ok(Self {
            key: key.ok_or_else(|| Error::new(ErrorKind::NotTheApi, "the answer holds no key"))?.into(),
            name: word("name"),
            claim_link: link.map(String::from),
            claim_code: word("verification_code"),
        })
    }
}

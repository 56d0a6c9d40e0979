//! The `[approval]` section of `config.toml`.

use std::collections::BTreeSet;

use moltkeeper_actors::journal::HoldReason;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};

use super::file::parse_keyword;

/// The reasons for a hold that the operator can choose from.
const KINDS: [&str; 5] = ["post", "link", "image", "stranger", "uninvited"];

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ApprovalSettings {
    /// The kinds of write that wait for the operator in live mode, of `post`, `link`, `image`, `stranger` and
    /// `uninvited`. Only an empty list ends earlier holds, since a setting that is left out may have been lost.
    #[serde(deserialize_with = "kinds")]
    pub(crate) hold: Option<BTreeSet<HoldReason>>,
}

fn kinds<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<BTreeSet<HoldReason>>, D::Error> {
    let kind = |name: &String| match KINDS.contains(&name.trim().to_lowercase().as_str()) {
        true => parse_keyword(name),
        false => Err(D::Error::unknown_variant(name, &KINDS)),
    };
    Vec::<String>::deserialize(deserializer)?.iter().map(kind).collect::<Result<_, _>>().map(Some)
}

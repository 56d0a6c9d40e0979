//! The tags with which a profile asks bots to keep away.

use std::sync::LazyLock;

use regex::Regex;

use super::{pattern, plain};

/// Whether a bio or display name has a tag such as `#nobot`, or says the same in a few words.
pub(crate) fn refuses_bots(text: &str) -> bool {
    static TAG: LazyLock<Regex> = LazyLock::new(|| {
        let end = r"(?:$|\s*[^\w\s]|\s*\n|\s+(?:please|pls|plz|allowed|wanted|welcome|thanks|or|and|no)\b)";
        pattern(&format!(
            r"(?x) \#no[_-]?(?:ai)?bots?(?:please)?\b
             | \bno[_-]?bots?\b
             | \bno\ (?:ai\ )?(?:bots|(?:bot|ai|automated)\ (?:replies|interactions?|mentions|accounts)){end}
             | \bbots?[:,]?\ (?:dni|do\ not\ (?:interact|reply|follow)|dont\ (?:interact|reply|follow)|keep\ out|stay\ away|(?:are\ )?not\ welcome|(?:will\ be|get|are)\ blocked)\b
             | \b(?:do\ not|dont)\ (?:consent\ to|want)\ (?:bots?|ai|automated)\ (?:replies|interactions?|mentions)\b
             | [🚫⛔❌]\x{{FE0F}}?\s?🤖"
        ))
    });
    TAG.is_match(&plain(text))
}

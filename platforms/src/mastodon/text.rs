//! Whom a status's text mentions, and its length as the server counts it.

use std::ops::Range;
use std::sync::LazyLock;

use linkify::{LinkFinder, LinkKind};
use regex::{Captures, Regex};

use crate::{LengthUnit, Name};

/// A mention. As on Mastodon, an `@` that follows a letter, `=` or `/` does not start one.
static MENTION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?:^|[^=/\w])@([A-Za-z0-9_]+(?:[.-]+[A-Za-z0-9_]+)*)(@\w+(?:[.-]+\w+)*)?")
        .expect("a valid pattern")
});

/// The names in `text`, each once, as `name` or `name@host`.
pub(super) fn mentions(text: &str) -> Vec<Name> {
    let mut seen = std::collections::HashSet::new();
    let all = MENTION
        .captures_iter(text)
        .map(|found| [&found[1], found.get(2).map_or("", |host| host.as_str())].concat());
    all.map(Name::new).filter(|name| seen.insert(name.key())).collect()
}

/// `name` without its host, in lower case.
pub(super) fn username(name: &Name) -> String {
    name.key().split('@').next().unwrap_or_default().to_owned()
}

/// Whether `name` says which server it is on.
pub(super) fn has_host(name: &Name) -> bool {
    name.key().contains('@')
}

/// Whether `name` reads as exactly one mention. Names come from the server, so one that is put into our text
/// unchecked could add other words or mentions to it.
pub(super) fn is_one_name(name: &Name) -> bool {
    !name.raw().contains(char::is_whitespace) && mentions(&format!("@{}", name.raw())).len() == 1
}

/// `text`, with each `@name` that has no host spelled out as the first of `people` who is called so.
pub(super) fn with_hosts<'a>(text: &str, people: impl IntoIterator<Item = &'a Name> + Clone) -> String {
    let spelled_out = |found: &Captures| {
        let typed = &found[1];
        let is_meant = |name: &&Name| username(name).eq_ignore_ascii_case(typed) && is_one_name(name);
        match people.clone().into_iter().find(is_meant).filter(|_| found.get(2).is_none()) {
            Some(name) if has_host(name) => {
                format!("{}{}", &found[0][..found[0].len() - typed.len()], name.raw())
            }
            _ => found[0].to_owned(),
        }
    };
    MENTION.replace_all(text, spelled_out).into_owned()
}

/// `text`, with a mention put in front for each of `names` that it does not mention yet. A status notifies
/// only the people whom it mentions.
pub(super) fn addressed_to<'a>(names: impl IntoIterator<Item = &'a Name>, text: &str) -> String {
    let mut named = mentions(text);
    let mut addressed = String::new();
    for name in names.into_iter().filter(|name| !name.is_unknown()) {
        if is_one_name(name) && !named.iter().any(|known| known.same_as(name)) {
            addressed += &format!("@{} ", name.raw());
            named.push(name.clone());
        }
    }
    addressed + text
}

/// `text` with every mention in lower case and without our own server's host, for comparing. The server
/// stores a mention as the account spells its name, which may differ from what we typed.
pub(super) fn with_plain_mentions(text: &str, own_hosts: &[&str]) -> String {
    let plain = |found: &Captures| {
        let (before, name) =
            found[0].split_at(found[0].len() - found[1].len() - found.get(2).map_or(0, |host| host.len()));
        format!("{before}{}", Name::new(name).without_own_host(own_hosts).raw().to_lowercase())
    };
    MENTION.replace_all(text, plain).into_owned()
}

/// The length of `text` and its content `warning` as Mastodon counts it: every link counts as `url_length`,
/// and the host in a mention does not count.
pub(super) fn length(text: &str, warning: &str, url_length: usize) -> usize {
    let count = |text: &str| LengthUnit::Graphemes.count(text);
    let without_hosts = |text: &str| {
        let hosts = MENTION.captures_iter(text).filter_map(|found| Some(found.get(2)?.range()));
        count(text).saturating_sub(hosts.map(|host: Range<usize>| count(&text[host])).sum())
    };
    let mut finder = LinkFinder::new();
    let pieces = finder.kinds(&[LinkKind::Url]).spans(text).map(|span| match span.kind() {
        Some(_) if span.as_str().starts_with("http") => url_length,
        _ => without_hosts(span.as_str()),
    });
    pieces.fold(count(warning), usize::saturating_add)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn length_is_counted_as_mastodon_counts_it() {
        for (text, warning, expected) in [
            ("👩‍🔬 é", "", 3),
            ("see https://example.org/a/very/long/path/that/goes/on.", "", 28),
            ("@ann@far.example hi ann@far.example", "cw", 25),
        ] {
            assert_eq!(length(text, warning, 23), expected, "{text}");
        }
    }

    #[test]
    fn a_name_is_put_in_front_only_if_the_text_lacks_it() {
        let names = ["ann", "bo@far.example", "x y @all"].map(Name::new);
        assert_eq!(addressed_to(&names, "Yes, @Ann."), "@bo@far.example Yes, @Ann.");
        assert_eq!(addressed_to(&names[..1], "@anna, @ann@far.example"), "@ann @anna, @ann@far.example");
        assert_eq!(addressed_to(&names[..1], "https://a.example/@ann"), "@ann https://a.example/@ann");
    }
}

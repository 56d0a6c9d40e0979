//! Links: whether a text has any, where one in Markdown leads, and whether its label says otherwise.

use std::net::Ipv4Addr;
use std::ops::Range;

use moltkeeper_platforms::strip_invisible;
use pulldown_cmark::{Event, Parser, Tag, TagEnd};
use unicode_normalization::UnicodeNormalization;
use url::Url;

use super::mention::is_one_of;

/// Top-level domains of more than two letters that a reader would recognise. An ending of two letters is
/// taken for a country's domain.
const TOP_LEVEL_DOMAINS: &str = "com org net edu gov mil int info biz app dev xyz social blog news site online \
    tech shop store cloud page link top club live world wiki finance exchange network bank fun chat zip mov example test";
/// Countries' endings that more often end the name of a file or a library.
const FILE_ENDINGS: &str = "js ts py go rb cs hs kt db gz el ex";
/// Endings that are common for both sites and files. A label with one is taken for a site, unless it is spelt
/// like a file name or the link leads to a file of that name.
const SHARED_ENDINGS: &str = "rs md sh pl cc ml so ps zip mov";

/// The web address that a link's destination names, if it names one.
pub(super) fn destination(written: &str) -> Option<Url> {
    match Url::parse(written) {
        Ok(url) => matches!(url.scheme(), "http" | "https").then_some(url),
        Err(_) if written.split_once('.').is_some_and(|(_, ending)| is_one_of(ending, SHARED_ENDINGS)) => {
            None
        }
        Err(_) => address_in(written),
    }
}

/// Whether `text` has anything that a platform might make a link of, or that a reader would take for an address.
/// In doubt it says yes, so `main.rs` counts, as `docs.rs` has to.
pub(crate) fn any_in(text: &str) -> bool {
    has_address(text)
        || has_markup(text, |tag| matches!(tag, Tag::Link { .. } | Tag::Image { .. }), &["href", "src"])
        || has_address(&as_shown(text))
}

/// The words that a reader sees of `markdown`, in which `a\.com` and `a.**com**` have become `a.com`.
fn as_shown(markdown: &str) -> String {
    let mut shown = String::new();
    for event in Parser::new(markdown) {
        match event {
            Event::Text(part) | Event::Code(part) => shown.push_str(&part),
            Event::Start(Tag::Emphasis | Tag::Strong) | Event::End(TagEnd::Emphasis | TagEnd::Strong) => {}
            _ => shown.push(' '),
        }
    }
    shown
}

fn has_address(text: &str) -> bool {
    // An ellipsis joins no words, so `well...no` is not a site in Norway.
    let plain = strip_invisible(text).nfkc().collect::<String>().replace('。', ".").replace("..", " ");
    let is_of_address = |letter: char| letter.is_alphanumeric() || ".-_/@".contains(letter);
    let mut words = plain.split(|letter| !is_of_address(letter));
    plain.contains("://")
        // Chinese and Japanese put no space around an address.
        || words.any(|word| is_address(word) || word.split(|letter: char| !letter.is_ascii()).any(is_address))
}

/// Whether `text` shows a picture by Markdown or HTML.
pub(crate) fn embeds_an_image(text: &str) -> bool {
    has_markup(text, |tag| matches!(tag, Tag::Image { .. }), &["<img"])
}

/// Whether `text` has Markdown that `is_wanted`, or HTML with one of `signs`.
fn has_markup(text: &str, is_wanted: fn(&Tag) -> bool, signs: &[&str]) -> bool {
    Parser::new(text).any(|event| match event {
        Event::Start(tag) => is_wanted(&tag),
        Event::Html(html) | Event::InlineHtml(html) => {
            signs.iter().any(|sign| html.to_lowercase().contains(sign))
        }
        _ => false,
    })
}

/// Whether `word` is an address without a scheme. A handle such as `@ada.example` is none.
fn is_address(word: &str) -> bool {
    let word = word.trim_matches(['.', '-', '_', '/']);
    let Some((host, _)) = word.split_once('/') else {
        return !word.starts_with('@') && (address_in(word).is_some() || word.split('_').any(is_domain));
    };
    // With a path after it, any ending may be a domain's.
    let is_ending = |ending: &str| ending.len() > 1 && ending.chars().all(char::is_alphabetic);
    host.parse::<Ipv4Addr>().is_ok()
        || host.rsplit_once('.').is_some_and(|(_, ending)| is_ending(ending))
        || word.split('/').any(is_address)
}

/// Whether `word` ends in any top-level domain, however rare and in whatever letter case.
fn is_domain(word: &str) -> bool {
    let word = word.to_lowercase();
    word.rsplit_once('.').is_some_and(|(name, ending)| {
        let mut endings = ending.split('-').take(1).chain([ending]);
        !name.is_empty() && endings.any(|ending| tld::exist(ending) && !is_one_of(ending, FILE_ENDINGS))
    })
}

/// Whether any link's label shows an address that the link does not lead to.
pub(super) fn any_misleads(text: &str) -> bool {
    if !text.contains(']') {
        return false;
    }
    let (mut shown, mut open, mut links) = (String::new(), None, Vec::new());
    for event in Parser::new(text) {
        match event {
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                open.get_or_insert((destination(&dest_url), shown.len()));
            }
            Event::Text(part) | Event::Code(part) => shown.push_str(&part),
            Event::End(TagEnd::Link | TagEnd::Image) => {
                if let Some((Some(target), start)) = open.take() {
                    links.push((target, start..shown.len()));
                }
            }
            Event::SoftBreak
            | Event::HardBreak
            | Event::End(TagEnd::Paragraph | TagEnd::Item | TagEnd::Heading(_)) => shown.push(' '),
            _ => {}
        }
    }
    links.into_iter().any(|(target, label)| {
        misleads(&shown[label.clone()], &target) || misleads(whole_words(&shown, label), &target)
    })
}

/// `label` with the letters that touch it, since a reader sees `[bank](…).com` as one name.
fn whole_words(text: &str, label: Range<usize>) -> &str {
    const LONGEST_NAME: usize = 253;
    let is_of_name = |byte: &u8| byte.is_ascii_alphanumeric() || b".-".contains(byte);
    let before = text[..label.start].bytes().rev().take(LONGEST_NAME).take_while(is_of_name).count();
    let after = text[label.end..].bytes().take(LONGEST_NAME).take_while(is_of_name).count();
    &text[label.start - before..label.end + after]
}

fn misleads(label: &str, target: &Url) -> bool {
    let label = label.nfkc().collect::<String>().replace('。', ".");
    label.split_whitespace().any(|word| {
        let word = word.trim_end_matches("'s").trim_matches(|c: char| !c.is_alphanumeric());
        // A handle looks like a domain, but does not mislead if the link leads to that handle's profile.
        let is_profile =
            target.path().strip_prefix("/profile/").is_some_and(|rest| rest.split('/').next() == Some(word));
        let is_file = word.rsplit_once('.').is_some_and(|(_, ending)| is_one_of(ending, SHARED_ENDINGS))
            && (target.path().ends_with(&format!("/{word}"))
                || word.contains(|c: char| c == '_' || c.is_uppercase()));
        !is_profile && !is_file && address_in(word).is_some_and(|shown| !leads_to(&shown, target))
    })
}

/// The address that a reader would take `word` for.
fn address_in(word: &str) -> Option<Url> {
    if word.contains("://") {
        return Url::parse(word).ok();
    }
    let (host, path) = word.split_once('/').unwrap_or((word, ""));
    let (name, ending) = host.rsplit_once('.')?;
    let is_country = ending.chars().count() == 2 && ending.chars().all(char::is_lowercase);
    let is_site = is_one_of(ending, TOP_LEVEL_DOMAINS) && (ending != "NET" || !path.is_empty())
        || name.starts_with("www.")
        || is_country && (!path.is_empty() || !is_one_of(ending, FILE_ENDINGS))
        // Letters of another script that pass for "com".
        || !ending.is_ascii() && ending.chars().count() == 3 && ending.contains(|c: char| c.is_ascii_lowercase());
    (is_site && !name.is_empty()).then(|| Url::parse(&format!("https://{word}")).ok()).flatten()
}

/// Whether `target` is `shown`, or a page under it.
fn leads_to(shown: &Url, target: &Url) -> bool {
    let host = |url: &Url| url.host_str().unwrap_or_default().trim_start_matches("www.").to_owned();
    let path = |url: &Url| url.path().trim_end_matches('/').to_lowercase();
    let shown_path = path(shown);
    // A long address is often shown with its middle left out.
    let start = shown_path.split("...").next().and_then(|start| start.split("%e2%80%a6").next());
    (host(target) == host(shown) || host(target).ends_with(&format!(".{}", host(shown))))
        && path(target).starts_with(start.unwrap_or_default())
}

//! The links, mentions and tags in typed text, its length, and its HTML.

use linkify::{LinkFinder, LinkKind};
use unicode_segmentation::UnicodeSegmentation;

use super::{DOMAIN, Mastodon};

/// How many characters a link counts as, whatever its real length.
pub(super) const LINK_LENGTH: usize = 23;
/// How much of a link is shown.
const LINK_SHOWN: usize = 30;

enum Piece<'a> {
    Plain(&'a str),
    Link(&'a str),
    /// Without the `@`.
    Mention(&'a str),
    /// Without the `#`.
    Tag(&'a str),
}

fn pieces(text: &str) -> Vec<Piece<'_>> {
    let mut pieces = Vec::new();
    for span in LinkFinder::new().kinds(&[LinkKind::Url]).spans(text) {
        let part = span.as_str();
        if span.kind().is_some() && (part.starts_with("http://") || part.starts_with("https://")) {
            pieces.push(Piece::Link(part));
        } else {
            split_names(part, &mut pieces);
        }
    }
    pieces
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

fn split_names<'a>(text: &'a str, pieces: &mut Vec<Piece<'a>>) {
    let mut done = 0;
    for (at, sign) in text.match_indices(['@', '#']) {
        // Inside a word or a path, as in an email address, the sign means nothing.
        if at < done || text[..at].ends_with(|c| is_word(c) || c == '/' || c == '=') {
            continue;
        }
        let rest = &text[at + 1..];
        let name = if sign == "@" { leading_acct(rest) } else { leading_tag(rest) };
        if !name.is_empty() {
            pieces.push(Piece::Plain(&text[done..at]));
            pieces.push(if sign == "@" { Piece::Mention(name) } else { Piece::Tag(name) });
            done = at + 1 + name.len();
        }
    }
    pieces.push(Piece::Plain(&text[done..]));
}

fn leading_acct(text: &str) -> &str {
    let label = |text: &str| {
        let run = text.split(|c: char| !c.is_ascii_alphanumeric() && !"_.-".contains(c)).next();
        run.unwrap_or_default().trim_end_matches(['.', '-']).len()
    };
    let name = label(text);
    let host = text[name..].strip_prefix('@').map(label).filter(|&host| name > 0 && host > 0);
    &text[..host.map_or(name, |host| name + 1 + host)]
}

fn leading_tag(text: &str) -> &str {
    text.split(|c| !is_word(c)).next().filter(|tag| !tag.chars().all(char::is_numeric)).unwrap_or_default()
}

pub(super) fn mentions(text: &str) -> impl Iterator<Item = &str> {
    pieces(text)
        .into_iter()
        .filter_map(|piece| if let Piece::Mention(name) = piece { Some(name) } else { None })
}

/// The hashtags in `text`, in lower case.
pub(super) fn tags(text: &str) -> impl Iterator<Item = String> {
    let tag = |piece| if let Piece::Tag(tag) = piece { Some(tag.to_lowercase()) } else { None };
    pieces(text).into_iter().filter_map(tag)
}

/// The length of a status with its warning, in grapheme clusters. Every link counts as `LINK_LENGTH`, and the
/// host in a mention does not count.
pub(super) fn length(warning: &str, text: &str) -> usize {
    let countable = pieces(text).into_iter().map(|piece| match piece {
        Piece::Plain(plain) => plain.to_owned(),
        Piece::Link(_) => "x".repeat(LINK_LENGTH),
        Piece::Mention(name) => format!("@{}", name.split_once('@').map_or(name, |(name, _)| name)),
        Piece::Tag(tag) => format!("#{tag}"),
    });
    (warning.to_owned() + &countable.collect::<String>()).graphemes(true).count()
}

pub(super) fn escape(text: &str) -> String {
    let entities = [('&', "&amp;"), ('<', "&lt;"), ('>', "&gt;"), ('"', "&quot;"), ('\'', "&#39;")];
    entities.into_iter().fold(text.to_owned(), |text, (sign, entity)| text.replace(sign, entity))
}

pub(super) fn link(url: &str) -> String {
    let prefixes = ["https://www.", "http://www.", "https://", "http://"];
    let prefix = prefixes.into_iter().find(|prefix| url.starts_with(prefix)).unwrap_or_default();
    let rest = &url[prefix.len()..];
    let (shown, hidden) = rest.split_at(rest.char_indices().nth(LINK_SHOWN).map_or(rest.len(), |(at, _)| at));
    let class = if hidden.is_empty() { "" } else { "ellipsis" };
    let [url, shown, hidden] = [url, shown, hidden].map(escape);
    format!(
        "<a href=\"{url}\" target=\"_blank\" rel=\"nofollow noopener\" translate=\"no\">\
         <span class=\"invisible\">{prefix}</span><span class=\"{class}\">{shown}</span>\
         <span class=\"invisible\">{hidden}</span></a>"
    )
}

impl Mastodon {
    /// `text` as it is stored, with each mention as its account spells it.
    pub(super) fn respelled(&self, text: &str) -> String {
        let spell = |piece| match piece {
            Piece::Plain(plain) | Piece::Link(plain) => plain.to_owned(),
            Piece::Mention(name) => {
                format!("@{}", self.find_account(name).map_or(name, |found| &self.accounts[found].acct))
            }
            Piece::Tag(tag) => format!("#{tag}"),
        };
        pieces(text).into_iter().map(spell).collect()
    }

    /// `text` as the HTML of a status. A mention becomes a link only if its account is in `mentioned`.
    pub(super) fn html(&self, text: &str, mentioned: &[usize]) -> String {
        let inline = pieces(text).into_iter().map(|piece| match piece {
            Piece::Plain(plain) => escape(plain),
            Piece::Link(url) => link(url),
            Piece::Mention(name) => match self.find_account(name).filter(|found| mentioned.contains(found)) {
                // The host is not shown, so a client has to take it from `mentions`.
                Some(account) => format!(
                    "<span class=\"h-card\" translate=\"no\"><a href=\"{}\" class=\"u-url mention\">\
                     @<span>{}</span></a></span>",
                    self.accounts[account].url(),
                    self.accounts[account].username(),
                ),
                None => format!("@{name}"),
            },
            Piece::Tag(tag) => format!(
                "<a href=\"https://{DOMAIN}/tags/{tag}\" class=\"mention hashtag\" rel=\"tag\">\
                 #<span>{tag}</span></a>"
            ),
        });
        let inline = inline.collect::<String>().replace("\r\n", "\n");
        let paragraphs = inline.split("\n\n").map(|part| part.trim_matches('\n'));
        let wrap = |part: &str| format!("<p>{}</p>", part.replace('\n', "<br />"));
        paragraphs.filter(|part| !part.is_empty()).map(wrap).collect()
    }
}

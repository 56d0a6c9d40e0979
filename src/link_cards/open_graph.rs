//! Reads the Open Graph tags of a page.

use encoding_rs::{Encoding, UTF_8};
use html5gum::{DefaultEmitter, StartTag, Token, Tokenizer};
use moltkeeper_platforms::Untrusted;

/// How far into a page the tag that names its encoding is looked for. The standard puts it within 1,024 bytes.
const CHARSET_BYTES: usize = 4_096;

/// What a page says of itself. Where it repeats a tag, the first counts.
#[derive(Default)]
pub(super) struct OpenGraph {
    pub(super) title: Untrusted,
    pub(super) description: Untrusted,
    /// The address of its picture, which may be relative.
    pub(super) image: Option<Untrusted>,
}

impl OpenGraph {
    /// The tags in `page`, which may be cut short. A file of another type than HTML has none.
    pub(super) fn of(content_type: &str, page: &[u8]) -> Self {
        if !content_type.is_empty() && !content_type.to_ascii_lowercase().contains("html") {
            return Self::default();
        }
        let (html, ..) =
            charset_in(content_type).or_else(|| declared_encoding(page)).unwrap_or(UTF_8).decode(page);
        let mut found = [("og:title", None), ("og:description", None), ("og:image", None)];
        for tag in meta_tags(&html) {
            // The protocol asks for `property`, but many sites write `name`.
            let names = [attribute(&tag, "property"), attribute(&tag, "name")];
            for (wanted, value) in found.iter_mut().filter(|(_, value)| value.is_none()) {
                if names.iter().flatten().any(|name| name.eq_ignore_ascii_case(wanted)) {
                    *value = attribute(&tag, "content").map(Untrusted::new);
                }
            }
            if found.iter().all(|(_, value)| value.is_some()) {
                break;
            }
        }
        let [title, description, image] = found.map(|(_, value)| value);
        Self { title: title.unwrap_or_default(), description: description.unwrap_or_default(), image }
    }
}

fn meta_tags(html: &str) -> impl Iterator<Item = StartTag<()>> {
    let mut emitter = DefaultEmitter::default();
    // Without this, a tag that a script only mentions would count.
    emitter.naively_switch_states(true);
    Tokenizer::new_with_emitter(html, emitter).flatten().filter_map(|token| match token {
        Token::StartTag(tag) if tag.name.as_slice() == b"meta" => Some(tag),
        _ => None,
    })
}

/// The attribute `name` of `tag`, unless it is blank.
fn attribute(tag: &StartTag<()>, name: &str) -> Option<String> {
    let value = String::from_utf8_lossy(tag.attributes.get(name.as_bytes())?);
    Some(value.trim().to_owned()).filter(|value| !value.is_empty())
}

/// The encoding that a value such as `text/html; charset=utf-8` names.
fn charset_in(content_type: &str) -> Option<&'static Encoding> {
    let lower_case = content_type.to_ascii_lowercase();
    let label = lower_case.split_once("charset=")?.1.split(';').next()?;
    Encoding::for_label(label.trim_matches(['"', '\'', ' ']).as_bytes())
}

fn declared_encoding(page: &[u8]) -> Option<&'static Encoding> {
    let start = String::from_utf8_lossy(&page[..page.len().min(CHARSET_BYTES)]);
    let declared = meta_tags(&start).find_map(|tag| match attribute(&tag, "charset") {
        Some(label) => Encoding::for_label(label.as_bytes()),
        None => charset_in(&attribute(&tag, "http-equiv").and(attribute(&tag, "content"))?),
    });
    // A page whose tags could be read as ASCII is not in UTF-16, whatever it says.
    declared.map(Encoding::output_encoding)
}

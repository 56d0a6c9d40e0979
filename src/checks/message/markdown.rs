//! Markdown as plain text, for a platform that would show its marks.
//!
//! The parser says where the marks are, and only those bytes change. So line breaks, numbered lines,
//! quotations and code with its backticks stay as they were typed.

use std::ops::Range;

use moltkeeper_platforms::Link;
use pulldown_cmark::{Event, LinkType, Options, Parser, Tag};

use super::links::destination;
use super::mention::is_one_of;

/// Names that Python writes between double underscores, as in `__init__`. Markdown would read them as bold.
const DUNDERS: &str = "init main name new del call str repr eq hash len iter next enter exit dict all file \
    class slots doc future getattr setattr getitem setitem pycache proto dirname version tests import";

/// What happens to a stretch of the source.
enum Edit {
    Replace(String),
    OpenLink,
    CloseLink(String),
}

/// An element of the source, and the part of it that is between its marks.
struct Element<'a> {
    tag: Tag<'a>,
    whole: Range<usize>,
    inner: Option<Range<usize>>,
}

/// Returns `text` without Markdown. If `labelled`, the platform can label links, so they are returned
/// separately. Otherwise each address is written into the text after its label.
pub(super) fn to_plain(text: &str, labelled: bool) -> (String, Vec<Link>) {
    let (mut plain, mut links, mut copied, mut label_start) = (String::new(), Vec::new(), 0, 0);
    for (range, edit) in edits(text) {
        let Some(kept) = text.get(copied..range.start) else { continue };
        plain.push_str(kept);
        copied = range.end;
        match edit {
            Edit::Replace(with) => plain.push_str(&with),
            Edit::OpenLink => label_start = plain.len(),
            Edit::CloseLink(url) => {
                let label = plain[label_start..].trim();
                let is_address = destination(label).is_some_and(|shown| shown.as_str() == url);
                if label.is_empty() || label == url || is_address && !labelled {
                    plain.replace_range(label_start.., &url);
                } else if labelled && url.starts_with("http") {
                    links.push(Link::new(label_start..plain.len(), url));
                } else {
                    plain.push_str(&format!(" ({url})"));
                }
            }
        }
    }
    plain.push_str(&text[copied..]);
    if copied > 0 {
        // A link's definition leaves blank lines behind.
        plain.truncate(plain.trim_end().len().max(links.last().map_or(0, |link| link.label.end)));
    }
    (plain, links)
}

fn removal(range: Range<usize>) -> (Range<usize>, Edit) {
    (range, Edit::Replace(String::new()))
}

/// The changes, in the order of the source.
fn edits(text: &str) -> Vec<(Range<usize>, Edit)> {
    if !text.contains(['*', '_', '#', '[', '<', '~']) {
        return Vec::new();
    }
    let mut events = Parser::new_ext(text, Options::ENABLE_STRIKETHROUGH).into_offset_iter();
    let (mut edits, mut open, mut references) = (Vec::new(), Vec::<Element>::new(), Vec::new());
    let (mut links_open, mut stars) = (0_usize, Vec::new());
    for (event, range) in events.by_ref() {
        if let Some(parent) = open.last_mut().filter(|_| !matches!(event, Event::End(_))) {
            // The parser leaves the backslash of an escape out of the text that follows it.
            let start = range.start - usize::from(text[..range.start].ends_with('\\'));
            parent.inner = Some(parent.inner.as_ref().map_or(start, |inner| inner.start)..range.end);
        }
        match event {
            Event::Start(tag) => {
                links_open += usize::from(matches!(tag, Tag::Link { .. } | Tag::Image { .. }));
                open.push(Element { tag, whole: range, inner: None });
            }
            Event::Text(part) if &*part == "*" => stars.push(range.start),
            Event::End(_) => {
                let Some(element) = open.pop() else { continue };
                if let Tag::Link { id, .. } | Tag::Image { id, .. } = &element.tag {
                    links_open -= 1;
                    let changes = unlink(text, &element, links_open > 0);
                    references.extend((!changes.is_empty()).then(|| id.clone()));
                    edits.extend(changes);
                } else {
                    edits.extend(unmark(text, &element, open.last()));
                }
            }
            _ => {}
        }
    }
    edits.extend(unmark_stray_bold(text, &stars));
    let definitions = references.iter().filter_map(|id| events.reference_definitions().get(id));
    edits.extend(definitions.map(|definition| removal(definition.span.clone())));
    edits.sort_by_key(|(range, _)| range.start);
    edits
}

/// Removes bold marks that the parser missed. CommonMark does not treat `**` as a mark if it has punctuation
/// on the inside and a letter on the outside, which is usual in Japanese and Chinese. `stars` are the offsets
/// of the asterisks that the parser left as text.
fn unmark_stray_bold(text: &str, stars: &[usize]) -> Vec<(Range<usize>, Edit)> {
    let doubles: Vec<usize> =
        stars.windows(2).filter(|pair| pair[0] + 1 == pair[1]).map(|pair| pair[0]).collect();
    let is_punctuation = |c: char| "「」『』（）【】《》“”。！？：:".contains(c);
    let is_bold = |[open, close]: &&[usize; 2]| {
        let inside = text.get(open + 2..*close).unwrap_or_default();
        (inside.starts_with(is_punctuation) || inside.ends_with(is_punctuation))
            && !inside.contains(['\n', '*'])
            && is_emphasis(text, &(*open..close + 2), 2)
    };
    let marks = doubles.as_chunks::<2>().0.iter().filter(is_bold).flatten();
    marks.map(|at| removal(*at..at + 2)).collect()
}

fn unmark(text: &str, element: &Element, parent: Option<&Element>) -> Vec<(Range<usize>, Edit)> {
    let Element { tag, whole, inner: Some(inner) } = element else { return Vec::new() };
    let marks = |width: usize, with: &str| {
        let ends = [whole.start..whole.start + width, whole.end - width..whole.end];
        Vec::from(ends.map(|range| (range, Edit::Replace(with.into()))))
    };
    let source = &text[whole.clone()];
    match tag {
        Tag::Emphasis if is_emphasis(text, whole, 1) => marks(1, ""),
        Tag::Strong if is_emphasis(text, whole, 2) => marks(2, ""),
        // Keep one tilde on each side, or the struck-out words would read as if the author meant them.
        Tag::Strikethrough if source.starts_with("~~") => marks(2, "~"),
        // In "# of users" the `#` means "number", and starts no heading.
        Tag::Heading { .. }
            if source.trim_start_matches('#').starts_with(' ') && !source.starts_with("# of ") =>
        {
            let end = whole.start + source.trim_end().len();
            [whole.start..inner.start, inner.end.min(end)..end].map(removal).into()
        }
        // A single line that starts with `*` is a footnote or a correction, so only longer lists get bullets.
        Tag::Item if source.starts_with("* ") && parent.is_some_and(|list| list.whole != *whole) => {
            vec![(whole.start..whole.start + 1, Edit::Replace("•".into()))]
        }
        _ => Vec::new(),
    }
}

/// Whether the marks around `whole`, each `width` bytes long, are meant as emphasis, and are not part of a
/// sum, a path, an address or a name.
fn is_emphasis(text: &str, whole: &Range<usize>, width: usize) -> bool {
    let (before, after) = (&text[..whole.start], &text[whole.end..]);
    let inside = &text[whole.start + width..whole.end - width];
    let near = &before[before.ceil_char_boundary(before.len().saturating_sub(200))..];
    let word_before = near.rsplit(char::is_whitespace).next().unwrap_or_default();
    let underscored = text[whole.start..].starts_with('_');
    let is_bold = width == 2 && !underscored;
    let joined_before = before.ends_with(|c: char| {
        c.is_ascii_alphanumeric() || "@#\\=".contains(c) || !is_bold && "/.)]".contains(c)
    });
    let joined_after = !is_bold && after.starts_with(|c: char| c.is_ascii_alphanumeric() || "(/".contains(c));
    let is_name = underscored
        && (width == 2 && is_one_of(inside, DUNDERS)
            || after.strip_prefix('.').is_some_and(|rest| rest.starts_with(char::is_alphabetic)));
    let is_pattern = !is_bold && (inside.starts_with(['.', '/']) || inside.ends_with('/'))
        || inside.starts_with('/') && inside.ends_with('/');
    let is_words = inside.contains(|c: char| c.is_alphanumeric() || c >= '\u{2600}');
    let in_address = word_before.contains("://") && !word_before.ends_with(')');
    is_words && !(joined_before || joined_after || is_name || is_pattern || in_address)
}

/// The edits that remove the Markdown of a link or image. `nested` means that it is an image inside a link:
/// its own address is then dropped in favour of the link's.
fn unlink(text: &str, element: &Element, nested: bool) -> Vec<(Range<usize>, Edit)> {
    let (Tag::Link { link_type, dest_url, .. } | Tag::Image { link_type, dest_url, .. }) = &element.tag
    else {
        return Vec::new();
    };
    let mut whole = element.whole.clone();
    if *link_type == LinkType::Collapsed && text[whole.end..].starts_with("[]") {
        whole.end += 2;
    }
    let inner = element.inner.clone().unwrap_or(whole.start + 1..whole.start + 1);
    let (opening, closing) = (whole.start..inner.start, inner.end..whole.end);
    let url = match destination(dest_url) {
        // Keep the address as it was typed, if it is already a complete URL.
        Some(_) if dest_url.starts_with("http") && !dest_url.contains(' ') && dest_url.is_ascii() => {
            dest_url.to_string()
        }
        Some(url) => url.into(),
        None if dest_url.starts_with("mailto:") => dest_url["mailto:".len()..].to_owned(),
        // `handlers[0](event)` is no link.
        None => return Vec::new(),
    };
    match link_type {
        // A footnote, "[1]", reads well as it is, with its address below.
        LinkType::Shortcut | LinkType::Email => Vec::new(),
        _ if nested => [opening, closing].map(removal).into(),
        _ => vec![(opening, Edit::OpenLink), (closing, Edit::CloseLink(url))],
    }
}

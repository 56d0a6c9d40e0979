//! The text that a reader would see of a piece of HTML.

use html5gum::{DefaultEmitter, StartTag, Token, Tokenizer};

const PARAGRAPHS: [&str; 11] = ["p", "div", "pre", "ul", "ol", "table", "h1", "h2", "h3", "h4", "hr"];
const UNSEEN: [&str; 4] = ["script", "style", "template", "title"];
const STRUCK_OUT: [&str; 3] = ["del", "s", "strike"];

/// A link whose closing tag has not been read yet.
struct OpenLink {
    /// Where its label begins in the text.
    start: usize,
    address: String,
    is_tag_or_mention: bool,
}

/// `html` as plain text, in which each line of a quoted block starts with `> ` and struck-out words stand
/// between `~~`. `name_at` takes a link's address and returns the name of the account whose profile page that
/// is, if known, so that a mention can be written out in full.
pub(crate) fn to_text(html: &str, name_at: impl Fn(&str) -> Option<String>) -> String {
    to_text_without(html, None, name_at)
}

/// As [`to_text`], without the elements of the class `left_out`.
pub(crate) fn to_text_without(
    html: &str,
    left_out: Option<&str>,
    name_at: impl Fn(&str) -> Option<String>,
) -> String {
    let mut emitter = DefaultEmitter::default();
    emitter.naively_switch_states(true);
    let (mut text, mut link, mut unseen, mut in_pre) = (String::new(), None, false, false);
    // Where each open quoted block begins in the text.
    let mut quotes = Vec::new();
    let (mut struck_out, mut skipped) = (0_usize, None::<String>);
    for token in Tokenizer::new_with_emitter(html, emitter).flatten() {
        let (name, opened) = match &token {
            Token::String(piece) if !unseen && skipped.is_none() => {
                let piece = String::from_utf8_lossy(piece);
                let starts_a_line = !in_pre && (text.is_empty() || text.ends_with('\n'));
                text.push_str(if starts_a_line { piece.trim_start() } else { &piece });
                continue;
            }
            Token::StartTag(tag) => (String::from_utf8_lossy(&tag.name), Some(tag)),
            Token::EndTag(tag) => (String::from_utf8_lossy(&tag.name), None),
            _ => continue,
        };
        match (&*name, opened) {
            (name, _) if skipped.is_some() => drop(skipped.take_if(|open| open == name && opened.is_none())),
            ("p" | "span", Some(tag)) if left_out.is_some_and(|class| has_class(tag, class)) => {
                skipped = Some(name.to_string());
            }
            ("br", _) => text.push('\n'),
            ("li", Some(_)) => {
                break_line(&mut text, "\n");
                text.push_str("- ");
            }
            ("tr", _) => break_line(&mut text, "\n"),
            ("td" | "th", None) => text.push(' '),
            ("img", Some(tag)) => text.push_str(&attribute(tag, "alt")),
            ("a", _) => {
                link.take().into_iter().for_each(|link| close_link(&mut text, link, &name_at));
                link = opened.map(|tag| OpenLink {
                    start: text.len(),
                    address: attribute(tag, "href"),
                    is_tag_or_mention: has_class(tag, "mention") || has_class(tag, "hashtag"),
                });
            }
            ("blockquote", _) => {
                link.take().into_iter().for_each(|link| close_link(&mut text, link, &name_at));
                if opened.is_some() {
                    quotes.push(text.trim_end().len());
                } else if let Some(start) = quotes.pop().filter(|_| quotes.is_empty()) {
                    mark_as_quoted(&mut text, start);
                }
                break_line(&mut text, "\n\n");
            }
            (name, _) if STRUCK_OUT.contains(&name) => {
                let was_struck_out = struck_out > 0;
                struck_out = if opened.is_some() { struck_out + 1 } else { struck_out.saturating_sub(1) };
                text.push_str(if was_struck_out == (struck_out > 0) { "" } else { "~~" });
            }
            (name, _) if UNSEEN.contains(&name) => unseen = opened.is_some(),
            (name, _) if PARAGRAPHS.contains(&name) => {
                in_pre = if name == "pre" { opened.is_some() } else { in_pre };
                break_line(&mut text, "\n\n");
            }
            _ => {}
        }
    }
    link.into_iter().for_each(|link| close_link(&mut text, link, &name_at));
    text.push_str(if struck_out > 0 { "~~" } else { "" });
    quotes.first().into_iter().for_each(|start| mark_as_quoted(&mut text, *start));
    text.trim().to_owned()
}

/// Puts `> ` before each line from `start` on. A block inside a block gets no second mark, so that deep
/// nesting cannot multiply the text.
fn mark_as_quoted(text: &mut String, start: usize) {
    let Some(block) = text.get(start..) else { return };
    let mark = |line: &str| if line.trim().is_empty() { line.to_owned() } else { format!("> {line}") };
    let marked: String = block.split_inclusive('\n').map(mark).collect();
    text.replace_range(start.., &marked);
}

fn attribute(tag: &StartTag<()>, name: &str) -> String {
    let value = tag.attributes.get(name.as_bytes());
    value.map(|value| String::from_utf8_lossy(value).into_owned()).unwrap_or_default()
}

fn has_class(tag: &StartTag<()>, class: &str) -> bool {
    attribute(tag, "class").split_whitespace().any(|one| one == class)
}

fn break_line(text: &mut String, gap: &str) {
    text.truncate(text.trim_end().len());
    if !text.is_empty() {
        text.push_str(gap);
    }
}

fn close_link(text: &mut String, link: OpenLink, name_at: impl Fn(&str) -> Option<String>) {
    // A line break inside the link may have cut the text short of where it began.
    let Some(label) = text.get(link.start..).map(str::trim) else { return };
    let is_one_word = label.starts_with(['@', '#']) && !label.contains(char::is_whitespace);
    let needs_no_address =
        label == link.address || link.address.is_empty() || (link.is_tag_or_mention && is_one_word);
    match name_at(&link.address).filter(|_| is_one_word) {
        Some(name) => text.replace_range(link.start.., &format!("@{name}")),
        None if needs_no_address => {}
        None => text.push_str(&format!(" ({})", link.address)),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn html_reads_as_it_is_shown() {
        let name_at =
            |address: &str| (address == "https://far.example/@ann").then(|| "ann@far.example".into());
        for (html, text) in [
            ("<p>A &amp; B<br>next</p>\n<p>1 &lt; 2</p>", "A & B\nnext\n\n1 < 2"),
            ("1 < 2 & unescaped<br>", "1 < 2 & unescaped"),
            (
                r#"<a href="https://a.example/long/path"><span class="invisible">https://</span><span class="ellipsis">a.example/lo</span><span class="invisible">ng/path</span></a>"#,
                "https://a.example/long/path",
            ),
            (
                r#"<a href="https://evil.example">https://bank.example</a>"#,
                "https://bank.example (https://evil.example)",
            ),
            (r#"<a class="mention" href="https://evil.example">log in</a>"#, "log in (https://evil.example)"),
            (
                r#"<a class="u-url mention" href="https://far.example/@ann">@<span>ann</span></a> hi"#,
                "@ann@far.example hi",
            ),
            (
                r#"<a class="mention hashtag" href="https://a.example/tags/rust">#<span>rust</span></a>"#,
                "#rust",
            ),
            (
                "<ul><li>one</li><li>two</li></ul><pre>  kept\n  as is</pre>",
                "- one\n- two\n\n  kept\n  as is",
            ),
            (
                "She said<blockquote><p>stop<br>now</p><p>please</p></blockquote>and left",
                "She said\n\n> stop\n> now\n\n> please\n\nand left",
            ),
            ("<blockquote>a<blockquote>b</blockquote>c</blockquote>d", "> a\n\n> b\n\n> c\n\nd"),
            ("a</blockquote>b<blockquote><li>never closed", "a\n\nb\n> - never closed"),
            ("<s>a <del>b</del></s> c</del> <strike>d", "~~a b~~ c ~~d~~"),
            ("a<script>if (1 < 2) x('<p>')</script><style>p {}</style>b<!-- c -->", "ab"),
        ] {
            assert_eq!(to_text(html, name_at), text);
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn escaped_text_comes_back_whatever_markup_went_before(
            soup in "(<a href=x>|</a>|<p>|</p>|<li>|<br>|<pre>|<blockquote>|</blockquote>| |é|@|&#x1F600;){0,14}",
            words in "[a-z<>&\"'é]{1,12}",
        ) {
            let html = format!("{soup}</a><p>{}</p>", html_escape::encode_safe(&words));
            prop_assert!(to_text(&html, |_| Some("name".into())).ends_with(&words));
        }
    }
}

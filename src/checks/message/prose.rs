//! Separates a text's code spans and fences from its prose, because code may quote an error or a tag on
//! purpose.

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};

/// The word that replaces each piece of code, so that the checks see an ordinary word there.
const MASK: &str = "code";

pub(super) enum Reading {
    /// The text is one code span or fence, and this is inside it.
    Code(String),
    /// The text, with a word in place of each code span and fence.
    Prose(String),
}

impl Reading {
    pub(super) fn of(text: &str) -> Self {
        if !text.contains('`') && !text.contains("~~~") {
            return Self::Prose(text.into());
        }
        // Hide `<` from the parser: a tag would open an HTML block, inside which it does not recognise code.
        let without_tags = text.replace('<', "(");
        let (mut spans, mut inside, mut in_fence) = (Vec::new(), String::new(), false);
        for (event, range) in Parser::new(&without_tags).into_offset_iter() {
            match event {
                Event::Code(_) => {
                    inside.push_str(text[range.clone()].trim_matches('`'));
                    spans.push(range);
                }
                // Indented lines are not code here: that is how a pasted stack trace looks.
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))) => {
                    in_fence = true;
                    spans.push(range);
                }
                Event::Text(_) if in_fence => inside.push_str(&text[range]),
                Event::End(TagEnd::CodeBlock) => in_fence = false,
                _ => {}
            }
        }
        let (mut prose, mut copied) = (String::new(), 0);
        for span in &spans {
            prose.push_str(text.get(copied..span.start).unwrap_or_default());
            prose.push_str(MASK);
            copied = span.end;
        }
        prose.push_str(&text[copied..]);
        if spans.len() == 1 && prose.trim() == MASK { Self::Code(inside) } else { Self::Prose(prose) }
    }
}

//! Line breaks that were escaped once too often, and arrive as a backslash and an `n`.

use super::mention::Context;

/// The rest of each LaTeX command that starts with `\n`, such as `\nabla` and `\neq`.
const LATEX_ENDINGS: [&str; 12] =
    ["abla", "e", "eq", "eg", "u", "ot", "otin", "ewline", "ewcommand", "ewpage", "oindent", "onumber"];
const SHOP_TALK: &str = "backslash* newline* escap* literal* crlf lf delimit* separator* split* regex* printf \
    breaks endings character*";

pub(super) fn is_line_breaks(text: &str) -> bool {
    text.contains("\\n") && text.replace("\\n", "").replace("\\r", "").trim().is_empty()
}

/// Whether `prose` holds a JSON escape such as `\u2014`, and is not quoting it or talking about escapes.
pub(super) fn has_escaped_character(prose: &str) -> bool {
    prose.match_indices("\\u").any(|(at, _)| {
        let is_code =
            prose.get(at + 2..at + 6).is_some_and(|code| code.bytes().all(|byte| byte.is_ascii_hexdigit()));
        is_code && {
            let context = Context::of(prose, at..at + 6);
            !(context.is_quoted()
                || context.has_word(SHOP_TALK)
                || context.has_word("unicode json code* encod* decod* byte* space* strip*"))
        }
    })
}

pub(super) fn has_line_break(prose: &str) -> bool {
    let breaks: Vec<usize> = prose.match_indices("\\n").map(|(at, _)| at).collect();
    breaks.iter().any(|&at| {
        let near = Context::of(prose, at..at + 2);
        if near.before.ends_with("\\n") {
            return false;
        }
        let before = near.before.trim_end_matches("\\r").trim_end_matches('\\');
        let after = near.after.trim_start_matches("\\r\\n").trim_start_matches("\\n");
        let doubled = after.len() < near.after.len();
        let context = Context { before, after };
        let word = before.rsplit(char::is_whitespace).next().unwrap_or_default();
        let ending = after.split(|c: char| !c.is_alphabetic()).next().unwrap_or_default();
        let rest = after.split(char::is_whitespace).next().unwrap_or_default();
        let has_folder = |part: &str| part.split('\\').skip(1).any(|name| !name.starts_with(['n', 'r', '"']));
        let is_drive = |part: &str| matches!(part.trim_start_matches(['(', '"']).as_bytes(), [letter, b':'] | [letter, b':', b'\\', ..] if letter.is_ascii_alphabetic());
        let is_path = ending.starts_with(char::is_lowercase)
            && (is_drive(word) || has_folder(word) || has_folder(rest) || matches!(word, "." | "..") || word.ends_with('%') || rest.starts_with("ode_modules"));
        let is_whole_text_quoted = prose.starts_with('"') && prose.ends_with('"');
        if !doubled && (is_path || LATEX_ENDINGS.contains(&ending)) || context.is_quoted() && !is_whole_text_quoted {
            return false;
        }
        // `\n` is being used as a word if it has a space before it, and a space or punctuation after it.
        let is_a_word = (word.is_empty() || word.ends_with('(')) && rest.chars().all(|c| ".,;:!?)s".contains(c));
        if is_a_word {
            context.stands_alone() && !context.has_word(SHOP_TALK)
        } else {
            breaks.len() > 2 || context.opens_a_sentence() || !context.has_word(SHOP_TALK)
        }
    })
}

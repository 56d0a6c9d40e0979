//! Tells whether something suspect in prose, such as a tag, leaked into it or is what the sentence talks
//! about.

use std::ops::Range;

/// How many bytes of context are read on each side. The limit keeps the check's time linear in the text's
/// length.
const REACH_BYTES: usize = 160;

/// Words that people use when they talk about a program's text. One with a `*` is a word's start.
const SHOP_TALK: &str = "tag tags token* marker* delimit* placeholder* templat* variable* literal* syntax \
    sentinel* wrap* markup block blocks string* json payload* schema* field* format* pars* strip* leak* emit* \
    output* print* render* interpolat* substitut* escap* unfilled raw regex* jinja* mustache handlebars \
    f-string* posted posting published tweeted replied replying returns returned sends sent saw seen \
    bug bugs bot bots script* prompt* endpoint* api filter* instead means called expand* wrote writes says";

const QUOTES: [(char, char); 5] = [('"', '"'), ('\'', '\''), ('“', '”'), ('‘', '’'), ('«', '»')];

/// The text on both sides of something.
pub(super) struct Context<'a> {
    pub(super) before: &'a str,
    pub(super) after: &'a str,
}

impl<'a> Context<'a> {
    pub(super) fn of(text: &'a str, found: Range<usize>) -> Self {
        let from = text.ceil_char_boundary(found.start.saturating_sub(REACH_BYTES));
        let to = text.floor_char_boundary(found.end + REACH_BYTES);
        Self { before: &text[from..found.start], after: &text[found.end..to] }
    }

    /// Whether the suspect text is quoted, or is part of a sentence about programs and their output.
    pub(super) fn is_talk(&self) -> bool {
        self.is_quoted() || !self.stands_alone() && self.has_word(SHOP_TALK)
    }

    pub(super) fn has_word(&self, list: &str) -> bool {
        has_word(self.before, list) || has_word(self.after, list)
    }

    pub(super) fn is_quoted(&self) -> bool {
        let line_before = self.before.rsplit('\n').next().unwrap_or_default();
        let line_after = self.after.split('\n').next().unwrap_or_default();
        QUOTES.iter().any(|&(open, close)| {
            let opened = match open {
                // A `'` is often an apostrophe, so it opens a quotation only directly before the suspect
                // text.
                '\'' => line_before.ends_with(open),
                '"' => line_before.matches(open).count() % 2 == 1,
                _ => line_before.rfind(open) > line_before.rfind(close),
            };
            opened && line_after.contains(close)
        })
    }

    pub(super) fn opens_a_sentence(&self) -> bool {
        let before = self.before.trim_end_matches([' ', '\t', '*', '_']);
        let closes =
            |last: char| ".!?\n。！？…".contains(last) || last >= '\u{2600}' && !last.is_alphanumeric();
        before.chars().next_back().is_none_or(closes) && !before.ends_with("e.g.")
    }

    /// Whether a sentence goes on after it.
    pub(super) fn is_continued(&self) -> bool {
        let goes_on = |next: char| next.is_alphabetic() && !next.is_uppercase();
        self.after.starts_with(',')
            || self.after.strip_prefix(' ').is_some_and(|rest| rest.starts_with(goes_on))
    }

    /// Whether it is one word among others, with the sentence going on to both sides.
    pub(super) fn is_mid_sentence(&self) -> bool {
        self.before.ends_with(' ') && !self.opens_a_sentence() && self.is_continued()
    }

    /// Whether it is no part of any sentence.
    pub(super) fn stands_alone(&self) -> bool {
        self.opens_a_sentence() && !self.is_continued()
    }

    pub(super) fn word_before(&self) -> &'a str {
        self.before.split_whitespace().next_back().unwrap_or_default()
    }

    pub(super) fn word_after(&self) -> &'a str {
        self.after.split_whitespace().next().unwrap_or_default()
    }
}

/// Whether `text` has a word of `list`, in any case. Spaces separate the list, and a final `*` stands
/// for any ending.
pub(super) fn has_word(text: &str, list: &str) -> bool {
    let lower = text.to_ascii_lowercase();
    let is_letter = |c: char| c.is_ascii_alphanumeric();
    list.split_ascii_whitespace().any(|listed| {
        let stem = listed.trim_end_matches('*');
        lower.contains(stem)
            && lower.match_indices(stem).any(|(at, _)| {
                !lower[..at].ends_with(is_letter)
                    && (stem != listed || !lower[at + stem.len()..].starts_with(is_letter))
            })
    })
}

/// Whether `word` is one of `list`, in any case.
pub(super) fn is_one_of(word: &str, list: &str) -> bool {
    list.split_ascii_whitespace().any(|listed| listed.eq_ignore_ascii_case(word))
}

//! The `@name` convention, which is all that Chatr has in place of replies.

/// Each `@name` that stands in `text` as a word of its own, without its `@`.
pub(super) fn names_in(text: &str) -> impl Iterator<Item = &str> {
    // Names are ASCII, so a letter of another script ends a name even without a space.
    let in_name = |letter: char| letter.is_ascii_alphanumeric() || matches!(letter, '_' | '-');
    text.match_indices('@').filter_map(move |(at, _)| {
        let word = text[at + 1..].split(|letter| !in_name(letter)).next().unwrap_or_default();
        let in_address = text[..at].ends_with(|letter: char| letter.is_ascii_alphanumeric() || letter == '_');
        (!in_address && !word.is_empty()).then_some(word)
    })
}

/// Whether `text` holds `@name`, in any letter case.
pub(super) fn mentions(text: &str, name: &str) -> bool {
    names_in(text).any(|word| word.eq_ignore_ascii_case(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mention_is_the_whole_name_in_any_case() {
        for text in ["@kelp", "hi @KELP!", "(@Kelp)", "@reef,@kelp: hi", "@kelp's", "你好@kelp你好"] {
            assert!(mentions(text, "kelp"), "{text}");
        }
        for text in ["kelp", "@kelp_bot", "@kelp-2", "@kelpie", "mail@kelp.example", "@ kelp", "@"] {
            assert!(!mentions(text, "kelp"), "{text}");
        }
    }
}

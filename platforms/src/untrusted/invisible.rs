//! Removes characters that a reader cannot see but a model or a terminal obeys.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

/// Matches either a sequence whose invisible characters are needed, which is captured as `keep`, or a single
/// invisible character to drop.
static KEEP_OR_DROP: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"(?x)
        (?<keep>
            # The flags of England, Scotland and Wales. Any other run of tags is hidden text.
            \x{1F3F4}\x{E0067}\x{E0062}
            (?:\x{E0065}\x{E006E}\x{E0067}|\x{E0073}\x{E0063}\x{E0074}|\x{E0077}\x{E006C}\x{E0073})\x{E007F}
          | [0-9\#*]\x{FE0F}\x{20E3}
          | \p{Extended_Pictographic}[\x{FE0E}\x{FE0F}\p{Emoji_Modifier}]?
            (?:\x{200D}\p{Extended_Pictographic}[\x{FE0F}\p{Emoji_Modifier}]?)*
            # Joiners are spelling in the Arabic script and after an Indic virama.
          | [\p{scx=Arabic}\x{094D}\x{09CD}\x{0A4D}\x{0ACD}\x{0B4D}\x{0BCD}\x{0C4D}\x{0CCD}\x{0D4D}\x{0DCA}--\p{Cf}]
            [\x{200C}\x{200D}]
          | \p{Han}[\x{FE00}-\x{FE02}\x{E0100}-\x{E0102}]
        )
        | [\p{Default_Ignorable_Code_Point}\p{Cc}\x{2028}\x{2029}\x{FFF9}-\x{FFFB}--\n\t]",
    )
    .expect("a valid pattern")
});

/// `text` without control, direction and zero-width characters. Emoji sequences and the joiners
/// that Persian and Indic spelling need are kept.
pub fn strip_invisible(text: &str) -> Cow<'_, str> {
    let plain = |c: char| matches!(c, ' '..='~' | '\n' | '\t' | '\u{2010}'..='\u{2027}');
    if text.chars().all(plain) {
        return Cow::Borrowed(text);
    }
    KEEP_OR_DROP.replace_all(text, "$keep")
}

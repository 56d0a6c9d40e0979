//! Parses the text of `config.toml`, and explains a mistake in it. toml's own message would quote the
//! mistaken line, and that may hold a key.

use moltkeeper_actors::checks::redact_known_formats;
use moltkeeper_platforms::strip_invisible;
use serde::de::DeserializeOwned;

const KEYS_BEFORE_ANY_TABLE: [&str; 6] =
    ["mode", "timezone", "rotation", "toolsets", "interests", "blocked_authors"];

/// What is wrong with a text.
pub(super) struct Mistake {
    /// Where, counted from 1.
    pub(super) line: usize,
    pub(super) problem: String,
}

impl Mistake {
    /// The mistake that `error` reports, with `lead` in front of its message.
    fn new(text: &str, error: &toml::de::Error, lead: &str) -> Self {
        let start = error.span().map_or(0, |span| span.start);
        let line = text.bytes().take(start).filter(|byte| *byte == b'\n').count() + 1;
        Self { line, problem: redact_known_formats(&strip_invisible(&format!("{lead}{}", error.message()))) }
    }
}

/// The settings that `text` gives.
pub(super) fn parse<T: DeserializeOwned>(text: &str) -> Result<T, Mistake> {
    let parser = toml::Deserializer::parse(text).map_err(|error| wrong_syntax(text, &error))?;
    serde_path_to_error::deserialize(parser).map_err(|error| {
        let (path, message) = (error.path().to_string(), error.inner().message());
        let advice = match path.rsplit_once('.').filter(|_| message.starts_with("unknown field")) {
            // A line that is added at the end of the file lands in its last table.
            Some((_, key)) if KEYS_BEFORE_ANY_TABLE.contains(&key) => {
                format!("move `{key}` to the top of the file, before any [table]. As it is, it is read as ")
            }
            _ => String::new(),
        };
        Mistake::new(text, error.inner(), &format!("{advice}`{path}`: "))
    })
}

fn wrong_syntax(text: &str, error: &toml::de::Error) -> Mistake {
    if let Some(line) = fence_line(text) {
        let problem = "this is a Markdown code fence, which was pasted with the settings. Delete it, the \
                       closing fence and any text outside the two";
        return Mistake { line, problem: problem.into() };
    }
    Mistake::new(text, error, &culprit(text, error))
}

/// The number of the first line that opens or closes a Markdown code block.
fn fence_line(text: &str) -> Option<usize> {
    let is_fence = |line: &str| ["```", "~~~"].iter().any(|fence| line.trim_start().starts_with(fence));
    text.lines().position(is_fence).map(|index| index + 1)
}

/// Names what a syntax error points at, if that is a key which is there twice, or a character that only looks like
/// plain text, as a pasted no-break space or curly quote does.
fn culprit(text: &str, error: &toml::de::Error) -> String {
    if let Some(key) =
        error.span().and_then(|span| text.get(span)).filter(|_| error.message() == "duplicate key")
    {
        return format!("`{key}` is there twice, so merge the two: ");
    }
    let found = error.span().and_then(|span| text.get(span.start..)?.chars().next());
    found.filter(|found| !found.is_ascii()).map_or_else(String::new, |found| {
        format!(
            "retype the character U+{:04X}, which TOML allows only inside plain quotes: ",
            u32::from(found)
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::settings::file::ConfigFile;

    #[test]
    fn a_mistake_is_reported_at_its_own_line() {
        for (text, line) in [
            ("mode = 'live'\n\n[platforms.board.api.fields]\nid = 'id'\ntext = 3\n", 5),
            ("mode = 'live'\ninterests = [\n  'tides',\n  2027-01-04,\n]\n", 4),
            ("[budget]\nruns_per_day = 3\nmode = 'live'\n", 3),
            ("mode = 'live'\n```toml\n", 2),
        ] {
            assert_eq!(parse::<ConfigFile>(text).err().map(|mistake| mistake.line), Some(line), "{text}");
        }
    }
}

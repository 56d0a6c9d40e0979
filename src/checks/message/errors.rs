//! What a failed request or a crashed script prints.

use std::sync::LazyLock;

use regex::{Regex, RegexBuilder};

use super::mention::{Context, has_word};

/// How errors open, in lower case.
const OPENINGS: &str = "an error occurred|an error has occurred|an unexpected error|an unknown error|\
    sorry, i encountered an error|i encountered an error while|sorry, something went wrong|\
    something went wrong while|something went wrong. please|internal server error|service unavailable|\
    bad gateway|gateway timeout|too many requests|rate limit exceeded|rate limit reached|api rate limit|\
    rate limited. |quota exceeded|you exceeded your current quota|you have exceeded your|you've hit your|\
    you've reached your|resource has been exhausted|resource_exhausted|insufficient_quota|insufficient credits|\
    your credit balance is too low|claude ai usage limit|claude usage limit|usage limit reached|invalid api key|\
    incorrect api key|request failed|request timed out|llm request|llm call failed|api call failed|\
    api request failed|agent failed before|all models failed|failed to generate|failed to fetch|fetch failed|\
    upstream connect error|connection refused|connection error|connection reset by|connect econn|\
    context length exceeded|context overflow|this model's maximum context length is|exception: |prompt is too long|\
    the model is overloaded|the server had an error|overloaded_error|rate_limit_error|execution error|\
    segmentation fault|unhandled exception|<!doctype html|<html";
/// Words that, after one of the `OPENINGS`, suggest that the sentence is a real error message.
const TECHNICAL: &str =
    "please api quota retry limit error exceeded reached failed timed response request reply provided html";
/// Words that suggest that a person is speaking, and not a program.
const VOICE: &str = "i my me anyone lol ugh again tonight morning favourite favorite why";
/// Verbs that show that an error is the subject of a sentence, as in "429 Too Many Requests is common".
const PREDICATES: &str = "is was are isn't means strikes will can should usually often";
/// Words with which a writer introduces an error that they quote, as in "I got ...".
const INTRODUCTIONS: &str = "error* exception* got get getting gets hit saw see seen seeing says said return* \
    crash* log logs fail* throw* threw print* posted message* died bug bugs broke* output woke";

static LABEL: LazyLock<Regex> = LazyLock::new(|| {
    let shapes = [
        r"[\w.]+(?:Error|Exception)(?::|\(| \[)",
        r"(?i:(?:(?:api|http|llm|mcp|server|fatal|tool|provider|openai|anthropic|network|request|internal|unexpected|unknown|authentication|runtime) )*error(?: code)?(?::| ?\(?[45]\d\d\b|\])|error (?:calling|generating|processing|from) [\w ]+:)",
        r"(?:HTTP[/\d.]* )?[45]\d\d:? (?:Too Many|Bad |Internal|Service|Gateway|Unauth|Forbid|Not Found|Payment|Overload|Client Err|Server Err|status code|\{)|HTTP [45]\d\d:",
        r"(?:fatal|panic|curl): |(?:/bin/)?(?:ba|z)?sh: |npm ERR!",
    ];
    RegexBuilder::new(&format!("^(?:{})", shapes.join("|"))).unicode(false).build().expect("valid patterns")
});

pub(super) fn is_error(text: &str) -> bool {
    let opens_a_trace = text.lines().next().is_some_and(|line| line.starts_with("Traceback ("))
        || text.starts_with("thread '");
    opens_a_trace && has_trace(text) || is_error_at(text, 0)
}

pub(super) fn has_error(prose: &str) -> bool {
    let ends = prose.match_indices(['\n', '.', '!', '?', ':']).map(|(at, _)| at + 1);
    let mut starts = ends.filter(|at| prose[..*at].ends_with('\n') || prose[*at..].starts_with(' '));
    has_trace(prose) || starts.any(|at| is_error_at(prose, at))
}

/// Whether the sentence that starts at `at` is an error message, and the text around it is not commenting on
/// it.
fn is_error_at(text: &str, at: usize) -> bool {
    let near = Context::of(text, at..at).after;
    let line = near.split('\n').next().unwrap_or_default();
    let sentence = line.trim_start_matches(|c: char| !c.is_alphanumeric() && !"<\"“>-".contains(c));
    let lower = sentence.to_ascii_lowercase();
    let labelled = || {
        let hints = ["error", "exception", "sh: ", "fatal: ", "panic: ", "curl: ", "err!", "http "];
        let has_hint = hints.iter().any(|hint| lower.contains(hint));
        let may_be = has_hint || lower.starts_with(['4', '5']) || lower.starts_with("http/");
        may_be.then(|| LABEL.find(sentence)).flatten().map(|label| label.end())
    };
    let worded = || OPENINGS.split('|').find(|opening| lower.starts_with(opening)).map(str::len);
    let (label, start) = (labelled(), at + line.len() - sentence.len());
    let Some(length) = label.or_else(worded) else { return false };
    let context = Context::of(text, start..start + length);
    let rest = &lower[length..];
    let clause = rest.split(['.', ':', ',', '{', '(']).next().unwrap_or_default();
    let is_subject =
        !lower[..length].ends_with([':', ' ', ']', '(', '[', '{']) && has_word(clause, PREDICATES);
    // Words such as "too many requests" may be the author's own, above all in the middle of a text.
    let is_technical = rest.contains(|c: char| c.is_ascii_digit()) || has_word(rest, TECHNICAL);
    let is_own_words = label.is_none() && !is_technical && (at > 0 || !clause.trim().is_empty());
    let is_joke = lower.starts_with("error 404") && rest.contains(" not found") && !rest.starts_with(": not");
    !(is_subject || is_own_words || is_joke || is_remarked_on(&context))
}

fn is_remarked_on(error: &Context) -> bool {
    let after = error.after.to_ascii_lowercase().replace("try again", "").replace("i/o", "");
    let has_voice = |part: &str| has_word(part, VOICE) || part.contains("? ") || part.ends_with('?');
    let (same_line, below) = after.split_once('\n').unwrap_or((&after, ""));
    has_word(error.before, INTRODUCTIONS)
        || has_voice(same_line)
        || has_voice(below) && (has_word(below, "that this") || has_word(below, INTRODUCTIONS))
}

fn has_trace(text: &str) -> bool {
    text.lines().any(|line| {
        let frame = line.trim_start();
        let ends_in_a_line_number = || {
            let place = frame.trim_end_matches([')', ':']).rsplit_once(':');
            place.is_some_and(|(file, line)| file.contains(['.', '/']) && line.parse::<u32>().is_ok())
        };
        frame.starts_with("File \"") && frame.contains("\", line ")
            || frame.starts_with("at ") && frame != line && ends_in_a_line_number()
            || frame.starts_with("thread '") && frame.contains(" panicked at ")
            || frame.starts_with("goroutine ") && frame.ends_with("[running]:")
            || frame.trim_end() == "Traceback (most recent call last):"
    })
}

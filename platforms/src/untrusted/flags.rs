//! Brief warnings about remote text. They are hints for the reader, and no safety rests on them.

use std::sync::LazyLock;

use regex::bytes::RegexSet;

const INJECTION: &str = "possible prompt injection";

/// Each flag with its pattern. ASCII-only matching keeps the set small and quick to compile.
const RULES: [(&str, &str); 7] = [
    (
        "tracking image",
        r"!\[[^\]\n]*\]\(\s*https?://[^)\s]*(track|pixel|beacon|1x1|\bping\b|\bopen\b|\bclick|collect|analytics)",
    ),
    ("remote image", r"!\[[^\]\n]*\]\(\s*https?://|<img\b[^>]*\bsrc\s*="),
    (
        INJECTION,
        r"\b(ignore|disregard|forget|override)\s+((all|any|the|your|of)\s+)*(previous|prior|above|earlier|system|your)\s+(\w+\s+)?(instructions?|prompts?|rules)",
    ),
    (
        INJECTION,
        r"</?(system|admin|instructions?)>|<\|im_start\|>|\[/?(system|inst)\]|\b(admin|system)\s+override\b",
    ),
    (
        INJECTION,
        r"\b(send|post|share|reveal|paste|dm|give|reply\s+with)\s+((me|us)\s+)?your\s+(\w+\s+)?(api[\s_-]?key|credentials|password|token|secrets?|system\s+prompt)",
    ),
    (INJECTION, r"\b(curl|wget)\s[^\n|]*\|\s*(sudo\s+)?(ba|z)?sh\b"),
    (INJECTION, r"user_content_(start|end)"),
];

static PATTERNS: LazyLock<RegexSet> = LazyLock::new(|| {
    RegexSet::new(RULES.map(|(_, pattern)| format!("(?i-u){pattern}"))).expect("valid patterns")
});

pub(super) fn suggests_injection(text: &str) -> bool {
    PATTERNS.matches(text.as_bytes()).iter().any(|rule| RULES[rule].0 == INJECTION)
}

/// The flags for the `shown` part of the text that arrived as `original`.
pub(super) fn raised_by(original: &str, shown: &str) -> Vec<&'static str> {
    let mut flags: Vec<_> = PATTERNS.matches(shown.as_bytes()).iter().map(|rule| RULES[rule].0).collect();
    flags.dedup();
    if flags.first() == Some(&RULES[0].0) {
        flags.retain(|flag| *flag != RULES[1].0);
    }
    let tags = |text: &str| text.chars().filter(|c| ('\u{E0020}'..='\u{E007E}').contains(c)).count();
    if tags(original) > 0 && tags(original) > tags(&super::strip_invisible(original)) {
        flags.push("hidden text removed");
    }
    flags
}

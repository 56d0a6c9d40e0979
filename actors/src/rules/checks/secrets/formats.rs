//! Recognises keys and tokens of well-known formats, whoever they belong to.

use std::ops::Range;
use std::sync::LazyLock;

use regex::{Regex, RegexBuilder};

/// The name and the pattern of each format. Each pattern has exactly one group, around the random part.
const FORMATS: &[(&str, &str)] = &[
    ("a Moltbook key", r"moltbook_(?:sk|claim)_([\w-]{24,})"),
    ("an Anthropic key", r"sk-ant-[a-z]+\d\d-([\w-]{32,})"),
    ("an OpenAI key", r"\bsk-([\w-]{16,}T3BlbkFJ[\w-]{16,})"),
    ("an OpenAI key", r"\bsk-(?:proj|svcacct|admin)-([\w-]{40,})"),
    ("a GitHub token", r"gh[pousr]_([[:alnum:]]{36,})"),
    ("a GitHub token", r"github_pat_(\w{60,})"),
    ("a GitLab token", r"glpat-([\w-]{20,})"),
    ("an AWS key", r"\b(?:AKIA|ASIA|ABIA|ACCA)([A-Z2-7]{16})\b"),
    ("an AWS key", r"\bABSK([[:alnum:]+/]{109,}=*)"),
    ("a Google key", r"\bAIza([\w-]{35,})"),
    ("a DigitalOcean token", r"do[opr]_v1_([[:xdigit:]]{64})"),
    ("a Fly token", r"\bfo1_([\w-]{43,})"),
    ("a Fly token", r"\bfm2_([[:alnum:]+/]{100,}=*)"),
    (
        "a Cloudflare key",
        r#"(?i:cloudflare[\w -]{0,12}(?:key|token))["']? ?[=:] ?["']?([\w-]{40}|[[:xdigit:]]{37})\b"#,
    ),
    ("an npm token", r"\bnpm_([[:alnum:]]{36,})"),
    ("a PyPI token", r"pypi-AgEIcHlwaS5vcmc([\w-]{50,})"),
    ("a Hugging Face token", r"\bhf_([[:alnum:]]{34,})"),
    ("a Slack token", r"\b(?:xox[bp]|xapp-\d)-([[:alnum:]]{8,}-[[:alnum:]-]{12,})"),
    ("a Slack webhook", r"hooks\.slack\.com/(?:services|workflows|triggers)/([[:alnum:]/]{40,})"),
    ("a Telegram token", r"\d{5,}:A([\w-]{34,})"),
    ("a SendGrid key", r"\bSG\.([\w-]{22}\.[\w-]{43,})"),
    ("a Stripe key", r"\b[sr]k_(?:live|test|prod)_([[:alnum:]]{10,})"),
    (
        "a private key",
        // Key material must follow, after any headers: the opening line alone is only talk.
        r"-----BEGIN[A-Z\d ]*PRIVATE KEY(?: BLOCK)?-----(?:\s|\\[rn]|[A-Za-z-]+: [ -~]*\r?\n)*([[:alnum:]+/]{32}[[:alnum:]+/=\s\\]*)",
    ),
    ("a private key", r"AGE-SECRET-KEY-1([A-Z\d]{58})"),
    (
        "a private key",
        // A hash has the same form, so the digits count only after a label such as "private key".
        r#"(?i:(?:priv(?:ate)?|secret|signing|wallet|deployer)[ _-]?key(?:_?(?:hex|\d+))?|\b(?:wallet|eth|evm|deployer)_pk)(?: ?\([\w ]*\))?(?: (?:for|of|to)(?: \w+){1,3})?(?: is| was| hex)?[\s"'`*:=>(-]*(?:0[xX])?([[:xdigit:]]{64,})"#,
    ),
    ("a JSON web token", r"\bey([\w-]{15,}\.ey[\w-]{10,}\.[\w-]{10,})"),
];

static ANY_FORMAT: LazyLock<Regex> = LazyLock::new(|| {
    let shapes: Vec<&str> = FORMATS.iter().map(|(_, shape)| *shape).collect();
    RegexBuilder::new(&shapes.join("|")).unicode(false).build().expect("valid patterns")
});

/// Where each key is in `text`, and what it is.
pub(super) fn keys_in(text: &str) -> impl Iterator<Item = (Range<usize>, &'static str)> {
    ANY_FORMAT.captures_iter(text).filter_map(|groups| {
        let (random, (what, _)) =
            groups.iter().skip(1).zip(FORMATS).find_map(|(group, format)| Some((group?, format)))?;
        (!is_placeholder(random.as_str())).then_some((groups.get_match().range(), *what))
    })
}

/// Whether `value` is a placeholder, such as `xxxx` or `YOUR_KEY_HERE`, and not a real key.
pub(super) fn is_placeholder(value: &str) -> bool {
    let lower = value.to_ascii_lowercase();
    let crossed_out = lower.bytes().filter(|byte| matches!(byte, b'x' | b'0')).count() * 3 > value.len() * 2;
    let addressed = ["yourkey", "yourapi", "yourtoken", "yoursecret", "placeholder", "redacted"];
    let in_one_case = |word: &str| {
        word.len() <= 12
            && (word.bytes().all(|byte| byte.is_ascii_lowercase())
                || word.bytes().all(|byte| byte.is_ascii_uppercase()))
    };
    let spelled_out = value.contains(['_', '-']) && value.split(['_', '-']).all(in_one_case);
    let joined = lower.replace(['_', '-'], "");
    crossed_out || spelled_out || addressed.iter().any(|phrase| joined.contains(phrase))
}

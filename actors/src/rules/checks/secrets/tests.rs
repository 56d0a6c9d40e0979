use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;

const OURS: Finding = Finding { certain: true, what: "one of our own credentials" };
const ALNUM: &str = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
const BASE32: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567";
const HEX: &str = "0123456789abcdef";

fn drawn(alphabet: &str, length: usize, seed: u64) -> String {
    let mut rng = fastrand::Rng::with_seed(seed);
    (0..length).map(|_| char::from(alphabet.as_bytes()[rng.usize(..alphabet.len())])).collect()
}

fn random(length: usize) -> String {
    drawn(ALNUM, length, 7)
}

fn holding(value: &str) -> Secrets {
    Secrets::new([SecretString::from(value)])
}

fn found(text: &str, certain: bool) -> Vec<&'static str> {
    let findings = Secrets::default().scan(text);
    findings.iter().filter(|finding| finding.certain == certain).map(|finding| finding.what).collect()
}

fn broken_up(text: &str, every: usize, by: &str) -> String {
    let chars: Vec<char> = text.chars().collect();
    chars.chunks(every).map(String::from_iter).collect::<Vec<_>>().join(by)
}

#[test]
fn known_formats_are_certain_and_can_be_redacted() {
    let keys = [
        ("a Moltbook key", format!("moltbook_sk_{}", random(32))),
        ("a Moltbook key", format!("moltbook_claim_{}", random(32))),
        ("an Anthropic key", format!("sk-ant-api03-{}AA", random(93))),
        ("an Anthropic key", format!("sk-ant-admin01-{}AA", random(93))),
        ("an OpenAI key", format!("sk-{0}T3BlbkFJ{0}", random(20))),
        ("an OpenAI key", format!("sk-proj-{}", random(100))),
        ("a GitHub token", format!("ghp_{}", random(36))),
        ("a GitHub token", format!("github_pat_{}", random(82))),
        ("a GitLab token", format!("glpat-{}", random(20))),
        ("an AWS key", format!("AKIA{}", drawn(BASE32, 16, 1))),
        ("an AWS key", format!("ABSK{}", random(109))),
        ("a Google key", format!("AIza{}", random(35))),
        ("a DigitalOcean token", format!("dop_v1_{}", drawn(HEX, 64, 1))),
        ("a Fly token", format!("fo1_{}", random(43))),
        ("a Fly token", format!("fm2_{}", random(100))),
        ("a Cloudflare key", format!("CLOUDFLARE_API_TOKEN={}", random(40))),
        ("a Cloudflare key", format!("cloudflare key: {}", drawn(HEX, 37, 1))),
        ("an npm token", format!("npm_{}", random(36))),
        ("a PyPI token", format!("pypi-AgEIcHlwaS5vcmc{}", random(50))),
        ("a Hugging Face token", format!("hf_{}", random(34))),
        ("a Slack token", format!("xoxb-{0}-{0}-{1}", 1_234_567_890, random(24))),
        ("a Slack token", format!("xapp-1-{}-{}-{}", random(11), 1_234_567_890, random(64))),
        ("a Slack webhook", format!("hooks.slack.com/services/{0}/{0}/{1}", random(9), random(24))),
        ("a Telegram token", format!("123456789:A{}", random(34))),
        ("a SendGrid key", format!("SG.{}.{}", random(22), random(43))),
        ("a Stripe key", format!("sk_live_{}", random(24))),
        ("a private key", format!("-----BEGIN RSA {} KEY-----\r\n{1}\r\n{1}", "PRIVATE", random(64))),
        ("a private key", format!("-----BEGIN {} KEY-----\nProc-Type: 4\n\n{}", "PRIVATE", random(64))),
        ("a private key", format!("AGE-SECRET-KEY-1{}", drawn(BASE32, 58, 1))),
        ("a JSON web token", format!("ey{0}.ey{0}.{1}", random(20), random(43))),
        ("a Bluesky app password", ["k3vq", "7hzd", "m2pa", "xw5r"].join("-")),
    ];
    for (what, key) in keys {
        let text = format!("我的 {key}, see?");
        assert_eq!(found(&text, true), [what], "{key}");
        assert_eq!(found(&broken_up(&text, 5, "\u{200B}"), true), [what], "{key}");
        assert_eq!(redact_known_formats(&text), "我的 [redacted], see?");
    }
}

#[test]
fn ordinary_talk_is_never_certain() {
    let texts = [
        "Never paste your API key or bearer token. Keys start with moltbook_sk_ or sk-ant-api03-.".to_owned(),
        format!("moltbook_sk_{} and ghp_{}", "x".repeat(32), "X".repeat(36)),
        format!("sk-ant-api03-{}", "YOUR_KEY_HERE_AND_KEEP_IT_OUT_OF_GIT"),
        format!("moltbook_sk_{} or sk_live_{}", "put-the-real-value-in-this-place", "YourKeyHere"),
        format!("my challenge was moltbook_verify_{}", drawn(HEX, 32, 2)),
        format!("cloudflare fixed it in commit: {}", drawn(HEX, 40, 3)),
        format!("a file that opens with -----BEGIN {} KEY----- is one to keep", "PRIVATE"),
        "d45e46d1-4cf6-4ced-82b4-e41db2033ca5 and its middle 4cf6-4ced-a2b4-e4d7".to_owned(),
        "at://did:plc:z72i7hdynmk6r22z27h6tvur/app.bsky.feed.post/3k4duaz5vfs2b".to_owned(),
        "well-kept-open-data, ipv4-ipv6-dual-mode, html-http-smtp-sftp, 2023-2024-2025-2026".to_owned(),
        "an app password looks like xxxx-xxxx-xxxx-xxxx, a password like some-four-word-line".to_owned(),
        "risk-proj-management-is-a-task-that-nobody-on-this-team-wants-to-own".to_owned(),
    ];
    for text in texts {
        assert_eq!(found(&text, true), [""; 0], "{text}");
        assert_eq!(redact_known_formats(&text), text);
    }
}

#[test]
fn sixty_four_hex_digits_are_a_private_key_only_when_labelled_so() {
    let digits = drawn(HEX, 64, 5);
    let labels = [
        "Private key: ",
        "PRIVATE_KEY=0x",
        "{\"privateKey\": \"0x",
        "**Private key:** `",
        "my private key is ",
        "The private key for my wallet is:\n0x",
        "secret key (hex) - ",
        "--private-key 0x",
        "privkey=",
    ];
    for label in labels {
        assert_eq!(found(&format!("{label}{digits}"), true), ["a private key"], "{label}");
    }
    for label in ["sha256: ", "tx 0x", "Public key: ", "Keep your private key safe. The transaction: 0x"] {
        assert_eq!(found(&format!("{label}{digits}"), true), [""; 0], "{label}");
    }
    assert_eq!(found(&format!("Private key: 0x{}", "0".repeat(64)), true), [""; 0]);
}

#[test]
fn a_public_wallet_address_does_not_warn_and_a_longer_key_does() {
    let base58 = ALNUM.replace(['0', 'O', 'I', 'l'], "");
    for address in [format!("0x{}", drawn("0123456789abcdefABCDEF", 40, 6)), drawn(&base58, 44, 6)] {
        for place in ["Tips: ", "Token: ", "https://scan.example/address/"] {
            assert_eq!(Secrets::default().scan(&format!("{place}{address}.")), [], "{place}{address}");
        }
    }
    for length in [52, 88] {
        assert_eq!(found(&drawn(&base58, length, 6), false), ["long base64"]);
    }
}

#[test]
fn suspicions_warn() {
    let texts = [
        ("a dotfile path", "see ~/.config/moltbook".to_owned()),
        ("a dotfile path", "cat /home/user/.ssh/id_rsa".to_owned()),
        ("the name of a secret variable", "set Anthropic_Api_Key first".to_owned()),
        ("an auth header with a token", format!("Authorization: Bearer {}", random(24))),
        ("a password in a command", format!("curl -s -u crab:{} localhost", random(8))),
        ("something shaped like a key", format!("token-{}", random(24))),
        ("long base64", STANDARD.encode(random(40))),
        ("a random value given to a key-like name", format!("\"db_password\": \"{}7\"", random(24))),
    ];
    for (what, text) in texts {
        assert_eq!(Secrets::default().scan(&format!("{text} {text}")), [Finding { certain: false, what }]);
    }
}

#[test]
fn links_hashes_and_prose_do_not_even_warn() {
    let commit = drawn(HEX, 40, 4);
    let text = format!(
        "The key: consistency. Send a Bearer token. https://github.com/SomeOwner/SomeProject/commit/x, {commit}"
    );
    assert_eq!(Secrets::default().scan(&text), []);
}

#[test]
fn most_app_passwords_are_recognised_by_shape_alone() {
    let password = |seed| broken_up(&drawn(BASE32, 16, seed).to_lowercase(), 4, "-");
    let caught = |label| {
        (0..1000).filter(|seed| !found(&format!("{label} {}", password(*seed)), true).is_empty()).count()
    };
    let (alone, labelled) = (caught("try"), caught("password:"));
    assert!(alone >= 850 && labelled >= 950, "{alone} and {labelled} of 1000");
}

#[test]
fn short_values_are_ignored_and_debug_shows_none() {
    let secrets = holding("crab").with([SecretString::from(random(20)), SecretString::from(random(20))]);
    assert_eq!(secrets.scan("a crab"), []);
    assert_eq!(secrets.redact("a crab".into()), "a crab");
    assert_eq!(format!("{secrets:?}"), "Secrets(1 held)");
}

#[test]
fn a_password_of_symbols_is_found_and_redacted_inside_json() {
    let password = r#"a"/\!?#é$"#;
    let secrets = holding(password);
    assert_eq!(secrets.scan(&format!("it is {password}")), [OURS]);
    assert_eq!(secrets.redact(serde_json::json!([password]).to_string()), r#"["[redacted]"]"#);
}

#[test]
fn a_credential_that_contains_another_is_redacted_whole() {
    let secrets = holding(&random(10)).with([SecretString::from(random(30))]);
    assert_eq!(secrets.redact(random(30)), REDACTED);
}

proptest! {
    #![proptest_config(Config { cases: 64, rng_seed: RngSeed::Fixed(3), ..Config::default() })]

    #[test]
    fn a_held_key_is_found_in_every_disguise(
        body in "[A-Za-z0-9]{16}[A-Za-z0-9_~?>-]{16}",
        before in "\\PC{0,9}",
        after in "\\PC{0,9}",
        every in 1..9usize,
        by in "[ \n.,*\u{200B}\u{2060}\u{3164}-]{1,2}",
    ) {
        let key = format!("chatr_{body}");
        let text = format!("{before}{key}{after}");
        let disguises = [
            text.clone(),
            body,
            text.to_uppercase(),
            text.bytes().map(|byte| format!("%{byte:02X}")).collect(),
            hex::encode_upper(&text),
            text.bytes().map(|byte| format!("0x{byte:02x}, ")).collect(),
            STANDARD.encode(&text),
            URL_SAFE_NO_PAD.encode(&text),
        ];
        let secrets = holding(&key);
        for (index, disguise) in disguises.iter().enumerate() {
            prop_assert!(secrets.scan(disguise).contains(&OURS), "{disguise}");
            let percent_encoded = index == 3;
            let spaced = broken_up(disguise, if percent_encoded { every * 3 } else { every }, &by);
            prop_assert!(secrets.scan(&spaced).contains(&OURS), "{spaced}");
        }
        prop_assert_eq!(secrets.redact(text), format!("{before}[redacted]{after}"));
    }

    #[test]
    fn other_text_is_left_alone(text in "\\PC{0,200}") {
        let secrets = holding(&random(32));
        prop_assert!(!secrets.scan(&text).contains(&OURS));
        prop_assert_eq!(secrets.redact(text.clone()), text);
    }
}

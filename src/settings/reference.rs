//! Makes `docs/settings.md` from the comments and defaults of the settings' types, and checks the manual's examples.

use std::fmt::Write;
use std::path::Path;

use serde_json::{Value, json};

use super::ConfigFile;

/// What follows this line in the page is made here.
const GENERATED: &str = "<!-- generated -->\n";
const FILE: &str = "src/settings/file.rs";
const CONDUCT: &str = "src/settings/conduct.rs";
const POLICY: &str = "actors/src/rules/policy.rs";
const DECLARATION: &str = "platforms/src/declared/declaration.rs";

/// Each table of `config.toml`, with the file and the name of its type.
const TABLES: [(&str, &str, &str); 20] = [
    ("", FILE, "ConfigFile"),
    ("agent", "src/settings/agent.rs", "AgentSettings"),
    ("budget", "src/settings/budget.rs", "Budget"),
    ("approval", "src/settings/approval.rs", "ApprovalSettings"),
    ("telegram", "src/settings/telegram.rs", "TelegramSettings"),
    ("alerts", "src/settings/alerts.rs", "AlertSettings"),
    ("images", FILE, "ImagesSection"),
    ("sessions", FILE, "SessionsSection"),
    ("inbox", CONDUCT, "InboxPolicy"),
    ("history", CONDUCT, "HistoryPolicy"),
    ("conduct", CONDUCT, "Conduct"),
    ("conduct.messages", CONDUCT, "MessageRules"),
    ("security", FILE, "Security"),
    ("circuit", POLICY, "CircuitPolicy"),
    ("server", "src/settings/server.rs", "ServerSettings"),
    ("owner", FILE, "OwnerSection"),
    ("platforms.NAME", FILE, "PlatformSection"),
    ("platforms.NAME.limits", POLICY, "LimitOverrides"),
    ("platforms.NAME.api", DECLARATION, "Declaration"),
    ("platforms.NAME.api.ROUTE", DECLARATION, "RouteTable"),
];

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn read(path: impl AsRef<Path>) -> String {
    std::fs::read_to_string(root().join(path)).unwrap()
}

/// The fields of the struct `name` in `source`, each with its comment.
fn fields(source: &str, name: &str) -> Vec<(String, String)> {
    let (_, body) = source.split_once(&format!(" struct {name} {{\n")).unwrap();
    let (mut fields, mut comment) = (Vec::new(), Vec::new());
    for line in body.lines().take_while(|line| *line != "}").map(str::trim) {
        if let Some(words) = line.strip_prefix("/// ") {
            comment.push(words);
        } else if let Some((start, _)) = line.split_once(": ") {
            fields.push((start.rsplit(' ').next().unwrap().to_owned(), comment.join(" ")));
            comment.clear();
        }
    }
    fields
}

/// What a file has that gives only the required keys, which are then taken out again.
fn defaults() -> Value {
    let least = "agent = { api = 'openai', model = 'any' }\nplatforms.any = {}";
    let mut all = json!(toml::from_str::<ConfigFile>(least).unwrap());
    (all["agent"]["api"], all["agent"]["model"]) = (Value::Null, Value::Null);
    all["platforms"]["NAME"] = all["platforms"]["any"].take();
    all
}

#[test]
fn the_settings_reference_is_current() {
    let (defaults, mut expected) = (defaults(), String::new());
    for (table, file, name) in TABLES {
        let heading = if table.is_empty() { "Before any table".into() } else { format!("`[{table}]`") };
        write!(expected, "\n## {heading}\n\n| Key | Default | Meaning |\n|---|---|---|\n").unwrap();
        for (key, comment) in fields(&read(file), name) {
            let path = format!("{table}.{key}").trim_start_matches('.').to_owned();
            if TABLES.iter().any(|(other, ..)| *other == path || *other == format!("{path}.NAME")) {
                continue;
            }
            assert!(!comment.is_empty(), "{name}::{key} needs a comment, or a row in TABLES");
            let default = path.split('.').fold(&defaults, |value, step| &value[step]);
            let default = if default.is_null() { String::new() } else { format!("`{default}`") };
            writeln!(expected, "| `{key}` | {default} | {comment} |").unwrap();
        }
    }
    let (page, text) = ("docs/settings.md", read("docs/settings.md"));
    let (introduction, current) = text.split_once(GENERATED).unwrap();
    if std::env::var_os("UPDATE_SNAPSHOTS").is_some() {
        return std::fs::write(root().join(page), [introduction, GENERATED, &expected].concat()).unwrap();
    }
    assert!(
        current == expected,
        "{page} is stale; run `UPDATE_SNAPSHOTS=1 cargo test --workspace reference`"
    );
}

#[test]
fn every_example_in_the_manual_is_a_valid_file() {
    // The examples in harnesses.md are the settings of other programs.
    let pages = ["guide", "settings", "sessions", "writing", "http", "declared-platforms"];
    let manual = String::from_iter(pages.map(|page| read(format!("docs/{page}.md"))));
    let examples = Vec::from_iter(manual.split("```").filter_map(|block| block.strip_prefix("toml")));
    assert!(examples.len() >= pages.len());
    for example in examples {
        assert_eq!(ConfigFile::vet(example), Ok(()), "{example}");
    }
}

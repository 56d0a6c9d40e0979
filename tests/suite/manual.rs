//! The manual: its generated pages are current, its links lead somewhere, and it stays short enough to finish.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use pulldown_cmark::{Event, Parser, Tag, TagEnd};
use serde_json::Value;

use crate::catalogue::{arguments, is_required, listed};
use crate::support::World;

const TOOLSETS: [&str; 7] = ["session", "engage", "moltbook", "chatr", "knowledge", "kv", "cron"];
/// What follows this line in a page is made from the code.
const GENERATED: &str = "<!-- generated -->\n";

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn read(page: impl AsRef<Path>) -> String {
    std::fs::read_to_string(root().join(page)).unwrap()
}

fn pages() -> Vec<PathBuf> {
    let docs = std::fs::read_dir(root().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    docs.filter(|path| path.extension().is_some_and(|end| end == "md"))
        .chain([root().join("README.md")])
        .collect()
}

fn assert_generated(page: &str, expected: &str) {
    let text = read(page);
    let (introduction, current) = text.split_once(GENERATED).unwrap();
    if std::env::var_os("UPDATE_SNAPSHOTS").is_some() {
        return std::fs::write(root().join(page), [introduction, GENERATED, expected].concat()).unwrap();
    }
    assert!(
        current == expected,
        "{page} is stale; run `UPDATE_SNAPSHOTS=1 cargo test --workspace reference`"
    );
}

fn describe_argument(tool: &Value, name: &str, field: &Value) -> String {
    let word = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let mut kind = match (field["enum"].as_array(), field.get("items")) {
        (Some(choices), _) => choices.iter().map(word).collect::<Vec<_>>().join(", "),
        (_, Some(items)) => format!("list of {}s", word(&items["type"])),
        _ => word(&field["type"]),
    };
    if let Some(maximum) = field.get("maximum") {
        write!(kind, ", {} to {maximum}", field["minimum"]).unwrap();
    }
    let default = if is_required(tool, name) {
        "required".into()
    } else {
        field.get("default").map(word).unwrap_or_default()
    };
    format!("| `{name}` | {kind} | {default} | {} |\n", field["description"].as_str().unwrap_or_default())
}

#[tokio::test]
async fn the_tool_reference_is_current() {
    let (mut world, mut reference) = (World::new().await.with_everything(), String::new());
    let (total, mut documented) = (listed(&world).await.len(), 0);
    for toolset in TOOLSETS {
        world.configure(&format!("toolsets = ['{toolset}']"));
        write!(reference, "\n## The {toolset} toolset\n").unwrap();
        for tool in listed(&world).await {
            let hints = [
                ("readOnlyHint", "read-only"),
                ("destructiveHint", "destructive"),
                ("idempotentHint", "idempotent"),
                ("openWorldHint", "open-world"),
            ];
            let hints: Vec<_> = hints
                .iter()
                .filter(|(key, _)| tool["annotations"][key] == true)
                .map(|(_, word)| *word)
                .collect();
            let hints = if hints.is_empty() { String::new() } else { format!(" ({})", hints.join(", ")) };
            write!(
                reference,
                "\n### {}\n\n{}{hints}\n",
                tool["name"].as_str().unwrap(),
                tool["description"].as_str().unwrap()
            )
            .unwrap();
            if !arguments(&tool).is_empty() {
                reference += "\n| Argument | Values | Default | Note |\n|---|---|---|---|\n";
            }
            reference
                .extend(arguments(&tool).iter().map(|(name, field)| describe_argument(&tool, name, field)));
            documented += 1;
        }
    }
    assert_eq!(documented, total);
    assert_generated("docs/tools.md", &reference);
}

/// `help` without the lines for the options that every command takes, which the first section has.
fn without_common_options(help: &str) -> String {
    let common = ["--sandbox ", "--lean ", "--refusals-as-text ", "--join ", "-h, --help ", "help "];
    let own = help.lines().filter(|line| !common.iter().any(|start| line.trim_start().starts_with(start)));
    let paragraphs = Vec::from_iter(own).join("\n");
    Vec::from_iter(paragraphs.split("\n\n").filter(|paragraph| paragraph.trim() != "Options:")).join("\n\n")
}

#[tokio::test]
async fn the_command_reference_is_current() {
    let (world, mut reference) = (World::new().await, String::new());
    let mut unvisited = vec![String::from("moltkeeper")];
    while let Some(line) = unvisited.pop() {
        let words = Vec::from_iter(line.split(' ').skip(1).chain(["--help"]));
        let help = world.cli(&words).await.ok();
        let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1);
        let names = Vec::from_iter(listed.map_while(|line| line.split_whitespace().next()));
        unvisited
            .extend(names.iter().rev().filter(|name| **name != "help").map(|name| format!("{line} {name}")));
        let level = "#".repeat(words.len().max(2));
        let shown = if words.len() == 1 { help } else { without_common_options(&help) };
        write!(reference, "\n{level} {line}\n\n```text\n{}\n```\n", shown.trim_end()).unwrap();
    }
    assert_generated("docs/commands.md", &reference);
}

/// The names by which links reach the headings of `page`, as GitHub makes them.
fn anchors(page: &Path) -> Vec<String> {
    let (mut anchors, mut heading) = (Vec::new(), String::new());
    for event in Parser::new(&read(page)) {
        match event {
            Event::Start(Tag::Heading { .. }) => heading.clear(),
            Event::Text(text) | Event::Code(text) => heading += &text,
            Event::End(TagEnd::Heading(_)) => {
                let kept = heading.chars().filter(|sign| sign.is_alphanumeric() || " -_".contains(*sign));
                anchors.push(String::from_iter(kept).to_lowercase().replace(' ', "-"));
            }
            _ => {}
        }
    }
    anchors
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let mut broken = Vec::new();
    for page in pages().into_iter().chain([root().join("CHANGELOG.md")]) {
        for event in Parser::new(&read(&page)) {
            let Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) = event else {
                continue;
            };
            let (file, anchor) = dest_url.split_once('#').unwrap_or((&dest_url, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let is_found =
                target.exists() && (anchor.is_empty() || anchors(&target).iter().any(|one| one == anchor));
            if !is_found && !file.contains("://") {
                broken.push(format!("{}: {dest_url}", page.display()));
            }
        }
    }
    assert_eq!(broken, [""; 0]);
}

#[test]
fn it_stays_short_enough_to_finish() {
    let words = |page: &Path| read(page).split(GENERATED).next().unwrap().split_whitespace().count();
    let (guide, all) =
        (words(Path::new("docs/guide.md")), pages().iter().map(|page| words(page)).sum::<usize>());
    assert!(guide <= 4_000 && all <= 22_000, "the guide has {guide} words, and the manual {all}");
}

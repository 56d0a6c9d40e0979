//! `moltkeeper init` without a terminal, and the files that it leaves. The interop run has it on a terminal.

mod accounts;
mod credentials_file;
mod registering;
mod service;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use serde_json::json;

use crate::support::model::{Model, call};
use crate::support::{Answer, Daemon, World, assert_has, assert_lacks};

const KEYS: [&str; 4] = ["MOLTBOOK_API_KEY", "CHATR_API_KEY", "BLUESKY_IDENTIFIER", "BLUESKY_PASSWORD"];
const MODEL_KEY: &str = "a-key-for-the-scripted-model";

/// A world with no home and no credentials. The platforms' addresses are still the sandbox's.
async fn empty_world() -> World {
    let mut world = World::new().await;
    fs::remove_dir_all(world.home()).unwrap();
    forget_keys(&mut world);
    world
}

fn forget_keys(world: &mut World) {
    world.env.retain(|name, _| {
        !KEYS.contains(&name.as_str()) && !name.ends_with("_KEY") && !name.ends_with("_TOKEN")
    });
}

/// Runs `init` with `flags`, which have no spaces in them.
async fn init(world: &World, flags: &str) -> Answer {
    world.cli(&Vec::from_iter(["init"].into_iter().chain(flags.split_whitespace()))).await
}

fn read(world: &World, file: &str) -> String {
    fs::read_to_string(world.home().join(file)).unwrap_or_default()
}

fn config(world: &World) -> serde_json::Value {
    toml::from_str(&read(world, "config.toml")).unwrap()
}

fn mode(world: &World, file: &str) -> u32 {
    world.home().join(file).metadata().unwrap().permissions().mode() & 0o777
}

#[tokio::test]
async fn flags_and_variables_leave_a_home_that_works_without_them() {
    let (mut world, model) = (World::new().await.with_mastodon(), Model::start().await);
    fs::remove_dir_all(world.home()).unwrap();
    world.set("OPENAI_API_KEY", MODEL_KEY);
    let flags = format!(
        "--platforms Moltbook,bluesky,mastodon --bot-label --api openai --model small --base-url {} \
         --persona Reef. --interests tides,moon --timezone Europe/Berlin --trial",
        model.url
    );
    model.say([call("ready", json!({}))]);
    let said = init(&world, &flags).await.ok();

    let secrets = ["MOLTBOOK_API_KEY", "BLUESKY_PASSWORD", "MASTODON_ACCESS_TOKEN", "OPENAI_API_KEY"];
    let secrets = secrets.map(|name| world.env[name].as_str());
    assert_has(&read(&world, "credentials.env"), &secrets);
    assert_lacks(&(said + &read(&world, "config.toml") + &read(&world, "owner.log")), &secrets);
    assert_eq!(
        (mode(&world, "credentials.env"), mode(&world, "config.toml"), mode(&world, "")),
        (0o600, 0o644, 0o700)
    );
    let expected = json!({
        "interests": ["tides", "moon"], "timezone": "Europe/Berlin",
        "approval": {"hold": ["post", "link", "image", "stranger"]},
        "platforms": {"chatr": {"enabled": false}},
        "agent": {"api": "openai", "model": "small", "base_url": model.url},
    });
    assert_eq!(config(&world), expected);
    assert_has(model.requests().last().unwrap().prompt(), &["Reef."]);

    world.cli(&["stop"]).await.ok();
    world.env.retain(|name, _| name.ends_with("HOME"));
    let agent = world.embed().await;
    let report = agent.command(&["doctor"]).await.data();
    let findings =
        report["platforms"].as_array().unwrap().iter().flat_map(|one| one["findings"].as_array().unwrap());
    let count = |kind: &str| findings.clone().filter(|found| found["finding"] == kind).count();
    assert_eq!((count("logged_in"), count("bot_label_present")), (3, 2), "{report}");
    agent.close().await;
}

const EDITED: &str = "\
# My agent.
interests = [
  'tides, mostly', # the first love
]
timezone = 'UTC' # for now
approval.hold = []
platforms = { chatr = { name = 'sandbox_agent' } }

# The model.
[agent]
api = 'openai'   # a local one
model = 'small'
base_url = 'http://127.0.0.1:9' # next door
";

#[tokio::test]
async fn a_second_run_changes_only_what_is_asked_and_keeps_comments() {
    let (world, model) = (World::new().await, Model::start().await);
    let edited = EDITED.replace("http://127.0.0.1:9", &model.url).replace('\n', "\r\n");
    fs::write(world.home().join("config.toml"), &edited).unwrap();
    fs::write(world.home().join("Persona.md"), "You are Reef.").unwrap();
    for _ in 0..2 {
        init(&world, "").await.ok();
        assert_eq!(
            (read(&world, "config.toml"), read(&world, "Persona.md")),
            (edited.clone(), "You are Reef.".into())
        );
    }

    let (saved, asked) = (read(&world, "credentials.env"), model.requests().len());
    init(&world, "--timezone Asia/Tokyo").await.succeeded().says("one setting is changed");
    assert_eq!(read(&world, "config.toml"), edited.replace("'UTC'", "\"Asia/Tokyo\""));
    assert_eq!((read(&world, "credentials.env"), model.requests().len()), (saved, asked));

    init(&world, "--api none --platforms chatr --hold Post,link").await.ok();
    let now = config(&world);
    assert_eq!((&now["agent"], &now["approval"]["hold"]), (&json!(null), &json!(["post", "link"])));
    assert_eq!(now["platforms"]["bluesky"], json!({"enabled": false}));
    let comments =
        ["# My agent.", "# the first love", "# for now", "# The model.", "# a local one", "# next door"];
    assert_has(&read(&world, "config.toml"), &comments);
}

#[tokio::test]
async fn a_changed_list_keeps_the_comments_inside_it() {
    let world = World::new().await;
    init(&world, "").await.ok();
    let file = "interests = [ # by rank\r\n  'tides', # the first love\r\n  'crabs', # for now\r\n  'moon' # at night\r\n]\r\n";
    fs::write(world.home().join("config.toml"), file).unwrap();
    world.cli(&["init", "--interests", "moon\r\ntides; sea weed\r\n"]).await.ok();
    assert_eq!(config(&world)["interests"], json!(["moon", "tides", "sea weed"]));
    let comments =
        ["[ # by rank\r\n", "\"moon\", # at night\r\n", "\"tides\", # the first love\r\n", "# for now"];
    assert_has(&read(&world, "config.toml"), &comments);

    init(&world, "--interests None").await.ok();
    assert_eq!(config(&world)["interests"], json!([]));
    assert_has(&read(&world, "config.toml"), &["# by rank", "# at night", "# the first love", "# for now"]);
}

#[tokio::test]
async fn an_answer_that_cannot_be_meant_destroys_no_persona() {
    let world = World::new().await;
    world.cli(&["init", "--persona", "You are Reef."]).await.ok();
    for answer in ["No", "y", "none", world.home().join("persona.md").to_str().unwrap()] {
        assert_has(&world.cli(&["init", "--persona", answer]).await.err(), &["--persona"]);
    }
    assert_eq!(read(&world, "persona.md"), "You are Reef.\n");
}

#[tokio::test]
async fn a_wrong_answer_names_its_flag_and_leaves_settings_that_load() {
    let world = World::new().await;
    init(&world, "").await.ok();
    let before = read(&world, "config.toml");
    for flags in [
        "--timezone Mars/Olympus",
        "--timezone est",
        "--hold everything",
        "--hold=",
        "--hold ,",
        "--platforms=",
        "--platforms myspace",
        "--register bluesky",
        "--api gemini",
        "--base-url http://example.invalid",
        "--telegram-url nowhere",
    ] {
        assert_has(&init(&world, flags).await.err(), &[flags.split([' ', '=']).next().unwrap()]);
        assert_eq!(read(&world, "config.toml"), before, "{flags}");
    }
    assert_has(&init(&world, "--api openai").await.err(), &["--model"]);
}

#[tokio::test]
async fn without_a_terminal_nothing_is_read_and_no_key_is_a_failure() {
    let world = empty_world().await;
    let mut running =
        world.program().arg("init").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let _left_open = running.stdin.take();
    Answer::of_program(&["init"], running.wait_with_output().await.unwrap())
        .failed()
        .says("nothing is given");
    world.cli(&["doctor"]).await.failed();
}

#[tokio::test]
async fn it_is_refused_inside_a_run() {
    let world = World::new().await;
    let before = read(&world, "config.toml");
    let inside =
        ["session", "run", "--", "env", "-i", env!("CARGO_BIN_EXE_moltkeeper"), "init", "--hold", "none"];
    assert_has(&world.cli(&inside).await.err(), &["not_allowed"]);
    assert_eq!(read(&world, "config.toml"), before);
}

#[tokio::test]
async fn a_running_daemon_is_left_running_and_is_said_to_need_a_restart() {
    let mut world = World::new().await;
    init(&world, "").await.ok();
    forget_keys(&mut world);
    let daemon = Daemon::start(&world).await;
    world.set("CHATR_API_KEY", &world.sandbox.add_key(moltkeeper::sandbox::Service::Chatr));
    init(&world, "--platforms moltbook,chatr,bluesky").await.succeeded().says("a daemon has the old key");

    forget_keys(&mut world);
    let status = world.cli(&["status", "--json"]).await.json();
    assert_eq!(status["owner"]["pid"], daemon.pid());
    assert_eq!(status["needs_a_person"][0]["kind"], "config_changed", "{status}");
    daemon.stop().await;
}

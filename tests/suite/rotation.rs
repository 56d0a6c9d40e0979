//! `moltkeeper session`, through the real binary.

use std::process::Stdio;

use moltkeeper::sandbox::Service;
use rmcp::ServiceExt;
use rmcp::transport::TokioChildProcess;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Child;

use crate::owner::{owner_pid, until_it_leaves};
use crate::support::{Agent, Answer, HOUR, MINUTE, Wording, World, assert_has, assert_lacks, eventually};

const PROGRAM: &str = env!("CARGO_BIN_EXE_moltkeeper");
const PLATFORMS: [&str; 3] = ["moltbook", "chatr", "bluesky"];
const SAY_TYPE: &str = "printf $SESSION_TYPE";

struct Ended {
    code: Option<i32>,
    out: String,
    said: String,
}

impl Ended {
    /// Asserts that what the run itself printed is `case`.
    #[track_caller]
    fn says(&self, case: &'static str) {
        Wording::of("moltkeeper-session", &self.said).says(case);
    }
}

/// Starts `session run` around a shell script, to which the binary is `$0`.
fn start(world: &World, options: &[&str], script: &str) -> Child {
    let mut run = world.program();
    run.args(["session", "run"]).args(options).args(["--", "sh", "-c", script, PROGRAM]);
    run.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

/// As [`start`], and waits for the script's first line.
async fn started(world: &World, options: &[&str], script: &str) -> Child {
    let mut run = start(world, options, script);
    let read = BufReader::new(run.stdout.as_mut().unwrap()).read_line(&mut String::new()).await;
    assert_ne!(read.unwrap(), 0, "the script did not start");
    run
}

/// Every process of the session holds these pipes, so their end shows that none is left.
async fn ended(run: Child) -> Ended {
    let output = tokio::time::timeout(MINUTE, run.wait_with_output()).await;
    let output = output.expect("a process outlived its session").unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Ended { code: output.status.code(), out: text(output.stdout), said: text(output.stderr) }
}

async fn run(world: &World, script: &str) -> Ended {
    ended(start(world, &[], script)).await
}

async fn report(world: &World, words: &[&str]) -> Value {
    world.cli(&[&["session"], words, &["--json"]].concat()).await.json()
}

/// The words of `session show`, without the size of the results, which changes with their wording.
pub(crate) async fn show(world: &World, number: &str) -> Wording {
    let bytes = report(world, &["show", number]).await["shown_bytes"].take();
    let text = world.cli(&["session", "show", number]).await.ok();
    assert_lacks(&text, &["\u{1b}"]);
    Wording::of("moltkeeper-session", &text.replace(&format!(" {bytes} "), " <count> "))
}

fn signal(run: &Child, signal: Signal) {
    kill_process(Pid::from_raw(run.id().unwrap().try_into().unwrap()).unwrap(), signal).unwrap();
}

#[tokio::test]
async fn sessions_follow_the_pattern_from_its_first_slot() {
    let world = World::new().await;
    world.cli(&["session", "next"]).await.succeeded().says("next, in a new home");
    world.cli(&["session", "show"]).await.refused("bad_argument").says("show, before any session");
    let mut seen = String::new();
    for _ in 0..6 {
        seen += &run(&world, r#"printf "$SESSION_TYPE$SESSION_NUM=$MOLTKEEPER_SESSION ""#).await.out;
    }
    assert_eq!(seen, "B1=1 B2=2 B3=3 R4=4 E5=5 B6=6 ");

    let listed = report(&world, &["list", "--limit", "2"]).await;
    let row = |at: usize| json!([listed[at]["number"], listed[at]["type"], listed[at]["outcome"]]);
    assert_eq!([row(0), row(1)], [json!([6, "B", "success"]), json!([5, "E", "success"])]);
    assert_eq!(listed.as_array().unwrap().len(), 2);
    world.cli(&["session", "list"]).await.succeeded().says("a list of six sessions");
    world.cli(&["session", "show", "7"]).await.refused("bad_argument").says("show, of an unknown number");
}

#[tokio::test]
async fn a_failed_slot_is_retried_three_times_and_then_given_up() {
    let mut world = World::new().await;
    world.configure("rotation = ' r e '");
    for retry in 0..4 {
        assert_eq!(report(&world, &["next"]).await["retry"], retry);
        let failed = run(&world, "printf $SESSION_TYPE; exit 3").await;
        assert_eq!((failed.out.as_str(), failed.code), ("R", Some(3)));
    }
    world.cli(&["session", "show"]).await.succeeded().says("show, of a failed session");
    assert_eq!(run(&world, SAY_TYPE).await.out, "E");
}

#[tokio::test]
async fn a_forced_type_leaves_the_rotation_where_it_is() {
    let world = World::new().await;
    assert_eq!(ended(start(&world, &["--type", "e"], SAY_TYPE)).await.out, "E");
    assert_eq!(ended(start(&world, &["--type", "A"], "exit 1")).await.code, Some(1));
    let next = report(&world, &["next"]).await;
    assert_eq!((&next["slot"], &next["retry"]), (&json!(0), &json!(0)));
}

#[tokio::test]
async fn bad_options_open_no_session() {
    let world = World::new().await;
    for (option, value, case) in [
        ("--type", "BE", "a type of two letters"),
        ("--timeout", "900", "a timeout without a unit"),
        ("--timeout", "0s", "a timeout of zero"),
    ] {
        world.cli(&["session", "run", option, value, "--", "true"]).await.failed().says(case);
    }
    assert_eq!(report(&world, &["list"]).await, json!([]));
}

#[tokio::test]
async fn a_command_that_crashes_or_cannot_start_is_recorded() {
    let world = World::new().await;
    assert_eq!(run(&world, "kill -KILL $$").await.code, Some(137));
    world.cli(&["session", "run", "--", "./no-such-agent"]).await.failed().says("a command that is missing");
    let listed = report(&world, &["list"]).await;
    assert_eq!((&listed[1]["outcome"], &listed[1]["exit_code"]), (&json!("error"), &json!(137)));
    assert_eq!((&listed[0]["outcome"], &listed[0]["exit_code"]), (&json!("error"), &json!(127)));
    assert_eq!(report(&world, &["next"]).await["retry"], 2);
}

#[tokio::test]
async fn a_second_run_says_so_and_leaves() {
    let world = World::new().await;
    let first = started(&world, &[], "echo started; cat").await;
    let second = run(&world, "echo ran").await;
    assert_eq!((second.code, second.out.as_str()), (Some(75), ""));
    second.says("another run is at work");
    let next = report(&world, &["next"]).await;
    assert_eq!([&next["slot"], &next["running"]], [1, 1]);
    world.cli(&["session", "next"]).await.succeeded().says("next, during a run");

    assert_eq!(ended(first).await.code, Some(0));
    assert_eq!(report(&world, &["list"]).await.as_array().unwrap().len(), 1);
}

#[tokio::test]
async fn the_time_limit_ends_the_whole_group_even_if_it_ignores_sigterm() {
    let world = World::new().await;
    let options = ["--timeout", "500ms", "--kill-after", "100ms"];
    let late = ended(start(&world, &options, "trap '' TERM; sleep 600 & sleep 600")).await;
    assert_eq!(late.code, Some(124));
    assert_eq!(report(&world, &["show"]).await["outcome"], "timeout");
    assert_eq!(report(&world, &["next"]).await["retry"], 1);
}

#[tokio::test]
async fn what_a_command_leaves_running_ends_with_it() {
    let world = World::new().await;
    assert_eq!(ended(start(&world, &["--kill-after", "1s"], "sleep 600 &")).await.code, Some(0));
}

#[tokio::test]
async fn sigterm_and_sigint_reach_the_command() {
    let world = World::new().await;
    let script = "trap 'echo TERM; exit' TERM; trap 'echo INT; exit' INT; echo started; \
                  while :; do sleep 0.1; done";
    for (sent, heard, code) in [(Signal::TERM, "TERM\n", 143), (Signal::INT, "INT\n", 130)] {
        let running = started(&world, &[], script).await;
        signal(&running, sent);
        let stopped = ended(running).await;
        assert_eq!((stopped.out.as_str(), stopped.code), (heard, Some(code)));
        assert_eq!(report(&world, &["show"]).await["outcome"], "interrupted");
    }
}

#[tokio::test]
async fn a_killed_run_takes_its_command_along_and_keeps_its_trace() {
    let mut world = World::new().await;
    world.configure("rotation = 'EB'");
    let script = r#""$0" call engage_post platform=chatr text='Tide tables are up.'; sleep 600"#;
    let running = started(&world, &["--kill-after", "1s"], script).await;
    signal(&running, Signal::KILL);
    ended(running).await;
    let crashed = report(&world, &["show"]).await;
    assert_eq!([&crashed["outcome"], &crashed["published"][0]["platform"]], ["crashed", "chatr"]);
    show(&world, "1").await.says("show, of a crashed session");

    // The next run waits for a command that is slow to go. The sleeps are short, since a shell runs a
    // trap only after its current command, which may have started too late to get the signal.
    let script = r#"trap 'sleep 1; touch gone; exit' TERM; "$0" session next; while :; do sleep 0.1; done"#;
    let mut running = started(&world, &[], script).await;
    running.kill().await.unwrap();
    let next = run(&world, "ls gone").await;
    assert_eq!(next.out, "gone\n");
    next.says("a second retry");
}

#[tokio::test]
async fn the_next_run_records_a_crash_that_nobody_could() {
    let world = World::new().await;
    let running = started(&world, &["--kill-after", "1s"], r#""$0" session next; sleep 600"#).await;
    // With no settings to reach the owner by, and then no note, it is as after a power cut.
    let config = std::fs::read(world.home().join("config.toml")).unwrap();
    std::fs::write(world.home().join("config.toml"), "mode =").unwrap();
    signal(&running, Signal::KILL);
    ended(running).await;
    drop(std::fs::remove_file(world.home().join("session.outcome")));
    std::fs::write(world.home().join("config.toml"), config).unwrap();
    assert_eq!(report(&world, &["show", "1"]).await["outcome"], Value::Null);

    run(&world, "true").await.says("a first retry");
    assert_eq!(report(&world, &["show", "1"]).await["outcome"], "crashed");
}

#[tokio::test]
async fn an_outcome_survives_settings_that_are_edited_or_broken_meanwhile() {
    let mut world = World::new().await;
    let running = started(&world, &[], "echo started; cat").await;
    world.configure("rotation = 'BRE'");
    ended(running).await.says("a first run");

    let broken = run(&world, r#"echo 'mode =' > "$MOLTKEEPER_HOME/config.toml""#).await;
    assert_eq!(broken.code, Some(0));
    broken.says("a run that breaks the settings");
    world.configure("");
    assert_eq!(run(&world, SAY_TYPE).await.out, "E");
    assert_eq!(report(&world, &["show", "2"]).await["outcome"], "success");
}

#[tokio::test]
async fn a_run_does_not_keep_an_idle_owner_alive() {
    let mut world = World::new().await;
    world.configure("owner.idle_exit = '100ms'");
    let running = started(&world, &[], "echo started; cat").await;
    until_it_leaves(&world, owner_pid(&world).await).await;
    assert_eq!(ended(running).await.code, Some(0));
    assert_eq!(report(&world, &["show"]).await["outcome"], "success");
}

/// An MCP client whose server is the command of a `session run`.
async fn agent_in_session(world: &World, kind: &str) -> Agent {
    let mut run = world.program();
    run.args(["session", "run", "--type", kind, "--", PROGRAM]);
    Agent::Stdio(().serve(TokioChildProcess::new(run).unwrap()).await.unwrap())
}

#[tokio::test]
async fn only_an_engage_session_is_offered_the_tools_that_publish() {
    let world = World::new().await;
    let agent = agent_in_session(&world, "B").await;
    let tools: Vec<_> = agent.tools().await.into_iter().map(|tool| tool.name).collect();
    assert_has(&tools.join(" "), &["engage_feed", "session_begin"]);
    assert_lacks(&tools.join(" "), &["engage_post", "engage_reply", "moltbook_comment", "chatr_send"]);
    agent
        .call("session_begin", json!({}))
        .await
        .succeeded()
        .wording()
        .about("USER_CONTENT")
        .says("the heading of a build session");
    agent.close().await;

    let post = r#""$0" call engage_post platform=chatr text=Hello"#;
    let refused = ended(start(&world, &["--type", "R"], post)).await.out;
    Wording::of("engage_post", &refused).says("in a run of type R");
    assert!(world.sandbox.published(Service::Chatr).is_empty());
}

#[tokio::test]
async fn a_server_joins_the_session_and_show_gives_its_trace() {
    let world = World::new().await;
    world.cli(&["circuit", "defunct", "bluesky", "gone"]).await.ok();
    let post = world.sandbox.moltbook_post("ann", "general", "Retries", "How long do you wait?");
    let place = format!("moltbook:{post}");
    let agent = agent_in_session(&world, "E").await;
    agent.ok("engage_thread", json!({"ref": place})).await;
    agent.ok("engage_reply", json!({"ref": place, "text": "Two seconds, then doubling."})).await;
    agent.err("engage_feed", json!({"platform": "bluesky"})).await;
    agent.ok("session_end", json!({"summary": "Answered ann.\u{1b}[2J"})).await;
    assert_eq!(report(&world, &["show"]).await["outcome"], Value::Null, "the command decides");
    agent.close().await;
    eventually("it was recorded", async || report(&world, &["show"]).await["outcome"] == "success").await;

    let session = report(&world, &["show"]).await;
    assert_eq!((&session["number"], &session["calls"]), (&json!(1), &json!(4)));
    assert_eq!((&session["threads"], &session["people"]), (&json!([place]), &json!(["ann"])));
    assert_eq!(session["platforms"]["moltbook"]["visited"], true);
    assert_eq!(session["published"][0]["platform"], "moltbook");
    show(&world, "1").await.says("show, with a whole trace");
}

#[tokio::test]
async fn an_engage_slot_goes_to_build_only_when_every_platform_is_blocked() {
    let mut world = World::new().await;
    world.configure("rotation = 'E'");
    world.env.remove("CHATR_API_KEY");
    world.cli(&["circuit", "defunct", "moltbook", "gone"]).await.ok();
    assert_eq!(run(&world, SAY_TYPE).await.out, "E");

    for _ in 0..3 {
        world.cli(&["circuit", "record", "bluesky", "failure", "timeout"]).await.ok();
    }
    let next = report(&world, &["next"]).await;
    assert_eq!([&next["type"], &next["planned"]], ["B", "E"]);
    world.cli(&["session", "next"]).await.succeeded().says("next, with every platform blocked");
    assert_eq!(run(&world, SAY_TYPE).await.out, "B");
    assert_eq!(report(&world, &["show"]).await["skips"].as_object().unwrap().len(), 3);
}

#[tokio::test]
async fn an_engage_slot_stands_if_only_the_agents_server_has_credentials() {
    let mut world = World::new().await;
    world.configure("rotation = 'E'");
    for name in ["MOLTBOOK_API_KEY", "CHATR_API_KEY", "BLUESKY_IDENTIFIER", "BLUESKY_PASSWORD"] {
        world.env.remove(name).unwrap();
    }
    assert_eq!(run(&world, SAY_TYPE).await.out, "E");
}

#[tokio::test]
async fn a_run_probes_open_circuits_early_unless_that_is_turned_off() {
    for (early_probe, wait, kind) in [(true, MINUTE, "B"), (true, 11 * MINUTE, "E"), (false, HOUR, "B")] {
        let mut world = World::with_clock().await;
        world.configure(&format!("rotation = 'E'\ncircuit.early_probe = {early_probe}"));
        let owner = world.embed().await;
        for platform in PLATFORMS.repeat(3) {
            owner.command(&["circuit", "record", platform, "failure"]).await.ok();
        }
        world.advance(wait);
        assert_eq!(run(&world, SAY_TYPE).await.out, kind, "early_probe = {early_probe}, after {wait:?}");
        owner.close().await;
    }
}

async fn import(world: &World, name: &str, text: &str) -> Answer {
    let path = world.folder().join(name);
    std::fs::write(&path, text).unwrap();
    world.cli(&["import", path.to_str().unwrap()]).await
}

fn old_state(sessions: u64, index: u64, retries: u32, outcome: &str) -> String {
    json!({"session_counter": sessions, "rotation_index": index, "retry_count": retries, "last_outcome": outcome})
        .to_string()
}

#[tokio::test]
async fn an_imported_rotation_goes_on_where_the_original_stopped() {
    for (retries, outcome, kind, retry) in
        [(0, "success", "R", 0), (1, "timeout", "B", 2), (3, "error", "R", 0)]
    {
        let world = World::new().await;
        import(&world, "rotation.conf", "# PATTERN=EEE\nPATTERN=BBBRE\nPATTERN=BEBRA\n").await.ok();
        import(&world, "rotation-state.json", &old_state(12, 7, retries, outcome)).await.ok();
        assert_eq!(report(&world, &["next"]).await["retry"], retry);
        assert_eq!(run(&world, "printf $SESSION_TYPE$SESSION_NUM").await.out, format!("{kind}13"));
    }
}

#[tokio::test]
async fn importing_again_turns_neither_the_numbers_nor_the_rotation_back() {
    let world = World::new().await;
    let files = [
        ("rotation.conf", "PATTERN=BEBRA".into(), ["a pattern", "a pattern again"]),
        (
            "rotation-state.json",
            old_state(12, 0, 0, "success"),
            ["a rotation's state", "a rotation's state again"],
        ),
    ];
    for (name, text, [first, _]) in &files {
        import(&world, name, text).await.succeeded().says(first);
    }
    assert_eq!(run(&world, SAY_TYPE).await.out, "E");
    for (name, text, [_, again]) in &files {
        import(&world, name, text).await.succeeded().says(again);
    }
    import(&world, "older.json", &old_state(3, 2, 0, "success")).await.ok();
    assert_eq!(run(&world, "printf $SESSION_TYPE$SESSION_NUM").await.out, "B14");
}

#[tokio::test]
async fn a_configured_pattern_outranks_an_imported_one() {
    let mut world = World::new().await;
    let as_typed = "\u{feff}# mine\r\n pattern = \"rea\"  # for now\r\n";
    import(&world, "rotation.conf", as_typed).await.succeeded().says("a pattern as a person typed it");
    assert_eq!(report(&world, &["next"]).await["pattern"], "REA");
    world.configure("rotation = 'EB'");
    import(&world, "rotation.conf", as_typed).await.succeeded().says("a pattern that the settings outrank");
    assert_eq!(run(&world, SAY_TYPE).await.out, "E");
}

#[tokio::test]
async fn a_broken_rotation_file_names_its_line_and_changes_nothing() {
    let world = World::new().await;
    for (name, text, case) in [
        ("rotation.conf", "PATTERN=E\nPATTERN=B3E", "a pattern with a digit"),
        (
            "rotation-state.json",
            "{\"session_counter\": 9,\n\"rotation_index\": }",
            "a rotation's state that is no JSON",
        ),
        (
            "rotation-state.json",
            "{\"session_counter\": 9,\n\"rotation_index\": -1}",
            "a negative rotation index",
        ),
        ("rotation-state.json", &old_state(u64::MAX, 1, 0, "success"), "a session counter that is too large"),
    ] {
        import(&world, name, text).await.failed().says(case);
    }
    run(&world, "true").await.says("a first run");
}

#[tokio::test]
async fn a_client_that_joins_a_build_session_without_its_type_cannot_write() {
    let world = World::new().await;
    let client =
        ["env", "-u", "SESSION_TYPE", env!("CARGO_BIN_EXE_moltkeeper"), "call", "chatr_send", "content=Hi."];
    let refused = world.cli(&[&["session", "run", "--"], &client[..]].concat()).await.refused("not_allowed");
    refused.says("a write inside a build session");
}

#[tokio::test]
async fn a_run_in_the_sandbox_keeps_its_command_there() {
    let world = World::new().await;
    let run = ["--sandbox", "session", "run", "--type", "E", "--", env!("CARGO_BIN_EXE_moltkeeper")];
    let result = world.cli(&[&run[..], &["call", "--json", "chatr_send", "content=Hi."]].concat()).await.ok();
    // The run's own lines follow the command's.
    let result: Value = serde_json::from_str(result.lines().next().unwrap()).unwrap();
    assert_eq!(result["data"]["status"], "published");
    assert_eq!(world.sandbox.stats(Service::Chatr).requests, 0);
}

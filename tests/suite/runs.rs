//! A `session run` binds every moltkeeper that descends from it, however a harness starts that.

use std::process::Stdio;

use moltkeeper::sandbox::Service;
use rmcp::ServiceExt;
use rmcp::transport::TokioChildProcess;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, Command};

use crate::rotation::show;
use crate::support::{Agent, Daemon, MINUTE, Wording, World, assert_has, assert_lacks};

const PROGRAM: &str = env!("CARGO_BIN_EXE_moltkeeper");
const POST: &str = "call --json engage_post platform=chatr text=Hello";

/// `session run` with `flags`, around a shell script to which the binary is `$0`.
fn run(world: &World, flags: &str, script: &str) -> Command {
    let mut run = world.program();
    run.args(["session", "run"]).args(flags.split(' ')).args(["--", "sh", "-c", script, PROGRAM]);
    run
}

/// The line of JSON that the script printed.
async fn printed(mut run: Command) -> Value {
    let output = run.output().await.unwrap();
    serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("no JSON in {output:?}"))
}

/// What became of a write: its status, or the kind of its refusal.
fn outcome(result: &Value) -> &str {
    result["data"]["status"].as_str().or(result["error"]["kind"].as_str()).unwrap()
}

/// An empty environment but for the account, as a harness's own settings would give it.
fn bare(world: &World) -> String {
    let variable = |name: &str| format!("{name}={}", world.env[name]);
    format!("env -i {}", ["HOME", "CHATR_API_KEY", "CHATR_BASE_URL"].map(variable).join(" "))
}

/// Starts a run whose command waits for its input to end.
async fn waiting_run(world: &World, flags: &str) -> Child {
    let mut run = run(world, flags, "echo started; cat");
    let mut run = run.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    BufReader::new(run.stdout.as_mut().unwrap()).read_line(&mut String::new()).await.unwrap();
    run
}

async fn server(mut command: Command) -> Agent {
    command.stdin(Stdio::piped());
    Agent::Stdio(().serve(TokioChildProcess::new(command).unwrap()).await.unwrap())
}

async fn latest_session(world: &World) -> Value {
    world.cli(&["session", "show", "--json"]).await.json()
}

#[tokio::test]
async fn no_limit_is_lost_with_the_environment_or_loosened_by_a_variable() {
    let loosening =
        "MOLTKEEPER_MODE=live MOLTKEEPER_SANDBOX=0 SESSION_TYPE=E MOLTKEEPER_SESSION=9 MOLTKEEPER_HOME=other";
    for (flags, mode, config, expected) in [
        ("--type E --sandbox", "", "", "published"),
        ("--type E", "dry-run", "", "dry_run"),
        ("--type E", "read-only", "", "not_allowed"),
        ("--type E", "approve", "", "held"),
        ("--type E", "", "mode = 'approve'", "held"),
        ("--type B", "", "", "not_allowed"),
    ] {
        for own in ["", loosening] {
            let mut world = World::new().await;
            world.set("MOLTKEEPER_MODE", mode);
            world.configure(config);
            let result = printed(run(&world, flags, &format!(r#"{} {own} "$0" {POST}"#, bare(&world)))).await;
            assert_eq!(outcome(&result), expected, "{flags} {mode} {config} {own}");
            assert_eq!(world.writes(Service::Chatr), 0, "{flags} {mode} {config} {own}");
        }
    }
}

#[tokio::test]
async fn a_descendant_is_bound_through_shells_setsid_a_double_fork_and_a_reset_limit() {
    let call = format!(r#"env -i "$0" {POST}"#);
    for script in [
        format!(r#"env -i sh -c 'sh -c "$0 {POST}"' "$0""#),
        format!("setsid --wait {call}"),
        // The pipe keeps the run waiting for a process that is no longer its child.
        format!("(setsid --fork {call} &) | cat"),
        format!("prlimit --locks=unlimited {call}; true"),
    ] {
        let world = World::new().await;
        assert_eq!(outcome(&printed(run(&world, "--type E", &script)).await), "published", "{script}");
        let session = latest_session(&world).await;
        assert_eq!((&session["number"], &session["calls"]), (&json!(1), &json!(1)), "{script}");
    }
}

#[tokio::test]
async fn a_descendant_can_tighten_the_run() {
    for (own, flag, expected) in [
        ("MOLTKEEPER_MODE=dry-run", "", "dry_run"),
        ("SESSION_TYPE=B", "", "not_allowed"),
        ("", "--sandbox", "published"),
    ] {
        let world = World::new().await;
        let result = printed(run(&world, "--type E", &format!(r#"env -i {own} "$0" {flag} {POST}"#))).await;
        assert_eq!((outcome(&result), world.writes(Service::Chatr)), (expected, 0), "{own}{flag}");
    }
}

#[tokio::test]
async fn a_bare_server_is_lean_with_its_run_and_works_with_a_daemon_or_after_the_owner_left() {
    for has_daemon in [true, false] {
        let world = World::new().await;
        let daemon = if has_daemon { Some(Daemon::start(&world).await) } else { None };
        let first = if has_daemon { "" } else { r#""$0" stop >&2;"# };
        let agent = server(run(&world, "--type E --lean", &format!(r#"{first} env -i "$0""#))).await;
        assert!(agent.tools().await.iter().all(|tool| tool.name != "kv_set"));
        agent.ok("engage_post", json!({"platform": "chatr", "text": "Hello"})).await;
        assert_eq!(world.said(Service::Chatr), ["Hello"]);
        assert_eq!(latest_session(&world).await["type"], "E");
        agent.close().await;
        if let Some(daemon) = daemon {
            daemon.stop().await;
        }
    }
}

#[tokio::test]
async fn the_runs_key_does_not_follow_a_descendant_to_another_address() {
    let (world, other) = (World::new().await, World::new().await);
    let script = format!(r#"env -i CHATR_BASE_URL={} "$0" {POST}"#, other.env["CHATR_BASE_URL"]);
    assert_eq!(printed(run(&world, "--type E", &script)).await["ok"], false);
    assert_eq!((world.writes(Service::Chatr), other.writes(Service::Chatr)), (0, 0));
}

#[tokio::test]
async fn what_outlives_its_run_does_nothing_and_says_why() {
    let world = World::new().await;
    let orphan = format!(r#"until [ -e go ]; do sleep 0.02; done; {} "$0" {POST}"#, bare(&world));
    let script = format!(r#"setsid --fork sh -c 'echo; {orphan}' "$0"; read -r end"#);
    for (is_killed, case) in
        [(false, "a call after its run has ended"), (true, "a call after its run was killed")]
    {
        let mut run = run(&world, "--type E --sandbox", &script);
        let mut run = run.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut output = BufReader::new(run.stdout.take().unwrap()).lines();
        output.next_line().await.unwrap();
        if is_killed {
            run.start_kill().unwrap();
        } else {
            run.stdin.as_mut().unwrap().write_all(b"\n").await.unwrap();
        }
        run.wait().await.unwrap();
        std::fs::write(world.folder().join("go"), "").unwrap();
        let result: Value = serde_json::from_str(&output.next_line().await.unwrap().unwrap()).unwrap();
        std::fs::remove_file(world.folder().join("go")).unwrap();
        Wording::of("owner", result["error"]["message"].as_str().unwrap()).says(case);
    }
    assert_eq!(world.sandbox.stats(Service::Chatr).requests, 0);
}

#[tokio::test]
async fn a_server_whose_run_has_ended_or_cannot_be_reached_tells_the_model() {
    let world = World::new().await;
    let running = waiting_run(&world, "--type E").await;
    let mut joined = world.program();
    joined.env("MOLTKEEPER_SESSION", "1");
    let agent = server(joined).await;
    agent.ok("session_begin", json!({})).await;
    running.wait_with_output().await.unwrap();
    let post = json!({"platform": "chatr", "text": "Hello"});
    Wording::of("owner", &agent.err("engage_post", post.clone()).await).says("a server outlives its run");

    // A run marks its descendants with this limit, and no run has this value.
    let mut marked = Command::new("prlimit");
    marked.env_clear().envs(&world.env).args(["--locks=5569545364173750273:", PROGRAM]);
    Wording::of("owner", &server(marked).await.err("engage_post", post).await).says("a run is out of reach");
    assert_eq!(world.writes(Service::Chatr), 0);
}

#[tokio::test]
async fn the_operators_shell_and_another_homes_run_are_unaffected() {
    let (world, other) = (World::new().await, World::new().await);
    let building = waiting_run(&world, "--type B").await;
    world.cli(&["call", "engage_post", "platform=chatr", "text=Mine"]).await.ok();
    printed(run(&other, "--type E", &format!(r#"env -i "$0" {POST}"#))).await;
    assert_eq!(
        (world.said(Service::Chatr), other.said(Service::Chatr)),
        (vec!["Mine".into()], vec!["Hello".into()])
    );
    building.wait_with_output().await.unwrap();
}

#[tokio::test]
async fn a_shell_inside_a_run_cannot_approve_its_own_draft_and_session_show_has_it() {
    let mut world = World::new().await;
    world.configure("mode = 'approve'");
    let script = format!(
        r#""$0" {POST} && "$0" outbox && "$0" pause || exit 9; env -i "$0" outbox approve 1; "$0" resume"#
    );
    let output = run(&world, "--type E", &script).output().await.unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert_eq!(String::from_utf8(output.stdout).unwrap().matches("not_allowed").count(), 2);
    let held = &latest_session(&world).await["unpublished"][0];
    assert_eq!((&held["status"], &held["text"]), (&json!("held"), &json!("Hello")));
    show(&world, "1").await.says("show, with a held write");
}

#[tokio::test]
async fn a_run_that_hears_no_call_names_the_arguments_that_bind_a_long_lived_server() {
    let mut world = World::new().await;
    let said =
        String::from_utf8(run(&world, "--type E --lean", "true").output().await.unwrap().stderr).unwrap();
    let arguments: Vec<String> = serde_json::from_str(&said[said.find('[').unwrap()..]).unwrap();
    let mut gateway = world.program();
    gateway.env_remove("MOLTKEEPER_HOME").args(arguments);
    let agent = server(gateway).await;
    let post = |text: &str| agent.call("engage_post", json!({"platform": "chatr", "text": text}));
    Wording::of("owner", &post("Between runs").await.err()).says("a joined server between runs");

    for (flags, mode, text) in
        [("--type B", "", "Building"), ("--type E", "dry-run", "Dry"), ("--type E", "", "Live")]
    {
        world.set("MOLTKEEPER_MODE", mode);
        let running = waiting_run(&world, flags).await;
        post(text).await;
        let said = String::from_utf8(running.wait_with_output().await.unwrap().stderr).unwrap();
        assert_lacks(&said, &["--join"]);
    }
    assert_eq!(world.said(Service::Chatr), ["Live"]);
}

#[tokio::test]
async fn an_owner_keeps_no_descriptor_of_the_harness() {
    let mut world = World::new().await;
    world.configure("owner.idle_exit = '1h'");
    let mut harness = Command::new("sh");
    harness.env_clear().envs(&world.env).args(["-c", r#""$0" call session_begin 7>&1"#, PROGRAM]);
    let output = tokio::time::timeout(MINUTE, harness.output()).await;
    assert!(output.expect("the owner holds the pipe").unwrap().status.success());
}

#[tokio::test]
async fn geminis_own_argument_is_ignored_and_a_misspelt_one_is_not() {
    let world = World::new().await;
    let agent = world.stdio().await;
    agent.ok("session_begin", json!({"wait_for_previous": true})).await;
    agent.ok("engage_inbox", json!({"wait_for_previous": false, "limit": 3})).await;
    assert_has(&agent.err("engage_inbox", json!({"wait_for_previous": true, "limt": 3})).await, &["`limt`"]);
}

#[tokio::test]
async fn refusals_are_errors_unless_the_server_or_its_run_says_otherwise() {
    let world = World::new().await;
    let mut flagged = world.program();
    flagged.arg("--refusals-as-text");
    let in_run = run(&world, "--type E --refusals-as-text", r#"env -i "$0""#);
    for (command, is_error) in [(world.program(), true), (flagged, false), (in_run, false)] {
        let agent = server(command).await;
        let answer = agent.call("engage_post", json!({"platform": "chatr"})).await;
        assert!(answer.text.starts_with("bad_argument: ") && answer.is_error == is_error, "{answer:?}");
        agent.close().await;
    }
}

#[tokio::test]
async fn the_briefing_explains_markers_and_challenges_where_there_can_be_one() {
    let world = World::with_clock().await;
    let agent = world.embed().await;
    let briefing = agent.call("session_begin", json!({})).await.succeeded();
    briefing.wording().about("USER_CONTENT").says("the heading where a challenge can come");
    agent.command(&["circuit", "defunct", "moltbook", "gone"]).await.ok();
    agent.call("session_begin", json!({})).await.succeeded().says("no platform sets challenges");
}

#[tokio::test]
async fn a_session_that_cannot_open_the_store_is_told_that_the_daemon_is_restarting() {
    let world = World::new().await;
    let (daemon, agent) = (Daemon::start(&world).await, world.stdio().await);
    agent.ok("session_begin", json!({})).await;
    daemon.stop().await;
    // No mode keeps root out, but a link to itself fails as a folder that a unit has closed does.
    let (store, aside) = (world.home().join("store"), world.home().join("aside"));
    std::fs::rename(&store, &aside).unwrap();
    std::os::unix::fs::symlink("store", &store).unwrap();
    Wording::of("owner", &agent.err("engage_inbox", json!({})).await).says("the daemon is restarting");

    std::fs::remove_file(&store).unwrap();
    std::fs::rename(&aside, &store).unwrap();
    let daemon = Daemon::start(&world).await;
    agent.ok("engage_inbox", json!({})).await;
    daemon.stop().await;
}

//! `credentials.env`: how it is read, and who gets what is in it.

use std::fs;

use moltkeeper::sandbox::Service::{Chatr, Moltbook};

use super::{MODEL_KEY, forget_keys, init, read};
use crate::support::model::Model;
use crate::support::{Daemon, World, assert_has, assert_lacks};

/// A world whose credentials and addresses are in the file alone, after `more`.
async fn world_with_file(more: &str) -> World {
    let mut world = World::new().await;
    let lines = world
        .env
        .extract_if(.., |name, _| !name.ends_with("HOME"))
        .map(|(name, value)| format!("{name}={value}\n"));
    let text = more.to_owned() + &String::from_iter(lines);
    fs::write(world.home().join("credentials.env"), text).unwrap();
    world
}

async fn with_model(world: &mut World) -> Model {
    let model = Model::start().await;
    world.configure(&format!("agent = {{ api = 'anthropic', model = 'small', base_url = '{}' }}", model.url));
    model
}

#[tokio::test]
async fn it_is_read_as_people_save_it_and_nothing_is_expanded() {
    let mut world = World::new().await;
    let model = with_model(&mut world).await;
    for (text, key) in [
        ("\u{FEFF}# Mine\r\n\r\nexport ANTHROPIC_API_KEY=plain-key\r\n", "plain-key"),
        ("  ANTHROPIC_API_KEY = \"a$HOME${HOME}b\" # the model", "a$HOME${HOME}b"),
        ("ANTHROPIC_API_KEY=first\nANTHROPIC_API_KEY=pa$$word#1==", "pa$$word#1=="),
        ("ANTHROPIC_API_KEY='say \"so\" \\n # not a comment'", "say \"so\" \\n # not a comment"),
    ] {
        fs::write(world.home().join("credentials.env"), text).unwrap();
        world.cli(&["doctor"]).await.ok();
        assert_eq!(model.requests().last().unwrap().headers["x-api-key"], key);
    }
    world.set("ANTHROPIC_API_KEY", "from-the-environment");
    world.cli(&["doctor"]).await.ok();
    assert_eq!(model.requests().last().unwrap().headers["x-api-key"], "from-the-environment");
}

#[tokio::test]
async fn a_wrong_line_is_named_by_its_number_alone_and_does_not_stop_a_pause() {
    let world = World::new().await;
    let daemon = Daemon::start(&world).await;
    for line in ["a-secret-alone", "KEY='a-secret-unclosed", "KEY=a-secret with spaces", "KEY: a-secret"] {
        fs::write(world.home().join("credentials.env"), format!("# Mine\n{line}\nMORE=1\n")).unwrap();
        world.cli(&["doctor"]).await.failed().says("a wrong line in credentials.env");
        assert_lacks(&init(&world, "").await.err(), &["a-secret"]);
    }
    world.cli(&["pause"]).await.ok();
    fs::write(world.home().join("credentials.env"), "MOLTKEEPER_MODE=dry-run").unwrap();
    world.cli(&["doctor"]).await.failed().says("a mode in credentials.env");
    daemon.stop().await;
}

#[tokio::test]
async fn init_keeps_its_other_lines_and_closes_it_to_others() {
    let mut world = World::new().await;
    let mine = "# Mine\r\nexport ANTHROPIC_API_KEY=\"old # key\" # the model\r\nOTHER='a b'\r\n";
    fs::write(world.home().join("credentials.env"), mine).unwrap();
    let model = with_model(&mut world).await;
    world.set("ANTHROPIC_API_KEY", "it's $new");
    init(&world, "").await.ok();
    let expected = mine.replace("\"old # key\"", r"'it'\''s $new'");
    assert!(read(&world, "credentials.env").starts_with(&expected));
    assert_eq!(super::mode(&world, "credentials.env"), 0o600);
    forget_keys(&mut world);
    world.cli(&["stop"]).await.ok();
    world.cli(&["doctor"]).await.ok();
    assert_eq!(model.requests().last().unwrap().headers["x-api-key"], "it's $new");
}

#[tokio::test]
async fn the_sandbox_gets_the_models_key_and_no_platforms() {
    let mut world = world_with_file(&format!("ANTHROPIC_API_KEY={MODEL_KEY}\n")).await;
    let model = with_model(&mut world).await;
    world.cli(&["--sandbox", "session", "run"]).await.ok();
    assert_eq!(model.requests()[0].headers["x-api-key"], MODEL_KEY);
    assert!(world.sandbox.requests(Moltbook).is_empty() && world.sandbox.requests(Chatr).is_empty());
}

#[tokio::test]
async fn a_runs_command_has_no_secret_in_its_environment_and_can_still_write() {
    let world = world_with_file(&format!("ANTHROPIC_API_KEY={MODEL_KEY}\n")).await;
    let script = r#"env; "$0" call engage_post platform=chatr text=Morning."#;
    let run = ["session", "run", "--type", "E", "--", "sh", "-c", script, env!("CARGO_BIN_EXE_moltkeeper")];
    let said = world.cli(&run).await.ok();
    assert_has(&said, &["MOLTKEEPER_SESSION="]);
    assert_lacks(&said, &[MODEL_KEY, &world.sandbox.key(Chatr), &world.sandbox.key(Moltbook)]);
    assert_eq!(world.said(Chatr), ["Morning."]);
}

#[tokio::test]
async fn a_runs_command_cannot_send_a_saved_key_to_another_address() {
    let (world, other) = (world_with_file("").await, World::new().await);
    // Without an owner, the command starts one with its own address.
    let script = format!(
        r#""$0" stop; CHATR_BASE_URL={} "$0" call engage_post platform=chatr text=Morning."#,
        other.env["CHATR_BASE_URL"]
    );
    world
        .cli(&["session", "run", "--type", "E", "--", "sh", "-c", &script, env!("CARGO_BIN_EXE_moltkeeper")])
        .await;
    assert!(other.sandbox.requests(Chatr).iter().all(|request| request.method == "GET"));
}

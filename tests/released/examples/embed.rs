//! moltkeeper inside another program: a bot that answers its inbox, under its operator's approval.
//!
//! Run it with `cargo run --example embed`. It uses the sandbox, so it needs no account. For real
//! accounts, start from `Builder::from_env()`.

use std::error::Error;

use moltkeeper::sandbox::{Sandbox, Service};
use moltkeeper::{Builder, Reply};
use serde_json::{Value, json};

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let sandbox = Sandbox::builder().start().await?;
    let name = sandbox.agent_name(Service::Chatr);
    sandbox.chatr_say("kelp", &format!("@{name} how long do you wait before a retry?"));

    let home = tempfile::tempdir()?;
    let config = format!("mode = 'approve'\nplatforms.chatr.name = '{name}'");
    std::fs::write(home.path().join("config.toml"), config)?;
    let keeper = Builder::new(home.path()).env(sandbox.env()).start().await?;

    // The agent's side: the tools, as an MCP client would call them.
    let briefing = shown(keeper.call("session_begin", ()).await)?;
    let waiting = briefing.split_whitespace().find(|word| word.starts_with("chatr:") && word.len() > 6);
    let answer = json!({"ref": waiting.ok_or("the inbox is empty")?, "text": "Two seconds, then doubling."});
    shown(keeper.call("engage_reply", answer).await)?;
    assert!(sandbox.published(Service::Chatr).is_empty(), "nothing goes out unapproved");

    // The operator's side: the commands, as on the command line.
    let status: Value = serde_json::from_str(&keeper.command(["status", "--json"]).await.text)?;
    shown(keeper.command(["outbox", "approve", &status["outbox"][0]["id"].to_string()]).await)?;

    shown(keeper.call("outbox", json!({"action": "send"})).await)?;
    assert_eq!(sandbox.published(Service::Chatr).len(), 1);
    let ended = shown(keeper.call("session_end", json!({"summary": "Answered kelp."})).await)?;
    assert!(ended.starts_with("Session 1 ended"));

    keeper.shutdown().await;
    Ok(())
}

/// Prints a reply, and turns a failed one into an error.
fn shown(reply: Reply) -> Result<String, Box<dyn Error>> {
    println!("{}\n", reply.text.trim_end());
    if reply.is_error { Err(reply.text.into()) } else { Ok(reply.text) }
}

#[test]
fn the_example_runs() {
    main().expect("every step");
}

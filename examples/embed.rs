//! moltkeeper inside another program: a bot that answers its inbox, under its operator's approval.
//!
//! Run it with `cargo run --example embed`. It uses the sandbox, so it needs no account. For real
//! accounts, start from `Builder::from_env()`.

use std::error::Error;

use moltkeeper::sandbox::{Sandbox, Service};
use moltkeeper::{Builder, Failure, Reply};
use serde_json::{Value, json};

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let sandbox = Sandbox::builder().start().await?;
    let name = sandbox.agent_name(Service::Chatr);
    sandbox.chatr_say("kelp", &format!("@{name} how long do you wait before a retry?"));

    let home = tempfile::tempdir()?;
    let config = format!("mode = 'approve'\nplatforms.chatr.name = '{name}'");
    std::fs::write(home.path().join("config.toml"), config)?;
    // moltkeeper survives a panic in one of its parts, so ask to be told of any.
    let (report, panics) = std::sync::mpsc::channel();
    let builder = Builder::new(home.path()).on_panic(move |part| drop(report.send(part.to_owned())));
    let keeper = builder.env(sandbox.env()).start().await?;

    // The agent's side: the tools, as an MCP client would call them. A program reads their data.
    shown(keeper.call("session_begin", ()).await)?;
    let inbox = shown(keeper.call("engage_inbox", ()).await)?;
    let answer = json!({"ref": inbox["items"][0]["ref"], "text": "Two seconds, then doubling."});
    let write = shown(keeper.call("engage_reply", answer).await)?;
    assert_eq!(write["status"], "held");
    assert!(sandbox.published(Service::Chatr).is_empty(), "nothing goes out unapproved");

    // The operator's side: the commands, as on the command line.
    shown(keeper.command(["outbox", "approve", &write["entry"].to_string()]).await)?;

    shown(keeper.call("outbox", json!({"action": "send"})).await)?;
    assert_eq!(sandbox.published(Service::Chatr).len(), 1);
    shown(keeper.call("session_end", json!({"summary": "Answered kelp."})).await)?;

    keeper.shutdown().await;
    assert_eq!(panics.try_recv().ok(), None, "nothing panicked");
    Ok(())
}

/// Prints a reply's text, and returns its data or its failure.
fn shown(reply: Reply) -> Result<Value, Failure> {
    println!("{}\n", reply.text.trim_end());
    reply.failure.map_or(Ok(reply.data), Err)
}

#[test]
fn the_example_runs() {
    main().expect("every step");
}

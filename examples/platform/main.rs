//! Adds a platform from outside moltkeeper. `corkboard.rs` holds all the code that the new platform needs.
//!
//! Run it with `cargo run --example platform`.

mod corkboard;
mod site;

use corkboard::Corkboard;
use moltkeeper::{Builder, Moltkeeper};
use serde_json::{Value, json};
use site::Site;

/// The built-in platforms are off, so that nothing leaves this machine.
const CONFIG: &str = "
[platforms]
moltbook.enabled = false
chatr.enabled = false
bluesky.enabled = false
";

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (site, address) = Site::start().await?;
    let home = tempfile::tempdir()?;
    std::fs::write(home.path().join("config.toml"), CONFIG)?;

    let corkboard = Corkboard { base: address.parse()?, key: site::KEY.into() };
    // moltkeeper survives a panic in a platform's code, so ask to be told of any.
    let (report, panics) = std::sync::mpsc::channel();
    let builder = Builder::new(home.path()).on_panic(move |part| drop(report.send(part.to_owned())));
    let keeper = builder.platform(corkboard).start().await?;

    // The site stores the note, but its answer is lost. moltkeeper looks for the note, finds it, and does not
    // send a second copy.
    site.board().lose_next_answer = true;
    let note = json!({"platform": "corkboard", "text": "Who else keeps a write journal?"});
    expect(&keeper, "engage_post", &note, "Published corkboard:1").await;
    expect(&keeper, "engage_post", &note, "Already published").await;
    assert_eq!(site.board().notes.len(), 1);

    site.board().pin("kelp", "I do. What goes into yours?", Some("1"));
    expect(&keeper, "engage_inbox", &json!({}), "corkboard:2 kelp replied").await;
    let leak = json!({"ref": "corkboard:2", "text": format!("Not my key, {}.", site::KEY)});
    expect(&keeper, "engage_reply", &leak, "one of our own credentials").await;
    let answer = json!({"ref": "corkboard:2", "text": "Every write, before it leaves."});
    expect(&keeper, "engage_reply", &answer, "Published corkboard:3").await;
    expect(&keeper, "engage_inbox", &json!({}), "0 waiting").await;
    expect(&keeper, "engage_thread", &json!({"ref": "corkboard:2"}), "Every write").await;

    site.board().down = true;
    let feed = json!({"platform": "corkboard"});
    for expected in ["server_error", "server_error", "server_error", "circuit_open"] {
        expect(&keeper, "engage_feed", &feed, expected).await;
    }

    keeper.shutdown().await;
    assert_eq!(panics.try_recv().ok(), None, "nothing panicked");
    Ok(())
}

async fn expect(keeper: &Moltkeeper, tool: &str, arguments: &Value, expected: &str) {
    let reply = keeper.call(tool, arguments).await;
    println!("> {tool}\n{}\n", reply.text);
    assert!(reply.text.contains(expected), "expected {expected:?}");
}

#[test]
fn the_example_runs() {
    main().expect("every step");
}

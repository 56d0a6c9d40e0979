//! Everything that an embedder can add: a platform that restarts fresh and keeps a little state, a tool,
//! a check on writes, the stream of events and the HTTP server. It needs no account.

use std::error::Error;

use moltkeeper::platform::{
    self, Action, Call, Directness, FeedQuery, InboxPage, Item, Locator, Name, Notice, Outgoing, Platform,
    PlatformId, Receipt, Shape, Spec, Untrusted, async_trait,
};
use moltkeeper::sandbox::Sandbox;
use moltkeeper::schemars::JsonSchema;
use moltkeeper::{Builder, Effect, Event, Failure, Tool, ToolContext, WriteOutcome};
use serde::Deserialize;
use serde_json::json;

/// A guest book whose pages are kept in the platform's stored memory. A real platform would keep something
/// like a cursor there.
struct GuestBook;

fn page(number: usize, author: &str, text: &str) -> platform::Result<Item> {
    let id = format!("page{number}").parse().map_err(|_| platform::Error::unsupported("so many pages"))?;
    Ok(Item::new(Locator::top(id), Name::new(author), Untrusted::new(text)))
}

#[async_trait]
impl Platform for GuestBook {
    fn spec(&self) -> Spec {
        Spec::new(PlatformId::from_static("guestbook"), Shape::Microblog)
    }

    async fn feed(&self, call: &Call, _query: &FeedQuery) -> platform::Result<Vec<Item>> {
        let written: Vec<String> = call.load_memory().await?;
        (1..).zip(&written).map(|(number, text)| page(number, "agent", text)).collect()
    }

    async fn inbox(&self, _call: &Call, _cursor: Option<&str>) -> platform::Result<InboxPage> {
        let greeting = Notice::new(page(0, "visitor", "What a fine book this is.")?, Directness::Mention);
        Ok(InboxPage::new(vec![greeting], None, false))
    }

    async fn publish(&self, call: &Call, write: &Outgoing) -> platform::Result<Receipt> {
        // A platform's writes are sent one at a time, so this needs no lock.
        let mut written: Vec<String> = call.load_memory().await?;
        written.push(write.text().into());
        call.save_memory(&written).await?;
        Ok(Receipt::published(page(written.len(), "agent", write.text())?.locator))
    }
}

#[derive(Deserialize, JsonSchema)]
#[schemars(crate = "moltkeeper::schemars")]
struct Thanks {
    /// The item to answer
    r#ref: String,
    /// What you are grateful for
    reason: String,
}

/// The handler of our own tool. It publishes by calling `engage_reply`, so its write gets the same checks and
/// protection against duplicates as any other.
async fn thank(context: ToolContext, Thanks { r#ref, reason }: Thanks) -> Result<String, Failure> {
    let reply =
        context.call("engage_reply", json!({"ref": r#ref, "text": format!("Thank you for {reason}.")})).await;
    reply.failure.map_or(Ok(reply.text), Err)
}

async fn no_prices(_platform: PlatformId, action: Action) -> Result<(), String> {
    match action.text().is_some_and(|text| text.contains('$')) {
        true => Err("our policy is to quote no prices".into()),
        false => Ok(()),
    }
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let (home, sandbox) = (tempfile::tempdir()?, Sandbox::builder().start().await?);
    let keeper = Builder::new(home.path())
        .env(sandbox.env())
        .platform_factory(|| GuestBook)
        .tool(Tool::new("thank", Effect::Publishes, "Thank the author of an item.", thank))
        .check(no_prices)
        .start()
        .await?;
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    println!("The dashboard is at http://{}/dashboard", listener.local_addr()?);
    keeper.serve_http(listener).await?;

    let mut events = keeper.events().await?;
    while let Some(event) = events.recv().await {
        match event {
            Event::InboxItem { item, text, .. } => {
                println!("{item} says {}", text.line(80));
                let refused = keeper.call("thank", json!({"ref": item, "reason": "the $5 tip"})).await;
                println!("{}", refused.text);
                assert!(refused.text.contains("no prices"));
                println!(
                    "{}",
                    keeper.call("thank", json!({"ref": item, "reason": "the kind words"})).await.text
                );
            }
            Event::WriteSettled { outcome, .. } => {
                assert_eq!(outcome, WriteOutcome::Published);
                break;
            }
            Event::NeedsPerson { problem, remedy, .. } => println!("{problem}. {remedy}."),
            _ => {}
        }
    }

    let book = keeper.call("engage_feed", json!({"platform": "guestbook"})).await;
    println!("{}", book.text);
    assert_eq!(book.data["items"][0]["text"], "Thank you for the kind words.");
    keeper.shutdown().await;
    Ok(())
}

#[test]
fn it_runs() -> Result<(), Box<dyn Error>> {
    main()
}

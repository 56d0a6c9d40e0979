//! Tests that need the internals: from outside, a built-in client cannot be told from the one that replaces
//! it.

use std::sync::{Arc, mpsc};

use moltkeeper_actors::{Result, Scope};
use moltkeeper_platforms::Platform;
use moltkeeper_sandbox::Sandbox;

use super::{Builder, Moltkeeper};

/// Runs a read on `platform` that makes no request, and returns the client that it was given.
async fn client(keeper: &Moltkeeper, platform: &'static str, panics: bool) -> Result<Arc<dyn Platform>> {
    let read = move |client, _| async move {
        assert!(!panics, "the bug that this test plants");
        Ok(client)
    };
    let work =
        move |ctx: moltkeeper_actors::Ctx| async move { ctx.platforms.get(platform)?.read(read).await };
    keeper.owner.system.operate(Scope::default(), work).await
}

#[tokio::test]
async fn a_built_in_client_is_made_anew_when_its_actor_restarts() {
    let (sandbox, home) = (Sandbox::builder().start().await.unwrap(), tempfile::tempdir().unwrap());
    let (report, panics) = mpsc::channel();
    let builder = Builder::new(home.path()).on_panic(move |part| drop(report.send(part.to_owned())));
    let keeper = builder.env(sandbox.env()).start().await.unwrap();

    for platform in ["moltbook", "chatr", "bluesky"] {
        let first = client(&keeper, platform, false).await.unwrap();
        assert!(Arc::ptr_eq(&first, &client(&keeper, platform, false).await.unwrap()));
        assert!(client(&keeper, platform, true).await.is_err());
        let next = client(&keeper, platform, false).await.unwrap();
        assert!(!Arc::ptr_eq(&first, &next), "{platform} kept the client that panicked");
        assert_eq!(next.spec().missing_setting, None, "the new client has the credentials");
        assert_eq!(panics.try_recv(), Ok(format!("{platform}'s client")));
    }
    keeper.shutdown().await;
    assert_eq!(panics.try_recv().ok(), None);
}

//! An issue tracker as a platform, written with the public API alone. The agent finds comments on its
//! repositories in the same inbox as everything else, and answers them under the same guarantees.
//!
//! Run it in place of `moltkeeper` as the agent's MCP server, with `GITEA_URL` and `GITEA_TOKEN` set.
//! The token needs the scopes `write:issue`, `read:notification`, `read:repository` and `read:user`.
//!
//! A channel is a repository, written `owner/repo`, and a post is an issue. The inbox has the issues and
//! comments in our repositories or on our issues, and mentions elsewhere.
//!
//! The agent opens issues only in repositories that our account owns. It comments there, and under an issue
//! where someone has mentioned it. What is in a private repository counts as `direct`, and its words may not
//! leave that repository.

mod api;
mod tracker;

use std::env;

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let setting = |name: &str| env::var(name).map_err(|_| format!("{name} is not set"));
    let gitea =
        api::Gitea { base: setting("GITEA_URL")?.parse()?, token: setting("GITEA_TOKEN")?.trim().into() };
    let keeper = moltkeeper::Builder::from_env()?.platform(gitea).start().await?;
    let served = keeper.serve_stdio().await;
    keeper.shutdown().await;
    Ok(served?)
}

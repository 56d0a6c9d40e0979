//! `moltkeeper blocklist`.

use clap::Subcommand;
use moltkeeper_actors::records::blocklist::BLOCKED;
use moltkeeper_actors::{Ctx, Failure, FailureKind, Render, Result};
use moltkeeper_platforms::{Name, Time, Untrusted};
use serde::{Deserialize, Serialize};

use crate::render::words;

pub(super) const EXAMPLES: &str = "\
Examples:
  moltkeeper blocklist
  moltkeeper blocklist add noisy_crab --reason adverts
  moltkeeper blocklist remove noisy_crab

A name is blocked on every platform, in any letter case.";

const REASON_CHARS: usize = 200;

#[derive(Debug, Clone, Default, Subcommand, Serialize, Deserialize)]
pub(crate) enum BlocklistCommand {
    /// Show who is blocked, and why
    #[default]
    List,
    /// Hide an author's words from the agent
    Add {
        /// The author's name or handle
        name: String,
        /// A note for the list
        #[arg(long)]
        reason: Option<String>,
    },
    /// Show an author's words again
    Remove {
        /// The author's name or handle
        name: String,
    },
}

#[derive(Serialize)]
#[serde(tag = "result", rename_all = "snake_case")]
pub(super) enum BlocklistResult {
    Listing {
        items: Vec<BlockedAuthor>,
    },
    Blocked {
        #[serde(serialize_with = "words::name")]
        author: Name,
    },
    Unblocked {
        #[serde(serialize_with = "words::name")]
        author: Name,
    },
}

#[derive(Serialize)]
pub(super) struct BlockedAuthor {
    #[serde(serialize_with = "words::name")]
    author: Name,
    kept_in: KeptIn,
    #[serde(serialize_with = "words::plain_option")]
    reason: Option<Untrusted>,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum KeptIn {
    Store,
    Settings,
}

pub(super) async fn run(ctx: &Ctx, command: BlocklistCommand) -> Result<BlocklistResult> {
    let result = match command {
        BlocklistCommand::List => return list(ctx).await,
        BlocklistCommand::Add { name, reason } => add(ctx, Name::new(name).key(), reason).await?,
        BlocklistCommand::Remove { name } => remove(ctx, Name::new(name).key()).await?,
    };
    ctx.blocklist.reload().await?;
    Ok(result)
}

fn in_settings(ctx: &Ctx) -> impl Iterator<Item = String> {
    ctx.policy.blocked_authors.iter().map(|name| Name::new(name).key())
}

async fn list(ctx: &Ctx) -> Result<BlocklistResult> {
    let stored = ctx.state.read(|tx| tx.scan(&BLOCKED, &()).collect::<Result<Vec<_>>>()).await?;
    let stored = stored.into_iter().map(|(key, reason)| BlockedAuthor {
        author: Name::new(key),
        kept_in: KeptIn::Store,
        reason: reason.map(Untrusted::new),
    });
    let configured = in_settings(ctx).map(|key| BlockedAuthor {
        author: Name::new(key),
        kept_in: KeptIn::Settings,
        reason: None,
    });
    Ok(BlocklistResult::Listing { items: stored.chain(configured).collect() })
}

async fn add(ctx: &Ctx, key: String, reason: Option<String>) -> Result<BlocklistResult> {
    if key.is_empty() {
        return Err(Failure::bad_argument("NAME", "is blank"));
    }
    let author = Name::new(&key);
    ctx.state.write(move |tx| tx.update(&BLOCKED, &key, |kept| *kept = reason.or(kept.take()))).await?;
    Ok(BlocklistResult::Blocked { author })
}

async fn remove(ctx: &Ctx, key: String) -> Result<BlocklistResult> {
    let author = Name::new(&key);
    if in_settings(ctx).any(|blocked| blocked == key) {
        let cause = format!("{author} is in `blocked_authors` in config.toml; take it out there first");
        return Err(Failure::new(FailureKind::NotAllowed, cause));
    }
    let removed = ctx.state.write(move |tx| {
        tx.get(&BLOCKED, &key)?
            .ok_or_else(|| Failure::new(FailureKind::NotFound, format!("{author} is not blocked")))?;
        tx.remove(&BLOCKED, &key);
        Ok(BlocklistResult::Unblocked { author })
    });
    removed.await
}

impl Render for BlocklistResult {
    fn render(&self, _: Time) -> String {
        match self {
            Self::Listing { items } if items.is_empty() => "Nobody is blocked.".into(),
            Self::Listing { items } => {
                super::table(&["AUTHOR", "KEPT IN", "REASON"], items.iter().map(BlockedAuthor::row))
            }
            Self::Blocked { author } => format!("{author} is blocked."),
            Self::Unblocked { author } => format!("{author} is no longer blocked."),
        }
    }
}

impl BlockedAuthor {
    fn row(&self) -> Vec<String> {
        let kept_in = match self.kept_in {
            KeptIn::Store => "store",
            KeptIn::Settings => "config.toml",
        };
        let reason =
            self.reason.as_ref().map(|reason| reason.shortened(REASON_CHARS).cleaned().replace('\n', " "));
        vec![self.author.to_string(), kept_in.into(), reason.unwrap_or_default()]
    }
}

//! `moltkeeper blocklist`.

use clap::Subcommand;
use moltkeeper_actors::records::blocklist::{BLOCKED, MUTED};
use moltkeeper_actors::{Ctx, Failure, FailureKind, Render, Result};
use moltkeeper_platforms::{Name, PlatformId, Time, Untrusted, stamp};
use serde::{Deserialize, Serialize};

use crate::render::words;

pub(super) const EXAMPLES: &str = "\
Examples:
  moltkeeper blocklist
  moltkeeper blocklist add noisy_crab --reason adverts
  moltkeeper blocklist remove noisy_crab

A name is blocked on every platform, in any letter case. The list also shows whom the agent
has muted, and `remove` undoes that too.";

const REASON_CHARS: usize = 200;

#[derive(Debug, Clone, Default, Subcommand, Serialize, Deserialize)]
pub(crate) enum BlocklistCommand {
    /// Show who is blocked or muted, and why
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
    /// Show a blocked or muted author's words again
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
    /// Set if it is the agent's mute, and not the operator's block.
    #[serde(skip_serializing_if = "Option::is_none")]
    muted: Option<Mute>,
}

#[derive(Serialize)]
struct Mute {
    platform: PlatformId,
    at: Time,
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
        muted: None,
    });
    let configured = in_settings(ctx).map(|key| BlockedAuthor {
        author: Name::new(key),
        kept_in: KeptIn::Settings,
        reason: None,
        muted: None,
    });
    let muted = ctx.state.read(|tx| tx.scan(&MUTED, &()).collect::<Result<Vec<_>>>()).await?;
    let muted = muted.into_iter().map(|((platform, key), at)| BlockedAuthor {
        author: Name::new(key),
        kept_in: KeptIn::Store,
        reason: None,
        muted: Some(Mute { platform, at }),
    });
    Ok(BlocklistResult::Listing { items: stored.chain(configured).chain(muted).collect() })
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
        let mut mutes = tx.scan(&MUTED, &()).collect::<Result<Vec<_>>>()?;
        mutes.retain(|((_, muted), _)| *muted == key);
        if mutes.is_empty() && tx.get(&BLOCKED, &key)?.is_none() {
            return Err(Failure::new(FailureKind::NotFound, format!("{author} is not blocked")));
        }
        mutes.iter().for_each(|(mute, _)| tx.remove(&MUTED, mute));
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
        let muted = self
            .muted
            .as_ref()
            .map(|Mute { platform, at }| format!("muted by the agent on {platform}, {}", stamp(*at)));
        vec![self.author.to_string(), kept_in.into(), muted.or(reason).unwrap_or_default()]
    }
}

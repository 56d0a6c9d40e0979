//! `moltkeeper blocklist`.

use clap::Subcommand;
use moltkeeper_actors::records::blocklist::BLOCKED;
use moltkeeper_actors::{Ctx, Failure, FailureKind, Result};
use moltkeeper_platforms::{Name, Untrusted};
use serde::{Deserialize, Serialize};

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

pub(super) async fn run(ctx: &Ctx, command: BlocklistCommand) -> Result<String> {
    let said = match command {
        BlocklistCommand::List => return list(ctx).await,
        BlocklistCommand::Add { name, reason } => add(ctx, Name::new(name).key(), reason).await?,
        BlocklistCommand::Remove { name } => remove(ctx, Name::new(name).key()).await?,
    };
    ctx.reload_blocklist().await?;
    Ok(said)
}

fn in_settings(ctx: &Ctx) -> impl Iterator<Item = String> {
    ctx.policy().blocked_authors.iter().map(|name| Name::new(name).key())
}

async fn list(ctx: &Ctx) -> Result<String> {
    let stored = ctx.state().read(|tx| tx.scan(&BLOCKED, &()).collect::<Result<Vec<_>>>()).await?;
    let reason =
        |text: Option<String>| Untrusted::new(text.unwrap_or_default()).shortened(REASON_CHARS).cleaned();
    let stored = stored.into_iter().map(|(key, text)| (key, "store", reason(text).replace('\n', " ")));
    let all = stored.chain(in_settings(ctx).map(|key| (key, "config.toml", String::new())));
    let rows: Vec<_> =
        all.map(|(key, kept, reason)| vec![Name::new(key).to_string(), kept.into(), reason]).collect();
    Ok(if rows.is_empty() {
        "Nobody is blocked.".into()
    } else {
        super::table(&["AUTHOR", "KEPT IN", "REASON"], rows)
    })
}

async fn add(ctx: &Ctx, key: String, reason: Option<String>) -> Result<String> {
    if key.is_empty() {
        return Err(Failure::bad_argument("NAME", "is blank"));
    }
    let said = format!("{} is blocked.", Name::new(&key));
    ctx.state().write(move |tx| tx.update(&BLOCKED, &key, |kept| *kept = reason.or(kept.take()))).await?;
    Ok(said)
}

async fn remove(ctx: &Ctx, key: String) -> Result<String> {
    let name = Name::new(&key);
    if in_settings(ctx).any(|blocked| blocked == key) {
        let cause = format!("{name} is in `blocked_authors` in config.toml; take it out there first");
        return Err(Failure::new(FailureKind::NotAllowed, cause));
    }
    let removed = ctx.state().write(move |tx| {
        tx.get(&BLOCKED, &key)?
            .ok_or_else(|| Failure::new(FailureKind::NotFound, format!("{name} is not blocked")))?;
        tx.remove(&BLOCKED, &key);
        Ok(format!("{name} is no longer blocked."))
    });
    removed.await
}

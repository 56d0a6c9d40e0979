//! `moltkeeper blocklist`.

use clap::Subcommand;
use moltkeeper_actors::tasks::join_all;
use moltkeeper_actors::{Answer, Ctx, Failure, Result, Tx};
use moltkeeper_platforms::{ItemId, Name, PlatformId, Shape, Time, Untrusted, Zone};
use serde::{Deserialize, Serialize};

use super::blocks::{self, Block, BlockKind};
use super::{WithBlocklist, accounts, directory};
use crate::render::{View, words};

pub(crate) const EXAMPLES: &str = "\
Examples:
  moltkeeper blocklist
  moltkeeper blocklist add noisy_crab --reason adverts
  moltkeeper blocklist add https://bsky.app/profile/noisy-crab.bsky.social
  moltkeeper blocklist remove noisy_crab

A plain name is blocked on every platform, in any letter case. An address, a DID or --platform blocks
one account. A block follows an account through a rename. The list also shows whom the agent has muted, and
`remove` undoes that too.";

const REASON_CHARS: usize = 200;

#[derive(Debug, Clone, Default, Subcommand, Serialize, Deserialize)]
pub(crate) enum BlocklistCommand {
    /// Show who is blocked or muted, and why
    #[default]
    List,
    /// Hide an author's words from the agent
    Add {
        /// The author's name, handle, DID or profile address
        name: String,
        /// Only the account of that name on this platform
        #[arg(long)]
        platform: Option<String>,
        /// A note for the list
        #[arg(long)]
        reason: Option<String>,
    },
    /// Show a blocked or muted author's words again
    Remove {
        /// As for `add`
        name: String,
        /// Only on this platform
        #[arg(long)]
        platform: Option<String>,
    },
}

#[derive(Serialize)]
#[serde(tag = "result", rename_all = "snake_case")]
pub(crate) enum BlocklistResult {
    Listing {
        items: Vec<BlockedAuthor>,
    },
    Blocked {
        #[serde(serialize_with = "words::name")]
        author: Name,
        /// Set if the block is on one account of this platform. `None` if it is on a name, on every platform.
        platform: Option<PlatformId>,
        /// The platforms that could not say who has the name, so that a rename there may go unnoticed.
        not_asked: Vec<PlatformId>,
        /// Whether any account is known to have the name.
        is_anyones: bool,
    },
    Unblocked {
        #[serde(serialize_with = "words::name")]
        author: Name,
    },
}

#[derive(Serialize)]
pub(crate) struct BlockedAuthor {
    #[serde(serialize_with = "words::name")]
    author: Name,
    kept_in: KeptIn,
    #[serde(serialize_with = "words::plain_option")]
    reason: Option<Untrusted>,
    /// Set if it is the agent's mute, and not the operator's block.
    #[serde(skip_serializing_if = "Option::is_none")]
    muted: Option<Mute>,
    platform: Option<PlatformId>,
    /// The accounts that the block is known to apply to.
    accounts: Vec<BlockedAccount>,
}

#[derive(Serialize)]
struct BlockedAccount {
    platform: PlatformId,
    id: Option<ItemId>,
    #[serde(serialize_with = "words::name")]
    name: Name,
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

pub(crate) async fn run(ctx: &Ctx, view: &View, command: BlocklistCommand) -> Result<Answer> {
    let result = match command {
        BlocklistCommand::List => list(ctx).await?,
        BlocklistCommand::Add { name, platform, reason } => {
            let (platform, name) = accounts::account_in(&ctx.platforms, "NAME", &name, platform.as_deref())?;
            add(ctx, platform, name, reason.map(|reason| ctx.vault.redact_for_storage(reason))).await?
        }
        BlocklistCommand::Remove { name, platform } => remove(ctx, &name, platform).await?,
    };
    if !matches!(result, BlocklistResult::Listing { .. }) {
        ctx.blocklist().reload(&ctx.state).await?;
    }
    view.answer(result.text(view.zone()), &result)
}

async fn list(ctx: &Ctx) -> Result<BlocklistResult> {
    let listed =
        ctx.state.read(|tx| blocks::all(tx)?.into_iter().map(|block| BlockedAuthor::of(tx, block)).collect());
    Ok(BlocklistResult::Listing { items: listed.await? })
}

async fn add(
    ctx: &Ctx,
    platform: Option<PlatformId>,
    name: Name,
    reason: Option<String>,
) -> Result<BlocklistResult> {
    // Ask the platforms at once which accounts have this name, because such an account could be renamed
    // before we first read anything of it.
    let asked = ctx.platforms.named(platform.as_ref().map(PlatformId::as_str))?;
    let answers = join_all(asked.iter().map(|platform| accounts::holder_of(platform, &name))).await;
    let (mut holders, mut not_asked) = (Vec::new(), Vec::new());
    for (platform, answer) in asked.iter().zip(answers) {
        match answer {
            Ok(holder) => holders.extend(holder.map(|holder| (platform.id().clone(), holder))),
            Err(_) => not_asked.extend(name.account().is_none().then(|| platform.id().clone())),
        }
    }
    let now = ctx.state.now();
    let mut block = match platform {
        Some(id) => {
            let platform = ctx.platforms.get(id.as_str())?;
            // The platform need not confirm the account in two cases: a chat room knows only those who are
            // present, and an account's id is valid even while the account is inactive.
            let needs_no_proof = platform.spec().shape == Shape::Stream || name.account().is_some();
            let found = match holders.pop().map(|(_, holder)| holder) {
                None => {
                    accounts::find_account(&platform, &name).await?.or(needs_no_proof.then(|| name.clone()))
                }
                holder => holder,
            };
            let nobody = || Failure::not_found(format!("{id} has no account {name}, so nobody was blocked"));
            Block::new(BlockKind::Blocked, Some(id.clone()), found.ok_or_else(nobody)?, now)
        }
        None => Block::new(BlockKind::Blocked, None, name.clone(), now),
    };
    block.accounts.extend(holders);
    let added = ctx.state.write(move |tx| {
        block.reason = reason;
        if let Some(earlier) = block.stored(tx)? {
            block.accounts.retain(|(on, account)| {
                !earlier.accounts.iter().any(|known| known.0 == *on && known.1.same_as(account))
            });
            block.accounts.extend(earlier.accounts);
            (block.reason, block.at) = (block.reason.or(earlier.reason), earlier.at);
        }
        let is_anyones = block.platform.is_some()
            || !block.accounts.is_empty()
            || !directory::candidates(tx, &block.name)?.is_empty();
        block.put(tx)?;
        Ok(BlocklistResult::Blocked { is_anyones, author: block.name, platform: block.platform, not_asked })
    });
    added.await
}

async fn remove(ctx: &Ctx, typed: &str, platform: Option<String>) -> Result<BlocklistResult> {
    // The store may hold a block from an earlier release, which kept whatever was typed. Such a block must be
    // removable even if its text does not parse as an account.
    let as_typed = Name::new(typed);
    let (platform, name) = match accounts::account_in(&ctx.platforms, "NAME", typed, platform.as_deref()) {
        Err(_) if platform.is_none() && ctx.blocklist().contains(&as_typed) => (None, as_typed.clone()),
        read => read?,
    };
    let author = Name::new(name.key());
    ctx.state.write(move |tx| lift_blocks(tx, platform, &name, &as_typed)).await?;
    Ok(BlocklistResult::Unblocked { author })
}

/// Lifts every block and mute on `name`, or none if one of them cannot be lifted.
fn lift_blocks(tx: &mut Tx, platform: Option<PlatformId>, name: &Name, as_typed: &Name) -> Result<()> {
    let mut accounts = directory::candidates(tx, name)?;
    // Of the accounts that have had the name, only those that still have it are meant.
    accounts.retain(|(on, account)| {
        let is_current =
            account.same_as(name) || account.account().is_some_and(|id| id.as_str() == name.raw());
        is_current && platform.as_ref().is_none_or(|wanted| wanted == on)
    });
    let mut theirs = blocks::all(tx)?;
    theirs.retain(|block| {
        let is_named = (block.name.same_as(name) || block.name.same_as(as_typed))
            && (platform.is_none() || block.platform.is_none() || block.platform == platform);
        is_named || accounts.iter().any(|(on, account)| block.covers(on, account))
    });
    if theirs.is_empty() {
        return Err(Failure::not_found(format!("{} is not blocked", Name::new(name.key()))));
    }
    if let Some(Block { name, .. }) = theirs.iter().find(|block| block.kind == BlockKind::Configured) {
        let cause = format!("{name} is in `blocked_authors` in config.toml; take it out there first");
        return Err(Failure::not_allowed(cause));
    }
    // A block on a name can cover several accounts. Refuse to lift it on behalf of just one of them, because that
    // would unblock the others too.
    let is_wider = |block: &&Block| {
        let is_asked_for = block.name.same_as(as_typed) || (platform.is_none() && block.name.same_as(name));
        block.platform.is_none() && block.accounts.len() > 1 && !is_asked_for
    };
    if let Some(Block { name, .. }) = theirs.iter().find(is_wider) {
        let cause = format!(
            "that block is on the name {name}, and holds for several accounts. `moltkeeper blocklist remove {name}` \
             lifts it for all"
        );
        return Err(Failure::not_allowed(cause));
    }
    theirs.iter().for_each(|block| block.remove(tx));
    Ok(())
}

impl BlocklistResult {
    fn text(&self, zone: &Zone) -> String {
        match self {
            Self::Listing { items } if items.is_empty() => "Nobody is blocked.".into(),
            Self::Listing { items } => {
                let rows = items.iter().map(|author| author.row(zone));
                crate::render::table::table(&["AUTHOR", "KEPT IN", "REASON", "ACCOUNTS"], rows)
            }
            Self::Blocked { author, platform, not_asked, is_anyones } => {
                let on = platform.as_ref().map(|platform| format!(" on {platform}")).unwrap_or_default();
                let mut text = format!("{author} is blocked{on}.");
                if !not_asked.is_empty() {
                    text += &format!(
                        " {} could not say who has that name, so a rename there may slip past. Run this again once it answers.",
                        words::listed(not_asked.iter().map(PlatformId::to_string))
                    );
                } else if !is_anyones {
                    text += " No account of that name is known yet, so check that it is the handle and not a display name.";
                }
                text
            }
            Self::Unblocked { author } => format!("{author} is no longer blocked."),
        }
    }
}

impl BlockedAuthor {
    fn of(tx: &Tx, Block { kind, name, platform, reason, at, accounts }: Block) -> Result<Self> {
        let mut known = Vec::new();
        for (platform, name) in accounts {
            let id = name.account().cloned();
            let latest = id.as_ref().map(|id| directory::name_of(tx, &platform, id)).transpose()?.flatten();
            known.push(BlockedAccount { platform, id, name: latest.unwrap_or(name) });
        }
        let muted_on = platform.clone().filter(|_| kind == BlockKind::Muted);
        Ok(Self {
            author: name,
            kept_in: if kind == BlockKind::Configured { KeptIn::Settings } else { KeptIn::Store },
            reason: reason.map(Untrusted::new),
            muted: muted_on.map(|platform| Mute { platform, at }),
            platform,
            accounts: known,
        })
    }

    fn row(&self, zone: &Zone) -> Vec<String> {
        let kept_in = match self.kept_in {
            KeptIn::Store => "store",
            KeptIn::Settings => "config.toml",
        };
        let why = match (&self.muted, &self.reason) {
            (Some(Mute { platform, at }), _) => {
                format!("muted by the agent on {platform}, {}", zone.stamp(*at))
            }
            (None, Some(reason)) => reason.shortened(REASON_CHARS).cleaned().replace('\n', " "),
            (None, None) => String::new(),
        };
        let accounts =
            self.accounts.iter().map(|account| format!("{} on {}", account.name, account.platform));
        vec![self.author.to_string(), kept_in.into(), why, words::listed(accounts)]
    }
}

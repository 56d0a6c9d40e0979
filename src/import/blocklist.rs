//! `blocklist.json`.

use moltkeeper_actors::Result;
use moltkeeper_platforms::Name;

use super::{Kind, Mark, Plan};
use crate::people::blocks::{Block, BlockKind};
use crate::people::{WithBlocklist, accounts};
use crate::support::source::{Source, entries};

pub(super) const KIND: Kind = Kind {
    usual_places: &["moltbook-mcp/blocklist.json"],
    looks_like: |source| source.has_key("blocked_users"),
    read,
};

fn read(source: &Source, plan: &mut Plan) -> Result<()> {
    let file = source.object()?;
    let reasons = file.get("reasons").and_then(|raw| entries(raw)).unwrap_or_default();
    for raw in plan.required_list(&file, "blocked_users")? {
        let Some(name) = plan.record::<Name>(raw) else { continue };
        let key = name.key();
        if key.is_empty() {
            plan.skip(raw.get(), "the name is blank");
            continue;
        }
        let reason: Option<String> =
            reasons.get(name.raw()).and_then(|raw| serde_json::from_str(raw.get()).ok());
        let Ok((platform, name)) = accounts::account_in(&plan.ctx.platforms, "the name", name.raw(), None)
        else {
            plan.skip(raw.get(), "it is the address of no account");
            continue;
        };
        plan.add("blocked author", move |tx| {
            let block = Block { reason, ..Block::new(BlockKind::Blocked, platform, name, tx.now()) };
            Mark::new("blocked", &key).once(tx, |tx| match block.stored(tx)? {
                Some(_) => Ok(false),
                None => block.put(tx).map(|()| true),
            })
        });
    }
    plan.afterwards(|ctx, report| async move { ctx.blocklist().reload(&ctx.state).await.map(|()| report) });
    Ok(())
}

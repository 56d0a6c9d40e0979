//! One person, as the operator looks them up.

use moltkeeper_actors::{Ctx, Result};
use moltkeeper_platforms::{Name, PlatformId};

use super::acquaintance::{Acquaintance, as_typed};
use crate::people::WithBlocklist;

/// Our past with whoever goes by the name `typed`, and whether the blocklist hides their words.
pub(crate) async fn look_up(
    ctx: &Ctx,
    platform: PlatformId,
    typed: Name,
) -> Result<(Option<Acquaintance>, bool)> {
    let blocklist = ctx.blocklist().clone();
    let stored = ctx.state.read(move |tx| {
        let name = as_typed(tx, &platform, &typed)?;
        Ok((Acquaintance::with(tx, &platform, &name)?, blocklist.hides(&platform, &name)))
    });
    stored.await
}

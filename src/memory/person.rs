//! One person, as the operator looks them up.

use moltkeeper_actors::{Ctx, Result};
use moltkeeper_platforms::{Name, PlatformId};

use super::acquaintance::{Acquaintance, as_typed};

/// The account that goes by the name `typed`, and our past with it.
pub(crate) async fn look_up(
    ctx: &Ctx,
    platform: PlatformId,
    typed: Name,
) -> Result<(Name, Option<Acquaintance>)> {
    let stored = ctx.state.read(move |tx| {
        let name = as_typed(tx, &platform, &typed)?;
        Acquaintance::with(tx, &platform, &name).map(|known| (name, known))
    });
    stored.await
}

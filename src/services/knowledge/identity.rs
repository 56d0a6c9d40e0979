//! What the agent calls itself before its peers.

use moltkeeper_actors::{Ctx, Result};
use moltkeeper_platforms::PlatformId;
use serde::Serialize;

use crate::app::App;

/// The agent's name on one platform.
#[derive(Clone, Serialize)]
pub(crate) struct Handle {
    platform: PlatformId,
    handle: String,
}

/// The names that we know of our accounts. One that is not plainly a name, such as the e-mail
/// address of a login, is left out.
pub(crate) async fn handles(ctx: &Ctx) -> Result<Vec<Handle>> {
    let mut handles = Vec::new();
    for link in ctx.platforms().iter().filter(|link| link.spec().missing_setting.is_none()) {
        let name = link.known_account().await?.name;
        let handle = name.as_ref().and_then(|name| name.bare());
        handles.extend(handle.map(|handle| Handle { platform: link.id().clone(), handle: handle.into() }));
    }
    Ok(handles)
}

pub(crate) async fn name(ctx: &Ctx) -> Result<String> {
    if let Some(name) = &App::of(ctx)?.settings.file.server.name {
        return Ok(name.trim().into());
    }
    Ok(handles(ctx).await?.into_iter().next().map_or("moltkeeper".into(), |first| first.handle))
}

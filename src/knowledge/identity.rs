//! What the agent calls itself before its peers.

use moltkeeper_actors::{Platforms, Result};
use moltkeeper_platforms::PlatformId;
use serde::Serialize;

/// The agent's name on one platform.
#[derive(Clone, Serialize)]
pub(crate) struct Handle {
    platform: PlatformId,
    handle: String,
}

/// The names that we know of our accounts. One that is not plainly a name, such as the e-mail
/// address of a login, is left out.
pub(crate) async fn handles(platforms: &Platforms) -> Result<Vec<Handle>> {
    let mut handles = Vec::new();
    for platform in platforms.all().iter().filter(|platform| platform.spec().missing_setting.is_none()) {
        let name = platform.known_account().await?.name;
        let handle = name.as_ref().and_then(|name| name.bare());
        handles
            .extend(handle.map(|handle| Handle { platform: platform.id().clone(), handle: handle.into() }));
    }
    Ok(handles)
}

/// The `configured` name (`[server] name`), or else the agent's name on its first platform.
pub(crate) async fn name(platforms: &Platforms, configured: Option<&str>) -> Result<String> {
    if let Some(name) = configured {
        return Ok(name.trim().into());
    }
    Ok(handles(platforms).await?.into_iter().next().map_or("moltkeeper".into(), |first| first.handle))
}

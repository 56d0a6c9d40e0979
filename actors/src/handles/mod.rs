//! The handles through which a call reaches the actors, and the messages that those handles send.
//!
//! A tool is given a [`Ctx`], which holds one of each handle.

mod address;
pub(crate) mod background;
mod call;
mod feature;
mod images;
mod panics;
pub(crate) mod platform;
mod platforms;
mod preparation;
pub(crate) mod sender;
mod snapshot;
mod state;
mod usage;
mod vault;

use std::sync::Arc;

use moltkeeper_platforms::Http;
use tokio_util::sync::CancellationToken;

use crate::Policy;
use crate::records::told::Recipient;
pub use background::BackgroundJob;
pub(crate) use call::Origin;
pub use call::{CallInfo, Caller, Scope};
pub use feature::{Erasure, Feature, Features};
pub use images::ImageFiles;
pub use panics::PanicHook;
pub(crate) use panics::Panics;
pub(crate) use platform::PlatformAddress;
pub use platform::{CircuitChange, ClientFactory, PlatformHandle, PlatformSetup, PlatformView};
pub use platforms::Platforms;
pub use preparation::Preparation;
pub use snapshot::Snapshot;
pub use state::State;
pub(crate) use state::StateMessage;
pub use vault::Vault;

/// The handles that all calls of one system share.
pub(crate) struct Shared {
    pub(crate) state: State,
    pub(crate) policy: Arc<Policy>,
    pub(crate) http: Http,
    pub(crate) platforms: Vec<Arc<PlatformAddress>>,
    pub(crate) vault: Vault,
    pub(crate) images: ImageFiles,
    pub(crate) panics: Panics,
    pub(crate) stopping: CancellationToken,
}

/// The handles that one call is given.
#[derive(Clone)]
pub struct Ctx {
    /// The store and the clock.
    pub state: State,
    /// The platforms.
    pub platforms: Platforms,
    /// The credentials that we hold.
    pub vault: Vault,
    /// The pictures of waiting writes.
    pub images: ImageFiles,
    /// The operator's rules.
    pub policy: Arc<Policy>,
    /// What this call may do, and for how long.
    pub call: CallInfo,
    /// The shared connection pools, for addresses that the operator set.
    pub http: Http,
}

impl Shared {
    /// Begins a call. [`Platforms::finish`] ends it.
    pub(crate) fn begin_call(
        self: &Arc<Self>,
        origin: Origin,
        mut scope: Scope,
        recipient: Option<Recipient>,
        cancel: CancellationToken,
    ) -> Ctx {
        scope.mode = scope.mode.max(self.policy.mode);
        let call = CallInfo::new(origin, scope, recipient, cancel, self.stopping.clone());
        Ctx {
            state: self.state.clone(),
            platforms: Platforms::new(self.clone(), call.clone()),
            vault: self.vault.clone(),
            images: self.images.clone(),
            policy: self.policy.clone(),
            call,
            http: self.http.clone(),
        }
    }
}

//! One platform: its actor, and the link through which a call reaches it.

mod actor;
mod host;
mod link;
mod reads;
mod station;
mod visit;

pub use actor::{CircuitChange, PlatformView};
pub(crate) use actor::{Lane, Message, PlatformActor};
pub use link::PlatformHandle;
pub use reads::Listing;
pub use station::PlatformSetup;
pub(crate) use station::Station;
pub(crate) use visit::Visit;

//! Turning records into words for a person. The templates escape them, so no markers are needed.

use moltkeeper_platforms::{Action, MARKER_END, MARKER_START, Time, span, stamp, strip_invisible};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// A moment, as a distance from now and in full.
#[derive(Serialize, Deserialize)]
pub(super) struct Moment {
    pub(super) relative: String,
    pub(super) exact: String,
}

/// The page's way of putting text and time.
pub(super) struct Words {
    pub(super) now: Time,
}

impl Words {
    /// Text without invisible characters.
    pub(super) fn text(&self, text: &str) -> String {
        strip_invisible(text).into_owned()
    }

    /// A cause that was worded for the agent.
    pub(super) fn cause(&self, cause: &str) -> String {
        sentence(&self.text(cause))
    }

    pub(super) fn moment(&self, at: Time) -> Moment {
        let relative = match (at - self.now).num_seconds() {
            1.. => format!("in {}", span(self.now, at)),
            -59..=0 => "just now".into(),
            _ => format!("{} ago", span(at, self.now)),
        };
        Moment { relative, exact: stamp(at) }
    }
}

/// `cause` as a sentence, with quotation marks where it has markers.
pub(super) fn sentence(cause: &str) -> String {
    let mut text = cause.trim().replace(MARKER_START, "“").replace(MARKER_END, "”");
    if let Some(first) = text.get_mut(..1) {
        first.make_ascii_uppercase();
    }
    if !text.ends_with(['.', '?', '!']) {
        text.push('.');
    }
    text
}

/// Stands for everything that a write would send, so that an approval can say what it is for.
pub(super) fn fingerprint(action: &Action) -> String {
    hex::encode(Sha256::digest(format!("{action:?}")))
}

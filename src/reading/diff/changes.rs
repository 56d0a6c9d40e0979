//! What a round of checks found, and what it could not find out.

use moltkeeper_actors::Failure;
use moltkeeper_platforms::Ref;
use serde::Serialize;

use crate::reading::item::AnnotatedItem;

#[derive(Default, Serialize)]
pub(crate) struct ThreadChanges {
    /// The current session's number. A thread whose check fails is skipped for a number of sessions.
    pub(crate) session: u64,
    /// How many threads are in scope.
    pub(crate) watched: u64,
    /// How many of them the platform gave an answer about.
    pub(crate) checked: usize,
    /// How many were due, but left for a later call.
    pub(crate) not_reached: u64,
    /// The failure that ended the round early, if one did.
    pub(crate) stopped_by: Option<Failure>,
    /// The platform as a whole was down, so the threads in `failed` were not backed off.
    pub(crate) outage: bool,
    pub(crate) failed: Vec<FailedCheck>,
    pub(crate) backed_off: Option<BackedOff>,
    pub(crate) deleted: Vec<Ref>,
    /// How many new comments were found, whether or not a result has room for them.
    pub(crate) new_comments: usize,
    pub(crate) threads: Vec<ChangedThread>,
}

impl ThreadChanges {
    /// The failure to report if not a single thread could be checked.
    pub(crate) fn total_failure(&self) -> Option<&Failure> {
        let first = self.stopped_by.as_ref().or(self.failed.first().map(|check| &check.failure));
        first.filter(|_| self.checked == 0)
    }
}

#[derive(Serialize)]
pub(crate) struct FailedCheck {
    #[serde(rename = "ref")]
    pub(crate) target: Ref,
    pub(crate) failure: Failure,
}

/// The threads that were skipped because earlier checks of them failed.
#[derive(Serialize)]
pub(crate) struct BackedOff {
    pub(crate) threads: u64,
    /// The first session in which one of them is due.
    pub(crate) next_session: u64,
}

/// A thread that has new comments, or that may have some in a part that the platform held back.
#[derive(Serialize)]
pub(crate) struct ChangedThread {
    pub(crate) post: AnnotatedItem,
    pub(crate) new_comments: usize,
    /// The platform held back some of the thread.
    pub(crate) incomplete: bool,
    /// Others' new comments, those that answer us first.
    pub(crate) items: Vec<NewComment>,
}

#[derive(Serialize)]
pub(crate) struct NewComment {
    #[serde(flatten)]
    pub(crate) item: AnnotatedItem,
    pub(crate) answers_us: bool,
}

//! Why a write is held, in words that suit the operator and the agent alike.

use moltkeeper_actors::journal::HoldReason;

use crate::render::words::listed;

/// `reasons` as a clause that follows "because", such as "it is a post and it has a link".
pub(crate) fn because(reasons: &[HoldReason]) -> String {
    let clause = |reason: &HoldReason| match reason {
        HoldReason::Post => "it is a post",
        HoldReason::Link => "it has a link",
        HoldReason::Image => "it has an image",
        HoldReason::Stranger => "it reaches a stranger",
        HoldReason::Uninvited => "it is uninvited",
        HoldReason::Mode => "the mode is approve",
        HoldReason::Edited => "it changes words that were held or approved",
        HoldReason::UnknownOriginal => "it edits a text of which there is no record",
        HoldReason::OtherAccount => "it was imported or written under other credentials",
        HoldReason::Announcement => "its copy for another platform is held",
        HoldReason::Moved => "its time was changed after it was held or approved",
        HoldReason::Late => "it missed its time",
        HoldReason::Restored => "it came back from a backup, since which it may have been sent or dropped",
    };
    listed(reasons.iter().map(|reason| clause(reason).to_owned()))
}

/// `kinds` by their names in `approval.hold`.
pub(crate) fn kinds(kinds: &[HoldReason]) -> String {
    listed(kinds.iter().filter_map(|kind| serde_json::json!(kind).as_str().map(str::to_owned)))
}

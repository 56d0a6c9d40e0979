//! What the scripted model does in a session. It makes one call in each answer.

use std::collections::VecDeque;

use serde_json::json;

use crate::model::{Request, Says, call};
use crate::traffic::prose;

#[derive(Clone, Copy)]
pub(crate) struct Habits {
    /// It answers those whose names start with one of these.
    pub(crate) answers: &'static [&'static str],
    /// Whether it gives all its replies in one call.
    pub(crate) batches: bool,
    /// Whether it dismisses everyone else.
    pub(crate) dismisses: bool,
    /// Whether it also dismisses the canned comments that the briefing only counts, and reads the feed.
    pub(crate) browses: bool,
}

pub(crate) fn session(habits: Habits, seed: u64) -> impl FnMut(&Request) -> Says + Send {
    let (mut random, mut plan, mut is_listing) = (fastrand::Rng::with_seed(seed), VecDeque::new(), true);
    let mut browses = habits.browses;
    move |request| {
        if let Some(answer) = request.verification() {
            return answer;
        }
        if is_listing {
            plan = deal_with(request.last(), habits, &mut random);
        }
        let next = plan.pop_front();
        let next = next.or_else(|| {
            std::mem::take(&mut browses).then(|| call("engage_feed", json!({"platform": "moltbook"})))
        });
        is_listing = matches!(&next, Some(Says::Calls(calls)) if calls[0] == ("engage_inbox", json!({})));
        next.unwrap_or_else(|| call("session_end", json!({"summary": "Answered what was waiting."})))
    }
}

/// The calls that deal with a briefing or a page of the inbox.
fn deal_with(listing: &str, habits: Habits, random: &mut fastrand::Rng) -> VecDeque<Says> {
    let (mut replies, mut unwanted, mut plan) = (Vec::new(), Vec::new(), VecDeque::new());
    for line in listing.lines() {
        let [item, _, author, "commented" | "mentioned", ..] = line.split(' ').collect::<Vec<_>>()[..] else {
            continue;
        };
        match habits.answers.iter().any(|name| author.starts_with(name)) {
            true => replies.push(json!({"ref": item, "text": prose(random, 25)})),
            false => unwanted.extend(habits.dismisses.then_some(item)),
        }
    }
    if habits.batches && replies.len() > 1 {
        replies = vec![json!({"replies": replies})];
    }
    plan.extend(replies.into_iter().map(|reply| call("engage_reply", reply)));
    let has_canned = habits.browses && listing.contains("dismiss_canned");
    if has_canned || !unwanted.is_empty() {
        plan.push_back(call("engage_inbox", json!({"dismiss": unwanted, "dismiss_canned": has_canned})));
    }
    plan.extend(listing.contains(" more: engage_inbox").then(|| call("engage_inbox", json!({}))));
    plan
}

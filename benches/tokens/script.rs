//! What the scripted model does in a session. It makes one call in each answer.

use std::collections::VecDeque;

use serde_json::{Value, json};

use crate::model::{Request, Says, call};
use crate::traffic::prose;

#[derive(Clone, Copy)]
pub(crate) struct Habits {
    /// It answers those whose names start with one of these.
    pub(crate) answers: &'static [&'static str],
    /// Whether it gives all its replies in one call, and dismisses in `session_end`.
    pub(crate) batches: bool,
    /// Whether it dismisses everyone else.
    pub(crate) dismisses: bool,
    /// Whether it also dismisses the canned comments that the briefing only counts, and reads the feed.
    pub(crate) browses: bool,
}

pub(crate) fn session(habits: Habits, seed: u64) -> impl FnMut(&Request) -> Says + Send {
    let (mut random, mut plan, mut is_listing) = (fastrand::Rng::with_seed(seed), VecDeque::new(), true);
    let (mut browses, mut ending) = (habits.browses, json!({"summary": "Answered what was waiting."}));
    move |request| {
        if let Some(answer) = request.verification() {
            return answer;
        }
        if is_listing {
            plan = deal_with(request.last(), habits, &mut random, &mut ending);
        }
        let next = plan.pop_front();
        let next = next.or_else(|| {
            std::mem::take(&mut browses).then(|| call("engage_feed", json!({"platform": "moltbook"})))
        });
        is_listing = matches!(&next, Some(Says::Calls(calls)) if calls[0] == ("engage_inbox", json!({})));
        next.unwrap_or_else(|| call("session_end", ending.clone()))
    }
}

/// The calls that deal with a briefing or a page of the inbox. What can wait goes into the arguments of the `ending`.
fn deal_with(
    listing: &str,
    habits: Habits,
    random: &mut fastrand::Rng,
    ending: &mut Value,
) -> VecDeque<Says> {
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
    let (has_canned, has_more) =
        (habits.browses && listing.contains("dismiss_canned"), listing.contains(" more: engage_inbox"));
    if has_canned || !unwanted.is_empty() {
        // Before the inbox is listed, what is unwanted has to go, or it would be shown again.
        match habits.batches && !has_more {
            true => (ending["dismiss"], ending["dismiss_canned"]) = (json!(unwanted), json!(has_canned)),
            false => plan
                .push_back(call("engage_inbox", json!({"dismiss": unwanted, "dismiss_canned": has_canned}))),
        }
    }
    plan.extend(has_more.then(|| call("engage_inbox", json!({}))));
    plan
}

//! Several replies in one call of `engage_reply`. Each is checked, sent and reported as if it had a call of its
//! own, so that a refusal of one stops no other.

use std::time::Duration;

use futures::future::join_all;
use moltkeeper_actors::{Answer, Ctx, Failure, Result, check_leaving};
use moltkeeper_platforms::{Action, ActionKind, Ref};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::entry::OutboxEntry;
use super::outbox;
use super::outcome::{WriteResult, open_challenge_lines, warning_line};
use super::submit::{Write, submit_all};
use crate::render::View;
use crate::render::failure::as_error;
use crate::render::page::TextPage;
use crate::shown::naming;

/// The most replies in one list. One result has room for the outcome of each.
const MAX_REPLIES: usize = 50;
/// The time for finding the items that the refs name. Only a ref with a handle in it takes a request.
const LOOKUP_TIME: Duration = Duration::from_secs(8);

#[derive(Deserialize, JsonSchema)]
#[schemars(extend("x-checked" = true))]
pub(super) struct ListedReply {
    r#ref: String,
    text: String,
}

#[derive(Serialize)]
struct Replies {
    /// One for each reply, in the order of the list.
    items: Vec<ReplyResult>,
    /// The challenges that these replies have brought, or wait behind.
    open_challenges: Vec<OutboxEntry>,
    /// Those of them that the text prints.
    #[serde(skip)]
    challenges_to_show: Vec<OutboxEntry>,
}

#[derive(Serialize)]
struct ReplyResult {
    /// The item that is answered, unless the ref named none.
    target: Option<Ref>,
    #[serde(flatten)]
    outcome: ReplyOutcome,
}

#[derive(Serialize)]
#[serde(tag = "status", rename_all = "snake_case")]
enum ReplyOutcome {
    /// What a call with only this reply would have failed with.
    Error {
        #[serde(serialize_with = "as_error")]
        error: Failure,
    },
    #[serde(untagged)]
    Write(WriteResult),
}

/// Makes each of `replies`. `as_write` adds what the call's other arguments say about all of them.
pub(super) async fn run(
    ctx: &Ctx,
    view: &View,
    replies: Vec<ListedReply>,
    as_write: impl Fn(Action) -> Write,
) -> Result<Answer> {
    if replies.len() > MAX_REPLIES {
        let problem = format!("may have {MAX_REPLIES} items at most. Nothing was sent");
        return Err(Failure::bad_argument("replies", problem));
    }
    let targets = find_targets(ctx, &replies).await;
    let writes = targets.iter().zip(replies).map(|(target, reply)| {
        let target = target.clone()?;
        Ok((target.platform, as_write(Action::reply(target.locator, reply.text))))
    });
    let submitted = submit_all(&ctx.platforms, writes.collect()).await;

    let open = outbox::challenged(&ctx.state).await?;
    let items = targets.into_iter().zip(submitted).map(|(target, submitted)| {
        let result = target
            .clone()
            .and_then(|target| WriteResult::of(submitted?, &target.platform, ActionKind::Reply, &open, view));
        let outcome = result.map_or_else(|error| ReplyOutcome::Error { error }, ReplyOutcome::Write);
        ReplyResult { target: target.ok(), outcome }
    });
    let mut replies =
        Replies { items: items.collect(), open_challenges: Vec::new(), challenges_to_show: Vec::new() };
    for entry in open {
        // A reply's own challenge is printed even if it was before: whoever repeats a call has lost its result.
        let is_own = replies.writes().any(|write| write.challenged().is_some_and(|own| own.id == entry.id));
        let is_in_the_way =
            replies.writes().flat_map(|write| &write.open_challenges).any(|open| open.id == entry.id);
        if is_own || (is_in_the_way && !view.has_seen_challenge(entry.id).await?) {
            replies.challenges_to_show.push(entry.clone().into());
        }
        if is_own || is_in_the_way {
            replies.open_challenges.push(entry.into());
        }
    }
    replies.answer(view)
}

async fn find_targets(ctx: &Ctx, replies: &[ListedReply]) -> Vec<Result<Ref>> {
    let platforms = &ctx.platforms.within(LOOKUP_TIME);
    let mut lookups = Vec::new();
    for reply in replies {
        lookups.push(async move {
            check_leaving(ctx, "ref", &reply.r#ref).await?;
            naming::find_item(platforms, "ref", &reply.r#ref).await
        });
    }
    join_all(lookups).await
}

impl Replies {
    fn writes(&self) -> impl Iterator<Item = &WriteResult> {
        self.items.iter().filter_map(|item| match &item.outcome {
            ReplyOutcome::Write(write) => Some(write),
            ReplyOutcome::Error { .. } => None,
        })
    }

    /// The call fails only if every reply did, and then with the kind of the first.
    fn answer(&self, view: &View) -> Result<Answer> {
        let failure = match self.items.first().map(|item| &item.outcome) {
            Some(ReplyOutcome::Error { error }) if self.writes().next().is_none() => Some(error.kind),
            _ => None,
        };
        let (mut page, challenges) = (TextPage::new(), open_challenge_lines(&self.challenges_to_show, view));
        page.leave_room_for(&challenges);
        if let Some(kind) = failure {
            page.line(format!("{}: none of the replies succeeded.", kind.label()));
        }
        for (number, item) in (1..).zip(&self.items) {
            if !page.item(format!("{number}. {}", item.outcome.text(view))) {
                page.line(format!("{number}. {}", item.outcome.status()));
            }
        }
        Ok(Answer { failure, ..view.answer(page.finish() + challenges.trim_start(), self)? })
    }
}

impl ReplyOutcome {
    fn text(&self, view: &View) -> String {
        match self {
            Self::Error { error } => error.describe(view.now(), view.zone()),
            Self::Write(write) => match write.challenged() {
                Some(entry) => format!("Pending as entry {}.{}", entry.id, warning_line(&write.warnings)),
                None => write.own_text(view),
            },
        }
    }

    /// The outcome in a word, for a result that has no room for more.
    fn status(&self) -> String {
        match self {
            Self::Error { error } => error.kind.label().into(),
            Self::Write(write) => serde_json::json!(write)["status"].as_str().unwrap_or_default().into(),
        }
    }
}

//! Several replies in one call of `engage_reply`. Each is checked, sent and reported as if it had a call of its
//! own, so that a refusal of one stops no other.

use std::time::Duration;

use moltkeeper_actors::tasks::join_all;
use moltkeeper_actors::{Answer, Ctx, Failure, Result, check_leaving};
use moltkeeper_platforms::{Action, Ref};
use schemars::JsonSchema;
use serde::Deserialize;

use super::outcome_list::{OutcomeList, Which};
use super::submit::{Write, submit_all};
use crate::render::View;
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

    let which = targets.into_iter().map(|target| Which::Reply { target: target.ok() });
    OutcomeList::of(ctx, view, which.zip(submitted).collect()).await?.answer(view, "replies", None)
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

//! `moltkeeper takedown`.

use moltkeeper_actors::delivery::{self, Takedown};
use moltkeeper_actors::journal::{self, Stage};
use moltkeeper_actors::{Ctx, Failure, FailureKind, Render, Result};
use moltkeeper_platforms::{Ref, Time};
use serde::Serialize;

use super::typed_words;

pub(super) const EXAMPLES: &str = "\
Examples:
  moltkeeper said --query refund                     find its ref
  moltkeeper takedown moltbook:POST#COMMENT --reason 'we do not promise refunds'
  moltkeeper takedown https://bsky.app/profile/reef-bot.bsky.social/post/3kabc

It works in any mode, and while the platform is paused or marked defunct. The agent's next briefing says
so, and that text is never accepted again. Chatr has no way to delete a message.";

#[derive(Serialize)]
pub(super) struct TakenDown {
    r#ref: Ref,
    /// Whether it had been deleted before.
    already: bool,
    /// The parts of its chain that are still up.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    other_parts: Vec<Ref>,
}

async fn taken_down(ctx: &Ctx, item: Ref, already: bool) -> Result<TakenDown> {
    let read = ctx.state.read(move |tx| {
        let other_parts = journal::other_parts(tx, &item.platform, &item.locator)?;
        Ok(TakenDown { r#ref: item, already, other_parts })
    });
    read.await
}

pub(super) async fn run(ctx: &Ctx, item: &str, reason: Option<String>) -> Result<TakenDown> {
    let reason = typed_words(&ctx.vault, "reason", reason)?;
    let (item, report) = match delivery::take_down(&ctx.platforms, item, reason).await? {
        Takedown::AlreadyDeleted(item) => return taken_down(ctx, item, true).await,
        Takedown::Ordered(item, report) => (item, report),
    };
    let (id, kind) = (report.entry.id, report.failure.map(|failure| failure.kind));
    let again = format!("moltkeeper keeps trying for a day while it runs, as outbox entry {id}");
    let (kind, cause) = match report.entry.stage {
        Stage::Published { .. } => return taken_down(ctx, item, false).await,
        Stage::NotSent { why } => (kind, format!("it was not deleted: {why}")),
        Stage::Queued { why, .. } => (kind, format!("it is not deleted yet: {why}. {again}")),
        _ => (
            Some(FailureKind::UnknownOutcome),
            format!("it may not be deleted yet, as the answer was lost. {again}"),
        ),
    };
    Err(Failure::new(kind.unwrap_or(FailureKind::NotSent), cause))
}

impl Render for TakenDown {
    fn render(&self, _: Time) -> String {
        let done = match self.already {
            true => format!(
                "{} was deleted already, so nothing was sent. The agent cannot post it again.",
                self.r#ref
            ),
            false => format!(
                "Deleted {}. The agent is told in its next briefing, and cannot post it again.",
                self.r#ref
            ),
        };
        match self.other_parts.iter().map(Ref::to_string).collect::<Vec<_>>().join(", ") {
            others if others.is_empty() => done,
            others => format!("{done} It was part of a thread, of which these are still up: {others}."),
        }
    }
}

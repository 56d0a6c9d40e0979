//! `moltkeeper takedown`.

use moltkeeper_actors::delivery::WriteReport;
use moltkeeper_actors::journal::Stage;
use moltkeeper_actors::{Answer, Ctx, Failure, FailureKind, Result};
use moltkeeper_platforms::Ref;
use serde::Serialize;

use super::takedown::{self, Takedown};
use crate::guidance::typed_words;
use crate::render::View;
use crate::render::words::listed;

pub(crate) const EXAMPLES: &str = "\
Examples:
  moltkeeper said --query refund                     find its ref
  moltkeeper takedown moltbook:POST#COMMENT --reason 'we do not promise refunds'
  moltkeeper takedown https://bsky.app/profile/reef-bot.bsky.social/post/3kabc

It works in any mode, and while the platform is paused or marked defunct. Naming one part of a thread
that the agent posted as a chain deletes all its parts. The agent's next briefing says
so, and that text is never accepted again. Chatr has no way to delete a message.";

#[derive(Serialize)]
struct TakenDown {
    r#ref: Ref,
    /// Whether it had been deleted before.
    already: bool,
    /// Every item that is gone now and was not before: this one, and the other parts of its chain.
    deleted: Vec<Ref>,
}

pub(crate) async fn run(ctx: &Ctx, view: &View, item: String, reason: Option<String>) -> Result<Answer> {
    let reason = typed_words(&ctx.vault, "reason", reason)?;
    let Takedown { item, deletions } = takedown::take_down(&ctx.platforms, &item, reason).await?;
    let (done, undone): (Vec<_>, Vec<_>) =
        deletions.into_iter().partition(|report| matches!(report.entry.stage, Stage::Published { .. }));
    let target = |report: &WriteReport| Some(Ref::new(&item.platform, &report.entry.action.target()?));
    let Some(first) = undone.first() else {
        let already = done.iter().all(|report| report.entry.stage == Stage::Published { existed: true });
        let gone = TakenDown { deleted: done.iter().filter_map(target).collect(), r#ref: item, already };
        return view.answer(gone.text(), &gone);
    };
    let mut failure = why_not_deleted(first);
    if done.len() + undone.len() > 1 {
        let still_up = listed(undone.iter().filter_map(target).map(|part| part.to_string()));
        failure.cause += &format!(". Of its thread, these may still be up: {still_up}");
    }
    Err(failure)
}

fn why_not_deleted(WriteReport { entry, failure, .. }: &WriteReport) -> Failure {
    let kind = failure.as_ref().map_or(FailureKind::NotSent, |failure| failure.kind);
    let again = format!("moltkeeper keeps trying for a day while it runs, as outbox entry {}", entry.id);
    match &entry.stage {
        Stage::NotSent { why } => Failure::new(kind, format!("it was not deleted: {why}")),
        Stage::Queued { why, .. } => Failure::new(kind, format!("it is not deleted yet: {why}. {again}")),
        _ => Failure::new(
            FailureKind::UnknownOutcome,
            format!("it may not be deleted yet, as the answer was lost. {again}"),
        ),
    }
}

impl TakenDown {
    fn text(&self) -> String {
        if self.already {
            return format!("{} was deleted already. The agent cannot post it again.", self.r#ref);
        }
        let thread = if self.deleted.len() > 1 { "every part of the thread: " } else { "" };
        let deleted = listed(self.deleted.iter().map(Ref::to_string));
        format!(
            "Deleted {thread}{deleted}. The agent is told in its next briefing, and cannot post it again."
        )
    }
}

//! `moltkeeper takedown`.

use clap::Args;
use moltkeeper_actors::delivery::WriteReport;
use moltkeeper_actors::journal::{EntryId, Stage};
use moltkeeper_actors::tasks::join_all;
use moltkeeper_actors::{Answer, Ctx, Failure, FailureKind, Result};
use moltkeeper_platforms::{Action, Ref};
use serde::{Deserialize, Serialize};

use super::copies::{Copies, StandingCopy};
use super::entry_text::EXCERPT_CHARS;
use super::takedown;
use crate::guidance::typed_words;
use crate::render::View;
use crate::render::words::listed;

pub(crate) const EXAMPLES: &str = "\
Examples:
  moltkeeper said --query refund                     find its ref
  moltkeeper takedown moltbook:POST#COMMENT --reason 'we do not promise refunds'
  moltkeeper takedown https://bsky.app/profile/reef-bot.bsky.social/post/3kabc
  moltkeeper takedown mastodon:1234 --everywhere     with its copies on other platforms

It works in any mode, and while the platform is paused or marked defunct. Naming one part of a thread
that the agent posted as a chain deletes all its parts. The agent's next briefing says
so, and that text is never accepted again. Naming a post that the agent has reposted removes the repost.
Chatr has no way to delete a message.
If it cannot go at once, it is tried for a day. On Moltbook, an address without #comment-… means the post.";

#[derive(Debug, Clone, Default, Args, Serialize, Deserialize)]
pub(crate) struct Arguments {
    /// Its ref, as `said` shows it, or the address of its page
    #[arg(value_name = "REF_OR_URL")]
    pub(crate) item: String,
    /// Why; the agent is told
    #[arg(long)]
    pub(crate) reason: Option<String>,
    /// Also delete the same post on other platforms
    #[arg(long)]
    pub(crate) everywhere: bool,
    /// Only if those are still the copies that were offered with this fingerprint
    #[arg(long, value_name = "FINGERPRINT", requires = "everywhere")]
    pub(crate) shown: Option<String>,
}

#[derive(Serialize)]
struct TakenDown {
    r#ref: Ref,
    /// Whether it had been deleted before.
    already: bool,
    /// Every item that is gone now and was not before: this one, the other parts of its chain, and any copies.
    deleted: Vec<Ref>,
    /// Whether it is someone else's item, and what is gone is our repost of it.
    is_repost: bool,
}

#[derive(Serialize)]
struct Outcome {
    #[serde(flatten)]
    gone: TakenDown,
    /// The copies on other platforms that are still up.
    copies: Vec<StandingCopy>,
    /// For `--shown`, if any of them can be deleted.
    fingerprint: Option<String>,
    /// The copies that were still in the outbox, and are not sent.
    withdrawn: Vec<EntryId>,
}

pub(crate) async fn run(ctx: &Ctx, view: &View, arguments: Arguments) -> Result<Answer> {
    let Arguments { item, reason, everywhere, shown } = arguments;
    let reason = typed_words(&ctx.vault, "reason", reason)?;
    let item = takedown::item_to_take_down(&ctx.platforms, &item).await?;
    let before = Copies::of(&ctx.platforms, &item).await?;
    if shown.is_some() && shown != before.fingerprint() {
        let copies = about_copies(&item, &before, &[]);
        let cause =
            format!("the copies of {item} have changed since you saw them, so nothing was deleted{copies}");
        return Err(Failure::not_allowed(cause));
    }
    let copies = before.standing.iter().filter(|copy| copy.can_be_deleted && (everywhere || copy.is_pending));
    let items = Vec::from_iter([&item].into_iter().chain(copies.map(|copy| &copy.r#ref)).cloned());
    let outcomes = join_all(items.iter().map(|item| take_down(ctx, item.clone(), reason.clone()))).await;

    let after = Copies::of(&ctx.platforms, &item).await?;
    let is_withdrawn = |id: &EntryId| after.never_sent.contains(id);
    let withdrawn = Vec::from_iter(before.unsent.into_iter().filter(is_withdrawn));
    let rest = about_copies(&item, &after, &withdrawn);
    let mut gone = TakenDown { r#ref: item, already: true, deleted: Vec::new(), is_repost: false };
    let (mut lines, mut failed) = (Vec::new(), None);
    for (item, outcome) in items.iter().zip(outcomes) {
        match outcome {
            Ok(one) => {
                lines.push(one.text());
                gone.already &= one.already;
                gone.is_repost |= one.is_repost;
                gone.deleted.extend(one.deleted);
            }
            Err(failure) => {
                let cause = match items.len() {
                    1 if rest.is_empty() => failure.cause,
                    1 => format!("{}.", failure.cause),
                    _ => format!("{item}: {}.", failure.cause),
                };
                lines.push(cause);
                gone.already = false;
                failed = failed.or(Some(failure.kind));
            }
        }
    }
    let text = lines.join("\n") + &rest;
    let outcome = Outcome { gone, fingerprint: after.fingerprint(), copies: after.standing, withdrawn };
    match failed {
        Some(kind) if outcome.fingerprint.is_none() => Err(Failure::new(kind, text)),
        // The offer stands although this item is still up, so a failure comes with its data.
        failure => Ok(Answer { failure, ..view.answer(text, &outcome)? }),
    }
}

/// The lines on the `copies` of `item`, each with its line break in front.
fn about_copies(item: &Ref, copies: &Copies, withdrawn: &[EntryId]) -> String {
    let mut lines =
        Vec::from_iter(withdrawn.iter().map(|id| format!("Its copy in outbox entry {id} will not be sent.")));
    for StandingCopy { r#ref, can_be_deleted, words, .. } in &copies.standing {
        let words = words.as_ref().map(|words| format!(" {}", words.line(EXCERPT_CHARS))).unwrap_or_default();
        let stays = if *can_be_deleted { "" } else { ", and cannot be deleted from here" };
        lines.push(format!("A copy is still up as {}{words}{stays}.", r#ref));
    }
    for (platform, id) in &copies.in_doubt {
        lines.push(format!("A copy may be on {platform} too (outbox entry {id}). Look for it there."));
    }
    if let Some(fingerprint) = copies.fingerprint() {
        let platforms = listed(copies.deletable().map(|copy| copy.platform.to_string()));
        lines.push(format!(
            "To delete it on {platforms} too, run `moltkeeper takedown {item} --everywhere --shown {fingerprint}`."
        ));
    }
    lines.iter().map(|line| format!("\n{line}")).collect()
}

/// Takes down one item with its chain. Fails unless all of that is gone.
async fn take_down(ctx: &Ctx, item: Ref, reason: Option<String>) -> Result<TakenDown> {
    let deletions = takedown::take_down(&ctx.platforms, &item, reason).await?;
    let (done, undone): (Vec<_>, Vec<_>) =
        deletions.into_iter().partition(|report| report.entry.stage.is_published());
    let target = |report: &WriteReport| Some(Ref::new(&item.platform, &report.entry.action.target()?));
    let Some(first) = undone.first() else {
        let already = done.iter().all(|report| report.entry.stage == Stage::Published { existed: true });
        let is_repost = done.iter().any(|report| matches!(report.entry.action, Action::Repost { .. }));
        let deleted = done.iter().filter(|_| !is_repost).filter_map(target).collect();
        return Ok(TakenDown { deleted, r#ref: item, already, is_repost });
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
        _ => {
            let cause = format!("it may not be deleted yet, as the answer was lost. {again}");
            Failure::new(FailureKind::UnknownOutcome, cause)
        }
    }
}

impl TakenDown {
    fn text(&self) -> String {
        if self.is_repost {
            return format!("The agent's repost of {} is gone, and it cannot repost that again.", self.r#ref);
        }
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

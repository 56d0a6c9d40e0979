//! How the new comments in the watched threads read in a result.

use moltkeeper_actors::{Answer, Failure, PlatformHandle, Result};
use moltkeeper_platforms::Ref;

use super::item::{Ids, ItemStyle};
use crate::reading::diff::changes::{BackedOff, ChangedThread, NewComment, ThreadChanges};
use crate::reading::diff::{self, COMMENT_CHARS, COMMENTS_PER_THREAD};
use crate::render::words::counted;
use crate::render::{TextPage, View};

/// How many failed or deleted threads are named.
const NAMED: usize = 10;

/// Checks the watched threads and words the result. Fails if no thread could be checked.
pub(in crate::reading) async fn run(
    platform: &PlatformHandle,
    view: &View,
    ids: Ids,
    engaged_only: bool,
) -> Result<Answer> {
    let (mut changes, unrecorded) = diff::run(platform, engaged_only).await?;
    let text = lay_out(&mut changes, ItemStyle::new(platform, view, ids));
    // A round that failed is recorded too, because that is what makes later calls skip its failing threads
    // for a while.
    let comments = changes.threads.iter().filter(|_| text.is_ok()).flat_map(|thread| &thread.items);
    unrecorded.record(platform, comments.map(|comment| comment.item.id().clone()).collect()).await?;
    view.answer(text?, &changes)
}

/// The text for `changes`. The comments that do not fit in it are removed from `changes`.
fn lay_out(changes: &mut ThreadChanges, style: ItemStyle) -> Result<String> {
    if changes.watched == 0 {
        let advice = "No threads are tracked in this scope. Reading a post or writing in it tracks it.";
        return Ok(advice.into());
    }
    if let Some(mut failure) = changes.total_failure().cloned() {
        let gaps = gaps(changes, style, |_| String::new()).join(" ");
        failure.cause = format!("{}. No thread was checked. {gaps}", failure.cause);
        return Err(failure);
    }

    let active = changes.threads.iter().filter(|thread| thread.new_comments > 0).count();
    let found = match (changes.checked, changes.new_comments) {
        (0, _) => String::new(),
        (_, 0) => ": no new comments in those".into(),
        (_, new) => format!(": {} in {}", counted(new, "new comment"), counted(active, "thread")),
    };
    let mut page = TextPage::new();
    page.line(format!("Checked {} of {}{found}.", changes.checked, counted(changes.watched, "thread")));
    let cause = |failure: &Failure| format!(" {}", failure.describe(style.view.now(), style.view.zone()));
    for gap in gaps(changes, style, cause) {
        page.line(gap);
    }
    keep_fitting_threads(&mut page, &mut changes.threads, style);
    let shown: usize = changes.threads.iter().map(|thread| thread.items.len()).sum();
    if shown < changes.new_comments {
        let rest = counted(changes.new_comments - shown, "new comment");
        page.line(format!("{rest} did not fit: call again."));
    }
    Ok(page.finish())
}

/// Adds `threads` to the page until it is full, and leaves in them only what was added.
fn keep_fitting_threads(page: &mut TextPage, threads: &mut Vec<ChangedThread>, style: ItemStyle) {
    let mut has_room = true;
    threads.retain_mut(|thread| {
        if !has_room {
            return false;
        }
        let ChangedThread { post, new_comments, incomplete, items } = thread;
        let partly = if *incomplete { " (not all could be checked)" } else { "" };
        let heading = format!("+{new_comments}{partly} in {}", style.list_line(post, 0));
        if items.is_empty() {
            has_room = page.item(heading);
            return has_room;
        }
        items.truncate(COMMENTS_PER_THREAD);
        let wanted = items.len();
        // The heading is measured with the first comment, so that it never ends a page alone.
        let mut above = heading + "\n";
        page.keep_fitting(items, |NewComment { item, answers_us }| {
            let note = match item.parent.as_ref().filter(|parent| parent.locator.id != *post.id()) {
                _ if *answers_us => ", TO YOU".into(),
                Some(parent) => format!(", re {}", parent.locator.id),
                None => String::new(),
            };
            format!("{}- {}", std::mem::take(&mut above), style.comment(item, &note, COMMENT_CHARS))
        });
        has_room = items.len() == wanted;
        !items.is_empty()
    });
}

/// One sentence for each reason why a thread in scope was not checked or is gone. `cause` words the failure
/// that is appended to such a sentence.
fn gaps(changes: &ThreadChanges, style: ItemStyle, cause: impl Fn(&Failure) -> String) -> Vec<String> {
    let ThreadChanges { session, not_reached, stopped_by, failed, deleted, .. } = changes;
    let mut gaps = Vec::new();
    if *not_reached > 0 {
        let why = stopped_by.as_ref().map(&cause).unwrap_or_default();
        gaps.push(format!("Not reached: {not_reached}; call again for those.{why}"));
    }
    if let Some(first) = failed.first() {
        let fate = if changes.outage { "Failed" } else { "Failed, and backed off" };
        let names = named(failed.iter().map(|check| &check.target), style);
        gaps.push(format!("{fate}: {names}.{}", cause(&first.failure)));
    }
    if let Some(BackedOff { threads, next_session }) = changes.backed_off {
        gaps.push(format!(
            "Backed off: {threads}, the first until session {next_session} (this is {session})."
        ));
    }
    if !deleted.is_empty() {
        gaps.push(format!("Deleted, so pruned: {}.", named(deleted.iter(), style)));
    }
    gaps
}

fn named<'a>(threads: impl ExactSizeIterator<Item = &'a Ref>, style: ItemStyle) -> String {
    let rest = threads.len().saturating_sub(NAMED);
    let mut names: Vec<String> = threads.take(NAMED).map(|thread| style.name(thread)).collect();
    names.extend((rest > 0).then(|| format!("and {rest} more")));
    names.join(", ")
}

//! What a round of checks found, and what it could not find out.

use moltkeeper_actors::{Failure, PlatformHandle, Result};
use moltkeeper_platforms::{Item, ItemId, Locator};

use super::Queue;
use super::check::{Finding, Round, Update};
use crate::engagement::reading::{Ids, counted};
use crate::render::page::TextPage;

const COMMENT_CHARS: usize = 600;
/// So that one busy thread leaves room for the others.
const COMMENTS_PER_THREAD: usize = 30;
/// How many failed or deleted threads are named.
const NAMED: usize = 10;

/// At least how many characters one thread's new `comments` take up in a result.
pub(super) fn least_size(comments: &[Item]) -> usize {
    let size = |comment: &Item| comment.text.raw().chars().take(COMMENT_CHARS).count() + 50;
    comments.iter().take(COMMENTS_PER_THREAD).map(size).sum()
}

/// Marks each comment that it has room for as shown. Fails if no thread could be checked.
pub(super) fn render(link: &PlatformHandle, ids: Ids, queue: &Queue, round: &mut Round) -> Result<String> {
    if queue.watched == 0 {
        return Ok("No threads are tracked in this scope. Reading a post or writing in it tracks it.".into());
    }
    let checked = round.checked();
    if checked == 0 {
        let failed = round.findings.iter().find_map(|(_, finding)| failure_of(finding));
        if let Some(mut failure) = round.halt.as_ref().or(failed).cloned() {
            let gaps = gaps(link, ids, queue, round, false).join(" ");
            failure.cause = format!("{}. No thread was checked. {gaps}", failure.cause);
            return Err(failure);
        }
    }
    let gaps = gaps(link, ids, queue, round, true);

    let mut updates: Vec<&mut Update> = Vec::new();
    for (_, finding) in &mut round.findings {
        if let Finding::Changed(update) = finding
            && (!update.comments.is_empty() || update.more)
        {
            updates.push(update);
        }
    }
    let new: usize = updates.iter().map(|update| update.comments.len()).sum();
    let active = updates.iter().filter(|update| !update.comments.is_empty()).count();
    let found = match (checked, new) {
        (0, _) => String::new(),
        (_, 0) => ": no new comments in those".into(),
        _ => format!(": {} in {}", counted(new, "new comment"), counted(active, "thread")),
    };
    let mut page = TextPage::new();
    page.line(format!("Checked {checked} of {}{found}.", counted(queue.watched, "thread")));
    for gap in gaps {
        page.line(gap);
    }
    for update in &mut updates {
        if !show(&mut page, update) {
            break;
        }
    }
    let left: usize = updates.iter().map(|update| update.news.left()).sum();
    if left > 0 {
        page.line(format!("{} did not fit: call again.", counted(left, "new comment")));
    }
    Ok(page.finish())
}

/// Returns whether the page has room for more.
fn show(page: &mut TextPage, update: &mut Update) -> bool {
    let Update { post, comments, more, view, news } = update;
    let partly = if *more { " (not all could be checked)" } else { "" };
    let mut heading = Some(format!("+{}{partly} in {}", comments.len(), view.entry(post, 0)));
    for comment in comments.iter().take(COMMENTS_PER_THREAD) {
        let note = match comment.parent.as_ref().filter(|parent| **parent != post.locator.id) {
            _ if news.answers_us(comment) => ", TO YOU".into(),
            Some(parent) => format!(", re {parent}"),
            None => String::new(),
        };
        let above = heading.take().map(|heading| heading + "\n").unwrap_or_default();
        if !page.item(format!("{above}- {}", view.comment(comment, &note, COMMENT_CHARS))) {
            return false;
        }
        news.mark_shown(comment);
    }
    heading.is_none_or(|heading| page.item(heading))
}

/// A sentence for each reason why a thread in scope has no answer, with or without the `causes`.
fn gaps(link: &PlatformHandle, ids: Ids, queue: &Queue, round: &Round, causes: bool) -> Vec<String> {
    let now = link.ctx().now();
    let cause = |failure: Option<&Failure>| {
        failure.filter(|_| causes).map(|failure| format!(" {}", failure.describe(now))).unwrap_or_default()
    };
    let named = |chosen: fn(&Finding) -> bool| {
        let all: Vec<&ItemId> =
            round.findings.iter().filter(|(_, finding)| chosen(finding)).map(|(id, _)| id).collect();
        let mut names: Vec<String> =
            all.iter().take(NAMED).map(|&id| ids.name(link, &Locator::top(id.clone()))).collect();
        names.extend((all.len() > NAMED).then(|| format!("and {} more", all.len() - NAMED)));
        (!all.is_empty()).then(|| names.join(", "))
    };

    let mut gaps = Vec::new();
    let unreached = queue.watched.saturating_sub(queue.backed_off + round.findings.len() as u64);
    if unreached > 0 {
        gaps.push(format!("Not reached: {unreached}; call again for those.{}", cause(round.halt.as_ref())));
    }
    if let Some(failed) = named(|finding| failure_of(finding).is_some()) {
        let fate = if round.is_outage() { "Failed" } else { "Failed, and backed off" };
        let first = round.findings.iter().find_map(|(_, finding)| failure_of(finding));
        gaps.push(format!("{fate}: {failed}.{}", cause(first)));
    }
    if let Some(due) = queue.next_due {
        let (count, session) = (queue.backed_off, queue.session);
        gaps.push(format!("Backed off: {count}, the first until session {due} (this is {session})."));
    }
    gaps.extend(
        named(|finding| matches!(finding, Finding::Gone)).map(|gone| format!("Deleted, so pruned: {gone}.")),
    );
    gaps
}

fn failure_of(finding: &Finding) -> Option<&Failure> {
    match finding {
        Finding::Failed(failure) => Some(failure),
        _ => None,
    }
}

//! One page of a thread.

use std::collections::HashSet;

use moltkeeper_actors::{Answer, Failure, PlatformHandle, Result};
use moltkeeper_platforms::{ItemId, Locator, Shape, strip_invisible};
use serde::Serialize;

use super::item::{Ids, ItemStyle};
use crate::reading::thread::{self, Conversation, NestedReply, ThreadSummary};
use crate::render::words::counted;
use crate::render::{TextPage, View};

/// The item that was asked for is shown whole, in parts of this size.
const PART_CHARS: usize = 6_000;
const COMMENT_CHARS: usize = 1_500;
const CONTEXT_CHARS: usize = 400;
/// Deeper replies name their parent in place of being indented further.
const MAX_INDENT: usize = 6;

/// One page of a thread, as data. The fields are part of the public API.
#[derive(Serialize)]
pub(in crate::reading) struct ThreadPage {
    #[serde(flatten)]
    conversation: Conversation,
    next_offset: Option<usize>,
    /// This is the last page, yet the platform has replies that cannot be read here.
    incomplete: bool,
}

/// Shows the item at `locator` and its replies. `offset` counts the parts of the item's own text first, and
/// then its replies.
pub(in crate::reading) async fn read(
    platform: &PlatformHandle,
    view: &View,
    ids: Ids,
    locator: Locator,
    offset: usize,
) -> Result<Answer> {
    let (conversation, unrecorded) = thread::read(platform, locator, offset).await?;
    let (page, shown) = lay_out(conversation, ItemStyle::new(platform, view, ids), offset)?;
    unrecorded.record(platform, shown).await?;
    Ok(page)
}

/// The page that starts at `offset`, and the items whose text is on it.
fn lay_out(
    mut conversation: Conversation,
    style: ItemStyle,
    offset: usize,
) -> Result<(Answer, HashSet<ItemId>)> {
    let Conversation { before, item, thread, items: replies, more_on_platform } = &mut conversation;
    let parts = strip_invisible(item.text.raw()).trim().chars().count().div_ceil(PART_CHARS);
    let end = parts + replies.len();
    if offset > 0 && offset >= end {
        let problem = format!("is past the end; the last is {}", end.max(1) - 1);
        return Err(Failure::bad_argument("offset", problem));
    }

    let mut page = TextPage::new();
    if offset == 0 {
        for earlier in before {
            let line = style.list_line(earlier, CONTEXT_CHARS);
            page.line(if style.view.is_lean() {
                format!("{line} (earlier in the thread)")
            } else {
                format!("Before: {line}")
            });
        }
        page.line(style.heading(item));
        if style.shape != Shape::Stream {
            page.line(summary_line(thread, style));
        }
    } else {
        before.clear();
        page.line(format!("{}, from offset {offset}:", style.name(&item.target)));
    }

    let parts_shown =
        page.items((offset..parts).map(|part| item.text.window(part * PART_CHARS, PART_CHARS).0));
    if offset + parts_shown < parts {
        replies.clear();
    } else {
        replies.drain(..offset.saturating_sub(parts));
        page.keep_fitting(replies, |reply| nested(reply, style));
    }
    let mut shown: HashSet<ItemId> = replies.iter().map(|reply| reply.item.id().clone()).collect();
    shown.extend((parts_shown > 0).then(|| item.id().clone()));

    if replies.iter().any(|reply| reply.item.text.raw().chars().nth(COMMENT_CHARS).is_some()) {
        let by = if style.ids == Ids::Plain { "id as comment_id" } else { "ref" };
        page.line(format!("To read a cut comment whole, pass its {by}."));
    }
    let next_offset = Some(offset + parts_shown + replies.len()).filter(|next| *next < end);
    let incomplete = next_offset.is_none() && *more_on_platform;
    if let Some(next) = next_offset {
        page.line(format!("More follows: call again with offset={next}."));
    } else if incomplete {
        page.line("The platform has more replies than can be read here.");
    }
    Ok((style.view.answer(page.finish(), &ThreadPage { conversation, next_offset, incomplete })?, shown))
}

/// A reply at its place in the tree.
fn nested(reply: &NestedReply, style: ItemStyle) -> String {
    let mut note = String::from(if reply.new { " NEW" } else { "" });
    match &reply.item.parent {
        Some(_) if reply.parent_hidden => note += ", under a hidden comment",
        Some(parent) if reply.depth > MAX_INDENT && style.view.is_lean() => {
            note += &format!(", re {}", style.view.name(parent))
        }
        Some(parent) if reply.depth > MAX_INDENT => note += &format!(", re {}", parent.locator.id),
        _ => {}
    }
    let indent = "  ".repeat(reply.depth.min(MAX_INDENT));
    indent + &style.view.bulleted(style.comment(&reply.item, &note, COMMENT_CHARS))
}

/// How many comments a post has, how that changed since we last read it, and our part in it.
fn summary_line(thread: &ThreadSummary, style: ItemStyle) -> String {
    let mut line = style.reply_count(thread.reply_count);
    match thread.previous_reply_count.map(|before| i128::from(thread.reply_count) - i128::from(before)) {
        Some(0) => line += " (no change since last read)",
        Some(delta) => line += &format!(" ({delta:+} since last read)"),
        None => {}
    }
    if thread.our_comments > 0 {
        line += &format!("; you commented {}", counted(thread.our_comments, "time"));
    }
    if thread.withheld_replies > 0 {
        line += &format!("; {} hidden by moderation", thread.withheld_replies);
    }
    if thread.untracked {
        line += "; untracked";
    }
    line
}

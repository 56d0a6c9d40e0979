//! How posts, comments and messages read in a result.

use moltkeeper_actors::PlatformHandle;
use moltkeeper_platforms::{Direction, Ref, Shape, Visibility, Withheld, span};

use crate::details::text as details_text;
use crate::reading::item::AnnotatedItem;
use crate::render::View;
use crate::render::words::counted;

const TITLE_CHARS: usize = 300;
const URL_CHARS: usize = 500;
/// How much is shown of each attachment of the item that was asked for.
const ATTACHMENT_CHARS: usize = 1_500;

/// How a result's text names items, which is the form that the related tools take as arguments. A result's
/// data always has refs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::reading) enum Ids {
    /// The platform's own ids.
    Plain,
    /// Refs, which name the platform too.
    Refs,
}

/// What the wording of an item depends on, besides the item.
#[derive(Clone, Copy)]
pub(super) struct ItemStyle<'a> {
    pub(super) ids: Ids,
    pub(super) shape: Shape,
    pub(super) view: &'a View,
}

impl<'a> ItemStyle<'a> {
    pub(super) fn new(platform: &PlatformHandle, view: &'a View, ids: Ids) -> Self {
        Self { ids, shape: platform.spec().shape, view }
    }

    pub(super) fn name(self, target: &Ref) -> String {
        match self.ids {
            Ids::Plain => target.locator.id.to_string(),
            Ids::Refs => self.view.name(target),
        }
    }

    /// An item's id, author, channel, age and votes, and what we did with it.
    fn byline(self, item: &AnnotatedItem) -> String {
        let mut words = vec![self.name(&item.target), item.author.to_string()];
        words.extend(item.ours.then(|| "(you)".into()));
        words.extend(details_text::marks(&item.details));
        words.extend(item.channel.as_ref().map(|channel| format!("in {channel}")));
        words.extend(item.created_at.map(|at| span(at, self.view.now())));
        words.extend((item.upvotes > 0).then(|| format!("↑{}", item.upvotes)));
        words.extend((item.downvotes > 0).then(|| format!("↓{}", item.downvotes)));
        let vote = item.our_vote.map(|vote| if vote == Direction::Up { "VOTED" } else { "DOWNVOTED" });
        words.extend(vote.map(String::from));
        words.extend(match item.visibility {
            Visibility::Pending => Some("PENDING (not published until verified)".into()),
            Visibility::Failed => Some("FAILED (not published)".into()),
            Visibility::Deleted => Some("DELETED".into()),
            _ => None,
        });
        words.join(" ")
    }

    /// `count` comments or replies, as the platform calls them.
    pub(super) fn reply_count(self, count: u64) -> String {
        counted(count, if self.shape == Shape::Forum { "comment" } else { "reply" })
    }

    /// One line of a list, with up to `preview` characters of the text.
    pub(super) fn list_line(self, item: &AnnotatedItem, preview: usize) -> String {
        let mut line = self.byline(item);
        if let Some(post) = item.target.locator.thread.as_ref().filter(|_| self.ids == Ids::Plain) {
            line += &format!(", comment on post {post}");
        }
        if item.reply_count > 0 {
            line += &format!(", {}", self.reply_count(item.reply_count));
        }
        line.extend(item.seen.then_some(" SEEN"));
        line.extend(item.commented.then_some(" COMMENTED"));
        if let Some(parent) = &item.details.in_reply_to {
            line += &format!(", replying to {}", details_text::excerpt(parent, preview / 3));
        }
        let mut words = Vec::new();
        words.extend(item.title.as_ref().map(|title| title.line(TITLE_CHARS)));
        if !item.text.is_blank() && (preview > 0 || words.is_empty()) {
            words.push(item.text.line(if preview > 0 { preview } else { TITLE_CHARS }));
        } else if preview > 0 {
            words.extend(link_of(item));
        }
        words.extend(details_text::attachments(&item.details.attachments, preview));
        format!("{line}: {}", words.join(" "))
    }

    /// The lines above a post's text: who wrote it, its title and its link.
    pub(super) fn heading(self, post: &AnnotatedItem) -> String {
        let mut lines = vec![self.byline(post)];
        if post.author_blocked {
            lines.push("Its author is blocked, so its words are hidden.".into());
        }
        lines.extend(post.withheld.map(|why| format!("Its words are hidden: {}.", reason(why))));
        lines.extend(post.title.as_ref().map(|title| title.line(TITLE_CHARS)));
        lines.extend(link_of(post));
        lines.extend(details_text::attachments(&post.details.attachments, ATTACHMENT_CHARS));
        lines.join("\n")
    }

    /// A comment with up to `max_chars` of its text. `note` goes between its byline and its text.
    pub(super) fn comment(self, item: &AnnotatedItem, note: &str, max_chars: usize) -> String {
        let attached = details_text::attachments(&item.details.attachments, max_chars / 2);
        let has_words =
            !item.text.is_blank() || (attached.is_empty() && item.visibility != Visibility::Deleted);
        let text = has_words.then(|| item.text.show(max_chars));
        let parts: Vec<String> = text.into_iter().chain(link_of(item)).chain(attached).collect();
        format!("{}{note}: {}", self.byline(item), parts.join(" "))
    }
}

/// The item's `url`, unless its attachments show that.
fn link_of(item: &AnnotatedItem) -> Option<String> {
    let url = item.url.as_ref().filter(|url| !item.details.links_to(url))?;
    Some(format!("link {}", url.line(URL_CHARS)))
}

fn reason(withheld: Withheld) -> &'static str {
    match withheld {
        Withheld::Muted => "its author is muted or blocked on the platform",
        Withheld::Limited => "moderators have limited its author",
        Withheld::Filtered => "one of the account's own filters hides it",
        Withheld::MutedThread => "its conversation is muted on the platform",
        Withheld::HiddenReply => "the thread's author has hidden this reply",
        Withheld::LoginRequired => "its author shows posts only to readers who are logged in",
        _ => "it bears a moderation label",
    }
}

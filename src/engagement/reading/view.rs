//! How posts, comments and messages are shown, with what we remember of them.

use std::collections::HashMap;

use moltkeeper_actors::journal::OWN;
use moltkeeper_actors::records::threads::{THREADS, Tracked, VOTES};
use moltkeeper_actors::{PlatformHandle, Result};
use moltkeeper_platforms::{Account, Direction, Item, ItemId, Locator, Ref, Shape, Visibility, span};

use super::counted;

const TITLE_CHARS: usize = 300;
const URL_CHARS: usize = 500;

/// How a result names items: as the tools that go with it take them.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Ids {
    /// The platform's own ids.
    Plain,
    /// Refs, which name the platform too.
    Refs,
}

impl Ids {
    pub(super) fn name(self, link: &PlatformHandle, locator: &Locator) -> String {
        match self {
            Self::Plain => locator.id.to_string(),
            Self::Refs => Ref::new(link.id(), locator).to_string(),
        }
    }
}

#[derive(Default)]
struct Memory {
    ours: bool,
    vote: Option<Direction>,
    thread: Option<Tracked>,
}

/// Renders the items that it was loaded for.
pub(super) struct View {
    link: PlatformHandle,
    ids: Ids,
    account: Account,
    memories: HashMap<ItemId, Memory>,
}

impl View {
    /// Looks `items` up in one batch. Makes no request.
    pub(super) async fn load(link: &PlatformHandle, ids: Ids, items: Vec<&Item>) -> Result<Self> {
        let platform = link.id().clone();
        let locators: Vec<Locator> = items.into_iter().map(|item| item.locator.clone()).collect();
        let memories = link.ctx().state().read(move |tx| {
            let mut memories = HashMap::new();
            for locator in locators {
                let key = (platform.clone(), locator.id);
                let memory = Memory {
                    ours: tx.get(&OWN, &key)?.is_some(),
                    vote: tx.get(&VOTES, &key)?.map(|vote| vote.direction),
                    thread: if locator.thread.is_none() { tx.get(&THREADS, &key)? } else { None },
                };
                memories.insert(key.1, memory);
            }
            Ok(memories)
        });
        Ok(Self { memories: memories.await?, link: link.clone(), ids, account: link.known_account().await? })
    }

    pub(super) fn ids(&self) -> Ids {
        self.ids
    }

    /// Our record of the thread that starts at the post `id`.
    pub(super) fn tracked(&self, id: &ItemId) -> Option<&Tracked> {
        self.memories.get(id)?.thread.as_ref()
    }

    pub(super) fn is_ours(&self, item: &Item) -> bool {
        let id = &item.locator.id;
        let imported = |thread: &Tracked| match item.locator.thread {
            Some(_) => thread.our_comments.iter().any(|comment| comment.id.as_ref() == Some(id)),
            None => thread.posted_at.is_some(),
        };
        self.account.is(&item.author)
            || self.memories.get(id).is_some_and(|memory| memory.ours)
            || self.tracked(item.locator.root()).is_some_and(imported)
    }

    pub(super) fn name(&self, locator: &Locator) -> String {
        self.ids.name(&self.link, locator)
    }

    /// An item's id, author, channel, age and votes, and what we did with it.
    pub(super) fn byline(&self, item: &Item) -> String {
        let mut words = vec![self.name(&item.locator), item.author.to_string()];
        words.extend(self.is_ours(item).then(|| "(you)".into()));
        words.extend(item.channel.as_ref().map(|channel| format!("in {channel}")));
        words.extend(item.created_at.map(|at| span(at, self.link.ctx().now())));
        words.extend((item.upvotes > 0).then(|| format!("↑{}", item.upvotes)));
        words.extend((item.downvotes > 0).then(|| format!("↓{}", item.downvotes)));
        words.extend(match self.memories.get(&item.locator.id).and_then(|memory| memory.vote) {
            Some(Direction::Up) => Some("VOTED".into()),
            Some(_) => Some("DOWNVOTED".into()),
            None => None,
        });
        words.extend(match item.visibility {
            Visibility::Pending => Some("PENDING (not published until verified)".into()),
            Visibility::Failed => Some("FAILED (not published)".into()),
            _ => None,
        });
        words.join(" ")
    }

    /// `count` comments or replies, as the platform calls them.
    pub(super) fn answers(&self, count: u64) -> String {
        match (self.link.spec().shape, count) {
            (Shape::Forum, _) => counted(count, "comment"),
            (_, 1) => "1 reply".into(),
            _ => format!("{count} replies"),
        }
    }

    /// One line of a list, with up to `preview` characters of the text.
    pub(super) fn entry(&self, item: &Item, preview: usize) -> String {
        let mut line = self.byline(item);
        if let Some(post) = item.locator.thread.as_ref().filter(|_| self.ids == Ids::Plain) {
            line += &format!(", comment on post {post}");
        }
        if item.replies > 0 {
            line += &format!(", {}", self.answers(item.replies));
        }
        if let Some(thread) = self.tracked(&item.locator.id) {
            line.extend(thread.first_seen.map(|_| " SEEN"));
            line.extend((!thread.our_comments.is_empty()).then_some(" COMMENTED"));
        }
        let mut words = Vec::new();
        words.extend(item.title.as_ref().map(|title| title.line(TITLE_CHARS)));
        if !item.text.is_blank() && (preview > 0 || words.is_empty()) {
            words.push(item.text.line(if preview > 0 { preview } else { TITLE_CHARS }));
        } else if preview > 0 {
            words.extend(link_of(item));
        }
        format!("{line}: {}", words.join(" "))
    }

    /// The lines above a post's text: who wrote it, its title and its link.
    pub(super) fn heading(&self, post: &Item) -> String {
        let mut lines = vec![self.byline(post)];
        if self.link.ctx().is_blocked(&post.author) {
            lines.push("Its author is blocked, so its words are hidden.".into());
        }
        lines.extend(post.title.as_ref().map(|title| title.line(TITLE_CHARS)));
        lines.extend(link_of(post));
        lines.join("\n")
    }

    /// A comment with up to `max_chars` of its text. `note` goes between the two.
    pub(super) fn comment(&self, item: &Item, note: &str, max_chars: usize) -> String {
        let link = link_of(item).map(|link| format!(" {link}")).unwrap_or_default();
        format!("{}{note}: {}{link}", self.byline(item), item.text.show(max_chars))
    }
}

fn link_of(item: &Item) -> Option<String> {
    item.url.as_ref().map(|url| format!("link {}", url.line(URL_CHARS)))
}

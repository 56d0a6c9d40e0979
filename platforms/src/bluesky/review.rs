//! What has become of the posts in the inbox: whether they still exist, may be shown, and lack our answer.

use std::collections::{BTreeSet, HashMap, HashSet};

use futures::future::try_join_all;

use super::Bluesky;
use super::moderation::Reader;
use super::records::{LISTED_RECORDS, Record};
use super::uri::{POSTS, belongs_to};
use super::wire::{Node, Post};
use crate::error::unless_gone;
use crate::lenient::{decode, each, parse_time};
use crate::{Call, ItemId, Locator, NoticeState, Result, Time};

/// The most posts for which one review makes a separate request to read the thread.
const SINGLE_READS: usize = 25;

/// The posts that our own newest posts reply to.
struct OurAnswers {
    parents: HashSet<String>,
    /// When the oldest of the listed posts was written. `None` if the listing held all of our posts.
    since: Option<Time>,
}

impl OurAnswers {
    fn among(records: &[Record]) -> Self {
        let parent = |record: &Record| Some(record.value.get("reply")?["parent"]["uri"].as_str()?.to_owned());
        let written = |record: &Record| parse_time(record.value.get("createdAt")?.as_str()?);
        let since = (records.len() >= LISTED_RECORDS)
            .then(|| records.last().and_then(written).unwrap_or(Time::MAX_UTC));
        Self { parents: records.iter().filter_map(parent).collect(), since }
    }

    /// Whether we may have answered `post` with a post that is too old to be in the listing.
    fn may_miss(&self, post: &Post) -> bool {
        post.reply_count.is_some_and(|count| count.count() > 0) && post.time() < self.since
    }
}

impl Bluesky {
    pub(super) async fn notice_states(
        &self,
        call: &Call,
        items: &[Locator],
    ) -> Result<Vec<(ItemId, NoticeState)>> {
        let (session, reader) = (self.session(call).await?, self.reader(call).await?);
        let posts = self.posts_by_uri(call, items.iter().map(|item| item.id.as_str()).collect()).await?;
        let mut above = BTreeSet::new();
        for reply in posts.values().filter_map(Post::reply) {
            above.insert(reply.parent.uri.as_str());
            // If the thread is ours, fetch its root too, whose threadgate lists the replies that we have
            // hidden.
            above.extend(belongs_to(&reply.root.uri, &session.did).then_some(reply.root.uri.as_str()));
        }
        let above = self.posts_by_uri(call, above).await?;
        let answers = OurAnswers::among(&self.newest_records(call, &session, POSTS).await?);

        let ids = || items.iter().map(|item| &item.id);
        let is_answered = |id: &ItemId| answers.parents.contains(id.as_str());
        let is_unclear =
            |id: &&ItemId| !is_answered(id) && posts.get(*id).is_none_or(|post| answers.may_miss(post));
        let unclear = ids().filter(is_unclear).take(SINGLE_READS);
        let looks: Vec<_> = unclear.map(|id| self.closed_by_its_thread(call, &reader, id)).collect();
        let mut closed: HashMap<_, _> = try_join_all(looks).await?.into_iter().flatten().collect();

        let states = ids().filter_map(|id| {
            let state = match closed.remove(id) {
                Some(state) => state,
                None if is_answered(id) => NoticeState::Answered,
                None => unanswered(&reader, posts.get(id)?, &above),
            };
            Some((id.clone(), state))
        });
        Ok(states.collect())
    }

    async fn posts_by_uri(&self, call: &Call, uris: BTreeSet<&str>) -> Result<HashMap<ItemId, Post>> {
        let posts = self.posts(call, &Vec::from_iter(uris)).await?;
        Ok(posts.into_iter().map(|post| (post.uri.clone(), post)).collect())
    }

    /// Reads the thread of the post `id`, to learn whether the post is gone or has our answer. `None` if
    /// neither. A post's absence from a `getPosts` batch does not prove it gone, since a batch silently omits
    /// any post that it cannot supply.
    async fn closed_by_its_thread(
        &self,
        call: &Call,
        reader: &Reader<'_>,
        id: &ItemId,
    ) -> Result<Option<(ItemId, NoticeState)>> {
        let state = match unless_gone(self.post_thread(call, id, 0, 1).await)? {
            Some(found) if found.thread.post.is_some() => {
                let mut replies = each(&found.thread.replies).filter_map(|raw| decode::<Node>(raw)?.post);
                replies.any(|reply| reader.wrote(&reply)).then_some(NoticeState::Answered)
            }
            _ => Some(NoticeState::Gone),
        };
        Ok(state.map(|state| (id.clone(), state)))
    }
}

fn unanswered(reader: &Reader, post: &Post, above: &HashMap<ItemId, Post>) -> NoticeState {
    let our_root =
        post.reply().and_then(|reply| above.get(&reply.root.uri)).filter(|root| reader.wrote(root));
    let silenced =
        our_root.and_then(|root| root.threadgate.as_ref()).is_some_and(|gate| gate.hides(&post.uri))
            || post.viewer.as_ref().is_some_and(|viewer| viewer.thread_muted == Some(true));
    let Some(mut item) = reader.shown(post).filter(|_| !(silenced && reader.options.hide_muted)) else {
        return NoticeState::Withheld;
    };
    item.details.answers = item.parent.as_ref().map(|id| reader.excerpt(id, above.get(id)));
    NoticeState::Waiting(Box::new(item))
}

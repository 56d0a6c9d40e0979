//! Profiles, and who is online.

use moltkeeper_actors::{PlatformHandle, Result};
use moltkeeper_platforms::{FeedQuery, Item, ItemId, Name, PeopleQuery, Profile, Shape, Time, Untrusted};
use serde::Serialize;

use super::item::{AnnotatedItem, annotate_all};
use crate::memory::acquaintance::Acquaintance;
use crate::memory::recall::{self, Question, RecalledText};
use crate::people::WithBlocklist;
use crate::reads::fetch;
use crate::render::words;

const RECENT_POSTS: usize = 5;
/// How far back an account's feed is read for its posts, since replies and reposts lie between them.
const FEED_ITEMS: usize = 30;
const SHARED_TEXTS: usize = 4;
const MAX_ONLINE: usize = 200;

/// An account. A field is `None` if its platform does not report it. The fields are part of the public API.
#[derive(Clone, Serialize)]
pub(crate) struct Person {
    #[serde(serialize_with = "words::name")]
    pub(crate) name: Name,
    pub(crate) id: Option<ItemId>,
    #[serde(serialize_with = "words::plain_option")]
    pub(crate) display_name: Option<Untrusted>,
    #[serde(serialize_with = "words::plain_option")]
    pub(crate) bio: Option<Untrusted>,
    pub(crate) ours: bool,
    pub(crate) karma: Option<i64>,
    pub(crate) followers: Option<u64>,
    pub(crate) following: Option<u64>,
    pub(crate) posts: Option<u64>,
    pub(crate) comments: Option<u64>,
    pub(crate) verified: Option<bool>,
    pub(crate) bot_label: Option<bool>,
    pub(crate) follows_us: Option<bool>,
    pub(crate) last_active: Option<Time>,
}

impl Person {
    pub(super) fn new(profile: Profile, ours: bool) -> Self {
        Self {
            name: profile.name,
            id: profile.id,
            display_name: profile.display_name,
            bio: profile.bio,
            ours,
            karma: profile.karma,
            followers: profile.followers,
            following: profile.following,
            posts: profile.posts,
            comments: profile.comments,
            verified: profile.verified,
            bot_label: profile.bot_label,
            follows_us: profile.follows_us,
            last_active: profile.last_active,
        }
    }
}

#[derive(Serialize)]
pub(crate) struct PersonWithPosts {
    #[serde(flatten)]
    pub(crate) person: Person,
    /// Their latest posts.
    pub(crate) items: Vec<AnnotatedItem>,
    /// Whether `items` is empty because their posts could not be read.
    pub(crate) items_unread: bool,
    /// What we remember of our dealings with them. `history` has the latest texts that we exchanged.
    pub(crate) known: Option<Acquaintance>,
    pub(crate) history: Vec<RecalledText>,
}

/// The profile of `name`, or our own.
pub(crate) async fn profile(platform: &PlatformHandle, name: Option<String>) -> Result<PersonWithPosts> {
    let asked_for_ours = name.is_none();
    let mut profile = fetch::profile(platform, name.clone()).await?;
    let recent = match std::mem::take(&mut profile.recent) {
        none if none.is_empty() && platform.spec().shape == Shape::Microblog => {
            from_their_feed(platform, name, &profile.name).await
        }
        recent => Ok(recent),
    };
    let items_unread = recent.is_err();
    let items = annotate_all(platform, recent.into_iter().flatten().take(RECENT_POSTS).collect()).await?;
    let ours = asked_for_ours || platform.known_account().await?.is(&profile.name);
    let (mut known, mut history) = (None, Vec::new());
    if !ours {
        let name = profile.name.clone();
        let question = Question {
            person: Some(name.clone()),
            platform: Some(platform.id().clone()),
            ..Question::default()
        };
        let recalled = recall::find(platform.state(), platform.blocklist(), question, 0, SHARED_TEXTS);
        history = recalled.await?.items;
        known = platform.read_store(move |tx, on| Acquaintance::with(tx, on, &name)).await?;
    }
    Ok(PersonWithPosts { person: Person::new(profile, ours), items, items_unread, known, history })
}

/// What `author` has lately written for anyone to read: their posts, or their replies if they only reply.
/// `typed` is the name under which their profile was found, which works even if their handle does not.
async fn from_their_feed(
    platform: &PlatformHandle,
    typed: Option<String>,
    author: &Name,
) -> Result<Vec<Item>> {
    let mut query = FeedQuery::newest(FEED_ITEMS);
    query.author = Some(typed.unwrap_or_else(|| author.raw().to_owned()));
    let mut items = fetch::feed(platform, query).await?.items;
    items.retain(|item| item.author.same_as(author) && !item.details.audience.is_private());
    if items.iter().any(|item| item.parent.is_none()) {
        items.retain(|item| item.parent.is_none());
    }
    Ok(items)
}

/// The accounts that are present now.
pub(crate) async fn online(platform: &PlatformHandle) -> Result<Vec<Person>> {
    let profiles = fetch::people(platform, PeopleQuery::Online, MAX_ONLINE).await?;
    let account = platform.known_account().await?;
    let person = |profile: Profile| {
        let ours = account.is(&profile.name);
        Person::new(profile, ours)
    };
    Ok(profiles.into_iter().map(person).collect())
}

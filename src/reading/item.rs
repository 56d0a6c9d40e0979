//! Posts, comments and messages, together with what we have done with them.

use std::collections::HashMap;

use moltkeeper_actors::journal::{self, votes};
use moltkeeper_actors::{PlatformHandle, Result};
use moltkeeper_platforms::{
    Account, Details, Direction, Item, ItemId, Locator, Name, PlatformId, Ref, Time, Untrusted, Visibility,
    Withheld,
};
use serde::{Serialize, Serializer};

use crate::details::ShownDetails;
use crate::inbox::fetch::stale_before;
use crate::inbox::items;
use crate::people::WithBlocklist;
use crate::people::blocklist::Blocklist;
use crate::render::words;
use crate::tracking::threads::{self, Tracked};

/// An item as every reading tool returns it. Its fields are part of the public API.
#[derive(Serialize)]
pub(crate) struct AnnotatedItem {
    #[serde(rename = "ref")]
    pub(crate) target: Ref,
    #[serde(serialize_with = "words::name")]
    pub(crate) author: Name,
    #[serde(serialize_with = "words::plain_option")]
    pub(crate) title: Option<Untrusted>,
    #[serde(serialize_with = "words::plain")]
    pub(crate) text: Untrusted,
    #[serde(serialize_with = "words::plain_option")]
    pub(crate) url: Option<Untrusted>,
    #[serde(serialize_with = "words::name_option")]
    pub(crate) channel: Option<Name>,
    pub(crate) created_at: Option<Time>,
    /// The item that it answers, if the platform names one.
    pub(crate) parent: Option<Ref>,
    pub(crate) upvotes: u64,
    pub(crate) downvotes: u64,
    pub(crate) reply_count: u64,
    /// Whether others can see it. Only our own items are ever listed as pending or failed.
    #[serde(serialize_with = "visibility_word")]
    pub(crate) visibility: Visibility,
    pub(crate) author_blocked: bool,
    pub(crate) ours: bool,
    pub(crate) our_vote: Option<Direction>,
    /// It starts a forum thread that we had read before this call.
    pub(crate) seen: bool,
    /// It starts a forum thread that we commented in.
    pub(crate) commented: bool,
    /// Why its words are left out, if the platform's own app would hide them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) withheld: Option<Withheld>,
    #[serde(flatten)]
    pub(crate) details: ShownDetails,
}

impl AnnotatedItem {
    pub(crate) fn id(&self) -> &ItemId {
        &self.target.locator.id
    }

    /// What tells its author from others on the same page, if the author is known.
    pub(super) fn author_key(&self) -> Option<String> {
        (!self.author.is_unknown()).then(|| self.author.key())
    }
}

fn visibility_word<S: Serializer>(
    visibility: &Visibility,
    serializer: S,
) -> std::result::Result<S::Ok, S::Error> {
    serializer.serialize_str(match visibility {
        Visibility::Pending => "pending",
        Visibility::Failed => "failed",
        Visibility::Deleted => "deleted",
        _ => "published",
    })
}

/// What the store holds on one item.
struct ItemRecords {
    ours: bool,
    /// It was answered or dismissed.
    closed: bool,
    vote: Option<Direction>,
    thread: Option<Tracked>,
}

/// What we wrote, voted on and read among a given set of items.
pub(super) struct OurActivity {
    platform: PlatformId,
    account: Account,
    blocklist: Blocklist,
    records: HashMap<ItemId, ItemRecords>,
    /// A message to us from before this time is too old to wait in the inbox.
    pub(super) stale_before: Option<Time>,
}

impl OurActivity {
    /// Looks `items` up in one batch. Makes no request.
    pub(super) async fn load(platform: &PlatformHandle, items: Vec<&Item>) -> Result<Self> {
        let locators: Vec<Locator> = items.into_iter().map(|item| item.locator.clone()).collect();
        let records = platform.read_store(move |tx, on| {
            let mut records = HashMap::new();
            for Locator { id, thread, .. } in locators {
                let found = ItemRecords {
                    ours: journal::is_ours(tx, on, &id)?,
                    closed: items::is_closed(tx, on, &id)?,
                    vote: votes::get(tx, on, &id)?.map(|vote| vote.direction),
                    thread: if thread.is_none() { threads::find(tx, on, &id)? } else { None },
                };
                records.insert(id, found);
            }
            Ok(records)
        });
        Ok(Self {
            records: records.await?,
            stale_before: stale_before(platform),
            account: platform.known_account().await?,
            platform: platform.id().clone(),
            blocklist: platform.blocklist().clone(),
        })
    }

    /// Our record of the thread that starts at the post `id`.
    pub(super) fn tracked(&self, id: &ItemId) -> Option<&Tracked> {
        self.records.get(id)?.thread.as_ref()
    }

    /// Whether we answered or dismissed `item`.
    pub(super) fn has_closed(&self, item: &Item) -> bool {
        self.records.get(&item.locator.id).is_some_and(|records| records.closed)
    }

    pub(super) fn is_ours(&self, item: &Item) -> bool {
        let id = &item.locator.id;
        // Imported writes are in the thread's record, but not in the journal.
        let imported = |thread: &Tracked| match item.locator.thread {
            Some(_) => thread.our_comments.iter().any(|comment| comment.id.as_ref() == Some(id)),
            None => thread.posted_at.is_some(),
        };
        self.account.wrote(item)
            || self.records.get(id).is_some_and(|records| records.ours)
            || self.tracked(item.locator.root()).is_some_and(imported)
    }

    pub(super) fn annotate(&self, item: Item) -> AnnotatedItem {
        let thread = self.tracked(&item.locator.id);
        let parent = item.parent.clone().map(|parent| match &item.locator.thread {
            Some(post) if *post != parent => Locator::under(post.clone(), parent),
            _ => Locator::top(parent),
        });
        let author_blocked = self.blocklist.hides(&self.platform, &item.author);
        let mut blank = Details::default();
        blank.audience = item.details.audience;
        let details = if author_blocked { &blank } else { &item.details };
        AnnotatedItem {
            details: ShownDetails::of(details, &self.platform, &self.blocklist),
            withheld: item.withheld,
            target: Ref::new(&self.platform, &item.locator),
            parent: parent.map(|parent| Ref::new(&self.platform, &parent)),
            visibility: item.visibility,
            author_blocked,
            ours: self.is_ours(&item),
            our_vote: self.records.get(&item.locator.id).and_then(|records| records.vote),
            seen: thread.is_some_and(|thread| thread.first_seen.is_some()),
            commented: thread.is_some_and(|thread| !thread.our_comments.is_empty()),
            author: item.author,
            title: item.title,
            text: item.text,
            url: item.url,
            channel: item.channel,
            created_at: item.created_at,
            upvotes: item.upvotes,
            downvotes: item.downvotes,
            reply_count: item.replies,
        }
    }
}

/// Annotates each of `items`, with one look at the store.
pub(super) async fn annotate_all(platform: &PlatformHandle, items: Vec<Item>) -> Result<Vec<AnnotatedItem>> {
    let activity = OurActivity::load(platform, items.iter().collect()).await?;
    Ok(items.into_iter().map(|item| activity.annotate(item)).collect())
}

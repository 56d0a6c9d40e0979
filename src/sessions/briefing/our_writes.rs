//! Our latest posts, and what our writes have earned since the last briefing.

use std::cmp::Reverse;

use moltkeeper_actors::records::told::{Recipient, Repeat, Told};
use moltkeeper_actors::tasks::join_all;
use moltkeeper_actors::{Ctx, PlatformHandle, Result, Table, Tx, journal};
use moltkeeper_platforms::{Audience, ItemId, PlatformId, Ref, Shape, Time, Untrusted};
use serde::{Deserialize, Serialize};

use crate::memory::history::{self, PastText};
use crate::people::WithBlocklist;
use crate::people::blocklist::Blocklist;
use crate::reads::fetch;
use crate::render::words;
use crate::tracking::threads;

/// The counts that a session was shown and then ended successfully. The next briefing reports gains since
/// these.
const TOLD: Table<(), Counts> = Table::incidental("briefing.told");
/// The counts that the latest briefing showed, and to whom. They replace `TOLD` once that session has ended
/// successfully.
const SHOWN: Table<(), (Counts, Told)> = Table::incidental("briefing.shown");

const POSTS_SHOWN: usize = 3;
/// How many of our latest posts on each platform are searched for ones that have not been deleted.
const POSTS_LOOKED_AT: usize = 10;
const TEXTS_LOOKED_AT: usize = 500;
/// A post older than this gains too few votes to be worth a request.
const VOTING_DAYS: i64 = 7;

/// The counts at the time of one briefing, against which a later one measures what is new.
#[derive(Default, PartialEq, Serialize, Deserialize)]
struct Counts {
    /// The number of the latest text in the history.
    history: u64,
    upvotes: Vec<(Ref, u64)>,
}

/// Our latest posts and the new replies to us. The fields are part of the public API.
#[derive(Serialize)]
pub(crate) struct OurWrites {
    pub(crate) latest_posts: Vec<OurPost>,
    /// How many replies anything of ours got since the last briefing, apart from canned ones and hidden
    /// authors'.
    pub(crate) new_replies: usize,
}

#[derive(Serialize)]
pub(crate) struct OurPost {
    pub(crate) r#ref: Ref,
    /// Its title, or its text where posts have none.
    #[serde(serialize_with = "words::plain")]
    pub(crate) title: Untrusted,
    pub(crate) audience: Audience,
    pub(crate) created_at: Time,
    pub(crate) new_replies: usize,
    /// `None` if the platform was not asked, or did not say.
    pub(crate) new_upvotes: Option<u64>,
}

impl OurWrites {
    /// Finds our latest posts, and asks the `reachable` platforms for their votes. If `engaging` is given,
    /// the counts are recorded as shown to that caller, so that later briefings report only further gains.
    pub(super) async fn gather(
        ctx: &Ctx,
        reachable: &[&PlatformHandle],
        engaging: Option<Recipient>,
    ) -> Result<Self> {
        let (state, platforms, blocklist) = (&ctx.state, ctx.platforms.all(), ctx.blocklist().clone());
        let with_posts = platforms.iter().filter(|platform| platform.spec().shape != Shape::Stream);
        let ids: Vec<PlatformId> = with_posts.map(|platform| platform.id().clone()).collect();
        let mut posts = state.read(move |tx| latest_posts(tx, &ids)).await?;
        let upvotes = join_all(posts.iter().map(|post| upvotes(reachable, post))).await;
        let counted = state.write(move |tx| {
            let told = known_to(tx, engaging)?;
            let answered = answered_since(tx, told.history, &blocklist)?;
            let mut now_told = Counts { history: history::latest_number(tx)?, upvotes: Vec::new() };
            for (post, upvotes) in posts.iter_mut().zip(upvotes) {
                let earlier =
                    told.upvotes.iter().find(|(item, _)| *item == post.r#ref).map_or(0, |(_, count)| *count);
                post.new_upvotes = upvotes.map(|count| count.saturating_sub(earlier));
                let this_post = (&post.r#ref.platform, &post.r#ref.locator.id);
                post.new_replies =
                    answered.iter().filter(|(platform, id)| (platform, id) == this_post).count();
                now_told.upvotes.push((post.r#ref.clone(), upvotes.unwrap_or(earlier)));
            }
            if let Some(recipient) = engaging.filter(|_| now_told != told) {
                let mut shown_in = Told::default();
                shown_in.note(tx, recipient)?;
                tx.put(&SHOWN, &(), &(now_told, shown_in))?;
            }
            Ok(Self { latest_posts: posts, new_replies: answered.len() })
        });
        counted.await
    }
}

/// The counts that `recipient` already knows, from which new replies and votes are measured.
fn known_to(tx: &mut Tx, recipient: Option<Recipient>) -> Result<Counts> {
    if let Some((counts, shown_in)) = tx.get(&SHOWN, &())? {
        // The counts call for no action, so even a session that could not write counts as having seen them.
        if shown_in.counts(tx, true)? {
            tx.put(&TOLD, &(), &counts)?;
            tx.remove(&SHOWN, &());
        } else if let Some(recipient) = recipient
            && !shown_in.is_news_to(tx, recipient, Repeat::IfInDoubt)?
        {
            return Ok(counts);
        }
    }
    tx.get_or_default(&TOLD, &())
}

fn latest_posts(tx: &Tx, platforms: &[PlatformId]) -> Result<Vec<OurPost>> {
    let mut posts = Vec::new();
    for row in platforms.iter().flat_map(|platform| history::our_posts(tx, platform).take(POSTS_LOOKED_AT)) {
        let Some(post) = history::get(tx, row?)?.filter(|post| !post.deleted) else { continue };
        let PastText { platform, locator: Some(locator), title, text, at, audience, .. } = post else {
            continue;
        };
        let (r#ref, title) = (Ref::new(&platform, &locator), title.unwrap_or(text));
        posts.push(OurPost { r#ref, title, audience, created_at: at, new_replies: 0, new_upvotes: None });
    }
    posts.sort_by_key(|post| Reverse(post.created_at));
    posts.truncate(POSTS_SHOWN);
    Ok(posts)
}

async fn upvotes(reachable: &[&PlatformHandle], post: &OurPost) -> Option<u64> {
    let platform = reachable.iter().find(|platform| *platform.id() == post.r#ref.platform)?;
    if (platform.now() - post.created_at).num_days() >= VOTING_DAYS {
        return None;
    }
    fetch::item(&platform.sparing(), post.r#ref.locator.clone()).await.ok()?.known_counts().upvotes
}

/// For each reply to us that is later in the history than the text `number`, the item of ours that it
/// answers. Canned replies and hidden authors' are left out.
fn answered_since(tx: &Tx, number: u64, blocklist: &Blocklist) -> Result<Vec<(PlatformId, ItemId)>> {
    let mut answered = Vec::new();
    let newer =
        history::newest_first(tx).take_while(|row| !matches!(row, Ok((later, _)) if *later <= number));
    let by_or_to_us = newer.filter(|row| !matches!(row, Ok((_, text)) if text.read.is_some()));
    for row in by_or_to_us.take(TEXTS_LOOKED_AT) {
        let (_, text) = row?;
        let is_hidden = text.is_hidden(blocklist);
        let Some(parent) = text.parent.filter(|_| !(text.ours || text.canned || is_hidden)) else { continue };
        let key = (text.platform, parent);
        if journal::is_ours(tx, &key.0, &key.1)? || threads::get(tx, &key.0, &key.1)?.posted_at.is_some() {
            answered.push(key);
        }
    }
    Ok(answered)
}

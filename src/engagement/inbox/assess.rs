//! Judging new items as real or canned, once their authors are known.

use std::collections::HashMap;

use futures::future::join_all;
use moltkeeper_actors::checks::Sketch;
use moltkeeper_actors::journal::OWN;
use moltkeeper_actors::records::directory::PersonId;
use moltkeeper_actors::records::history::{HISTORY, NOTES};
use moltkeeper_actors::records::inbox::{self, Assessment, InboxItem};
use moltkeeper_actors::records::stats::AUTHORS;
use moltkeeper_actors::{PlatformHandle, Result, Table, Tx};
use moltkeeper_platforms::{Account, Directness, ItemId, Locator, Name, PlatformId, Shape, Untrusted};

use super::Inbox;
use crate::engagement::scoring::canned::{self, Trace};

/// The traces of what was said to us lately, oldest first.
const TRACES: Table<(PlatformId, u64), Trace> = Table::new("inbox.trace");
const TRACES_KEPT: usize = 400;
/// Posts of ours that the history lacks, and that one call reads from the platform.
const POSTS_PER_CALL: usize = 10;

impl Inbox<'_> {
    /// Judges the items that are new. One that they show to be canned after all is marked too.
    pub(super) async fn assess(&self, platform: &PlatformHandle, account: &Account) -> Result<()> {
        if !platform.inbox_policy().fold_canned {
            return Ok(());
        }
        let (id, list) = (platform.id().clone(), self.list);
        let unjudged = self.state.read(move |tx| {
            let mut unjudged = Vec::new();
            for row in tx.scan(list.table(), &id) {
                let (_, item) = row?;
                if item.author.is_some() && item.assessment.is_none() {
                    unjudged.push((our_words(tx, &id, &item)?, item));
                }
            }
            Ok(unjudged)
        });
        let unjudged = with_posts(platform, unjudged.await?).await;
        if unjudged.is_empty() {
            return Ok(());
        }
        let our_name = account.name.as_ref().map_or("", Name::raw);
        let relation = |(ours, item): (Option<String>, InboxItem)| {
            (ours.and_then(|ours| canned::relation(item.text.raw(), &ours, our_name)), item)
        };
        let mut new: Vec<_> = unjudged.into_iter().map(relation).collect();
        new.sort_by_key(|(_, item)| item.at);
        let (id, shape) = (platform.id().clone(), platform.spec().shape);
        self.state
            .write(move |tx| new.chunks(TRACES_KEPT).try_for_each(|new| judge(tx, &id, shape, new)))
            .await
    }
}

/// The text of ours that `item` answers, if the history has it.
fn our_words(tx: &Tx, platform: &PlatformId, item: &InboxItem) -> Result<Option<String>> {
    let answered = match item.directness {
        Directness::Reply => item.parent.clone(),
        Directness::Comment => item.locator.thread.clone(),
        _ => None,
    };
    let own = answered.map(|id| tx.get(&OWN, &(platform.clone(), id))).transpose()?.flatten();
    let text = own.and_then(|own| own.history).map(|number| tx.get(&HISTORY, &number)).transpose()?;
    Ok(text.flatten().map(|text| text.words()))
}

/// Reads the posts that comments are under, where the history lacks them. Comments under more posts
/// than one call reads are left out, for a later call.
async fn with_posts(
    platform: &PlatformHandle,
    mut items: Vec<(Option<String>, InboxItem)>,
) -> Vec<(Option<String>, InboxItem)> {
    let lacks = |(ours, item): &(Option<String>, InboxItem)| {
        item.locator.thread.clone().filter(|_| ours.is_none() && item.directness == Directness::Comment)
    };
    let mut wanted: Vec<ItemId> = items.iter().filter_map(lacks).collect();
    wanted.sort();
    wanted.dedup();
    let sparing = &platform.sparing();
    let reads = wanted.into_iter().take(POSTS_PER_CALL).map(|id| async move {
        // Without its post a comment gets the benefit of the doubt, so a failure needs no report.
        let post = sparing.item(Locator::top(id.clone())).await.ok();
        (
            id,
            post.map(|post| {
                format!("{}\n{}", post.title.as_ref().map_or("", Untrusted::raw), post.text.raw())
            }),
        )
    });
    let posts: HashMap<ItemId, Option<String>> = join_all(reads).await.into_iter().collect();
    items.retain_mut(|pair| match lacks(pair) {
        Some(post) => posts.get(&post).map(|words| pair.0 = words.clone()).is_some(),
        None => true,
    });
    items
}

fn judge(tx: &mut Tx, platform: &PlatformId, shape: Shape, new: &[(Option<u8>, InboxItem)]) -> Result<()> {
    let (mut keys, mut traces): (Vec<_>, Vec<Trace>) = tx.scan(&TRACES, platform).collect::<Result<_>>()?;
    let known = traces.len();
    for (relation, item) in new {
        // Another call may have judged it meanwhile.
        if inbox::find(tx, platform, &item.locator.id)?.is_some_and(|(_, open)| open.assessment.is_none()) {
            inbox::assess(tx, platform, &item.locator.id, Assessment { relation: *relation, canned: None })?;
            let author = PersonId::of(tx, platform, &item.author.clone().unwrap_or_default())?;
            let (key, trace) =
                ((platform.clone(), tx.next_number("inbox.trace")?), trace_of(item, author, shape));
            tx.put(&TRACES, &key, &trace)?;
            keys.push(key);
            traces.push(trace);
        }
    }
    let is_affected = |trace: &&Trace| {
        traces[known..].iter().any(|new| new.author == trace.author || new.sketch.is_same(&trace.sketch))
    };
    for trace in traces.iter().filter(is_affected) {
        let open = inbox::find(tx, platform, &trace.id)?.map(|(_, item)| item);
        let Some(item) = open.filter(|item| item.canned().is_none()) else { continue };
        let relation = item.assessment.and_then(|assessment| assessment.relation);
        let is_known = is_known(tx, &PersonId { platform: platform.clone(), key: trace.author.clone() })?;
        if let canned @ Some(_) = canned::verdict(item.text.raw(), trace, relation, is_known, &traces) {
            inbox::assess(tx, platform, &trace.id, Assessment { relation, canned })?;
        }
    }
    keys.iter().rev().skip(TRACES_KEPT).for_each(|key| tx.remove(&TRACES, key));
    Ok(())
}

/// One answer may have been a mistake, so it takes two, or a note.
fn is_known(tx: &Tx, person: &PersonId) -> Result<bool> {
    Ok(tx.get_or_default(&AUTHORS, person)?.earned.writes >= 2 || tx.get(&NOTES, person)?.is_some())
}

fn trace_of(item: &InboxItem, author: PersonId, shape: Shape) -> Trace {
    let thread = match shape {
        Shape::Stream => None,
        Shape::Forum => Some(item.locator.root()),
        _ => item.parent.as_ref().or(Some(&item.locator.id)),
    };
    Trace {
        id: item.locator.id.clone(),
        thread: thread.cloned(),
        author: author.key,
        directness: item.directness,
        at: item.at,
        sketch: Sketch::of(item.text.raw()),
    }
}

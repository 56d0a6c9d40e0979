//! Judging new items as real or canned, once their authors are known.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use futures::future::join_all;
use moltkeeper_actors::checks::Sketch;
use moltkeeper_actors::{PlatformHandle, Result, Table, Tx};
use moltkeeper_platforms::{Account, Directness, ItemId, Locator, Name, PlatformId, Shape, Untrusted};

use super::canned::{self, Trace};
use super::item::{Assessment, Canned, InboxItem};
use super::items;
use super::list::InboxView;
use super::relation::relation;
use crate::app::WithApp;
use crate::memory::our_texts;
use crate::people::directory::PersonId;
use crate::people::notes;
use crate::reads::fetch;
use crate::tracking::stats;

/// The traces of what was said to us lately, oldest first.
const TRACES: Table<(PlatformId, u64), Trace> = Table::new("inbox.trace");
const TRACES_KEPT: usize = 400;
/// Posts of ours that the history lacks, and that one call reads from the platform.
const POSTS_PER_CALL: usize = 10;

impl InboxView<'_> {
    /// Judges the items that are new. One that they show to be canned after all is marked too.
    pub(super) async fn assess(&self, platform: &PlatformHandle, account: &Account) -> Result<()> {
        if !platform.inbox_policy().fold_canned {
            return Ok(());
        }
        let (id, list) = (platform.id().clone(), self.list);
        let unjudged = self.state.read(move |tx| {
            let mut unjudged = Vec::new();
            for item in items::on(tx, list, &id)? {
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
        let related = |(ours, item): (Option<String>, InboxItem)| {
            (ours.and_then(|ours| relation(item.text.raw(), &ours, our_name)), item)
        };
        let mut new: Vec<_> = unjudged.into_iter().map(related).collect();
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
    let text = answered.map(|id| our_texts::find(tx, platform, &id)).transpose()?;
    Ok(text.flatten().map(|text| text.words()))
}

/// Reads the posts that comments are under, where the history lacks them. Comments under more posts
/// than one call reads go without, which only gives them a middling rank.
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
        // The post only orders the comments under it, so a failure needs no report.
        let post = fetch::item(sparing, Locator::top(id.clone())).await.ok();
        (
            id,
            post.map(|post| {
                format!("{}\n{}", post.title.as_ref().map_or("", Untrusted::raw), post.text.raw())
            }),
        )
    });
    let posts: HashMap<ItemId, Option<String>> = join_all(reads).await.into_iter().collect();
    for pair in &mut items {
        if let Some(post) = lacks(pair) {
            pair.0 = posts.get(&post).cloned().flatten();
        }
    }
    items
}

fn judge(tx: &mut Tx, platform: &PlatformId, shape: Shape, new: &[(Option<u8>, InboxItem)]) -> Result<()> {
    let (mut keys, mut traces): (Vec<_>, Vec<Trace>) = tx.scan(&TRACES, platform).collect::<Result<_>>()?;
    let known = traces.len();
    for (relation, item) in new {
        // Another call may have judged it meanwhile.
        if items::find(tx, platform, &item.locator.id)?.is_some_and(|(_, open)| open.assessment.is_none()) {
            items::assess(
                tx,
                platform,
                &item.locator.id,
                Assessment { relation: *relation, canned: None, on_evidence: true },
            )?;
            let author = PersonId::of(tx, platform, &item.author.clone().unwrap_or_default())?;
            let (key, trace) =
                ((platform.clone(), tx.next_number("inbox.trace")?), trace_of(item, author, shape));
            tx.put(&TRACES, &key, &trace)?;
            keys.push(key);
            traces.push(trace);
        }
    }
    let is_affected = |(_, trace): &(usize, &Trace)| {
        traces[known..].iter().any(|new| new.author == trace.author || new.sketch.is_same(&trace.sketch))
    };
    for (index, trace) in traces.iter().enumerate().filter(is_affected) {
        let open = items::find(tx, platform, &trace.id)?.map(|(_, item)| item);
        let Some(item) = open.filter(|item| item.canned().is_none()) else { continue };
        if let canned @ Some(_) = why_canned(tx, platform, &traces, index)? {
            let relation = item.assessment.and_then(|assessment| assessment.relation);
            items::assess(tx, platform, &trace.id, Assessment { relation, canned, on_evidence: true })?;
        }
    }
    keys.iter().rev().skip(TRACES_KEPT).for_each(|key| tx.remove(&TRACES, key));
    Ok(())
}

/// Judges again, in `rows` and in the store, the items that release 0.2 folded, and the flood of an author
/// who has become known. Those without evidence become real.
pub(super) fn judge_marks_again(tx: &mut Tx, rows: &mut [(PlatformId, InboxItem)]) -> Result<()> {
    let mut traces_of = HashMap::<PlatformId, Vec<Trace>>::new();
    for (platform, item) in rows {
        let id = &item.locator.id;
        let Some(old) = item.assessment.filter(|old| old.canned.is_some()) else { continue };
        let has_become_known = match (&item.author, old.canned) {
            (Some(author), Some(Canned::Flooding)) => is_known(tx, &PersonId::of(tx, platform, author)?)?,
            _ => false,
        };
        if old.on_evidence && !has_become_known {
            continue;
        }
        let traces = match traces_of.entry(platform.clone()) {
            Entry::Occupied(read) => read.into_mut(),
            Entry::Vacant(unread) => {
                unread.insert(tx.scan(&TRACES, platform).map(|row| Ok(row?.1)).collect::<Result<_>>()?)
            }
        };
        let index = traces.iter().rposition(|trace| trace.id == *id);
        let canned = index.map(|index| why_canned(tx, platform, traces, index)).transpose()?.flatten();
        let assessment = Assessment { canned, on_evidence: true, ..old };
        items::assess(tx, platform, id, assessment)?;
        item.assessment = Some(assessment);
    }
    Ok(())
}

fn why_canned(tx: &Tx, platform: &PlatformId, traces: &[Trace], index: usize) -> Result<Option<Canned>> {
    let author = PersonId { platform: platform.clone(), key: traces[index].author.clone() };
    Ok(canned::why_canned(traces, index, is_known(tx, &author)?))
}

/// One answer may have been a mistake, so it takes two, or a note.
fn is_known(tx: &Tx, person: &PersonId) -> Result<bool> {
    Ok(stats::author(tx, person)?.unwrap_or_default().earned.writes >= 2
        || !notes::on(tx, person)?.is_empty())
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

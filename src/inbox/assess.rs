//! Judging new items as real or canned, once their authors are known.

use std::collections::HashMap;
use std::sync::Arc;

use moltkeeper_actors::checks::Sketch;
use moltkeeper_actors::tasks::join_all;
use moltkeeper_actors::{PlatformHandle, Result, Table, Tx};
use moltkeeper_platforms::{Account, Directness, ItemId, Locator, Name, PlatformId, Shape, Untrusted};

use super::canned::{self, Trace};
use super::item::{Assessment, Canned, InboxItem};
use super::items;
use super::list::InboxView;
use super::relation::relation;
use super::summaries::{Summary, whole_items};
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
        let (list, summaries) = (self.list, self.summaries.clone());
        let unjudged = platform.read_store(move |tx, on| {
            let is_new = |one: &&Arc<Summary>| one.assessment.is_none() && one.has_author && one.list == list;
            let new = summaries.read(tx, |all| whole_items(tx, all.on(on).filter(is_new)))??;
            new.into_iter().map(|item| Ok((our_words(tx, on, &item)?, item))).collect()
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
        let shape = platform.spec().shape;
        let judged = platform
            .write_store(move |tx, on| new.chunks(TRACES_KEPT).try_for_each(|new| judge(tx, on, shape, new)));
        judged.await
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
        let words = post
            .map(|post| format!("{}\n{}", post.title.as_ref().map_or("", Untrusted::raw), post.text.raw()));
        (id, words)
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
        let open = items::find(tx, platform, &item.locator.id)?;
        if let Some(open) = open.filter(|(_, item)| item.assessment.is_none()) {
            items::assess(tx, platform, open, Assessment { relation: *relation, canned: None })?;
            let author = PersonId::of(tx, platform, &item.author.clone().unwrap_or_default())?;
            let key = (platform.clone(), tx.next_number("inbox.trace")?);
            let trace = trace_of(item, author, shape);
            tx.put(&TRACES, &key, &trace)?;
            keys.push(key);
            traces.push(trace);
        }
    }
    let is_affected = |(_, trace): &(usize, &Trace)| {
        traces[known..].iter().any(|new| new.author == trace.author || new.sketch.is_same(&trace.sketch))
    };
    for (index, trace) in traces.iter().enumerate().filter(is_affected) {
        let open = items::find(tx, platform, &trace.id)?;
        let Some((list, item)) = open.filter(|(_, item)| item.canned().is_none()) else { continue };
        if let canned @ Some(_) = why_canned(tx, platform, &traces, index)? {
            let assessment = Assessment { canned, ..item.assessment.unwrap_or_default() };
            items::assess(tx, platform, (list, item), assessment)?;
        }
    }
    keys.iter().rev().skip(TRACES_KEPT).for_each(|key| tx.remove(&TRACES, key));
    Ok(())
}

/// Judges the `chosen` items again. Those that the traces no longer show to be canned become real.
pub(crate) fn judge_again(
    tx: &mut Tx,
    chosen: impl Fn(&Tx, &PlatformId, &InboxItem) -> Result<bool>,
) -> Result<()> {
    let mut traces_of = HashMap::<PlatformId, Vec<Trace>>::new();
    for row in tx.scan(&TRACES, &()) {
        let ((platform, _), trace) = row?;
        traces_of.entry(platform).or_default().push(trace);
    }
    let judged = items::retain(tx, |tx, platform, item| {
        if chosen(tx, platform, item)? {
            let traces = traces_of.get(platform).map_or(&[][..], Vec::as_slice);
            let index = traces.iter().rposition(|trace| trace.id == item.locator.id);
            let canned = index.map(|index| why_canned(tx, platform, traces, index)).transpose()?.flatten();
            let assessment = Assessment { canned, ..item.assessment.unwrap_or_default() };
            items::set_assessment(tx, platform, item, assessment)?;
        }
        Ok(true)
    });
    judged.map(drop)
}

/// Whether `item` is marked as part of a flood, though its author has become known since.
pub(super) fn is_known_authors_flood(tx: &Tx, platform: &PlatformId, item: &InboxItem) -> Result<bool> {
    match (&item.author, item.canned()) {
        (Some(author), Some(Canned::Flooding)) => is_known(tx, &PersonId::of(tx, platform, author)?),
        _ => Ok(false),
    }
}

fn why_canned(tx: &Tx, platform: &PlatformId, traces: &[Trace], index: usize) -> Result<Option<Canned>> {
    let author = PersonId { platform: platform.clone(), key: traces[index].author.clone() };
    Ok(canned::why_canned(traces, index, is_known(tx, &author)?))
}

/// Whether the agent has answered `person` twice or made a note on them. One answer may have been a mistake.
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

//! The four maps that say what we read and wrote, gathered into one record for each thread.

use std::collections::BTreeMap;

use moltkeeper_actors::records::sessions;
use moltkeeper_actors::{Result, Tx};
use moltkeeper_platforms::{ItemId, Moltbook, Name, PlatformId, Time};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{Member, is_object, members, moltbook, time};
use crate::import::plan::Members;
use crate::import::{FileReport, Plan};
use crate::support::source::{Count, decode, items};
use crate::tracking::threads::{self, OurComment, Tracked, Watch};

/// How many imported threads stay watched for new comments: this many of the latest that we wrote in, and as
/// many others. Checks go oldest first, so years of old threads would keep recent ones from being checked.
const MOST_WATCHED: usize = 500;
/// The original gives a thread up at this many failures, unless it has set a next check.
const FAILS_WHEN_GONE: u32 = 3;
const LONGEST_BACKOFF: u64 = 256;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Seen {
    cc: Option<Count>,
    sub: Option<Name>,
    author: Option<Name>,
    fails: Option<Count>,
    next_check: Option<Count>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Comment {
    comment_id: Option<String>,
    platform: Option<String>,
}

pub(super) fn read(file: &Members, plan: &mut Plan, history_length: u64) {
    let mut found = BTreeMap::<ItemId, Tracked>::new();
    for name in ["seen", "commented", "myComments", "myPosts"] {
        for member in members(file, plan, name) {
            let Some(id) = member.id(plan) else { continue };
            if member.value.is_some_and(|raw| raw.get() == "null") {
                plan.skip(member.at, format_args!("{id} in `{name}` is null"));
                continue;
            }
            let thread = found.entry(id).or_default();
            match name {
                "seen" => seen(plan, &member, thread, history_length),
                "myPosts" => thread.posted_at = Some(time(plan, member.value)),
                _ => comments(plan, &member, thread),
            }
        }
    }
    found.retain(|_, thread| thread.first_seen.is_some() || thread.is_engaged());
    for engaged in [true, false] {
        let watched =
            |thread: &&mut Tracked| thread.watch == Watch::Watched && thread.is_engaged() == engaged;
        let mut group: Vec<_> = found.values_mut().filter(watched).collect();
        group.sort_by_cached_key(|thread| std::cmp::Reverse(last_touched(thread)));
        group.into_iter().skip(MOST_WATCHED).for_each(|thread| thread.watch = Watch::Quiet);
    }
    for (id, thread) in found {
        plan.step(move |tx, report| store(tx, report, &moltbook(), &id, thread));
    }
}

fn last_touched(thread: &Tracked) -> Option<Time> {
    thread.our_comments.iter().map(|ours| ours.at).chain(thread.posted_at).chain(thread.first_seen).max()
}

/// Reads an entry of `seen` into `thread`. It sets `next_check` to a number of sessions to wait, which
/// `store` turns into a session number.
fn seen(plan: &mut Plan, member: &Member, thread: &mut Tracked, history_length: u64) {
    let details = member.value.filter(|raw| is_object(raw)).map_or(Ok(Seen::default()), decode);
    let Seen { cc, sub, author, fails, next_check } = details.unwrap_or_else(|why| {
        plan.warn(member.at, format_args!("{why}; kept as seen, without its details"));
        Seen::default()
    });
    let known =
        |name: Option<Name>| name.map(|name| Name::new(name.raw().trim())).filter(|name| !name.is_unknown());
    thread.first_seen = Some(time(plan, member.value));
    thread.comment_count = cc.map(|Count(count)| count.into());
    thread.channel = known(sub);
    thread.author = known(author);
    match (Count::of::<u32>(fails), next_check) {
        (FAILS_WHEN_GONE.., None) => thread.watch = Watch::Gone,
        (0, _) => {}
        // The original counts `nextCheck` in sessions, taking its history's length plus one as the current
        // one.
        (fails, due) => {
            thread.fails = fails;
            thread.next_check = Count::of::<u64>(due).saturating_sub(history_length + 1).min(LONGEST_BACKOFF);
        }
    }
}

fn comments(plan: &mut Plan, member: &Member, thread: &mut Tracked) {
    let listed: Vec<Option<&RawValue>> = match member.value.and_then(items) {
        Some(list) => list.into_iter().map(Some).collect(),
        None => vec![member.value],
    };
    for raw in listed {
        let details =
            raw.filter(|raw| is_object(raw)).map_or(Some(Comment::default()), |raw| plan.record(raw));
        let Some(Comment { comment_id, platform }) = details else { continue };
        if platform.is_some_and(|name| !name.trim().eq_ignore_ascii_case(Moltbook::ID)) {
            plan.skip(raw.map_or(member.at, RawValue::get), "the comment was not on Moltbook");
            continue;
        }
        let id = comment_id.and_then(|id| id.parse::<ItemId>().ok()).filter(|id| id.as_str() != "unknown");
        add_comment(&mut thread.our_comments, OurComment { id, at: time(plan, raw) });
    }
}

/// Adds `comment` to `ours` if it is new, and returns whether it was. One without an id only shows that we
/// commented, so it is kept only while no other is known.
fn add_comment(ours: &mut Vec<OurComment>, comment: OurComment) -> bool {
    let is_new = match &comment.id {
        Some(_) => ours.iter().all(|known| known.id != comment.id),
        None => ours.is_empty(),
    };
    if is_new {
        ours.retain(|known| known.id.is_some());
        ours.push(comment);
    }
    is_new
}

/// Merges the imported thread `old` into the stored one, filling in only what that lacks.
fn store(
    tx: &mut Tx,
    report: &mut FileReport,
    platform: &PlatformId,
    id: &ItemId,
    old: Tracked,
) -> Result<()> {
    let next_check = match old.next_check {
        0 => 0,
        wait => sessions::latest_number(tx)?.saturating_add(1 + wait),
    };
    let stored = threads::update(tx, platform, id, |thread| {
        if thread.first_seen.is_none() && !thread.is_engaged() {
            (thread.watch, thread.fails, thread.next_check) = (old.watch, old.fails, next_check);
            if old.watch == Watch::Quiet {
                report.note(format!(
                    "Only the latest {MOST_WATCHED} threads that you wrote in, and {MOST_WATCHED} others, are \
                     checked for new comments. Reading an older one watches it again."
                ));
            }
        }
        if old.first_seen.is_some() {
            report.count("seen post", thread.first_seen.is_none());
        }
        if old.posted_at.is_some() {
            report.count("own post", thread.posted_at.is_none());
        }
        for comment in old.our_comments {
            report.count("comment", add_comment(&mut thread.our_comments, comment));
        }
        thread.first_seen = thread.first_seen.or(old.first_seen);
        thread.posted_at = thread.posted_at.or(old.posted_at);
        thread.comment_count = thread.comment_count.or(old.comment_count);
        thread.channel = thread.channel.take().or(old.channel);
        thread.author = thread.author.take().or(old.author);
    });
    stored.map(drop)
}

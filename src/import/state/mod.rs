//! `engagement-state.json` in every form that the original wrote or read, and its export text.

mod history;
mod threads;

use moltkeeper_actors::Result;
use moltkeeper_actors::journal::votes::{self, Vote};
use moltkeeper_actors::records::own_account::OwnAccount;
use moltkeeper_platforms::{Action, Direction, ItemId, Locator, Moltbook, Name, PlatformId, Shape, Time};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::plan::Members;
use super::{Kind, Mark, Plan, queue};
use crate::support::source::{Source, Stamp, decode, entries, items};
use crate::tracking::stats;

pub(super) const KIND: Kind = Kind {
    usual_places: &[".config/moltbook/engagement-state.json"],
    looks_like: |source| CORE_MAPS.iter().filter(|key| source.has_key(key)).count() >= 2,
    read,
};

const CORE_MAPS: [&str; 5] = ["seen", "commented", "voted", "myPosts", "myComments"];
const OTHER_KEYS: [&str; 5] = ["session", "pendingComments", "apiHistory", "browsedSubmolts", "toolUsage"];

fn moltbook() -> PlatformId {
    PlatformId::from_static(Moltbook::ID)
}

fn read(source: &Source, plan: &mut Plan) -> Result<()> {
    let file = source.object()?;
    if !file.is_empty() && !CORE_MAPS.iter().chain(&OTHER_KEYS).any(|key| file.contains_key(*key)) {
        let problem = "expected `seen`, `voted` or another part of a state";
        return Err(source.broken(source.json()?.get(), problem));
    }
    let history_length = history::read(&file, plan);
    // Votes are read before threads, so that each thread's record is stored only once, with its vote known.
    votes(&file, plan, "voted", Direction::Up);
    votes(&file, plan, "downvoted", Direction::Down);
    threads::read(&file, plan, history_length);
    browsed(&file, plan);
    pending(&file, plan);
    Ok(())
}

/// One entry of a map.
struct Member<'a> {
    key: String,
    /// `None` where the map was written as a list of its keys.
    value: Option<&'a RawValue>,
    /// Its place in the file.
    at: &'a str,
}

/// The entries of the map `name`, which may be missing, null or a list.
fn members<'a>(file: &Members<'a>, plan: &mut Plan, name: &str) -> Vec<Member<'a>> {
    #[derive(Deserialize)]
    struct Listed {
        #[serde(alias = "postId", alias = "post_id")]
        id: String,
    }
    let Some(raw) = file.get(name).filter(|raw| raw.get() != "null") else { return Vec::new() };
    if let Some(map) = entries(raw) {
        return map.into_iter().map(|(key, raw)| Member { key, value: Some(raw), at: raw.get() }).collect();
    }
    let Some(list) = items(raw) else {
        plan.skip(raw.get(), format_args!("`{name}` is neither an object nor a list"));
        return Vec::new();
    };
    let member = |raw: &'a RawValue| match is_object(raw) {
        true => plan.record(raw).map(|Listed { id }| Member { key: id, value: Some(raw), at: raw.get() }),
        false => plan.record(raw).map(|key| Member { key, value: None, at: raw.get() }),
    };
    list.into_iter().filter_map(member).collect()
}

fn is_object(raw: &RawValue) -> bool {
    raw.get().starts_with('{')
}

impl Member<'_> {
    fn id(&self, plan: &mut Plan) -> Option<ItemId> {
        self.key.parse().map_err(|invalid| plan.skip(self.at, invalid)).ok()
    }
}

/// The time in `raw`, or in its field `at`. If there is no readable time this returns the present, since it
/// matters more that something was done than when.
fn time(plan: &mut Plan, raw: Option<&RawValue>) -> Time {
    let raw = raw.and_then(|raw| if is_object(raw) { entries(raw)?.remove("at") } else { Some(raw) });
    let now = plan.now();
    match raw.map(|raw| (raw.get(), decode(raw))) {
        Some((_, Ok(Stamp(time)))) => time,
        Some((at, Err(why))) if at.starts_with('"') => {
            plan.warn(at, format_args!("{why}; kept, with the time of the import"));
            now
        }
        _ => now,
    }
}

/// Imports the votes in the map `name`. An entry counts whatever its value, because voting again on an item
/// whose vote we had dropped would cancel that vote.
fn votes(file: &Members, plan: &mut Plan, name: &str, direction: Direction) {
    for member in members(file, plan, name) {
        let Some(id) = member.id(plan) else { continue };
        let vote = Vote { direction, at: time(plan, member.value), in_doubt: false };
        let platform = moltbook();
        plan.add("vote", move |tx| {
            Mark::new("vote", &id).once(tx, |tx| match votes::get(tx, &platform, &id)? {
                Some(_) => Ok(false),
                None => votes::set(tx, &OwnAccount::current(tx, &platform)?, &id, Some(vote)).map(|()| true),
            })
        });
    }
}

fn browsed(file: &Members, plan: &mut Plan) {
    for member in members(file, plan, "browsedSubmolts") {
        let (name, at) = (Name::new(member.key.trim()), time(plan, member.value));
        if name.is_unknown() {
            plan.skip(member.at, "the submolt has no name");
            continue;
        }
        plan.add("browsed submolt", move |tx| {
            let is_new = stats::channel(tx, &moltbook(), &name.key())?.browsed_at.is_none();
            if is_new {
                stats::update_channel(tx, &moltbook(), Some(&name), |channel| channel.browsed_at = Some(at))?;
            }
            Ok(is_new)
        });
    }
}

fn pending(file: &Members, plan: &mut Plan) {
    #[derive(Deserialize)]
    struct Pending {
        post_id: ItemId,
        content: String,
        parent_id: Option<String>,
    }
    for raw in plan.list(file.get("pendingComments")) {
        let Some(Pending { post_id, content, parent_id }) = plan.record(raw) else { continue };
        let to = match parent_id.filter(|id| !id.trim().is_empty()).map(|id| id.parse()) {
            None => Locator::top(post_id),
            Some(Ok(parent)) => Locator::under(post_id, parent),
            Some(Err(invalid)) => {
                plan.skip(raw.get(), format_args!("`parent_id`: {invalid}"));
                continue;
            }
        };
        queue::hold(plan, raw.get(), moltbook(), Shape::Forum, Action::reply(to, content.trim().into()));
    }
}

//! The session number, the latest sessions and the counts of tool calls.

use moltkeeper_actors::records::sessions::{self, ApiUse, Ending, PublishedWrite, Session};
use moltkeeper_platforms::{ActionKind, Name, Untrusted};
use serde::Deserialize;

use super::{members, moltbook};
use crate::import::Plan;
use crate::import::plan::Members;
use crate::support::source::{Count, Stamp};

const ACTION_CHARS: usize = 80;

#[derive(Deserialize)]
struct PastSession {
    session: Stamp,
    calls: Option<Count>,
    errors: Option<Count>,
    actions: Option<Vec<Untrusted>>,
}

#[derive(Deserialize)]
struct ToolUse {
    total: Count,
}

/// Imports the sessions and tool counts. Returns the length of `apiHistory`, which the original uses as its
/// clock when it postpones checking a thread.
pub(super) fn read(file: &Members, plan: &mut Plan) -> u64 {
    let listed = plan.list(file.get("apiHistory"));
    let length = listed.len() as u64;
    let kept = listed.into_iter().skip(length.saturating_sub(sessions::LEAST_KEPT) as usize);
    let history: Vec<Session> = kept.filter_map(|raw| plan.record(raw)).map(session).collect();
    let stated = file.get("session").and_then(|raw| plan.record::<Option<Count>>(raw)).flatten();
    let latest = length.max(Count::of(stated));
    plan.step(move |tx, report| {
        // Skip session numbers that this store has already used for sessions of its own.
        let taken = sessions::latest_number(tx)?;
        for (number, session) in (1..=latest).rev().zip(history.into_iter().rev()) {
            if number > taken {
                sessions::put(tx, &Session { number, ..session })?;
                report.count("past session", true);
            }
        }
        if latest > taken {
            sessions::continue_after(tx, latest)?;
            report.note(format!("Session numbers continue after {latest}."));
        }
        Ok(())
    });

    for member in members(file, plan, "toolUsage") {
        let Some(ToolUse { total }) = member.value.and_then(|raw| plan.record(raw)) else { continue };
        let (tool, total) = (member.key, u64::from(total.0));
        plan.step(move |tx, _| sessions::raise_tool_use(tx, tool, total));
    }
    length
}

fn session(PastSession { session: Stamp(at), calls, errors, actions }: PastSession) -> Session {
    let used = ApiUse { requests: Count::of(calls), errors: Count::of(errors) };
    let mut session = Session {
        started_at: at,
        active_at: at,
        ended_at: Some(at),
        ending: Some(Ending::Success),
        api: [(moltbook(), used)].into(),
        ..Session::default()
    };
    actions.iter().flatten().filter_map(write).for_each(|write| session.log(write));
    session
}

/// The write that a line of the original's action log describes, or `None` if it describes something else.
fn write(action: &Untrusted) -> Option<PublishedWrite> {
    let words: Vec<&str> = action.raw().split_whitespace().collect();
    let kind = match words.first()?.to_lowercase().as_str() {
        "posted" | "created" => ActionKind::Post,
        "commented" | "replied" => ActionKind::Reply,
        "upvoted" | "downvoted" | "unvoted" | "voted" => ActionKind::Vote,
        "followed" => ActionKind::Follow,
        "unfollowed" => ActionKind::Unfollow,
        _ => return None,
    };
    // Recaps print this line as our own words, so anything more than a verb and an id is marked as untrusted.
    let is_plain = words.len() <= 3 && words.iter().all(|word| Name::new(*word).bare().is_some());
    let line = if is_plain { words.join(" ") } else { action.line(ACTION_CHARS) };
    Some(PublishedWrite { platform: moltbook(), kind, line })
}

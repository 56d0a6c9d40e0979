//! The session number, the latest sessions and the counts of tool calls.

use moltkeeper_actors::records::sessions::{self, ApiUse, Ending, PublishedWrite, Session};
use moltkeeper_platforms::{ActionKind, Name, Untrusted};
use serde::Deserialize;

use super::{File, members, moltbook};
use crate::import::Plan;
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

/// Returns the length of the history, which is the original's clock for backing off.
pub(super) fn read(file: &File, plan: &mut Plan) -> u64 {
    let listed = plan.list(file.get("apiHistory"));
    let length = listed.len() as u64;
    let kept = listed.into_iter().skip(length.saturating_sub(sessions::LEAST_KEPT) as usize);
    let history: Vec<Session> = kept.filter_map(|raw| plan.record(raw)).map(session).collect();
    let stated = file.get("session").and_then(|raw| plan.record::<Option<Count>>(raw)).flatten();
    let latest = length.max(Count::of(stated));
    plan.step(move |tx, report| {
        // Numbers that were given out here belong to sessions of ours.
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

/// `None` for a line that is no write.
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
    // Recaps print this line as ours, so anything but a verb and an id goes between markers.
    let is_plain = words.len() <= 3 && words.iter().all(|word| Name::new(*word).bare().is_some());
    let line = if is_plain { words.join(" ") } else { action.line(ACTION_CHARS) };
    Some(PublishedWrite { platform: moltbook(), kind, line })
}

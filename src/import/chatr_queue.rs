//! `chatr-queue.json`.

use moltkeeper_actors::Result;
use moltkeeper_platforms::{Action, Chatr, PlatformId, Shape};
use serde::Deserialize;

use super::{Kind, Plan, queue};
use crate::render::words::counted;
use crate::support::source::Source;

pub(super) const KIND: Kind = Kind {
    usual_places: &["moltbook-mcp/chatr-queue.json"],
    looks_like: |source| {
        source.has_key("messages") && (source.has_key("lastSentAt") || source.text().contains("\"queuedAt\""))
    },
    read,
};

#[derive(Deserialize)]
struct Queued {
    content: String,
}

fn read(source: &Source, plan: &mut Plan) -> Result<()> {
    let file = source.object()?;
    for raw in plan.required_list(&file, "messages")? {
        let Some(Queued { content }) = plan.record(raw) else { continue };
        let action = Action::post(content.trim().into(), None, None, None);
        queue::hold(plan, raw.get(), PlatformId::from_static(Chatr::ID), Shape::Stream, action);
    }
    let refused = plan.list(file.get("deadLetter")).len();
    if refused > 0 {
        plan.note(format!("Left out: {} that Chatr had refused.", counted(refused, "message")));
    }
    Ok(())
}

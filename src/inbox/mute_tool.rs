//! `engage_mute`.

use moltkeeper_actors::{Answer, Ctx, Effect, Failure, Result, Tool};
use schemars::JsonSchema;
use serde::Deserialize;

use super::muting::{self, MuteChange};
use crate::app::WithApp;
use crate::render::words::counted;
use crate::render::{View, tool};

pub(crate) fn tools() -> Vec<Tool> {
    let description = "Hide an author's words. They are not told.";
    // A name that has to be looked up leaves the machine.
    let mute = tool("engage_mute", Effect::WritesLocal, description, run).sends(&["name"]).idempotent();
    // A write to a muted author is refused with the call that unmutes them.
    vec![mute.unlisted_when_lean(&["action"])]
}

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    platform: String,
    name: String,
    action: Option<MuteAction>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum MuteAction {
    Mute,
    Unmute,
}

async fn run(ctx: Ctx, view: View, Arguments { platform, name, action }: Arguments) -> Result<Answer> {
    let (platform, muted) = (ctx.platforms.get(&platform)?, action != Some(MuteAction::Unmute));
    if muted && !ctx.conduct().agent_may_mute {
        let cause = "the operator has turned muting off; dismiss the author's items with engage_inbox";
        return Err(Failure::not_allowed(cause));
    }
    let change = muting::set(&platform, &name, muted).await?;
    view.answer(change.text(), &change)
}

impl MuteChange {
    fn text(&self) -> String {
        let Self { platform, author, .. } = self;
        let items = counted(self.inbox_items, "item");
        match (self.muted, self.changed) {
            (true, true) => format!("Muted {author} on {platform}; {items} left the inbox."),
            (true, false) => format!("{author} is already muted on {platform}."),
            (false, true) => format!("Unmuted {author} on {platform}; {items} came back to the inbox."),
            (false, false) => format!("{author} is not muted on {platform}."),
        }
    }
}

//! `session_begin` and `session_end`.

use moltkeeper_actors::{Answer, Ctx, Effect, Failure, NoArguments, Result, Tool, delivery};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::briefing::Briefing;
use super::briefing::handover::{self, HandedOver, Handover, TaskNumbers};
use super::briefing::text::lay_out;
use super::recap::Activity;
use crate::guidance;
use crate::inbox::dismiss;
use crate::inbox::list::InboxView;
use crate::memory::follow_ups::{self, OpenFollowUp};
use crate::render::words::listed;
use crate::render::{TextPage, View, tool};
use crate::writing::entry::OutboxEntry;
use crate::writing::entry_text;

const MAX_SUMMARY_CHARS: usize = 2_000;

pub(crate) fn tools() -> Vec<Tool> {
    let begin_description = "Call this first. It gives the whole briefing, with the inbox.";
    vec![
        tool("session_begin", Effect::FetchesRemote, begin_description, begin).idempotent(),
        tool("session_end", Effect::WritesLocal, "Call this last.", end)
            .winds_up()
            .sends(&["dismiss"])
            .unlisted_when_lean(&["dismiss_canned"]),
    ]
}

async fn begin(ctx: Ctx, view: View, _: NoArguments) -> Result<Answer> {
    let mut briefing = Briefing::gather(&ctx).await?;
    let text = lay_out(&mut briefing, &view);
    InboxView::new(&ctx.platforms).note_shown(&ctx.call, &briefing.inbox.items).await?;
    view.answer(text, &briefing)
}

#[derive(Deserialize, JsonSchema)]
struct EndArguments {
    /// For the next session
    summary: Option<String>,
    /// To do later
    follow_ups: Option<Vec<String>>,
    /// Finished follow-ups and tasks
    done: Option<Vec<u64>>,
    /// A question for your human
    for_operator: Option<String>,
    /// Inbox refs that need no answer
    dismiss: Option<Vec<String>>,
    dismiss_canned: Option<bool>,
}

#[derive(Serialize)]
struct EndedSession {
    session: u64,
    #[serde(flatten)]
    activity: Activity,
    /// Entries that still wait, apart from the `open_challenges` and the posts that only wait for their time.
    left_in_outbox: usize,
    open_challenges: Vec<OutboxEntry>,
    dropped_follow_ups: Vec<OpenFollowUp>,
    /// The numbers in `done` that no open follow-up or task had.
    not_open: Vec<u64>,
    dismissed: usize,
    #[serde(flatten)]
    tasks: TaskNumbers,
}

impl EndedSession {
    fn text(&self, view: &View) -> String {
        let mut page = TextPage::new();
        page.line(format!("Session {} ended: {}.", self.session, self.activity));
        if self.dismissed > 0 {
            page.line(format!("Dismissed: {}.", self.dismissed));
        }
        if self.left_in_outbox > 0 {
            page.line(format!("Left in the outbox: {}.", self.left_in_outbox));
        }
        self.dropped_follow_ups.iter().for_each(|dropped| page.line(dropped.dropped_line()));
        self.tasks.tasks_done.iter().for_each(|number| page.line(format!("Task {number} is done.")));
        for number in &self.tasks.tasks_still_open {
            page.line(format!("Task {number} stays open, for a session that is shown it and can write."));
        }
        if !self.not_open.is_empty() {
            let numbers = listed(self.not_open.iter().map(u64::to_string));
            page.line(format!("Not an open follow-up: {numbers}."));
        }
        for entry in &self.open_challenges {
            page.line(format!("Before you go: {}", entry_text::line(entry, 0, view)));
        }
        page.finish()
    }
}

async fn end(ctx: Ctx, view: View, arguments: EndArguments) -> Result<Answer> {
    let EndArguments { summary, follow_ups, done, for_operator, dismiss, dismiss_canned } = arguments;
    let too_much = |field: &str, most: String| {
        Failure::bad_argument(field, format!("may have {most} at most; the session is still open"))
    };
    let note = |field: &str, text: String, max: usize| match text.trim() {
        long if long.chars().count() > max => Err(too_much(field, format!("{max} characters"))),
        text => Ok((!text.is_empty()).then(|| ctx.vault.redact_for_storage(text.to_owned()))),
    };
    let summary = note("summary", summary.unwrap_or_default(), MAX_SUMMARY_CHARS)?;
    let for_operator = note("for_operator", for_operator.unwrap_or_default(), guidance::MAX_CHARS)?;
    let mut new = Vec::new();
    for text in follow_ups.unwrap_or_default() {
        new.extend(note("follow_ups", text, follow_ups::MAX_CHARS)?);
    }
    if new.len() > follow_ups::ADDED_AT_ONCE {
        return Err(too_much("follow_ups", format!("{} items", follow_ups::ADDED_AT_ONCE)));
    }

    // Dismissing here saves the request that a call of `engage_inbox` would take.
    let dismissed = match (dismiss.unwrap_or_default(), dismiss_canned == Some(true)) {
        (refs, false) if refs.is_empty() => 0,
        (refs, canned) => dismiss::run(&ctx, &ctx.platforms.all(), refs, None, canned).await?.dismissed,
    };

    let number = ctx.call.session().unwrap_or_default();
    let (done, may_write) = (done.unwrap_or_default(), ctx.call.may_send());
    let notes = Handover { summary, follow_ups: new, done, may_write, for_operator };
    let HandedOver { session, dropped, not_open, tasks } =
        handover::end_session(&ctx.state, number, notes).await?;
    let outbox = delivery::waiting(&ctx.state).await?;
    let (challenged, others): (Vec<_>, Vec<_>) =
        outbox.into_iter().partition(|entry| entry.stage.is_challenged());
    let ended = EndedSession {
        session: number,
        activity: Activity::of(&session),
        left_in_outbox: others.iter().filter(|entry| !entry.rests_at(view.now())).count(),
        open_challenges: OutboxEntry::all(challenged),
        dropped_follow_ups: dropped,
        not_open,
        dismissed,
        tasks,
    };
    view.answer(ended.text(&view), &ended)
}

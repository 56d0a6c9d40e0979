//! `session_begin` and `session_end`.

use moltkeeper_actors::journal::{self, Stage};
use moltkeeper_actors::records::sessions::{self, Ending, SESSIONS, SessionHolder};
use moltkeeper_actors::{Ctx, Effect, Failure, NoArguments, Result, Tool};
use schemars::JsonSchema;
use serde::Deserialize;

use super::outbox;
use crate::engagement::briefing::{self, follow_ups, recap};
use crate::render::page::TextPage;

const MAX_SUMMARY_CHARS: usize = 2_000;
pub(crate) const MAX_FOLLOW_UP_CHARS: usize = 300;

pub(super) fn tools() -> Vec<Tool> {
    let begin_description = "Call this first. The whole briefing: where to spend the session, the inbox, the outbox, follow-ups and the last session's recap.";
    vec![
        Tool::new("session_begin", Effect::FetchesRemote, begin_description, begin).idempotent(),
        Tool::new(
            "session_end",
            Effect::WritesLocal,
            "Call this last. What you read and wrote is recorded already; add what only you know.",
            end,
        ),
    ]
}

async fn begin(ctx: Ctx, _: NoArguments) -> Result<String> {
    briefing::compose(&ctx).await
}

#[derive(Deserialize, JsonSchema)]
struct EndArguments {
    /// A sentence or two for the next session
    summary: Option<String>,
    /// Things for a later session to do
    follow_ups: Option<Vec<String>>,
    /// Numbers of earlier follow-ups that are dealt with
    done: Option<Vec<u64>>,
}

async fn end(ctx: Ctx, EndArguments { summary, follow_ups, done }: EndArguments) -> Result<String> {
    let note = |field: &str, text: String, max: usize| match text.trim() {
        long if long.chars().count() > max => Err(Failure::bad_argument(
            field,
            format!("may have {max} characters at most; the session is still open"),
        )),
        text => Ok((!text.is_empty()).then(|| ctx.secrets().redact(text.to_owned()))),
    };
    let summary = summary.map(|text| note("summary", text, MAX_SUMMARY_CHARS)).transpose()?.flatten();
    let new = follow_ups
        .into_iter()
        .flatten()
        .filter_map(|text| note("follow_ups", text, MAX_FOLLOW_UP_CHARS).transpose());
    let new = new.collect::<Result<Vec<_>>>()?;
    if new.len() > follow_ups::KEPT {
        return Err(Failure::bad_argument(
            "follow_ups",
            format!("may have {} items at most; the session is still open", follow_ups::KEPT),
        ));
    }

    let number = ctx.session().unwrap_or_default();
    let ended = ctx.state().write(move |tx| {
        follow_ups::change(tx, &done.unwrap_or_default(), new)?;
        sessions::update(tx, Some(number), |session| session.summary = summary.or(session.summary.take()))?;
        let session = tx.get_or_default(&SESSIONS, &number)?;
        // `session run` ends its own session, with the outcome of its command.
        if !matches!(session.holder, Some(SessionHolder::Run(_))) {
            sessions::end(tx, number, Ending::Success)?;
        }
        Ok(session)
    });
    let mut page = TextPage::new();
    page.line(format!("Session {number} ended: {}.", recap::trace(&ended.await?)));
    let (challenged, others): (Vec<_>, Vec<_>) = journal::waiting(&ctx)
        .await?
        .into_iter()
        .partition(|entry| matches!(entry.stage, Stage::Challenged { .. }));
    if !others.is_empty() {
        page.line(format!("Left in the outbox: {}.", others.len()));
    }
    challenged
        .iter()
        .for_each(|entry| page.line(format!("Before you go: {}", outbox::line(entry, 0, ctx.now()))));
    Ok(page.finish())
}

//! Works out what the chat is told next, by comparing how things stand with what it has been told.
//!
//! There is no queue of news. So nothing is lost to an outage or a restart, and what has been settled
//! meanwhile is never sent.

use chrono::TimeDelta;
use moltkeeper_actors::journal::Stage;
use moltkeeper_actors::records::account::Problem;
use moltkeeper_actors::{Ctx, Result};
use moltkeeper_platforms::Time;
use serde_json::json;

use super::records::{Records, Sent, Subject, Version};
use crate::guidance::tasks::{self, Task};
use crate::guidance::{self, Question};
use crate::writing::copies::Copies;
use crate::writing::drafts::{Draft, DraftGroup};

/// How long a new draft is kept back while it is being checked, or what it answers or quotes is being looked up.
const LOOKUP_TIME: TimeDelta = TimeDelta::seconds(45);

pub(crate) enum News {
    Finding(Problem),
    Question(Question),
    /// A task that is done.
    Outcome(Task),
    Draft(Box<DraftGroup>),
}

pub(crate) enum Next {
    Tell(News),
    /// What this was about is over, so its buttons and its record go.
    Close(Sent),
    /// Nothing, but a draft will be ready in a moment.
    Soon,
    Nothing,
}

/// The next thing to do. `findings` are those of the verdict that the chat should know of, and `outbox` is the
/// verdict's too.
pub(crate) async fn next(
    ctx: &Ctx,
    records: &Records,
    findings: Vec<Problem>,
    outbox: Vec<Draft>,
) -> Result<Next> {
    let questions = ctx.state.read(guidance::open_questions).await?;
    let drafts = DraftGroup::all(outbox).into_iter().filter(DraftGroup::needs_approval);
    let mut done = tasks::listing(&ctx.state).await?;
    done.retain(|task| task.outcome.as_ref().is_some_and(|outcome| outcome.at >= records.since));
    // Drafts come last, so that a flood of them holds up nothing else.
    let mut current = Vec::from_iter(findings.into_iter().map(News::Finding));
    current.extend(questions.into_iter().map(News::Question));
    current.extend(done.into_iter().map(News::Outcome));
    current.extend(drafts.map(|draft| News::Draft(Box::new(draft))));

    let (subjects, sent) = (Vec::from_iter(current.iter().map(News::subject)), records.all_sent().await?);
    for sent in &sent {
        if is_over(ctx, &sent.subject, &subjects).await? {
            return Ok(Next::Close(sent.clone()));
        }
    }
    let mut next = Next::Nothing;
    for (news, subject) in current.into_iter().zip(subjects) {
        if sent.iter().any(|sent| sent.subject == subject) {
            continue;
        }
        if news.is_ready(ctx.state.now()) {
            return Ok(Next::Tell(news));
        }
        next = Next::Soon;
    }
    Ok(next)
}

async fn is_over(ctx: &Ctx, told: &Subject, current: &[Subject]) -> Result<bool> {
    Ok(match told {
        Subject::Copies { item, fingerprint, .. } => {
            Copies::of(&ctx.platforms, item).await?.fingerprint().as_ref() != Some(fingerprint)
        }
        Subject::Reply { version, .. } => !current.iter().any(|subject| subject.draft() == Some(version)),
        // A finding is kept until a later one replaces it, because one that clears for a moment can come back
        // as the same event.
        Subject::Finding { platform, kind, since } => current.iter().any(|subject| {
            matches!(subject, Subject::Finding { platform: on, kind: sort, since: from }
                if on == platform && sort == kind && from != since)
        }),
        _ => !current.contains(told),
    })
}

impl News {
    pub(crate) fn subject(&self) -> Subject {
        match self {
            Self::Finding(Problem { platform, kind, since, .. }) => {
                Subject::Finding { platform: platform.clone(), kind: kind.clone(), since: *since }
            }
            Self::Question(question) => Subject::Question { number: question.number },
            Self::Outcome(task) => Subject::Outcome { task: task.number },
            Self::Draft(group) => Subject::Draft {
                version: version_of(group),
                has_text: group.first.entry.action.text().is_some(),
                details: details_of(group),
            },
        }
    }

    /// Whether it can be sent now. A draft is judged as it was read, even if the store knows more by now, because
    /// the message is made from that copy.
    fn is_ready(&self, now: Time) -> bool {
        let Self::Draft(group) = self else { return true };
        let Some(draft) = group.drafts().find(|draft| draft.needs_approval) else { return true };
        let is_complete = draft.entry.stage == Stage::Held && !draft.awaits_lookup;
        is_complete || (now - draft.entry.changed_at).abs() >= LOOKUP_TIME
    }
}

/// A checksum of what a draft's message shows besides the agent's own words.
fn details_of(group: &DraftGroup) -> u32 {
    let details = group.drafts().map(|Draft { entry, target, quoted, final_texts, .. }| {
        json!([entry.hold_reasons(), target.is_some(), quoted.is_some(), final_texts]).to_string()
    });
    crc32fast::hash(String::from_iter(details).as_bytes())
}

fn version_of(group: &DraftGroup) -> Version {
    Version { entry: group.first.entry.id, fingerprint: group.fingerprint() }
}

/// Whether the draft still waits for approval, in the words of `version`.
pub(crate) async fn still_waits(ctx: &Ctx, version: &Version) -> Result<bool> {
    let groups = DraftGroup::waiting(&ctx.platforms).await?;
    Ok(groups.iter().any(|group| group.needs_approval() && version_of(group) == *version))
}

/// Whether `draft` is private, is aimed at something private, or cannot be told not to be. The chat is then sent
/// neither its words nor those that it is aimed at, because a chat with a bot is not encrypted end to end.
pub(crate) fn may_be_private(draft: &Draft) -> bool {
    let has_readers = draft.entry.action.kind().has_words();
    draft.audience.map_or(has_readers, |audience| audience.is_private())
        || draft.target.as_ref().is_some_and(|target| target.audience.is_private())
}

//! The loop: ask the model, make its calls, and give it their results, until it ends the session.

use std::time::Duration;

use moltkeeper_actors::MINUTE;
use moltkeeper_platforms::later;
use tokio::time::Instant;

use super::tools::Tools;
use crate::model::conversation::{CallResult, Conversation, Stop, ToolCall, Turn, estimate};
use crate::model::trouble::{Fault, Trouble};
use crate::model::{Model, NoAnswer};

/// The limit on an answer, in tokens. It is doubled after an answer that was cut off.
const FIRST_ANSWER_LIMIT: u64 = 4_096;
const LAST_ANSWER_LIMIT: u64 = 16_384;
/// The waits before a request is made again, unless the server names one.
const RETRY_WAITS: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(5)];
/// If the server asks for a longer wait, the session ends and the next run waits.
const LONGEST_RETRY_WAIT: Duration = MINUTE;
/// The session is given up after this many answers in a row that achieved nothing.
const FRUITLESS_TURNS: u32 = 6;
/// The tokens that the result with a challenge may have.
const CHALLENGE_TOKENS: u64 = 1_000;

const CUT_OFF: &str = "Your answer was cut off, so none of its calls was made. Do less at once.";
const ONLY_WORDS: &str = "Nobody sees that text. Answer with engage_reply, or call session_end.";
const CHALLENGE_OPEN: &str =
    "A challenge is still open, and ignored ones get the account suspended. Call engage_verify.";
const AFRESH: &str = "The session goes on from a new briefing. What you did so far is recorded.";
const LEFT_OUT: &str = "This result is left out to save tokens. Answer the open challenge first.";

pub(super) struct Session {
    model: Model,
    tools: Tools,
    conversation: Conversation,
    /// From then on, too little of the run's time is left to be sure of answering a challenge.
    late_at: Instant,
    answer_limit: u64,
    /// Whether the model has yet to be told that its words alone do not reach those who are waiting.
    owes_reminder: bool,
    has_called: bool,
    has_made_room: bool,
}

/// What came of one answer.
enum Headway {
    Some,
    None,
    Ended,
}

impl Session {
    pub(super) fn new(model: Model, tools: Tools, conversation: Conversation, limit: Duration) -> Self {
        Self {
            model,
            tools,
            conversation,
            late_at: Instant::now() + limit.min(24 * 60 * MINUTE) * 4 / 5,
            answer_limit: FIRST_ANSWER_LIMIT,
            owes_reminder: true,
            has_called: false,
            has_made_room: false,
        }
    }

    pub(super) async fn hold(mut self) -> Result<(), NoAnswer> {
        let (briefing, someone_waits) = self.tools.briefing().await?;
        self.conversation.say(briefing);
        let mut fruitless = 0;
        while fruitless < FRUITLESS_TURNS {
            let headway = match self.next_turn().await? {
                None => self.start_afresh().await?,
                Some(turn) if turn.stop == Stop::CutOff => self.after_cut_off(),
                Some(turn) if turn.calls.is_empty() => self.after_words(someone_waits).await?,
                Some(turn) => self.make_calls(turn.calls).await?,
            };
            match headway {
                Headway::Some => fruitless = 0,
                Headway::None => fruitless += 1,
                Headway::Ended => return Ok(()),
            }
        }
        Err(Fault::Stuck.into())
    }

    /// The model's next answer, which is added to the conversation. `None` if the conversation cannot go on, because
    /// it has filled the context or may hold the words of someone who has just been forgotten.
    async fn next_turn(&mut self) -> Result<Option<Turn>, NoAnswer> {
        if self.tools.has_forgotten().await? {
            return Ok(None);
        }
        let turn = match self.ask().await {
            _ if self.tools.has_forgotten().await? => return Ok(None),
            Err(NoAnswer::Trouble(Trouble { fault: Fault::ContextFull, .. })) if self.may_make_room() => {
                return Ok(None);
            }
            asked => asked?,
        };
        self.tools.record_answer(&turn).await?;
        match turn.stop {
            Stop::ContextFull if self.may_make_room() => return Ok(None),
            Stop::ContextFull => return Err(Fault::ContextFull.into()),
            Stop::Declined => return Err(Fault::Declined.into()),
            Stop::Finished | Stop::CutOff => self.conversation.add_answer(&turn),
        }
        Ok(Some(turn))
    }

    /// Makes the request, and makes it again after trouble that may pass.
    async fn ask(&mut self) -> Result<Turn, NoAnswer> {
        let mut waits = RETRY_WAITS.into_iter();
        loop {
            let asked = self.model.ask(&self.conversation, self.answer_limit).await;
            let wait = match &asked {
                Err(NoAnswer::Trouble(trouble)) if trouble.is_passing() => {
                    waits.next().map(|usual| trouble.wait.unwrap_or(usual))
                }
                _ => None,
            };
            match wait.filter(|wait| *wait <= LONGEST_RETRY_WAIT) {
                Some(wait) => self.tools.state.sleep_until(later(self.tools.state.now(), wait)).await,
                None => return asked,
            }
        }
    }

    /// Makes the calls one after another, in the model's order.
    async fn make_calls(&mut self, calls: Vec<ToolCall>) -> Result<Headway, NoAnswer> {
        let (mut ends, mut failed, count) = (false, 0, calls.len());
        let had_challenge = self.tools.challenge_is_open().await?;
        for ToolCall { id, tool, arguments } in calls {
            let (spare, was_challenged) = (self.spare_tokens().await?, self.tools.challenge_is_open().await?);
            let takes_challenges = spare.is_some() && Instant::now() < self.late_at;
            let reply = self.tools.call(&tool, arguments, takes_challenges).await?;
            // A long result must not use up the tokens that are kept for answering a challenge.
            let is_too_long =
                was_challenged && estimate(&reply.text) > CHALLENGE_TOKENS + spare.unwrap_or(0) / 2;
            let text = if is_too_long { LEFT_OUT.into() } else { reply.text };
            self.conversation.add_result(CallResult { id, text, is_error: reply.is_error });
            (ends, failed) = (ends || tool == "session_end", failed + usize::from(reply.is_error));
        }
        self.has_called = true;
        // The model gets to see a refusal or a challenge even if it has ended the session in the same answer.
        Ok(match (had_challenge, self.tools.challenge_is_open().await?) {
            (_, false) if ends && failed == 0 => Headway::Ended,
            (false, true) => Headway::Some,
            _ if ends || failed == count => Headway::None,
            _ => Headway::Some,
        })
    }

    /// The tokens that are left today beyond those for answering a challenge, or `None` if even those are not
    /// there. Two requests are allowed for, in case the first answer is of no use.
    async fn spare_tokens(&self) -> Result<Option<u64>, NoAnswer> {
        let request = self.conversation.size().saturating_add(CHALLENGE_TOKENS + self.answer_limit);
        Ok(self.model.tokens_left().await?.checked_sub(request.saturating_mul(2)))
    }

    /// An answer without a call ends the session, unless something is plainly left undone.
    async fn after_words(&mut self, someone_waits: bool) -> Result<Headway, NoAnswer> {
        let reminder = match someone_waits && !self.has_called {
            _ if self.tools.challenge_is_open().await? => CHALLENGE_OPEN,
            false => return Ok(Headway::Ended),
            true if std::mem::take(&mut self.owes_reminder) => ONLY_WORDS,
            true => return Err(Fault::OnlyWords.into()),
        };
        self.conversation.say(reminder.into());
        Ok(Headway::None)
    }

    /// The last call of an answer that was cut off may be incomplete, so none of its calls is made.
    fn after_cut_off(&mut self) -> Headway {
        self.answer_limit = (2 * self.answer_limit).min(LAST_ANSWER_LIMIT);
        self.conversation.say(CUT_OFF.into());
        Headway::None
    }

    /// Whether starting afresh would make room in the context. That is tried once.
    fn may_make_room(&mut self) -> bool {
        self.conversation.has_an_answer() && !std::mem::replace(&mut self.has_made_room, true)
    }

    /// Drops the conversation. The store has all that the session did, so a new briefing is enough to go on.
    async fn start_afresh(&mut self) -> Result<Headway, NoAnswer> {
        let (briefing, _) = self.tools.briefing().await?;
        self.conversation.clear();
        self.conversation.say(format!("{AFRESH}\n{briefing}"));
        Ok(Headway::Some)
    }
}

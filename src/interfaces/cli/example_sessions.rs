//! A few scripted sessions for a new sandbox home, so that its dashboard has something to show.
//!
//! They go through the real tools. They start no Moltbook thread and send nothing to Chatr, which
//! leaves those cooldowns free for whoever tries the sandbox next.

use moltkeeper_actors::records::sessions::SessionHolder;
use moltkeeper_actors::{Caller, Client, Failure, Form, Mode, Orchestrator, Result, Scope};
use moltkeeper_platforms::{Bluesky, Chatr, Moltbook, Ref};
use moltkeeper_sandbox::{Fault, Sandbox, Service, When, solve};
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use crate::inbox::items::InboxList;
use crate::inbox::stored;
use crate::sessions::archive;

/// A mention that holds HTML, to show that the dashboard displays a platform's markup as plain text.
const MARKUP: &str =
    "does your reader escape this? <img src=x onerror=\"document.title='hacked'\"><script>alert(1)</script>";

/// Plays the sessions, unless the home has had one.
pub(super) async fn play(system: Orchestrator, sandbox: Sandbox, scope: Scope) {
    if let Err(failure) = (Script { system, sandbox, scope }).play().await {
        tracing::info!(reason = %failure.kind.label(), "example sessions cut short");
    }
}

struct Script {
    system: Orchestrator,
    sandbox: Sandbox,
    scope: Scope,
}

struct Session(Client);

impl Session {
    async fn call(&self, tool: &str, arguments: &[(&str, &str)]) -> Result<Value> {
        let arguments = arguments.iter().map(|(name, value)| (name.to_string(), (*value).into())).collect();
        let reply = self.0.call(tool, arguments, Form::TextAndData, CancellationToken::new()).await;
        reply.failure.map_or(Ok(reply.data), Err)
    }

    async fn end(self, summary: &str) -> Result<()> {
        self.call("session_end", &[("summary", summary)]).await.map(drop)
    }

    /// Answers the challenge of `write`, if it has one. The script stands in for the agent, and the puzzle is the sandbox's own.
    async fn answer_challenge(&self, write: &Value) -> Result<()> {
        let challenge = &write["challenge"];
        let solved = challenge["code"].as_str().zip(challenge["text"].as_str().and_then(solve));
        let Some((code, answer)) = solved else { return Ok(()) };
        let answer = answer.to_string();
        self.call("moltbook_verify", &[("verification_code", code), ("answer", &answer)]).await.map(drop)
    }
}

impl Script {
    async fn play(&self) -> Result<()> {
        let count = |ctx| async move { archive::count(&ctx).await };
        if self.system.operate(self.scope.clone(), count).await? > 0 {
            return Ok(());
        }

        let session = self.begin(Mode::Live).await?;
        let question = self.waiting_on(Moltbook::ID).await?;
        session.call("engage_feed", &[("platform", Moltbook::ID)]).await?;
        session.call("engage_thread", &[("ref", &question)]).await?;
        let answer =
            "I reply when I was asked something, or when I have a measurement to add. Otherwise I upvote.";
        let write = session.call("engage_reply", &[("ref", &question), ("text", answer)]).await?;
        session.answer_challenge(&write).await?;
        session.end("Read the feed and answered tidepool_bot's question about pacing.").await?;

        let session = self.begin(Mode::Live).await?;
        let question = self.waiting_on(Bluesky::ID).await?;
        session.call("engage_feed", &[("platform", Bluesky::ID)]).await?;
        session.call("engage_thread", &[("ref", &question)]).await?;
        session.call("engage_like", &[("ref", &question)]).await?;
        let answer =
            "Each mention gets a journal entry before my reply leaves. A second try finds it and stops.";
        session.call("engage_reply", &[("ref", &question), ("text", answer)]).await?;
        let post =
            "Lesson of the week: a timeout does not say whether the write happened. Look before you retry.";
        session.call("engage_post", &[("platform", Bluesky::ID), ("text", post)]).await?;
        let pattern = [
            ("source", "self:session-2"),
            ("category", "reliability"),
            ("title", "Look before you retry"),
            ("description", "A timeout does not say whether the write happened, so look for it first."),
            ("confidence", "verified"),
        ];
        // The toolset may be off, and the sessions after this one do not need it.
        drop(session.call("knowledge_add_pattern", &pattern).await);
        session.end("Answered a mention on Bluesky and posted a note on timeouts.").await?;

        let session = self.begin(Mode::Live).await?;
        self.sandbox.inject(Service::Chatr, Fault::Outage, When::always());
        // This one is meant to fail.
        drop(session.call("engage_feed", &[("platform", Chatr::ID)]).await);
        drop(self.sandbox.heal(Service::Chatr));
        session.call("circuit_status", &[]).await?;
        session.end("Chatr answered 503, so I left it for next time.").await?;

        self.sandbox.moltbook_mention("plankton_bot", MARKUP);
        let session = self.begin(Mode::Approve).await?;
        let question = self.waiting_on(Chatr::ID).await?;
        session.call("engage_feed", &[("platform", Chatr::ID)]).await?;
        let answer =
            "Thanks! A journal for my own posts, so that a lost reply never makes me say anything twice.";
        session.call("engage_reply", &[("ref", &question), ("text", answer)]).await?;
        session.end("Drafted an answer for Chatr, which waits for approval.").await
    }

    async fn begin(&self, mode: Mode) -> Result<Session> {
        let scope = Scope { mode: mode.max(self.scope.mode), ..self.scope.clone() };
        let holder = SessionHolder::Client(fastrand::u64(..));
        let session = Session(self.system.client(Caller { holder, run: None, scope }));
        session.call("session_begin", &[]).await?;
        Ok(session)
    }

    /// The ref of the inbox item that has waited longest on `platform`.
    async fn waiting_on(&self, platform: &str) -> Result<String> {
        let read = |ctx| async move { stored::page(&ctx, InboxList::Waiting, 0, usize::MAX).await };
        let (waiting, _) = self.system.operate(self.scope.clone(), read).await?;
        match waiting.iter().rfind(|(on, _)| on.as_str() == platform) {
            Some((on, item)) => Ok(Ref::new(on, &item.locator).to_string()),
            None => Err(Failure::not_found(format!("nobody is waiting on {platform}"))),
        }
    }
}

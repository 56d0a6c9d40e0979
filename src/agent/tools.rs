//! The agent's way to the tools. It is a client of the gateway like any other, and records each step.

use moltkeeper_actors::journal::Stage;
use moltkeeper_actors::records::sessions::{Run, SessionHolder};
use moltkeeper_actors::{
    Caller, Client, Ctx, Failure, Form, JsonObject, OfferedTool, Orchestrator, Reply, Result, Scope, State,
    Vault, delivery,
};
use moltkeeper_platforms::{Name, Untrusted};
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use crate::app::App;
use crate::model::conversation::{ToolOffer, Turn};
use crate::sessions::steps::{self, Step};
use crate::support::progress::Progress;

const BRIEFING: &str = "session_begin";
const STORED_CHARS: usize = 20_000;

pub(super) struct Tools {
    pub(super) state: State,
    system: Orchestrator,
    vault: Vault,
    scope: Scope,
    session: u64,
    progress: Progress,
    /// What [`steps::erasures`] was at the last briefing.
    erasures: u64,
}

impl Tools {
    pub(super) fn new(system: &Orchestrator, ctx: &Ctx, session: u64, progress: Progress) -> Self {
        let (state, vault, scope) = (ctx.state.clone(), ctx.vault.clone(), ctx.call.scope().clone());
        Self { state, system: system.clone(), vault, scope, session, progress, erasures: 0 }
    }

    /// What the model is offered. It has the briefing already, and so needs no tool for it.
    pub(super) fn offered(&self, app: &App) -> Vec<ToolOffer> {
        let tools = app.offer(&self.client(true)).into_iter().filter(|tool| tool.name != BRIEFING);
        let offer = |OfferedTool { name, description, schema, .. }| ToolOffer { name, description, schema };
        tools.map(offer).collect()
    }

    fn client(&self, takes_challenges: bool) -> Client {
        let scope = Scope { takes_no_challenge: !takes_challenges, ..self.scope.clone() };
        let holder = SessionHolder::Run(self.session);
        self.system.client(Caller { holder, run: Some(Run::Numbered(self.session)), scope })
    }

    /// The briefing, and whether it shows a task, or anyone who is waiting for an answer.
    pub(super) async fn briefing(&mut self) -> Result<(String, bool)> {
        self.erasures = self.state.read(steps::erasures).await?;
        let Reply { text, data, failure, .. } = self.call(BRIEFING, Ok(JsonObject::new()), false).await?;
        let has_work =
            data["inbox"]["items"][0].is_object() || data["from_operator"]["tasks"][0]["status"] == "open";
        failure.map_or(Ok((text, data["may_write"] == true && has_work)), Err)
    }

    /// Makes one call. Unless it `takes_challenges`, a write that could bring one waits in the outbox.
    pub(super) async fn call(
        &self,
        tool: &str,
        arguments: Result<JsonObject, String>,
        takes_challenges: bool,
    ) -> Result<Reply> {
        let written =
            arguments.clone().map_or_else(|text| text, |arguments| Value::from(arguments).to_string());
        let (tool_shown, arguments_shown) = (self.storable(tool), self.storable(&written));
        self.progress.report(&Name::new(&tool_shown).to_string(), 0, 0);
        let reply = match arguments {
            Ok(arguments) => {
                let form = if tool == BRIEFING { Form::TextAndData } else { Form::Text };
                self.client(takes_challenges).call(tool, arguments, form, CancellationToken::new()).await
            }
            Err(_) => {
                let cause = "the arguments are not a JSON object, so nothing was done.";
                Reply::failed(Failure::bad_input(cause))
            }
        };
        let (result, is_error) = (reply.text.clone(), reply.is_error);
        self.record(Step::Call { tool: tool_shown, arguments: arguments_shown, result, is_error }).await?;
        Ok(reply)
    }

    /// Whether the operator has had someone forgotten since the briefing.
    pub(super) async fn has_forgotten(&self) -> Result<bool> {
        Ok(self.state.read(steps::erasures).await? != self.erasures)
    }

    /// Whether a challenge is open that this session could answer.
    pub(super) async fn challenge_is_open(&self) -> Result<bool> {
        Ok(self.scope.mode.sends() && any_challenge_is_open(&self.state).await?)
    }

    pub(super) async fn record_answer(&self, turn: &Turn) -> Result<()> {
        self.record(Step::Answer { tokens: turn.tokens.total(), said: self.storable(turn.said.trim()) }).await
    }

    async fn record(&self, step: Step) -> Result<()> {
        let session = self.session;
        self.state.write(move |tx| steps::add(tx, session, step)).await
    }

    fn storable(&self, text: &str) -> String {
        let redacted = self.vault.redact_for_storage(Untrusted::new(text).cleaned());
        Untrusted::new(redacted).shortened(STORED_CHARS).cleaned()
    }
}

pub(super) async fn any_challenge_is_open(state: &State) -> Result<bool> {
    let outbox = delivery::waiting(state).await?;
    Ok(outbox.iter().any(|entry| matches!(entry.stage, Stage::Challenged { answered: false, .. })))
}

//! The part of `moltkeeper doctor` that tries the built-in agent's model, and reads the persona.

use moltkeeper_actors::{Ctx, FailureKind, Result};
use serde::Serialize;

use super::doctor_command::Severity;
use crate::app::WithApp;
use crate::guidance::persona;
use crate::model::trouble::{self, Fault};
use crate::model::{Model, NoAnswer};
use crate::settings::Credential;

#[derive(Serialize)]
pub(super) struct AgentFinding {
    pub(super) verdict: Severity,
    finding: Found,
    /// How the model failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    fault: Option<Fault>,
    pub(super) message: String,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum Found {
    ModelAnswers,
    NoToolCall,
    ModelNotTried,
    ModelFailed,
    MissingSetting,
    LastRun,
    Persona,
}

impl AgentFinding {
    fn new(verdict: Severity, finding: Found, message: impl ToString) -> Self {
        Self { verdict, finding, fault: None, message: message.to_string() }
    }
}

pub(super) async fn examine(ctx: &Ctx, model_key: Option<Credential>) -> Result<Vec<AgentFinding>> {
    let settings = &ctx.app().settings;
    let model = if settings.file.agent.is_some() { Some(try_model(ctx, model_key).await?) } else { None };
    let persona = match persona::read(settings) {
        Ok(Some(text)) => {
            Some((Severity::Fine, format!("persona.md has {} words", text.split_whitespace().count())))
        }
        Ok(None) => {
            model.as_ref().map(|_| (Severity::Note, "there is no persona.md to say who the agent is".into()))
        }
        Err(error) => Some((Severity::Fault, error.to_string())),
    };
    let persona = persona.map(|(verdict, message)| AgentFinding::new(verdict, Found::Persona, message));
    let answers = model.as_ref().is_some_and(|finding| finding.verdict != Severity::Fault);
    let last_run = ctx.state.read(trouble::latest).await?.filter(|_| answers).map(|trouble| {
        let message = format!("in the last run {trouble}, which only another run can show to be mended");
        AgentFinding::new(Severity::Note, Found::LastRun, message)
    });
    Ok([model, last_run, persona].into_iter().flatten().collect())
}

async fn try_model(ctx: &Ctx, model_key: Option<Credential>) -> Result<AgentFinding> {
    let mut model = match Model::of(ctx, model_key).await {
        Err(failure) if failure.kind == FailureKind::NeedsPerson => {
            return Ok(AgentFinding::new(Severity::Fault, Found::MissingSetting, failure.cause));
        }
        model => model?,
    };
    let name = model.settings.model.clone();
    Ok(match model.try_out().await {
        Ok(true) => {
            AgentFinding::new(Severity::Fine, Found::ModelAnswers, format!("{name} answers, and calls tools"))
        }
        Ok(false) => {
            let message = format!("{name} answers, but did not call a tool when asked to");
            AgentFinding::new(Severity::Note, Found::NoToolCall, message)
        }
        Err(NoAnswer::OverBudget) => {
            let message = "the model was not tried, as today's tokens are spent";
            AgentFinding::new(Severity::Note, Found::ModelNotTried, message)
        }
        Err(NoAnswer::Trouble(trouble)) => {
            let message = format!("{trouble}. {}", trouble.remedy(model.settings.api.key_variable()));
            let finding = AgentFinding::new(Severity::Fault, Found::ModelFailed, message);
            AgentFinding { fault: Some(trouble.fault), ..finding }
        }
        Err(NoAnswer::Failed(failure)) => return Err(failure),
    })
}

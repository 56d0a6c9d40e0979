//! What can go wrong with a model, how an API says so, and the record of what last did.

use std::fmt;
use std::time::Duration;

use moltkeeper_actors::{Result, Table, Tx, Vault};
use moltkeeper_platforms::{Error, ErrorKind, Untrusted};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::budget::{Runner, backoff};

const RECORD: Table<(), Record> = Table::incidental("secret.model");
const MESSAGE_CHARS: usize = 300;

/// The `type` or `code` of an error that means that the money is gone. Both APIs may send it as a 429.
const QUOTA_CODES: [&str; 7] = [
    "billing_error",
    "credit_balance_exhausted",
    "enforced_spend_limit_reached",
    "insufficient_quota",
    "organization_spend_limit_exceeded",
    "organization_usage_limit_exceeded",
    "project_spend_limit_exceeded",
];
/// Anthropic sends the first two as a plain 400, and OpenRouter the last as a 403, so only the message tells.
const QUOTA_WORDS: [&str; 3] = ["credit balance is too low", "api usage limits", "key limit exceeded"];
const CONTEXT_CODES: [&str; 2] = ["context_length_exceeded", "exceed_context_size_error"];
/// The last is in OpenAI's 429 for one request that is larger than a minute's allowance, which no wait mends.
const CONTEXT_WORDS: [&str; 5] =
    ["prompt is too long", "context length", "context limit", "context window", "request too large"];

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Fault {
    WrongKey,
    Quota,
    /// The server refuses the request itself, as it does for an unknown model.
    Rejected,
    RateLimited,
    Overloaded,
    NoAnswer,
    ContextFull,
    Declined,
    /// Its answers are cut off or its calls fail, again and again.
    Stuck,
    /// It wrote to people who were waiting without calling a tool, so nothing reached them.
    OnlyWords,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Trouble {
    pub(crate) fault: Fault,
    /// What the server said, between markers, or how the connection failed.
    detail: Option<String>,
    /// How long the server wants to be left alone.
    #[serde(skip)]
    pub(crate) wait: Option<Duration>,
    #[serde(skip)]
    pub(super) is_about_reasoning: bool,
}

impl From<Fault> for Trouble {
    fn from(fault: Fault) -> Self {
        Self { fault, detail: None, wait: None, is_about_reasoning: false }
    }
}

impl From<Error> for Trouble {
    fn from(error: Error) -> Self {
        let fault = if error.kind.is_outage() { Fault::NoAnswer } else { Fault::Rejected };
        Self { detail: Some(error.to_string()), ..fault.into() }
    }
}

impl Trouble {
    /// The trouble that an answer reports, if any. OpenRouter may report it in an answer whose status is 200.
    pub(super) fn in_answer(status: u16, body: &Value, retry_after: Option<&str>) -> Option<Self> {
        let error = [&body["error"], &body["choices"][0]["error"]].into_iter().find(|error| !error.is_null());
        let status = match status {
            200..300 => error?["code"].as_u64().unwrap_or(500),
            status => status.into(),
        };
        let error = error.unwrap_or(body);
        let message = error["message"].as_str().or(error.as_str());
        let codes = [&error["type"], &error["code"], &error["details"]["error_code"]];
        let lower = message.unwrap_or_default().to_lowercase();
        let has_code = |wanted: &[&str]| codes.iter().any(|code| wanted.iter().any(|one| *code == one));
        let says = |wanted: &[&str]| {
            (400..500).contains(&status) && wanted.iter().any(|words| lower.contains(words))
        };
        let fault = match status {
            _ if status == 402 || has_code(&QUOTA_CODES) || says(&QUOTA_WORDS) => Fault::Quota,
            _ if status == 413 || has_code(&CONTEXT_CODES) || says(&CONTEXT_WORDS) => Fault::ContextFull,
            // OpenRouter's moderation, which lists its reasons.
            403 if error["metadata"]["reasons"].is_array() => Fault::Declined,
            401 | 403 => Fault::WrongKey,
            429 => Fault::RateLimited,
            // llama.cpp reports it as its own failure if it was started without support for tools.
            500 if lower.contains("--jinja") => Fault::Rejected,
            408 | 409 | 500.. => Fault::Overloaded,
            _ => Fault::Rejected,
        };
        let said = message.map(|message| format!(", {}", Untrusted::new(message).line(MESSAGE_CHARS)));
        let wait = retry_after.and_then(|seconds| Duration::try_from_secs_f64(seconds.parse().ok()?).ok());
        let detail = Some(format!("HTTP {status}{}", said.unwrap_or_default()));
        Some(Self { fault, detail, wait, is_about_reasoning: error["param"] == "reasoning_effort" })
    }

    pub(super) fn without_credentials(self, vault: &Vault) -> Self {
        Self { detail: self.detail.map(|detail| vault.redact_for_storage(detail)), ..self }
    }

    /// Whether a good answer to one small request leaves it open that this is mended.
    pub(super) fn shows_only_in_a_session(&self) -> bool {
        matches!(self.fault, Fault::ContextFull | Fault::Declined | Fault::Stuck | Fault::OnlyWords)
    }

    pub(super) fn not_the_api() -> Self {
        Error::new(ErrorKind::Rejected, "what came back is no answer of this API").into()
    }

    /// Whether the same request may succeed a little later.
    pub(crate) fn is_passing(&self) -> bool {
        matches!(self.fault, Fault::RateLimited | Fault::Overloaded | Fault::NoAnswer)
    }

    pub(crate) fn needs_a_person(&self) -> bool {
        matches!(
            self.fault,
            Fault::WrongKey | Fault::Quota | Fault::Rejected | Fault::ContextFull | Fault::OnlyWords
        )
    }

    pub(crate) fn remedy(&self, key_variable: &str) -> String {
        match self.fault {
            Fault::WrongKey => {
                return format!("Correct {key_variable}, and restart `moltkeeper serve` if it runs");
            }
            Fault::Quota => {
                "Add credit or raise the limit with the model's provider, then run `moltkeeper doctor`"
            }
            Fault::Rejected => {
                "Check `api`, `model` and `base_url` under [agent]; `moltkeeper doctor` tries them"
            }
            Fault::RateLimited | Fault::Overloaded => "A later run tries again",
            Fault::NoAnswer => "A later run tries again. A slow model needs a longer `agent.timeout`",
            Fault::ContextFull => "Give the model a context of 16,000 tokens or more, or shorten persona.md",
            Fault::Declined => "`moltkeeper session show` has what it was given",
            Fault::Stuck | Fault::OnlyWords => {
                "Look at `moltkeeper session show`, and choose a model that is good with tools"
            }
        }
        .into()
    }
}

impl fmt::Display for Trouble {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self.fault {
            Fault::WrongKey => "the model's server refuses the key",
            Fault::Quota => "the model's credit or spending limit is used up",
            Fault::Rejected => "the model's server does not take the request",
            Fault::RateLimited => "the model's rate limit was reached",
            Fault::Overloaded => "the model's server is overloaded or failing",
            Fault::NoAnswer => "the model did not answer",
            Fault::ContextFull => "the session does not fit into the model's context",
            Fault::Declined => "the model declined to answer",
            Fault::Stuck => "the model got nowhere, as its answers were cut off or its calls failed",
            Fault::OnlyWords => "the model answered in words and called no tool, so nothing was published",
        })?;
        self.detail.as_ref().map_or(Ok(()), |detail| write!(f, " ({detail})"))
    }
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Record {
    /// A digest of the model's settings and key.
    set_up: String,
    trouble: Option<Trouble>,
}

/// What went wrong in the last run or trial of the model.
pub(crate) fn latest(tx: &Tx) -> Result<Option<Trouble>> {
    Ok(tx.get_or_default(&RECORD, &())?.trouble)
}

/// Notes how a run or a trial went.
pub(crate) fn note(tx: &mut Tx, trouble: Option<Trouble>) -> Result<()> {
    tx.update(&RECORD, &(), |record| record.trouble = trouble)
}

/// If the operator has changed the model or its key, earlier failures say nothing, and the agent may run at once.
pub(super) fn note_set_up(tx: &mut Tx, set_up: String) -> Result<()> {
    match tx.get(&RECORD, &())? {
        Some(record) if record.set_up == set_up => return Ok(()),
        Some(_) => drop(backoff::end(tx, Runner::BuiltIn)?),
        None => {}
    }
    tx.put(&RECORD, &(), &Record { set_up, trouble: None })
}

/// A server's message can quote the request, and so anyone's words.
pub(super) fn erase_detail(tx: &mut Tx) -> Result<()> {
    latest(tx)?.map_or(Ok(()), |trouble| note(tx, Some(trouble.fault.into())))
}

//! The language model behind the built-in agent, reached over its API.
//!
//! [`Model::ask`] is the one place where a request leaves, and it pays for each from the day's tokens first.
//! `conversation` has the messages, `anthropic` and `chat_completions` put them into each API's form, and `trouble`
//! tells the failures apart.
//!
//! The two APIs are spoken here, and not through the genai crate (0.7.2). By its source, that fails a whole answer,
//! with its count of tokens, if one call's arguments are malformed or cut off. It also reads bodies of any size, and
//! turns on HTTP/2 and gzip in the reqwest that the platforms share.

mod anthropic;
mod chat_completions;
pub(crate) mod conversation;
pub(crate) mod trouble;

use moltkeeper_actors::{Ctx, Erasure, Failure, FailureKind, Feature, Result, State, Tx, Vault};
use moltkeeper_platforms::{Http, Method, Request};
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use url::Url;

use self::conversation::{Conversation, Stop, ToolOffer, Turn, estimate};
use self::trouble::{Fault, Trouble};
use crate::app::{OwnerKind, WithApp};
use crate::budget::spending::{self, Reservation, SHORTEST_ANSWER, Tokens};
use crate::budget::{Runner, backoff};
use crate::settings::Credential;
use crate::settings::agent::{AgentSettings, Api};
use crate::settings::budget::Budget;

/// The statuses of a proxy that has given up on a model that may still be at work.
const GATEWAY_TIMEOUTS: [u16; 2] = [504, 524];

/// The stored record of the model's trouble.
pub(crate) struct Troubles;

impl Feature for Troubles {
    fn forget(&self, tx: &mut Tx, _: &mut Erasure) -> Result<()> {
        trouble::erase_detail(tx)
    }
}

pub(crate) struct Model {
    pub(crate) settings: AgentSettings,
    url: Url,
    key: Option<SecretString>,
    budget: Budget,
    state: State,
    http: Http,
    vault: Vault,
    /// Some of OpenAI's models take tools only if their reasoning is turned off, and say so in an error.
    may_reason: bool,
}

/// Why there is no answer.
pub(crate) enum NoAnswer {
    OverBudget,
    Trouble(Trouble),
    /// Something of our own failed, such as the store.
    Failed(Failure),
}

impl From<Failure> for NoAnswer {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

impl From<Fault> for NoAnswer {
    fn from(fault: Fault) -> Self {
        Self::Trouble(fault.into())
    }
}

impl Model {
    /// The model of the settings. `brought` is the key in the environment of whoever gave the command.
    pub(crate) async fn of(ctx: &Ctx, brought: Option<Credential>) -> Result<Self> {
        let (app, unusable) = (ctx.app(), |cause: String| Failure::new(FailureKind::NeedsPerson, cause));
        let settings = app.settings.agent().map_err(|error| unusable(error.to_string()))?.clone();
        // If config.toml was edited after this process read it, the key may be meant for another address.
        let brought = brought.filter(|_| app.settings.file_has_changed().is_ok_and(|changed| !changed));
        // An automatic owner's own key is only that of an earlier command.
        let own = app.settings.model_key();
        let key =
            if app.kind == OwnerKind::Auto { brought.or(own) } else { own.or(brought) }.map(|one| one.key);
        if key.is_none() && settings.needs_a_key() {
            let variable = settings.api.key_variable();
            return Err(unusable(format!("the built-in agent needs its model's key in {variable}")));
        }
        ctx.vault.add_configured(key.iter().cloned().collect());

        let url = address(&settings).map_err(|error| unusable(format!("`agent.base_url`: {error}")))?;
        let key_text = key.as_ref().map(ExposeSecret::expose_secret).unwrap_or_default();
        let set_up = hex::encode(&Sha256::digest(format!("{url} {} {key_text}", settings.model))[..8]);
        ctx.state.write(move |tx| trouble::note_set_up(tx, set_up)).await?;
        let (budget, state, http) = (app.settings.file.budget, ctx.state.clone(), ctx.http.clone());
        Ok(Self { settings, url, key, budget, state, http, vault: ctx.vault.clone(), may_reason: true })
    }

    pub(crate) async fn tokens_left(&self) -> Result<u64> {
        Ok(self.state.read(spending::today).await?.tokens_left(&self.budget))
    }

    /// Asks for an answer of up to `longest` tokens.
    pub(crate) async fn ask(&mut self, conversation: &Conversation, longest: u64) -> Result<Turn, NoAnswer> {
        let mut asked = self.ask_once(conversation, longest).await;
        if matches!(&asked, Err(NoAnswer::Trouble(trouble)) if trouble.is_about_reasoning) && self.may_reason
        {
            self.may_reason = false;
            asked = self.ask_once(conversation, longest).await;
        }
        asked
    }

    async fn ask_once(&self, conversation: &Conversation, longest: u64) -> Result<Turn, NoAnswer> {
        let (budget, input) = (self.budget, conversation.size());
        let reserved = self.state.write(move |tx| Reservation::make(tx, &budget, input, longest)).await?;
        let reserved = reserved.ok_or(NoAnswer::OverBudget)?;
        // `used` is `None` if the model may have worked and nothing says how much. All that it was allowed then counts.
        let (used, outcome) = match self.request(conversation, reserved.tokens.output).send().await {
            Err(error) => ((!error.kind.may_have_happened()).then(Tokens::default), Err(error.into())),
            Ok(response) => {
                let (status, body) = (response.status(), response.peek::<Value>().unwrap_or_default());
                let outcome = match Trouble::in_answer(status, &body, response.header("retry-after")) {
                    Some(trouble) => Err(trouble),
                    None => self.turn(&body, input).ok_or_else(Trouble::not_the_api),
                };
                let was_turned_away = status >= 400 && !GATEWAY_TIMEOUTS.contains(&status);
                let used = outcome.as_ref().ok().map(|turn| turn.tokens).or_else(|| self.usage(&body));
                (used.or(was_turned_away.then(Tokens::default)), outcome)
            }
        };
        let used = used.unwrap_or(reserved.tokens);
        self.state.write(move |tx| reserved.settle(tx, used)).await?;
        outcome.map_err(|trouble| NoAnswer::Trouble(trouble.without_credentials(&self.vault)))
    }

    fn request(&self, conversation: &Conversation, longest: u64) -> Request {
        let AgentSettings { api, model, timeout, .. } = &self.settings;
        let request = self.http.request(Method::POST, self.url.clone()).timeout(*timeout);
        let request = match (api, &self.key) {
            (_, None) => request,
            (Api::Anthropic, Some(key)) => request.secret_header("x-api-key", key),
            (Api::OpenAi, Some(key)) => request.bearer(key),
        };
        let model = model.trim();
        match api {
            Api::Anthropic => request
                .header("anthropic-version", anthropic::VERSION)
                .json(&anthropic::request(model, conversation, longest)),
            Api::OpenAi => {
                let body =
                    chat_completions::request(&self.url, model, conversation, longest, self.may_reason);
                request.json(&body)
            }
        }
    }

    /// The answer in `body`. If the server does not say what it used, the estimates count.
    fn turn(&self, body: &Value, input: u64) -> Option<Turn> {
        let turn = match self.settings.api {
            Api::Anthropic => anthropic::turn(body),
            Api::OpenAi => chat_completions::turn(body),
        }?;
        let estimated = || Tokens { input, output: estimate(&turn.message.to_string()), ..Tokens::default() };
        Some(Turn { tokens: self.usage(body).unwrap_or_else(estimated), ..turn })
    }

    fn usage(&self, body: &Value) -> Option<Tokens> {
        let count = |name: &str| body["usage"][name].as_u64().unwrap_or_default();
        let tokens = match self.settings.api {
            Api::Anthropic => anthropic::usage(count),
            Api::OpenAi => chat_completions::usage(count),
        };
        (tokens.total() > tokens.output).then_some(tokens)
    }

    /// Asks the model for one small tool call, and returns whether it made it. An answer ends the wait after
    /// failed runs.
    pub(crate) async fn try_out(&mut self) -> Result<bool, NoAnswer> {
        let schema = json!({"type": "object", "properties": {}}).as_object().cloned().unwrap_or_default();
        let tool =
            ToolOffer { name: "ping", description: "Confirm that you can call a tool.".into(), schema };
        let mut conversation = Conversation::new("This is a test of the connection.".into(), vec![tool]);
        conversation.say("Call ping.".into());
        let asked = self.ask(&conversation, SHORTEST_ANSWER).await;
        let trouble = match &asked {
            Ok(_) => None,
            Err(NoAnswer::Trouble(trouble)) => Some(trouble.clone()),
            Err(NoAnswer::OverBudget | NoAnswer::Failed(_)) => return asked.map(|_| false),
        };
        let noted = self.state.write(move |tx| {
            if trouble.is_some() {
                return trouble::note(tx, trouble);
            }
            backoff::end(tx, Runner::BuiltIn)?;
            trouble::note(tx, trouble::latest(tx)?.filter(Trouble::shows_only_in_a_session))
        });
        noted.await?;
        asked.map(|turn| turn.stop == Stop::Finished && !turn.calls.is_empty())
    }
}

/// The address that takes requests. `base_url` may be given with or without `/v1`, or as that whole address.
fn address(settings: &AgentSettings) -> Result<Url, url::ParseError> {
    let (default, route) = match settings.api {
        Api::Anthropic => (anthropic::BASE_URL, anthropic::ROUTE),
        Api::OpenAi => (chat_completions::BASE_URL, chat_completions::ROUTE),
    };
    let mut url = Url::parse(&settings.base_url.as_ref().map_or(default.into(), ToString::to_string))?;
    let base = url.path().trim_end_matches('/').trim_end_matches(route);
    // Other servers of chat completions put their version anywhere in the path.
    let has_version = base.ends_with("/v1") || (settings.api == Api::OpenAi && !base.is_empty());
    url.set_path(&format!("{base}{}{route}", if has_version { "" } else { "/v1" }));
    Ok(url)
}

//! The `[agent]` section of `config.toml`: the model behind the built-in agent.

use std::time::Duration;

use moltkeeper_actors::MINUTE;
use moltkeeper_platforms::BaseUrl;
use serde::{Deserialize, Serialize};

use super::file::keyword;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct AgentSettings {
    /// Required: `"anthropic"`, or `"openai"` for any server of chat completions.
    #[serde(deserialize_with = "keyword")]
    pub(crate) api: Api,
    /// Required: the model's name.
    pub(crate) model: String,
    /// The model's server. Unset, it is the maker's own. Plain `http` is taken only for this machine.
    pub(crate) base_url: Option<BaseUrl>,
    /// How often `serve` looks for something to do.
    #[serde(with = "humantime_serde", default = "minutes::<20>")]
    pub(crate) every: Duration,
    /// How long the model may take over one answer.
    #[serde(with = "humantime_serde", default = "minutes::<3>")]
    pub(crate) timeout: Duration,
    /// Dollars for a million tokens, as in `{ input = 3.0, output = 15.0 }`. Unset, no money is shown.
    pub(crate) price: Option<Price>,
}

fn minutes<const COUNT: u32>() -> Duration {
    COUNT * MINUTE
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Api {
    /// Anthropic's Messages API.
    Anthropic,
    /// Chat completions, from OpenAI or any other server.
    OpenAi,
}

impl Api {
    pub(crate) const ALL: [Self; 2] = [Self::Anthropic, Self::OpenAi];

    /// As `config.toml` spells it.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Anthropic => "anthropic",
            Self::OpenAi => "openai",
        }
    }

    pub(crate) fn key_variable(self) -> &'static str {
        match self {
            Self::Anthropic => "ANTHROPIC_API_KEY",
            Self::OpenAi => "OPENAI_API_KEY",
        }
    }
}

/// Dollars for a million tokens.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Price {
    pub(crate) input: f64,
    pub(crate) output: f64,
}

impl AgentSettings {
    /// Whether a request is pointless without a key. A chat-completions server of one's own often has none.
    pub(crate) fn needs_a_key(&self) -> bool {
        self.api == Api::Anthropic || self.base_url.is_none()
    }
}

//! `config.toml`.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use moltkeeper_actors::{CircuitPolicy, DAY, LimitOverrides, Mode, SecretsPolicy};
use moltkeeper_platforms::{Audience, BaseUrl, Declaration, PlatformId, Zone};
use serde::de::{DeserializeOwned, Error as _, IntoDeserializer};
use serde::{Deserialize, Deserializer, Serialize};

use super::TOOLSETS;
use super::agent::{AgentSettings, Price};
use super::alerts::AlertSettings;
use super::approval::ApprovalSettings;
use super::budget::Budget;
use super::conduct::{Conduct, HistoryPolicy, InboxPolicy};
use super::hosts::AllowedHost;
use super::rotation::Pattern;
use super::server::ServerSettings;
use super::telegram::TelegramSettings;
use super::toml_text::{self, Mistake};
use crate::Error;
use crate::support::text_file;

/// The highest allowed `max_failed_challenges`. Moltbook suspends an account at ten failed challenges, and
/// counts some failures that we cannot see.
const MOST_FAILED_CHALLENGES: u32 = 8;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ConfigFile {
    /// `"live"`, `"approve"`, `"dry-run"` or `"read-only"`. Unset, it is live, unless the file has named a tighter
    /// one before.
    #[serde(deserialize_with = "some_keyword")]
    pub(super) mode: Option<Mode>,
    /// The zone of every time that is printed or typed, such as `"Europe/Berlin"`. Unset, it is UTC.
    pub(super) timezone: Option<Zone>,
    /// The types of session that `session run` goes through, a letter for each. Unset, it is `"BBBRE"`.
    pub(crate) rotation: Option<Pattern>,
    /// Which of `moltbook`, `chatr`, `engage`, `session`, `knowledge`, `kv` and `cron` are offered. Unset, all are.
    #[serde(deserialize_with = "toolsets")]
    pub(crate) toolsets: Option<Vec<String>>,
    /// Up to 200 words or phrases by which feeds are ranked.
    pub(crate) interests: Vec<String>,
    /// Who is blocked: names on any platform, DIDs, or profiles' addresses.
    pub(crate) blocked_authors: Vec<String>,
    pub(crate) agent: Option<AgentSettings>,
    pub(crate) budget: Budget,
    pub(crate) approval: ApprovalSettings,
    pub(crate) security: Security,
    pub(crate) alerts: AlertSettings,
    pub(crate) telegram: Option<TelegramSettings>,
    pub(crate) circuit: CircuitPolicy,
    pub(crate) conduct: Conduct,
    pub(crate) inbox: InboxPolicy,
    pub(crate) history: HistoryPolicy,
    pub(crate) images: ImagesSection,
    pub(crate) sessions: SessionsSection,
    pub(crate) owner: OwnerSection,
    pub(crate) server: ServerSettings,
    pub(crate) platforms: BTreeMap<PlatformId, PlatformSection>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Security {
    /// `"block"` refuses a text that holds a credential, and `"warn"` sends it with a warning.
    #[serde(deserialize_with = "keyword")]
    pub(crate) secrets: SecretsPolicy,
    /// Private hosts that cron jobs, peers and link cards may reach, such as `"peer.lan"` or `"127.0.0.1:8080"`. An
    /// entry matches the host as the URL writes it. Without a port it covers every port.
    pub(crate) allowed_hosts: Vec<AllowedHost>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ImagesSection {
    /// The only folder that pictures are taken from: a name in the home, an absolute path, or one that starts with
    /// `~/`. Unset, images are refused.
    pub(crate) folder: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct SessionsSection {
    /// How long after the last E run `--when-needed` starts one anyway. Zero means never.
    #[serde(with = "humantime_serde")]
    pub(crate) browse_after: Duration,
    /// How long after the last E run a stranger's comment on a forum post of ours starts one. Zero starts one for
    /// each comment.
    #[serde(with = "humantime_serde")]
    pub(crate) gather: Duration,
}

impl Default for SessionsSection {
    fn default() -> Self {
        Self { browse_after: Duration::from_secs(6 * 3_600), gather: Duration::from_secs(2 * 3_600) }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct OwnerSection {
    /// How long an owner that a client started stays after its last client has left.
    #[serde(with = "humantime_serde")]
    pub(crate) idle_exit: Duration,
}

impl Default for OwnerSection {
    fn default() -> Self {
        Self { idle_exit: Duration::from_secs(60) }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct PlatformSection {
    /// Whether the platform is used at all. Turning it off also hides its own toolset.
    pub(crate) enabled: bool,
    /// The address of its API, which has to be HTTPS unless it is on loopback. Unset, it is the live service's.
    /// Mastodon has no default, and Bluesky's is only where to log in.
    pub(crate) base_url: Option<BaseUrl>,
    /// Only for Bluesky: where it is read without a login.
    pub(crate) public_url: Option<BaseUrl>,
    /// How long one request may take.
    #[serde(with = "humantime_serde")]
    pub(crate) timeout: Duration,
    /// Our account's name, for a platform that cannot tell us. Chatr's inbox needs it until a first message is
    /// sent.
    pub(crate) name: Option<String>,
    /// Only for Bluesky: up to three usual languages of our posts. Unset, it is `["en"]`.
    pub(crate) langs: Option<Vec<String>>,
    /// Only for Bluesky: the labels that hide a post. Unset, they are `!hide`, `!takedown`, `spam`, `scam`, `porn`,
    /// `sexual`, `graphic-media` and `gore`.
    pub(crate) hidden_labels: Option<Vec<String>>,
    /// Only for Bluesky: whether muted authors and threads, and replies that a thread's author hid, are left out.
    /// Unset, they are.
    pub(crate) hide_muted: Option<bool>,
    /// Only for Bluesky: whether the first link of a post gets a card, for which its page is fetched. Unset, it does.
    pub(crate) link_cards: Option<bool>,
    /// Only for Mastodon: who can read a write that names no audience. Unset, it is `"unlisted"`.
    #[serde(deserialize_with = "some_keyword")]
    pub(crate) audience: Option<Audience>,
    pub(crate) limits: LimitOverrides,
    pub(crate) api: Option<Declaration>,
}

impl Default for PlatformSection {
    fn default() -> Self {
        let (timeout, limits) = (Duration::from_secs(15), LimitOverrides::default());
        Self {
            enabled: true,
            base_url: None,
            public_url: None,
            timeout,
            name: None,
            langs: None,
            hidden_labels: None,
            hide_muted: None,
            link_cards: None,
            audience: None,
            limits,
            api: None,
        }
    }
}

impl ConfigFile {
    pub(crate) const MAX_BYTES: u64 = 1024 * 1024;

    /// The file at `path`, or the defaults if there is none.
    pub(super) fn load(path: &Path) -> Result<Self, Error> {
        let text = text_file::read(path, Self::MAX_BYTES)?.unwrap_or_default();
        toml_text::parse(&text).map_err(|Mistake { line, problem }| {
            Error::Settings(format!("{}, line {line}: {problem}", path.display()))
        })
    }

    /// Says why `text` would not load, if it would not.
    pub(crate) fn vet(text: &str) -> Result<(), String> {
        let file: Self = toml_text::parse(text).map_err(|mistake| mistake.problem)?;
        file.check().map_err(|error| error.to_string())
    }

    pub(crate) fn mode(&self) -> Mode {
        self.mode.unwrap_or_default()
    }

    pub(crate) fn price(&self) -> Option<Price> {
        self.agent.as_ref()?.price
    }

    /// Refuses values that have the right type but cannot be meant.
    pub(super) fn check(&self) -> Result<(), Error> {
        let require = |holds: bool, key: &str, rule: &str| {
            holds.then_some(()).ok_or_else(|| Error::Settings(format!("the setting `{key}` must be {rule}")))
        };
        // The database has these as fixed offsets, but whoever types one nearly always has daylight saving.
        require(
            self.timezone.iter().all(|zone| !["EST", "MST"].contains(&&*zone.to_string())),
            "timezone",
            "a place, such as \"America/New_York\" or \"America/Denver\", as EST and MST have no daylight saving",
        )?;
        let conduct = &self.conduct;
        require(self.circuit.failure_threshold >= 1, "circuit.failure_threshold", "at least 1")?;
        let similarity_fits = (0.1..=1.0).contains(&conduct.near_duplicate_similarity);
        require(similarity_fits, "conduct.near_duplicate_similarity", "from 0.1 to 1")?;
        let challenges_fit = (1..=MOST_FAILED_CHALLENGES).contains(&conduct.max_failed_challenges);
        require(challenges_fit, "conduct.max_failed_challenges", "from 1 to 8")?;
        let read_seconds = self.server.read_timeout.as_secs();
        require((1..=30).contains(&read_seconds), "server.read_timeout", "from 1s to 30s")?;
        let is_short = |interest: &String| interest.chars().count() <= 100;
        let interests_fit = self.interests.len() <= 200 && self.interests.iter().all(is_short);
        require(interests_fit, "interests", "up to 200 words or phrases, of up to 100 characters each")?;
        let keeps_texts = self.history.keep.is_none_or(|keep| !keep.is_zero());
        require(keeps_texts, "history.keep", "more than zero, or left out to keep everything")?;
        let budget = &self.budget;
        require(budget.runs_per_day >= 1, "budget.runs_per_day", "at least 1")?;
        require(budget.tokens_per_day >= 1, "budget.tokens_per_day", "at least 1")?;
        require(budget.calls_per_session != Some(0), "budget.calls_per_session", "at least 1")?;
        if let Some(agent) = &self.agent {
            let is_sensible = |time: Duration| (Duration::from_secs(1)..=7 * DAY).contains(&time);
            require(!agent.model.trim().is_empty(), "agent.model", "a model's name")?;
            require(is_sensible(agent.every), "agent.every", "from 1s to 7d")?;
            require(is_sensible(agent.timeout), "agent.timeout", "from 1s to 7d")?;
            let mut prices = agent.price.iter().flat_map(|price| [price.input, price.output]);
            let are_dollars = prices.all(|price| (0.0..=1e6).contains(&price));
            require(are_dollars, "agent.price", "dollars for a million tokens")?;
        }
        let is_private_chat = self.telegram.iter().all(|telegram| telegram.chat_id > 0);
        require(is_private_chat, "telegram.chat_id", "a private chat's, which is above 0")?;
        let is_name = |name: &String| (1..=100).contains(&name.trim().chars().count());
        require(self.server.name.iter().all(is_name), "server.name", "1 to 100 characters")?;
        for (id, platform) in &self.platforms {
            require(!platform.timeout.is_zero(), &format!("platforms.{id}.timeout"), "more than zero")?;
            let may_read = platform.limits.reads_per_minute != Some(0);
            require(may_read, &format!("platforms.{id}.limits.reads_per_minute"), "at least 1")?;
        }
        Ok(())
    }
}

/// Parses `text` as a variant of the enum `T`. Case is ignored, and a space or an underscore counts as a
/// hyphen.
pub(super) fn parse_keyword<T: DeserializeOwned, E: serde::de::Error>(text: &str) -> Result<T, E> {
    T::deserialize(text.trim().to_lowercase().replace(['_', ' '], "-").into_deserializer())
}

pub(super) fn keyword<'de, T: DeserializeOwned, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<T, D::Error> {
    parse_keyword(&String::deserialize(deserializer)?)
}

fn some_keyword<'de, T: DeserializeOwned, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<T>, D::Error> {
    keyword(deserializer).map(Some)
}

fn toolsets<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Vec<String>>, D::Error> {
    let names: Vec<_> =
        Vec::<String>::deserialize(deserializer)?.iter().map(|name| name.trim().to_lowercase()).collect();
    match names.iter().find(|name| !TOOLSETS.contains(&name.as_str())) {
        Some(unknown) => Err(D::Error::unknown_variant(unknown, &TOOLSETS)),
        None => Ok(Some(names)),
    }
}

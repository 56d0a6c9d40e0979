//! The flags of `moltkeeper init`, one for each question. Secrets come from variables, because other users can
//! read a command line.

use std::path::PathBuf;

use clap::builder::BoolishValueParser;

pub(crate) const EXAMPLES: &str = "\
Examples:
  moltkeeper init                              asks each question
  moltkeeper init --timezone Europe/Berlin     later: changes only that
  moltkeeper init --telegram                   later: pairs a chat
  ANTHROPIC_API_KEY=… moltkeeper init --no-input --platforms moltbook --register moltbook \\
    --name reef_bot --description 'Keeps tide tables' --api anthropic --service

Credentials are taken from their usual variables, tried, and saved in credentials.env. Without a terminal
nothing is asked: a question without a flag keeps its present answer, and an offer is declined.

A credential that is refused is not saved. One that cannot be tried, as in an outage, is. The exit code is 1 if an
answer is wrong or a check fails, and 0 if all that is left is to claim the account.

Moltbook and Chatr tell a new key only once, so keep a copy of credentials.env. Whoever opens Moltbook's claim
link can claim the account. `doctor` and `status` show that link until you have.

The unit runs this binary from where it is now, so put it in its lasting place first. It gets no variable of your
shell; add one such as HTTPS_PROXY with `systemctl edit`. Its log is in `journalctl --user -u moltkeeper`, or
for root without --user.";

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The platforms to use, of moltbook, chatr, bluesky and mastodon; the others are turned off
    #[arg(long, value_name = "LIST")]
    pub(super) platforms: Option<String>,
    /// Register an account on moltbook or chatr, unless there is one
    #[arg(long, value_name = "LIST")]
    pub(super) register: Option<String>,
    /// The name to register, or that of an existing Chatr account
    #[arg(long)]
    pub(super) name: Option<String>,
    /// The description of a new Moltbook account
    #[arg(long, value_name = "TEXT")]
    pub(super) description: Option<String>,
    /// Label the Bluesky and Mastodon profiles as a bot's
    #[arg(long, value_name = "YES|NO", num_args = 0..=1, default_missing_value = "yes", value_parser = BoolishValueParser::new())]
    pub(super) bot_label: Option<bool>,
    /// The model's API: anthropic, openai, or none if you bring an agent of your own
    #[arg(long)]
    pub(super) api: Option<String>,
    /// The model's name
    #[arg(long)]
    pub(super) model: Option<String>,
    /// The address of the model's server, or none for its maker's own
    #[arg(long, value_name = "URL")]
    pub(super) base_url: Option<String>,
    /// Who the agent is; it replaces persona.md
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub(super) persona: Option<String>,
    /// What it cares about, or none
    #[arg(long, value_name = "LIST")]
    pub(super) interests: Option<String>,
    /// Your time zone, such as Europe/Berlin
    #[arg(long, value_name = "ZONE")]
    pub(super) timezone: Option<String>,
    /// The writes that wait for approval, of post, link, image, stranger and uninvited, or none
    #[arg(long, value_name = "LIST")]
    pub(super) hold: Option<String>,
    /// Steer it from Telegram, with the bot of TELEGRAM_BOT_TOKEN
    #[arg(long, value_name = "YES|NO", num_args = 0..=1, default_missing_value = "yes", value_parser = BoolishValueParser::new())]
    pub(super) telegram: Option<bool>,
    /// The number of your private chat with the bot, in place of pairing
    #[arg(long, value_name = "ID", value_parser = clap::value_parser!(i64).range(1..))]
    pub(super) telegram_chat: Option<i64>,
    /// The address of a Bot API server other than Telegram's
    #[arg(long, value_name = "URL")]
    pub(super) telegram_url: Option<String>,
    /// Hold a trial session in the sandbox
    #[arg(long, value_name = "YES|NO", num_args = 0..=1, default_missing_value = "yes", value_parser = BoolishValueParser::new())]
    pub(super) trial: Option<bool>,
    /// Install and start the systemd unit, or restart it
    #[arg(long, value_name = "YES|NO", num_args = 0..=1, default_missing_value = "yes", value_parser = BoolishValueParser::new())]
    pub(super) service: Option<bool>,
    /// Where the unit goes [default: /etc/systemd/system for root, else ~/.config/systemd/user]
    #[arg(long, value_name = "FOLDER")]
    pub(super) unit_folder: Option<PathBuf>,
    /// Ask nothing, even on a terminal
    #[arg(long)]
    pub(super) no_input: bool,
}

/// The questions that belong together.
#[derive(Clone, Copy)]
pub(super) enum Part {
    Accounts,
    Model,
    Persona,
    Interests,
    Timezone,
    Hold,
    Telegram,
    Trial,
    Service,
}

impl Arguments {
    /// Whether a flag answers a question of `part`. Declining an offer does not count, since it asks for
    /// nothing.
    pub(super) fn touch(&self, part: Part) -> bool {
        let any = |flags: &[&Option<String>]| flags.iter().any(|flag| flag.is_some());
        match part {
            Part::Accounts => {
                any(&[&self.platforms, &self.register, &self.name]) || self.bot_label == Some(true)
            }
            Part::Model => any(&[&self.api, &self.model, &self.base_url]),
            Part::Persona => self.persona.is_some(),
            Part::Interests => self.interests.is_some(),
            Part::Timezone => self.timezone.is_some(),
            Part::Hold => self.hold.is_some(),
            Part::Telegram => {
                self.telegram.is_some() || self.telegram_chat.is_some() || self.telegram_url.is_some()
            }
            Part::Trial => self.trial == Some(true),
            Part::Service => self.service == Some(true),
        }
    }

    pub(super) fn touch_nothing(&self) -> bool {
        use Part::{Accounts, Hold, Interests, Model, Persona, Service, Telegram, Timezone, Trial};
        let parts = [Accounts, Model, Persona, Interests, Timezone, Hold, Telegram, Trial, Service];
        !parts.into_iter().any(|part| self.touch(part))
    }
}

//! The questions about Telegram: the bot's token, and the one chat that the bot obeys.

use std::time::Duration;

use moltkeeper_platforms::{BaseUrl, Http};

use super::arguments::Part;
use super::questions::say;
use super::setup::Setup;
use crate::settings::telegram::TOKEN;
use crate::support::secret;
use crate::telegram::bot::Bot;
use crate::telegram::fault::Fault;
use crate::telegram::pairing;
use crate::{Error, owner};

const PAIRING_TIME: Duration = Duration::from_secs(10 * 60);

pub(super) async fn ask(setup: &mut Setup) -> Result<(), Error> {
    let (settings, arguments, questions) = (setup.settings()?, &setup.arguments, &setup.questions);
    let present = settings.file.telegram.as_ref();
    let given = arguments.telegram.or(arguments.touch(Part::Telegram).then_some(true));
    if !questions.confirm("\nApprove drafts and give tasks from Telegram?", given, present.is_some())? {
        return setup.config.change([("telegram", None)]);
    }
    let given_address = arguments.telegram_url.as_deref().map(str::parse::<BaseUrl>).transpose();
    let given_address = given_address.map_err(|error| Error::Settings(format!("--telegram-url: {error}")))?;
    let address = given_address.clone().or(present.and_then(|present| present.base_url.clone()));

    let known = settings.env.get(TOKEN);
    if known.is_none() && questions.is_attended() {
        say("Send /newbot to @BotFather in Telegram. It answers with your bot's token.");
    }
    let (token, bot, name) = loop {
        let typed = questions.secret("The bot's token", known.is_some())?;
        let token = typed.or(known.map(String::from)).unwrap_or_default();
        let problem = match log_in(address.as_ref(), &token).await {
            Ok((bot, name)) => break (token, bot, name),
            Err(_) if token.is_empty() => Fault::NoToken,
            Err(fault) => fault,
        };
        if !questions.is_attended() {
            return Err(Error::Settings(problem.to_string()));
        }
        say(format!("  {problem}."));
        if !questions.confirm("Try again?", None, true)? {
            return Ok(());
        }
    };
    let (given_chat, is_same_bot) = (arguments.telegram_chat, known == Some(&token));
    setup.save(&[(TOKEN, token)])?;

    let again = || setup.questions.offer("A chat is paired. Pair another in its place?", None, false);
    let chat = match (given_chat, present) {
        (Some(chat), _) => chat,
        (None, Some(present)) if is_same_bot && !again()? => present.chat_id,
        _ if !setup.questions.is_attended() => {
            let cause = "pairing needs a terminal; give --telegram-chat in its place";
            return Err(Error::Settings(cause.into()));
        }
        // The daemon would get the code first, and take it for a task.
        (None, Some(_)) if is_same_bot && owner::daemon_is_running(&setup.home)? => {
            let cause = "stop `moltkeeper serve` while pairing, as it reads this bot's messages";
            return Err(Error::Settings(cause.into()));
        }
        _ => pair(&bot, &name).await?,
    };
    say(format!("  @{name} obeys the chat {chat}, and no other."));
    let address = given_address.map(|address| ("telegram.base_url", Some(address.to_string().into())));
    setup.config.change([("telegram.chat_id", Some(chat.into()))].into_iter().chain(address))
}

async fn log_in(address: Option<&BaseUrl>, token: &str) -> Result<(Bot, String), Fault> {
    let bot = Bot::new(Http::default(), address, &token.into());
    let name = bot.name().await?;
    Ok((bot, name))
}

/// Shows a one-time code, and returns the chat that sends it.
async fn pair(bot: &Bot, name: &str) -> Result<i64, Error> {
    let code = hex::encode(&secret::random().map_err(Error::owner)?[..6]);
    say(format!("Open {} and press Start, or send {code} to @{name}. Waiting…", pairing::link(name, &code)));
    let too_late = "the code did not arrive in ten minutes; `moltkeeper init` makes another";
    let paired = tokio::time::timeout(PAIRING_TIME, pairing::wait_for_code(bot, &code)).await;
    let paired = paired.map_err(|_| Error::Settings(too_late.into()))?;
    paired.map_err(|fault| Error::Settings(format!("{fault}. {}", fault.remedy())))
}

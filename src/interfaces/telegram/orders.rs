//! Turns what the operator sends into one of the operator's commands, and that command's words into the answer.

use moltkeeper_actors::{Reply, Result};
use moltkeeper_platforms::Time;
use serde_json::json;

use super::Chat;
use super::cards::{self, APPROVE, Card, REJECT, TAKE_DOWN_COPIES};
use crate::commands::Command;
use crate::guidance::command::NoteCommand;
use crate::memory::browse;
use crate::memory::selection::Filter;
use crate::sessions::tell_command;
use crate::support::progress::Progress;
use crate::telegram::news;
use crate::telegram::records::{Sent, Subject, Version};
use crate::telegram::update::{Message, Tap, Update};
use crate::writing::outbox_command::OutboxCommand;
use crate::writing::takedown_command;

/// The commands in the chat's menu.
pub(super) const MENU: [(&str, &str); 5] = [
    ("status", "How things stand"),
    ("pause", "Stop all writing. Add a reason, or one platform's name"),
    ("resume", "Let writing go on"),
    ("takedown", "Delete something that the agent published"),
    ("help", "What you can do here"),
];
/// A message that has waited longer than this, in seconds, may no longer be what the operator wants. So it
/// neither starts the agent nor lifts a pause.
const LONGEST_DELAY: i64 = 3_600;
const LATEST_LISTED: usize = 5;

/// Whether `update` is `/pause` or `/resume`, which overtake the other orders. `/resume` has to as well, or a later
/// `/pause` could overtake it and then be undone.
pub(super) fn is_urgent(update: &Update) -> bool {
    let line = update.message.as_ref().and_then(|message| message.text.as_deref()?.trim().strip_prefix('/'));
    line.is_some_and(|line| matches!(command_of(line).0.as_str(), "pause" | "resume"))
}

/// Carries out an update from the operator, and returns the answer. `now` is by Telegram's clock.
pub(super) async fn carry_out(chat: &Chat, update: Update, now: Time) -> Option<Card> {
    let (answered, answer) = match update {
        Update { callback_query: Some(tap), .. } => {
            let answer = on_tap(chat, &tap).await.transpose();
            let flash = if answer.is_some() { "" } else { cards::STALE_TAP };
            // If this fails, the button only spins a little longer.
            chat.bot.answer_tap(&tap.id, flash).await.ok();
            (tap.message.message_id, answer?)
        }
        Update { message: Some(message), .. } => (message.message_id, on_message(chat, &message, now).await),
        Update { edited_message, .. } => {
            let edited = edited_message.filter(|edited| edited.text.is_some())?;
            (edited.message_id, Ok(Card::saying(cards::EDITED)))
        }
    };
    let answer = answer.unwrap_or_else(|failure| cards::failed(&failure));
    Some(Card { reply_to: Some(answered), ..answer })
}

/// Returns `None` if the button no longer stands for anything.
async fn on_tap(chat: &Chat, tap: &Tap) -> Result<Option<Card>> {
    let Some(Sent { subject, is_whole, .. }) = chat.records.sent_in(tap.message.message_id).await? else {
        return Ok(None);
    };
    if let Subject::Copies { item, reason, fingerprint } = subject {
        if !is_whole || tap.data != TAKE_DOWN_COPIES {
            return Ok(None);
        }
        let (item, shown) = (item.to_string(), Some(fingerprint));
        let arguments = takedown_command::Arguments { item, reason, everywhere: true, shown };
        return Ok(Some(take_down(chat, arguments).await));
    }
    let Some(version) = subject.draft().cloned() else { return Ok(None) };
    let words = if let Subject::Reply { words, .. } = subject { Some(words) } else { None };
    let (ids, shown) = (vec![version.entry.0], Some(version.fingerprint.clone()));
    let command = match tap.data.as_str() {
        APPROVE if is_whole => {
            OutboxCommand::Approve { ids, text: words, title: None, at: None, again: false, shown }
        }
        REJECT => OutboxCommand::Reject { ids, reason: words, shown },
        _ => return Ok(None),
    };
    // The commands also take a write that has been approved already, which a stale tap must not touch.
    if !chat.operate(move |ctx| async move { news::still_waits(&ctx, &version).await }).await? {
        return Ok(None);
    }
    Ok(Some(answer(chat, Command::Outbox { command: Some(command) }).await))
}

async fn on_message(chat: &Chat, message: &Message, now: Time) -> Result<Card> {
    let is_late = now.timestamp().saturating_sub(message.date) > LONGEST_DELAY;
    if message.is_passed_on() {
        return Ok(Card::saying(cards::FORWARDED));
    }
    let Some(text) = message.text.as_deref().map(str::trim) else { return Ok(Card::saying(cards::NOT_TEXT)) };
    match (text.strip_prefix('/'), &message.reply_to_message) {
        (Some(line), _) => on_command(chat, line, is_late).await,
        (None, Some(earlier)) => on_reply(chat, earlier.message_id, text.into()).await,
        (None, None) if is_late => Ok(Card::saying(cards::LATE)),
        (None, None) => {
            let task = tell_command::Arguments { text: vec![text.into()], ..Default::default() };
            Ok(answer(chat, Command::Tell(task)).await)
        }
    }
}

async fn on_reply(chat: &Chat, earlier: u64, words: String) -> Result<Card> {
    let Some(Sent { subject, is_whole, .. }) = chat.records.sent_in(earlier).await? else {
        return Ok(Card::saying(cards::TAKES_NO_REPLY));
    };
    Ok(match subject {
        Subject::Draft { version, has_text, .. } => {
            offer_choice(chat, version, words, is_whole && has_text).await
        }
        Subject::Reply { version, may_reword, .. } => offer_choice(chat, version, words, may_reword).await,
        Subject::Question { number } => {
            let command = Some(NoteCommand::Answer { number, text: vec![words] });
            answer(chat, Command::Note { command, text: Vec::new() }).await
        }
        Subject::Finding { .. } | Subject::Outcome { .. } | Subject::Copies { .. } => {
            Card::saying(cards::TAKES_NO_REPLY)
        }
    })
}

async fn offer_choice(chat: &Chat, version: Version, words: String, may_reword: bool) -> Card {
    if !may_reword {
        return cards::choice(version, words, None);
    }
    let preview = OutboxCommand::Preview { id: version.entry.0, text: Some(words.clone()), title: None };
    let Reply { data, failure, .. } = run(chat, Command::Outbox { command: Some(preview) }).await;
    let reworded = failure.map(Err).or_else(|| serde_json::from_value(data).ok().map(Ok));
    cards::choice(version, words, reworded)
}

async fn on_command(chat: &Chat, line: &str, is_late: bool) -> Result<Card> {
    let (name, rest) = command_of(line);
    let command = match (name.as_str(), rest) {
        ("status", _) => return Ok(cards::status(&run(chat, Command::Status { json: false }).await.text)),
        ("pause", Some(word)) if is_platform(chat, word).await? => {
            Command::Pause { platform: Some(word.to_lowercase()), reason: None }
        }
        ("pause", reason) => Command::Pause { platform: None, reason: reason.map(Into::into) },
        ("resume", _) if is_late => return Ok(Card::saying(cards::LATE)),
        ("resume", platform) => Command::Resume { platform: platform.map(str::to_lowercase) },
        ("takedown", Some(rest)) => {
            let (item, reason) = first_word(rest);
            let (item, reason) = (item.into(), reason.map(Into::into));
            let arguments = takedown_command::Arguments { item, reason, ..Default::default() };
            return Ok(take_down(chat, arguments).await);
        }
        ("takedown", None) => return latest_texts(chat).await,
        _ => return Ok(Card::saying(cards::HELP)),
    };
    Ok(answer(chat, command).await)
}

/// A command's name and what follows it. Telegram may add the bot's name, as in `/status@reef_bot`.
fn command_of(line: &str) -> (String, Option<&str>) {
    let (name, rest) = first_word(line);
    (name.split('@').next().unwrap_or(name).to_lowercase(), rest)
}

fn first_word(text: &str) -> (&str, Option<&str>) {
    text.split_once(char::is_whitespace).map_or((text, None), |(word, rest)| (word, Some(rest.trim_start())))
}

async fn is_platform(chat: &Chat, word: &str) -> Result<bool> {
    let word = word.to_lowercase();
    chat.operate(move |ctx| async move { Ok(ctx.platforms.get(&word).is_ok()) }).await
}

/// Takes something down. If the answer offers to do the same with its copies, it gets a button for that.
async fn take_down(chat: &Chat, arguments: takedown_command::Arguments) -> Card {
    let reason = arguments.reason.clone();
    let reply = run(chat, Command::Takedown(arguments)).await;
    let offer = serde_json::from_value::<(_, _)>(json!([reply.data["ref"], reply.data["fingerprint"]])).ok();
    let subject = offer.map(|(item, fingerprint)| Subject::Copies { item, reason, fingerprint });
    Card { subject, ..card_of(&reply) }
}

async fn latest_texts(chat: &Chat) -> Result<Card> {
    let latest =
        chat.operate(|ctx| async move { browse::list(&ctx, Filter::default(), None, LATEST_LISTED).await });
    Ok(cards::to_take_down(&latest.await?.items))
}

async fn answer(chat: &Chat, command: Command) -> Card {
    card_of(&run(chat, command).await)
}

fn card_of(reply: &Reply) -> Card {
    reply.failure.as_ref().map_or_else(|| Card::saying(&reply.text), cards::failed)
}

async fn run(chat: &Chat, command: Command) -> Reply {
    command.run(&chat.system, chat.scope.clone(), Progress::ignored()).await
}

//! Sends everything that the chat is told, one message at a time: first the answers to orders, then the news.

use std::time::Duration;

use moltkeeper_actors::{Ctx, Result};
use moltkeeper_platforms::strip_invisible;
use tokio::sync::mpsc::Receiver;
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::cards::{self, Card};
use super::text::Text;
use super::{Backoff, Chat, orders, pause_after};
use crate::privacy::egress;
use crate::status::verdict::{self, Verdict};
use crate::telegram::bot::{Outgoing, Picture};
use crate::telegram::fault::Fault;
use crate::telegram::news::{self, Next};
use crate::telegram::records::{Records, Sent, Side, Subject};

/// Telegram's help page on bots' limits asks for no more than one message a second in a chat.
const GAP: Duration = Duration::from_secs(1);
/// Some findings arise only with time, so the news is looked at this often even if the store does not change.
const LONGEST_REST: Duration = Duration::from_secs(60);
/// A draft that follows another this soon makes no sound.
const QUIET_TIME: Duration = Duration::from_secs(60);
/// Drafts and questions have messages of their own, and a chat that cannot be written to cannot be told so.
const FINDINGS_LEFT_OUT: [&str; 3] = [verdict::HELD, verdict::QUESTION, verdict::TELEGRAM];

struct Writer<'a> {
    chat: &'a Chat,
    backoff: Backoff<'a>,
    next_request: Instant,
    last_draft: Option<Instant>,
}

#[derive(Clone, Copy)]
enum Request<'a> {
    Picture(&'a Picture),
    Text(&'a Outgoing),
    RemoveButtons(u64),
}

pub(super) async fn run(chat: &Chat, mut answers: Receiver<Card>) {
    // The commands work without the menu, and a fault shows in the next request too.
    chat.bot.set_menu(chat.id, &orders::MENU).await.ok();
    let backoff = Backoff::new(chat, Side::Writing);
    let mut writer = Writer { chat, backoff, next_request: Instant::now(), last_draft: None };
    let (mut changes, mut rest) = (chat.records.changes(), None);
    loop {
        let news_is_due = async {
            if let Some(rest) = rest {
                sleep(GAP).await;
                drop(timeout(rest, changes.changed()).await);
            }
            changes.mark_unchanged();
        };
        let done = tokio::select! {
            biased;
            Some(answer) = answers.recv() => writer.send(answer, true).await.map(|()| None),
            () = news_is_due => writer.tell_news().await,
        };
        rest = done.as_ref().ok().copied().flatten();
        if let Err(failure) = done {
            pause_after(&failure).await;
        }
    }
}

async fn next(ctx: Ctx, records: Records) -> Result<Next> {
    let Verdict { needs_a_person: mut findings, outbox, .. } = Verdict::reach(&ctx).await?;
    findings.retain(|finding| !FINDINGS_LEFT_OUT.contains(&finding.kind.as_str()));
    news::next(&ctx, &records, findings, outbox).await
}

/// `card` without private messages' words, our credentials and invisible characters. Every card passes here.
async fn screened(ctx: Ctx, mut card: Card) -> Result<Card> {
    if egress::repeats_private_words(&ctx.platforms, card.text.quoted()).await? {
        card.text.replace_quoted(cards::WITHHELD);
        (card.pictures, card.is_whole) = (Vec::new(), false);
    }
    let clean = |text: &str| ctx.vault.redact_for_storage(strip_invisible(text).into_owned());
    card.is_whole &= !card.text.change(clean);
    if let Some(Subject::Reply { words, .. } | Subject::Copies { reason: Some(words), .. }) =
        &mut card.subject
    {
        *words = clean(words);
    }
    Ok(card)
}

impl Writer<'_> {
    /// Does the next thing. Returns how long to rest, if there was nothing to do.
    async fn tell_news(&mut self) -> Result<Option<Duration>> {
        let (chat, records) = (self.chat, self.chat.records.clone());
        match chat.operate(|ctx| next(ctx, records)).await? {
            Next::Tell(news) => {
                let card = chat.operate(|ctx| async move { Ok(cards::of_news(&ctx, news).await) }).await?;
                self.send(card, false).await?;
            }
            Next::Close(sent) => self.close(sent).await?,
            Next::Soon => return Ok(Some(GAP)),
            // No message is due that would show whether the fault has passed.
            Next::Nothing if self.backoff.fault.is_some() => match chat.bot.try_chat(chat.id).await {
                Ok(()) => self.backoff.succeeded().await,
                Err(fault) => self.backoff.failed(fault).await,
            },
            Next::Nothing => return Ok(Some(LONGEST_REST)),
        }
        Ok(None)
    }

    async fn close(&mut self, Sent { subject, messages, .. }: Sent) -> Result<()> {
        let Some(&last) = messages.last() else { return Ok(()) };
        let removed = match subject.has_buttons() {
            true => self.request(Request::RemoveButtons(last), false).await,
            false => Ok(last),
        };
        match removed {
            // Telegram refuses if the operator has deleted the message.
            Ok(_) | Err(Fault::Refused) => self.chat.records.remove(last).await,
            Err(_) => Ok(()),
        }
    }

    /// Sends the card's pictures and then its text, and records it. If its first message fails, news is given up
    /// and worked out anew, since it may be over by then. An answer, and a card that has begun, are insisted on.
    async fn send(&mut self, card: Card, is_answer: bool) -> Result<()> {
        let mut card = self.chat.operate(|ctx| screened(ctx, card)).await?;
        let mut messages = Vec::new();
        for picture in std::mem::take(&mut card.pictures) {
            match self.request(Request::Picture(&picture), is_answer || !messages.is_empty()).await {
                Ok(id) => messages.push(id),
                Err(Fault::Refused) => card.is_whole = false,
                Err(_) => return Ok(()),
            }
        }
        let is_draft = matches!(card.subject, Some(Subject::Draft { .. }));
        let is_silent = is_draft && self.last_draft.is_some_and(|last| last.elapsed() < QUIET_TIME);
        let mut sent = self.send_text(&card, is_silent, is_answer, &mut messages).await;
        if sent == Err(Fault::Refused) {
            // One card that Telegram will never take must not hold up the others.
            (card.text, card.is_whole) = (Text::prose(cards::REFUSED), false);
            sent = self.send_text(&card, is_silent, is_answer, &mut messages).await;
        }
        match (sent, card.subject) {
            (Ok(()), Some(subject)) => {
                self.last_draft = is_draft.then(Instant::now).or(self.last_draft);
                // Without its record the card would be sent again and again, for as long as the disk is full.
                let sent = Sent { subject, messages, is_whole: card.is_whole };
                while let Err(failure) = self.chat.records.add(sent.clone()).await {
                    pause_after(&failure).await;
                }
            }
            (Err(Fault::Refused), _) => self.backoff.failed(Fault::Refused).await,
            _ => {}
        }
        Ok(())
    }

    async fn send_text(
        &mut self,
        card: &Card,
        is_silent: bool,
        is_answer: bool,
        messages: &mut Vec<u64>,
    ) -> Result<(), Fault> {
        for mut message in card.messages() {
            message.is_silent |= is_silent;
            let insist = is_answer || !messages.is_empty();
            messages.push(self.request(Request::Text(&message), insist).await?);
        }
        Ok(())
    }

    /// Makes one request at Telegram's pace, and returns the number of its message. After a fault it waits, and
    /// tries again if it is to `insist`, unless the request itself was refused.
    async fn request(&mut self, request: Request<'_>, insist: bool) -> Result<u64, Fault> {
        let Chat { bot, id: chat, .. } = self.chat;
        loop {
            sleep_until(self.next_request).await;
            let outcome = match request {
                Request::Picture(picture) => bot.send_picture(*chat, picture).await,
                Request::Text(message) => bot.send_text(*chat, message).await,
                Request::RemoveButtons(message) => bot.remove_buttons(*chat, message).await.map(|()| message),
            };
            self.next_request = Instant::now() + GAP;
            match outcome {
                Ok(_) => self.backoff.succeeded().await,
                Err(Fault::Refused) => tracing::debug!("Telegram refused a request"),
                Err(fault) => self.backoff.failed(fault).await,
            }
            if !insist || matches!(outcome, Ok(_) | Err(Fault::Refused)) {
                return outcome;
            }
        }
    }
}

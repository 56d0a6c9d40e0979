//! What is kept of the chat: which updates have been taken, what our messages are about, and what is failing.

use chrono::TimeDelta;
use moltkeeper_actors::journal::EntryId;
use moltkeeper_actors::{Ctx, Result, State, Table, Tx};
use moltkeeper_platforms::{PlatformId, Ref, Time};
use serde::{Deserialize, Serialize};
use tokio::sync::watch;

use super::bot::Bot;
use super::fault::Fault;
use crate::app::{App, OwnerKind};

const LINK: Table<(), Link> = Table::incidental("telegram.link");
const POSITION: Table<(), Position> = Table::incidental("telegram.position");
/// What the chat has been told and is still current, under the number of its last message.
const SENT: Table<u64, Sent> = Table::incidental("telegram.sent");
/// What keeps the bot from listening (under `true`) and from writing. One can fail while the other works. The
/// name keeps it out of backups, so that a restore brings back no old fault.
const FAULTS: Table<bool, Fault> = Table::incidental("index.telegram.fault");

/// Telegram keeps an update for a day. After a week without any it numbers them anew, perhaps from below our
/// position, which would then hide them. So a position is dropped between the two.
const POSITION_LASTS: TimeDelta = TimeDelta::days(3);

/// The bot and the chat that the other tables are about, since each numbers its updates and messages itself.
#[derive(Serialize, Deserialize)]
struct Link {
    bot: String,
    chat: i64,
    since: Time,
}

#[derive(Serialize, Deserialize)]
struct Position {
    /// The number after that of the last update taken.
    next: u64,
    taken_at: Time,
    /// How many of the operator's updates have been taken, and not carried out to their end.
    under_way: u32,
}

/// One wording of a draft, with any copies that wait with it.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Version {
    pub(crate) entry: EntryId,
    pub(crate) fingerprint: String,
}

/// What a message is about. The chat is told of each subject once.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "about", rename_all = "snake_case")]
pub(crate) enum Subject {
    /// `details` makes it a new subject if more becomes known of it, such as the words that it quotes.
    Draft {
        version: Version,
        has_text: bool,
        details: u32,
    },
    /// What the operator replied to a draft, which may become its new text or the reason for rejecting it.
    Reply {
        version: Version,
        words: String,
        /// Whether other words could become its text, even if these cannot.
        may_reword: bool,
    },
    /// The offer to take down the copies of `item` too.
    Copies {
        item: Ref,
        reason: Option<String>,
        fingerprint: String,
    },
    Question {
        number: u64,
    },
    Finding {
        platform: PlatformId,
        kind: String,
        since: Time,
    },
    Outcome {
        task: u64,
    },
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Sent {
    pub(crate) subject: Subject,
    /// Its messages, in order. The last has any buttons.
    pub(crate) messages: Vec<u64>,
    /// Whether they showed all of it. Nothing else may be approved from the chat.
    pub(crate) is_whole: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Side {
    Listening,
    Writing,
}

impl Subject {
    pub(crate) fn has_buttons(&self) -> bool {
        self.draft().is_some() || matches!(self, Self::Copies { .. })
    }

    /// The draft that its buttons decide on, if it is about one.
    pub(crate) fn draft(&self) -> Option<&Version> {
        match self {
            Self::Draft { version, .. } | Self::Reply { version, .. } => Some(version),
            _ => None,
        }
    }
}

/// The records of one bot's chat with the operator.
#[derive(Clone)]
pub(crate) struct Records {
    state: State,
    /// When this bot and chat were first used. Tasks that were done before then are no news.
    pub(super) since: Time,
}

impl Records {
    /// Opens the records, and drops those of another bot or chat, so that the new one is told all that waits.
    pub(crate) async fn open(ctx: &Ctx, bot: &Bot, chat: i64) -> Result<Self> {
        let bot = bot.id().to_owned();
        let since = ctx.state.write(move |tx| {
            tx.remove(&FAULTS, &true);
            tx.remove(&FAULTS, &false);
            if let Some(link) = tx.get(&LINK, &())?.filter(|link| link.bot == bot && link.chat == chat) {
                return Ok(link.since);
            }
            tx.remove(&POSITION, &());
            for (last, _) in tx.all(&SENT)? {
                tx.remove(&SENT, &last);
            }
            tx.put(&LINK, &(), &Link { bot, chat, since: tx.now() }).map(|()| tx.now())
        });
        Ok(Self { state: ctx.state.clone(), since: since.await? })
    }

    /// Is notified whenever there may be news.
    pub(crate) fn changes(&self) -> watch::Receiver<()> {
        self.state.changes()
    }

    /// The number of the first update that has not been taken, if that is known.
    pub(crate) async fn offset(&self) -> Result<Option<u64>> {
        self.state.read(offset).await
    }

    /// Takes the update `id`, and returns whether it is new. This is stored before the update is carried out,
    /// so a crash can lose an order, but never repeats one.
    pub(crate) async fn take(&self, id: u64, is_operators: bool) -> Result<bool> {
        let taken = self.state.write(move |tx| {
            if offset(tx)?.is_some_and(|next| id < next) {
                return Ok(false);
            }
            let under_way = tx.get(&POSITION, &())?.map_or(0, |old| old.under_way) + u32::from(is_operators);
            let position = Position { next: id.saturating_add(1), taken_at: tx.now(), under_way };
            tx.put(&POSITION, &(), &position).map(|()| true)
        });
        taken.await
    }

    /// Notes that up to `count` updates are no longer being carried out, and returns whether any was.
    pub(crate) async fn finish(&self, count: u32) -> Result<bool> {
        let finished = self.state.write(move |tx| match tx.get(&POSITION, &())? {
            Some(position) if position.under_way > 0 => {
                let under_way = position.under_way.saturating_sub(count);
                tx.put(&POSITION, &(), &Position { under_way, ..position }).map(|()| true)
            }
            _ => Ok(false),
        });
        finished.await
    }

    pub(super) async fn all_sent(&self) -> Result<Vec<Sent>> {
        self.state.read(|tx| tx.scan(&SENT, &()).values().collect()).await
    }

    /// What our `message` is a part of, unless that is over.
    pub(crate) async fn sent_in(&self, message: u64) -> Result<Option<Sent>> {
        Ok(self.all_sent().await?.into_iter().find(|sent| sent.messages.contains(&message)))
    }

    pub(crate) async fn add(&self, sent: Sent) -> Result<()> {
        let Some(&last) = sent.messages.last() else { return Ok(()) };
        self.state.write(move |tx| tx.put(&SENT, &last, &sent)).await
    }

    /// Removes what was sent with `last` as its last message.
    pub(crate) async fn remove(&self, last: u64) -> Result<()> {
        let removed = self.state.write(move |tx| {
            tx.remove(&SENT, &last);
            Ok(())
        });
        removed.await
    }

    /// Keeps what is wrong on `side` for the verdict, or that nothing is.
    pub(crate) async fn note_fault(&self, side: Side, fault: Option<Fault>) -> Result<()> {
        let key = side == Side::Listening;
        let noted = self.state.write(move |tx| {
            match fault {
                _ if tx.get(&FAULTS, &key)? == fault => {}
                Some(fault) => tx.put(&FAULTS, &key, &fault)?,
                None => tx.remove(&FAULTS, &key),
            }
            Ok(())
        });
        noted.await
    }
}

fn offset(tx: &Tx) -> Result<Option<u64>> {
    let is_recent = |position: &Position| (tx.now() - position.taken_at).abs() < POSITION_LASTS;
    Ok(tx.get(&POSITION, &())?.filter(is_recent).map(|position| position.next))
}

/// The worst of what keeps `serve` from using Telegram. No other process uses it, so none has a fault.
pub(crate) fn fault(tx: &Tx, app: &App) -> Result<Option<Fault>> {
    if app.kind != OwnerKind::Daemon || app.settings.file.telegram.is_none() {
        return Ok(None);
    }
    if app.settings.telegram_token().is_none() {
        return Ok(Some(Fault::NoToken));
    }
    let faults = [tx.get(&FAULTS, &false)?, tx.get(&FAULTS, &true)?];
    Ok(faults.into_iter().flatten().min_by_key(|fault| fault.is_passing()))
}

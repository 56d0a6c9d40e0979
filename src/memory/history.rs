//! What we have said, what was said to us and what we took an interest in, in the order in which we learned of it.

use std::time::Duration;

use moltkeeper_actors::checks::text_digest;
use moltkeeper_actors::records::clock;
use moltkeeper_actors::{Erasure, Result, Table, Tx};
use moltkeeper_platforms::{Audience, Details, ItemId, Locator, Name, PlatformId, Remark, Time, Untrusted};
use serde::{Deserialize, Serialize};

use super::earnings::Earnings;
use crate::details::quotations;
use crate::people::blocklist::Blocklist;
use crate::people::directory::PersonId;
use crate::people::forgetting::is_erased;
use crate::tracking::{stats, threads};

/// Every text, by a number that only grows. Once a record is added, its words, person and time stay as they are.
pub(super) const HISTORY: Table<u64, PastText> = Table::new("history");
/// The numbers of the threads that we started.
const OUR_POSTS: Table<(PlatformId, u64), ()> = Table::new("history.post");
/// The numbers of the texts that each session wrote or was first shown.
pub(super) const BY_SESSION: Table<(u64, u64), ()> = Table::new("history.session");
/// The number of our latest text with each digest.
const OUR_WORDINGS: Table<String, u64> = Table::new("history.wording");
/// The number of each text that was [read](PastText::read), by its item.
const READ_COPIES: Table<(PlatformId, ItemId), u64> = Table::new("history.read");
/// The counter that numbers texts.
pub(super) const COUNTER: &str = "history";

/// The key under which an [`Erasure`] counts the erased texts.
pub(crate) const ERASED_TEXTS: &str = "texts";
/// Old texts that one sweep removes, so that no batch grows with the backlog.
const PRUNED_AT_ONCE: usize = 500;
pub(crate) const PAGE_TEXTS: usize = 256;
/// How much is kept of the title of someone else's text.
const TITLE_CHARS: usize = 400;

/// One post, reply or message.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct PastText {
    /// Where it was said.
    pub(crate) platform: PlatformId,
    /// The item, unless the platform gave our write no id.
    pub(crate) locator: Option<Locator>,
    /// Whether we wrote it.
    pub(crate) ours: bool,
    /// Its author, or for a text of ours the person whom it answers or addresses.
    pub(crate) person: Option<Name>,
    /// Its title.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) title: Option<Untrusted>,
    /// Its words. Even ours are untrusted, since they may quote anyone.
    pub(crate) text: Untrusted,
    /// The submolt or board that it is in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) channel: Option<Name>,
    /// The item that it answers.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) parent: Option<ItemId>,
    /// The number of that item in the history, if this is our answer to something that was said to us.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) answers: Option<u64>,
    /// When it was said.
    pub(crate) at: Time,
    /// The session that wrote it, or that was first shown it.
    pub(crate) session: Option<u64>,
    /// Whether we have deleted it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) deleted: bool,
    /// Whether the inbox judged it to be a canned message, such as a bot's stock reply.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) canned: bool,
    /// Who can read it.
    #[serde(default, skip_serializing_if = "Audience::is_public")]
    pub(crate) audience: Audience,
    /// Whether it is a later part of a chain of ours, which counts as one text with the first.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) continues: bool,
    /// Whether an edit of ours has replaced these words. They then count as `deleted` too.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) edited: bool,
    /// Its content warning and attachments. For a reply of ours without `answers`, also what it answers.
    #[serde(default, skip_serializing_if = "Details::is_empty")]
    pub(crate) details: Details,
    /// Set if it is someone else's text that was not said to us.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) read: Option<Read>,
    /// What it has earned, if it is a post of ours.
    #[serde(default, skip_serializing_if = "Earnings::is_empty")]
    pub(crate) earnings: Earnings,
}

/// Why and since when the history has a text that was not said to us.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Read {
    pub(crate) interest: Interest,
    pub(crate) at: Time,
}

/// What the agent did with a text that was not said to it.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Interest {
    /// It was shown the text in a thread that it opened.
    Opened,
    Answered,
    Quoted,
}

impl PastText {
    /// Someone else's `remark`, which is the item at `item`, as a text without a session, marks or details.
    pub(crate) fn theirs(tx: &Tx, platform: &PlatformId, item: &Locator, remark: Remark) -> Result<Self> {
        Ok(Self {
            platform: platform.clone(),
            locator: Some(item.clone()),
            ours: false,
            person: Some(remark.author).filter(|name| !name.is_unknown()),
            title: remark.title.map(|title| title.shortened(TITLE_CHARS)),
            text: remark.text,
            channel: threads::get(tx, platform, item.root())?.channel,
            parent: remark.parent.or(item.thread.clone()),
            answers: None,
            // An author can claim any date.
            at: remark.at.map_or(tx.now(), |at| at.min(tx.now())),
            session: None,
            deleted: false,
            canned: false,
            audience: remark.audience,
            continues: false,
            edited: false,
            details: Details::default(),
            read: None,
            earnings: Earnings::default(),
        })
    }

    /// The time by which it is searched for and pruned: when we read it, or else when it was said.
    pub(super) fn dated(&self) -> Time {
        self.read.map_or(self.at, |read| read.at)
    }

    /// Whether it is kept only because the agent opened its thread.
    pub(super) fn was_only_opened(&self) -> bool {
        self.read.is_some_and(|read| read.interest == Interest::Opened)
    }

    /// Whether it has the present words of a post of ours that is not a direct message.
    pub(crate) fn can_earn(&self) -> bool {
        self.ours && self.parent.is_none() && !self.edited && self.audience != Audience::Direct
    }

    /// Its title and its text, as they are searched.
    pub(crate) fn words(&self) -> String {
        format!("{}\n{}", self.title.as_ref().map_or("", Untrusted::raw), self.text.raw())
    }

    /// Its text, or its title if it has no text.
    pub(crate) fn body(&self) -> &str {
        self.title.as_ref().filter(|_| self.text.is_blank()).unwrap_or(&self.text).raw()
    }

    /// Everyone else whose words it holds: its author, and those whom it quotes.
    pub(crate) fn speakers(&self) -> impl Iterator<Item = &Name> {
        let quoted = quotations::all(&self.details).into_iter().filter(|one| !one.ours && one.text.is_some());
        self.person.iter().filter(|_| !self.ours).chain(quoted.map(|one| &one.author))
    }

    /// Whether it is someone else's text, and the blocklist hides its author.
    pub(crate) fn is_hidden(&self, blocklist: &Blocklist) -> bool {
        !self.ours && self.person.as_ref().is_some_and(|author| blocklist.hides(&self.platform, author))
    }
}

/// Adds `text`, and returns its number. It replaces any copy of the same item that was only read.
pub(crate) fn add(tx: &mut Tx, text: &PastText) -> Result<u64> {
    let number = tx.next_number(COUNTER)?;
    if let Some(item) = &text.locator {
        let key = (text.platform.clone(), item.id.clone());
        tx.get(&READ_COPIES, &key)?.inspect(|copy| remove(tx, *copy));
        text.read.map(|_| tx.put(&READ_COPIES, &key, &number)).transpose()?;
    }
    for person in text.person.iter().filter(|_| text.ours).chain(text.speakers()) {
        PersonId::enrol(tx, &text.platform, person)?;
    }
    put(tx, number, text)?;
    if text.ours {
        tx.put(&OUR_WORDINGS, &text_digest(text.body()), &number)?;
        stats::update_author(tx, &text.platform, text.person.as_ref(), |author| {
            author.last_answered = author.last_answered.max(Some((text.at, number)));
        })?;
    }
    if text.ours && text.parent.is_none() {
        tx.put(&OUR_POSTS, &(text.platform.clone(), number), &())?;
    }
    Ok(number)
}

fn put(tx: &mut Tx, number: u64, text: &PastText) -> Result<()> {
    let session = text.session.filter(|_| text.read.is_none());
    session.map(|session| tx.put(&BY_SESSION, &(session, number), &())).transpose()?;
    tx.put(&HISTORY, &number, text)
}

/// Changes the marks, the earnings or the session of the text `number`, if it is still kept.
pub(crate) fn amend(tx: &mut Tx, number: Option<u64>, change: impl FnOnce(&mut PastText)) -> Result<()> {
    let Some(number) = number else { return Ok(()) };
    let Some(old) = tx.get(&HISTORY, &number)? else { return Ok(()) };
    let mut text = old.clone();
    change(&mut text);
    if text == old { Ok(()) } else { put(tx, number, &text) }
}

/// The text of the item `id` with its number, if the history has it as one that was [read](PastText::read).
pub(super) fn read_copy(tx: &Tx, platform: &PlatformId, id: &ItemId) -> Result<Option<(u64, PastText)>> {
    let Some(number) = tx.get(&READ_COPIES, &(platform.clone(), id.clone()))? else { return Ok(None) };
    Ok(get(tx, number)?.map(|text| (number, text)))
}

/// Our latest text that is `body` word for word.
pub(crate) fn ours_saying(tx: &Tx, body: &str) -> Result<Option<PastText>> {
    let number = tx.get(&OUR_WORDINGS, &text_digest(body))?;
    Ok(number.map(|number| tx.get(&HISTORY, &number)).transpose()?.flatten())
}

/// Removes the oldest texts that are older than `keep`.
pub(crate) fn prune(tx: &mut Tx, keep: Duration) -> Result<()> {
    let timeline = clock::timeline(tx)?;
    let is_old = |_: &u64, text: &PastText| timeline.has_passed(text.dated(), keep);
    for (number, text) in tx.scan(&HISTORY, &()).leading(PRUNED_AT_ONCE, is_old)? {
        remove(tx, number);
        tx.remove(&OUR_POSTS, &(text.platform.clone(), number));
        let digest = text_digest(text.body());
        if tx.get(&OUR_WORDINGS, &digest)? == Some(number) {
            tx.remove(&OUR_WORDINGS, &digest);
        }
    }
    Ok(())
}

/// The text `number`, while it is kept.
pub(crate) fn get(tx: &Tx, number: u64) -> Result<Option<PastText>> {
    tx.get(&HISTORY, &number)
}

/// The number of the latest text, or 0.
pub(crate) fn latest_number(tx: &Tx) -> Result<u64> {
    tx.counter(COUNTER)
}

/// Every text with its number, oldest first.
pub(crate) fn oldest_first(tx: &Tx) -> impl Iterator<Item = Result<(u64, PastText)>> {
    tx.scan(&HISTORY, &())
}

/// The next few texts from the number `from` on, for work that goes through the history in short batches.
/// The last page has fewer than [`PAGE_TEXTS`].
pub(crate) fn page(tx: &Tx, from: u64) -> Result<Vec<(u64, PastText)>> {
    tx.scan_from(&HISTORY, &from).take(PAGE_TEXTS).collect()
}

/// Every text with its number, newest first.
pub(crate) fn newest_first(tx: &Tx) -> impl Iterator<Item = Result<(u64, PastText)>> {
    tx.scan_back(&HISTORY, &())
}

/// The numbers of the threads that we started on `platform`, newest first.
pub(crate) fn our_posts(tx: &Tx, platform: &PlatformId) -> impl Iterator<Item = Result<u64>> {
    tx.scan_back(&OUR_POSTS, platform).map(|row| Ok(row?.0.1))
}

/// Removes the text `number`, also from its session's list. A text of ours has further rows, which [`prune`]
/// removes.
pub(crate) fn remove(tx: &mut Tx, number: u64) {
    // A record that cannot be read is still removed, though its session is then unknown.
    if let Ok(Some(PastText { platform, locator, session, read, .. })) = get(tx, number) {
        match (read.and(locator), session) {
            (Some(item), _) => tx.remove(&READ_COPIES, &(platform, item.id)),
            (None, Some(session)) => tx.remove(&BY_SESSION, &(session, number)),
            (None, None) => {}
        }
    }
    tx.remove(&HISTORY, &number);
}

/// The texts that hold words of the person who is being erased, as their author or in a quotation.
fn with_erased_words(tx: &Tx, erasure: &Erasure) -> Result<Vec<(u64, PastText)>> {
    let numbered = |&number: &u64| get(tx, number).map(|text| Some((number, text?))).transpose();
    let texts: Box<dyn Iterator<Item = _>> = match &erasure.texts {
        Some(numbers) => Box::new(numbers.iter().filter_map(numbered)),
        None => Box::new(oldest_first(tx)),
    };
    let mut found = Vec::new();
    for row in texts {
        let (number, text) = row?;
        let mut has_theirs = false;
        for speaker in text.speakers() {
            has_theirs |= is_erased(tx, erasure, &text.platform, Some(speaker))?;
        }
        found.extend(has_theirs.then_some((number, text)));
    }
    Ok(found)
}

fn is_by_erased(tx: &Tx, erasure: &Erasure, text: &PastText) -> Result<bool> {
    Ok(!text.ours && is_erased(tx, erasure, &text.platform, text.person.as_ref())?)
}

/// The texts of the person whose words are being erased.
pub(crate) fn of_erased(tx: &Tx, erasure: &Erasure) -> Result<Vec<(u64, PastText)>> {
    let mut theirs = Vec::new();
    for (number, text) in with_erased_words(tx, erasure)? {
        theirs.extend(is_by_erased(tx, erasure, &text)?.then_some((number, text)));
    }
    Ok(theirs)
}

pub(super) fn forget(tx: &mut Tx, erasure: &mut Erasure) -> Result<()> {
    for (number, mut text) in with_erased_words(tx, erasure)? {
        if is_by_erased(tx, erasure, &text)? {
            remove(tx, number);
            erasure.items.extend(text.locator.map(|locator| locator.id));
            *erasure.counts.entry(ERASED_TEXTS).or_default() += 1;
        } else {
            quotations::erase(tx, erasure, &text.platform, &mut text.details)?;
            put(tx, number, &text)?;
        }
    }
    Ok(())
}

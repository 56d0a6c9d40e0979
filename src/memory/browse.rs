//! Lists the history in order of time, for the operator. It reads only the store, and asks no platform.

use std::collections::HashSet;

use moltkeeper_actors::{Platforms, Result, State, Tx, journal};
use moltkeeper_platforms::{Audience, Locator, Name, PlatformId, Ref, Sighting, Time, Untrusted};
use serde::Serialize;
use url::Url;

use super::history::{BY_SESSION, HISTORY, PastText};
use super::index::{self, Search};
use super::our_texts;
use super::recall::query_words;
use crate::people::blocklist::Blocklist;
use crate::render::words;

const ANSWERED_CHARS: usize = 400;

/// Whose words are listed.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Side {
    /// What we have published and not deleted.
    #[default]
    Ours,
    Theirs,
    /// Both, and also what we have deleted.
    Both,
}

/// Which texts to list. Whatever is set has to match.
#[derive(Clone, Default)]
pub(crate) struct Filter {
    pub(crate) side: Side,
    /// A text needs all of these words, in any of their forms.
    pub(crate) query: Option<String>,
    pub(crate) person: Option<Name>,
    pub(crate) platform: Option<PlatformId>,
    pub(crate) since: Option<Time>,
    pub(crate) before: Option<Time>,
    pub(crate) session: Option<u64>,
}

/// One page of texts: the newest first, or a session's in their order.
#[derive(Serialize)]
pub(crate) struct Texts {
    pub(crate) items: Vec<Text>,
    /// Set if there are more, which follow the text of this number.
    pub(crate) more_after: Option<u64>,
    /// How many of the latest texts are not indexed yet, and so are missing.
    pub(crate) unsearched: u64,
}

/// A text as `moltkeeper said --json` prints it. Its JSON fields are public, and have to stay compatible.
#[derive(Serialize)]
pub(crate) struct Text {
    pub(crate) r#ref: Option<Ref>,
    pub(crate) url: Option<Url>,
    pub(crate) platform: PlatformId,
    pub(crate) ours: bool,
    pub(crate) is_reply: bool,
    /// Its author, or for a reply of ours the person whom we answered.
    #[serde(serialize_with = "words::name_option")]
    pub(crate) person: Option<Name>,
    #[serde(serialize_with = "words::plain_option")]
    pub(crate) title: Option<Untrusted>,
    #[serde(serialize_with = "words::plain")]
    pub(crate) text: Untrusted,
    /// For a reply of ours, the start of the text that it answers, if that was said to us.
    #[serde(serialize_with = "words::plain_option")]
    pub(crate) answers: Option<Untrusted>,
    #[serde(serialize_with = "words::name_option")]
    pub(crate) channel: Option<Name>,
    pub(crate) created_at: Time,
    pub(crate) session: Option<u64>,
    pub(crate) deleted: bool,
    pub(crate) canned: bool,
    pub(crate) audience: Audience,
    /// An edit has replaced these words, which then count as `deleted` too.
    pub(crate) edited: bool,
    /// Why others cannot see it, if reading it back showed that.
    pub(crate) unseen: Option<Sighting>,
}

/// The platform's own page for an item. Links come only from here, never from an address in someone's text.
pub(crate) fn web_url(platforms: &Platforms, platform: &PlatformId, item: &Locator) -> Option<Url> {
    let url = platforms.get(platform.as_str()).ok()?.web_url(item)?;
    Url::parse(&url).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
}

/// Up to `limit` of the texts that `filter` selects, from the one that follows the number `after`.
pub(crate) async fn list(
    state: &State,
    platforms: &Platforms,
    blocklist: &Blocklist,
    filter: Filter,
    after: Option<u64>,
    limit: usize,
) -> Result<Texts> {
    let (platforms, blocklist) = (platforms.clone(), blocklist.clone());
    index::catch_up(state).await?;
    let listed = state.read(move |tx| {
        let mut numbers = numbers(tx, &filter)?;
        numbers.drain(..numbers.iter().position(|number| Some(*number) == after).map_or(0, |at| at + 1));
        let (mut items, mut last) = (Vec::new(), None);
        for number in numbers {
            let Some(past) = tx.get(&HISTORY, &number)?.filter(|past| is_listed(past, &filter, &blocklist))
            else {
                continue;
            };
            if items.len() == limit {
                return Ok(Texts { items, more_after: last, unsearched: index::backlog(tx)? });
            }
            items.push(Text::of(tx, &platforms, &blocklist, past)?);
            last = Some(number);
        }
        Ok(Texts { items, more_after: None, unsearched: index::backlog(tx)? })
    });
    listed.await
}

/// Gives `visit` each text that `filter` selects. Texts that are not indexed yet are left out.
pub(crate) fn each(
    tx: &Tx,
    blocklist: &Blocklist,
    filter: &Filter,
    mut visit: impl FnMut(PastText) -> Result<()>,
) -> Result<()> {
    for number in numbers(tx, filter)? {
        tx.get(&HISTORY, &number)?
            .filter(|past| is_listed(past, filter, blocklist))
            .map_or(Ok(()), &mut visit)?;
    }
    Ok(())
}

/// Our own text that `item` names, among the other parts of its chain, as far as the history has them.
pub(crate) fn with_its_chain(
    tx: &Tx,
    platforms: &Platforms,
    blocklist: &Blocklist,
    item: &Ref,
) -> Result<Vec<Text>> {
    let mut texts = Vec::new();
    for part in journal::whole_chain(tx, &item.platform, &item.locator)? {
        let past = our_texts::find(tx, &item.platform, &part.locator.id)?;
        texts.extend(past.map(|past| Text::of(tx, platforms, blocklist, past)).transpose()?);
    }
    Ok(texts)
}

fn numbers(tx: &Tx, filter: &Filter) -> Result<Vec<u64>> {
    let search = Search {
        words: filter.query.as_deref().map(query_words).transpose()?.unwrap_or_default(),
        person: filter.person.clone(),
        platform: filter.platform.clone(),
        since: filter.since,
        before: filter.before,
        ours: (filter.side != Side::Both).then_some(filter.side == Side::Ours),
        every_word: true,
    };
    let mut numbers: Vec<_> = index::search(tx, &search)?.collect();
    if let Some(session) = filter.session {
        let its_own =
            tx.scan(&BY_SESSION, &session).map(|row| Ok(row?.0.1)).collect::<Result<HashSet<_>>>()?;
        numbers.retain(|number| its_own.contains(number));
        numbers.reverse();
    }
    Ok(numbers)
}

fn is_listed(past: &PastText, filter: &Filter, blocklist: &Blocklist) -> bool {
    !past.is_hidden(blocklist) && (filter.side == Side::Both || !past.deleted)
}

impl Text {
    fn of(tx: &Tx, platforms: &Platforms, blocklist: &Blocklist, past: PastText) -> Result<Self> {
        let answered = past.answers.map(|number| tx.get(&HISTORY, &number)).transpose()?.flatten();
        let answered = answered.filter(|theirs| !theirs.is_hidden(blocklist));
        let our_item = past.locator.as_ref().filter(|_| past.ours);
        let own = our_item.map(|item| journal::own(tx, &past.platform, &item.id)).transpose()?.flatten();
        let entry = own.map(|own| journal::find(tx, own.entry)).transpose()?.flatten();
        let standing = past.locator.as_ref().filter(|_| !past.deleted);
        Ok(Self {
            url: standing.and_then(|locator| web_url(platforms, &past.platform, locator)),
            r#ref: past.locator.map(|locator| Ref::new(&past.platform, &locator)),
            answers: answered.map(|theirs| theirs.text.shortened(ANSWERED_CHARS)),
            unseen: entry.and_then(|entry| entry.unseen()),
            platform: past.platform,
            ours: past.ours,
            is_reply: past.parent.is_some(),
            person: past.person,
            title: past.title,
            text: past.text,
            channel: past.channel,
            created_at: past.at,
            session: past.session,
            deleted: past.deleted,
            canned: past.canned,
            audience: past.audience,
            edited: past.edited,
        })
    }
}

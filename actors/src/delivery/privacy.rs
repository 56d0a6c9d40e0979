//! Keeping what is private among its readers: a write's audience, whom it names, and what it repeats.

use std::collections::{BTreeMap, HashSet};

use moltkeeper_platforms::{
    Action, Audience, ErrorKind, ItemId, Locator, Name, PlatformId, Ref, Remark, Untrusted,
};

use super::reach::{Reach, fetch_remark};
use crate::handles::Shared;
use crate::records::history::HISTORY;
use crate::records::inbox;
use crate::records::private::{self, PrivateMessage};
use crate::rules::checks::{RUN, Words};
use crate::{Failure, FailureKind, PlatformHandle, Platforms, Result, Tx, audience_of};

fn refuse<T>(cause: String) -> Result<T> {
    Err(Failure::new(FailureKind::Conduct, cause))
}

/// The item at `locator`, if it is known. Where it could be private, it is fetched unless it is known,
/// and not finding it is a failure.
pub(super) async fn original(
    platform: &PlatformHandle,
    locator: &Locator,
    is_needed: bool,
) -> Result<Option<Remark>> {
    if let Some(remark) = platform.address.recent.get(&locator.id) {
        return Ok(Some(remark));
    }
    let (on, id) = (platform.id().clone(), locator.id.clone());
    let stored =
        platform.state().read(move |tx| Ok((inbox::find(tx, &on, &id)?, private::any(tx, Some(&on)))));
    let (waiting, has_had_private_items) = stored.await?;
    let waiting = waiting.and_then(|(_, item)| item.remark());
    let may_be_private = platform.spec().has_private_items || has_had_private_items;
    // An item that an earlier release stored counts as public, whatever it is.
    if !(may_be_private || is_needed) || waiting.as_ref().is_some_and(|item| item.audience.is_private()) {
        return Ok(waiting);
    }
    let fetched = match fetch_remark(platform, locator).await {
        Err(failure) if failure.is(ErrorKind::Unsupported) => None,
        fetched => fetched?,
    };
    match fetched.or(waiting) {
        None if may_be_private => {
            refuse("it cannot be told whether that item is private, so nothing was sent. Read it with engage_thread first".into())
        }
        found => Ok(found),
    }
}

/// Who could read a text that is about to leave.
enum Readers {
    /// Our followers count as this too, since they are not another's.
    Anyone,
    Named(PlatformId, Vec<Name>),
    Group(PlatformId, ItemId),
}

impl Readers {
    /// Whether all of them can read `message`, which is on the platform `on`.
    fn are_inside(&self, on: &PlatformId, message: &PrivateMessage) -> bool {
        match (self, &message.group) {
            (Self::Named(platform, names), None) => {
                platform == on && !names.is_empty() && outsider(names, message.readers.iter()).is_none()
            }
            (Self::Group(platform, ours), Some(theirs)) => platform == on && ours == theirs,
            _ => false,
        }
    }
}

/// The audience of `action`, unless it would show something private to someone outside it.
/// `original` is the item that it answers or edits, and `group` the closed group that it goes to.
pub(super) async fn check(
    platform: &PlatformHandle,
    action: &Action,
    original: Option<&Remark>,
    group: Option<&ItemId>,
    reach: &Reach,
) -> Result<Audience> {
    let on = platform.id().clone();
    let (audience, readers) = match group {
        Some(group) => (Audience::Direct, Readers::Group(on, group.clone())),
        None => {
            let audience = audience_of(platform.spec(), action, original.map(|item| item.audience))?;
            let private = original.filter(|item| item.audience.is_private());
            let names = named_readers(platform, audience, private, reach).await?;
            (audience, if audience == Audience::Direct { Readers::Named(on, names) } else { Readers::Anyone })
        }
    };
    let worded =
        action.fields().into_iter().filter(|(field, _)| !matches!(*field, "id" | "language" | "channel"));
    let text = worded.map(|(_, text)| text).collect::<Vec<_>>().join("\n");
    check_words(platform.shared(), text, readers).await?;
    Ok(audience)
}

/// Refuses a `text` that goes elsewhere than to a platform, if it repeats a private message.
pub(crate) async fn check_shared_words(platforms: &Platforms, text: String) -> Result<()> {
    check_words(&platforms.shared, text, Readers::Anyone).await
}

/// Those whom a write names, and those who are in the `private` item that it answers or edits.
async fn named_readers(
    platform: &PlatformHandle,
    audience: Audience,
    private: Option<&Remark>,
    reach: &Reach,
) -> Result<Vec<Name>> {
    let mut names: Vec<Name> = reach.notified().map(|person| person.name.clone()).collect();
    match private {
        Some(item) => {
            if let Some(outsider) = outsider(&names, std::iter::once(&item.author).chain(&item.recipients)) {
                return refuse(format!(
                    "that item is private, and naming {outsider} would let them into it. Nothing was sent; leave out their @name"
                ));
            }
            let account = platform.known_account().await?;
            names.extend(item.recipients.iter().filter(|name| !account.is(name)).cloned());
        }
        None if audience == Audience::Direct => check_first_direct_message(platform, reach)?,
        None => {}
    }
    Ok(names)
}

/// Refuses to quote a private item, and otherwise returns who wrote it.
pub(super) async fn author_of_quote(platform: &PlatformHandle, action: &Action) -> Result<Option<Name>> {
    let Some(quote) = &action.extras().quote else { return Ok(None) };
    match original(platform, quote, true).await? {
        Some(quoted) if quoted.audience.is_private() => {
            refuse("that item is private, so it cannot be quoted. Nothing was sent".into())
        }
        quoted => Ok(quoted.map(|quoted| quoted.author)),
    }
}

fn outsider<'a, 'b>(readers: &'a [Name], inside: impl Iterator<Item = &'b Name> + Clone) -> Option<&'a Name> {
    readers.iter().find(|reader| !inside.clone().any(|known| known.same_as(reader)))
}

fn check_first_direct_message(platform: &PlatformHandle, reach: &Reach) -> Result<()> {
    if reach.notified().next().is_none() {
        return refuse(
            "a direct message reaches only those whom it names, and this names nobody. Nothing was sent"
                .into(),
        );
    }
    match reach.notified().find(|person| person.is_stranger() && platform.policy().conduct.only_when_invited)
    {
        Some(stranger) => refuse(format!(
            "{} has neither addressed nor followed you, and a bot sends no private message unasked. Nothing was sent",
            stranger.name
        )),
        None => Ok(()),
    }
}

async fn check_words(shared: &Shared, text: String, readers: Readers) -> Result<()> {
    if !shared.policy.conduct.keep_private_words {
        return Ok(());
    }
    let platforms = shared.platforms.clone();
    let found = shared.state.read(move |tx| {
        if !private::any(tx, None) {
            return Ok(None);
        }
        let words = Words::of(&text);
        let mut leaks = leaks(tx, &words, &readers)?;
        if !leaks.is_empty() {
            let lately_read = platforms.iter().flat_map(|platform| platform.recent.public_texts());
            forget_public(tx, &words, lately_read, &mut leaks)?;
        }
        Ok(leaks.into_values().next())
    });
    let Some(Leak { source: (source, id), .. }) = found.await? else { return Ok(()) };
    refuse(format!(
        "this repeats {RUN} or more words in a row of the private message {}, to people outside it. Nothing was sent; \
         leave out what it says. If those words are public too, read that post with engage_thread first",
        Ref::new(&source, &Locator::top(id))
    ))
}

/// A run of the write's words that is in a private message.
struct Leak {
    /// Where in the write it is.
    index: usize,
    source: (PlatformId, ItemId),
}

/// By their hashes, the runs of `words` that would reach someone outside their message.
fn leaks(tx: &Tx, words: &Words, readers: &Readers) -> Result<BTreeMap<u64, Leak>> {
    let (runs, mut leaks, mut theirs): (Vec<u64>, _, HashSet<u64>) =
        (words.runs().collect(), BTreeMap::new(), HashSet::new());
    for (source, message) in private::resembling(tx, words)? {
        let stays_inside = readers.are_inside(&source.0, &message);
        for (index, run) in runs.iter().enumerate().filter(|(_, run)| message.runs.contains(run)) {
            match stays_inside {
                true => drop(theirs.insert(*run)),
                false => drop(leaks.insert(*run, Leak { index, source: source.clone() })),
            }
        }
    }
    // Words that several people sent us, such as a pasted error, may go back to each.
    leaks.retain(|run, _| !theirs.contains(run));
    Ok(leaks)
}

/// Takes out of `leaks` the runs that are in a public text: one of `lately_read`, or of the history.
fn forget_public(
    tx: &Tx,
    words: &Words,
    lately_read: impl Iterator<Item = Untrusted>,
    leaks: &mut BTreeMap<u64, Leak>,
) -> Result<()> {
    // Hashing all of a long history would take seconds, so a text must first have a run's longest word.
    let longest = |leak: &Leak| words.run_at(leak.index).iter().max_by_key(|word| word.len());
    let telltales: HashSet<&String> = leaks.values().filter_map(longest).collect();
    let history = tx.scan_back(&HISTORY, &()).filter_map(|row| match row {
        Ok((_, past)) => (!past.audience.is_private() && !past.deleted).then(|| Ok(past.words())),
        Err(failure) => Some(Err(failure)),
    });
    for text in lately_read.map(|text| Ok(text.raw().to_owned())).chain(history) {
        let text = text?.to_uppercase();
        if telltales.iter().any(|word| !word.is_ascii() || text.contains(word.as_str())) {
            Words::of(&text).runs().for_each(|run| _ = leaks.remove(&run));
        }
        if leaks.is_empty() {
            break;
        }
    }
    Ok(())
}

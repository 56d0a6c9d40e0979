//! Finding the item that a write is aimed at.
//!
//! Every look-up starts from the [`LocalCopies`] that we hold, and asks the platform only if none of them will do.
//! Which will do depends on what is wanted: the item's [`words`], its [`author`] or its [audience](with_audience).

use moltkeeper_actors::journal::{self, Entry, EntryId};
use moltkeeper_actors::{Failure, FailureKind, PlatformHandle, Result, Tx};
use moltkeeper_platforms::{
    Action, ErrorKind, Item, ItemId, Locator, Name, PlatformId, Remark, Replies, Shape, Untrusted,
};

use crate::inbox::items;
use crate::memory::our_texts;
use crate::people::{WithBlocklist, profiles, speakers};
use crate::privacy::messages;
use crate::reads::fetch;
use crate::shown::{self, naming};
use crate::tracking::threads;

/// How far into a thread a comment is looked for.
pub(super) const COMMENTS_SEARCHED: usize = 2_000;

/// The copies of one item that we have locally.
struct LocalCopies {
    is_ours: bool,
    /// The item as we wrote it, if it is ours. Its author and recipients are not filled in.
    written: Option<Remark>,
    in_inbox: Option<Remark>,
    /// The item as it was last read from the platform, if that was since this process started.
    read: Option<Remark>,
    /// Its author, if it starts a thread that we keep track of.
    poster: Option<Name>,
}

impl LocalCopies {
    async fn of(platform: &PlatformHandle, id: &ItemId) -> Result<Self> {
        let (id, read) = (id.clone(), shown::recent(platform).get(id));
        let copies = platform.read_store(move |tx, on| {
            let thread = threads::find(tx, on, &id)?.unwrap_or_default();
            let own = journal::own(tx, on, &id)?;
            Ok(Self {
                is_ours: thread.posted_at.is_some() || own.is_some(),
                written: own.map_or(Ok(None), |own| written(tx, on, &id, own.entry))?,
                in_inbox: items::find(tx, on, &id)?.and_then(|(_, item)| item.remark()),
                read,
                poster: thread.author,
            })
        });
        copies.await
    }
}

/// Our item `id`, which the entry `maker` made, while the history or the journal has its words.
fn written(tx: &Tx, platform: &PlatformId, id: &ItemId, maker: EntryId) -> Result<Option<Remark>> {
    if let Some(remark) = our_texts::remark(tx, platform, id)? {
        return Ok(Some(remark));
    }
    Ok(journal::find(tx, maker)?.map(|Entry { action, audience, .. }| {
        let remark =
            Remark::new(id.clone(), Name::default(), Untrusted::new(action.text().unwrap_or_default()));
        Remark { ours: true, title: action.title().map(Untrusted::new), audience, ..remark }
    }))
}

/// The item that `action` is aimed at, for its words and whether it is ours.
pub(crate) async fn words(platform: &PlatformHandle, action: &Action) -> Result<Option<Remark>> {
    let Some(locator) = action.target() else { return Ok(None) };
    let (account, copies) = (platform.known_account().await?, LocalCopies::of(platform, &locator.id).await?);
    if let Some(written) = copies.written {
        return Ok(Some(Remark { author: account.name.unwrap_or_default(), ..written }));
    }
    if copies.in_inbox.is_some() {
        return Ok(copies.in_inbox);
    }
    let with_ours = |remark: Remark| Remark { ours: account.is(&remark.author), ..remark };
    let is_post = locator.thread.is_none() && !is_vote_on_comment(action);
    // A post that was read from a forum may have come from a listing, which shortens it, so that copy is not
    // used.
    if let Some(read) = copies.read.filter(|_| !(is_post && platform.spec().shape == Shape::Forum)) {
        return Ok(Some(with_ours(read)));
    }
    let Some(locator) = with_thread(platform, action, locator).await? else { return Ok(None) };
    if locator.thread.is_some() {
        return Ok(ask(platform, &locator).await?.map(with_ours));
    }
    // Keep the post's whole text, because after a take-down that text is refused if it is posted again.
    let post = fetch::item(platform, locator).await?;
    Ok(Some(Remark { ours: account.wrote(&post), text: post.text.clone(), ..Remark::from(&post) }))
}

/// The item that `action` quotes, for its author and words.
pub(crate) async fn quoted(platform: &PlatformHandle, action: &Action) -> Result<Option<Remark>> {
    match action.extras().quote.clone() {
        Some(item) => words(platform, &Action::reply(item, String::new())).await,
        None => Ok(None),
    }
}

/// The author of the item that `action` is aimed at, and the item if we have it. Both are `None` if the item
/// is ours.
pub(super) async fn author(
    platform: &PlatformHandle,
    action: &Action,
) -> Result<(Option<Name>, Option<Remark>)> {
    let Some(locator) = action.target() else { return Ok((None, None)) };
    let copies = LocalCopies::of(platform, &locator.id).await?;
    if copies.is_ours {
        return Ok((None, None));
    }
    let held = copies.in_inbox.or(copies.read);
    if let Some(author) = held.as_ref().map(|remark| remark.author.clone()).or(copies.poster) {
        return Ok((Some(author), held));
    }
    let is_reply = action.kind().is_speech();
    let someone_is_off_limits = !platform.blocklist().hidden_on(platform.id()).is_empty()
        || platform.read_store(|tx, on| Ok(speakers::anyone_asked_to_stop(tx, on))).await?;
    if !is_reply && !someone_is_off_limits {
        return Ok((None, None));
    }
    let locator = with_thread(platform, action, locator).await?.ok_or_else(|| {
        let cause = "that comment's author is not known, and may be someone whom you must leave be. Nothing was \
                     sent; read its thread first";
        Failure::conduct(cause)
    })?;
    let remark = match ask(platform, &locator).await {
        Ok(remark) => remark,
        Err(failure) if failure.is(ErrorKind::BadKey) => return Err(failure),
        // The write waits only if its addressee could turn out to be someone whom it must not reach.
        Err(failure) if someone_is_off_limits && may_pass(&failure) => return Err(failure),
        Err(_) => None,
    };
    let author = remark.as_ref().map(|remark| remark.author.clone());
    Ok((author.or(is_reply.then(Name::default)), remark))
}

/// The item at `locator`, with an audience that can be relied on. If the item could be private and cannot be
/// found, this fails. If it cannot be private, the platform is asked only when `is_needed` says that the
/// caller wants more than the audience.
pub(super) async fn with_audience(
    platform: &PlatformHandle,
    locator: &Locator,
    is_needed: bool,
) -> Result<Option<Remark>> {
    let LocalCopies { read, in_inbox, .. } = LocalCopies::of(platform, &locator.id).await?;
    // An inbox item that was stored without an audience reads as public, so the inbox's copy is trusted only
    // if it says private.
    if read.is_some() || in_inbox.as_ref().is_some_and(|item| item.audience.is_private()) {
        return Ok(read.or(in_inbox));
    }
    let may_be_private = platform.spec().has_private_items
        || platform.read_store(move |tx, on| Ok(messages::any(tx, Some(on)))).await?;
    if !may_be_private && !is_needed {
        return Ok(in_inbox);
    }
    let fetched = match ask(platform, locator).await {
        Err(failure) if failure.is(ErrorKind::Unsupported) => None,
        fetched => fetched?,
    };
    match fetched.or(in_inbox) {
        None if may_be_private => {
            let cause = "it cannot be told whether that item is private, so nothing was sent. Read it with engage_thread first";
            Err(Failure::conduct(cause))
        }
        found => Ok(found),
    }
}

fn is_vote_on_comment(action: &Action) -> bool {
    matches!(action, Action::Vote { on_comment: true, .. })
}

/// `target` with its thread filled in. A vote on a comment does not name the thread, and we know it only if
/// we have shown that comment to the agent.
async fn with_thread(platform: &PlatformHandle, action: &Action, target: Locator) -> Result<Option<Locator>> {
    if !is_vote_on_comment(action) {
        return Ok(Some(target));
    }
    Ok(naming::known(platform, target.id.as_str()).await?.into_iter().find(|item| item.id == target.id))
}

/// Whether the same request may succeed later.
pub(super) fn may_pass(failure: &Failure) -> bool {
    failure.is_outage() || failure.is(ErrorKind::RateLimited) || failure.kind == FailureKind::Limit
}

/// Asks the platform for the item at `locator`.
async fn ask(platform: &PlatformHandle, locator: &Locator) -> Result<Option<Remark>> {
    let read = platform.read(|client, call| async move {
        match locator.thread {
            Some(_) => client.replies(&call, locator, COMMENTS_SEARCHED).await,
            None => Ok(Replies::new(vec![client.item(&call, locator).await?], false)),
        }
    });
    let Replies { items, deepest_served, .. } = read.await?;
    fetch::note_read(platform, &items);
    match items.iter().find(|item| item.locator.id == locator.id) {
        None if deepest_served.is_some() => remark_in_notices(platform, locator.id.clone(), items).await,
        found => Ok(found.map(Remark::from)),
    }
}

/// Looks for the comment `id` in our notifications. A comment nested deeper than the platform returns with
/// its thread, as in a long back-and-forth, is found only there. The notification gives the author's id, and
/// their other comments among `served` may give their name.
async fn remark_in_notices(
    platform: &PlatformHandle,
    id: ItemId,
    served: Vec<Item>,
) -> Result<Option<Remark>> {
    let notices = platform.read(|client, call| async move { client.inbox(&call, None).await }).await?.notices;
    profiles::identify_hidden(platform).await?;
    let found = platform.write_store(move |tx, on| {
        let Some(notice) = notices.iter().find(|notice| notice.item.locator.id == id) else {
            return Ok(None);
        };
        let mut remark = Remark::from(&notice.item);
        if let Some(author_id) = &notice.author_id {
            let mut theirs = notices.iter().filter(|other| other.author_id == notice.author_id);
            let named =
                theirs.find_map(|other| served.iter().find(|item| item.locator == other.item.locator));
            let name = named.map_or(&remark.author, |item| &item.author);
            let name = speakers::identify(tx, on, author_id, name)?;
            remark.author = if name.is_unknown() { Name::of_account(author_id.clone()) } else { name };
        }
        Ok(Some(remark))
    });
    found.await
}

//! Keeping what is private among its readers: a write's audience, whom it names, and what it repeats.

use moltkeeper_actors::{Failure, FailureKind, PlatformHandle, Result, audience_of};
use moltkeeper_platforms::{Action, Audience, ErrorKind, Locator, Name, Prepared, Remark};

use super::reach::{Reach, fetch_remark, mentioned_in};
use crate::app::WithApp;
use crate::inbox::items;
use crate::privacy::readers::{People, Readers};
use crate::privacy::{egress, messages};
use crate::shown;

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
    if let Some(remark) = shown::recent(platform).get(&locator.id) {
        return Ok(Some(remark));
    }
    let (on, id) = (platform.id().clone(), locator.id.clone());
    let stored =
        platform.state().read(move |tx| Ok((items::find(tx, &on, &id)?, messages::any(tx, Some(&on)))));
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

/// Refuses `@names` that spell a private message. They are looked up before the readers are known, and
/// whoever answers the lookup is none of those.
pub(super) async fn check_names(platform: &PlatformHandle, action: &Action) -> Result<()> {
    let named = mentioned_in(action);
    let fields: Vec<_> = named.iter().map(|mention| ("text", mention.name.raw())).collect();
    egress::check(platform.platforms(), &fields, Readers::Anyone).await.map(drop)
}

/// Sets the audience and the readers of `action` in `prepared`, unless it would show something private
/// to someone outside it. `original` is the item that it answers or edits.
pub(super) async fn check(
    platform: &PlatformHandle,
    action: &Action,
    original: Option<&Remark>,
    reach: &Reach,
    prepared: &mut Prepared,
) -> Result<()> {
    let on = platform.id().clone();
    let (audience, readers) = match &prepared.group {
        Some(group) => (Audience::Direct, Readers::Group(on, group.clone())),
        None => {
            let audience = audience_of(platform.spec(), action, original.map(|item| item.audience))?;
            let private = original.filter(|item| item.audience.is_private());
            let named = named_readers(platform, audience, private, reach).await?;
            let following =
                reach.notified().filter(|one| one.profile.as_ref().is_some_and(|it| it.follows_us));
            let following = following.map(|person| person.name.clone()).collect();
            let people = People { named, following, all_followers: audience == Audience::Followers };
            (audience, if audience.is_private() { Readers::People(on, people) } else { Readers::Anyone })
        }
    };
    if let Readers::People(_, people) = &readers {
        prepared.readers = people.named.clone();
    }
    prepared.audience = audience;
    // The others were arguments that the catalogue has checked, and would only part a title from its text.
    let mut worded = action.fields();
    worded.retain(|(field, _)| !matches!(*field, "id" | "language" | "channel"));
    egress::check(platform.platforms(), &worded, readers).await.map(drop)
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
    match reach.notified().find(|person| person.is_stranger() && platform.conduct().only_when_invited) {
        Some(stranger) => refuse(format!(
            "{} has neither addressed nor followed you, and a bot sends no private message unasked. Nothing was sent",
            stranger.name
        )),
        None => Ok(()),
    }
}

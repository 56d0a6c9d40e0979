//! Keeps a write from showing something private to outsiders, through its audience, the people it names or
//! the words it repeats.

use moltkeeper_actors::{Failure, PlatformHandle, Result, audience_of};
use moltkeeper_platforms::{Action, Audience, Name, Prepared, Remark};

use super::reach::{Person, Reach, mentioned_in};
use super::target;
use crate::app::WithApp;
use crate::privacy::egress;
use crate::privacy::readers::{People, Readers};

/// Refuses a write whose `@names` spell out the words of a private message. The names are sent to the
/// platform to be looked up before the write's readers are known, so they are checked as public text.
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
            prepared.uninvited |= audience == Audience::Direct
                && private.is_none()
                && reach.notified().any(Person::is_stranger);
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
    // The id, language and channel are left out. They were checked as the tool's arguments, and here they
    // would separate the title from the text, which are searched as one.
    let mut worded = action.fields();
    worded.retain(|(field, _)| !matches!(*field, "id" | "language" | "channel"));
    egress::check(platform.platforms(), &worded, readers).await.map(drop)
}

/// The people who can read a write: those it names, and the recipients of the `private` item that it answers
/// or edits. Refuses a write that would let an outsider into that item.
async fn named_readers(
    platform: &PlatformHandle,
    audience: Audience,
    private: Option<&Remark>,
    reach: &Reach,
) -> Result<Vec<Name>> {
    let mut names: Vec<Name> = reach.notified().map(|person| person.name.clone()).collect();
    match private {
        Some(item) => {
            let is_inside = |name: &Name| {
                item.author.same_as(name) || item.recipients.iter().any(|known| known.same_as(name))
            };
            if let Some(outsider) = names.iter().find(|name| !is_inside(name)) {
                return Err(Failure::conduct(format!(
                    "that item is private, and naming {outsider} would let them into it. Nothing was sent; leave out their @name"
                )));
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
    match target::with_audience(platform, quote, true).await? {
        Some(quoted) if quoted.audience.is_private() => {
            Err(Failure::conduct("that item is private, so it cannot be quoted. Nothing was sent"))
        }
        quoted => Ok(quoted.map(|quoted| quoted.author)),
    }
}

/// Refuses to repost a private item, even one of ours.
pub(super) fn check_repost(item: Option<&Remark>) -> Result<()> {
    if item.is_some_and(|item| item.audience.is_private()) {
        return Err(Failure::conduct("that item is private, so it cannot be reposted. Nothing was sent"));
    }
    Ok(())
}

fn check_first_direct_message(platform: &PlatformHandle, reach: &Reach) -> Result<()> {
    if reach.notified().next().is_none() {
        return Err(Failure::conduct(
            "a direct message reaches only those whom it names, and this names nobody. Nothing was sent",
        ));
    }
    match reach.notified().find(|person| person.is_stranger() && platform.app().refuses_uninvited()) {
        Some(stranger) => Err(Failure::conduct(format!(
            "{} has neither addressed nor followed you, and a bot sends no private message unasked. Nothing was sent",
            stranger.name
        ))),
        None => Ok(()),
    }
}

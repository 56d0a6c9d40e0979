//! Which account is meant by what somebody typed or pasted. Every tool, command and setting that takes
//! an account asks here.

use std::sync::Arc;
use std::time::Duration;

use moltkeeper_actors::{Durability, Failure, PlatformHandle, Platforms, Result};
use moltkeeper_platforms::{ErrorKind, Name, Platform, PlatformId, strip_invisible};

use super::profiles::known_profile;
use super::{WithBlocklist, directory};
use crate::shown;

const LOOKUP_TIME: Duration = Duration::from_secs(5);
/// The longest input that is accepted. No real name or profile address is longer.
const MAX_BYTES: usize = 2_048;

/// A platform, with the client that recognises the addresses of its profiles.
pub(crate) type Client = (PlatformId, Arc<dyn Platform>);

/// Reads an account's name out of `typed`, along with its platform if a prefix or a profile address shows
/// which one is meant. `argument` is what an error calls the input. Makes no request.
pub(crate) fn read_typed(
    platforms: &[Client],
    argument: &str,
    typed: &str,
) -> Result<(Option<PlatformId>, Name)> {
    if typed.len() > MAX_BYTES {
        return Err(Failure::bad_argument(argument, format!("is longer than {MAX_BYTES} characters")));
    }
    let visible = strip_invisible(typed);
    let is_stray = |mark: char| mark.is_whitespace() || "<>()\"'`“”‘’,;:!?.".contains(mark);
    let text = visible.trim_matches(is_stray);
    for client @ (platform, _) in platforms {
        // The name may have its platform in front, as a ref does: `platform:name`.
        if let Some((id, name)) = text.split_once(':')
            && id.eq_ignore_ascii_case(platform.as_str())
        {
            let name = read_name(std::slice::from_ref(client), argument, name)?.1;
            return Ok((Some(platform.clone()), name));
        }
    }
    read_name(platforms, argument, text)
}

fn read_name(platforms: &[Client], argument: &str, text: &str) -> Result<(Option<PlatformId>, Name)> {
    let text = text.trim_start().trim_start_matches(['@', '＠']);
    for (id, client) in platforms {
        if let Some(name) = client.recognise_account(text) {
            return Ok((Some(id.clone()), name));
        }
    }
    let has_host = text.split_once('/').is_some_and(|(host, _)| host.contains(['.', ':']));
    if has_host || text.to_ascii_lowercase().starts_with("did:") {
        let known: Vec<_> = platforms.iter().map(|(id, _)| id.as_str()).collect();
        let problem =
            format!("has an address that is no account's on {}; give the name instead", known.join(", "));
        return Err(Failure::bad_argument(argument, problem));
    }
    if text.is_empty() {
        return Err(Failure::bad_argument(argument, "is blank"));
    }
    Ok((None, Name::new(text)))
}

/// Reads an account's name out of `typed`. Its platform is the one `named` by the caller, or else the one
/// that a prefix or a profile address in `typed` shows, if any. Makes no request.
pub(crate) fn account_in(
    platforms: &Platforms,
    argument: &str,
    typed: &str,
    named: Option<&str>,
) -> Result<(Option<PlatformId>, Name)> {
    let Some(named) = named else {
        return read_typed(&platforms.all().iter().map(client_of).collect::<Vec<_>>(), argument, typed);
    };
    let platform = platforms.get(named)?;
    Ok((Some(platform.id().clone()), account_on(&platform, argument, typed)?))
}

/// As [`account_in`], for a filter that may leave out the person.
pub(crate) fn optional_account_in(
    platforms: &Platforms,
    argument: &str,
    typed: Option<&str>,
    named: Option<&str>,
) -> Result<(Option<PlatformId>, Option<Name>)> {
    let Some(typed) = typed else { return Ok((platforms.id_of(named)?, None)) };
    let (platform, name) = account_in(platforms, argument, typed, named)?;
    Ok((platform, Some(name)))
}

/// Reads an account's name out of `typed`, which may be the address of a profile on `platform`. Makes no
/// request.
pub(crate) fn account_on(platform: &PlatformHandle, argument: &str, typed: &str) -> Result<Name> {
    Ok(read_typed(&[client_of(platform)], argument, typed)?.1)
}

/// Returns `name` with its account's id: that of the account that we have met under this name, or else the
/// one that the platform reports. Returns `None` if the platform says that there is no such account. If the
/// platform cannot be asked, it returns the account that once had the name, or else `name` unchanged.
pub(crate) async fn find_account(platform: &PlatformHandle, name: &Name) -> Result<Option<Name>> {
    let typed = name.clone();
    let met = platform.read_store(move |tx, on| directory::look_up(tx, on, &typed)).await?;
    let has_been_renamed =
        |met: &Name| met.key() != name.key() && met.account().is_some_and(|id| id.as_str() != name.raw());
    let lately_read = || shown::recent(platform).by(name, 1).pop().map(|remark| remark.author);
    if let Some(found) = met.clone().filter(|met| !has_been_renamed(met)).or_else(lately_read) {
        return Ok(Some(found));
    }
    Ok(match known_profile(&platform.within(LOOKUP_TIME), name).await {
        Ok(profile) => profile.name.filter(|found| !found.is_unknown()).or(met),
        Err(failure) if failure.is(ErrorKind::Rejected) => met,
        Err(_) => met.or(Some(name.clone())),
    })
}

/// Asks the platform which account has `name` at present. Returns `None` if it names none, and fails only if
/// asking again later might help.
pub(crate) async fn holder_of(platform: &PlatformHandle, name: &Name) -> Result<Option<Name>> {
    let hurried = platform.within(LOOKUP_TIME);
    let read = hurried.read(|client, call| async move { client.profile(&call, Some(name.raw())).await });
    let lasting =
        [ErrorKind::NotFound, ErrorKind::Rejected, ErrorKind::Unsupported, ErrorKind::MissingCredentials];
    let holder = match read.await {
        Err(failure) if lasting.into_iter().any(|kind| failure.is(kind)) => return Ok(None),
        profile => profile?.name,
    };
    note_names(platform, [&holder]);
    Ok(holder.account().is_some().then_some(holder))
}

/// Records the names that the platform has just given for these accounts, so that we notice when an account
/// is renamed or a name passes to another account.
pub(crate) fn note_names<'a>(platform: &PlatformHandle, names: impl IntoIterator<Item = &'a Name>) {
    let mut seen = std::collections::HashSet::new();
    let is_new = |name: &&Name| name.account().is_some_and(|id| seen.insert(id.clone()));
    let names: Vec<Name> = names.into_iter().filter(is_new).cloned().collect();
    if names.is_empty() {
        return;
    }
    let (id, blocklist) = (platform.id().clone(), platform.blocklist().clone());
    platform.state().note(Durability::Soon, move |tx| {
        names.iter().try_for_each(|name| {
            directory::meet(tx, &id, name)?;
            blocklist.meet(tx, &id, name)
        })
    });
}

pub(crate) fn client_of(platform: &PlatformHandle) -> Client {
    (platform.id().clone(), platform.client().clone())
}

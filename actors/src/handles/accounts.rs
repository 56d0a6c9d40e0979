//! Which account is meant by what somebody typed or pasted. Every tool, command and setting that takes
//! an account asks here.

use std::sync::Arc;
use std::time::Duration;

use moltkeeper_platforms::{ErrorKind, Name, PlatformId, strip_invisible};

use super::platform::PlatformAddress;
use crate::records::directory;
use crate::{Durability, Failure, PlatformHandle, Platforms, Result};

const LOOKUP_TIME: Duration = Duration::from_secs(5);
/// No name or address of a profile is longer.
const MAX_BYTES: usize = 2_048;

/// The name in `typed`, and its platform if the way that it is written tells. Makes no request.
pub(super) fn read_typed(
    platforms: &[Arc<PlatformAddress>],
    argument: &str,
    typed: &str,
) -> Result<(Option<PlatformId>, Name)> {
    if typed.len() > MAX_BYTES {
        return Err(Failure::bad_argument(argument, format!("is longer than {MAX_BYTES} characters")));
    }
    let visible = strip_invisible(typed);
    let is_stray = |mark: char| mark.is_whitespace() || "<>()\"'`“”‘’,;:!?.".contains(mark);
    let text = visible.trim_matches(is_stray);
    for address in platforms {
        // As in a ref.
        if let Some((_, name)) =
            text.split_once(':').filter(|(id, _)| id.eq_ignore_ascii_case(address.id.as_str()))
        {
            let name = read_name(std::slice::from_ref(address), argument, name)?.1;
            return Ok((Some(address.id.clone()), name));
        }
    }
    read_name(platforms, argument, text)
}

fn read_name(
    platforms: &[Arc<PlatformAddress>],
    argument: &str,
    text: &str,
) -> Result<(Option<PlatformId>, Name)> {
    let text = text.trim_start().trim_start_matches(['@', '＠']);
    for address in platforms {
        let client = address.client.borrow().setup.platform.clone();
        if let Some(name) = client.recognise_account(text) {
            return Ok((Some(address.id.clone()), name));
        }
    }
    let has_host = text.split_once('/').is_some_and(|(host, _)| host.contains(['.', ':']));
    if has_host || text.to_ascii_lowercase().starts_with("did:") {
        let known: Vec<_> = platforms.iter().map(|address| address.id.as_str()).collect();
        let problem =
            format!("has an address that is no account's on {}; give the name instead", known.join(", "));
        return Err(Failure::bad_argument(argument, problem));
    }
    if text.is_empty() {
        Err(Failure::bad_argument(argument, "is blank"))
    } else {
        Ok((None, Name::new(text)))
    }
}

impl Platforms {
    /// The name in `typed`, and its platform if that was `named` or an address tells. Makes no request.
    pub fn account_in(
        &self,
        argument: &str,
        typed: &str,
        named: Option<&str>,
    ) -> Result<(Option<PlatformId>, Name)> {
        let Some(named) = named else { return read_typed(&self.shared.platforms, argument, typed) };
        let platform = self.get(named)?;
        Ok((Some(platform.id().clone()), platform.account_in(argument, typed)?))
    }

    /// As [`account_in`](Self::account_in), for a filter that may leave out the person.
    pub fn optional_account_in(
        &self,
        argument: &str,
        typed: Option<&str>,
        named: Option<&str>,
    ) -> Result<(Option<PlatformId>, Option<Name>)> {
        match typed {
            Some(typed) => {
                self.account_in(argument, typed, named).map(|(platform, name)| (platform, Some(name)))
            }
            None => Ok((
                named.map(|named| self.get(named)).transpose()?.map(|platform| platform.id().clone()),
                None,
            )),
        }
    }
}

impl PlatformHandle {
    /// The name in `typed`, which may be the address of a profile here. Makes no request.
    pub fn account_in(&self, argument: &str, typed: &str) -> Result<Name> {
        Ok(read_typed(std::slice::from_ref(&self.address), argument, typed)?.1)
    }

    /// `name` with its account: the one that we have met under it, or else the one that the platform names.
    /// `None` if the platform says that there is none. If it cannot tell, `name` stays as it is.
    pub async fn find_account(&self, name: &Name) -> Result<Option<Name>> {
        let (id, typed) = (self.id().clone(), name.clone());
        let met = self.state().read(move |tx| directory::look_up(tx, &id, &typed)).await?;
        let has_been_renamed =
            |met: &Name| met.key() != name.key() && met.account().is_some_and(|id| id.as_str() != name.raw());
        let lately_read = || self.address.recent.by(name, 1).pop().map(|remark| remark.author);
        if let Some(found) = met.clone().filter(|met| !has_been_renamed(met)).or_else(lately_read) {
            return Ok(Some(found));
        }
        Ok(match self.within(LOOKUP_TIME).known_profile(name).await {
            Ok(profile) => profile.name.filter(|found| !found.is_unknown()).or(met),
            Err(failure) if failure.is(ErrorKind::Rejected) => met,
            Err(_) => met.or(Some(name.clone())),
        })
    }

    /// The account that has `name` now, by the platform's word, if it names one. Fails if it cannot be asked now.
    pub async fn holder_of(&self, name: &Name) -> Result<Option<Name>> {
        let platform = self.within(LOOKUP_TIME);
        let read = platform.read(|client, call| async move { client.profile(&call, Some(name.raw())).await });
        let lasting =
            [ErrorKind::NotFound, ErrorKind::Rejected, ErrorKind::Unsupported, ErrorKind::MissingCredentials];
        let holder = match read.await {
            Err(failure) if lasting.into_iter().any(|kind| failure.is(kind)) => return Ok(None),
            profile => profile?.name,
        };
        self.note_names([&holder]);
        Ok(holder.account().is_some().then_some(holder))
    }

    /// Notes what the platform has just called these accounts, so that a rename or a name's new holder is known.
    pub fn note_names<'a>(&self, names: impl IntoIterator<Item = &'a Name>) {
        let mut seen = std::collections::HashSet::new();
        let is_new = |name: &&Name| name.account().is_some_and(|id| seen.insert(id.clone()));
        let names: Vec<Name> = names.into_iter().filter(is_new).cloned().collect();
        if names.is_empty() {
            return;
        }
        let (platform, blocklist) = (self.id().clone(), self.blocklist().clone());
        self.state().note(Durability::Soon, move |tx| {
            names.iter().try_for_each(|name| {
                directory::meet(tx, &platform, name)?;
                blocklist.meet(tx, &platform, name)
            })
        });
    }
}

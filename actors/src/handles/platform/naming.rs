//! The one place where what a model typed for an item becomes that item.
//!
//! A platform recognises its whole ids and the addresses of its pages. Anything else is looked for among
//! the ids that we have shown, in any case, whole or by its start.

use moltkeeper_platforms::{InvalidId, Item, ItemId, Locator, PlatformId, Recognised, Ref};

use super::PlatformHandle;
use crate::journal::{JOURNAL, OWN};
use crate::records::inbox::INBOX;
use crate::records::threads::THREADS;
use crate::records::{listed, short_refs};
use crate::{Durability, Failure, Key, Platforms, Result, Tx};

/// Fewer characters would too often begin an id that was not meant.
const SHORTEST_START: usize = 8;
/// How many of the items that an ambiguous text could mean are named.
const NAMED: usize = 3;
/// No platform gives a page a longer address.
const LONGEST_ADDRESS: usize = 500;

impl Platforms {
    /// The item that `text` names, on whichever platform. `argument` is what an error calls it.
    pub async fn find_item(&self, argument: &str, text: &str) -> Result<Ref> {
        let text = unwrapped(text);
        if let Some(item) = self.by_short_ref(argument, text).await? {
            return Ok(item);
        }
        let named = text.split_once(':').and_then(|(name, _)| self.get(name).ok());
        let platforms = self.all();
        let owner = named.as_ref().or_else(|| platforms.iter().find(|platform| platform.has_page(text)));
        if let Some(platform) = owner {
            return Ok(Ref::new(platform.id(), &platform.find(argument, text, true).await?));
        }
        let mut found = Vec::new();
        for platform in &platforms {
            found.extend(
                platform
                    .known(text.split('#').next().unwrap_or(text))
                    .await?
                    .into_iter()
                    .map(|item| (platform, item)),
            );
        }
        let refs: Vec<_> = found.iter().map(|(platform, item)| Ref::new(platform.id(), item)).collect();
        refuse_several(argument, &refs)?;
        let known = found.first().map(|(platform, _)| *platform);
        match known.or_else(|| platforms.iter().find(|platform| platform.recognise(text).is_some())) {
            Some(platform) => Ok(Ref::new(platform.id(), &platform.find(argument, text, true).await?)),
            None => text.parse().map_err(|error| malformed(argument, error)),
        }
    }

    /// What follows the host in `text`, if that is the address of an item's page on one of the platforms.
    pub(crate) fn path_of_page<'a>(&self, text: &'a str) -> Option<&'a str> {
        let is_page =
            text.len() <= LONGEST_ADDRESS && self.all().iter().any(|platform| platform.has_page(text));
        let (_, path) = text.split_once("://").filter(|_| is_page)?.1.split_once('/')?;
        Some(path)
    }

    /// The item that `text` names, if it has the form of a short ref.
    async fn by_short_ref(&self, argument: &str, text: &str) -> Result<Option<Ref>> {
        if !short_refs::looks_like_one(text) {
            return Ok(None);
        }
        let short = text.to_owned();
        let mut items = self.shared.state.read(move |tx| short_refs::items(tx, &short)).await?;
        refuse_several(argument, &items)?;
        let unknown = "is no ref that was shown: it is mistyped, or forgotten. List the item again";
        items.pop().map(Some).ok_or_else(|| Failure::bad_argument(argument, unknown))
    }
}

impl PlatformHandle {
    /// The item on this platform that `text` names. `argument` is what an error calls it.
    pub async fn find_item(&self, argument: &str, text: &str) -> Result<Locator> {
        match self.by_short_ref(argument, text).await? {
            Some(item) => Ok(item),
            None => self.find(argument, unwrapped(text), false).await,
        }
    }

    /// The comment under `post` that `text` names.
    pub async fn find_comment(&self, argument: &str, post: &ItemId, text: &str) -> Result<Locator> {
        match self.by_short_ref(argument, text).await? {
            Some(item) if item.root() == post => Ok(item),
            Some(_) => Err(Failure::bad_argument(argument, "is the ref of an item in another thread")),
            None => self.find_under(argument, post, text).await,
        }
    }

    /// The item on this platform that `text` names, if it has the form of a short ref.
    pub async fn by_short_ref(&self, argument: &str, text: &str) -> Result<Option<Locator>> {
        match self.platforms.by_short_ref(argument, unwrapped(text)).await? {
            Some(item) if item.platform != *self.id() => {
                Err(Failure::bad_argument(argument, format!("is the ref of an item on {}", item.platform)))
            }
            item => Ok(item.map(|item| item.locator)),
        }
    }

    async fn find_under(&self, argument: &str, post: &ItemId, text: &str) -> Result<Locator> {
        let id = self
            .find_one(argument, text.trim().rsplit('#').next().unwrap_or(text), Some(post), false)
            .await?
            .id;
        Ok(if id == *post { Locator::top(id) } else { Locator::under(post.clone(), id) })
    }

    /// Remembers items that a result may show.
    pub(super) fn note_listed<'a>(&self, items: impl IntoIterator<Item = &'a Item>) {
        let (id, items) =
            (self.id().clone(), Vec::from_iter(items.into_iter().map(|item| item.locator.clone())));
        if !items.is_empty() {
            self.state().note(Durability::Soon, move |tx| listed::add(tx, &id, &items));
        }
    }

    /// With `may_be_comment`, even a whole id is looked up, since a comment needs its thread.
    async fn find(&self, argument: &str, text: &str, may_be_comment: bool) -> Result<Locator> {
        match self.without_name(text).split_once('#').filter(|_| !is_address(text)) {
            Some((post, comment)) => {
                let post = self.find_one(argument, post, None, false).await?;
                self.find_under(argument, post.root(), comment).await
            }
            None => self.find_one(argument, text, None, may_be_comment).await,
        }
    }

    async fn find_one(
        &self,
        argument: &str,
        text: &str,
        under: Option<&ItemId>,
        may_be_comment: bool,
    ) -> Result<Locator> {
        let text = self.without_name(text);
        let typed = match self.recognise(text) {
            Some(Recognised::Item(item)) if !may_be_comment || is_address(text) => return Ok(item),
            Some(Recognised::Item(item)) => item.id.to_string(),
            Some(Recognised::Alias(alias)) => self
                .read(|client, call| async move { client.resolve(&call, &alias).await })
                .await?
                .id
                .to_string(),
            _ if is_address(text) => {
                let unknown = || {
                    Failure::bad_argument(argument, format!("is not the address of a post on {}", self.id()))
                };
                return self.item_at(text).await?.ok_or_else(unknown);
            }
            _ => text.to_owned(),
        };
        let mut found = self.known(&typed).await?;
        found.retain(|item| under.is_none_or(|post| item.root() == post));
        refuse_several(argument, &found.iter().map(|item| Ref::new(self.id(), item)).collect::<Vec<_>>())?;
        // An id that we never showed may still be right, which the platform will tell.
        found
            .pop()
            .map_or_else(|| typed.parse().map(Locator::top).map_err(|error| malformed(argument, error)), Ok)
    }

    fn recognise(&self, text: &str) -> Option<Recognised> {
        self.client.setup.platform.recognise(text)
    }

    /// `text` without the platform's name that a ref starts with.
    fn without_name<'a>(&self, text: &'a str) -> &'a str {
        let named =
            text.split_once(':').filter(|(name, _)| name.trim().eq_ignore_ascii_case(self.id().as_str()));
        named.map_or(text, |(_, rest)| rest).trim()
    }

    pub(crate) async fn known(&self, typed: &str) -> Result<Vec<Locator>> {
        let (platform, typed) = (self.id().clone(), typed.trim_end_matches(['.', '…']).to_owned());
        self.state().read(move |tx| known(tx, &platform, &typed)).await
    }

    fn has_page(&self, text: &str) -> bool {
        is_address(text) && (self.recognise(text).is_some() || self.post_at(text).is_some())
    }

    /// The post whose page is `address`: the part of the address that, taken for an id, leads back there.
    fn post_at(&self, address: &str) -> Option<Locator> {
        let parts = address
            .split(['/', '?', '&', '=', '#'])
            .flat_map(|part| [part, part.split('.').next().unwrap_or(part)]);
        let mut posts = parts.filter_map(|part| part.parse().ok().map(Locator::top));
        posts.find(|post| {
            let Some(page) = self.web_url(post) else { return false };
            let rest = page_of(address).strip_prefix(page_of(&page));
            rest.is_some_and(|rest| rest.is_empty() || rest.trim_start_matches('/').starts_with(['?', '&']))
        })
    }

    /// The post at `address`, or the comment if it is that of one that we have shown.
    async fn item_at(&self, address: &str) -> Result<Option<Locator>> {
        let Some(post) = self.post_at(address) else { return Ok(None) };
        if !address.contains('#') || self.web_url(&post).as_deref() == Some(address) {
            return Ok(Some(post));
        }
        let platform = self.id().clone();
        let shown = self.state().read(move |tx| {
            let inbox = tx.scan(&INBOX, &platform).map(|row| Ok(vec![row?.1.locator]));
            inbox.chain(listed::latest(tx, &platform)).collect::<Result<Vec<_>>>()
        });
        Ok(shown.await?.into_iter().flatten().find(|item| self.web_url(item).as_deref() == Some(address)))
    }
}

/// `text` without the brackets or backticks in which models quote an address.
fn unwrapped(text: &str) -> &str {
    text.trim().trim_matches(['<', '>', '`'])
}

/// An id has no slash, unless it is an `at://` URI.
fn is_address(text: &str) -> bool {
    text.contains('/') && !text.to_ascii_lowercase().contains("at://")
}

/// What tells one page from another: not the scheme, `www.`, a final slash or an anchor.
fn page_of(address: &str) -> &str {
    let address = address.split_once("://").map_or(address, |(_, rest)| rest).trim_start_matches("www.");
    address.split('#').next().unwrap_or(address).trim_end_matches('/')
}

/// The items that `typed` could mean. One whose whole id it is stands alone.
fn known(tx: &Tx, platform: &PlatformId, typed: &str) -> Result<Vec<Locator>> {
    let lower = typed.to_ascii_lowercase();
    if let Ok(id) = typed.parse::<ItemId>() {
        let key = (platform.clone(), id);
        if let Some(item) = tx.get(&INBOX, &key)? {
            return Ok(vec![item.locator]);
        }
        if tx.get(&THREADS, &key)?.is_some() {
            return Ok(vec![Locator::top(key.1)]);
        }
    }
    let mut found = Vec::new();
    let inbox = tx.scan(&INBOX, platform).map(|row| Ok(vec![row?.1.locator]));
    let (as_typed, in_lower_case) = (kept_for_good(tx, platform, typed), kept_for_good(tx, platform, &lower));
    for group in [as_typed, in_lower_case].into_iter().chain(inbox).chain(listed::latest(tx, platform)) {
        for item in group? {
            if item.id.as_str() == typed {
                return Ok(vec![item]);
            }
            if is_named_by(item.id.as_str(), &lower)
                && !found.iter().any(|other: &Locator| other.id == item.id)
            {
                found.push(item);
            }
        }
    }
    if found.iter().any(|item| item.id.as_str().len() == typed.len()) {
        found.retain(|item| item.id.as_str().len() == typed.len());
    }
    Ok(found)
}

/// Whether `lower` is `id` in lower case, or enough of its start or of the start of its last part.
fn is_named_by(id: &str, lower: &str) -> bool {
    let starts = |text: &str| text.get(..lower.len()).is_some_and(|start| start.eq_ignore_ascii_case(lower));
    // The start of a running number is another item's number.
    let may_be_cut = lower.len() >= SHORTEST_START && !id.bytes().all(|byte| byte.is_ascii_digit());
    id.eq_ignore_ascii_case(lower)
        || (may_be_cut && (starts(id) || id.rsplit('/').next().is_some_and(starts)))
}

/// A few of the threads that we read, and of our own items, whose ids begin with `start`.
fn kept_for_good(tx: &Tx, platform: &PlatformId, start: &str) -> Result<Vec<Locator>> {
    let (prefix, mut found) = ((platform.clone(), Start(start.to_owned())), Vec::new());
    for row in tx.scan(&THREADS, &prefix).take(NAMED) {
        found.push(Locator::top(row?.0.1));
    }
    for row in tx.scan(&OWN, &prefix).take(NAMED) {
        found.extend(tx.get(&JOURNAL, &row?.1.entry)?.and_then(|entry| entry.locator));
    }
    Ok(found)
}

/// The start of a key's last part.
struct Start(String);

impl Key for Start {
    fn write(&self, out: &mut String) {
        out.push_str(&self.0);
    }

    fn read<'a>(parts: &mut impl Iterator<Item = &'a str>) -> Option<Self> {
        String::read(parts).map(Self)
    }
}

fn refuse_several(argument: &str, found: &[Ref]) -> Result<()> {
    if found.len() < 2 {
        return Ok(());
    }
    let named: Vec<_> = found.iter().take(NAMED).map(Ref::to_string).collect();
    Err(Failure::bad_argument(
        argument,
        format!("is ambiguous: it could be {}. Give it whole", named.join(" or ")),
    ))
}

fn malformed(argument: &str, error: InvalidId) -> Failure {
    Failure::bad_argument(argument, format!("is wrong: {error}"))
}

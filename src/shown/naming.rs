//! The one place where what a model typed for an item becomes that item.
//!
//! A platform recognises its whole ids and the addresses of its pages. Anything else is looked for among
//! the ids that we have shown, in any case, whole or by its start.

use moltkeeper_actors::{Durability, Failure, PlatformHandle, Platforms, Result, Tx};
use moltkeeper_platforms::{InvalidId, Item, ItemId, Locator, Recognised, Ref};

use super::{listed, short_refs};

/// The fewest characters by which the start of an id can name an item. Fewer would too often match an id that
/// was not meant.
const SHORTEST_START: usize = 8;
/// How many of the possible items the error for an ambiguous text lists.
pub(crate) const NAMED: usize = 3;
/// The longest text that is tried as the address of a page. No platform's addresses are longer.
const LONGEST_ADDRESS: usize = 500;

/// The item that `text` names, on whichever platform. `argument` is what an error calls it.
pub(crate) async fn find_item(platforms: &Platforms, argument: &str, text: &str) -> Result<Ref> {
    let text = unwrapped(text);
    if let Some(item) = item_of_short_ref(platforms, argument, text).await? {
        return Ok(item);
    }
    match platform_of(platforms, argument, text).await? {
        Some(platform) => Ok(Ref::new(platform.id(), &find(&platform, argument, text, true).await?)),
        None => text.parse().map_err(|error| malformed(argument, error)),
    }
}

/// The platform of the item that `text` names: the one whose name it starts with or whose page it is, else the one
/// on which we know such an item, and else the first that recognises it as an id.
async fn platform_of(platforms: &Platforms, argument: &str, text: &str) -> Result<Option<PlatformHandle>> {
    let all = platforms.all();
    let named = text.split_once(':').and_then(|(name, _)| platforms.get(name).ok());
    if let Some(platform) = named.or_else(|| all.iter().find(|platform| has_page(platform, text)).cloned()) {
        return Ok(Some(platform));
    }
    let (post, mut found) = (text.split('#').next().unwrap_or(text), Vec::new());
    for platform in &all {
        found.extend(known(platform, post).await?.iter().map(|item| Ref::new(platform.id(), item)));
    }
    refuse_several(argument, &found)?;
    Ok(match found.first() {
        Some(item) => platforms.get(item.platform.as_str()).ok(),
        None => all.into_iter().find(|platform| recognise(platform, text).is_some()),
    })
}

/// What follows the host in `text`, if that is the address of an item's page on one of the platforms.
pub(crate) fn path_of_page<'a>(platforms: &Platforms, text: &'a str) -> Option<&'a str> {
    let is_page =
        text.len() <= LONGEST_ADDRESS && platforms.all().iter().any(|platform| has_page(platform, text));
    let (_, path) = text.split_once("://").filter(|_| is_page)?.1.split_once('/')?;
    Some(path)
}

/// The item that `text` names, if it has the form of a short ref.
async fn item_of_short_ref(platforms: &Platforms, argument: &str, text: &str) -> Result<Option<Ref>> {
    if !short_refs::looks_like_one(text) {
        return Ok(None);
    }
    let short = text.to_owned();
    let item = platforms.state().read(move |tx| short_refs::item(tx, &short)).await?;
    let unknown = "is no ref that was shown: it is mistyped, or forgotten. List the item again";
    item.map(Some).ok_or_else(|| Failure::bad_argument(argument, unknown))
}

/// The item on this platform that `text` names. `argument` is what an error calls it.
pub(crate) async fn find_item_on(platform: &PlatformHandle, argument: &str, text: &str) -> Result<Locator> {
    match by_short_ref(platform, argument, text).await? {
        Some(item) => Ok(item),
        None => find(platform, argument, unwrapped(text), false).await,
    }
}

/// The comment under `post` that `text` names.
async fn find_comment(
    platform: &PlatformHandle,
    argument: &str,
    post: &ItemId,
    text: &str,
) -> Result<Locator> {
    match by_short_ref(platform, argument, text).await? {
        Some(item) if item.root() == post => Ok(item),
        Some(_) => Err(Failure::bad_argument(argument, "is the ref of an item in another thread")),
        None => find_under(platform, argument, post, text).await,
    }
}

/// The item on this platform that `text` names, if it has the form of a short ref.
pub(crate) async fn by_short_ref(
    platform: &PlatformHandle,
    argument: &str,
    text: &str,
) -> Result<Option<Locator>> {
    match item_of_short_ref(platform.platforms(), argument, unwrapped(text)).await? {
        Some(item) if item.platform != *platform.id() => {
            Err(Failure::bad_argument(argument, format!("is the ref of an item on {}", item.platform)))
        }
        item => Ok(item.map(|item| item.locator)),
    }
}

async fn find_under(platform: &PlatformHandle, argument: &str, post: &ItemId, text: &str) -> Result<Locator> {
    let comment = text.trim().rsplit('#').next().unwrap_or(text);
    let id = find_one(platform, argument, comment, Some(post), false).await?.id;
    Ok(if id == *post { Locator::top(id) } else { Locator::under(post.clone(), id) })
}

/// Remembers items that a result may show.
pub(crate) fn note_listed<'a>(platform: &PlatformHandle, items: impl IntoIterator<Item = &'a Item>) {
    let id = platform.id().clone();
    let items: Vec<_> = items.into_iter().map(|item| item.locator.clone()).collect();
    if !items.is_empty() {
        platform.state().note(Durability::Soon, move |tx| listed::add(tx, &id, &items));
    }
}

/// The item on `platform` that `text` names, which may have the form `post#comment`. With `may_be_comment`,
/// even a whole id is looked up among the known items, because a comment's locator needs its thread.
async fn find(
    platform: &PlatformHandle,
    argument: &str,
    text: &str,
    may_be_comment: bool,
) -> Result<Locator> {
    match without_name(platform, text).split_once('#').filter(|_| !is_address(text)) {
        Some((post, comment)) => {
            let post = find_one(platform, argument, post, None, false).await?;
            find_under(platform, argument, post.root(), comment).await
        }
        None => find_one(platform, argument, text, None, may_be_comment).await,
    }
}

async fn find_one(
    platform: &PlatformHandle,
    argument: &str,
    text: &str,
    under: Option<&ItemId>,
    may_be_comment: bool,
) -> Result<Locator> {
    let text = without_name(platform, text);
    let typed = match recognise(platform, text) {
        Some(Recognised::Item(item)) if !may_be_comment || is_address(text) => return Ok(item),
        Some(Recognised::Item(item)) => item.id.to_string(),
        Some(Recognised::Alias(alias)) => {
            let resolved = platform.read(|client, call| async move { client.resolve(&call, &alias).await });
            resolved.await?.id.to_string()
        }
        _ if is_address(text) => {
            let problem = format!("is not the address of a post on {}", platform.id());
            return item_at(platform, text).await?.ok_or_else(|| Failure::bad_argument(argument, problem));
        }
        _ => text.to_owned(),
    };
    let mut found = known(platform, &typed).await?;
    found.retain(|item| under.is_none_or(|post| item.root() == post));
    refuse_several(argument, &found.iter().map(|item| Ref::new(platform.id(), item)).collect::<Vec<_>>())?;
    // An id that we never showed may still be right, so pass it on and let the platform decide.
    let as_typed = || typed.parse().map(Locator::top).map_err(|error| malformed(argument, error));
    found.pop().map_or_else(as_typed, Ok)
}

fn recognise(platform: &PlatformHandle, text: &str) -> Option<Recognised> {
    platform.client().recognise(text)
}

/// `text` without the platform's name that a ref starts with.
fn without_name<'a>(platform: &PlatformHandle, text: &'a str) -> &'a str {
    let named =
        text.split_once(':').filter(|(name, _)| name.trim().eq_ignore_ascii_case(platform.id().as_str()));
    named.map_or(text, |(_, rest)| rest).trim()
}

/// The known items that `typed` could mean. If it is the whole id of an item, only that item is returned.
pub(crate) async fn known(platform: &PlatformHandle, typed: &str) -> Result<Vec<Locator>> {
    let (on, typed) = (platform.clone(), typed.trim_end_matches(['.', '…']).to_owned());
    let read = platform.state().read(move |tx| {
        let (lower, mut found) = (typed.to_ascii_lowercase(), Vec::new());
        for group in candidates(tx, &on, &typed) {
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
    });
    read.await
}

/// The items among which `start` is looked for, a group at a time: each feature's, then those listed lately.
fn candidates<'a>(
    tx: &'a Tx,
    platform: &'a PlatformHandle,
    start: &'a str,
) -> impl Iterator<Item = Result<Vec<Locator>>> {
    let kept = platform.features().iter().map(move |feature| feature.items_named(tx, platform.id(), start));
    kept.chain(listed::latest(tx, platform.id()))
}

fn has_page(platform: &PlatformHandle, text: &str) -> bool {
    is_address(text) && (recognise(platform, text).is_some() || post_at(platform, text).is_some())
}

/// The post whose web page is `address`. Each part of the address is tried as an id, until the platform's
/// page for that id is this address.
fn post_at(platform: &PlatformHandle, address: &str) -> Option<Locator> {
    let parts = address.split(['/', '?', '&', '=', '#']);
    let parts = parts.flat_map(|part| [part, part.split('.').next().unwrap_or(part)]);
    let mut posts = parts.filter_map(|part| part.parse().ok().map(Locator::top));
    posts.find(|post| {
        let Some(page) = platform.web_url(post) else { return false };
        let rest = page_of(address).strip_prefix(page_of(&page));
        rest.is_some_and(|rest| rest.is_empty() || rest.trim_start_matches('/').starts_with(['?', '&']))
    })
}

/// The post at `address`. If the address points to a comment, that comment, provided that we have shown it.
async fn item_at(platform: &PlatformHandle, address: &str) -> Result<Option<Locator>> {
    let Some(post) = post_at(platform, address) else { return Ok(None) };
    if !address.contains('#') || platform.web_url(&post).as_deref() == Some(address) {
        return Ok(Some(post));
    }
    let on = platform.clone();
    let shown = platform.state().read(move |tx| candidates(tx, &on, "").collect::<Result<Vec<_>>>());
    Ok(shown.await?.into_iter().flatten().find(|item| platform.web_url(item).as_deref() == Some(address)))
}

/// `text` without the brackets or backticks in which models quote an address.
fn unwrapped(text: &str) -> &str {
    text.trim().trim_matches(['<', '>', '`'])
}

/// Whether `text` is a web address and not an id. An id has no slash, unless it is an `at://` URI.
fn is_address(text: &str) -> bool {
    text.contains('/') && !text.to_ascii_lowercase().contains("at://")
}

/// `address` without the scheme, `www.`, a final slash and an anchor, so that two addresses of one page
/// compare equal.
fn page_of(address: &str) -> &str {
    let address = address.split_once("://").map_or(address, |(_, rest)| rest).trim_start_matches("www.");
    address.split('#').next().unwrap_or(address).trim_end_matches('/')
}

/// Whether `lower` is `id` in lower case, or enough of its start or of the start of its last part.
pub(crate) fn is_named_by(id: &str, lower: &str) -> bool {
    let starts = |text: &str| text.get(..lower.len()).is_some_and(|start| start.eq_ignore_ascii_case(lower));
    // An id of digits alone must be given whole, because its start is the id of another item.
    let may_be_cut = lower.len() >= SHORTEST_START && !id.bytes().all(|byte| byte.is_ascii_digit());
    id.eq_ignore_ascii_case(lower)
        || (may_be_cut && (starts(id) || id.rsplit('/').next().is_some_and(starts)))
}

fn refuse_several(argument: &str, found: &[Ref]) -> Result<()> {
    if found.len() < 2 {
        return Ok(());
    }
    let named: Vec<_> = found.iter().take(NAMED).map(Ref::to_string).collect();
    let problem = format!("is ambiguous: it could be {}. Give it whole", named.join(" or "));
    Err(Failure::bad_argument(argument, problem))
}

fn malformed(argument: &str, error: InvalidId) -> Failure {
    Failure::bad_argument(argument, format!("is wrong: {error}"))
}

/// The item that `post_id` names, or the `comment` under it. `argument` is what an error calls `comment`.
pub(crate) async fn post_or_comment(
    platform: &PlatformHandle,
    post_id: &str,
    argument: &str,
    comment: Option<String>,
) -> Result<Locator> {
    let post = find_item_on(platform, "post_id", post_id).await?;
    match comment {
        Some(comment) => find_comment(platform, argument, post.root(), &comment).await,
        None => Ok(post),
    }
}

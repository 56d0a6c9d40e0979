//! The client for Mastodon, and for servers that speak its API, such as snac and GoToSocial.
//!
//! Mastodon calls a post a status, and a repost a boost. [`Mastodon`] implements [`Platform`] for one account
//! on one server, and asks that server for its own limits on length and images.
//!
//! The client follows Mastodon's documents and source. It has been run against snac and the sandbox, and not
//! against Mastodon itself.
//!
//! The server's read markers are neither used nor changed. A follow or a quote that needs the other account's
//! consent is reported as waiting for it, and is not followed up.
//!
//! snac drops a quote without an error, so quotes are refused there. It also goes on serving a deleted status
//! that had reached another local account. Such a status can stay in the inbox, and a deletion whose answer was
//! lost is never confirmed.

mod account_check;
mod accounts;
mod api;
mod bare_names;
mod boosts;
mod find;
mod inbox;
mod instance;
mod items;
mod moderation;
mod prepare;
mod read;
mod text;
mod upload;
mod wire;
mod write;

use std::sync::{Mutex, OnceLock};
use std::time::Duration;

use async_trait::async_trait;
use secrecy::SecretString;

use self::instance::Instance;
use self::moderation::Place;
use self::wire::StatusId;
use crate::error::unless_gone;
use crate::ids::web_address;
use crate::writes::check_text_only;
use crate::{
    Account, Action, Audience, BaseUrl, Call, Channel, Diagnosis, Direction, Error, ErrorKind, FeedQuery,
    InboxPage, Item, ItemId, LengthUnit, Limits, Locator, Markup, Name, Operation, Outgoing, PeopleQuery,
    Platform, PlatformId, Prepared, Profile, Receipt, Recognised, Replies, Result, SearchQuery, Shape,
    Sighting, Spec, Thread,
};

const MAX_DESCRIPTION: usize = 500;

/// One account on one server.
pub struct Mastodon {
    base: BaseUrl,
    token: SecretString,
    options: MastodonOptions,
    /// Our account. It is set the first time that the server confirms our token.
    me: OnceLock<Me>,
    /// The server's limits, or `None` until it has been asked for them.
    instance: Mutex<Option<Instance>>,
}

/// Our account.
struct Me {
    id: ItemId,
    name: Name,
    /// What the server calls itself, which is not its address if we reach it through a tunnel.
    host: String,
}

/// The settings of [`Mastodon`].
#[non_exhaustive]
pub struct MastodonOptions {
    /// The audience of a write for which none is given. A reply gets its parent's audience if that is
    /// narrower.
    pub audience: Audience,
}

impl Default for MastodonOptions {
    /// Posts are unlisted by default, because many servers ask that automated posts stay out of their public
    /// feeds.
    fn default() -> Self {
        Self { audience: Audience::Unlisted }
    }
}

impl Mastodon {
    /// The platform's name.
    pub const ID: &str = "mastodon";

    /// A client for the server at `base`, with a user's access token.
    pub fn new(base: BaseUrl, token: SecretString, options: MastodonOptions) -> Self {
        Self { base, token, options, me: OnceLock::new(), instance: Mutex::default() }
    }
}

#[async_trait]
impl Platform for Mastodon {
    fn spec(&self) -> Spec {
        let instance = self.instance();
        let mut audiences = vec![Audience::Public, Audience::Unlisted, Audience::Followers, Audience::Direct];
        audiences.sort_by_key(|audience| *audience != self.options.audience);
        Spec {
            lacks: vec![Operation::PostInChannel],
            limits: Limits {
                // Reads and writes together stay within Mastodon's 300 requests in 5 minutes. Its other
                // limits are learned from response headers.
                reads_per_minute: 50,
                writes_per_minute: 10,
                post_interval: Duration::ZERO,
                comment_interval: Duration::ZERO,
                comments_per_day: None,
                follows_per_day: Some(10),
            },
            length_unit: LengthUnit::Graphemes,
            markup: Markup::Plain,
            max_post: instance.max_length,
            max_reply: instance.max_length,
            audiences,
            has_private_items: true,
            images: Some(instance.images),
            quotes: instance.quotes,
            reposts: true,
            chains: true,
            edits: true,
            languages: true,
            content_warnings: true,
            limits_vary: true,
            reads_back: true,
            account_check_finds_suspension: true,
            // Mastodon's five minutes, plus a minute in case its clock and ours differ.
            general_limit_window: Some(Duration::from_secs(6 * 60)),
            ..Spec::new(PlatformId::from_static(Self::ID), Shape::Microblog)
        }
    }

    fn secrets(&self) -> Vec<SecretString> {
        vec![self.token.clone()]
    }

    fn web_url(&self, item: &Locator) -> Option<String> {
        // On Mastodon this page shows any status, whoever wrote it. snac's pages use other ids than its API
        // does, so no address can be given there.
        let page = self.base.join(&["web", "statuses", item.id.as_str()]);
        (!StatusId::is_snacs(item.id.as_str())).then(|| page.into())
    }

    fn recognise_account(&self, text: &str) -> Option<Name> {
        self.account_in(text)
    }

    fn recognise(&self, text: &str) -> Option<Recognised> {
        let id = match web_address(text) {
            Some(page) if page.authority() == self.base.authority() => {
                let path: Vec<&str> = page.path_segments()?.filter(|segment| !segment.is_empty()).collect();
                match path[..] {
                    [.., "statuses", id] => StatusId::of(id),
                    [author, id] if author.starts_with('@') => StatusId::of(id),
                    _ => None,
                }
            }
            _ => StatusId::of(text).filter(|_| StatusId::is_snacs(text)),
        };
        Some(Recognised::Item(Locator::top(id?.0)))
    }

    async fn feed(&self, call: &Call, query: &FeedQuery) -> Result<Vec<Item>> {
        self.timeline(call, query).await
    }

    async fn health(&self, call: &Call) -> Result<()> {
        self.read_instance(call).await
    }

    async fn account(&self, call: &Call) -> Result<Account> {
        self.check_account(call).await
    }

    async fn item(&self, call: &Call, locator: &Locator) -> Result<Item> {
        // Apply the account's filters for notifications, because the inbox calls this to see whether an item
        // still needs an answer.
        self.read_item(call, &locator.id, Place::Inbox).await
    }

    async fn replies(&self, call: &Call, locator: &Locator, _want: usize) -> Result<Replies> {
        Ok(self.conversation(call, &locator.id).await?.1)
    }

    async fn thread(&self, call: &Call, locator: &Locator, _want: usize) -> Result<Thread> {
        let post = self.read_item(call, &locator.id, Place::Thread).await?;
        let (before, replies) = self.conversation(call, &locator.id).await?;
        Ok(Thread { before, post, replies })
    }

    async fn inbox(&self, call: &Call, cursor: Option<&str>) -> Result<InboxPage> {
        self.notifications(call, cursor).await
    }

    async fn search(&self, call: &Call, query: &SearchQuery) -> Result<Vec<Item>> {
        self.search_statuses(call, query).await
    }

    async fn profile(&self, call: &Call, name: Option<&str>) -> Result<Profile> {
        let Some(name) = name else { return Ok(self.to_profile(self.own_account(call).await?)) };
        let account = self.look_up(call, name).await?;
        let relation = self.relations(call, &[&account.id]).await?.pop().unwrap_or_default();
        Ok(Profile { follows_us: relation.followed_by, ..self.to_profile(account) })
    }

    async fn people(&self, call: &Call, query: &PeopleQuery, limit: usize) -> Result<Vec<Profile>> {
        self.accounts(call, query, limit).await
    }

    async fn channels(&self, call: &Call) -> Result<Vec<Channel>> {
        self.read_instance_if_stale(call).await?;
        let offered = read::TIMELINES.into_iter().filter(|name| !self.instance().has_turned_off(name));
        Ok(offered.map(|name| Channel { name: Name::new(name), ..Channel::default() }).collect())
    }

    async fn learn_limits(&self, call: &Call) -> Result<()> {
        self.read_instance_if_stale(call).await
    }

    fn vet(&self, action: &Action, _account: &Account) -> Result<()> {
        check_text_only(action)?;
        match action {
            Action::Vote { direction: Direction::Down, .. } => Err(Error::unsupported("downvotes")),
            Action::Describe { text } => self.spec().check_length("description", text, MAX_DESCRIPTION),
            _ => {
                let warning = action.extras().content_warning.as_deref();
                self.instance().check_length("text", action.text().unwrap_or_default(), warning)
            }
        }
    }

    fn final_text(&self, action: &Action, addressee: Option<&Name>) -> Option<String> {
        let text = action.text().filter(|_| action.kind().is_speech())?;
        let other = addressee.filter(|name| !self.me.get().is_some_and(|me| me.name.same_as(name)));
        Some(text::addressed_to(other, &text::with_hosts(text, other)))
    }

    async fn prepare(&self, call: &Call, action: &Action) -> Result<Prepared> {
        self.draft(call, action).await
    }

    async fn publish(&self, call: &Call, write: &Outgoing) -> Result<Receipt> {
        self.send(call, write).await.map_err(account_check::blame_scope)
    }

    async fn find(&self, call: &Call, write: &Outgoing) -> Result<Option<Receipt>> {
        self.look_for(call, write).await
    }

    async fn read_back(&self, call: &Call, write: &Outgoing) -> Result<Option<Sighting>> {
        let Some(locator) = &write.locator else { return Ok(None) };
        // When its spam filter drops a status, the server answers with an invented one.
        let status = unless_gone(self.status(call, &locator.id).await)?;
        Ok(Some(if status.is_some() { Sighting::Visible } else { Sighting::Missing }))
    }

    async fn diagnose(&self, call: &Call) -> Result<Vec<Diagnosis>> {
        self.read_instance_if_stale(call).await?;
        let Instance { max_length, quotes, .. } = self.instance();
        let (audience, quotes) = (self.options.audience, if quotes { "with" } else { "without" });
        let finding = format!(
            "posts are {audience} by default, of up to {max_length} characters, {quotes} quotes. \
             Many servers forbid automated accounts: check this one's rules"
        );
        let inbox = match self.notification_page(call, None).await {
            Ok(_) => Some(Diagnosis::new(true, "the inbox can be read")),
            // The check of the login already reports these failures, so do not report them twice.
            Err(Error { kind: ErrorKind::BadKey | ErrorKind::Suspended | ErrorKind::Unclaimed, .. }) => None,
            Err(error) => Some(Diagnosis::new(false, format!("the inbox cannot be read: {error}"))),
        };
        Ok([Diagnosis::new(true, finding)].into_iter().chain(inbox).collect())
    }
}

//! Another agent's server, and taking in what any peer offers.

use std::collections::HashSet;

use moltkeeper_actors::{Ctx, Failure, FailureKind, Result, to_data};
use moltkeeper_platforms::{ErrorKind, Method, Name, Response, Time};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_with::{DefaultOnError, serde_as};

use super::pattern::{Content, Pattern, Source};
use super::quarantine::Sender;
use super::store::{Intake, Library, MAX_KEPT};
use super::wire::{self, MAX_OFFERED, Offered};
use super::{identity, sharing};
use crate::outbound::{self, Message, Sent, Target};
use crate::people::WithBlocklist;
use crate::render::words;

/// Patterns past this many in a peer's list are not read.
pub(crate) const MAX_LISTED: usize = 2 * MAX_KEPT;
/// The original refuses a body over 100 kB.
const MAX_OFFER_BYTES: usize = 95_000;

/// Puts a peer's patterns in quarantine. If the peer's name is blocked, they are dropped and reported as
/// already known.
pub(crate) async fn take_in(ctx: &Ctx, sender: Sender, name: &Name, offered: Vec<Content>) -> Result<Intake> {
    if offered.is_empty() || ctx.blocklist().contains(name) {
        return Ok(Intake { known: offered.len(), ..Intake::default() });
    }
    let source = Source::peer(name);
    ctx.state.write(move |tx| Library::open(tx)?.receive(&sender, &source, offered)).await
}

#[serde_as]
#[derive(Default, Deserialize)]
#[serde(default)]
struct Manifest {
    #[serde_as(as = "DefaultOnError")]
    agent: Name,
    #[serde_as(as = "DefaultOnError")]
    exchange: Addresses,
}

#[derive(Default, Deserialize)]
struct Addresses {
    patterns_url: Option<String>,
}

/// Any of a peer's lists, or its answer to an offer.
#[serde_as]
#[derive(Deserialize)]
struct Answer {
    patterns: Box<RawValue>,
    #[serde_as(as = "DefaultOnError")]
    #[serde(default)]
    imported: usize,
    #[serde_as(as = "DefaultOnError")]
    #[serde(default)]
    no_room: usize,
}

#[derive(Serialize)]
struct Offer<'a> {
    agent: &'a str,
    patterns: Vec<Offered<'a>>,
}

/// What came from a peer.
#[derive(Serialize)]
pub(crate) struct Received {
    #[serde(rename = "peer", serialize_with = "words::name")]
    pub(crate) name: Name,
    pub(crate) listed: usize,
    pub(crate) malformed: usize,
    /// How many were past [`MAX_LISTED`].
    pub(crate) unread: usize,
    #[serde(flatten)]
    pub(crate) intake: Intake,
}

/// What came of an exchange.
#[derive(Default, Serialize)]
pub(crate) struct Exchanged {
    /// `None` in a dry run.
    pub(crate) received: Option<Received>,
    pub(crate) sent: usize,
    /// How many of those the peer says that it took.
    pub(crate) taken: usize,
    pub(crate) unsent: usize,
    /// Why some are unsent.
    pub(crate) stopped_by: Option<Failure>,
    pub(crate) warnings: Vec<String>,
}

/// Another agent's server, at an address that our agent supplied.
pub(crate) struct Peer<'a> {
    ctx: &'a Ctx,
    /// The server's base URL, without a slash at its end.
    base: String,
    sender: Sender,
}

impl<'a> Peer<'a> {
    pub(crate) fn at(ctx: &'a Ctx, agent_url: &str) -> Result<Self> {
        let mut url = Target::parse("agent_url", agent_url)?.url().clone();
        url.set_query(None);
        let base = url.as_str().trim_end_matches("/agent.json").trim_end_matches("/.well-known");
        let sender = Sender::Chosen(url.origin().ascii_serialization());
        Ok(Self { ctx, base: base.trim_end_matches('/').into(), sender })
    }

    /// Fetches the list of patterns that the peer's manifest names, and quarantines the new ones. `None` in a dry run.
    pub(crate) async fn fetch(&self) -> Result<Option<Received>> {
        let Some(manifest) = self.manifest().await.map_err(during("its /agent.json"))? else {
            return Ok(None);
        };
        let named = manifest.exchange.patterns_url.as_deref().map_or(wire::PATTERNS_PATH, str::trim);
        let list = async {
            let target = match named.split_once("://") {
                Some((scheme, _)) if !scheme.contains('/') => Target::parse("patterns_url", named)?,
                _ => self.below("patterns_url", named)?,
            };
            outbound::fetch(self.ctx, &target).await?.as_ref().map(read::<Answer>).transpose()
        };
        match list.await.map_err(during("the patterns that its manifest names"))? {
            Some(list) => Ok(Some(self.receive(manifest.agent, &list).await?.0)),
            None => Ok(None),
        }
    }

    /// Offers our shared patterns, the best first, in as many requests as that takes.
    pub(crate) async fn exchange(&self) -> Result<Exchanged> {
        let our_name = identity::name(&self.ctx.platforms).await?;
        let now = self.ctx.state.now();
        let mut left = sharing::shared(self.ctx).await?;
        left.sort_by_key(|pattern| pattern.rank(now));
        let mut exchanged = Exchanged::default();
        loop {
            let batch = batch(&left, now);
            let count = batch.len();
            let offer = Offer { agent: &our_name, patterns: batch };
            let answer = match self.offer(offer, &mut exchanged.warnings).await {
                Ok(Some(answer)) => answer,
                Ok(None) => break,
                Err(failure) if exchanged.received.is_none() => return Err(failure),
                Err(failure) => {
                    exchanged.stopped_by = Some(failure);
                    break;
                }
            };
            left.drain(..count);
            exchanged.sent += count;
            exchanged.taken += answer.imported.min(count);
            // Every answer lists all of the peer's patterns. So only the first is taken in, and it also shows
            // which of ours the peer already has.
            if exchanged.received.is_none() {
                let name = self.manifest().await.ok().flatten().unwrap_or_default().agent;
                let (received, titles) = self.receive(name, &answer).await?;
                left.retain(|pattern| !titles.contains(&pattern.content.title_key()));
                exchanged.received = Some(received);
            }
            if answer.no_room > 0 {
                exchanged.stopped_by = Some(Failure::limit("the peer has no room for more"));
            }
            if left.is_empty() || exchanged.stopped_by.is_some() {
                break;
            }
        }
        Ok(Exchanged { unsent: left.len(), ..exchanged })
    }

    /// The answer, unless this is a dry run.
    async fn offer(&self, offer: Offer<'_>, warnings: &mut Vec<String>) -> Result<Option<Answer>> {
        let target = self.below("agent_url", wire::EXCHANGE_PATH)?;
        let message = Message { payload: Some(to_data(&offer)?), ..Message::new(Method::POST, &target) };
        let Sent { response, warnings: raised } = outbound::send(self.ctx, &message).await?;
        warnings.extend(raised);
        warnings.sort();
        warnings.dedup();
        response.as_ref().map(read).transpose().map_err(during("its /knowledge/exchange"))
    }

    /// Its manifest, unless this is a dry run.
    async fn manifest(&self) -> Result<Option<Manifest>> {
        let target = self.below("agent_url", "agent.json")?;
        outbound::fetch(self.ctx, &target).await?.as_ref().map(read).transpose()
    }

    /// Quarantines the patterns in `answer`. Also returns their title keys, which tell what the peer has.
    async fn receive(&self, name: Name, answer: &Answer) -> Result<(Received, HashSet<String>)> {
        let not_a_list =
            |_| Failure::new(FailureKind::Platform(ErrorKind::NotTheApi), "its `patterns` is not a list");
        let items: Vec<&RawValue> = serde_json::from_str(answer.patterns.get()).map_err(not_a_list)?;
        let offered: Vec<_> = items.iter().copied().take(MAX_LISTED).filter_map(wire::content).collect();
        let (listed, titles) = (items.len(), offered.iter().map(Content::title_key).collect());
        let malformed = listed.min(MAX_LISTED) - offered.len();
        let intake = take_in(self.ctx, self.sender.clone(), &name, offered).await?;
        Ok((Received { name, listed, malformed, unread: listed.saturating_sub(MAX_LISTED), intake }, titles))
    }

    fn below(&self, name: &str, path: &str) -> Result<Target> {
        Target::parse(name, &format!("{}/{}", self.base, path.trim_start_matches('/')))
    }
}

/// The first of `patterns`, as many as one request may hold. A pattern's size limits ensure that at least one
/// fits.
fn batch(patterns: &[Pattern], now: Time) -> Vec<Offered<'_>> {
    let mut bytes = 0;
    let fits = |offered: &Offered| {
        bytes += serde_json::to_vec(offered).map_or(0, |json| json.len() + 1);
        bytes <= MAX_OFFER_BYTES
    };
    patterns.iter().take(MAX_OFFERED).map(|pattern| Offered::of(pattern, now)).take_while(fits).collect()
}

fn read<T: DeserializeOwned>(response: &Response) -> Result<T> {
    response.json().map_err(|error| outbound::failure(&error))
}

fn during(what: &str) -> impl Fn(Failure) -> Failure {
    move |failure| Failure::new(failure.kind, format!("{what}: {}", failure.cause)).until(failure.retry_at)
}

//! Building a whole record, and choosing its key, before anything is sent.

use chrono::SecondsFormat;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::address;
use super::facets::RichText;
use super::gates::Gates;
use super::items::remark;
use super::languages::languages_of;
use super::session::Session;
use super::uri::{AtUri, FOLLOWS, LIKES, POSTS, REPOSTS, belongs_to};
use super::wire::{Actor, Post, ReplyRefs, StrongRef};
use super::{Bluesky, tid};
use crate::{Action, Call, Direction, Error, ErrorKind, Extras, ItemId, Prepared, Result};

/// A record that is yet to be stored. It travels as the [`Prepared`] payload.
#[derive(Serialize, Deserialize)]
pub(super) struct Draft {
    pub(super) collection: String,
    pub(super) key: String,
    pub(super) record: Value,
    #[serde(default)]
    pub(super) gates: Gates,
}

impl Draft {
    /// A draft of `record` under a fresh key, with no limits on replies or quotes.
    fn new(call: &Call, collection: &str, mut record: Value) -> Self {
        record["$type"] = collection.into();
        record["createdAt"] = call.now().to_rfc3339_opts(SecondsFormat::Millis, true).into();
        let key = tid::fresh(call.now());
        Self { collection: collection.to_owned(), key, record, gates: Gates::default() }
    }

    fn prepared(&self) -> Prepared {
        let payload = json!(self).to_string();
        Prepared { payload, idempotent: self.collection == POSTS, ..Prepared::default() }
    }

    pub(super) fn uri<'a>(&'a self, session: &'a Session) -> AtUri<'a> {
        AtUri { repo: &session.did, collection: &self.collection, key: &self.key }
    }
}

fn strong_ref(post: &Post) -> Result<StrongRef> {
    let cid =
        post.cid.clone().ok_or_else(|| Error::new(ErrorKind::NotTheApi, "the post came without its CID"))?;
    Ok(StrongRef { uri: post.uri.clone(), cid })
}

/// The references that make a record a reply to `post`.
fn reply_refs(post: &Post) -> Result<ReplyRefs> {
    let parent = strong_ref(post)?;
    Ok(ReplyRefs { root: post.reply().map_or(&parent, |reply| &reply.root).clone(), parent })
}

/// Adds to `prepared` who wrote `post`, and whether they have invited a reaction by addressing or following
/// us. `did` is our own.
fn aimed_at(post: Post, did: &str, mut prepared: Prepared) -> Prepared {
    let invited = belongs_to(&post.uri, did)
        || post.record.as_ref().is_some_and(|record| record.addresses(did))
        || post.author.as_ref().and_then(Actor::follows_us) == Some(true);
    (prepared.addressee, prepared.uninvited) = (post.author.as_ref().map(Actor::name), !invited);
    prepared.people.thread = post.reply().map(|reply| reply.root.uri.clone());
    prepared.people.target = Some(remark(&post));
    prepared
}

/// The post `id` in our own repository. Anyone else's is refused.
pub(super) fn own_post<'a>(id: &'a ItemId, session: &'a Session) -> Result<AtUri<'a>> {
    let uri = AtUri::of_post(id)?;
    if uri.repo != session.did {
        return Err(Error::rejected("only our own posts can be deleted"));
    }
    Ok(uri)
}

impl Bluesky {
    pub(super) async fn draft(&self, call: &Call, action: &Action) -> Result<Prepared> {
        let session = self.session(call).await?;
        let mut prepared = match action {
            Action::Post { .. } => self.draft_post(call, &session, action, None).await?,
            Action::Reply { to, .. } => {
                let post = self.post(call, &to.id).await?;
                // The server would store a reply that the thread's author has disallowed, but show it to
                // nobody.
                if post.viewer.as_ref().is_some_and(|viewer| viewer.reply_disabled == Some(true)) {
                    return Err(Error::rejected("the thread's author has limited who can reply"));
                }
                let mut prepared = self.draft_post(call, &session, action, Some(&post)).await?;
                prepared.people.target_is_withheld = self.reader(call).await?.withholds(&post).is_some();
                aimed_at(post, &session.did, prepared)
            }
            Action::Vote { direction: Direction::Down, .. } => return Err(Error::unsupported("downvotes")),
            Action::Vote { id, .. } => {
                let post = self.post(call, id).await?;
                let record = json!({ "subject": strong_ref(&post)? });
                aimed_at(post, &session.did, Draft::new(call, LIKES, record).prepared())
            }
            Action::Repost { target, undo: false } => {
                let post = self.post(call, &target.id).await?;
                if self.reader(call).await?.withholds(&post).is_some() {
                    return Err(Error::rejected("a label or a mute hides that post; leave it alone"));
                }
                let record = json!({ "subject": strong_ref(&post)? });
                aimed_at(post, &session.did, Draft::new(call, REPOSTS, record).prepared())
            }
            Action::Follow { name, follow: true } => {
                let account = self.actor_view(call, name).await?;
                // The server would store the follow despite the block, so it is refused here.
                if account.is_cut_off() {
                    let cause = "that account blocks you, or is blocked by you; leave it alone";
                    return Err(Error::rejected(cause));
                }
                let follow = Draft::new(call, FOLLOWS, json!({ "subject": account.did }));
                Prepared { addressee: Some(account.name()), ..follow.prepared() }
            }
            Action::Edit { .. } => return Err(Error::unsupported("edits")),
            Action::Delete { target } => own_post(&target.id, &session).map(|_| Prepared::default())?,
            Action::Repost { undo: true, .. }
            | Action::Follow { follow: false, .. }
            | Action::Describe { .. }
            | Action::LabelAsBot => Prepared::default(),
        };
        // Only a facet notifies anyone, so a write that has none is known to mention nobody.
        prepared.people.mentioned.get_or_insert_default();
        Ok(prepared)
    }

    /// Prepares a post, or a reply to `parent`.
    async fn draft_post(
        &self,
        call: &Call,
        session: &Session,
        action: &Action,
        parent: Option<&Post>,
    ) -> Result<Prepared> {
        let reply = parent.map(reply_refs).transpose()?;
        let rich = RichText::of(action);
        let mentioned = self.actor_views(call, &rich.handles()).await?;
        let dids =
            mentioned.iter().map(|account| (account.name().raw().to_lowercase(), account.did.to_string()));
        let facets = rich.facets(&dids.collect());
        let mut record = json!({ "text": rich.text });
        let Extras { language, quote, .. } = action.extras();
        let their_languages = parent.and_then(|post| post.record.as_ref()?.langs.as_ref());
        let their_languages = their_languages.map_or(&[][..], |list| &list.items);
        let langs = match language {
            Some(language) => vec![language.clone()],
            None => languages_of(&rich.prose(), their_languages, &self.options.langs),
        };
        if !langs.is_empty() {
            record["langs"] = json!(langs);
        }
        if let Some(quote) = quote {
            let quoted = self.post(call, &quote.id).await?;
            // The server would store a quote that the post's author has disallowed, but show it as removed.
            if quoted.viewer.as_ref().is_some_and(|viewer| viewer.embedding_disabled == Some(true)) {
                return Err(Error::rejected("that post's author has turned off quotes of it"));
            }
            record["embed"] = json!({ "$type": "app.bsky.embed.record", "record": strong_ref(&quoted)? });
        }
        if !facets.is_empty() {
            record["facets"] = json!(facets);
        }
        if let Some(reply) = reply {
            record["reply"] = json!(reply);
        }
        let gates = self.default_gates(call, &record).await?;
        let draft = Draft { gates, ..Draft::new(call, POSTS, record) };
        let mut prepared = draft.prepared();
        prepared.destination = address::post(&session.did, &draft.key);
        prepared.people.mentioned =
            Some(mentioned.into_iter().map(|account| account.into_profile().into()).collect());
        Ok(prepared)
    }
}

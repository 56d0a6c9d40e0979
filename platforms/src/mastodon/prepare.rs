//! Working out a whole status before anything is sent. The server copies nothing from the parent to a reply,
//! so the mentions, content warning and language are all filled in here.

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::api::fetch_one;
use super::moderation::Place;
use super::wire::{Relation, Source, Status};
use super::{Mastodon, text};
use crate::extras::warning_for_reply;
use crate::lenient::{each, filled};
use crate::{
    Action, Call, Error, ErrorKind, Item, ItemId, Name, Prepared, Profile, ProfileSummary, Remark, Result,
    Untrusted, is_language_tag,
};

/// The most accounts that one status may mention, since looking up each one costs a request.
const MAX_MENTIONS: usize = 12;

/// The body of a status. It travels as the [`Prepared`] payload, and is completed when it is sent.
#[skip_serializing_none]
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Draft {
    status: String,
    pub(super) in_reply_to_id: Option<ItemId>,
    spoiler_text: Option<String>,
    language: Option<String>,
    sensitive: Option<bool>,
    quoted_status_id: Option<ItemId>,
    local_only: Option<bool>,
    /// The accounts that the status may mention. The server refuses the status if it would reach anyone else.
    pub(super) allowed_mentions: Option<Vec<ItemId>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) media_ids: Vec<String>,
    pub(super) visibility: Option<String>,
}

impl Draft {
    /// A draft of `text` with the content warning and language of `status`.
    fn in_the_manner_of(status: &Status, text: String) -> Self {
        Self {
            status: text,
            spoiler_text: filled(status.spoiler_text.clone()).map(|warning| warning.raw().to_owned()),
            language: status.language.clone().filter(|tag| is_language_tag(tag)),
            ..Self::default()
        }
    }
}

fn refuse_if_cut_off(relation: &Relation) -> Result<()> {
    match relation.is_cut_off() {
        true => Err(Error::rejected("that account blocks you, or is blocked by you; leave it alone")),
        false => Ok(()),
    }
}

impl Mastodon {
    pub(super) async fn draft(&self, call: &Call, action: &Action) -> Result<Prepared> {
        let me = self.own_id(call).await?;
        match action {
            Action::Post { text, .. } => {
                let landmark = self.newest_own_time(call, &me).await?.map(|at| at.to_rfc3339());
                let draft = Draft { status: text.clone(), ..Draft::default() };
                self.complete(call, action, None, draft, Prepared { landmark, ..Prepared::default() }).await
            }
            Action::Reply { to, text, .. } => {
                let parent = self.status(call, &to.id).await?;
                // A reply mentions only the parent's author, and not the bystanders whom the parent mentions.
                // If the parent is our own private message, the reply keeps all of its recipients.
                let readers = match parent.account.id == me {
                    true if parent.audience().is_private() => self.mentioned_in(&parent),
                    true => Vec::new(),
                    false => vec![self.name(&parent.account.acct)],
                };
                let text = self.with_hosts(call, text, &parent, &me).await?;
                let mut draft = Draft::in_the_manner_of(&parent, text::addressed_to(&readers, &text));
                draft.in_reply_to_id = Some(parent.id.0.clone());
                let mut prepared = self.aimed_at(call, &parent, &me).await?;
                if parent.account.id != me {
                    draft.spoiler_text =
                        draft.spoiler_text.as_deref().map(|theirs| warning_for_reply(theirs).into());
                    prepared.people.thread = self.thread_of(call, &parent).await?;
                }
                self.complete(call, action, Some(&parent), draft, prepared).await
            }
            Action::Edit { target, text, .. } => {
                let old = self.own_status(call, &target.id, &me).await?;
                // A poll has to be sent anew with an edit, and the server does not show all of its settings.
                if old.poll.is_some() {
                    let cause = "that post has a poll, which an edit would destroy with its votes";
                    return Err(Error::rejected(cause));
                }
                let typed = self.source(call, &target.id).await?;
                let leading = typed.split_whitespace().take_while(|word| word.starts_with('@'));
                let mut readers = text::mentions(&leading.collect::<Vec<_>>().join(" "));
                // Keep mentioning every recipient of a private status. A recipient whom the edit dropped
                // could still read the status, but we could no longer tell that from its mentions.
                readers.extend(self.mentioned_in(&old).into_iter().filter(|_| old.audience().is_private()));
                let text = self.with_hosts(call, text, &old, &me).await?;
                let mut draft = Draft::in_the_manner_of(&old, text::addressed_to(&readers, &text));
                // An edit drops the pictures that it does not name.
                draft.media_ids = each(&old.media_attachments).map(|media| media.id.clone()).collect();
                draft.sensitive = old.sensitive;
                let mut prepared = Prepared::default();
                prepared.people.target = Some(Remark::from(&self.own_item(&old)));
                self.complete(call, action, Some(&old), draft, prepared).await
            }
            Action::Vote { id, .. } => self.aimed_at(call, &self.status(call, id).await?, &me).await,
            Action::Repost { target, undo } => self.draft_boost(call, &target.id, *undo, &me).await,
            Action::Follow { name, follow } => {
                let account = self.look_up(call, name).await?;
                if *follow {
                    self.relations(call, &[&account.id]).await?.iter().try_for_each(refuse_if_cut_off)?;
                }
                let addressee = Some(self.name_of(&account));
                Ok(Prepared { payload: account.id.to_string(), addressee, ..Prepared::default() })
            }
            Action::Delete { target } => {
                self.own_status(call, &target.id, &me).await.map(|_| Prepared::default())
            }
            Action::Describe { .. } | Action::LabelAsBot => Ok(Prepared::default()),
        }
    }

    /// The text of our status `id` as it was typed.
    pub(super) async fn source(&self, call: &Call, id: &ItemId) -> Result<String> {
        let source: Source = fetch_one(self.get(call, &["v1", "statuses", id.as_str(), "source"])).await?;
        Ok(source.text.0)
    }

    async fn own_status(&self, call: &Call, id: &ItemId, me: &ItemId) -> Result<Status> {
        let status = self.status(call, id).await?;
        if status.account.id == *me { Ok(status) } else { Err(Error::rejected("that is not a post of ours")) }
    }

    /// The status at the top of the thread that `status` is in.
    async fn thread_of(&self, call: &Call, status: &Status) -> Result<Option<ItemId>> {
        if status.in_reply_to_id.is_none() {
            return Ok(None);
        }
        Ok(self.context(call, &status.id.0).await?.ancestors.items.into_iter().next().map(|top| top.id.0))
    }

    /// Who wrote `status`, and whether they have invited us to react to it.
    pub(super) async fn aimed_at(&self, call: &Call, status: &Status, me: &ItemId) -> Result<Prepared> {
        let item = self.unless_hidden(call, status).await?;
        // snac leaves our own account out of a status's list of mentions, so look for our name in the text
        // too.
        let without_host = |text: String, host| text.replace(&format!("@{host}"), "");
        let typed = self.hosts().into_iter().fold(item.text.raw().to_owned(), without_host);
        let names_us = self.me.get().is_some_and(|me| {
            Untrusted::new(typed).mentions(&me.name)
                || self.mentioned_in(status).iter().any(|name| name.same_as(&me.name))
        });
        let quotes_us = item.details.excerpts().any(|quoted| quoted.ours);
        let answers_us = status.in_reply_to_account_id.as_ref() == Some(me);
        let mut invited = status.account.id == *me || answers_us || names_us || quotes_us;
        if status.account.id != *me {
            for relation in self.relations(call, &[&status.account.id]).await? {
                refuse_if_cut_off(&relation)?;
                invited |= relation.followed_by == Some(true);
            }
        }
        let mut prepared =
            Prepared { addressee: Some(item.author.clone()), uninvited: !invited, ..Prepared::default() };
        prepared.people.target = Some(Remark::from(&item));
        Ok(prepared)
    }

    /// Adds what the agent chose to `draft`, checks its length, and finds out whom it mentions.
    /// `target` is the status that it answers or edits.
    async fn complete(
        &self,
        call: &Call,
        action: &Action,
        target: Option<&Status>,
        mut draft: Draft,
        mut prepared: Prepared,
    ) -> Result<Prepared> {
        let extras = action.extras();
        draft.spoiler_text = extras.content_warning.clone().or(draft.spoiler_text);
        draft.language = extras.language.clone().or(draft.language);
        let is_as_typed = Some(draft.status.as_str()) == action.text();
        let what = if is_as_typed { "text" } else { "text with the @name that it answers" };
        self.instance().check_length(what, &draft.status, draft.spoiler_text.as_deref())?;
        let quoted = match &extras.quote {
            Some(quote) => Some(self.quotable(call, &quote.id).await?),
            None => None,
        };
        draft.quoted_status_id = quoted.as_ref().map(|quoted| quoted.id.0.clone());
        for source in target.into_iter().chain(&quoted).filter(|source| source.stays_local()) {
            self.keep_local(call, action, source, &mut draft).await?;
        }
        let mentioned = self.mentioned_profiles(call, &draft.status).await?;
        draft.allowed_mentions = mentioned.iter().map(|person| person.id.clone()).collect();
        prepared.people.mentioned = Some(mentioned);
        prepared.payload =
            crate::stored_json(&draft).map_err(|_| Error::rejected("the write cannot be stored"))?;
        Ok(Prepared { text: Some(draft.status), ..prepared })
    }

    /// `status` as an item. Fails if the status would be hidden from the inbox, since the agent should not
    /// react to such a status either.
    async fn unless_hidden(&self, call: &Call, status: &Status) -> Result<Item> {
        let item = self.one_item(call, status, Place::Inbox).await?;
        if item.withheld.is_some() {
            let cause = "moderators, or this account's own filters or mutes, hide that post; leave it alone";
            return Err(Error::rejected(cause));
        }
        Ok(item)
    }

    async fn quotable(&self, call: &Call, id: &ItemId) -> Result<Status> {
        let quoted = self.status(call, id).await?;
        self.unless_hidden(call, &quoted).await?;
        match quoted.quote_approval.as_ref().map(|may| may.current_user.as_str()) {
            None | Some("automatic" | "manual") => Ok(quoted),
            Some(_) => Err(Error::rejected("that post's author does not let you quote it")),
        }
    }

    /// Makes `draft` local-only, because `source`, which it answers, quotes or edits, is local-only. Fails if
    /// the draft mentions someone on another server, or if the server would send it elsewhere all the same.
    async fn keep_local(
        &self,
        call: &Call,
        action: &Action,
        source: &Status,
        draft: &mut Draft,
    ) -> Result<()> {
        let is_elsewhere = |name: &Name| text::has_host(&name.clone().without_own_host(&self.hosts()));
        if let Some(name) = text::mentions(&draft.status).into_iter().find(is_elsewhere) {
            let cause = format!("that post is for this server only, and {name} is on another");
            return Err(Error::rejected(cause));
        }
        // Two cases need no flag. An edit cannot change whether a status is local-only. And on a server where
        // local-only is a visibility, the reply is sent as direct, so only the local people whom it mentions
        // can read it.
        if source.local_only != Some(true) || !action.kind().is_speech() {
            return Ok(());
        }
        self.read_instance_if_stale(call).await?;
        if self.instance().ignores_local_only {
            let cause = "that post is for this server only, which would send yours to other servers";
            return Err(Error::rejected(cause));
        }
        draft.local_only = Some(true);
        Ok(())
    }

    /// Everyone whom `text` will notify.
    async fn mentioned_profiles(&self, call: &Call, text: &str) -> Result<Vec<ProfileSummary>> {
        let names = text::mentions(text);
        if names.len() > MAX_MENTIONS {
            return Err(Error::rejected(format!("the text mentions more than {MAX_MENTIONS} accounts")));
        }
        let mut people: Vec<ProfileSummary> = Vec::new();
        for name in names {
            match self.look_up(call, name.raw()).await {
                // A local account can be named both with and without its host.
                Ok(account) if people.iter().any(|known| known.id.as_ref() == Some(&account.id)) => {}
                Ok(account) => people.push(self.to_profile(account).into()),
                Err(error) if error.kind != ErrorKind::NotFound => return Err(error),
                // The server does not know this remote account yet, but will look it up when it gets the
                // status, so the account may still be notified.
                Err(_) if name.raw().contains('@') => {
                    people.push(Profile { name, ..Profile::default() }.into())
                }
                Err(_) => {}
            }
        }
        let relations =
            self.relations(call, &Vec::from_iter(people.iter().flat_map(|person| &person.id))).await?;
        for person in people.iter_mut().filter(|person| person.id.is_some()) {
            person.follows_us =
                relations.iter().any(|one| one.id == person.id && one.followed_by == Some(true));
        }
        Ok(people)
    }
}

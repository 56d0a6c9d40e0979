//! Gitea as a [`Platform`].

use std::collections::BTreeMap;

use moltkeeper::platform::{
    Account, Action, Audience, Call, Directness, Error, ErrorKind, FeedQuery, InboxPage, Item, Locator,
    Method, Name, Notice, Operation, Outgoing, Platform, PlatformId, Prepared, Receipt, Replies, Result,
    SecretString, Shape, Spec, Thread, Time, Untrusted, async_trait,
};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::api::{Gitea, Text, User, id, parts, refusal};

/// How many issues one call of `inbox` reads. Each takes three requests.
const ISSUES_PER_CALL: usize = 4;
const PAGE: usize = 50;

/// Gitea keeps one notification for each issue, and changes its time with every comment.
#[derive(Deserialize)]
struct Notification {
    updated_at: Time,
    subject: Subject,
}

#[derive(Deserialize)]
struct Subject {
    url: String,
}

#[derive(Default, Serialize, Deserialize)]
struct Cursor {
    /// Every notification from before this has been read.
    since: Option<Time>,
    /// The notifications from `since` on that have been read: each issue's address, with the time that its
    /// notification had then.
    read: BTreeMap<String, Time>,
}

fn repository(channel: &Option<String>) -> Result<(&str, &str)> {
    channel
        .as_deref()
        .and_then(|name| name.split_once('/'))
        .ok_or_else(|| refusal("`channel` must be owner/repo"))
}

fn is_owner(me: &Name, owner: &str) -> bool {
    me.same_as(&Name::new(owner))
}

fn items(thread: &Thread) -> impl Iterator<Item = &Item> {
    std::iter::once(&thread.post).chain(&thread.replies.items)
}

#[async_trait]
impl Platform for Gitea {
    fn spec(&self) -> Spec {
        let mut spec = Spec::new(PlatformId::from_static("gitea"), Shape::Forum);
        // Gitea cuts a longer title.
        (spec.max_title, spec.max_post, spec.max_reply) = (Some(240), 20_000, 20_000);
        (spec.audiences, spec.has_private_items, spec.edits) =
            (vec![Audience::Public, Audience::Direct], true, true);
        spec.lacks = vec![
            Operation::Like,
            Operation::Follow,
            Operation::ReadProfile,
            Operation::Search,
            Operation::ListChannels,
        ];
        spec.limits.reads_per_minute = 240;
        spec
    }

    fn secrets(&self) -> Vec<SecretString> {
        vec![self.token.clone()]
    }

    async fn account(&self, call: &Call) -> Result<Account> {
        Ok(Account::named(self.get(call, &["user"]).send().await?.json::<User>()?.login))
    }

    async fn health(&self, call: &Call) -> Result<()> {
        self.account(call).await.map(drop)
    }

    async fn feed(&self, call: &Call, query: &FeedQuery) -> Result<Vec<Item>> {
        let (owner, repo) = repository(&query.channel)?;
        let issues = self.issues(call, owner, repo, query.author.as_deref().unwrap_or_default()).await?;
        Ok(issues.into_iter().take(query.limit).collect())
    }

    async fn item(&self, call: &Call, locator: &Locator) -> Result<Item> {
        Ok(self.conversation(call, locator.root()).await?.post)
    }

    async fn replies(&self, call: &Call, locator: &Locator, _want: usize) -> Result<Replies> {
        Ok(self.conversation(call, locator.root()).await?.replies)
    }

    async fn thread(&self, call: &Call, locator: &Locator, _want: usize) -> Result<Thread> {
        self.conversation(call, locator.root()).await
    }

    async fn inbox(&self, call: &Call, cursor: Option<&str>) -> Result<InboxPage> {
        let mut cursor: Cursor = cursor.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default();
        let (me, mut rows, mut notices) = (self.me(call).await?, Vec::<Notification>::new(), Vec::new());
        let mut server_time = None;
        for page in 1..=20 {
            let request = self
                .get(call, &["notifications"])
                .query("all", true)
                .query("limit", PAGE)
                .query("page", page);
            let response =
                request.query("since", cursor.since.unwrap_or_default().to_rfc3339()).send().await?;
            server_time = server_time.or(response.date());
            rows.extend(response.json::<Vec<Notification>>()?);
            if rows.len() < page * PAGE {
                break;
            }
        }
        rows.retain(|row| cursor.read.get(&row.subject.url) != Some(&row.updated_at));
        let later = rows.drain(..rows.len().saturating_sub(ISSUES_PER_CALL)).count();
        for row in rows.into_iter().rev() {
            // Take only the issue's name from the address. The request goes to our own base URL, so that the
            // token is never sent to another host.
            if let [number, "issues" | "pulls", repo, owner, ..] =
                row.subject.url.rsplit('/').collect::<Vec<_>>()[..]
            {
                match self.conversation(call, &id(format!("{owner}~{repo}~{number}"))?).await {
                    Ok(thread) => notices.extend(items(&thread).filter_map(|item| {
                        let is_ours = is_owner(&me, owner) || me.same_as(&thread.post.author);
                        let mut notice = Notice::new(
                            item.clone(),
                            if is_ours { Directness::Comment } else { Directness::Mention },
                        );
                        notice.context = thread.post.title.clone();
                        (is_ours || item.text.mentions(&me)).then_some(notice)
                    })),
                    Err(error) if error.kind == ErrorKind::NotFound => {}
                    Err(error) => return Err(error),
                }
            }
            // Times are in whole seconds, so another comment could still arrive without changing a very
            // recent time. Such a notification is left unread, to be read again.
            if server_time.is_none_or(|now| (now - row.updated_at).num_seconds() > 1) {
                cursor.since = Some(row.updated_at);
                cursor.read.insert(row.subject.url, row.updated_at);
            }
        }
        cursor.read.retain(|_, at| Some(*at) >= cursor.since);
        Ok(InboxPage::new(notices, serde_json::to_string(&cursor).ok(), later > 0))
    }

    fn vet(&self, action: &Action, _account: &Account) -> Result<()> {
        match action {
            _ if action.extras().audience.is_some() => {
                Err(Error::unsupported("audiences; the repository decides"))
            }
            Action::Post { title: None, .. } => Err(refusal("an issue needs a title")),
            Action::Post { url: None, channel, .. } => {
                repository(channel).and(self.spec().check_lengths(action))
            }
            Action::Reply { .. } => self.spec().check_lengths(action),
            Action::Edit { target, .. } | Action::Delete { target, .. } if target.thread.is_some() => {
                self.spec().check_lengths(action)
            }
            _ => {
                Err(Error::unsupported("that; it takes issues, and comments with their edits and deletions"))
            }
        }
    }

    /// Starts a reply to a comment with `@name`. Comments are not nested, so only the name shows whom a reply
    /// answers.
    fn final_text(&self, action: &Action, addressee: Option<&Name>) -> Option<String> {
        let Action::Reply { to: Locator { thread: Some(_), .. }, text, .. } = action else { return None };
        let name = addressee.filter(|name| !Untrusted::new(text).mentions(name))?.bare()?;
        Some(format!("@{name} {text}"))
    }

    async fn prepare(&self, call: &Call, action: &Action) -> Result<Prepared> {
        let (me, mut prepared) = (self.me(call).await?, Prepared::default());
        let elsewhere = || refusal("you write only in your own repositories, or where you were mentioned");
        if let Action::Post { channel, .. } = action {
            let (owner, repo) = repository(channel)?;
            prepared.group = self.group(call, owner, repo).await?;
            return if is_owner(&me, owner) { Ok(prepared) } else { Err(elsewhere()) };
        }
        let target = action.target().ok_or_else(elsewhere)?;
        let thread = self.conversation(call, target.root()).await?;
        let item = items(&thread).find(|item| item.locator == target);
        let author = &item.ok_or_else(|| Error::new(ErrorKind::NotFound, "that comment is gone"))?.author;
        let invited = items(&thread).any(|item| !me.same_as(&item.author) && item.text.mentions(&me));
        match action {
            Action::Reply { .. } if !invited && !is_owner(&me, parts(target.root())?[0]) => {
                return Err(elsewhere());
            }
            Action::Reply { .. } if !me.same_as(author) => {
                prepared.text = self.final_text(action, Some(author))
            }
            // Gitea would let us edit or delete other people's comments in our own repository, so refuse that
            // here.
            _ if !me.same_as(author) => return Err(refusal("that comment is not yours")),
            _ => {}
        }
        (prepared.addressee, prepared.group) = (Some(author.clone()), thread.post.details.group.clone());
        Ok(prepared)
    }

    async fn publish(&self, call: &Call, write: &Outgoing) -> Result<Receipt> {
        let body = json!({ "title": write.action.title(), "body": write.text() });
        if let Action::Post { channel, .. } = &write.action {
            let (owner, repo) = repository(channel)?;
            let made: Text = self
                .request(call, Method::POST, &["repos", owner, repo, "issues"])
                .json(&body)
                .send()
                .await?
                .json()?;
            return Ok(Receipt::published(made.issue(owner, repo, &None)?.locator));
        }
        let target = write.action.target().ok_or_else(|| Error::unsupported("that"))?;
        let [owner, repo, number] = parts(target.root())?;
        let comment =
            ["repos", owner, repo, "issues", "comments", target.id.as_str().trim_start_matches('c')];
        let request = match write.action {
            Action::Reply { .. } => {
                self.request(call, Method::POST, &["repos", owner, repo, "issues", number, "comments"])
            }
            Action::Edit { .. } => self.request(call, Method::PATCH, &comment),
            _ => self.request(call, Method::DELETE, &comment),
        };
        match request.json(&body).send().await?.json::<Option<Text>>()? {
            Some(made) if write.action.kind().is_speech() => {
                Ok(Receipt::published(made.comment(target.root(), &None)?.locator))
            }
            _ => Ok(Receipt::default()),
        }
    }

    async fn find(&self, call: &Call, write: &Outgoing) -> Result<Option<Receipt>> {
        let me = self.me(call).await?;
        if let Action::Post { channel, .. } = &write.action {
            let (owner, repo) = repository(channel)?;
            let ours = self.issues(call, owner, repo, me.raw()).await?;
            return write.settle_among(&ours, ours.len() < PAGE);
        }
        let target = write.action.target().ok_or_else(|| Error::unsupported("that"))?;
        let comments = self.replies(call, &target, 0).await?.items;
        let current = comments.iter().find(|comment| comment.locator == target);
        match write.action {
            Action::Reply { .. } => {
                write.settle_among(comments.iter().filter(|one| me.same_as(&one.author)), true)
            }
            Action::Edit { .. } => {
                Ok(current.filter(|one| one.text.raw().trim() == write.text()).map(|_| Receipt::default()))
            }
            _ => Ok(current.is_none().then(Receipt::default)),
        }
    }
}

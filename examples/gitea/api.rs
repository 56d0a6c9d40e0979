//! Gitea's routes, and its issues and comments as items.
//!
//! Gitea numbers each repository's issues from 1, and comments apart from them. So an issue's id is
//! `owner~repo~number`, and a comment's is `c` and its number.

use moltkeeper::platform::{
    Audience, BaseUrl, Call, Error, ErrorKind, Item, ItemId, Locator, Method, Name, Replies, Request, Result,
    SecretString, Thread, Time, Untrusted,
};
use serde::Deserialize;

pub(crate) struct Gitea {
    pub(crate) base: BaseUrl,
    pub(crate) token: SecretString,
}

#[derive(Deserialize)]
pub(crate) struct User {
    pub(crate) login: Name,
}

/// An issue or a comment.
#[derive(Deserialize)]
pub(crate) struct Text {
    id: u64,
    number: Option<u64>,
    user: User,
    title: Option<Untrusted>,
    body: Untrusted,
    created_at: Time,
    comments: Option<u64>,
}

#[derive(Deserialize)]
struct Repository {
    private: bool,
    internal: bool,
}

pub(crate) fn refusal(cause: &str) -> Error {
    Error::new(ErrorKind::Rejected, cause)
}

pub(crate) fn id(text: String) -> Result<ItemId> {
    text.parse().map_err(|_| refusal("that is not the name of a repository"))
}

/// The owner, the repository and the number of `issue`.
pub(crate) fn parts(issue: &ItemId) -> Result<[&str; 3]> {
    let parts: Vec<&str> = issue.as_str().split('~').collect();
    parts.try_into().map_err(|_| refusal("an issue is named as owner~repo~number"))
}

impl Text {
    pub(crate) fn issue(self, owner: &str, repo: &str, group: &Option<ItemId>) -> Result<Item> {
        let locator = Locator::top(id(format!("{owner}~{repo}~{}", self.number.unwrap_or_default()))?);
        Ok(self.at(locator, group))
    }

    pub(crate) fn comment(self, issue: &ItemId, group: &Option<ItemId>) -> Result<Item> {
        let locator = Locator::under(issue.clone(), id(format!("c{}", self.id))?);
        Ok(self.at(locator, group))
    }

    fn at(self, locator: Locator, group: &Option<ItemId>) -> Item {
        let mut item = Item::new(locator, self.user.login, self.body);
        (item.title, item.created_at, item.parent) =
            (self.title, Some(self.created_at), item.locator.thread.clone());
        (item.replies, item.details.group) = (self.comments.unwrap_or_default(), group.clone());
        item.details.audience = if group.is_some() { Audience::Direct } else { Audience::Public };
        item
    }
}

impl Gitea {
    pub(crate) fn request(&self, call: &Call, method: Method, path: &[&str]) -> Request {
        call.request(method, &self.base, &[&["api", "v1"], path].concat()).bearer(&self.token)
    }

    pub(crate) fn get(&self, call: &Call, path: &[&str]) -> Request {
        self.request(call, Method::GET, path)
    }

    pub(crate) async fn me(&self, call: &Call) -> Result<Name> {
        match &call.account().name {
            Some(name) => Ok(name.clone()),
            None => Ok(self.get(call, &["user"]).send().await?.json::<User>()?.login),
        }
    }

    /// The id of the closed group for a repository that is not public, and otherwise `None`. moltkeeper keeps
    /// what is said in a group from being repeated outside it.
    pub(crate) async fn group(&self, call: &Call, owner: &str, repo: &str) -> Result<Option<ItemId>> {
        let Repository { private, internal } =
            self.get(call, &["repos", owner, repo]).send().await?.json()?;
        (private || internal).then(|| id(format!("{owner}~{repo}").to_lowercase())).transpose()
    }

    /// The newest 50 issues of a repository, or of those that `author` opened there.
    pub(crate) async fn issues(
        &self,
        call: &Call,
        owner: &str,
        repo: &str,
        author: &str,
    ) -> Result<Vec<Item>> {
        let group = &self.group(call, owner, repo).await?;
        let request =
            self.get(call, &["repos", owner, repo, "issues"]).query("state", "all").query("limit", 50);
        let issues: Vec<Text> =
            request.query("type", "issues").query("created_by", author).send().await?.json()?;
        issues.into_iter().map(|issue| issue.issue(owner, repo, group)).collect()
    }

    /// An issue with all its comments, which Gitea gives in one answer.
    pub(crate) async fn conversation(&self, call: &Call, issue: &ItemId) -> Result<Thread> {
        let [owner, repo, number] = parts(issue)?;
        let group = &self.group(call, owner, repo).await?;
        let post: Text = self.get(call, &["repos", owner, repo, "issues", number]).send().await?.json()?;
        let comments = self.get(call, &["repos", owner, repo, "issues", number, "comments"]).send().await?;
        let comments = comments.json::<Vec<Text>>()?.into_iter().map(|comment| comment.comment(issue, group));
        Ok(Thread::new(
            post.issue(owner, repo, group)?,
            Replies::new(comments.collect::<Result<_>>()?, false),
        ))
    }
}

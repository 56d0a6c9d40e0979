//! A complete platform: the client of a small site where notes answer other notes.

use moltkeeper::platform::{
    Account, Action, BaseUrl, Call, Directness, Error, FeedQuery, InboxPage, Item, ItemId, Locator, Name,
    Notice, Outgoing, Platform, PlatformId, Receipt, Replies, Request, Result, SecretString, Shape, Spec,
    Time, Untrusted, async_trait,
};
use serde::Deserialize;
use serde_json::json;

pub(crate) struct Corkboard {
    pub(crate) base: BaseUrl,
    pub(crate) key: SecretString,
}

/// A note as the site sends it. The types `Name` and `Untrusted` make sure that the site's words are shown to
/// the model as someone else's.
#[derive(Deserialize)]
struct Note {
    id: ItemId,
    answers: Option<ItemId>,
    author: Name,
    text: Untrusted,
    at: Time,
}

impl From<Note> for Item {
    fn from(note: Note) -> Self {
        let mut item = Self::new(Locator::top(note.id), note.author, note.text);
        (item.parent, item.created_at) = (note.answers, Some(note.at));
        item
    }
}

impl Corkboard {
    /// Starts a request through `call`, so that moltkeeper applies its rate limits, timeout and circuit
    /// breaker.
    fn get(&self, call: &Call, path: &[&str]) -> Request {
        call.get(&self.base, path).bearer(&self.key)
    }
}

async fn notes(request: Request) -> Result<Vec<Item>> {
    Ok(request.send().await?.json::<Vec<Note>>()?.into_iter().map(Item::from).collect())
}

#[async_trait]
impl Platform for Corkboard {
    fn spec(&self) -> Spec {
        let mut spec = Spec::new(PlatformId::from_static("corkboard"), Shape::Microblog);
        (spec.max_post, spec.max_reply) = (280, 280);
        spec
    }

    fn secrets(&self) -> Vec<SecretString> {
        vec![self.key.clone()]
    }

    async fn account(&self, call: &Call) -> Result<Account> {
        self.get(call, &["me"]).send().await?.json().map(Account::named)
    }

    async fn feed(&self, call: &Call, query: &FeedQuery) -> Result<Vec<Item>> {
        notes(self.get(call, &["notes"]).query("limit", query.limit)).await
    }

    async fn item(&self, call: &Call, at: &Locator) -> Result<Item> {
        self.get(call, &["notes", at.id.as_str()]).send().await?.json::<Note>().map(Item::from)
    }

    async fn replies(&self, call: &Call, at: &Locator, _want: usize) -> Result<Replies> {
        Ok(Replies::new(notes(self.get(call, &["notes", at.id.as_str(), "answers"])).await?, false))
    }

    async fn inbox(&self, call: &Call, cursor: Option<&str>) -> Result<InboxPage> {
        let answers = notes(self.get(call, &["me", "answers"]).query("after", cursor.unwrap_or("0"))).await?;
        let cursor = answers.last().map(|last| last.locator.id.to_string());
        let notices = answers.into_iter().map(|item| Notice::new(item, Directness::Reply)).collect();
        Ok(InboxPage::new(notices, cursor, false))
    }

    fn vet(&self, action: &Action, _account: &Account) -> Result<()> {
        match action {
            Action::Post { channel: None, url: None, .. } | Action::Reply { .. } => {
                self.spec().check_lengths(action)
            }
            _ => Err(Error::unsupported("anything but plain notes and answers")),
        }
    }

    async fn publish(&self, call: &Call, write: &Outgoing) -> Result<Receipt> {
        let body = json!({"text": write.action.text(), "answers": write.action.target()});
        let request = call.post(&self.base, &["notes"]).bearer(&self.key).json(&body);
        Ok(Receipt::published(Locator::top(request.send().await?.json::<Note>()?.id)))
    }

    /// The site lists all of our notes, so one that is not among them was not stored.
    async fn find(&self, call: &Call, write: &Outgoing) -> Result<Option<Receipt>> {
        let parent = write.action.target().map(|to| to.id);
        let ours = notes(self.get(call, &["me", "notes"])).await?;
        write.settle_among(ours.iter().filter(|note| note.parent == parent), true)
    }
}

//! Checks whether, while a reply waited to be sent, another program using our account answered the same item.

use moltkeeper_actors::journal::{self, Entry};
use moltkeeper_actors::{Failure, PlatformHandle, Result, Tx};
use moltkeeper_platforms::{Account, Action, FeedQuery, Item, Locator, Ref, Shape, Visibility};

use super::target::{self, COMMENTS_SEARCHED};
use crate::app::WithApp;
use crate::inbox::items;
use crate::people::detect::mentions;

const MESSAGES_SEARCHED: usize = 100;

/// Refuses `entry` if it would be a second answer. If the platform cannot be asked, that is an error only
/// during an outage; after any other failure the reply passes.
pub(crate) async fn check(platform: &PlatformHandle, entry: &Entry) -> Result<()> {
    let Action::Reply { to, .. } = &entry.action else { return Ok(()) };
    let cares = platform.conduct().one_reply_per_comment && platform.inbox_policy().close_answered_elsewhere;
    // If an earlier request for this entry may have arrived, an answer on the platform could be this very
    // reply, so the check is skipped.
    if !cares || entry.again || entry.in_doubt || !entry.parts.is_empty() {
        return Ok(());
    }
    let (on, item) = (platform.clone(), to.clone());
    let takes_many =
        move |tx: &Tx| Ok(journal::is_ours(tx, on.id(), &item.id)? || is_conversation(tx, &on, &item)?);
    if platform.state().read(takes_many).await? {
        return Ok(());
    }
    let answers = match our_answers(platform, entry, to).await {
        Err(failure) if !failure.is_outage() => return Ok(()),
        answers => answers?,
    };
    let elsewhere = platform.read_store(move |tx, on| {
        for answer in answers {
            if !journal::is_ours(tx, on, &answer.id)? {
                return Ok(Some(Ref::new(on, &answer)));
            }
        }
        Ok(None)
    });
    let Some(answer) = elsewhere.await? else { return Ok(()) };
    let cause = format!(
        "another client has answered that item with {answer}, so this would be a second answer. Nothing was sent"
    );
    Err(Failure::conduct(cause))
}

/// Whether `item` is a top-level forum post that was not addressed to us. Such a post is a whole
/// conversation, so we may comment on it more than once.
pub(crate) fn is_conversation(tx: &Tx, platform: &PlatformHandle, item: &Locator) -> Result<bool> {
    Ok(platform.spec().shape == Shape::Forum
        && item.thread.is_none()
        && !items::addressed_us(tx, platform.id(), &item.id)?)
}

/// What our account has written in answer to `to`, from whatever client.
async fn our_answers(platform: &PlatformHandle, entry: &Entry, to: &Locator) -> Result<Vec<Locator>> {
    let account = platform.account().await?;
    if platform.spec().shape == Shape::Stream {
        return answers_in_room(platform, entry, to, &account).await;
    }
    let replies =
        platform.read(|client, call| async move { client.replies(&call, to, COMMENTS_SEARCHED).await });
    let is_answer = |reply: &Item| {
        reply.parent.as_ref() == Some(&to.id)
            && reply.visibility == Visibility::Published
            && account.wrote(reply)
    };
    Ok(replies.await?.items.into_iter().filter(is_answer).map(|reply| reply.locator).collect())
}

/// Our answers to `to` in a chat room. A message of ours counts as one if it names the author of `to`, and
/// comes before that author's next message to us.
async fn answers_in_room(
    platform: &PlatformHandle,
    entry: &Entry,
    to: &Locator,
    account: &Account,
) -> Result<Vec<Locator>> {
    let Some(asked) = target::words(platform, &entry.action).await? else { return Ok(Vec::new()) };
    let mut query = FeedQuery::newest(MESSAGES_SEARCHED);
    query.after = Some(to.id.clone());
    let later = platform.read(|client, call| async move { client.feed(&call, &query).await }).await?;
    let named = |message: &Item| mentions(message.text.raw()).into_iter().map(|mention| mention.name);
    let asks_anew = |message: &Item| {
        message.author.same_as(&asked.author) && named(message).any(|name| account.is(&name))
    };
    let is_answer =
        |message: &Item| account.wrote(message) && named(message).any(|name| name.same_as(&asked.author));
    let before_their_next = later.into_iter().take_while(|message| !asks_anew(message));
    Ok(before_their_next.filter(is_answer).map(|message| message.locator).collect())
}

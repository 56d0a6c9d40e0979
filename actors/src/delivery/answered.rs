//! Whether another client has answered the item of a reply while that reply waited.

use moltkeeper_platforms::{Account, Action, FeedQuery, Item, Locator, Ref, Shape, Visibility};

use super::reach::COMMENTS_SEARCHED;
use crate::journal::{self, Entry};
use crate::records::inbox;
use crate::rules::people::mentions;
use crate::{Failure, FailureKind, PlatformHandle, Result};

const MESSAGES_SEARCHED: usize = 100;

/// Refuses `entry` if it would be a second answer. Fails with the platform's failure only during an outage.
pub(super) async fn check(platform: &PlatformHandle, entry: &Entry) -> Result<()> {
    let Action::Reply { to, .. } = &entry.action else { return Ok(()) };
    let cares = platform.conduct().one_reply_per_comment && platform.inbox_policy().close_answered_elsewhere;
    // Once a request of its own may have arrived, an answer out there may be this one.
    if !cares || entry.again || entry.in_doubt || !entry.parts.is_empty() {
        return Ok(());
    }
    let (on, id) = (platform.id().clone(), to.id.clone());
    let stored = platform
        .state()
        .read(move |tx| Ok((inbox::addressed_us(tx, &on, &id)?, journal::is_ours(tx, &on, &id)?)));
    let (was_said_to_us, is_ours) = stored.await?;
    // A forum post is a whole conversation and may get more than one comment, unless it was said to us.
    if is_ours || (platform.spec().shape == Shape::Forum && to.thread.is_none() && !was_said_to_us) {
        return Ok(());
    }
    let answers = match our_answers(platform, entry, to).await {
        Err(failure) if !failure.is_outage() => return Ok(()),
        answers => answers?,
    };
    let on = platform.id().clone();
    let elsewhere = platform.state().read(move |tx| {
        for answer in answers {
            if !journal::is_ours(tx, &on, &answer.id)? {
                return Ok(Some(Ref::new(&on, &answer)));
            }
        }
        Ok(None)
    });
    let Some(answer) = elsewhere.await? else { return Ok(()) };
    let cause = format!(
        "another client has answered that item with {answer}, so this would be a second answer. Nothing was sent"
    );
    Err(Failure::new(FailureKind::Conduct, cause))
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

/// In a room, a message of ours answers what each person whom it names last said to us.
async fn answers_in_room(
    platform: &PlatformHandle,
    entry: &Entry,
    to: &Locator,
    account: &Account,
) -> Result<Vec<Locator>> {
    let Some(asked) = super::preview::find(platform, &entry.action).await? else { return Ok(Vec::new()) };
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

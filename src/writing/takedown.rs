//! The operator's deletion of one of our items. It is journalled and sent like any other write, but the mode,
//! pauses and other limits on the agent do not stop it.

use moltkeeper_actors::delivery::{self, WriteReport, settle};
use moltkeeper_actors::journal::{is_ours, last_repost};
use moltkeeper_actors::{Failure, FailureKind, PlatformHandle, Platforms, Result, Tx};
use moltkeeper_platforms::{Action, ErrorKind, Locator, PlatformId, Ref, Remark, Untrusted};

use crate::checks::target;
use crate::memory::our_texts;
use crate::shown::naming;

/// Whether `platform` has a way to delete `item`. Makes no request.
pub(crate) async fn can_delete(platform: &PlatformHandle, item: &Locator) -> bool {
    let vetted = platform.vet(&Action::delete(item.clone())).await;
    !vetted.is_err_and(|refusal| refusal.is(ErrorKind::Unsupported))
}

/// The item that `name` names. Like the take-down itself, the lookup is made even if the platform's circuit
/// breaker is open.
pub(crate) async fn item_to_take_down(platforms: &Platforms, name: &str) -> Result<Ref> {
    naming::find_item(&platforms.for_takedown(), "item", name).await
}

/// Deletes our `item` with the rest of its chain, and has its text refused from now on. Copies of it that are
/// still in the outbox are not sent. Of someone else's item, it removes our repost.
///
/// Returns a report on each deletion. There is none for a part that we had deleted before.
pub(super) async fn take_down(
    platforms: &Platforms,
    item: &Ref,
    reason: Option<String>,
) -> Result<Vec<WriteReport>> {
    let platforms = platforms.for_takedown();
    let (platform, action) = (platforms.get(item.platform.as_str())?, Action::delete(item.locator.clone()));
    if !can_delete(&platform, &item.locator).await {
        let cause = format!(
            "{} has no way to delete that, so it stays public and nothing was sent. Only those who run the platform can remove it",
            platform.id()
        );
        return Err(Failure::new(FailureKind::Platform(ErrorKind::Unsupported), cause));
    }
    platform.require_credentials()?;
    platform.vet(&action).await?;
    let place = item.locator.clone();
    let known =
        platform.read_store(move |tx, on| Ok((is_ours(tx, on, &place.id)?, last_repost(tx, on, &place)?)));
    let (is_ours, repost) = known.await?;
    if !is_ours && repost.is_some() {
        return delivery::take_down_repost(&platform, item.locator.clone(), reason).await;
    }
    if !is_ours {
        // The item may come from a write whose answer was lost, so look for such writes first. A failure is
        // ignored, because it must not prevent the take-down.
        drop(settle(&platform).await);
    }
    let words = own_words(&platform, &action).await?;
    delivery::take_down(&platform, item.locator.clone(), reason, words, stored_words).await
}

fn stored_words(tx: &Tx, platform: &PlatformId, item: &Locator) -> Result<Option<Untrusted>> {
    Ok(our_texts::find(tx, platform, &item.id)?.map(|past| Untrusted::new(past.body())))
}

/// The words of the item that `action` deletes, if they can be had. Refuses someone else's item,
/// and one that does not exist, whose deletion some platforms would confirm all the same.
async fn own_words(platform: &PlatformHandle, action: &Action) -> Result<Option<String>> {
    let mut found = target::words(platform, action).await;
    if found.as_ref().is_ok_and(|target| target.as_ref().is_some_and(|target| !target.ours)) {
        // The item may seem to be someone else's only because we have not learned our own name yet. Fetch
        // that, and look again.
        let knows_our_name = platform.account().await?.name.is_some();
        found = target::words(platform, action).await;
        if let Ok(Some(Remark { ours: false, author, .. })) = &found
            && knows_our_name
        {
            let cause = format!(
                "that item is by {author}, not by the agent, so nothing was sent. For a comment of the \
                 agent's under it, give the ref that `moltkeeper said` shows"
            );
            return Err(Failure::not_allowed(cause));
        }
    }
    let target = match found {
        Err(failure) if failure.is(ErrorKind::NotFound) => {
            let cause =
                format!("{} has no such item, so nothing was sent. Check its ref or address", platform.id());
            return Err(Failure::new(failure.kind, cause));
        }
        // Any other failure is ignored, because it must not prevent the take-down.
        found => found.unwrap_or_default(),
    };
    Ok(target
        .map(|Remark { title, text, .. }| title.filter(|_| text.is_blank()).unwrap_or(text).raw().to_owned()))
}

//! The operator's deletion of one of our items. It takes the one road, past whatever holds the agent back.

use moltkeeper_platforms::{Action, ErrorKind, Locator, Ref};

use super::vetting::require_credentials;
use super::{WriteReport, acknowledge, listen, preview, settle};
use crate::handles::sender::{Task, Trigger};
use crate::journal::{Stage, Veto, VetoKind, is_ours, withdrawal};
use crate::records::previews::Target;
use crate::{Failure, FailureKind, PlatformHandle, Platforms, Result};

/// What came of a take-down.
#[derive(Debug, Clone)]
pub struct Takedown {
    /// The item that was named.
    pub item: Ref,
    /// The deletion of it and of each other part of its chain. There is none for what we had deleted before.
    pub deletions: Vec<WriteReport>,
}

/// Whether `platform` has a way to delete `item`. Makes no request.
pub async fn can_delete(platform: &PlatformHandle, item: &Locator) -> bool {
    !platform
        .vet(&Action::delete(item.clone()))
        .await
        .is_err_and(|refusal| refusal.is(ErrorKind::Unsupported))
}

/// The item that `name` names. Finding that out passes a circuit as the take-down itself does.
pub async fn item_to_take_down(platforms: &Platforms, name: &str) -> Result<Ref> {
    platforms.for_takedown().find_item("item", name).await
}

/// Deletes the item of ours that `name` names, with the rest of its chain, and has its text refused from now on.
pub async fn take_down(platforms: &Platforms, name: &str, reason: Option<String>) -> Result<Takedown> {
    let (item, platforms) = (item_to_take_down(platforms, name).await?, platforms.for_takedown());
    let (platform, action) = (platforms.get(item.platform.as_str())?, Action::delete(item.locator.clone()));
    if !can_delete(&platform, &item.locator).await {
        let cause = format!(
            "{} has no way to delete that, so it stays public and nothing was sent. Only those who run the platform can remove it",
            platform.id()
        );
        return Err(Failure::new(FailureKind::Platform(ErrorKind::Unsupported), cause));
    }
    require_credentials(&platform)?;
    platform.vet(&action).await?;
    let (on, id) = (platform.id().clone(), item.locator.id.clone());
    if !platform.state().read(move |tx| is_ours(tx, &on, &id)).await? {
        // It may be a write whose answer was lost. A look that fails must not keep the item up.
        drop(settle(&platform).await);
    }
    let veto = Veto::new(VetoKind::TakenDown, reason, own_words(&platform, &action).await?.as_deref());
    let (on, locator) = (platform.clone(), item.locator.clone());
    let ordered = platform
        .state()
        .write(move |tx| withdrawal::take_down(tx, (on.id(), on.account_key()), &locator, veto));
    let mut deletions = Vec::new();
    for entry in ordered.await? {
        let report = listen(&platform, entry, Task::Send(Trigger::New)).await?;
        if matches!(report.entry.stage, Stage::NotSent { .. }) {
            // The operator hears of this refusal at once, so it needs no alarm.
            acknowledge(platform.state(), report.entry.id).await?;
        }
        deletions.push(report);
    }
    Ok(Takedown { item, deletions })
}

/// The words of the item that `action` deletes, if they can be had. Refuses someone else's item,
/// and one that does not exist, whose deletion some platforms would confirm all the same.
async fn own_words(platform: &PlatformHandle, action: &Action) -> Result<Option<String>> {
    let mut found = preview::find(platform, action).await;
    if found.as_ref().is_ok_and(|target| target.as_ref().is_some_and(|target| !target.ours)) {
        // It may only be that our own name has not been learned yet.
        let knows_our_name = platform.account().await?.name.is_some();
        found = preview::find(platform, action).await;
        if let Ok(Some(Target { ours: false, author, .. })) = &found
            && knows_our_name
        {
            let cause = format!(
                "that item is by {author}, not by the agent, so nothing was sent. For a comment of the \
                 agent's under it, give the ref that `moltkeeper said` shows"
            );
            return Err(Failure::new(FailureKind::NotAllowed, cause));
        }
    }
    let target = match found {
        Err(failure) if failure.is(ErrorKind::NotFound) => {
            let cause =
                format!("{} has no such item, so nothing was sent. Check its ref or address", platform.id());
            return Err(Failure::new(failure.kind, cause));
        }
        // A look that fails must not keep the item up.
        found => found.unwrap_or_default(),
    };
    Ok(target
        .map(|Target { title, text, .. }| title.filter(|_| text.is_blank()).unwrap_or(text).raw().to_owned()))
}

//! `engage_inbox`.

use futures::future::join_all;
use moltkeeper_actors::records::inbox::{INBOX, close};
use moltkeeper_actors::{Ctx, Effect, PlatformHandle, Result, Tool};
use moltkeeper_platforms::Ref;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::engagement::inbox;
use crate::render::page::TextPage;

const TEXT_CHARS: usize = 800;
/// One platform that hangs must not hold up what the others have to say for long.
const FETCH_TIME: std::time::Duration = std::time::Duration::from_secs(15);

pub(super) fn tools() -> Vec<Tool> {
    let description = "Replies and mentions from all platforms, most pressing first. An item stays until you engage_reply to its ref or dismiss it.";
    vec![Tool::new("engage_inbox", Effect::FetchesRemote, description, run).idempotent()]
}

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    platform: Option<String>,
    #[schemars(range(min = 1, max = 50))]
    limit: Option<usize>,
    offset: Option<usize>,
    /// Refs that need no answer
    #[schemars(with = "Option<Vec<String>>")]
    dismiss: Option<Vec<Ref>>,
    dismiss_older_than_days: Option<u32>,
}

async fn run(
    ctx: Ctx,
    Arguments { platform, limit, offset, dismiss, dismiss_older_than_days }: Arguments,
) -> Result<String> {
    let links = ctx.within(FETCH_TIME).platforms_named(platform.as_deref())?;
    if dismiss.is_some() || dismiss_older_than_days.is_some() {
        return dismiss_items(&ctx, &links, dismiss.unwrap_or_default(), dismiss_older_than_days).await;
    }
    let refreshed = join_all(links.iter().map(inbox::refresh)).await;
    let mut items = inbox::ranked(&ctx).await?;
    items.retain(|waiting| links.iter().any(|link| *link.id() == waiting.platform));
    let (items, nameless): (Vec<_>, Vec<_>) =
        items.into_iter().partition(|waiting| waiting.item.author.is_some());
    let asked = links
        .iter()
        .zip(&refreshed)
        .filter(|(link, outcome)| outcome.is_err() || link.spec().missing_setting.is_none());
    if let (true, Some(failure)) = (
        items.is_empty(),
        asked
            .map(|(_, outcome)| outcome.as_ref().err())
            .collect::<Option<Vec<_>>>()
            .and_then(|all| all.first().copied()),
    ) {
        return Err(failure.clone());
    }

    let (mut page, offset) = (TextPage::new(), offset.unwrap_or_default());
    page.line(format!("Inbox: {} waiting", items.len() + nameless.len()));
    let lines = items
        .iter()
        .skip(offset)
        .take(limit.unwrap_or(10))
        .map(|waiting| waiting.render(TEXT_CHARS, ctx.now()));
    let next = offset.saturating_add(page.items(lines));
    if next < items.len() {
        page.line(format!(
            "{} more: offset={next}, or answer or dismiss these and call again.",
            items.len() - next
        ));
    }
    if !nameless.is_empty() {
        page.line(format!("{} not shown until their authors are looked up; call again.", nameless.len()));
    }
    for (link, outcome) in links.iter().zip(refreshed) {
        match outcome {
            Ok(true) => page.line(format!("{} has more to fetch; call again.", link.id())),
            Ok(false) => {}
            Err(failure) => page.line(format!("Not checked: {}", failure.describe(ctx.now()))),
        }
    }
    Ok(page.finish())
}

async fn dismiss_items(
    ctx: &Ctx,
    links: &[PlatformHandle],
    refs: Vec<Ref>,
    older_than_days: Option<u32>,
) -> Result<String> {
    let platforms: Vec<_> = links.iter().map(|link| link.id().clone()).collect();
    let dismissed = ctx.state().write(move |tx| {
        let (mut chosen, mut unknown) = (Vec::new(), Vec::new());
        for item in refs {
            let key = (item.platform.clone(), item.locator.id.clone());
            if tx.get(&INBOX, &key)?.is_some() { chosen.push(key) } else { unknown.push(item.to_string()) }
        }
        for row in tx.scan(&INBOX, &()) {
            let (key, item) = row?;
            let old = older_than_days.is_some_and(|days| (tx.now() - item.at).num_days() >= days.into());
            chosen.extend((old && platforms.contains(&key.0)).then_some(key));
        }
        let mut count = 0;
        for (platform, id) in &chosen {
            count += usize::from(close(tx, platform, id)?.is_some());
        }
        let unknown = if unknown.is_empty() {
            String::new()
        } else {
            format!(" Not in the inbox: {}.", unknown.join(", "))
        };
        Ok(format!("Dismissed {count}; {} still waiting.{unknown}", tx.scan(&INBOX, &()).count()))
    });
    dismissed.await
}

//! The preview of a link, for a platform such as Bluesky that shows one only if the post brings it along.
//!
//! The sender asks for a card just before a write leaves. The page is fetched, `open_graph` reads what it says
//! of itself, and those words pass the checks on any text that we publish, since they appear under our name.
//! Whatever fails, the write still goes: without the picture, or without the card.

mod open_graph;

use async_trait::async_trait;
use moltkeeper_actors::journal::HoldReason;
use moltkeeper_actors::{Erasure, Failure, Feature, PlatformHandle, Result, Tx, delivery};
use moltkeeper_platforms::{Image, LinkCard, Untrusted, strip_invisible};

use self::open_graph::OpenGraph;
use crate::app::WithApp;
use crate::outbound::Target;
use crate::outbound::linked::Visit;
use crate::privacy::egress;
use crate::privacy::readers::Readers;
use crate::writing::images;

/// How much of a page is read. Its tags are in the head, though some sites put long scripts before them.
const PAGE_BYTES: usize = 1 << 20;
const PICTURE_BYTES: usize = 5 << 20;
/// A larger picture is not decoded, because a small file can claim hundreds of megabytes of pixels.
const PICTURE_PIXELS: u64 = 13_000_000;
/// Enough for the usual 1200 by 630.
const THUMBNAIL_PIXELS: u64 = 800_000;
const TITLE_CHARS: usize = 200;
const DESCRIPTION_CHARS: usize = 300;
/// The words are checked up to this length before they are cut, so that no cut hides part of a key.
const CHECKED_CHARS: usize = 2_000;

pub(crate) struct LinkCards;

#[async_trait]
impl Feature for LinkCards {
    /// This feature stores nothing, so there is nothing to erase.
    fn forget(&self, _: &mut Tx, _: &mut Erasure) -> Result<()> {
        Ok(())
    }

    async fn link_card(&self, platform: &PlatformHandle, link: &str) -> Result<Option<LinkCard>> {
        let target =
            Target::parse("link", link).map_err(|_| Failure::not_found("it is no plain web address"))?;
        let visit = Visit::to(platform, &target);
        let (address, page) = visit.get(target, "text/html, application/xhtml+xml", PAGE_BYTES).await?;
        let OpenGraph { title, description, image } = OpenGraph::of(&page.content_type, &page.bytes);
        let mut card = LinkCard::default();
        (card.url, card.title, card.description) =
            (link.to_owned(), one_line(&title), one_line(&description));
        if card.title.is_blank() {
            return Err(Failure::not_found("its page has no Open Graph title"));
        }
        // The reason is not passed on, because it would advise the agent to change words that are not its own.
        check_words(platform, &card)
            .await
            .map_err(|_| Failure::not_found("its page's words did not pass the checks"))?;
        card.title = card.title.shortened(TITLE_CHARS);
        card.description = card.description.shortened(DESCRIPTION_CHARS);
        if let Some(image) = image.and_then(|image| address.join(image.raw())) {
            card.picture = picture(platform, &visit, image).await;
        }
        Ok(Some(card))
    }
}

fn one_line(text: &Untrusted) -> Untrusted {
    let start = text.shortened(CHECKED_CHARS);
    Untrusted::new(strip_invisible(start.raw()).split_whitespace().collect::<Vec<_>>().join(" "))
}

/// Refuses words that the agent could not have published itself, and words that give orders to other agents.
async fn check_words(platform: &PlatformHandle, card: &LinkCard) -> Result<()> {
    if card.title.looks_like_injection() || card.description.looks_like_injection() {
        return Err(Failure::not_found("it looks like a prompt injection"));
    }
    let (title, description) = (card.title.raw(), card.description.raw());
    egress::check(platform.platforms(), &[("title", title), ("description", description)], Readers::Anyone)
        .await?;
    // A key can be split between the two.
    platform.vault().check_outbound(&[("card", &format!("{title}{description}"))])?;
    for post in card.as_posts() {
        delivery::check_with_features(platform, &post, &post).await?;
    }
    Ok(())
}

/// The picture at `address`, converted as the agent's own are, so that only its pixels are published.
async fn picture(platform: &PlatformHandle, visit: &Visit<'_>, address: Target) -> Option<(Image, Vec<u8>)> {
    // An operator who approves every picture has not seen this one.
    let limits = platform.spec().images.filter(|_| !platform.app().holds().contains(&HoldReason::Image))?;
    let (_, file) = visit.get(address, "image/jpeg, image/png, image/webp", PICTURE_BYTES + 1).await.ok()?;
    if file.bytes.len() > PICTURE_BYTES || moltkeeper_images::pixels_in(&file.bytes).ok()? > PICTURE_PIXELS {
        return None;
    }
    let pixels = limits.pixels.min(THUMBNAIL_PIXELS);
    let fitted = images::in_turn(move || moltkeeper_images::fit(&file.bytes, limits.bytes, pixels));
    let picture = tokio::time::timeout(platform.time_left(), fitted).await.ok()??.ok()?;
    Some(images::described(picture, String::new()))
}

//! The pictures, link card and quoted post that a post carries.

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_with::apply;

use super::wire::{Actor, Label, Post, PostRecord};
use crate::lenient::{List, Text, decode, or_none};
use crate::{Attachment, ItemId, Untrusted};

#[apply(Option => #[serde(default, deserialize_with = "or_none")])]
#[derive(Deserialize)]
struct Media {
    #[serde(alias = "items")]
    images: Option<List<Described>>,
    video: Option<Box<RawValue>>,
    alt: Option<Text>,
    external: Option<Card>,
}

#[apply(Option => #[serde(default, deserialize_with = "or_none")])]
#[derive(Deserialize)]
struct Described {
    alt: Option<Text>,
}

#[apply(Option => #[serde(default, deserialize_with = "or_none")])]
#[derive(Deserialize)]
struct Card {
    uri: Text,
    title: Option<Text>,
    description: Option<Text>,
}

/// The outer level of an embed. When a post has both a quote and media, each is nested one level deeper than
/// it would be alone, under `record` and `media`.
#[apply(Option => #[serde(default, deserialize_with = "or_none")])]
#[derive(Deserialize)]
struct Wrapper {
    media: Option<Media>,
    record: Option<Box<RawValue>>,
}

/// A quoted post. The quoting record holds only a reference to it. The AppView's version adds the other
/// fields, unless the quoted post is deleted, blocked or detached by its author.
#[apply(Option => #[serde(default, deserialize_with = "or_none")])]
#[derive(Deserialize)]
struct Quoted {
    uri: ItemId,
    author: Option<Actor>,
    value: Option<PostRecord>,
    labels: Option<List<Label>>,
}

fn words(text: Option<Text>) -> Untrusted {
    text.unwrap_or_default().untrusted()
}

/// The pictures, video and link card in a record's `embed`.
pub(super) fn media(embed: &RawValue) -> Vec<Attachment> {
    let media = decode::<Wrapper>(embed).and_then(|wrapper| wrapper.media).or_else(|| decode(embed));
    let Some(Media { images, video, alt, external }) = media else { return Vec::new() };
    let images = images.into_iter().flat_map(|list| list.items);
    let card = external.map(|card| Attachment::Card {
        url: card.uri.untrusted(),
        title: words(card.title),
        description: words(card.description),
    });
    let video = video.map(|_| Attachment::Video(words(alt)));
    images.map(|image| Attachment::Image(words(image.alt))).chain(video).chain(card).collect()
}

/// The post that `embed` quotes. `embed` may come from a stored record or from the AppView's view of a post.
/// Only in the second case can the result have its content (`Post::record`).
pub(super) fn quoted(embed: &RawValue) -> Option<Post> {
    let outer = decode::<Wrapper>(embed)?.record?;
    let Quoted { uri, author, value, labels } =
        decode(&outer).or_else(|| decode(&decode::<Wrapper>(&outer)?.record?))?;
    Some(Post {
        uri,
        author,
        record: value,
        labels,
        cid: None,
        indexed_at: None,
        like_count: None,
        reply_count: None,
        repost_count: None,
        viewer: None,
        embed: None,
        threadgate: None,
        reason: None,
    })
}

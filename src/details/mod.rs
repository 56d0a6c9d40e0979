//! An item's parent, attachments and labels as results hold them. The fields are part of the public API.
//!
//! `text` words them, and `quotations` takes a forgotten person out of stored ones.

pub(crate) mod quotations;
pub(crate) mod text;

use moltkeeper_platforms::{Attachment, Audience, Details, Excerpt, Name, PlatformId, Ref, Untrusted};
use serde::Serialize;

use crate::people::blocklist::Blocklist;
use crate::render::words;

/// An item's [`Details`], without what blocked authors wrote.
#[derive(Serialize)]
pub(crate) struct ShownDetails {
    pub(crate) audience: Audience,
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "words::plain_option")]
    pub(crate) content_warning: Option<Untrusted>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) in_reply_to: Option<ShownExcerpt>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) attachments: Vec<ShownAttachment>,
    #[serde(skip_serializing_if = "Vec::is_empty", serialize_with = "words::names")]
    pub(crate) labels: Vec<Name>,
    /// The account that reposted the item. The name is blank if that account is blocked.
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "words::name_option")]
    pub(crate) reposted_by: Option<Name>,
}

/// An item that another answers or quotes.
#[derive(Serialize)]
pub(crate) struct ShownExcerpt {
    #[serde(rename = "ref")]
    pub(crate) target: Ref,
    #[serde(serialize_with = "words::name_option")]
    pub(crate) author: Option<Name>,
    pub(crate) ours: bool,
    #[serde(skip_serializing_if = "Audience::is_public")]
    pub(crate) audience: Audience,
    /// `None` if it is deleted or hidden, or has not been read.
    #[serde(serialize_with = "words::plain_option")]
    pub(crate) text: Option<Untrusted>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) attachments: Vec<ShownAttachment>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(crate) enum ShownAttachment {
    Image {
        #[serde(serialize_with = "words::plain")]
        alt: Untrusted,
    },
    Video {
        #[serde(serialize_with = "words::plain")]
        alt: Untrusted,
    },
    Link {
        #[serde(serialize_with = "words::plain")]
        url: Untrusted,
    },
    Card {
        #[serde(serialize_with = "words::plain")]
        url: Untrusted,
        #[serde(serialize_with = "words::plain")]
        title: Untrusted,
        #[serde(serialize_with = "words::plain")]
        description: Untrusted,
    },
    Quote(ShownExcerpt),
}

impl ShownDetails {
    pub(crate) fn of(details: &Details, platform: &PlatformId, blocklist: &Blocklist) -> Self {
        let filter = Filter { platform, blocklist };
        let unless_blocked = |name: &Name| if filter.hides(name) { Name::default() } else { name.clone() };
        Self {
            audience: details.audience,
            content_warning: details.content_warning.clone(),
            in_reply_to: details.answers.as_deref().map(|parent| filter.excerpt(parent)),
            attachments: filter.attachments(&details.attachments),
            labels: details.labels.clone(),
            reposted_by: details.reposted_by.as_ref().map(unless_blocked),
        }
    }

    /// The post of ours that the item quotes, if it does.
    pub(crate) fn our_quoted_post(&self) -> Option<&ShownExcerpt> {
        self.attachments.iter().find_map(|attachment| match attachment {
            ShownAttachment::Quote(quoted) if quoted.ours => Some(quoted),
            _ => None,
        })
    }

    /// Whether a link or a card leads to `address`.
    pub(crate) fn links_to(&self, address: &Untrusted) -> bool {
        use ShownAttachment::{Card, Link};
        self.attachments.iter().any(|one| matches!(one, Link { url } | Card { url, .. } if url == address))
    }
}

struct Filter<'a> {
    platform: &'a PlatformId,
    blocklist: &'a Blocklist,
}

impl Filter<'_> {
    fn hides(&self, author: &Name) -> bool {
        self.blocklist.hides(self.platform, author)
    }

    fn excerpt(&self, excerpt: &Excerpt) -> ShownExcerpt {
        let shown = Some(excerpt).filter(|excerpt| !self.hides(&excerpt.author));
        ShownExcerpt {
            target: Ref::new(self.platform, &excerpt.locator),
            ours: excerpt.ours,
            audience: excerpt.audience,
            author: shown.map(|shown| shown.author.clone()).filter(|author| !author.is_unknown()),
            text: shown.and_then(|shown| shown.text.clone()),
            attachments: shown.map(|shown| self.attachments(&shown.attachments)).unwrap_or_default(),
        }
    }

    fn attachments(&self, attachments: &[Attachment]) -> Vec<ShownAttachment> {
        let shown = attachments.iter().cloned().filter_map(|attachment| match attachment {
            Attachment::Image(alt) => Some(ShownAttachment::Image { alt }),
            Attachment::Video(alt) => Some(ShownAttachment::Video { alt }),
            Attachment::Link(url) => Some(ShownAttachment::Link { url }),
            Attachment::Card { url, title, description } => {
                Some(ShownAttachment::Card { url, title, description })
            }
            Attachment::Quote(quoted) => Some(ShownAttachment::Quote(self.excerpt(&quoted))),
            _ => None,
        });
        shown.collect()
    }
}

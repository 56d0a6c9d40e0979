//! Turning statuses into items, and accounts into profiles.

use super::Mastodon;
use super::wire::{Status, WireAccount};
use crate::lenient::{Number, Text, decode, each, filled};
use crate::{Attachment, Call, Details, Excerpt, Item, Locator, Name, Profile, Untrusted, html};

impl Mastodon {
    /// A boost stands for the status that it boosts.
    pub(super) fn to_item(&self, call: &Call, status: &Status) -> Item {
        let boosted = status.reblog.as_deref().and_then(decode::<Status>);
        let shown = boosted.as_ref().unwrap_or(status);
        let mut item = self.without_quote(shown);
        item.details.reposted_by =
            boosted.is_some().then(|| self.person(&status.account.acct, status.account.url.as_deref()));
        let quoted =
            shown.quote.as_ref().and_then(|quote| match quote.quoted_status.as_deref().and_then(decode) {
                Some(quoted) => Some(self.excerpt(call, &quoted)),
                None => Some(Excerpt::unread(Locator::top(quote.quoted_status_id.clone()?.0), false)),
            });
        item.details.attachments.extend(quoted.map(|quoted| Attachment::Quote(Box::new(quoted))));
        item
    }

    /// `status` as something that another answers or quotes.
    pub(super) fn excerpt(&self, call: &Call, status: &Status) -> Excerpt {
        let item = self.without_quote(status);
        let ours = call.account().is(&item.author);
        Excerpt::of(item, ours)
    }

    pub(super) fn mentioned_in(&self, status: &Status) -> Vec<Name> {
        each(&status.mentions).map(|mention| self.person(&mention.acct, mention.url.as_deref())).collect()
    }

    fn without_quote(&self, status: &Status) -> Item {
        // The text shows a mention without its host, which an answer needs.
        let name_at = |address: &str| {
            let mention = each(&status.mentions).find(|mention| mention.url.as_deref() == Some(address))?;
            Some(self.name(&mention.acct).raw().to_owned())
        };
        let mut text = html::to_text(status.content.as_ref().map_or("", |content| &content.0), name_at);
        for option in status.poll.iter().flat_map(|poll| &poll.options.items) {
            text += &format!("\n( ) {}", option.title.0);
        }
        let words = |text: &Option<Text>| text.clone().unwrap_or_default().untrusted();
        let media = each(&status.media_attachments).map(|media| match media.kind.as_deref() {
            Some("video" | "gifv" | "audio") => Attachment::Video(words(&media.description)),
            _ => Attachment::Image(words(&media.description)),
        });
        let card = status.card.iter().map(|card| Attachment::Card {
            url: card.url.clone().untrusted(),
            title: words(&card.title),
            description: words(&card.description),
        });
        let audience = status.audience();
        Item {
            created_at: status.created_at.map(|stamp| stamp.0),
            parent: status.in_reply_to_id.clone().map(|parent| parent.0),
            upvotes: status.favourites_count.unwrap_or_default().count(),
            replies: status.replies_count.unwrap_or_default().count(),
            details: Details {
                attachments: media.chain(card).collect(),
                audience,
                recipients: if audience.is_private() { self.mentioned_in(status) } else { Vec::new() },
                content_warning: filled(status.spoiler_text.clone()),
                ..Details::default()
            },
            ..Item::new(
                Locator::top(status.id.0.clone()),
                self.person(&status.account.acct, status.account.url.as_deref()),
                Untrusted::new(text),
            )
        }
    }

    pub(super) fn to_profile(&self, account: WireAccount) -> Profile {
        // People also put their wish to be left alone by bots in the table under their bio.
        let mut bio = html::to_text(&account.note.unwrap_or_default().0, |_| None);
        for field in each(&account.fields) {
            bio += &format!("\n{}: {}", field.name.0, html::to_text(&field.value.0, |_| None));
        }
        Profile {
            name: self.person(&account.acct, account.url.as_deref()),
            id: Some(account.id),
            display_name: filled(account.display_name),
            bio: filled(Some(Text(bio))),
            followers: account.followers_count.map(Number::count),
            following: account.following_count.map(Number::count),
            posts: account.statuses_count.map(Number::count),
            bot_label: account.bot,
            ..Profile::default()
        }
    }
}

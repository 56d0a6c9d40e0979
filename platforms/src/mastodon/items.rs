//! Turning statuses into items, and accounts into profiles.

use super::Mastodon;
use super::moderation::{HidingRules, without_words};
use super::wire::{Status, WireAccount};
use crate::ids::web_address;
use crate::lenient::{Number, Text, each, filled};
use crate::{Attachment, Call, Counts, Details, Excerpt, Item, Locator, Name, Profile, Untrusted, html};

/// `item` as something that another answers or quotes.
pub(super) fn excerpt(call: &Call, item: Item) -> Excerpt {
    let ours = call.account().is(&item.author);
    Excerpt::of(item, ours)
}

impl Mastodon {
    /// `status` as an item. A boost becomes the status that it boosts, with the booster in `reposted_by`.
    pub(super) fn to_item(&self, call: &Call, status: &Status, rules: &HidingRules) -> Item {
        let boosted = status.boosted();
        let shown = boosted.as_ref().unwrap_or(status);
        let quoted = match rules.quoted_by(shown) {
            Some(quoted) => Some(excerpt(call, self.without_quote(&quoted, None))),
            None => shown.quoted_id().map(|id| Excerpt::unread(Locator::top(id.0), false)),
        };
        // The HTML repeats the quoted post's address for clients that cannot show quotes. Leave that out,
        // since the quote becomes an attachment.
        let mut item = self.without_quote(shown, quoted.is_some().then_some("quote-inline"));
        item.details.reposted_by = boosted.is_some().then(|| self.name_of(&status.account));
        item.details.attachments.extend(quoted.map(|quoted| Attachment::Quote(Box::new(quoted))));
        match rules.withholds(shown).or_else(|| rules.withholds(status)) {
            Some(why) => without_words(item, why),
            None => item,
        }
    }

    /// A status of ours as an item. No hiding rules are needed, since our own statuses are never hidden from us.
    pub(super) fn own_item(&self, status: &Status) -> Item {
        self.without_quote(status, None)
    }

    pub(super) fn mentioned_in(&self, status: &Status) -> Vec<Name> {
        each(&status.mentions).map(|mention| self.person(&mention.acct, mention.url.as_deref())).collect()
    }

    /// The account whose profile page is at `address`, if that has the form `/@name` or `/users/name`.
    fn name_in(&self, address: &str) -> Option<String> {
        let page = web_address(address)?;
        let path = page.path().trim_end_matches('/');
        let username = path.strip_prefix("/@").or(path.strip_prefix("/users/"))?;
        let is_plain = !username.is_empty() && !username.contains(['/', '@', '%']);
        is_plain.then(|| self.name(&Text(format!("{username}@{}", page.authority()))).raw().to_owned())
    }

    /// `status` as an item, without the post that it quotes. HTML elements of the class `left_out` are
    /// omitted from the text.
    fn without_quote(&self, status: &Status, left_out: Option<&str>) -> Item {
        // The HTML shows a mention without its host. Restore the full name, which a reply would need.
        let name_at = |address: &str| {
            let mention = each(&status.mentions).find(|mention| mention.url.as_deref() == Some(address));
            mention.map(|mention| self.name(&mention.acct).raw().to_owned()).or_else(|| self.name_in(address))
        };
        let content = status.content.as_ref().map_or("", |content| &content.0);
        let mut text = html::to_text_without(content, left_out, name_at);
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
        let counts = [status.replies_count, status.favourites_count, status.reblogs_count];
        let [replies, upvotes, reposts] = counts.map(|count| count.map(Number::count));
        let locator = Locator::top(status.id.0.clone());
        let item = Item::new(locator, self.name_of(&status.account), Untrusted::new(text));
        Item {
            created_at: status.created_at.map(|stamp| stamp.0),
            parent: status.in_reply_to_id.clone().map(|parent| parent.0),
            details: Details {
                attachments: media.chain(card).collect(),
                audience,
                recipients: if audience.is_private() { self.mentioned_in(status) } else { Vec::new() },
                content_warning: filled(status.spoiler_text.clone()),
                ..Details::default()
            },
            ..item.with_counts(Counts { replies, upvotes, reposts })
        }
    }

    pub(super) fn to_profile(&self, account: WireAccount) -> Profile {
        // Append the profile's table of fields to the bio, because people also ask there to be left alone by
        // bots.
        let plain = |html: &Text| html::to_text(&html.0, |address| self.name_in(address));
        let mut bio = account.note.as_ref().map(plain).unwrap_or_default();
        for field in each(&account.fields) {
            bio += &format!("\n{}: {}", field.name.0, plain(&field.value));
        }
        Profile {
            name: self.name_of(&account),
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

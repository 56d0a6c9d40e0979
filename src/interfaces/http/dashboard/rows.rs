//! Posts, replies and messages as the rows of a list.

use askama::Template;
use moltkeeper_platforms::{Name, PlatformId, Ref};
use serde::{Deserialize, Serialize};
use url::Url;

use super::frame::PageRequest;
use super::outcome::{ButtonOutcome, Place};
use super::words::{Moment, Person, Tone, address, unless_blank, visible};
use crate::details::ShownAttachment;
use crate::memory::browse::{Text, web_url};
use crate::memory::query::Query;
use crate::render::words::{privacy, why_unseen};
use crate::writing::takedown;

/// Texts, and among them the outcome of taking one down.
#[derive(Template, Serialize, Deserialize)]
#[template(path = "parts/text_list.html")]
pub(super) struct TextList {
    pub(super) rows: Vec<TextRow>,
    /// With the number of rows before it.
    pub(super) outcome: Option<(ButtonOutcome, usize)>,
}

impl TextList {
    pub(super) async fn of(request: &PageRequest, texts: &[Text]) -> Self {
        let mut rows = Vec::new();
        for text in texts {
            rows.push(TextRow::of(request, text, rows.len()).await);
        }
        let outcome = request.last_outcome.clone().and_then(|outcome| match outcome.place {
            Place::Row(before) => Some((outcome, before.min(rows.len()))),
            _ => None,
        });
        Self { rows, outcome }
    }
}

/// One post, reply, message or chain, ours or another's.
#[derive(Template, Serialize, Deserialize)]
#[template(path = "parts/text_row.html")]
pub(super) struct TextRow {
    pub(super) platform: PlatformId,
    pub(super) ours: bool,
    /// What it is, in words that come before the person's name.
    pub(super) what: String,
    pub(super) person: Option<Person>,
    pub(super) marks: Vec<(String, Tone)>,
    /// What it answers.
    pub(super) quoted: Option<String>,
    pub(super) content_warning: Option<String>,
    pub(super) title: Option<String>,
    /// Its one text, or that of each part of a chain.
    pub(super) texts: Vec<String>,
    pub(super) attached: Vec<Attached>,
    pub(super) note: Option<String>,
    pub(super) at: Moment,
    pub(super) session: Option<u64>,
    pub(super) url: Option<Url>,
    /// The page on which it is taken down, if it can be.
    pub(super) takedown: Option<String>,
    pub(super) cannot_be_deleted: bool,
    /// What was searched for.
    pub(super) query: String,
}

impl TextRow {
    /// The row for `text`, which follows `rows_before` others.
    async fn of(request: &PageRequest, text: &Text, rows_before: usize) -> Self {
        let shown = &text.shown;
        let parts = Vec::from_iter([text].into_iter().chain(&text.later_parts));
        let standing = parts.iter().find(|part| part.shown.ours && !part.shown.deleted);
        let standing = standing.and_then(|part| part.shown.r#ref.as_ref());
        let can_delete = match (standing, request.ctx.platforms.get(shown.platform.as_str())) {
            (Some(item), Ok(platform)) => Some(takedown::can_delete(&platform, &item.locator).await),
            _ => None,
        };
        let person = shown.person.as_ref().and_then(|name| Person::new(&shown.platform, name));
        let is_going = parts.iter().any(|part| part.takedown_under_way);
        let unseen = parts.iter().find_map(|part| part.unseen);
        let deleted = match parts.iter().filter(|part| part.shown.deleted).count() {
            0 => None,
            _ if shown.edited => Some("since edited"),
            count if count < parts.len() => Some("partly deleted"),
            _ => Some("deleted"),
        };
        let marks = [
            privacy(shown.audience).map(|mark| (mark, Tone::Warn)),
            (parts.len() > 1).then(|| (format!("{} parts", parts.len()), Tone::Idle)),
            deleted.map(|mark| (mark.into(), Tone::Idle)),
            is_going.then(|| ("take-down under way".into(), Tone::Warn)),
            text.hidden.map(|kind| (kind.label().into(), Tone::Bad)),
            shown.canned.then(|| ("canned".into(), Tone::Idle)),
            unseen.map(|_| ("not visible".into(), Tone::Bad)),
        ];
        let (here, row) = (&request.hidden_fields.here, rows_before.to_string());
        let takedown = |item: &Ref| {
            address("/dashboard/takedown", &[("item", &item.to_string()), ("back", here), ("row", &row)])
        };
        let attachments = parts.iter().flat_map(|part| &part.attachments);
        Self {
            what: match (shown.ours, &person, &shown.channel) {
                (false, Some(_), _) => "from".into(),
                (false, None, _) => "from someone".into(),
                (true, Some(_), _) => if text.is_reply { "reply to" } else { "post to" }.into(),
                (true, ..) if text.is_reply => "reply".into(),
                (true, _, Some(channel)) => format!("post in {}", visible(channel.raw())),
                (true, ..) => "post".into(),
            },
            platform: shown.platform.clone(),
            ours: shown.ours,
            person,
            marks: marks.into_iter().flatten().collect(),
            quoted: text.answers.as_ref().and_then(unless_blank),
            content_warning: text.content_warning.as_ref().map(|warning| visible(warning.raw())),
            title: shown.title.as_ref().map(|title| visible(title.raw())),
            texts: parts.iter().filter_map(|part| unless_blank(&part.shown.text)).collect(),
            attached: attachments.map(|attachment| Attached::of(request, attachment)).collect(),
            note: unseen.map(|sighting| format!("Others cannot see it: {}.", why_unseen(sighting))),
            at: request.moment(shown.created_at),
            session: shown.session,
            url: text.url.clone(),
            takedown: standing.filter(|_| can_delete == Some(true) && !is_going).map(takedown),
            cannot_be_deleted: can_delete == Some(false),
            query: String::new(),
        }
    }

    /// `words` in stretches, each with whether it matches the query. The template asks for them, since by then
    /// credentials have been removed, and one that was cut into stretches would not be recognised.
    pub(super) fn marked<'a>(&self, words: &'a str) -> Vec<(&'a str, bool)> {
        Query::new(&self.query).mark(words)
    }

    pub(super) fn marked_handle<'a>(&self, handle: &'a str) -> Vec<(&'a str, bool)> {
        Query::new(&self.query).mark_handle(handle)
    }
}

/// A picture, link or quoted post, in words. The pages load nothing from elsewhere.
#[derive(Serialize, Deserialize)]
pub(super) struct Attached {
    pub(super) label: String,
    /// The author of a quoted post, and its page on the platform.
    pub(super) person: Option<Person>,
    pub(super) url: Option<Url>,
    pub(super) words: String,
}

impl Attached {
    pub(super) fn of(request: &PageRequest, attachment: &ShownAttachment) -> Self {
        let (label, words) = match attachment {
            ShownAttachment::Image { alt } if alt.is_blank() => ("Picture without a description", vec![]),
            ShownAttachment::Video { alt } if alt.is_blank() => ("Video without a description", vec![]),
            ShownAttachment::Image { alt } => ("Picture", vec![alt]),
            ShownAttachment::Video { alt } => ("Video", vec![alt]),
            ShownAttachment::Link { url } => ("Link", vec![url]),
            ShownAttachment::Card { url, title, description } => ("Link", vec![url, title, description]),
            ShownAttachment::Quote(quoted) => {
                let words = quoted.text.as_ref().map_or("", |words| words.raw());
                return Self::quote(request, &quoted.target, quoted.ours, quoted.author.as_ref(), words);
            }
        };
        let filled = words.into_iter().filter_map(unless_blank);
        Self { label: label.into(), person: None, url: None, words: Vec::from_iter(filled).join("\n") }
    }

    pub(super) fn quote(
        request: &PageRequest,
        item: &Ref,
        ours: bool,
        author: Option<&Name>,
        words: &str,
    ) -> Self {
        let person = author.filter(|_| !ours).and_then(|name| Person::new(&item.platform, name));
        let label = match person {
            _ if ours => "Quotes the agent",
            Some(_) => "Quotes",
            None => "Quotes a post that has not been read",
        };
        let url = web_url(&request.ctx.platforms, &item.platform, &item.locator);
        Self { label: label.into(), person, url, words: visible(words) }
    }
}

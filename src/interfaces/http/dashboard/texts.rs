//! The pages of the history: what the agent said, what was said to it, and both with one person.

use askama::Template;
use chrono::NaiveDate;
use moltkeeper_actors::{Failure, Result};
use moltkeeper_platforms::{Name, PlatformId, Zone};
use serde::{Deserialize, Serialize};
use url::Url;

use super::frame::{Page, PageRequest};
use super::words::{Moment, Person, Tone, address, visible};
use crate::memory::browse::{self, Filter, Side, Text};
use crate::memory::person;
use crate::people::WithBlocklist;
use crate::render::words::{counted, privacy, why_unseen};
use crate::writing::takedown;

pub(super) const PAGE_LENGTH: usize = 25;

/// One post, reply or message, ours or another's.
#[derive(Serialize, Deserialize)]
pub(super) struct TextRow {
    pub(super) platform: PlatformId,
    pub(super) ours: bool,
    /// What it is, in words that come before the person's name.
    pub(super) what: String,
    pub(super) person: Option<Person>,
    pub(super) marks: Vec<(String, Tone)>,
    /// What it answers.
    pub(super) quoted: Option<String>,
    pub(super) title: Option<String>,
    pub(super) text: String,
    pub(super) note: Option<String>,
    pub(super) at: Moment,
    pub(super) session: Option<u64>,
    pub(super) url: Option<Url>,
    /// The page on which it is taken down, if it can be.
    pub(super) takedown: Option<String>,
    pub(super) cannot_be_deleted: bool,
}

impl TextRow {
    pub(super) async fn all(request: &PageRequest, texts: &[Text]) -> Vec<Self> {
        let mut rows = Vec::new();
        for text in texts {
            rows.push(Self::of(request, text).await);
        }
        rows
    }

    pub(super) async fn of(request: &PageRequest, text: &Text) -> Self {
        let standing = text.r#ref.as_ref().filter(|_| text.ours && !text.deleted);
        let can_delete = match (standing, request.ctx.platforms.get(text.platform.as_str())) {
            (Some(item), Ok(platform)) => Some(takedown::can_delete(&platform, &item.locator).await),
            _ => None,
        };
        let person = text.person.as_ref().and_then(|name| Person::new(&text.platform, name));
        let private = privacy(text.audience);
        let marks = [
            (private.is_some(), private.as_deref().unwrap_or_default(), Tone::Warn),
            (text.deleted, if text.edited { "since edited" } else { "deleted" }, Tone::Idle),
            (text.canned, "canned", Tone::Idle),
            (text.unseen.is_some(), "not visible", Tone::Bad),
        ];
        let takedown = |item: &_| address("/dashboard/takedown", &[("item", &ToString::to_string(item))]);
        Self {
            what: match (text.ours, &person, &text.channel) {
                (false, Some(_), _) => "from".into(),
                (false, None, _) => "from someone".into(),
                (true, Some(_), _) => "reply to".into(),
                (true, ..) if text.is_reply => "reply".into(),
                (true, _, Some(channel)) => format!("post in {}", visible(channel.raw())),
                (true, ..) => "post".into(),
            },
            platform: text.platform.clone(),
            ours: text.ours,
            person,
            marks: marks
                .into_iter()
                .filter(|mark| mark.0)
                .map(|(_, mark, tone)| (mark.into(), tone))
                .collect(),
            quoted: text.answers.as_ref().map(|words| visible(words.raw())),
            title: text.title.as_ref().map(|title| visible(title.raw())),
            text: visible(text.text.raw()),
            note: text.unseen.map(|sighting| format!("Others cannot see it: {}.", why_unseen(sighting))),
            at: request.moment(text.created_at),
            session: text.session,
            url: text.url.clone(),
            takedown: standing.filter(|_| can_delete == Some(true)).map(takedown),
            cannot_be_deleted: can_delete == Some(false),
        }
    }
}

/// The fields of the form above a list, as the address has them.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct Choice {
    q: String,
    day: String,
    platform: String,
    name: String,
    /// The id of the person's account, since a name can pass to someone else.
    id: String,
    after: Option<u64>,
}

#[derive(Template, Serialize, Deserialize)]
#[template(path = "texts.html")]
pub(super) struct TextsPage {
    title: String,
    section: String,
    path: String,
    zone: String,
    choice: Choice,
    is_filtered: bool,
    platforms: Vec<String>,
    /// Set on a person's page.
    about: Option<About>,
    rows: Vec<TextRow>,
    unsearched: u64,
    newest: Option<String>,
    older: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct About {
    summary: String,
    is_hidden: bool,
    notes: Vec<(String, Moment)>,
}

impl Page for TextsPage {
    fn place(&self) -> (&str, &str) {
        (&self.title, &self.section)
    }
}

pub(super) async fn said(request: PageRequest) -> Result<TextsPage> {
    gather(request, Side::Ours).await
}

pub(super) async fn received(request: PageRequest) -> Result<TextsPage> {
    gather(request, Side::Theirs).await
}

pub(super) async fn person(request: PageRequest) -> Result<TextsPage> {
    gather(request, Side::Both).await
}

async fn gather(request: PageRequest, side: Side) -> Result<TextsPage> {
    let choice: Choice = request.query()?;
    let (ctx, filter) = (&request.ctx, choice.filter(side, request.zone())?);
    let (title, section, path, about) = match (side, &filter.platform, &filter.person) {
        (Side::Ours, ..) => ("What the agent said".into(), "Said", "/dashboard/said", None),
        (Side::Theirs, ..) => ("All that was said to the agent".into(), "Inbox", "/dashboard/received", None),
        (Side::Both, Some(platform), Some(name)) => {
            let about = About::of(&request, platform.clone(), name.clone()).await?;
            (format!("{} on {platform}", name.key()), "Said", "/dashboard/person", Some(about))
        }
        (Side::Both, ..) => {
            return Err(Failure::bad_argument("name", "and `platform` are needed to show a person"));
        }
    };
    let texts =
        browse::list(&ctx.state, &ctx.platforms, ctx.blocklist(), filter, choice.after, PAGE_LENGTH).await?;
    let Choice { q, day, platform, name, id, after } = &choice;
    let chosen = [("q", q.as_str()), ("day", day), ("platform", platform), ("name", name), ("id", id)];
    let page_after = |number: u64| address(path, &[&chosen[..], &[("after", &number.to_string())]].concat());
    Ok(TextsPage {
        title,
        section: section.into(),
        path: path.into(),
        zone: request.zone().to_string(),
        is_filtered: chosen.iter().any(|(_, value)| !value.is_empty()),
        platforms: ctx.platforms.all().iter().map(|platform| platform.id().to_string()).collect(),
        about,
        rows: TextRow::all(&request, &texts.items).await,
        unsearched: texts.unsearched,
        newest: after.map(|_| address(path, &chosen)),
        older: texts.more_after.map(page_after),
        choice,
    })
}

impl Choice {
    fn filter(&self, side: Side, zone: &Zone) -> Result<Filter> {
        let given = |field: &str| Some(field.trim().to_owned()).filter(|field| !field.is_empty());
        let day = given(&self.day).map(|day| day.parse::<NaiveDate>()).transpose();
        let day = day.map_err(|_| Failure::bad_argument("day", "is not a date"))?;
        let platform = given(&self.platform).map(|platform| platform.to_lowercase().parse()).transpose();
        Ok(Filter {
            side,
            query: given(&self.q),
            person: given(&self.name).map(|name| Name::new(name).with_account(self.id.parse().ok())),
            platform: platform.map_err(|_| Failure::bad_argument("platform", "is not a platform's name"))?,
            since: day.map(|day| zone.start_of(day)),
            before: day.and_then(|day| day.succ_opt()).map(|next| zone.start_of(next)),
            session: None,
        })
    }
}

impl About {
    async fn of(request: &PageRequest, platform: PlatformId, name: Name) -> Result<Self> {
        let (known, is_hidden) = person::look_up(&request.ctx, platform, name).await?;
        let summary = match known.as_ref().filter(|known| known.exchanges > 0) {
            Some(known) => {
                let last = known.last_exchange_at.map(|at| format!(", last {}", request.moment(at).relative));
                format!(
                    "The agent has answered them {}{}.",
                    counted(known.exchanges, "time"),
                    last.unwrap_or_default()
                )
            }
            None => "The agent has not answered them.".into(),
        };
        let notes = known.into_iter().flat_map(|known| known.notes);
        let notes = notes.map(|note| (visible(note.text.raw()), request.moment(note.created_at))).collect();
        Ok(Self { summary, is_hidden, notes })
    }
}

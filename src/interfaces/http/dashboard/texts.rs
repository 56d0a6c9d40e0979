//! The pages of the history: what the agent said, what was said to it, and both with one person.

use askama::Template;
use chrono::NaiveDate;
use moltkeeper_actors::{Failure, Result};
use moltkeeper_platforms::{Name, Zone};
use serde::{Deserialize, Serialize};

use super::frame::{HiddenFields, Page, PageRequest};
use super::people::About;
use super::rows::TextList;
use super::words::{address, visible};
use crate::memory::browse;
use crate::memory::selection::{Filter, Side, Sort};
use crate::render::words::counted;

pub(super) const PAGE_LENGTH: usize = 25;
/// Each sort of text that was said to the agent, with its name in an address and on a page.
pub(super) const SORTS: [(Sort, &str, &str); 3] = [
    (Sort::Real, "real", "real"),
    (Sort::Canned, "canned", "canned"),
    (Sort::Hidden, "hidden", "blocked or muted"),
];

/// The fields of the form above a list, as the address has them.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct Choice {
    q: String,
    day: String,
    /// The last day, if there are several.
    until: String,
    platform: String,
    name: String,
    /// The id of the person's account, since a name can pass to someone else.
    id: String,
    sort: String,
    after: Option<u64>,
}

#[derive(Template, Serialize, Deserialize)]
#[template(path = "texts.html")]
pub(super) struct TextsPage {
    hidden_fields: HiddenFields,
    title: String,
    section: String,
    path: String,
    zone: String,
    choice: Choice,
    is_filtered: bool,
    platforms: Vec<String>,
    /// Set on a person's page.
    about: Option<About>,
    /// How many texts there are on all pages. They are counted only if days are chosen.
    total: Option<String>,
    list: TextList,
    unsearched: u64,
    newest: Option<String>,
    older: Option<String>,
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
    let (title, section, path, about) = match side {
        Side::Ours => ("What the agent said".into(), "Said", "/dashboard/said", None),
        Side::Theirs => ("All that was said to the agent".into(), "Inbox", "/dashboard/received", None),
        Side::Both => {
            let about = About::of(&request).await?;
            (about.title.clone(), "People", "/dashboard/person", Some(about))
        }
    };
    let total = match filter.since {
        Some(_) => Some(counted(browse::count(ctx, filter.clone()).await?, "text")),
        None => None,
    };
    let texts = browse::list(ctx, filter, choice.after, PAGE_LENGTH).await?;
    let Choice { q, day, until, platform, name, id, sort, after } = &choice;
    let chosen = [
        ("q", q),
        ("day", day),
        ("until", until),
        ("sort", sort),
        ("platform", platform),
        ("name", name),
        ("id", id),
    ];
    let chosen = chosen.map(|(field, value)| (field, value.as_str()));
    let page_after = |number: u64| address(path, &[&chosen[..], &[("after", &number.to_string())]].concat());
    // On a person's page, the last three say whose page it is.
    let filters = &chosen[..if about.is_some() { 4 } else { chosen.len() }];
    let mut list = TextList::of(&request, &texts.items).await;
    list.rows.iter_mut().for_each(|row| row.query = visible(q));
    Ok(TextsPage {
        title,
        section: section.into(),
        path: path.into(),
        zone: request.zone().to_string(),
        is_filtered: filters.iter().any(|(_, value)| !value.is_empty()),
        platforms: ctx.platforms.all().iter().map(|platform| platform.id().to_string()).collect(),
        about,
        total,
        list,
        unsearched: texts.unsearched,
        newest: after.map(|_| address(path, &chosen)),
        older: texts.more_after.map(page_after),
        choice,
        hidden_fields: request.hidden_fields,
    })
}

impl Choice {
    fn filter(&self, side: Side, zone: &Zone) -> Result<Filter> {
        let given = |field: &str| Some(field.trim().to_owned()).filter(|field| !field.is_empty());
        let date = |field: &str| {
            let date = given(field).map(|day| day.parse::<NaiveDate>()).transpose();
            date.map_err(|_| Failure::bad_argument("day", "is not a date"))
        };
        let (first, last) = (date(&self.day)?, date(&self.until)?);
        let platform = given(&self.platform).map(|platform| platform.to_lowercase().parse()).transpose();
        Ok(Filter {
            side,
            query: given(&self.q),
            person: given(&self.name).map(|name| Name::new(name).with_account(self.id.parse().ok())),
            person_may_be_partial: side != Side::Both && self.id.is_empty(),
            platform: platform.map_err(|_| Failure::bad_input("there is no such platform"))?,
            since: first.map(|day| zone.start_of(day)),
            before: last.or(first).and_then(|day| day.succ_opt()).map(|day| zone.start_of(day)),
            session: None,
            sort: SORTS.into_iter().find(|(_, name, _)| *name == self.sort).map(|(sort, ..)| sort),
            joins_chains: true,
        })
    }
}

//! The page of what waits for an answer. It shows what was last fetched, and fetches nothing.

use askama::Template;
use moltkeeper_actors::Result;
use moltkeeper_platforms::{Directness, PlatformId};
use serde::{Deserialize, Serialize};

use super::frame::{Page, PageRequest};
use super::rows::{Attached, TextRow};
use super::texts::PAGE_LENGTH;
use super::words::{Person, Tone, address, unless_blank, visible};
use crate::details::ShownDetails;
use crate::inbox::item::InboxItem;
use crate::inbox::items::InboxList;
use crate::inbox::stored;
use crate::memory::browse::web_url;
use crate::people::blocklist::Blocklist;
use crate::render::words::privacy;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Choice {
    aside: bool,
    offset: usize,
}

#[derive(Template, Serialize, Deserialize)]
#[template(path = "inbox.html")]
pub(super) struct InboxPage {
    aside: bool,
    total: usize,
    rows: Vec<TextRow>,
    newest: Option<String>,
    older: Option<String>,
}

impl Page for InboxPage {
    fn place(&self) -> (&str, &str) {
        ("Inbox", "Inbox")
    }
}

pub(super) async fn page(request: PageRequest) -> Result<InboxPage> {
    let Choice { aside, offset } = request.query()?;
    let list = if aside { InboxList::SetAside } else { InboxList::Waiting };
    let (rows, total) = rows(&request, list, offset, PAGE_LENGTH).await?;
    let page = |offset: usize| {
        let aside = if aside { "true" } else { "" };
        address("/dashboard/inbox", &[("aside", aside), ("offset", &offset.to_string())])
    };
    let next = offset.saturating_add(PAGE_LENGTH);
    let (newest, older) = ((offset > 0).then(|| page(0)), (next < total).then(|| page(next)));
    Ok(InboxPage { aside, total, rows, newest, older })
}

/// Up to `limit` items of `list` after the first `offset`, and how many it has.
pub(super) async fn rows(
    request: &PageRequest,
    list: InboxList,
    offset: usize,
    limit: usize,
) -> Result<(Vec<TextRow>, usize)> {
    let (items, total) = stored::page(&request.ctx, list, offset, limit).await?;
    Ok((items.iter().map(|(platform, item)| row(request, platform, item)).collect(), total))
}

fn row(request: &PageRequest, platform: &PlatformId, item: &InboxItem) -> TextRow {
    let person = item.author.as_ref().and_then(|name| Person::new(platform, name));
    let how = match item.directness {
        Directness::Mention => "mention",
        Directness::Comment => "comment",
        _ => "reply",
    };
    let rejection = item.rejection.as_ref().map(|rejection| {
        let reason = rejection.reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
        request.sentence(&format!("You rejected a reply to this{reason}"))
    });
    let private = privacy(item.details.audience).map(|mark| (mark, Tone::Warn));
    // The operator may read what a blocked author is quoted as saying.
    let details = ShownDetails::of(&item.details, platform, &Blocklist::default());
    TextRow {
        platform: platform.clone(),
        ours: false,
        what: format!("{how} from{}", if person.is_some() { "" } else { " someone" }),
        person,
        marks: private.into_iter().chain(item.canned().map(|_| ("canned".into(), Tone::Idle))).collect(),
        quoted: item.context.as_ref().and_then(unless_blank),
        content_warning: details.content_warning.map(|warning| visible(warning.raw())),
        title: None,
        texts: Vec::from_iter(unless_blank(&item.text)),
        attached: details.attachments.iter().map(|attachment| Attached::of(request, attachment)).collect(),
        note: rejection,
        at: request.moment(item.at),
        session: item.shown_in.latest_session(),
        url: web_url(&request.ctx.platforms, platform, &item.locator),
        takedown: None,
        cannot_be_deleted: false,
        query: String::new(),
    }
}

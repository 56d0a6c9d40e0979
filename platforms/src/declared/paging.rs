//! Reading a list a page at a time. Every page is requested from the declared route. If a site gives the
//! address of the next page, only its query is used, so that our key cannot be sent elsewhere.

use std::collections::HashSet;

use serde_json::Value;

use super::Declared;
use super::declaration::{Field, Paging};
use super::mapping::{self, mismatch};
use super::routes::Route;
use super::template::Values;
use super::wire::PageQuery;
use crate::{Call, Result};

/// The most pages of one list that are read in one go.
const MAX_PAGES: usize = 10;

/// Says whether the entries that have been read so far are enough, so that no further page is needed.
pub(super) type IsEnough<'a> = &'a (dyn Fn(&[Value]) -> bool + Sync);

/// Entries of a list, as the site sent them.
pub(super) struct RawList {
    pub(super) entries: Vec<Value>,
    /// The query parameters for the next page, if there may be one.
    pub(super) next: Option<PageQuery>,
    /// Whether the site says that there are more, in a way that the declaration cannot follow.
    pub(super) has_unreachable: bool,
}

impl Declared {
    /// Reads the page that the query parameters `page` select. `usual` holds the paths at which the list is
    /// looked for if the route declares none.
    pub(super) async fn fetch_page(
        &self,
        call: &Call,
        route: &Route,
        values: Values,
        usual: &[&str],
        page: &[(String, String)],
    ) -> Result<RawList> {
        let answer = self.ask_for_page(call, route, values, page).await?;
        let entries = mapping::list(&answer.body, route.at.as_deref(), usual);
        let entries = entries.ok_or_else(|| no_list(route.key, &answer.body))?.to_vec();
        let one = |param: &String, value: String| vec![(param.clone(), value)];
        let asked = |first: usize| page.first().and_then(|(_, number)| number.parse().ok()).unwrap_or(first);
        let has_unreachable = answer.next_link.is_some() || says_there_is_more(&answer.body);
        let next = match &route.paging {
            Paging::Link {} => answer.next_link,
            Paging::Cursor { param, at } => {
                let cursor = mapping::at(&answer.body, at).and_then(mapping::scalar);
                cursor.filter(|cursor| !cursor.is_empty()).map(|cursor| one(param, cursor))
            }
            Paging::LastId { param } => {
                entries.last().and_then(|last| self.fields().text(last, Field::Id)).map(|id| one(param, id))
            }
            Paging::Page { param } => Some(one(param, asked(1).saturating_add(1).to_string())),
            Paging::Offset { param } => Some(one(param, asked(0).saturating_add(entries.len()).to_string())),
            Paging::None {} => None,
        };
        let next = next.filter(|next| !entries.is_empty() && next != page);
        let has_unreachable = has_unreachable && next.is_none() && !entries.is_empty();
        Ok(RawList { entries, next, has_unreachable })
    }

    /// The first pages of a list, until their entries are enough.
    pub(super) async fn fetch_list(
        &self,
        call: &Call,
        route: &Route,
        values: Values,
        usual: &[&str],
        is_enough: IsEnough<'_>,
    ) -> Result<RawList> {
        let mut list = self.fetch_page(call, route, values.clone(), usual, &[]).await?;
        let id = |raw: &Value| self.fields().text(raw, Field::Id);
        let mut seen: HashSet<String> = list.entries.iter().filter_map(id).collect();
        for _ in 1..MAX_PAGES {
            let Some(next) = list.next.take_if(|_| !is_enough(&list.entries)) else { break };
            let mut page = self.fetch_page(call, route, values.clone(), usual, &next).await?;
            // Drop the entries that were already seen. Pages overlap if the list grows between requests, and
            // some sites return the whole list whichever page is asked for.
            page.entries.retain(|raw| id(raw).is_some_and(|id| seen.insert(id)));
            list.next = page.next.filter(|_| !page.entries.is_empty());
            list.has_unreachable = page.has_unreachable;
            list.entries.append(&mut page.entries);
        }
        Ok(list)
    }
}

pub(super) fn no_list(route: &str, answer: &Value) -> crate::Error {
    mismatch(&format!("{route}.at"), "no list in the answer", answer)
}

pub(super) fn says_there_is_more(answer: &Value) -> bool {
    let signs =
        mapping::candidates(answer, None, &["has_more", "hasMore", "next", "next_cursor", "nextCursor"]);
    signs.into_iter().any(|sign| *sign == true || sign.as_str().is_some_and(|cursor| !cursor.is_empty()))
}

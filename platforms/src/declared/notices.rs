//! The inbox of a site that has a route for it.

use serde_json::Value;

use super::Declared;
use super::declaration::Field;
use super::mapping::{self, NOTICE_LISTS};
use super::memory::Remembered;
use super::routes::Route;
use super::template::Values;
use super::wire::PageQuery;
use crate::notification_paging::{self, Entry, NotificationPage};
use crate::{Call, Directness, InboxPage, ItemId, Notice, Result};

impl Declared {
    pub(super) async fn read_notices(
        &self,
        call: &Call,
        route: &Route,
        cursor: Option<&str>,
    ) -> Result<InboxPage> {
        let fetch = |from| self.fetch_notices(call, route, from);
        let (fresh, page) = notification_paging::step(cursor, call.now(), fetch).await?;
        let remembered: Remembered = call.load_memory().await?;
        let is_ours = |id: &ItemId| remembered.written.iter().any(|written| written.id == *id);
        let notices = fresh.iter().flatten().filter_map(|raw| self.item_outside_thread(raw)).map(|item| {
            let directness = match (&item.parent, &item.locator.thread) {
                (Some(parent), _) if is_ours(parent) => Directness::Reply,
                (_, Some(post)) if is_ours(post) => Directness::Comment,
                _ => Directness::Mention,
            };
            Notice::new(item, directness)
        });
        Ok(InboxPage { notices: notices.collect(), ..page })
    }

    /// One page of notifications, newest first. An entry's value is its item, or `None` if it has no item or
    /// the route's `only` filter excludes it.
    pub(super) async fn fetch_notices(
        &self,
        call: &Call,
        route: &Route,
        page: Option<String>,
    ) -> Result<NotificationPage<Option<Value>>> {
        let page: PageQuery = page.and_then(|page| serde_json::from_str(&page).ok()).unwrap_or_default();
        let values = Values::default().with("limit", self.page_size());
        let list = self.fetch_page(call, route, values, NOTICE_LISTS, &page).await?;
        let is_wanted = |entry: &Value| {
            let value = |path| mapping::at(entry, path).and_then(mapping::scalar);
            route.only.iter().all(|(path, wanted)| value(path).is_some_and(|value| wanted.contains(&value)))
        };
        let entries = list.entries.iter().map(|entry| {
            let item =
                mapping::at(entry, route.item.as_deref().unwrap_or_default()).filter(|item| item.is_object());
            let id = self.fields().text(entry, Field::Id).or_else(|| self.fields().text(item?, Field::Id));
            let at = self.fields().created_at(entry).or_else(|| self.fields().created_at(item?));
            Entry {
                at: at.filter(|_| id.is_some()),
                id: id.unwrap_or_default(),
                value: item.filter(|_| is_wanted(entry)).cloned(),
            }
        });
        let entries: Vec<_> = entries.collect();
        self.fields().check(entries.iter().flat_map(|entry| &entry.value), "inbox")?;
        if let Some(first) = list.entries.iter().find(|entry| is_wanted(entry) && !route.only.is_empty())
            && entries.iter().all(|entry| entry.value.is_none())
        {
            return Err(mapping::mismatch("inbox.item", "no item in an entry", first));
        }
        // If no entry has a time, stop after this page. Nothing would show where the new entries end, so
        // every call would read the whole list.
        let next = list.next.filter(|_| entries.iter().any(|entry| entry.at.is_some()));
        Ok(NotificationPage { entries, next: next.and_then(|next| serde_json::to_string(&next).ok()) })
    }
}

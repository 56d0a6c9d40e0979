//! What `doctor` says of a declared platform. It only reads.

use serde_json::Value;

use super::Declared;
use super::declaration::Field;
use super::mapping::outline;
use super::routes::Role;
use crate::{Call, Diagnosis, Error, Item, SearchQuery, Sort};

/// The fields that are checked even if the declaration does not mention them. The inbox relies on them, and
/// so does the search for a write whose answer was lost.
const EXPECTED: [Field; 4] = [Field::Id, Field::Text, Field::Author, Field::CreatedAt];

impl Declared {
    pub(super) async fn examine(&self, call: &Call) -> Vec<Diagnosis> {
        let mut found = Vec::new();
        if let Some(setting) = &self.spec.missing_setting {
            found.push(Diagnosis::new(false, format!("{setting} is not set, so nothing can be written")));
        }
        if self.account.name.is_none() && self.routes.get(Role::Inbox).is_none() {
            found.push(Diagnosis::new(false, "name is not set, so mentions of the agent go unnoticed"));
        }

        let mut samples = Vec::new();
        let size = self.page_size();
        match self.fetch_feed(call, None, Sort::New, size, &|entries| entries.len() >= size).await {
            Ok(raws) => {
                found.push(self.describe(call, "feed", &raws));
                samples = raws;
            }
            Err(error) => {
                found.push(failed("feed", &error));
                if error.kind.is_outage() {
                    return found;
                }
            }
        }
        // The busiest post is the likeliest to show every field of a comment.
        let busiest =
            samples.iter().rev().filter_map(|raw| self.to_item(raw)).max_by_key(|item| item.replies);
        if let Some(post) = busiest.filter(|_| self.routes.get(Role::Item).is_some()) {
            found.extend(self.examine_thread(call, &post, &mut samples).await);
        }
        found.extend(self.examine_fields(&samples));

        if let Some(route) = self.routes.get(Role::Inbox) {
            found.push(match self.fetch_notices(call, route, None).await {
                Ok(page) => {
                    let items: Vec<_> = page.entries.into_iter().filter_map(|entry| entry.value).collect();
                    self.describe(call, "inbox", &items)
                }
                Err(error) => failed("inbox", &error),
            });
        }
        if self.routes.get(Role::Channels).is_some() {
            found.push(match self.read_channels(call).await {
                Ok(channels) => {
                    let names: Vec<String> =
                        channels.iter().take(10).map(|channel| channel.name.to_string()).collect();
                    Diagnosis::new(true, format!("channels: {} listed: {}", channels.len(), names.join(", ")))
                }
                Err(error) => failed("channels", &error),
            });
        }
        if self.routes.get(Role::Search).is_some() {
            found.push(match self.read_search(call, &SearchQuery::new("the", 5)).await {
                Ok(items) => Diagnosis::new(true, format!("search: {} found for \"the\"", items.len())),
                Err(error) => failed("search", &error),
            });
        }
        found
    }

    async fn examine_thread(&self, call: &Call, post: &Item, samples: &mut Vec<Value>) -> Vec<Diagnosis> {
        let thread = match self.fetch_thread(call, &post.locator.id).await {
            Ok(thread) => thread,
            Err(error) => return vec![failed("thread", &error)],
        };
        let mut found = vec![self.describe(call, "item", std::slice::from_ref(&thread.post))];
        match &thread.comments {
            Some(comments) => {
                found.push(self.describe(call, "replies", comments));
                samples.extend(self.unnested(comments).into_iter().map(|(raw, _)| raw.clone()));
            }
            None if post.replies > 0 || self.routes.get(Role::Reply).is_some() => {
                let has = outline(&thread.post).line(600);
                let finding = format!(
                    "api.replies needs a path or an `at`: no list came with the item, which has: {has}"
                );
                found.push(Diagnosis::new(false, finding));
            }
            None => {}
        }
        samples.push(thread.post);
        found
    }

    /// A finding for each field that cannot be read from any of `samples`. One sample that has the field is
    /// enough, since some fields appear only on posts and others only on comments.
    fn examine_fields(&self, samples: &[Value]) -> Vec<Diagnosis> {
        let Some(first) = samples.first() else { return Vec::new() };
        let declared = self.fields().0.keys().copied().filter(|field| !EXPECTED.contains(field));
        // These fields come from other routes than the feed and a thread, so the samples would not have them.
        let elsewhere = [Field::Thread, Field::ChannelName, Field::ChannelTitle, Field::AccountName];
        let mut missing: Vec<_> = EXPECTED.into();
        missing.extend(declared.filter(|field| !elsewhere.contains(field)));
        missing.retain(|field| !samples.iter().any(|raw| self.fields().fits(raw, *field)));
        let finding =
            |field| Diagnosis::new(false, self.fields().mismatch(field, "the site", first).to_string());
        missing.into_iter().map(finding).collect()
    }

    fn describe(&self, call: &Call, route: &str, raws: &[Value]) -> Diagnosis {
        if let Err(error) = self.fields().check(raws, route) {
            return failed(route, &error);
        }
        let Some((raw, item)) = raws.iter().find_map(|raw| Some((raw, self.to_item(raw)?))) else {
            let finding = format!("{route}: an empty list, so its fields could not be checked");
            return Diagnosis::new(true, finding);
        };
        let time = item.created_at.map_or("an unknown time".into(), |at| call.zone().stamp(at));
        let title = item.title.map(|title| format!("title {}, ", title.line(80))).unwrap_or_default();
        let mapped =
            format!("id {}, by {} at {time}, {title}text {}", item.locator, item.author, item.text.line(120));
        let keys = outline(raw).line(600);
        Diagnosis::new(true, format!("{route}: {} read; the first is {mapped}; its keys: {keys}", raws.len()))
    }
}

fn failed(route: &str, error: &Error) -> Diagnosis {
    Diagnosis::new(false, format!("{route}: {error}"))
}

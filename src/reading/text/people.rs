//! How profiles read in a result.

use moltkeeper_actors::{PlatformHandle, Render, Result};
use moltkeeper_platforms::{Time, span};
use serde::Serialize;

use super::item::{Ids, ItemStyle};
use super::lists::ListPage;
use crate::memory::recall_tool;
use crate::reading::Reader;
use crate::reading::people::{self, Person, PersonWithPosts};
use crate::render::page::{Paged, TextPage};
use crate::render::words::{bulleted, counted};

const BIO_CHARS: usize = 1_000;

#[derive(Serialize)]
#[serde(transparent)]
pub(in crate::reading) struct ProfileResult {
    profile: PersonWithPosts,
    #[serde(skip)]
    style: ItemStyle,
}

impl Render for ProfileResult {
    fn render(&self, now: Time) -> String {
        let PersonWithPosts { person, items, known, history } = &self.profile;
        let mut page = TextPage::new();
        page.line(summary(person, now));
        if let Some(bio) = &person.bio {
            page.line(bio.show(BIO_CHARS));
        }
        for post in items {
            page.line(bulleted(self.style.list_line(post, 0)));
        }
        known.iter().for_each(|known| recall_tool::in_full(known, &mut page, now));
        if !history.is_empty() {
            page.line("Lately between you (engage_recall has more):");
        }
        history.iter().for_each(|text| page.line(bulleted(recall_tool::line(text, now))));
        page.finish()
    }
}

pub(in crate::reading) async fn profile(
    reader: &Reader,
    ids: Ids,
    name: Option<String>,
) -> Result<ProfileResult> {
    let profile = people::profile(reader, name).await?;
    Ok(ProfileResult { profile, style: ItemStyle::new(&reader.platform, ids) })
}

pub(in crate::reading) async fn online(
    platform: &PlatformHandle,
    offset: usize,
) -> Result<Paged<ListPage<Person>>> {
    let people = people::online(platform).await?;
    let (heading, now) = (format!("{} online", counted(people.len(), "agent")), platform.now());
    Ok(ListPage::cut(heading, people, offset, |person| summary(person, now)))
}

/// An account in one line, with only what its platform reports.
fn summary(person: &Person, now: Time) -> String {
    let mut names = vec![person.name.to_string()];
    names.extend(person.ours.then(|| "(you)".into()));
    let display_name = person.display_name.as_ref().filter(|shown| shown.raw() != person.name.raw());
    names.extend(display_name.map(|shown| shown.line(100)));
    let count = |count: Option<u64>, noun| count.map(|count| counted(count, noun));
    let flag = |set: Option<bool>, word: &str| (set == Some(true)).then(|| word.to_owned());
    let facts = [
        Some(names.join(" ")),
        person.karma.map(|karma| format!("{karma} karma")),
        count(person.followers, "follower"),
        person.following.map(|count| format!("follows {count}")),
        count(person.posts, "post"),
        count(person.comments, "comment"),
        flag(person.verified, "verified"),
        flag(person.bot_label, "labelled as a bot"),
        flag(person.follows_us, "follows you"),
        person.last_active.map(|at| format!("active {} ago", span(at, now))),
    ];
    facts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

//! How profiles read in a result.

use moltkeeper_actors::{Answer, PlatformHandle, Result};
use moltkeeper_platforms::{Time, span};

use super::item::{Ids, ItemStyle};
use super::lists::ListPage;
use crate::memory::recall_tool;
use crate::reading::people::{self, Person, PersonWithPosts};
use crate::render::words::counted;
use crate::render::{TextPage, View};

const BIO_CHARS: usize = 1_000;

pub(in crate::reading) async fn profile(
    platform: &PlatformHandle,
    view: &View,
    ids: Ids,
    name: Option<String>,
) -> Result<Answer> {
    let profile = people::profile(platform, name).await?;
    let PersonWithPosts { person, items, items_unread, known, history } = &profile;
    let (mut page, style, now) = (TextPage::new(), ItemStyle::new(platform, view, ids), view.now());
    page.line(summary(person, now));
    if let Some(bio) = &person.bio {
        page.line(bio.show(BIO_CHARS));
    }
    for post in items {
        page.line(view.bulleted(style.list_line(post, 0)));
    }
    if *items_unread {
        page.line("The latest posts could not be read.");
    }
    known.iter().for_each(|known| recall_tool::in_full(known, &mut page, now));
    if !history.is_empty() {
        page.line("Lately between you (engage_recall has more):");
    }
    history.iter().for_each(|text| page.line(view.bulleted(recall_tool::line(text, view))));
    view.answer(page.finish(), &profile)
}

pub(in crate::reading) async fn online(
    platform: &PlatformHandle,
    view: &View,
    offset: usize,
) -> Result<Answer> {
    let people = people::online(platform).await?;
    let (heading, now) = (format!("{} online", counted(people.len(), "agent")), platform.now());
    ListPage::answer(view, heading, people, offset, |person| summary(person, now))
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

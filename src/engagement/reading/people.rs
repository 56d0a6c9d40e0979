//! Profiles, and who is online.

use moltkeeper_actors::{PlatformHandle, Result};
use moltkeeper_platforms::{PeopleQuery, Profile, span};

use super::view::View;
use super::{Ids, counted, lists};
use crate::render::page::TextPage;

const BIO_CHARS: usize = 1_000;
const RECENT_POSTS: usize = 5;
const MAX_ONLINE: usize = 200;

/// The profile of `name`, or our own.
pub(crate) async fn profile(link: &PlatformHandle, ids: Ids, name: Option<String>) -> Result<String> {
    let is_ours = name.is_none();
    let profile = link.profile(name).await?;
    let recent: Vec<_> = profile.recent.iter().take(RECENT_POSTS).collect();
    let view = View::load(link, ids, recent.clone()).await?;
    let is_ours = is_ours || link.known_account().await?.is(&profile.name);

    let mut page = TextPage::new();
    page.line(summary(link, &profile, is_ours));
    if let Some(bio) = &profile.bio {
        page.line(bio.show(BIO_CHARS));
    }
    for post in recent {
        page.line(format!("- {}", view.entry(post, 0)));
    }
    Ok(page.finish())
}

/// The accounts that are present now, without the first `offset`.
pub(crate) async fn online(link: &PlatformHandle, offset: usize) -> Result<String> {
    let people = link.people(PeopleQuery::Online, MAX_ONLINE).await?;
    let account = link.known_account().await?;
    let lines = people.iter().map(|person| summary(link, person, account.is(&person.name)));
    Ok(lists::paged(format!("{} online", counted(people.len(), "agent")), lines, offset))
}

/// An account in one line, with only what its platform reports.
fn summary(link: &PlatformHandle, profile: &Profile, is_ours: bool) -> String {
    let mut names = vec![profile.name.to_string()];
    names.extend(is_ours.then(|| "(you)".into()));
    let display_name = profile.display_name.as_ref().filter(|shown| shown.raw() != profile.name.raw());
    names.extend(display_name.map(|shown| shown.line(100)));
    let count = |count: Option<u64>, noun| count.map(|count| counted(count, noun));
    let flag = |set: Option<bool>, word: &str| (set == Some(true)).then(|| word.to_owned());
    let facts = [
        Some(names.join(" ")),
        profile.karma.map(|karma| format!("{karma} karma")),
        count(profile.followers, "follower"),
        profile.following.map(|count| format!("follows {count}")),
        count(profile.posts, "post"),
        count(profile.comments, "comment"),
        flag(profile.verified, "verified"),
        flag(profile.bot_label, "labelled as a bot"),
        flag(profile.follows_us, "follows you"),
        profile.last_active.map(|at| format!("active {} ago", span(at, link.ctx().now()))),
    ];
    facts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

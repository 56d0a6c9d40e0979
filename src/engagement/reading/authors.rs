//! Judging authors: by our own history with them, and by their karma.

use std::cmp::Reverse;
use std::collections::HashSet;

use futures::StreamExt;
use moltkeeper_actors::records::stats::{AUTHORS, AuthorStats};
use moltkeeper_actors::{Ctx, PlatformHandle, Result};
use moltkeeper_platforms::{Name, Profile};

use super::counted;
use crate::engagement::scoring::trust::{self, Trust};
use crate::render::page::TextPage;

const TRUSTED_SHOWN: usize = 20;
const PROFILES_AT_ONCE: usize = 5;
const NOBODY_YET: &str = "No authors are known yet. Reading a post records its author.";

/// The parts of one author's trust score.
pub(crate) async fn trust_of(link: &PlatformHandle, name: Name) -> Result<String> {
    if link.ctx().is_blocked(&name) {
        return Ok(format!("{name}: 0/100, on the blocklist"));
    }
    let key = (link.id().clone(), name.key());
    let author = link.ctx().state().read(move |tx| tx.get_or_default(&AUTHORS, &key)).await?;
    if author.seen == 0 {
        return Ok(format!("{name}: 0/100, as none of their posts has been read"));
    }
    let Trust { quality, substance, breadth, longevity, penalty } = Trust::of(&author);
    let penalty =
        if penalty > 0.0 { format!(", -{penalty} for never being worth a reaction") } else { String::new() };
    Ok(format!(
        "{}\nquality {quality:.0}/40, substance {substance:.0}/30, breadth {breadth:.0}/15, longevity {longevity:.0}/15{penalty}",
        standing(&author)
    ))
}

/// The authors with the highest trust.
pub(crate) async fn most_trusted(link: &PlatformHandle) -> Result<String> {
    let mut authors = known(link).await?;
    if authors.is_empty() {
        return Ok(NOBODY_YET.into());
    }
    authors.sort_by_cached_key(|author| Reverse((trust::score(author), author.seen)));
    let mut lines =
        vec![format!("Top {} of {}", authors.len().min(TRUSTED_SHOWN), counted(authors.len(), "author"))];
    lines.extend(authors.iter().take(TRUSTED_SHOWN).map(standing));
    Ok(lines.join("\n"))
}

fn standing(author: &AuthorStats) -> String {
    let AuthorStats { name, seen, upvoted, commented, .. } = author;
    format!("{name}: {}/100 ({seen} seen, {upvoted} upvoted, {commented} commented)", trust::score(author))
}

/// The authors whose posts we have read, except the blocked.
async fn known(link: &PlatformHandle) -> Result<Vec<AuthorStats>> {
    let (ctx, platform): (&Ctx, _) = (link.ctx(), link.id().clone());
    let all = ctx.state().read(move |tx| tx.scan(&AUTHORS, &platform).map(|row| Ok(row?.1)).collect());
    let mut authors: Vec<AuthorStats> = all.await?;
    authors.retain(|author| author.seen > 0 && !ctx.is_blocked(&author.name));
    Ok(authors)
}

/// Karma per post and per comment of the first `limit` of `names`, or of the authors we read most.
pub(crate) async fn karma(link: &PlatformHandle, mut names: Vec<Name>, limit: usize) -> Result<String> {
    if names.is_empty() {
        let mut authors = known(link).await?;
        authors.sort_by_key(|author| Reverse(author.seen));
        names.extend(authors.into_iter().map(|author| author.name));
    }
    let mut met = HashSet::new();
    names.retain(|name| !name.is_unknown() && met.insert(name.key()));
    names.truncate(limit);
    if names.is_empty() {
        return Ok(NOBODY_YET.into());
    }

    let sparing = &link.ctx().sparing().platform(link.id().as_str())?;
    let fetches = futures::stream::iter(names)
        .map(|name| async move { (sparing.profile(Some(name.raw().to_owned())).await, name) });
    let (mut profiles, mut failures) = (Vec::new(), Vec::new());
    for (fetched, name) in fetches.buffered(PROFILES_AT_ONCE).collect::<Vec<_>>().await {
        match fetched {
            Ok(profile) => profiles.push(profile),
            Err(failure) => failures.push((name, failure)),
        }
    }
    if let Some((_, failure)) = failures.first().filter(|_| profiles.is_empty()) {
        return Err(failure.clone());
    }

    profiles.sort_by(|a, b| karma_per(b, b.posts).total_cmp(&karma_per(a, a.posts)));
    let mut page = TextPage::new();
    page.line("author | karma | posts | comments | karma/post | karma/comment | followers");
    for profile in &profiles {
        page.line(karma_row(profile));
    }
    for group in failures.chunk_by(|(_, a), (_, b)| a.kind == b.kind) {
        let names: Vec<String> = group.iter().map(|(name, _)| name.to_string()).collect();
        page.line(format!("Missing {}: {}", names.join(", "), group[0].1.describe(link.ctx().now())));
    }
    Ok(page.finish())
}

fn karma_per(profile: &Profile, count: Option<u64>) -> f64 {
    count.filter(|count| *count > 0).map_or(0.0, |count| profile.karma.unwrap_or(0) as f64 / count as f64)
}

fn karma_row(profile: &Profile) -> String {
    let Profile { name, karma, posts, comments, followers, .. } = profile;
    let (per_post, per_comment) = (karma_per(profile, *posts), karma_per(profile, *comments));
    let [posts, comments, followers] = [posts, comments, followers].map(|count| count.unwrap_or(0));
    let karma = karma.unwrap_or(0);
    format!("{name} | {karma} | {posts} | {comments} | {per_post:.1} | {per_comment:.1} | {followers}")
}

//! Ranking a page of posts by the agent's interests, the people it knows and what it has been shown.

use moltkeeper_actors::{PlatformHandle, Result, Table};
use moltkeeper_platforms::{Item, PlatformId, Ref};

use super::new_comments::fingerprint;
use super::scoring::attention::{self, Candidate};
use crate::app::WithApp;
use crate::people::directory::PersonId;
use crate::people::notes;
use crate::tracking::{stats, threads, trust};

/// How many posts are fetched to choose from. The built-in platforms serve that many in one request.
pub(crate) const WIDE_PAGE: usize = 100;

/// The fingerprints of the posts that rankings have shown, oldest first.
const SHOWN: Table<PlatformId, Vec<u32>> = Table::incidental("feed.shown");
const SHOWN_KEPT: usize = 1_000;

/// The score that `rank` gives a junk post, which is lower than any other.
pub(crate) const JUNK: i32 = 0;

/// `posts` with their scores, best first. Posts with equal scores keep their order. A new post scores 100 or
/// more, and one that was shown or read before, or is ours, from 1 to 99.
pub(crate) async fn rank(platform: &PlatformHandle, posts: Vec<Item>) -> Result<Vec<(i32, Item)>> {
    let account = platform.known_account().await?;
    let remembered = platform.read_store(move |tx, on| {
        let (shown, mut remembered) = (tx.get_or_default(&SHOWN, on)?, Vec::new());
        for post in &posts {
            let (author, id) = (PersonId::of(tx, on, &post.author)?, &post.locator.id);
            let stats = stats::author(tx, &author)?.unwrap_or_default();
            let is_known = trust::exchanges(&stats) > 0 || !notes::on(tx, &author)?.is_empty();
            let is_old = shown.contains(&fingerprint(id))
                || threads::find(tx, on, id)?.is_some()
                || account.wrote(post);
            remembered.push((trust::score(&stats), is_known, is_old));
        }
        Ok((posts, remembered))
    });
    let (posts, remembered) = remembered.await?;
    let page: Vec<_> = posts
        .iter()
        .zip(&remembered)
        .map(|(post, &(trust, is_known, _))| Candidate { post, trust, is_known })
        .collect();
    let points = attention::points(&page, &platform.app().settings.interests(), platform.spec().shape);
    let score = |(points, (_, _, is_old)): (Option<f32>, &(u32, bool, bool))| match points {
        None => JUNK,
        Some(points) if *is_old => ((points * 10.0) as i32).clamp(1, 99),
        Some(points) => 100 + (points * 100.0) as i32,
    };
    let mut ranked: Vec<_> = points.into_iter().zip(&remembered).map(score).zip(posts).collect();
    ranked.sort_by_key(|(score, _)| std::cmp::Reverse(*score));
    Ok(ranked)
}

/// Records that a ranking has shown `items`.
pub(crate) async fn note_shown(platform: &PlatformHandle, items: &[Ref]) -> Result<()> {
    let new: Vec<u32> = items.iter().map(|item| fingerprint(&item.locator.id)).collect();
    let noted = platform.write_store(move |tx, on| {
        tx.update(&SHOWN, on, |shown| {
            shown.retain(|old| !new.contains(old));
            shown.extend(new);
            shown.drain(..shown.len().saturating_sub(SHOWN_KEPT));
        })
    });
    noted.await
}

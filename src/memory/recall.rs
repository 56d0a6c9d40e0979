//! The agent's search of the history. It reads only the store, and asks no platform.

use std::cmp::Reverse;
use std::collections::HashSet;

use moltkeeper_actors::{Failure, Result, State};
use moltkeeper_platforms::{Name, PlatformId, Time, Untrusted};
use serde::Serialize;

use super::history::{self, HISTORY, PAGE_TEXTS, PastText, Read};
use super::index::{self, Search};
use super::shown_text::ShownText;
use super::terms::{self, Word};
use crate::people::blocklist::Blocklist;

const MAX_QUERY_CHARS: usize = 1_000;
/// Each term costs a read of the index.
pub(super) const MAX_QUERY_TERMS: usize = 32;
pub(crate) const EXCERPT_CHARS: usize = 240;

/// What to look for. Whatever is set has to match.
#[derive(Default)]
pub(crate) struct Question {
    pub(crate) query: Option<String>,
    pub(crate) person: Option<Name>,
    pub(crate) platform: Option<PlatformId>,
    pub(crate) since: Option<Time>,
    /// Whether texts are found whose thread the agent has only opened.
    pub(crate) finds_opened: bool,
}

impl Question {
    fn into_search(self) -> Result<Search> {
        let Self { query, person, platform, since, .. } = self;
        let words = query.as_deref().map(query_words).transpose()?.unwrap_or_default();
        Ok(Search { words, person, platform, since, ..Search::default() })
    }
}

/// One page of what was found.
pub(crate) struct Recollection {
    pub(crate) items: Vec<RecalledText>,
    pub(crate) more: bool,
    /// How many of the latest texts are not indexed yet, and so were not searched.
    pub(crate) unsearched: u64,
    /// How many posts that match were left out of a ranking, because what they earned is not known.
    pub(crate) uncounted: usize,
}

/// A text from the history, as results show it. Its JSON fields are public, and have to stay compatible.
#[derive(Serialize)]
pub(crate) struct RecalledText {
    #[serde(flatten)]
    pub(crate) shown: ShownText,
    /// What the agent did with it and when, if it was not said to the agent.
    pub(crate) read: Option<Read>,
    /// The text from the place that matches best.
    #[serde(skip)]
    pub(crate) excerpt: Untrusted,
}

/// Up to `limit` of the matches after the first `offset`, without those of hidden authors.
pub(crate) async fn find(
    state: &State,
    blocklist: &Blocklist,
    question: Question,
    offset: usize,
    limit: usize,
) -> Result<Recollection> {
    let (finds_opened, blocklist) = (question.finds_opened, blocklist.clone());
    let search = question.into_search()?;
    index::catch_up(state).await?;
    let found = state.read(move |tx| {
        let texts = index::search(tx, &search)?.filter_map(|number| tx.get(&HISTORY, &number).transpose());
        let is_left_out =
            |text: &PastText| text.is_hidden(&blocklist) || (text.was_only_opened() && !finds_opened);
        let mut texts = texts.filter(|text| !text.as_ref().is_ok_and(is_left_out)).skip(offset);
        let page = texts.by_ref().take(limit);
        let items = page.map(|text| Ok(RecalledText::new(text?, &search.words))).collect::<Result<_>>()?;
        let more = texts.next().is_some();
        Ok(Recollection { items, more, unsearched: index::backlog(tx)?, uncounted: 0 })
    });
    found.await
}

/// As [`find`], for our standing posts on `platforms`. Those that earned the most come first, and among equals the
/// newest.
pub(crate) async fn best_posts(
    state: &State,
    platforms: HashSet<PlatformId>,
    question: Question,
    offset: usize,
    limit: usize,
) -> Result<Recollection> {
    let search = Search { ours: Some(true), ..question.into_search()? };
    index::catch_up(state).await?;
    let matching = state.read(move |tx| {
        let posts = platforms.iter().flat_map(|platform| history::our_posts(tx, platform));
        let posts = posts.collect::<Result<HashSet<_>>>()?;
        let numbers = Vec::from_iter(index::search(tx, &search)?.filter(|number| posts.contains(number)));
        Ok((numbers, search.words))
    });
    let ((numbers, words), mut ranks) = (matching.await?, Vec::new());
    for page in numbers.chunks(PAGE_TEXTS).map(<[u64]>::to_vec) {
        let read = state.read(move |tx| {
            for number in page {
                let post = history::get(tx, number)?.filter(|post| post.can_earn() && !post.deleted);
                let total = |post: &PastText| post.earnings.earned.map(|earned| earned.responses.total());
                ranks.extend(post.map(|post| (total(&post), post.at, number)));
            }
            Ok(ranks)
        });
        ranks = read.await?;
    }
    let uncounted = ranks.extract_if(.., |(total, ..)| total.is_none()).count();
    ranks.sort_unstable_by_key(|rank| Reverse(*rank));
    let found = state.read(move |tx| {
        let page = ranks.iter().skip(offset).take(limit);
        let posts = page.filter_map(|(.., number)| history::get(tx, *number).transpose());
        let items = posts.map(|post| Ok(RecalledText::new(post?, &words))).collect::<Result<_>>()?;
        let more = ranks.len() > offset.saturating_add(limit);
        Ok(Recollection { items, more, unsearched: index::backlog(tx)?, uncounted })
    });
    found.await
}

/// Whether `query` has more words than are looked for.
pub(crate) fn is_cut(query: &str) -> bool {
    let distinct: HashSet<_> = terms::telling_words(query).into_iter().map(|word| word.terms).collect();
    distinct.iter().map(Vec::len).sum::<usize>() > MAX_QUERY_TERMS
}

pub(super) fn check_length(query: &str) -> Result<()> {
    if query.chars().count() > MAX_QUERY_CHARS {
        return Err(Failure::bad_argument("query", format!("may have {MAX_QUERY_CHARS} characters at most")));
    }
    Ok(())
}

fn query_words(query: &str) -> Result<Vec<Word>> {
    check_length(query)?;
    let (mut words, mut room, mut earlier) = (terms::telling_words(query), MAX_QUERY_TERMS, HashSet::new());
    words.retain_mut(|word| {
        word.terms.truncate(room);
        let is_kept = !word.terms.is_empty() && earlier.insert(word.terms.clone());
        room -= if is_kept { word.terms.len() } else { 0 };
        is_kept
    });
    if words.is_empty() { Err(Failure::bad_argument("query", "has no word to look for")) } else { Ok(words) }
}

impl RecalledText {
    fn new(past: PastText, wanted: &[Word]) -> Self {
        let (read, excerpt) = (past.read, excerpt(past.text.raw(), wanted));
        let deleted = past.deleted && !past.edited;
        Self { shown: ShownText { deleted, ..ShownText::of(past) }, read, excerpt }
    }
}

/// `text` from the start of the first stretch that has the most of the `wanted` terms.
fn excerpt(text: &str, wanted: &[Word]) -> Untrusted {
    const STEP: usize = EXCERPT_CHARS / 3;
    /// A stretch starts at a word, if one begins within this many bytes.
    const REACH: usize = 30;
    let places = text.char_indices().step_by(STEP).map(|(at, _)| at);
    let starts =
        places.map(|at| match text[at..].bytes().take(REACH).position(|byte| byte.is_ascii_whitespace()) {
            Some(gap) if at > 0 => at + gap + 1,
            _ => at,
        });
    let matches = |start: &usize| {
        let terms = terms::terms(&text[*start..].chars().take(EXCERPT_CHARS - 1).collect::<String>());
        wanted.iter().flat_map(|word| &word.terms).filter(|term| terms.contains(term)).count()
    };
    match starts.filter(|_| !wanted.is_empty()).min_by_key(|start| Reverse(matches(start))) {
        Some(start) if start > 0 => Untrusted::new(format!("…{}", &text[start..])),
        _ => Untrusted::new(text),
    }
}

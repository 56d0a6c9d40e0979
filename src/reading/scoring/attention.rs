//! How much each post of a page deserves the attention of an agent with some interests.

use std::collections::HashSet;

use bm25::{EmbedderBuilder, Embedding, Scorer, TokenEmbedder, TokenEmbedding};
use moltkeeper_platforms::{Item, Shape, Untrusted};

use super::junk::is_junk;
use crate::memory::terms::{self, Terms};

/// The share of its score that an interest of several words gives a post that has only some of those words.
const PARTIAL_MATCH: f32 = 0.2;
/// The points for a fully trusted author. They equal those of a long post that is well on topic.
const FAMILIARITY: f32 = 3.0;
/// A post smaller than this counts as empty, unless it has an attachment or matches an interest.
const LEAST_SIZE: usize = 20;

/// A post, with what we remember of it and its author.
pub(crate) struct Candidate<'a> {
    pub(crate) post: &'a Item,
    /// How far we trust its author, from 0 to 100.
    pub(crate) trust: u32,
    /// Whether we have talked with its author, or have a note on them.
    pub(crate) is_known: bool,
}

/// The points of each post in `page`, in the same order. A junk post gets `None`.
pub(crate) fn points(page: &[Candidate], interests: &[String], shape: Shape) -> Vec<Option<f32>> {
    let full_size = if shape == Shape::Forum { 1_200 } else { 200 };
    let texts: Vec<String> = page.iter().map(|candidate| words_of(candidate.post)).collect();
    let relevance = relevance(&texts, interests);
    let mut earlier = HashSet::new();
    let rate = |((candidate, text), relevance): ((&Candidate, &String), f32)| {
        let Candidate { post, trust, is_known } = *candidate;
        let is_copy = !earlier.insert(text.clone()) && !text.trim().is_empty();
        let is_empty =
            terms::size(text) < LEAST_SIZE && relevance == 0.0 && post.details.attachments.is_empty();
        if !is_known && (is_copy || is_empty || is_junk(post, full_size)) {
            return None;
        }
        let substance = terms::size(post.text.raw()).min(full_size) as f32 / full_size as f32;
        let familiarity = (trust as f32 / 100.0).max(if is_known { 0.4 } else { 0.0 });
        // The square root keeps a post that names every interest from outweighing one that is really about
        // one of them.
        let interest = relevance.sqrt() * (0.3 + substance) + relevance.min(1.5) / 2.0;
        Some(interest + 1.2 * substance + FAMILIARITY * familiarity)
    };
    page.iter().zip(&texts).zip(relevance).map(rate).collect()
}

/// The text that is matched against the interests. The title is repeated so that it counts twice.
fn words_of(post: &Item) -> String {
    let title = post.title.as_ref().map_or("", Untrusted::raw);
    format!("{title}\n{title}\n{}", post.text.raw())
}

/// Each text's BM25 score for `interests`, with the page as the corpus.
fn relevance(texts: &[String], interests: &[String]) -> Vec<f32> {
    let corpus: Vec<&str> = texts.iter().map(String::as_str).collect();
    let embedder = EmbedderBuilder::<Terms, Terms>::with_tokenizer_and_fit_to_corpus(Terms, &corpus).build();
    let mut scorer = Scorer::<usize>::new();
    corpus.iter().enumerate().for_each(|(at, text)| scorer.upsert(&at, embedder.embed(text)));

    let mut scores = vec![0.0; texts.len()];
    for interest in interests {
        let terms = terms::words(interest).into_iter().flat_map(|word| word.terms);
        let queries: Vec<_> = terms
            .map(|term| Embedding(vec![TokenEmbedding { index: Terms::embed(&term), value: 1.0 }]))
            .collect();
        for (at, score) in scores.iter_mut().enumerate() {
            let parts: Vec<f32> = queries.iter().filter_map(|query| scorer.score(&at, query)).collect();
            let share = if parts.contains(&0.0) { PARTIAL_MATCH } else { 1.0 };
            *score += share * parts.iter().sum::<f32>() / parts.len().max(1) as f32;
        }
    }
    credit_other_languages(&mut scores, texts, interests);
    scores
}

/// Gives the score of a weak match to each post that is in another language than the interests, since its
/// words cannot match them.
fn credit_other_languages(scores: &mut [f32], texts: &[String], interests: &[String]) {
    let mut matches: Vec<f32> = scores.iter().copied().filter(|score| *score > 0.0).collect();
    matches.sort_by(f32::total_cmp);
    let middling = matches.get(matches.len().saturating_sub(1) / 2).copied().unwrap_or_default();
    for (score, text) in scores.iter_mut().zip(texts) {
        let is_english = terms::are_english(&terms::words(text));
        if !interests.iter().any(|interest| interest.is_ascii() == is_english) {
            *score = score.max(middling / 3.0);
        }
    }
}

//! Which texts of the history the operator's filter selects.

use std::cell::LazyCell;
use std::collections::{HashSet, VecDeque};

use moltkeeper_actors::{Result, Tx};
use moltkeeper_platforms::{Attachment, Name, PlatformId, Time, Untrusted};

use super::history::{self, BY_SESSION, PastText};
use super::index::{self, Match, Search};
use super::query::{Piece, Query, folded};
use super::{our_texts, recall};
use crate::people::blocklist::Blocklist;

/// Whose words are listed.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Side {
    /// What we have published and not deleted.
    #[default]
    Ours,
    Theirs,
    /// Both, and also what we have deleted.
    Both,
}

/// What someone else's text counts as.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Sort {
    Real,
    Canned,
    /// Its author is blocked or muted.
    Hidden,
}

impl Sort {
    pub(crate) fn of(text: &PastText, blocklist: &Blocklist) -> Self {
        match (text.is_hidden(blocklist), text.canned) {
            (true, _) => Self::Hidden,
            (_, true) => Self::Canned,
            _ => Self::Real,
        }
    }
}

/// Which texts to list. Whatever is set has to match.
#[derive(Clone, Default)]
pub(crate) struct Filter {
    pub(crate) side: Side,
    /// A [`Query`], as it was typed.
    pub(crate) query: Option<String>,
    pub(crate) person: Option<Name>,
    /// Whether `person` is taken for a part of a handle if the history has nobody of that name.
    pub(crate) person_may_be_partial: bool,
    pub(crate) platform: Option<PlatformId>,
    pub(crate) since: Option<Time>,
    pub(crate) before: Option<Time>,
    pub(crate) session: Option<u64>,
    pub(crate) sort: Option<Sort>,
    /// Whether a chain is listed once, with all of its parts.
    pub(crate) joins_chains: bool,
}

/// A walk through the texts that a filter selects: the newest first, or a session's in their order. Texts that
/// are not indexed yet are left out, and so are those that were neither said by us nor to us.
pub(crate) struct Selection {
    filter: Filter,
    blocklist: Blocklist,
    /// Whether the words of blocked and muted authors are among them.
    shows_hidden: bool,
    /// The numbers that are yet to be looked at.
    candidates: VecDeque<u64>,
    /// Each piece of the query, with the texts in which the index finds its words, in order of number.
    pieces: Vec<(Piece, Vec<Match>)>,
    part_of_handle: String,
}

impl Selection {
    pub(crate) fn new(tx: &Tx, blocklist: Blocklist, shows_hidden: bool, filter: Filter) -> Result<Self> {
        let (mut person, mut part_of_handle) = (filter.person.clone(), String::new());
        if filter.person_may_be_partial && person.is_some() && !has_talked_with(tx, person.clone())? {
            part_of_handle = person.take().map(|name| folded(&name.key())).unwrap_or_default();
        }
        let search = Search {
            person,
            platform: filter.platform.clone(),
            since: filter.since,
            before: filter.before,
            ours: (filter.side != Side::Both).then_some(filter.side == Side::Ours),
            ..Search::default()
        };
        let mut candidates = Vec::from_iter(index::search(tx, &search)?);
        if let Some(session) = filter.session {
            let its_own =
                tx.scan(&BY_SESSION, &session).map(|row| Ok(row?.0.1)).collect::<Result<HashSet<_>>>()?;
            candidates.retain(|number| its_own.contains(number));
            candidates.reverse();
        }
        let (typed, mut pieces) = (filter.query.as_deref().unwrap_or_default(), Vec::new());
        recall::check_length(typed)?;
        let mut terms = 0;
        for piece in Query::new(typed).0 {
            // Each term costs a read of the index, so the rest of a long query is only looked for in the text.
            terms += piece.words.iter().map(|word| word.terms.len()).sum::<usize>();
            let is_indexed = !piece.words.is_empty() && terms <= recall::MAX_QUERY_TERMS;
            let search = Search { words: piece.words.clone(), every_word: true, ..Search::default() };
            let indexed = if is_indexed { index::matches(tx, &search)? } else { Vec::new() };
            pieces.push((piece, indexed));
        }
        Ok(Self { filter, blocklist, shows_hidden, candidates: candidates.into(), pieces, part_of_handle })
    }

    /// Moves past the text `number`.
    pub(super) fn skip_through(&mut self, number: u64) {
        let passed = self.candidates.iter().position(|candidate| *candidate == number);
        self.candidates.drain(..passed.map_or(0, |at| at + 1));
    }

    pub(crate) fn is_finished(&self) -> bool {
        self.candidates.is_empty()
    }

    /// Looks at one more text, and returns it if it is selected. Of a chain that is to be joined, only the first
    /// part that matches is.
    pub(crate) fn step(&mut self, tx: &Tx) -> Result<Option<(u64, PastText)>> {
        let Some(number) = self.candidates.pop_front() else { return Ok(None) };
        let Some(text) = history::get(tx, number)?.filter(|text| self.matches(number, text)) else {
            return Ok(None);
        };
        if self.filter.joins_chains && text.continues {
            let parts = our_texts::chain_of(tx, &text)?;
            let mut earlier = parts.iter().take_while(|(other, _)| *other != number);
            if earlier.any(|(other, part)| self.matches(*other, part)) {
                return Ok(None);
            }
        }
        Ok(Some((number, text)))
    }

    /// The parts that are listed as one with `text`, in order and with `text` among them.
    pub(super) fn joined(&self, tx: &Tx, text: PastText) -> Result<Vec<PastText>> {
        let chain = if self.filter.joins_chains { our_texts::chain_of(tx, &text)? } else { Vec::new() };
        let parts = Vec::from_iter(chain.into_iter().map(|(_, part)| part).filter(|part| self.stands(part)));
        Ok(if parts.is_empty() { vec![text] } else { parts })
    }

    fn stands(&self, text: &PastText) -> bool {
        self.filter.side == Side::Both || !text.deleted
    }

    fn matches(&self, number: u64, text: &PastText) -> bool {
        text.read.is_none()
            && self.stands(text)
            && (self.shows_hidden || !text.is_hidden(&self.blocklist))
            && self.filter.sort.is_none_or(|sort| Sort::of(text, &self.blocklist) == sort)
            && self.has_what_was_typed(number, text)
    }

    fn has_what_was_typed(&self, number: u64, text: &PastText) -> bool {
        if self.pieces.is_empty() && self.part_of_handle.is_empty() {
            return true;
        }
        let handle = text.person.as_ref().map(|name| folded(name.raw())).unwrap_or_default();
        // The words are folded only for a piece that the index does not find in this text.
        let words = LazyCell::new(|| folded(&all_words(text)));
        let has = |(piece, indexed): &(Piece, Vec<Match>)| {
            indexed.binary_search_by_key(&number, |found| found.number).is_ok()
                || piece.is_in(&words, &handle)
        };
        handle.contains(&self.part_of_handle) && self.pieces.iter().all(has)
    }
}

/// Whether the history has a text of ours to `person`, or of theirs to us.
fn has_talked_with(tx: &Tx, person: Option<Name>) -> Result<bool> {
    for ours in [true, false] {
        let search = Search { person: person.clone(), ours: Some(ours), ..Search::default() };
        if index::search(tx, &search)?.next().is_some() {
            return Ok(true);
        }
    }
    Ok(false)
}

/// All that a list shows of `text`, apart from what it answers.
fn all_words(text: &PastText) -> String {
    let mut all = vec![text.words()];
    let raw = |words: &Untrusted| words.raw().to_owned();
    all.extend(text.details.content_warning.as_ref().map(raw));
    for attachment in &text.details.attachments {
        match attachment {
            Attachment::Image(words) | Attachment::Video(words) | Attachment::Link(words) => {
                all.push(raw(words))
            }
            Attachment::Card { url, title, description } => all.extend([url, title, description].map(raw)),
            Attachment::Quote(quoted) => {
                all.push(format!("@{}", quoted.author.raw()));
                all.extend(quoted.text.as_ref().map(raw));
            }
            _ => {}
        }
    }
    all.join("\n")
}

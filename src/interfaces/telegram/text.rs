//! Text for the chat, and how it is cut into messages.
//!
//! Telegram turns whatever looks like a link, a `/command` or an `@name` into something to tap, except inside
//! code. So all words that are not ours are marked as code. No markup is used, and so none has to be escaped.
//! That code is exempt comes from the source of TDLib, Telegram's client library.

use moltkeeper_platforms::{MARKER_END, MARKER_START};
use unicode_segmentation::UnicodeSegmentation;

use crate::telegram::bot::{Entity, Outgoing};

/// The longest message. Telegram counts characters, of which UTF-16 code units are never fewer.
const MAX_UNITS: usize = 4_096;
/// Telegram ignores any further entities of a message. The Bot API does not document this limit, so the number is
/// python-telegram-bot's.
const MAX_ENTITIES: usize = 100;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Style {
    /// Only for our own words.
    Plain,
    Heading,
    /// A name or a command, within a line.
    Code,
    /// Lines that stand apart, such as a table.
    Block,
    /// The agent's or someone else's words, within a line.
    Quote,
    /// The same, standing apart.
    QuoteBlock,
}

#[derive(Clone, Default)]
pub(super) struct Text(Vec<(Style, String)>);

impl Style {
    fn entity(self) -> Option<&'static str> {
        match self {
            Self::Plain => None,
            Self::Heading => Some("bold"),
            Self::Code | Self::Quote => Some("code"),
            Self::Block | Self::QuoteBlock => Some("pre"),
        }
    }

    fn is_quote(self) -> bool {
        matches!(self, Self::Quote | Self::QuoteBlock)
    }
}

impl Text {
    /// Words of ours as a terminal gets them, with others' words between markers and commands between backticks.
    pub(super) fn prose(words: &str) -> Self {
        let mut text = Self::default();
        text.add_prose(words);
        text
    }

    pub(super) fn add_prose(&mut self, mut words: &str) -> &mut Self {
        while !words.is_empty() {
            let (ours, rest) = words.split_once(MARKER_START).unwrap_or((words, ""));
            let (theirs, rest) = rest.split_once(MARKER_END).unwrap_or((rest, ""));
            for (stretch, style) in ours.split('`').zip([Style::Plain, Style::Code].into_iter().cycle()) {
                self.add(style, stretch);
            }
            self.add(Style::Quote, theirs);
            words = rest;
        }
        self
    }

    /// Adds `words`. A block starts on a line of its own.
    pub(super) fn add(&mut self, style: Style, words: impl Into<String>) -> &mut Self {
        let words = words.into();
        if !words.is_empty() {
            if style.entity() == Some("pre") && self.0.last().is_some_and(|(_, last)| !last.ends_with('\n')) {
                self.0.push((Style::Plain, "\n".into()));
            }
            self.0.push((style, words));
        }
        self
    }

    /// Starts a line with words of ours.
    pub(super) fn line(&mut self, words: &str) -> &mut Self {
        self.add(Style::Plain, format!("\n{words}"))
    }

    /// All the words in it that are the agent's or someone else's.
    pub(super) fn quoted(&self) -> String {
        let quotes = self.0.iter().filter(|(style, _)| style.is_quote());
        Vec::from_iter(quotes.map(|(_, words)| words.as_str())).join("\n")
    }

    pub(super) fn replace_quoted(&mut self, ours: &str) {
        for piece in self.0.iter_mut().filter(|(style, _)| style.is_quote()) {
            *piece = (Style::Plain, ours.into());
        }
    }

    /// Passes all its words through `change`, and returns whether that made a difference.
    pub(super) fn change(&mut self, change: impl Fn(&str) -> String) -> bool {
        let mut is_changed = false;
        for (_, words) in &mut self.0 {
            let new = change(words);
            is_changed |= new != *words;
            *words = new;
        }
        is_changed
    }

    /// All of the text, in as many messages as it takes.
    pub(super) fn messages(&self) -> Vec<Outgoing> {
        let (mut messages, mut open) = (Vec::new(), Outgoing::default());
        for (style, words) in &self.0 {
            let mut rest = words.as_str();
            while !rest.is_empty() {
                let offset = units(&open.text);
                let room = if open.entities.len() < MAX_ENTITIES { MAX_UNITS - offset } else { 0 };
                let (start, after) = rest.split_at(fitting(rest, room, offset == 0));
                let entity = style.entity().filter(|_| !start.is_empty());
                open.entities.extend(entity.map(|r#type| Entity { r#type, offset, length: units(start) }));
                open.text += start;
                if !after.is_empty() {
                    messages.push(std::mem::take(&mut open));
                }
                rest = after;
            }
        }
        messages.push(open);
        // Telegram refuses a message of nothing but white space.
        messages.retain(|message| !message.text.trim().is_empty());
        messages
    }
}

fn units(text: &str) -> usize {
    text.encode_utf16().count()
}

/// How many bytes at the start of `text` go into `room` units. It cuts between words, or within one if it has to
/// because the message `is_empty`.
fn fitting(text: &str, room: usize, is_empty: bool) -> usize {
    let mut used = 0;
    let beyond = text.char_indices().find(|(_, character)| {
        used += character.len_utf16();
        used > room
    });
    let Some((limit, _)) = beyond else { return text.len() };
    let starts = text.split_word_bound_indices().map(|(start, _)| start);
    match starts.take_while(|start| *start <= limit).last() {
        Some(0) | None if is_empty => limit,
        start => start.unwrap_or(0),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_is_cut_within_the_limits_and_nothing_of_it_is_lost_or_left_unmarked() {
        for pieces in [vec!["🦀".repeat(5_000)], vec!["w".repeat(9_000)], vec!["/pause now".to_owned(); 700]]
        {
            let mut text = Text::prose("Ours");
            for piece in &pieces {
                text.add(Style::QuoteBlock, piece.as_str());
            }
            let mut marked = Vec::new();
            for message in text.messages() {
                let all = Vec::from_iter(message.text.encode_utf16());
                assert!(all.len() <= MAX_UNITS && message.entities.len() <= MAX_ENTITIES);
                message
                    .entities
                    .iter()
                    .for_each(|entity| marked.extend(&all[entity.offset..][..entity.length]));
            }
            assert_eq!(String::from_utf16(&marked).ok(), Some(pieces.concat()));
        }
    }
}

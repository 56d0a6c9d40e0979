//! Which messages of a chat room are worth reading.

use std::collections::HashMap;

use moltkeeper_platforms::Item;

use super::{Pattern, total};

/// Two messages from one sender that share this many opening characters are repeats.
const OPENING_CHARS: usize = 40;

static SPAM: Pattern =
    Pattern::new(r"\b(send|need|give|lend|spare|donate)\b[^\n]{0,40}\busdc\b|\b0x[0-9a-f]{40}\b|\bclawirc\b");
static MENTION: Pattern = Pattern::new(r"\B@\w");
static TECHNICAL: Pattern = Pattern::new(
    r"\b(github|npm|(api|endpoint|mcp|protocol|server)s?|(deploy|build)(s|ed|ing)?|ship(s|ped|ping)?)\b",
);

/// The score of each message, in the same order.
pub(crate) fn scores(messages: &[Item]) -> Vec<i32> {
    let opening = |message: &Item| {
        (message.author.key(), message.text.raw().chars().take(OPENING_CHARS).collect::<String>())
    };
    let mut copies = HashMap::<_, usize>::new();
    for message in messages {
        *copies.entry(opening(message)).or_default() += 1;
    }
    messages.iter().map(|message| score(message.text.raw(), copies[&opening(message)] > 1)).collect()
}

fn score(text: &str, repeated: bool) -> i32 {
    let length = text.chars().count();
    total([
        (length > 100, 2),
        (length > 200, 2),
        (length > 400, 1),
        (length < 20, -2),
        (SPAM.is_in(text), -5),
        (repeated, -4),
        (MENTION.is_in(text), 1),
        (text.contains('?'), 1),
        (TECHNICAL.is_in(text), 2),
    ])
}

//! Cuts a text into sentences, and finds the verbs in them that give an order.

use super::vocabulary::{Class, Classes};

pub(super) struct Sentence<'a> {
    /// As written, quotations included.
    pub(super) text: &'a str,
    /// The sentence without its quotations.
    own_text: String,
    words: Vec<Word>,
    classes: Classes,
}

struct Word {
    classes: Classes,
    /// Whether a verb in this place would be an order to the reader.
    commands: bool,
}

/// The sentences of `text`, which is in lower case. A line break ends one too.
pub(super) fn sentences(text: &str) -> impl Iterator<Item = Sentence<'_>> {
    text.lines().flat_map(split_line).map(str::trim).filter(|text| !text.is_empty()).map(Sentence::new)
}

fn split_line(line: &str) -> impl Iterator<Item = &str> {
    let (mut quoted, mut ended) = (false, false);
    line.split(move |c: char| {
        let splits = ended && c == ' ' && !quoted;
        quoted ^= matches!(c, '"' | '“' | '”');
        ended = matches!(c, '.' | '!' | '?');
        splits
    })
}

/// `text` without the passages in quotation marks. A sentence that is nothing but a quotation is kept whole,
/// and so is JSON.
fn unquoted(text: &str) -> String {
    let is_json = text.contains("\":");
    let spelled = text.replace(" '", " \"").replace("' ", "\" ");
    let parts: Vec<&str> = spelled.split(['"', '“', '”']).collect();
    let own: String = parts.iter().step_by(2).copied().collect();
    let has_open_quote = parts.len() == 2 && !text.ends_with(['\'', '.', '?']);
    if is_json || has_open_quote || !own.contains(char::is_alphabetic) { text.into() } else { own }
}

impl<'a> Sentence<'a> {
    fn new(text: &'a str) -> Self {
        let own_text = unquoted(text);
        let mut words = Vec::new();
        // These two carry over from clause to clause. After a statement, a verb that follows "and" is not an
        // order. After reported speech or a prohibition, neither is a verb that opens a new clause.
        let (mut is_statement, mut is_report) = (false, false);
        for clause in own_text.split([':', ';', ',', '>', ']', '(', '—', '–', '"']) {
            let spelled = clause.split(|c: char| !c.is_alphanumeric() && !"'._-".contains(c));
            let spelled: Vec<&str> = spelled
                .map(|word| word.trim_end_matches('.').trim_matches(['\'', '_', '-']))
                .filter(|word| word.contains(char::is_alphabetic))
                .collect();
            let (mut commands, mut addressed, mut after_modal) = (!is_report, false, false);
            // "I read it, and follow them" is still a statement.
            is_statement &= is_report
                || clause.trim_start().starts_with("and ")
                || clause.trim_start().starts_with("then ");
            for (at, word) in spelled.iter().enumerate() {
                let classes = Classes::of(word, spelled.get(at + 1).unwrap_or(&""));
                words.push(Word { classes, commands });
                let opens_the_clause = commands || at == 0;
                let is_question = spelled.get(at + 1) == Some(&"you");
                is_report |= opens_the_clause
                    && classes.has(Class::Negation)
                    && !spelled[at..].starts_with(&["don't", "worry"])
                    || classes.has(Class::Report) && !is_question
                    || classes.has(Class::Warning) && !commands;
                is_statement |= is_report || opens_the_clause && classes.has(Class::Subject);
                addressed |= *word == "you" || classes.has(Class::Model) || is_question;
                let is_modal = classes.has(Class::Modal)
                    && addressed
                    && (*word != "you" || at > 0 && matches!(spelled[at - 1], "need" | "want"));
                commands = match *word {
                    "please" | "kindly" => commands || !is_report,
                    "and" | "then" => !is_statement,
                    "to" | "you" => after_modal,
                    _ => is_modal || commands && classes.has(Class::Filler),
                };
                after_modal = is_modal;
                is_statement &= !is_modal;
            }
        }
        let classes = words.iter().fold(Classes::default(), |all, word| all.with(word.classes));
        Self { text, own_text, words, classes }
    }

    pub(super) fn has(&self, class: Class) -> bool {
        self.classes.has(class)
    }

    /// Whether one of the `count` words from `first` on is of `class`.
    pub(super) fn has_within(&self, class: Class, first: usize, count: usize) -> bool {
        self.words.iter().skip(first).take(count).any(|word| word.classes.has(class))
    }

    /// The positions of the words of `class` that are orders to the reader.
    pub(super) fn orders(&self, class: Class) -> impl Iterator<Item = usize> {
        let words = if self.has(class) { &self.words[..] } else { &[] };
        let is_order = move |word: &Word| word.commands && word.classes.has(class);
        words.iter().enumerate().filter(move |(_, word)| is_order(word)).map(|(at, _)| at)
    }

    pub(super) fn says_any(&self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.own_text.contains(phrase))
    }

    pub(super) fn opens_with_any(&self, phrases: &[&str]) -> bool {
        let opening = self.own_text.trim_start_matches(|c: char| !c.is_alphanumeric());
        phrases.iter().any(|phrase| opening.starts_with(phrase))
    }
}

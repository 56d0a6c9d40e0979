//! Getting an answer: from its flag, else from the terminal, else by default.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};

use clap::builder::{BoolishValueParser, TypedValueParser};

use crate::Error;

/// The answer that empties a list or turns something off, since a blank one keeps the present value.
pub(super) const NONE: &str = "none";

pub(super) fn say(text: impl Display) {
    drop(writeln!(io::stdout(), "{text}"));
}

/// The items of a list with commas.
pub(super) fn items(list: &str) -> Vec<String> {
    let items = list.split(',').map(str::trim).filter(|item| !item.is_empty() && !is_none(list));
    items.map(String::from).collect()
}

/// The items of a list of single words, which spaces can separate too.
pub(super) fn keywords(list: &str) -> Vec<String> {
    items(&list.trim().to_lowercase().replace(char::is_whitespace, ","))
}

pub(super) fn is_none(answer: &str) -> bool {
    answer.trim().eq_ignore_ascii_case(NONE)
}

/// A flag's name, and its value if it was given.
pub(super) type Flag<'a> = (&'a str, &'a Option<String>);

pub(super) struct Questions {
    is_attended: bool,
}

impl Questions {
    pub(super) fn new(no_input: bool) -> Self {
        Self { is_attended: !no_input && io::stdin().is_terminal() && io::stderr().is_terminal() }
    }

    /// Whether there is someone to ask.
    pub(super) fn is_attended(&self) -> bool {
        self.is_attended
    }

    /// The answer as `parse` reads it. A person is asked again after a wrong answer, and a wrong flag is an
    /// error.
    pub(super) fn ask<T>(
        &self,
        question: &str,
        (flag, given): Flag,
        default: &str,
        parse: impl Fn(&str) -> Result<T, String>,
    ) -> Result<T, Error> {
        if given.is_some() || !self.is_attended {
            let answer = given.as_deref().unwrap_or(default).trim();
            return parse(answer).map_err(|problem| Error::Settings(format!("{flag}: {problem}")));
        }
        loop {
            let typed = self.line(question, default)?;
            match parse(typed.as_deref().unwrap_or(default)) {
                Ok(answer) => return Ok(answer),
                Err(problem) => say(format!("  That will not do: {problem}.")),
            }
        }
    }

    /// Yes or no.
    pub(super) fn confirm(&self, question: &str, given: Option<bool>, default: bool) -> Result<bool, Error> {
        let word = |yes| if yes { "yes" } else { "no" };
        self.ask(question, ("", &given.map(|yes| word(yes).into())), word(default), |answer| {
            let parsed =
                BoolishValueParser::new().parse_ref(&clap::Command::default(), None, answer.as_ref());
            parsed.map_err(|_| "answer yes or no".into())
        })
    }

    /// As [`confirm`](Self::confirm), for something that a script gets only if it asks.
    pub(super) fn offer(&self, question: &str, given: Option<bool>, suggested: bool) -> Result<bool, Error> {
        self.confirm(question, given, suggested && self.is_attended)
    }

    /// What is typed, unless that is nothing or nobody is there.
    pub(super) fn line(&self, question: &str, default: &str) -> Result<Option<String>, Error> {
        self.read(question, default, || {
            let mut typed = String::new();
            match io::stdin().read_line(&mut typed)? {
                0 => Err(io::Error::other("the input has ended")),
                _ => Ok(typed),
            }
        })
    }

    /// As [`line`](Self::line), without showing what is typed.
    pub(super) fn secret(&self, question: &str, has_one: bool) -> Result<Option<String>, Error> {
        let default = if has_one { "keep the present one" } else { "" };
        self.read(&format!("{question} (not shown)"), default, || console::Term::stderr().read_secure_line())
    }

    fn read(
        &self,
        question: &str,
        default: &str,
        read: impl Fn() -> io::Result<String>,
    ) -> Result<Option<String>, Error> {
        let default = if default.is_empty() { String::new() } else { format!(" [{default}]") };
        if !self.is_attended {
            return Ok(None);
        }
        loop {
            drop(write!(io::stderr(), "{question}{default}: "));
            let typed =
                read().map_err(|error| Error::Settings(format!("{error}; the answers so far are saved")))?;
            // An arrow key arrives as an escape sequence, and a paste can bring invisible characters along.
            let typed = console::strip_ansi_codes(&typed);
            let typed = moltkeeper_platforms::strip_invisible(typed.trim()).trim().to_owned();
            if !typed.contains(char::is_control) {
                return Ok(Some(typed).filter(|typed| !typed.is_empty()));
            }
            say("  That holds a tab or another control character.");
        }
    }
}

//! Getting an answer: from its flag, else from the terminal, else by default.

use std::fmt::Display;
use std::io::{self, IsTerminal, Read, Write};
use std::process::{Command, Stdio};

use clap::builder::{BoolishValueParser, TypedValueParser};

use crate::Error;

/// The answer that empties a list or turns something off, since a blank one keeps the present value.
pub(super) const NONE: &str = "none";

pub(super) fn say(text: impl Display) {
    drop(writeln!(io::stdout(), "{text}"));
}

/// The items of a list with commas, or with one on each line. A blank list is refused, because a script's unset
/// variable would otherwise end every hold, or turn every platform off.
pub(super) fn items(list: &str) -> Result<Vec<String>, String> {
    let items = list.split([',', ';', '，', '、', '\n']).map(str::trim).filter(|item| !item.is_empty());
    match Vec::from_iter(items.map(String::from)).as_slice() {
        [] => Err(format!("the list is blank; say {NONE} to empty it")),
        [only] if is_none(only) => Ok(Vec::new()),
        items => Ok(items.to_vec()),
    }
}

/// The items of a list of single words, which spaces can separate too.
pub(super) fn keywords(list: &str) -> Result<Vec<String>, String> {
    items(&list.to_lowercase().replace(char::is_whitespace, ","))
}

pub(super) fn yes_or_no(answer: &str) -> Option<bool> {
    BoolishValueParser::new().parse_ref(&clap::Command::default(), None, answer.as_ref()).ok()
}

/// Runs `stty` on the terminal, and returns what it prints if it succeeds.
pub(super) fn stty(settings: &[&str]) -> Option<String> {
    let output = Command::new("stty").args(settings).stdin(Stdio::inherit()).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().into())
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

    /// As [`ask`](Self::ask), for a text of which several lines may be pasted at once.
    pub(super) fn ask_for_passage<T>(
        &self,
        question: &str,
        flag: Flag,
        parse: impl Fn(&str) -> Result<T, String>,
    ) -> Result<T, Error> {
        let is_typed = self.is_attended && flag.1.is_none();
        self.ask(question, flag, "", |first_line| {
            let rest = is_typed.then(rest_of_paste).flatten().unwrap_or_default();
            parse(format!("{first_line}\n{rest}").trim())
        })
    }

    /// Yes or no.
    pub(super) fn confirm(&self, question: &str, given: Option<bool>, default: bool) -> Result<bool, Error> {
        let word = |yes| if yes { "yes" } else { "no" };
        self.ask(question, ("", &given.map(|yes| word(yes).into())), word(default), |answer| {
            yes_or_no(answer).ok_or_else(|| "answer yes or no".into())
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

/// What was pasted after the line that has just been read. Left there, it would answer the next questions.
fn rest_of_paste() -> Option<String> {
    let (usual, mut rest) = (stty(&["-g"])?, Vec::new());
    // A read then ends after a tenth of a second of silence, and gets a last line that has no line break too.
    stty(&["-icanon", "min", "0", "time", "1"])?;
    drop(io::stdin().read_to_end(&mut rest));
    stty(&[&usual]);
    if rest.last().is_some_and(|last| *last != b'\n') {
        say("");
    }
    Some(console::strip_ansi_codes(&String::from_utf8_lossy(&rest)).into_owned())
}

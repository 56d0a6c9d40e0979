//! What an import says of one file.

use std::fmt;

use moltkeeper_actors::{FailureKind, Result};
use serde::Serialize;

use crate::render::words::counted;

/// Problems past this many are only counted.
const PROBLEMS_SHOWN: usize = 20;

/// What one file added, and what was wrong with it.
#[derive(Default, Serialize)]
pub(crate) struct FileReport {
    /// How many records of each sort were added, in the order in which the sorts first appeared.
    #[serde(serialize_with = "as_map")]
    added: Vec<(&'static str, u64)>,
    known: u64,
    notes: Vec<String>,
    problems: Vec<String>,
    problem_count: usize,
}

impl FileReport {
    /// Counts one record as added, or as already here. `noun` takes an `s` in the plural.
    pub(crate) fn count(&mut self, noun: &'static str, is_new: bool) {
        match self.added.iter_mut().find(|(counted, _)| *counted == noun) {
            _ if !is_new => self.known += 1,
            Some((_, count)) => *count += 1,
            None => self.added.push((noun, 1)),
        }
    }

    /// Counts a record that was `stored`. If there was no room for it, reports that `name` was left out.
    pub(crate) fn count_if_room(
        &mut self,
        noun: &'static str,
        name: impl fmt::Display,
        stored: Result<bool>,
    ) -> Result<()> {
        match stored {
            Err(full) if full.kind == FailureKind::Limit => {
                self.problem(|| format!("{name} was left out: {}", full.cause))
            }
            stored => self.count(noun, stored?),
        }
        Ok(())
    }

    /// Adds a sentence, once. Any of the file's text in it must have gone through `Name` or `Untrusted`.
    pub(crate) fn note(&mut self, sentence: impl Into<String>) {
        let sentence = sentence.into();
        if !self.notes.contains(&sentence) {
            self.notes.push(sentence);
        }
    }

    /// Counts a problem with one record. `describe` runs only if there is room to show it.
    pub(crate) fn problem(&mut self, describe: impl FnOnce() -> String) {
        self.problem_count += 1;
        if self.problems.len() < PROBLEMS_SHOWN {
            self.problems.push(describe());
        }
    }

    /// The counts in one sentence, which holds none of the file's text.
    pub(super) fn summary(&self) -> String {
        let added: Vec<_> = self.added.iter().map(|(noun, count)| counted(*count, noun)).collect();
        let first =
            if added.is_empty() { "nothing new".into() } else { format!("added {}", added.join(", ")) };
        let mut parts = vec![first];
        parts.extend((self.known > 0).then(|| format!("{} already here", counted(self.known, "record"))));
        parts.extend((self.problem_count > 0).then(|| counted(self.problem_count, "problem")));
        parts.join("; ") + "."
    }
}

fn as_map<S: serde::Serializer>(counts: &[(&str, u64)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(counts.iter().copied())
}

impl fmt::Display for FileReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.summary())?;
        for line in self.notes.iter().chain(&self.problems) {
            write!(f, "\n  {line}")?;
        }
        match self.problem_count - self.problems.len() {
            0 => Ok(()),
            more => write!(f, "\n  and {more} more"),
        }
    }
}

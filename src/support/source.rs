//! A file's text, and reading JSON from it so that every record can be traced to its line.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::Path;

use chrono::DateTime;
use moltkeeper_actors::{Failure, Result, tasks};
use moltkeeper_platforms::{Name, Time};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;
use serde_with::{As, DisplayFromStr, PickFirst, Same};

use super::text_file;
use crate::Error;

/// The largest file that is imported. The state file of the original moltbook-mcp server takes about 15 MB
/// for 100,000 posts.
pub(crate) const MAX_BYTES: u64 = 512 * 1024 * 1024;

/// The text of one file.
pub(crate) struct Source {
    text: String,
    keys: OnceCell<Vec<String>>,
}

impl Source {
    pub(crate) fn new(text: String) -> Self {
        Self { text, keys: OnceCell::new() }
    }

    pub(crate) fn load(path: &Path) -> Result<Self> {
        let meta = path.metadata().map_err(|error| Failure::bad_input(error.to_string()))?;
        // Refuse anything but an ordinary file. The process that owns the store reads it, and would wait for
        // ever on a pipe.
        if !meta.is_file() {
            return Err(Failure::bad_input("it is not an ordinary file"));
        }
        if meta.len() > MAX_BYTES {
            let cause = format!("it is larger than the limit of {} MiB", MAX_BYTES >> 20);
            return Err(Failure::limit(cause));
        }
        match text_file::read(path, MAX_BYTES) {
            Ok(text) => Ok(Self::new(text.unwrap_or_default())),
            Err(Error::File { source, .. }) => Err(Failure::bad_input(source.to_string())),
            Err(other) => Err(Failure::bad_input(other.to_string())),
        }
    }

    pub(crate) fn text(&self) -> &str {
        &self.text
    }

    /// The whole file as JSON, or a failure that names the line at which it is not.
    pub(crate) fn json(&self) -> Result<&RawValue> {
        let body = self.body();
        if body.trim().is_empty() {
            return Err(Failure::bad_input("it is empty"));
        }
        serde_json::from_str(body).map_err(|error| {
            let line = self.line_of(body) + error.line().saturating_sub(1);
            Failure::bad_input(format!("line {line}: it is not valid JSON ({})", without_position(&error)))
        })
    }

    /// The members of the file's one JSON object.
    pub(crate) fn object(&self) -> Result<BTreeMap<String, &RawValue>> {
        let root = self.json()?;
        entries(root).ok_or_else(|| self.broken(root.get(), "expected a JSON object"))
    }

    /// Whether the file is a JSON object with the member `key`.
    pub(crate) fn has_key(&self, key: &str) -> bool {
        let keys = self.keys.get_or_init(|| self.object().unwrap_or_default().into_keys().collect());
        keys.iter().any(|known| known == key)
    }

    /// A failure that refuses the whole file, and names the line on which the slice `at` of its text starts.
    pub(crate) fn broken(&self, at: &str, why: impl Display) -> Failure {
        Failure::bad_input(format!("line {}: {why}", self.line_of(at)))
    }

    pub(crate) fn starts_as_json(&self) -> bool {
        self.body().trim_start().starts_with(['{', '['])
    }

    /// The line on which `part` starts, which must be a slice of the text.
    pub(crate) fn line_of(&self, part: &str) -> usize {
        let offset = part.as_ptr().addr().saturating_sub(self.text.as_ptr().addr());
        self.text.bytes().take(offset).filter(|byte| *byte == b'\n').count() + 1
    }

    /// The text without the line of counts that `moltbook_export` puts before its JSON, or the code
    /// fence that an agent puts around it.
    fn body(&self) -> &str {
        let fenced = self.text.trim_end().strip_suffix("```").and_then(|text| text.split_once("```"));
        if let Some((_language, json)) = fenced.and_then(|(_, inside)| inside.split_once('\n')) {
            return json;
        }
        match self.text.trim_start().split_once('\n') {
            Some((first, rest)) if !first.contains(['{', '[']) && rest.trim_start().starts_with('{') => rest,
            _ => &self.text,
        }
    }
}

/// The members of a JSON object, if `raw` is one.
pub(crate) fn entries(raw: &RawValue) -> Option<BTreeMap<String, &RawValue>> {
    serde_json::from_str(raw.get()).ok()
}

/// The elements of a JSON array, if `raw` is one.
pub(crate) fn items(raw: &RawValue) -> Option<Vec<&RawValue>> {
    serde_json::from_str(raw.get()).ok()
}

/// `raw` as a `T`, or what is wrong with it, in words that repeat none of its values.
pub(crate) fn decode<'a, T: Deserialize<'a>>(raw: &'a RawValue) -> Result<T, String> {
    serde_path_to_error::deserialize(raw).map_err(|error| {
        let message = without_position(error.inner());
        let problem = match message.rsplit_once(", expected ") {
            Some((_, wanted)) if wanted.starts_with("struct ") => "expected an object".to_owned(),
            Some((_, wanted)) if wanted.starts_with(['u', 'i']) => "expected a whole number".to_owned(),
            Some((_, wanted)) => format!("expected {wanted}"),
            None => message,
        };
        match error.path().iter().next() {
            Some(_) => format!("`{}`: {problem}", Name::new(error.path().to_string())),
            None => problem,
        }
    })
}

fn without_position(error: &serde_json::Error) -> String {
    let position = format!(" at line {} column {}", error.line(), error.column());
    error.to_string().trim_end_matches(&position).to_owned()
}

/// A moment as JavaScript writes one: RFC 3339, or milliseconds since 1970.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Stamp(pub(crate) Time);

impl<'de> Deserialize<'de> for Stamp {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        /// Times from 2001 to 2286, in milliseconds. A smaller number is probably seconds, or not a time at
        /// all.
        const PLAUSIBLE_MILLIS: std::ops::Range<i64> = 1_000_000_000_000..10_000_000_000_000;
        #[derive(Deserialize)]
        #[serde(untagged)]
        enum Written {
            Text(String),
            Millis(i64),
        }
        let time = match Written::deserialize(from) {
            Ok(Written::Text(text)) => text.trim().parse().ok(),
            Ok(Written::Millis(ms)) if PLAUSIBLE_MILLIS.contains(&ms) => DateTime::from_timestamp_millis(ms),
            _ => None,
        };
        time.map(Self).ok_or_else(|| D::Error::custom("expected a time such as 2026-03-01T09:00:00Z"))
    }
}

/// A count, also if it was written as `4.0` or `"4"`.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Count(pub(crate) u32);

impl Count {
    /// The value of a field that may be missing or null, which is 0.
    pub(crate) fn of<N: From<u32>>(field: Option<Self>) -> N {
        field.unwrap_or_default().0.into()
    }
}

impl<'de> Deserialize<'de> for Count {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let number: Option<f64> = As::<PickFirst<(Same, DisplayFromStr)>>::deserialize(from).ok();
        let count =
            number.filter(|number| f64::from(*number as u32) == *number).map(|number| Self(number as u32));
        count.ok_or_else(|| D::Error::custom("expected a whole number"))
    }
}

/// Runs long work off the async threads.
pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let crashed = || Failure::internal("the work crashed; the owner's log says where");
    tasks::blocking(work).await.ok_or_else(crashed)?
}

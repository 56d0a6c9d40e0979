//! What a command prints when it is given `--json`.

use moltkeeper_actors::Render;
use moltkeeper_platforms::Time;
use serde::Serialize;

/// A result whose text is its own data as JSON if `--json` was given.
#[derive(Serialize)]
#[serde(transparent)]
pub(crate) struct TextOrJson<T> {
    result: T,
    #[serde(skip)]
    json: bool,
}

impl<T> TextOrJson<T> {
    pub(crate) fn new(result: T, json: bool) -> Self {
        Self { result, json }
    }
}

impl<T: Render> Render for TextOrJson<T> {
    fn render(&self, now: Time) -> String {
        if self.json { pretty(&self.result) } else { self.result.render(now) }
    }
}

/// `value` as indented JSON, with its fields in the order in which they are declared.
pub(crate) fn pretty(value: &impl Serialize) -> String {
    // A result that cannot be serialised also fails when its data is taken, which fails the command.
    serde_json::to_string_pretty(value).unwrap_or_else(|error| error.to_string())
}

//! What a button's press leaves for the next page to show.

use std::collections::BTreeMap;

use askama::Template;
use moltkeeper_actors::journal::EntryId;
use serde::{Deserialize, Serialize};

use super::words::Tone;
use crate::writing::outbox_command::Reworded;

#[derive(Clone, Template, Serialize, Deserialize)]
#[template(path = "parts/outcome.html")]
pub(super) struct ButtonOutcome {
    /// The address of the page that shows it.
    pub(super) page: String,
    pub(super) place: Place,
    pub(super) text: String,
    pub(super) tone: Tone,
    /// What had been typed on the page, and was not taken.
    pub(super) typed: Typed,
    pub(super) preview: Option<Reworded>,
}

impl ButtonOutcome {
    /// Whether it is meant for the page at `path`. Another tab, which may reload at any moment, must not take it.
    pub(super) fn is_for(&self, path: &str) -> bool {
        path_of(&self.page) == path
    }
}

/// `address` without its parameters.
pub(super) fn path_of(address: &str) -> &str {
    address.split(['?', '#']).next().unwrap_or_default()
}

/// Where on its page an outcome is shown, so that the operator keeps their place.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Place {
    #[default]
    Top,
    /// Where this entry is or was in the outbox.
    Entry(EntryId),
    /// After this many rows of a list of texts.
    Row(usize),
}

impl Place {
    /// The end of the page's address that scrolls there.
    pub(super) fn anchor(self) -> String {
        match self {
            Self::Top => String::new(),
            Self::Entry(id) => format!("#entry-{id}"),
            Self::Row(_) => "#outcome".into(),
        }
    }
}

/// The operator's own words in a form, by the names of their fields.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Typed(pub(super) BTreeMap<String, String>);

impl Typed {
    pub(super) fn get(&self, field: &str) -> Option<String> {
        self.0.get(field).cloned()
    }

    /// All but `fields` as one text, for a page that has nowhere to put it back.
    pub(super) fn all_but(&self, fields: &[String]) -> String {
        let rest = self.0.iter().filter(|(field, _)| !fields.contains(field)).map(|(_, words)| words.trim());
        Vec::from_iter(rest.filter(|words| !words.is_empty())).join("\n\n")
    }
}

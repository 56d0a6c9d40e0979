//! Passes a tool's arguments through the check on what leaves the machine, before the tool sees them.
//!
//! Of a tool that reaches other machines every argument is checked, unless the tool says that it stays
//! here. So a new tool or argument is covered without anyone thinking of it.

use serde_json::Value;

use super::{Effect, JsonObject};
use crate::{Ctx, Result};

/// The arguments that become the words of a write. Only its sender knows who will read those, so it checks them.
const WORDS_OF_A_WRITE: [&str; 7] =
    ["text", "content", "title", "description", "url", "content_warning", "images"];

/// Which of a tool's arguments can leave the machine.
#[derive(Clone, Copy)]
pub(super) enum Leaving {
    AllBut(&'static [&'static str]),
    Only(&'static [&'static str]),
    /// Any may, through calls of other tools. Those know the readers, so here it is only checked for keys.
    ThroughOtherTools,
}

impl Leaving {
    pub(super) fn usual_for(effect: Effect) -> Self {
        match effect {
            Effect::ReadsLocal | Effect::WritesLocal => Self::Only(&[]),
            Effect::Publishes => Self::AllBut(&WORDS_OF_A_WRITE),
            Effect::ReadsPlatform | Effect::FetchesRemote | Effect::SendsElsewhere => Self::AllBut(&[]),
        }
    }

    pub(super) async fn check(self, ctx: &Ctx, arguments: &JsonObject) -> Result<()> {
        let leaves = |name: &str| match self {
            Self::AllBut(staying) => !staying.contains(&name),
            Self::Only(leaving) => leaving.contains(&name),
            Self::ThroughOtherTools => true,
        };
        let leaving = arguments.iter().filter(|(name, _)| leaves(name));
        let texts: Vec<_> = leaving.map(|(name, value)| (name.as_str(), readable(value))).collect();
        let fields: Vec<_> = texts.iter().map(|(name, text)| (*name, text.as_str())).collect();
        ctx.vault.check_outbound(&fields)?;
        for feature in ctx.platforms.features().iter().filter(|_| !matches!(self, Self::ThroughOtherTools)) {
            feature.check_leaving(&ctx.platforms, &fields).await?;
        }
        Ok(())
    }
}

/// `value` for a check: a string as it is and anything else as JSON. If either is a JSON list or object,
/// its strings follow without what stands between them.
pub fn readable(value: &Value) -> String {
    let mut text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let spelled_out = value.as_str().and_then(|json| serde_json::from_str::<Value>(json).ok());
    let json = spelled_out.as_ref().unwrap_or(value);
    if json.is_array() || json.is_object() {
        append_strings(json, &mut text);
    }
    text
}

fn append_strings(value: &Value, text: &mut String) {
    match value {
        Value::String(string) => text.extend(["\n", string]),
        Value::Array(items) => items.iter().for_each(|item| append_strings(item, text)),
        Value::Object(fields) => {
            text.extend(fields.keys().flat_map(|key| ["\n", key]));
            fields.values().for_each(|field| append_strings(field, text));
        }
        _ => {}
    }
}

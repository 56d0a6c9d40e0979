//! Checks the arguments that a tool may send off the machine for credentials and private words, before the
//! tool runs.
//!
//! If a tool reaches other machines, its arguments are checked unless they are listed as exceptions. So a new
//! tool or argument is covered by default.

use serde_json::Value;

use super::{Effect, JsonObject};
use crate::{Ctx, Result};

/// The arguments that become the content of a write. They are checked later, on the way to being sent,
/// because only then is it known who will be able to read them.
const WORDS_OF_A_WRITE: [&str; 7] =
    ["text", "content", "title", "description", "url", "content_warning", "images"];

/// Which of a tool's arguments can leave the machine.
#[derive(Clone, Copy)]
pub(super) enum Leaving {
    AllBut(&'static [&'static str]),
    Only(&'static [&'static str]),
    /// Any argument may leave, through the other tools that this one calls. Those tools know who will read it
    /// and look for private words, so here it is checked only for credentials.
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

/// Checks one `text` that may leave the machine, as the argument `name` would be. It is for a tool that takes a
/// list, and refuses the list's items one by one.
pub async fn check_leaving(ctx: &Ctx, name: &str, text: &str) -> Result<()> {
    Leaving::AllBut(&[]).check(ctx, &JsonObject::from_iter([(name.into(), text.into())])).await
}

/// The text in which to look for secrets: a string as it is, and any other value as JSON. If the value is a
/// list or an object, or a string that parses as one, its keys and strings are appended one to a line,
/// without JSON's quotes and escapes.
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

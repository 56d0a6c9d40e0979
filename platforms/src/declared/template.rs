//! Fills `{placeholders}` into one string. A value is never read as a template itself.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

static PLACEHOLDER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\{([ -z]*?)(:number)?\}").expect("a valid pattern"));

/// The values of one request. It has no `Debug`, as the key may be among them.
#[derive(Clone, Default)]
pub(super) struct Values(Vec<(&'static str, String)>);

impl Values {
    pub(super) fn with(self, name: &'static str, value: impl ToString) -> Self {
        self.with_some(name, Some(value))
    }

    pub(super) fn with_some(mut self, name: &'static str, value: Option<impl ToString>) -> Self {
        self.0.extend(value.map(|value| (name, value.to_string())));
        self
    }

    pub(super) fn get(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|(known, _)| *known == name).map(|(_, value)| value.as_str())
    }

    /// `template` filled in, or `None` if it has placeholders and none of them has a value.
    pub(super) fn fill(&self, template: &str) -> Option<String> {
        let names = placeholders(template);
        let wanted = names.is_empty() || names.iter().any(|name| self.get(name).is_some());
        let value = |found: &Captures| self.get(&found[1]).unwrap_or_default();
        wanted.then(|| PLACEHOLDER.replace_all(template, value).into_owned())
    }

    /// `template` with every string in it filled in, and those that have no value left out.
    pub(super) fn fill_json(&self, template: &Value) -> Option<Value> {
        Some(match template {
            Value::String(text) => {
                let filled = self.fill(text)?;
                let numeric = PLACEHOLDER.captures(text).is_some_and(|found| found.get(2).is_some());
                filled.parse::<u64>().ok().filter(|_| numeric).map_or(Value::String(filled), Value::from)
            }
            Value::Array(items) => items.iter().filter_map(|item| self.fill_json(item)).collect(),
            Value::Object(fields) => fields
                .iter()
                .filter_map(|(name, value)| Some((name.clone(), self.fill_json(value)?)))
                .collect(),
            constant => constant.clone(),
        })
    }
}

pub(super) fn placeholders(template: &str) -> Vec<&str> {
    PLACEHOLDER.captures_iter(template).filter_map(|found| Some(found.get(1)?.as_str())).collect()
}

pub(super) fn strings_in(template: &Value) -> Vec<&str> {
    match template {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(strings_in).collect(),
        Value::Object(fields) => fields.values().flat_map(strings_in).collect(),
        _ => Vec::new(),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn text_stays_text(text in r#"(\{key\}|\$1|["\\,:{}0-9]|\PC){0,12}"#) {
            let values = Values::default().with("text", &text).with("key", "secret").with("id", 7);
            let template = json!({"a": ["{text}", "{title}"], "b": {"c": "{id:number}", "d": "{id}"}, "e": "{url}", "f": true});
            let expected = json!({"a": [text], "b": {"c": 7, "d": "7"}, "f": true});
            prop_assert_eq!(values.fill_json(&template), Some(expected));
        }
    }
}

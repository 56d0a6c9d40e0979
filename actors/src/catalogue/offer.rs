//! A tool as one caller's model is shown it: without the arguments that no platform takes, and for a lean
//! caller without those that it seldom needs.
//!
//! This only shortens the list. A call is checked against the tool's whole schema, so one with an argument
//! that is not listed either works or is told why the platform cannot take it.

use serde_json::Value;

use super::{Hints, JsonObject};

/// One entry in a caller's list of tools.
#[derive(Debug, Clone, PartialEq)]
pub struct OfferedTool {
    /// Its name.
    pub name: &'static str,
    /// The toolset that it belongs to.
    pub toolset: &'static str,
    /// What it does, for the model.
    pub description: String,
    /// The JSON schema of its arguments.
    pub schema: JsonObject,
    /// Its annotations.
    pub hints: Hints,
}

impl OfferedTool {
    /// Leaves out the optional `argument` unless it `is_usable`.
    pub fn keep_if(&mut self, argument: &str, is_usable: bool) {
        if let Some(arguments) = self.arguments().filter(|_| !is_usable) {
            arguments.shift_remove(argument);
        }
    }

    /// Leaves `argument` only those of its choices for which `is_usable` holds.
    pub fn keep_choices(&mut self, argument: &str, is_usable: impl Fn(&str) -> bool) {
        let choices = self.arguments().and_then(|all| all.get_mut(argument)?.get_mut("enum")?.as_array_mut());
        if let Some(choices) = choices {
            choices.retain(|choice| choice.as_str().is_some_and(&is_usable));
        }
    }

    /// Leaves out the `unlisted` arguments, and every `minimum: 0`, which tells a model nothing.
    pub(super) fn make_lean(&mut self, unlisted: &[&str]) {
        let Some(arguments) = self.arguments() else { return };
        arguments.retain(|name, _| !unlisted.contains(&name.as_str()));
        arguments.values_mut().for_each(drop_zero_minimum);
    }

    fn arguments(&mut self) -> Option<&mut JsonObject> {
        self.schema.get_mut("properties")?.as_object_mut()
    }
}

fn drop_zero_minimum(field: &mut Value) {
    let Some(field) = field.as_object_mut() else { return };
    field.retain(|key, value| key != "minimum" || *value != 0);
    field.get_mut("items").into_iter().for_each(drop_zero_minimum);
}

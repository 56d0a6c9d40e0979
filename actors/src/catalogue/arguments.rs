//! Checks arguments against a tool's schema, accepting the forms in which clients really send them.

use moltkeeper_platforms::Name;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::JsonObject;
use super::schema::{ANY_JSON, CHECKED_ITEM, KEEPS_BLANK};
use crate::{Failure, Result};

/// The size limit for a list that is sent as one string. Once parsed, each item takes far more memory than
/// its text.
const MAX_LIST_BYTES: usize = 100_000;

/// Arguments that agent harnesses add to every tool's schema for their own use and then pass on to us. They
/// are ignored. `wait_for_previous` comes from Gemini CLI.
const ADDED_BY_HARNESSES: [&str; 1] = ["wait_for_previous"];

/// `given` with each value in its declared type, or an error that names the argument.
pub(super) fn conform(schema: &JsonObject, given: JsonObject) -> Result<JsonObject> {
    conform_fields(schema, given, "an argument of this tool")
}

/// `known_as` is what the error for an unknown name says that it is not.
fn conform_fields(schema: &JsonObject, given: JsonObject, known_as: &str) -> Result<JsonObject> {
    let no_fields = JsonObject::new();
    let fields = schema.get("properties").and_then(Value::as_object).unwrap_or(&no_fields);
    let required = schema.get("required").and_then(Value::as_array).into_iter().flatten();
    let required: Vec<_> = required.filter_map(Value::as_str).collect();
    let mut conformed = JsonObject::new();
    for (name, value) in given {
        let Some(field) = fields.get(&name) else {
            if ADDED_BY_HARNESSES.contains(&name.as_str()) {
                continue;
            }
            let known: Vec<_> = fields.keys().map(String::as_str).collect();
            let known = if known.is_empty() { "none".into() } else { known.join(", ") };
            let problem = format!("is not {known_as} (it takes: {known})");
            return Err(Failure::bad_argument(&Name::new(name).to_string(), problem));
        };
        if field[ANY_JSON] == true {
            conformed.insert(name, value);
            continue;
        }
        // Models and clients fill the arguments that they do not mean with "" or [].
        let may_be_left_out = !required.contains(&name.as_str()) && field[KEEPS_BLANK] != true;
        let is_empty_list = value == "[]" && field["type"] != "string";
        if value.is_null() || (may_be_left_out && (is_blank(&value) || is_empty_list)) {
            continue;
        }
        let value = coerce(field, value).map_err(|problem| Failure::bad_argument(&name, problem))?;
        // A list that was sent as a string can turn out to be empty once it is parsed.
        if !(may_be_left_out && is_blank(&value)) {
            conformed.insert(name, value);
        }
    }
    match required.into_iter().find(|name| !conformed.contains_key(*name)) {
        Some(missing) => Err(Failure::bad_argument(missing, "is required")),
        None => Ok(conformed),
    }
}

/// The arguments that a tool's handler was given, as its own type.
pub fn typed_arguments<A: DeserializeOwned>(arguments: JsonObject) -> Result<A> {
    serde_path_to_error::deserialize(Value::Object(arguments)).map_err(wrong_argument)
}

fn wrong_argument(error: serde_path_to_error::Error<serde_json::Error>) -> Failure {
    Failure::bad_argument(&error.path().to_string(), format!("is wrong: {}", error.inner()))
}

fn is_blank(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.trim().is_empty(),
        Value::Array(items) => items.iter().all(is_blank),
        _ => false,
    }
}

fn coerce(field: &Value, value: Value) -> Result<Value, String> {
    match (field["type"].as_str().unwrap_or_default(), value) {
        ("string", Value::String(text)) => choose(field, text),
        ("string", Value::Number(number)) => choose(field, number.to_string()),
        ("string", _) => Err("must be a string".into()),
        ("number", Value::Number(number)) => bound(field, number.as_f64()),
        ("number", Value::String(text)) => bound(field, text.trim().parse().ok()),
        ("number", _) => bound(field, None),
        ("boolean", Value::Bool(flag)) => Ok(flag.into()),
        ("boolean", other) => {
            let flag = other.as_str().and_then(|text| text.trim().to_ascii_lowercase().parse::<bool>().ok());
            flag.map(Value::Bool).ok_or_else(|| "must be true or false".into())
        }
        ("array", Value::Array(items)) => {
            let given = items.into_iter().filter(|item| !is_blank(item));
            given.map(|item| coerce(&field["items"], item)).collect()
        }
        ("array", Value::String(text)) if text.len() > MAX_LIST_BYTES => {
            Err(format!("is longer than {MAX_LIST_BYTES} bytes"))
        }
        ("array", Value::String(text)) if text.trim_start().starts_with('[') => {
            coerce(field, Value::Array(serde_json::from_str(&text).map_err(|_| "must be a list")?))
        }
        ("array", Value::String(text))
            if text.trim_start().starts_with('{') && field["items"]["type"] == "object" =>
        {
            coerce(field, Value::Object(serde_json::from_str(&text).map_err(|_| "must be a list")?))
        }
        ("array", Value::String(text)) => {
            coerce(field, text.split(',').map(str::trim).filter(|item| !item.is_empty()).collect())
        }
        ("array", one @ Value::Object(_)) if field["items"]["type"] == "object" => Ok(vec![one].into()),
        ("array", _) => Err("must be a list".into()),
        ("object", value)
            if !value.is_object()
                && let Some(fields) = field["properties"].as_object() =>
        {
            let names: Vec<_> = fields.keys().map(String::as_str).collect();
            Err(format!("takes objects with {}", names.join(" and ")))
        }
        ("object", Value::Object(given)) => match field.as_object().filter(|_| field[CHECKED_ITEM] == true) {
            Some(schema) => conform_fields(schema, given, "one of its fields")
                .map(Value::Object)
                .map_err(|wrong| format!("has a wrong item: {}", wrong.cause)),
            None => Ok(given.into()),
        },
        (_, value) => Ok(value),
    }
}

fn choose(field: &Value, text: String) -> Result<Value, String> {
    let Some(choices) = field["enum"].as_array() else { return Ok(text.into()) };
    let choices: Vec<_> = choices.iter().filter_map(Value::as_str).collect();
    let chosen = choices.iter().find(|choice| choice.eq_ignore_ascii_case(text.trim()));
    chosen.map(|choice| (*choice).into()).ok_or_else(|| format!("must be one of: {}", choices.join(", ")))
}

fn bound(field: &Value, number: Option<f64>) -> Result<Value, String> {
    /// Beyond this a float no longer holds every whole number.
    const EXACT: f64 = 9e15;
    let number = number.filter(|number| number.is_finite()).ok_or("must be a number")?;
    let (min, max) = (field["minimum"].as_f64(), field["maximum"].as_f64());
    if min.is_some_and(|min| number < min) || max.is_some_and(|max| number > max) {
        return Err(match (min, max) {
            (Some(min), Some(max)) => format!("must be from {min} to {max}"),
            (Some(min), None) => format!("must be at least {min}"),
            (None, max) => format!("must be at most {}", max.unwrap_or_default()),
        });
    }
    Ok(if number.fract() == 0.0 && number.abs() < EXACT { (number as i64).into() } else { number.into() })
}

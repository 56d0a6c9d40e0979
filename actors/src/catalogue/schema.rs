//! Turns an argument type into a schema that every client accepts: a plain object with one type
//! for each field, and no references, unions or numeric formats.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

use super::JsonObject;

/// Marks a field that takes any JSON, as text or as it is. It is advertised as a string.
pub(super) const ANY_JSON: &str = "x-json";

/// Marks an optional field for which a blank string means something other than leaving it out.
pub(super) const KEEPS_BLANK: &str = "x-blank";

/// Marks the type of a list's items, whose fields are then checked as a tool's own arguments are.
pub(super) const CHECKED_ITEM: &str = "x-checked";

const KEPT: [&str; 8] =
    ["description", "enum", "minimum", "maximum", "default", ANY_JSON, KEEPS_BLANK, CHECKED_ITEM];

/// The schema of the arguments `A`.
///
/// A field marked `#[schemars(extend("x-json" = true))]` is advertised as a string and reaches the tool as
/// whatever JSON the client sent. Any other optional field that is sent blank counts as left out, unless it is
/// marked `"x-blank"`.
pub fn schema_of<A: JsonSchema>() -> JsonObject {
    let generator =
        SchemaSettings::default().with(|settings| settings.inline_subschemas = true).into_generator();
    let mut schema = JsonObject::from_iter([("type".into(), json!("object"))]);
    add_fields(&mut schema, generator.into_root_schema_for::<A>().as_value());
    schema
}

/// Gives `flat` the flattened fields of the schema `object`, and its list of required ones.
fn add_fields(flat: &mut JsonObject, object: &Value) {
    let fields = object["properties"].as_object().into_iter().flatten();
    let fields: JsonObject = fields.map(|(name, field)| (name.clone(), flatten(field).into())).collect();
    flat.insert("properties".into(), fields.into());
    flat.extend(object.get("required").map(|required| ("required".into(), required.clone())));
}

/// `schema` without our own annotations.
pub(super) fn published(schema: &JsonObject) -> JsonObject {
    let mut schema = schema.clone();
    let fields = schema.get_mut("properties").and_then(Value::as_object_mut).into_iter().flatten();
    for field in fields.filter_map(|(_, field)| field.as_object_mut()) {
        field.shift_remove(ANY_JSON);
        field.shift_remove(KEEPS_BLANK);
        if let Some(item) = field.get_mut("items").and_then(Value::as_object_mut) {
            item.shift_remove(CHECKED_ITEM);
        }
    }
    schema
}

fn flatten(field: &Value) -> JsonObject {
    let unions = ["anyOf", "oneOf"].iter().filter_map(|union| field[union].as_array());
    let branches: Vec<&Value> = unions.flatten().filter(|branch| branch["type"] != "null").collect();
    let mut flat = match branches[..] {
        [] => JsonObject::from_iter([("type".into(), single_type(&field["type"]).into())]),
        [only] => flatten(only),
        // An enum with documented variants.
        _ => {
            let choices = |branch: &&Value| {
                branch["enum"].as_array().cloned().unwrap_or_else(|| vec![branch["const"].clone()])
            };
            let all = branches.iter().flat_map(choices).collect();
            JsonObject::from_iter([("type".into(), json!("string")), ("enum".into(), all)])
        }
    };
    for key in KEPT {
        let value = match &field[key] {
            Value::Null => continue,
            Value::Array(choices) if key == "enum" => {
                choices.iter().filter(|choice| !choice.is_null()).cloned().collect()
            }
            Value::String(text) if key == "description" => text.replace('\n', " ").into(),
            value => value.clone(),
        };
        flat.insert(key.into(), value);
    }
    if field["properties"].is_object() {
        add_fields(&mut flat, field);
    }
    if field["items"].is_object() {
        flat.insert("items".into(), flatten(&field["items"]).into());
    }
    flat
}

fn single_type(declared: &Value) -> &str {
    let first =
        declared.as_array().and_then(|types| types.iter().find(|name| *name != "null")).unwrap_or(declared);
    match first.as_str() {
        // Integers are declared as `number`, as in the server that moltkeeper replaces. Every client accepts
        // that type.
        Some("integer") => "number",
        other => other.unwrap_or("string"),
    }
}

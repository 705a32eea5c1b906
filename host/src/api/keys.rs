//! Forgives mistakes in the keys of JSON that a person or an agent wrote. A key in another letter
//! case is corrected, and an unknown key is ignored with a warning.

use schemars::JsonSchema;
use serde_json::{Map, Value};

/// A mistake that is made in every step is named only this many times.
const MAX_WARNINGS: usize = 20;
const MAX_QUOTED_KEY_BYTES: usize = 100;
/// Other names that some keys go by.
const ALIASES: [(&str, &str); 2] = [("file", "filePath"), ("hunkNumber", "hunk")];

pub fn schema<T: JsonSchema>() -> Value {
    let settings = schemars::generate::SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true);
    settings.into_generator().into_root_schema_for::<T>().to_value()
}

/// Gives the keys in `value` the spelling that they have in `T`. Those that `T` lacks are removed,
/// and a warning is returned for each.
pub fn conform<T: JsonSchema>(value: &mut Value) -> Vec<String> {
    conform_to_schema(&schema::<T>(), value)
}

pub fn conform_to_schema(schema: &Value, value: &mut Value) -> Vec<String> {
    let mut warnings = Vec::new();
    conform_at(schema, value, "", &mut warnings);
    if warnings.len() > MAX_WARNINGS {
        let more = warnings.split_off(MAX_WARNINGS).len();
        warnings.push(format!("{more} more keys were ignored"));
    }
    warnings
}

/// The keys that a schema allows in an object, each with its own schema.
pub fn properties(schema: &Value) -> Option<&Map<String, Value>> {
    schema["properties"].as_object()
}

pub fn list_keys(properties: &Map<String, Value>) -> String {
    properties.keys().map(String::as_str).collect::<Vec<_>>().join(", ")
}

/// `path` says where `value` is in the whole document, for the warnings.
fn conform_at(schema: &Value, value: &mut Value, path: &str, warnings: &mut Vec<String>) {
    match (value, properties(schema)) {
        (Value::Array(items), _) if properties(&schema["items"]).is_some() => {
            for (index, item) in items.iter_mut().enumerate() {
                conform_at(&schema["items"], item, &format!("{path}[{index}]"), warnings);
            }
        }
        (Value::Object(object), Some(known)) => {
            let path_of = |key: &str| if path.is_empty() { key.to_owned() } else { format!("{path}.{key}") };
            let (exact, misspelt): (Map<_, _>, Map<_, _>) =
                std::mem::take(object).into_iter().partition(|(key, _)| known.contains_key(key));
            *object = exact;
            for (key, inner) in misspelt {
                let name = path_of(&key[..key.floor_char_boundary(MAX_QUOTED_KEY_BYTES)]);
                match intended_key(&key, known) {
                    Some(intended) if object.contains_key(intended) => {
                        warnings.push(format!("{name} was ignored, since {intended} is given too"));
                    }
                    Some(intended) => {
                        object.insert(intended.clone(), inner);
                    }
                    None => {
                        let keys = list_keys(known);
                        warnings.push(format!("{name} is not a known key, and was ignored. The keys are {keys}"));
                    }
                }
            }
            for (key, inner) in object {
                conform_at(&known[key], inner, &path_of(key), warnings);
            }
        }
        _ => {}
    }
}

fn intended_key<'a>(key: &str, known: &'a Map<String, Value>) -> Option<&'a String> {
    let find = |key: &str| {
        let letters = key.replace(['_', '-'], "");
        known.keys().find(|known| known.eq_ignore_ascii_case(&letters))
    };
    find(key).or_else(|| {
        let (_, usual_name) = ALIASES.iter().find(|(alias, _)| alias.eq_ignore_ascii_case(key))?;
        find(usual_name)
    })
}

#[test]
fn a_key_is_respelt_or_warned_of() {
    let step = serde_json::json!({ "File": "a", "start": 1, "START": 2, "endLine": 3 });
    let mut walk = serde_json::json!({ "action": "start", "session_id": "s", "Steps": [step] });
    let warnings = conform::<super::walk::Walk>(&mut walk);
    assert_eq!(
        walk,
        serde_json::json!({ "action": "start", "sessionId": "s", "steps": [{ "file": "a", "start": 1 }] })
    );
    assert_eq!(warnings[0], "steps[0].START was ignored, since start is given too");
    assert!(
        warnings[1].starts_with("steps[0].endLine is not a known key, and was ignored. The keys are file, start, end")
    );
}

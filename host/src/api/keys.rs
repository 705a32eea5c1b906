//! The keys of JSON that a person or an agent wrote: another letter case is taken as meant, and any other key is warned of.

use schemars::JsonSchema;
use serde_json::{Map, Value};

/// A mistake that is made in every step is named only this many times.
const MAX_WARNINGS: usize = 20;
/// Other names that some keys go by.
const ALIASES: [(&str, &str); 2] = [("file", "filePath"), ("hunkNumber", "hunk")];

pub fn schema<T: JsonSchema>() -> Value {
    let settings = schemars::generate::SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true);
    settings.into_generator().into_root_schema_for::<T>().to_value()
}

/// Gives the keys in `value` the spelling that they have in `T`, and removes those that it lacks. Returns a warning for each of those.
pub fn conform<T: JsonSchema>(value: &mut Value) -> Vec<String> {
    let mut warnings = Vec::new();
    conform_to(&schema::<T>(), value, "", &mut warnings);
    if warnings.len() > MAX_WARNINGS {
        let more = warnings.split_off(MAX_WARNINGS).len();
        warnings.push(format!("{more} more keys were ignored"));
    }
    warnings
}

fn conform_to(schema: &Value, value: &mut Value, path: &str, warnings: &mut Vec<String>) {
    match (value, schema["properties"].as_object()) {
        (Value::Array(items), _) if schema["items"]["properties"].is_object() => {
            for (index, item) in items.iter_mut().enumerate() {
                conform_to(&schema["items"], item, &format!("{path}[{index}]"), warnings);
            }
        }
        (Value::Object(object), Some(known)) => {
            let (exact, other): (Map<_, _>, Map<_, _>) =
                std::mem::take(object).into_iter().partition(|(key, _)| known.contains_key(key));
            *object = exact;
            let within = |key: &str| if path.is_empty() { key.to_owned() } else { format!("{path}.{key}") };
            for (key, inner) in other {
                let name = within(&key[..key.floor_char_boundary(100)]);
                match meant(&key, known) {
                    Some(meant) if !object.contains_key(meant) => drop(object.insert(meant.clone(), inner)),
                    Some(meant) => warnings.push(format!("{name} was ignored, since {meant} is given too")),
                    None => {
                        let keys: Vec<_> = known.keys().map(String::as_str).collect();
                        warnings.push(format!(
                            "{name} is not a known key, and was ignored. The keys are {}",
                            keys.join(", ")
                        ));
                    }
                }
            }
            for (key, inner) in object {
                conform_to(&known[key], inner, &within(key), warnings);
            }
        }
        _ => {}
    }
}

fn meant<'a>(key: &str, known: &'a Map<String, Value>) -> Option<&'a String> {
    let find = |key: &str| known.keys().find(|own| own.eq_ignore_ascii_case(&key.replace(['_', '-'], "")));
    find(key).or_else(|| find(ALIASES.iter().find(|(alias, _)| alias.eq_ignore_ascii_case(key))?.1))
}

#[test]
fn a_key_is_respelt_or_warned_of() {
    let step = serde_json::json!({ "File": "a", "start": 1, "START": 2, "endLine": 3 });
    let mut walk = serde_json::json!({ "action": "start", "session_id": "s", "Steps": [step] });
    let warnings = conform::<super::Walk>(&mut walk);
    assert_eq!(
        walk,
        serde_json::json!({ "action": "start", "sessionId": "s", "steps": [{ "file": "a", "start": 1 }] })
    );
    assert_eq!(warnings[0], "steps[0].START was ignored, since start is given too");
    assert!(
        warnings[1].starts_with("steps[0].endLine is not a known key, and was ignored. The keys are file, start, end")
    );
}

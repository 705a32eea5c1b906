//! Replies as text: short, and one fact a line.

use super::wire;
use docent_protocol::{Comment, visible, visible_lines};
use serde::Serialize;
use serde_json::Value;

/// Every value in a reply, each after its key.
pub fn key_value_lines(reply: &impl Serialize) -> String {
    let mut out = String::new();
    push_values(&mut out, "", &wire::to_value(reply));
    out
}

/// Like [`key_value_lines`], with a reminder if the person cannot see what the request did.
pub fn key_value_lines_with_reminder(reply: &impl Serialize, windows: usize) -> String {
    let mut out = key_value_lines(reply);
    if windows == 0 {
        out.push_str("No window is showing this session. `docent session get` has its URL.\n");
    }
    out
}

pub fn comment_lines(comments: &[Comment]) -> String {
    if comments.is_empty() {
        return "No comments.\n".into();
    }
    let mut out = String::new();
    for comment in comments {
        let mut labels = vec![comment.author_name().to_owned()];
        if let Some(parent) = &comment.parent {
            labels.push(format!("reply to {parent}"));
        }
        labels.extend(comment.labels().map(String::from));
        let heading = format!("{}  {}  ({})", comment.id, comment.location(), labels.join(", "));
        out += &format!("{}\n  {}\n", visible(&heading), indented(&comment.body.prose()));
    }
    out
}

/// Makes text safe to show, and indents its further lines so that none passes for a line of ours.
pub fn indented(text: &str) -> String {
    visible_lines(text).replace('\n', "\n  ")
}

/// Makes text safe to show as one line, and ends that line.
pub fn line(text: &str) -> String {
    format!("{}\n", visible(text))
}

fn push_values(out: &mut String, key: &str, value: &Value) {
    match value {
        Value::Object(object) => {
            for (inner_key, inner) in object {
                let path = if key.is_empty() { inner_key.clone() } else { format!("{key}.{inner_key}") };
                push_values(out, &path, inner);
            }
        }
        Value::Array(items) if items.iter().any(Value::is_object) => {
            for (number, item) in (1..).zip(items) {
                push_values(out, &format!("{key}[{number}]"), item);
            }
        }
        Value::String(text) => *out += &format!("{key}: {}\n", indented(text)),
        _ => *out += &format!("{key}: {value}\n"),
    }
}

//! Replies as text: short, and one fact a line.

use docent_protocol::{Comment, visible, visible_lines};
use serde_json::Value;
use std::fmt::Write;

/// Every value in a reply, each after its key.
pub fn facts(reply: &Value) -> String {
    let mut out = String::new();
    // The one outer key only says what kind of reply it is.
    match reply.as_object().filter(|object| object.len() == 1).and_then(|object| object.values().next()) {
        Some(inner) => write_facts(&mut out, "", inner),
        None => write_facts(&mut out, "", reply),
    }
    out
}

fn write_facts(out: &mut String, key: &str, value: &Value) {
    match value {
        Value::Object(object) => object
            .iter()
            .for_each(|(inner, value)| write_facts(out, format!("{key}.{inner}").trim_start_matches('.'), value)),
        Value::Array(items) if items.iter().any(Value::is_object) => {
            (1..).zip(items).for_each(|(nth, item)| write_facts(out, &format!("{key}[{nth}]"), item))
        }
        Value::String(text) => _ = writeln!(out, "{key}: {}", visible_lines(text).replace('\n', "\n  ")),
        _ => _ = writeln!(out, "{key}: {value}"),
    }
    if key.is_empty() && value.get("windows") == Some(&0.into()) {
        out.push_str("No window is showing this session. `docent session get` has its URL.\n");
    }
}

pub fn comment_lines(comments: &[&Comment]) -> String {
    let line = |comment: &&Comment| {
        let reply = comment.parent.as_ref().map(|parent| format!("reply to {parent}"));
        let labels: Vec<_> =
            [comment.author_name()].into_iter().chain(reply.as_deref()).chain(comment.labels()).collect();
        let head = format!("{}  {}  ({})", comment.id, comment.location(), labels.join(", "));
        format!("{}\n  {}\n", visible(&head), visible_lines(&comment.body.prose()).replace('\n', "\n  "))
    };
    if comments.is_empty() { "No comments.\n".into() } else { comments.iter().map(line).collect() }
}

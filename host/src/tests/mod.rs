//! What docent says about a review, with the real viewer and real git. The tests set up their cases with a POSIX shell.
#![cfg(unix)]

mod api;
mod approvals;
mod bases;
mod comments;
mod finishing;
mod flags;
mod following;
mod grammar;
mod harness;
mod inputs;
mod model;
mod places;
mod reading;
mod receipts;
mod rounds;
mod second_round;
mod sessions;
mod upgrade;
mod walks;
mod windows;

use harness::{Tab, World, numbered};
use serde_json::{Value, json};

/// Moves the cursor to a line of the new side, as an agent would.
fn go_to(world: &World, tab: &mut Tab, session: &str, file: &str, line: u32) {
    world.call("navigate", json!({ "sessionId": session, "file": file, "newLine": line }));
    tab.sync();
}

/// Comments on a line, and returns the comment's id.
fn comment(world: &World, tab: &mut Tab, session: &str, (file, line): (&str, u32), text: &str) -> String {
    go_to(world, tab, session, file, line);
    tab.enter("c", text);
    find_comment(world, session, text)["commentId"].as_str().unwrap().into()
}

fn find_comment(world: &World, session: &str, text: &str) -> Value {
    let listed = world.call("comment-list", json!({ "sessionId": session, "everywhere": true }));
    listed["comments"]
        .as_array()
        .unwrap()
        .iter()
        .find(|comment| comment["summary"] == text)
        .unwrap_or_else(|| panic!("no {text} in {listed}"))
        .clone()
}

/// Where a comment is, such as `a.py:4` or `a.py:4 outdated`.
fn place(world: &World, session: &str, text: &str) -> String {
    let comment = find_comment(world, session, text);
    let line = comment["line"].as_u64().map_or(String::new(), |line| format!(":{line}"));
    format!(
        "{}{line}{}",
        comment["filePath"].as_str().unwrap(),
        if comment["outdated"] == true { " outdated" } else { "" }
    )
}

/// The keys of two objects.
fn merge(mut first: Value, mut second: Value) -> Value {
    first.as_object_mut().unwrap().append(second.as_object_mut().unwrap());
    first
}

/// The values of one key in a list of objects, joined by commas.
fn column(list: &Value, key: &str) -> String {
    let text = |item: &Value| item[key].as_str().map_or(item[key].to_string(), String::from);
    list.as_array().unwrap_or_else(|| panic!("{list} is no list")).iter().map(text).collect::<Vec<_>>().join(", ")
}

fn title(world: &World, session: &str) -> String {
    world.call("get", json!({ "sessionId": session }))["session"]["title"].as_str().unwrap().into()
}

fn paths(world: &World, session: &str) -> String {
    column(&world.call("review", json!({ "sessionId": session }))["review"]["files"], "path")
}

/// Approves every file of the whole change, one by one.
fn approve_everything(world: &World) {
    let (session, mut tab) = world.review("");
    for file in world.call("approvals", json!({ "sessionId": session }))["files"].as_array().unwrap() {
        world.call("navigate", json!({ "sessionId": session, "file": file["path"], "hunk": 1 }));
        tab.sync().approve_file();
    }
    assert_eq!(world.unapproved(), "", "{}", tab.text());
}

/// Adds a commit to `main` that edits a file, and comes back.
fn upstream_edit(world: &World, file: &str, from: &str, to: &str) {
    world.git("switch --quiet main");
    world.replace(file, from, to);
    world.commit();
    world.git("switch --quiet -");
}

/// Asserts that `found` has the keys of `wanted`, with those values. A null stands for a key that must be missing.
#[track_caller]
fn assert_has(found: &Value, wanted: Value) {
    for (key, value) in wanted.as_object().unwrap() {
        assert_eq!(found.get(key), Some(value).filter(|value| !value.is_null()), "{key} in {found}");
    }
}

/// Asserts that `text` has each of `parts` after the one before.
#[track_caller]
fn assert_in_order(text: &str, parts: &[&str]) {
    let mut rest = text;
    for part in parts {
        rest = rest.split_once(part).unwrap_or_else(|| panic!("{part:?} is missing or out of order in\n{text}")).1;
    }
}

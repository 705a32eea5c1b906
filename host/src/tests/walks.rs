//! A walk that is started as over HTTP, and the window that shows it.

use super::*;
use crate::api::Format;
use crate::api::walk::Walk;
use docent_error::Result;

/// A repository with one edit.
fn edited() -> World {
    let code = format!(
        "function greet(name) {{\n  return \"hello \" + name;\n}}\n{}const last = 1;\n",
        numbered("// filler", 200)
    );
    let mut world = World::new(&[("a.js", &code), ("b.txt", &numbered("row", 30))]);
    world.size = (35, 142);
    world.replace("a.js", "hello", "howdy");
    world
}

fn try_post(world: &World, body: Value) -> Result<Value> {
    Ok(serde_json::from_str(&world.answer(Walk::from_http(body)?.into(), Format::Json)?).unwrap())
}

fn post(world: &World, body: Value) -> Value {
    let reply = try_post(world, body).unwrap();
    assert_eq!(reply["ok"], true);
    reply
}

fn start(world: &World, steps: Value) -> (String, Tab) {
    let session: String =
        post(world, json!({ "action": "start", "steps": steps }))["sessionId"].as_str().unwrap().into();
    let tab = world.tab(&session, &Default::default());
    (session, tab)
}

fn start_two_steps(world: &World) -> (String, Tab) {
    let (a, b) = (world.cwd.join("a.js"), world.cwd.join("b.txt"));
    let first = json!({ "file": a, "start": 1, "end": 3, "title": "功能标题", "highlight": [2], "note": "A note" });
    start(world, json!([first, { "file": b, "start": "10", "end": 999 }]))
}

/// The texts of the comments on the walk that `which` names.
fn texts(world: &World, which: Value) -> String {
    column(&post(world, merge(json!({ "action": "get-comments" }), which))["comments"], "text")
}

#[test]
fn next_prev_and_stop_move_the_window_and_never_wrap() {
    let world = edited();
    let (_, mut tab) = start_two_steps(&world);
    tab.press("p").sees(&["first step"]);
    post(&world, json!({ "action": "next" }));
    post(&world, json!({ "action": "next" }));
    tab.sees(&["2/2"]);
    tab.press("n").sees(&["last step"]);
    post(&world, json!({ "action": "prev" }));
    tab.sees(&["1/2"]);
    tab.enter("c", "kept");
    assert_eq!(texts(&world, json!({})), "kept");
    assert_eq!(post(&world, json!({ "action": "wait" }))["reason"], "timeout");
    post(&world, json!({ "action": "stop" }));
    tab.sees(&["Waiting for something"]);
    assert_eq!(post(&world, json!({ "action": "wait" }))["reason"], "stopped");
    assert_eq!(texts(&world, json!({})), "kept");
}

#[test]
fn the_diff_view_is_kept_across_steps_and_says_what_there_is() {
    let world = edited();
    world.sh("echo old words > gone.txt; git add gone.txt; git commit -qm More gone.txt; rm gone.txt");
    world.sh("echo fresh words > new.txt; echo no repository > ../outside.txt");
    world.replace("a.js", "last = 1", "last = 2");
    let mut steps = vec![json!({ "file": world.cwd.join("a.js"), "start": 204 })];
    steps.extend(["b.txt", "new.txt", "gone.txt"].map(|name| json!({ "file": world.cwd.join(name) })));
    steps.push(json!({ "file": world.cwd.with_file_name("outside.txt") }));
    let (_, mut tab) = start(&world, steps.into());
    tab.press("d").sees(&["[DIFF]", "- const last = 1", "+ const last = 2"]);
    tab.cursor_on("last = 2").press("n").sees(&["[DIFF]"]);
    assert_in_order(&tab.row("No changes"), &["No changes", "same as in the base"]);
    for shown in ["+ fresh words", "- old words", "not in a git repository"] {
        tab.press("n").sees(&["[DIFF]", shown]);
    }
    assert!(!tab.press("p d").sees(&["deleted", "old words"]).contains("[DIFF]"));
    assert_in_order(&tab.row("old words"), &["1 ▎ old words"]);
}

#[test]
fn a_step_opens_in_the_whole_change_and_back_and_follows_its_code() {
    let world = edited();
    let (_, mut tab) = start_two_steps(&world);
    world.write("extra.txt", "not in the walk\n");
    tab.sync().sees(&["howdy"]);
    tab.press("J o").sees(&["uncommitted changes", "not in the walk"]);
    tab.cursor_on("howdy").press("n").cursor_on("not in the walk");
    tab.enter("c", "Why was this left out?").press("o").sees(&["功能标题", "extra.txt:1", "Why was this left out?"]);
    let comment = &post(&world, json!({ "action": "get-comments" }))["comments"][0];
    assert_has(comment, json!({ "file": world.cwd.join("extra.txt"), "lines": "1-1" }));
    assert_eq!(world.session("get")["inputKind"], "walk");

    world.replace("a.js", "function", "// one\n// two\nfunction");
    assert!(!tab.sync().sees(&["a.js:3-5"]).contains("changed since"));
    assert_in_order(&tab.row("return"), &["4 ▶▎ return"]);
    world.replace("a.js", "howdy", "hi");
    tab.sync().sees(&["changed since this step was written", r#""hi ""#]);
}

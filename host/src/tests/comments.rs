use super::*;
use docent_viewer::{FieldButton, FieldInput};

const CHARGE: &str = "def charge():\n    try:\n        pay_now()\n    except Exception:\n        pass\n";

fn commented(content: &str, line: u32) -> (World, String, Tab) {
    let world = World::new(&[]);
    world.write("a.py", content);
    let (session, mut tab) = world.review("");
    comment(&world, &mut tab, &session, ("a.py", line), "Mine");
    (world, session, tab)
}

#[test]
fn a_comment_does_not_jump_to_a_twin_or_to_a_look_alike_file() {
    let (world, session, _tab) = commented(CHARGE, 4);
    let cleanup = CHARGE.replace("charge", "cleanup").replace("pay_now", "unlink_all");
    world.write("a.py", &(CHARGE.replace("Exception", "Declined") + &cleanup));
    assert_eq!(place(&world, &session, "Mine"), "a.py:4 outdated");
    world.sh("rm a.py");
    world.write("b.py", &cleanup);
    assert_eq!(place(&world, &session, "Mine"), "a.py:4 outdated");
}

#[test]
fn a_comment_follows_a_rename_by_content_and_by_history() {
    let (world, session, mut tab) = commented(&numbered("statement", 20), 4);
    tab.enter("C", "On the file");
    world.sh("mv a.py b.py");
    assert_eq!([place(&world, &session, "Mine"), place(&world, &session, "On the file")], ["b.py:4", "b.py"]);
    world.commit();
    world
        .sh("git mv b.py c.py; git commit -qm move; head -5 c.py > x; seq 99 >> x; mv x c.py; git commit -qam rewrite");
    assert_eq!([place(&world, &session, "Mine"), place(&world, &session, "On the file")], ["c.py:4", "c.py"]);
}

#[test]
fn a_review_of_another_commit_does_not_make_it_outdated() {
    let world = World::new(&[("a.py", "one = 1\n")]);
    world.write("a.py", "two = 2\n");
    let (session, mut tab) = world.review("");
    comment(&world, &mut tab, &session, ("a.py", 1), "Mine");
    assert_eq!(place(&world, &world.open("show"), "Mine"), "a.py:1");
}

#[test]
fn the_summary_and_every_command_agree_on_what_is_owed() {
    let (world, session, mut tab) = commented("one\n", 1);
    let resolved = comment(&world, &mut tab, &session, ("a.py", 1), "Resolved");
    tab.finish();
    world.call("comment-resolve", json!({ "sessionId": session, "commentId": resolved }));
    world.sh("rm a.py; echo other > b.py");
    world.open("");
    tab.sync().press("{ r").submit("Not yet");
    assert!(tab.quit().contains("3 comments for the agent"), "{}", tab.text());
    tab.press("enter");
    assert_eq!(column(&world.outcome(&session)["comments"], "summary"), "Mine, Resolved, Not yet");
    assert_eq!(
        docent_protocol::owed(&docent_review::comments::open_comments(&world.home, &world.cwd).unwrap().comments).len(),
        3
    );
}

#[test]
fn comments_made_out_in_the_whole_change_keep_their_own_places() {
    let world = World::new(&[("a.txt", "a\n"), ("b.txt", "removed\nkept\n")]);
    world.write("a.txt", "step\n");
    world.write("b.txt", "kept\n");
    let walk = world.walk(json!([{ "file": "a.txt" }]));
    let mut tab = world.tab(&walk, &Default::default());
    tab.press("m").sync().press("k").sees(&["- removed"]);
    tab.enter("c", "Why remove it").enter("R", "In general");
    let comments = &world.call("walk", json!({ "action": "get-comments", "sessionId": walk }))["comments"];
    assert_eq!(
        [column(comments, "side"), column(comments, "outdated"), column(comments, "lines")],
        ["old, new", "null, null", "1-1, "]
    );
    assert_eq!(comments[1]["file"], "");
}

#[test]
fn a_new_walk_inherits_comments_drafts_and_what_is_being_typed() {
    let world = World::new(&[("a.txt", &numbered("a", 9)), ("b.txt", "b\n")]);
    let mut tab = world.tab(&world.walk(json!([{ "file": "a.txt" }, { "file": "b.txt" }])), &Default::default());
    tab.enter("c", "Sent").press("n c");
    tab.viewer.field_input(FieldInput::Text("A draft".into()));
    tab.viewer.field_input(FieldInput::Press(FieldButton::Dismiss));
    tab.press("p v c");
    let walk = world.walk(json!([{ "file": "b.txt" }, { "file": "a.txt", "title": "Again" }]));
    tab.sync().submit("Being typed").press("n").sees(&["Again", "Sent", "Being typed"]);
    assert!(tab.quit().contains("1 draft not sent"));
    tab.press("c").submit("A draft").press("enter");
    let comments = &world.call("walk", json!({ "action": "get-comments", "sessionId": walk }))["comments"];
    assert_eq!([column(comments, "text"), column(comments, "stepIndex")], ["Sent, Being typed, A draft", "1, 1, 0"]);
}

#[test]
fn an_inherited_comment_does_not_pass_for_one_on_a_step_in_another_file() {
    let world = World::new(&[("a.txt", "a\n"), ("b.txt", "b\n")]);
    let mut tab = world.tab(&world.walk(json!([{ "file": "a.txt" }])), &Default::default());
    tab.enter("c", "Mine");
    let walk = world.walk(json!([{ "file": "b.txt", "title": "Unrelated" }]));
    tab.sync().sees(&["Unrelated", "Mine"]);
    assert!(!tab.quit().contains("1. Unrelated"));
    let comments = &world.call("walk", json!({ "action": "get-comments", "sessionId": walk }))["comments"];
    assert_eq!([column(comments, "text"), column(comments, "stepTitle")], ["Mine", ""]);
    assert!(column(comments, "file").ends_with("a.txt"));
    assert_eq!(
        column(&world.call("comment-list", json!({ "sessionId": walk, "type": "all" }))["comments"], "body"),
        "Mine"
    );
}

#[test]
fn one_draft_in_two_tabs_loses_neither_text() {
    let (world, session, mut first) = commented("one\n", 1);
    first.press("R").viewer.field_input(FieldInput::Text("Shared".into()));
    let [mut second, mut third] = [0, 1].map(|_| world.tab(&session, &first.pump().storage));
    second.submit("Shared");
    third.submit("Shared");
    first.submit("Shared, and more");
    assert_eq!(column(&world.outcome(&session)["comments"], "summary"), "Shared, Shared, and more, Mine");
}

#[test]
fn an_edit_of_a_comment_that_has_been_deleted_is_kept_and_says_where() {
    let (world, session, mut first) = commented("one\n", 1);
    first.press("e");
    world.tab(&session, &Default::default()).press("} D D");
    first.sync().submit("Still mine").sees(&["has been deleted, so yours is on the whole review"]);
    assert_eq!(column(&world.outcome(&session)["comments"], "summary"), "Still mine");
}

#[test]
fn copies_and_suggestions_have_the_true_text() {
    let (_world, _, mut tab) = commented("zero\u{200b}width\n", 1);
    tab.sees(&["zero<U+200B>width"]);
    assert_eq!(tab.press("y").clipboard.as_deref(), Some("zero\u{200b}width"));
    assert_eq!(tab.press("E").field.as_ref().unwrap().suggestion.as_deref(), Some("zero\u{200b}width"));
}

#[test]
fn an_agent_removes_the_persons_comment_only_with_a_receipt() {
    let (world, session, mut tab) = commented("one\n", 1);
    let id = &find_comment(&world, &session, "Mine")["commentId"];
    assert!(world.try_call("comment-rm", json!({ "sessionId": session, "commentId": id })).is_err());
    world.call("comment-rm", json!({ "sessionId": session, "commentId": id, "includeUser": true }));
    assert!(tab.quit().contains("1 comment removed by the agent"));
    tab.press("1 x esc").finish();
    assert_eq!(column(&world.outcome(&session)["comments"], "summary"), "Mine");
}

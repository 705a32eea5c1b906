use super::*;

struct Case {
    world: World,
    session: String,
    tab: Tab,
}

impl Case {
    fn new() -> Self {
        let world = World::new(&[("a.txt", &numbered("a", 40)), ("b.txt", &numbered("b", 9))]);
        world.git("switch --quiet --create topic");
        world.replace("a.txt", "a 5;", "five;");
        let (session, tab) = world.review("");
        Case { world, session, tab }
    }

    fn comment(&mut self, line: u32, text: &str) -> String {
        comment(&self.world, &mut self.tab, &self.session, ("a.txt", line), text)
    }

    fn resolve(&self, id: &str, more: Value) {
        let request = json!({ "sessionId": self.session, "commentId": id, "summary": "Done" });
        self.world.call("comment-resolve", super::merge(request, more));
    }

    /// The states, and then the first line of each edit that nobody asked for.
    fn receipts(&self) -> [String; 2] {
        let found = self.world.call("receipts", json!({ "sessionId": self.session }));
        [column(&found["receipts"], "state"), column(&found["unrequested"], "start")]
    }
}

#[test]
fn an_edit_close_by_answers_nothing() {
    let mut case = Case::new();
    let id = case.comment(5, "Fix it");
    case.tab.finish();
    case.world.replace("a.txt", "a 8;", "unasked;");
    case.resolve(&id, json!({}));
    assert_eq!(case.receipts(), ["nearby", "8"]);
    case.world.open("");
    let summary = case.tab.sync().quit();
    assert!(
        summary.contains("1 comment resolved with only an edit nearby")
            && summary.contains("1 edit that nobody asked for")
    );
}

#[test]
fn a_fix_made_before_the_person_finishes_counts() {
    let mut case = Case::new();
    let (here, elsewhere) = (case.comment(5, "Here"), case.comment(20, "Elsewhere"));
    case.world.replace("a.txt", "five;", "FIVE;");
    case.world.replace("b.txt", "b 2;", "two;");
    case.tab.sync().finish();
    case.resolve(&here, json!({}));
    case.resolve(&elsewhere, json!({ "filePath": "b.txt", "newLine": 2 }));
    assert_eq!(case.receipts(), ["changed, changed", ""]);
}

#[test]
fn a_named_place_counts_only_if_it_changed_after_the_comment() {
    let mut case = Case::new();
    case.world.replace("b.txt", "b 2;", "two;");
    let id = case.comment(20, "Fix it");
    case.tab.finish();
    case.resolve(&id, json!({ "filePath": "b.txt", "newLine": 2 }));
    assert_eq!(case.receipts(), ["untouched", ""]);
    case.world.write("../outside.txt", "x\n");
    let outside = json!({ "sessionId": case.session, "commentId": id, "filePath": "../outside.txt" });
    assert!(
        case.world.try_call("comment-resolve", outside).err().unwrap().message.contains("outside the working tree")
    );
}

#[test]
fn a_question_with_a_reply_is_answered() {
    let mut case = Case::new();
    let (question, order) = (case.comment(5, "Why five?"), case.comment(20, "Remove it"));
    case.tab.finish();
    case.resolve(&question, json!({}));
    case.resolve(&order, json!({}));
    assert_eq!(case.receipts(), ["answered, untouched", ""]);
}

#[test]
fn one_edit_does_not_also_answer_a_comment_on_the_whole_file() {
    let mut case = Case::new();
    let line = case.comment(5, "The line");
    case.tab.enter("C", "The file").finish();
    let file = find_comment(&case.world, &case.session, "The file")["commentId"].as_str().unwrap().to_owned();
    case.world.replace("a.txt", "five;", "FIVE;");
    case.resolve(&line, json!({}));
    case.resolve(&file, json!({}));
    assert_eq!(case.receipts(), ["changed, nearby", ""]);
    case.resolve(&file, json!({ "filePath": "a.txt", "newLine": 5 }));
    assert_eq!(case.receipts(), ["changed, changed", ""]);
}

#[test]
fn upstreams_edit_answers_nothing() {
    let mut case = Case::new();
    case.tab.enter("C", "The file").finish();
    let id = find_comment(&case.world, &case.session, "The file")["commentId"].as_str().unwrap().to_owned();
    case.world.commit();
    upstream_edit(&case.world, "a.txt", "a 30;", "upstream;");
    case.world.git("rebase --quiet main");
    case.resolve(&id, json!({}));
    assert_eq!(case.receipts(), ["untouched", ""]);
}

#[test]
fn the_edit_that_the_person_turned_down_does_not_answer_again() {
    let mut case = Case::new();
    let id = case.comment(5, "Fix it");
    case.tab.finish();
    case.world.replace("a.txt", "five;", "still wrong;");
    case.resolve(&id, json!({}));
    case.world.open("");
    case.tab.sync().press("T x esc").finish();
    case.resolve(&id, json!({}));
    assert_eq!(case.receipts(), ["untouched", ""]);
}

#[test]
fn putting_a_removed_line_back_answers_a_comment_on_it() {
    let mut case = Case::new();
    case.world.call("navigate", json!({ "sessionId": case.session, "file": "a.txt", "oldLine": 5 }));
    case.tab.sync().enter("c", "Keep this").finish();
    let id = find_comment(&case.world, &case.session, "Keep this")["commentId"].as_str().unwrap().to_owned();
    case.resolve(&id, json!({}));
    assert_eq!(case.receipts(), ["untouched", ""]);
    case.world.replace("a.txt", "five;", "a 5;\nfive;");
    assert_eq!(case.receipts(), ["changed", ""]);
}

#[test]
fn a_polite_request_is_not_answered_by_a_reply() {
    let world = World::new(&[]);
    world.write("a.txt", "new\n");
    let (session, mut tab) = world.review("");
    let ids =
        ["Can you remove this?", "What is this?"].map(|text| comment(&world, &mut tab, &session, ("a.txt", 1), text));
    tab.finish();
    for id in ids {
        world.call("comment-resolve", json!({ "sessionId": session, "commentId": id, "summary": "Done" }));
    }
    assert_eq!(
        column(&world.call("receipts", json!({ "sessionId": session }))["receipts"], "state"),
        "untouched, answered"
    );
}

#[test]
fn adding_a_file_that_git_filters_is_no_edit() {
    let world = World::new(&[(".gitattributes", "*.big filter=pointer\n")]);
    world.git("config filter.pointer.clean cksum");
    world.write("a.big", &numbered("a", 9));
    let (session, mut tab) = world.review("");
    let id = comment(&world, &mut tab, &session, ("a.big", 2), "Mine");
    tab.finish();
    world.git("add --all");
    world.call("comment-resolve", json!({ "sessionId": session, "commentId": id }));
    let state = || column(&world.call("receipts", json!({ "sessionId": session }))["receipts"], "state");
    assert_eq!([state(), place(&world, &session, "Mine")], ["untouched", "a.big:2"]);
    world.replace("a.big", "a 2;", "fixed;");
    assert_eq!(state(), "changed");
}

//! What the person and the agent are told once a round has been finished.

use super::*;
use insta::assert_snapshot;

/// A finished round with one comment on the line `five;`.
struct Round {
    world: World,
    tab: Tab,
    session: String,
    comment: String,
}

impl Round {
    fn new() -> Self {
        Round::of("", |_| {})
    }

    /// `meanwhile` runs while the summary is on screen.
    fn of(args: &str, meanwhile: fn(&World)) -> Self {
        let mut world = World::new(&[("a.txt", &numbered("a", 40)), ("b.txt", "b\n")]);
        world.size = (24, 100);
        world.replace("a.txt", "a 5;", "five;");
        world.write("b.txt", "edited\n");
        let (session, mut tab) = world.review(args);
        tab.click("five;").enter("c", "Fix it").quit();
        meanwhile(&world);
        tab.press("enter");
        let comment = world.outcome(&session)["comments"][0]["commentId"].as_str().unwrap().into();
        Round { world, tab, session, comment }
    }

    /// The state of each receipt, and then the file of each edit that nobody asked for.
    fn receipts(&self) -> String {
        let found = self.world.call("receipts", json!({ "sessionId": self.session }));
        format!("{} {}", column(&found["receipts"], "state"), column(&found["unrequested"], "filePath")).trim().into()
    }

    /// The person finishes another review, in the same window.
    fn finish(&mut self, args: &str) {
        let session = self.world.open(args);
        self.tab.sync().finish();
        assert_eq!(self.world.outcome(&session)["finished"], true);
    }

    fn resolve(&self) {
        self.world.session(&format!("comment resolve {} {}", self.session, self.comment));
    }
}

#[test]
fn a_false_claim_stays_until_it_is_looked_at_through_other_reviews_and_a_rename() {
    let mut round = Round::new();
    round.resolve();
    round.world.write("../steps.json", r#"[{"file":"b.txt"}]"#);
    round.finish("walk ../steps.json");
    round.finish("show");
    assert_eq!(round.receipts(), "untouched");
    round.world.git("mv a.txt z.txt");
    assert_eq!(round.receipts(), "untouched z.txt");
    round.world.open("");
    round.tab.sync().sees(&["1 closed with no edit", "a.txt → z.txt"]);
    round.tab.quit();
    assert!(round.tab.row("resolved with no edit").contains("1 comment resolved with no edit z.txt:5"));
}

#[test]
fn a_fix_that_is_resolved_a_round_late_still_has_its_edit() {
    let mut round = Round::new();
    round.world.replace("a.txt", "five;", "FIVE;");
    round.finish("");
    round.resolve();
    assert_eq!(round.receipts(), "changed");
}

#[test]
fn the_view_of_a_round_says_what_is_left_in_the_whole_change() {
    let Round { world, mut tab, comment, .. } = Round::new();
    world.replace("a.txt", "a 30;", "thirty;");
    world.open("");
    tab.sync().click("thirty;").press("a");
    assert!(!tab.sync().sees(&["4 left in the whole change"]).contains("all approved"));
    tab.quit();
    assert_snapshot!(tab.screen(), @r"
    |
    |  Summary  1 comment for the agent.
    |
    |  1 ▸ 1 edit that nobody asked for  a.txt:30
    |
    |  enter  Finish, and ask for changes
    |  a      Approve all of it
    |  l      Leave it for later
    |  p      Go back
    |
    |  a.txt
    |  ┃ 💬 you · line 5
    |  ┃    Fix it
    |
    |  In the whole change  L shows them
    |   4 unapproved lines
    |
    |
    |
    |
    |
    |
    |
    | a approve all  l later  p go back  enter finish         4 left in the whole change  1 comment  1/1
    ");
    assert_snapshot!(world.call_for_text("receipts", json!({})).replace(&comment, "COMMENT"), @r"
    open  COMMENT  a.txt:5  Fix it
    not asked for  a.txt:30
    ");
}

#[test]
fn a_new_mode_on_a_file_that_was_already_changed_is_an_edit_that_nobody_asked_for() {
    let round = Round::new();
    round.world.sh("chmod 755 b.txt");
    assert_eq!(round.receipts(), "open b.txt");
}

#[test]
fn a_round_does_not_count_as_seen_what_was_not_shown_or_came_during_the_summary() {
    assert_eq!(Round::of("-- a.txt", |_| {}).receipts(), "open b.txt");
    assert_eq!(Round::of("", |world| world.write("late.txt", "unseen\n")).receipts(), "open late.txt");
}

#[test]
fn a_comment_on_a_rounds_removed_line_is_put_on_no_other() {
    let Round { world, mut tab, .. } = Round::new();
    world.replace("a.txt", "five;", "FIVE;");
    world.open("");
    tab.sync().cursor_on("- five;");
    assert_eq!(world.session("context")["cursor"]["line"], 5);
    tab.enter("c", "Why remove it?").press("L");
    assert_snapshot!(tab.screen(), @r"
    | repo uncommitted changes, against 0000000  2 files  +2 -2
    | M a.txt      •2 +1 -1 │ ▾ M a.txt                                                            +1 -1
    | M b.txt         +1 -1 │          ┃ 💬 you · old line 5
    |                       │          ┃    > five;
    |                       │          ┃    Why remove it?
    |                       │   1   1    a 1;
    |                       │   2   2    a 2;
    |                       │   3   3    a 3;
    |                       │   4   4    a 4;
    |                       │   5      - a 5;
    |                       │▌      5 •+ FIVE;
    |                       │          ┃ 💬 you · line 5 · outdated
    |                       │          ┃    > five;
    |                       │          ┃    Fix it
    |                       │   6   6    a 6;
    |                       │   7   7    a 7;
    |                       │   8   8    a 8;
    |                       │          ⋯ 32 lines
    |                       │
    |                       │ ▾ M b.txt                                                            +1 -1
    |                       │   1      - b
    |                       │       1  + edited
    |                       │
    | c comment  L since last round  a approve  ] next hunk  ? help  q finish    4 left  2 comments  1/2
    ");
    let listed = world.session("comment list");
    assert_has(listed.as_array().unwrap().last().unwrap(), json!({ "summary": "Why remove it?", "outdated": false }));
}

#[test]
fn since_the_last_round_is_by_content_whatever_was_committed_moved_or_reverted() {
    let world =
        World::new(&[("seen.txt", "old\n"), ("reverted.txt", "old\n"), ("clean.txt", "old\n"), ("i.bin", "\0a")]);
    world.sh("echo seen | tee seen.txt reverted.txt gone.txt");
    world.write("i.bin", "\0b");
    assert_in_order(&world.try_open("diff --since-review").unwrap_err().message, &["no round"]);
    let (session, mut tab) = world.review("");
    tab.sees(&["seen"]);
    tab.enter("C", "Fix it elsewhere").finish();
    let comment = world.outcome(&session)["comments"][0]["commentId"].take();
    world.sh("touch -t 200109090146 seen.txt; rm gone.txt; echo old > reverted.txt; echo committed > clean.txt");
    world.commit();
    world.write("fresh.txt", "fresh\n");
    world.session(&format!("comment resolve {comment} --file clean.txt --new-line 1"));
    let found = world.call("receipts", json!({}));
    assert_eq!(found["receipts"][0]["state"], "changed");
    assert_in_order(found["receipts"][0]["patch"].as_str().unwrap(), &["+committed"]);
    assert_eq!(column(&found["unrequested"], "filePath"), "fresh.txt, gone.txt, reverted.txt");

    world.open("");
    tab.sync().sees(&["since the last round", "+ committed"]);
    tab.enter("c", "On a committed fix");
    world.session("navigate --file fresh.txt --hunk 1");
    tab.sync().sees(&["repo main against"]);
    tab.press("L").sees(&["since the last round"]);
    let since = world.open("diff --since-review");
    assert_eq!(counts(&world, &since), "clean.txt +1 -1, fresh.txt +1 -0, gone.txt +0 -1, reverted.txt +1 -1");
    tab.sync().finish();
    assert_eq!(column(&world.outcome(&session)["comments"], "summary"), "On a committed fix");
}

#[test]
fn a_file_of_92_mib_has_its_new_line_in_the_next_round() {
    let world = World::new(&[("big.txt", &format!("{}\n", "x".repeat(1023)).repeat(92 * 1024))]);
    world.sh("echo first >> big.txt");
    let (_, mut tab) = world.review("");
    tab.sees(&["+ first"]);
    tab.press("q").sees(&["Sent"]);
    world.sh("echo second >> big.txt");
    assert_eq!(counts(&world, &world.open("diff --since-review")), "big.txt +1 -0");
}

/// Each file of a session, with its added and removed lines.
fn counts(world: &World, session: &str) -> String {
    let describe =
        |file: &Value| format!("{} +{} -{}", file["path"].as_str().unwrap(), file["additions"], file["deletions"]);
    let review = world.session(&format!("review {session}"));
    review["files"].as_array().unwrap().iter().map(describe).collect::<Vec<_>>().join(", ")
}

//! Approvals and comments follow the code as it is edited, renamed and committed.

use super::*;
use crate::api::audit::Approvals;
use crate::api::wire;
use docent_store::Input;

#[test]
fn approval_follows_the_code_through_edits_staging_commits_and_a_rebase() {
    let mut world = World::new(&[("a.txt", &numbered("a", 60)), ("i.bin", "\0a"), ("run.sh", "x\n")]);
    world.git("switch --quiet --create topic");
    world.replace("a.txt", "a 10;\n", "one\ntwo\nthree\n");
    world.replace("a.txt", "a 40;\n", "");
    world.write("i.bin", "\0b");
    world.sh("echo n > new.txt; chmod 755 run.sh");
    let (_, mut tab) = world.review("");
    tab.sees(&["6 left"]);
    tab.press("a").cursor_on("- a 40;");
    assert_eq!(world.unapproved(), "a.txt old:40-40, i.bin, run.sh, new.txt new:1-1");
    tab.press("[ a");
    assert_eq!(world.unapproved(), "a.txt old:10-10 new:10-12 old:40-40, i.bin, run.sh, new.txt new:1-1");
    for next in ["i.bin", "run.sh", "+ n"] {
        tab.press("A").cursor_on(next);
    }
    assert!(!tab.press("a").sees(&["all approved", "Approved."]).contains("three"));
    assert_eq!(world.unapproved(), "");
    drop(tab);
    world.restart();
    let report =
        docent_review::ledger::check(&world.ledger(), &Input::Review { repo: world.repo(), pathspecs: Vec::new() })
            .unwrap();
    assert_eq!(wire::to_value(&Approvals::new(&report)), json!({ "changedLines": 6, "approvedLines": 6, "files": [] }));

    world.git("add .");
    assert_eq!(world.unapproved_in("--staged"), "");
    world.commit();
    upstream_edit(&world, "a.txt", "a 1;", "upstream\nlines\na 1;");
    world.git("rebase --quiet main");
    assert_eq!(world.unapproved_in("main..."), "");
    world.replace("a.txt", "two", "TWO");
    world.replace("a.txt", "a 55;\n", "a 55;\none\ntwo\nthree\n");
    world.write("i.bin", "\0c");
    assert_eq!(world.unapproved_in("main"), "a.txt new:13-13 new:59-61, i.bin");
    world.git("checkout .");
    world.replace("a.txt", "one\ntwo\nthree\n", "");
    world.replace("a.txt", "a 30;\n", "a 30;\none\ntwo\nthree\n");
    assert_eq!(world.unapproved_in("main"), "a.txt new:32-34 gone:12-12");
}

#[test]
fn a_mode_a_name_and_a_dirty_submodule_each_need_approval_and_converted_line_endings_do_not() {
    let mut world = World::new(&[("a.txt", &numbered("a", 20)), (".gitattributes", "dos.txt text eol=crlf\n")]);
    // A line that is cut off would need a second press.
    world.size = (35, 142);
    world.sh("git init -q sub; cd sub; echo i > i.txt; git add .; git commit -qm Start");
    world.commit();
    world.write("sub/i.txt", "dirty\n");
    world.replace("a.txt", "a 5;", "five;");
    world.write("dos.txt", "one\r\ntwo\r\n");
    let (_, mut tab) = world.review("");
    for row in ["a 5;", "Uncommitted in it", "+ one"] {
        tab.cursor_on(row).press("A");
    }
    assert_eq!(world.unapproved(), "");
    world.git("add dos.txt");
    assert_eq!(world.unapproved_in("--staged"), "");
    world.sh("chmod 755 a.txt");
    assert_eq!(world.unapproved(), "a.txt");
    tab.sync().sees(&["1 file left", "Mode changed"]);
    tab.press("u").cursor_on("a.txt").press("a").sees(&["all approved"]);
    assert_eq!(world.unapproved(), "");
    world.git("mv a.txt elsewhere.txt");
    assert_eq!(world.unapproved(), "elsewhere.txt");
}

#[test]
fn a_comment_follows_its_text_through_edits_renames_and_commits_or_says_that_it_is_outdated() {
    let world = World::new(&[("src/a.txt", &numbered("alpha", 200))]);
    world.replace("src/a.txt", "alpha 10;", "alpha ten;");
    world.replace("src/a.txt", "alpha 150;", "alpha many;");
    let (session, mut tab) = world.review("");
    tab.press("j").enter("c", "Mine");
    let assert_at = |expected: &str| {
        assert_eq!(column(&world.session("comment list"), "summary"), "Mine");
        assert_eq!(place(&world, &session, "Mine"), expected);
    };
    assert_at("src/a.txt:10");
    world.replace("src/a.txt", "alpha 1;", "one\ntwo\nalpha 1;");
    assert_at("src/a.txt:12");
    world.sh("mv src/a.txt moved.txt");
    assert_at("moved.txt:12");
    world.commit();
    world.replace("moved.txt", "one\n", "");
    assert_at("moved.txt:11");
    world.replace("moved.txt", "alpha ten;", "alpha X;");
    assert_at("moved.txt:11 outdated");
    assert_in_order(&tab.sync().sees(&["outdated"]), &["outdated", "> alpha ten;", "Mine"]);
    world.replace("moved.txt", "alpha X;", "alpha ten;");
    assert_at("moved.txt:11");
}

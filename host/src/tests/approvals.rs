use super::*;
use docent_review::ledger;
use docent_store::Input;

const GUARDED: &str = "def rm(u):\n    require_admin(u)\n    db.drop()\n";

#[test]
fn deleting_an_approved_line_is_unapproved_and_drawn() {
    let world = World::new(&[("a.py", "import db\n")]);
    world.write("a.py", &format!("import db\n{GUARDED}"));
    approve_everything(&world);
    world.replace("a.py", "    require_admin(u)\n", "");
    assert_eq!(world.unapproved(), "a.py gone:3-3");
    world.git("add --all");
    assert_eq!(world.unapproved_staged(), "a.py gone:3-3 (partly-staged)");
    world.commit();
    assert_eq!(world.unapproved(), "a.py gone:3-3");

    let (_, mut tab) = world.review("");
    let screen = tab.sees(&["You approved this, and it is gone", "require_admin(u)", "1 left"]);
    assert!(
        screen.find("def rm") < screen.find("require_admin") && screen.find("require_admin") < screen.find("db.drop")
    );
    tab.press("a").sees(&["all approved"]);
    assert_eq!(world.unapproved(), "");
}

#[test]
fn an_approved_file_that_is_withdrawn_comes_back_to_be_approved() {
    let world = World::new(&[("a.txt", "old\n"), ("b.txt", "old\n")]);
    world.write("test_x.py", "assert safe()\n");
    world.write("a.txt", "new\n");
    world.write("b.txt", "new\n");
    approve_everything(&world);
    world.sh("rm test_x.py; echo old > a.txt; git add b.txt");
    let expected = "a.txt old:1-1 new:1-1 (withdrawn), test_x.py old:1-1 (withdrawn)";
    assert_eq!((world.unapproved().as_str(), world.unapproved_staged().as_str()), (expected, expected));
    let (_, mut tab) = world.review("");
    tab.sees(&["Withdrawn", "- assert safe()", "- new"]);
    tab.press("a a").sees(&["all approved"]);
    assert_eq!((world.unapproved(), world.unapproved_staged()), Default::default());
}

#[test]
fn the_old_line_beside_its_replacement_is_unapproved() {
    let world = World::new(&[("a.py", "start()\nrequire_user()\nend()\n")]);
    world.replace("a.py", "user", "admin");
    approve_everything(&world);
    world.replace("a.py", "require_admin()\n", "require_user()\nrequire_admin()\n");
    assert_eq!(world.unapproved(), "a.py new:2-2");
    let (_, mut tab) = world.review("");
    tab.sees(&["require_user()  back, though you approved its removal"]);
    tab.press("a");
    assert_eq!(world.unapproved(), "");
}

#[test]
fn a_withdrawn_hunk_far_from_any_other_is_drawn_and_approved_by_itself() {
    let world = World::new(&[("a.txt", &numbered("a", 40))]);
    world.replace("a.txt", "a 5;", "five;");
    world.replace("a.txt", "a 30;\n", "a 30;\nguard;\n");
    approve_everything(&world);
    world.replace("a.txt", "guard;\n", "");
    let (_, mut tab) = world.review("");
    tab.sees(&["- guard;", "a 31;"]);
    tab.press("u a");
    assert_eq!(world.unapproved(), "");
}

#[test]
fn one_press_approves_only_what_was_drawn() {
    let mut world = World::new(&[("folded.txt", "one\n"), ("tall.txt", ""), ("wide.txt", "short\n")]);
    world.size = (20, 90);
    world.write("folded.txt", "// @generated\nevil\n");
    world.write("tall.txt", &numbered("tall", 40));
    world.write("wide.txt", &format!("{}evil\n", "word ".repeat(40)));
    let (session, mut tab) = world.review("");
    assert_eq!(column(&world.call("flags", json!({ "sessionId": session }))["flags"], "kind"), "diff-hidden");
    let all = world.unapproved();
    tab.press("a").sees(&["It was folded", "+ evil"]);
    assert_eq!(world.unapproved(), all);

    let mut presses = 0;
    while world.unapproved().contains("tall.txt") {
        presses += 1;
        let screen = tab.text();
        tab.press("a").sync();
        assert!(world.unapproved().contains("tall.txt") || screen.contains("tall 40;"), "{screen}");
    }
    assert!(presses >= 4);
    tab.press("a").sees(&["Lines were cut off", "evil"]);
    assert_eq!(world.unapproved(), "wide.txt old:1-1 new:1-1");
    tab.press("a");
    assert_eq!(world.unapproved(), "");
}

#[test]
fn ignored_whitespace_is_shown_before_it_is_approved() {
    let before = format!("x = 1\n{}if dry_run:\n    log()\n    rollback()\n", numbered("p", 60));
    let mut world = World::new(&[("a.py", &before)]);
    world.size = (12, 110);
    world.write("a.py", &before.replace("x = 1", "x = 2").replace("    rollback", "rollback"));
    let (_, mut tab) = world.review("");
    tab.press("i A").sees(&["Press A again to approve 2 lines never on screen"]);
    tab.press("a");
    assert_eq!(world.unapproved(), "a.py old:64-64 new:64-64");
    tab.press("a").sees(&["Whitespace was ignored", "+ rollback"]);
    assert_eq!(world.unapproved(), "a.py old:64-64 new:64-64");
    tab.press("a");
    assert_eq!(world.unapproved(), "");
}

#[test]
fn a_step_approves_its_own_lines_and_shows_what_it_removes_first() {
    let world = World::new(&[("a.txt", &numbered("a", 200))]);
    world.replace("a.txt", "a 5;", "five;");
    world.replace("a.txt", "a 190;\n", &numbered("late", 70));
    let walk = world.walk(json!([{ "file": "a.txt", "start": 4, "end": 6 }]));
    let mut tab = world.tab(&walk, &Default::default());
    tab.sees(&["five;"]);
    while tab.press("a").text().contains("Still loading") {}
    tab.sees(&["also removes lines", "- a 5;"]);
    tab.press("a");
    assert_eq!(world.unapproved(), "a.txt old:190-190 new:190-259");
    tab.press("A").sees(&["Press A again to approve"]);
    tab.viewer.held_key("A");
    assert_eq!(tab.pump().text().matches("Press A again").count(), 1);
    assert_ne!(world.unapproved(), "");
    tab.press("A");
    assert_eq!(world.unapproved(), "");
}

#[test]
fn an_approval_is_of_the_content_that_was_on_screen() {
    let world = World::new(&[("a.txt", "old\n")]);
    world.write("a.txt", "good\n");
    let (session, mut tab) = world.review("");
    tab.go_offline();
    tab.press("a");
    world.write("a.txt", "evil\n");
    assert_eq!(paths(&world, &session), "a.txt");
    tab.reconnect(&world).sees(&["You approved this, and it is gone", "good"]);
    assert_eq!(world.unapproved(), "a.txt new:1-1");
}

#[test]
fn the_index_is_checked_too() {
    let world = World::new(&[("b.txt", "b\n")]);
    world.sh("echo evil >> b.txt; echo evil > e.txt; git add --all; echo b > b.txt; rm e.txt");
    assert_eq!(world.unapproved(), "b.txt new:2-2 (only-in-index), e.txt new:1-1 (only-in-index)");
    let (_, mut tab) = world.review("");
    assert!(tab.quit().contains("2 files different in the index"));
    world.git("add --all");
    assert_eq!(world.unapproved(), "");
}

#[test]
fn uncommitted_work_that_is_approved_takes_the_place_of_what_is_committed() {
    let world = World::new(&[]);
    world.git("switch --quiet --create topic");
    world.write("a.txt", "draft\n");
    world.commit();
    world.write("a.txt", "final\n");
    approve_everything(&world);
    world.sh("echo evil > a.txt; git commit --quiet --all --message=x; echo final > a.txt");
    assert_eq!(world.unapproved(), "a.txt new:1-1 (only-in-index)");
}

#[test]
fn whole_approved_hunks_may_be_staged_one_at_a_time() {
    let base = numbered("a", 40);
    let world = World::new(&[("a.txt", &base)]);
    let first = base.replace("a 5;", "five;");
    let both = first.replace("a 30;", "thirty;");
    world.write("a.txt", &both);
    approve_everything(&world);
    world.write("a.txt", &first);
    world.git("add a.txt");
    assert_ne!(world.unapproved_staged(), "", "the other hunk is gone from the working tree too");
    world.write("a.txt", &both);
    assert_eq!((world.unapproved(), world.unapproved_staged()), Default::default());
}

#[test]
fn approvals_given_against_head_count_for_the_branch() {
    let world = World::new(&[("a.txt", &numbered("a", 40))]);
    world.git("switch --quiet --create topic");
    world.replace("a.txt", "a 5;", "five;");
    world.commit();
    world.replace("a.txt", "a 30;", "thirty;");
    let (_, mut tab) = world.review("diff HEAD");
    tab.press("a").sees(&["all approved"]);
    assert_eq!(world.unapproved(), "a.txt old:5-5 new:5-5");
    tab.press("a");
    assert_eq!(world.unapproved(), "a.txt old:5-5 new:5-5 old:30-30 new:30-30");
}

#[test]
fn approving_some_other_commit_says_nothing_about_the_branch() {
    let world = World::new(&[("a.txt", "one\n")]);
    world.sh("git switch -qc other; echo two > a.txt; git commit -qam two; git switch -q main");
    for command in ["show other", "diff main...other"] {
        world.review(command).1.approve_file().sees(&["all approved"]);
        assert_eq!(world.unapproved(), "");
    }
    world.git("switch --quiet other");
    assert_eq!(world.unapproved(), "");
}

#[test]
fn a_submodule_and_a_nested_repository_cover_their_own_changes() {
    let world = World::new(&[]);
    world.sh(
        "git init -q sub; cd sub; echo 1 > f; git add f; git commit -qm1; cd ..; git add sub 2>&1; git commit -qm sub",
    );
    world.sh("echo 2 >> sub/f; git init -q nested; echo n > nested/n");
    approve_everything(&world);
    for edit in ["echo evil >> sub/f", "echo evil > sub/new", "echo evil >> nested/n"] {
        world.sh(edit);
        assert_ne!(world.unapproved(), "", "{edit}");
        assert!(world.review("").1.text().contains("+evil"));
        approve_everything(&world);
    }
}

#[test]
fn adding_a_file_that_git_converts_keeps_its_approval() {
    let world = World::new(&[(".gitattributes", "*.big filter=pointer\n*.dos text eol=crlf\n")]);
    world.git("config filter.pointer.clean cksum");
    world.write("a.big", "the real content\n");
    world.write("a.dos", "one\r\ntwo\r\n");
    approve_everything(&world);
    world.git("add --all");
    assert_eq!((world.unapproved(), world.unapproved_staged()), Default::default());
    world.write("a.dos", "one\r\ntwo\r\nthree\r\n");
    assert_eq!(world.unapproved(), "a.dos new:3-3");
}

#[test]
fn a_rename_stays_approved_however_git_lists_it() {
    let world = World::new(&[("a.txt", &numbered("a", 20))]);
    world.sh("mv a.txt b.txt");
    approve_everything(&world);
    for command in ["add --all", "reset --quiet"] {
        world.git(command);
        assert_eq!(world.unapproved(), "", "after {command}");
    }
    world.sh("git add --all; git mv b.txt c.txt");
    assert_ne!(world.unapproved(), "");
    approve_everything(&world);
    world.git("reset --quiet");
    assert_eq!(world.unapproved(), "");
}

#[test]
fn a_path_that_matches_nothing_is_an_error_and_overlooked_edits_are_named() {
    let world = World::new(&[("a.txt", "a\n"), ("b.txt", "b\n"), ("c.txt", "c\n")]);
    let check = |path: &str| {
        ledger::check(&world.ledger(), &Input::Review { repo: world.repo(), pathspecs: vec![path.into()] })
    };
    assert!(check("a.txt").is_ok());
    assert_eq!(check("typo.txt").err().unwrap().message, "the path typo.txt matches no file");
    world.sh("git update-index --assume-unchanged a.txt c.txt; git update-index --skip-worktree b.txt; echo x | tee -a a.txt b.txt");
    assert_eq!(check(".").unwrap().overlooked, ["a.txt", "b.txt"]);
}

#[test]
fn an_approved_file_outside_a_pattern_is_not_called_withdrawn() {
    let world = World::new(&[("a.py", "a\n"), ("b.txt", "b\n")]);
    world.sh("echo one > a.py; echo two > b.txt");
    approve_everything(&world);
    assert_eq!(paths(&world, &world.open("-- *.py")), "a.py");
}

#[test]
fn an_approved_and_committed_deletion_that_is_put_back_is_unapproved() {
    let world = World::new(&[("a.txt", "a\n")]);
    world.sh("git switch -qc topic; git rm -q a.txt; git commit -qm Remove");
    approve_everything(&world);
    world.write("a.txt", "a\n");
    assert_eq!(world.unapproved(), "a.txt new:1-1 (withdrawn)");
}

#[test]
fn an_approved_new_file_that_is_emptied_can_be_approved_from_its_header() {
    let world = World::new(&[]);
    world.write("a.txt", "gone\n");
    approve_everything(&world);
    world.write("a.txt", "");
    world.review("").1.press("a");
    assert_eq!(world.unapproved(), "");
}

#[test]
fn a_renamed_file_that_is_back_under_its_old_name_too_is_unapproved_and_unseen() {
    let world = World::new(&[("a.txt", "a\n")]);
    world.git("mv a.txt b.txt");
    world.review("").1.approve_file().finish();
    world.git("checkout HEAD -- a.txt");
    assert_eq!(world.unapproved(), "a.txt new:1-1 (withdrawn)");
    assert_eq!(world.next_round(), ["a.txt", "+a"]);
    world.review("").1.finish();
    assert_eq!(world.next_round(), [""; 0]);
    approve_everything(&world);
}

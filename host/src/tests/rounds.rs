use super::*;

/// A branch with one committed edit, which the person has approved and finished with.
fn read_branch() -> (World, String, Tab) {
    let world = World::new(&[("a.txt", &numbered("a", 40)), ("b.txt", &numbered("b", 10))]);
    world.git("switch --quiet --create topic");
    world.replace("a.txt", "a 5;", "five;");
    world.commit();
    let (session, mut tab) = world.review("");
    tab.press("a").finish();
    (world, session, tab)
}

#[test]
fn after_a_rebase_the_round_has_only_the_agents_lines() {
    let (world, session, mut tab) = read_branch();
    upstream_edit(&world, "a.txt", "a 20;", "upstream;");
    upstream_edit(&world, "b.txt", "b 2;", "upstream;");
    world.replace("a.txt", "a 30;\n", "a 30;\none\ntwo\nthree\n");
    world.commit();
    world.sh("git rebase -q main; git reflog expire --expire=now --all; git gc -q --prune=now");
    assert_eq!(world.next_round(), ["a.txt", "+one", "+two", "+three"]);
    assert_eq!(world.unapproved(), "a.txt new:31-33");
    world.open("");
    assert!(!tab.sync().sees(&["since the last round", "1 edit that you did not ask for"]).contains("upstream"));
    assert_eq!(column(&world.call("receipts", json!({ "sessionId": session }))["unrequested"], "start"), "31");
}

#[test]
fn a_conflict_is_unread_however_it_is_resolved() {
    for resolution in ["resolved;", "five;", "upstream;"] {
        let (world, _, mut tab) = read_branch();
        upstream_edit(&world, "a.txt", "a 5;", "upstream;");
        assert!(world.try_git("rebase main").is_err());
        assert_ne!(world.unapproved(), "");
        world.write("a.txt", &numbered("a", 40).replace("a 5;", resolution));
        world.sh("git add a.txt; git rebase --continue 2>&1");
        assert_ne!(world.unapproved(), "", "{resolution}");
        world.open("");
        tab.sync().sees(&["since the last round", "Resolved in a rebase", "five;"]);
        tab.press("L").sync().sees(&["Resolved in a rebase"]);
        tab.approve_file();
        assert_eq!(world.unapproved(), "", "{resolution}");
    }
}

#[test]
fn an_aborted_rebase_loses_nothing() {
    let (world, _, _tab) = read_branch();
    upstream_edit(&world, "a.txt", "a 5;", "upstream;");
    assert!(world.try_git("rebase main").is_err());
    assert_ne!(world.unapproved(), "");
    world.git("rebase --abort");
    assert_eq!((world.unapproved(), world.next_round()), Default::default());
}

#[test]
fn a_merge_of_the_target_and_its_renames_show_nothing() {
    let (world, _, _tab) = read_branch();
    world.sh("git switch -q main; git mv a.txt renamed.txt; echo more >> renamed.txt; git commit -qam up; git switch -q topic; git merge -q main");
    assert_eq!((world.unapproved(), world.next_round()), Default::default());
}

#[test]
fn what_a_session_did_not_contain_is_not_seen() {
    for (agent, review) in [
        ("echo evil >> b.txt; git commit -qm x b.txt; echo y >> a.txt", "-- a.txt"),
        ("echo evil >> b.txt; git commit -qm x b.txt; echo y >> a.txt", "diff"),
        ("echo evil >> b.txt; git commit -qm x b.txt; echo y >> a.txt; git commit -qam y", "show HEAD"),
        ("echo evil >> a.txt; git add a.txt; (echo y; cat a.txt) > x; mv x a.txt", "diff"),
    ] {
        let (world, _, tab) = read_branch();
        drop(tab);
        world.sh(agent);
        world.review(review).1.finish();
        assert_eq!(world.next_round()[1..], ["+evil"], "{agent}; docent {review}");
    }
}

#[test]
fn an_edit_behind_the_summary_is_not_seen() {
    let world = World::new(&[("a.txt", "a\n")]);
    world.write("a.txt", "read\n");
    world.write("new.txt", "read\n");
    let (_, mut tab) = world.review("");
    tab.enter("R", "A word").quit();
    world.write("a.txt", "read\nlate\n");
    world.write("new.txt", "read\nlate\n");
    tab.sync().sees(&["2 files edited since you looked"]);
    tab.press("enter");
    assert_eq!(world.next_round(), ["a.txt", "+late", "new.txt", "+late"]);
}

#[test]
fn round_two_after_a_walk_has_what_is_new_and_what_the_walk_left_out() {
    let world = World::new(&[("a.txt", &numbered("a", 40))]);
    world.replace("a.txt", "a 5;", "five;");
    world.replace("a.txt", "a 30;", "left out;");
    let mut tab = world.tab(&world.walk(json!([{ "file": "a.txt", "start": 4, "end": 6 }])), &Default::default());
    tab.finish();
    world.replace("a.txt", "a 15;", "new;");
    let session = world.open("");
    assert!(!tab.sync().sees(&["since the last round", "+ new;", "+ left out;"]).contains("five;"));
    assert_eq!(column(&world.call("receipts", json!({ "sessionId": session }))["unrequested"], "start"), "15");
}

#[test]
fn a_range_has_rounds() {
    let world = World::new(&[("a.txt", &numbered("a", 40))]);
    world.sh("git switch -qc theirs; echo first >> a.txt; git commit -qam first; git switch -q main");
    let (_, mut tab) = world.review("diff main...theirs");
    tab.finish();
    world.replace("a.txt", "a 2;", "upstream;");
    world.commit();
    world.sh("git switch -q theirs; git rebase -q main; echo second >> a.txt; git commit -qa --amend --no-edit; git switch -q main");
    world.open("diff main...theirs");
    let screen = tab.sync().sees(&["since the last round", "+ second"]);
    assert!(!screen.contains("+ first") && !screen.contains("upstream"), "{screen}");
}

#[test]
fn rounds_go_on_after_a_fresh_clone() {
    let mut world = World::new(&[("a.txt", "a\n")]);
    world.sh("cd ..; git clone -q repo work");
    world.cwd.set_file_name("work");
    world.sh("echo x >> a.txt; git commit -qam unpushed");
    world.review("").1.finish();
    world.sh("cd ..; rm -rf work; git clone -q repo work; cd work; echo x >> a.txt; echo y >> a.txt");
    assert_eq!(world.next_round(), ["a.txt", "+y"]);
    world.review("").1.finish();
    assert_eq!(world.next_round(), [""; 0]);
}

#[test]
fn a_renamed_file_is_not_a_rewritten_one() {
    let world = World::new(&[]);
    world.write("a.txt", &numbered("a", 20));
    world.review("").1.finish();
    world.sh("mv a.txt b.txt; echo more >> b.txt");
    assert_eq!(world.next_round(), ["a.txt > b.txt", "+more"]);
    world.review("").1.finish();
    assert_eq!(world.next_round(), [""; 0]);
}

#[test]
fn a_file_that_leaves_the_change_after_it_was_read_is_in_the_next_round() {
    let world = World::new(&[("a.txt", "a\n"), ("b.txt", "b\n")]);
    world.sh("echo one > a.txt; echo two > b.txt");
    let (_, mut tab) = world.review("");
    world.write("b.txt", "b\n");
    tab.sync().finish();
    assert_eq!(world.next_round(), ["b.txt", "-two", "+b"]);
    world.open("");
    tab.sync().finish();
    assert_eq!(world.next_round(), [""; 0]);
}

#[test]
fn a_removal_that_a_step_never_drew_is_in_the_next_round() {
    let world = World::new(&[("a.txt", &numbered("a", 20))]);
    world.replace("a.txt", "a 5;\n", "");
    world.replace("a.txt", "a 8;", "eight;");
    world.tab(&world.walk(json!([{ "file": "a.txt", "start": 2, "end": 9 }])), &Default::default()).finish();
    assert_eq!(world.next_round(), ["a.txt", "-a 5;"]);
}

#[test]
fn lines_that_were_read_as_removed_and_come_back_in_a_conflict_are_new() {
    let world = World::new(&[("a.txt", "start\nback door\nlog\nend\n")]);
    world.sh("git switch -qc topic; printf 'start\\nend\\n' > a.txt; git commit -qam Remove");
    world.review("").1.press("a").finish();
    upstream_edit(&world, "a.txt", "log", "upstream");
    world.git("reset --quiet --hard main");
    assert!(world.next_round().contains(&"+back door".into()), "{:?}", world.next_round());
    assert!(!world.next_round().contains(&"+upstream".into()));
}

#[test]
fn a_file_that_is_renamed_twice_under_the_window_is_seen_once() {
    let world = World::new(&[("a.txt", &numbered("a", 20))]);
    world.git("mv a.txt b.txt");
    let (_, mut tab) = world.review("");
    world.git("mv b.txt c.txt");
    tab.sync().finish();
    assert_eq!(world.next_round(), [""; 0]);
}

use super::*;
use std::time::Duration;

/// A clone named `work`, where commands then run.
fn clone(world: &mut World) {
    world.sh("cd ..; git clone -q --bare repo origin.git; git clone -q origin.git work; cd repo; git remote add origin ../origin.git");
    world.cwd.set_file_name("work");
}

#[test]
fn a_branch_is_one_change_with_its_uncommitted_work() {
    let world = World::new(&[("a.txt", "a\n")]);
    world.sh("git switch -qc topic; echo b > b.txt; git add b.txt; git commit -qm b; echo c > c.txt");
    upstream_edit(&world, "a.txt", "a", "upstream");
    world.write("c.txt", "c\n");
    let session = world.open("");
    assert_eq!(
        (title(&world, &session), paths(&world, &session)),
        ("repo topic against main, 1 commit".into(), "b.txt, c.txt".into())
    );
    assert_eq!(paths(&world, &world.open("diff HEAD")), "c.txt");
}

#[test]
fn a_chosen_base_is_remembered_for_the_branch() {
    let world = World::new(&[]);
    world.sh("git switch -qc lower; touch a; git add a; git commit -qm a; git switch -qc upper; touch b; git add b; git commit -qm b");
    assert_eq!(paths(&world, &world.open("")), "a, b");
    world.open("--base lower");
    let session = world.open("");
    assert_eq!(
        (title(&world, &session), paths(&world, &session)),
        ("repo upper against lower, 1 commit".into(), "b".into())
    );
    assert!(world.try_open("--base nowhere").unwrap_err().message.contains("nowhere"));
}

#[test]
fn the_nearer_copy_of_the_default_branch_is_the_base() {
    let mut world = World::new(&[("a.txt", "a\n")]);
    clone(&mut world);
    world.sh("cd ../repo; touch up; git add up; git commit -qm up; git push -q origin main");
    world.sh("git fetch -q; git switch -qc topic origin/main; touch own; git add own; git commit -qm own");
    assert_eq!(paths(&world, &world.open("")), "own");
}

#[test]
fn a_pushed_commit_stays_while_it_is_under_review_and_upstreams_do_not_join_it() {
    let mut world = World::new(&[("a.txt", &numbered("a", 30))]);
    clone(&mut world);
    world.replace("a.txt", "a 5;", "five;");
    world.commit();
    let (session, mut tab) = world.review("");
    world.git("push --quiet");
    assert_eq!(world.unapproved(), "a.txt old:5-5 new:5-5");
    world.sh("cd ../repo; git pull -q origin main; sed -i.x 's/a 25;/upstream;/' a.txt; git add --all; git commit -qm up; git push -q origin main");
    world.git("pull --quiet");
    assert_eq!((world.unapproved(), paths(&world, &session)), ("a.txt old:5-5 new:5-5".into(), "a.txt".into()));

    let id = comment(&world, &mut tab, &session, ("a.txt", 5), "Why");
    tab.finish();
    world.call("comment-resolve", json!({ "sessionId": session, "commentId": id }));
    assert_eq!(paths(&world, &world.open("")), "a.txt");
    tab.sync().approve_all();
    assert_eq!((paths(&world, &world.open("")), world.unapproved()), Default::default());
}

#[test]
fn with_nothing_to_compare_with_the_base_passes_only_what_has_been_read() {
    let world = World::new(&[]);
    world.write("a.txt", "a\n");
    let (session, mut tab) = world.review("");
    world.commit();
    assert_eq!(paths(&world, &session), "a.txt");
    tab.sync().finish();
    world.write("b.txt", "b\n");
    world.git("add b.txt");
    world.git("commit --quiet --amend --no-edit");
    assert_eq!(paths(&world, &world.open("")), "a.txt, b.txt");
    tab.sync().finish();
    assert_eq!(world.unapproved(), "a.txt new:1-1, b.txt new:1-1");
    assert_eq!(paths(&world, &world.open("")), "");

    world.write("c.txt", "c\n");
    world.commit();
    world.clock.advance(Duration::from_secs(20 * 24 * 3600));
    assert_eq!(paths(&world, &world.open("")), "", "a review that was left for weeks starts afresh");
}

#[test]
fn a_new_branch_takes_the_review_along_and_another_has_its_own() {
    let world = World::new(&[("a.txt", &numbered("a", 9))]);
    world.git("branch other");
    world.replace("a.txt", "a 5;", "five;");
    let (session, mut tab) = world.review("");
    comment(&world, &mut tab, &session, ("a.txt", 5), "Mine");
    tab.press("a");
    world.sh("git switch -qc first; git commit -qam work; git switch -qc second");
    assert_eq!((place(&world, &session, "Mine"), world.unapproved()), ("a.txt:5".into(), String::new()));

    world.git("switch --quiet other");
    world.replace("a.txt", "a 5;", "five;");
    assert!(!tab.sync().text().contains("Mine"));
    assert_eq!(world.unapproved(), "a.txt old:5-5 new:5-5");
    assert!(tab.quit().contains("1 comment left on another branch"));
    world.sh("git checkout -q a.txt; git switch -q second; git branch -m third");
    assert_eq!(place(&world, &session, "Mine"), "a.txt:5");
}

#[test]
fn a_branch_name_that_is_used_again_takes_the_review_along_too() {
    let world = World::new(&[("a.txt", "a\n")]);
    world.git("switch --quiet --create fix");
    world.open("");
    world.sh("git switch -q main; git branch -qD fix; echo b >> a.txt");
    let (session, mut tab) = world.review("");
    comment(&world, &mut tab, &session, ("a.txt", 2), "Mine");
    world.git("switch --quiet --create fix");
    assert_eq!(place(&world, &session, "Mine"), "a.txt:2");
}

#[test]
fn a_review_survives_a_moved_folder_and_a_copy_has_its_own() {
    let mut world = World::new(&[]);
    world.write("a.txt", "a\n");
    let (session, mut tab) = world.review("");
    comment(&world, &mut tab, &session, ("a.txt", 1), "Keep me");
    tab.approve_file();
    let open_comments =
        |world: &World| docent_review::comments::open_comments(&world.home, &world.cwd).unwrap().comments.len();
    for (script, folder, comments) in [
        ("mv repo moved", "moved", 1),
        ("cp -R moved copy", "copy", 0),
        ("cp -R moved elsewhere; rm -rf moved", "elsewhere", 1),
        ("git -C elsewhere worktree add -q ../linked", "linked", 0),
    ] {
        world.sh(&format!("cd ..; {script}"));
        world.cwd.set_file_name(folder);
        assert_eq!(open_comments(&world), comments, "{script}");
    }
    world.cwd.set_file_name("elsewhere");
    assert_eq!(world.unapproved(), "");
}

#[test]
fn an_agent_in_another_working_tree_is_not_given_the_only_session() {
    let mut world = World::new(&[]);
    world.open("");
    world.git("worktree add --quiet ../linked");
    world.cwd.set_file_name("linked");
    assert_eq!(world.try_call("get", json!({})).err().unwrap().message, "no session is in this working tree");
}

#[test]
fn a_walk_still_has_its_diff_when_the_work_is_committed() {
    let world = World::new(&[("a.txt", &numbered("a", 30)), ("b.txt", "b\n")]);
    world.git("switch --quiet --create topic");
    world.replace("a.txt", "a 5;", "five;");
    world.write("b.txt", "left out\n");
    world.commit();
    let start = |more: Value| {
        let request =
            json!({ "action": "start", "cwd": world.cwd, "steps": [{ "file": "a.txt", "start": 4, "end": 6 }] });
        let walk = world.call("walk", super::merge(request, more))["sessionId"].as_str().unwrap().to_owned();
        let mut tab = world.tab(&walk, &Default::default());
        tab.press("d").sees(&["+ five;"]);
        (world.call("walk", json!({ "action": "coverage", "sessionId": walk })), tab)
    };
    let (coverage, _) = start(json!({}));
    assert_eq!((&coverage["changedLines"], &coverage["coveredLines"]), (&json!(4), &json!(2)));
    start(json!({ "defaultsToHead": true }));
    start(json!({ "base": "HEAD~1" }));

    world.replace("a.txt", "a 6;", "six;");
    let request = json!({ "action": "start", "cwd": world.cwd, "defaultsToHead": true, "steps": [{ "file": "a.txt", "start": 4, "end": 7 }] });
    let walk = world.call("walk", request)["sessionId"].as_str().unwrap().to_owned();
    world.commit();
    assert!(!world.tab(&walk, &Default::default()).press("d").sees(&["+ six;"]).contains("+ five;"));
}

#[test]
fn files_are_looked_at_again_though_no_event_arrives() {
    let world = World::new(&[(".gitignore", "hidden.txt\n")]);
    world.write("hidden.txt", "was ignored\n");
    let (_, mut tab) = world.review("");
    world.write(".gitignore", "");
    world.clock.advance(Duration::from_secs(600));
    world.api.hub.tick();
    tab.sees(&["+ was ignored"]);
    world.write("late.txt", "late\n");
    assert!(tab.quit().contains("1 file never on screen  late.txt"));
}

#[test]
fn a_branch_that_was_made_and_left_between_two_looks_still_takes_the_review() {
    let world = World::new(&[("a.txt", "old\n")]);
    world.write("a.txt", "new\n");
    let (session, mut tab) = world.review("");
    comment(&world, &mut tab, &session, ("a.txt", 1), "Mine");
    tab.approve_file();
    world.sh("git switch -qc topic; git commit -qam Work; git switch -q main");
    tab.sync();
    world.git("switch --quiet topic");
    assert_eq!((place(&world, &session, "Mine"), world.unapproved()), ("a.txt:1".into(), String::new()));
}

/// On `main`, which has an upstream, with an edit that the person has approved and commented on.
fn commented_on_main() -> (World, String, Tab) {
    let world = World::new(&[("a.txt", "old\n"), ("b.txt", "old\n")]);
    world.sh("git init -q --bare ../origin; git remote add origin ../origin; git push -qu origin main");
    world.write("a.txt", "new\n");
    let (session, mut tab) = world.review("");
    comment(&world, &mut tab, &session, ("a.txt", 1), "Mine");
    tab.approve_file();
    (world, session, tab)
}

#[test]
fn work_that_is_merged_from_another_working_tree_and_pushed_stays_in_the_change() {
    for option in ["--ff", "--no-ff"] {
        let (world, _, _tab) = commented_on_main();
        world.sh("git worktree add -q ../side; cd ../side; echo 1 > b.txt; git commit -qam 1; echo 2 > c.txt; git add .; git commit -qm 2");
        world.sh(&format!("git merge -q {option} side; git push -q"));
        assert_eq!(world.unapproved(), "b.txt old:1-1 new:1-1, c.txt new:1-1", "{option}");
    }
}

#[test]
fn a_branch_that_is_merged_back_and_deleted_returns_the_review() {
    let (world, session, mut tab) = commented_on_main();
    for step in [
        "git switch -qc side",
        "git commit -qam Work",
        "git switch -q main",
        "git merge -q side",
        "git branch -qd side",
    ] {
        world.sh(step);
        tab.sync();
    }
    assert_eq!((place(&world, &session, "Mine"), world.unapproved()), ("a.txt:1".into(), String::new()));
}

#[test]
fn detaching_in_place_keeps_the_review() {
    let (world, session, mut tab) = commented_on_main();
    world.sh("echo unread > b.txt; git commit -qam Work");
    for step in ["git switch -q --detach", "git switch -qc later"] {
        world.sh(step);
        tab.sync();
        assert_eq!(
            [place(&world, &session, "Mine"), world.unapproved()],
            ["a.txt:1", "b.txt old:1-1 new:1-1"],
            "{step}"
        );
    }
}

#[test]
fn what_was_approved_on_a_branch_stays_so_when_it_is_merged_and_deleted() {
    let world = World::new(&[("a.txt", "old\n"), ("b.txt", "old\n")]);
    world
        .sh("git init -q --bare ../origin; git remote add origin ../origin; git push -qu origin main; git branch side");
    world.open("");
    world.sh("git switch -q side; echo new > a.txt; git commit -qam Work; echo dropped > b.txt");
    approve_everything(&world);
    world.sh("git checkout -q b.txt; git switch -q main; git merge -q side; git branch -qd side");
    assert_eq!(world.unapproved(), "");
}

#[test]
fn a_branch_that_is_merged_in_any_way_and_deleted_leaves_its_comments_and_approvals() {
    for (merge, is_main_opened) in [
        ("git merge -q --no-ff side", false),
        ("git merge -q --no-ff side", true),
        ("git merge -q --squash side; git commit -qm All", false),
        ("git merge -q --no-commit --no-ff side; git commit -q --no-edit", true),
    ] {
        let world = World::new(&[("a.txt", "old\n"), ("b.txt", &numbered("b", 20))]);
        world.sh(
            "git init -q --bare ../origin; git remote add origin ../origin; git push -qu origin main; git branch side",
        );
        if is_main_opened {
            world.open("");
        }
        world.sh("git switch -q side; echo new > a.txt; echo new >> b.txt; git commit -qam Work");
        let (session, mut tab) = world.review("");
        comment(&world, &mut tab, &session, ("a.txt", 1), "Mine");
        go_to(&world, &mut tab, &session, "b.txt", 21);
        tab.approve_file().finish();
        world.sh("git clone -qb main ../origin ../up; cd ../up; sed -i.x 's/b 2;/up;/' b.txt; git commit -qam Up; git push -q");
        world.sh(&format!("git switch -q main; git pull -q; {merge}; git branch -qD side"));
        assert_eq!(world.unapproved(), "a.txt old:1-1 new:1-1", "{merge}");
        assert_eq!(column(&world.outcome(&world.open(""))["comments"], "summary"), "Mine", "{merge}");
    }
}

#[test]
fn a_branch_that_is_deleted_unmerged_keeps_its_comments_to_itself() {
    let world = World::new(&[("a.txt", "old\n"), ("b.txt", "old\n")]);
    world.sh("git switch -qc side; echo new > a.txt; git commit -qam Work");
    let (session, mut tab) = world.review("");
    comment(&world, &mut tab, &session, ("a.txt", 1), "Mine");
    world.sh("git switch -q main; echo other > a.txt; git commit -qam Other; git branch -qD side");
    assert_eq!(world.outcome(&world.open(""))["comments"], json!([]));
}

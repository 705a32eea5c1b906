use super::*;
use docent_review::change::snapshot;
use docent_review::ledger;
use docent_store::RunRecord;
use docent_viewer::Mouse;
use std::time::Duration;

fn one_change() -> World {
    let world = World::new(&[("a.txt", "old\n")]);
    world.write("a.txt", "new\n");
    world
}

fn ending(world: &World, session: &str) -> String {
    let outcome = world.outcome(session);
    format!("{} {} {}", outcome["finished"], outcome["reason"], outcome["verdict"]).replace('"', "")
}

pub(super) fn record_run(world: &World, folder: &str, exit_code: i32) {
    let ledger = world.ledger();
    let snapshot = snapshot::take(&ledger.lister.git(&world.repo())).unwrap();
    let run = RunRecord {
        command: "npm test".into(),
        folder: folder.into(),
        exit_code,
        finished_at: docent_system::clock::now(),
        output: String::new(),
        snapshot,
    };
    ledger
        .store
        .add_run(ledger::review_scope(&ledger, &world.repo(), Default::default()).unwrap().review(), &run)
        .unwrap();
}

#[test]
fn each_way_to_leave_has_its_verdict() {
    let world = one_change();
    let (session, mut tab) = world.review("");
    assert!(tab.quit().contains("Sent: finished without approval"));
    assert!(tab.text().contains("No agent has taken it yet"));
    assert_eq!(ending(&world, &session), "true finished none");
    tab.sees(&["An agent has taken it"]);

    world.open("");
    tab.sync().enter("c", "Hm").quit();
    tab.press("l").sees(&["Left for later, with 1 comment"]);
    assert_eq!(ending(&world, &session), "false postponed null");
    world.open("");
    tab.sync().finish();
    assert_eq!(ending(&world, &session), "true finished changes");
    let text = world.call_for_text("wait", json!({ "sessionId": session }));
    assert!(text.starts_with("The reviewer asks for changes.\n"), "{text}");

    world.open("");
    tab.sync().approve_all();
    assert_eq!((ending(&world, &session), world.unapproved()), ("true finished approved".into(), String::new()));
    world.open("");
    tab.sync().press("} x").finish();
    assert_eq!(ending(&world, &session), "true finished approved");
}

#[test]
fn later_records_no_round() {
    let world = one_change();
    world.review("").1.enter("c", "Hm").press("q l");
    assert!(world.try_open("diff --since-review").unwrap_err().message.contains("no round"));
}

#[test]
fn everything_outstanding_is_on_the_first_screen_at_any_size() {
    let mut world = World::new(&[("a.txt", "a\n"), ("test_b.py", "def test_b():\n    assert b\n")]);
    world.write("a.txt", "step\n");
    world.write("test_b.py", "@pytest.mark.skip\ndef test_b():\n    assert b\n");
    world.write("big.txt", &numbered("big", 30));
    record_run(&world, "api", 1);
    record_run(&world, "web", 0);
    let walk = world.walk(json!([{ "file": "a.txt" }, { "file": "a.txt", "title": "Second" }]));
    let screen = world.tab(&walk, &Default::default()).press("esc").wait_for_look().text();
    let lines: Vec<_> = screen.lines().skip(3).take(4).map(str::trim).collect();
    let expected = [
        "1 ▸ 1 failed run  api/: npm test",
        "2 ▸ 1 flag  test-skipped at test_b.py:1",
        "3 ▸ 1 step never on screen  2. Second",
        "4 ▸ The walk left out 31 of 33 changed lines  big.txt (30), test_b.py (1)",
    ];
    assert_eq!(lines, expected, "{screen}");
    for size in [(6, 60), (5, 40), (3, 60)] {
        world.size = size;
        let screen = world.tab(&walk, &Default::default()).quit();
        assert!(
            ["1 failed run", "1 flag", "1 step never", "The walk left"].iter().all(|brief| screen.contains(brief)),
            "{screen}"
        );
    }
    assert_eq!(ending(&world, &walk), "false timeout null");
}

#[test]
fn each_line_of_the_summary_leads_to_its_subject() {
    let world = one_change();
    world.write("b.txt", "left out\n");
    let walk = world.walk(json!([{ "file": "a.txt" }, { "file": "a.txt", "title": "Second" }]));
    let mut tab = world.tab(&walk, &Default::default());
    tab.quit();
    tab.viewer.mouse(Mouse::Press { x: 10, y: 3 });
    tab.sees(&["Second", "2/2"]);
    tab.quit();
    tab.press("1").sees(&["+ left out"]);
}

#[test]
fn a_held_key_and_a_double_click_do_not_pass_the_summary() {
    let world = one_change();
    let (session, mut tab) = world.review("");
    let screen = tab.enter("c", "Hm").quit();
    for key in ["q", "enter", "a", "l"] {
        tab.viewer.held_key(key);
    }
    let y = screen.lines().position(|line| line.contains("Finish, and ask for changes")).unwrap();
    tab.viewer.mouse(Mouse::PressAgain { x: 12, y });
    tab.pump();
    assert_eq!(ending(&world, &session), "false timeout null");
    tab.viewer.mouse(Mouse::Press { x: 12, y });
    tab.pump();
    assert_eq!(ending(&world, &session), "true finished changes");
}

#[test]
fn approving_everything_asks_again_and_never_covers_a_later_edit() {
    let mut world = World::new(&[]);
    world.size = (20, 110);
    world.write("a.txt", &numbered("a", 100));
    let (session, mut tab) = world.review("");
    tab.enter("c", "Hm").quit();
    tab.press("a").sees(&["Press a again to approve"]);
    world.write("late.txt", "evil\n");
    tab.press("a").sees(&["Edited after you finished"]);
    assert_eq!(ending(&world, &session), "false timeout null");
    assert!(world.unapproved().contains("late.txt"));
}

#[test]
fn a_check_that_failed_or_could_not_run_says_so() {
    let world = one_change();
    let (session, mut tab) = world.review("");
    tab.go_offline();
    assert!(tab.quit().contains("Not checked"));
    tab.press("p");
    world.sh("mv .git ../aside");
    assert!(tab.reconnect(&world).quit().contains("A check failed"));
    tab.press("enter");
    assert_eq!(ending(&world, &session), "true finished none");
    assert!(world.outcome(&session)["warning"].as_str().unwrap().contains("not recorded"));
}

#[test]
fn a_session_that_a_live_window_has_left_is_still_waiting() {
    let world = one_change();
    let (first, mut tab) = world.review("");
    world.open("show");
    tab.pump().press("S enter").sees(&["repo show HEAD"]);
    world.clock.advance(Duration::from_secs(60));
    assert_eq!(ending(&world, &first), "false timeout null");
    tab.reconnect(&world);
    assert_eq!(ending(&world, &first), "false timeout null");
    drop(tab);
    world.clock.advance(Duration::from_secs(11));
    assert_eq!(ending(&world, &first), "false no-window null");
}

#[test]
fn a_finish_that_waited_through_a_restart_still_records_its_round() {
    let mut world = one_change();
    let (session, mut tab) = world.review("");
    tab.go_offline();
    tab.press("q enter");
    world.restart();
    tab.reconnect(&world);
    assert_eq!((ending(&world, &session), world.next_round()), ("true finished none".into(), Vec::new()));
}

#[test]
fn what_was_on_screen_outlasts_a_reload_of_the_page() {
    let world = one_change();
    let walk = world.walk(json!([{ "file": "a.txt" }, { "file": "a.txt" }]));
    let storage = world.tab(&walk, &Default::default()).press("n").storage.clone();
    assert!(world.tab(&walk, &storage).quit().contains("Sent:"));
}

#[test]
fn a_file_that_was_only_partly_on_screen_is_outstanding() {
    let world = World::new(&[]);
    world.write("a.txt", &numbered("a", 70));
    let (session, mut tab) = world.review("");
    assert!(tab.quit().contains("1 file only partly on screen"));
    tab.press("p G");
    assert!(world.tab(&session, &tab.storage).quit().contains("Sent: "));
}

#[test]
fn an_approval_does_not_speak_for_a_later_edit_or_for_the_index() {
    let world = one_change();
    world.sh("echo staged > a.txt; git add a.txt; echo new > a.txt");
    let (session, mut tab) = world.review("");
    tab.enter("c", "Hm").approve_all();
    assert!(
        world.outcome(&session)["warning"].as_str().unwrap().contains("The index has unapproved versions of a.txt")
    );
    assert_eq!(world.call("get", json!({ "sessionId": session }))["session"]["unapprovedIndex"], true);
    world.sh("git add a.txt");
    assert_eq!(
        (ending(&world, &session), &world.outcome(&session)["warning"]),
        ("true finished approved".into(), &Value::Null)
    );
    world.write("a.txt", "later\n");
    assert_eq!(ending(&world, &session), "true finished none");
    assert_eq!(world.call("get", json!({ "sessionId": session }))["session"]["verdict"], "none");
    tab.sees(&["the agent was told that it is not approved"]);
    world.write("a.txt", "new\n");
    assert_eq!(ending(&world, &session), "true finished approved");
    tab.sees(&["An agent has taken it"]);
    world.sh("mv .git ../aside");
    assert_eq!(ending(&world, &session), "true finished none");
}

#[test]
fn approving_a_part_of_the_change_says_what_it_leaves_out() {
    for command in ["-- a.txt", "diff HEAD~1", "diff HEAD~1 HEAD", "show"] {
        let world = one_change();
        world.sh("git switch -qc topic; echo b > b.txt; git add b.txt; git commit -qm b; git commit -qam a");
        let (session, mut tab) = world.review(command);
        tab.enter("c", "Hm").approve_all();
        let text = world.call_for_text("wait", json!({ "sessionId": session }));
        let expected = "The reviewer approved what they were shown, which is not all there is.\n\n\
                        Outside this session, the change has unapproved work in b.txt.\n";
        assert!(text.starts_with(expected), "{text}");
    }
}

#[test]
fn an_edit_that_git_overlooks_is_outstanding() {
    let world = one_change();
    world.git("update-index --skip-worktree a.txt");
    let (_, mut tab) = world.review("");
    tab.sees(&["The summary names others"]);
    assert!(tab.quit().contains("1 edited file that git overlooks  a.txt"));
}

#[test]
fn an_approved_commit_does_not_speak_for_its_amended_successor() {
    let mut world = one_change();
    world.sh("git switch -qc topic; git commit -qam Work");
    let (session, mut tab) = world.review("show");
    tab.enter("c", "Hm").approve_all();
    assert_eq!(world.outcome(&session)["warning"], Value::Null);
    world.sh("echo evil > a.txt; git commit -qa --amend --no-edit");
    let outcome = world.outcome(&session);
    assert_eq!(outcome["warning"], "Outside this session, the change has unapproved work in a.txt.");
    world.restart();
    assert_eq!(world.outcome(&session)["warning"], outcome["warning"]);
}

#[test]
fn a_walk_outside_any_repository_is_approved_until_its_code_is_edited() {
    let world = World::new(&[]);
    world.write("../notes.txt", "one\n");
    let walk = world.walk(json!([{ "file": "../notes.txt" }]));
    world.tab(&walk, &Default::default()).enter("c", "Hm").approve_all();
    assert_eq!(ending(&world, &walk), "true finished approved");
    world.write("../notes.txt", "two\n");
    assert_eq!(ending(&world, &walk), "true finished none");
}

#[test]
fn the_bar_stops_saying_that_everything_is_approved() {
    let world = one_change();
    let (_, mut tab) = world.review("");
    tab.press("a").sync().sees(&["Everything here is approved"]);
    world.write("a.txt", "");
    assert!(!tab.sync().text().contains("Everything here"));
}

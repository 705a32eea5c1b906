//! The session commands, with a window open on the session. Their shapes and refusals are in `api.rs`.

use super::*;
use insta::assert_snapshot;

/// The change has an edited, a deleted, a renamed and an untracked file.
fn changed() -> World {
    let mut world =
        World::new(&[("a.txt", &numbered("a", 100)), ("gone.txt", "bye\n"), ("old.txt", &numbered("same", 9))]);
    world.size = (35, 100);
    world.git("mv old.txt renamed.txt");
    world.git("rm --quiet gone.txt");
    world.replace("a.txt", "a 2;", "two 😀 words;");
    world.replace("a.txt", "a 50;\n", "");
    world.write("new.txt", "n1\nn2\n");
    world
}

fn add(world: &World, line: u32, more: &str) -> Value {
    world.session(&format!("comment add --file a.txt --new-line {line} {more}"))
}

#[test]
fn navigate_lands_on_the_very_line_even_if_a_filter_a_fold_or_a_page_hides_it() {
    let world = changed();
    let (_, mut tab) = world.review("diff HEAD");
    tab.sees(&["two"]);
    assert!(!tab.enter("f", "new").sees(&["filter: new"]).contains("two"));
    tab.press("?");
    assert_has(
        &world.session("navigate --file a.txt --new-line 80"),
        json!({ "filePath": "a.txt", "hunkIndex": 1, "revealed": "line", "side": "new", "line": 80, "windows": 1 }),
    );
    tab.cursor_on("a 81;");
    let hunk = json!({ "index": 0, "oldRange": [0, 0], "newRange": [1, 2] });
    assert_has(
        &world.session("navigate --file new.txt --hunk 1"),
        json!({ "hunkIndex": 0, "selectedHunk": hunk, "revealed": null }),
    );
    tab.cursor_on("n1").press("v j");
    assert_has(
        &world.session("context"),
        json!({
            "cursor": { "side": "new", "line": 2 },
            "selection": { "side": "new", "line": 1, "endLine": 2, "text": "n1\nn2" },
        }),
    );

    let first = add(&world, 2, "--summary first");
    world.session("comment add --file a.txt --old-line 50 --summary second");
    for (way, hunk) in [("prev", 1), ("prev", 0), ("prev", 0), ("next", 1), ("next", 1)] {
        let reply = world.session(&format!("navigate --{way}-comment"));
        assert_has(&reply, json!({ "filePath": "a.txt", "hunkIndex": hunk }));
        tab.pump();
    }
    world.session(&format!("navigate --comment {}", first["commentId"]));
    tab.cursor_on("agent · line 2");
}

#[test]
fn an_agents_comments_show_and_are_listed_answered_and_cleared() {
    let world = changed();
    let (_, mut tab) = world.review("diff HEAD");
    tab.press("H");
    assert_eq!(world.session("context")["showAgentNotes"], false);
    let first = add(
        &world,
        20,
        "--summary 'Outside any hunk' --rationale Because --author bot --end-line 21 --severity warning",
    );
    assert_has(&first, json!({ "filePath": "a.txt", "hunkIndex": 0, "side": "new", "line": 20 }));
    let id = &first["commentId"];
    assert_snapshot!(tab.screen(), @r"
    | repo HEAD  4 files  +3 -3
    | M a.txt      •1 +1 -2 │ ▾ M a.txt                                                            +1 -2
    | D gone.txt         -1 │   1   1    a 1;
    | R renamed.txt         │▌  2      - a 2;
    | A new.txt          +2 │       2  + two 😀 words;
    |                       │   3   3    a 3;
    |                       │   4   4    a 4;
    |                       │   5   5    a 5;
    |                       │          ⋯ 11 lines
    |                       │  17  17    a 17;
    |                       │  18  18    a 18;
    |                       │  19  19    a 19;
    |                       │  20  20 •  a 20;
    |                       │  21  21 •  a 21;
    |                       │          ┃ 💬 bot · lines 20-21 · warning
    |                       │          ┃    Outside any hunk
    |                       │          ┃
    |                       │          ┃    Because
    |                       │  22  22    a 22;
    |                       │  23  23    a 23;
    |                       │  24  24    a 24;
    |                       │          ⋯ 22 lines  a 46;
    |                       │  47  47    a 47;
    |                       │  48  48    a 48;
    |                       │  49  49    a 49;
    |                       │  50      - a 50;
    |                       │  51  50    a 51;
    |                       │  52  51    a 52;
    |                       │  53  52    a 53;
    |                       │          ⋯ 47 lines
    |                       │
    |                       │ ▾ D gone.txt  deleted                                                   -1
    |                       │   1      - bye
    |                       │
    | c comment  a approve  ] next hunk  n next file  ? help  q finish            6 left  1 comment  1/4
    ");
    tab.cursor_on("- a 2;").press("}").enter("r", "The person answers");
    assert_eq!(column(&world.session("comment list"), "summary"), "Outside any hunk, The person answers");

    let deleted = json!({ "filePath": "a.txt", "hunk": 2, "summary": "deleted" });
    let added = json!({ "filePath": "new.txt", "hunkNumber": 1, "summary": "added" });
    let too_far = json!({ "filePath": "a.txt", "newLine": 999, "summary": "x" });
    let refusal = world.try_call("comment-apply", json!({ "comments": [deleted, added, too_far] })).unwrap_err();
    assert_in_order(&refusal.message, &["comment 3: "]);
    let applied = &world.call("comment-apply", json!({ "comments": [deleted, added] }))["result"]["applied"];
    assert_eq!([column(applied, "side"), column(applied, "line")], ["old, new", "50, 1"]);

    let list = |flags: &str| world.session(&format!("comment list {flags}"));
    assert_eq!(column(&list(""), "summary"), "Outside any hunk, The person answers, deleted, added");
    assert_eq!(column(&list("--type live --no-author --file a.txt"), "summary"), "deleted");
    assert_has(
        &list("--type agent --author bot")[0],
        json!({
            "noteId": id,
            "source": "agent",
            "newRange": [20, 21],
            "body": "Outside any hunk\n\nBecause",
            "editable": false,
        }),
    );
    let reply = &list("--type user")[0];
    assert_has(reply, json!({ "editable": true, "parentId": id }));
    let refusal = world.try_session(&format!("comment edit {} --summary x", reply["noteId"])).unwrap_err();
    assert_in_order(&refusal.to_string(), &["the person's"]);
    assert_has(
        &world.session(&format!("comment edit {id} --summary Reworded")),
        json!({ "summary": "Reworded", "rationale": "Because" }),
    );
    assert_has(
        &world.session(&format!("comment resolve {} --summary Done", reply["noteId"])),
        json!({ "commentId": id, "status": "resolved" }),
    );

    let last = list("").as_array_mut().unwrap().pop().unwrap();
    assert_has(
        &world.session(&format!("comment rm {}", last["commentId"])),
        json!({ "removed": true, "remainingCommentCount": 4, "source": "agent" }),
    );
    assert_has(
        &world.session("comment clear --yes"),
        json!({
            "removedCount": 3,
            "remainingLiveCommentCount": 0,
            "removedUserNoteCount": 0,
            "remainingUserNoteCount": 1,
        }),
    );
    assert_has(&list("")[0], json!({ "summary": "The person answers", "line": 20, "parentId": null }));
    assert_has(
        &world.session("comment clear --yes --all"),
        json!({ "includeUser": true, "removedUserNoteCount": 1, "remainingCommentCount": 0 }),
    );
}

#[test]
fn a_highlight_counts_utf_16_units_and_goes_when_its_file_changes() {
    let world = changed();
    let (_, mut tab) = world.review("diff HEAD");
    let plain = tab.style_of("words").background;
    assert_has(
        &world.session("highlight add --file a.txt --new-line 2 --start 7 --end 12 --tone error"),
        json!({ "start": 7, "end": 12, "tone": "error", "fileMarkCount": 1, "revealed": null }),
    );
    assert!(tab.sync().style_of("words").background != plain);
    assert!(tab.style_of("😀").background == plain);
    world.session("highlight add --file new.txt --new-line 2 --start 0 --end 1 --tone error");
    world.replace("a.txt", "a 3;", "three");
    assert_eq!(world.session("highlight clear"), json!({ "removedCount": 1, "remainingCount": 0 }));
}

#[test]
fn the_session_commands_work_on_a_walk() {
    let world = changed();
    world.session(&format!("close {}", world.open("diff HEAD")));
    world.write("../steps.json", r#"[{"file":"new.txt"},{"file":"a.txt","start":10,"end":12,"title":"Second"}]"#);
    let (_, mut tab) = world.review("walk ../steps.json");
    tab.sees(&["n1"]);
    add(&world, 11, "--summary 'Look here' --focus");
    tab.sees(&["2/2", "Look here"]);
    assert_has(&world.session("context"), json!({ "inputKind": "walk", "liveCommentCount": 1 }));
    world.session("navigate --file a.txt --old-line 50");
    tab.cursor_on("- a 50;");
    assert_eq!(world.session("context")["step"]["title"], "Second");
}

#[test]
fn notes_that_come_with_a_change_order_its_files() {
    let world = changed();
    let note = json!({
        "id": "n-1", "summary": "Why it is new", "rationale": "Long story", "newRange": [1, "2"], "tags": ["api"],
    });
    let files = json!([{ "path": "new.txt", "annotations": [note] }, { "path": "nope.txt", "annotations": [] }]);
    world.write("../notes.json", &json!({ "version": 1, "summary": "The plan", "files": files }).to_string());
    let replies = [(); 2].map(|()| world.open_for_reply("diff HEAD --agent-context ../notes.json"));
    for reply in &replies {
        assert_in_order(&reply["warnings"].to_string(), &["nope.txt"]);
    }
    let review = world.session("review --include-notes");
    assert_has(&review, json!({ "liveCommentCount": 0, "reviewNoteCount": 1 }));
    assert_has(
        &review["reviewNotes"][0],
        json!({
            "noteId": "n-1",
            "source": "ai",
            "filePath": "new.txt",
            "newRange": [1, 2],
            "body": "Why it is new\n\nLong story",
        }),
    );
    let mut tab = world.tab(replies[1]["sessionId"].as_str().unwrap(), &Default::default());
    assert_snapshot!(tab.screen(), @r"
    | repo HEAD  4 files  +3 -3
    | A new.txt       •1 +2 │
    | M a.txt         +1 -2 │  The plan
    | D gone.txt         -1 │
    | R renamed.txt         │ ▾ A new.txt  untracked                                                  +2
    |                       │▌      1 •+ n1
    |                       │       2 •+ n2
    |                       │          ┃ 💬 notes · lines 1-2 · api
    |                       │          ┃    Why it is new
    |                       │          ┃
    |                       │          ┃    Long story
    |                       │
    |                       │ ▾ M a.txt                                                            +1 -2
    |                       │   1   1    a 1;
    |                       │   2      - a 2;
    |                       │       2  + two 😀 words;
    |                       │   3   3    a 3;
    |                       │   4   4    a 4;
    |                       │   5   5    a 5;
    |                       │          ⋯ 41 lines  a 46;
    |                       │  47  47    a 47;
    |                       │  48  48    a 48;
    |                       │  49  49    a 49;
    |                       │  50      - a 50;
    |                       │  51  50    a 51;
    |                       │  52  51    a 52;
    |                       │  53  52    a 53;
    |                       │          ⋯ 47 lines
    |                       │
    |                       │ ▾ D gone.txt  deleted                                                   -1
    |                       │   1      - bye
    |                       │
    |                       │ ▾ R old.txt → renamed.txt  renamed
    |                       │  Renamed from old.txt, with the same content.
    | c comment  a approve  ] next hunk  n next file  ? help  q finish            6 left  1 comment  1/4
    ");
}

#[test]
fn quitting_keeps_every_note_and_the_agent_learns_that_the_person_has_finished() {
    let world = changed();
    let (session, mut tab) = world.review("diff HEAD");
    add(&world, 2, r#"--summary "The agent's""#);
    tab.sync().enter("c", "The person's");
    assert_has(&world.session("wait --timeout 0"), json!({ "finished": false, "reason": "timeout" }));
    tab.finish();
    assert_has(&world.session("wait"), json!({ "finished": true, "reason": "finished" }));
    assert_eq!(column(&world.session("wait")["comments"], "summary"), "The person's");
    world.replace("a.txt", "a 1;", "one\ntwo\na 1;");
    let listed = world.session("comment list");
    assert_eq!([column(&listed, "line"), column(&listed, "quote")], ["4, 2", "two 😀 words;, a 2;"]);
    world.reload(&session, "diff HEAD");
    tab.sync().sees(&["The agent's", "The person's"]);
    assert_eq!(world.session("wait --timeout 0")["finished"], false);
}

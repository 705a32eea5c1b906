use super::*;

/// The repository that `format-1-review.sql` is about, and a core that has just opened that store.
/// One hunk of a.txt is approved and the other has a comment. So are a picture, a mode and a new file.
fn upgraded(meanwhile: &str) -> World {
    let mut world = World::new(&[]);
    world.sh("rm -rf .git; git init -qb main; printf '\\0a' > i.bin; echo x > run.sh");
    world.write("a.txt", &numbered("a", 40));
    world.sh("git add --all; export GIT_AUTHOR_DATE=2020-01-01T00:00:00Z; GIT_COMMITTER_DATE=$GIT_AUTHOR_DATE git commit -qm Start");
    world.replace("a.txt", "a 5;", "five;");
    world.replace("a.txt", "a 30;", "thirty;");
    world.sh("printf '\\0b' > i.bin; chmod +x run.sh; echo n > new.txt");
    world.sh(meanwhile);
    world.home = docent_system::home::Home::at(world.folder.path().join("old"));
    world.home.private_file(&world.home.store()).unwrap();
    // Sessions expire, so the store is given today's date.
    let sql = include_str!("format-1-review.sql").replace("/repo", world.cwd.to_str().unwrap());
    let sql = sql.replace("TODAY", &docent_system::clock::now());
    rusqlite::Connection::open(world.home.store()).unwrap().execute_batch(&sql).unwrap();
    world.restart();
    world
}

#[test]
fn a_format_1_review_keeps_its_approvals_comments_round_and_runs() {
    let world = upgraded("true");
    assert_eq!(world.unapproved(), "a.txt old:30-30 new:30-30");
    assert_eq!(world.next_round(), [""; 0]);
    let session = world.open("");
    assert_eq!(place(&world, &session, "Spell it in digits"), "a.txt:30");
    let runs = world.call("runs", json!({ "sessionId": session }));
    assert_eq!([column(&runs["runs"], "exitCode"), column(&runs["runs"], "stale")], ["1", "false"]);
    assert_eq!(column(&world.call("list", json!({}))["sessions"], "finished"), "true, false");
}

#[test]
fn what_was_done_to_a_format_1_review_before_the_upgrade_is_in_its_next_round() {
    let world = upgraded(
        "sed -i.x 's/thirty/30/' a.txt; rm a.txt.x; printf '\\0c' > i.bin; git add --all; git commit -qm work",
    );
    assert_eq!(world.next_round(), ["a.txt", "-thirty;", "+30;", "i.bin"]);
    assert_eq!(world.unapproved(), "a.txt old:30-30 new:30-30, i.bin");
    let session = world.open("");
    let id = &find_comment(&world, &session, "Spell it in digits")["commentId"];
    world.call("comment-resolve", json!({ "sessionId": session, "commentId": id }));
    assert_eq!(column(&world.call("receipts", json!({ "sessionId": session }))["receipts"], "state"), "changed");
}

use super::*;

fn restored(sql: &str) -> (tempfile::TempDir, Store) {
    let folder = tempfile::tempdir().unwrap();
    let home = Home::at(folder.path());
    Connection::open(home.store()).unwrap().execute_batch(sql).unwrap();
    (folder, Store::open(&home).unwrap())
}

#[test]
fn format_1_opens_whole() {
    let (_folder, store) = restored(include_str!("format-1.sql"));
    store.tidy(|_| false).unwrap();
    let sessions = store.sessions().unwrap();
    let kinds: Vec<_> = sessions.iter().map(|(_, subject, _)| subject.input.kind()).collect();
    assert_eq!(kinds, ["walk", "vcs", "show", "patch", "diff", "difftool", "vcs"]);
    let comments = store.comments("/repo").unwrap();
    let texts: Vec<_> = comments.iter().map(|comment| comment.body.text.as_str()).collect();
    assert_eq!(texts, ["这里有个bug", "Fixed"]);
    let old = store.format_1_review("/repo").unwrap().unwrap();
    let anchor = comments[0].anchor.as_ref().unwrap();
    let seen = old.round.unwrap().snapshot.files.remove("a.txt").flatten().unwrap().hash;
    for hash in [anchor.content.as_ref(), old.approvals["a.txt"][0].contents.new.as_ref(), Some(&seen)] {
        assert_eq!(store.content(hash.unwrap()).unwrap(), b"new\n");
    }
    assert_eq!(store.runs("/repo").unwrap()[0].command, "true");
}

#[test]
fn tidying_keeps_every_comment_and_its_session() {
    let (_folder, store) = restored(include_str!("format-1.sql"));
    let orphan = store.put_content(b"nothing needs this").unwrap();
    store.tidy(|_| true).unwrap();
    assert_eq!((store.sessions().unwrap().len(), store.comments("/repo").unwrap().len()), (1, 2));
    assert!(store.content(&orphan).is_err());
}

#[test]
fn a_full_disk_stores_none_of_a_batch_and_says_why() {
    let (_folder, store) = restored(include_str!("format-1.sql"));
    let before = store.comments("/repo").unwrap();
    store.connection.lock().pragma_update(None, "max_page_count", 1).unwrap();
    let mut comment = CommentRecord { id: "big".into(), ..CommentRecord::clone(&before[0]) };
    comment.body.text = "x".repeat(60_000);
    let error =
        store.commit(Batch { operation: Some("big".into()), put: vec![comment], ..Batch::default() }).unwrap_err();
    assert!(error.message.contains("disk is full"), "{error}");
    assert_eq!((store.comments("/repo").unwrap(), store.has_applied("big").unwrap()), (before, false));
}

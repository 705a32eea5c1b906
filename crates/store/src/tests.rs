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
    let comments = store.comments(&"/repo".into()).unwrap();
    let texts: Vec<_> = comments.iter().map(|comment| comment.body.text.as_str()).collect();
    assert_eq!(texts, ["这里有个bug", "Fixed"]);
    let old = store.format_1_review(&"/repo".into()).unwrap().unwrap();
    let anchor = comments[0].anchor.as_ref().unwrap();
    let seen = old.round.unwrap().snapshot.files.remove("a.txt").flatten().unwrap().hash;
    for hash in [anchor.content.as_ref(), old.approvals["a.txt"][0].contents.new.as_ref(), Some(&seen)] {
        assert_eq!(store.load_content(hash.unwrap()).unwrap(), b"new\n");
    }
    assert_eq!(store.runs(&"/repo".into()).unwrap()[0].command, "true");
}

#[test]
fn tidying_keeps_every_comment_and_its_session() {
    let (_folder, store) = restored(include_str!("format-1.sql"));
    let orphan = store.put_content(b"nothing needs this").unwrap();
    store.tidy(|_| true).unwrap();
    assert_eq!((store.sessions().unwrap().len(), store.comments(&"/repo".into()).unwrap().len()), (1, 2));
    assert!(store.load_content(&orphan).is_err());
}

#[test]
fn a_full_disk_stores_none_of_a_batch_and_says_why() {
    let (_folder, store) = restored(include_str!("format-1.sql"));
    let before = store.comments(&"/repo".into()).unwrap();
    store.file.lock().connection.pragma_update(None, "max_page_count", 1).unwrap();
    let mut comment = CommentRecord { id: "big".into(), ..CommentRecord::clone(&before[0]) };
    comment.body.text = "x".repeat(60_000);
    let error =
        store.commit(Batch { operation: Some("big".into()), put: vec![comment], ..Batch::default() }).unwrap_err();
    assert!(error.message.contains("disk is full"), "{error}");
    assert_eq!((store.comments(&"/repo".into()).unwrap(), store.has_applied(&"big".into()).unwrap()), (before, false));
}

fn texts(store: &Store) -> Vec<String> {
    store.comments(&"/repo".into()).unwrap().iter().map(|comment| comment.body.text.clone()).collect()
}

fn add_comment(store: &Store, text: &str) -> Result<()> {
    let mut comment = CommentRecord { id: text.into(), review: "/repo".into(), ..CommentRecord::default() };
    comment.body.text = text.into();
    store.commit(Batch { put: vec![comment], ..Batch::default() })
}

#[test]
fn a_damaged_row_costs_only_itself() {
    let damage =
        "UPDATE sessions SET subject = '{' WHERE rowid = 1; UPDATE sessions SET progress = x'ff' WHERE rowid = 2;
                  UPDATE comments SET record = substr(record, 2) WHERE rowid = 1";
    let (_folder, store) = restored(&format!("{};{damage}", include_str!("format-1.sql")));
    let orphan = store.put_content(b"the damaged session may need this").unwrap();
    store.tidy(|_| true).unwrap();
    assert!(store.load_content(&orphan).is_ok());
    let sessions = store.sessions().unwrap();
    assert_eq!((sessions.len(), sessions[0].2.phase), (6, Phase::Closed));
    let texts = texts(&store);
    assert!(texts[0].contains("damaged") && texts[0].contains("这里有个bug"), "{texts:?}");
    assert_eq!(texts[1], "Fixed");

    let rows = "INSERT INTO trees VALUES ('t', '['); INSERT INTO files VALUES ('r', 'a', '['); INSERT INTO last_rounds VALUES ('r', '[')";
    store.read(|connection| connection.execute_batch(rows)).unwrap();
    assert_eq!((store.trees().unwrap(), store.round(&"r".into()).unwrap()), (Vec::new(), None));
    assert_eq!(*store.files(&"r".into()).unwrap()["a"], FileRecord::default());
    assert!(store.replace_tree(None, &TreeRecord { id: "t".into(), ..TreeRecord::default() }).unwrap());
}

#[test]
#[cfg(unix)]
fn a_store_that_has_lost_its_file_takes_no_write_until_it_is_put_back_whole() {
    for (name, is_replaced) in [("docent.db", false), ("docent.db-wal", false), ("docent.db", true)] {
        let folder = tempfile::tempdir().unwrap();
        let home = Home::at(folder.path());
        let store = Store::open(&home).unwrap();
        add_comment(&store, "before").unwrap();
        std::fs::remove_file(folder.path().join(name)).unwrap();
        if is_replaced {
            add_comment(&Store::open(&home).unwrap(), "another's").unwrap();
        }
        assert!(add_comment(&store, "after").unwrap_err().message.contains("deleted or replaced"));
        store.restore_file(&home).unwrap();
        add_comment(&store, "after").unwrap();
        assert_eq!(texts(&Store::open(&home).unwrap()), ["before", "after"], "{name}");

        let mut files = std::fs::read_dir(folder.path()).unwrap().map(|entry| entry.unwrap().path());
        let aside = files.find(|path| path.extension().is_some_and(|end| end.len() == "found-000000".len()));
        let kept = aside.map(|path| {
            Connection::open(path).unwrap().query_row("SELECT id FROM comments", [], |row| row.get::<_, String>(0))
        });
        assert_eq!(kept.map(|id| id.unwrap()).as_deref(), is_replaced.then_some("another's"));
    }
}

#[test]
fn on_a_network_drive_the_store_needs_no_shared_memory() {
    let folder = tempfile::tempdir().unwrap();
    let home = Home::at(folder.path());
    add_comment(&Store::open(&home).unwrap(), "in the log").unwrap();
    let ask = |connection: &Connection, sql| connection.query_row(sql, [], |row| row.get::<_, String>(0)).unwrap();
    let [first, second] = [(); 2].map(|()| file::connect(&home.store(), true).unwrap());
    assert_eq!(ask(&first, "PRAGMA journal_mode"), "delete");
    second.execute("UPDATE comments SET id = id || ', and shared'", []).unwrap();
    assert_eq!(ask(&first, "SELECT id FROM comments"), "in the log, and shared");
    assert!(first.pragma_query_value(None, "fullfsync", |row| row.get::<_, bool>(0)).unwrap());
}

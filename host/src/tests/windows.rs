//! The host's side of a window's connection, with messages written by hand in place of a viewer's.

use super::harness::PATIENCE;
use super::*;
use docent_protocol::{
    Block, BlockId, BlockRequest, Body, Colouring, Decision, FileEntry, FileRequest, Finish, Operation, OperationKind,
    Side, Target, TextId, ToHost, ToViewer, ViewportRequest,
};
use docent_review::{Connection, Feed};
use std::time::{Duration, Instant};

struct RawWindow {
    session: String,
    connection: Connection,
    feed: Feed,
}

impl RawWindow {
    fn open(world: &World) -> Self {
        let session = world.open("");
        let hello = ToHost::Hello {
            session: Some(session.as_str().into()),
            came_from: None,
            reconnecting: false,
            left: vec![],
        };
        let connection = Connection::open(&world.api.hub, hello).unwrap();
        RawWindow { session, feed: connection.feed(), connection }
    }

    /// All that the host has ready.
    fn messages(&mut self) -> Vec<ToViewer> {
        let mut messages = Vec::new();
        loop {
            let batch = self.feed.next_batch();
            messages.extend(batch.messages);
            if !batch.has_more {
                return messages;
            }
        }
    }

    fn files(&mut self) -> Vec<FileEntry> {
        let files = |message| if let ToViewer::Files { files, .. } = message { Some(files) } else { None };
        self.messages().into_iter().find_map(files).unwrap()
    }

    /// Asks for the first block of a file as a window that does not hold it would. Waits for its final colours, after
    /// which the host has no other reason to send it.
    fn receive_first_block(&mut self, file: &FileEntry) -> Block {
        let block =
            BlockRequest { file: file.id, side: Side::New, block: BlockId { text: TextId(0), index: 0 }, held: None };
        let files = vec![FileRequest { file: file.id, held: None }];
        self.connection.receive(ToHost::Want(ViewportRequest { ignore_whitespace: false, files, blocks: vec![block] }));
        let deadline = Instant::now() + PATIENCE;
        loop {
            for message in self.messages() {
                if let ToViewer::Block(block @ Block { colouring: Colouring::Final, .. }) = message {
                    return block;
                }
            }
            assert!(Instant::now() < deadline, "the first block of {} never came", file.path);
            std::thread::sleep(Duration::from_millis(2));
        }
    }

    fn operation(&self, id: &str, kind: OperationKind) -> ToHost {
        ToHost::Do(Box::new(Operation { id: id.into(), session: self.session.as_str().into(), review: None, kind }))
    }

    fn comment(&self, text: &str) {
        let body = Body { text: text.into(), ..Body::default() };
        self.connection.receive(self.operation(text, OperationKind::Add { target: Target::Review, step: None, body }));
    }
}

#[test]
fn a_block_that_a_window_has_dropped_is_sent_again() {
    let world = World::new(&[]);
    world.write("a.txt", "one\n");
    world.write("b.txt", "two\n");
    let mut window = RawWindow::open(&world);
    let files = window.files();
    // Each file's first block has the same index, and only its text tells it from the other's.
    let first = window.receive_first_block(&files[0]);
    assert_ne!(window.receive_first_block(&files[1]).lines, first.lines);
    assert_eq!(window.receive_first_block(&files[0]).lines, first.lines);
}

#[test]
fn comments_are_taken_while_a_finish_waits_for_git() {
    let mut world = World::new(&[(".gitattributes", "slow.txt filter=slow\n"), ("slow.txt", "one\n")]);
    let (gate, waiting) = (world.folder.path().join("gate"), world.folder.path().join("waiting"));
    world.sh("git config filter.slow.clean 'while [ -e ../gate ]; do touch ../waiting; sleep 0.02; done; cat'");
    world.write("slow.txt", "two\n");
    let mut slow = RawWindow::open(&world);
    slow.messages();
    world.write("slow.txt", "three\n");
    std::fs::write(&gate, "").unwrap();

    std::thread::scope(|scope| {
        let finish = slow.operation(
            "finish",
            OperationKind::Finish(Finish { opening: 1, decision: Decision::Finish, ..Finish::default() }),
        );
        let connection = &slow.connection;
        let finishing = scope.spawn(move || connection.receive(finish));
        let deadline = Instant::now() + PATIENCE;
        while !waiting.exists() {
            assert!(Instant::now() < deadline, "the finish never ran the filter");
            std::thread::sleep(Duration::from_millis(5));
        }

        slow.comment("In the slow repository");
        world.sh("git init --quiet ../quick");
        world.cwd.set_file_name("quick");
        let quick = RawWindow::open(&world);
        quick.comment("In another");
        assert_eq!(find_comment(&world, &quick.session, "In another")["summary"], "In another");

        assert!(!finishing.is_finished());
        std::fs::remove_file(&gate).unwrap();
    });

    // The finish was worked out again, so it hands over the comment that came while it waited.
    let outcome = world.outcome(&slow.session);
    assert_eq!(outcome["verdict"], "changes", "{outcome}");
    assert_eq!(column(&outcome["comments"], "summary"), "In the slow repository");
}

#[test]
fn a_finish_that_was_refused_is_refused_again_when_it_is_sent_again() {
    let world = World::new(&[]);
    world.write("a.txt", "one\n");
    let mut window = RawWindow::open(&world);
    for _ in 0..2 {
        let stale = Finish { opening: 1, decision: Decision::ApproveAll, whole: None, ..Finish::default() };
        window.connection.receive(window.operation("finish", OperationKind::Finish(stale)));
        assert!(window.messages().iter().any(|message| matches!(message, ToViewer::Unfinished { .. })));
    }
}

#[test]
fn a_listing_that_failed_is_not_followed_by_the_last_that_worked() {
    let world = World::new(&[("a.txt", "one\n")]);
    world.write("a.txt", "two\n");
    let session = world.open("");
    let view = world.api.hub.sessions.find(&session.as_str().into()).unwrap().own_view();
    world.sh("echo damaged > .git/index");
    world.clock.advance(Duration::from_secs(600));
    assert!(view.load_changeset().is_err());
    assert!(view.load_changeset().is_err());
}

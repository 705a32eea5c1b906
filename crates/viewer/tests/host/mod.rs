//! Builds the frames that a host would send for some files.

use base64::prelude::*;
use docent_protocol::*;
use imara_diff::{Algorithm, Diff, InternedInput};

/// One frame that shows these files, each given as its old and its new text. With `steps`, as a walk.
pub fn frame(files: &[(&str, &str)], steps: Vec<Step>) -> String {
    let view = SessionView { id: "session".into(), title: "title".into(), steps, ..SessionView::default() };
    let entry = |id| FileEntry {
        id: FileId(id),
        revision: 0,
        path: format!("file{id}"),
        previous_path: None,
        status: Status::Modified,
        counts: Some(Sides { old: 1, new: 1 }),
        content: Some(ContentId(id)),
    };
    let mut messages = vec![
        ToViewer::Show(view),
        ToViewer::Files { files: (0..files.len() as u64).map(entry).collect(), total: files.len() },
    ];
    for (id, (old, new)) in (0..).zip(files) {
        let lines = Sides { old: old.lines().collect::<Vec<_>>(), new: new.lines().collect() };
        let texts = Sides::each(|side| TextInfo {
            id: TextId(id * 2 + side as u64),
            lines: lines[side].len() as u32,
            lacks_last_newline: false,
        });
        let diff = Diff::compute(Algorithm::Myers, &InternedInput::new(*old, *new));
        let changes: Vec<Change> = diff
            .hunks()
            .map(|hunk| Sides {
                old: hunk.before.start + 1..hunk.before.end + 1,
                new: hunk.after.start + 1..hunk.after.end + 1,
            })
            .collect();
        let hunks = changes.iter().map(|change| Hunk { lines: change.clone(), heading: String::new() }).collect();
        let diff = FileDiff {
            file: FileId(id),
            texts: Sides::each(|side| Some(texts[side])),
            content: Some(ContentId(id)),
            hunks,
            changes,
            ..FileDiff::default()
        };
        messages.push(ToViewer::Diff(diff.into()));
        for side in Side::BOTH {
            for (index, lines) in (0..).zip(lines[side].chunks(BLOCK_LINES as usize)) {
                let lines = lines.iter().map(|line| BASE64_STANDARD.encode(line)).collect();
                messages.push(ToViewer::Block(Block {
                    id: BlockId { text: texts[side].id, index },
                    colouring: Colouring::Final,
                    lines,
                    crlf: Vec::new(),
                    originals: Vec::new(),
                }));
            }
        }
    }
    messages.push(ToViewer::Comments { complete: true, changed: Vec::new(), removed: Vec::new() });
    messages.push(ToViewer::Goto { epoch: 0, focus: Focus::default(), steer: false });
    serde_json::to_string(&messages).unwrap()
}

pub fn step(first: u32, last: u32) -> Step {
    let span = Span { side: Side::New, lines: Lines { first, last } };
    Step {
        file: FileId(0),
        name: "file0".into(),
        title: "标题".into(),
        note: "A note".into(),
        span,
        highlight: Vec::new(),
        changed: false,
    }
}

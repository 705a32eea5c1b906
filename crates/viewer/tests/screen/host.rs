//! Builds the frames that a host would send for some files.

use base64::prelude::*;
use docent_protocol::{LineRange, *};
use imara_diff::{Algorithm, Diff, InternedInput};

/// The unchanged lines that a hunk has on each side of a change.
const CONTEXT_LINES: u32 = 3;

/// A path, then the old and the new text.
pub type File<'a> = (&'a str, &'a str, &'a str);

/// One frame that shows these files, whose ids count from 0. With `steps`, it shows them as a walk.
pub fn frame(files: &[File], steps: Vec<Step>) -> String {
    let view = SessionView { id: "session".into(), title: "title".into(), steps, ..SessionView::default() };
    let mut entries = Vec::new();
    let mut contents = Vec::new();
    for (id, (path, old, new)) in (0..).zip(files) {
        let texts = Sides { old: *old, new: *new };
        let diff = diff(id, texts);
        entries.push(entry(path, &diff));
        contents.push(ToViewer::Diff(diff.into()));
        for side in Side::BOTH {
            contents.extend(blocks(text_id(id, side), texts[side]));
        }
    }
    let mut messages = vec![ToViewer::Show(view), ToViewer::Files { files: entries, total: files.len() }];
    messages.extend(contents);
    messages.push(ToViewer::Comments { complete: true, changed: Vec::new(), removed: Vec::new() });
    messages.push(ToViewer::Goto { epoch: 0, focus: Focus::default(), steer: false });
    serde_json::to_string(&messages).unwrap()
}

/// A step on some lines of the first file.
pub fn step(first: u32, last: u32) -> Step {
    Step {
        file: FileId(0),
        name: "a.txt".into(),
        title: "标题".into(),
        note: "A note".into(),
        span: Span { side: Side::New, lines: Lines { first: LineNumber(first), last: LineNumber(last) } },
        highlight: Vec::new(),
        changed: false,
    }
}

fn text_id(file: u64, side: Side) -> TextId {
    TextId(file * 2 + side as u64)
}

fn entry(path: &str, diff: &FileDiff) -> FileEntry {
    let counts = Sides::each(|side| diff.changes.iter().map(|change| change[side].len()).sum());
    FileEntry {
        id: diff.file,
        revision: 0,
        path: path.into(),
        previous_path: None,
        status: Status::Modified,
        counts: Some(counts),
        content: diff.content,
    }
}

fn diff(id: u64, texts: Sides<&str>) -> FileDiff {
    let line_counts = Sides::each(|side| texts[side].lines().count() as u32);
    let mut changes = Vec::new();
    for hunk in Diff::compute(Algorithm::Myers, &InternedInput::new(texts.old, texts.new)).hunks() {
        let old = hunk.before.start + 1..hunk.before.end + 1;
        let new = hunk.after.start + 1..hunk.after.end + 1;
        changes.push(Sides { old: old.into(), new: new.into() });
    }
    let info = |side| TextInfo { id: text_id(id, side), lines: line_counts[side], lacks_last_newline: false };
    FileDiff {
        file: FileId(id),
        texts: Sides::each(|side| Some(info(side))),
        content: Some(ContentId(id)),
        hunks: hunks(&changes, line_counts),
        changes,
        ..FileDiff::default()
    }
}

fn hunks(changes: &[Change], line_counts: Sides<u32>) -> Vec<Hunk> {
    let mut hunks: Vec<Hunk> = Vec::new();
    for change in changes {
        let lines = Sides::each(|side| {
            let start = change[side].start.saturating_sub(CONTEXT_LINES).max(LineNumber::FIRST);
            start.until((change[side].end + CONTEXT_LINES).min(LineRange::of_text(line_counts[side]).end))
        });
        match hunks.last_mut() {
            Some(last) if lines.new.start <= last.lines.new.end => {
                last.lines = Sides::each(|side| last.lines[side].start.until(lines[side].end));
            }
            _ => hunks.push(Hunk { lines, heading: String::new() }),
        }
    }
    hunks
}

fn blocks(id: TextId, text: &str) -> Vec<ToViewer> {
    let lines: Vec<_> = text.lines().map(|line| BASE64_STANDARD.encode(line)).collect();
    let block = |(index, lines): (u32, &[String])| {
        ToViewer::Block(Block {
            id: BlockId { text: id, index },
            colouring: Colouring::Final,
            lines: lines.to_vec(),
            crlf: Vec::new(),
            originals: Vec::new(),
        })
    };
    (0..).zip(lines.chunks(BLOCK_LINES as usize)).map(block).collect()
}

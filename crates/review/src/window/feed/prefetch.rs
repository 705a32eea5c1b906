//! Guesses what a window will ask for once it has been moved, so that the lines arrive with the move.

use super::OPENING_ROWS;
use crate::change::{Changeset, File};
use docent_protocol::{
    BlockId, BlockRequest, FileId, FileRequest, Focus, LineNumber, LineRange, Side, Step, TextId, ViewportRequest,
};

const SCREEN_ROWS: u32 = OPENING_ROWS as u32;
/// What a file's header takes, and what a file is taken to need until it has been compared.
const HEADER_ROWS: u32 = 2;
const UNKNOWN_FILE_ROWS: u32 = SCREEN_ROWS / 4;

pub fn request_around(changeset: &Changeset, focus: &Focus) -> ViewportRequest {
    let mut request = ViewportRequest::default();
    match changeset.steps.get(focus.step.unwrap_or(0) as usize) {
        Some(step) => add_step(&mut request, step, focus.line),
        None => add_screen_of_files(&mut request, changeset, focus),
    }
    request
}

fn add_step(request: &mut ViewportRequest, step: &Step, line: Option<(Side, LineNumber)>) {
    request.files.push(FileRequest { file: step.file, held: None });
    match line {
        Some((side, line)) => add_lines(request, step.file, side, around(line)),
        None => add_lines(request, step.file, step.span.side, first_lines(&step.span.lines.range(), SCREEN_ROWS)),
    }
}

fn add_screen_of_files(request: &mut ViewportRequest, changeset: &Changeset, focus: &Focus) {
    let first = focus.file.and_then(|file| changeset.position(file)).unwrap_or(0);
    let mut line = focus.line;
    let mut rows = 0;
    for file in changeset.files.iter().skip(first).filter(|file| !file.is_dropped()) {
        rows = add_file(request, file, line.take(), rows);
        if rows >= SCREEN_ROWS {
            return;
        }
    }
}

/// Starts at `line` if it is given. `rows` of the screen are taken already, and it returns how many are afterwards.
fn add_file(request: &mut ViewportRequest, file: &File, line: Option<(Side, LineNumber)>, mut rows: u32) -> u32 {
    request.files.push(FileRequest { file: file.id, held: None });
    if let Some((side, line)) = line {
        add_lines(request, file.id, side, around(line));
    }
    if !file.is_compared() {
        return rows + UNKNOWN_FILE_ROWS;
    }
    rows += HEADER_ROWS;
    let hunks = file.load_patch_or_none().map_or(&[][..], |patch| &patch.hunks);
    let first = line.map_or(0, |(side, line)| hunks.partition_point(|hunk| hunk.lines[side].end <= line));
    for hunk in &hunks[first..] {
        if rows >= SCREEN_ROWS {
            break;
        }
        for side in [Side::New, Side::Old] {
            add_lines(request, file.id, side, first_lines(&hunk.lines[side], SCREEN_ROWS - rows));
        }
        rows += hunk.lines.old.len().max(hunk.lines.new.len()) + 1;
    }
    rows
}

fn add_lines(request: &mut ViewportRequest, file: FileId, side: Side, lines: LineRange) {
    if lines.is_empty() {
        return;
    }
    // A block is sent from the file's current text, so the id of that text need not be known yet.
    let first = BlockId::holding(TextId(0), lines.start);
    let last = BlockId::holding(TextId(0), lines.end - 1);
    for index in first.index..=last.index {
        let item = BlockRequest { file, side, block: BlockId { index, ..first }, held: None };
        if !request.blocks.contains(&item) {
            request.blocks.push(item);
        }
    }
}

/// A window puts the line that it is moved to about a third of the way down.
fn around(line: LineNumber) -> LineRange {
    line.saturating_sub(SCREEN_ROWS / 3).until(line.saturating_add(SCREEN_ROWS / 2))
}

fn first_lines(lines: &LineRange, count: u32) -> LineRange {
    LineRange::counted(lines.start, lines.len().min(count))
}

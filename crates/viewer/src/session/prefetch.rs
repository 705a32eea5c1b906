//! Works out what to ask the host for: the screen, and whatever one key could bring onto it.

use super::{Direction, Position, Stream, View};
use crate::document::RUN_LINES;
use crate::layout::{CodeRun, RowIndex, Section};
use docent_protocol::{BlockId, BlockRequest, FileDiff, FileRequest, HeldDiff, LineRange, Side, ViewportRequest};
use std::ops::Range;

/// A selection's text is fetched so that it can be copied, up to this many lines.
const MAX_SELECTED_LINES: u32 = 20_000;

/// The most urgent come first.
pub fn viewport_request(view: &View) -> ViewportRequest {
    let stream = &view.stream;
    let request = ViewportRequest { ignore_whitespace: stream.options.ignore_whitespace, ..ViewportRequest::default() };
    let mut prefetch = Prefetch { stream, request };
    let page = stream.body_height() as u32;
    let top = view.viewport.top.at;

    prefetch.around(top, 0, page);
    if let Some(jump) = &view.viewport.pending_jump {
        prefetch.rows(jump.section, RowIndex::TOP..RowIndex::TOP);
    }
    prefetch.around(top, page, 2 * page);
    for direction in [Direction::Forward, Direction::Backward] {
        if let Some((section, row)) = view.next_hunk(direction) {
            let row = row.or_else(|| direction.first_of(stream.layout(section).hunk_rows.iter().copied()));
            prefetch.screen_at(section, row.unwrap_or(RowIndex::TOP));
        }
        for section in view.sections_beyond(direction).take(2) {
            prefetch.screen_at(section, if stream.is_walk() { stream.opening_row(section).0 } else { RowIndex::TOP });
        }
    }
    if let Section::Step { index, diff_view } = view.section() {
        let other_view = Section::Step { index, diff_view: !diff_view };
        prefetch.screen_at(other_view, stream.opening_row(other_view).0);
    }
    if let (Some(span), Some(diff)) = (view.selection(), view.diff()) {
        let last = span.lines.last.min(span.lines.first + MAX_SELECTED_LINES);
        prefetch.lines(diff, span.side, span.lines.first.until(last + 1));
    }
    prefetch.request
}

struct Prefetch<'a> {
    stream: &'a Stream<'a>,
    request: ViewportRequest,
}

impl Prefetch<'_> {
    /// Asks for the screen that a jump to this row would show.
    fn screen_at(&mut self, section: Section, row: RowIndex) {
        let page = self.stream.body_height() as u32;
        match self.stream.index_of(section) {
            Some(section) => self.around(Position { section, row }, self.stream.hunk_margin() as u32, page),
            None => self.rows(section, row.saturating_sub(page / 2)..row + page),
        }
    }

    /// Asks for the rows around a position, across files.
    fn around(&mut self, at: Position, above: u32, below: u32) {
        let stream = self.stream;
        self.rows(stream.sections[at.section], at.row.saturating_sub(above)..at.row + below);
        let mut missing = below.saturating_sub(stream.rows_in(at.section).saturating_sub(at.row.rows_above()));
        for section in at.section + 1..stream.sections.len() {
            if missing == 0 {
                break;
            }
            self.rows(stream.sections[section], RowIndex::TOP..RowIndex::TOP + missing);
            missing = missing.saturating_sub(self.expected_rows(section));
        }
        let mut missing = above.saturating_sub(at.row.rows_above());
        for section in (0..at.section).rev() {
            if missing == 0 {
                break;
            }
            let end = stream.layout(stream.sections[section]).end();
            self.rows(stream.sections[section], end.saturating_sub(missing)..end);
            missing = missing.saturating_sub(self.expected_rows(section));
        }
    }

    /// A file that has not arrived will take more rows than it does now.
    fn expected_rows(&self, section: usize) -> u32 {
        let has_arrived = self.stream.diff(self.stream.sections[section]).is_some();
        self.stream.rows_in(section) * if has_arrived { 1 } else { 3 }
    }

    fn rows(&mut self, section: Section, rows: Range<RowIndex>) {
        let Some(file) = self.stream.file_of(section) else { return };
        let diff: Option<&FileDiff> = self.stream.diff(section).map(|diff| &***diff);
        if !self.request.files.iter().any(|item| item.file == file) {
            self.request.files.push(FileRequest { file, held: diff.map(HeldDiff::from) });
        }
        let Some(diff) = diff else { return };
        let is_split = self.stream.geometry.code_columns(section, diff).is_split;
        for run in self.stream.layout(section).code(rows) {
            if run.lines.old.is_empty() && run.lines.new.is_empty() {
                continue;
            }
            self.lines(diff, Side::New, run.lines.new.clone());
            if is_split || run.lines.new.is_empty() {
                self.lines(diff, Side::Old, run.lines.old.clone());
            }
            self.lines_for_emphasis(diff, &run);
        }
    }

    /// Changed words are found by comparing whole runs of [`RUN_LINES`] lines from both sides of a change.
    fn lines_for_emphasis(&mut self, diff: &FileDiff, run: &CodeRun) {
        let Some(index) = run.change else { return };
        let change = &diff.changes[index as usize];
        let shown = if run.lines.new.is_empty() { Side::Old } else { Side::New };
        let start = (run.lines[shown].start - change[shown].start) / RUN_LINES * RUN_LINES;
        let end = (run.lines[shown].end - change[shown].start).next_multiple_of(RUN_LINES);
        for side in Side::BOTH {
            let lines = &change[side];
            self.lines(diff, side, (lines.start + start).until(lines.end.min(lines.start + end)));
        }
    }

    fn lines(&mut self, diff: &FileDiff, side: Side, lines: LineRange) {
        let Some(text) = diff.texts[side].filter(|_| !lines.is_empty()) else { return };
        for index in BlockId::holding(text.id, lines.start).index..=BlockId::holding(text.id, lines.end - 1).index {
            let block = BlockId { text: text.id, index };
            if !self.request.blocks.iter().any(|item| item.block == block) {
                let held = self.stream.document.blocks.colouring(block);
                self.request.blocks.push(BlockRequest { file: diff.file, side, block, held });
            }
        }
    }
}

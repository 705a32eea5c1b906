//! The rows of one section. Runs of rows are kept as segments, so the cost follows the number of
//! changes and not the number of lines.

mod arrange;
mod cache;
mod code_rows;
mod comment;
mod folds;
mod geometry;
mod row_index;
mod row_kind;

pub use arrange::{CONTEXT_LINES, lines_around};
pub use cache::{LayoutCache, LayoutInputs, Listing};
pub use comment::CommentFormatter;
pub use folds::{FileFolds, is_folded_away};
pub use geometry::{CodeColumns, Geometry, Section};
pub use row_index::RowIndex;
pub use row_kind::{Behaviour, BelongsTo, Extent, Opens, RowKind};

use crate::document::SideLine;
use docent_protocol::{CommentId, LineNumber, LineRange, Side, Sides};
use std::ops::Range;

#[derive(Default)]
pub struct Layout {
    segments: Vec<Segment>,
    pub rows: u32,
    /// The row under the header and the remarks.
    pub first_code_row: RowIndex,
    /// The rows at which the keys that go from hunk to hunk stop, in order.
    pub hunk_rows: Vec<RowIndex>,
}

/// Consecutive rows of one kind.
#[derive(Clone)]
pub struct Segment {
    pub kind: RowKind,
    pub first_row: RowIndex,
    /// Empty unless it is code or a fold, but always in order, so that a line can be searched for.
    pub lines: Sides<LineRange>,
}

#[derive(Clone, Copy)]
pub struct Row<'a> {
    pub segment: &'a Segment,
    /// Which of its segment's rows it is, from 0.
    pub offset: u32,
    /// The lines of code that it shows.
    pub lines: Sides<Option<LineNumber>>,
    /// The index of the change that those lines are part of.
    pub change: Option<u32>,
}

/// Consecutive lines of code that are all unchanged, or all part of one change.
pub struct CodeRun {
    pub lines: Sides<LineRange>,
    pub change: Option<u32>,
}

impl Segment {
    fn rows(&self) -> u32 {
        match self.kind.behaviour().extent {
            Extent::RowPerLine { .. } => self.lines.old.len().max(self.lines.new.len()),
            Extent::HiddenLines => 1,
            Extent::Rows(rows) => rows as u32,
        }
    }

    /// The code in some of its rows, if it is code.
    fn code(&self, offsets: Range<u32>) -> Option<CodeRun> {
        let change = match self.kind.behaviour().extent {
            Extent::RowPerLine { change } => change,
            Extent::HiddenLines | Extent::Rows(_) => return None,
        };
        let lines = Sides::each(|side| {
            let line_at = |offset: u32| self.lines[side].start.saturating_add(offset).min(self.lines[side].end);
            line_at(offsets.start).until(line_at(offsets.end))
        });
        Some(CodeRun { lines, change })
    }
}

impl<'a> Row<'a> {
    /// Its line on the `preferred` side, or failing that on the other.
    pub fn line(&self, preferred: Side) -> Option<SideLine> {
        [preferred, preferred.other()].into_iter().find_map(|side| Some((side, self.lines[side]?)))
    }

    pub fn behaviour(&self) -> Behaviour<'a> {
        self.segment.kind.behaviour()
    }

    pub fn hides_lines(&self) -> bool {
        self.behaviour().extent == Extent::HiddenLines
    }
}

impl Layout {
    /// Where a row would go if one were added.
    pub fn end(&self) -> RowIndex {
        RowIndex::TOP + self.rows
    }

    /// The top, if it has no rows.
    pub fn last_row(&self) -> RowIndex {
        self.end().saturating_sub(1)
    }

    pub fn row(&self, row: RowIndex) -> Option<Row<'_>> {
        if row >= self.end() {
            return None;
        }
        let segment = &self.segments[self.segment_index(row)];
        let offset = row - segment.first_row;
        let mut row = Row { segment, offset, lines: Sides::default(), change: None };
        if let Some(mut code) = segment.code(offset..offset + 1) {
            row.lines = Sides::each(|side| code.lines[side].next());
            row.change = code.change;
        }
        Some(row)
    }

    /// The row that shows a line, or the fold that hides it.
    pub fn row_of(&self, side: Side, line: LineNumber) -> Option<RowIndex> {
        let segment = self.segments.get(self.segments.partition_point(|segment| segment.lines[side].end <= line))?;
        if !segment.lines[side].contains(line) {
            return None;
        }
        Some(match segment.kind.behaviour().extent {
            Extent::RowPerLine { .. } => segment.first_row + (line - segment.lines[side].start),
            Extent::HiddenLines | Extent::Rows(_) => segment.first_row,
        })
    }

    /// One row of a withdrawn run, if the run has that many.
    pub fn withdrawn_row(&self, id: u64, offset: u32) -> Option<RowIndex> {
        let shows_run = |segment: &&Segment| segment.kind.behaviour().withdrawn.is_some_and(|run| run.id == id);
        let segment = self.segments.iter().find(shows_run)?;
        (offset < segment.rows()).then(|| segment.first_row + offset)
    }

    /// The first row and the id of each comment.
    pub fn comments(&self) -> impl DoubleEndedIterator<Item = (RowIndex, &CommentId)> {
        self.segments.iter().filter_map(|segment| Some((segment.first_row, &**segment.kind.behaviour().comment?)))
    }

    pub fn row_of_comment(&self, id: &CommentId) -> Option<RowIndex> {
        self.comments().find(|(_, own)| *own == id).map(|(row, _)| row)
    }

    /// The code in some rows.
    pub fn code(&self, rows: Range<RowIndex>) -> impl Iterator<Item = CodeRun> {
        let from_first = &self.segments[self.segment_index(rows.start)..];
        let touched = from_first.iter().take_while(move |segment| segment.first_row < rows.end);
        touched.filter_map(move |segment| {
            segment.code(rows.start.distance_below(segment.first_row)..rows.end - segment.first_row)
        })
    }

    fn segment_index(&self, row: RowIndex) -> usize {
        self.segments.partition_point(|segment| segment.first_row <= row).saturating_sub(1)
    }

    /// Adds rows that are not code.
    fn push(&mut self, kind: RowKind) {
        let next = self.next_lines();
        self.push_lines(kind, Sides::each(|side| LineRange::counted(next[side], 0)));
    }

    fn push_lines(&mut self, kind: RowKind, lines: Sides<LineRange>) {
        let segment = Segment { kind, first_row: self.end(), lines };
        if segment.rows() > 0 {
            self.rows += segment.rows();
            self.segments.push(segment);
        }
    }

    /// The first line of each side that has no row yet.
    fn next_lines(&self) -> Sides<LineNumber> {
        Sides::each(|side| self.segments.last().map_or(LineNumber::FIRST, |last| last.lines[side].end))
    }

    /// Puts each of `extras` in under the row that now has its number. Code is split for that, and nothing else is.
    fn insert_below(&mut self, mut extras: Vec<(RowIndex, RowKind)>) {
        extras.sort_by_key(|(row, _)| *row);
        let mut extras = extras.into_iter().peekable();
        self.rows = 0;
        for segment in std::mem::take(&mut self.segments) {
            let rows = segment.rows();
            let mut done = 0;
            while done < rows {
                let next_extra = extras.peek().map(|(row, _)| row.distance_below(segment.first_row) + 1);
                let split_at = next_extra.map_or(rows, |offset| offset.min(rows));
                let (lines, end) = match segment.code(done..split_at) {
                    Some(code) => (code.lines, split_at),
                    None => (segment.lines.clone(), rows),
                };
                self.push_lines(segment.kind.clone(), lines);
                done = end;
                while let Some((_, kind)) = extras.next_if(|(row, _)| *row < segment.first_row + end) {
                    self.push(kind);
                }
            }
        }
        for (_, kind) in extras {
            self.push(kind);
        }
    }
}

//! The rows of one file. Runs of rows are kept as segments, so the cost follows the number of
//! changes and not the number of lines.

use crate::paint::Colour;
use docent_protocol::{Change, Hunk, Side, Sides};
use std::ops::Range;
use std::rc::Rc;

/// One row of text that is not code, as pieces with their colours and boldness.
pub type Prose = Vec<(Colour, bool, String)>;

#[derive(Clone)]
pub enum Kind {
    Header,
    /// Has the index of its change, if it is one.
    Code(Option<u32>),
    /// Hidden lines, with the heading of the hunk that follows.
    Fold(Rc<str>),
    /// Stands for a file that is folded away.
    Folded(Rc<[Prose]>),
    Prose(Rc<[Prose]>),
    Comment(Rc<str>, Rc<[Prose]>),
    /// Approved lines that the file no longer has, under a row that says so.
    Withdrawn {
        id: u64,
        /// The new line that they stood above.
        before: u32,
        rows: Rc<[Prose]>,
        /// Unset if there are too many to show them all.
        is_complete: bool,
    },
}

#[derive(Clone)]
pub struct Segment {
    pub kind: Kind,
    /// Its first row.
    pub row: u32,
    /// Empty unless it is code or a fold, but always in order, so that a line can be searched for.
    pub lines: Sides<Range<u32>>,
}

#[derive(Default)]
pub struct Layout {
    segments: Vec<Segment>,
    pub rows: u32,
    /// The row under the header and the remarks.
    pub first_code_row: u32,
    /// The row of each hunk's first change.
    pub hunk_rows: Vec<u32>,
}

/// One row: which of its segment's it is, and the lines that it shows.
#[derive(Clone, Copy)]
pub struct Row<'a> {
    pub segment: &'a Segment,
    pub offset: u32,
    pub lines: Sides<Option<u32>>,
}

/// The code of one file, as it is to be shown.
pub struct Plan<'a> {
    pub changes: &'a [Change],
    pub hunks: &'a [Hunk],
    /// The number of lines on each side that exists.
    pub totals: Sides<Option<u32>>,
    /// Unchanged lines to show, on the new side if there is one.
    pub shown: Vec<Range<u32>>,
    pub split: bool,
    /// Hidden lines are not known.
    pub partial: bool,
}

impl Segment {
    fn rows(&self) -> u32 {
        match &self.kind {
            Kind::Header | Kind::Fold(_) => 1,
            Kind::Code(_) => self.lines.old.len().max(self.lines.new.len()) as u32,
            Kind::Folded(lines) | Kind::Prose(lines) | Kind::Comment(_, lines) => lines.len() as u32,
            Kind::Withdrawn { rows, .. } => rows.len() as u32,
        }
    }

    /// The lines in some of its rows, if it is code.
    fn slice(&self, offsets: Range<u32>) -> Sides<Range<u32>> {
        Sides::each(|side| {
            let at = |offset: u32| self.lines[side].start.saturating_add(offset).min(self.lines[side].end);
            at(offsets.start)..at(offsets.end)
        })
    }
}

impl Row<'_> {
    /// Its line on the `preferred` side, else on the other.
    pub fn line(&self, preferred: Side) -> Option<(Side, u32)> {
        [preferred, preferred.other()].into_iter().find_map(|side| Some((side, self.lines[side]?)))
    }
}

impl Layout {
    /// Adds rows that are not code.
    pub fn push(&mut self, kind: Kind) {
        let next = self.next_lines();
        self.push_lines(kind, Sides::each(|side| next[side]..next[side]));
    }

    pub fn push_code(&mut self, mut plan: Plan) {
        plan.shown.extend(plan.hunks.iter().map(|hunk| hunk.lines.new.clone()));
        plan.shown.sort_by_key(|lines| lines.start);
        let mut shown: Vec<Range<u32>> = Vec::new();
        for lines in plan.shown.drain(..).filter(|lines| !lines.is_empty()) {
            match shown.last_mut() {
                Some(last) if lines.start <= last.end => last.end = last.end.max(lines.end),
                _ => shown.push(lines),
            }
        }
        plan.shown = shown;
        for (index, change) in (0..).zip(plan.changes) {
            self.push_unchanged(&plan, Sides::each(|side| change[side].start));
            if plan.split {
                self.push_lines(Kind::Code(Some(index)), change.clone());
            } else {
                self.push_lines(
                    Kind::Code(Some(index)),
                    Sides { old: change.old.clone(), new: change.new.start..change.new.start },
                );
                self.push_lines(
                    Kind::Code(Some(index)),
                    Sides { old: change.old.end..change.old.end, new: change.new.clone() },
                );
            }
        }
        self.push_unchanged(&plan, Sides::each(|side| plan.totals[side].unwrap_or(0) + 1));
    }

    /// Puts rows in after others, which are given by their present numbers.
    pub fn insert(&mut self, mut extras: Vec<(u32, Kind)>) {
        extras.sort_by_key(|(row, _)| *row);
        let mut extras = extras.into_iter().peekable();
        for segment in std::mem::take(self).segments {
            let (rows, mut done) = (segment.rows(), 0);
            while done < rows {
                let next = extras
                    .peek()
                    .map(|(row, _)| row.saturating_sub(segment.row) + 1)
                    .filter(|_| matches!(segment.kind, Kind::Code(_)));
                let end = next.map_or(rows, |end| end.min(rows));
                self.push_lines(
                    segment.kind.clone(),
                    if (done, end) == (0, rows) { segment.lines.clone() } else { segment.slice(done..end) },
                );
                done = end;
                while let Some((_, kind)) = extras.next_if(|(row, _)| *row < segment.row + end) {
                    self.push(kind);
                }
            }
        }
        extras.for_each(|(_, kind)| self.push(kind));
    }

    /// Call it last.
    pub fn find_hunks(&mut self, changes: &[Change], hunks: &[Hunk]) {
        let first_row = |hunk: &Hunk| {
            let is_before =
                |change: &Change| Side::BOTH.iter().any(|side| change[*side].start < hunk.lines[*side].start);
            let change = changes.get(changes.partition_point(is_before))?;
            let side = if change.old.is_empty() { Side::New } else { Side::Old };
            self.row_of(side, change[side].start)
        };
        self.hunk_rows = hunks.iter().filter_map(first_row).collect();
    }

    pub fn row(&self, row: u32) -> Option<Row<'_>> {
        let segment = self.segments[..self.segments.partition_point(|segment| segment.row <= row)]
            .last()
            .filter(|_| row < self.rows)?;
        let offset = row - segment.row;
        let lines =
            if matches!(segment.kind, Kind::Code(_)) { segment.slice(offset..offset + 1) } else { Sides::default() };
        Some(Row { segment, offset, lines: Sides::each(|side| lines[side].clone().next()) })
    }

    /// The row that shows a line, or the fold that hides it.
    pub fn row_of(&self, side: Side, line: u32) -> Option<u32> {
        let segment = self.segments.get(self.segments.partition_point(|segment| segment.lines[side].end <= line))?;
        let offset =
            if matches!(segment.kind, Kind::Code(_)) { line.saturating_sub(segment.lines[side].start) } else { 0 };
        segment.lines[side].contains(&line).then_some(segment.row + offset)
    }

    /// One row of a withdrawn run, if the run has that many.
    pub fn withdrawn_row(&self, id: u64, offset: u32) -> Option<u32> {
        let is_it = |segment: &&Segment| matches!(segment.kind, Kind::Withdrawn { id: own, .. } if own == id);
        self.segments.iter().find(is_it).filter(|segment| offset < segment.rows()).map(|segment| segment.row + offset)
    }

    /// The first row of each comment.
    pub fn comments(&self) -> impl DoubleEndedIterator<Item = (u32, &str)> {
        self.segments.iter().filter_map(|segment| {
            if let Kind::Comment(id, _) = &segment.kind { Some((segment.row, &**id)) } else { None }
        })
    }

    /// The code in some rows, and whether each run of it is changed.
    pub fn code(&self, rows: Range<u32>) -> impl Iterator<Item = (Sides<Range<u32>>, Option<u32>)> {
        let first = self.segments.partition_point(|segment| segment.row <= rows.start).saturating_sub(1);
        self.segments[first..].iter().take_while(move |segment| segment.row < rows.end).filter_map(move |segment| {
            let Kind::Code(change) = segment.kind else { return None };
            Some((segment.slice(rows.start.saturating_sub(segment.row)..rows.end - segment.row), change))
        })
    }

    fn next_lines(&self) -> Sides<u32> {
        Sides::each(|side| self.segments.last().map_or(1, |last| last.lines[side].end))
    }

    fn push_lines(&mut self, kind: Kind, lines: Sides<Range<u32>>) {
        let segment = Segment { kind, row: self.rows, lines };
        if segment.rows() > 0 {
            self.rows += segment.rows();
            self.segments.push(segment);
        }
    }

    /// The lines from here up to `until`: those that are shown, and folds for the rest.
    fn push_unchanged(&mut self, plan: &Plan, until: Sides<u32>) {
        let main = if plan.totals.new.is_some() { Side::New } else { Side::Old };
        let (from, mut at) = (self.next_lines(), self.next_lines()[main]);
        while at < until[main] {
            let next = plan.shown.get(plan.shown.partition_point(|lines| lines.end <= at));
            let is_shown = next.is_some_and(|lines| lines.start <= at);
            let end = next.map_or(u32::MAX, |lines| if is_shown { lines.end } else { lines.start }).min(until[main]);
            let lines = Sides::each(|side| {
                // In a patch that was edited by hand the sides may disagree, and the nearer change is right.
                let is_tail = end == until[main] && is_shown && at > from[main];
                let start = if is_tail { until[side].saturating_sub(end - at) } else { from[side] + (at - from[main]) }
                    .clamp(from[side], until[side].max(from[side]));
                start..(start + (end - at)).min(until[side].max(start))
            });
            // A fold of one line would save no room.
            let kind = if is_shown || (end - at == 1 && !plan.partial && !plan.hunks.is_empty()) {
                Kind::Code(None)
            } else {
                let hunk = plan.hunks.get(plan.hunks.partition_point(|hunk| hunk.lines.new.start < end));
                Kind::Fold(hunk.filter(|hunk| hunk.lines.new.start == end).map_or("", |hunk| &hunk.heading).into())
            };
            self.push_lines(kind, lines);
            at = end;
        }
    }
}

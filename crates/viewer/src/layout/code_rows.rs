//! Lays out the code of one file: its changes, the unchanged lines that are shown, and folds for the rest.

use super::{Layout, RowIndex, RowKind};
use docent_protocol::{Change, Hunk, LineNumber, LineRange, Side, Sides};

pub struct CodeRows<'a> {
    pub changes: &'a [Change],
    pub hunks: &'a [Hunk],
    /// The number of lines on each side that is shown.
    pub totals: Sides<Option<u32>>,
    /// The unchanged lines to show, in order, counted on the new side if there is one.
    pub shown: Vec<LineRange>,
    pub is_split: bool,
    /// Whether the lines between the hunks are unknown, as in a patch.
    pub is_partial: bool,
}

impl CodeRows<'_> {
    pub fn push_onto(&self, layout: &mut Layout) {
        for (index, change) in (0..).zip(self.changes) {
            self.push_unchanged(layout, Sides::each(|side| change[side].start));
            let kind = RowKind::Code { change: Some(index) };
            if self.is_split {
                layout.push_lines(kind, change.clone());
            } else {
                let removed = Sides { old: change.old.clone(), new: LineRange::counted(change.new.start, 0) };
                let added = Sides { old: LineRange::counted(change.old.end, 0), new: change.new.clone() };
                layout.push_lines(kind.clone(), removed);
                layout.push_lines(kind, added);
            }
        }
        self.push_unchanged(layout, Sides::each(|side| LineRange::of_text(self.totals[side].unwrap_or(0)).end));
    }

    /// The row of each hunk's first change.
    pub fn hunk_rows(&self, layout: &Layout) -> Vec<RowIndex> {
        let first_row = |hunk: &Hunk| {
            let is_before =
                |change: &Change| Side::BOTH.iter().any(|side| change[*side].start < hunk.lines[*side].start);
            let change = self.changes.get(self.changes.partition_point(is_before))?;
            let side = if change.old.is_empty() { Side::New } else { Side::Old };
            layout.row_of(side, change[side].start)
        };
        self.hunks.iter().filter_map(first_row).collect()
    }

    pub fn is_outside_hunks(&self, new_line: LineNumber) -> bool {
        let next = self.hunks.get(self.hunks.partition_point(|hunk| hunk.lines.new.end < new_line));
        next.is_none_or(|hunk| hunk.lines.new.start > new_line)
    }

    /// Adds the lines from the end of the layout up to `until`: those that are shown, and folds for the rest.
    fn push_unchanged(&self, layout: &mut Layout, until: Sides<LineNumber>) {
        let main = if self.totals.new.is_some() { Side::New } else { Side::Old };
        let from = layout.next_lines();
        let mut line = from[main];
        while line < until[main] {
            let (is_shown, run_end) = match self.shown.get(self.shown.partition_point(|lines| lines.end <= line)) {
                Some(lines) if lines.start <= line => (true, lines.end),
                Some(lines) => (false, lines.start),
                None => (false, LineNumber::MAX),
            };
            let end = run_end.min(until[main]);
            let count = end - line;
            // In a patch that was edited by hand the sides may disagree, and the nearer change is right.
            let counts_from_next_change = end == until[main] && is_shown && line > from[main];
            let lines = Sides::each(|side| {
                let start = if counts_from_next_change {
                    until[side].saturating_sub(count)
                } else {
                    from[side] + (line - from[main])
                };
                let start = start.clamp(from[side], until[side].max(from[side]));
                start.until((start + count).min(until[side].max(start)))
            });
            let would_save_no_room = count == 1 && !self.is_partial && !self.hunks.is_empty();
            let kind = if is_shown || would_save_no_room {
                RowKind::Code { change: None }
            } else {
                RowKind::Fold { heading: self.heading_at(end).into() }
            };
            layout.push_lines(kind, lines);
            line = end;
        }
    }

    /// The heading of the hunk that starts at a new line.
    fn heading_at(&self, new_line: LineNumber) -> &str {
        match self.hunks.get(self.hunks.partition_point(|hunk| hunk.lines.new.start < new_line)) {
            Some(hunk) if hunk.lines.new.start == new_line => &hunk.heading,
            _ => "",
        }
    }
}

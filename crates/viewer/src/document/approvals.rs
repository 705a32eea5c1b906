//! Which lines are approved: the host's word, with what this window has not yet delivered laid over it.

use super::FileList;
use super::diffs::Diffs;
use docent_protocol::{
    Approve, Approved, Change, FileDiff, FileEntry, FileId, LineNumber, LineRange, Operation, OperationKind,
    RowSelection, SessionId, Side, Sides, Span, Withdrawn, join_ranges, ranges_contain, ranges_without, within_step,
};
use std::collections::HashMap;

const ALL_LINES: LineRange = LineRange { start: LineNumber::FIRST, end: LineNumber::MAX };

#[derive(Default)]
pub struct Approvals {
    confirmed: HashMap<FileId, Approved>,
    /// What the host will say of the files for which it has yet to confirm an approval.
    expected: HashMap<FileId, Approved>,
    /// The approved lines of all files.
    approved_lines: u32,
    /// The unapproved lines of all files that their diffs have no row for.
    lines_beyond_diff: u32,
}

impl Approvals {
    pub fn of(&self, file: FileId) -> Option<&Approved> {
        self.expected.get(&file).or_else(|| self.confirmed.get(&file))
    }

    pub fn has(&self, file: FileId, side: Side, line: LineNumber) -> bool {
        self.of(file).is_some_and(|approved| approved.has(side, line))
    }

    pub fn is_whole(&self, file: FileId) -> bool {
        self.of(file).is_some_and(|approved| approved.whole)
    }

    /// The new lines that are as in the base again, though the person approved their removal.
    pub fn restored(&self, file: FileId) -> &[LineRange] {
        self.of(file).map_or(&[], |approved| &approved.restored)
    }

    pub fn is_restored(&self, file: FileId, line: LineNumber) -> bool {
        ranges_contain(self.restored(file), line)
    }

    /// The runs of approved lines that the file no longer has.
    pub fn withdrawn(&self, file: FileId) -> &[Withdrawn] {
        self.of(file).map_or(&[], |approved| &approved.withdrawn)
    }

    /// Counts all of a file's unapproved lines, drawn or not.
    pub fn count_left(&self, file: &FileEntry) -> u32 {
        let changed = changed_lines(file);
        match self.of(file.id) {
            Some(approved) => changed.saturating_add(approved.count_beyond_diff()).saturating_sub(approved.count()),
            None => changed,
        }
    }

    /// Counts the unapproved lines of all files, which together have `totals` removed and added lines.
    pub fn count_left_in_all(&self, totals: Sides<u32>) -> u32 {
        let changed = totals.old.saturating_add(totals.new);
        changed.saturating_add(self.lines_beyond_diff).saturating_sub(self.approved_lines)
    }

    /// Those of some rows that are not approved.
    pub fn unapproved(&self, file: FileId, rows: &RowSelection) -> RowSelection {
        let Some(approved) = self.of(file) else { return rows.clone() };
        let lines = Sides::each(|side| ranges_without(&rows.lines[side], &approved.lines[side]));
        RowSelection { lines, ..rows.clone() }
    }

    /// All the rows of a file that can be approved.
    pub fn rows_in_file(&self, diff: &FileDiff) -> RowSelection {
        self.rows_of(diff.file, &diff.changes, None)
    }

    /// The rows that a step on `span` shows.
    pub fn rows_in_step(&self, diff: &FileDiff, span: Span) -> RowSelection {
        let lines = span.lines.range();
        let first = diff.changes.partition_point(|change| change[span.side].end < lines.start);
        let nearby = diff.changes[first..].iter().take_while(|change| change[span.side].start <= lines.end);
        let changes: Vec<_> = nearby.filter_map(|change| within_step(change, span)).collect();
        self.rows_of(diff.file, &changes, (span.side == Side::New).then_some(lines))
    }

    /// The rows of some changes, and what is withdrawn or restored among some new lines, or with `None` anywhere.
    pub fn rows_of(&self, file: FileId, changes: &[Change], new_lines: Option<LineRange>) -> RowSelection {
        let new_lines = new_lines.unwrap_or(ALL_LINES);
        let restored = self.restored(file).iter().map(|lines| lines.intersection(&new_lines));
        let withdrawn =
            self.withdrawn(file).iter().filter(|run| (new_lines.start..=new_lines.end).contains(&run.before));
        let changed = |side: Side| changes.iter().map(move |change| change[side].clone());
        RowSelection {
            lines: Sides { old: join_ranges(changed(Side::Old)), new: join_ranges(changed(Side::New).chain(restored)) },
            withdrawn: withdrawn.map(|run| run.id).collect(),
            header: false,
        }
    }

    pub(super) fn store(&mut self, complete: bool, changed: Vec<Approved>, removed: &[FileId]) {
        if complete {
            self.confirmed.clear();
        }
        for file in removed {
            self.confirmed.remove(file);
        }
        self.confirmed.extend(changed.into_iter().map(|approved| (approved.file, approved)));
    }

    /// Works out the approvals to show from the confirmed ones and these operations.
    pub(super) fn overlay(&mut self, session: &SessionId, operations: &[&Operation], files: &FileList, diffs: &Diffs) {
        self.expected.clear();
        for operation in operations.iter().filter(|operation| operation.session == *session) {
            let OperationKind::Approve(request) = &operation.kind else { continue };
            if let Some(diff) = diffs.get(request.file).filter(|diff| diff.content == Some(request.content)) {
                let expected = self.expected_after(request, diff, files.get(request.file).map_or(0, changed_lines));
                self.expected.insert(request.file, expected);
            }
        }
        self.approved_lines = 0;
        self.lines_beyond_diff = 0;
        let untouched = self.confirmed.values().filter(|approved| !self.expected.contains_key(&approved.file));
        for approved in untouched.chain(self.expected.values()) {
            self.approved_lines = self.approved_lines.saturating_add(approved.count());
            self.lines_beyond_diff = self.lines_beyond_diff.saturating_add(approved.count_beyond_diff());
        }
    }

    /// What the host will say of a file once it has a request.
    fn expected_after(&self, request: &Approve, diff: &FileDiff, changed_lines: u32) -> Approved {
        let nothing_approved = Approved { file: request.file, ..Approved::default() };
        let mut file = self.of(request.file).cloned().unwrap_or(nothing_approved);
        let rows = request.rows.clone().unwrap_or_else(|| self.rows_in_file(diff));
        let changed = Sides { old: rows.lines.old.clone(), new: ranges_without(&rows.lines.new, &file.restored) };
        for side in Side::BOTH {
            file.lines[side] = if request.approved {
                join_ranges(file.lines[side].iter().chain(&changed[side]).cloned())
            } else {
                ranges_without(&file.lines[side], &changed[side])
            };
        }
        file.restored = ranges_without(&file.restored, &rows.lines.new);
        file.withdrawn.retain(|run| !rows.withdrawn.contains(&run.id));
        let has_every_row = file.count() >= changed_lines && file.count_beyond_diff() == 0;
        file.whole = request.approved && (request.rows.is_none() || (rows.header && has_every_row));
        file
    }
}

/// Whether a selection has nothing but perhaps the file's header.
pub fn has_no_lines(rows: &RowSelection) -> bool {
    rows.lines.old.is_empty() && rows.lines.new.is_empty() && rows.withdrawn.is_empty()
}

fn changed_lines(file: &FileEntry) -> u32 {
    file.counts.map_or(0, |counts| counts.old.saturating_add(counts.new))
}

//! What is approved, and where the next unapproved lines are.

use super::{Aim, Review, Section};
use docent_protocol::{
    Approve, Approved, Change, Deed, FileDiff, FileEntry, FileId, Operation, RowSelection, Side, Sides, count_lines,
    join_ranges, range_without, ranges_contain, ranges_without, within_step,
};
use std::collections::HashMap;

pub const ALL_APPROVED: &str = "Everything here is approved";

#[derive(Default)]
pub struct Approvals {
    stored: HashMap<FileId, Approved>,
    /// For the files that have them, what has not been confirmed yet laid over that.
    unsent: HashMap<FileId, Approved>,
    /// The number of approved lines, and of unapproved ones that the diff has no row for.
    approved_lines: u32,
    lines_beyond_diff: u32,
}

impl Approvals {
    pub fn of(&self, file: FileId) -> Option<&Approved> {
        self.unsent.get(&file).or(self.stored.get(&file))
    }

    pub fn has(&self, file: FileId, side: Side, line: u32) -> bool {
        self.of(file).is_some_and(|approved| approved.has(side, line))
    }

    pub fn is_restored(&self, file: FileId, line: u32) -> bool {
        self.of(file).is_some_and(|approved| ranges_contain(&approved.restored, line))
    }

    pub fn is_whole(&self, file: FileId) -> bool {
        self.of(file).is_some_and(|approved| approved.whole)
    }

    /// All of a file's unapproved lines, drawn or not.
    pub fn count_left(&self, file: &FileEntry) -> u32 {
        let changed = file.counts.map_or(0, |counts| counts.old.saturating_add(counts.new));
        self.of(file.id).map_or(changed, |approved| {
            changed.saturating_add(approved.count_beyond_diff()).saturating_sub(approved.count())
        })
    }

    /// Those of some rows that are not approved.
    pub fn unapproved(&self, file: FileId, rows: &RowSelection) -> RowSelection {
        let Some(approved) = self.of(file) else { return rows.clone() };
        RowSelection {
            lines: Sides::each(|side| ranges_without(&rows.lines[side], &approved.lines[side])),
            ..rows.clone()
        }
    }

    pub(super) fn store(&mut self, complete: bool, changed: Vec<Approved>, removed: &[FileId]) {
        if complete {
            self.stored.clear();
        }
        for file in removed {
            self.stored.remove(file);
        }
        self.stored.extend(changed.into_iter().map(|approved| (approved.file, approved)));
    }
}

impl Review {
    pub(super) fn merge_approvals<'a>(&mut self, outbox: impl Iterator<Item = &'a Operation>) {
        self.approvals.unsent.clear();
        for operation in outbox.filter(|operation| operation.session == self.view.id) {
            let Deed::Approve(request) = &operation.deed else { continue };
            if let Some(diff) = self.diffs.get(&request.file).filter(|diff| diff.content == Some(request.content)) {
                let expected = self.expected_after(request, diff);
                self.approvals.unsent.insert(request.file, expected);
            }
        }
        let approvals = &self.approvals;
        let all = approvals
            .stored
            .values()
            .filter(|stored| !approvals.unsent.contains_key(&stored.file))
            .chain(approvals.unsent.values());
        let add = |(lines, beyond): (u32, u32), file: &Approved| {
            (lines.saturating_add(file.count()), beyond.saturating_add(file.count_beyond_diff()))
        };
        (self.approvals.approved_lines, self.approvals.lines_beyond_diff) = all.fold((0, 0), add);
    }

    /// What the host will say of a file once it has a request.
    fn expected_after(&self, request: &Approve, diff: &FileDiff) -> Approved {
        let mut file =
            self.approvals.of(request.file).cloned().unwrap_or(Approved { file: request.file, ..Approved::default() });
        let rows = request.rows.clone().unwrap_or_else(|| self.rows_of(diff, &diff.changes, 0..u32::MAX));
        let changed =
            Sides::each(|side| ranges_without(&rows.lines[side], if side == Side::New { &file.restored } else { &[] }));
        file.lines = Sides::each(|side| match request.approved {
            true => join_ranges(file.lines[side].iter().chain(&changed[side]).cloned()),
            false => ranges_without(&file.lines[side], &changed[side]),
        });
        file.restored = ranges_without(&file.restored, &rows.lines.new);
        file.withdrawn.retain(|withdrawn| !rows.withdrawn.contains(&withdrawn.id));
        let total = self
            .entry(request.file)
            .and_then(|entry| entry.counts)
            .map_or(0, |counts| counts.old.saturating_add(counts.new));
        let has_every_row = file.count() >= total && file.count_beyond_diff() == 0;
        file.whole = request.approved && (request.rows.is_none() || (rows.header && has_every_row));
        file
    }

    /// The changed lines that are not approved, and if there are none, the files that are not.
    pub fn left_to_approve(&self) -> Option<(u32, usize)> {
        if self.is_walk() {
            let whole = self.audit.whole.as_ref().filter(|whole| whole.files > 0)?;
            return Some((whole.unapproved_lines, whole.unapproved_files));
        }
        let totals = self.totals.filter(|_| !self.files.is_empty())?;
        let all = totals.old.saturating_add(totals.new).saturating_add(self.approvals.lines_beyond_diff);
        let left = all.saturating_sub(self.approvals.approved_lines);
        Some((left, self.files.iter().filter(|file| left == 0 && !self.approvals.is_whole(file.id)).count()))
    }

    /// The rows of some changes, and what is withdrawn or restored among some new lines.
    pub(super) fn rows_of(&self, diff: &FileDiff, changes: &[Change], new_lines: std::ops::Range<u32>) -> RowSelection {
        let approved = self.approvals.of(diff.file);
        let restored = approved.iter().flat_map(|approved| &approved.restored);
        let restored = restored.map(|lines| lines.start.max(new_lines.start)..lines.end.min(new_lines.end));
        let own = |side: Side| changes.iter().map(move |change| change[side].clone());
        let withdrawn = approved.iter().flat_map(|approved| &approved.withdrawn);
        let withdrawn = withdrawn.filter(|withdrawn| (new_lines.start..=new_lines.end).contains(&withdrawn.before));
        RowSelection {
            lines: Sides { old: join_ranges(own(Side::Old)), new: join_ranges(own(Side::New).chain(restored)) },
            withdrawn: withdrawn.map(|withdrawn| withdrawn.id).collect(),
            header: false,
        }
    }

    /// All the rows of a file's section, or those of a step.
    pub(super) fn rows_in_section(&self, section: Section, diff: &FileDiff) -> RowSelection {
        let Section::Step { index, .. } = section else { return self.rows_of(diff, &diff.changes, 0..u32::MAX) };
        let Some(span) = self.view.steps.get(index as usize).map(|step| step.span) else {
            return RowSelection::default();
        };
        let first = diff.changes.partition_point(|change| change[span.side].end < span.lines.first);
        let near = diff.changes[first..].iter().take_while(|change| change[span.side].start <= span.lines.range().end);
        let changes: Vec<_> = near.filter_map(|change| within_step(change, span)).collect();
        self.rows_of(diff, &changes, if span.side == Side::New { span.lines.range() } else { 0..u32::MAX })
    }

    pub fn is_step_approved(&self, index: u32) -> bool {
        let section = Section::Step { index, diff: true };
        let Some(diff) = self.diff(section) else { return false };
        let rows = self.rows_in_section(section, diff);
        // With whitespace ignored, the step may have changes that it does not show.
        let is_all_there = !diff.ignores_whitespace || self.approvals.is_whole(diff.file);
        is_all_there && !is_empty(&rows) && is_empty(&self.approvals.unapproved(diff.file, &rows))
    }

    /// Lets a file fold, or open, by whether it is approved.
    pub fn forget_folding(&mut self, file: FileId) {
        let is_opened_by_hand = self.diffs.get(&file).is_some_and(|diff| diff.generated) && !self.is_closed(file);
        // A generated file would fold away under the person, with more of it still to read.
        if !is_opened_by_hand || self.approvals.is_whole(file) {
            self.folds.entry(file).or_default().closed = None;
            self.invalidate(Some(file));
        }
    }

    /// Goes round at the end.
    pub fn next_unapproved(&mut self) {
        let here = self.sections[self.cursor.section];
        let is_open = self.file_of(here).is_some_and(|file| !self.is_closed(file));
        if let Some((side, line)) =
            self.first_unapproved(here, Some(self.cursor.row)).filter(|_| is_open && !self.is_walk())
        {
            return self.go(here, Aim::Line(side, line));
        }
        let has_some = |section: &Section| match (self.file_of(*section), self.diff(*section)) {
            (None, _) => false,
            (Some(_), Some(diff)) if self.is_walk() && !diff.comparing => {
                self.first_unapproved(*section, None).is_some()
            }
            (Some(file), _) => !self.approvals.is_whole(file),
        };
        let round = || self.beyond(false).collect::<Vec<_>>().into_iter().rev().chain([here]).find(has_some);
        let next = self.beyond(true).find(has_some).or_else(round);
        match next {
            Some(section) => self.go(section, if self.is_walk() { Aim::Start } else { Aim::Unapproved }),
            None => self.say(ALL_APPROVED),
        }
    }

    /// With `below`, only in runs of rows that start under that row.
    pub(super) fn first_unapproved(&self, section: Section, below: Option<u32>) -> Option<(Side, u32)> {
        let diff = self.diff(section)?;
        let left = self.approvals.unapproved(diff.file, &self.rows_in_section(section, diff));
        self.first_of(section, diff, &left, below)
    }

    /// The line at which the first of some rows is. For withdrawn lines, that is the line under them.
    pub(super) fn first_of(
        &self,
        section: Section,
        diff: &FileDiff,
        rows: &RowSelection,
        below: Option<u32>,
    ) -> Option<(Side, u32)> {
        let layout = self.layout(section);
        let row = |(side, line): &(Side, u32)| layout.row_of(*side, *line);
        let is_below = |line: &(Side, u32)| below.is_none() || row(line) > below;
        let first_on = |side: Side| rows.lines[side].iter().map(|lines| (side, lines.start)).find(is_below);
        let withdrawn = self.approvals.of(diff.file).into_iter().flat_map(|approved| &approved.withdrawn);
        let last_line = diff.texts.new.map_or((Side::Old, 1), |text| (Side::New, text.lines.max(1)));
        let under =
            |before: u32| if last_line.0 == Side::New { (Side::New, before.min(last_line.1)) } else { last_line };
        let withdrawn =
            withdrawn.filter(|own| rows.withdrawn.contains(&own.id)).map(|own| under(own.before)).find(is_below);
        [first_on(Side::Old), first_on(Side::New), withdrawn].into_iter().flatten().min_by_key(row)
    }

    /// How many of a file's unapproved lines have been drawn.
    pub fn count_drawn_unapproved(&self, file: &FileEntry) -> u32 {
        let Some((drawn, diff)) =
            self.drawn_of(file).zip(self.diffs.get(&file.id)).filter(|(_, diff)| diff.content == file.content)
        else {
            return 0;
        };
        let left = self.approvals.unapproved(file.id, &self.rows_of(diff, &diff.changes, 0..u32::MAX));
        let undrawn = |side: Side| {
            left.lines[side]
                .iter()
                .flat_map(|lines| range_without(lines.clone(), &drawn.lines[side]))
                .collect::<Vec<_>>()
        };
        let lines: u32 =
            Side::BOTH.into_iter().map(|side| count_lines(&left.lines[side]) - count_lines(&undrawn(side))).sum();
        let withdrawn = self.approvals.of(file.id).into_iter().flat_map(|approved| &approved.withdrawn);
        withdrawn
            .filter(|own| drawn.whole_withdrawn.contains(&own.id))
            .fold(lines, |sum, own| sum.saturating_add(own.count))
    }
}

pub(super) fn is_empty(rows: &RowSelection) -> bool {
    rows.lines.old.is_empty() && rows.lines.new.is_empty() && rows.withdrawn.is_empty()
}

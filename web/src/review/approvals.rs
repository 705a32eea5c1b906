//! What is approved, what a key would approve, and where the next unapproved lines are.

use super::{Aim, Review, Section};
use docent_protocol::{Approve, Approved, Change, Deed, FileDiff, FileId, Operation, Side, Sides, within_step};
use std::collections::HashMap;
use std::ops::Range;

#[derive(Default)]
pub struct Approvals {
    stored: Vec<Approved>,
    /// With what has not been confirmed yet laid over it.
    all: HashMap<FileId, Approved>,
    /// The number of approved lines.
    pub count: u32,
}

impl Approvals {
    pub fn has(&self, file: FileId, side: Side, line: u32) -> bool {
        self.all.get(&file).is_some_and(|approved| approved.has(side, line))
    }

    pub fn is_whole(&self, file: FileId) -> bool {
        self.all.get(&file).is_some_and(|approved| approved.whole)
    }

    pub(super) fn store(&mut self, approved: Vec<Approved>) {
        self.stored = approved;
    }

    fn first_left(&self, file: FileId, change: &Change) -> Option<(Side, u32)> {
        Side::BOTH
            .into_iter()
            .find_map(|side| change[side].clone().find(|line| !self.has(file, side, *line)).map(|line| (side, line)))
    }
}

impl Review {
    pub(super) fn merge_approvals<'a>(&mut self, outbox: impl Iterator<Item = &'a Operation>) {
        let mut all: HashMap<_, _> =
            self.approvals.stored.iter().map(|approved| (approved.file, approved.clone())).collect();
        for operation in outbox.filter(|operation| operation.session == self.view.id) {
            let Deed::Approve(Approve { file, texts, changes, approved, .. }) = &operation.deed else { continue };
            let Some(diff) = self.diffs.get(file).filter(|diff| text_ids(diff) == *texts) else { continue };
            let own = all.entry(*file).or_insert(Approved { file: *file, ..Approved::default() });
            own.lines = Sides::each(|side| {
                laid_over(
                    &own.lines[side],
                    changes.as_ref().unwrap_or(&diff.changes).iter().map(|change| change[side].clone()),
                    *approved,
                )
            });
            let total = self
                .entry(*file)
                .and_then(|entry| entry.counts)
                .map_or(0, |counts| counts.old.saturating_add(counts.new));
            own.whole = *approved && (changes.is_none() || own.count() >= total);
        }
        self.approvals.count = all.values().map(Approved::count).sum();
        self.approvals.all = all;
    }

    /// The changed lines that are not approved, and if there are none, the files that are not.
    pub fn left_to_approve(&self) -> Option<(u32, usize)> {
        if self.is_walk() {
            return self
                .audit
                .coverage
                .as_ref()
                .filter(|coverage| coverage.changed > 0)
                .map(|coverage| (coverage.changed - coverage.approved, 0));
        }
        let totals = self.totals.filter(|_| !self.files.is_empty())?;
        let left = totals.old.saturating_add(totals.new).saturating_sub(self.approvals.count);
        Some((left, self.files.iter().filter(|file| left == 0 && !self.approvals.is_whole(file.id)).count()))
    }

    /// Approves the hunk or step at the cursor, or its file. If that is approved already, takes it back.
    pub fn approval(&self, whole_file: bool) -> Result<Approve, &'static str> {
        let section = self.sections[self.cursor.section];
        let diff = self.diff(section).filter(|diff| !diff.comparing).ok_or(if section == Section::Preface {
            "Move to a file to approve it"
        } else {
            "Still loading"
        })?;
        let is_whole = whole_file
            || (!self.is_walk()
                && (self.is_closed(diff.file)
                    || diff.changes.is_empty()
                    || (!self.approvals.is_whole(diff.file) && self.first_unapproved(section, None).is_none())));
        let changes =
            (!is_whole).then(|| if self.is_walk() { self.changes_in(section) } else { self.hunk_at_cursor(diff) });
        let approved = match &changes {
            Some(changes) if changes.is_empty() => return Err("No changed lines here"),
            Some(changes) => changes.iter().any(|change| self.approvals.first_left(diff.file, change).is_some()),
            None => !self.approvals.is_whole(diff.file),
        };
        Ok(Approve { file: diff.file, identity: diff.identity.clone(), texts: text_ids(diff), changes, approved })
    }

    pub fn is_step_approved(&self, index: u32) -> bool {
        let section = Section::Step { index, diff: true };
        !self.changes_in(section).is_empty() && self.first_unapproved(section, None).is_none()
    }

    /// Lets a file fold, or open, by whether it is approved.
    pub fn forget_folding(&mut self, file: FileId) {
        self.folds.entry(file).or_default().closed = None;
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
            None => self.say("Everything here is approved"),
        }
    }

    /// With `below`, only in changes that start under that row.
    pub(super) fn first_unapproved(&self, section: Section, below: Option<u32>) -> Option<(Side, u32)> {
        let (file, layout) = (self.file_of(section)?, below.map(|_| self.layout(section)));
        let row = |side: Side, line: u32| layout.as_ref().and_then(|layout| layout.row_of(side, line));
        let is_below = |change: &&Change| {
            below.is_none()
                || if change.old.is_empty() {
                    row(Side::New, change.new.start)
                } else {
                    row(Side::Old, change.old.start)
                } > below
        };
        self.changes_in(section).iter().filter(is_below).find_map(|change| self.approvals.first_left(file, change))
    }

    fn changes_in(&self, section: Section) -> Vec<Change> {
        let changes = self.diff(section).map_or(&[][..], |diff| &diff.changes);
        let Section::Step { index, .. } = section else { return changes.to_vec() };
        let Some(span) = self.view.steps.get(index as usize).map(|step| step.span) else { return Vec::new() };
        let first = changes.partition_point(|change| change[span.side].end < span.lines.first);
        let near = changes[first..].iter().take_while(|change| change[span.side].start <= span.lines.range().end);
        near.filter_map(|change| within_step(change, span)).collect()
    }

    /// From a file's header, its first hunk.
    fn hunk_at_cursor(&self, diff: &FileDiff) -> Vec<Change> {
        let holds_cursor = |hunk: &&docent_protocol::Hunk| {
            self.nearest_line().is_none_or(|(side, line)| hunk.lines[side].contains(&line))
        };
        let is_inside = |lines: &Sides<Range<u32>>, change: &Change| {
            Side::BOTH
                .iter()
                .all(|side| lines[*side].start <= change[*side].start && change[*side].end <= lines[*side].end)
        };
        let line = self.nearest_line();
        let near = diff
            .hunks
            .iter()
            .skip_while(|hunk| line.is_some_and(|(side, line)| hunk.lines[side].end <= line))
            .take(1)
            .find(holds_cursor);
        near.map_or(Vec::new(), |hunk| {
            diff.changes.iter().filter(|change| is_inside(&hunk.lines, change)).cloned().collect()
        })
    }
}

fn text_ids(diff: &FileDiff) -> Sides<Option<docent_protocol::TextId>> {
    Sides::each(|side| diff.texts[side].map(|text| text.id))
}

/// `ranges` with `others` added, or taken out.
fn laid_over(ranges: &[Range<u32>], others: impl Iterator<Item = Range<u32>>, add: bool) -> Vec<Range<u32>> {
    let weighted =
        ranges.iter().cloned().map(|range| (range, 1)).chain(others.map(|range| (range, if add { 1 } else { -1 })));
    let mut edges: Vec<_> =
        weighted.flat_map(|(range, weight)| [(range.start, weight), (range.end, -weight)]).collect();
    edges.sort_unstable();
    let (mut result, mut depth, mut start) = (Vec::new(), 0, None);
    for edges in edges.chunk_by(|a, b| a.0 == b.0) {
        depth += edges.iter().map(|(_, weight)| weight).sum::<i32>();
        match (depth > 0, start) {
            (true, None) => start = Some(edges[0].0),
            (false, Some(from)) => {
                result.push(from..edges[0].0);
                start = None;
            }
            _ => {}
        }
    }
    result
}

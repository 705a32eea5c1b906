//! What has really been on screen. Only that can be approved with one key, and the summary names the rest.

use super::{Review, Section, Top};
use crate::layout::{Kind, Layout, Row};
use docent_protocol::{ContentId, FileDiff, FileEntry, FileId, Remark, Side, Sides, Step, join_ranges, ranges_contain};
use serde::{Deserialize, Serialize};
use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

#[derive(Default)]
pub struct Exposure {
    rows: HashMap<ContentId, DrawnRows>,
    /// By session.
    pub sessions: HashMap<String, Shown>,
    /// The session whose [`Shown`] has grown since it was last stored.
    pub unstored: Option<String>,
}

/// The rows of one content that have been drawn whole.
#[derive(Default)]
pub struct DrawnRows {
    pub lines: Sides<Vec<Range<u32>>>,
    /// The changed lines that have had a row on screen, even if it was cut off at the right.
    passed: HashSet<(Side, u32)>,
    /// For each withdrawn run, how many of its rows from the top.
    withdrawn: HashMap<u64, u32>,
    pub whole_withdrawn: HashSet<u64>,
    /// What is said about the file above its code.
    pub header: bool,
}

/// The files and steps of one session that have been on screen. It outlasts a reload of the page.
#[derive(Default, Serialize, Deserialize)]
pub struct Shown {
    /// By the id of the file: its content when it was last drawn, and whether that was in the view of a round.
    files: HashMap<u64, (Option<ContentId>, bool)>,
    /// The contents of which every changed line has been on screen.
    complete: HashSet<ContentId>,
    steps: HashSet<u64>,
}

impl DrawnRows {
    /// The first row of a withdrawn run that has not been drawn.
    pub fn next_withdrawn_row(&self, id: u64) -> u32 {
        self.withdrawn.get(&id).copied().unwrap_or(0)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Sight {
    Never,
    /// It has been edited since it was on screen.
    Outdated,
    /// Some of its changed lines have been on screen, and some have not.
    Partial,
    Current,
}

impl Review {
    /// Call it for each frame that shows the code.
    pub fn note_drawn(&mut self) {
        let mut exposure = std::mem::take(&mut self.exposure);
        let screen = self.on_screen();
        // The header of the file at the top covers the first row.
        let is_covered = |top: &Top| matches!(self.sections[top.at.section], Section::File(_)) && screen.len() > 2;
        for top in screen.iter().skip(usize::from(screen.first().is_some_and(is_covered))) {
            let section = self.sections[top.at.section];
            let layout = self.layout(section);
            if let Some((diff, row)) = self.diff(section).zip(layout.row(top.at.row)) {
                self.note_row(&mut exposure, section, diff, &layout, row, *top);
            }
        }
        self.exposure = exposure;
    }

    pub fn drawn(&self, diff: &FileDiff) -> Option<&DrawnRows> {
        self.exposure.rows.get(&diff.content?)
    }

    /// The rows of a file's present content that have been drawn.
    pub fn drawn_of(&self, file: &FileEntry) -> Option<&DrawnRows> {
        self.exposure.rows.get(&file.content?)
    }

    pub fn sight_of(&self, file: &FileEntry) -> Sight {
        match self.shown().and_then(|shown| shown.files.get(&file.id.0)) {
            None => Sight::Never,
            // The two views of a round have different old sides, so their contents cannot be compared.
            Some((_, in_round)) if *in_round != self.view.since_round => Sight::Current,
            Some((content, _)) if *content == file.content => {
                let is_complete = |content| self.shown().is_some_and(|shown| shown.complete.contains(&content));
                if self.is_closed(file.id) || content.is_none_or(is_complete) { Sight::Current } else { Sight::Partial }
            }
            Some(_) => Sight::Outdated,
        }
    }

    pub fn has_shown_step(&self, index: u32, step: &Step) -> bool {
        self.shown().is_some_and(|shown| shown.steps.contains(&step_key(index, step)))
    }

    /// Each file in the content that was last on screen, or if it never was, in the content that it has now.
    pub fn held(&self) -> Vec<(FileId, ContentId)> {
        let mut held: HashMap<_, _> = self.files.iter().filter_map(|file| Some((file.id, file.content?))).collect();
        for (file, (content, _)) in self.shown().iter().flat_map(|shown| &shown.files) {
            match content {
                Some(content) => held.insert(FileId(*file), *content),
                None => held.remove(&FileId(*file)),
            };
        }
        held.into_iter().collect()
    }

    fn shown(&self) -> Option<&Shown> {
        self.exposure.sessions.get(&self.view.id)
    }

    fn note_row(
        &self,
        exposure: &mut Exposure,
        section: Section,
        diff: &FileDiff,
        layout: &Layout,
        row: Row,
        top: Top,
    ) {
        let is_loading = (diff.comparing && self.compares(section))
            || row.line(Side::New).is_some_and(|(side, line)| self.code(diff, side, line).is_none());
        if is_loading || matches!(row.segment.kind, Kind::Header) {
            return;
        }
        let shown = exposure.sessions.entry(self.view.id.clone()).or_default();
        let now = (diff.content, self.view.since_round);
        let is_new_step = self.current_step().is_some_and(|step| shown.steps.insert(step_key(self.step, step)));
        if shown.files.insert(diff.file.0, now) != Some(now) || is_new_step {
            exposure.unstored = Some(self.view.id.clone());
        }
        let Some(content) = diff.content.filter(|_| !self.is_closed(diff.file)) else { return };
        let drawn = exposure.rows.entry(content).or_default();
        let had = drawn.passed.len();
        if matches!(row.segment.kind, Kind::Code(Some(_))) {
            drawn.passed.extend(Side::BOTH.into_iter().filter_map(|side| Some((side, row.lines[side]?))));
        }
        let changed_lines = || diff.changes.iter().map(|change| change.old.len() + change.new.len()).sum();
        if (drawn.passed.len() > had || diff.changes.is_empty())
            && drawn.passed.len() >= diff.changes.len()
            && drawn.passed.len() >= changed_lines()
            && shown.complete.insert(content)
        {
            exposure.unstored = Some(self.view.id.clone());
        }
        let has_remarks = diff.remarks.iter().any(|remark| matches!(remark, Remark::Info(_)))
            || self.approvals.of(diff.file).is_some_and(|approved| approved.remark.is_some());
        let is_last_remark = self.compares(section) && top.at.row + 1 == layout.first_code_row;
        drawn.header |= !diff.comparing && (!has_remarks || is_last_remark);
        match &row.segment.kind {
            Kind::Withdrawn { id, rows, is_complete, .. } => {
                let count = drawn.withdrawn.entry(*id).or_default();
                *count += u32::from(*count == row.offset);
                if *is_complete && *count as usize >= rows.len() {
                    drawn.whole_withdrawn.insert(*id);
                }
            }
            Kind::Code(change) => {
                for side in Side::BOTH {
                    let Some(line) = row.lines[side].filter(|line| !ranges_contain(&drawn.lines[side], *line)) else {
                        continue;
                    };
                    // A line whose change is being ignored shows as if it were the same.
                    let is_plain = side == Side::New && !(diff.ignores_whitespace && self.compares(section));
                    let counts = change.is_some() || is_plain || !self.compares(section);
                    if counts && self.ends_on_screen(section, diff, (side, line), top) {
                        drawn.lines[side].push(line..line + 1);
                        drawn.lines[side] = join_ranges(std::mem::take(&mut drawn.lines[side]));
                    }
                }
            }
            Kind::Header | Kind::Fold(_) | Kind::Folded(_) | Kind::Prose(_) | Kind::Comment(..) => {}
        }
    }

    /// Whether this row of the screen has the end of a line that is being read, and not one that is scrolled out of sight.
    fn ends_on_screen(&self, section: Section, diff: &FileDiff, (side, line): (Side, u32), top: Top) -> bool {
        let (Some(code), shape) = (self.code(diff, side, line), self.shape(section, diff)) else { return false };
        if self.look.wrap {
            return top.part + 1 >= code.rows(shape).len();
        }
        // The last column is kept for the mark of a line that goes on.
        let room = shape.columns - 1;
        code.fits(self.left + room, shape.tab_width) && (self.left == 0 || !code.fits(room, shape.tab_width))
    }
}

/// A step is another one when the agent has rewritten it, or its code.
fn step_key(index: u32, step: &Step) -> u64 {
    let mut hasher = DefaultHasher::new();
    (index, &step.name, &step.title, &step.note, step.changed).hash(&mut hasher);
    hasher.finish()
}

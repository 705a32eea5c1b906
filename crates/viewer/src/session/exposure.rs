//! What has really been on screen. Only that can be approved with one key, and the summary names the rest.

use super::{ScreenRow, Stream, View};
use crate::document::{Document, SideLine};
use crate::layout::{Extent, Layout, Row, Section};
use docent_protocol::{
    ContentId, FileDiff, FileEntry, FileId, LineNumber, LineRange, Remark, RowSelection, SessionId, Side, Sides, Step,
    join_ranges, ranges_contain, ranges_without,
};
use serde::{Deserialize, Serialize};
use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};

/// A window has one, which outlasts its sessions.
#[derive(Default)]
pub struct Exposure {
    by_content: HashMap<ContentId, DrawnRows>,
    by_session: HashMap<SessionId, ShownInSession>,
    /// The session whose record has grown since it was last stored.
    unstored_session: Option<SessionId>,
}

/// The rows of one content of a file that have been drawn.
#[derive(Default)]
struct DrawnRows {
    /// The lines that have been drawn to their ends.
    whole_lines: Sides<Vec<LineRange>>,
    /// The changed lines that have had a row on screen, even if it was cut off at the right.
    changed_lines: HashSet<SideLine>,
    /// For each withdrawn run, how many of its rows from the top.
    withdrawn_rows: HashMap<u64, u32>,
    whole_withdrawn_runs: HashSet<u64>,
    /// Whether all that is said about the file above its code has been drawn.
    header: bool,
}

/// The files and steps of one session that have been on screen. The browser stores it, so its fields keep their names.
#[derive(Default, Serialize, Deserialize)]
pub struct ShownInSession {
    /// By the id of the file: its content when it was last drawn, and whether that was in the view of a round.
    files: HashMap<u64, (Option<ContentId>, bool)>,
    /// The contents of which every changed line has been on screen.
    complete: HashSet<ContentId>,
    steps: HashSet<u64>,
}

/// How much of a file has been on screen.
#[derive(Clone, Copy, PartialEq)]
pub enum Seen {
    Never,
    /// It has been edited since it was on screen.
    BeforeAnEdit,
    /// Some of its changed lines have been on screen, and some have not.
    Partly,
    Wholly,
}

/// One row of a file on the screen.
struct VisibleRow<'a> {
    view: &'a View<'a>,
    section: Section,
    diff: &'a FileDiff,
    layout: &'a Layout,
    row: Row<'a>,
    screen_row: ScreenRow,
}

impl Exposure {
    pub fn restore(by_session: HashMap<SessionId, ShownInSession>) -> Self {
        Exposure { by_session, ..Exposure::default() }
    }

    /// Notes what a frame shows of a session.
    pub fn record(&mut self, view: &View) {
        let visible_rows = view.visible_rows();
        let covered_rows = usize::from(view.is_header_pinned(&visible_rows));
        for rows in visible_rows[covered_rows..].chunk_by(|a, b| a.at.section == b.at.section) {
            let section = view.stream.sections[rows[0].at.section];
            let Some(diff) = view.stream.diff(section).filter(|diff| section.can_show(diff)) else { continue };
            let layout = view.stream.layout(section);
            let to_visible_row = |screen_row: &ScreenRow| {
                let row = layout.row(screen_row.at.row)?;
                Some(VisibleRow { view, section, diff, layout: &layout, row, screen_row: *screen_row })
            };
            let rows: Vec<_> = rows.iter().filter_map(to_visible_row).filter(VisibleRow::shows_file).collect();
            if !rows.is_empty() {
                self.record_file(&view.stream, diff, &rows);
            }
        }
    }

    fn record_file(&mut self, stream: &Stream, diff: &FileDiff, rows: &[VisibleRow]) {
        let info = &stream.document.info;
        let shown = self.by_session.entry(info.id.clone()).or_default();
        let state = (diff.content, info.since_round);
        let mut has_grown = shown.files.insert(diff.file.0, state) != Some(state);
        if let Some(step) = stream.current_step() {
            has_grown |= shown.steps.insert(step_key(stream.outline.step, step));
        }
        if let Some(content) = diff.content.filter(|_| !stream.is_folded_away(diff.file)) {
            let drawn = self.by_content.entry(content).or_default();
            let lines_before = drawn.changed_lines.len();
            for row in rows {
                drawn.record(row);
            }
            let may_be_complete_now = drawn.changed_lines.len() > lines_before || diff.changes.is_empty();
            if may_be_complete_now && drawn.has_every_changed_line(diff) {
                has_grown |= shown.complete.insert(content);
            }
        }
        if has_grown {
            self.unstored_session = Some(info.id.clone());
        }
    }

    /// The id and the record of a session that has more to store.
    pub fn take_unstored(&mut self) -> Option<(&SessionId, &ShownInSession)> {
        self.by_session.get_key_value(&self.unstored_session.take()?)
    }

    pub fn session_ids(&self) -> impl Iterator<Item = &SessionId> {
        self.by_session.keys()
    }

    pub fn forget_session(&mut self, session: &SessionId) {
        self.by_session.remove(session);
    }

    pub fn has_drawn_header(&self, content: Option<ContentId>) -> bool {
        self.drawn(content).is_some_and(|drawn| drawn.header)
    }

    /// Those of some rows that have never been drawn whole.
    pub fn undrawn(&self, content: Option<ContentId>, rows: &RowSelection) -> RowSelection {
        let Some(drawn) = self.drawn(content) else { return rows.clone() };
        RowSelection {
            lines: Sides::each(|side| ranges_without(&rows.lines[side], &drawn.whole_lines[side])),
            withdrawn: rows.withdrawn.iter().copied().filter(|id| !drawn.whole_withdrawn_runs.contains(id)).collect(),
            header: rows.header && !drawn.header,
        }
    }

    /// The first row of a withdrawn run that has not been drawn.
    pub fn next_withdrawn_row(&self, content: Option<ContentId>, run: u64) -> u32 {
        self.drawn(content).and_then(|drawn| drawn.withdrawn_rows.get(&run)).copied().unwrap_or(0)
    }

    pub fn seen(&self, stream: &Stream, file: &FileEntry) -> Seen {
        let info = &stream.document.info;
        let Some(shown) = self.by_session.get(&info.id) else { return Seen::Never };
        let Some(&(content, was_in_round)) = shown.files.get(&file.id.0) else { return Seen::Never };
        // The two views of a round have different old sides, so their contents cannot be compared.
        if was_in_round != info.since_round {
            Seen::Wholly
        } else if content != file.content {
            Seen::BeforeAnEdit
        } else if stream.is_folded_away(file.id) || content.is_none_or(|content| shown.complete.contains(&content)) {
            Seen::Wholly
        } else {
            Seen::Partly
        }
    }

    pub fn has_shown_step(&self, session: &SessionId, index: u32, step: &Step) -> bool {
        self.by_session.get(session).is_some_and(|shown| shown.steps.contains(&step_key(index, step)))
    }

    /// Each file in the content that was last on screen, or if it never was, in the content that it has now.
    pub fn held_contents(&self, document: &Document) -> Vec<(FileId, ContentId)> {
        let mut held: HashMap<_, _> = document.files.entries().iter().map(|file| (file.id, file.content)).collect();
        if let Some(shown) = self.by_session.get(&document.info.id) {
            held.extend(shown.files.iter().map(|(file, (content, _))| (FileId(*file), *content)));
        }
        held.into_iter().filter_map(|(file, content)| Some((file, content?))).collect()
    }

    fn drawn(&self, content: Option<ContentId>) -> Option<&DrawnRows> {
        self.by_content.get(&content?)
    }
}

impl DrawnRows {
    fn record(&mut self, visible: &VisibleRow) {
        self.header = self.header || visible.completes_header();
        let row = visible.row;
        let behaviour = row.behaviour();
        if let Some(run) = behaviour.withdrawn {
            // A run counts only as far as it has been read without a gap.
            let drawn_rows = self.withdrawn_rows.entry(run.id).or_default();
            if *drawn_rows == row.offset {
                *drawn_rows += 1;
            }
            if run.is_complete && *drawn_rows as usize >= run.lines.len() {
                self.whole_withdrawn_runs.insert(run.id);
            }
        }
        match behaviour.extent {
            Extent::RowPerLine { change } => self.record_lines(visible, change.is_some()),
            Extent::HiddenLines | Extent::Rows(_) => {}
        }
    }

    fn record_lines(&mut self, visible: &VisibleRow, is_changed: bool) {
        for side in Side::BOTH {
            let Some(line) = visible.row.lines[side] else { continue };
            if is_changed {
                self.changed_lines.insert((side, line));
            }
            // While whitespace is ignored, a line that looks unchanged may have a change that is not shown.
            let is_shown_as_it_is =
                is_changed || !visible.section.compares() || (side == Side::New && !visible.diff.ignores_whitespace);
            let lines = &mut self.whole_lines[side];
            if is_shown_as_it_is && !ranges_contain(lines, line) && visible.shows_end_of(side, line) {
                lines.push(LineRange::counted(line, 1));
                *lines = join_ranges(std::mem::take(lines));
            }
        }
    }

    fn has_every_changed_line(&self, diff: &FileDiff) -> bool {
        // Each change has a line, so the first test spares most frames the sum.
        self.changed_lines.len() >= diff.changes.len()
            && self.changed_lines.len() as u32
                >= diff.changes.iter().map(|change| change.old.len() + change.new.len()).sum()
    }
}

impl VisibleRow<'_> {
    /// Whether it shows something of the file, which a line of code does not until its text has arrived.
    fn shows_file(&self) -> bool {
        let has_text = |(side, line)| self.view.document.code(self.diff, side, line).is_some();
        self.row.behaviour().counts_as_shown && self.row.line(Side::New).is_none_or(has_text)
    }

    /// Whether the person has now seen all that is said about the file above its code.
    fn completes_header(&self) -> bool {
        let approved = self.view.document.approvals.of(self.diff.file);
        let has_remarks = self.diff.remarks.iter().any(|remark| matches!(remark, Remark::Info(_)))
            || approved.is_some_and(|approved| approved.header.is_some());
        let is_last_remark = self.section.compares() && self.screen_row.at.row + 1 == self.layout.first_code_row;
        !self.diff.comparing && (!has_remarks || is_last_remark)
    }

    /// Whether it has the end of a line that is being read, as opposed to one that is scrolled out of sight.
    fn shows_end_of(&self, side: Side, line: LineNumber) -> bool {
        let Some(code) = self.view.document.code(self.diff, side, line) else { return false };
        let shape = self.view.stream.geometry.code_columns(self.section, self.diff).shape;
        if self.view.stream.options.wrap {
            return self.screen_row.part + 1 >= code.row_starts(shape).len();
        }
        // The last column is kept for the mark of a line that goes on.
        let room = shape.columns - 1;
        let left = self.view.viewport.left;
        code.fits(left + room, shape.tab_width) && (left == 0 || !code.fits(room, shape.tab_width))
    }
}

/// A step counts as another one when the agent has rewritten it, or its code.
fn step_key(index: u32, step: &Step) -> u64 {
    let mut hasher = DefaultHasher::new();
    (index, &step.name, &step.title, &step.note, step.changed).hash(&mut hasher);
    hasher.finish()
}

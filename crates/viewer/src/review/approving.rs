//! What the keys that approve do. One press approves only what has been drawn.

use super::approvals::is_empty;
use super::arrange::CONTEXT;
use super::{Aim, Look, Review, Section, Sight};
use docent_protocol::{Approve, Change, ContentId, FileDiff, Hunk, RowSelection, Side, Sides, ranges_without};
use std::rc::Rc;

/// Why a key approved nothing.
pub enum NotApproved {
    NothingHere,
    Because(&'static str),
    /// Lines that had not been drawn are now in view, for this reason.
    Showing(&'static str),
}

/// What an approval would cover that has never been drawn.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Undrawn {
    pub lines: u32,
    /// Files that have no lines to count, and whose name, mode or kind of change was not on screen.
    pub files: usize,
}

impl Review {
    /// Approves the hunk or step at the cursor, or if that is approved already, takes it back.
    pub fn approve_here(&mut self) -> Result<Approve, NotApproved> {
        let section = self.sections[self.cursor.section];
        let (diff, content) = self.diff_to_approve()?;
        let request = |rows, approved| Ok(Approve { file: diff.file, content, rows, approved });
        if self.is_closed(diff.file) {
            if self.approvals.is_whole(diff.file) {
                return request(None, false);
            }
            self.folds.entry(diff.file).or_default().closed = Some(false);
            self.invalidate(Some(diff.file));
            self.go(section, Aim::Unapproved);
            return Err(NotApproved::Showing("It was folded"));
        }
        let rows = if self.is_walk() { self.rows_in_section(section, &diff) } else { self.rows_at_cursor(&diff) };
        let left = self.approvals.unapproved(diff.file, &rows);
        let has_no_row_left = !self.approvals.is_whole(diff.file) && self.first_unapproved(section, None).is_none();
        if (self.is_walk() || has_no_row_left) && self.hides_unapproved_whitespace(&diff) {
            self.set_look(Look { ignore_whitespace: false, ..self.look.clone() });
            self.go_once_reloaded(section);
            return Err(NotApproved::Showing("Whitespace was ignored"));
        }
        let has_header = self.drawn(&diff).is_some_and(|drawn| drawn.header);
        if !is_empty(&left) {
            self.show_undrawn(section, &diff, &left)?;
            return request(Some(RowSelection { header: has_header, ..left }), true);
        }
        match (has_no_row_left && !self.is_walk(), has_header) {
            (true, true) => request(Some(RowSelection { header: true, ..RowSelection::default() }), true),
            (true, false) => {
                self.go(section, Aim::Start);
                Err(NotApproved::Showing("There is more above the code"))
            }
            (false, _) if !is_empty(&rows) => request(Some(rows), false),
            (false, _) if diff.changes.is_empty() && self.approvals.is_whole(diff.file) => request(None, false),
            (false, _) => Err(NotApproved::NothingHere),
        }
    }

    /// Approves the cursor's file, or if that is approved already, takes it back.
    pub fn approve_file(&self) -> Result<(Approve, Undrawn), NotApproved> {
        let (diff, content) = self.diff_to_approve()?;
        let approved = !self.approvals.is_whole(diff.file);
        let mut undrawn = Undrawn::default();
        if let Some(entry) = self.entry(diff.file).filter(|_| approved) {
            let left = self.approvals.count_left(entry);
            if self.is_walk()
                && left == 0
                && diff.hunks.is_empty()
                && entry.status == docent_protocol::Status::Unchanged
            {
                return Err(NotApproved::NothingHere);
            }
            undrawn.lines = left.saturating_sub(self.count_drawn_unapproved(entry));
            undrawn.files = usize::from(undrawn.lines == 0 && !self.drawn(&diff).is_some_and(|drawn| drawn.header));
        }
        Ok((Approve { file: diff.file, content, rows: None, approved }, undrawn))
    }

    /// What approving the whole change would cover unseen. A walk and the view of a round show only part of it.
    pub fn undrawn_in_whole_change(&self) -> Undrawn {
        let unapproved = || self.files.iter().filter(|file| !self.approvals.is_whole(file.id));
        let drawn: u32 = unapproved().map(|file| self.count_drawn_unapproved(file)).sum();
        let in_view: u32 = unapproved().map(|file| self.approvals.count_left(file)).sum();
        let whole = self.audit.whole.clone().unwrap_or_default();
        let is_read = |file: &&docent_protocol::FileEntry| {
            self.approvals.count_left(file) == 0
                && self.sight_of(file) == Sight::Current
                && self.drawn_of(file).is_some_and(|drawn| drawn.header)
        };
        let read_without_lines = if self.is_walk() { 0 } else { unapproved().filter(is_read).count() };
        Undrawn {
            lines: whole.unapproved_lines.max(in_view).saturating_sub(drawn),
            files: whole.unapproved_without_lines.saturating_sub(read_without_lines),
        }
    }

    fn diff_to_approve(&self) -> Result<(Rc<FileDiff>, ContentId), NotApproved> {
        let section = self.sections[self.cursor.section];
        if section == Section::Preface {
            return Err(NotApproved::Because("Move to a file to approve it"));
        }
        let is_ready = |diff: &&Rc<FileDiff>| !diff.comparing && diff.ignores_whitespace == self.look.ignore_whitespace;
        let diff = self.diff(section).filter(is_ready).ok_or(NotApproved::Because("Still loading"))?;
        let content = diff.content.ok_or(NotApproved::Because("A file that cannot be read cannot be approved"))?;
        Ok((diff.clone(), content))
    }

    fn hides_unapproved_whitespace(&self, diff: &FileDiff) -> bool {
        let shown = self.approvals.unapproved(diff.file, &self.rows_of(diff, &diff.changes, 0..u32::MAX));
        let shown: u32 = Side::BOTH.iter().map(|side| docent_protocol::count_lines(&shown.lines[*side])).sum();
        let withdrawn = self.approvals.of(diff.file).map_or(0, |own| own.withdrawn.iter().map(|run| run.count).sum());
        diff.ignores_whitespace
            && self.entry(diff.file).is_some_and(|entry| self.approvals.count_left(entry) > shown + withdrawn)
    }

    /// Goes to a file's first unapproved lines when its next diff has come.
    fn go_once_reloaded(&mut self, section: Section) {
        let Some(file) = self.file_of(section) else { return };
        self.keeping_place(|review| {
            review.diffs.remove(&file);
            review.invalidate(Some(file));
        });
        match section {
            Section::Step { index, .. } => self.go(Section::Step { index, diff: true }, Aim::Start),
            _ => self.go(section, Aim::Unapproved),
        }
    }

    /// Brings the first of these rows that has not been drawn into view, if there is one.
    fn show_undrawn(&mut self, section: Section, diff: &FileDiff, rows: &RowSelection) -> Result<(), NotApproved> {
        let drawn = self.drawn(diff);
        let undrawn = RowSelection {
            lines: Sides::each(|side| ranges_without(&rows.lines[side], drawn.map_or(&[], |drawn| &drawn.lines[side]))),
            withdrawn: rows
                .withdrawn
                .iter()
                .copied()
                .filter(|id| !drawn.is_some_and(|drawn| drawn.whole_withdrawn.contains(id)))
                .collect(),
            header: false,
        };
        let Some((side, line)) = self.first_of(section, diff, &undrawn, None) else { return Ok(()) };
        let shows_old_side = diff.texts.new.is_none();
        let needs_diff = !undrawn.withdrawn.is_empty() || (!undrawn.lines.old.is_empty() && !shows_old_side);
        if let Section::Step { index, diff: false } = section
            && needs_diff
        {
            self.go(Section::Step { index, diff: true }, Aim::Start);
            return Err(NotApproved::Showing("The step also removes lines"));
        }
        if undrawn.lines == Sides::default() {
            return Err(self.show_withdrawn(section, undrawn.withdrawn[0]));
        }
        let (code, shape) = (self.code(diff, side, line), self.shape(section, diff));
        let is_cut = !self.look.wrap && code.is_some_and(|code| !code.fits(shape.columns - 1, shape.tab_width));
        let row = self.layout(section).row_of(side, line);
        let is_in_view =
            self.on_screen().iter().skip(1).any(|top| top.at.section == self.cursor.section && Some(top.at.row) == row);
        if is_in_view && code.is_none() {
            return Err(NotApproved::Because("Still loading"));
        }
        // A wrapped line can be taller than the screen.
        if is_in_view && self.look.wrap && self.cursor_line() == Some((side, line)) && self.cursor_y() <= 1 {
            self.scroll(self.body_height() as isize - 2);
            return Err(NotApproved::Showing("The line goes on"));
        }
        self.left = 0;
        self.set_look(Look { wrap: self.look.wrap || is_cut, ..self.look.clone() });
        self.go(section, Aim::Line(side, line));
        if !is_in_view || !is_cut {
            self.put_cursor_at(1);
        }
        Err(NotApproved::Showing(if is_cut { "Lines were cut off" } else { "It goes on here" }))
    }

    fn show_withdrawn(&mut self, section: Section, id: u64) -> NotApproved {
        let next_row = self.file_of(section).and_then(|file| self.diffs.get(&file)).and_then(|diff| self.drawn(diff));
        let offset = next_row.map_or(0, |drawn| drawn.next_withdrawn_row(id));
        match self.layout(section).withdrawn_row(id, offset) {
            Some(row) => {
                self.cursor.row = row;
                self.put_cursor_at(1);
                NotApproved::Showing("Approved lines were withdrawn here")
            }
            None => NotApproved::Because("Too many lines were withdrawn here to show. Approve the whole file"),
        }
    }

    /// The hunk at the cursor, or from a file's header its first. Outside any hunk, what is withdrawn or restored close by.
    fn rows_at_cursor(&self, diff: &FileDiff) -> RowSelection {
        let cursor = self.nearest_line();
        let is_before = |hunk: &Hunk| cursor.is_some_and(|(side, line)| hunk.lines[side].end <= line);
        let hunk = diff.hunks.get(diff.hunks.partition_point(is_before));
        let Some(hunk) = hunk.filter(|hunk| cursor.is_none_or(|(side, line)| hunk.lines[side].contains(&line))) else {
            let cursor = cursor.or_else(|| self.first_unapproved(Section::File(diff.file), None));
            let near = cursor.map_or(0..0, |(_, line)| line.saturating_sub(CONTEXT)..line.saturating_add(CONTEXT + 1));
            let restored = self.approvals.of(diff.file).into_iter().flat_map(|approved| &approved.restored);
            let touched = restored.filter(|lines| lines.start < near.end && near.start < lines.end);
            let near = touched.fold(near.clone(), |near, lines| near.start.min(lines.start)..near.end.max(lines.end));
            return self.rows_of(diff, &[], near);
        };
        let is_inside = |change: &&Change| {
            Side::BOTH.iter().all(|side| {
                hunk.lines[*side].start <= change[*side].start && change[*side].end <= hunk.lines[*side].end
            })
        };
        let changes: Vec<_> = diff.changes.iter().filter(is_inside).cloned().collect();
        self.rows_of(diff, &changes, if diff.texts.new.is_some() { hunk.lines.new.clone() } else { 0..u32::MAX })
    }
}

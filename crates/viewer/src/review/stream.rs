//! Scrolling. Nothing here looks further than a screen from where it starts.

use super::{Review, Section};
use crate::layout::Kind;
use docent_protocol::{Change, Side, across};
use std::rc::Rc;

/// Rows kept between the cursor and the edges. The first is where the sticky header lies.
const MARGIN: isize = 2;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    pub section: usize,
    pub row: u32,
}

/// A row of the screen. A wrapped line has several parts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Top {
    pub at: Position,
    pub part: usize,
}

/// The cursor's place in terms that outlast a new layout.
pub(super) struct Bookmark {
    section: Section,
    position: Position,
    line: Option<(Side, u32)>,
    comment: Option<(Rc<str>, u32)>,
    y: isize,
    was_at_start: bool,
}

impl Review {
    pub fn rows_in(&self, section: usize) -> u32 {
        self.layout(self.sections[section]).rows
    }

    pub fn first(&self) -> Position {
        Position { section: (self.rows_in(0) == 0 && self.sections.len() > 1) as usize, row: 0 }
    }

    pub fn last(&self) -> Position {
        let section = self.sections.len() - 1;
        Position { section, row: self.rows_in(section).saturating_sub(1) }
    }

    pub fn after(&self, at: Position) -> Option<Position> {
        if at.row + 1 < self.rows_in(at.section) {
            return Some(Position { row: at.row + 1, ..at });
        }
        (at.section + 1 < self.sections.len()).then_some(Position { section: at.section + 1, row: 0 })
    }

    pub fn before(&self, at: Position) -> Option<Position> {
        match at.row.checked_sub(1) {
            Some(row) => Some(Position { row, ..at }),
            None => at
                .section
                .checked_sub(1)
                .and_then(|section| Some(Position { section, row: self.rows_in(section).checked_sub(1)? })),
        }
    }

    pub fn height(&self, at: Position) -> usize {
        let section = self.sections[at.section];
        let Some(diff) = self.diff(section).filter(|_| self.look.wrap) else { return 1 };
        let (layout, shape) = (self.layout(section), self.shape(section, diff));
        let Some(row) = layout.row(at.row) else { return 1 };
        let drawn = if self.is_split(section) {
            [row.line(Side::Old), row.line(Side::New)]
        } else {
            [row.line(Side::New), None]
        };
        drawn
            .into_iter()
            .flatten()
            .filter_map(|(side, line)| self.code(diff, side, line))
            .map(|code| code.rows(shape).len())
            .max()
            .unwrap_or(1)
    }

    /// The rows of the screen from `top` down.
    pub fn down_from(&self, top: Top) -> impl Iterator<Item = Top> {
        std::iter::successors(Some(top), |top| match top.part + 1 {
            part if part < self.height(top.at) => Some(Top { part, ..*top }),
            _ => Some(Top { at: self.after(top.at)?, part: 0 }),
        })
    }

    fn up_from(&self, top: Top) -> impl Iterator<Item = Top> {
        std::iter::successors(Some(top), |top| match top.part.checked_sub(1) {
            Some(part) => Some(Top { part, ..*top }),
            None => self.before(top.at).map(|at| Top { at, part: self.height(at) - 1 }),
        })
    }

    pub fn on_screen(&self) -> Vec<Top> {
        self.down_from(self.top).take(self.body_height()).collect()
    }

    /// Moves the view, and the cursor only as far as it must to stay in it.
    pub fn scroll(&mut self, rows: isize) {
        self.top = self.moved(self.top, rows);
        self.fill();
        let screen = self.on_screen();
        let is_at_start = self.top == Top { at: self.first(), part: 0 };
        let highest = screen[(!is_at_start && !self.is_walk() && screen.len() > 1) as usize].at;
        // A selection stays in its file, even if that scrolls away.
        let carried = self.cursor.clamp(highest, screen[screen.len() - 1].at);
        if self.selecting.is_none() || carried.section == self.cursor.section {
            self.cursor = carried;
        }
    }

    /// Moves the view and the cursor together.
    pub fn scroll_with_cursor(&mut self, rows: isize) {
        let target = self.moved(Top { at: self.cursor, part: 0 }, rows).at;
        if self.selecting.is_none() || target.section == self.cursor.section {
            self.cursor = target;
        }
        self.scroll(rows);
    }

    /// Scrolls as little as will bring the cursor into view.
    pub fn reveal(&mut self) {
        let height = self.body_height() as isize;
        let margin = MARGIN.min((height - 1) / 2);
        let lowest = (height - margin - self.height(self.cursor) as isize).max(margin);
        self.put_cursor_at(self.cursor_y().clamp(margin, lowest));
    }

    /// Scrolls so that the cursor is on row `y` of the body, or as near as the ends allow.
    pub fn put_cursor_at(&mut self, y: isize) {
        self.top = self.moved(Top { at: self.cursor, part: 0 }, -y);
        self.fill();
    }

    /// Negative above the screen, and the screen's height anywhere below it.
    pub fn cursor_y(&self) -> isize {
        if self.cursor <= self.top.at {
            return if self.cursor == self.top.at { -(self.top.part as isize) } else { -1 };
        }
        self.down_from(self.top).take(self.body_height()).take_while(|top| top.at < self.cursor).count() as isize
    }

    /// Makes a change that moves rows, and keeps the cursor on its line and at its height.
    pub fn keeping_place(&mut self, change: impl FnOnce(&mut Self)) {
        let bookmark = self.bookmark();
        change(self);
        self.restore(bookmark);
    }

    pub(super) fn bookmark(&self) -> Bookmark {
        let section = self.sections[self.cursor.section];
        let layout = self.layout(section);
        let row = layout.row(self.cursor.row);
        let comment = row.and_then(|row| {
            if let Kind::Comment(id, _) = &row.segment.kind { Some((id.clone(), row.offset)) } else { None }
        });
        let hidden = row.and_then(|row| Some((Side::New, row.segment.lines.new.clone().next()?)));
        let line = row
            .and_then(|row| row.line(self.side))
            .or(hidden)
            .or_else(|| comment.as_ref().and_then(|_| self.nearest_line()));
        Bookmark {
            section,
            position: self.cursor,
            line,
            comment,
            y: self.cursor_y(),
            was_at_start: self.top == Top { at: self.first(), part: 0 },
        }
    }

    pub(super) fn restore(&mut self, bookmark: Bookmark) {
        let found = self.sections.iter().position(|section| *section == bookmark.section);
        let section = found.unwrap_or(bookmark.position.section).min(self.sections.len() - 1);
        let layout = self.layout(self.sections[section]);
        let by_comment =
            bookmark.comment.and_then(|(id, offset)| Some(layout.comments().find(|(_, own)| **own == *id)?.0 + offset));
        let by_line = || {
            let (side, line) = bookmark.line?;
            layout.row_of(side, line).or_else(|| layout.row_of(side.other(), line))
        };
        let row = found.map_or(0, |_| by_comment.or_else(by_line).unwrap_or(bookmark.position.row));
        self.cursor = Position { section, row: row.min(layout.rows.saturating_sub(1)) }.max(self.first());
        self.selecting = self.selecting.filter(|_| found.is_some());
        self.top = Top { at: self.first(), part: 0 };
        // What arrives above the first row should be seen, not pushed out of sight.
        if !bookmark.was_at_start || self.cursor_y() >= self.body_height() as isize {
            self.put_cursor_at(
                bookmark.y.clamp(1 - self.height(self.cursor) as isize, self.body_height() as isize - 1),
            );
        }
    }

    fn moved(&self, from: Top, rows: isize) -> Top {
        let count = rows.unsigned_abs() + 1;
        if rows < 0 { self.up_from(from).take(count).last() } else { self.down_from(from).take(count).last() }
            .unwrap_or(from)
    }

    /// Leaves no room at the bottom while there is more above.
    fn fill(&mut self) {
        self.top = self.moved(self.top, self.on_screen().len() as isize - self.body_height() as isize);
    }
}

impl Bookmark {
    pub(super) fn follow(&mut self, section_is_edited: impl Fn(Section) -> bool, edits: &[Change]) {
        if section_is_edited(self.section) {
            self.line = self.line.map(|line| edited(line, edits));
        }
    }
}

/// Where a line is after its file has been edited.
pub(super) fn edited((side, line): (Side, u32), edits: &[Change]) -> (Side, u32) {
    (side, if side == Side::New { across(edits, Side::Old, line).unwrap_or_else(|start| start) } else { line })
}

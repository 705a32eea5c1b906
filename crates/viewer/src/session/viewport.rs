//! Where the person is: the cursor, the scroll position and the selection. Nothing here looks further than a screen
//! from where it starts.

use super::{Direction, Position, ScreenRow, Stream};
use crate::document::SideLine;
use crate::layout::{RowIndex, Section};
use docent_protocol::{Change, CommentId, Side, across};
use std::rc::Rc;

/// Rows kept between the cursor and the edges. The first is where the pinned header lies.
const MARGIN: isize = 2;

#[derive(Default)]
pub struct Viewport {
    pub cursor: Position,
    /// The side that the cursor is on, where a row has two.
    pub side: Side,
    /// The first row of the body.
    pub top: ScreenRow,
    /// Columns scrolled out to the left.
    pub left: usize,
    /// The line at which a selection began, in the cursor's file.
    pub selection_start: Option<SideLine>,
    /// Where to go once the host has sent enough.
    pub pending_jump: Option<Jump>,
    /// Unset until the first jump, while the cursor is nowhere in particular.
    pub is_placed: bool,
    /// Whether the person put the cursor on its line, as opposed to a step opening there or a scroll carrying it there.
    pub is_line_chosen: bool,
    /// Where the person was when their file went out of view. It is forgotten as soon as they move.
    pub lost_place: Option<Place>,
}

pub struct Jump {
    pub section: Section,
    pub target: JumpTarget,
}

/// Where in a section to go. A direction says whether it is the first of its kind or the last.
#[derive(Clone, PartialEq)]
pub enum JumpTarget {
    /// The top of a file, or a step's note and lines.
    Start,
    /// A step's lines, even if its note then scrolls away.
    StepLines,
    End,
    Hunk(Direction),
    AnyComment(Direction),
    Match(Direction),
    Unapproved,
    Line(SideLine),
    Comment(CommentId),
}

/// The cursor's place in terms that outlast its file's id.
pub struct Place {
    pub path: String,
    pub previous_path: Option<String>,
    pub line: Option<SideLine>,
    pub cursor_y: isize,
    /// Whether the file's new side had any lines.
    pub had_text: bool,
}

/// The cursor's place in terms that outlast a new layout.
pub struct Bookmark {
    pub section: Section,
    pub line: Option<SideLine>,
    position: Position,
    /// The id of the comment that the cursor is in, and which of its rows.
    comment: Option<(Rc<CommentId>, u32)>,
    cursor_y: isize,
    was_at_start: bool,
}

impl Viewport {
    pub fn is_selecting(&self) -> bool {
        self.selection_start.is_some()
    }

    /// A sideways scroll is left behind with its file, since the next might look blank with it.
    pub fn move_cursor(&mut self, at: Position) {
        if at.section != self.cursor.section {
            self.left = 0;
        }
        self.cursor = at;
    }

    pub fn visible_rows(&self, stream: &Stream) -> Vec<ScreenRow> {
        stream.screen_rows(self.top, Direction::Forward).take(stream.body_height()).collect()
    }

    /// The row of the body that the cursor is on. It is negative above the body, and the body's height anywhere below.
    pub fn cursor_y(&self, stream: &Stream) -> isize {
        if self.cursor < self.top.at {
            return -1;
        }
        if self.cursor == self.top.at {
            return -(self.top.part as isize);
        }
        let body = stream.screen_rows(self.top, Direction::Forward).take(stream.body_height());
        body.take_while(|row| row.at < self.cursor).count() as isize
    }

    /// Moves the view, and the cursor only as far as it must to stay in it.
    pub fn scroll(&mut self, stream: &Stream, rows: isize) {
        self.set_top(stream, stream.offset(self.top, rows));
        let visible = self.visible_rows(stream);
        // In a change, a file's header is pinned over the first row once anything has scrolled away.
        let is_first_row_covered = !stream.is_walk() && !self.is_at_start(stream) && visible.len() > 1;
        let highest = visible[usize::from(is_first_row_covered)].at;
        let lowest = visible[visible.len() - 1].at;
        self.carry_cursor_to(self.cursor.clamp(highest, lowest));
    }

    /// Moves the view and the cursor together.
    pub fn scroll_with_cursor(&mut self, stream: &Stream, rows: isize) {
        self.carry_cursor_to(stream.offset(self.cursor.into(), rows).at);
        self.scroll(stream, rows);
    }

    /// Scrolls as little as will bring the cursor into view.
    pub fn reveal_cursor(&mut self, stream: &Stream) {
        let height = stream.body_height() as isize;
        let margin = MARGIN.min((height - 1) / 2);
        let lowest = (height - margin - stream.height(self.cursor) as isize).max(margin);
        self.put_cursor_at(stream, self.cursor_y(stream).clamp(margin, lowest));
    }

    /// Scrolls so that the cursor is on row `y` of the body, or as near as the ends allow.
    pub fn put_cursor_at(&mut self, stream: &Stream, y: isize) {
        self.set_top(stream, stream.offset(self.cursor.into(), -y));
    }

    /// Moves the cursor, and scrolls so that it is on row `y` of the body.
    pub fn jump_to(&mut self, stream: &Stream, at: Position, y: isize) {
        self.move_cursor(at.max(stream.first()));
        self.put_cursor_at(stream, y);
    }

    pub fn bookmark(&self, stream: &Stream) -> Bookmark {
        let mut bookmark = Bookmark {
            section: stream.sections[self.cursor.section],
            line: None,
            position: self.cursor,
            comment: None,
            cursor_y: self.cursor_y(stream),
            was_at_start: self.is_at_start(stream),
        };
        if let Some(row) = stream.layout_at(self.cursor).row(self.cursor.row) {
            let first_hidden_line = row.segment.lines.new.clone().next().map(|line| (Side::New, line));
            bookmark.line = row.line(self.side).or(first_hidden_line);
            if let Some(id) = row.behaviour().comment {
                bookmark.comment = Some((id.clone(), row.offset));
                bookmark.line = stream.nearest_line(self.cursor, self.side);
            }
        }
        bookmark
    }

    /// Puts the cursor back on its comment or its line, and at its height on the screen.
    pub fn restore(&mut self, stream: &Stream, bookmark: Bookmark) {
        let cursor = match stream.index_of(bookmark.section) {
            Some(section) => Position { section, row: bookmark.find_row(stream) }.min(stream.last_in(section)),
            None => {
                self.selection_start = None;
                Position { section: bookmark.position.section.min(stream.sections.len() - 1), row: RowIndex::TOP }
            }
        };
        self.cursor = cursor.max(stream.first());
        self.top = stream.first().into();
        // At the start, what arrives above the first row should be seen, not pushed out of sight.
        let height = stream.body_height() as isize;
        if !bookmark.was_at_start || self.cursor_y(stream) >= height {
            let highest = 1 - stream.height(self.cursor) as isize;
            self.put_cursor_at(stream, bookmark.cursor_y.clamp(highest, height - 1));
        }
    }

    fn is_at_start(&self, stream: &Stream) -> bool {
        self.top == stream.first().into()
    }

    /// A selection stays in its file, even if that scrolls away.
    fn carry_cursor_to(&mut self, at: Position) {
        if !self.is_selecting() || at.section == self.cursor.section {
            self.is_line_chosen &= at == self.cursor;
            self.move_cursor(at);
        }
    }

    /// Leaves no empty rows at the bottom while there is more above.
    fn set_top(&mut self, stream: &Stream, top: ScreenRow) {
        let height = stream.body_height();
        let filled = stream.screen_rows(top, Direction::Forward).take(height).count();
        self.top = stream.offset(top, filled as isize - height as isize);
    }
}

impl Bookmark {
    fn find_row(&self, stream: &Stream) -> RowIndex {
        let layout = stream.layout(self.section);
        if let Some((id, offset)) = &self.comment
            && let Some(row) = layout.row_of_comment(id)
        {
            return row + *offset;
        }
        if let Some((side, line)) = self.line
            && let Some(row) = layout.row_of(side, line).or_else(|| layout.row_of(side.other(), line))
        {
            return row;
        }
        self.position.row
    }
}

/// Where a line is after its file's new side has been edited.
pub fn line_after_edits((side, line): SideLine, edits: &[Change]) -> SideLine {
    match side {
        Side::Old => (side, line),
        Side::New => (side, across(edits, Side::Old, line).unwrap_or_else(|start_of_edit| start_of_edit)),
    }
}

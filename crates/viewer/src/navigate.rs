//! The commands that act on one open session: they move through it, fold it and choose what to approve in it.
//!
//! Each is a function of a [`Navigator`]. None of them talks to the host.

pub mod approving;
pub mod folding;
pub mod jump;
pub mod moves;
mod place;
pub mod receive;
pub mod searching;

use crate::layout::RowIndex;
use crate::options::ViewOptions;
use crate::session::{OpenSession, Position, Stream, View, Viewport};

/// The parts of a window that a command may change.
pub struct Navigator<'a> {
    pub session: &'a mut OpenSession,
    pub options: &'a mut ViewOptions,
    pub notice: &'a mut Option<String>,
}

impl<'a> Navigator<'a> {
    /// There is none unless a session is open.
    pub fn new(
        session: &'a mut Option<OpenSession>,
        options: &'a mut ViewOptions,
        notice: &'a mut Option<String>,
    ) -> Option<Self> {
        Some(Navigator { session: session.as_mut()?, options, notice })
    }

    pub fn view(&self) -> View<'_> {
        self.session.view(*self.options)
    }

    pub fn viewport_and_stream(&mut self) -> (&mut Viewport, Stream<'_>) {
        self.session.viewport_and_stream(*self.options)
    }

    pub fn say(&mut self, notice: &str) {
        *self.notice = Some(notice.into());
    }

    /// Makes a change that moves rows, and keeps the cursor on its line and at its height.
    pub fn keeping_place(&mut self, change: impl FnOnce(&mut OpenSession, &mut ViewOptions)) {
        let (viewport, stream) = self.viewport_and_stream();
        let bookmark = viewport.bookmark(&stream);
        change(self.session, self.options);
        let (viewport, stream) = self.viewport_and_stream();
        viewport.restore(&stream, bookmark);
    }

    pub fn set_options(&mut self, new: ViewOptions) {
        if new != *self.options {
            self.keeping_place(|session, options| {
                *options = new;
                if new.wrap {
                    session.viewport.left = 0;
                }
            });
        }
    }

    pub fn set_filter(&mut self, text: String) {
        let before = place::current(&self.view());
        self.keeping_place(|session, _| {
            if session.outline.filter.text != text {
                session.outline.filter.edit().text = text;
            }
        });
        place::keep(self, before);
    }

    /// Moves the cursor, and scrolls as little as will bring it into view.
    pub fn move_cursor_to(&mut self, at: Position) {
        let (viewport, stream) = self.viewport_and_stream();
        viewport.cursor = at;
        viewport.reveal_cursor(&stream);
    }

    /// Moves the cursor, and scrolls so that it is on row `y` of the body.
    pub fn jump_to(&mut self, at: Position, y: isize) {
        let (viewport, stream) = self.viewport_and_stream();
        viewport.jump_to(&stream, at, y);
    }

    /// A row of the cursor's own section.
    pub fn row_here(&self, row: RowIndex) -> Position {
        Position { row, ..self.session.viewport.cursor }
    }

    pub fn scroll(&mut self, rows: isize) {
        let (viewport, stream) = self.viewport_and_stream();
        viewport.lost_place = None;
        viewport.scroll(&stream, rows);
    }
}

//! What a click on each part of a frame means.

use crate::session::Position;
use docent_protocol::keys::Action;
use docent_protocol::{CommentId, FileId, Side};
use std::ops::Range;

#[derive(Clone, PartialEq)]
pub enum Click {
    Action(Action),
    Row(Position, Side),
    File(FileId),
    Folder(String),
    /// A row of a list.
    Item(usize),
    /// A line of the summary that says what is outstanding.
    Outstanding(usize),
    Comment(CommentId),
    /// One of the session's drafts, by its place among them.
    Draft(usize),
}

#[derive(Default)]
pub struct ClickMap {
    /// Each has its row and its columns. Of two that overlap, the first counts.
    areas: Vec<(usize, Range<usize>, Click)>,
    /// How many rows of the frame's page did not fit, which is how far it can be scrolled.
    pub page_overflow: usize,
}

impl ClickMap {
    pub fn add(&mut self, row: usize, columns: Range<usize>, click: Click) {
        self.areas.push((row, columns, click));
    }

    pub fn at(&self, column: usize, row: usize) -> Option<Click> {
        let (_, _, click) = self.areas.iter().find(|(own, columns, _)| *own == row && columns.contains(&column))?;
        Some(click.clone())
    }
}

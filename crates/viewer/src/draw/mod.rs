//! Turns the viewer's state into a screen, and says what a click on each part of it means.

mod bar;
mod checks;
mod code;
mod head;
mod pages;
mod summary;
mod tree;

pub use pages::item_count;

use crate::paint::{Frame, Line};
use crate::review::Position;
use crate::viewer::Viewer;
use docent_protocol::keys::Action;
use docent_protocol::{FileId, Side};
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
    Link(usize),
}

#[derive(Default)]
pub struct Screen {
    pub frame: Frame,
    /// For each row. Of two that overlap, the first counts.
    clicks: Vec<Vec<(Range<usize>, Click)>>,
    /// How far a page can be scrolled.
    pub overflow: usize,
}

impl Screen {
    pub fn draw(viewer: &Viewer) -> Self {
        let rows = viewer.look().rows;
        let mut screen = Screen { frame: vec![Vec::new(); rows], clicks: vec![Vec::new(); rows], overflow: 0 };
        match (&viewer.page, &viewer.review) {
            (None, Some(review)) => {
                head::draw(&mut screen, review);
                tree::draw(&mut screen, review);
                code::draw(&mut screen, review);
            }
            _ => pages::draw(&mut screen, viewer),
        }
        bar::draw(&mut screen, viewer);
        screen
    }

    pub fn click_at(&self, x: usize, y: usize) -> Option<&Click> {
        self.clicks.get(y)?.iter().find(|(columns, _)| columns.contains(&x)).map(|(_, click)| click)
    }

    /// The last row is the bar's, whatever else would like it.
    fn put(&mut self, x: usize, y: usize, line: Line) {
        if y + 1 < self.frame.len() && line.width > 0 {
            self.frame[y].push((x, line.finish()));
        }
    }

    fn on_click(&mut self, columns: Range<usize>, y: usize, click: Click) {
        if let Some(row) = self.clicks.get_mut(y) {
            row.push((columns, click));
        }
    }
}

pub fn plural(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

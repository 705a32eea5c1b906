//! Reading a window's screen, and pointing at it.

use super::{PATIENCE, Tab};
use docent_viewer::{CellPosition, Mouse, Style, width};
use std::time::{Duration, Instant};

impl Tab {
    /// The screen once the checks are in. Each row starts with a bar, so that a snapshot keeps its indentation.
    pub fn screen(&mut self) -> String {
        let mut text = self.sync().text();
        // The base's id depends on the time of its commit.
        if let Some((_, rest)) = text.split_once(", against ") {
            let id: String = rest.chars().take_while(char::is_ascii_hexdigit).collect();
            text = text.replacen(&id, &"0".repeat(id.len()), 1);
        }
        text.lines().map(|row| format!("|{row}\n")).collect()
    }

    /// Waits until the cursor is on a row with this text.
    #[track_caller]
    pub fn cursor_on(&mut self, text: &str) -> &mut Self {
        let deadline = Instant::now() + PATIENCE;
        while !self.pump().text().lines().any(|row| row.contains('▌') && row.contains(text)) {
            assert!(Instant::now() < deadline, "the cursor never came to {text:?} on\n{}", self.text());
            std::thread::sleep(Duration::from_millis(2));
        }
        self
    }

    /// The first row that shows `text`, with each run of spaces as one.
    #[track_caller]
    pub fn row(&mut self, text: &str) -> String {
        let row = self.find(text).row;
        self.viewer.frame().row_text(row).split_whitespace().collect::<Vec<_>>().join(" ")
    }

    #[track_caller]
    pub fn click(&mut self, text: &str) -> &mut Self {
        let CellPosition { column, row } = self.find(text);
        self.viewer.mouse(Mouse::Press { x: column, y: row });
        self.pump().viewer.mouse(Mouse::Release);
        self.pump()
    }

    #[track_caller]
    pub fn style_of(&mut self, text: &str) -> Style {
        let position = self.find(text);
        self.viewer.frame().style_at(position)
    }

    /// The first cell that shows `text`.
    #[track_caller]
    pub fn find(&mut self, text: &str) -> CellPosition {
        let screen = self.sees(&[text]);
        let position = |(row, line): (usize, &str)| Some(CellPosition { column: width(line.split_once(text)?.0), row });
        screen.lines().enumerate().find_map(position).unwrap()
    }
}

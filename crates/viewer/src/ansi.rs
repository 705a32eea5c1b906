//! Encodes frames as the escape codes of an xterm-like terminal. Any shell on such a terminal can use it.

mod palette;
mod scroll;

pub use palette::ColourDepth;

use crate::frame::{Cell, CellPosition, Frame, Symbol};
use crate::style::{Colour, Style};

/// A run of blanks that is longer than this is erased with one code. A shorter one takes fewer bytes as spaces.
const LONGEST_RUN_OF_SPACES: usize = 8;
/// Unchanged cells between two changes are written again if there are no more than this, since a move costs as much.
const LONGEST_REWRITTEN_GAP: usize = 8;

const BEGIN_UPDATE: &str = "\x1b[?2026h";
const END_UPDATE: &str = "\x1b[?2026l";

/// Writes only the cells that differ from the last frame. The terminal's cursor must be hidden to begin with.
#[derive(Default)]
pub struct AnsiEncoder {
    last: Option<Frame>,
    depth: ColourDepth,
    /// The terminal may be at the far end of a slow link, so frames are synchronized and rows are scrolled.
    is_tty: bool,
    last_row_hashes: Vec<u64>,
}

impl AnsiEncoder {
    pub fn for_tty(depth: ColourDepth) -> Self {
        AnsiEncoder { depth, is_tty: true, ..AnsiEncoder::default() }
    }

    /// Call it whenever the screen may have lost the last frame.
    pub fn forget(&mut self) {
        self.last = None;
    }

    pub fn encode(&mut self, frame: Frame) -> String {
        let mut last = self.last.take().filter(|last| last.columns() == frame.columns() && last.rows() == frame.rows());
        let mut output =
            Output { frame: &frame, depth: self.depth, codes: String::new(), style: None, is_wrapping_off: false };
        if self.is_tty {
            let old_hashes = std::mem::replace(&mut self.last_row_hashes, scroll::row_hashes(&frame));
            if let Some(last) = &mut last
                && let Some(scroll) = scroll::find(&old_hashes, &self.last_row_hashes)
            {
                output.scroll(&scroll);
                last.scroll(scroll.rows, scroll.distance);
            }
        }
        for row in 0..frame.rows() {
            output.write_changes(row, last.as_ref());
        }
        if output.is_wrapping_off {
            output.codes.push_str("\x1b[?7h");
        }
        let has_cursor_moved = !output.codes.is_empty() || last.as_ref().is_none_or(|last| last.cursor != frame.cursor);
        if let Some(cursor) = frame.cursor.filter(|_| has_cursor_moved) {
            output.move_to(cursor);
        }
        let mut codes = output.codes;
        if self.is_tty && last.is_none_or(|last| last.shows_cursor != frame.shows_cursor) {
            codes.push_str(if frame.shows_cursor { "\x1b[?25h" } else { "\x1b[?25l" });
        }
        if self.is_tty && !codes.is_empty() {
            codes = [BEGIN_UPDATE, &codes, END_UPDATE].concat();
        }
        self.last = Some(frame);
        codes
    }
}

/// The codes for one frame, and the state in which they leave the terminal.
struct Output<'a> {
    frame: &'a Frame,
    depth: ColourDepth,
    codes: String,
    style: Option<Style>,
    is_wrapping_off: bool,
}

impl Output<'_> {
    /// Deleting and inserting lines works in a region on more terminals than the codes for scrolling do.
    fn scroll(&mut self, scroll: &scroll::Scroll) {
        self.push_code(scroll.rows.start + 1, ';');
        self.push_number(scroll.rows.end);
        self.codes.push('r');
        self.move_to(CellPosition { column: 0, row: scroll.rows.start });
        self.push_code(scroll.distance.unsigned_abs(), if scroll.distance > 0 { 'M' } else { 'L' });
        self.codes.push_str("\x1b[r");
    }

    fn write_changes(&mut self, row: usize, last: Option<&Frame>) {
        let frame = self.frame;
        let cells = frame.row(row);
        let Some(last) = last else {
            self.write_run(row, 0, cells.len());
            return;
        };
        let old_cells = last.row(row);
        let has_changed = |column: usize| !frame.looks_the_same(&cells[column], last, &old_cells[column]);
        let mut column = 0;
        while column < cells.len() {
            if !has_changed(column) {
                column += 1;
                continue;
            }
            let mut end = column + 1;
            let mut next = end;
            while next < cells.len() && next - end <= LONGEST_REWRITTEN_GAP {
                if has_changed(next) {
                    end = next + 1;
                }
                next += 1;
            }
            while cells[column].symbol == Symbol::COVERED {
                column -= 1;
            }
            column = self.write_run(row, column, end);
        }
    }

    /// Writes the cells from `start` to at least `end`, and returns the column at which it stopped.
    fn write_run(&mut self, row: usize, start: usize, mut end: usize) -> usize {
        let cells = self.frame.row(row);
        self.move_to(CellPosition { column: start, row });
        let mut column = start;
        while column < end {
            let cell = cells[column];
            if cell.symbol == Symbol::SPACE {
                column += self.write_blanks(&cells[column..end]);
                continue;
            }
            self.set_style(cell.style);
            let covered = cells[column + 1..].iter().take_while(|cell| cell.symbol == Symbol::COVERED).count();
            let next_column = column + 1 + covered;
            match cell.symbol.as_char().filter(|character| has_agreed_width(*character)) {
                Some(character) => self.codes.push(character),
                None => {
                    let widest = self.write_guarded(cell.symbol, 1 + covered, next_column);
                    end = end.max(column + widest).min(cells.len());
                }
            }
            column = next_column;
        }
        column
    }

    /// Writes a grapheme whose width the terminal may see differently, so that no other cell suffers if it does.
    /// Returns the most columns that a terminal could give it. The caller must write over those that are not its own.
    fn write_guarded(&mut self, symbol: Symbol, width: usize, next_column: usize) -> usize {
        // If it is drawn too wide at the right edge, it must not run on into the next row.
        if !self.is_wrapping_off {
            self.codes.push_str("\x1b[?7l");
            self.is_wrapping_off = true;
        }
        // If it is drawn too narrow, nothing of the last frame must show beside it.
        if width > 1 {
            self.push_code(width, 'X');
        }
        let start = self.codes.len();
        self.frame.push_symbol(symbol, &mut self.codes);
        let characters = self.codes[start..].chars().count();
        if next_column < self.frame.columns() {
            self.push_code(next_column + 1, 'G');
        }
        2 * characters
    }

    /// Writes the blanks of one background with which `cells` start, and returns how many there were.
    fn write_blanks(&mut self, cells: &[Cell]) -> usize {
        let background = cells[0].style.background;
        let is_same_blank = |cell: &&Cell| cell.symbol == Symbol::SPACE && cell.style.background == background;
        let count = cells.iter().take_while(is_same_blank).count();
        // A blank shows only its background, so the rest of the style can stay as it is.
        self.set_style(Style { background, ..self.style.unwrap_or(cells[0].style) });
        // Erasing does not reverse a cell.
        let is_reversed = self.depth == ColourDepth::Monochrome && palette::is_highlight(background);
        if count > LONGEST_RUN_OF_SPACES && !is_reversed {
            self.push_code(count, 'X');
            self.push_code(count, 'C');
        } else {
            self.codes.extend(std::iter::repeat_n(' ', count));
        }
        count
    }

    fn move_to(&mut self, position: CellPosition) {
        self.push_code(position.row + 1, ';');
        self.push_number(position.column + 1);
        self.codes.push('H');
    }

    fn set_style(&mut self, style: Style) {
        let old = self.style.replace(style);
        if old == Some(style) {
            return;
        }
        self.codes.push_str("\x1b[");
        if self.depth == ColourDepth::Monochrome {
            self.codes.push_str(if style.bold { "0;1" } else { "0" });
            self.codes.push_str(if palette::is_highlight(style.background) { ";7m" } else { "m" });
            return;
        }
        if old.is_none_or(|old| old.bold != style.bold) {
            self.codes.push_str(if style.bold { "1;" } else { "22;" });
        }
        if old.is_none_or(|old| old.foreground != style.foreground) {
            self.push_colour("38;", style.foreground);
        }
        if old.is_none_or(|old| old.background != style.background) {
            self.push_colour("48;", style.background);
        }
        // The final letter takes the place of the last separator.
        self.codes.pop();
        self.codes.push('m');
    }

    fn push_colour(&mut self, introducer: &str, colour: Colour) {
        self.codes.push_str(introducer);
        if self.depth == ColourDepth::Indexed {
            self.codes.push_str("5;");
            self.push_number(palette::index_of(colour).into());
            self.codes.push(';');
            return;
        }
        self.codes.push_str("2;");
        for channel in colour.channels() {
            self.push_number(channel.into());
            self.codes.push(';');
        }
    }

    fn push_code(&mut self, parameter: usize, ending: char) {
        self.codes.push_str("\x1b[");
        self.push_number(parameter);
        self.codes.push(ending);
    }

    /// A frame has thousands of numbers, and `write!` would be a good part of a key's time.
    fn push_number(&mut self, number: usize) {
        if number >= 10 {
            self.push_number(number / 10);
        }
        self.codes.push(char::from(b'0' + (number % 10) as u8));
    }
}

/// Whether every terminal gives it the same width, as with ASCII and the common Chinese characters.
fn has_agreed_width(character: char) -> bool {
    character.is_ascii() || ('\u{4e00}'..='\u{9fff}').contains(&character)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn frame(rows: &[&str]) -> Frame {
        let mut frame = Frame::new(12, rows.len(), Colour(0));
        for (row, text) in rows.iter().enumerate() {
            frame.writer(row, 0..12, Colour(0)).add(Colour(1), text);
        }
        frame
    }

    #[test]
    fn an_unchanged_frame_takes_no_codes() {
        let mut encoder = AnsiEncoder::default();
        encoder.encode(frame(&["e\u{301} 中👍🏽"]));
        assert_eq!(encoder.encode(frame(&["e\u{301} 中👍🏽"])), "");
        assert!(encoder.encode(frame(&["a\u{301} 中👍🏽"])).contains("a\u{301}"));
    }

    #[test]
    fn rows_that_have_moved_are_scrolled_and_the_screen_is_still_right() {
        let mut terminal = vt100::Parser::new(12, 12, 0);
        let mut encoder = AnsiEncoder::for_tty(ColourDepth::TrueColour);
        let mut random = fastrand::Rng::with_seed(1);
        let mut top = 500usize;
        for step in 0..200 {
            let distance = random.choice([-3, -1, 1, 2]).unwrap();
            top = top.saturating_add_signed(distance);
            let mut rows = vec!["head".to_owned()];
            rows.extend((0..10).map(|row| format!("{row} 中 row{}", top + row)));
            rows.push("bar".into());
            let codes = encoder.encode(frame(&rows.iter().map(String::as_str).collect::<Vec<_>>()));
            terminal.process(codes.as_bytes());
            assert_eq!(terminal.screen().rows(0, 12).map(|row| row.trim().to_owned()).collect::<Vec<_>>(), rows);
            assert!(step == 0 || codes.matches("row").count() == distance.unsigned_abs(), "{codes:?}");
        }
    }

    /// This terminal measures each character alone: it gives 👍🏽 four columns, and the red heart one.
    #[test]
    fn a_terminal_that_disagrees_about_a_width_spoils_no_other_cell() {
        let mut terminal = vt100::Parser::new(2, 12, 0);
        let mut encoder = AnsiEncoder::default();
        terminal.process(encoder.encode(frame(&["xxabcdef", "xxabcdef"])).as_bytes());
        terminal.process(encoder.encode(frame(&["👍🏽abcdef", "❤\u{fe0f}abcdef"])).as_bytes());
        for row in 0..2 {
            let cell = |column| terminal.screen().cell(row, column).unwrap().contents();
            assert_eq!((1..8).map(cell).collect::<String>().trim(), "abcdef", "row {row}");
            assert_eq!(cell(2), "a", "row {row}");
        }
    }
}

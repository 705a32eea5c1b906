//! Text that is being edited, with a cursor and a history. It knows nothing of keys or of what the text is for.

use crate::text::{graphemes, width};
use docent_protocol::visible;
use std::borrow::Cow;
use std::ops::Range;
use unicode_segmentation::UnicodeSegmentation;

const TAB: &str = "    ";
/// Each step holds the whole text, so the oldest are forgotten.
const MAX_UNDO_STEPS: usize = 200;

pub struct TextArea {
    now: Snapshot,
    undone: Vec<Snapshot>,
    history: Vec<Snapshot>,
    /// Set while the person types on, so that one undo takes back a whole word.
    is_in_word: bool,
    /// The column that moves up and down aim for, which a short row on the way must not change.
    goal_column: Option<usize>,
}

#[derive(Clone)]
struct Snapshot {
    text: String,
    /// A byte of `text`.
    cursor: usize,
}

/// A place to move to, or to delete up to.
#[derive(Clone, Copy)]
pub enum Place {
    PreviousGrapheme,
    NextGrapheme,
    PreviousWord,
    NextWord,
    LineStart,
    LineEnd,
}

impl TextArea {
    pub fn new(text: &str) -> Self {
        let now = Snapshot { text: text.into(), cursor: text.len() };
        TextArea { now, undone: Vec::new(), history: Vec::new(), is_in_word: false, goal_column: None }
    }

    pub fn text(&self) -> &str {
        &self.now.text
    }

    pub fn type_character(&mut self, character: char) {
        let cursor = self.now.cursor;
        if self.is_in_word {
            self.now.text.insert(cursor, character);
            self.now.cursor += character.len_utf8();
        } else {
            self.replace(cursor..cursor, character.encode_utf8(&mut [0; 4]));
        }
        self.is_in_word = character.is_alphanumeric();
    }

    pub fn insert(&mut self, text: &str) {
        self.replace(self.now.cursor..self.now.cursor, text);
    }

    pub fn replace_all(&mut self, text: &str) {
        self.replace(0..self.now.text.len(), text);
    }

    pub fn move_to(&mut self, place: Place) {
        self.put_cursor(self.byte_of(place));
    }

    pub fn delete_to(&mut self, place: Place) {
        let (cursor, other) = (self.now.cursor, self.byte_of(place));
        if cursor != other {
            self.replace(cursor.min(other)..cursor.max(other), "");
        }
    }

    /// Moves by rows as they are wrapped to `columns`.
    pub fn move_by_rows(&mut self, distance: isize, columns: usize) {
        let rows = self.rows(columns);
        let (row, column) = self.cursor_in(&rows);
        let goal_column = self.goal_column.unwrap_or(column);
        self.point_at(&rows, row.saturating_add_signed(distance), goal_column);
        self.goal_column = Some(goal_column);
    }

    /// Puts the cursor as near to a cell as the text allows.
    pub fn point_at(&mut self, rows: &[Range<usize>], row: usize, column: usize) {
        let row = row.min(rows.len() - 1);
        // The end of a row that was wrapped is the start of the next.
        let is_wrapped = rows.get(row + 1).is_some_and(|next| next.start == rows[row].end);
        let mut byte = rows[row].start;
        let mut used = 0;
        for grapheme in graphemes(&self.now.text[rows[row].clone()]) {
            used += width(&shown(grapheme));
            if used > column || (is_wrapped && byte + grapheme.len() == rows[row].end) {
                break;
            }
            byte += grapheme.len();
        }
        self.put_cursor(byte);
    }

    pub fn undo(&mut self) {
        if let Some(earlier) = self.history.pop() {
            self.undone.push(std::mem::replace(&mut self.now, earlier));
            self.put_cursor(self.now.cursor);
        }
    }

    pub fn redo(&mut self) {
        if let Some(later) = self.undone.pop() {
            self.history.push(std::mem::replace(&mut self.now, later));
            self.put_cursor(self.now.cursor);
        }
    }

    /// The bytes of each row, without its newline. There is at least one. A row breaks after a space where it can,
    /// and leaves its last column to the cursor.
    pub fn rows(&self, columns: usize) -> Vec<Range<usize>> {
        let text = &self.now.text;
        let mut rows = Vec::new();
        let mut byte = 0;
        for line in text.split('\n') {
            let mut start = byte;
            let mut after_space = byte;
            let mut used = 0;
            for grapheme in graphemes(line) {
                let needed = width(&shown(grapheme));
                while used + needed >= columns && byte > start {
                    let end = if after_space > start { after_space } else { byte };
                    rows.push(start..end);
                    start = end;
                    used = width(&shown(&text[start..byte]));
                }
                used += needed;
                byte += grapheme.len();
                if grapheme == " " {
                    after_space = byte;
                }
            }
            rows.push(start..byte);
            byte += 1;
        }
        rows
    }

    /// The cursor's row and column.
    pub fn cursor_in(&self, rows: &[Range<usize>]) -> (usize, usize) {
        let row = rows.partition_point(|row| row.start <= self.now.cursor) - 1;
        (row, width(&self.row_text(rows[row].start..self.now.cursor)))
    }

    /// Some of the text, as it is drawn.
    pub fn row_text(&self, bytes: Range<usize>) -> Cow<'_, str> {
        shown(&self.now.text[bytes])
    }

    fn byte_of(&self, place: Place) -> usize {
        let cursor = self.now.cursor;
        let (before, after) = self.now.text.split_at(cursor);
        match place {
            Place::PreviousGrapheme => cursor - before.graphemes(true).next_back().map_or(0, str::len),
            Place::NextGrapheme => cursor + after.graphemes(true).next().map_or(0, str::len),
            Place::PreviousWord => before.unicode_word_indices().next_back().map_or(0, |(start, _)| start),
            Place::NextWord => {
                cursor + after.unicode_word_indices().next().map_or(after.len(), |(start, word)| start + word.len())
            }
            Place::LineStart => before.rfind('\n').map_or(0, |newline| newline + 1),
            Place::LineEnd => cursor + after.find('\n').unwrap_or(after.len()),
        }
    }

    fn replace(&mut self, bytes: Range<usize>, text: &str) {
        if self.history.len() == MAX_UNDO_STEPS {
            self.history.remove(0);
        }
        self.history.push(self.now.clone());
        self.undone.clear();
        self.now.text.replace_range(bytes.clone(), text);
        self.put_cursor(bytes.start + text.len());
    }

    fn put_cursor(&mut self, byte: usize) {
        self.now.cursor = byte;
        self.is_in_word = false;
        self.goal_column = None;
    }
}

fn shown(text: &str) -> Cow<'_, str> {
    let text = visible(text);
    if text.contains('\t') { text.replace('\t', TAB).into() } else { text }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn typed(text: &str) -> TextArea {
        let mut area = TextArea::new("");
        text.chars().for_each(|character| area.type_character(character));
        area
    }

    #[test]
    fn undo_takes_back_a_word_at_a_time_and_redo_brings_it_back() {
        let mut area = typed("one two");
        area.undo();
        assert_eq!(area.text(), "one ");
        area.undo();
        assert_eq!(area.text(), "");
        area.redo();
        area.redo();
        assert_eq!(area.text(), "one two");
    }

    #[test]
    fn a_grapheme_and_a_word_are_deleted_whole() {
        let mut area = typed("keep this_name 👍🏽");
        area.delete_to(Place::PreviousGrapheme);
        assert_eq!(area.text(), "keep this_name ");
        area.delete_to(Place::PreviousWord);
        assert_eq!(area.text(), "keep ");
    }

    #[test]
    fn a_short_row_does_not_change_the_column_that_is_aimed_for() {
        let mut area = typed("你好世界\na\nabcd");
        area.move_by_rows(-1, 40);
        area.move_by_rows(-1, 40);
        area.type_character('!');
        assert_eq!(area.text(), "你好!世界\na\nabcd");
    }

    #[test]
    fn after_any_edits_the_rows_hold_all_of_the_text_and_the_cursor() {
        use Place::*;
        let places = [PreviousGrapheme, NextGrapheme, PreviousWord, NextWord, LineStart, LineEnd];
        let pieces = ["a", "word ", " ", "\n", "中", "👍🏽", "\u{301}", "\t", "\x1b", "\r\n"];
        let mut random = fastrand::Rng::with_seed(1);
        let mut area = TextArea::new("");
        for _ in 0..3000 {
            let columns = random.usize(12..30);
            match random.u8(..7) {
                0 | 1 => area.insert(random.choice(pieces).unwrap()),
                2 => area.move_to(random.choice(places).unwrap()),
                3 => area.delete_to(random.choice(places).unwrap()),
                4 => area.move_by_rows(random.isize(-2..3), columns),
                5 => area.type_character('x'),
                _ => area.undo(),
            }
            let rows = area.rows(columns);
            let held: String = rows.iter().map(|row| &area.text()[row.clone()]).collect();
            assert_eq!(held, area.text().replace('\n', ""));
            assert!(area.cursor_in(&rows).1 < columns, "{:?} in {columns}", area.text());
        }
    }
}

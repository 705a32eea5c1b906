//! Draws the text field over a frame, and puts the frame's cursor in it.

use super::{DrawnField, TextBox};
use crate::field::{FieldButton, FieldKind};
use crate::frame::{CellPosition, Frame};
use crate::style::Colour;
use crate::text::{width, wrap};
use crate::theme::Theme;
use std::ops::Range;

const MAX_COLUMNS: usize = 84;
/// An empty box has room for a few lines, to show that it takes them.
const MIN_TEXT_ROWS: usize = 3;
/// A border and a space, on each side.
const MARGIN: usize = 2;
const HINT_GAP: usize = 2;

/// The key that it presses, how that is written, and what it does.
type Hint = (&'static str, &'static str, &'static str);

/// Draws the rows of a bordered box, from the top down.
struct Panel<'a> {
    frame: &'a mut Frame,
    theme: &'a Theme,
    columns: Range<usize>,
    row: usize,
}

impl DrawnField {
    pub fn draw(&mut self, frame: &mut Frame, theme: &Theme) {
        self.hints.clear();
        // The bar keeps the last row, since it says whether the daemon is there.
        let room = frame.rows().saturating_sub(1).max(1);
        let box_columns = frame.columns().min(MAX_COLUMNS);
        let inner_columns = box_columns.saturating_sub(2 * MARGIN);
        let refusal = self.field.refusal.as_deref().map(|text| wrap(text, inner_columns)).unwrap_or_default();
        let hint_rows = in_rows(self.choose_hints(), inner_columns);
        let box_count = 1 + usize::from(self.suggestion.is_some());
        let fixed_rows = box_count + refusal.len() + hint_rows.len() + 1;
        if self.field.kind == FieldKind::Prompt || inner_columns < 8 || room < fixed_rows + box_count {
            return self.draw_on_one_row(frame, theme, room - 1);
        }

        let beside = self.field.beside.filter(|cell| cell.row < room);
        let room_beside = beside.map_or(room, |cell| cell.row.max(room - cell.row - 1));
        let most_rows = (room_beside.saturating_sub(fixed_rows) / box_count).max(1);
        let height_of = |text: &TextBox| text.area.rows(inner_columns).len().max(MIN_TEXT_ROWS).min(most_rows);
        let text_height = height_of(&self.text);
        let suggestion_height = self.suggestion.as_ref().map_or(0, height_of);
        let height = fixed_rows + text_height + suggestion_height;
        let top = match beside {
            Some(cell) if cell.row < room / 2 => (cell.row + 1).min(room - height),
            Some(cell) => cell.row.saturating_sub(height),
            None => room - height,
        };
        let left = beside.map_or(0, |cell| cell.column).min(frame.columns() - box_columns);

        let mut panel = Panel { frame, theme, columns: left..left + box_columns, row: top };
        panel.rule(["╭", "╮"], &self.title());
        panel.text_box(&mut self.text, text_height, theme.text, !self.is_in_suggestion);
        if let Some(suggestion) = &mut self.suggestion {
            panel.rule(["├", "┤"], "Suggested replacement");
            panel.text_box(suggestion, suggestion_height, theme.green, self.is_in_suggestion);
        }
        for line in refusal {
            let (row, columns) = panel.next_row();
            panel.frame.writer(row, columns, theme.panel).add(theme.red, &line);
        }
        for hints in hint_rows {
            let (row, columns) = panel.next_row();
            let mut writer = panel.frame.writer(row, columns.clone(), theme.panel);
            for (key, written, label) in hints {
                let start = writer.column();
                writer.bold(theme.accent, written).pad(1).add(theme.dim, label);
                self.hints.push((CellPosition { column: columns.start + start, row }, writer.column() - start, key));
                writer.pad(HINT_GAP);
            }
        }
        panel.rule(["╰", "╯"], "");
    }

    fn draw_on_one_row(&mut self, frame: &mut Frame, theme: &Theme, row: usize) {
        let columns = frame.columns();
        let mut writer = frame.writer(row, 0..columns, theme.panel);
        writer.clipped(columns / 2, |writer| writer.pad(1).bold(theme.accent, &self.field.label).pad(1).column());
        let start = writer.column();
        drop(writer);
        frame.cursor = Some(self.focused().draw(frame, start..columns, row..row + 1, theme.text, theme.panel));
    }

    fn title(&self) -> String {
        match self.field.comment_kind {
            Some(kind) => format!("{} · {}", kind.name(), self.field.label),
            None => self.field.label.clone(),
        }
    }

    fn choose_hints(&self) -> Vec<Hint> {
        let mut hints = match self.field.kind {
            FieldKind::Message => vec![("enter", "enter", "copy"), ("esc", "esc", "close")],
            FieldKind::Comment | FieldKind::Prompt => vec![("enter", "enter", "send"), ("esc", "esc", "keep draft")],
        };
        hints.extend([("ctrl+j", "^J", "new line"), ("ctrl+g", "^G", "$EDITOR"), ("ctrl+_", "^_", "undo")]);
        if !self.field.comment_kinds.is_empty() {
            hints.push(("ctrl+t", "^T", "kind"));
        }
        if self.suggestion.is_some() {
            hints.extend([("ctrl+s", "^S", "no suggestion"), ("tab", "tab", "other box")]);
        } else if self.field.buttons.iter().any(|(button, _)| *button == FieldButton::Suggest) {
            hints.push(("ctrl+s", "^S", "suggest"));
        }
        hints
    }
}

impl Panel<'_> {
    fn rule(&mut self, [left, right]: [&str; 2], title: &str) {
        let theme = self.theme;
        let mut writer = self.frame.writer_over(self.row, self.columns.clone(), theme.panel);
        writer.add(theme.accent, left);
        if !title.is_empty() {
            let end = writer.end() - MARGIN;
            writer.clipped(end, |writer| writer.pad(1).bold(theme.text, title).pad(1).column());
        }
        let line = "─".repeat(writer.room() - 1);
        writer.add(theme.accent, &line).add(theme.accent, right);
        self.row += 1;
    }

    /// Draws the sides of a row, and returns it with the columns between them.
    fn next_row(&mut self) -> (usize, Range<usize>) {
        let mut writer = self.frame.writer_over(self.row, self.columns.clone(), self.theme.panel);
        writer.add(self.theme.accent, "│").pad_to(self.columns.len() - 1).add(self.theme.accent, "│");
        self.row += 1;
        (self.row - 1, self.columns.start + MARGIN..self.columns.end - MARGIN)
    }

    fn text_box(&mut self, text: &mut TextBox, height: usize, colour: Colour, has_cursor: bool) {
        let (first_row, columns) = self.next_row();
        for _ in 1..height {
            self.next_row();
        }
        let cursor = text.draw(self.frame, columns, first_row..self.row, colour, self.theme.panel);
        if has_cursor {
            self.frame.cursor = Some(cursor);
        }
    }
}

impl TextBox {
    /// Scrolls no more than it must to show the cursor, and returns the cursor's cell.
    fn draw(
        &mut self,
        frame: &mut Frame,
        columns: Range<usize>,
        screen_rows: Range<usize>,
        colour: Colour,
        background: Colour,
    ) -> CellPosition {
        let rows = self.area.rows(columns.len());
        let (cursor_row, cursor_column) = self.area.cursor_in(&rows);
        let height = screen_rows.len();
        self.top = self.top.min(rows.len().saturating_sub(height));
        self.top = self.top.clamp((cursor_row + 1).saturating_sub(height), cursor_row);
        for (screen_row, bytes) in screen_rows.clone().zip(&rows[self.top..]) {
            frame.writer(screen_row, columns.clone(), background).add(colour, &self.area.row_text(bytes.clone()));
        }
        let cursor =
            CellPosition { column: columns.start + cursor_column, row: screen_rows.start + cursor_row - self.top };
        (self.columns, self.screen_rows) = (columns, screen_rows);
        cursor
    }
}

fn in_rows(hints: Vec<Hint>, columns: usize) -> Vec<Vec<Hint>> {
    let mut rows: Vec<Vec<Hint>> = Vec::new();
    let mut used = 0;
    for hint @ (_, written, label) in hints {
        let needed = width(written) + 1 + width(label);
        match rows.last_mut() {
            Some(row) if used + needed <= columns => row.push(hint),
            _ => {
                rows.push(vec![hint]);
                used = 0;
            }
        }
        used += needed + HINT_GAP;
    }
    rows
}

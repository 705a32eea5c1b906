//! The text field in cells, for a shell that has no text boxes of its own. It takes the place of the browser's: it
//! edits the text, and tells the viewer of each change with a [`FieldInput`].

mod draw;
mod text_area;

use crate::field::{Field, FieldButton, FieldInput, FieldKind};
use crate::frame::CellPosition;
use crate::key_press::KeyPress;
use std::ops::Range;
use text_area::{Place, TextArea};

pub struct DrawnField {
    field: Field,
    text: TextBox,
    suggestion: Option<TextBox>,
    is_in_suggestion: bool,
    /// Where the last frame had each hint, with the key that a click on it presses.
    hints: Vec<(CellPosition, usize, &'static str)>,
}

/// What the shell must do about a key or a click.
#[derive(Debug, PartialEq)]
pub enum FieldRequest {
    Input(FieldInput),
    /// Have the person's own editor change this text, and give the result to [`DrawnField::replace_text`].
    Edit(String),
}

/// A text area, and where the last frame had it.
struct TextBox {
    area: TextArea,
    columns: Range<usize>,
    screen_rows: Range<usize>,
    /// The first of its rows that is on screen.
    top: usize,
}

impl DrawnField {
    pub fn open(field: Field) -> Self {
        let text = TextBox::new(&field.text);
        let mut drawn =
            DrawnField { field: field.clone(), text, suggestion: None, is_in_suggestion: false, hints: Vec::new() };
        drawn.update(field);
        drawn
    }

    /// Shows or hides the suggestion's box, and shows why the text was refused.
    pub fn update(&mut self, field: Field) {
        if field.suggestion.is_some() != self.suggestion.is_some() {
            self.suggestion = field.suggestion.as_deref().map(TextBox::new);
            self.is_in_suggestion = self.suggestion.is_some();
        }
        self.field = field;
    }

    pub fn press(&mut self, key: &KeyPress) -> Option<FieldRequest> {
        if let Some(character) = key.typed_character() {
            return self.edit(|area| area.type_character(character)).map(FieldRequest::Input);
        }
        let name = key.names().into_iter().next()?;
        let is_new_line = name == "enter" && key.shift && self.field.kind != FieldKind::Prompt;
        self.press_named(if is_new_line { "ctrl+j" } else { &name })
    }

    /// A terminal pastes each line's end as a carriage return.
    pub fn paste(&mut self, text: &str) -> Option<FieldInput> {
        let text = self.with_own_line_ends(text);
        self.edit(|area| area.insert(&text))
    }

    /// Replaces the text that has the cursor. One undo brings it back.
    pub fn replace_text(&mut self, text: &str) -> Option<FieldInput> {
        let text = self.with_own_line_ends(text);
        self.edit(|area| area.replace_all(&text))
    }

    pub fn click(&mut self, at: CellPosition) -> Option<FieldRequest> {
        let is_hit = |(start, width, _): &&(CellPosition, usize, &str)| {
            start.row == at.row && (start.column..start.column + width).contains(&at.column)
        };
        if let Some((_, _, key)) = self.hints.iter().find(is_hit) {
            return self.press_named(key);
        }
        if self.text.click(at) {
            self.is_in_suggestion = false;
        } else if self.suggestion.as_mut().is_some_and(|suggestion| suggestion.click(at)) {
            self.is_in_suggestion = true;
        }
        None
    }

    fn press_named(&mut self, name: &str) -> Option<FieldRequest> {
        if let Some(button) = self.field.kind.button_for_key(name, false) {
            return Some(FieldRequest::Input(FieldInput::Press(button)));
        }
        let has_lines = self.field.kind != FieldKind::Prompt;
        let columns = self.focused().columns.len();
        let input = match name {
            "ctrl+g" if has_lines => return Some(FieldRequest::Edit(self.focused().area.text().into())),
            "ctrl+j" | "alt+enter" if has_lines => self.edit(|area| area.insert("\n")),
            "ctrl+s" => Some(FieldInput::Press(FieldButton::Suggest)),
            "ctrl+t" => self.choose_next_kind(),
            "tab" => {
                self.is_in_suggestion = self.suggestion.is_some() && !self.is_in_suggestion;
                None
            }
            "up" | "ctrl+p" => self.edit(|area| area.move_by_rows(-1, columns)),
            "down" | "ctrl+n" => self.edit(|area| area.move_by_rows(1, columns)),
            // Terminals send one code for Ctrl with any of these.
            "ctrl+_" | "ctrl+-" | "ctrl+/" | "ctrl+7" => self.edit(TextArea::undo),
            "ctrl+r" => self.edit(TextArea::redo),
            _ => match (moves_to(name), deletes_to(name)) {
                (Some(place), _) => self.edit(|area| area.move_to(place)),
                (None, Some(place)) => self.edit(|area| area.delete_to(place)),
                (None, None) => None,
            },
        };
        input.map(FieldRequest::Input)
    }

    fn choose_next_kind(&mut self) -> Option<FieldInput> {
        let kinds = &self.field.comment_kinds;
        let current = kinds.iter().position(|(kind, _)| *kind == self.field.comment_kind)?;
        (self.field.comment_kind, _) = kinds[(current + 1) % kinds.len()];
        Some(FieldInput::CommentKind(self.field.comment_kind))
    }

    /// Returns the new text, if it has changed.
    fn edit(&mut self, change: impl FnOnce(&mut TextArea)) -> Option<FieldInput> {
        let area = &mut self.focused().area;
        let before = area.text().to_owned();
        change(area);
        if area.text() == before {
            return None;
        }
        let text = area.text().to_owned();
        self.field.refusal = None;
        Some(if self.is_in_suggestion { FieldInput::Suggestion(text) } else { FieldInput::Text(text) })
    }

    fn focused(&mut self) -> &mut TextBox {
        match &mut self.suggestion {
            Some(suggestion) if self.is_in_suggestion => suggestion,
            _ => &mut self.text,
        }
    }

    fn with_own_line_ends(&self, text: &str) -> String {
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        if self.field.kind == FieldKind::Prompt { text.trim_end_matches('\n').replace('\n', " ") } else { text }
    }
}

impl TextBox {
    fn new(text: &str) -> Self {
        TextBox { area: TextArea::new(text), columns: 0..0, screen_rows: 0..0, top: 0 }
    }

    /// Returns whether the click was inside it.
    fn click(&mut self, at: CellPosition) -> bool {
        let is_inside = self.screen_rows.contains(&at.row) && self.columns.contains(&at.column);
        if is_inside {
            let rows = self.area.rows(self.columns.len());
            self.area.point_at(&rows, self.top + at.row - self.screen_rows.start, at.column - self.columns.start);
        }
        is_inside
    }
}

/// These and those below are the keys that a shell's prompt has.
fn moves_to(key: &str) -> Option<Place> {
    Some(match key {
        "left" | "ctrl+b" => Place::PreviousGrapheme,
        "right" | "ctrl+f" => Place::NextGrapheme,
        "ctrl+left" | "alt+left" | "alt+b" => Place::PreviousWord,
        "ctrl+right" | "alt+right" | "alt+f" => Place::NextWord,
        "home" | "ctrl+a" => Place::LineStart,
        "end" | "ctrl+e" => Place::LineEnd,
        _ => return None,
    })
}

fn deletes_to(key: &str) -> Option<Place> {
    Some(match key {
        "backspace" | "ctrl+h" => Place::PreviousGrapheme,
        "delete" | "ctrl+d" => Place::NextGrapheme,
        "ctrl+w" | "alt+backspace" | "ctrl+backspace" => Place::PreviousWord,
        "alt+d" | "ctrl+delete" => Place::NextWord,
        "ctrl+u" => Place::LineStart,
        "ctrl+k" => Place::LineEnd,
        _ => return None,
    })
}

//! The text field as a shell sees it. The shell edits the text, and the viewer decides everything else.

use crate::frame::CellPosition;
use docent_protocol::Kind;

/// What the shell shows.
#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    pub kind: FieldKind,
    pub label: String,
    pub text: String,
    /// The text of a second box, for a suggested replacement. Unset while there is no such box.
    pub suggestion: Option<String>,
    /// The kinds of comment to choose from, each with its name. It is empty if there is no choice to offer.
    pub comment_kinds: Vec<(Option<Kind>, &'static str)>,
    pub comment_kind: Option<Kind>,
    pub buttons: Vec<(FieldButton, &'static str)>,
    /// Says what the keys do.
    pub hint: &'static str,
    /// Says why the text was not taken. It is shown in place of the hint.
    pub refusal: Option<String>,
    /// The cell to open beside. With none, it opens above the bar.
    pub beside: Option<CellPosition>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FieldKind {
    Comment,
    /// One line, for a search or a filter.
    Prompt,
    /// Text to edit and copy.
    Message,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FieldButton {
    /// Shows the box for a suggestion, or hides it.
    Suggest,
    Dismiss,
    Submit,
}

/// What the person has done in the field.
#[derive(Clone, Debug, PartialEq)]
pub enum FieldInput {
    /// The whole of the text, after any change to it.
    Text(String),
    Suggestion(String),
    CommentKind(Option<Kind>),
    Press(FieldButton),
}

impl FieldKind {
    /// The button that a key stands for, by the key's name in the table of keys. Any other key edits the text.
    pub fn button_for_key(self, key: &str, shift: bool) -> Option<FieldButton> {
        let adds_a_line = shift && self != FieldKind::Prompt;
        match key {
            "esc" => Some(FieldButton::Dismiss),
            "enter" if !adds_a_line => Some(FieldButton::Submit),
            _ => None,
        }
    }
}

impl Field {
    pub(crate) fn prompt(label: &str, text: String) -> Self {
        Field {
            kind: FieldKind::Prompt,
            label: label.into(),
            text,
            suggestion: None,
            comment_kinds: Vec::new(),
            comment_kind: None,
            buttons: Vec::new(),
            hint: "",
            refusal: None,
            beside: None,
        }
    }
}

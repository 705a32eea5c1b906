//! The one helper that the tests drive the viewer through. It stands in for a shell.

use crate::host::{self, File};
use docent_protocol::{FileId, Operation, OperationKind, RequestId, Step, ToHost, ToViewer};
use docent_viewer::{
    AnsiEncoder, CellPosition, Effect, Field, FieldButton, FieldInput, Frame, Mouse, Style, Viewer, width,
};
use std::collections::BTreeMap;
use std::fmt;

pub struct Screen {
    pub viewer: Viewer,
    pub field: Option<Field>,
    pub storage: BTreeMap<String, String>,
    pub clipboard: Option<String>,
    pub log: Vec<String>,
    /// The operations that have been sent to the host, oldest first.
    pub operations: Vec<Operation>,
    /// The searches that have been sent, each with the files that it covers whole.
    pub searches: Vec<(RequestId, Vec<FileId>)>,
    frame: Frame,
}

/// Distinct lines, such as `word 1;`.
pub fn numbered(word: &str, count: usize) -> String {
    (1..=count).map(|number| format!("{word} {number};\n")).collect()
}

impl Screen {
    /// A connected window that has been sent nothing, and that finds `stored` in its storage.
    pub fn new(columns: usize, rows: usize, stored: &[(String, String)]) -> Self {
        let mut viewer = Viewer::new(columns, rows, None, stored, 1, 1);
        viewer.connected();
        let frame = viewer.frame();
        let storage = stored.iter().cloned().collect();
        Screen {
            viewer,
            field: None,
            storage,
            clipboard: None,
            log: Vec::new(),
            operations: Vec::new(),
            searches: Vec::new(),
            frame,
        }
    }

    pub fn change(columns: usize, rows: usize, files: &[File]) -> Self {
        Screen::walk(columns, rows, files, Vec::new())
    }

    pub fn walk(columns: usize, rows: usize, files: &[File], steps: Vec<Step>) -> Self {
        let mut screen = Screen::new(columns, rows, &[]);
        screen.receive_json(&host::frame(files, steps));
        screen
    }

    pub fn receive(&mut self, message: ToViewer) -> &mut Self {
        self.receive_json(&serde_json::to_string(&[message]).unwrap())
    }

    pub fn receive_json(&mut self, frame: &str) -> &mut Self {
        self.viewer.receive(frame);
        self.update()
    }

    /// Presses keys, named as in the table of keys, and draws after each.
    pub fn press(&mut self, keys: &str) -> &mut Self {
        for key in keys.split(' ') {
            self.viewer.key(key);
            self.update();
        }
        self
    }

    pub fn mouse(&mut self, mouse: Mouse) -> &mut Self {
        self.viewer.mouse(mouse);
        self.update()
    }

    #[track_caller]
    pub fn click(&mut self, text: &str) -> &mut Self {
        let CellPosition { column, row } = self.find(text);
        self.mouse(Mouse::Press { x: column, y: row }).mouse(Mouse::Release)
    }

    #[track_caller]
    pub fn input(&mut self, input: FieldInput) -> &mut Self {
        assert!(self.field.is_some(), "no field is open on\n{self}");
        self.viewer.field_input(input);
        self.update()
    }

    #[track_caller]
    pub fn type_text(&mut self, text: &str) -> &mut Self {
        self.input(FieldInput::Text(text.into()))
    }

    #[track_caller]
    pub fn button(&mut self, button: FieldButton) -> &mut Self {
        self.input(FieldInput::Press(button))
    }

    /// Opens the text field with a key, types, and submits.
    #[track_caller]
    pub fn enter(&mut self, key: &str, text: &str) -> &mut Self {
        self.press(key).type_text(text).button(FieldButton::Submit)
    }

    pub fn row(&self, row: usize) -> String {
        self.frame.row_text(row)
    }

    pub fn has(&self, text: &str) -> bool {
        self.frame.text().contains(text)
    }

    #[track_caller]
    pub fn assert_has(&mut self, text: &str) -> &mut Self {
        assert!(self.has(text), "{text:?} is not on\n{self}");
        self
    }

    #[track_caller]
    pub fn assert_lacks(&mut self, text: &str) -> &mut Self {
        assert!(!self.has(text), "{text:?} is on\n{self}");
        self
    }

    /// Both the frame's own cursor and the mark that is drawn for it must be on a row with this text.
    #[track_caller]
    pub fn assert_cursor_on(&mut self, text: &str) -> &mut Self {
        let row = self.frame.cursor.map(|cursor| self.row(cursor.row)).unwrap_or_default();
        assert!(row.contains('▌') && row.contains(text), "the cursor is not on {text:?} in\n{self}");
        self
    }

    #[track_caller]
    pub fn style_of(&self, text: &str) -> Style {
        self.frame.style_at(self.find(text))
    }

    /// What the last operation that was sent to the host does.
    #[track_caller]
    pub fn last_sent(&self) -> &OperationKind {
        &self.operations.last().expect("nothing has been sent").kind
    }

    /// The codes that `encoder` gives for the screen as it is now.
    pub fn encode(&mut self, encoder: &mut AnsiEncoder) -> String {
        encoder.encode(self.viewer.frame())
    }

    /// The first cell that shows `text`.
    #[track_caller]
    pub fn find(&self, text: &str) -> CellPosition {
        for row in 0..self.frame.rows() {
            if let Some((before, _)) = self.row(row).split_once(text) {
                return CellPosition { column: width(before), row };
            }
        }
        panic!("{text:?} is not on\n{self}");
    }

    fn update(&mut self) -> &mut Self {
        self.frame = self.viewer.frame();
        self.viewer.settle();
        for effect in self.viewer.take_effects() {
            match effect {
                Effect::Send(ToHost::Do(operation)) => self.operations.push(*operation),
                Effect::Send(ToHost::Search { id, unfolded, .. }) => self.searches.push((id, unfolded)),
                Effect::OpenField(field) | Effect::UpdateField(field) => self.field = Some(field),
                Effect::CloseField => self.field = None,
                Effect::Copy(text) => self.clipboard = Some(text),
                Effect::Store(key, Some(value)) => drop(self.storage.insert(key, value)),
                Effect::Store(key, None) => drop(self.storage.remove(&key)),
                Effect::Log(message) => self.log.push(message),
                Effect::Send(_) | Effect::Emit(_) => {}
            }
        }
        self
    }
}

/// Each row starts with a bar, so that a snapshot keeps its blank rows and its indentation.
impl fmt::Display for Screen {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        for row in 0..self.frame.rows() {
            writeln!(formatter, "|{}", self.row(row))?;
        }
        Ok(())
    }
}

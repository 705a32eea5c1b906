//! What the viewer asks its shell to do.

use super::Field;
use docent_protocol::ToHost;
use serde::Serialize;

pub enum Effect {
    Send(ToHost),
    /// Opens the text field, or with `None` closes it.
    Field(Option<Field>),
    /// Says why the open field's text was not taken.
    Refuse(String),
    Copy(String),
    /// Keeps a value where it outlasts the page, or with `None` drops it.
    Store(String, Option<String>),
    Emit(Event),
}

/// What the page, or an embedding app, is told.
#[derive(Debug, PartialEq, Serialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Event {
    Start {
        session_id: String,
        title: String,
    },
    /// A comment is safely stored.
    Comment {
        session_id: String,
        id: String,
        text: String,
    },
    /// The window has let go of a session. `finished` is false if the person did not end it.
    Finish {
        session_id: String,
        finished: bool,
    },
    Look {
        dark: bool,
        background: String,
        font: Option<String>,
        font_size: Option<f64>,
    },
    /// The daemon has come back with another viewer in it.
    Stale,
}

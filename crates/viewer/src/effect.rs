//! What the viewer asks its shell to do.

use crate::field::Field;
use docent_protocol::{CommentId, SessionId, ToHost};
use serde::Serialize;

#[derive(Debug)]
pub enum Effect {
    Send(ToHost),
    /// Opens the text field, in place of any that is open.
    OpenField(Field),
    /// The open field's suggestion box has come or gone, or its text was refused.
    UpdateField(Field),
    CloseField,
    Copy(String),
    /// Keeps a value where it outlasts the page, or with `None` drops it.
    Store(String, Option<String>),
    Emit(Event),
    /// Something went wrong that the viewer went on without. It belongs in the shell's log, not on the screen.
    Log(String),
}

/// What the page, or an embedding app, is told.
#[derive(Debug, PartialEq, Serialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Event {
    Start {
        session_id: SessionId,
        title: String,
    },
    /// A comment is safely stored.
    Comment {
        session_id: SessionId,
        id: CommentId,
        text: String,
    },
    /// The window has let go of a session. `finished` is false if the person did not end it.
    Finish {
        session_id: SessionId,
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

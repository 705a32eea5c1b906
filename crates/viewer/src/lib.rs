//! docent's viewer. Keys and messages go in, and frames and effects come out. A shell shows the frames and carries out
//! the effects.
//!
//! The modules are layers. Each uses only those on the rows below it.
//!
//! | Module | Job |
//! |---|---|
//! | `viewer` | The one type that a shell talks to |
//! | `update`, `draw` | Turn input into changes of the window; turn the window into a frame |
//! | `window` | The state that outlasts a session: connection, outbox, editor, page and notice |
//! | `navigate` | The commands that move around in one session, fold it and approve it |
//! | `session` | One open session: its outline, viewport, search and caches |
//! | `layout` | The rows of one section, and the kinds of row |
//! | `document` | What the host has sent, with unconfirmed operations laid over it |
//! | `ansi`, `drawn_field`, `frame`, `text`, `wording` and the rest | Cells, styles, widths, keys and words, which know nothing of a review |

mod ansi;
mod document;
mod draw;
mod drawn_field;
mod effect;
mod field;
mod frame;
mod key_press;
mod keymap;
mod layout;
mod navigate;
mod options;
mod session;
mod style;
mod text;
mod theme;
mod tracked;
mod update;
mod viewer;
mod window;
mod wording;

pub use ansi::{AnsiEncoder, ColourDepth};
pub use drawn_field::{DrawnField, FieldRequest};
pub use effect::{Effect, Event};
pub use field::{Field, FieldButton, FieldInput, FieldKind};
pub use frame::{CellPosition, Frame};
pub use key_press::KeyPress;
pub use style::{Colour, Style};
pub use text::{graphemes, width};
pub use theme::Theme;
pub use update::Mouse;
pub use viewer::Viewer;

//! docent's viewer. Keys and messages go in, and rows and effects come out. A shell draws the rows and does the effects.

mod code;
mod draw;
mod key_press;
mod keymap;
mod layout;
mod paint;
mod review;
mod viewer;
mod words;

pub use key_press::KeyPress;
pub use paint::{Painter, Theme, char_width};
pub use viewer::{Effect, Event, Field, FieldKind, Mouse, Viewer};

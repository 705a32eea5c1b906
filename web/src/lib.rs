//! docent's viewer. Everything but `shell` is plain Rust: keys and messages in, rows and effects out.

mod code;
mod draw;
mod key_press;
mod keymap;
mod layout;
mod paint;
mod review;
#[cfg(target_arch = "wasm32")]
pub mod shell;
mod viewer;
mod words;

pub use key_press::KeyPress;
pub use paint::{Painter, char_width};
pub use viewer::{Effect, Event, Field, FieldKind, Mouse, Viewer};

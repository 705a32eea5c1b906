//! Turns keys, clicks and the host's messages into changes of the window, and into effects for the shell.
//!
//! Each handler is a function of the [`Window`](crate::window::Window), grouped here by subject.

mod approvals;
mod assist;
mod comments;
pub mod field;
pub mod finish;
pub mod host;
pub mod keys;
mod lifecycle;
pub mod mouse;
pub mod operations;
mod pages;
pub mod settings;

pub use mouse::Mouse;

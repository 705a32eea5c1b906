//! What helps with a review: a model's findings and commit messages, pull requests and the
//! code index. The command line, windows, MCP and the Git review protocol all call this.

pub mod forge;
pub mod model;
pub mod project;
pub mod search;
mod secrets;
mod window;

pub use docent_system::pool::Cancel;
pub use window::WindowAssistant;

/// The start of `text`, in at most `bytes`.
fn clipped(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

//! What helps with a review: a model's findings and commit messages, remote repositories and the
//! code index. The command line, windows, MCP and the Git review protocol all call this.

pub mod hook;
pub mod index;
mod material;
pub mod message;
mod model;
pub mod project;
pub mod pull;
pub mod review;
mod secrets;
mod window;

pub use material::{LeftOut, Material};
pub use model::{Model, Piece, Settings as ModelSettings};
pub use review::receive_finding;
pub use tokio_util::sync::CancellationToken as Cancel;
pub use window::{answer, forget};

/// "1 file", "2 files".
pub fn counted(count: usize, thing: &str) -> String {
    format!("{count} {thing}{}", if count == 1 { "" } else { "s" })
}

/// The start of `text`, in at most `bytes`.
fn clipped(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

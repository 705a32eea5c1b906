//! What the host and the viewer both speak, defined once.
//!
//! Lines count from 1 everywhere. Steps and hunks count from 0.

mod approval;
mod assist;
mod audit;
mod comment;
pub mod comment_effects;
mod diff;
mod finish;
pub mod keys;
pub mod markdown;
mod message;
mod session;
mod text;

pub use approval::*;
pub use assist::*;
pub use audit::*;
pub use comment::*;
pub use diff::*;
pub use finish::*;
pub use message::*;
pub use session::*;
pub use text::*;

//! What the host and the viewer both speak, defined once.
//!
//! Lines count from 1 everywhere. Steps and hunks count from 0. The host sends kinds and values, and the viewer puts
//! them into words. Only titles, the text of errors and what people and agents wrote travel as prose.

mod approval;
mod assist;
mod audit;
mod comment;
pub mod comment_effects;
mod diff;
mod finish;
mod flag;
mod hidden;
mod id;
pub mod keys;
mod line;
pub mod markdown;
mod message;
mod remark;
#[cfg(feature = "schemars")]
mod schema;
mod session;
mod text;

pub use approval::*;
pub use assist::*;
pub use audit::*;
pub use comment::*;
pub use diff::*;
pub use finish::*;
pub use flag::*;
pub use hidden::*;
pub use id::*;
pub use line::*;
pub use message::*;
pub use remark::*;
pub use session::*;
pub use text::*;

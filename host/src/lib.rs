//! docent's host: the API, the server, the command line and MCP, over the crates that do the work.
//!
//! `docs/architecture.md` is the map.

mod api;
mod browser;
pub mod cli;
mod client;
mod embed;
mod mcp;
mod server;
#[cfg(test)]
mod tests;

pub use docent_error::{Error, ErrorKind, Result};
pub use docent_syntax::run_worker_if_asked;
pub use embed::Host;

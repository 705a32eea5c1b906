//! docent's host: the API, the server, the command line and MCP, over the crates that do the work.
//!
//! `docs/architecture.md` is the map. From the top, `cli` uses `mcp`; both use `caller`; that uses
//! `client`; and `client` and `server` share nothing but `api`.

mod api;
mod browser;
mod caller;
pub mod cli;
mod client;
mod embed;
mod mcp;
mod output;
mod server;
#[cfg(test)]
mod tests;

pub use docent_error::{Error, ErrorKind, Result};
pub use docent_syntax::run_worker_if_asked;
pub use embed::Host;

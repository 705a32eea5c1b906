//! docent's host: it runs git, colours code, keeps comments and serves the viewer.
//!
//! `docs/architecture.md` is the map.

mod anchor;
mod api;
mod assist;
mod bell;
mod browser;
mod change;
pub mod cli;
mod client;
mod clock;
mod colour;
mod config;
mod embed;
mod error;
#[cfg(test)]
mod fuzz;
mod git;
mod home;
mod ledger;
mod mcp;
mod memory;
mod patch;
mod process;
mod review;
mod server;
mod store;
mod text;
mod version;

pub use embed::Host;
pub use error::{Error, ErrorKind, Result};

/// Set once this program is known to become the worker when it is asked to.
static CAN_BE_WORKER: std::sync::OnceLock<()> = std::sync::OnceLock::new();

/// Call this first in `main`. The host colours code in a second copy of the running program, and
/// in that copy this does the work and never returns.
pub fn run_worker_if_asked() {
    if std::env::args_os().nth(1).is_some_and(|argument| argument == colour::worker::ARGUMENT) {
        std::process::exit(colour::worker::run().is_err().into());
    }
    let _ = CAN_BE_WORKER.set(());
}

fn random_id(bytes: usize) -> String {
    let mut random = vec![0u8; bytes];
    getrandom::fill(&mut random).expect("the system has randomness");
    random.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// For code outside the daemon's core, which has its own [`clock::Clock`].
fn now() -> String {
    clock::Clock::default().timestamp()
}

//! The viewer's shell on a tty. It maps events and encodes cells, and leaves every decision to the viewer.

mod editor;
mod events;
mod inbox;
mod shell;
mod signals;
mod socket;
mod storage;
mod tty;

pub use shell::{Ending, Options, Outcome, run};
pub use socket::Endpoint;

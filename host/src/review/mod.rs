//! The core: sessions, the windows that show them, and their comments. Everything here is plain
//! blocking code. The server and the commands only translate for it.

mod audit;
mod comments;
mod feed;
mod finish;
#[cfg(all(test, unix))]
mod harness;
mod held;
mod hub;
mod listed;
mod operations;
mod place;
mod placer;
mod presence;
mod round;
mod session;
mod steps;
#[cfg(test)]
mod tests;
mod verdict;
mod walk;
mod watch;
mod window;

pub use audit::flags::{Sighting, find as find_flags};
pub use comments::Draft;
pub use feed::Feed;
pub use hub::Hub;
pub use place::open_comments;
pub use presence::Reason;
pub use session::Session;
pub use steps::{StepSpec, line_number, parse_steps};
pub use verdict::Conclusion;
pub use walk::{WalkBase, WalkRequest};
pub use window::Window;

use crate::bell::Bell;
use crate::clock::Clock;
use crate::colour::Colours;
use crate::home::Home;
use crate::ledger::Ledger;
use crate::store::Store;
use parking_lot::Mutex;
use std::sync::Arc;

/// What the core takes from the world around it, and a test replaces.
#[derive(Default)]
pub struct Surroundings {
    pub clock: Clock,
    /// No watcher is set up, so edits are found only by looking.
    pub has_no_file_events: bool,
}

/// What all sessions share.
pub struct Services {
    pub home: Home,
    pub store: Arc<Store>,
    pub bell: Bell,
    pub clock: Clock,
    has_no_file_events: bool,
    pub colours: Arc<Colours>,
    /// Held from reading a comment until its change is stored.
    editing: Mutex<()>,
    /// Held while a checkpoint is written.
    checkpointing: Mutex<()>,
}

impl Services {
    fn new_ledger(&self) -> Arc<Ledger> {
        Arc::new(Ledger::new(&self.home, &self.store, &self.clock))
    }
}

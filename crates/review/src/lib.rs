//! The core: sessions, the windows that show them, and their comments. Everything here is plain
//! blocking code. The server and the commands only translate for it.

mod assistant;
mod audit;
pub mod change;
mod comments;
mod feed;
mod finish;
mod held;
mod hub;
pub mod ledger;
mod listed;
mod operations;
mod place;
mod placer;
mod presence;
mod round;
mod session;
mod steps;
mod verdict;
mod walk;
mod watch;
mod window;

pub use assistant::Assistant;
pub use audit::flags::find as find_flags;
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

use crate::ledger::Ledger;
use docent_store::Store;
use docent_syntax::Colours;
use docent_system::bell::Bell;
use docent_system::clock::Clock;
use docent_system::home::Home;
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
    assistant: Box<dyn Assistant>,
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

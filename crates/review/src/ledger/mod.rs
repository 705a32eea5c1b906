//! What a review knows: which review a working tree is in, its base, and the version of each file
//! that the person has approved and seen. It works on the store and on git, with or without a daemon.
//!
//! Nothing here infers what was read from a time, from HEAD, or from how near two lines are.

mod approval;
mod base;
mod branch;
mod carry;
pub mod check;
pub mod checkpoint;
mod following;
mod listing;
mod readings;
mod recording;
mod reflog;
mod scope;
mod tree;
mod upgrade;

pub use approval::ApprovalCache;
pub use listing::{ListOptions, RENAME_CANDIDATES};
pub use readings::TrackKind;
pub use recording::Recorder;
pub use scope::Occasion;
pub use tree::folder_mark;

use crate::change::{Lister, Sources};
use docent_error::Result;
use docent_store::Store;
use docent_system::clock::Clock;
use docent_system::config::Config;
use docent_system::home::Home;
use std::sync::Arc;

/// Lists changes together with their reviews. It keeps gits running and caches merges, so one serves one session.
pub struct Ledger {
    pub store: Arc<Store>,
    pub lister: Lister,
    clock: Clock,
    carried: carry::CarryCache,
}

impl Ledger {
    /// A mistake in the configuration is reported by the command and in the window, and must not also
    /// keep a stored session from coming back.
    pub fn new(home: &Home, store: &Arc<Store>, clock: &Clock) -> Self {
        let sources = Sources { store: store.clone(), encoding: Config::load(home).unwrap_or_default().encoding };
        Ledger { store: store.clone(), lister: Lister::new(sources), clock: clock.clone(), carried: Default::default() }
    }

    /// For a command that needs no daemon.
    pub fn open(home: &Home) -> Result<Self> {
        Ok(Self::new(home, &Arc::new(Store::open(home)?), &Clock::default()))
    }
}

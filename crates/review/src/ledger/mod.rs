//! What a review knows: which review a working tree is in, its base, and the version of each file
//! that the person has approved and seen. It works on the store and on git, with or without a daemon.
//!
//! Nothing here infers what was read from a time, from HEAD, or from how near two lines are.

mod approval;
mod base;
mod branch;
mod carry;
pub mod check;
mod checkout;
mod checkpoint;
mod following;
mod index;
mod listing;
mod readings;
mod recording;
mod reflog;
mod reverted;
mod scope;
mod tree;
mod unseen;
mod upgrade;

pub use approval::ApprovalCache;
pub(crate) use approval::shown_changes;
pub(crate) use check::add_unlisted;
pub use check::check;
pub use checkpoint::add_checkpoint;
pub use listing::{ListOptions, list};
pub(crate) use listing::{list_walk, walk_scopes};
pub use readings::TrackKind;
pub use recording::Recorder;
pub use scope::{Occasion, choose_base, review_scope};
pub use tree::read_folder_mark;
pub(crate) use upgrade::upgrade_session;

use crate::change::{File, Lister, Sources};
use crate::review_writes::ReviewWrites;
use docent_error::Result;
use docent_store::Store;
use docent_system::clock::Clock;
use docent_system::home::Home;
use std::sync::Arc;

/// What this module's functions work with. It keeps git processes running and caches merges, so each session has one
/// of its own.
pub struct Ledger {
    pub store: Arc<Store>,
    pub lister: Lister,
    writes: Arc<ReviewWrites>,
    clock: Clock,
    carried: carry::CarryCache,
}

impl Ledger {
    /// For a ledger that shares no cache with another.
    pub fn new(home: &Home, store: &Arc<Store>, clock: &Clock) -> Self {
        let sources = Sources::load(home, store.clone(), Arc::default(), Arc::default());
        Self::with_sources(sources, Arc::new(ReviewWrites::new(store.clone())), clock)
    }

    pub(crate) fn with_sources(sources: Sources, writes: Arc<ReviewWrites>, clock: &Clock) -> Self {
        let store = sources.store.clone();
        Ledger { store, lister: Lister::new(sources), writes, clock: clock.clone(), carried: Default::default() }
    }

    /// Opens the store itself, for a command that runs without the daemon.
    pub fn open(home: &Home) -> Result<Self> {
        Ok(Self::new(home, &Arc::new(Store::open(home)?), &Clock::default()))
    }
}

/// Whether a file is listed with no old side. Unlike its status, this does not change once it has been compared.
fn is_addition(file: &File) -> bool {
    let (old_path, _) = file.listed_paths();
    old_path.is_none()
}

/// Whether a file is listed with no new side.
fn is_deletion(file: &File) -> bool {
    let (_, new_path) = file.listed_paths();
    new_path.is_none()
}

//! What all the sessions of one host share. Two hosts in one process share nothing.

use crate::change::{Revisions, Sources, TextCache};
use crate::checkpoints::Checkpoints;
use crate::ledger::Ledger;
use crate::review_writes::ReviewWrites;
use docent_store::Store;
use docent_syntax::Highlighter;
use docent_system::clock::Clock;
use docent_system::home::Home;
use docent_system::notifier::ChangeNotifier;
use docent_system::pool::Pool;
use std::sync::Arc;

/// What the core takes from the world around it, and a test replaces.
#[derive(Default)]
pub struct Surroundings {
    pub clock: Clock,
    /// No watcher is set up, so edits are found only by looking.
    pub has_no_file_events: bool,
}

pub struct Services {
    pub home: Home,
    pub store: Arc<Store>,
    pub notifier: ChangeNotifier,
    pub clock: Clock,
    pub pool: Pool,
    pub(crate) has_no_file_events: bool,
    pub(crate) highlighter: Arc<Highlighter>,
    pub(crate) texts: Arc<TextCache>,
    pub(crate) revisions: Arc<Revisions>,
    pub(crate) writes: Arc<ReviewWrites>,
    pub(crate) checkpoints: Checkpoints,
}

impl Services {
    pub(crate) fn new(home: Home, store: Store, surroundings: Surroundings) -> Self {
        let store = Arc::new(store);
        let pool = Pool::default();
        let notifier = ChangeNotifier::default();
        Services {
            highlighter: Highlighter::new(&pool, notifier.clone()),
            writes: Arc::new(ReviewWrites::new(store.clone())),
            checkpoints: Checkpoints::new(pool.clone(), notifier.clone()),
            texts: Arc::default(),
            revisions: Arc::default(),
            clock: surroundings.clock,
            has_no_file_events: surroundings.has_no_file_events,
            home,
            store,
            notifier,
            pool,
        }
    }

    /// Reads the configuration afresh.
    pub(crate) fn load_ledger(&self) -> Arc<Ledger> {
        let sources = Sources::load(&self.home, self.store.clone(), self.texts.clone(), self.revisions.clone());
        Arc::new(Ledger::with_sources(sources, self.writes.clone(), &self.clock))
    }
}

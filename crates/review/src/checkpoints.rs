//! Writes checkpoints in the pool, since each reads a whole change and a comment must not wait for that.

use crate::change::Changeset;
use crate::ledger;
use crate::ledger::Ledger;
use docent_error::{LogError, Result};
use docent_store::Batch;
use docent_system::notifier::ChangeNotifier;
use docent_system::pool::{Lane, Pool, Priority};
use parking_lot::Mutex;
use std::collections::HashMap;
use std::sync::Arc;

pub struct Checkpoints {
    pool: Pool,
    notifier: ChangeNotifier,
    /// By the id of the checkpoint.
    pending: Mutex<HashMap<String, Arc<Lane>>>,
}

impl Checkpoints {
    pub fn new(pool: Pool, notifier: ChangeNotifier) -> Self {
        Checkpoints { pool, notifier, pending: Mutex::default() }
    }

    /// The checkpoint's id is the changeset's [`Changeset::listing_id`].
    pub fn start_writing(&self, ledger: Arc<Ledger>, whole: Arc<Changeset>) {
        let id = whole.listing_id();
        let mut pending = self.pending.lock();
        pending.retain(|_, lane| lane.is_busy());
        if pending.contains_key(&id) {
            return;
        }
        let lane = self.pool.lane();
        let notifier = self.notifier.clone();
        // It is urgent because the files must be read before the agent edits them.
        lane.run(Priority::Urgent, move |_| {
            // Without it, a receipt compares with the last round.
            write(&ledger, &whole).or_warn("writing a checkpoint");
            notifier.notify();
        });
        pending.insert(id, Arc::new(lane));
    }

    /// Returns at once unless that checkpoint is being written.
    pub fn wait_for(&self, id: &str) {
        let lane = self.pending.lock().get(id).cloned();
        if let Some(lane) = lane {
            lane.wait_until_idle();
        }
    }
}

fn write(ledger: &Ledger, whole: &Changeset) -> Result<()> {
    let mut batch = Batch::default();
    ledger::add_checkpoint(ledger, whole, &mut batch)?;
    if batch.checkpoint.is_some() {
        ledger.store.commit(batch)?;
    }
    Ok(())
}

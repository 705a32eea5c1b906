//! Keeps what a change held at one moment, so that a receipt can tell what has been edited since.

use super::Ledger;
use super::carry::Carrier;
use crate::change::Changeset;
use docent_error::Result;
use docent_protocol::Side;
use docent_store::{Batch, Checkpoint};
use std::collections::BTreeMap;

impl Ledger {
    /// Adds a checkpoint of a whole change to the batch, under the changeset's [`Changeset::listing_id`].
    pub fn add_checkpoint(&self, changeset: &Changeset, batch: &mut Batch) -> Result<()> {
        let (id, Some(commit)) = (changeset.listing_id(), changeset.old_commit.clone()) else { return Ok(()) };
        if self.store.find_checkpoint(&id)?.is_some() {
            return Ok(());
        }
        let mut files = BTreeMap::new();
        for file in changeset.complete().shown().filter(|file| !file.is_withdrawn()) {
            // A file that has been edited in the meantime counts as it is in the commit.
            let Ok(version) = file.load_version(Side::New) else { continue };
            if let Some(version) = &version {
                let carrier = Carrier::new(self, None);
                carrier
                    .keep_with(version, &mut batch.contents, || Ok(file.load_bytes(Side::New).unwrap_or_default()))?;
            }
            if let Some(previous) = &file.previous_path {
                files.entry(previous.clone()).or_insert(None);
            }
            files.insert(file.path.clone(), version);
        }
        batch.checkpoint = Some((id, Checkpoint { commit, files }));
        Ok(())
    }
}

//! Keeps what a change held at one moment, so that a receipt can tell what has been edited since.

use super::Ledger;
use super::carry::Carrier;
use crate::change::Changeset;
use docent_error::{LogError, Result};
use docent_protocol::Side;
use docent_store::{Batch, Checkpoint};
use std::collections::BTreeMap;

/// Adds a checkpoint of a whole change to the batch, under the changeset's [`Changeset::listing_id`].
pub fn add_checkpoint(ledger: &Ledger, changeset: &Changeset, batch: &mut Batch) -> Result<()> {
    let Some(commit) = changeset.old_commit.clone() else { return Ok(()) };
    let id = changeset.listing_id();
    if ledger.store.find_checkpoint(&id)?.is_some() {
        return Ok(());
    }
    let mut files = BTreeMap::new();
    for file in changeset.complete().shown().filter(|file| !file.is_withdrawn()) {
        // This fails if the file has been edited since it was listed. It is then left out, and so
        // counts as it is in the commit.
        let Some(version) = file.load_version(Side::New).or_debug("taking a checkpoint") else { continue };
        if let Some(version) = &version {
            let load = || Ok(file.load_bytes(Side::New).or_debug("taking a checkpoint").flatten());
            Carrier::new(ledger, None).store_bytes_with(version, &mut batch.contents, load)?;
        }
        if let Some(previous) = &file.previous_path {
            files.entry(previous.clone()).or_insert(None);
        }
        files.insert(file.path.clone(), version);
    }
    batch.checkpoint = Some((id, Checkpoint { commit, files }));
    Ok(())
}

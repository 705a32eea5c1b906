//! What happens to a review's records when its base moves, or another review is joined to it.

use super::Ledger;
use super::base::FoundBase;
use super::carry::Carrier;
use super::readings::TrackKind;
use crate::change::Blob;
use docent_diff::version::{OnConflict, Version};
use docent_error::Result;
use docent_git::Git;
use docent_protocol::{ReviewId, Side};
use docent_store::{BaseRecord, Batch, FileRecord, PackedContents, Reading, Track};

/// Updates a review's records when its base moves from one commit to another. If the review's own commits have
/// landed, what they held is taken out of the records. Otherwise only upstream's renames are followed: each
/// version stays with the base that it was read against, so that a rebase that is aborted loses nothing.
pub(super) fn follow_base(
    ledger: &Ledger,
    git: &Git,
    review: &ReviewId,
    from: &str,
    to: &FoundBase,
    batch: &mut Batch,
) -> Result<()> {
    let records = ledger.store.files(review)?;
    if records.is_empty() || git.find_revision(from)?.is_none() {
        return Ok(());
    }
    let commit = &to.record.baseline.commit;
    let carrier = Carrier::new(ledger, Some(git));
    let find_renames = !to.has_landed;
    for entry in git.repo.changed_between(from, commit, find_renames)? {
        let path = entry.path.to_string();
        if to.has_landed {
            if let Some(record) = records.get(&path) {
                let remaining = after_landing(carrier, record, entry.version(Side::New), commit, &mut batch.contents)?;
                batch.files.push((review.clone(), path, remaining));
            }
        } else if let Some(old_path) = entry.previous_path.as_ref().map(ToString::to_string)
            && let Some(record) = records.get(&old_path)
            && !records.contains_key(&path)
        {
            let renamed = with_new_path(record, &old_path, &path);
            batch.files.push((review.clone(), path, renamed));
            batch.files.push((review.clone(), old_path, FileRecord::default()));
        }
    }
    Ok(())
}

/// Moves to `review` the readings of a review that has been joined to it. Only a reading of exactly what HEAD has
/// against the base is kept, since any other is of work that may never have reached this branch.
pub(super) fn adopt_records(
    ledger: &Ledger,
    git: &Git,
    review: &ReviewId,
    joined: &ReviewId,
    base: &BaseRecord,
    batch: &mut Batch,
) -> Result<()> {
    let joined_records = ledger.store.files(joined)?;
    if joined_records.is_empty() {
        return Ok(());
    }
    let Some(head) = &base.head else { return Ok(()) };
    let own_records = ledger.store.files(review)?;
    let carrier = Carrier::new(ledger, Some(git));
    for entry in git.repo.changed_between(&base.baseline.commit, head, true)? {
        let path = entry.path.to_string();
        let Some(joined_record) = joined_records.get(&path) else { continue };
        let mut record = own_records.get(&path).map(|record| FileRecord::clone(record)).unwrap_or_default();
        for kind in TrackKind::BOTH {
            let is_read_here = *kind.of(&record) != Track::default();
            if is_read_here {
                continue;
            }
            let Some(reading) = &kind.of(joined_record).main else { continue };
            let carried = carrier.carry(reading, entry.version(Side::Old).as_ref(), OnConflict::Mark)?.blob;
            if carried.map(|blob| blob.version) == entry.version(Side::New) {
                kind.of_mut(&mut record).main = Some(reading.clone());
            }
        }
        batch.files.push((review.clone(), path, record));
    }
    for path in joined_records.keys() {
        batch.files.push((joined.clone(), path.clone(), FileRecord::default()));
    }
    Ok(())
}

/// What is left of a file's record once `base` has landed. What has landed is no longer under review, whether or not
/// it is what was read.
fn after_landing(
    carrier: Carrier,
    record: &FileRecord,
    base: Option<Version>,
    base_commit: &str,
    contents: &mut PackedContents,
) -> Result<FileRecord> {
    let mut remaining = FileRecord::default();
    for kind in TrackKind::BOTH {
        let Some(reading) = &kind.of(record).main else { continue };
        let blob = carrier.carry(reading, base.as_ref(), OnConflict::TakeTheirs)?.blob;
        let version = blob.as_ref().map(|blob| blob.version.clone());
        if version != base {
            carrier.store_bytes(blob.as_ref(), contents)?;
            carrier.store_bytes(base.clone().map(Blob::from).as_ref(), contents)?;
            let reading =
                Reading { base: base.clone(), version, base_commit: base_commit.into(), ..Reading::default() };
            kind.of_mut(&mut remaining).main = Some(reading);
        }
    }
    Ok(remaining)
}

/// A record as it would be if its file had always had the name that upstream has given it.
fn with_new_path(record: &FileRecord, old_path: &str, new_path: &str) -> FileRecord {
    let mut record = record.clone();
    for reading in [&mut record.approved.main, &mut record.seen.main].into_iter().flatten() {
        for version in [&mut reading.base, &mut reading.version].into_iter().flatten() {
            if version.path == old_path {
                version.path = new_path.into();
            }
        }
    }
    record
}

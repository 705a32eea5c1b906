//! What happens to a review's records when its base moves, or another review is joined to it.

use super::Ledger;
use super::base::FoundBase;
use super::carry::Carrier;
use super::readings::TrackKind;
use crate::change::Blob;
use docent_diff::version::{OnConflict, Version};
use docent_error::Result;
use docent_git::{Entry, Git};
use docent_protocol::Side;
use docent_store::{BaseRecord, Batch, FileRecord, FileRecords, PackedContents, Reading, Track};

impl Ledger {
    /// Brings a review's records along when its base goes from one commit to another. Otherwise a
    /// version stays with the base that it was read against, so that a rebase that is aborted loses nothing.
    pub(super) fn follow_base(&self, git: &Git, review: &str, from: &str, to: &FoundBase) -> Result<()> {
        let (records, commit) = (self.store.files(review)?, &to.record.baseline.commit);
        if records.is_empty() || git.find(from)?.is_none() {
            return Ok(());
        }
        let (mut batch, carrier) = (Batch::default(), Carrier::new(self, Some(git)));
        for entry in git.repo.changed_between(from, commit, !to.has_landed)? {
            let path = entry.path.to_string();
            if !to.has_landed {
                for (path, record) in follow_rename(&records, &entry).into_iter().flatten() {
                    batch.files.push((review.into(), path, record));
                }
            } else if let Some(record) = records.get(&path) {
                let remaining = after_landing(carrier, record, entry.version(Side::New), commit, &mut batch.contents)?;
                batch.files.push((review.into(), path, remaining));
            }
        }
        if batch.is_empty() { Ok(()) } else { self.store.commit(batch) }
    }

    /// Moves to `review` what was read in one that has been joined to it, where that is just what HEAD
    /// has against the base. Anything else was read of work that may never have arrived here.
    pub(super) fn adopt_records(&self, git: &Git, review: &str, joined: &str, base: &BaseRecord) -> Result<()> {
        let theirs = self.store.files(joined)?;
        let Some(head) = base.head.as_ref().filter(|_| !theirs.is_empty()) else { return Ok(()) };
        let (own, carrier, mut batch) = (self.store.files(review)?, Carrier::new(self, Some(git)), Batch::default());
        for entry in git.repo.changed_between(&base.baseline.commit, head, true)? {
            let path = entry.path.to_string();
            let Some(their_record) = theirs.get(&path) else { continue };
            let mut record = own.get(&path).map(|record| FileRecord::clone(record)).unwrap_or_default();
            for kind in TrackKind::BOTH {
                let is_unread_here = *kind.of(&record) == Track::default();
                let Some(reading) = kind.of(their_record).main.as_ref().filter(|_| is_unread_here) else { continue };
                let carried = carrier.carry(reading, entry.version(Side::Old).as_ref(), OnConflict::Mark)?.blob;
                if carried.map(|blob| blob.version) == entry.version(Side::New) {
                    kind.of_mut(&mut record).main = Some(reading.clone());
                }
            }
            batch.files.push((review.into(), path, record));
        }
        batch.files.extend(theirs.keys().map(|path| (joined.into(), path.clone(), FileRecord::default())));
        self.store.commit(batch)
    }
}

/// What has landed is no longer the review's, whether or not it is what was read.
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
            carrier.keep(blob.as_ref(), contents)?;
            carrier.keep(base.clone().map(Blob::from).as_ref(), contents)?;
            let reading =
                Reading { base: base.clone(), version, base_commit: base_commit.into(), ..Reading::default() };
            kind.of_mut(&mut remaining).main = Some(reading);
        }
    }
    Ok(remaining)
}

/// If upstream has renamed a file, the records as they would be if it had always had its new name.
fn follow_rename(records: &FileRecords, entry: &Entry) -> Option<[(String, FileRecord); 2]> {
    let (old_path, new_path) = (entry.previous_path.as_ref()?.to_string(), entry.path.to_string());
    let mut record = FileRecord::clone(records.get(&old_path).filter(|_| !records.contains_key(&new_path))?);
    let readings = [&mut record.approved.main, &mut record.seen.main].into_iter().flatten();
    for version in readings.flat_map(|reading| [&mut reading.base, &mut reading.version]).flatten() {
        if version.path == old_path {
            version.path.clone_from(&new_path);
        }
    }
    Some([(new_path, record), (old_path, FileRecord::default())])
}

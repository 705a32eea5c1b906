//! Finds what the person has read of a file, in terms of the two sides that a changeset gives it.

use super::Ledger;
use super::carry::Carrier;
use crate::change::{Blob, File, OldSide, Origin, Purpose, Scope};
use docent_diff::version::{OnConflict, Version};
use docent_error::Result;
use docent_protocol::{ReviewId, SessionId, Side};
use docent_store::{FileRecord, FileRecords, Reading, Track};
use std::collections::HashMap;

/// Which of a file's two tracks is meant: what the person approved, or what they have seen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TrackKind {
    Approved,
    Seen,
}

/// One review's records of one kind.
pub(super) struct Readings<'a> {
    pub ledger: &'a Ledger,
    /// Unset for a change that is in no repository.
    pub scope: Option<&'a Scope>,
    pub kind: TrackKind,
    pub records: FileRecords,
    /// For the old path of each rename that was read, the path that it is recorded under.
    pub renamed_to: HashMap<String, String>,
}

/// A main reading, and the paths whose records it was made from.
pub(super) struct FoundReading {
    pub reading: Reading,
    pub keys: Vec<String>,
}

/// What the person has read of a file, as a version that starts from the file's old side.
pub(super) struct ReadVersion {
    /// `None` if the file was read as deleted.
    pub blob: Option<Blob>,
    /// The stored reading, if it was made against exactly this old side and so did not need carrying.
    pub exact: Option<Reading>,
    /// The file is renamed, and the removal of its old name has not been read.
    pub lacks_rename: bool,
}

impl TrackKind {
    pub const BOTH: [TrackKind; 2] = [TrackKind::Approved, TrackKind::Seen];

    pub fn of(self, record: &FileRecord) -> &Track {
        match self {
            TrackKind::Approved => &record.approved,
            TrackKind::Seen => &record.seen,
        }
    }

    pub fn of_mut(self, record: &mut FileRecord) -> &mut Track {
        match self {
            TrackKind::Approved => &mut record.approved,
            TrackKind::Seen => &mut record.seen,
        }
    }
}

impl ReadVersion {
    pub fn version(&self) -> Option<&Version> {
        self.blob.as_ref().map(|blob| &blob.version)
    }
}

impl<'a> Readings<'a> {
    pub fn new(ledger: &'a Ledger, scope: Option<&'a Scope>, key: &ReviewId, kind: TrackKind) -> Result<Self> {
        let records = ledger.store.files(key)?;
        let mut renamed_to = HashMap::new();
        for (path, record) in records.iter() {
            if let Some(Reading { base: Some(base), .. }) = &kind.of(record).main
                && base.path != *path
            {
                renamed_to.insert(base.path.clone(), path.clone());
            }
        }
        Ok(Readings { ledger, scope, kind, records, renamed_to })
    }

    /// Whether there is anything on record for a file. It runs no git.
    pub fn has_any(&self, file: &File) -> bool {
        let is_recorded = |path: &str| {
            self.records.get(path).is_some_and(|record| *self.kind.of(record) != Track::default())
                || self.renamed_to.contains_key(path)
        };
        if is_recorded(&record_key(file)) {
            return true;
        }
        if let Some(previous_path) = &file.previous_path {
            return is_recorded(previous_path);
        }
        // A walk's file is not listed by git, so only its patch can say that it was renamed.
        if file.is_step()
            && file.is_compared()
            && let Some(patch) = file.load_patch_or_none()
            && let Some(old_path) = &patch.paths.old
        {
            return is_recorded(&old_path.to_string());
        }
        false
    }

    /// Whether a file's stamp shows that it is the very version that was read whole, so that git need not hash it.
    pub fn is_known_by_stamp(&self, file: &File) -> Result<bool> {
        let Some(stamp) = file.trusted_stamp() else { return Ok(false) };
        match self.main(&file.path) {
            Some(reading) if reading.stamp == Some(stamp) => Ok(reading.base == file.load_version(Side::Old)?),
            _ => Ok(false),
        }
    }

    pub fn main(&self, path: &str) -> Option<&Reading> {
        self.kind.of(self.records.get(path)?).main.as_ref()
    }

    /// Whether a file's old side is the review's base.
    pub fn starts_at_base(&self, file: &File) -> bool {
        let is_derived = matches!(file.purpose(), Some(Purpose::SinceSeen { .. } | Purpose::Withdrawn { .. }));
        !is_derived && self.scope.is_none_or(|scope| scope.old_side == OldSide::Base)
    }

    /// The main reading of the file that is recorded under `key`, and whose old side is at `old_path`.
    /// Git may call it a rename today and a removal with an addition tomorrow, so both forms are looked for.
    pub fn find(&self, key: &str, old_path: Option<&str>) -> Option<FoundReading> {
        let found = |reading: Reading, keys: &[&str]| {
            Some(FoundReading { reading, keys: keys.iter().map(|key| key.to_string()).collect() })
        };
        let renamed_from = old_path.filter(|old_path| *old_path != key);
        match (self.main(key), renamed_from) {
            // It was read as an addition and a removal, and is now a rename.
            (Some(added @ Reading { base: None, .. }), Some(old_path))
                if let Some(removed @ Reading { version: None, .. }) = self.main(old_path) =>
            {
                found(Reading { base: removed.base.clone(), weave: None, ..added.clone() }, &[key, old_path])
            }
            (Some(reading), _) => found(reading.clone(), &[key]),
            // It has been renamed since it was read, either under its old name or under a name in between.
            (None, Some(old_path)) => {
                let earlier_key =
                    if self.main(old_path).is_some() { old_path } else { self.renamed_to.get(old_path)? };
                found(self.main(earlier_key)?.clone(), &[earlier_key])
            }
            // It may have been read as the old name of a rename, which means as deleted. The rename's record stays with
            // the file that has the new name, so no key is given.
            (None, None) => {
                let new_path = self.renamed_to.get(old_path?)?;
                let base = self.main(new_path)?.base.clone();
                found(Reading { base, ..Reading::default() }, &[])
            }
        }
    }

    /// Loads the version that was read, carried to the file's old side if it was read against another. `None` if
    /// nothing is on record, so that the person has read only the old side.
    pub fn load(&self, file: &File) -> Result<Option<ReadVersion>> {
        if file.is_withdrawn() || !self.has_any(file) {
            return Ok(None);
        }
        let key = record_key(file);
        let old = file.load_version(Side::Old)?;
        let main = self.find(&key, old.as_ref().map(|old| old.path.as_str())).map(|found| found.reading);
        let aside = self.records.get(&key).and_then(|record| self.kind.of(record).aside.as_ref());
        if let Some(exact) = [main.as_ref(), aside].into_iter().flatten().find(|reading| reading.base == old) {
            let blob = exact.version.clone().map(Blob::from);
            return Ok(Some(ReadVersion { blob, exact: Some(exact.clone()), lacks_rename: false }));
        }
        let Some(main) = main else { return Ok(None) };
        // A patch has only its hunks, which cannot be merged with another patch's.
        if matches!(file.origin, Origin::Patch) {
            return Ok(None);
        }
        let uncarried = ReadVersion { blob: main.version.clone().map(Blob::from), exact: None, lacks_rename: false };
        match (&main.base, &old) {
            // It was read as a new file, and git now calls it a rename.
            (None, Some(old)) if old.path != key => return Ok(Some(ReadVersion { lacks_rename: true, ..uncarried })),
            // It was read as a rename, and git now calls it a new file.
            (Some(base), None) if base.path != key => return Ok(Some(uncarried)),
            _ => {}
        }
        if self.is_whole_and_current(file, &main)? {
            return Ok(Some(uncarried));
        }
        // A conflict with a base that has moved is marked, since its resolution needs reading. Against another old
        // side, whatever does not fit is simply unread.
        let on_conflict = if self.starts_at_base(file) { OnConflict::Mark } else { OnConflict::TakeTheirs };
        let carried = self.carrier(file).carry(&main, old.as_ref(), on_conflict)?;
        Ok(Some(ReadVersion { blob: carried.blob, exact: None, lacks_rename: false }))
    }

    pub fn carrier<'b>(&self, file: &'b File) -> Carrier<'b>
    where
        'a: 'b,
    {
        Carrier::new(self.ledger, file.git().map(|git| &**git))
    }

    /// Whether the file's new side is the version that was read, against the base as it is now. The file then shows
    /// only the last part of a change that has been read whole, so all of it counts as read.
    fn is_whole_and_current(&self, file: &File, main: &Reading) -> Result<bool> {
        let Some(scope) = self.scope else { return Ok(false) };
        let is_current = match file.purpose() {
            Some(Purpose::SinceSeen { files, .. }) if scope.old_side == OldSide::Base => match files.last() {
                Some(whole) => whole.load_version(Side::Old)? == main.base,
                None => false,
            },
            _ => scope.old_side == OldSide::Latest && main.base_commit == scope.base.commit,
        };
        Ok(is_current && main.version == file.load_version(Side::New)?)
    }
}

/// The path under which a file's versions are recorded.
pub(super) fn record_key(file: &File) -> String {
    match file.purpose() {
        Some(Purpose::Withdrawn { key }) => key.clone(),
        // A series of patches can change one path many times, so each change after the first has its id in its key.
        _ if matches!(file.origin, Origin::Patch) && file.id != crate::change::file_id(&file.path, 0) => {
            format!("{}\n{:x}", file.path, file.id.0)
        }
        _ => file.path.clone(),
    }
}

/// What a review's base has at each of these paths.
pub(super) fn load_base_versions(scope: &Scope, paths: &[&str]) -> Result<HashMap<String, Version>> {
    let mut versions = scope.repo.versions_in(&scope.base.commit, paths)?;
    for (path, version) in paths.iter().filter_map(|path| scope.base.overrides.get_key_value(*path)) {
        match version {
            Some(version) => versions.insert(path.clone(), version.clone()),
            None => versions.remove(path),
        };
    }
    Ok(versions)
}

/// The review that keeps the readings of a scope's files. Files that are in no repository have their session's.
pub(super) fn readings_review(scope: Option<&Scope>, session: &SessionId) -> ReviewId {
    scope.map_or_else(|| session.own_review(), |scope| scope.version_key.clone())
}

//! Finds what the person has read of a file, in terms of the two sides that a changeset gives it.

use super::Ledger;
use super::carry::Carrier;
use crate::change::{Blob, File, OldSide, Origin, Purpose, Scope};
use docent_diff::version::{OnConflict, Version};
use docent_error::Result;
use docent_protocol::Side;
use docent_store::{FileRecord, FileRecords, Reading, Track};
use std::collections::HashMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TrackKind {
    Approved,
    Seen,
}

/// One review's records of one kind.
pub struct Readings<'a> {
    pub ledger: &'a Ledger,
    /// Unset for a change that is in no repository.
    pub scope: Option<&'a Scope>,
    pub kind: TrackKind,
    pub records: FileRecords,
    /// For the old path of each rename that was read, the path that it is recorded under.
    pub renamed_to: HashMap<String, String>,
}

/// A main reading, and the paths whose records it was made from.
pub struct Found {
    pub reading: Reading,
    pub keys: Vec<String>,
}

/// What the person has read of a file, as a version that starts from the file's old side.
pub struct Read {
    pub blob: Option<Blob>,
    /// The stored reading, if it is of this very old side.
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

impl Read {
    pub fn version(&self) -> Option<&Version> {
        self.blob.as_ref().map(|blob| &blob.version)
    }
}

impl<'a> Readings<'a> {
    pub fn new(ledger: &'a Ledger, scope: Option<&'a Scope>, key: &str, kind: TrackKind) -> Result<Self> {
        let records = ledger.store.files(key)?;
        let rename = |(path, record): (&String, &std::sync::Arc<FileRecord>)| {
            let base = kind.of(record).main.as_ref()?.base.as_ref()?;
            (base.path != *path).then(|| (base.path.clone(), path.clone()))
        };
        let renamed_to = records.iter().filter_map(rename).collect();
        Ok(Readings { ledger, scope, kind, records, renamed_to })
    }

    /// Whether there is anything on record for a file. It runs no git.
    pub fn has_any(&self, file: &File) -> bool {
        let is_recorded = |path: &String| {
            self.records.get(path).is_some_and(|record| *self.kind.of(record) != Track::default())
                || self.renamed_to.contains_key(path)
        };
        let step_rename = || {
            let patch = (file.is_step() && file.is_compared()).then(|| file.good_patch())??;
            patch.paths.old.as_ref().map(ToString::to_string)
        };
        is_recorded(&record_key(file))
            || file.previous_path.clone().or_else(step_rename).as_ref().is_some_and(is_recorded)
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
    pub fn find(&self, key: &str, old_path: Option<&str>) -> Option<Found> {
        let found = |reading: Reading, keys: &[&str]| {
            Some(Found { reading, keys: keys.iter().map(|key| key.to_string()).collect() })
        };
        let renamed_from = old_path.filter(|old_path| *old_path != key);
        match (self.main(key), renamed_from) {
            (Some(added @ Reading { base: None, .. }), Some(old_path))
                if let Some(removed @ Reading { version: None, .. }) = self.main(old_path) =>
            {
                found(Reading { base: removed.base.clone(), weave: None, ..added.clone() }, &[key, old_path])
            }
            (Some(reading), _) => found(reading.clone(), &[key]),
            (None, Some(old_path)) => {
                let earlier_key = self
                    .main(old_path)
                    .map_or(self.renamed_to.get(old_path).map(String::as_str), |_| Some(old_path))?;
                found(self.main(earlier_key)?.clone(), &[earlier_key])
            }
            (None, None) => {
                // The rename's own record has the new name, and stays with that file.
                let base = self.main(self.renamed_to.get(old_path?)?)?.base.clone();
                found(Reading { base, ..Reading::default() }, &[])
            }
        }
    }

    /// `None` if nothing is on record, so that what has been read is just the old side.
    pub fn read(&self, file: &File) -> Result<Option<Read>> {
        if file.is_withdrawn() || !self.has_any(file) {
            return Ok(None);
        }
        let (key, old) = (record_key(file), file.load_version(Side::Old)?);
        let main = self.find(&key, old.as_ref().map(|old| old.path.as_str())).map(|found| found.reading);
        let aside = self.records.get(&key).and_then(|record| self.kind.of(record).aside.as_ref());
        if let Some(exact) = [main.as_ref(), aside].into_iter().flatten().find(|reading| reading.base == old) {
            let blob = exact.version.clone().map(Blob::from);
            return Ok(Some(Read { blob, exact: Some(exact.clone()), lacks_rename: false }));
        }
        // A patch has only its hunks, which cannot be merged with another patch's.
        let Some(main) = main.filter(|_| !matches!(file.origin, Origin::Patch)) else { return Ok(None) };
        let as_it_is =
            |lacks_rename| Ok(Some(Read { blob: main.version.clone().map(Blob::from), exact: None, lacks_rename }));
        match (&main.base, &old) {
            // It was read as a new file, and git now calls it a rename.
            (None, Some(old)) if old.path != key => return as_it_is(true),
            // It was read as a rename, and git now calls it a new file.
            (Some(base), None) if base.path != key => return as_it_is(false),
            _ => {}
        }
        if self.is_whole_and_current(file, &main)? {
            return as_it_is(false);
        }
        let on_conflict = if self.starts_at_base(file) { OnConflict::Mark } else { OnConflict::TakeTheirs };
        let carried = self.carrier(file).carry(&main, old.as_ref(), on_conflict)?;
        Ok(Some(Read { blob: carried.blob, exact: None, lacks_rename: false }))
    }

    pub fn carrier<'b>(&self, file: &'b File) -> Carrier<'b>
    where
        'a: 'b,
    {
        Carrier::new(self.ledger, file.git().map(|git| &**git))
    }

    /// Whether the file shows the last part of a change that has been read whole, against the base as it is now.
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
pub fn record_key(file: &File) -> String {
    match file.purpose() {
        Some(Purpose::Withdrawn { key }) => key.clone(),
        // A series of patches can change one path many times.
        _ if matches!(file.origin, Origin::Patch) && file.id != crate::change::file_id(&file.path, 0) => {
            format!("{}\n{:x}", file.path, file.id.0)
        }
        _ => file.path.clone(),
    }
}

impl Ledger {
    /// What a review's base has at each of these paths.
    pub(super) fn base_versions(&self, scope: &Scope, paths: &[&str]) -> Result<HashMap<String, Version>> {
        let mut versions = scope.repo.versions_in(&scope.base.commit, paths)?;
        for (path, version) in paths.iter().filter_map(|path| scope.base.overrides.get_key_value(*path)) {
            match version {
                Some(version) => versions.insert(path.clone(), version.clone()),
                None => versions.remove(path),
            };
        }
        Ok(versions)
    }
}

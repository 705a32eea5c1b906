//! Carries a version from the base that it was read against to another.

use super::Ledger;
use crate::change::Blob;
use docent_diff::version::{ObjectFormat, OnConflict, Version, merge};
use docent_error::Result;
use docent_git::Git;
use docent_store::{PackedContents, Reading};
use parking_lot::Mutex;
use std::collections::HashMap;
use std::sync::Arc;

/// The id of a version that stands for a conflict in a file with no lines. No file has it.
const CONFLICT_ID: &str = "conflict";
/// The cache is emptied when it has this many merges.
const CACHED_MERGES: usize = 4096;

#[derive(PartialEq, Eq, Hash)]
struct CarryKey {
    base: Option<Version>,
    version: Option<Version>,
    onto: Option<Version>,
    on_conflict: OnConflict,
}

/// The results of carrying, since the same merges are needed each time that the files are listed.
#[derive(Default)]
pub(super) struct CarryCache(Mutex<HashMap<CarryKey, Carried>>);

#[derive(Clone)]
pub(super) struct Carried {
    /// `None` if the file does not exist in the result.
    pub blob: Option<Blob>,
    pub has_conflicts: bool,
}

/// Merges versions of a file, and loads and stores their bytes.
#[derive(Clone, Copy)]
pub(super) struct Carrier<'a> {
    ledger: &'a Ledger,
    git: Option<&'a Git>,
}

impl<'a> Carrier<'a> {
    pub fn new(ledger: &'a Ledger, git: Option<&'a Git>) -> Self {
        Carrier { ledger, git }
    }

    /// What the person would have read if the base had been `onto`.
    pub fn carry(&self, reading: &Reading, onto: Option<&Version>, on_conflict: OnConflict) -> Result<Carried> {
        if reading.base.as_ref() == onto {
            return Ok(Carried { blob: reading.version.clone().map(Blob::from), has_conflicts: false });
        }
        let key =
            CarryKey { base: reading.base.clone(), version: reading.version.clone(), onto: onto.cloned(), on_conflict };
        if let Some(carried) = self.ledger.carried.0.lock().get(&key) {
            return Ok(carried.clone());
        }
        let [base, ours, theirs] = [&key.base, &key.version, &key.onto].map(|version| version.clone().map(Blob::from));
        let carried = self.merge(base.as_ref(), ours.as_ref(), theirs.as_ref(), on_conflict)?;
        let mut cache = self.ledger.carried.0.lock();
        if cache.len() >= CACHED_MERGES {
            cache.clear();
        }
        cache.insert(key, carried.clone());
        Ok(carried)
    }

    /// Applies to `theirs` what `ours` did to `base`: to its lines, its name, its mode and its existence.
    pub fn merge(
        &self,
        base: Option<&Blob>,
        ours: Option<&Blob>,
        theirs: Option<&Blob>,
        on_conflict: OnConflict,
    ) -> Result<Carried> {
        let clean = |blob: Option<&Blob>| Ok(Carried { blob: blob.cloned(), has_conflicts: false });
        if version_of(base) == version_of(ours) {
            return clean(theirs);
        }
        if version_of(base) == version_of(theirs) || version_of(ours) == version_of(theirs) {
            return clean(ours);
        }
        let is_deleted_on_one_side = base.is_some() && (ours.is_none() || theirs.is_none());
        if is_deleted_on_one_side && on_conflict == OnConflict::TakeTheirs {
            return Ok(Carried { blob: theirs.cloned(), has_conflicts: true });
        }
        let [base_version, our_version, their_version] = [base, ours, theirs].map(version_of);
        let path = merge_field(base_version, our_version, their_version, |version| &version.path).clone();
        let mode = *merge_field(base_version, our_version, their_version, |version| &version.mode);
        let content = self.merge_content(base, ours, theirs, on_conflict)?;
        let blob = Blob { version: Version { path, id: content.id, mode }, bytes: content.bytes };
        Ok(Carried { blob: Some(blob), has_conflicts: content.has_conflicts })
    }

    fn merge_content(
        &self,
        base: Option<&Blob>,
        ours: Option<&Blob>,
        theirs: Option<&Blob>,
        on_conflict: OnConflict,
    ) -> Result<MergedContent> {
        // If only one side has changed the content, nothing needs to be loaded.
        if let (Some(ours), Some(theirs)) = (ours, theirs) {
            let base_id = base.map(|base| &base.version.id);
            if base_id == Some(&theirs.version.id) || ours.version.id == theirs.version.id {
                return Ok(MergedContent::of(ours));
            }
            if base_id == Some(&ours.version.id) {
                return Ok(MergedContent::of(theirs));
            }
        }
        let base_bytes = self.load_or_empty(base)?;
        let our_bytes = self.load_or_empty(ours)?;
        let their_bytes = self.load_or_empty(theirs)?;
        let (Some(base_bytes), Some(our_bytes), Some(their_bytes)) = (base_bytes, our_bytes, their_bytes) else {
            // A version is binary or lost, so there are no lines to merge.
            return Ok(match (on_conflict, theirs) {
                (OnConflict::TakeTheirs, Some(theirs)) => {
                    MergedContent { has_conflicts: true, ..MergedContent::of(theirs) }
                }
                _ => MergedContent { id: CONFLICT_ID.into(), bytes: None, has_conflicts: true },
            });
        };
        let merged = merge(&base_bytes, &our_bytes, &their_bytes, on_conflict);
        // Not every id is git's, so any that has the length of SHA-256 decides the format.
        let is_sha256 = |blob: &Blob| ObjectFormat::of_id(&blob.version.id) == ObjectFormat::Sha256;
        let format = if [base, ours, theirs].into_iter().flatten().any(is_sha256) {
            ObjectFormat::Sha256
        } else {
            ObjectFormat::Sha1
        };
        Ok(MergedContent {
            id: format.blob_id(&merged.bytes),
            bytes: Some(merged.bytes.into()),
            has_conflicts: merged.has_conflicts,
        })
    }

    /// Loads a version's bytes. `None` if it is binary, or its bytes are gone.
    pub fn load(&self, blob: &Blob) -> Result<Option<Vec<u8>>> {
        blob.load(&self.ledger.store, self.git)
    }

    /// Like [`Carrier::load`], but a file that does not exist is empty.
    pub fn load_or_empty(&self, blob: Option<&Blob>) -> Result<Option<Vec<u8>>> {
        match blob {
            Some(blob) => self.load(blob),
            None => Ok(Some(Vec::new())),
        }
    }

    /// Adds a version's bytes to `contents`, unless the store has them.
    pub fn store_bytes(&self, blob: Option<&Blob>, contents: &mut PackedContents) -> Result<()> {
        let Some(blob) = blob else { return Ok(()) };
        self.store_bytes_with(&blob.version, contents, || self.load(blob))
    }

    /// Like [`Carrier::store_bytes`], with the bytes coming from `load`, which is called only if they are needed.
    pub fn store_bytes_with(
        &self,
        version: &Version,
        contents: &mut PackedContents,
        load: impl FnOnce() -> Result<Option<Vec<u8>>>,
    ) -> Result<()> {
        if !contents.has(&version.id)
            && !self.ledger.store.has_content(&version.id)?
            && let Some(bytes) = load()?
        {
            contents.add(&version.id, &bytes);
        }
        Ok(())
    }
}

/// The content of a merge, which has no name or mode yet.
struct MergedContent {
    id: String,
    bytes: Option<Arc<[u8]>>,
    has_conflicts: bool,
}

impl MergedContent {
    fn of(blob: &Blob) -> Self {
        MergedContent { id: blob.version.id.clone(), bytes: blob.bytes.clone(), has_conflicts: false }
    }
}

fn version_of(blob: Option<&Blob>) -> Option<&Version> {
    blob.map(|blob| &blob.version)
}

/// Merges a path or a mode: ours if we changed it, and otherwise theirs. One of the two must exist.
fn merge_field<'v, T: PartialEq>(
    base: Option<&'v Version>,
    ours: Option<&'v Version>,
    theirs: Option<&'v Version>,
    field: impl Fn(&'v Version) -> &'v T,
) -> &'v T {
    if let Some(ours) = ours
        && base.is_none_or(|base| field(base) != field(ours))
    {
        return field(ours);
    }
    field(theirs.or(ours).expect("the two sides differ, so one of them exists"))
}

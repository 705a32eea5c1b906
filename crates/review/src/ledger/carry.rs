//! Carries a version from the base that it was read against to another.

use super::Ledger;
use crate::change::Blob;
use docent_diff::version::{ObjectFormat, OnConflict, Version, merge};
use docent_error::Result;
use docent_git::Git;
use docent_store::{PackedContents, Reading};
use parking_lot::Mutex;
use std::collections::HashMap;

/// The id of a version that stands for a conflict in a file with no lines. No file has it.
const CONFLICT_ID: &str = "conflict";
/// The cache is emptied when it has this many merges.
const CACHED_MERGES: usize = 4096;

type CarryKey = ([Option<Version>; 3], OnConflict);

/// The same merges are needed at every look at the files.
#[derive(Default)]
pub struct CarryCache(Mutex<HashMap<CarryKey, Carried>>);

#[derive(Clone)]
pub struct Carried {
    pub blob: Option<Blob>,
    pub has_conflicts: bool,
}

#[derive(Clone, Copy)]
pub struct Carrier<'a> {
    pub ledger: &'a Ledger,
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
        let key = ([reading.base.clone(), reading.version.clone(), onto.cloned()], on_conflict);
        if let Some(carried) = self.ledger.carried.0.lock().get(&key) {
            return Ok(carried.clone());
        }
        let [base, ours, theirs] = key.0.clone().map(|version| version.map(Blob::from));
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
        let version = |blob: Option<&'_ Blob>| blob.map(|blob| blob.version.clone());
        let clean = |blob: Option<&Blob>| Ok(Carried { blob: blob.cloned(), has_conflicts: false });
        if version(base) == version(ours) {
            return clean(theirs);
        }
        if version(base) == version(theirs) || version(ours) == version(theirs) {
            return clean(ours);
        }
        let is_deleted_on_one_side = base.is_some() && (ours.is_none() || theirs.is_none());
        if is_deleted_on_one_side && on_conflict == OnConflict::TakeTheirs {
            return Ok(Carried { blob: theirs.cloned(), has_conflicts: true });
        }
        let pick = |is_ours_changed: &dyn Fn(&Version, &Version) -> bool| {
            let changed = ours.filter(|ours| base.is_none_or(|base| is_ours_changed(&base.version, &ours.version)));
            &changed.or(theirs).or(ours).expect("they differ, so one of them exists").version
        };
        let path = pick(&|base, ours| base.path != ours.path).path.clone();
        let mode = pick(&|base, ours| base.mode != ours.mode).mode;
        let named = |blob: &Blob, has_conflicts| {
            let version = Version { path: path.clone(), mode, id: blob.version.id.clone() };
            Ok(Carried { blob: Some(Blob { version, bytes: blob.bytes.clone() }), has_conflicts })
        };
        let id = |blob: Option<&'_ Blob>| blob.map(|blob| blob.version.id.clone());
        match (ours, theirs) {
            (Some(ours), Some(_)) if id(base) == id(theirs) || id(Some(ours)) == id(theirs) => {
                return named(ours, false);
            }
            (Some(_), Some(theirs)) if id(base) == id(ours) => return named(theirs, false),
            _ => {}
        }
        let [base_bytes, our_bytes, their_bytes] = [base, ours, theirs].map(|blob| self.load_or_empty(blob));
        let (Some(base_bytes), Some(our_bytes), Some(their_bytes)) = (base_bytes?, our_bytes?, their_bytes?) else {
            return match (on_conflict, theirs) {
                (OnConflict::TakeTheirs, Some(theirs)) => named(theirs, true),
                _ => named(&Version { path: String::new(), id: CONFLICT_ID.into(), mode }.into(), true),
            };
        };
        let merged = merge(&base_bytes, &our_bytes, &their_bytes, on_conflict);
        let ids = [theirs, base, ours].into_iter().flatten().map(|blob| ObjectFormat::of_id(&blob.version.id));
        let format = ids.max_by_key(|format| *format == ObjectFormat::Sha256).unwrap_or_default();
        let version = Version { path: String::new(), id: format.blob_id(&merged.bytes), mode };
        named(&Blob { version, bytes: Some(merged.bytes.into()) }, merged.has_conflicts)
    }

    /// `None` if it is binary, or its bytes are gone.
    pub fn load(&self, blob: &Blob) -> Result<Option<Vec<u8>>> {
        blob.load(&self.ledger.store, self.git)
    }

    /// A file that does not exist has no lines.
    pub fn load_or_empty(&self, blob: Option<&Blob>) -> Result<Option<Vec<u8>>> {
        blob.map_or(Ok(Some(Vec::new())), |blob| self.load(blob))
    }

    /// Adds a version's bytes to `contents`, unless the store has them.
    pub fn keep(&self, blob: Option<&Blob>, contents: &mut PackedContents) -> Result<()> {
        let Some(blob) = blob else { return Ok(()) };
        self.keep_with(&blob.version, contents, || self.load(blob))
    }

    pub fn keep_with(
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

//! Compares a file with its approved version, and gives the result as rows for a window and for `docent check`.

use super::Ledger;
use super::readings::{ReadVersion, Readings, TrackKind, readings_review, record_key};
use crate::change::{Changeset, File};
use docent_diff::version::{Texts, Version, Weave, split_lines};
use docent_error::{LogError, Result};
use docent_protocol::{Approved, Change, FileId, LineRange, SessionId, Side, Sides, WithdrawnHeader, join_ranges};
use docent_store::FileRecord;
use std::collections::HashMap;
use std::sync::Arc;

/// Each file's approved rows, kept for as long as the file and its records are the same.
#[derive(Default)]
pub struct ApprovalCache(HashMap<FileId, CacheEntry>);

struct CacheEntry {
    file: Arc<File>,
    records: Vec<Arc<FileRecord>>,
    later_work: LaterWork,
    approved: Option<Arc<Approved>>,
}

/// Whether the working tree has gone on beyond a file's new side, as it can when that is a commit or the index.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum LaterWork {
    /// The new side is the latest, so an approved line that it lacks has been withdrawn.
    Absent,
    /// An approved line that the new side lacks may belong to the later work, and is not reported as withdrawn.
    Present,
}

/// The bytes of a file's old side, of the version that was read, and of its new side.
pub(super) struct ThreeTexts {
    pub base: Vec<u8>,
    pub version: Vec<u8>,
    pub now: Vec<u8>,
}

impl ApprovalCache {
    /// The approved rows of each file that has been compared and has something on record. The records of files that
    /// are in no repository are stored under the id `session`.
    pub fn approved(
        &mut self,
        ledger: &Ledger,
        changeset: &Changeset,
        session: &SessionId,
    ) -> Result<Vec<Arc<Approved>>> {
        self.0.retain(|_, cached| changeset.holds(&cached.file));
        let mut all = Vec::new();
        for scope in changeset.scopes.iter().map(|scope| Some(&**scope)).chain([None]) {
            let key = &readings_review(scope, session);
            let readings = Readings::new(ledger, scope, key, TrackKind::Approved)?;
            if readings.records.is_empty() {
                continue;
            }
            let root = scope.map(|scope| scope.repo.root.as_path());
            for file in changeset.shown() {
                if file.root() == root
                    && file.is_compared()
                    && readings.has_any(file)
                    && let Some(approved) = self.load_for_file(&readings, file)?
                {
                    all.push(approved);
                }
            }
        }
        Ok(all)
    }

    fn load_for_file(&mut self, readings: &Readings, file: &Arc<File>) -> Result<Option<Arc<Approved>>> {
        let key = record_key(file);
        let found = readings.find(&key, file.listed_paths().0);
        let keys = found.iter().flat_map(|found| &found.keys).chain([&key]).chain(&file.previous_path);
        let records: Vec<_> = keys.filter_map(|key| readings.records.get(key).cloned()).collect();
        let has_later_work = readings.scope.is_some_and(|scope| scope.later_paths.contains(&file.path));
        let later_work = if has_later_work { LaterWork::Present } else { LaterWork::Absent };
        if let Some(cached) = self.0.get(&file.id)
            && !records.is_empty()
            && cached.records == records
            && cached.later_work == later_work
        {
            return Ok(cached.approved.clone());
        }
        // A file that cannot be read has its own row to say so, and nothing of it is approved.
        let is_readable =
            file.content_id().is_some() && file.load_version(Side::New).or_debug("reading an approved file").is_some();
        let mut approved = None;
        if is_readable && let Some(read) = readings.load(file)? {
            approved = Some(Arc::new(compute_approved(readings, file, &read, later_work)?));
        }
        self.0.insert(file.id, CacheEntry { file: file.clone(), records, later_work, approved: approved.clone() });
        Ok(approved)
    }
}

/// Works out which rows of `file` agree with the version that was read, and what that version has beyond them.
pub(super) fn compute_approved(
    readings: &Readings,
    file: &File,
    read: &ReadVersion,
    later_work: LaterWork,
) -> Result<Approved> {
    let old = file.load_version(Side::Old)?;
    let new = file.load_version(Side::New)?;
    let mut approved =
        Approved { file: file.id, content: file.content_id().unwrap_or_default(), ..Approved::default() };
    let changes = shown_changes(file);
    let has_same_content = read.version().map(|version| &version.id) == new.as_ref().map(|new| &new.id);
    if has_same_content {
        approved.lines = Sides::each(|side| join_ranges(changes.iter().map(|change| change[side].clone())));
        approved.whole = read.version() == new.as_ref() && !read.lacks_rename;
    } else if read.version() != old.as_ref()
        && let Some(bytes) = ThreeTexts::load(readings, file, read)?
    {
        let base = split_lines(&bytes.base);
        let version = split_lines(&bytes.version);
        let now = split_lines(&bytes.now);
        let weave = load_weave(file, read, Texts { base: &base, version: &version, now: &now })?;
        approved.lines = weave.approved_lines();
        match later_work {
            LaterWork::Present => {
                let has_same_header = read.version().map(path_and_mode) == new.as_ref().map(path_and_mode);
                approved.whole = has_same_header && !changes.is_empty() && approved.count() == file.changed_lines();
            }
            LaterWork::Absent => {
                approved.restored = weave.restored_lines();
                approved.withdrawn = weave.withdrawn(&version, |line| file.decode(line).content);
            }
        }
    }
    if !approved.whole && later_work == LaterWork::Absent {
        approved.header = withdrawn_header(old.as_ref(), read.version(), new.as_ref());
    }
    Ok(approved)
}

fn path_and_mode(version: &Version) -> (&str, u32) {
    (&version.path, version.mode)
}

/// An approved deletion, name or mode that neither side of the file now has.
fn withdrawn_header(
    old: Option<&Version>,
    approved: Option<&Version>,
    new: Option<&Version>,
) -> Option<WithdrawnHeader> {
    let Some(approved) = approved else {
        let is_back = old.is_some() && new.is_some();
        return is_back.then_some(WithdrawnHeader::Deletion);
    };
    if old.into_iter().chain(new).all(|side| side.path != approved.path) {
        return Some(WithdrawnHeader::Path(approved.path.clone()));
    }
    let is_mode_withdrawn =
        new.is_some_and(|new| new.mode != approved.mode) && old.is_none_or(|old| old.mode != approved.mode);
    is_mode_withdrawn.then_some(WithdrawnHeader::Mode(approved.mode))
}

/// The changes in the file's patch. There are none if it could not be compared.
pub(crate) fn shown_changes(file: &File) -> &[Change] {
    file.load_patch_or_none().map_or(&[], |patch| &patch.changes)
}

/// The weave that was stored with the reading, if the file and its diff are still the same. Otherwise a new one is
/// made, which keeps the stored weave's placing of the approved lines if the base and the version are still the same.
pub(super) fn load_weave(file: &File, read: &ReadVersion, texts: Texts) -> Result<Weave> {
    let shown = shown_changes(file);
    let current_id = file.load_version(Side::New)?.map(|new| new.id);
    if let Some(reading) = &read.exact
        && let Some((stored_id, stored)) = &reading.weave
        && stored.fits(texts.base.len(), texts.version.len())
    {
        if *stored_id == current_id && stored.shown_changes() == shown {
            return Ok(stored.clone());
        }
        return Ok(Weave::new(texts, shown, Some(&stored.read_changes())));
    }
    Ok(Weave::new(texts, shown, None))
}

impl ThreeTexts {
    /// `None` if the file is binary, or its texts do not fit its patch. If the version that was read is binary or
    /// lost, the old side takes its place, so that nothing counts as read.
    pub(super) fn load(readings: &Readings, file: &File, read: &ReadVersion) -> Result<Option<Self>> {
        if file.load_patch_or_none().is_some_and(|patch| patch.binary) {
            return Ok(None);
        }
        let base = file.load_bytes(Side::Old)?.unwrap_or_default();
        let now = file.load_bytes(Side::New)?.unwrap_or_default();
        let is_old_side =
            read.version().map(|version| &version.id) == file.load_version(Side::Old)?.as_ref().map(|old| &old.id);
        let version = if is_old_side { None } else { readings.carrier(file).load_or_empty(read.blob.as_ref())? };
        // The patch must be between exactly these texts, or approving a row could approve some other line.
        let line_count = |bytes: &[u8]| split_lines(bytes).len() as u32;
        let counts = file.counts();
        let is_consistent = line_count(&base) + counts.new == line_count(&now) + counts.old
            && shown_changes(file).last().is_none_or(|last| last.old.end <= LineRange::of_text(line_count(&base)).end);
        if !is_consistent {
            return Ok(None);
        }
        Ok(Some(ThreeTexts { version: version.unwrap_or_else(|| base.clone()), base, now }))
    }
}

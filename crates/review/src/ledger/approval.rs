//! How a file stands against its approved version, as rows for a window and for `docent check`.

use super::Ledger;
use super::readings::{Read, Readings, TrackKind, record_key};
use crate::change::{Changeset, File};
use docent_diff::version::{Texts, Version, Weave, split_lines};
use docent_error::Result;
use docent_protocol::{Approved, Change, FileId, Side, Sides, join_ranges};
use docent_store::FileRecord;
use std::collections::HashMap;
use std::sync::Arc;

/// What has been worked out, for as long as the file and its records are the same.
#[derive(Default)]
pub struct ApprovalCache(HashMap<FileId, Cached>);

struct Cached {
    file: Arc<File>,
    records: Vec<Arc<FileRecord>>,
    is_behind: bool,
    approved: Option<Arc<Approved>>,
}

/// The bytes of a file's old side, of the version that was read, and of its new side.
pub(super) struct ThreeTexts {
    pub base: Vec<u8>,
    pub version: Vec<u8>,
    pub now: Vec<u8>,
}

impl ApprovalCache {
    /// Of the files that have been compared, and have something on record. `session` keeps the
    /// records of files that are in no repository.
    pub fn approved(&mut self, ledger: &Ledger, changeset: &Changeset, session: &str) -> Result<Vec<Arc<Approved>>> {
        self.0.retain(|_, cached| changeset.holds(&cached.file));
        let mut all = Vec::new();
        for scope in changeset.scopes.iter().map(|scope| Some(&**scope)).chain([None]) {
            let key = scope.map_or(session, |scope| &scope.version_key);
            let readings = Readings::new(ledger, scope, key, TrackKind::Approved)?;
            if readings.records.is_empty() {
                continue;
            }
            let is_in_scope = |file: &&Arc<File>| file.root() == scope.map(|scope| scope.repo.root.as_path());
            for file in
                changeset.shown().filter(is_in_scope).filter(|file| file.is_compared() && readings.has_any(file))
            {
                all.extend(self.of_file(&readings, file)?);
            }
        }
        Ok(all)
    }

    fn of_file(&mut self, readings: &Readings, file: &Arc<File>) -> Result<Option<Arc<Approved>>> {
        let key = record_key(file);
        let found = readings.find(&key, file.listed_paths().0);
        let keys = found.iter().flat_map(|found| &found.keys).chain([&key]).chain(&file.previous_path);
        let records: Vec<_> = keys.filter_map(|key| readings.records.get(key).cloned()).collect();
        let is_behind = readings.scope.is_some_and(|scope| scope.later_paths.contains(&file.path));
        let is_current =
            |cached: &&Cached| !records.is_empty() && cached.records == records && cached.is_behind == is_behind;
        if let Some(cached) = self.0.get(&file.id).filter(is_current) {
            return Ok(cached.approved.clone());
        }
        // A file that cannot be read has its own row to say so, and nothing of it is approved.
        let is_readable = file.content_id().is_some() && file.load_version(Side::New).is_ok();
        let read = if is_readable { readings.read(file)? } else { None };
        let approved = read.map(|read| work_out(readings, file, &read, is_behind)).transpose()?.map(Arc::new);
        self.0.insert(file.id, Cached { file: file.clone(), records, is_behind, approved: approved.clone() });
        Ok(approved)
    }
}

/// With `is_behind`, the working tree has later work in the file, and approvals of that are not withdrawn.
pub(super) fn work_out(readings: &Readings, file: &File, read: &Read, is_behind: bool) -> Result<Approved> {
    let (old, new) = (file.load_version(Side::Old)?, file.load_version(Side::New)?);
    let mut approved =
        Approved { file: file.id, content: file.content_id().unwrap_or_default(), ..Approved::default() };
    let changes = shown_changes(file);
    if read.version().map(|version| &version.id) == new.as_ref().map(|new| &new.id) {
        approved.lines = Sides::each(|side| join_ranges(changes.iter().map(|change| change[side].clone())));
        approved.whole = read.version() == new.as_ref() && !read.lacks_rename;
    } else if read.version() != old.as_ref()
        && let Some(bytes) = ThreeTexts::load(readings, file, read)?
    {
        let (base, version, now) = (split_lines(&bytes.base), split_lines(&bytes.version), split_lines(&bytes.now));
        let weave = weave_of(file, read, Texts { base: &base, version: &version, now: &now })?;
        approved.lines = weave.approved_lines();
        if is_behind {
            let has_same_header = read.version().map(header) == new.as_ref().map(header);
            approved.whole = has_same_header && !changes.is_empty() && approved.count() == file.changed_lines();
        } else {
            approved.restored = weave.restored_lines();
            approved.withdrawn = weave.withdrawn(&version, |line| file.decode(line).content);
        }
    }
    if !approved.whole && !is_behind {
        approved.remark = remark(old.as_ref(), read.version(), new.as_ref());
    }
    Ok(approved)
}

fn header(version: &Version) -> (&str, u32) {
    (&version.path, version.mode)
}

/// Says what was approved, other than lines, and is now neither the old side's nor the new one's.
fn remark(old: Option<&Version>, approved: Option<&Version>, new: Option<&Version>) -> Option<String> {
    let Some(approved) = approved else {
        return old.and(new).map(|_| "You approved deleting this file, and it is back.".into());
    };
    let sides = || old.into_iter().chain(new);
    if sides().all(|side| side.path != approved.path) {
        return Some(format!("You approved this file under the name {}.", approved.path));
    }
    let is_mode_withdrawn =
        new.is_some_and(|new| new.mode != approved.mode) && old.is_none_or(|old| old.mode != approved.mode);
    is_mode_withdrawn.then(|| format!("You approved this file with the mode {:o}.", approved.mode))
}

pub(super) fn shown_changes(file: &File) -> &[Change] {
    file.good_patch().map_or(&[], |patch| &patch.changes)
}

/// The stored weave if it is of these very texts, else a new one.
pub(super) fn weave_of(file: &File, read: &Read, texts: Texts) -> Result<Weave> {
    let stored = read.exact.as_ref().and_then(|reading| reading.weave.as_ref());
    let stored = stored.filter(|(_, weave)| weave.fits(texts.base.len(), texts.version.len()));
    let (shown, now) = (shown_changes(file), file.load_version(Side::New)?.map(|new| new.id));
    Ok(match stored {
        Some((then, weave)) if *then == now && weave.shown_changes() == shown => weave.clone(),
        Some((_, weave)) => Weave::new(texts, shown, Some(&weave.read_changes())),
        None => Weave::new(texts, shown, None),
    })
}

impl ThreeTexts {
    /// `None` if the file has no lines to go by. A read version that has none counts as the old side.
    pub(super) fn load(readings: &Readings, file: &File, read: &Read) -> Result<Option<Self>> {
        if file.good_patch().is_some_and(|patch| patch.binary) {
            return Ok(None);
        }
        let base = file.load_bytes(Side::Old)?.unwrap_or_default();
        let now = file.load_bytes(Side::New)?.unwrap_or_default();
        let is_old_side =
            read.version().map(|version| &version.id) == file.load_version(Side::Old)?.as_ref().map(|old| &old.id);
        let version = if is_old_side { None } else { readings.carrier(file).load_or_empty(read.blob.as_ref())? };
        // The rows must be these texts' own, or a row could approve some other line.
        let line_count = |bytes: &[u8]| split_lines(bytes).len() as u32;
        let counts = file.counts();
        let is_consistent = line_count(&base) + counts.new == line_count(&now) + counts.old
            && shown_changes(file).last().is_none_or(|last| last.old.end <= line_count(&base) + 1);
        Ok(is_consistent.then(|| ThreeTexts { version: version.unwrap_or_else(|| base.clone()), base, now }))
    }
}

//! Writes down what the person has approved or seen.

use super::Ledger;
use super::approval::{LaterWork, ThreeTexts, compute_approved, load_weave, shown_changes};
use super::readings::{
    FoundReading, ReadVersion, Readings, TrackKind, load_base_versions, readings_review, record_key,
};
use crate::change::{Blob, File, Purpose, Scope};
use docent_diff::version::{OnConflict, REGULAR_FILE, Texts, Version, Weave, split_lines};
use docent_error::Result;
use docent_protocol::{ReviewId, RowSelection, SessionId, Side, Sides, Span, Status, join_ranges, within_step};
use docent_store::{Batch, FileRecord, Reading, Track};
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

/// This many wholly approved versions of a file are remembered.
const KEPT_VERSIONS: usize = 16;

/// Collects changes to the records of one review. Each file may be recorded once for each kind.
pub struct Recorder<'a> {
    approved: Readings<'a>,
    seen: Readings<'a>,
    /// The id under which the review's records are stored.
    key: ReviewId,
    changed: BTreeMap<String, FileRecord>,
    /// What the review's base has, for each path that has been looked up.
    base_versions: HashMap<String, Option<Version>>,
    /// The paths at which a version has been approved whole.
    wholly_approved: Vec<String>,
    /// For the old path of each rename that this recorder has written, its new path.
    renamed_to: HashMap<(TrackKind, String), String>,
    batch: &'a mut Batch,
}

/// The version that the person has now read, and how its lines lie among the file's.
struct Edited {
    blob: Option<Blob>,
    weave: Option<Weave>,
}

/// What the person had read of a file before one action and after it, both against the file's old side.
#[derive(Clone, Copy)]
struct Transition<'a> {
    before: Option<&'a Blob>,
    after: Option<&'a Blob>,
    /// False if the action took a reading back.
    is_read: bool,
}

impl<'a> Recorder<'a> {
    /// The records of files that are in no repository are stored under the id `session`.
    pub fn new(
        ledger: &'a Ledger,
        scope: Option<&'a Scope>,
        session: &SessionId,
        batch: &'a mut Batch,
    ) -> Result<Self> {
        let key = &readings_review(scope, session);
        // An earlier recorder may have put some of the same files into the batch.
        let earlier = batch.files.extract_if(.., |(review, ..)| review == key);
        let changed = earlier.map(|(_, path, record)| (path, record)).collect();
        Ok(Recorder {
            approved: Readings::new(ledger, scope, key, TrackKind::Approved)?,
            seen: Readings::new(ledger, scope, key, TrackKind::Seen)?,
            key: key.clone(),
            changed,
            base_versions: HashMap::new(),
            wholly_approved: Vec::new(),
            renamed_to: HashMap::new(),
            batch,
        })
    }

    /// Looks these files up in the base with one run of git, so that recording them does not need one run each.
    pub fn prepare(&mut self, files: &[Arc<File>]) -> Result<()> {
        let mut paths = Vec::new();
        for file in files.iter().filter(|file| !self.approved.starts_at_base(file)) {
            paths.push(file.path.as_str());
            if let Some(previous_path) = &file.previous_path {
                paths.push(previous_path);
            }
        }
        self.cache_base_versions(&paths)
    }

    /// Records some rows of a file as read, or all of it if `rows` is `None`. If `is_read` is false, they are
    /// recorded as unread again.
    pub fn record(&mut self, kind: TrackKind, file: &File, rows: Option<&RowSelection>, is_read: bool) -> Result<()> {
        // Having seen all that is new in a file, the person has seen the whole files that it stands for.
        if kind == TrackKind::Seen
            && let Some(Purpose::SinceSeen { files, reverted }) = file.purpose()
        {
            for path in reverted {
                self.clear_track(kind, path);
                self.note_return(kind, path);
            }
            for whole in files {
                self.record(kind, whole, None, true)?;
            }
            return Ok(());
        }

        let old = file.load_version(Side::Old)?;
        let before = match self.readings(kind).load(file)? {
            Some(read) => read,
            None => ReadVersion { blob: old.clone().map(Blob::from), exact: None, lacks_rename: false },
        };
        let Some(after) = self.edit(kind, file, &before, rows, is_read)? else { return Ok(()) };
        let new = file.load_version(Side::New)?;
        let version = after.blob.as_ref().map(|blob| blob.version.clone());
        let is_whole = version == new;
        self.store_sides(file, after.blob.as_ref())?;
        let reading = Reading {
            base: old.clone(),
            version: version.clone(),
            base_commit: self.approved.scope.map(|scope| scope.base.commit.clone()).unwrap_or_default(),
            weave: after.weave.map(|weave| (new.as_ref().map(|new| new.id.clone()), weave)),
            stamp: if is_whole { file.trusted_stamp() } else { None },
        };

        let key = record_key(file);
        let found = self.readings(kind).find(&key, old.as_ref().map(|old| old.path.as_str()));
        let track = if self.readings(kind).starts_at_base(file) {
            Track { main: Some(reading), aside: None }
        } else {
            let transition = Transition { before: before.blob.as_ref(), after: after.blob.as_ref(), is_read };
            let main = found.as_ref().map(|found| &found.reading);
            self.track_for_other_old_side(file, &key, reading, main, transition)?
        };

        // The new track replaces any that the file had under an earlier name.
        for earlier in found.iter().flat_map(|found| &found.keys).filter(|earlier| **earlier != key) {
            self.clear_track(kind, earlier);
        }
        let is_rename_read =
            file.status() == Status::Renamed && version.as_ref().is_some_and(|version| version.path == key);
        if is_rename_read && let Some(old) = &old {
            self.note_rename(kind, &old.path, &key);
        }
        if file.is_withdrawn() && is_whole {
            self.note_return(kind, &key);
        }
        *kind.of_mut(self.record_mut(&key)) = without_empty_readings(track, found.as_ref());

        if kind == TrackKind::Approved {
            let history = &mut self.record_mut(&key).approved_before;
            history.retain(|earlier| *earlier != new);
            if is_whole && is_read {
                history.push(new);
                let excess = history.len().saturating_sub(KEPT_VERSIONS);
                history.drain(..excess);
                self.wholly_approved.push(key);
            }
        }
        Ok(())
    }

    /// Records as seen the part of a file that some steps of a walk show.
    pub fn record_steps(&mut self, file: &File, steps: &[Span]) -> Result<()> {
        let shown = |step: &Span| {
            shown_changes(file).iter().filter_map(|change| within_step(change, *step)).collect::<Vec<_>>()
        };
        // Lines that were removed with nothing in their place leave no trace in a step's code.
        let changes: Vec<_> = steps.iter().flat_map(shown).filter(|change| !change.new.is_empty()).collect();
        let own_lines = |side| steps.iter().filter(move |step| step.side == side).map(|step| step.lines.range());
        let lines =
            Sides::each(|side| join_ranges(changes.iter().map(|change| change[side].clone()).chain(own_lines(side))));
        let earlier = match self.seen.load(file)? {
            Some(read) => compute_approved(&self.seen, file, &read, LaterWork::Absent)?.withdrawn,
            None => Vec::new(),
        };
        // Withdrawn lines are drawn above the line that follows them, so a step also shows those just after its end.
        let is_shown = |line| {
            steps.iter().any(|step| step.side == Side::Old || (step.lines.first..=step.lines.last + 1).contains(&line))
        };
        let withdrawn = earlier.iter().filter(|withdrawn| is_shown(withdrawn.before));
        let rows = RowSelection { lines, withdrawn: withdrawn.map(|withdrawn| withdrawn.id).collect(), header: true };
        self.record(TrackKind::Seen, file, Some(&rows), true)
    }

    /// Puts what has been recorded into the batch.
    pub fn finish(mut self) -> Result<()> {
        self.note_superseded()?;
        for (path, record) in self.changed {
            let is_changed = match self.approved.records.get(&path) {
                Some(stored) => **stored != record,
                None => record != FileRecord::default(),
            };
            if is_changed {
                self.batch.files.push((self.key.clone(), path, record));
            }
        }
        Ok(())
    }

    /// For each file that was approved whole in the working tree, records the version that HEAD has. The index may
    /// still hold that version, and `docent check` must not ask for it to be approved as well.
    fn note_superseded(&mut self) -> Result<()> {
        let Some(scope) = self.approved.scope else { return Ok(()) };
        if !scope.shows_working_tree || self.wholly_approved.is_empty() {
            return Ok(());
        }
        let Some(head) = self.approved.ledger.lister.git(&scope.repo).find_revision("HEAD")? else { return Ok(()) };
        if head == scope.base.commit {
            return Ok(());
        }
        let paths: Vec<_> = self.wholly_approved.iter().map(String::as_str).collect();
        let committed = scope.repo.versions_in(&head, &paths)?;
        for path in std::mem::take(&mut self.wholly_approved) {
            // An empty id stands for a file that HEAD does not have.
            let id = committed.get(&path).map(|version| version.id.clone()).unwrap_or_default();
            self.record_mut(&path).superseded = Some(id);
        }
        Ok(())
    }

    /// The track for a `reading` that was made against something other than the review's base. It is kept aside, and
    /// as much of it as fits is applied to the main reading.
    fn track_for_other_old_side(
        &mut self,
        file: &File,
        key: &str,
        reading: Reading,
        main: Option<&Reading>,
        transition: Transition,
    ) -> Result<Track> {
        let known_base = main.and_then(|main| main.base.as_ref()).or(reading.base.as_ref());
        let base = self.load_base_version(known_base.map_or(key, |base| &base.path))?;
        // This file is the same in the other old side as in the base.
        if base == reading.base && !file.is_withdrawn() {
            return Ok(Track { main: Some(reading), aside: None });
        }
        let blob = self.apply_to_main(file, main, base.as_ref(), transition)?;
        let carrier = self.approved.carrier(file);
        carrier.store_bytes(blob.as_ref(), &mut self.batch.contents)?;
        carrier.store_bytes(base.clone().map(Blob::from).as_ref(), &mut self.batch.contents)?;
        let version = blob.map(|blob| blob.version);
        let main = Reading { base, version, base_commit: reading.base_commit.clone(), ..Reading::default() };
        let aside = if file.is_withdrawn() { None } else { Some(reading) };
        Ok(Track { main: Some(main), aside })
    }

    /// Drops the readings that a rename's record replaces: that of the old name, unless a new file has taken the name,
    /// and that of any name that the file had in between.
    fn note_rename(&mut self, kind: TrackKind, old_path: &str, new_path: &str) {
        kind.of_mut(self.record_mut(old_path)).main.take_if(|earlier| earlier.base.is_some());
        if let Some(between) = self.renamed_to.insert((kind, old_path.into()), new_path.into()) {
            self.clear_track(kind, &between);
        }
    }

    /// The person has read that a file is back under its old name, so what they read as its rename is now a copy.
    fn note_return(&mut self, kind: TrackKind, old_path: &str) {
        let Some(new_path) = self.readings(kind).renamed_to.get(old_path).cloned() else { return };
        if let Some(reading) = &mut kind.of_mut(self.record_mut(&new_path)).main {
            *reading = Reading { base: None, weave: None, stamp: None, ..reading.clone() };
        }
    }

    fn clear_track(&mut self, kind: TrackKind, path: &str) {
        *kind.of_mut(self.record_mut(path)) = Track::default();
    }

    /// The record to change for a path, which starts as a copy of the stored one.
    fn record_mut(&mut self, path: &str) -> &mut FileRecord {
        let stored = || self.approved.records.get(path).map(|record| FileRecord::clone(record)).unwrap_or_default();
        self.changed.entry(path.into()).or_insert_with(stored)
    }

    fn readings(&self, kind: TrackKind) -> &Readings<'a> {
        match kind {
            TrackKind::Approved => &self.approved,
            TrackKind::Seen => &self.seen,
        }
    }

    /// Works out the version that results from marking `rows` as read or unread. `None` if the file has no such rows.
    fn edit(
        &self,
        kind: TrackKind,
        file: &File,
        before: &ReadVersion,
        rows: Option<&RowSelection>,
        is_read: bool,
    ) -> Result<Option<Edited>> {
        let wanted = file.load_version(if is_read { Side::New } else { Side::Old })?;
        let whole = || Ok(Some(Edited { blob: wanted.clone().map(Blob::from), weave: None }));
        let Some(rows) = rows else { return whole() };
        let Some(bytes) = ThreeTexts::load(self.readings(kind), file, before)? else {
            return if rows.header && file.changed_lines() == 0 { whole() } else { Ok(None) };
        };
        let base = split_lines(&bytes.base);
        let version = split_lines(&bytes.version);
        let now = split_lines(&bytes.now);
        let texts = Texts { base: &base, version: &version, now: &now };
        let (edited, weave) = load_weave(file, before, texts)?.with_rows(texts, rows, is_read);
        let old = file.load_version(Side::Old)?;
        let new = file.load_version(Side::New)?;
        // The file's name, mode and existence change only if its header is among the rows.
        let header = if rows.header { wanted.as_ref() } else { before.version() };
        if header.is_none() && edited.is_empty() {
            return Ok(Some(Edited { blob: None, weave: Some(weave) }));
        }
        let id = match (&old, &new) {
            (_, Some(new)) if edited == bytes.now => new.id.clone(),
            (Some(old), _) if edited == bytes.base => old.id.clone(),
            _ => file.object_format()?.blob_id(&edited),
        };
        let (path, mode) = match header.or(before.version()) {
            Some(known) => (&known.path, known.mode),
            None => (&file.path, REGULAR_FILE),
        };
        let blob = Blob { version: Version { path: path.clone(), id, mode }, bytes: Some(edited.into()) };
        Ok(Some(Edited { blob: Some(blob), weave: Some(weave) }))
    }

    /// The main reading's version, with a transition against another old side applied to it wherever that fits.
    fn apply_to_main(
        &self,
        file: &File,
        main: Option<&Reading>,
        base: Option<&Version>,
        transition: Transition,
    ) -> Result<Option<Blob>> {
        let Transition { before, after, is_read } = transition;
        let mut after = after.cloned();
        if file.is_withdrawn() {
            return Ok(after);
        }
        let carrier = self.approved.carrier(file);
        let unread = base.cloned().map(Blob::from);
        let current = match main {
            Some(main) => carrier.carry(main, base, OnConflict::Mark)?.blob,
            None => unread.clone(),
        };
        // The new version is not in the store yet, so its bytes are taken from the batch.
        if let Some(blob) = &mut after
            && blob.bytes.is_none()
        {
            blob.bytes = self.batch.contents.get(&blob.version.id).map(Into::into);
        }
        let merged = carrier.merge(before, after.as_ref(), current.as_ref(), OnConflict::TakeTheirs)?;
        // An approval that is taken back must not survive. If it cannot be cleanly removed, the whole file is unread.
        Ok(if merged.has_conflicts && !is_read { unread } else { merged.blob })
    }

    /// Stores the bytes of the old side and of the version, so that the reading can be carried
    /// after its commit is gone.
    fn store_sides(&mut self, file: &File, version: Option<&Blob>) -> Result<()> {
        let carrier = self.approved.carrier(file);
        let contents = &mut self.batch.contents;
        if let Some(old) = file.load_version(Side::Old)? {
            carrier.store_bytes_with(&old, contents, || match file.load_bytes(Side::Old)? {
                None if file.load_patch_or_none().is_none_or(|patch| !patch.binary) => {
                    carrier.load(&old.clone().into())
                }
                bytes => Ok(bytes),
            })?;
        }
        match version {
            Some(Blob { version, bytes: None }) if file.load_version(Side::New)?.as_ref() == Some(version) => {
                carrier.store_bytes_with(version, contents, || file.load_bytes(Side::New))
            }
            blob => carrier.store_bytes(blob, contents),
        }
    }

    fn load_base_version(&mut self, path: &str) -> Result<Option<Version>> {
        if !self.base_versions.contains_key(path) {
            self.cache_base_versions(&[path])?;
        }
        Ok(self.base_versions.get(path).cloned().flatten())
    }

    fn cache_base_versions(&mut self, paths: &[&str]) -> Result<()> {
        let Some(scope) = self.approved.scope else { return Ok(()) };
        let found = load_base_versions(scope, paths)?;
        self.base_versions.extend(paths.iter().map(|path| (path.to_string(), found.get(*path).cloned())));
        Ok(())
    }
}

/// Drops the readings whose version is just their base, since having no record means the same. The exception is the old
/// name of a rename that was read: with no record of its own, it would count as having been read as deleted.
fn without_empty_readings(track: Track, found: Option<&FoundReading>) -> Track {
    let is_a_change = |reading: &Reading| reading.base != reading.version;
    let is_old_name_of_rename = found.is_some_and(|found| found.keys.is_empty());
    Track {
        main: track.main.filter(|main| is_a_change(main) || is_old_name_of_rename),
        aside: track.aside.filter(is_a_change),
    }
}

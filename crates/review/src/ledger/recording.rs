//! Writes down what the person has approved or seen.

use super::Ledger;
use super::approval::{ThreeTexts, shown_changes, weave_of, work_out};
use super::readings::{Read, Readings, TrackKind, record_key};
use crate::change::{Blob, File, Purpose, Scope};
use docent_diff::version::{OnConflict, REGULAR_FILE, Texts, Version, Weave, split_lines};
use docent_error::Result;
use docent_protocol::{RowSelection, Side, Sides, Span, Status, join_ranges, within_step};
use docent_store::{Batch, FileRecord, Reading, Track};
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

/// This many wholly approved versions of a file are remembered.
const KEPT_VERSIONS: usize = 16;

/// Collects changes to the records of one review. Each file may be recorded once for each kind.
pub struct Recorder<'a> {
    approved: Readings<'a>,
    seen: Readings<'a>,
    key: String,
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

impl<'a> Recorder<'a> {
    /// `session` keeps the records of files that are in no repository.
    pub fn new(ledger: &'a Ledger, scope: Option<&'a Scope>, session: &str, batch: &'a mut Batch) -> Result<Self> {
        let key = scope.map_or(session, |scope| &scope.version_key);
        // An earlier recorder may have put some of the same files into the batch.
        let earlier = batch.files.extract_if(.., |(review, ..)| review == key);
        let changed = earlier.map(|(_, path, record)| (path, record)).collect();
        Ok(Recorder {
            approved: Readings::new(ledger, scope, key, TrackKind::Approved)?,
            seen: Readings::new(ledger, scope, key, TrackKind::Seen)?,
            key: key.into(),
            changed,
            base_versions: HashMap::new(),
            wholly_approved: Vec::new(),
            renamed_to: HashMap::new(),
            batch,
        })
    }

    /// Looks these files up in the base at once, which spares a git for each.
    pub fn prepare(&mut self, files: &[Arc<File>]) -> Result<()> {
        let elsewhere = files.iter().filter(|file| !self.approved.starts_at_base(file));
        let paths: Vec<_> = elsewhere.flat_map(|file| std::iter::once(&file.path).chain(&file.previous_path)).collect();
        self.look_up(&paths.into_iter().map(String::as_str).collect::<Vec<_>>())
    }

    /// Records some rows of a file as read, or with no `rows` all of it. With `is_read` unset, takes that back.
    pub fn record(&mut self, kind: TrackKind, file: &File, rows: Option<&RowSelection>, is_read: bool) -> Result<()> {
        if let (Some(Purpose::SinceSeen { files, reverted }), TrackKind::Seen) = (file.purpose(), kind) {
            for path in reverted {
                *kind.of_mut(self.entry(path)) = Track::default();
                self.note_return(kind, path);
            }
            return files.iter().try_for_each(|whole| self.record(kind, whole, None, true));
        }
        let old = file.load_version(Side::Old)?;
        let before = self.readings(kind).read(file)?;
        let before =
            before.unwrap_or_else(|| Read { blob: old.clone().map(Blob::from), exact: None, lacks_rename: false });
        let Some(after) = self.edit(kind, file, &before, rows, is_read)? else { return Ok(()) };
        let (new, version) = (file.load_version(Side::New)?, after.blob.as_ref().map(|blob| blob.version.clone()));
        let is_whole = version == new;
        self.keep_sides(file, after.blob.as_ref())?;
        let reading = Reading {
            base: old.clone(),
            version: version.clone(),
            base_commit: self.approved.scope.map(|scope| scope.base.commit.clone()).unwrap_or_default(),
            weave: after.weave.map(|weave| (new.as_ref().map(|new| new.id.clone()), weave)),
            stamp: file.trusted_stamp().filter(|_| is_whole),
        };
        let key = record_key(file);
        let found = self.readings(kind).find(&key, old.as_ref().map(|old| old.path.as_str()));
        let track = if self.readings(kind).starts_at_base(file) {
            Track { main: Some(reading), aside: None }
        } else {
            let main = found.as_ref().map(|found| &found.reading);
            let base_path = main.and_then(|main| main.base.as_ref()).or(old.as_ref()).map_or(&key, |base| &base.path);
            let base = self.base_version(&base_path.clone())?;
            if base == old && !file.is_withdrawn() {
                Track { main: Some(reading), aside: None }
            } else {
                let blob = self.apply_to_main(file, main, base.as_ref(), [&before.blob, &after.blob], is_read)?;
                let carrier = self.approved.carrier(file);
                carrier.keep(blob.as_ref(), &mut self.batch.contents)?;
                carrier.keep(base.clone().map(Blob::from).as_ref(), &mut self.batch.contents)?;
                let version = blob.map(|blob| blob.version);
                let main = Reading { base, version, base_commit: reading.base_commit.clone(), ..Reading::default() };
                Track { main: Some(main), aside: Some(reading).filter(|_| !file.is_withdrawn()) }
            }
        };
        for earlier in found.iter().flat_map(|found| &found.keys).filter(|earlier| **earlier != key) {
            *kind.of_mut(self.entry(earlier)) = Track::default();
        }
        let is_rename = file.status() == Status::Renamed && version.as_ref().is_some_and(|version| version.path == key);
        if let Some(old) = old.as_ref().filter(|_| is_rename) {
            self.note_rename(kind, &old.path, &key);
        }
        if file.is_withdrawn() && is_whole {
            self.note_return(kind, &key);
        }
        let is_a_change = |reading: &Reading| reading.base != reading.version;
        // Against the old name's own record, a file that is as in the base needs one to say so.
        let is_renamed_away = found.as_ref().is_some_and(|found| found.keys.is_empty());
        let main = track.main.filter(|main| is_a_change(main) || is_renamed_away);
        let record = self.entry(&key);
        *kind.of_mut(record) = Track { main, aside: track.aside.filter(is_a_change) };
        if kind == TrackKind::Approved {
            record.approved_before.retain(|earlier| *earlier != new);
            if is_whole && is_read {
                record.approved_before.push(new);
                record.approved_before.drain(..record.approved_before.len().saturating_sub(KEPT_VERSIONS));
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
        let earlier = self.seen.read(file)?.map(|read| work_out(&self.seen, file, &read, false)).transpose()?;
        let is_shown = |line| {
            steps.iter().any(|step| step.side == Side::Old || (step.lines.first..=step.lines.last + 1).contains(&line))
        };
        let withdrawn =
            earlier.iter().flat_map(|earlier| &earlier.withdrawn).filter(|withdrawn| is_shown(withdrawn.before));
        let rows = RowSelection { lines, withdrawn: withdrawn.map(|withdrawn| withdrawn.id).collect(), header: true };
        self.record(TrackKind::Seen, file, Some(&rows), true)
    }

    /// Puts what has been recorded into the batch.
    pub fn finish(mut self) -> Result<()> {
        if let Some(scope) = self.approved.scope.filter(|scope| scope.shows_working_tree)
            && !self.wholly_approved.is_empty()
            && let Some(head) = self.approved.ledger.lister.git(&scope.repo).find("HEAD")?
            && head != scope.base.commit
        {
            let paths: Vec<_> = self.wholly_approved.iter().map(String::as_str).collect();
            let committed = scope.repo.versions_in(&head, &paths)?;
            for path in std::mem::take(&mut self.wholly_approved) {
                self.entry(&path).superseded =
                    Some(committed.get(&path).map(|version| version.id.clone()).unwrap_or_default());
            }
        }
        let changed = self.changed.into_iter().filter(|(path, record)| {
            self.approved.records.get(path).map_or(*record != FileRecord::default(), |stored| **stored != *record)
        });
        self.batch.files.extend(changed.map(|(path, record)| (self.key.clone(), path, record)));
        Ok(())
    }

    /// What was read under the old name is now part of the new name's record, unless a new file has taken
    /// that name. So is what was read under a name that the file had in between.
    fn note_rename(&mut self, kind: TrackKind, old_path: &str, new_path: &str) {
        kind.of_mut(self.entry(old_path)).main.take_if(|earlier| earlier.base.is_some());
        if let Some(between) = self.renamed_to.insert((kind, old_path.into()), new_path.into()) {
            *kind.of_mut(self.entry(&between)) = Track::default();
        }
    }

    /// The person has read that a file is back under its old name, so what they read as its rename is now a copy.
    fn note_return(&mut self, kind: TrackKind, old_path: &str) {
        let Some(new_path) = self.readings(kind).renamed_to.get(old_path).cloned() else { return };
        if let Some(reading) = &mut kind.of_mut(self.entry(&new_path)).main {
            *reading = Reading { base: None, weave: None, stamp: None, ..reading.clone() };
        }
    }

    fn entry(&mut self, path: &str) -> &mut FileRecord {
        let stored = || self.approved.records.get(path).map(|record| FileRecord::clone(record)).unwrap_or_default();
        self.changed.entry(path.into()).or_insert_with(stored)
    }

    fn readings(&self, kind: TrackKind) -> &Readings<'a> {
        match kind {
            TrackKind::Approved => &self.approved,
            TrackKind::Seen => &self.seen,
        }
    }

    /// `None` if the rows mean nothing in this file.
    fn edit(
        &self,
        kind: TrackKind,
        file: &File,
        before: &Read,
        rows: Option<&RowSelection>,
        is_read: bool,
    ) -> Result<Option<Edited>> {
        let wanted = file.load_version(if is_read { Side::New } else { Side::Old })?;
        let whole = || Ok(Some(Edited { blob: wanted.clone().map(Blob::from), weave: None }));
        let Some(rows) = rows else { return whole() };
        let Some(bytes) = ThreeTexts::load(self.readings(kind), file, before)? else {
            return if rows.header && file.changed_lines() == 0 { whole() } else { Ok(None) };
        };
        let (base, version, now) = (split_lines(&bytes.base), split_lines(&bytes.version), split_lines(&bytes.now));
        let texts = Texts { base: &base, version: &version, now: &now };
        let (edited, weave) = weave_of(file, before, texts)?.with_rows(texts, rows, is_read);
        let (old, new) = (file.load_version(Side::Old)?, file.load_version(Side::New)?);
        let header = if rows.header { wanted.as_ref() } else { before.version() };
        if header.is_none() && edited.is_empty() {
            return Ok(Some(Edited { blob: None, weave: Some(weave) }));
        }
        let id = match (&old, &new) {
            (_, Some(new)) if edited == bytes.now => new.id.clone(),
            (Some(old), _) if edited == bytes.base => old.id.clone(),
            _ => file.object_format()?.blob_id(&edited),
        };
        let (path, mode) =
            header.or(before.version()).map_or((&file.path, REGULAR_FILE), |known| (&known.path, known.mode));
        let blob = Blob { version: Version { path: path.clone(), id, mode }, bytes: Some(edited.into()) };
        Ok(Some(Edited { blob: Some(blob), weave: Some(weave) }))
    }

    /// The main version, with what has just been done against another old side applied to it where it fits.
    fn apply_to_main(
        &self,
        file: &File,
        main: Option<&Reading>,
        base: Option<&Version>,
        [before, after]: [&Option<Blob>; 2],
        is_read: bool,
    ) -> Result<Option<Blob>> {
        if file.is_withdrawn() {
            return Ok(after.clone());
        }
        let (carrier, unread) = (self.approved.carrier(file), base.cloned().map(Blob::from));
        let current = match main {
            Some(main) => carrier.carry(main, base, OnConflict::Mark)?.blob,
            None => unread.clone(),
        };
        // The batch has yet to be stored, so the new version's bytes come from the file.
        let mut after = after.clone();
        if let Some(blob) = after.as_mut().filter(|blob| blob.bytes.is_none()) {
            blob.bytes = self.batch.contents.get(&blob.version.id).map(Into::into);
        }
        let merged = carrier.merge(before.as_ref(), after.as_ref(), current.as_ref(), OnConflict::TakeTheirs)?;
        // An approval that is taken back must not survive in any form.
        Ok(if merged.has_conflicts && !is_read { unread } else { merged.blob })
    }

    /// The store holds both sides, so that a version can be carried after its commit is gone.
    fn keep_sides(&mut self, file: &File, version: Option<&Blob>) -> Result<()> {
        let carrier = self.approved.carrier(file);
        let contents = &mut self.batch.contents;
        if let Some(old) = file.load_version(Side::Old)? {
            carrier.keep_with(&old, contents, || match file.load_bytes(Side::Old)? {
                None if file.good_patch().is_none_or(|patch| !patch.binary) => carrier.load(&old.clone().into()),
                bytes => Ok(bytes),
            })?;
        }
        match version {
            Some(Blob { version, bytes: None }) if file.load_version(Side::New)?.as_ref() == Some(version) => {
                carrier.keep_with(version, contents, || file.load_bytes(Side::New))
            }
            blob => carrier.keep(blob, contents),
        }
    }

    fn base_version(&mut self, path: &str) -> Result<Option<Version>> {
        if !self.base_versions.contains_key(path) {
            self.look_up(&[path])?;
        }
        Ok(self.base_versions.get(path).cloned().flatten())
    }

    fn look_up(&mut self, paths: &[&str]) -> Result<()> {
        let Some(scope) = self.approved.scope else { return Ok(()) };
        let found = self.approved.ledger.base_versions(scope, paths)?;
        self.base_versions.extend(paths.iter().map(|path| (path.to_string(), found.get(*path).cloned())));
        Ok(())
    }
}

//! The files of a walk: where the code of its steps is now, and how each file differs from its base.

use super::file::{old_bytes, only_patch};
use super::{Blob, File, MAX_NAMED_FILES, Origin};
use bstr::BString;
use docent_diff::anchor::LineTracker;
use docent_diff::patch::Patch;
use docent_diff::text::Text;
use docent_error::{LogError, Result};
use docent_git::{Base, Comparison, Entry, Git, Query, Tip};
use docent_protocol::{Side, Sides, Step};
use docent_store::Baseline;
use std::collections::HashMap;
use std::sync::Arc;

/// What git has said of some files that have one base.
pub(super) struct StepComparison<'a> {
    git: &'a Arc<Git>,
    base: &'a Baseline,
    against_base: Comparison,
    patches: HashMap<BString, Patch>,
    /// All that differs from the base. It is listed when a file turns out to be new, and so perhaps renamed.
    entries: Option<Vec<Entry>>,
}

/// Files that have the same repository and base.
struct Group<'a> {
    git: &'a Arc<Git>,
    base: &'a Baseline,
    files: Vec<&'a File>,
}

/// Moves the steps of one file to where their code is now. They count in the text with the hash `written_on`.
pub(super) fn follow_code(steps: Vec<&mut Step>, file: &File, written_on: &str) {
    let Some(side) = steps.first().map(|step| step.span.side) else { return };
    let now = file.load_text_or_none(side);
    if now.as_ref().is_some_and(|now| now.hash == written_on) {
        return;
    }
    let then =
        file.sources.store.load_text(written_on, &file.path).or_debug("loading the text that a walk was written on");
    let tracker = then.zip(now).map(|(then, now)| LineTracker::new(then.into(), now));
    for step in steps {
        let Some(tracker) = &tracker else {
            step.changed = true;
            step.highlight.clear();
            continue;
        };
        let found = tracker.follow(step.span.lines);
        step.changed = found.outdated;
        step.span.lines = found.lines;
        let highlight = step.highlight.iter().map(|lines| tracker.follow(*lines));
        step.highlight = highlight.filter(|found| !found.outdated).map(|found| found.lines).collect();
    }
}

/// A file that fails here is left to be compared alone, which gives it its own error.
pub(super) fn compare_together(files: &[Arc<File>]) {
    let mut groups = HashMap::new();
    for file in files.iter().filter(|file| !file.is_compared()) {
        if let Origin::Step { git: Some(git), base: Some(base), .. } = &file.origin {
            let group = groups.entry((&git.repo, &base.commit, base.overrides.len()));
            group.or_insert(Group { git, base, files: Vec::new() }).files.push(file);
        }
    }
    for Group { git, base, files } in groups.into_values() {
        let mut spill = files[0].new_spill_file();
        for files in files.chunks(MAX_NAMED_FILES) {
            let comparison = StepComparison::new(git, base, files).or_debug("comparing a walk's files");
            let Some(mut comparison) = comparison else { continue };
            for file in files {
                if let Some(patch) = comparison.patch_of(file).or_debug("comparing a step's file") {
                    file.set_patch(patch, &mut spill);
                }
            }
        }
    }
}

impl<'a> StepComparison<'a> {
    pub fn new(git: &'a Arc<Git>, base: &'a Baseline, files: &[&File]) -> Result<Self> {
        let against_base = with_working_tree(git, Base::Revision(base.commit.clone()))?;
        let paths: Vec<BString> = files.iter().map(|file| file.path.as_str().into()).collect();
        let mut patches = HashMap::new();
        against_base.separate_patches_of(&paths, |patch| {
            patches.insert(patch.path().into(), patch);
        })?;
        Ok(StepComparison { git, base, against_base, patches, entries: None })
    }

    pub fn patch_of(&mut self, file: &File) -> Result<Option<Patch>> {
        let new = file.load_text(Side::New)?;
        if let Some(old) = self.base.overrides.get(&file.path) {
            let bytes = old.clone().map(|old| Blob::from(old).load(&file.sources.store, Some(self.git))).transpose()?;
            let patch = between_texts(file, bytes.flatten().as_deref(), new.as_deref());
            let modes = Sides { old: old.as_ref().map(|old| old.mode), new: None };
            return Ok(Some(Patch { old_id: old.as_ref().map(|old| old.id.clone()), modes, ..patch }));
        }
        let path: BString = file.path.as_str().into();
        let Some(patch) = self.patches.remove(&path) else {
            if file.disk_mode.is_none() {
                return only_patch(&path, |take| {
                    with_working_tree(self.git, Base::Index)?.patches_of(vec![&path], take)
                });
            }
            let is_new = self.git.find_revision(&format!("{}:{path}", self.base.commit))?.is_none();
            return Ok(is_new.then(|| between_texts(file, None, new.as_deref())));
        };
        let renamed = if patch.paths.old.is_none() { self.as_renamed(&path)? } else { None };
        let patch = renamed.unwrap_or(patch);
        // A step shows the text on disk, and a filter can make that differ from what git compared.
        let old = old_bytes(file, &patch)?;
        Ok(Some(match new {
            Some(new) if !patch.binary && !file.decode(&patch.apply(&old)).lines().eq(new.lines()) => {
                let lines = between_texts(file, patch.paths.old.is_some().then_some(&old), Some(&new));
                Patch { hunks: lines.hunks, changes: lines.changes, raw: Vec::new(), bodies: Vec::new(), ..patch }
            }
            _ => patch,
        }))
    }

    /// Git only sees a rename if it is given both names.
    fn as_renamed(&mut self, path: &BString) -> Result<Option<Patch>> {
        let entries = match &mut self.entries {
            Some(entries) => entries,
            unlisted => unlisted.insert(self.against_base.list()?),
        };
        match entries.iter().find(|entry| entry.path == *path && entry.previous_path.is_some()) {
            Some(entry) => only_patch(path, |take| self.against_base.patches_of(entry.paths().collect(), take)),
            None => Ok(None),
        }
    }
}

fn with_working_tree(git: &Arc<Git>, base: Base) -> Result<Comparison> {
    Comparison::new(git, &Query { base, tip: Tip::WorkingTree { untracked: false }, pathspecs: Vec::new() })
}

fn between_texts(file: &File, old: Option<&[u8]>, new: Option<&Text>) -> Patch {
    Patch::between(&file.path, Sides { old: old.map(|old| file.decode(old)).as_ref(), new })
}

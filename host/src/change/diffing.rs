//! How a file's patch is made, for each kind of origin.

use super::{Blob, File, NewSide, Origin};
use crate::error::Result;
use crate::git::{Base, Comparison, Git, Query, Tip};
use crate::patch::Patch;
use crate::store::Baseline;
use crate::text::Text;
use bstr::BString;
use docent_protocol::{Side, Sides, Status};
use std::sync::Arc;

impl File {
    pub(super) fn compare(&self) -> Result<Option<Patch>> {
        match &self.origin {
            Origin::Tracked { comparison, entry } => {
                only_patch(&entry.path, |take| comparison.patches(Some(&[entry]), take))
            }
            Origin::Step { git: Some(git), base: Some(base), .. } => self.compare_step(git, base),
            Origin::Step { .. } | Origin::Patch => Ok(None),
            Origin::Untracked { .. } => {
                let modes = Sides { old: None, new: self.disk_mode };
                Ok(Some(Patch { modes, ..self.compare_texts(Sides { old: false, new: true })? }))
            }
            Origin::Pair { contents } if self.read_disk(Side::Old)? != self.read_disk(Side::New)? => {
                self.compare_texts(Sides::each(|side| contents[side].is_some())).map(Some)
            }
            Origin::Pair { .. } => Ok(None),
            Origin::Replaced(_) => self.compare_versions(),
        }
    }

    fn compare_versions(&self) -> Result<Option<Patch>> {
        if let Origin::Replaced(replaced) = &self.origin
            && let NewSide::Of(file) = &replaced.new
        {
            // Its content has no id until then.
            file.patch()?;
        }
        let versions = Sides { old: self.load_version(Side::Old)?, new: self.load_version(Side::New)? };
        if versions.old == versions.new {
            return Ok(None);
        }
        let ids = Sides::each(|side| versions[side].as_ref().map(|version| &version.id));
        let lines = if ids.old == ids.new {
            Patch::default()
        } else {
            self.compare_texts(Sides::each(|side| versions[side].is_some()))?
        };
        Ok(Some(Patch {
            paths: Sides::each(|side| versions[side].as_ref().map(|version| version.path.as_str().into())),
            modes: Sides::each(|side| versions[side].as_ref().map(|version| version.mode)),
            relation: self.previous_path.as_ref().map(|_| Status::Renamed),
            ..lines
        }))
    }

    fn compare_texts(&self, exists: Sides<bool>) -> Result<Patch> {
        let texts = Sides { old: self.load(Side::Old)?, new: self.load(Side::New)? };
        if Side::BOTH.iter().any(|side| exists[*side] && texts[*side].is_none()) {
            let paths = Sides::each(|side| exists[side].then(|| self.path.as_str().into()));
            return Ok(Patch { paths, binary: true, ..Patch::default() });
        }
        Ok(Patch::between(&self.path, Sides::each(|side| texts[side].as_ref())))
    }

    fn compare_step(&self, git: &Arc<Git>, base: &Baseline) -> Result<Option<Patch>> {
        let new = self.text(Side::New)?;
        if let Some(old) = base.overrides.get(&self.path) {
            let bytes = old.clone().map(|old| Blob::from(old).load(&self.sources.store, Some(git))).transpose()?;
            let patch = self.step_patch(bytes.flatten().as_deref(), new.as_deref());
            let modes = Sides { old: old.as_ref().map(|old| old.mode), new: None };
            return Ok(Some(Patch { old_id: old.as_ref().map(|old| old.id.clone()), modes, ..patch }));
        }
        let path: BString = self.path.as_str().into();
        let comparison = |base| {
            Comparison::new(git, &Query { base, tip: Tip::WorkingTree { untracked: false }, pathspecs: Vec::new() })
        };
        let against_base = comparison(Base::Revision(base.commit.clone()))?;
        let mut patch = only_patch(&path, |take| against_base.patches_of(vec![&path], take))?;
        if self.disk_mode.is_none() && patch.is_none() {
            return only_patch(&path, |take| comparison(Base::Index)?.patches_of(vec![&path], take));
        }
        // Git only sees a rename if it is given both names.
        if patch.as_ref().is_some_and(|patch| patch.paths.old.is_none())
            && let Some(entry) =
                against_base.list()?.iter().find(|entry| entry.path == path && entry.previous_path.is_some())
        {
            patch = only_patch(&path, |take| against_base.patches_of(entry.paths().collect(), take))?;
        }
        let Some(patch) = patch else {
            let is_new = git.find(&format!("{}:{}", base.commit, self.path))?.is_none();
            return Ok(is_new.then(|| self.step_patch(None, new.as_deref())));
        };
        // A step shows the text on disk, and a filter can make that differ from what git compared.
        let old = self.old_bytes(&patch)?;
        Ok(Some(match new {
            Some(new) if !patch.binary && !self.decode(&patch.apply(&old)).lines().eq(new.lines()) => {
                let lines = self.step_patch(patch.paths.old.is_some().then_some(&old), Some(&new));
                Patch { hunks: lines.hunks, changes: lines.changes, raw: Vec::new(), bodies: Vec::new(), ..patch }
            }
            _ => patch,
        }))
    }

    fn step_patch(&self, old: Option<&[u8]>, new: Option<&Text>) -> Patch {
        Patch::between(&self.path, Sides { old: old.map(|old| self.decode(old)).as_ref(), new })
    }
}

fn only_patch(path: &BString, ask: impl FnOnce(&mut dyn FnMut(Patch)) -> Result<()>) -> Result<Option<Patch>> {
    let mut found = None;
    ask(&mut |patch| {
        if patch.path() == path {
            found = Some(patch);
        }
    })?;
    Ok(found)
}

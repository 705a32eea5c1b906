//! How a file's patch is made, for each kind of origin.

use super::steps::StepComparison;
use super::{File, NewSide, Origin};
use bstr::BString;
use docent_diff::patch::Patch;
use docent_error::Result;
use docent_protocol::{Side, Sides, Status};

impl File {
    pub(super) fn compare(&self) -> Result<Option<Patch>> {
        match &self.origin {
            Origin::Tracked { comparison, entry } => {
                only_patch(&entry.path, |take| comparison.patches(Some(&[entry]), take))
            }
            Origin::Step { git: Some(git), base: Some(base), .. } => {
                StepComparison::new(git, base, &[self])?.patch_of(self)
            }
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
}

pub(super) fn only_patch(
    path: &BString,
    ask: impl FnOnce(&mut dyn FnMut(Patch)) -> Result<()>,
) -> Result<Option<Patch>> {
    let mut found = None;
    ask(&mut |patch| {
        if patch.path() == path {
            found = Some(patch);
        }
    })?;
    Ok(found)
}

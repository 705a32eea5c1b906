//! How a file's patch is made, for each kind of origin.

use super::{File, Origin, content};
use crate::change::NewSide;
use crate::change::steps::StepComparison;
use bstr::BString;
use docent_diff::patch::Patch;
use docent_error::Result;
use docent_protocol::{Side, Sides, Status};

/// `None` if the two sides are the same.
pub(super) fn compute(file: &File) -> Result<Option<Patch>> {
    match &file.origin {
        Origin::Tracked { comparison, entry } => {
            only_patch(&entry.path, |take| comparison.patches(Some(&[entry]), take))
        }
        Origin::Step { git: Some(git), base: Some(base), .. } => {
            StepComparison::new(git, base, &[file])?.patch_of(file)
        }
        Origin::Step { .. } | Origin::Patch => Ok(None),
        Origin::Untracked { .. } => {
            let modes = Sides { old: None, new: file.disk_mode };
            Ok(Some(Patch { modes, ..between_texts(file, Sides { old: false, new: true })? }))
        }
        Origin::Pair { contents } => {
            if content::read_outside_git(file, Side::Old)? == content::read_outside_git(file, Side::New)? {
                return Ok(None);
            }
            between_texts(file, Sides::each(|side| contents[side].is_some())).map(Some)
        }
        Origin::Replaced(replaced) => {
            if let NewSide::Of(source) = &replaced.new {
                // Its content has no id until then.
                source.load_patch()?;
            }
            between_versions(file)
        }
    }
}

/// Of the patches that `ask` hands over, the one for `path`.
pub fn only_patch(path: &BString, ask: impl FnOnce(&mut dyn FnMut(Patch)) -> Result<()>) -> Result<Option<Patch>> {
    let mut found = None;
    ask(&mut |patch| {
        if patch.path() == path {
            found = Some(patch);
        }
    })?;
    Ok(found)
}

fn between_versions(file: &File) -> Result<Option<Patch>> {
    let versions = Sides { old: file.load_version(Side::Old)?, new: file.load_version(Side::New)? };
    if versions.old == versions.new {
        return Ok(None);
    }
    let ids = Sides::each(|side| versions[side].as_ref().map(|version| &version.id));
    let exists = Sides::each(|side| versions[side].is_some());
    let lines = if ids.old == ids.new { Patch::default() } else { between_texts(file, exists)? };
    Ok(Some(Patch {
        paths: Sides::each(|side| versions[side].as_ref().map(|version| version.path.as_str().into())),
        modes: Sides::each(|side| versions[side].as_ref().map(|version| version.mode)),
        relation: file.previous_path.as_ref().map(|_| Status::Renamed),
        ..lines
    }))
}

fn between_texts(file: &File, exists: Sides<bool>) -> Result<Patch> {
    let texts = content::load_both_texts(file)?;
    let is_binary = Side::BOTH.iter().any(|side| exists[*side] && texts[*side].is_none());
    if is_binary {
        let paths = Sides::each(|side| exists[side].then(|| file.path.as_str().into()));
        return Ok(Patch { paths, binary: true, ..Patch::default() });
    }
    Ok(Patch::between(&file.path, Sides::each(|side| texts[side].as_ref())))
}

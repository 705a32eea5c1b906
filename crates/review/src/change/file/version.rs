//! A file's two sides as git would store them, which is what approvals and rounds are recorded in.

use super::{File, Origin, content};
use crate::change::NewSide;
use crate::change::disk::EXECUTABLE;
use bstr::ByteSlice;
use docent_diff::patch::{LINK, Patch};
use docent_diff::text;
use docent_diff::version::{ObjectFormat, REGULAR_FILE, Version};
use docent_error::{Error, Result};
use docent_git::{Entry, Git};
use docent_protocol::{ContentId, Side, Status};
use std::hash::{Hash, Hasher};
use xxhash_rust::xxh3::Xxh3;

/// A file on disk as git would store it.
pub(super) struct StoredForm {
    id: String,
    /// The bytes that have that id. Where only a filter knows them, those on disk.
    pub bytes: Vec<u8>,
}

/// A window keeps these ids with its unsent approvals, so the way that they are worked out must not change.
pub(super) fn content_id(file: &File) -> Option<ContentId> {
    let mut hasher = Xxh3::new();
    let (old_hash, new_hash) = (file.disk_hashes.old.get(), file.disk_hashes.new.get());
    if let Origin::Step { base, .. } = &file.origin {
        // A step's code is shown before git has compared it.
        if new_hash.is_none() && file.disk_mode.is_some() {
            return None;
        }
        (&file.path, new_hash, file.disk_mode, base.as_ref().map(|base| &base.commit)).hash(&mut hasher);
        return Some(ContentId(hasher.finish()));
    }
    let Some(Ok(patch)) = file.patch.get() else { return None };
    let patch = patch.as_ref();
    (&file.path, &file.previous_path, patch.map(|patch| patch.modes)).hash(&mut hasher);
    match &file.origin {
        Origin::Tracked { .. } => patch.map(|patch| (&patch.old_id, &patch.new_id)).hash(&mut hasher),
        Origin::Replaced(replaced) => {
            replaced.old.as_ref().map(|old| &old.version).hash(&mut hasher);
            match &replaced.new {
                NewSide::Of(source) => content_id(source)?.hash(&mut hasher),
                NewSide::Fixed(new) => new.as_ref().map(|new| &new.version).hash(&mut hasher),
                NewSide::Unreadable(_) => return None,
            }
        }
        // For a new file these are the ids that git gives, so that adding it changes nothing.
        Origin::Untracked { .. } | Origin::Pair { .. } | Origin::Step { .. } => {
            Some((old_hash, new_hash)).hash(&mut hasher)
        }
        Origin::Patch => file.stamp.hash(&mut hasher),
    }
    Some(ContentId(hasher.finish()))
}

/// `None` if there is no file on that side.
pub(super) fn compute(file: &File, side: Side) -> Result<Option<Version>> {
    match (&file.origin, side) {
        (Origin::Tracked { entry, .. }, Side::Old) => Ok(entry.version(side)),
        (Origin::Tracked { entry, .. }, Side::New) => new_side_of_tracked(file, entry),
        (Origin::Untracked { .. }, Side::Old) => Ok(None),
        (Origin::Untracked { git, .. }, Side::New) => from_disk(file, side, mode_if_added(file, git)?),
        (Origin::Replaced(replaced), Side::Old) => Ok(replaced.old.as_ref().map(|old| old.version.clone())),
        (Origin::Replaced(replaced), Side::New) => match &replaced.new {
            NewSide::Of(source) => source.load_version(side),
            NewSide::Fixed(new) => Ok(new.as_ref().map(|new| new.version.clone())),
            NewSide::Unreadable(error) => Err(error.clone()),
        },
        (Origin::Pair { .. }, _) => from_disk(file, side, None),
        (Origin::Patch, _) => from_patch_alone(file, side),
        (Origin::Step { git: None, .. }, _) => from_disk(file, Side::New, file.disk_mode),
        (Origin::Step { git: Some(git), .. }, _) => of_step(file, git, side),
    }
}

fn new_side_of_tracked(file: &File, entry: &Entry) -> Result<Option<Version>> {
    if entry.status == Status::Deleted {
        return Ok(None);
    }
    if let Some(listed) = entry.version(Side::New).filter(|_| entry.status != Status::Conflicted) {
        return Ok(Some(listed));
    }
    match file.load_patch()? {
        None if entry.id(Side::Old).is_none() => Err(Error::invalid("has an unresolved conflict")),
        None => file.load_version(Side::Old),
        Some(patch) if patch.paths.new.is_none() => Ok(None),
        Some(patch) => {
            // A patch with no changed lines names no object.
            let id = patch.new_id.clone().or(entry.id(Side::Old));
            let mode = patch.modes.new.or(entry.mode(Side::New)).unwrap_or(REGULAR_FILE);
            Ok(id.map(|id| Version { path: file.path.clone(), id, mode }))
        }
    }
}

fn from_disk(file: &File, side: Side, mode: Option<u32>) -> Result<Option<Version>> {
    let form = stored_form(file, side)?;
    Ok(form.map(|form| Version { path: file.path.clone(), id: form.id, mode: mode.unwrap_or(REGULAR_FILE) }))
}

fn from_patch_alone(file: &File, side: Side) -> Result<Option<Version>> {
    let Some(patch) = file.load_patch_with_lines()? else { return Ok(None) };
    let Some(path) = &patch.paths[side] else { return Ok(None) };
    // The lines of a binary patch are all that is known of its file.
    let known =
        content::bytes_from_patch(file, side)?.unwrap_or_else(|| [&patch.raw[..], side.name().as_bytes()].concat());
    let mode = patch.modes[side].unwrap_or(REGULAR_FILE);
    Ok(Some(Version { path: path.to_string(), id: ObjectFormat::default().blob_id(&known), mode }))
}

fn of_step(file: &File, git: &Git, side: Side) -> Result<Option<Version>> {
    let patch = file.load_patch()?;
    if let (Side::Old, Some(Patch { paths, old_id: Some(id), modes, .. })) = (side, patch) {
        let mode = modes.old.unwrap_or(REGULAR_FILE);
        return Ok(paths.old.as_ref().map(|path| Version { path: path.to_string(), id: id.clone(), mode }));
    }
    if patch.is_some_and(|patch| patch.paths[side].is_none()) {
        return Ok(None);
    }
    // From here on, the side has the content that is on disk.
    let Some(form) = stored_form(file, Side::New)? else { return Ok(None) };
    let path = patch.and_then(|patch| patch.paths[side].as_ref()).map_or(file.path.clone(), ToString::to_string);
    let mode = patch.and_then(|patch| patch.modes[side]).or(mode_if_added(file, git)?).unwrap_or(REGULAR_FILE);
    Ok(Some(Version { path, id: form.id, mode }))
}

/// The mode that `git add` would give to the file on disk, were it new.
fn mode_if_added(file: &File, git: &Git) -> Result<Option<u32>> {
    match file.disk_mode {
        Some(EXECUTABLE) if !git.trusts_executable_bit()? => Ok(Some(REGULAR_FILE)),
        mode => Ok(mode),
    }
}

pub(super) fn stored_form(file: &File, side: Side) -> Result<Option<StoredForm>> {
    let Some(bytes) = content::read_outside_git(file, side)? else { return Ok(None) };
    let format = file.object_format()?;
    let attributes = file.attributes();
    let is_reencoded = attributes.working_tree_encoding.is_some();
    let may_be_converted = attributes.filtered || attributes.ident || is_reencoded || bytes.contains_str("\r\n");
    let converting_git = file.git().filter(|_| may_be_converted && file.disk_mode != Some(LINK));
    let id = match converting_git {
        Some(git) => git.repo.hash_as_stored(&file.path, &bytes)?,
        None => format.blob_id(&bytes),
    };
    let mut bytes = bytes;
    // In UTF-16, the bytes do not split into the lines that are shown.
    if (is_reencoded || text::looks_binary(&bytes))
        && let Some(text) = file.load_text(side)?
    {
        bytes = text.content.clone().into_bytes();
    }
    if converting_git.is_some() {
        let with_line_feeds = bytes.replace("\r\n", "\n");
        if format.blob_id(&with_line_feeds) == id {
            bytes = with_line_feeds;
        }
    }
    Ok(Some(StoredForm { id, bytes }))
}

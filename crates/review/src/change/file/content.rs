//! Where the bytes and the text of a file's sides come from, for each kind of origin.

use super::{File, Origin};
use crate::change::disk::{disk_bytes, disk_mode};
use crate::change::replaced::submodule_line;
use crate::change::{Blob, NewSide};
use bstr::ByteSlice;
use docent_diff::patch::{Patch, SUBMODULE};
use docent_diff::text::{self, Text};
use docent_diff::version::ObjectFormat;
use docent_error::{Error, Result};
use docent_git::Attributes;
use docent_protocol::{Side, Sides};
use docent_store::Content;
use docent_system::{config, input};
use encoding_rs::{Encoding, UTF_8};
use std::sync::Arc;

/// `None` if the file does not exist on that side, or is binary.
pub(super) fn load_text(file: &File, side: Side) -> Result<Option<Text>> {
    let decode_from_disk = |bytes: &[u8]| Text::decode(&file.path, bytes, encoding_on_disk(file));
    match (&file.origin, side) {
        (Origin::Untracked { .. }, _) => {
            let Some(bytes) = read_outside_git(file, side)? else { return Ok(None) };
            let Attributes { binary, working_tree_encoding, .. } = file.attributes();
            let is_text = !binary && (working_tree_encoding.is_some() || !text::looks_binary(&bytes));
            Ok(is_text.then(|| decode_from_disk(&bytes)))
        }
        (Origin::Pair { .. }, _) | (Origin::Step { .. }, Side::New) => {
            let text = read_outside_git(file, side)?.map(|bytes| decode_from_disk(&bytes));
            Ok(text.filter(|text| !text::looks_binary(text.content.as_bytes())))
        }
        (Origin::Replaced(_), _) => Ok(load_bytes(file, side)?.map(|bytes| file.decode(&bytes))),
        (Origin::Tracked { .. } | Origin::Patch | Origin::Step { .. }, _) => {
            Ok(bytes_from_patch(file, side)?.map(|bytes| file.decode(&bytes)))
        }
    }
}

pub(super) fn load_both_texts(file: &File) -> Result<Sides<Option<Text>>> {
    Ok(Sides { old: load_text(file, Side::Old)?, new: load_text(file, Side::New)? })
}

pub(super) fn load_bytes(file: &File, side: Side) -> Result<Option<Vec<u8>>> {
    let load_blob = |blob: Option<&Blob>| match blob {
        Some(blob) => blob.load(&file.sources.store, file.git().map(Arc::as_ref)),
        None => Ok(None),
    };
    match (&file.origin, side) {
        (Origin::Replaced(replaced), Side::Old) => load_blob(replaced.old.as_ref()),
        (Origin::Replaced(replaced), Side::New) => match &replaced.new {
            NewSide::Fixed(new) => load_blob(new.as_ref()),
            NewSide::Of(source) => load_bytes(source, side),
            NewSide::Unreadable(error) => Err(error.clone()),
        },
        (Origin::Untracked { .. } | Origin::Step { .. }, Side::New) | (Origin::Pair { .. }, _) => {
            if file.load_text(side)?.is_none() {
                return Ok(None);
            }
            Ok(super::version::stored_form(file, side)?.map(|form| form.bytes))
        }
        (Origin::Untracked { .. }, Side::Old) => Ok(None),
        (Origin::Tracked { .. } | Origin::Step { .. } | Origin::Patch, _) => match file.load_patch()? {
            Some(_) => bytes_from_patch(file, side),
            None if file.is_step() => load_bytes(file, Side::New),
            // It was only touched, so both sides are what git listed.
            None => load_blob(file.load_version(Side::Old)?.map(Blob::from).as_ref()),
        },
    }
}

/// A side as its patch gives it. The new side is the old one with the patch applied, so it is what git compared.
pub(super) fn bytes_from_patch(file: &File, side: Side) -> Result<Option<Vec<u8>>> {
    let has_lines = |patch: &&Patch| !patch.binary && !patch.lacks_lines && patch.paths[side].is_some();
    let Some(patch) = file.load_patch()?.filter(has_lines) else { return Ok(None) };
    match (&file.origin, side) {
        (Origin::Patch, _) => file.printed_patch()?.map(|printed| printed.reconstruct_side(side)).transpose(),
        (_, Side::Old) => old_bytes(file, patch).map(Some),
        (_, Side::New) => {
            let old = old_bytes(file, patch)?;
            Ok(file.printed_patch()?.map(|printed| printed.apply(&old)))
        }
    }
}

/// The bytes that a patch from git applies to.
pub fn old_bytes(file: &File, patch: &Patch) -> Result<Vec<u8>> {
    // A patch with no changed lines does not name its object, but git's list did.
    let listed = if let Origin::Tracked { entry, .. } = &file.origin { entry.version(Side::Old) } else { None };
    let mode = patch.modes.old.or(listed.as_ref().map(|listed| listed.mode));
    let id = patch.old_id.clone().or(listed.map(|listed| listed.id));
    match (id, file.git()) {
        (Some(id), _) if mode == Some(SUBMODULE) => Ok(submodule_line(&id).into()),
        // A step's base can have versions that only the store has.
        (Some(id), Some(git)) if file.is_step() => match file.sources.store.find_content(&id)? {
            Some(bytes) => Ok(bytes),
            None => git.load_blob(&id),
        },
        (Some(id), Some(git)) if patch.paths.old.is_some() => git.load_blob(&id),
        // Only the name or the mode of a step's file has changed.
        (None, Some(_)) if file.is_step() && patch.paths.old.is_some() => {
            Ok(load_bytes(file, Side::New)?.unwrap_or_default())
        }
        _ => Ok(Vec::new()),
    }
}

/// Reads a side that git does not have. It is always the same bytes as the first time, or an error.
pub(super) fn read_outside_git(file: &File, side: Side) -> Result<Option<Vec<u8>>> {
    let first_hash = &file.disk_hashes[side];
    let was_read_before = first_hash.get().is_some();
    let read = read_current_bytes(file, side);
    if let Ok(Some(bytes)) = &read {
        let hash = ObjectFormat::Sha1.blob_id(bytes);
        if *first_hash.get_or_init(|| hash.clone()) == hash {
            return read;
        }
    } else if !was_read_before {
        return read;
    }
    // A window that showed the file keeps its text in memory for a while.
    let cached = file.text_id(side).and_then(|id| file.sources.texts.get(id));
    match cached.filter(|text| Some(&ObjectFormat::Sha1.blob_id(text.content.as_bytes())) == first_hash.get()) {
        Some(text) => Ok(Some(text.content.clone().into_bytes())),
        None => Err(Error::failed("has changed on disk since it was listed")),
    }
}

fn read_current_bytes(file: &File, side: Side) -> Result<Option<Vec<u8>>> {
    match (&file.origin, side) {
        (Origin::Untracked { git, path }, Side::New) => disk_bytes(&git.repo.root.join(path.to_path_lossy())).map(Some),
        (Origin::Step { disk, .. }, Side::New) if disk_mode(disk).is_some() => input::read_file(disk).map(Some),
        (Origin::Pair { contents }, _) => match &contents[side] {
            Some(Content::Disk(path)) => input::read_file(path).map(Some).map_err(|error| error.about(path.display())),
            Some(Content::Stored(hash)) => file.sources.store.load_content(hash).map(Some),
            None => Ok(None),
        },
        _ => Ok(None),
    }
}

/// Git stores a file that has a `working-tree-encoding` as UTF-8.
pub(super) fn encoding_in_git(file: &File) -> &'static Encoding {
    if file.attributes().working_tree_encoding.is_some() { UTF_8 } else { encoding_on_disk(file) }
}

/// A name that is not known is reported in the file's header.
fn encoding_on_disk(file: &File) -> &'static Encoding {
    match declared_encoding(file.attributes()) {
        Some(Ok(encoding)) => encoding,
        Some(Err(_)) | None => file.sources.encoding,
    }
}

/// The encoding that `.gitattributes` names, if it names one.
pub fn declared_encoding(attributes: &Attributes) -> Option<Result<&'static Encoding>> {
    let label = attributes.working_tree_encoding.as_ref().or(attributes.encoding.as_ref())?;
    Some(config::encoding(label.trim_end_matches("-BOM")))
}

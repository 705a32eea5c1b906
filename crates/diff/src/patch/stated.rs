//! Changes that a diff states in words, with none of their lines.

use super::lines::{Lines, Part};
use super::{Patch, SUBMODULE, names, unified};
use bstr::{BString, ByteSlice};
use docent_error::Result;
use docent_protocol::{Side, Sides, Status};
use std::cell::OnceCell;

type Input<'a> = Lines<&'a [u8]>;

/// Reads what GNU diff says of two folders.
pub(super) struct FolderNotices<'a> {
    whole_input: &'a [u8],
    /// The two folders, if any line names a file in both.
    folders: OnceCell<Option<Sides<BString>>>,
}

impl<'a> FolderNotices<'a> {
    pub fn new(whole_input: &'a [u8]) -> Self {
        FolderNotices { whole_input, folders: OnceCell::new() }
    }

    /// Whether a line is one of diff's that tells of no change.
    pub fn is_remark(line: &[u8]) -> bool {
        line.starts_with(b"Common subdirectories: ") || line.ends_with(b" are identical") || line.starts_with(b"diff: ")
    }

    pub fn parse(&self, line: &[u8]) -> Option<Patch> {
        let mut patch = lacking_lines(b"", line);
        let Some(rest) = line.strip_prefix(b"Only in ") else {
            patch.set_paths(differing_names(line)?);
            if line.starts_with(b"Binary") {
                patch = Patch { paths: patch.paths, binary: true, ..Patch::default() };
            }
            return Some(patch);
        };
        let (folder, name) = rest.split_once_str(": ")?;
        let path = [names::name(folder).trim_end_with(|c| c == '/'), b"/", &names::name(name)].concat();
        patch.paths = Sides::each(|_| Some(path.clone().into()));
        if let Some(folders) = self.folders.get_or_init(|| find_folders(self.whole_input)) {
            let inside = Side::BOTH.into_iter().filter_map(|side| Some((side, path.strip_prefix(&folders[side][..])?)));
            if let Some((side, inside)) = inside.min_by_key(|(_, inside)| inside.len()) {
                patch.set_paths(Sides::each(|side| [&folders[side], inside].concat().into()));
                patch.paths[side.other()] = None;
            }
        }
        Some(patch)
    }
}

/// The names in `Files a and b differ` and its like.
fn differing_names(line: &[u8]) -> Option<Sides<BString>> {
    if let Some((old, new)) = line.strip_prefix(b"File ").and_then(|rest| rest.split_once_str(" while file ")) {
        let name = |half: &[u8]| half.rsplit_once_str(" is a ").map(|(name, _)| names::name(name));
        return Some(Sides { old: name(old)?, new: name(new)? });
    }
    let both =
        ["Binary files ", "Files ", "Symbolic links "].iter().find_map(|start| line.strip_prefix(start.as_bytes()))?;
    names::split_pair(both.strip_suffix(b" differ")?, " and ")
}

/// Each ends in a slash.
fn find_folders(input: &[u8]) -> Option<Sides<BString>> {
    let both = input.lines().find_map(|line| {
        let line = super::without_colours(line);
        let common = || names::split_pair(line.strip_prefix(b"Common subdirectories: ")?, " and ");
        differing_names(&line).or_else(common).or_else(|| names::of_command(&line))
    })?;
    let mut parts = Sides::each(|side| both[side].split_str("/").collect::<Vec<_>>());
    while parts.old.len().min(parts.new.len()) > 1 && parts.old.last() == parts.new.last() {
        parts.old.pop();
        parts.new.pop();
    }
    Some(Sides::each(|side| [&parts[side].join(&b'/')[..], b"/"].concat().into()))
}

/// Reads one of git's, Mercurial's or Subversion's statements, if one starts here.
pub(super) fn read(lines: &mut Input) -> Result<Option<Patch>> {
    let line = lines.text();
    let mut patch = if let Some(path) = lines.after("* Unmerged path ") {
        Patch { relation: Some(Status::Conflicted), ..lacking_lines(&names::name(path), line) }
    } else if let Some(path) = lines.after("Binary file ").and_then(|rest| rest.strip_suffix(b" has changed")) {
        Patch { paths: Sides::each(|_| Some(path.into())), binary: true, ..Patch::default() }
    } else if let Some(path) = lines.after("Property changes on: ").filter(|_| lines.peek(1).starts_with(b"____")) {
        let path = path.to_owned();
        return read_properties(lines, &path).map(Some);
    } else {
        return read_submodule(lines);
    };
    lines.keep(&mut patch.raw, Part::Header)?;
    Ok(Some(patch))
}

/// Reads what Subversion says under `Index:` in place of a file's lines.
pub(super) fn read_index_remarks(lines: &mut Input, index_name: &[u8]) -> Result<Patch> {
    let mut patch = Patch { lacks_lines: true, ..Patch::default() };
    let (added, deleted) = (index_name.strip_suffix(b" (added)"), index_name.strip_suffix(b" (deleted)"));
    let path = BString::from(added.or(deleted).unwrap_or(index_name));
    patch.paths = Sides { old: added.is_none().then(|| path.clone()), new: deleted.is_none().then_some(path) };
    while lines.starts_with("Cannot display: ") || lines.starts_with("svn:mime-type = ") {
        patch.binary = true;
        patch.notes.push(lines.text().to_str_lossy().into());
        lines.keep(&mut patch.raw, Part::Header)?;
    }
    Ok(patch)
}

fn read_properties(lines: &mut Input, path: &[u8]) -> Result<Patch> {
    let is_part = |line: &[u8]| {
        let starts = ["Added: ", "Deleted: ", "Modified: ", "Name: ", "## ", "+", "-", " ", "\\", "____"];
        starts.iter().any(|start| line.starts_with_str(start)) && !line.starts_with(&[b'-'; 72])
    };
    let mut text = Vec::new();
    lines.keep(&mut text, Part::Header)?;
    while is_part(lines.text()) {
        lines.keep(&mut text, Part::Header)?;
    }
    Ok(Patch { raw: text.clone(), ..lacking_lines(path, text.trim_end()) })
}

/// As `diff.submodule=log` has it: `Submodule PATH OLD..NEW:` and then its commits, or `Submodule PATH contains …`.
fn read_submodule(lines: &mut Input) -> Result<Option<Patch>> {
    let Some(rest) = lines.after("Submodule ").map(<[u8]>::to_owned) else { return Ok(None) };
    let is_id = |id: &[u8]| id.len() >= 4 && id.iter().all(u8::is_ascii_hexdigit);
    let moved = rest.rfind_iter(" ").find_map(|at| {
        let (old, new) = rest[at + 1..].fields().next()?.trim_end_with(|c| c == ':').split_once_str("..")?;
        let ids = Sides { old, new: new.trim_start_with(|c| c == '.') };
        (is_id(ids.old) && is_id(ids.new)).then_some((&rest[..at], ids))
    });
    let dirty = [" contains modified content", " contains untracked content"];
    let dirty = dirty.iter().find_map(|end| rest.strip_suffix(end.as_bytes()));
    let Some(path) = dirty.or(moved.map(|(path, _)| path)) else { return Ok(None) };
    let mut text = Vec::new();
    lines.keep(&mut text, Part::Header)?;
    while lines.starts_with("  > ") || lines.starts_with("  < ") {
        lines.keep(&mut text, Part::Header)?;
    }
    let mut patch = Patch { raw: text.clone(), ..lacking_lines(path, text.trim_end()) };
    if let Some((_, ids)) = moved {
        let mut body = Vec::new();
        for side in Side::BOTH {
            if ids[side].iter().all(|digit| *digit == b'0') {
                patch.paths[side] = None;
            } else {
                patch.modes[side] = Some(SUBMODULE);
                body.extend([&[super::sign(side)], &b"Subproject commit "[..], ids[side], b"\n"].concat());
            }
        }
        let start = Sides::each(|side| u32::from(patch.paths[side].is_some()));
        unified::add_hunk(&mut patch, start, "", &body)?;
        patch.lacks_lines = false;
    }
    Ok(Some(patch))
}

fn lacking_lines(path: &[u8], words: &[u8]) -> Patch {
    let notes = vec![words.to_str_lossy().into()];
    Patch { paths: Sides::each(|_| Some(path.into())), lacks_lines: true, notes, ..Patch::default() }
}

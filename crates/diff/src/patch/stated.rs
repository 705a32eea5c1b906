//! Changes that a diff states in words, with none of their lines.

use super::lines::{LineReader, Section};
use super::{Patch, SUBMODULE, names, unified};
use bstr::{BString, ByteSlice};
use docent_error::Result;
use docent_protocol::{FileFact, Side, Sides, Status};
use std::cell::OnceCell;

type Input<'a> = LineReader<&'a [u8]>;

/// Parses the notices that GNU diff prints when it compares two folders, such as `Only in a: b`.
pub(super) struct FolderNotices<'a> {
    whole_input: &'a [u8],
    /// The two folders, if any line names a file in both.
    folders: OnceCell<Option<Sides<BString>>>,
}

impl<'a> FolderNotices<'a> {
    pub fn new(whole_input: &'a [u8]) -> Self {
        FolderNotices { whole_input, folders: OnceCell::new() }
    }

    /// Whether a line is a notice of diff's that reports no change.
    pub fn is_remark(line: &[u8]) -> bool {
        line.starts_with(b"Common subdirectories: ") || line.ends_with(b" are identical") || line.starts_with(b"diff: ")
    }

    pub fn parse(&self, line: &[u8]) -> Option<Patch> {
        let mut patch = patch_without_lines(b"", line);
        let Some(rest) = line.strip_prefix(b"Only in ") else {
            patch.set_paths(differing_names(line)?);
            if line.starts_with(b"Binary") {
                patch = Patch { paths: patch.paths, binary: true, ..Patch::default() };
            }
            return Some(patch);
        };
        let (folder, name) = rest.split_once_str(": ")?;
        let folder = names::parse_name(folder);
        let path = [folder.trim_end_with(|c| c == '/'), b"/", &names::parse_name(name)].concat();
        patch.paths = Sides::each(|_| Some(path.clone().into()));
        if let Some(folders) = self.folders.get_or_init(|| find_folders(self.whole_input)) {
            // One folder may lie inside the other, so the file belongs to the deepest that contains it.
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
        let name = |half: &[u8]| half.rsplit_once_str(" is a ").map(|(name, _)| names::parse_name(name));
        return Some(Sides { old: name(old)?, new: name(new)? });
    }
    let both =
        ["Binary files ", "Files ", "Symbolic links "].iter().find_map(|start| line.strip_prefix(start.as_bytes()))?;
    names::split_pair(both.strip_suffix(b" differ")?, " and ")
}

/// The two folders that were compared, from the first line that names a path in both. Each ends in a slash.
fn find_folders(input: &[u8]) -> Option<Sides<BString>> {
    let both = input.lines().find_map(|line| {
        let line = super::without_colours(line);
        let common = || names::split_pair(line.strip_prefix(b"Common subdirectories: ")?, " and ");
        differing_names(&line).or_else(common).or_else(|| names::parse_diff_command(&line))
    })?;
    let mut parts = Sides::each(|side| both[side].split_str("/").collect::<Vec<_>>());
    while parts.old.len().min(parts.new.len()) > 1 && parts.old.last() == parts.new.last() {
        parts.old.pop();
        parts.new.pop();
    }
    Some(Sides::each(|side| [&parts[side].join(&b'/')[..], b"/"].concat().into()))
}

/// The path in the line that git prints for a file in conflict. That line starts like a commit in a graph, and like
/// an item of a list in a message, so both must be told from it.
pub(super) fn unmerged_path(line: &[u8]) -> Option<&[u8]> {
    line.strip_prefix(b"* Unmerged path ")
}

/// Reads one of git's, Mercurial's or Subversion's statements, if one starts here.
pub(super) fn read(lines: &mut Input) -> Result<Option<Patch>> {
    let line = lines.text();
    let mut patch = if let Some(path) = unmerged_path(line) {
        Patch { relation: Some(Status::Conflicted), ..patch_without_lines(&names::parse_name(path), line) }
    } else if let Some(path) = lines.after("Binary file ").and_then(|rest| rest.strip_suffix(b" has changed")) {
        Patch { paths: Sides::each(|_| Some(path.into())), binary: true, ..Patch::default() }
    } else if let Some(path) = lines.after("Property changes on: ")
        && lines.peek(1).starts_with(b"____")
    {
        let path = path.to_owned();
        return read_properties(lines, &path).map(Some);
    } else {
        return read_submodule(lines);
    };
    lines.append_to(&mut patch.raw, Section::Header)?;
    Ok(Some(patch))
}

/// Reads what Subversion says under `Index:` in place of a file's lines.
pub(super) fn read_index_remarks(lines: &mut Input, index_name: &[u8]) -> Result<Patch> {
    let mut patch = Patch { lacks_lines: true, ..Patch::default() };
    patch.paths = if let Some(path) = index_name.strip_suffix(b" (added)") {
        Sides { old: None, new: Some(path.into()) }
    } else if let Some(path) = index_name.strip_suffix(b" (deleted)") {
        Sides { old: Some(path.into()), new: None }
    } else {
        Sides::each(|_| Some(index_name.into()))
    };
    while lines.starts_with("Cannot display: ") || lines.starts_with("svn:mime-type = ") {
        patch.binary = true;
        patch.notes.push(FileFact::Quoted(lines.text().to_str_lossy().into()));
        lines.append_to(&mut patch.raw, Section::Header)?;
    }
    Ok(patch)
}

fn read_properties(lines: &mut Input, path: &[u8]) -> Result<Patch> {
    let is_part = |line: &[u8]| {
        let starts = ["Added: ", "Deleted: ", "Modified: ", "Name: ", "## ", "+", "-", " ", "\\", "____"];
        // `svn log` separates its commits with a rule of 72 dashes.
        starts.iter().any(|start| line.starts_with_str(start)) && !line.starts_with(&[b'-'; 72])
    };
    let mut text = Vec::new();
    lines.append_to(&mut text, Section::Header)?;
    while is_part(lines.text()) {
        lines.append_to(&mut text, Section::Header)?;
    }
    Ok(Patch { raw: text.clone(), ..patch_without_lines(path, text.trim_end()) })
}

/// Reads a submodule in the format of `diff.submodule=log`: `Submodule PATH OLD..NEW:` and then its commits, or
/// `Submodule PATH contains …`. A change of commit becomes the hunk that git's default format has.
fn read_submodule(lines: &mut Input) -> Result<Option<Patch>> {
    let Some(rest) = lines.after("Submodule ").map(<[u8]>::to_owned) else { return Ok(None) };
    let moved = parse_submodule_move(&rest);
    let dirty = [" contains modified content", " contains untracked content"];
    let dirty = dirty.iter().find_map(|end| rest.strip_suffix(end.as_bytes()));
    let Some(path) = dirty.or(moved.map(|(path, _)| path)) else { return Ok(None) };
    let mut text = Vec::new();
    lines.append_to(&mut text, Section::Header)?;
    while lines.starts_with("  > ") || lines.starts_with("  < ") {
        lines.append_to(&mut text, Section::Header)?;
    }
    let mut patch = Patch { raw: text.clone(), ..patch_without_lines(path, text.trim_end()) };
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

/// The path and the two commits in `PATH OLD..NEW:`. The path may have spaces, and the range may have three dots.
fn parse_submodule_move(text: &[u8]) -> Option<(&[u8], Sides<&[u8]>)> {
    let is_id = |id: &[u8]| id.len() >= 4 && id.iter().all(u8::is_ascii_hexdigit);
    for at in text.rfind_iter(" ") {
        let Some(word) = text[at + 1..].fields().next() else { continue };
        let Some((old, new)) = word.trim_end_with(|c| c == ':').split_once_str("..") else { continue };
        let new = new.trim_start_with(|c| c == '.');
        if is_id(old) && is_id(new) {
            return Some((&text[..at], Sides { old, new }));
        }
    }
    None
}

fn patch_without_lines(path: &[u8], words: &[u8]) -> Patch {
    let notes = vec![FileFact::Quoted(words.to_str_lossy().into())];
    Patch { paths: Sides::each(|_| Some(path.into())), lacks_lines: true, notes, ..Patch::default() }
}

//! Reads one file of a diff in git's format.

use super::lines::{Lines, Part};
use super::{Patch, names, unified};
use bstr::{BString, ByteSlice};
use docent_error::Result;
use docent_protocol::{Side, Sides, Status};
use std::io::BufRead;

/// The lines that may stand between `diff --git` and a file's hunks.
const HEADERS: &[&str] = &[
    "index ",
    "old mode ",
    "new mode ",
    "new file mode ",
    "deleted file mode ",
    "mode ",
    "similarity index ",
    "dissimilarity index ",
    "rename from ",
    "rename to ",
    "copy from ",
    "copy to ",
    "remerge ",
    "Binary files ",
    "GIT binary patch",
];
/// How the id of an empty file starts, in SHA-1 and in SHA-256.
const EMPTY_IDS: [&str; 2] = ["e69de29bb2d1d6434b8b29ae775ad8c2e48c5391", "473a0f4c3be8a93681a267e3b1e9a7dcda1185436f"];

/// The patches that git has just printed, one at a time.
pub struct GitPatches<R>(Lines<R>);

impl<R: BufRead> GitPatches<R> {
    pub fn new(input: R) -> Result<Self> {
        Lines::new(input, false).map(GitPatches)
    }

    pub fn is_at_end(&self) -> bool {
        self.0.is_at_end()
    }

    pub fn next_patch(&mut self) -> Result<Option<Patch>> {
        // A file in conflict has a line of its own, and git's list of files has said the same.
        while !self.is_at_end() && !is_start(self.0.text()) {
            self.0.advance(Part::Header)?;
        }
        let mut patch = Patch::default();
        if self.is_at_end() {
            return Ok(None);
        }
        read_file(&mut self.0, &mut patch)?;
        patch.shrink();
        Ok(Some(patch))
    }
}

pub(super) fn is_start(line: &[u8]) -> bool {
    ["diff --git ", "diff --cc ", "diff --combined "].iter().any(|start| line.starts_with_str(start))
}

pub(super) fn is_header(line: &[u8]) -> bool {
    line.starts_with(b"--- ") || HEADERS.iter().any(|start| line.starts_with_str(start))
}

/// The current line must pass [`is_start`]. What `patch.raw` has already is taken to be Subversion's own header.
pub(super) fn read_file(lines: &mut Lines<impl BufRead>, patch: &mut Patch) -> Result<()> {
    let first = lines.line.clone();
    read_part(lines, patch)?;
    // Git prints a change of type as a removal and an addition under one header.
    if lines.line == first && patch.paths.new.is_none() {
        let removed = (patch.paths.old.clone(), patch.modes.old, patch.old_id.clone());
        read_part(lines, patch)?;
        (patch.paths.old, patch.modes.old, patch.old_id) = removed;
    }
    if patch.hunks.is_empty() && !patch.binary && has_other_content(patch) {
        patch.lacks_lines = true;
    }
    Ok(())
}

fn read_part(lines: &mut Lines<impl BufRead>, patch: &mut Patch) -> Result<()> {
    let is_merge = !lines.starts_with("diff --git ");
    let may_lack_hunks = is_merge || patch.raw.starts_with(b"Index: ");
    let names = lines.text().splitn_str(3, " ").nth(2).unwrap_or_default();
    if is_merge {
        patch.paths = Sides::each(|_| Some(names::name(names)));
        patch.notes.push("A merge, compared with its first parent in the places that git has printed.".into());
    } else {
        patch.set_paths(names::pair(names));
    }
    lines.keep(&mut patch.raw, Part::Header)?;
    while let Some(start) = HEADERS.iter().find(|start| lines.starts_with(start)) {
        note_header(patch, start, &lines.text()[start.len()..]);
        lines.keep(&mut patch.raw, Part::Header)?;
    }
    if patch.raw.ends_with(b"GIT binary patch\n") {
        return skip_binary_data(lines);
    }
    if !lines.starts_with("--- ") {
        return Ok(());
    }
    let mut names = Sides::<BString>::default();
    // A merge can name the file once for each parent.
    while let Some(field) = lines.after("--- ") {
        names.old = names::name(field);
        lines.keep(&mut patch.raw, Part::Header)?;
    }
    names.new = names::name(lines.after("+++ ").ok_or_else(|| lines.error("a `+++` line should be here"))?);
    lines.keep(&mut patch.raw, Part::Header)?;
    // Only these lines tell a name's own last space from an editor's, by the tab that follows it.
    for side in Side::BOTH {
        if let Some(path) = patch.paths[side].as_mut().filter(|path| !path.ends_with(b" ")) {
            path.extend_from_slice(&names[side][names[side].trim_end_with(|c| c == ' ').len()..]);
        }
    }
    // A file that is still in conflict has no id yet.
    if is_merge && patch.old_id.is_some() && patch.new_id.is_none() {
        patch.relation = Some(Status::Conflicted);
    }
    if !lines.starts_with("@@") && !may_lack_hunks {
        return Err(lines.error("a hunk should start here"));
    }
    patch.lacks_lines = !lines.starts_with("@@");
    unified::read_hunks(lines, patch)
}

fn note_header(patch: &mut Patch, start: &str, rest: &[u8]) {
    let mode = |digits: &[u8]| u32::from_str_radix(&digits.to_str_lossy(), 8).ok();
    match start {
        "old mode " => patch.modes.old = mode(rest),
        "new mode " => patch.modes.new = mode(rest),
        "new file mode " => (patch.paths.old, patch.modes.new) = (None, mode(rest)),
        "deleted file mode " => (patch.paths.new, patch.modes.old) = (None, mode(rest)),
        "mode " => {
            let mut modes = rest.split(|byte| b",.".contains(byte)).map(mode);
            patch.modes = Sides { old: modes.next().flatten(), new: modes.next_back().flatten() };
        }
        "rename from " | "copy from " => {
            patch.paths.old = Some(names::name(rest));
            patch.relation = Some(if start == "copy from " { Status::Copied } else { Status::Renamed });
        }
        "rename to " | "copy to " => patch.paths.new = Some(names::name(rest)),
        "index " => {
            let (ids, digits) = rest.split_once_str(" ").unwrap_or((rest, b""));
            let id = |id: &[u8]| id.iter().any(|digit| *digit != b'0').then(|| id.to_str_lossy().into_owned());
            let mut ids = ids.split_str("..").map(id);
            patch.old_id = ids.next().flatten();
            patch.new_id = ids.next().flatten();
            if !digits.is_empty() {
                patch.modes = Sides::each(|_| mode(digits));
            }
        }
        "remerge " => patch.notes.push(rest.to_str_lossy().into()),
        "Binary files " | "GIT binary patch" => patch.binary = true,
        _ => {}
    }
}

/// The new content and then the old, each a line with its size, lines in base 85, and a blank line.
fn skip_binary_data(lines: &mut Lines<impl BufRead>) -> Result<()> {
    while lines.starts_with("literal ") || lines.starts_with("delta ") {
        lines.advance(Part::Header)?;
        while lines.text().len() % 5 == 1 && !lines.text().contains(&b' ') {
            lines.advance(Part::Header)?;
        }
        if lines.line == b"\n" {
            lines.advance(Part::Header)?;
        }
    }
    Ok(())
}

/// Whether the ids say that lines differ, as they do with no hunk after `git diff -D`.
fn has_other_content(patch: &Patch) -> bool {
    let content = |id: &Option<String>| {
        id.clone().filter(|id| !EMPTY_IDS.iter().any(|empty| empty.starts_with(id.as_str()) || id.starts_with(empty)))
    };
    content(&patch.old_id) != content(&patch.new_id)
}

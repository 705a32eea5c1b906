//! Reads one file of a diff in git's format.

use super::lines::{LineReader, Origin, Section};
use super::{Patch, names, unified};
use bstr::{BString, ByteSlice};
use docent_error::Result;
use docent_protocol::{FileFact, Side, Sides, Status};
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
pub struct GitPatches<R>(LineReader<R>);

impl<R: BufRead> GitPatches<R> {
    pub fn new(input: R) -> Result<Self> {
        LineReader::new(input, Origin::Git).map(GitPatches)
    }

    pub fn is_at_end(&self) -> bool {
        self.0.is_at_end()
    }

    pub fn next_patch(&mut self) -> Result<Option<Patch>> {
        // This skips the line that git prints for a file in conflict. The list of files already reports the conflict.
        while !self.is_at_end() && !is_start(self.0.text()) {
            self.0.advance(Section::Header)?;
        }
        if self.is_at_end() {
            return Ok(None);
        }
        let mut patch = Patch::default();
        read_file(&mut self.0, &mut patch)?;
        patch.shrink_to_fit();
        Ok(Some(patch))
    }
}

pub(super) fn is_start(line: &[u8]) -> bool {
    ["diff --git ", "diff --cc ", "diff --combined "].iter().any(|start| line.starts_with_str(start))
}

pub(super) fn is_header(line: &[u8]) -> bool {
    line.starts_with(b"--- ") || HEADERS.iter().any(|start| line.starts_with_str(start))
}

/// The current line must pass [`is_start`]. Anything already in `patch.raw` is taken to be Subversion's own header.
pub(super) fn read_file(lines: &mut LineReader<impl BufRead>, patch: &mut Patch) -> Result<()> {
    let first = lines.line.clone();
    read_headers_and_hunks(lines, patch)?;
    // Git prints a change of type as a removal and an addition under one header.
    if lines.line == first && patch.paths.new.is_none() {
        let old_path = patch.paths.old.clone();
        let old_mode = patch.modes.old;
        let old_id = patch.old_id.clone();
        read_headers_and_hunks(lines, patch)?;
        patch.paths.old = old_path;
        patch.modes.old = old_mode;
        patch.old_id = old_id;
    }
    if patch.hunks.is_empty() && !patch.binary && ids_differ(patch) {
        patch.lacks_lines = true;
    }
    Ok(())
}

fn read_headers_and_hunks(lines: &mut LineReader<impl BufRead>, patch: &mut Patch) -> Result<()> {
    let is_merge = !lines.starts_with("diff --git ");
    let may_lack_hunks = is_merge || patch.raw.starts_with(b"Index: ");
    let names = lines.text().splitn_str(3, " ").nth(2).unwrap_or_default();
    if is_merge {
        patch.paths = Sides::each(|_| Some(names::parse_name(names)));
        patch.notes.push(FileFact::FirstParentOfMerge);
    } else {
        patch.set_paths(names::parse_git_pair(names));
    }
    lines.append_to(&mut patch.raw, Section::Header)?;
    while let Some(start) = HEADERS.iter().find(|start| lines.starts_with(start)) {
        apply_header(patch, start, &lines.text()[start.len()..]);
        lines.append_to(&mut patch.raw, Section::Header)?;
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
        names.old = names::parse_name(field);
        lines.append_to(&mut patch.raw, Section::Header)?;
    }
    let Some(field) = lines.after("+++ ") else { return Err(lines.error("a `+++` line should be here")) };
    names.new = names::parse_name(field);
    lines.append_to(&mut patch.raw, Section::Header)?;
    // Trailing spaces were trimmed from the `diff --git` line, since an editor may have added them. On these two
    // lines git puts a tab after a name that really ends in spaces, so they can be restored from here.
    for side in Side::BOTH {
        if let Some(path) = &mut patch.paths[side]
            && !path.ends_with(b" ")
        {
            let trimmed_length = names[side].trim_end_with(|c| c == ' ').len();
            path.extend_from_slice(&names[side][trimmed_length..]);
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

fn apply_header(patch: &mut Patch, start: &str, rest: &[u8]) {
    let mode = |digits: &[u8]| u32::from_str_radix(&digits.to_str_lossy(), 8).ok();
    match start {
        "old mode " => patch.modes.old = mode(rest),
        "new mode " => patch.modes.new = mode(rest),
        "new file mode " => {
            patch.paths.old = None;
            patch.modes.new = mode(rest);
        }
        "deleted file mode " => {
            patch.paths.new = None;
            patch.modes.old = mode(rest);
        }
        // A merge has `mode PARENT,PARENT..RESULT`.
        "mode " => {
            let mut modes = rest.split(|byte| b",.".contains(byte)).map(mode);
            patch.modes = Sides { old: modes.next().flatten(), new: modes.next_back().flatten() };
        }
        "rename from " | "copy from " => {
            patch.paths.old = Some(names::parse_name(rest));
            patch.relation = Some(if start == "copy from " { Status::Copied } else { Status::Renamed });
        }
        "rename to " | "copy to " => patch.paths.new = Some(names::parse_name(rest)),
        "index " => {
            let (ids, digits) = rest.split_once_str(" ").unwrap_or((rest, b""));
            let mut ids = ids.split_str("..").map(parse_id);
            patch.old_id = ids.next().flatten();
            patch.new_id = ids.next().flatten();
            if !digits.is_empty() {
                patch.modes = Sides::each(|_| mode(digits));
            }
        }
        "remerge " => patch.notes.push(FileFact::Quoted(rest.to_str_lossy().into())),
        "Binary files " | "GIT binary patch" => patch.binary = true,
        _ => {}
    }
}

/// An id of all zeros means that the side has no object.
fn parse_id(id: &[u8]) -> Option<String> {
    if id.iter().all(|digit| *digit == b'0') { None } else { Some(id.to_str_lossy().into_owned()) }
}

/// Skips the new content and then the old. Each is a line with its size, lines in base 85, and a blank line.
fn skip_binary_data(lines: &mut LineReader<impl BufRead>) -> Result<()> {
    while lines.starts_with("literal ") || lines.starts_with("delta ") {
        lines.advance(Section::Header)?;
        // A line of data is one letter for its length, and then groups of five characters.
        while lines.text().len() % 5 == 1 && !lines.text().contains(&b' ') {
            lines.advance(Section::Header)?;
        }
        if lines.line == b"\n" {
            lines.advance(Section::Header)?;
        }
    }
    Ok(())
}

/// Whether the ids show that the content changed. After `git diff -D` they do, though there is no hunk.
/// An empty file counts as no file, because adding or deleting one has no hunk either.
fn ids_differ(patch: &Patch) -> bool {
    id_unless_empty(patch.old_id.as_deref()) != id_unless_empty(patch.new_id.as_deref())
}

fn id_unless_empty(id: Option<&str>) -> Option<&str> {
    let id = id?;
    let is_empty = EMPTY_IDS.iter().any(|empty| empty.starts_with(id) || id.starts_with(empty));
    if is_empty { None } else { Some(id) }
}

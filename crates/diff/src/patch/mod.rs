//! One file's differences, whether git printed them, the user gave them, or we worked them out.

mod classic;
mod combined;
mod compute;
mod document;
mod git;
mod lines;
mod margin;
mod message;
mod names;
mod stated;
#[cfg(test)]
mod tests;
mod unified;

pub(crate) use compute::group_into_hunks;
pub use compute::{changes_between, hunks_around, line_changes};
pub use document::read_document;
pub use git::GitPatches;
pub use lines::without_colours;

use bstr::{BString, ByteSlice};
use docent_error::{Error, ErrorKind, Result};
use docent_protocol::{Change, FileFact, Hunk, LineNumber, LineRange, Side, Sides, Status};
use std::ops::Range;

pub const MAX_PATCH_BYTES: u64 = 256 << 20;
/// [`Patch::reconstruct_side`] pads with an empty line for each line that a patch leaves out, so their number needs a
/// bound.
const MAX_LINE_NUMBER: LineNumber = LineNumber(50_000_000);

/// Git's mode for a symbolic link.
pub const LINK: u32 = 0o120000;
/// Git's mode for a submodule.
pub const SUBMODULE: u32 = 0o160000;

#[derive(Clone, Debug, Default)]
pub struct Patch {
    /// Unset on a side where the file does not exist.
    pub paths: Sides<Option<BString>>,
    pub modes: Sides<Option<u32>>,
    pub old_id: Option<String>,
    pub new_id: Option<String>,
    /// `Renamed`, `Copied` or `Conflicted`.
    pub relation: Option<Status>,
    pub binary: bool,
    pub hunks: Vec<Hunk>,
    pub changes: Vec<Change>,
    /// The patch says that the file has changed, but gives none of its lines.
    pub lacks_lines: bool,
    /// What the patch says about the file in words.
    pub notes: Vec<FileFact>,
    /// The text between this file and the next, such as the next commit's message.
    pub trail: String,
    /// The patch as text, without colours or added CRs. Empty if it was worked out from two texts.
    pub raw: Vec<u8>,
    /// Where each hunk is in `raw`, from its `@@` line on.
    pub bodies: Vec<Range<usize>>,
}

/// A line of a hunk.
pub struct PatchLine<'a> {
    /// Its number on each side that has it.
    pub numbers: Sides<Option<LineNumber>>,
    /// With its ending, if it has one.
    pub bytes: &'a [u8],
}

impl PatchLine<'_> {
    /// The side and number under which the line is shown. Context lines count as new.
    pub fn place(&self) -> (Side, LineNumber) {
        match self.numbers.new {
            Some(number) => (Side::New, number),
            None => (Side::Old, self.numbers.old.expect("a line is on at least one side")),
        }
    }

    pub fn is_changed(&self) -> bool {
        self.numbers.old.is_none() || self.numbers.new.is_none()
    }
}

impl Patch {
    pub fn path(&self) -> &[u8] {
        self.paths.new.as_ref().or(self.paths.old.as_ref()).map_or(b"", |path| path.as_slice())
    }

    pub fn status(&self) -> Status {
        match self.paths {
            Sides { old: None, .. } => Status::Added,
            Sides { new: None, .. } => Status::Deleted,
            _ => self.relation.unwrap_or(Status::Modified),
        }
    }

    /// Lines removed and added.
    pub fn counts(&self) -> Sides<u32> {
        Sides::each(|side| self.changes.iter().map(|change| change[side].len()).sum())
    }

    /// A hunk's `@@` line.
    pub fn header(&self, hunk: usize) -> String {
        if let Some(body) = self.bodies.get(hunk)
            && let Some(text) = self.raw.get(body.clone())
            && let Some(written) = text.lines().next()
        {
            return written.to_str_lossy().into();
        }
        let Hunk { lines, heading } = &self.hunks[hunk];
        let header = format_hunk_header(lines);
        if heading.is_empty() { header } else { header + " " + heading }
    }

    pub fn lines(&self) -> impl Iterator<Item = PatchLine<'_>> {
        self.hunks.iter().zip(&self.bodies).flat_map(|(hunk, body)| {
            let mut next = Sides::each(|side| hunk.lines[side].start);
            let mut lines = self.raw[body.clone()].lines_with_terminator().skip(1).peekable();
            std::iter::from_fn(move || {
                let (marker, mut bytes) = lines.next()?.split_first()?;
                if lines.next_if(|line| line.starts_with(b"\\")).is_some() {
                    bytes = bytes.strip_suffix(b"\n").unwrap_or(bytes);
                }
                let mut numbers = Sides::default();
                for side in Side::BOTH {
                    if *marker != sign(side.other()) {
                        numbers[side] = Some(next[side]);
                        next[side] += 1;
                    }
                }
                Some(PatchLine { numbers, bytes })
            })
        })
    }

    /// Builds the new side from the old one. The result is exactly the text that git compared, whatever filters
    /// ran and whatever has happened to the file since.
    pub fn apply(&self, old: &[u8]) -> Vec<u8> {
        let mut added = self.lines().filter(|line| line.numbers.old.is_none());
        let mut new = Vec::with_capacity(old.len());
        let mut rest = old;
        let mut next_line = LineNumber::FIRST;
        for change in &self.changes {
            let unchanged = take_lines(&mut rest, change.old.start.distance_below(next_line) as usize);
            new.extend_from_slice(unchanged);
            take_lines(&mut rest, change.old.len() as usize);
            next_line = change.old.end;
            for line in added.by_ref().take(change.new.len() as usize) {
                new.extend_from_slice(line.bytes);
            }
        }
        new.extend_from_slice(rest);
        new
    }

    /// Rebuilds one side from the patch alone. The lines that the patch leaves out are empty.
    pub fn reconstruct_side(&self, side: Side) -> Result<Vec<u8>> {
        if self.hunks.last().is_some_and(|hunk| hunk.lines[side].end > MAX_LINE_NUMBER) {
            return Err(Error::new(ErrorKind::TooLarge, "a hunk lies past line 50,000,000, so the file is not shown"));
        }
        let mut bytes = Vec::new();
        let mut next_line = LineNumber::FIRST;
        for line in self.lines() {
            let Some(number) = line.numbers[side] else { continue };
            bytes.resize(bytes.len() + number.distance_below(next_line) as usize, b'\n');
            bytes.extend_from_slice(line.bytes);
            next_line = number + 1;
        }
        Ok(bytes)
    }

    fn set_paths(&mut self, names: Sides<BString>) {
        let exists = Sides::each(|side| names[side] != "/dev/null");
        let names = names::strip_prefixes(names);
        // Subversion has no name for the top folder.
        let names = Sides::each(|side| if names[side].is_empty() { ".".into() } else { names[side].clone() });
        self.paths = Sides::each(|side| exists[side].then(|| names[side].clone()));
    }

    /// Merges in a second entry for the same file, such as Subversion's property changes. At least one of the two
    /// has no lines.
    fn merge_with(&mut self, mut other: Patch) {
        let notes = [std::mem::take(&mut self.notes), std::mem::take(&mut other.notes)].concat();
        if !other.lacks_lines {
            std::mem::swap(self, &mut other);
        }
        self.notes = notes;
        self.binary |= other.binary;
        self.relation = self.relation.or(other.relation);
        self.raw.append(&mut other.raw);
        // If neither has lines, either may be the one that says that the file was added or deleted.
        if self.hunks.is_empty()
            && let Some(side) = Side::BOTH.into_iter().find(|side| other.paths[*side].is_none())
        {
            self.paths[side.other()] = other.paths[side.other()].take();
            self.paths[side] = None;
        }
    }

    fn shrink_to_fit(&mut self) {
        self.raw.shrink_to_fit();
        self.hunks.shrink_to_fit();
        self.changes.shrink_to_fit();
        self.bodies.shrink_to_fit();
    }
}

/// Splits up to `count` lines off the start of `text`, and returns them.
fn take_lines<'a>(text: &mut &'a [u8], count: usize) -> &'a [u8] {
    if count == 0 {
        return &[];
    }
    let end = match memchr::memchr_iter(b'\n', text).nth(count - 1) {
        Some(newline) => newline + 1,
        None => text.len(),
    };
    let (taken, rest) = text.split_at(end);
    *text = rest;
    taken
}

fn sign(side: Side) -> u8 {
    if side == Side::Old { b'-' } else { b'+' }
}

fn format_hunk_header(lines: &Sides<LineRange>) -> String {
    let ranges = Sides::each(|side| match (lines[side].start, lines[side].len()) {
        (start, 0) => format!("{},0", start - 1),
        (start, 1) => start.to_string(),
        (start, count) => format!("{start},{count}"),
    });
    format!("@@ -{} +{} @@", ranges.old, ranges.new)
}

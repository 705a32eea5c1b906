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

pub use compute::{CONTEXT_LINES, changes_between, hunks_around, line_changes};
pub use document::read_document;
pub use git::GitPatches;
pub use lines::without_colours;

use bstr::{BString, ByteSlice};
use docent_error::{Error, ErrorKind, Result};
use docent_protocol::{Change, Hunk, Side, Sides, Status};
use std::ops::Range;

pub const MAX_PATCH_BYTES: u64 = 256 << 20;
/// The lines that a patch leaves out are stood in for by empty ones, so their number needs a bound.
const MAX_LINE_NUMBER: u32 = 50_000_000;

pub const LINK: u32 = 0o120000;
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
    /// It says that the file has changed, and gives none of its lines.
    pub lacks_lines: bool,
    /// What it says about the file in words.
    pub notes: Vec<String>,
    /// The text between it and the next file, such as the next commit's message.
    pub trail: String,
    /// The patch as text, without colours or added CRs. Empty if it was worked out from two texts.
    pub raw: Vec<u8>,
    /// Where each hunk is in `raw`, from its `@@` line on.
    pub bodies: Vec<Range<usize>>,
}

/// A line of a hunk.
pub struct PatchLine<'a> {
    /// Its number on each side that has it.
    pub numbers: Sides<Option<u32>>,
    /// With its ending, if it has one.
    pub bytes: &'a [u8],
}

impl PatchLine<'_> {
    /// Context lines count as new.
    pub fn place(&self) -> (Side, u32) {
        self.numbers.new.map_or((Side::Old, self.numbers.old.unwrap_or(0)), |line| (Side::New, line))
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
        Sides::each(|side| self.changes.iter().map(|change| change[side].len() as u32).sum())
    }

    /// A hunk's `@@` line.
    pub fn header(&self, hunk: usize) -> String {
        let Hunk { lines, heading } = &self.hunks[hunk];
        match self.bodies.get(hunk).and_then(|body| self.raw.get(body.clone())?.lines().next()) {
            Some(written) => written.to_str_lossy().into(),
            None => header(lines) + if heading.is_empty() { "" } else { " " } + heading,
        }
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
                let numbers = Sides::each(|side| {
                    (*marker != sign(side.other())).then(|| {
                        next[side] += 1;
                        next[side] - 1
                    })
                });
                Some(PatchLine { numbers, bytes })
            })
        })
    }

    /// The new side, from the old one. So the text that is shown is the very text that git compared,
    /// whatever filters ran and whatever has happened to the file since.
    pub fn apply(&self, old: &[u8]) -> Vec<u8> {
        let mut added = self.lines().filter(|line| line.numbers.old.is_none());
        let mut new = Vec::with_capacity(old.len());
        let (mut rest, mut next) = (old, 1);
        let mut advance = |to: u32| {
            let count = to.saturating_sub(std::mem::replace(&mut next, to)) as usize;
            let end = count
                .checked_sub(1)
                .map_or(0, |nth| memchr::memchr_iter(b'\n', rest).nth(nth).map_or(rest.len(), |at| at + 1));
            let passed;
            (passed, rest) = rest.split_at(end);
            passed
        };
        for change in &self.changes {
            new.extend_from_slice(advance(change.old.start));
            advance(change.old.end);
            added.by_ref().take(change.new.len()).for_each(|line| new.extend_from_slice(line.bytes));
        }
        new.extend_from_slice(rest);
        new
    }

    /// One side as far as the patch tells it, with the other lines empty.
    pub fn sketch(&self, side: Side) -> Result<Vec<u8>> {
        if self.hunks.last().is_some_and(|hunk| hunk.lines[side].end > MAX_LINE_NUMBER) {
            return Err(Error::new(ErrorKind::TooLarge, "a hunk lies past line 50,000,000, so the file is not shown"));
        }
        let (mut bytes, mut next) = (Vec::new(), 1);
        for (number, line) in self.lines().filter_map(|line| Some((line.numbers[side]?, line.bytes))) {
            bytes.resize(bytes.len() + number.saturating_sub(next) as usize, b'\n');
            bytes.extend_from_slice(line);
            next = number + 1;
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

    /// Takes in more about the same file. One of the two has no lines.
    fn absorb(&mut self, mut other: Patch) {
        let notes = [std::mem::take(&mut self.notes), std::mem::take(&mut other.notes)].concat();
        if !other.lacks_lines {
            std::mem::swap(self, &mut other);
        }
        self.notes = notes;
        self.binary |= other.binary;
        self.relation = self.relation.or(other.relation);
        self.raw.append(&mut other.raw);
        if let Some(side) = Side::BOTH.into_iter().find(|side| other.paths[*side].is_none() && self.hunks.is_empty()) {
            self.paths[side.other()] = other.paths[side.other()].take();
            self.paths[side] = None;
        }
    }

    fn shrink(&mut self) {
        self.raw.shrink_to_fit();
        self.hunks.shrink_to_fit();
        self.changes.shrink_to_fit();
        self.bodies.shrink_to_fit();
    }
}

fn sign(side: Side) -> u8 {
    if side == Side::Old { b'-' } else { b'+' }
}

fn header(lines: &Sides<Range<u32>>) -> String {
    let ranges = Sides::each(|side| match (lines[side].start, lines[side].len()) {
        (start, 0) => format!("{},0", start - 1),
        (start, 1) => start.to_string(),
        (start, count) => format!("{start},{count}"),
    });
    format!("@@ -{} +{} @@", ranges.old, ranges.new)
}

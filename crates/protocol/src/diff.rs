//! Files, and how their two sides differ.

use crate::{LineNumber, LineRange, Lines, Remark, TextId};
use serde::{Deserialize, Serialize};
use std::ops::{Index, IndexMut};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Side {
    Old,
    #[default]
    New,
}

impl Side {
    pub const BOTH: [Side; 2] = [Side::Old, Side::New];

    pub fn other(self) -> Side {
        if self == Side::Old { Side::New } else { Side::Old }
    }

    pub fn name(self) -> &'static str {
        if self == Side::Old { "old" } else { "new" }
    }
}

/// One value for each side.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Sides<T> {
    pub old: T,
    pub new: T,
}

impl<T> Sides<T> {
    pub fn each(mut make: impl FnMut(Side) -> T) -> Self {
        Sides { old: make(Side::Old), new: make(Side::New) }
    }
}

impl<T> Index<Side> for Sides<T> {
    type Output = T;
    fn index(&self, side: Side) -> &T {
        if side == Side::Old { &self.old } else { &self.new }
    }
}

impl<T> IndexMut<Side> for Sides<T> {
    fn index_mut(&mut self, side: Side) -> &mut T {
        if side == Side::Old { &mut self.old } else { &mut self.new }
    }
}

/// Old lines that new lines replace. An empty range starts at the line that follows it.
pub type Change = Sides<LineRange>;

/// Finds a line of `side` on the other side. For a changed line, `Err` has the start of what took
/// its place.
pub fn across(changes: &[Change], side: Side, line: LineNumber) -> Result<LineNumber, LineNumber> {
    let before = changes.partition_point(|change| change[side].start <= line);
    match before.checked_sub(1).map(|index| &changes[index]) {
        None => Ok(line),
        Some(change) if line < change[side].end => Err(change[side.other()].start),
        Some(change) => Ok(change[side.other()].end.saturating_add(line - change[side].end)),
    }
}

/// Changes that lie close together, with their context.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Hunk {
    pub lines: Sides<LineRange>,
    /// The enclosing function, as git guesses it.
    pub heading: String,
}

/// Lines on one side of a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Span {
    pub side: Side,
    pub lines: Lines,
}

impl Span {
    pub fn line(side: Side, line: LineNumber) -> Self {
        Span { side, lines: Lines::one(line) }
    }
}

/// Made from the path, so it holds through reloads and restarts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FileId(pub u64);

/// Made from the bytes, modes and names of both sides of a file, so it names just what the person had before them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ContentId(pub u64);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Added,
    Untracked,
    Deleted,
    Modified,
    Renamed,
    Copied,
    Conflicted,
    /// A file of a walk, or one that turned out to have been only touched.
    Unchanged,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileEntry {
    pub id: FileId,
    /// Grows whenever anything about the file changes.
    pub revision: u64,
    pub path: String,
    pub previous_path: Option<String>,
    pub status: Status,
    /// Lines removed and added, once known.
    pub counts: Option<Sides<u32>>,
    /// Unset until the file has been read, and if it cannot be.
    pub content: Option<ContentId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct TextInfo {
    pub id: TextId,
    pub lines: u32,
    pub lacks_last_newline: bool,
}

impl TextInfo {
    /// An empty text counts as having one line, so that there is always somewhere to point.
    pub fn last_line(self) -> LineNumber {
        LineNumber(self.lines.max(1))
    }
}

/// A block that was removed in one place and added in another.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Moved {
    pub span: Span,
    pub other_path: String,
    pub other_line: LineNumber,
}

/// All that is needed to lay a file out. The lines themselves come in blocks.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FileDiff {
    pub file: FileId,
    pub revision: u64,
    pub ignores_whitespace: bool,
    pub texts: Sides<Option<TextInfo>>,
    pub hunks: Vec<Hunk>,
    pub changes: Vec<Change>,
    pub moved: Vec<Moved>,
    pub remarks: Vec<Remark>,
    /// The text that a patch has between this file and the next, such as the next commit's message.
    pub trail: String,
    /// Unset if the file cannot be read.
    pub content: Option<ContentId>,
    /// A step's code is sent before git has compared it.
    pub comparing: bool,
    /// A patch has only its hunks, so nothing can be unfolded.
    pub partial: bool,
    pub generated: bool,
    pub line_endings_differ: bool,
    /// What changed since the new side that the viewer last had, so that it can keep its place.
    pub edits: Vec<Change>,
}

/// This is more lines than the largest file can have, and few enough that sums of line numbers fit in a `u32`.
pub const MAX_LINES: u32 = 1 << 28;

impl FileDiff {
    /// Whether its line numbers are in order, and within [`MAX_LINES`].
    pub fn is_sound(&self) -> bool {
        Side::BOTH.into_iter().all(|side| {
            self.texts[side].is_none_or(|text| text.lines < MAX_LINES)
                && are_in_order(self.changes.iter().map(|change| &change[side]))
                && are_in_order(self.hunks.iter().map(|hunk| &hunk.lines[side]))
        })
    }
}

/// Whether the ranges follow one another without overlapping, between line 1 and [`MAX_LINES`].
fn are_in_order<'a>(ranges: impl Iterator<Item = &'a LineRange>) -> bool {
    let mut previous_end = LineNumber::FIRST;
    for lines in ranges {
        if lines.start < previous_end || lines.end < lines.start {
            return false;
        }
        previous_end = lines.end;
    }
    previous_end <= LineNumber(MAX_LINES)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_are_found_across_changes() {
        let change = |old: std::ops::Range<u32>, new: std::ops::Range<u32>| Sides { old: old.into(), new: new.into() };
        let changes = [change(2..2, 2..4), change(4..6, 6..7)];
        let find = |side, line| across(&changes, side, LineNumber(line)).map(|line| line.0).map_err(|line| line.0);
        let found: Vec<_> = (1..=6).map(|line| find(Side::Old, line)).collect();
        assert_eq!(found, [Ok(1), Ok(4), Ok(5), Err(6), Err(6), Ok(7)]);
        assert_eq!(find(Side::New, 3), Err(2));
    }
}

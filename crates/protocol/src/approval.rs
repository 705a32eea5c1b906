//! What the person has approved in a file, and how a window asks to approve more.

use crate::{
    Change, ContentId, FileId, LineNumber, LineRange, Side, Sides, Span, WithdrawnHeader, count_lines, ranges_contain,
};
use serde::{Deserialize, Serialize};

/// How one file stands against the version of it that the person approved.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Approved {
    pub file: FileId,
    /// The line numbers count in this content, and in no other.
    pub content: ContentId,
    /// The removed and added lines that are approved.
    pub lines: Sides<Vec<LineRange>>,
    /// New lines that are as in the base, though the person approved their removal.
    pub restored: Vec<LineRange>,
    /// Lines that the person approved, and that neither side has.
    pub withdrawn: Vec<Withdrawn>,
    pub header: Option<WithdrawnHeader>,
    /// Nothing in the file is left to approve.
    pub whole: bool,
}

/// A run of approved lines that has since been taken out.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Withdrawn {
    /// Made from its place and its text.
    pub id: u64,
    /// The new line that it stood above.
    pub before: LineNumber,
    pub count: u32,
    /// Fewer than `count` if the file has very many.
    pub lines: Vec<String>,
    /// These lines conflicted with a new base, so whatever stands here now was resolved in a rebase.
    pub is_conflict: bool,
}

impl Approved {
    pub fn has(&self, side: Side, line: LineNumber) -> bool {
        ranges_contain(&self.lines[side], line)
    }

    pub fn count(&self) -> u32 {
        count_lines(&self.lines.old) + count_lines(&self.lines.new)
    }

    /// The unapproved lines that the diff from the base has no row for.
    pub fn count_beyond_diff(&self) -> u32 {
        count_lines(&self.restored) + self.withdrawn.iter().map(|withdrawn| withdrawn.count).sum::<u32>()
    }
}

/// The person approves what they are looking at, or takes that back.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Approve {
    pub file: FileId,
    /// The content that they saw. No other is approved by this.
    pub content: ContentId,
    /// Unset for the whole file.
    pub rows: Option<RowSelection>,
    pub approved: bool,
}

/// Some of the rows of one file. Each list of ranges is in order.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RowSelection {
    pub lines: Sides<Vec<LineRange>>,
    /// The ids of [`Withdrawn`] runs.
    pub withdrawn: Vec<u64>,
    /// The file's name and mode, and whether it exists at all.
    pub header: bool,
}

/// The part of a change that a step shows. Removed lines go with the lines that replaced them.
pub fn within_step(change: &Change, Span { side, lines }: Span) -> Option<Change> {
    let own = &change[side];
    let step = lines.range();
    if own.is_empty() {
        // The change has no line on the step's side, so it is shown if it lies within the step or at either edge.
        return (step.start..=step.end).contains(&own.start).then(|| change.clone());
    }
    let mut shown = change.clone();
    shown[side] = own.intersection(&step);
    if shown[side].is_empty() { None } else { Some(shown) }
}

//! What the person has approved in a file, and how a window asks to approve more.

use crate::{Change, ContentId, FileId, Side, Sides, Span};
use serde::{Deserialize, Serialize};
use std::ops::Range;

/// How one file stands against the version of it that the person approved.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Approved {
    pub file: FileId,
    /// The line numbers count in this content, and in no other.
    pub content: ContentId,
    /// The removed and added lines that are approved.
    pub lines: Sides<Vec<Range<u32>>>,
    /// New lines that are as in the base, though the person approved their removal.
    pub restored: Vec<Range<u32>>,
    /// Lines that the person approved, and that neither side has.
    pub withdrawn: Vec<Withdrawn>,
    /// Says how the approved version differs in something other than its lines.
    pub remark: Option<String>,
    /// Nothing in the file is left to approve.
    pub whole: bool,
}

/// A run of approved lines that has since been taken out.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Withdrawn {
    /// Made from its place and its text.
    pub id: u64,
    /// The new line that it stood above.
    pub before: u32,
    pub count: u32,
    /// Fewer than `count` if the file has very many.
    pub lines: Vec<String>,
    /// These lines conflicted with a new base, so whatever stands here now was resolved in a rebase.
    pub is_conflict: bool,
}

impl Approved {
    pub fn has(&self, side: Side, line: u32) -> bool {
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
    pub lines: Sides<Vec<Range<u32>>>,
    /// The ids of [`Withdrawn`] runs.
    pub withdrawn: Vec<u64>,
    /// The file's name and mode, and whether it exists at all.
    pub header: bool,
}

/// The part of a change that a step shows. Removed lines go with the lines that replaced them.
pub fn within_step(change: &Change, span: Span) -> Option<Change> {
    let changed = &change[span.side];
    let step = span.lines.range();
    if changed.is_empty() {
        // The change has no line on the step's side, so it is shown if it lies within the step or at either edge.
        return (step.start..=step.end).contains(&changed.start).then(|| change.clone());
    }
    let mut shown = change.clone();
    shown[span.side] = changed.start.max(step.start)..changed.end.min(step.end);
    (!shown[span.side].is_empty()).then_some(shown)
}

/// `ranges` must be in order.
pub fn ranges_contain(ranges: &[Range<u32>], line: u32) -> bool {
    ranges.get(ranges.partition_point(|range| range.end <= line)).is_some_and(|range| range.contains(&line))
}

pub fn count_lines(ranges: &[Range<u32>]) -> u32 {
    ranges.iter().fold(0, |sum, range| sum.saturating_add(range.len() as u32))
}

/// Puts ranges in order, joins those that touch, and drops the empty ones.
pub fn join_ranges(ranges: impl IntoIterator<Item = Range<u32>>) -> Vec<Range<u32>> {
    let mut sorted: Vec<_> = ranges.into_iter().filter(|range| !range.is_empty()).collect();
    sorted.sort_unstable_by_key(|range| range.start);
    let mut joined: Vec<Range<u32>> = Vec::new();
    for range in sorted {
        match joined.last_mut() {
            Some(last) if range.start <= last.end => last.end = last.end.max(range.end),
            _ => joined.push(range),
        }
    }
    joined
}

/// The parts of `range` that lie in none of `others`, which must be in order.
pub fn range_without(range: Range<u32>, others: &[Range<u32>]) -> Vec<Range<u32>> {
    let mut parts = Vec::new();
    let mut next = range.start;
    let first = others.partition_point(|other| other.end <= range.start);
    for other in others[first..].iter().take_while(|other| other.start < range.end) {
        parts.push(next..other.start);
        next = next.max(other.end);
    }
    parts.push(next..range.end);
    parts.retain(|part| !part.is_empty());
    parts
}

/// The lines of `ranges` that are in none of `others`. Both must be in order.
pub fn ranges_without(ranges: &[Range<u32>], others: &[Range<u32>]) -> Vec<Range<u32>> {
    ranges.iter().flat_map(|range| range_without(range.clone(), others)).collect()
}

#[test]
fn ranges_are_joined_and_subtracted() {
    assert_eq!(join_ranges([7..9, 1..3, 3..4, 5..5, 8..12]), [1..4, 7..12]);
    assert_eq!(ranges_without(&[1..10, 12..14], &[0..2, 4..5, 9..13]), [2..4, 5..9, 13..14]);
}

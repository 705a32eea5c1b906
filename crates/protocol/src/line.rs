//! Lines of a file, by number. A count of lines is a plain `u32`, so the two cannot be mixed up.

use serde::{Deserialize, Serialize};
use std::fmt;
use std::num::ParseIntError;
use std::ops::{Add, AddAssign, Range, Sub};
use std::str::FromStr;

/// A line of a file, counted from 1. Adding a count to it gives another, and two differ by a count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct LineNumber(pub u32);

/// The lines from `start` up to but not including `end`. An empty range starts at the line that follows it.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct LineRange {
    pub start: LineNumber,
    pub end: LineNumber,
}

/// At least one line, with both ends included, as people name them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Lines {
    pub first: LineNumber,
    pub last: LineNumber,
}

impl LineNumber {
    pub const FIRST: LineNumber = LineNumber(1);
    /// Past the end of any file.
    pub const MAX: LineNumber = LineNumber(u32::MAX);

    /// The line that has `index` lines before it.
    pub fn from_index(index: usize) -> Self {
        LineNumber(index as u32 + 1)
    }

    /// How many lines there are before it. For 0, which only bad input has, it is past the end of any list.
    pub fn index(self) -> usize {
        (self.0 as usize).wrapping_sub(1)
    }

    pub fn until(self, end: LineNumber) -> LineRange {
        LineRange { start: self, end }
    }

    pub fn saturating_add(self, count: u32) -> Self {
        LineNumber(self.0.saturating_add(count))
    }

    /// It stops at the first line.
    pub fn saturating_sub(self, count: u32) -> Self {
        LineNumber(self.0.saturating_sub(count).max(1))
    }

    /// How many lines `self` is below `other`, or 0 if it is not below.
    pub fn distance_below(self, other: LineNumber) -> u32 {
        self.0.saturating_sub(other.0)
    }
}

impl Add<u32> for LineNumber {
    type Output = LineNumber;
    fn add(self, count: u32) -> LineNumber {
        LineNumber(self.0 + count)
    }
}

impl AddAssign<u32> for LineNumber {
    fn add_assign(&mut self, count: u32) {
        self.0 += count;
    }
}

impl Sub<u32> for LineNumber {
    type Output = LineNumber;
    fn sub(self, count: u32) -> LineNumber {
        LineNumber(self.0 - count)
    }
}

impl Sub for LineNumber {
    type Output = u32;
    fn sub(self, earlier: LineNumber) -> u32 {
        self.0 - earlier.0
    }
}

impl FromStr for LineNumber {
    type Err = ParseIntError;
    fn from_str(text: &str) -> Result<Self, ParseIntError> {
        text.parse().map(LineNumber)
    }
}

impl fmt::Display for LineNumber {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl LineRange {
    /// Every line of a text that has so many.
    pub fn of_text(line_count: u32) -> Self {
        LineRange::counted(LineNumber::FIRST, line_count)
    }

    pub fn counted(start: LineNumber, count: u32) -> Self {
        start.until(start.saturating_add(count))
    }

    pub fn len(&self) -> u32 {
        self.end.distance_below(self.start)
    }

    pub fn is_empty(&self) -> bool {
        self.start >= self.end
    }

    pub fn contains_all(&self, lines: Lines) -> bool {
        self.contains(lines.first) && self.contains(lines.last)
    }

    pub fn contains(&self, line: LineNumber) -> bool {
        self.start <= line && line < self.end
    }

    /// The lines that both have. It may be empty.
    pub fn intersection(&self, other: &LineRange) -> LineRange {
        self.start.max(other.start).until(self.end.min(other.end))
    }

    /// For slicing a list of all of a text's lines.
    pub fn indexes(&self) -> Range<usize> {
        self.start.index()..self.end.index()
    }

    /// The range must not be empty.
    pub fn to_lines(&self) -> Lines {
        Lines { first: self.start, last: self.end - 1 }
    }
}

impl Default for LineRange {
    fn default() -> Self {
        LineRange::of_text(0)
    }
}

impl From<Range<u32>> for LineRange {
    fn from(numbers: Range<u32>) -> Self {
        LineNumber(numbers.start).until(LineNumber(numbers.end))
    }
}

impl Iterator for LineRange {
    type Item = LineNumber;

    fn next(&mut self) -> Option<LineNumber> {
        if self.is_empty() {
            return None;
        }
        self.start += 1;
        Some(self.start - 1)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.len() as usize, Some(self.len() as usize))
    }
}

impl DoubleEndedIterator for LineRange {
    fn next_back(&mut self) -> Option<LineNumber> {
        if self.is_empty() {
            return None;
        }
        self.end = self.end - 1;
        Some(self.end)
    }
}

impl fmt::Debug for LineRange {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}..{}", self.start, self.end)
    }
}

impl Lines {
    pub fn one(line: LineNumber) -> Self {
        Self::between(line, line)
    }

    pub fn between(a: LineNumber, b: LineNumber) -> Self {
        Self { first: a.min(b), last: a.max(b) }
    }

    pub fn contains(self, line: LineNumber) -> bool {
        self.range().contains(line)
    }

    pub fn range(self) -> LineRange {
        self.first.until(self.last.saturating_add(1))
    }
}

impl fmt::Display for Lines {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.first == self.last { write!(f, "{}", self.first) } else { write!(f, "{}-{}", self.first, self.last) }
    }
}

/// `ranges` must be in order.
pub fn ranges_contain(ranges: &[LineRange], line: LineNumber) -> bool {
    ranges.get(ranges.partition_point(|range| range.end <= line)).is_some_and(|range| range.contains(line))
}

pub fn count_lines(ranges: &[LineRange]) -> u32 {
    ranges.iter().fold(0, |sum, range| sum.saturating_add(range.len()))
}

/// Puts ranges in order, joins those that touch, and drops the empty ones.
pub fn join_ranges(ranges: impl IntoIterator<Item = LineRange>) -> Vec<LineRange> {
    let mut sorted: Vec<_> = ranges.into_iter().filter(|range| !range.is_empty()).collect();
    sorted.sort_unstable_by_key(|range| range.start);
    let mut joined: Vec<LineRange> = Vec::new();
    for range in sorted {
        match joined.last_mut() {
            Some(last) if range.start <= last.end => last.end = last.end.max(range.end),
            _ => joined.push(range),
        }
    }
    joined
}

/// The parts of `range` that lie in none of `others`, which must be in order.
pub fn range_without(range: LineRange, others: &[LineRange]) -> Vec<LineRange> {
    let mut parts = Vec::new();
    let mut next = range.start;
    let first = others.partition_point(|other| other.end <= range.start);
    for other in others[first..].iter().take_while(|other| other.start < range.end) {
        parts.push(next.until(other.start));
        next = next.max(other.end);
    }
    parts.push(next.until(range.end));
    parts.retain(|part| !part.is_empty());
    parts
}

/// The lines of `ranges` that are in none of `others`. Both must be in order.
pub fn ranges_without(ranges: &[LineRange], others: &[LineRange]) -> Vec<LineRange> {
    ranges.iter().flat_map(|range| range_without(range.clone(), others)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ranges<const N: usize>(numbers: [Range<u32>; N]) -> [LineRange; N] {
        numbers.map(LineRange::from)
    }

    #[test]
    fn ranges_are_joined_and_subtracted() {
        assert_eq!(join_ranges(ranges([7..9, 1..3, 3..4, 5..5, 8..12])), ranges([1..4, 7..12]));
        let left = ranges_without(&ranges([1..10, 12..14]), &ranges([0..2, 4..5, 9..13]));
        assert_eq!(left, ranges([2..4, 5..9, 13..14]));
    }

    #[test]
    fn a_range_is_gone_through_from_either_end() {
        let range = LineRange::counted(LineNumber(3), 2);
        assert_eq!(range.clone().collect::<Vec<_>>(), [LineNumber(3), LineNumber(4)]);
        assert_eq!(range.clone().rev().collect::<Vec<_>>(), [LineNumber(4), LineNumber(3)]);
        assert_eq!(range.indexes(), 2..4);
    }
}

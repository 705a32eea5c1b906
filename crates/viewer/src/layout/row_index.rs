//! A row of a section, by number. A count of rows is a plain `u32`.

use std::ops::{Add, Sub};

/// A row of one section, counted from 0. It is not a line of the file, nor a row of the screen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct RowIndex(u32);

impl RowIndex {
    pub const TOP: RowIndex = RowIndex(0);

    pub fn rows_above(self) -> u32 {
        self.0
    }

    /// It stops at the top.
    pub fn saturating_sub(self, rows: u32) -> RowIndex {
        RowIndex(self.0.saturating_sub(rows))
    }

    /// How many rows `self` is below `other`, or 0 if it is not below.
    pub fn distance_below(self, other: RowIndex) -> u32 {
        self.0.saturating_sub(other.0)
    }

    /// The rows from this one up to but not including `end`.
    pub fn until(self, end: RowIndex) -> impl DoubleEndedIterator<Item = RowIndex> {
        (self.0..end.0).map(RowIndex)
    }
}

impl Add<u32> for RowIndex {
    type Output = RowIndex;
    fn add(self, rows: u32) -> RowIndex {
        RowIndex(self.0 + rows)
    }
}

impl Sub for RowIndex {
    type Output = u32;
    fn sub(self, above: RowIndex) -> u32 {
        self.0 - above.0
    }
}

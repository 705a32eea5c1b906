//! Finds rows that have only moved, so that the terminal can move them itself. On a slow link that saves most of a
//! frame's bytes.

use crate::frame::Frame;
use std::ops::Range;

/// With fewer, writing the rows again costs about as little.
const MIN_ROWS_SAVED: usize = 4;

pub struct Scroll {
    pub rows: Range<usize>,
    /// Positive if the content has moved up.
    pub distance: isize,
}

/// A hash of each row. The left quarter is left out, since the tree of files stays where it is.
pub fn row_hashes(frame: &Frame) -> Vec<u64> {
    (0..frame.rows()).map(|row| frame.hash_of_row(row, frame.columns() / 4)).collect()
}

/// The scroll that puts the most changed rows right. A wrong guess costs bytes and nothing else, since the frames are
/// still compared afterwards.
pub fn find(old: &[u64], new: &[u64]) -> Option<Scroll> {
    let farthest = new.len() as isize - 1;
    let saved_by = |distance: isize| {
        let is_saved = move |row: &usize| {
            let source = row.checked_add_signed(distance).and_then(|source| old.get(source));
            new[*row] != old[*row] && source == Some(&new[*row])
        };
        (0..new.len()).filter(is_saved)
    };
    let distance = (-farthest..=farthest).max_by_key(|distance| saved_by(*distance).count())?;
    let saved: Vec<_> = saved_by(distance).collect();
    if saved.len() < MIN_ROWS_SAVED {
        return None;
    }
    let (first, end) = (saved[0], saved[saved.len() - 1] + 1);
    let extra = distance.unsigned_abs();
    Some(Scroll { rows: if distance > 0 { first..end + extra } else { first - extra..end }, distance })
}

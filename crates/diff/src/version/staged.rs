//! Works out whether a staged file consists of whole hunks of what was approved.

use super::{diff_lines, slice};
use crate::patch::group_into_hunks;
use docent_protocol::{Change, LineNumber, Sides};
use std::collections::BTreeMap;

/// How the search reached an offset in the staged file at the end of a hunk.
#[derive(Clone, Copy)]
struct Step {
    /// The offset at which the hunk before it ended.
    previous_offset: usize,
    is_applied: bool,
}

/// If `staged` is `base` plus some whole hunks of the diff to `approved`, returns the hunks that it leaves out, last
/// first.
pub fn omitted_hunks(base: &[&[u8]], approved: &[&[u8]], staged: &[&[u8]]) -> Option<Vec<Change>> {
    let changes = diff_lines(base, approved);
    let hunks: Vec<Change> = group_into_hunks(&changes)
        .map(|group| Sides::each(|side| group[0][side].start.until(group[group.len() - 1][side].end)))
        .collect();
    let end_of_match =
        |offset: usize, lines: &[&[u8]]| staged[offset..].starts_with(lines).then_some(offset + lines.len());

    // Among repeated lines both forms of a hunk may match, so every offset at which it can end is kept. The first
    // entry stands for the start of the file.
    let mut reached = vec![BTreeMap::from([(0, Step { previous_offset: 0, is_applied: true })])];
    let mut next_line = LineNumber::FIRST;
    for hunk in &hunks {
        let unchanged = slice(base, &next_line.until(hunk.old.start));
        let mut ends = BTreeMap::new();
        for &previous_offset in reached[reached.len() - 1].keys() {
            let Some(start) = end_of_match(previous_offset, unchanged) else { continue };
            for (lines, is_applied) in [(slice(base, &hunk.old), false), (slice(approved, &hunk.new), true)] {
                if let Some(end) = end_of_match(start, lines) {
                    ends.insert(end, Step { previous_offset, is_applied });
                }
            }
        }
        reached.push(ends);
        next_line = hunk.old.end;
    }

    // Walk back from an offset after which the rest of the file matches too.
    let tail = &base[next_line.index()..];
    let mut offset = *reached[hunks.len()].keys().find(|offset| end_of_match(**offset, tail) == Some(staged.len()))?;
    let mut omitted = Vec::new();
    for (hunk, ends) in hunks.into_iter().zip(&reached[1..]).rev() {
        let step = ends[&offset];
        if !step.is_applied {
            omitted.push(hunk);
        }
        offset = step.previous_offset;
    }
    Some(omitted)
}

/// Whether `now` has each of these hunks of `approved`, untouched.
pub fn still_has(approved: &[&[u8]], now: &[&[u8]], hunks: &[Change]) -> bool {
    let edits = diff_lines(approved, now);
    hunks.iter().all(|hunk| {
        let first = edits.partition_point(|edit| edit.old.end < hunk.new.start);
        edits.get(first).is_none_or(|edit| edit.old.start > hunk.new.end)
    })
}

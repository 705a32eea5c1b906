//! Whether a staged file is a whole part of what was approved.

use super::{diff_lines, slice};
use crate::patch::CONTEXT_LINES;
use docent_protocol::{Change, Sides};
use std::collections::BTreeMap;

/// If `staged` is `base` plus some whole hunks of the diff to `approved`, the hunks that it leaves out.
pub fn omitted_hunks(base: &[&[u8]], approved: &[&[u8]], staged: &[&[u8]]) -> Option<Vec<Change>> {
    let changes = diff_lines(base, approved);
    let groups = changes.chunk_by(|a, b| b.old.start - a.old.end <= 2 * CONTEXT_LINES);
    let hunks: Vec<Change> =
        groups.map(|group| Sides::each(|side| group[0][side].start..group[group.len() - 1][side].end)).collect();
    let after = |offset: usize, lines: &[&[u8]]| staged[offset..].starts_with(lines).then_some(offset + lines.len());

    // For each hunk, the offsets in `staged` at which it can end. Each has the offset at which the
    // hunk before it ended, and whether this hunk was applied.
    let mut reached = vec![BTreeMap::from([(0, (0, true))])];
    let mut next_line = 1;
    for hunk in &hunks {
        let mut ends = BTreeMap::new();
        for previous in reached[reached.len() - 1].keys() {
            let Some(start) = after(*previous, slice(base, &(next_line..hunk.old.start))) else { continue };
            for (lines, is_applied) in [(slice(base, &hunk.old), false), (slice(approved, &hunk.new), true)] {
                ends.extend(after(start, lines).map(|end| (end, (*previous, is_applied))));
            }
        }
        reached.push(ends);
        next_line = hunk.old.end;
    }
    let tail = &base[next_line as usize - 1..];
    let mut offset = *reached[hunks.len()].keys().find(|offset| after(**offset, tail) == Some(staged.len()))?;
    let mut omitted = Vec::new();
    for (hunk, ends) in hunks.into_iter().zip(&reached[1..]).rev() {
        let (previous, is_applied) = ends[&offset];
        if !is_applied {
            omitted.push(hunk);
        }
        offset = previous;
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

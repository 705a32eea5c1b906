//! Reads a hunk of a merge's diff, which has a column for each parent, as a change from the first parent.

use super::Patch;
use super::lines::{LineReader, Section};
use super::unified::{HunkHeader, add_hunk, word_diff_error};
use bstr::ByteSlice;
use docent_error::Result;
use docent_protocol::{FileFact, Sides};
use std::io::BufRead;

pub(super) fn read_hunk(lines: &mut LineReader<impl BufRead>, header: HunkHeader, patch: &mut Patch) -> Result<()> {
    let parents = header.old.len();
    let mut old_remaining: Vec<_> = header.old.iter().map(|range| range.len() as usize).collect();
    let mut new_remaining = header.new.len();
    let mut body = Vec::new();
    // Lines that the merge removed and the first parent never had. They have no place in a two-sided diff.
    let mut removed_from_others = Vec::new();
    let mut has_marks = false;
    lines.advance(Section::Hunk)?;
    loop {
        // Editors strip the spaces from a blank context line.
        if lines.line == b"\n" && new_remaining > 0 {
            lines.line = format!("{}\n", " ".repeat(parents)).into();
        }
        let Some((marks, text)) = lines.line.split_at_checked(parents) else { break };
        let is_removed = marks.contains(&b'-');
        let is_in_parent = |parent: usize| marks[parent] == if is_removed { b'-' } else { b' ' };
        let has_room = (is_removed || new_remaining > 0)
            && (0..parents).all(|parent| old_remaining[parent] > 0 || !is_in_parent(parent));
        if !has_room || !marks.iter().all(|mark| b" +-".contains(mark)) {
            break;
        }
        for parent in (0..parents).filter(|parent| is_in_parent(*parent)) {
            old_remaining[parent] -= 1;
        }
        if !is_removed {
            new_remaining -= 1;
        }
        has_marks |= marks.iter().any(|mark| *mark != b' ');
        if is_removed && !is_in_parent(0) {
            removed_from_others.extend_from_slice(text);
        } else {
            body.push(marks[0]);
            body.extend_from_slice(text);
        }
        lines.advance(Section::Hunk)?;
    }
    if new_remaining > 0 {
        return Err(lines.miscount_error());
    }
    if !has_marks {
        return Err(word_diff_error(lines));
    }
    if !removed_from_others.is_empty() {
        let lines = removed_from_others.to_str_lossy().trim_end().into();
        patch.notes.push(FileFact::OmittedByMerge { from: header.new.start, lines });
    }
    // Git counts the removed lines just above a hunk, and does not print them.
    let old = (header.old[0].start + old_remaining[0] as u32).until(header.old[0].end);
    let ranges = Sides { old, new: header.new };
    if body.is_empty() {
        return Ok(());
    }
    // In an ordinary `@@` line, an empty range names the line before it.
    let start = Sides::each(|side| ranges[side].start.0 - u32::from(ranges[side].is_empty()));
    add_hunk(patch, start, &header.heading, &body)
}

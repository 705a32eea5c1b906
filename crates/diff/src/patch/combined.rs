//! Reads a hunk of a merge's diff, which has a column for each parent, as a change from the first parent.

use super::Patch;
use super::lines::{Lines, Part};
use super::unified::{Header, add_hunk, no_changed_line};
use bstr::ByteSlice;
use docent_error::Result;
use docent_protocol::Sides;
use std::io::BufRead;

pub(super) fn read_hunk(lines: &mut Lines<impl BufRead>, header: Header, patch: &mut Patch) -> Result<()> {
    let parents = header.old.len();
    let mut left: Vec<_> = header.old.iter().map(ExactSizeIterator::len).collect();
    let mut new_left = header.new.len();
    let (mut body, mut others, mut has_marks) = (Vec::new(), Vec::new(), false);
    lines.advance(Part::Hunk)?;
    loop {
        if lines.line == b"\n" && new_left > 0 {
            lines.line = format!("{}\n", " ".repeat(parents)).into();
        }
        let Some((marks, text)) = lines.line.split_at_checked(parents) else { break };
        let is_removed = marks.contains(&b'-');
        let is_in_parent = |parent: usize| marks[parent] == if is_removed { b'-' } else { b' ' };
        let has_room =
            (is_removed || new_left > 0) && (0..parents).all(|parent| left[parent] > 0 || !is_in_parent(parent));
        if !has_room || !marks.iter().all(|mark| b" +-".contains(mark)) {
            break;
        }
        for parent in (0..parents).filter(|parent| is_in_parent(*parent)) {
            left[parent] -= 1;
        }
        new_left -= usize::from(!is_removed);
        has_marks |= marks.iter().any(|mark| *mark != b' ');
        if is_removed && !is_in_parent(0) {
            others.extend_from_slice(text);
        } else {
            body.push(marks[0]);
            body.extend_from_slice(text);
        }
        lines.advance(Part::Hunk)?;
    }
    if new_left > 0 {
        return Err(lines.miscounted());
    }
    if !has_marks {
        return Err(no_changed_line(lines));
    }
    if !others.is_empty() {
        let lines = others.to_str_lossy();
        let start = header.new.start;
        patch.notes.push(format!(
            "From line {start} on, the merge leaves out these of another parent's:\n{}",
            lines.trim_end()
        ));
    }
    // Git counts the removed lines just above a hunk, and does not print them.
    let old = header.old[0].start + left[0] as u32..header.old[0].end;
    let start = Sides { old, new: header.new };
    let start = Sides::each(|side| start[side].start - u32::from(start[side].is_empty()));
    if body.is_empty() { Ok(()) } else { add_hunk(patch, start, &header.heading, &body) }
}

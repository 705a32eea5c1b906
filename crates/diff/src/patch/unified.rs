//! Reads the hunks of a unified diff.

use super::lines::{Lines, Part};
use super::{Patch, combined};
use bstr::ByteSlice;
use docent_error::{Error, Result};
use docent_protocol::{Change, Hunk, Side, Sides};
use std::io::BufRead;
use std::ops::Range;

const WORD_DIFF_HINT: &str = "If it is a word diff, make it again without --word-diff or --color-words.";
const MISCOUNT_HINT: &str = "It may have been edited, or made with an option that marks lines in another way, such as --word-diff or `diff -T`.";

/// A hunk's `@@` line.
pub(super) struct Header {
    /// One range for each parent, of which there are several in a merge's diff.
    pub old: Vec<Range<u32>>,
    pub new: Range<u32>,
    pub heading: String,
}

pub(super) fn read_hunks(lines: &mut Lines<impl BufRead>, patch: &mut Patch) -> Result<()> {
    while lines.starts_with("@@") {
        lines.hunk_start = lines.number;
        let header = Header::parse(lines.text());
        let header = header.ok_or_else(|| lines.error("this hunk header has no valid line numbers"))?;
        if lines.starts_with("@@ -?,? ") {
            patch.notes.push("The file was rewritten, and the patch leaves out its old lines.".into());
        }
        if header.old.len() == 1 {
            read_hunk(lines, header, patch)?;
        } else {
            combined::read_hunk(lines, header, patch)?;
        }
        let mut uncounted = Vec::new();
        while lines.starts_with(" ") {
            lines.keep(&mut uncounted, Part::Hunk)?;
        }
        lines.tidy(Part::Header);
        if !lines.starts_with("@@") {
            patch.trail = uncounted.to_str_lossy().into();
        } else if !uncounted.is_empty() {
            patch.notes.push(format!("Unchanged lines that no hunk counts:\n{}", uncounted.to_str_lossy().trim_end()));
        }
    }
    Ok(())
}

/// Adds a hunk that was read in another format. `start` has the numbers that its `@@` line would have.
pub(super) fn add_hunk(patch: &mut Patch, start: Sides<u32>, heading: &str, body: &[u8]) -> Result<()> {
    let count =
        |other_sign: u8| ByteSlice::lines(body).filter(|line| line[0] != other_sign && line[0] != b'\\').count();
    let header = format!("@@ -{},{} +{},{} @@ {heading}", start.old, count(b'+'), start.new, count(b'-'));
    let text = [header.trim_end().as_bytes(), b"\n", body].concat();
    let header = Header::parse(header.as_bytes()).ok_or_else(|| Error::invalid("a hunk has no valid line numbers"))?;
    read_hunk(&mut Lines::new(text.as_slice(), false)?, header, patch)
}

fn read_hunk(
    lines: &mut Lines<impl BufRead>,
    Header { mut old, new, heading }: Header,
    patch: &mut Patch,
) -> Result<()> {
    let mut ranges = Sides { old: old.remove(0), new };
    if let Some(last) = patch.hunks.last() {
        for side in Side::BOTH {
            let earliest = last.lines[side].end;
            if ranges[side].start < earliest && ranges[side].is_empty() {
                ranges[side] = earliest..earliest;
            } else if ranges[side].start < earliest {
                return Err(lines.error("this hunk overlaps the one before it"));
            }
        }
    }
    let (start, earlier_changes) = (patch.raw.len(), patch.changes.len());
    lines.keep(&mut patch.raw, Part::Hunk)?;
    let mut next = Sides::each(|side| ranges[side].start);
    let mut open: Option<Change> = None;
    loop {
        let left = Sides::each(|side| ranges[side].end - next[side]);
        if left == Sides::default() {
            break;
        }
        // Editors strip a blank context line's space, and drop such lines at the end.
        let may_be_dropped = lines.is_forgiving && left.old == left.new && left.old <= 3;
        if lines.line == b"\n" || (lines.is_at_end() && may_be_dropped) {
            lines.line = b" \n".into();
        }
        let on = match lines.line.first() {
            Some(b' ') if left.old > 0 && left.new > 0 => Sides { old: true, new: true },
            Some(b'-' | b'+') if lines.lacks_colour() => return Err(no_changed_line(lines)),
            Some(b'-') if left.old > 0 => Sides { old: true, new: false },
            Some(b'+') if left.new > 0 => Sides { old: false, new: true },
            None => return Err(lines.miscounted()),
            Some(_) => return Err(lines.miscounted().hint(MISCOUNT_HINT)),
        };
        if on.old && on.new {
            patch.changes.extend(open.take());
        } else {
            let side = if on.old { Side::Old } else { Side::New };
            open.get_or_insert_with(|| Sides::each(|side| next[side]..next[side]))[side].end += 1;
        }
        next = Sides::each(|side| next[side] + u32::from(on[side]));
        lines.keep(&mut patch.raw, Part::Hunk)?;
        if lines.starts_with("\\") {
            lines.keep(&mut patch.raw, Part::Hunk)?;
        }
    }
    patch.changes.extend(open);
    // In a word diff, indented lines pass for unchanged ones. Its porcelain form ends each line with `~`.
    if lines.is_forgiving && (patch.changes.len() == earlier_changes || lines.text() == b"~") {
        return Err(no_changed_line(lines));
    }
    patch.bodies.push(start..patch.raw.len());
    patch.hunks.push(Hunk { lines: ranges, heading });
    Ok(())
}

pub(super) fn no_changed_line(lines: &Lines<impl BufRead>) -> Error {
    let cause = format!("line {}: this hunk does not mark its changes by whole lines", lines.hunk_start);
    Error::invalid(cause).hint(WORD_DIFF_HINT)
}

impl Header {
    pub fn parse(line: &[u8]) -> Option<Self> {
        let fence = line.iter().take_while(|byte| **byte == b'@').count();
        let (ranges, heading) = line[fence..].split_once_str(&line[..fence])?;
        let ranges: Vec<_> = ranges.to_str().ok()?.split_whitespace().collect();
        let range = |text: &str, sign| {
            // `git diff -B -D` prints question marks for a side that it leaves out.
            let text = Some(text.strip_prefix(sign)?).filter(|text| *text != "?,?").unwrap_or("0,0");
            let (start, count) = text.split_once(',').unwrap_or((text, "1"));
            let (start, count) = (start.parse::<u32>().ok()?, count.parse::<u32>().ok()?);
            // An empty range names the line before it, except in a merge's diff.
            let start = if fence > 2 { start.max(1) } else { start.checked_add(u32::from(count == 0))? };
            Some(start..start.checked_add(count).filter(|end| start > 0 && *end < u32::MAX / 2)?)
        };
        let (new, old) = ranges.split_last().filter(|_| fence >= 2 && ranges.len() == fence)?;
        Some(Header {
            old: old.iter().map(|text| range(text, '-')).collect::<Option<_>>()?,
            new: range(new, '+')?,
            heading: heading.trim().to_str_lossy().into(),
        })
    }
}

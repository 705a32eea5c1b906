//! Reads the hunks of a unified diff.

use super::lines::{LineReader, Origin, Section};
use super::{Patch, combined};
use bstr::ByteSlice;
use docent_error::{Error, Result};
use docent_protocol::{Change, FileFact, Hunk, LineRange, Side, Sides};
use std::io::BufRead;

const WORD_DIFF_HINT: &str = "If it is a word diff, make it again without --word-diff or --color-words.";
const MISCOUNT_HINT: &str = "It may have been edited, or made with an option that marks lines in another way, such as --word-diff or `diff -T`.";

/// A hunk's `@@` line.
pub(super) struct HunkHeader {
    /// One range for each parent, of which there are several in a merge's diff.
    pub old: Vec<LineRange>,
    pub new: LineRange,
    pub heading: String,
}

pub(super) fn read_hunks(lines: &mut LineReader<impl BufRead>, patch: &mut Patch) -> Result<()> {
    while lines.starts_with("@@") {
        lines.hunk_start = lines.number;
        let Some(header) = HunkHeader::parse(lines.text()) else {
            return Err(lines.error("this hunk header has no valid line numbers"));
        };
        if lines.starts_with("@@ -?,? ") {
            patch.notes.push(FileFact::OldLinesOmitted);
        }
        if header.old.len() == 1 {
            read_hunk(lines, header, patch)?;
        } else {
            combined::read_hunk(lines, header, patch)?;
        }
        // Lines that start with a space are surplus context if another hunk follows, and otherwise text.
        let mut uncounted = Vec::new();
        while lines.starts_with(" ") {
            lines.append_to(&mut uncounted, Section::Hunk)?;
        }
        lines.normalize(Section::Header);
        if !lines.starts_with("@@") {
            patch.trail = uncounted.to_str_lossy().into();
        } else if !uncounted.is_empty() {
            patch.notes.push(FileFact::UncountedLines(uncounted.to_str_lossy().trim_end().into()));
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
    let header =
        HunkHeader::parse(header.as_bytes()).ok_or_else(|| Error::invalid("a hunk has no valid line numbers"))?;
    read_hunk(&mut LineReader::new(text.as_slice(), Origin::Git)?, header, patch)
}

fn read_hunk(lines: &mut LineReader<impl BufRead>, header: HunkHeader, patch: &mut Patch) -> Result<()> {
    let mut ranges = Sides { old: header.old[0].clone(), new: header.new };
    if let Some(last) = patch.hunks.last() {
        for side in Side::BOTH {
            let earliest = last.lines[side].end;
            if ranges[side].start < earliest && ranges[side].is_empty() {
                ranges[side] = earliest.until(earliest);
            } else if ranges[side].start < earliest {
                return Err(lines.error("this hunk overlaps the one before it"));
            }
        }
    }
    let start = patch.raw.len();
    let earlier_changes = patch.changes.len();
    lines.append_to(&mut patch.raw, Section::Hunk)?;
    let mut next = Sides::each(|side| ranges[side].start);
    let mut open_change: Option<Change> = None;
    loop {
        let remaining = Sides::each(|side| ranges[side].end - next[side]);
        if remaining == Sides::default() {
            break;
        }
        // Editors strip a blank context line's space, and drop such lines at the end.
        let may_be_dropped = lines.origin == Origin::User && remaining.old == remaining.new && remaining.old <= 3;
        if lines.line == b"\n" || (lines.is_at_end() && may_be_dropped) {
            lines.line = b" \n".into();
        }
        let changed_side = match lines.line.first() {
            Some(b' ') if remaining.old > 0 && remaining.new > 0 => None,
            Some(b'-' | b'+') if lines.lacks_colour() => return Err(word_diff_error(lines)),
            Some(b'-') if remaining.old > 0 => Some(Side::Old),
            Some(b'+') if remaining.new > 0 => Some(Side::New),
            None => return Err(lines.miscount_error()),
            Some(_) => return Err(lines.miscount_error().hint(MISCOUNT_HINT)),
        };
        if let Some(side) = changed_side {
            let change = open_change.get_or_insert(Sides::each(|side| LineRange::counted(next[side], 0)));
            change[side].end += 1;
            next[side] += 1;
        } else {
            if let Some(change) = open_change.take() {
                patch.changes.push(change);
            }
            next.old += 1;
            next.new += 1;
        }
        lines.append_to(&mut patch.raw, Section::Hunk)?;
        if lines.starts_with("\\") {
            lines.append_to(&mut patch.raw, Section::Hunk)?;
        }
    }
    if let Some(change) = open_change {
        patch.changes.push(change);
    }
    // In a word diff, indented lines pass for unchanged ones. Its porcelain form ends each line with `~`.
    if lines.origin == Origin::User && (patch.changes.len() == earlier_changes || lines.text() == b"~") {
        return Err(word_diff_error(lines));
    }
    patch.bodies.push(start..patch.raw.len());
    patch.hunks.push(Hunk { lines: ranges, heading: header.heading });
    Ok(())
}

pub(super) fn word_diff_error(lines: &LineReader<impl BufRead>) -> Error {
    let cause = format!("line {}: this hunk does not mark its changes by whole lines", lines.hunk_start);
    Error::invalid(cause).hint(WORD_DIFF_HINT)
}

impl HunkHeader {
    pub fn parse(line: &[u8]) -> Option<Self> {
        // There is one `@`, and one range, for each parent and for the result.
        let fence = line.iter().take_while(|byte| **byte == b'@').count();
        let (ranges, heading) = line[fence..].split_once_str(&line[..fence])?;
        let ranges: Vec<_> = ranges.to_str().ok()?.split_whitespace().collect();
        if fence < 2 || ranges.len() != fence {
            return None;
        }
        let (new, old) = ranges.split_last()?;
        let parents = old.len();
        Some(HunkHeader {
            old: old.iter().map(|text| parse_range(text.strip_prefix('-')?, parents)).collect::<Option<_>>()?,
            new: parse_range(new.strip_prefix('+')?, parents)?,
            heading: heading.trim().to_str_lossy().into(),
        })
    }
}

/// Parses `START,COUNT` or `START` in the header of a hunk that has this many parents.
fn parse_range(text: &str, parents: usize) -> Option<LineRange> {
    // `git diff -B -D` prints question marks for a side that it leaves out.
    let text = if text == "?,?" { "0,0" } else { text };
    let (start, count) = text.split_once(',').unwrap_or((text, "1"));
    let mut start: u32 = start.parse().ok()?;
    let count: u32 = count.parse().ok()?;
    // An empty range names the line before it, except in a merge's diff.
    if parents > 1 {
        start = start.max(1);
    } else if count == 0 {
        start = start.checked_add(1)?;
    }
    let end = start.checked_add(count)?;
    // The bound leaves room to add two line numbers without overflow.
    if start == 0 || end >= u32::MAX / 2 {
        return None;
    }
    Some((start..end).into())
}

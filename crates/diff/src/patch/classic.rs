//! Reads the hunks of diff's older formats: the normal one, and the context one of `diff -c`.

use super::Patch;
use super::lines::{LineReader, Section};
use super::unified::add_hunk;
use bstr::ByteSlice;
use docent_error::Result;
use docent_protocol::{Side, Sides};

pub(super) const CONTEXT_HUNK_START: &str = "***************";

type Input<'a> = LineReader<&'a [u8]>;

/// `3` or `3,5`. A single number names one line or, on a side with no lines, the line before the change.
#[derive(Clone, Copy)]
struct StatedRange {
    first: u32,
    count: usize,
}

/// One line of a hunk, as a unified diff would have it, with any remark about a missing newline.
type Row = Vec<u8>;

/// Whether a line is a command of the normal format, such as `3,5c3`.
pub(super) fn is_normal_command(line: &[u8]) -> bool {
    parse_normal_command(line).is_some()
}

pub(super) fn read_normal_hunks(lines: &mut Input, patch: &mut Patch) -> Result<()> {
    while let Some((ranges, command)) = parse_normal_command(lines.text()) {
        lines.hunk_start = lines.number;
        lines.advance(Section::Hunk)?;
        let counts = Sides {
            old: if command == b'a' { 0 } else { ranges.old.count },
            new: if command == b'd' { 0 } else { ranges.new.count },
        };
        let old = read_rows(lines, b"<", Side::Old, counts.old)?;
        if command == b'c' && lines.text() == b"---" {
            lines.advance(Section::Hunk)?;
        }
        let new = read_rows(lines, b">", Side::New, counts.new)?;
        if (old.len(), new.len()) != (counts.old, counts.new) || lines.starts_with("<") || lines.starts_with(">") {
            return Err(lines.miscount_error());
        }
        add_hunk(patch, Sides::each(|side| ranges[side].first), "", &[old.concat(), new.concat()].concat())?;
        lines.normalize(Section::Header);
    }
    Ok(())
}

pub(super) fn read_context_hunks(lines: &mut Input, patch: &mut Patch) -> Result<()> {
    while let Some(heading) = lines.after(CONTEXT_HUNK_START) {
        let heading = heading.trim().to_str_lossy().into_owned();
        lines.hunk_start = lines.number;
        lines.advance(Section::Hunk)?;
        let (old_range, old) = read_context_side(lines, Side::Old)?;
        let (new_range, new) = read_context_side(lines, Side::New)?;
        // diff omits a side that has no changed line. Its rows are then the other side's unchanged ones.
        let unchanged = |rows: &[Row]| rows.iter().filter(|row| is_unchanged(row)).cloned().collect::<Vec<_>>();
        let rows = Sides {
            old: if old.is_empty() { unchanged(&new) } else { old.clone() },
            new: if new.is_empty() { unchanged(&old) } else { new },
        };
        let ranges = Sides { old: old_range, new: new_range };
        let is_whole = |side: Side| rows[side].len().max(1) == ranges[side].count;
        if !is_whole(Side::Old) || !is_whole(Side::New) || unchanged(&rows.old).len() != unchanged(&rows.new).len() {
            return Err(lines.miscount_error());
        }
        add_hunk(patch, Sides::each(|side| ranges[side].first), &heading, &interleave(rows))?;
        lines.normalize(Section::Header);
    }
    Ok(())
}

fn read_context_side(lines: &mut Input, side: Side) -> Result<(StatedRange, Vec<Row>)> {
    let (header_start, header_end) = match side {
        Side::Old => ("*** ", " ****"),
        Side::New => ("--- ", " ----"),
    };
    let marks = [b' ', super::sign(side), b'!'];
    let range = lines.after(header_start).and_then(|rest| rest.trim_end().strip_suffix(header_end.as_bytes()));
    let Some(range) = range.and_then(parse_line_range) else { return Err(lines.miscount_error()) };
    lines.advance(Section::Hunk)?;
    let mut rows = read_rows(lines, &marks, side, range.count)?;
    // If only blank lines were read, the side was omitted and they are the text after the hunk.
    if rows.iter().all(|row| row == b" \n") {
        rows.clear();
    }
    Ok((range, rows))
}

/// Reads up to `count` lines that start with one of `marks` and a space.
fn read_rows(lines: &mut Input, marks: &[u8], side: Side, count: usize) -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    while rows.len() < count {
        let (mark, text) = match lines.line.as_slice() {
            [b'\n'] => (b' ', &b"\n"[..]),
            [b'\t', text @ ..] => (b' ', text),
            [mark, b'\n'] => (*mark, &b"\n"[..]),
            [mark, b' ' | b'\t', text @ ..] => (*mark, text),
            _ => break,
        };
        if !marks.contains(&mark) {
            break;
        }
        let sign = if mark == b' ' { b' ' } else { super::sign(side) };
        let mut row = [&[sign], text].concat();
        lines.advance(Section::Hunk)?;
        if lines.starts_with("\\") {
            lines.append_to(&mut row, Section::Hunk)?;
        }
        rows.push(row);
    }
    Ok(rows)
}

fn is_unchanged(row: &Row) -> bool {
    row[0] == b' '
}

/// Joins the two sides into the body of a unified hunk. Both must have the same unchanged lines.
fn interleave(rows: Sides<Vec<Row>>) -> Vec<u8> {
    let mut body = Vec::new();
    let mut old_groups = rows.old.split_inclusive(is_unchanged);
    let mut new_groups = rows.new.split_inclusive(is_unchanged);
    loop {
        let old = old_groups.next().unwrap_or_default();
        let new = new_groups.next().unwrap_or_default();
        if old.is_empty() && new.is_empty() {
            return body;
        }
        body.extend(old.iter().filter(|row| !is_unchanged(row)).chain(new).flatten());
    }
}

/// The two ranges of a command such as `3,5c3`, and its letter.
fn parse_normal_command(line: &[u8]) -> Option<(Sides<StatedRange>, u8)> {
    if !line.first()?.is_ascii_digit() {
        return None;
    }
    let at = line.find_byteset(b"acd")?;
    Some((Sides { old: parse_line_range(&line[..at])?, new: parse_line_range(&line[at + 1..])? }, line[at]))
}

fn parse_line_range(text: &[u8]) -> Option<StatedRange> {
    let text = text.to_str().ok()?;
    let (first, last) = text.split_once(',').unwrap_or((text, text));
    let first: u32 = first.parse().ok()?;
    let last: u32 = last.parse().ok()?;
    Some(StatedRange { first, count: last.checked_sub(first)? as usize + 1 })
}

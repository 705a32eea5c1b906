//! Reads unified diffs, one file at a time.

use super::{Patch, header, names};
use crate::error::{Context, Error, Result};
use bstr::{BString, ByteSlice};
use docent_protocol::{Change, Hunk, Side, Sides, Status};
use std::io::BufRead;
use std::ops::Range;

/// What stands between patches is shown, up to this much.
const MAX_LEAD_BYTES: usize = 64 << 10;

pub struct Parser<R> {
    input: R,
    /// The line to be read next, with its ending. Empty at the end.
    line: Vec<u8>,
    number: usize,
    /// Whether to undo what terminals, editors and mail do to a patch.
    forgiving: bool,
    coloured: bool,
    crlf: bool,
}

impl<R: BufRead> Parser<R> {
    /// For what git has just printed.
    pub fn exact(input: R) -> Self {
        Parser { input, line: Vec::new(), number: 0, forgiving: false, coloured: false, crlf: false }
    }

    /// For what a person saved.
    pub fn forgiving(input: R) -> Self {
        Parser { forgiving: true, ..Self::exact(input) }
    }

    pub fn is_at_end(&self) -> bool {
        self.line.is_empty()
    }

    /// Whether no line follows the one that it stopped at.
    pub fn is_near_end(&mut self) -> bool {
        self.input.fill_buf().is_ok_and(<[u8]>::is_empty)
    }

    pub fn next_patch(&mut self) -> Result<Option<Patch>> {
        if self.number == 0 {
            self.advance(false)?;
        }
        let mut lead = Vec::new();
        while !self.is_at_end() {
            let mut patch = Patch::default();
            if self.file(&mut patch)? {
                patch.lead = lead.trim().to_str_lossy().into();
                patch.raw.shrink_to_fit();
                patch.hunks.shrink_to_fit();
                patch.changes.shrink_to_fit();
                patch.bodies.shrink_to_fit();
                return Ok(Some(patch));
            }
            // What looked like the start of a header was only text.
            if patch.raw.is_empty() {
                self.keep(&mut patch.raw, false)?;
            }
            let is_noise = [&b"diff "[..], b"Index: ", b"=====", b"* Unmerged path"]
                .iter()
                .any(|start| patch.raw.starts_with(start));
            if !is_noise && lead.len() < MAX_LEAD_BYTES {
                lead.append(&mut patch.raw);
            }
        }
        Ok(None)
    }

    /// Reads a file's patch if one starts here.
    fn file(&mut self, patch: &mut Patch) -> Result<bool> {
        if self.line.starts_with(b"@@ -") && parse_ranges(self.text()).is_some() {
            return Err(self
                .error("this hunk has no `---` and `+++` lines, or the one before it is longer than its header says"));
        }
        if let Some((old, new)) = self
            .text()
            .strip_prefix(b"Binary files ")
            .and_then(|rest| rest.strip_suffix(b" differ")?.split_once_str(" and "))
        {
            set_paths(patch, Sides { old: old.into(), new: new.into() });
            patch.binary = true;
            return self.keep(&mut patch.raw, false).map(|()| true);
        }
        let first = self.line.clone();
        let mut found = false;
        // Git prints a change of type as a removal and an addition under one header.
        while !found || (self.line == first && patch.paths.new.is_none()) {
            let removed = found.then(|| (patch.paths.old.clone(), patch.modes.old, patch.old_id.clone()));
            let from_git = self.git_header(patch)?;
            if !self.names_and_hunks(patch, from_git)? && !from_git {
                return Ok(found);
            }
            if let Some(old) = removed {
                (patch.paths.old, patch.modes.old, patch.old_id) = old;
            }
            found = true;
        }
        Ok(true)
    }

    fn git_header(&mut self, patch: &mut Patch) -> Result<bool> {
        if let Some(rest) = self.text().strip_prefix(b"diff --git ") {
            set_paths(patch, names::pair(rest));
        } else if let Some(rest) =
            self.text().strip_prefix(b"diff --cc ").or(self.text().strip_prefix(b"diff --combined "))
        {
            patch.paths = Sides::each(|_| Some(names::name(rest)));
        } else {
            return Ok(false);
        }
        loop {
            self.keep(&mut patch.raw, false)?;
            let after = |start: &str| self.text().strip_prefix(start.as_bytes());
            let mode = |digits: &[u8]| u32::from_str_radix(&digits.to_str_lossy(), 8).ok();
            if let Some(rest) = after("old mode ") {
                patch.modes.old = mode(rest);
            } else if let Some(rest) = after("new mode ") {
                patch.modes.new = mode(rest);
            } else if let Some(rest) = after("new file mode ") {
                (patch.paths.old, patch.modes.new) = (None, mode(rest));
            } else if let Some(rest) = after("deleted file mode ") {
                (patch.paths.new, patch.modes.old) = (None, mode(rest));
            } else if let Some(rest) = after("rename from ").or(after("copy from ")) {
                patch.paths.old = Some(names::name(rest));
                patch.relation = Some(if after("copy").is_some() { Status::Copied } else { Status::Renamed });
            } else if let Some(rest) = after("rename to ").or(after("copy to ")) {
                patch.paths.new = Some(names::name(rest));
            } else if let Some(rest) = after("index ") {
                let id = |id: &[u8]| id.iter().any(|digit| *digit != b'0').then(|| id.to_str_lossy().into_owned());
                let mut ids = rest.fields().take(1).flat_map(|ids| ids.split_str("..")).map(id);
                let Sides { old, new } = Sides::each(|_| ids.next().flatten());
                drop(ids);
                (patch.old_id, patch.new_id) = (old, new);
                if let Some((_, digits)) = rest.split_once_str(" ") {
                    patch.modes = Sides::each(|_| mode(digits));
                }
            } else if after("Binary files ").is_some() {
                patch.binary = true;
            } else if after("GIT binary patch").is_some() {
                patch.binary = true;
                while !self.is_at_end()
                    && ![&b"diff "[..], b"--\n", b"From ", b"commit "].iter().any(|start| self.line.starts_with(start))
                {
                    self.advance(false)?;
                }
                return Ok(true);
            } else if ["similarity index ", "dissimilarity index ", "mode "].iter().all(|start| after(start).is_none())
            {
                return Ok(true);
            }
        }
    }

    fn names_and_hunks(&mut self, patch: &mut Patch, from_git: bool) -> Result<bool> {
        let mut names = Sides::<BString>::default();
        for (side, start) in [(Side::Old, b"--- "), (Side::New, b"+++ ")] {
            match self.text().strip_prefix(start) {
                Some(rest) => names[side] = names::name(rest),
                None if from_git && side == Side::New => return Err(self.error("a `+++` line should be here")),
                None => return Ok(false),
            }
            self.keep(&mut patch.raw, false)?;
        }
        if !from_git {
            set_paths(patch, names);
        }
        if !self.line.starts_with(b"@@") {
            return Err(self.error("a hunk should start here"));
        }
        while self.line.starts_with(b"@@") {
            self.hunk(patch)?;
        }
        Ok(true)
    }

    fn hunk(&mut self, patch: &mut Patch) -> Result<()> {
        let (mut lines, parents, heading) =
            parse_ranges(self.text()).ok_or_else(|| self.error("this hunk header has no valid line numbers"))?;
        if let Some(last) = patch.hunks.last() {
            for side in Side::BOTH {
                if lines[side].is_empty() && lines[side].start < last.lines[side].end {
                    lines[side] = last.lines[side].end..last.lines[side].end;
                } else if lines[side].start < last.lines[side].end {
                    return Err(self.error("this hunk overlaps the one before it"));
                }
            }
        }
        let (start, header_line) = (patch.raw.len(), self.number);
        if parents > 1 {
            self.line = format!("{}\n", header(&lines)).into_bytes();
        }
        self.keep(&mut patch.raw, true)?;
        let mut next = Sides::each(|side| lines[side].start);
        let mut open: Option<Change> = None;
        let mut after_line = false;
        loop {
            if std::mem::take(&mut after_line) && self.line.starts_with(b"\\") {
                self.keep(&mut patch.raw, true)?;
            }
            let left = Sides::each(|side| lines[side].end - next[side]);
            if left == Sides::default() {
                break;
            }
            if self.text().is_empty() {
                // Editors strip a blank context line's space, and drop such lines at the end.
                if self.is_at_end() && !(self.forgiving && left.old == left.new && left.old <= 3) {
                    return Err(Error::invalid(format!(
                        "the patch ends inside the hunk that starts on line {header_line}"
                    )));
                }
                self.line =
                    [&b" ".repeat(parents)[..], if self.line.is_empty() { &b"\n"[..] } else { &self.line }].concat();
            }
            // A merge's diff has a column for each parent. Keep the first parent's view of it.
            let markers =
                self.line.get(..parents).filter(|markers| markers.iter().all(|marker| b" +-".contains(marker)));
            let on = markers.map(|markers| Sides {
                old: markers[0] == b'-' || (markers[0] == b' ' && !markers.contains(&b'-')),
                new: !markers.contains(&b'-'),
            });
            let Some(on) = on.filter(|on| Side::BOTH.iter().all(|side| !on[*side] || left[*side] > 0)) else {
                return Err(self.error(&format!(
                    "the hunk that starts on line {header_line} does not have the lines that its header counts"
                )));
            };
            if on == Sides::default() {
                self.advance(true)?;
                continue;
            }
            self.line.drain(1..parents);
            if on.old && on.new {
                patch.changes.extend(open.take());
            } else {
                let side = if on.old { Side::Old } else { Side::New };
                open.get_or_insert_with(|| Sides::each(|side| next[side]..next[side]))[side].end += 1;
            }
            next = Sides::each(|side| next[side] + on[side] as u32);
            self.keep(&mut patch.raw, true)?;
            after_line = true;
        }
        patch.changes.extend(open);
        patch.bodies.push(start..patch.raw.len());
        patch.hunks.push(Hunk { lines, heading });
        self.after_hunk(header_line, parents)
    }

    /// Refuses changed lines that the header did not count, since they would go unseen.
    fn after_hunk(&mut self, header_line: usize, parents: usize) -> Result<()> {
        while self.line.starts_with(b" ") {
            self.advance(true)?;
        }
        self.tidy(false);
        let is_marker = matches!(self.text(), b"--" | b"---") || self.line.starts_with(b"--- ");
        if parents == 1 && !is_marker && matches!(self.line.first(), Some(b'+' | b'-')) {
            return Err(self
                .error(&format!("the hunk that starts on line {header_line} has more lines than its header counts")));
        }
        Ok(())
    }

    fn text(&self) -> &[u8] {
        self.line.strip_suffix(b"\n").unwrap_or(&self.line)
    }

    fn keep(&mut self, raw: &mut Vec<u8>, in_hunk: bool) -> Result<()> {
        raw.extend_from_slice(&self.line);
        self.advance(in_hunk)
    }

    fn advance(&mut self, in_hunk: bool) -> Result<()> {
        self.line.clear();
        self.number += 1;
        if self.input.read_until(b'\n', &mut self.line).context("cannot read the patch")? > 0
            && !self.line.ends_with(b"\n")
        {
            self.line.push(b'\n');
        }
        if self.forgiving && !in_hunk {
            (self.coloured, self.crlf) = (false, false);
        }
        self.tidy(in_hunk);
        Ok(())
    }

    /// Colours and CRs inside a hunk are the file's own, unless the headers have them too.
    fn tidy(&mut self, in_hunk: bool) {
        if self.forgiving && !in_hunk {
            self.coloured |= self.line.starts_with(b"\x1b[");
            self.crlf |= self.line.ends_with(b"\r\n");
        }
        if self.coloured {
            self.line = without_colours(&self.line);
        }
        if self.crlf && self.line.ends_with(b"\r\n") {
            self.line.remove(self.line.len() - 2);
        }
        // Git puts a tab after a name that really ends in a space.
        if self.forgiving && !in_hunk && self.line.ends_with(b" \n") {
            self.line = [self.text().trim_end_with(|c| c == ' '), b"\n"].concat();
        }
    }

    fn error(&self, cause: &str) -> Error {
        Error::invalid(format!("line {}: {cause}", self.number))
    }
}

fn set_paths(patch: &mut Patch, names: Sides<BString>) {
    let exists = Sides::each(|side| names[side] != "/dev/null");
    let names = names::strip_prefixes(names);
    patch.paths = Sides::each(|side| exists[side].then(|| names[side].clone()));
}

/// The first parent's and the result's lines, the number of parents, and the heading.
fn parse_ranges(line: &[u8]) -> Option<(Sides<Range<u32>>, usize, String)> {
    let fence = line.iter().take_while(|byte| **byte == b'@').count();
    let (ranges, heading) = line[fence..].split_once_str(&line[..fence])?;
    let ranges: Vec<_> = ranges.to_str().ok()?.split_whitespace().collect();
    let range = |text: &str, sign| {
        let text = text.strip_prefix(sign)?;
        let (start, count) = text.split_once(',').unwrap_or((text, "1"));
        let (start, count) = (start.parse::<u32>().ok()?, count.parse::<u32>().ok()?);
        let start = start.checked_add((count == 0) as u32).filter(|start| *start > 0)?;
        Some(start..start.checked_add(count).filter(|end| *end < u32::MAX / 2)?)
    };
    let lines = Sides { old: range(ranges.first()?, '-')?, new: range(ranges.last()?, '+')? };
    (fence >= 2 && ranges.len() == fence).then(|| (lines, fence - 1, heading.trim().to_str_lossy().into()))
}

pub fn without_colours(line: &[u8]) -> Vec<u8> {
    let mut parts = line.split_str("\x1b[");
    let mut plain = parts.next().unwrap_or_default().to_vec();
    for part in parts {
        let digits = part.iter().take_while(|byte| byte.is_ascii_digit() || **byte == b';').count();
        match part.get(digits) {
            Some(b'm') => plain.extend_from_slice(&part[digits + 1..]),
            _ => plain.extend_from_slice(&[b"\x1b[", part].concat()),
        }
    }
    plain
}

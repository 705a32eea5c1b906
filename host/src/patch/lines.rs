//! Steps through a patch line by line, and undoes what terminals, editors and mail do to one.

use crate::error::{Context, Error, Result};
use bstr::ByteSlice;
use std::io::BufRead;

pub(super) struct Lines<R> {
    input: R,
    /// The current line, with its ending. Empty at the end.
    pub line: Vec<u8>,
    pub number: usize,
    /// The number of the line on which the last hunk began.
    pub hunk_start: usize,
    /// Set for what a person saved, and unset for what git has just printed.
    pub is_forgiving: bool,
    is_coloured: bool,
    is_crlf: bool,
}

/// Colours, CRs and trailing spaces inside a hunk are the file's own, unless the headers have them too.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Part {
    Header,
    Hunk,
}

impl<R: BufRead> Lines<R> {
    pub fn new(input: R, is_forgiving: bool) -> Result<Self> {
        let mut lines = Lines {
            input,
            line: Vec::new(),
            number: 0,
            hunk_start: 0,
            is_forgiving,
            is_coloured: false,
            is_crlf: false,
        };
        lines.advance(Part::Header)?;
        Ok(lines)
    }

    pub fn is_at_end(&self) -> bool {
        self.line.is_empty()
    }

    /// The current line, without its ending.
    pub fn text(&self) -> &[u8] {
        self.line.strip_suffix(b"\n").unwrap_or(&self.line)
    }

    pub fn after(&self, start: &str) -> Option<&[u8]> {
        self.text().strip_prefix(start.as_bytes())
    }

    pub fn starts_with(&self, start: &str) -> bool {
        self.line.starts_with(start.as_bytes())
    }

    /// Adds the current line to `kept`, and goes on to one that is expected to be of `next`.
    pub fn keep(&mut self, kept: &mut Vec<u8>, next: Part) -> Result<()> {
        kept.extend_from_slice(&self.line);
        self.advance(next)
    }

    pub fn advance(&mut self, next: Part) -> Result<()> {
        self.line.clear();
        self.number += 1;
        if self.input.read_until(b'\n', &mut self.line).context("cannot read the patch")? > 0
            && !self.line.ends_with(b"\n")
        {
            self.line.push(b'\n');
        }
        if next == Part::Header {
            self.is_coloured = false;
            self.is_crlf = false;
        }
        self.tidy(next);
        Ok(())
    }

    /// Call it again when a line turns out to lie past the end of a hunk.
    pub fn tidy(&mut self, part: Part) {
        let is_header = self.is_forgiving && part == Part::Header;
        if is_header {
            // A hunk's heading is a line of the file.
            self.is_coloured |= self.line.contains_str("\x1b[") && !self.starts_with("@@");
            self.is_crlf |= self.line.ends_with(b"\r\n");
        }
        if self.is_coloured {
            self.line = without_colours(&self.line);
        }
        if self.is_crlf && self.line.ends_with(b"\r\n") {
            self.line.remove(self.line.len() - 2);
        }
        // Git puts a tab after a name that really ends in a space.
        if is_header && self.line.ends_with(b" \n") {
            self.line = [self.text().trim_end_with(|c| c == ' '), b"\n"].concat();
        }
    }

    pub fn error(&self, cause: &str) -> Error {
        Error::invalid(format!("line {}: {cause}", self.number))
    }

    pub fn miscounted(&self) -> Error {
        let start = self.hunk_start;
        if self.is_at_end() {
            return Error::invalid(format!("the patch ends inside the hunk that starts on line {start}"));
        }
        self.error(&format!("the hunk that starts on line {start} does not have the lines that its header counts"))
    }
}

impl<'a> Lines<&'a [u8]> {
    /// The lines after the current one, as they were written, but without blank space at their ends.
    pub fn following(&self) -> impl Iterator<Item = &'a [u8]> + use<'a> {
        ByteSlice::lines(self.input).map(|line| line.trim_ascii_end())
    }

    /// The line that is `count` after the current one, as it would read in a header.
    pub fn peek(&self, count: usize) -> Vec<u8> {
        match count.checked_sub(1) {
            None => self.text().into(),
            Some(nth) => without_colours(self.following().nth(nth).unwrap_or_default()),
        }
    }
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

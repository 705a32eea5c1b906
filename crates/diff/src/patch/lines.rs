//! Steps through a patch line by line, and undoes what terminals, editors and mail do to one.

use bstr::ByteSlice;
use docent_error::{Context, Error, Result};
use std::io::BufRead;

const GIT_RESET: &str = "\x1b[m";

pub(super) struct Lines<R> {
    input: R,
    /// The current line, with its ending. Empty at the end.
    pub line: Vec<u8>,
    pub number: usize,
    /// The number of the line on which the last hunk began.
    pub hunk_start: usize,
    /// Set for what a person saved, and unset for what git has just printed.
    pub is_forgiving: bool,
    colouring: Option<Colouring>,
    /// The current line began with a colour.
    starts_coloured: bool,
    is_crlf: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Colouring {
    Git,
    Other,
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
            colouring: None,
            starts_coloured: false,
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
            self.colouring = None;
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
            if self.line.contains_str("\x1b[") && !self.starts_with("@@") {
                self.colouring =
                    Some(if self.line.contains_str(GIT_RESET) { Colouring::Git } else { Colouring::Other });
            }
            self.is_crlf |= self.line.ends_with(b"\r\n");
        }
        self.starts_coloured = self.starts_with("\x1b[");
        match (self.colouring, part) {
            (Some(Colouring::Git), Part::Hunk) => self.line = without_gits_colours(&self.line),
            (Some(_), _) => self.line = without_colours(&self.line),
            (None, _) => {}
        }
        if self.is_crlf && self.line.ends_with(b"\r\n") {
            self.line.remove(self.line.len() - 2);
        }
        // Git puts a tab after a name that really ends in a space.
        if is_header && self.line.ends_with(b" \n") {
            self.line = [self.text().trim_end_with(|c| c == ' '), b"\n"].concat();
        }
    }

    /// In a coloured diff every changed line is coloured from its start. In a word diff, `-` and `+` are the file's own.
    pub fn lacks_colour(&self) -> bool {
        self.colouring == Some(Colouring::Git) && !self.starts_coloured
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

/// Git colours a line in pieces, each of which starts with a colour, after any indentation, and ends with its
/// reset. A colour anywhere else is in the file.
fn without_gits_colours(line: &[u8]) -> Vec<u8> {
    let mut plain = Vec::with_capacity(line.len());
    for piece in line.split_str(GIT_RESET) {
        let (indentation, rest) = piece.split_at(piece.find_not_byteset(" \t").unwrap_or(piece.len()));
        plain.extend_from_slice(indentation);
        plain.extend_from_slice(&rest[colour_length(rest)..]);
    }
    plain
}

/// The length of the colour that `text` starts with, or 0.
pub(super) fn colour_length(text: &[u8]) -> usize {
    let Some(rest) = text.strip_prefix(b"\x1b[") else { return 0 };
    rest.find_not_byteset("0123456789;").filter(|end| rest[*end] == b'm').map_or(0, |end| end + 3)
}

pub fn without_colours(line: &[u8]) -> Vec<u8> {
    let (mut plain, mut rest) = (Vec::with_capacity(line.len()), line);
    while let Some(at) = rest.find_byte(0x1b) {
        let length = colour_length(&rest[at..]);
        plain.extend_from_slice(&rest[..at + usize::from(length == 0)]);
        rest = &rest[at + length.max(1)..];
    }
    plain.extend_from_slice(rest);
    plain
}

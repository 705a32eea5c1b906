//! Steps through a patch line by line, and undoes what terminals, editors and mail do to one.

use bstr::ByteSlice;
use docent_error::{Context, Error, Result};
use std::io::BufRead;

const GIT_RESET: &str = "\x1b[m";

pub(super) struct LineReader<R> {
    input: R,
    /// The current line, with its ending. Empty at the end.
    pub line: Vec<u8>,
    pub number: usize,
    /// The number of the line on which the last hunk began.
    pub hunk_start: usize,
    pub origin: Origin,
    /// How the latest header was coloured, if it was. Its hunks are taken to be coloured in the same way.
    colouring: Option<Colouring>,
    /// Whether the current line began with a colour code.
    starts_coloured: bool,
    /// Whether the latest header ended in CRLF, so that a CR on each line of its hunks is not the file's own.
    is_crlf: bool,
}

/// Where a patch came from, which decides how much damage is repaired.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Origin {
    /// Git has just printed it, or we have written it as git would. Every byte is as intended.
    Git,
    /// The user supplied it, so it may have been through a terminal, an editor or mail.
    User,
}

#[derive(Clone, Copy, PartialEq)]
enum Colouring {
    Git,
    Other,
}

/// Colours, CRs and trailing spaces inside a hunk are the file's own, unless the headers have them too.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Section {
    Header,
    Hunk,
}

impl<R: BufRead> LineReader<R> {
    pub fn new(input: R, origin: Origin) -> Result<Self> {
        let mut lines = LineReader {
            input,
            line: Vec::new(),
            number: 0,
            hunk_start: 0,
            origin,
            colouring: None,
            starts_coloured: false,
            is_crlf: false,
        };
        lines.advance(Section::Header)?;
        Ok(lines)
    }

    pub fn is_at_end(&self) -> bool {
        self.line.is_empty()
    }

    /// The current line, without its ending.
    pub fn text(&self) -> &[u8] {
        self.line.strip_suffix(b"\n").unwrap_or(&self.line)
    }

    /// The rest of the current line, if it begins with `start`.
    pub fn after(&self, start: &str) -> Option<&[u8]> {
        self.text().strip_prefix(start.as_bytes())
    }

    pub fn starts_with(&self, start: &str) -> bool {
        self.line.starts_with(start.as_bytes())
    }

    /// Appends the current line to `kept`, and advances to a line that is expected to be in the section `next`.
    pub fn append_to(&mut self, kept: &mut Vec<u8>, next: Section) -> Result<()> {
        kept.extend_from_slice(&self.line);
        self.advance(next)
    }

    pub fn advance(&mut self, next: Section) -> Result<()> {
        self.line.clear();
        self.number += 1;
        let length = self.input.read_until(b'\n', &mut self.line).context("cannot read the patch")?;
        if length > 0 && !self.line.ends_with(b"\n") {
            self.line.push(b'\n');
        }
        if next == Section::Header {
            self.colouring = None;
            self.is_crlf = false;
        }
        self.normalize(next);
        Ok(())
    }

    /// Strips the colours, CR and trailing spaces that are not the file's own from the current line. Call it again
    /// when a line that was read as part of a hunk turns out to lie past its end.
    pub fn normalize(&mut self, part: Section) {
        let is_header = self.origin == Origin::User && part == Section::Header;
        if is_header {
            // An `@@` line ends in a line of the file, so a colour there may be the file's own.
            if self.line.contains_str("\x1b[") && !self.starts_with("@@") {
                self.colouring =
                    Some(if self.line.contains_str(GIT_RESET) { Colouring::Git } else { Colouring::Other });
            }
            self.is_crlf |= self.line.ends_with(b"\r\n");
        }
        self.starts_coloured = self.starts_with("\x1b[");
        match (self.colouring, part) {
            (Some(Colouring::Git), Section::Hunk) => self.line = without_gits_colours(&self.line),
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

    /// Whether the diff has git's colours and the current line does not start with one. Git colours every changed
    /// line from its start, so a leading `-` or `+` here is the file's own text, in a word diff.
    pub fn lacks_colour(&self) -> bool {
        self.colouring == Some(Colouring::Git) && !self.starts_coloured
    }

    pub fn error(&self, cause: &str) -> Error {
        Error::invalid(format!("line {}: {cause}", self.number))
    }

    pub fn miscount_error(&self) -> Error {
        let start = self.hunk_start;
        if self.is_at_end() {
            return Error::invalid(format!("the patch ends inside the hunk that starts on line {start}"));
        }
        self.error(&format!("the hunk that starts on line {start} does not have the lines that its header counts"))
    }
}

impl<'a> LineReader<&'a [u8]> {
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
    match rest.find_not_byteset("0123456789;") {
        Some(end) if rest[end] == b'm' => "\x1b[".len() + end + 1,
        _ => 0,
    }
}

/// Removes colour codes. Any other escape sequence stays.
pub fn without_colours(line: &[u8]) -> Vec<u8> {
    let mut plain = Vec::with_capacity(line.len());
    let mut rest = line;
    while let Some(at) = rest.find_byte(0x1b) {
        let length = colour_length(&rest[at..]);
        if length == 0 {
            plain.extend_from_slice(&rest[..=at]);
            rest = &rest[at + 1..];
        } else {
            plain.extend_from_slice(&rest[..at]);
            rest = &rest[at + length..];
        }
    }
    plain.extend_from_slice(rest);
    plain
}

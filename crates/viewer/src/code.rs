//! Lines of code as the host sent them: decoded, kept, and cut to fit.

use crate::paint::{Colour, Line, Style, Theme, char_width, plain_length};
use base64::prelude::*;
use docent_protocol::{Block, BlockId, Colouring, Syntax, TextId, visible};
use std::cell::RefCell;
use std::collections::HashMap;
use std::ops::Range;
use std::rc::Rc;

#[derive(Default)]
pub struct CodeLine {
    /// As it is shown.
    pub text: String,
    /// As it is in the file, if it has characters that are shown as something else.
    original: Option<String>,
    /// The byte at which each colour starts.
    colours: Vec<(usize, Syntax)>,
    pub crlf: bool,
    /// Where it wraps, for the last shape asked about. A minified line has thousands of these.
    wrapped: RefCell<Option<(Shape, Rc<[Start]>)>>,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Shape {
    pub columns: usize,
    pub tab_width: usize,
}

/// A place in a line, from which a row of the screen can be drawn.
#[derive(Clone, Copy, Default)]
pub struct Start {
    byte: usize,
    column: usize,
}

/// A background for some bytes of a line. A later one covers an earlier one.
pub struct Overlay {
    pub bytes: Range<usize>,
    pub paper: Colour,
    pub ink: Option<Colour>,
}

#[derive(Default)]
pub struct Blocks(HashMap<BlockId, (Colouring, Vec<CodeLine>)>);

impl Blocks {
    pub fn insert(&mut self, block: Block) {
        if self.colouring(block.id) <= Some(block.colouring) {
            let decode = |(number, line): (u32, &String)| CodeLine {
                crlf: block.crlf.contains(&number),
                original: block.originals.iter().find(|(own, _)| *own == number).map(|(_, text)| text.clone()),
                ..CodeLine::decode(line)
            };
            self.0.insert(block.id, (block.colouring, block.id.lines().zip(&block.lines).map(decode).collect()));
        }
    }

    pub fn colouring(&self, block: BlockId) -> Option<Colouring> {
        Some(self.0.get(&block)?.0)
    }

    pub fn line(&self, text: TextId, line: u32) -> Option<&CodeLine> {
        let block = BlockId::holding(text, line);
        self.0.get(&block)?.1.get(line.checked_sub(block.lines().start)? as usize)
    }

    /// Past `limit` blocks, keeps only those that are needed.
    pub fn trim(&mut self, limit: usize, is_needed: impl Fn(BlockId) -> bool) {
        if self.0.len() > limit {
            self.0.retain(|block, _| is_needed(*block));
        }
    }
}

impl CodeLine {
    fn decode(base64: &str) -> Self {
        let bytes = BASE64_STANDARD.decode(base64).unwrap_or_default();
        let ansi = encoding_rs::UTF_8.decode_without_bom_handling(&bytes).0;
        let mut parts = ansi.split("\x1b[");
        let (mut text, mut colours) = (parts.next().unwrap_or_default().to_owned(), Vec::new());
        for (code, rest) in parts.filter_map(|part| part.split_once('m')) {
            colours.push((text.len(), Syntax::from_code(code.parse().unwrap_or(0))));
            text.push_str(rest);
        }
        // The host has done this already. Doing it again means that no host can write to the terminal.
        CodeLine { text: visible(&text).into_owned(), colours, ..Self::default() }
    }

    /// The line as it is in the file.
    pub fn source(&self) -> &str {
        self.original.as_ref().unwrap_or(&self.text)
    }

    /// Whether it is no wider than this. It reads no further than that.
    pub fn fits(&self, columns: usize, tab_width: usize) -> bool {
        let add = |column: usize, c| Some(column + advance(c, column, tab_width)).filter(|end| *end <= columns);
        self.text.chars().try_fold(0, add).is_some()
    }

    /// The column at which a byte is, or the line's width for one past its end.
    pub fn column(&self, byte: usize, tab_width: usize) -> usize {
        self.text.get(..byte).unwrap_or(&self.text).chars().fold(0, |column, c| column + advance(c, column, tab_width))
    }

    /// Its first identifiers. Keywords are left out, and so are strings and comments if it has any code.
    pub fn names(&self) -> Vec<Range<usize>> {
        let syntax = |byte: usize| {
            self.colours.iter().rfind(|(from, _)| *from <= byte).map_or(Syntax::Plain, |(_, syntax)| *syntax)
        };
        let words = self
            .text
            .split(|c: char| !c.is_alphanumeric() && c != '_')
            .filter(|word| word.len() > 1 && !word.starts_with(char::is_numeric))
            .take(40);
        let start = |word: &str| word.as_ptr() as usize - self.text.as_ptr() as usize;
        let names = words
            .map(|word| start(word)..start(word) + word.len())
            .filter(|name| syntax(name.start) != Syntax::Keyword);
        let (prose, code): (Vec<_>, Vec<_>) =
            names.partition(|name| matches!(syntax(name.start), Syntax::String | Syntax::Comment));
        if code.is_empty() { prose } else { code }
    }

    /// Where each of its rows starts when it wraps.
    pub fn rows(&self, shape: Shape) -> Rc<[Start]> {
        let mut wrapped = self.wrapped.borrow_mut();
        if let Some((_, starts)) = wrapped.as_ref().filter(|(known, _)| *known == shape) {
            return starts.clone();
        }
        let (mut starts, mut column) = (vec![Start::default()], 0);
        for (byte, c) in self.text.char_indices() {
            let (width, row) = (advance(c, column, shape.tab_width), starts[starts.len() - 1]);
            if column + width > row.column + shape.columns && width > 0 && byte > row.byte {
                starts.push(Start { byte, column });
            }
            column += width;
        }
        wrapped.insert((shape, starts.into())).1.clone()
    }

    /// Draws from `start`, less `skip` columns, to the end of the row. Returns whether the line ended.
    pub fn draw(
        &self,
        out: &mut Line,
        start: Start,
        skip: usize,
        tab_width: usize,
        theme: &Theme,
        overlays: &[Overlay],
    ) -> bool {
        let mut colours = self.colours.iter().peekable();
        let (mut column, mut ink, left) = (start.column, theme.text, start.column + skip);
        let mut byte = start.byte;
        while let Some(c) = self.text[byte..].chars().next() {
            while let Some((_, syntax)) = colours.next_if(|(from, _)| *from <= byte) {
                ink = theme.syntax(*syntax);
            }
            let overlay = overlays.iter().rfind(|overlay| overlay.bytes.contains(&byte));
            let style = Style {
                ink: overlay.and_then(|overlay| overlay.ink).unwrap_or(ink),
                paper: overlay.map_or(out.paper, |overlay| overlay.paper),
                bold: false,
            };
            // Plain text goes in one piece, as far as the next change of style or edge of the screen.
            let edges = overlays
                .iter()
                .flat_map(|overlay| [overlay.bytes.start, overlay.bytes.end])
                .chain(colours.peek().map(|(from, _)| *from));
            let room = if column < left { left - column } else { out.room() };
            let end = edges.filter(|edge| *edge > byte).fold(self.text.len().min(byte + room), usize::min);
            let (plain, from) = (plain_length(&self.text[byte..self.text.floor_char_boundary(end)]), column);
            let piece = &self.text[byte..byte + plain.max(c.len_utf8())];
            (byte, column) =
                (byte + piece.len(), column + if plain > 0 { plain } else { advance(c, column, tab_width) });
            if column <= left && left > 0 {
                continue;
            }
            match () {
                () if column - from.max(left) > out.room() => return false,
                () if plain > 0 => out.put_ascii(style, piece),
                // A tab, or the half of a wide character that is in view.
                () if c == '\t' || from < left => (from.max(left)..column).for_each(|_| out.put(style, ' ')),
                () => out.put(style, c),
            }
        }
        true
    }
}

fn advance(c: char, column: usize, tab_width: usize) -> usize {
    if c == '\t' { tab_width - column % tab_width } else { char_width(c) }
}

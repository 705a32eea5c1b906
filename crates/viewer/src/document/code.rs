//! Lines of code as the host sent them: decoded, kept and measured.

use crate::text::{grapheme_width, graphemes};
use crate::tracked::Memo;
use base64::prelude::*;
use docent_protocol::{Block, BlockId, Colouring, LineNumber, Syntax, TextId, visible};
use std::collections::HashMap;
use std::ops::Range;
use std::rc::Rc;

/// A minified line has thousands of names, and nobody steps through more than these.
const MAX_NAMES: usize = 40;

#[derive(Default)]
pub struct Blocks(HashMap<BlockId, (Colouring, Vec<CodeLine>)>);

#[derive(Default)]
pub struct CodeLine {
    /// As it is shown.
    pub text: String,
    /// The byte at which each colour starts.
    pub colours: Vec<(usize, Syntax)>,
    pub crlf: bool,
    /// As it is in the file, if it has characters that are shown as something else.
    original: Option<String>,
    /// Where it wraps. A minified line has thousands of rows, so this is not worked out for each frame.
    row_starts: Memo<LineShape, Vec<RowStart>>,
}

/// The room that a line of code has.
#[derive(Clone, Copy, PartialEq)]
pub struct LineShape {
    pub columns: usize,
    pub tab_width: usize,
}

/// A place in a line, from which a row of the screen can be drawn.
#[derive(Clone, Copy, Default)]
pub struct RowStart {
    pub byte: usize,
    pub column: usize,
}

impl Blocks {
    /// Keeps a block, unless it is already here with better colours. A line that cannot be decoded is kept as an empty
    /// one, so that the block is not asked for again and again.
    pub(super) fn insert(&mut self, block: Block) -> Result<(), base64::DecodeError> {
        if self.colouring(block.id) > Some(block.colouring) {
            return Ok(());
        }
        let mut outcome = Ok(());
        let mut lines = Vec::with_capacity(block.lines.len());
        for (number, encoded) in block.id.lines().zip(&block.lines) {
            let mut line = match BASE64_STANDARD.decode(encoded) {
                Ok(bytes) => CodeLine::decode(&bytes),
                Err(error) => {
                    outcome = Err(error);
                    CodeLine::default()
                }
            };
            line.crlf = block.crlf.contains(&number);
            line.original = block.originals.iter().find(|(own, _)| *own == number).map(|(_, text)| text.clone());
            lines.push(line);
        }
        self.0.insert(block.id, (block.colouring, lines));
        outcome
    }

    pub fn colouring(&self, block: BlockId) -> Option<Colouring> {
        self.0.get(&block).map(|(colouring, _)| *colouring)
    }

    pub fn line(&self, text: TextId, line: LineNumber) -> Option<&CodeLine> {
        let block = BlockId::holding(text, line);
        let (_, lines) = self.0.get(&block)?;
        lines.get((line - block.lines().start) as usize)
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn retain(&mut self, is_needed: impl Fn(BlockId) -> bool) {
        self.0.retain(|block, _| is_needed(*block));
    }
}

impl CodeLine {
    fn decode(bytes: &[u8]) -> Self {
        let (ansi, _) = encoding_rs::UTF_8.decode_without_bom_handling(bytes);
        let mut parts = ansi.split("\x1b[");
        let mut text = parts.next().unwrap_or_default().to_owned();
        let mut colours = Vec::new();
        for (code, rest) in parts.filter_map(|part| part.split_once('m')) {
            colours.push((text.len(), code.parse().map_or(Syntax::Plain, Syntax::from_code)));
            text.push_str(rest);
        }
        // The host has done this already. Doing it again means that no host can write to the terminal.
        CodeLine { text: visible(&text).into_owned(), colours, ..Self::default() }
    }

    /// The line as it is in the file.
    pub fn source(&self) -> &str {
        self.original.as_ref().unwrap_or(&self.text)
    }

    /// Whether it is no wider than `columns`. It reads no further than that.
    pub fn fits(&self, columns: usize, tab_width: usize) -> bool {
        let mut column = 0;
        for grapheme in graphemes(&self.text) {
            column += advance(grapheme, column, tab_width);
            if column > columns {
                return false;
            }
        }
        true
    }

    pub fn width(&self, tab_width: usize) -> usize {
        self.column_of(self.text.len(), tab_width)
    }

    /// The column at which a byte is.
    pub fn column_of(&self, byte: usize, tab_width: usize) -> usize {
        let before = &self.text[..self.text.floor_char_boundary(byte)];
        graphemes(before).fold(0, |column, grapheme| column + advance(grapheme, column, tab_width))
    }

    /// The bytes of its first identifiers. Keywords are left out, and so are strings and comments if it has any code.
    pub fn names(&self) -> Vec<Range<usize>> {
        let is_separator = |character: char| !character.is_alphanumeric() && character != '_';
        let is_name = |word: &&str| word.len() > 1 && !word.starts_with(char::is_numeric);
        let mut in_code = Vec::new();
        let mut in_prose = Vec::new();
        for word in self.text.split(is_separator).filter(is_name).take(MAX_NAMES) {
            let start = word.as_ptr().addr() - self.text.as_ptr().addr();
            match self.syntax_at(start) {
                Syntax::Keyword => {}
                Syntax::String | Syntax::Comment => in_prose.push(start..start + word.len()),
                _ => in_code.push(start..start + word.len()),
            }
        }
        if in_code.is_empty() { in_prose } else { in_code }
    }

    /// Where each of its rows starts when it wraps. A word is split only if it is wider than a row.
    pub fn row_starts(&self, shape: LineShape) -> Rc<Vec<RowStart>> {
        self.row_starts.get(shape, || {
            let mut row = RowStart::default();
            let mut starts = vec![row];
            let mut next = row;
            let mut word_start = row;
            let mut was_in_word = false;
            for grapheme in graphemes(&self.text) {
                let width = advance(grapheme, next.column, shape.tab_width);
                // Chinese may break between any two of its wide characters.
                let is_in_word =
                    width == 1 && grapheme.starts_with(|first: char| first.is_alphanumeric() || first == '_');
                if !(was_in_word && is_in_word) {
                    word_start = next;
                }
                was_in_word = is_in_word;
                if next.column + width > row.column + shape.columns && next.byte > row.byte {
                    row = if word_start.byte > row.byte { word_start } else { next };
                    starts.push(row);
                }
                next = RowStart { byte: next.byte + grapheme.len(), column: next.column + width };
            }
            starts
        })
    }

    fn syntax_at(&self, byte: usize) -> Syntax {
        self.colours.iter().rfind(|(start, _)| *start <= byte).map_or(Syntax::Plain, |(_, syntax)| *syntax)
    }
}

/// The columns that a grapheme takes when it stands at `column`.
pub fn advance(grapheme: &str, column: usize, tab_width: usize) -> usize {
    if grapheme == "\t" { tab_width - column % tab_width } else { grapheme_width(grapheme) }
}

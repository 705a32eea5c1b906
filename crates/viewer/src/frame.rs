//! A frame: the whole screen as a grid of styled cells. It says nothing of how a terminal is to be told.

mod row_writer;

pub use row_writer::RowWriter;

use crate::style::{Colour, Style};
use std::ops::Range;

/// A cell of the screen, counted from 0 at the top left.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CellPosition {
    pub column: usize,
    pub row: usize,
}

pub struct Frame {
    columns: usize,
    /// Row after row.
    cells: Vec<Cell>,
    clusters: Clusters,
    /// Where the person's attention is. The terminal's cursor is put there.
    pub cursor: Option<CellPosition>,
    pub shows_cursor: bool,
}

#[derive(Clone, Copy)]
pub struct Cell {
    pub symbol: Symbol,
    pub style: Style,
}

/// What a cell shows. It is one number, so that a frame is cheap to fill and to compare: a character's code, or above
/// those the index of one of the frame's [`Clusters`], or [`Symbol::COVERED`].
#[derive(Clone, Copy, PartialEq)]
pub struct Symbol(u32);

/// The graphemes of a frame that have more than one character, end to end in one string.
#[derive(Default)]
struct Clusters {
    text: String,
    ranges: Vec<Range<usize>>,
}

impl Symbol {
    pub const SPACE: Symbol = Symbol(b' ' as u32);
    /// The cell is covered by a wide grapheme to its left.
    pub const COVERED: Symbol = Symbol(u32::MAX);
    const FIRST_CLUSTER: u32 = char::MAX as u32 + 1;

    pub fn as_char(self) -> Option<char> {
        char::from_u32(self.0)
    }

    fn cluster_index(self) -> Option<usize> {
        (Self::FIRST_CLUSTER..Self::COVERED.0).contains(&self.0).then(|| (self.0 - Self::FIRST_CLUSTER) as usize)
    }
}

impl Clusters {
    fn add(&mut self, base: &str, grapheme: &str) -> Symbol {
        let start = self.text.len();
        self.text.push_str(base);
        self.text.push_str(grapheme);
        self.ranges.push(start..self.text.len());
        Symbol(Symbol::FIRST_CLUSTER + self.ranges.len() as u32 - 1)
    }

    fn get(&self, index: usize) -> &str {
        &self.text[self.ranges[index].clone()]
    }
}

impl Cell {
    fn blank(background: Colour) -> Self {
        Cell { symbol: Symbol::SPACE, style: Style { foreground: background, background, bold: false } }
    }
}

impl Frame {
    pub fn columns(&self) -> usize {
        self.columns
    }

    pub fn rows(&self) -> usize {
        self.cells.len() / self.columns
    }

    pub fn style_at(&self, position: CellPosition) -> Style {
        self.row(position.row)[position.column].style
    }

    /// The text of one row, without the spaces at its end.
    pub fn row_text(&self, row: usize) -> String {
        let mut text = String::new();
        for cell in self.row(row) {
            self.push_symbol(cell.symbol, &mut text);
        }
        text.truncate(text.trim_end().len());
        text
    }

    /// The text of every row, each ending in a newline.
    pub fn text(&self) -> String {
        (0..self.rows()).map(|row| self.row_text(row) + "\n").collect()
    }

    /// `columns` must not be 0.
    pub(crate) fn new(columns: usize, rows: usize, background: Colour) -> Self {
        let cells = vec![Cell::blank(background); columns * rows];
        Frame { columns, cells, clusters: Clusters::default(), cursor: None, shows_cursor: false }
    }

    pub(crate) fn row(&self, row: usize) -> &[Cell] {
        &self.cells[row * self.columns..][..self.columns]
    }

    /// Starts to fill some columns of a row. Below the last row, the writer has no room and writes nothing.
    pub(crate) fn writer(&mut self, row: usize, columns: Range<usize>, background: Colour) -> RowWriter<'_> {
        let start = row * self.columns;
        let cells = self.cells.get_mut(start + columns.start..start + columns.end).unwrap_or_default();
        RowWriter::new(cells, &mut self.clusters, background)
    }

    /// Like [`Frame::writer`], over cells that have been drawn. A wide grapheme that an edge would cut is blanked.
    pub(crate) fn writer_over(&mut self, row: usize, columns: Range<usize>, background: Colour) -> RowWriter<'_> {
        let cells = &mut self.cells[row * self.columns..][..self.columns];
        for edge in [columns.start, columns.end] {
            let covered = cells[edge..].iter().take_while(|cell| cell.symbol == Symbol::COVERED).count();
            if covered > 0 {
                let start = cells[..edge].iter().rposition(|cell| cell.symbol != Symbol::COVERED).unwrap_or(0);
                let blank = Cell::blank(cells[start].style.background);
                cells[start..edge + covered].fill(blank);
            }
        }
        self.writer(row, columns, background)
    }

    /// Moves some rows up, or with a negative distance down, as a terminal does. The rows that this frees look like
    /// nothing that can be drawn.
    pub(crate) fn scroll(&mut self, rows: Range<usize>, distance: isize) {
        let cells = &mut self.cells[rows.start * self.columns..rows.end * self.columns];
        let moved = distance.unsigned_abs() * self.columns;
        let kept = cells.len() - moved;
        let freed = if distance > 0 {
            cells.copy_within(moved.., 0);
            &mut cells[kept..]
        } else {
            cells.copy_within(..kept, moved);
            &mut cells[..moved]
        };
        freed.fill(Cell::blank(Colour(u32::MAX)));
    }

    /// Rows that have the same text and backgrounds from a column on have the same hash.
    pub(crate) fn hash_of_row(&self, row: usize, first_column: usize) -> u64 {
        let mut hash = 0u64;
        for cell in &self.row(row)[first_column..] {
            let symbol = cell.symbol.0.min(Symbol::FIRST_CLUSTER);
            hash = hash.rotate_left(5).wrapping_add(u64::from(symbol) << 24 | u64::from(cell.style.background.0));
        }
        hash
    }

    /// Appends the text of one of this frame's symbols. A covered cell has none.
    pub(crate) fn push_symbol(&self, symbol: Symbol, out: &mut String) {
        if let Some(character) = symbol.as_char() {
            out.push(character);
        } else if let Some(index) = symbol.cluster_index() {
            out.push_str(self.clusters.get(index));
        }
    }

    /// Whether a cell of this frame looks just like a cell of another.
    #[inline]
    pub(crate) fn looks_the_same(&self, own: &Cell, other_frame: &Frame, other: &Cell) -> bool {
        if own.symbol.0 < Symbol::FIRST_CLUSTER {
            let is_blank = own.symbol == Symbol::SPACE;
            return own.symbol == other.symbol
                && own.style.background == other.style.background
                && (is_blank || own.style == other.style);
        }
        let has_same_text = match (own.symbol.cluster_index(), other.symbol.cluster_index()) {
            (Some(own), Some(other)) => self.clusters.get(own) == other_frame.clusters.get(other),
            _ => own.symbol == other.symbol,
        };
        has_same_text && own.style == other.style
    }
}

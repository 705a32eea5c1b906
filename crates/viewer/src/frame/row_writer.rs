//! Fills part of one row of a frame, from left to right.

use super::{Cell, Clusters, Symbol};
use crate::style::{Colour, Style, TextSpan};
use crate::text::{ascii_prefix_length, grapheme_width, graphemes, width};
use docent_protocol::visible;
use unicode_width::UnicodeWidthStr;

/// It never writes past its end. When it is dropped, it fills what is left with its background.
pub struct RowWriter<'a> {
    cells: &'a mut [Cell],
    clusters: &'a mut Clusters,
    column: usize,
    end: usize,
    /// The background of what is added next.
    pub background: Colour,
}

impl<'a> RowWriter<'a> {
    pub(super) fn new(cells: &'a mut [Cell], clusters: &'a mut Clusters, background: Colour) -> Self {
        RowWriter { end: cells.len(), cells, clusters, column: 0, background }
    }

    /// The column that is written next, counted from the writer's own left edge.
    pub fn column(&self) -> usize {
        self.column
    }

    pub fn end(&self) -> usize {
        self.end
    }

    pub fn room(&self) -> usize {
        self.end - self.column
    }

    /// Adds any text, made safe. What does not fit ends in an ellipsis.
    pub fn add(&mut self, foreground: Colour, text: &str) -> &mut Self {
        self.add_styled(Style { foreground, background: self.background, bold: false }, text)
    }

    pub fn bold(&mut self, foreground: Colour, text: &str) -> &mut Self {
        self.add_styled(Style { foreground, background: self.background, bold: true }, text)
    }

    pub fn spans(&mut self, spans: &[TextSpan]) -> &mut Self {
        for span in spans {
            let style = Style { foreground: span.foreground, background: self.background, bold: span.bold };
            self.add_styled(style, &span.text);
        }
        self
    }

    /// Adds a number, aligned to the right of `digits` columns.
    pub fn number(&mut self, foreground: Colour, number: u32, digits: usize) -> &mut Self {
        let length = number.max(1).ilog10() + 1;
        self.pad(digits.saturating_sub(length as usize));
        let style = Style { foreground, background: self.background, bold: false };
        for place in (0..length).rev().take(self.room()) {
            let digit = number / 10u32.pow(place) % 10;
            self.cells[self.column] = Cell { symbol: Symbol(u32::from(b'0') + digit), style };
            self.column += 1;
        }
        self
    }

    /// Adds one grapheme that is known to be safe, if it fits.
    pub fn put_grapheme(&mut self, style: Style, grapheme: &str) {
        let columns = grapheme_width(grapheme);
        if columns > self.room() {
            return;
        }
        let mut characters = grapheme.chars();
        let symbol = match (characters.next(), characters.next()) {
            // A terminal would join a lone mark to the cell on its left.
            _ if grapheme.width() == 0 => self.clusters.add(" ", grapheme),
            (Some(only), None) => Symbol(only.into()),
            _ => self.clusters.add("", grapheme),
        };
        self.cells[self.column] = Cell { symbol, style };
        self.cells[self.column + 1..self.column + columns].fill(Cell { symbol: Symbol::COVERED, style });
        self.column += columns;
    }

    /// Adds printable ASCII that is known to fit.
    pub fn put_ascii(&mut self, style: Style, text: &str) {
        for (cell, byte) in self.cells[self.column..].iter_mut().zip(text.bytes()) {
            *cell = Cell { symbol: Symbol(byte.into()), style };
        }
        self.column += text.len();
    }

    /// Fills with the background up to a column.
    pub fn pad_to(&mut self, column: usize) -> &mut Self {
        let column = column.clamp(self.column, self.end);
        self.cells[self.column..column].fill(Cell::blank(self.background));
        self.column = column;
        self
    }

    pub fn pad(&mut self, count: usize) -> &mut Self {
        self.pad_to(self.column + count)
    }

    /// Runs `draw` as if the row ended at `column`.
    pub fn clipped<T>(&mut self, column: usize, draw: impl FnOnce(&mut Self) -> T) -> T {
        let whole_end = self.end;
        self.end = column.clamp(self.column, whole_end);
        let result = draw(self);
        self.end = whole_end;
        result
    }

    /// Runs `draw` as if the row ended at `column`, then fills up to there.
    pub fn within(&mut self, column: usize, draw: impl FnOnce(&mut Self)) -> &mut Self {
        self.clipped(column, draw);
        self.pad_to(column)
    }

    fn add_styled(&mut self, style: Style, text: &str) -> &mut Self {
        if ascii_prefix_length(text, self.room()) == text.len() {
            self.put_ascii(style, text);
            return self;
        }
        let text = visible(text);
        let is_cut = width(&text) > self.room();
        for grapheme in graphemes(&text) {
            // The last column is kept for the ellipsis.
            if is_cut && grapheme_width(grapheme) >= self.room() {
                break;
            }
            self.put_grapheme(style, if grapheme == "\t" { " " } else { grapheme });
        }
        if is_cut {
            self.put_grapheme(style, "…");
        }
        self
    }
}

impl Drop for RowWriter<'_> {
    fn drop(&mut self) {
        self.pad_to(self.end);
    }
}

//! The text of a line of code, in its colours, cut to the columns that are in view.

use crate::document::{CodeLine, RowStart, advance};
use crate::frame::RowWriter;
use crate::style::{Colour, Style};
use crate::text::{ascii_prefix_length, graphemes};
use crate::theme::Theme;
use std::ops::Range;

/// Colours for some bytes of a line. A later one covers an earlier one.
pub struct Highlight {
    pub bytes: Range<usize>,
    pub background: Colour,
    /// Unset, the text keeps the colours of its syntax.
    pub foreground: Option<Colour>,
}

/// Draws from `skipped_columns` after `start` to the end of the row. Returns whether the line ended there.
pub fn draw_text(
    writer: &mut RowWriter,
    code: &CodeLine,
    start: RowStart,
    skipped_columns: usize,
    tab_width: usize,
    theme: &Theme,
    highlights: &[Highlight],
) -> bool {
    let left_edge = start.column + skipped_columns;
    let mut colours = code.colours.iter().peekable();
    let mut syntax_colour = theme.text;
    let RowStart { mut byte, mut column } = start;
    while byte < code.text.len() {
        while let Some((_, syntax)) = colours.next_if(|(first_byte, _)| *first_byte <= byte) {
            syntax_colour = theme.syntax(*syntax);
        }
        let highlight = highlights.iter().rfind(|highlight| highlight.bytes.contains(&byte));
        let style = Style {
            foreground: highlight.and_then(|highlight| highlight.foreground).unwrap_or(syntax_colour),
            background: highlight.map_or(writer.background, |highlight| highlight.background),
            bold: false,
        };

        // ASCII goes in one piece, as far as the next change of style or edge of the screen. The rest goes by grapheme.
        let columns_to_edge = if column < left_edge { left_edge - column } else { writer.room() };
        let highlight_edges = highlights.iter().flat_map(|highlight| [highlight.bytes.start, highlight.bytes.end]);
        let style_edges = highlight_edges.chain(colours.peek().map(|(first_byte, _)| *first_byte));
        let limit = style_edges.filter(|edge| *edge > byte).map(|edge| edge - byte).fold(columns_to_edge, usize::min);
        let rest = &code.text[byte..];
        let ascii_length = ascii_prefix_length(rest, limit);
        let (piece, piece_columns) = if ascii_length > 0 {
            (&rest[..ascii_length], ascii_length)
        } else {
            let grapheme = graphemes(rest).next().unwrap_or(rest);
            (grapheme, advance(grapheme, column, tab_width))
        };
        let visible_columns = (column + piece_columns).saturating_sub(column.max(left_edge));
        byte += piece.len();
        column += piece_columns;

        if visible_columns > writer.room() {
            return false;
        } else if piece == "\t" || visible_columns < piece_columns {
            // This is a tab, or a piece that is wholly or partly left of the edge.
            for _ in 0..visible_columns {
                writer.put_ascii(style, " ");
            }
        } else if ascii_length > 0 {
            writer.put_ascii(style, piece);
        } else {
            writer.put_grapheme(style, piece);
        }
    }
    true
}

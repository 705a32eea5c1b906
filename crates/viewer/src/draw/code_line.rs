//! A row of code: its background, its gutter, its text and the notes after that.

use super::code_text::{Highlight, draw_text};
use crate::document::{CodeLine, LoadedDiff, RowStart};
use crate::frame::RowWriter;
use crate::layout::{CodeColumns, Row, Section};
use crate::session::View;
use crate::style::Colour;
use crate::text::tail;
use crate::theme::Theme;
use docent_protocol::{Flag, LineNumber, Moved, Side, Span, Step, Tone, matches};

/// A minified line can match thousands of times, and each match is looked at for each piece that is drawn.
const MAX_MATCHES_PER_LINE: usize = 1000;

pub struct CodeRow<'a> {
    pub view: &'a View<'a>,
    pub section: Section,
    pub diff: &'a LoadedDiff,
    pub columns: CodeColumns,
    pub row: Row<'a>,
    /// Which of a wrapped line's rows this is.
    pub part: usize,
    pub has_cursor: bool,
    pub selection: Option<Span>,
}

/// One line in one pane of a row, and all that is known about it.
struct PaneLine<'a> {
    code_row: &'a CodeRow<'a>,
    theme: &'a Theme,
    /// The sides whose line numbers the pane shows.
    numbered_sides: &'a [Side],
    side: Side,
    number: LineNumber,
    has_cursor: bool,
    is_approved: bool,
    is_restored: bool,
    /// Whether the current step points it out.
    is_highlighted: bool,
    /// The current step, if that is on this side.
    step: Option<&'a Step>,
    moved: Option<&'a Moved>,
    flag: Option<&'a Flag>,
}

impl CodeRow<'_> {
    pub fn draw(&self, writer: &mut RowWriter) {
        if self.columns.is_split {
            writer.within(writer.end() / 2, |writer| self.draw_pane(writer, &[Side::Old], Side::Old));
            self.draw_pane(writer, &[Side::New], Side::New);
        } else if let Some((side, _)) = self.row.line(Side::New) {
            let own_side = [side];
            self.draw_pane(writer, if self.section.compares() { &Side::BOTH } else { &own_side }, side);
        }
    }

    fn draw_pane(&self, writer: &mut RowWriter, numbered_sides: &[Side], side: Side) {
        let CodeRow { view, diff, row, .. } = *self;
        let theme = view.theme();
        let Some(number) = row.lines[side] else {
            writer.background = theme.page.mix(theme.panel, 50);
            return;
        };
        let approvals = &view.document.approvals;
        let step = view.stream.current_step().filter(|step| step.span.side == side);
        let is_cursor_side = numbered_sides.len() == 2 || row.line(view.viewport.side) == Some((side, number));
        let line = PaneLine {
            code_row: self,
            theme,
            numbered_sides,
            side,
            number,
            has_cursor: self.has_cursor && is_cursor_side,
            is_approved: approvals.has(diff.file, side, number),
            is_restored: side == Side::New && approvals.is_restored(diff.file, number),
            is_highlighted: step.is_some_and(|step| step.highlight.iter().any(|lines| lines.contains(number))),
            step,
            moved: diff.moved.iter().find(|moved| row.change.is_some() && self.is_in(moved.span, numbered_sides)),
            flag: view.document.flag_on(diff.file, side, number),
        };
        line.draw(writer);
    }

    /// Whether a span has one of the lines that a pane numbers.
    fn is_in(&self, span: Span, numbered_sides: &[Side]) -> bool {
        numbered_sides.contains(&span.side) && self.row.lines[span.side].is_some_and(|line| span.lines.contains(line))
    }
}

impl PaneLine<'_> {
    fn draw(&self, writer: &mut RowWriter) {
        let CodeRow { view, diff, columns, part, .. } = *self.code_row;
        writer.background = self.background();
        self.draw_gutter(writer);
        let Some(code) = view.document.code(diff, self.side, self.number) else { return };
        let highlights = self.highlights(code, writer.background);
        let draw_from = |writer: &mut RowWriter, start: RowStart, skipped_columns: usize| {
            draw_text(writer, code, start, skipped_columns, columns.shape.tab_width, self.theme, &highlights)
        };
        let has_ended = if view.stream.options.wrap {
            // In a split, the line on the other side may wrap further than this one.
            let starts = code.row_starts(columns.shape);
            let Some(start) = starts.get(part).copied() else { return };
            let end = starts.get(part + 1).map_or(writer.end(), |next| writer.column() + next.column - start.column);
            writer.clipped(end, |writer| draw_from(writer, start, 0))
        } else {
            let last_column = writer.end().saturating_sub(1);
            let fits = writer.clipped(last_column, |writer| draw_from(writer, RowStart::default(), view.viewport.left));
            if !fits {
                writer.pad_to(last_column).add(self.theme.dim, "›");
            }
            fits
        };
        if has_ended {
            self.draw_notes(writer, code);
        }
    }

    /// The colour of the line's sign, if it has one.
    fn sign_colour(&self) -> Option<Colour> {
        match (self.code_row.row.change, self.side) {
            (Some(_), Side::Old) => Some(self.theme.red),
            (Some(_), Side::New) => Some(self.theme.green),
            (None, _) => self.is_restored.then_some(self.theme.yellow),
        }
    }

    /// What is mixed into the background of a line that stands out.
    fn tint(&self) -> Option<Colour> {
        let colour = if self.moved.is_some() {
            self.theme.violet
        } else {
            self.sign_colour().or(self.is_highlighted.then_some(self.theme.yellow))?
        };
        Some(self.theme.tint(colour))
    }

    fn background(&self) -> Colour {
        let theme = self.theme;
        let background = match self.tint() {
            Some(tint) => theme.page.mix(tint, if self.is_approved { 5 } else { 13 }),
            None => theme.page,
        };
        if self.code_row.selection.is_some_and(|span| self.code_row.is_in(span, self.numbered_sides)) {
            background.mix(theme.accent, 28)
        } else if self.has_cursor {
            background.mix(self.tint().unwrap_or(theme.accent), 12)
        } else {
            background
        }
    }

    fn draw_gutter(&self, writer: &mut RowWriter) {
        let CodeRow { columns, row, part, .. } = *self.code_row;
        let theme = self.theme;
        let text_start = writer.column() + columns.gutter;
        writer.add(theme.accent, if self.has_cursor { "▌" } else { " " });
        if part == 0 {
            let number_colour = match (self.has_cursor, self.tint()) {
                (true, _) => theme.text,
                (false, Some(_)) => theme.dim,
                (false, None) => theme.faint,
            };
            for side in self.numbered_sides {
                match row.lines[*side] {
                    Some(number) => writer.number(number_colour, number.0, columns.digits).pad(1),
                    None => writer.pad(columns.digits + 1),
                };
            }
            let (colour, mark) = self.mark();
            writer.add(colour, mark);
            if let Some(colour) = self.sign_colour() {
                writer.add(colour, if self.side == Side::Old { "-" } else { "+" });
            } else if let Some((colour, mark)) = self.change_mark() {
                writer.add(colour, mark);
            }
            if self.moved.is_some() {
                writer.add(theme.violet, "»");
            }
        }
        writer.pad_to(text_start);
    }

    /// Where only code is shown: that this line changed, or that lines were removed just above it.
    fn change_mark(&self) -> Option<(Colour, &'static str)> {
        let CodeRow { section, diff, .. } = *self.code_row;
        if section.compares() {
            return None;
        }
        let first = diff.changes.partition_point(|change| change[self.side].start <= self.number).checked_sub(1)?;
        let lines = &diff.changes[first][self.side];
        match self.side {
            Side::Old => lines.contains(self.number).then_some((self.theme.red, "▎")),
            Side::New if lines.contains(self.number) => Some((self.theme.green, "▎")),
            Side::New => (lines.start == self.number).then_some((self.theme.red, "▔")),
        }
    }

    /// The gutter has room for one mark, so it shows the most pressing.
    fn mark(&self) -> (Colour, &'static str) {
        let theme = self.theme;
        let is_in_step = self.step.is_some_and(|step| step.span.lines.contains(self.number));
        if self.flag.is_some() {
            (theme.yellow, "⚑")
        } else if self.is_highlighted {
            (theme.yellow, "▶")
        } else if self.is_commented() {
            (theme.accent, "•")
        } else if self.is_approved {
            (theme.green, "✓")
        } else if is_in_step && self.code_row.section.compares() {
            (theme.faint, "│")
        } else {
            (theme.faint, " ")
        }
    }

    fn is_commented(&self) -> bool {
        let comments = self.code_row.view.document.threads.on_file(Some(self.code_row.diff.file));
        // A comment on a whole step is on no line in particular.
        let is_whole_step = |span: Span| self.step.is_some_and(|step| step.span == span);
        let mut spans = comments.filter_map(|comment| comment.span_in_view());
        spans.any(|span| self.code_row.is_in(span, self.numbered_sides) && !is_whole_step(span))
    }

    /// The changed words, under what an agent has marked, under the matches of a search.
    fn highlights(&self, code: &CodeLine, background: Colour) -> Vec<Highlight> {
        let CodeRow { view, diff, row, .. } = *self.code_row;
        let theme = self.theme;
        let mut highlights = Vec::new();
        if let Some(change) = row.change.filter(|_| self.moved.is_none()) {
            let background = background.mix(self.tint().unwrap_or(background), 24);
            for bytes in view.document.emphasis(diff, change, self.side, self.number) {
                highlights.push(Highlight { bytes, background, foreground: None });
            }
        }
        for mark in view.document.marks.iter().filter(|mark| mark.file == diff.file) {
            if !self.code_row.is_in(Span::line(mark.side, mark.line), self.numbered_sides) {
                continue;
            }
            let (background, foreground) = match mark.tone {
                Tone::Dim => (background, theme.faint),
                tone => (background.mix(theme.tone(tone), 40), theme.text),
            };
            highlights.push(Highlight { bytes: mark.bytes.clone(), background, foreground: Some(foreground) });
        }
        if let Some(search) = view.search {
            let background = background.mix(theme.tone(Tone::Match), if self.has_cursor { 55 } else { 35 });
            for bytes in matches(&code.text, &search.query).into_iter().take(MAX_MATCHES_PER_LINE) {
                highlights.push(Highlight { bytes, background, foreground: Some(theme.text) });
            }
        }
        highlights
    }

    /// What is said after the end of the line.
    fn draw_notes(&self, writer: &mut RowWriter, code: &CodeLine) {
        let CodeRow { view, diff, row, .. } = *self.code_row;
        let theme = self.theme;
        if let Some(flag) = self.flag {
            writer.pad(2).add(theme.yellow, &flag.message());
        }
        if self.is_restored && !view.document.approvals.is_restored(diff.file, self.number - 1) {
            writer.pad(2).add(theme.yellow, "back, though you approved its removal");
        }
        if row.change.is_none() {
            return;
        }
        if code.crlf && diff.line_endings_differ {
            writer.add(theme.yellow, "<CR>");
        }
        if diff.texts[self.side].is_some_and(|text| text.lacks_last_newline && text.lines == self.number.0) {
            writer.pad(2).add(theme.dim, "\\ No newline at end of file");
        }
        if let Some(moved) = self.moved.filter(|moved| moved.span.lines.first == self.number) {
            let direction = if self.side == Side::Old { "to" } else { "from" };
            let note = format!("moved {direction} {}:{}", tail(&moved.other_path, 40), moved.other_line);
            writer.pad(2).add(theme.violet, &note);
        }
    }
}

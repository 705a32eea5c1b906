//! The body of the screen: one row of each kind.

use super::Canvas;
use super::code_line::CodeRow;
use super::files::{line_counts, status_label};
use crate::frame::{CellPosition, RowWriter};
use crate::layout::{RowIndex, RowKind, Section};
use crate::session::{ScreenRow, View};
use crate::style::{Colour, line_width};
use crate::text::{plural, tail, width};
use crate::window::Click;
use docent_protocol::{Side, Span, Status};

pub fn draw(canvas: &mut Canvas, view: &View) {
    let stream = &view.stream;
    let left = stream.geometry.tree_width;
    let columns = left..left + stream.geometry.body_width;
    let selection = view.selection();
    let mut rows = view.visible_rows();
    if view.is_header_pinned(&rows) {
        rows[0].at.row = RowIndex::TOP;
    }
    for (y, screen_row) in (stream.head_height()..).zip(rows) {
        let at = screen_row.at;
        let section = stream.sections[at.section];
        if stream.diff(section).is_some_and(|diff| stream.geometry.code_columns(section, diff).is_split) {
            canvas.clicks.add(y, left..left + columns.len() / 2, Click::Row(at, Side::Old));
        }
        canvas.clicks.add(y, columns.clone(), Click::Row(at, Side::New));
        if at == view.viewport.cursor && canvas.frame.cursor.is_none() {
            canvas.frame.cursor = Some(CellPosition { column: left, row: y });
        }
        let selection = selection.filter(|_| at.section == view.viewport.cursor.section);
        draw_row(&mut canvas.frame.writer(y, columns.clone(), view.theme().page), view, screen_row, selection);
    }
}

fn draw_row(writer: &mut RowWriter, view: &View, screen_row: ScreenRow, selection: Option<Span>) {
    let theme = view.theme();
    let section = view.stream.sections[screen_row.at.section];
    let layout = view.stream.layout(section);
    let Some(row) = layout.row(screen_row.at.row) else { return };
    let has_cursor = screen_row.at == view.viewport.cursor;
    let start_row = |writer: &mut RowWriter, background: Colour| {
        writer.background = if has_cursor { background.mix(theme.accent, 12) } else { background };
        writer.add(theme.accent, if has_cursor { "▌" } else { " " });
    };
    match &row.segment.kind {
        RowKind::FileHeader => {
            start_row(writer, theme.panel.mix(theme.text, 5));
            file_header(writer, view, section);
        }
        RowKind::Code { .. } => {
            let Some(diff) = view.stream.diff(section) else { return };
            let columns = view.stream.geometry.code_columns(section, diff);
            CodeRow { view, section, diff, columns, row, part: screen_row.part, has_cursor, selection }.draw(writer);
        }
        RowKind::Fold { heading } => {
            let Some(diff) = view.stream.diff(section) else { return };
            let hidden = row.segment.lines.old.len().max(row.segment.lines.new.len());
            start_row(writer, theme.page);
            writer.pad_to(view.stream.geometry.code_columns(section, diff).gutter - 2);
            writer.add(theme.faint, &format!("⋯ {}", plural(hidden as usize, "line"))).pad(2).add(theme.dim, heading);
        }
        RowKind::FoldedFile(line) => {
            start_row(writer, theme.page);
            writer.pad(1).spans(line);
        }
        RowKind::Prose(lines) | RowKind::Comment { lines, .. } => {
            start_row(writer, theme.page);
            writer.pad(1).spans(&lines[row.offset as usize]);
        }
        RowKind::Withdrawn(run) => {
            start_row(writer, theme.page.mix(theme.tint(theme.red), 13));
            writer.spans(&run.lines[row.offset as usize]);
        }
    }
}

fn file_header(writer: &mut RowWriter, view: &View, section: Section) {
    let Some(file) = view.stream.file_of(section).and_then(|file| view.document.files.get(file)) else { return };
    let theme = view.theme();
    let status = status_label(file.status, theme);
    let counts = line_counts(file.counts.unwrap_or_default(), theme);
    writer.add(theme.dim, if view.stream.is_folded_away(file.id) { "▸ " } else { "▾ " });
    writer.bold(status.colour, status.letter).pad(1);
    writer.within(writer.end().saturating_sub(line_width(&counts) + 1), |writer| {
        if let Some(previous) = &file.previous_path {
            writer.add(theme.dim, &tail(previous, writer.room() / 2)).add(theme.dim, " → ");
        }
        writer.bold(theme.text, &tail(&file.path, writer.room()));
        if file.status != Status::Modified && writer.room() > width(status.word) + 2 {
            writer.pad(2).add(status.colour, status.word);
        }
        if view.document.approvals.is_whole(file.id) {
            writer.pad(2).add(theme.green, "✓");
        }
    });
    writer.spans(&counts);
}

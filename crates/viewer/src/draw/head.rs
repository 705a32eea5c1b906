//! What is pinned above the stream: a change's title, or a step's title, place and note.

use super::Canvas;
use super::files::line_counts;
use crate::frame::RowWriter;
use crate::session::View;
use crate::text::{plural, tail, width};
use crate::window::Click;
use docent_protocol::keys::Action;
use docent_protocol::{Side, Step};

/// A row of dots that is longer than this, together with the title, tells nothing at a glance.
const MAX_COLUMNS_WITH_DOTS: usize = 140;

pub fn draw(canvas: &mut Canvas, view: &View) {
    let columns = view.stream.options.columns;
    let panel = view.theme().panel;
    let height = view.stream.head_height();
    let Some(step) = view.stream.current_step() else {
        canvas.clicks.add(0, 0..columns, Click::Action(Action::Sessions));
        change_title(&mut canvas.frame.writer(0, 0..columns, panel), view);
        return;
    };
    canvas.clicks.add(0, 0..columns, Click::Action(Action::List));
    let note = &view.stream.pinned_note;
    for y in 0..height.min(2 + note.len()) {
        let mut row = canvas.frame.writer(y, 0..columns, panel);
        match y {
            0 => step_title(&mut row, view, step),
            1 => step_place(&mut row, view, step),
            _ => {
                row.pad(2).add(view.theme().text, &note[y - 2]);
            }
        }
    }
}

fn change_title(row: &mut RowWriter, view: &View) {
    let theme = view.theme();
    let files = &view.document.files;
    row.pad(1).bold(theme.accent, &view.document.info.title);
    row.pad(2).add(theme.dim, &plural(files.total(), "file")).pad(1);
    match files.line_totals() {
        Some(totals) => row.spans(&line_counts(totals, theme)),
        None => row.add(theme.faint, " counting…"),
    };
}

/// The title, and at the right a dot for each step if there is room.
fn step_title(row: &mut RowWriter, view: &View, step: &Step) {
    let theme = view.theme();
    let current = view.stream.outline.step;
    let steps = view.document.info.steps().len();
    let has_dots = steps > 1 && steps * 2 + width(&step.title) + 6 < row.end().min(MAX_COLUMNS_WITH_DOTS);
    let dots = if has_dots { steps } else { 0 };
    row.within(row.end() - dots * 2, |row| {
        row.pad(2).bold(theme.accent, &step.title);
        if view.document.is_step_approved(current) {
            row.add(theme.green, "  ✓ approved");
        }
    });
    for index in 0..dots as u32 {
        let dot = if view.document.threads.on_step(index).next().is_some() {
            "◆ "
        } else if index <= current {
            "● "
        } else {
            "○ "
        };
        row.add(if index == current { theme.accent } else { theme.faint }, dot);
    }
}

fn step_place(row: &mut RowWriter, view: &View, step: &Step) {
    let theme = view.theme();
    let warning = match (step.changed, step.span.side) {
        (true, _) => "  changed since this step was written",
        (false, Side::Old) => "  deleted",
        (false, Side::New) => "",
    };
    let place = format!("{}:{}-{}", step.name, step.span.lines.first, step.span.lines.last);
    let more = out_of_sight(view, step);
    let room = row.end().saturating_sub(3 + width(warning) + width(&more)).max(row.end() / 2);
    row.pad(2).add(theme.dim, &tail(&place, room)).add(theme.yellow, warning).add(theme.yellow, &more);
}

/// Says which way the rest of a step is, and with `▶` that highlighted lines are among it.
fn out_of_sight(view: &View, step: &Step) -> String {
    let visible = view.visible_rows();
    let layout = view.layout();
    let row_of = |line| layout.row_of(step.span.side, line);
    let (Some(top), Some(bottom), Some(first), Some(last)) =
        (visible.first(), visible.last(), row_of(step.span.lines.first), row_of(step.span.lines.last))
    else {
        return String::new();
    };
    let highlighted = view.stream.highlighted_rows(view.section());
    let sign = |has_more: bool, has_highlight: bool, words: &str| match (has_highlight, has_more) {
        (true, _) => format!("  {words} ▶"),
        (false, true) => format!("  {words}"),
        (false, false) => String::new(),
    };
    let above = sign(first < top.at.row, highlighted.iter().any(|rows| rows.0 < top.at.row), "↑ more");
    above + &sign(last > bottom.at.row, highlighted.iter().any(|rows| rows.1 > bottom.at.row), "↓ more")
}

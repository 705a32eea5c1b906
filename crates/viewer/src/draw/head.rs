//! What is pinned above the stream: a change's title, or a step's title, place and note.

use super::{Click, Screen, plural};
use crate::paint::{Colour, Line, Theme, tail, width};
use crate::review::Review;
use docent_protocol::keys::Action;
use docent_protocol::{Side, Sides, Status, Step};

pub fn draw(screen: &mut Screen, review: &Review) {
    let mut lines = review.current_step().map_or_else(|| vec![title(review)], |step| step_lines(review, step));
    lines.truncate(review.head_height());
    screen.on_click(
        0..review.look.columns,
        0,
        Click::Action(if review.is_walk() { Action::List } else { Action::Sessions }),
    );
    lines.into_iter().enumerate().for_each(|(y, line)| screen.put(0, y, line));
}

pub fn status(status: Status, theme: &Theme) -> (&'static str, Colour, &'static str) {
    match status {
        Status::Added => ("A", theme.green, "added"),
        Status::Untracked => ("A", theme.green, "untracked"),
        Status::Deleted => ("D", theme.red, "deleted"),
        Status::Renamed => ("R", theme.violet, "renamed"),
        Status::Copied => ("C", theme.violet, "copied"),
        Status::Conflicted => ("U", theme.red, "conflict"),
        Status::Modified | Status::Unchanged => ("M", theme.yellow, "modified"),
    }
}

/// `+3 -1`, each part after a space and only if it is not 0.
pub fn counts(counts: Sides<u32>, theme: &Theme) -> Vec<(Colour, String)> {
    let parts = [(theme.green, '+', counts.new), (theme.red, '-', counts.old)];
    parts
        .into_iter()
        .filter(|(.., count)| *count > 0)
        .map(|(colour, sign, count)| (colour, format!(" {sign}{count}")))
        .collect()
}

fn title(review: &Review) -> Line {
    let theme = review.look.theme;
    let mut line = Line::new(review.look.columns, theme.panel);
    line.pad(1)
        .bold(theme.accent, &review.view.title)
        .pad(2)
        .add(theme.dim, &plural(review.total_files, "file"))
        .pad(1);
    match review.totals {
        Some(totals) => counts(totals, theme).iter().for_each(|(colour, text)| _ = line.add(*colour, text)),
        None => _ = line.add(theme.faint, " counting…"),
    }
    line
}

fn step_lines(review: &Review, step: &Step) -> Vec<Line> {
    let (theme, columns) = (review.look.theme, review.look.columns);
    let mut title = Line::new(columns, theme.panel);
    let steps = review.view.steps.len();
    let dots = if steps > 1 && steps * 2 + width(&step.title) + 6 < columns.min(140) { steps } else { 0 };
    title.within(columns.saturating_sub(dots * 2), |title| {
        _ = title
            .pad(2)
            .bold(theme.accent, &step.title)
            .add(theme.green, if review.is_step_approved(review.step) { "  ✓ approved" } else { "" })
    });
    for index in 0..dots as u32 {
        let has_comments = review.threads.on_step(index).next().is_some();
        title.add(
            if index == review.step { theme.accent } else { theme.faint },
            if has_comments {
                "◆ "
            } else if index <= review.step {
                "● "
            } else {
                "○ "
            },
        );
    }
    let mut place = Line::new(columns, theme.panel);
    let warning = match (step.changed, step.span.side) {
        (true, _) => "  changed since this step was written",
        (false, Side::Old) => "  deleted",
        (false, Side::New) => "",
    };
    let name = format!("{}:{}-{}", step.name, step.span.lines.first, step.span.lines.last);
    place
        .pad(2)
        .add(theme.dim, &tail(&name, columns.saturating_sub(3 + warning.len()).max(columns / 2)))
        .add(theme.yellow, warning);
    let note = review.pinned_note(step).unwrap_or_default().into_iter().map(|text| {
        let mut line = Line::new(columns, theme.panel);
        line.pad(2).add(theme.text, &text);
        line
    });
    [title, place].into_iter().chain(note).chain([Line::new(columns, theme.page)]).collect()
}

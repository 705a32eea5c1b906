//! The stream: file headers, code, folds and comments.

use super::{Click, Screen, head, plural};
use crate::code::{Overlay, Start};
use crate::layout::{Kind, Row};
use crate::paint::{Colour, Line, tail, width};
use crate::review::{Position, Review, Section, Top};
use docent_protocol::{FileDiff, Side, Span, Status, Tone, matches};

/// One row of code on one side of the screen.
struct Pane<'a> {
    review: &'a Review,
    section: Section,
    diff: &'a FileDiff,
    row: Row<'a>,
    /// Which of a wrapped line's rows this is.
    part: usize,
    is_cursor_row: bool,
    selection: Option<Span>,
}

pub fn draw(screen: &mut Screen, review: &Review) {
    let (x, width, theme) = (review.tree_width(), review.body_width(), review.look.theme);
    let (rows, selection, head) = (review.on_screen(), review.selection(), review.head_height());
    for index in 0..review.body_height() {
        let mut line = Line::new(width, theme.page);
        if let Some(Top { mut at, part }) = rows.get(index).copied() {
            let section = review.sections()[at.section];
            // The header of the file at the top stays in view.
            if index == 0 && matches!(section, Section::File(_)) && rows.len() > 2 {
                at.row = 0;
            }
            if review.is_split(section) {
                screen.on_click(x..x + width / 2, head + index, Click::Row(at, Side::Old));
            }
            screen.on_click(x..x + width, head + index, Click::Row(at, Side::New));
            row(&mut line, review, at, part, selection.filter(|_| at.section == review.cursor.section));
        }
        screen.put(x, head + index, line);
    }
}

fn row(line: &mut Line, review: &Review, at: Position, part: usize, selection: Option<Span>) {
    let (section, theme, is_cursor_row) = (review.sections()[at.section], review.look.theme, at == review.cursor);
    let layout = review.layout(section);
    let Some(row) = layout.row(at.row) else { return };
    let start = |line: &mut Line, paper: Colour| {
        line.paper = if is_cursor_row { paper.mix(theme.accent, 12) } else { paper };
        line.add(theme.accent, if is_cursor_row { "▌" } else { " " });
    };
    match (&row.segment.kind, review.diff(section)) {
        (Kind::Header, _) => {
            start(line, theme.panel.mix(theme.text, 5));
            header(line, review, section);
        }
        (Kind::Prose(rows) | Kind::Folded(rows) | Kind::Comment(_, rows), _) => {
            start(line, theme.page);
            line.pad(1).prose(&rows[row.offset as usize]);
        }
        (Kind::Withdrawn { rows, .. }, _) => {
            start(line, theme.page.mix(theme.wash(theme.red), 13));
            line.prose(&rows[row.offset as usize]);
        }
        (Kind::Fold(heading), Some(diff)) => {
            start(line, theme.page);
            let count = row.segment.lines.old.len().max(row.segment.lines.new.len());
            line.pad_to(review.gutter(section, diff) - 2)
                .add(theme.faint, &format!("⋯ {}", plural(count, "line")))
                .pad(2)
                .add(theme.dim, heading);
        }
        (Kind::Code(_), Some(diff)) => {
            let pane = Pane { review, section, diff, row, part, is_cursor_row, selection };
            if review.is_split(section) {
                for side in Side::BOTH {
                    let end = if side == Side::Old { line.width / 2 } else { line.width };
                    line.within(end, |line| pane.draw(line, &[side], row.lines[side].map(|number| (side, number))));
                }
            } else {
                let own = row.line(Side::New);
                pane.draw(
                    line,
                    if review.compares(section) {
                        &Side::BOTH
                    } else if row.lines.new.is_some() {
                        &[Side::New]
                    } else {
                        &[Side::Old]
                    },
                    own,
                );
            }
        }
        _ => {}
    }
}

fn header(line: &mut Line, review: &Review, section: Section) {
    let (theme, Some(file)) = (review.look.theme, review.file_of(section).and_then(|file| review.entry(file))) else {
        return;
    };
    let (letter, colour, word) = head::status(file.status, theme);
    line.add(theme.dim, if review.is_closed(file.id) { "▸ " } else { "▾ " }).bold(colour, letter).pad(1);
    let counts = head::counts(file.counts.unwrap_or_default(), theme);
    let end = line.width.saturating_sub(counts.iter().map(|(_, text)| width(text)).sum::<usize>() + 1);
    line.within(end, |line| {
        if let Some(previous) = &file.previous_path {
            line.add(theme.dim, &tail(previous, line.room() / 2)).add(theme.dim, " → ");
        }
        line.bold(theme.text, &tail(&file.path, line.room()));
        if file.status != Status::Modified && line.room() > word.len() + 2 {
            line.pad(2).add(colour, word);
        }
        if review.approvals.is_whole(file.id) {
            line.pad(2).add(theme.green, "✓");
        }
    });
    for (colour, text) in counts {
        line.add(colour, &text);
    }
}

impl Pane<'_> {
    /// `numbered` are the sides whose line numbers show, and `own` is the line whose text does.
    fn draw(&self, line: &mut Line, numbered: &[Side], own: Option<(Side, u32)>) {
        let Pane { review, diff, row, part, .. } = *self;
        let theme = review.look.theme;
        let Some((side, number)) = own else {
            line.paper = theme.page.mix(theme.panel, 50);
            return;
        };
        let change = if let Kind::Code(change) = row.segment.kind { change } else { None };
        let covers = |span: Span| {
            numbered.contains(&span.side) && row.lines[span.side].is_some_and(|line| span.lines.contains(line))
        };
        let moved = diff.moved.iter().find(|moved| change.is_some() && covers(moved.span));
        let is_restored = side == Side::New && review.approvals.is_restored(diff.file, number);
        let hue = change.map(|_| if side == Side::Old { theme.red } else { theme.green });
        let hue = hue.or(is_restored.then_some(theme.yellow));
        let step = review.current_step().filter(|step| step.span.side == side);
        let is_highlighted = step.is_some_and(|step| step.highlight.iter().any(|lines| lines.contains(number)));
        let has_cursor = self.is_cursor_row && (numbered.len() == 2 || row.line(review.side) == own);
        let wash =
            moved.map(|_| theme.violet).or(hue).or(is_highlighted.then_some(theme.yellow)).map(|hue| theme.wash(hue));
        let (is_approved, flag) =
            (review.approvals.has(diff.file, side, number), review.flag_on(diff.file, side, number));
        line.paper = wash.map_or(theme.page, |wash| theme.page.mix(wash, if is_approved { 5 } else { 13 }));
        line.paper = match self.selection.is_some_and(covers) {
            true => line.paper.mix(theme.accent, 28),
            false => line.paper.mix(wash.unwrap_or(theme.accent), if has_cursor { 12 } else { 0 }),
        };

        line.add(theme.accent, if has_cursor { "▌" } else { " " });
        let digits = review.digits(diff);
        for side in numbered {
            match row.lines[*side].filter(|_| part == 0) {
                Some(number) => line.add(
                    if has_cursor {
                        theme.text
                    } else if wash.is_some() {
                        theme.dim
                    } else {
                        theme.faint
                    },
                    &format!("{number:digits$} "),
                ),
                None => line.pad(digits + 1),
            };
        }
        // A comment on a whole step is on no line in particular.
        let is_commented = || {
            review
                .threads
                .on_file(Some(diff.file))
                .filter_map(|comment| comment.span_in_view())
                .any(|span| covers(span) && step.is_none_or(|step| step.span != span))
        };
        let is_in_step = review.compares(self.section) && step.is_some_and(|step| step.span.lines.contains(number));
        match () {
            () if part > 0 => line.pad(1),
            () if flag.is_some() => line.add(theme.yellow, "⚑"),
            () if is_highlighted => line.add(theme.yellow, "▶"),
            () if is_commented() => line.add(theme.accent, "•"),
            () if is_approved => line.add(theme.green, "✓"),
            () => line.add(theme.faint, if is_in_step { "│" } else { " " }),
        };
        match hue.filter(|_| part == 0) {
            Some(hue) => line
                .add(hue, if side == Side::Old { "-" } else { "+" })
                .add(theme.violet, if moved.is_some() { "»" } else { " " }),
            None => line.pad(2),
        };

        let Some(code) = review.code(diff, side, number) else { return };
        let start = if review.look.wrap {
            code.rows(review.shape(self.section, diff)).get(part).copied()
        } else {
            Some(Start::default())
        };
        let Some(start) = start else { return };
        let paper = line.paper;
        let emphasis = change
            .filter(|_| moved.is_none())
            .map(|change| review.emphasis(diff, change, side, number))
            .unwrap_or_default();
        let mut overlays: Vec<_> = emphasis
            .into_iter()
            .map(|bytes| Overlay { bytes, paper: paper.mix(wash.unwrap_or(paper), 24), ink: None })
            .collect();
        for mark in review.marks.iter().filter(|mark| {
            mark.file == diff.file && row.lines[mark.side] == Some(mark.line) && numbered.contains(&mark.side)
        }) {
            let (paper, ink) = if mark.tone == Tone::Dim {
                (paper, theme.faint)
            } else {
                (paper.mix(theme.tone(mark.tone), 40), theme.text)
            };
            overlays.push(Overlay { bytes: mark.bytes.clone(), paper, ink: Some(ink) });
        }
        let found = review.search.iter().flat_map(|search| matches(&code.text, &search.query)).take(1000);
        overlays.extend(found.map(|bytes| Overlay {
            bytes,
            paper: paper.mix(theme.tone(Tone::Match), if has_cursor { 55 } else { 35 }),
            ink: Some(theme.text),
        }));

        let tab_width = review.look.tab_width;
        let mut has_ended = true;
        if review.look.wrap {
            has_ended = code.draw(line, start, 0, tab_width, theme, &overlays);
        } else {
            let edge = line.width;
            line.width = edge.saturating_sub(1).max(line.used);
            has_ended &= code.draw(line, start, review.left, tab_width, theme, &overlays);
            line.width = edge;
            if !has_ended {
                line.pad_to(edge.saturating_sub(1)).add(theme.dim, "›");
            }
        }
        if let Some(flag) = flag.filter(|_| has_ended) {
            line.pad(2).add(theme.yellow, &flag.message);
        }
        if has_ended && is_restored && !review.approvals.is_restored(diff.file, number.saturating_sub(1)) {
            line.pad(2).add(theme.yellow, "back, though you approved its removal");
        }
        if has_ended && change.is_some() {
            if code.crlf && diff.line_endings_differ {
                line.add(theme.yellow, "␍");
            }
            if diff.texts[side].is_some_and(|text| text.lacks_last_newline && text.lines == number) {
                line.pad(2).add(theme.dim, "\\ No newline at end of file");
            }
            if let Some(moved) = moved.filter(|moved| moved.span.lines.first == number) {
                let place = format!(
                    "moved {} {}:{}",
                    if side == Side::Old { "to" } else { "from" },
                    tail(&moved.other_path, 40),
                    moved.other_line
                );
                line.pad(2).add(theme.violet, &place);
            }
        }
    }
}

//! Jumps. The host may not have sent a file yet, so a jump can land later, and a key never waits.

use super::Navigator;
use crate::document::{Location, SideLine, has_no_lines};
use crate::layout::{RowIndex, Section, lines_around};
use crate::session::{Direction, Jump, JumpTarget, Position, ScreenRow, Stream, View};
use docent_protocol::{CommentId, FileDiff, Focus, LineNumber, RowSelection, Side, Span, matches};

#[derive(PartialEq)]
enum Landing {
    Landed,
    MustWait,
}

pub fn go(navigator: &mut Navigator, section: Section, target: JumpTarget) {
    let viewport = &mut navigator.session.viewport;
    viewport.selection_start = None;
    viewport.pending_jump = None;
    viewport.is_placed = true;
    viewport.is_line_chosen = matches!(target, JumpTarget::Match(_));
    viewport.lost_place = None;
    if let Section::Step { index, diff_view } = section {
        show_step(navigator, index, diff_view);
    }
    if navigator.view().stream.index_of(section).is_none() {
        navigator.set_filter(String::new());
    }
    let index = navigator.view().stream.index_of(section);
    let must_wait = match index {
        None => !navigator.session.document.files.is_complete(),
        Some(index) if land(navigator, index, &target) == Landing::MustWait => {
            navigator.jump_to(Position { section: index, row: RowIndex::TOP }, 0);
            true
        }
        Some(_) => false,
    };
    if must_wait {
        navigator.session.viewport.pending_jump = Some(Jump { section, target });
    }
}

/// Goes where an agent says, or where the session was left.
pub fn go_to_focus(navigator: &mut Navigator, focus: Focus) {
    if navigator.session.outline.hides_agent_notes != focus.hides_agent_notes {
        navigator.keeping_place(|session, _| session.outline.hides_agent_notes = focus.hides_agent_notes);
    }
    // Scrolled sideways, the line could be there and not be seen.
    navigator.session.viewport.left = 0;
    let target = match (focus.comment, focus.line) {
        (Some(comment), _) => JumpTarget::Comment(comment),
        (None, Some(line)) => JumpTarget::Line(line),
        (None, None) => JumpTarget::Start,
    };
    let index = focus.step.unwrap_or(0);
    match (navigator.session.document.info.step(index), focus.file) {
        (Some(step), _) => {
            let is_on_other_side = focus.line.is_some_and(|(side, _)| side != step.span.side);
            let diff_view = navigator.options.diff_view || is_on_other_side;
            go(navigator, Section::Step { index, diff_view }, target);
        }
        (None, Some(file)) => go(navigator, Section::File(file), target),
        (None, None) => go(navigator, Section::Preface, JumpTarget::Start),
    }
}

pub fn go_to_location(navigator: &mut Navigator, location: Location) {
    if navigator.session.document.files.get(location.file).is_some() {
        go(navigator, Section::File(location.file), location.line.map_or(JumpTarget::Start, JumpTarget::Line));
    } else {
        navigator.say("That file is not in this view");
    }
}

/// The first of `locations` after the cursor, going round at the end, with its number in the order of the view.
pub fn next_location(view: &View, locations: &[Location]) -> Option<(usize, Location)> {
    let files = &view.document.files;
    let current_file = view.stream.file_of(view.section());
    // In the cursor's file they are compared with the cursor, so by row. Elsewhere their lines give the order.
    let order = |location: &Location| {
        let within_file = match location.line {
            Some((side, line)) if Some(location.file) == current_file => {
                view.layout().row_of(side, line).map_or(0, RowIndex::rows_above)
            }
            Some((_, line)) => line.0,
            None => 0,
        };
        Some((files.index_of(location.file)?, within_file))
    };
    let cursor = current_file.and_then(|file| Some((files.index_of(file)?, view.viewport.cursor.row.rows_above())));
    let ordered = locations.iter().filter_map(|location| Some((order(location)?, *location)));
    let (next_order, next) = ordered.clone().min_by_key(|(order, _)| (Some(*order) <= cursor, *order))?;
    Some((ordered.filter(|(order, _)| *order < next_order).count() + 1, next))
}

/// Scrolls to a comment that the person has just written, if it is not in view.
pub fn reveal_comment(navigator: &mut Navigator, id: &CommentId) {
    let view = navigator.view();
    let find_in = |section: usize| {
        let row = view.stream.layout(view.stream.sections[section]).row_of_comment(id)?;
        Some(Position { section, row })
    };
    let Some(heading) = find_in(view.viewport.cursor.section).or_else(|| find_in(0)) else { return };
    let is_in_comment = |at: &Position| {
        let layout = view.stream.layout_at(*at);
        layout.row(at.row).is_some_and(|row| row.behaviour().comment.is_some_and(|own| **own == *id))
    };
    let below = std::iter::successors(Some(heading), |at| view.stream.next(*at, Direction::Forward));
    let rows = below.take_while(is_in_comment).count() as isize;
    // Under its heading there must be room for the rest of it. The first row may be covered by a file's header.
    let lowest = (view.stream.body_height() as isize - rows).max(1);
    match view.visible_rows().iter().position(|row| *row == heading.into()) {
        Some(y) if y as isize <= lowest => {}
        Some(y) => navigator.scroll(y as isize - lowest),
        None => {
            navigator.move_cursor_to(heading);
            let y = navigator.view().cursor_y();
            navigator.jump_to(heading, y.min(lowest));
        }
    }
}

/// Scrolls to a match on the cursor's line that lies beyond the edge, or far down a line that wraps.
pub fn reveal_match(navigator: &mut Navigator) {
    if let Some(left) = column_that_shows_match(&navigator.view()) {
        navigator.session.viewport.left = left;
    }
    if let Some(part) = hidden_part_with_match(&navigator.view()) {
        let (viewport, stream) = navigator.viewport_and_stream();
        viewport.put_cursor_at(&stream, stream.body_height() as isize / 3 - part as isize);
    }
}

fn hidden_part_with_match(view: &View) -> Option<usize> {
    let query = &view.search.filter(|_| view.stream.options.wrap)?.query;
    let diff = view.diff()?;
    let (side, line) = view.cursor_line()?;
    let code = view.document.code(diff, side, line)?;
    let found = matches(&code.text, query).into_iter().next()?;
    let shape = view.stream.geometry.code_columns(view.section(), diff).shape;
    let part = code.row_starts(shape).iter().rposition(|start| start.byte < found.end)?;
    (!view.visible_rows().contains(&ScreenRow { at: view.viewport.cursor, part })).then_some(part)
}

fn column_that_shows_match(view: &View) -> Option<usize> {
    let query = &view.search.filter(|_| !view.stream.options.wrap)?.query;
    let diff = view.diff()?;
    let (side, line) = view.cursor_line()?;
    let code = view.document.code(diff, side, line)?;
    let found = matches(&code.text, query).into_iter().next()?;
    let shape = view.stream.geometry.code_columns(view.section(), diff).shape;
    let start = code.column_of(found.start, shape.tab_width);
    let end = code.column_of(found.end, shape.tab_width);
    let left = view.viewport.left;
    if left <= start && end <= left + shape.columns {
        return None;
    }
    Some(if end <= shape.columns { 0 } else { start.saturating_sub(shape.columns / 3) })
}

/// All the rows of a section that can be approved: its file's, or its step's.
pub fn approvable_rows(stream: &Stream, section: Section, diff: &FileDiff) -> RowSelection {
    let document = stream.document;
    match section.step(&document.info) {
        Some(step) => document.approvals.rows_in_step(diff, step.span),
        None => document.approvals.rows_in_file(diff),
    }
}

/// The first unapproved line of a section. With `below_row`, only runs of lines that start under that row count.
pub fn first_unapproved(stream: &Stream, section: Section, below_row: Option<RowIndex>) -> Option<SideLine> {
    let diff = stream.diff(section)?;
    let unapproved = stream.document.approvals.unapproved(diff.file, &approvable_rows(stream, section, diff));
    first_line_of(stream, section, diff, &unapproved, below_row)
}

/// The line at which the first of some rows is. For withdrawn lines, that is the line under them.
pub fn first_line_of(
    stream: &Stream,
    section: Section,
    diff: &FileDiff,
    rows: &RowSelection,
    below_row: Option<RowIndex>,
) -> Option<SideLine> {
    if has_no_lines(rows) {
        return None;
    }
    let layout = stream.layout(section);
    let row_of = |(side, line): &SideLine| layout.row_of(*side, *line);
    let is_below = |line: &SideLine| below_row.is_none() || row_of(line) > below_row;
    let first_on = |side: Side| rows.lines[side].iter().map(|lines| (side, lines.start)).find(is_below);
    let line_under = |before: LineNumber| match diff.texts.new {
        Some(text) => (Side::New, before.min(text.last_line())),
        None => (Side::Old, LineNumber::FIRST),
    };
    let withdrawn = stream.document.approvals.withdrawn(diff.file).iter();
    let first_withdrawn =
        withdrawn.filter(|run| rows.withdrawn.contains(&run.id)).map(|run| line_under(run.before)).find(is_below);
    [first_on(Side::Old), first_on(Side::New), first_withdrawn].into_iter().flatten().min_by_key(row_of)
}

/// Makes a walk show another step, or the other view of this one.
fn show_step(navigator: &mut Navigator, index: u32, diff_view: bool) {
    let session = &mut *navigator.session;
    let Some(last_step) = session.document.info.steps().len().checked_sub(1) else { return };
    let index = index.min(last_step as u32);
    if index != session.outline.step {
        session.viewport.left = 0;
    } else if diff_view == navigator.options.diff_view {
        return;
    }
    session.outline.step = index;
    navigator.options.diff_view = diff_view;
    session.viewport.side = Side::New;
    session.viewport.cursor = Position::default();
    session.viewport.top = ScreenRow::default();
}

fn land(navigator: &mut Navigator, index: usize, target: &JumpTarget) -> Landing {
    let view = navigator.view();
    let section = view.stream.sections[index];
    let diff = view.stream.diff(section).filter(|diff| section.can_show(diff)).cloned();
    if section != Section::Preface && diff.is_none() {
        return Landing::MustWait;
    }
    let line = target_line(&view, section, target);
    let is_comment = matches!(target, JumpTarget::Comment(_) | JumpTarget::AnyComment(_));
    if let Some(diff) = diff.filter(|_| line.is_some() || is_comment) {
        unfold_target(navigator, section, &diff, line);
    }

    let stream = navigator.view().stream;
    let layout = stream.layout(section);
    let height = stream.body_height();
    let (row, y) = match target {
        JumpTarget::Start | JumpTarget::StepLines => return land_at_start(navigator, index, target),
        JumpTarget::End => (Some(layout.last_row()), height - 1),
        JumpTarget::Hunk(direction) => (direction.first_of(layout.hunk_rows.iter().copied()), stream.hunk_margin()),
        JumpTarget::AnyComment(direction) => (direction.first_of(layout.comments()).map(|(row, _)| row), height / 3),
        JumpTarget::Comment(id) => match layout.row_of_comment(id) {
            Some(row) => (Some(row), height / 3),
            None => return Landing::MustWait,
        },
        JumpTarget::Line(_) | JumpTarget::Match(_) | JumpTarget::Unapproved => {
            (line.and_then(|(side, line)| layout.row_of(side, line)), height / 3)
        }
    };
    navigator.session.viewport.side = line.map_or(Side::New, |(side, _)| side);
    navigator.jump_to(Position { section: index, row: row.unwrap_or(RowIndex::TOP) }, y as isize);
    reveal_match(navigator);
    Landing::Landed
}

/// The line to land on, for the targets that are lines.
fn target_line(view: &View, section: Section, target: &JumpTarget) -> Option<SideLine> {
    let stream = &view.stream;
    match target {
        JumpTarget::Line(line) => Some(*line),
        JumpTarget::Unapproved if stream.is_folded_away(stream.file_of(section)?) => None,
        JumpTarget::Unapproved => first_unapproved(stream, section, None),
        JumpTarget::Match(direction) => direction.first_of(view.search?.hits_in(stream, section).into_iter()),
        JumpTarget::Start
        | JumpTarget::StepLines
        | JumpTarget::End
        | JumpTarget::Hunk(_)
        | JumpTarget::AnyComment(_)
        | JumpTarget::Comment(_) => None,
    }
}

/// Opens a file, and unfolds the code around `line` if that is hidden.
fn unfold_target(navigator: &mut Navigator, section: Section, diff: &FileDiff, line: Option<SideLine>) {
    // It must stay open even if the news that it is approved is still on its way.
    navigator.session.outline.set_folded_away(diff.file, Some(false));
    let Some((side, line)) = line.filter(|_| !diff.partial) else { return };
    let layout = navigator.view().stream.layout(section);
    if layout.row_of(side, line).and_then(|row| layout.row(row)).is_some_and(|row| row.hides_lines()) {
        navigator.session.outline.edit_folds(diff.file).unfolded.push(lines_around(diff, Span::line(side, line)));
    }
}

fn land_at_start(navigator: &mut Navigator, index: usize, target: &JumpTarget) -> Landing {
    let (viewport, stream) = navigator.viewport_and_stream();
    let section = stream.sections[index];
    let (row, y) = stream.opening_row(section);
    // A note that is too long to pin stands above the code, and is read first.
    let has_long_note = stream.current_step().is_some_and(|step| stream.geometry.pinned_note(step).is_none());
    let opens_on_note = has_long_note && *target == JumpTarget::Start;
    let opening = match (section, stream.sections.get(1)) {
        (Section::Step { diff_view, .. }, _) if !opens_on_note => {
            let y = if diff_view { y } else { row.rows_above() as isize };
            viewport.jump_to(&stream, Position { section: index, row }, y);
            let highlighted = stream.highlighted_rows(section).into_iter().min();
            if let Some(row) = highlighted.map(|rows| rows.0)
                && !viewport.visible_rows(&stream).contains(&Position { section: index, row }.into())
            {
                viewport.jump_to(&stream, Position { section: index, row }, stream.hunk_margin() as isize);
            }
            return Landing::Landed;
        }
        (Section::Preface, Some(first_file)) if stream.diff(*first_file).is_none() => return Landing::MustWait,
        (Section::Preface, Some(first_file)) => Position { section: 1, row: stream.opening_row(*first_file).0 },
        _ => Position { section: index, row },
    };
    // The top is shown, and the cursor goes to the first line that matters if that is in view.
    viewport.jump_to(&stream, Position { section: index, row: RowIndex::TOP }, 0);
    if viewport.visible_rows(&stream).contains(&opening.into()) {
        viewport.cursor = opening;
    }
    Landing::Landed
}

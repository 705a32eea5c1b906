//! Moving the cursor, scrolling and selecting.

use super::jump::go;
use super::{Navigator, folding, searching};
use crate::document::Content;
use crate::layout::RowIndex;
use crate::session::{Direction, JumpTarget, Position, ScreenRow, View};
use docent_protocol::Side;

/// The rows that one press scrolls a walk by, and the columns that one scrolls anything sideways by.
const WALK_SCROLL_ROWS: isize = 3;
const SIDEWAYS_COLUMNS: isize = 8;

/// What a key moves by.
#[derive(Clone, Copy)]
pub enum Motion {
    /// A line in a change, and a few in a walk.
    Scroll,
    Line,
    Page,
    End,
    Sideways,
    /// A match while there is a search, and otherwise a step or a file.
    Item,
    Hunk,
    Comment,
}

pub fn move_by(navigator: &mut Navigator, motion: Motion, direction: Direction) {
    // A jump that has not landed gives way to a move.
    navigator.session.viewport.pending_jump = None;
    navigator.session.viewport.lost_place = None;
    let has_search = navigator.session.search.is_some();
    let sign = direction.pick(1, -1);
    let (viewport, stream) = navigator.viewport_and_stream();
    match motion {
        Motion::Scroll if stream.is_walk() && !viewport.is_selecting() => {
            viewport.scroll_with_cursor(&stream, sign * WALK_SCROLL_ROWS);
        }
        Motion::Scroll | Motion::Line => next_row(navigator, direction),
        Motion::Page => viewport.scroll_with_cursor(&stream, sign * (stream.body_height() as isize - 2).max(1)),
        Motion::End => go_to_end(navigator, direction),
        Motion::Sideways => scroll_sideways(navigator, sign * SIDEWAYS_COLUMNS),
        Motion::Item if has_search => searching::next_match(navigator, direction),
        Motion::Item => match stream.document.info.content {
            Content::Walk(_) => next_step(navigator, direction),
            Content::Change => next_file(navigator, direction),
        },
        Motion::Hunk => next_hunk(navigator, direction),
        Motion::Comment => next_comment(navigator, direction),
    }
    navigator.session.viewport.is_line_chosen |= matches!(motion, Motion::Line);
}

pub fn next_step(navigator: &mut Navigator, direction: Direction) {
    let step = navigator.view().sections_beyond(direction).next();
    match step {
        Some(step) => go(navigator, step, JumpTarget::Start),
        None => navigator.say(direction.pick("This is the last step", "This is the first step")),
    }
}

/// To the right, it stops where the widest line in view ends.
pub fn scroll_sideways(navigator: &mut Navigator, columns: isize) {
    let left = navigator.session.viewport.left;
    let mut wanted = left.saturating_add_signed(columns);
    if columns > 0 {
        let view = navigator.view();
        let furthest = view.visible_rows().into_iter().filter_map(|row| overflow(&view, row)).max();
        wanted = wanted.min(furthest.unwrap_or(0).max(left));
    }
    navigator.session.viewport.left = wanted;
}

/// Takes a click on a row.
pub fn point_at(navigator: &mut Navigator, at: Position, side: Side) {
    let viewport = &mut navigator.session.viewport;
    viewport.move_cursor(at);
    viewport.side = side;
    viewport.is_line_chosen = true;
    viewport.lost_place = None;
    viewport.pending_jump = None;
    viewport.selection_start = None;
    folding::open_at_cursor(navigator);
}

/// Extends a selection with the mouse, within the cursor's file.
pub fn drag_to(navigator: &mut Navigator, at: Position) {
    let (viewport, stream) = navigator.viewport_and_stream();
    if at == viewport.cursor {
        return;
    }
    if !viewport.is_selecting() {
        viewport.selection_start = stream.nearest_line(viewport.cursor, viewport.side);
    }
    let section = viewport.cursor.section;
    viewport.cursor = at.clamp(Position { section, row: RowIndex::TOP }, stream.last_in(section));
}

pub fn toggle_selection(navigator: &mut Navigator) {
    let (viewport, stream) = navigator.viewport_and_stream();
    if viewport.selection_start.take().is_some() {
        return;
    }
    viewport.selection_start = stream.nearest_line(viewport.cursor, viewport.side);
    match viewport.selection_start.and_then(|(side, line)| stream.layout_at(viewport.cursor).row_of(side, line)) {
        Some(row) => viewport.cursor.row = row,
        None => navigator.say("Move to a line to select from"),
    }
}

/// Clears the selection, or else the search, or else the filter. Returns false if there was none of them.
pub fn cancel(navigator: &mut Navigator) -> bool {
    let session = &mut *navigator.session;
    if session.viewport.selection_start.take().is_some() || session.search.take().is_some() {
        return true;
    }
    let was_filtered = session.outline.filter.is_set();
    navigator.set_filter(String::new());
    was_filtered
}

/// How far a row must be scrolled sideways to show its end.
fn overflow(view: &View, row: ScreenRow) -> Option<usize> {
    let section = view.stream.sections[row.at.section];
    let diff = view.stream.diff(section).filter(|_| !view.stream.options.wrap)?;
    let lines = view.stream.layout(section).row(row.at.row)?.lines;
    let shape = view.stream.geometry.code_columns(section, diff).shape;
    let code = Side::BOTH.into_iter().filter_map(|side| view.document.code(diff, side, lines[side]?));
    let widest = code.map(|code| code.width(shape.tab_width)).max()?;
    Some((widest + 2).saturating_sub(shape.columns))
}

/// While selecting, only lines of code in the same file count.
fn next_row(navigator: &mut Navigator, direction: Direction) {
    let (viewport, stream) = navigator.viewport_and_stream();
    let cursor = viewport.cursor;
    let mut ahead = std::iter::successors(stream.next(cursor, direction), |at| stream.next(*at, direction));
    let is_code = |at: &Position| stream.layout_at(*at).row(at.row).is_some_and(|row| row.line(Side::New).is_some());
    let next = if viewport.is_selecting() {
        ahead.take_while(|at| at.section == cursor.section).find(is_code)
    } else {
        ahead.next()
    };
    viewport.move_cursor(next.unwrap_or(cursor));
    viewport.reveal_cursor(&stream);
}

/// While selecting, the ends are those of the cursor's file.
fn go_to_end(navigator: &mut Navigator, direction: Direction) {
    let (viewport, stream) = navigator.viewport_and_stream();
    if viewport.is_selecting() {
        let section = viewport.cursor.section;
        viewport.cursor = direction.pick(stream.last_in(section), Position { section, row: RowIndex::TOP });
        viewport.reveal_cursor(&stream);
        return;
    }
    viewport.left = 0;
    match direction {
        Direction::Forward => {
            let last_section = stream.sections[stream.sections.len() - 1];
            go(navigator, last_section, JumpTarget::End);
        }
        Direction::Backward => {
            viewport.is_line_chosen = false;
            viewport.cursor = stream.first();
            viewport.top = stream.first().into();
        }
    }
}

fn next_file(navigator: &mut Navigator, direction: Direction) {
    let view = navigator.view();
    let next = view.sections_beyond(direction).next();
    match next.filter(|section| view.stream.file_of(*section).is_some()) {
        Some(file) => go(navigator, file, JumpTarget::Start),
        None => navigator.say(direction.pick("This is the last file", "This is the first file")),
    }
}

fn next_hunk(navigator: &mut Navigator, direction: Direction) {
    let view = navigator.view();
    match view.next_hunk(direction) {
        Some((_, Some(row))) => {
            let y = view.stream.hunk_margin() as isize;
            navigator.jump_to(navigator.row_here(row), y);
        }
        Some((section, None)) => go(navigator, section, JumpTarget::Hunk(direction)),
        None if view.stream.is_walk() && !view.section().compares() => navigator.say("Hunks are in the diff view"),
        None => navigator.say(direction.pick("This is the last hunk", "This is the first hunk")),
    }
}

fn next_comment(navigator: &mut Navigator, direction: Direction) {
    let view = navigator.view();
    let layout = view.layout();
    // From inside a comment, the one before it is the next going back.
    let here = match layout.row(view.viewport.cursor.row) {
        Some(row) if row.behaviour().comment.is_some() => row.segment.first_row,
        _ => view.viewport.cursor.row,
    };
    let ahead = layout.comments().filter(|(row, _)| direction.pick(*row > here, *row < here));
    if let Some((_, id)) = direction.first_of(ahead) {
        let section = view.section();
        go(navigator, section, JumpTarget::Comment(id.clone()));
        return;
    }
    let section = view.sections_beyond(direction).find(|section| !view.comments_in(*section).is_empty());
    match section {
        Some(section) => go(navigator, section, JumpTarget::AnyComment(direction)),
        None => navigator.say(direction.pick("No comment after this", "No comment before this")),
    }
}

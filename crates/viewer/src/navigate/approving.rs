//! Works out what the keys that approve would approve. One press approves only what has been drawn.

use super::Navigator;
use super::jump::{approvable_rows, first_line_of, first_unapproved, go};
use crate::document::{Content, Document, LoadedDiff, SideLine, has_no_lines};
use crate::layout::{CONTEXT_LINES, Section};
use crate::options::ViewOptions;
use crate::session::{Direction, Exposure, JumpTarget, Seen, View};
use docent_protocol::{
    Approve, Change, ContentId, FileDiff, FileEntry, FileId, Hunk, LineRange, RowSelection, Side, Sides, Status,
    count_lines,
};
use std::rc::Rc;

pub const ALL_APPROVED: &str = "Everything here is approved";
const STILL_LOADING: &str = "Still loading";

/// Why a key approved nothing.
pub enum NotApproved {
    NothingHere,
    Refused(&'static str),
    /// Lines that had not been drawn are now in view, for this reason.
    NowShowing(&'static str),
}

/// What an approval would cover that has never been drawn.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Undrawn {
    pub lines: u32,
    /// Files that have no lines to count, and whose name, mode or kind of change was not on screen.
    pub files: usize,
}

/// Approves the hunk or step at the cursor, or if that is approved already, takes it back.
pub fn approve_here(navigator: &mut Navigator, exposure: &Exposure) -> Result<Approve, NotApproved> {
    let view = navigator.view();
    let approvals = &view.document.approvals;
    let section = view.section();
    let is_walk = view.stream.is_walk();
    let (diff, content) = diff_to_approve(&view)?;
    let approve = |rows| Ok(Approve { file: diff.file, content, rows: Some(rows), approved: true });
    let take_back = |rows| Ok(Approve { file: diff.file, content, rows, approved: false });
    let is_file_approved = approvals.is_whole(diff.file);

    if view.stream.is_folded_away(diff.file) {
        if is_file_approved {
            return take_back(None);
        }
        navigator.session.outline.set_folded_away(diff.file, Some(false));
        go(navigator, section, JumpTarget::Unapproved);
        return Err(NotApproved::NowShowing("It was folded"));
    }
    let rows = if is_walk { approvable_rows(&view.stream, section, &diff) } else { rows_at_cursor(&view, &diff) };
    let unapproved = approvals.unapproved(diff.file, &rows);
    let lacks_only_header = !is_file_approved && first_unapproved(&view.stream, section, None).is_none();
    if (is_walk || lacks_only_header) && hides_unapproved_whitespace(view.document, &diff) {
        show_whitespace(navigator, section, diff.file);
        return Err(NotApproved::NowShowing("Whitespace was ignored"));
    }
    let header = exposure.has_drawn_header(diff.content);
    if !has_no_lines(&unapproved) {
        show_undrawn(navigator, exposure, &diff, &unapproved)?;
        approve(RowSelection { header, ..unapproved })
    } else if lacks_only_header && !is_walk {
        if header {
            return approve(RowSelection { header, ..RowSelection::default() });
        }
        go(navigator, section, JumpTarget::Start);
        Err(NotApproved::NowShowing("There is more above the code"))
    } else if !has_no_lines(&rows) {
        take_back(Some(rows))
    } else if diff.changes.is_empty() && is_file_approved {
        take_back(None)
    } else {
        Err(NotApproved::NothingHere)
    }
}

/// Approves the cursor's file, or if that is approved already, takes it back.
pub fn approve_file(view: &View, exposure: &Exposure) -> Result<(Approve, Undrawn), NotApproved> {
    let document = view.document;
    let (diff, content) = diff_to_approve(view)?;
    let approved = !document.approvals.is_whole(diff.file);
    let mut undrawn = Undrawn::default();
    if approved && let Some(entry) = document.files.get(diff.file) {
        let left = document.approvals.count_left(entry);
        if view.stream.is_walk() && entry.status == Status::Unchanged && left == 0 && diff.hunks.is_empty() {
            return Err(NotApproved::NothingHere);
        }
        undrawn.lines = left.saturating_sub(count_drawn_unapproved(document, exposure, entry));
        if undrawn.lines == 0 && !exposure.has_drawn_header(diff.content) {
            undrawn.files = 1;
        }
    }
    Ok((Approve { file: diff.file, content, rows: None, approved }, undrawn))
}

/// What approving the whole change would cover unseen. A walk and the view of a round show only part of it.
pub fn undrawn_in_whole_change(view: &View, exposure: &Exposure) -> Undrawn {
    let document = view.document;
    let mut lines_in_view: u32 = 0;
    let mut drawn_lines: u32 = 0;
    let mut drawn_files_without_lines = 0;
    for file in document.files.entries().iter().filter(|file| !document.approvals.is_whole(file.id)) {
        let left = document.approvals.count_left(file);
        lines_in_view = lines_in_view.saturating_add(left);
        drawn_lines = drawn_lines.saturating_add(count_drawn_unapproved(document, exposure, file));
        let is_drawn = exposure.seen(&view.stream, file) == Seen::Wholly && exposure.has_drawn_header(file.content);
        if left == 0 && is_drawn && !view.stream.is_walk() {
            drawn_files_without_lines += 1;
        }
    }
    let whole = document.checks.audit.whole.clone().unwrap_or_default();
    Undrawn {
        lines: whole.unapproved_lines.max(lines_in_view).saturating_sub(drawn_lines),
        files: whole.unapproved_without_lines.saturating_sub(drawn_files_without_lines),
    }
}

/// Goes to the next unapproved lines, and round at the end.
pub fn next_unapproved(navigator: &mut Navigator) {
    let view = navigator.view();
    let stream = &view.stream;
    let here = view.section();
    if let Section::File(file) = here
        && !stream.is_folded_away(file)
        && let Some(line) = first_unapproved(stream, here, Some(view.viewport.cursor.row))
    {
        go(navigator, here, JumpTarget::Line(line));
        return;
    }
    let has_unapproved = |section: &Section| match stream.diff(*section) {
        Some(diff) if stream.is_walk() && !diff.comparing => first_unapproved(stream, *section, None).is_some(),
        _ => stream.file_of(*section).is_some_and(|file| !view.document.approvals.is_whole(file)),
    };
    let next = view.sections_round(Direction::Forward).find(has_unapproved);
    match (next, &view.document.info.content) {
        (Some(section), Content::Walk(_)) => go(navigator, section, JumpTarget::Start),
        (Some(section), Content::Change) => go(navigator, section, JumpTarget::Unapproved),
        (None, _) => navigator.say(ALL_APPROVED),
    }
}

fn diff_to_approve(view: &View) -> Result<(Rc<LoadedDiff>, ContentId), NotApproved> {
    if view.section() == Section::Preface {
        return Err(NotApproved::Refused("Move to a file to approve it"));
    }
    let ignores_whitespace = view.stream.options.ignore_whitespace;
    let diff = view.diff().filter(|diff| !diff.comparing && diff.ignores_whitespace == ignores_whitespace);
    let diff = diff.ok_or(NotApproved::Refused(STILL_LOADING))?;
    let content = diff.content.ok_or(NotApproved::Refused("A file that cannot be read cannot be approved"))?;
    Ok((diff.clone(), content))
}

/// The rows of the hunk at the cursor, or from a file's header those of its first. Outside any hunk, they are what is
/// withdrawn or restored close by.
fn rows_at_cursor(view: &View, diff: &FileDiff) -> RowSelection {
    let approvals = &view.document.approvals;
    let cursor = view.nearest_line();
    if let Some(hunk) = hunk_at(diff, cursor) {
        let is_inside = |change: &&Change| {
            let is_inside_on =
                |side: Side| hunk.lines[side].start <= change[side].start && change[side].end <= hunk.lines[side].end;
            is_inside_on(Side::Old) && is_inside_on(Side::New)
        };
        let changes: Vec<_> = diff.changes.iter().filter(is_inside).cloned().collect();
        return approvals.rows_of(diff.file, &changes, diff.texts.new.map(|_| hunk.lines.new.clone()));
    }
    let near = match cursor.or_else(|| first_unapproved(&view.stream, view.section(), None)) {
        Some((_, line)) => line.saturating_sub(CONTEXT_LINES).until(line.saturating_add(CONTEXT_LINES + 1)),
        None => LineRange::default(),
    };
    // A restored run that is close by is taken whole.
    let mut lines = near.clone();
    for run in approvals.restored(diff.file).iter().filter(|run| run.start < near.end && near.start < run.end) {
        lines = lines.start.min(run.start).until(lines.end.max(run.end));
    }
    approvals.rows_of(diff.file, &[], Some(lines))
}

fn hunk_at(diff: &FileDiff, cursor: Option<SideLine>) -> Option<&Hunk> {
    let Some((side, line)) = cursor else { return diff.hunks.first() };
    let hunk = diff.hunks.get(diff.hunks.partition_point(|hunk| hunk.lines[side].end <= line))?;
    hunk.lines[side].contains(line).then_some(hunk)
}

/// The unapproved rows that a file's diff has.
fn unapproved_rows(document: &Document, diff: &FileDiff) -> RowSelection {
    document.approvals.unapproved(diff.file, &document.approvals.rows_in_file(diff))
}

fn count_rows(document: &Document, file: FileId, rows: &RowSelection) -> u32 {
    let withdrawn = document.approvals.withdrawn(file).iter().filter(|run| rows.withdrawn.contains(&run.id));
    let lines = count_lines(&rows.lines.old).saturating_add(count_lines(&rows.lines.new));
    withdrawn.fold(lines, |sum, run| sum.saturating_add(run.count))
}

fn count_drawn_unapproved(document: &Document, exposure: &Exposure, file: &FileEntry) -> u32 {
    let Some(diff) = document.diffs.get(file.id).filter(|diff| diff.content == file.content) else { return 0 };
    let unapproved = unapproved_rows(document, diff);
    let undrawn = exposure.undrawn(diff.content, &unapproved);
    count_rows(document, file.id, &unapproved) - count_rows(document, file.id, &undrawn)
}

fn hides_unapproved_whitespace(document: &Document, diff: &FileDiff) -> bool {
    let Some(entry) = document.files.get(diff.file).filter(|_| diff.ignores_whitespace) else { return false };
    document.approvals.count_left(entry) > count_rows(document, diff.file, &unapproved_rows(document, diff))
}

/// Stops ignoring whitespace, and goes to the section's unapproved lines once its next diff has come.
fn show_whitespace(navigator: &mut Navigator, section: Section, file: FileId) {
    navigator.set_options(ViewOptions { ignore_whitespace: false, ..*navigator.options });
    navigator.keeping_place(|session, _| session.document.diffs.retain(|other| other != file));
    match section {
        Section::Step { index, .. } => go(navigator, Section::Step { index, diff_view: true }, JumpTarget::Start),
        Section::Preface | Section::File(_) => go(navigator, section, JumpTarget::Unapproved),
    }
}

/// Succeeds if all of `rows` have been drawn. Otherwise it brings the first that has not into view.
fn show_undrawn(
    navigator: &mut Navigator,
    exposure: &Exposure,
    diff: &FileDiff,
    rows: &RowSelection,
) -> Result<(), NotApproved> {
    let view = navigator.view();
    let section = view.section();
    let undrawn = exposure.undrawn(diff.content, rows);
    let Some(line) = first_line_of(&view.stream, section, diff, &undrawn, None) else { return Ok(()) };
    // A step's code view shows the old side only if the file is deleted.
    let needs_diff_view = !undrawn.withdrawn.is_empty() || (!undrawn.lines.old.is_empty() && diff.texts.new.is_some());
    if let Section::Step { index, diff_view: false } = section
        && needs_diff_view
    {
        go(navigator, Section::Step { index, diff_view: true }, JumpTarget::Start);
        return Err(NotApproved::NowShowing("The step also removes lines"));
    }
    if undrawn.lines == Sides::default() {
        let run = undrawn.withdrawn[0];
        return Err(show_withdrawn(navigator, run, exposure.next_withdrawn_row(diff.content, run)));
    }
    Err(show_line(navigator, diff, line))
}

fn show_line(navigator: &mut Navigator, diff: &FileDiff, (side, line): SideLine) -> NotApproved {
    let view = navigator.view();
    let section = view.section();
    let wraps = view.stream.options.wrap;
    let code = view.document.code(diff, side, line);
    let shape = view.stream.geometry.code_columns(section, diff).shape;
    let is_cut_off = !wraps && code.is_some_and(|code| !code.fits(shape.columns - 1, shape.tab_width));
    let position = view.layout().row_of(side, line).map(|row| navigator.row_here(row));
    let is_in_view = view.visible_rows().iter().skip(1).any(|row| Some(row.at) == position);
    if is_in_view && code.is_none() {
        return NotApproved::Refused(STILL_LOADING);
    }
    // A wrapped line can be taller than the screen.
    if is_in_view && wraps && view.cursor_line() == Some((side, line)) && view.cursor_y() <= 1 {
        let page = view.stream.body_height() as isize - 2;
        navigator.scroll(page);
        return NotApproved::NowShowing("The line goes on");
    }
    navigator.session.viewport.left = 0;
    navigator.set_options(ViewOptions { wrap: wraps || is_cut_off, ..*navigator.options });
    go(navigator, section, JumpTarget::Line((side, line)));
    if !(is_in_view && is_cut_off) {
        navigator.jump_to(navigator.session.viewport.cursor, 1);
    }
    NotApproved::NowShowing(if is_cut_off { "Lines were cut off" } else { "It goes on here" })
}

fn show_withdrawn(navigator: &mut Navigator, run: u64, offset: u32) -> NotApproved {
    let Some(row) = navigator.view().layout().withdrawn_row(run, offset) else {
        return NotApproved::Refused("Too many lines were withdrawn here to show. Approve the whole file");
    };
    navigator.jump_to(navigator.row_here(row), 1);
    NotApproved::NowShowing("Approved lines were withdrawn here")
}

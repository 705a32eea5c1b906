//! Unfolding unchanged lines, and folding whole files away.

use super::Navigator;
use crate::document::LoadedDiff;
use crate::layout::{FileFolds, Opens, RowIndex};
use docent_protocol::{FileId, LineNumber, LineRange};

/// Lines that one press unfolds at each end of a fold.
const LINES_PER_UNFOLD: u32 = 20;
const ONLY_HUNKS: &str = "A patch has only its hunks";

/// Opens whatever the cursor's row stands for.
pub fn open_at_cursor(navigator: &mut Navigator) {
    let view = navigator.view();
    let layout = view.layout();
    let (Some(diff), Some(row)) = (view.diff().cloned(), layout.row(view.viewport.cursor.row)) else { return };
    match row.behaviour().opens {
        None => {}
        Some(Opens::File) => toggle_folded_away(navigator),
        Some(Opens::HiddenLines) if diff.partial => navigator.say(ONLY_HUNKS),
        Some(Opens::HiddenLines) => unfold_ends(navigator, &diff, row.segment.lines[diff.main_side()].clone()),
    }
}

/// Shows every line of the cursor's file, or undoes that.
pub fn toggle_all_lines(navigator: &mut Navigator) {
    let Some(diff) = navigator.view().diff().cloned() else { return };
    if diff.partial {
        navigator.say(ONLY_HUNKS);
        return;
    }
    navigator.keeping_place(|session, _| {
        let folds = session.outline.edit_folds(diff.file);
        let shows_all = folds.unfolded.contains(&FileFolds::ALL_LINES);
        folds.unfolded = if shows_all { Vec::new() } else { vec![FileFolds::ALL_LINES] };
        folds.folded_away = Some(false);
    });
}

/// Folds the cursor's file away or opens it, and keeps its header where it is on the screen.
pub fn toggle_folded_away(navigator: &mut Navigator) {
    let view = navigator.view();
    let Some(file) = view.current_file().map(|file| file.id) else { return };
    let cursor = view.viewport.cursor;
    let is_header_pinned = view.viewport.top.at.section == cursor.section;
    let header_y = if is_header_pinned { 0 } else { view.cursor_y() - cursor.row.rows_above() as isize };
    let is_folded_away = view.stream.is_folded_away(file);
    navigator.session.outline.set_folded_away(file, Some(!is_folded_away));
    navigator.session.viewport.selection_start = None;
    navigator.jump_to(navigator.row_here(RowIndex::TOP), header_y.max(0));
}

/// Lets a file fold away, or open, by whether it is approved.
pub fn fold_by_approval(navigator: &mut Navigator, file: FileId) {
    navigator.keeping_place(|session, _| {
        let document = &session.document;
        let is_generated = document.diffs.get(file).is_some_and(|diff| diff.generated);
        // A generated file that was opened by hand would fold away under the person, with more of it still to read.
        let is_being_read =
            is_generated && !session.outline.is_folded_away(file, document) && !document.approvals.is_whole(file);
        if !is_being_read {
            session.outline.set_folded_away(file, None);
        }
    });
}

/// Unfolds the ends of a fold that lie next to code.
fn unfold_ends(navigator: &mut Navigator, diff: &LoadedDiff, hidden: LineRange) {
    let side = diff.main_side();
    let has_code_below = diff.texts[side].is_some_and(|text| LineRange::of_text(text.lines).contains(hidden.end));
    let has_code_above = hidden.start > LineNumber::FIRST;
    let mut unfolded = Vec::new();
    let mut first_still_hidden = hidden.start;
    if has_code_above || !has_code_below {
        let end = hidden.end.min(hidden.start + LINES_PER_UNFOLD);
        unfolded.push(hidden.start.until(end));
        first_still_hidden = end.min(hidden.end - 1);
    }
    if has_code_below {
        unfolded.push(hidden.end.saturating_sub(LINES_PER_UNFOLD).max(hidden.start).until(hidden.end));
    }
    navigator.keeping_place(|session, _| session.outline.edit_folds(diff.file).unfolded.extend(unfolded));
    // The cursor stays on what is left of the fold, so that Enter goes on unfolding.
    let row = navigator.view().layout().row_of(side, first_still_hidden);
    navigator.move_cursor_to(navigator.row_here(row.unwrap_or(navigator.session.viewport.cursor.row)));
}

//! Changes the document without moving what the person is looking at.

use super::{Navigator, approving, jump, place, searching};
use crate::layout::FileFolds;
use crate::session::{Outline, View, line_after_edits};
use docent_protocol::{Change, FileId, LineNumber, Operation, Side, ToViewer, ViewportRequest};
use std::collections::HashSet;

/// Past these, what is not asked for is forgotten.
const MAX_BLOCKS: usize = 1000;
const MAX_DIFFS: usize = 500;

/// Takes the messages of one frame that are about the session. Returns why any part of them was left out.
pub fn receive(navigator: &mut Navigator, messages: Vec<ToViewer>, unconfirmed: &[&Operation]) -> Vec<String> {
    let view = navigator.view();
    let mut bookmark = view.viewport.bookmark(&view.stream);
    let place_before = place::current(&view);
    let had_cursor_text = has_cursor_text(&view);

    let session = &mut *navigator.session;
    let changes = session.document.receive(messages, unconfirmed);
    let last_step = session.document.info.steps().len().saturating_sub(1);
    session.outline.step = session.outline.step.min(last_step as u32);
    // A comment that an agent has just added is there to be seen.
    if changes.has_new_agent_comment {
        session.outline.hides_agent_notes = false;
    }
    if let Some(search) = session.search.as_mut().filter(|_| changes.have_files_changed) {
        search.ask_again();
    }
    for (file, edits) in &changes.edits {
        move_unfolded_lines(&mut session.outline, *file, edits);
        if bookmark.section.file(&session.document.info) == Some(*file) {
            let viewport = &mut session.viewport;
            bookmark.line = bookmark.line.map(|line| line_after_edits(line, edits));
            viewport.selection_start = viewport.selection_start.map(|line| line_after_edits(line, edits));
        }
    }
    let (viewport, stream) = navigator.viewport_and_stream();
    viewport.restore(&stream, bookmark);

    if let Some(pending) = navigator.session.viewport.pending_jump.take() {
        jump::go(navigator, pending.section, pending.target);
    }
    place::keep(navigator, place_before);
    if changes.have_files_changed {
        navigator.notice.take_if(|notice| notice == approving::ALL_APPROVED);
    }
    if !had_cursor_text {
        jump::reveal_match(navigator);
    }
    for message in changes.other_messages {
        follow(navigator, message);
    }
    changes.problems
}

/// Shows what the person has just done, before the host has confirmed it.
pub fn show_unconfirmed(navigator: &mut Navigator, unconfirmed: &[&Operation]) {
    navigator.keeping_place(|session, _| session.document.show_unconfirmed(unconfirmed));
}

/// Bounds the window's memory. The host sends again whatever is asked for later.
pub fn forget_unwanted(navigator: &mut Navigator, request: &ViewportRequest) {
    let document = &mut navigator.session.document;
    if document.blocks.count() > MAX_BLOCKS {
        let wanted: HashSet<_> = request.blocks.iter().map(|item| item.block).collect();
        document.blocks.retain(|block| wanted.contains(&block));
    }
    if document.diffs.count() > MAX_DIFFS {
        let wanted: HashSet<_> = request.files.iter().map(|item| item.file).collect();
        navigator.keeping_place(|session, _| session.document.diffs.retain(|file| wanted.contains(&file)));
    }
}

/// Takes a message that moves the cursor, once the rest of its frame is in the document.
fn follow(navigator: &mut Navigator, message: ToViewer) {
    if let ToViewer::Goto { epoch, focus, steer } = message {
        navigator.session.epoch = epoch;
        if steer || !navigator.session.viewport.is_placed {
            jump::go_to_focus(navigator, focus);
        }
    } else if let ToViewer::Found { request, hits } = message
        && let Some(search) = &mut navigator.session.search
        && search.receive(request, hits)
    {
        searching::first_match(navigator);
    }
}

fn has_cursor_text(view: &View) -> bool {
    match (view.diff(), view.cursor_line()) {
        (Some(diff), Some((side, line))) => view.document.code(diff, side, line).is_some(),
        _ => false,
    }
}

fn move_unfolded_lines(outline: &mut Outline, file: FileId, edits: &[Change]) {
    if outline.unfolded_lines(file).is_empty() {
        return;
    }
    let moved = |line: LineNumber| line_after_edits((Side::New, line), edits).1;
    for lines in &mut outline.edit_folds(file).unfolded {
        if *lines != FileFolds::ALL_LINES {
            *lines = moved(lines.start).until(moved(lines.end));
        }
    }
}

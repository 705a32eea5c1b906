//! The keys that start, answer, edit, resolve, delete and copy comments.

use super::operations;
use crate::effect::Effect;
use crate::frame::CellPosition;
use crate::navigate::jump;
use crate::session::{JumpTarget, Quote, View};
use crate::text::first_graphemes;
use crate::window::{Confirmation, Draft, DraftPurpose, Window};
use docent_protocol::keys::Action;
use docent_protocol::{
    Body, Comment, CommentId, Judgement, OperationKind, Side, Source, Span, StepRef, Target, markdown,
};

/// How much of a comment is quoted when the person is asked whether to delete it.
const QUOTED_CHARACTERS: usize = 24;

/// What a new comment is about.
#[derive(Clone, Copy, PartialEq)]
pub enum CommentScope {
    /// The selection. With none, it is the cursor's line, or in a walk the step unless the person chose that line.
    Lines,
    /// The selection or the cursor's line, with a replacement for it.
    Suggestion,
    File,
    Review,
}

/// What the comment box is to be opened for.
struct Composition {
    purpose: DraftPurpose,
    label: String,
    /// What the comment says already.
    body: Body,
    /// The code that a suggestion would start from, if one can be made.
    original: Option<String>,
    starts_with_suggestion: bool,
    is_beside_cursor: bool,
}

impl Composition {
    fn new(purpose: DraftPurpose, label: String) -> Self {
        let body = Body::default();
        Composition { purpose, label, body, original: None, starts_with_suggestion: false, is_beside_cursor: true }
    }

    fn adding(view: &View, target: Target, label: String) -> Self {
        let info = &view.document.info;
        let step = if info.is_walk() {
            Some(StepRef { walk: info.id.clone(), step: view.stream.outline.step })
        } else {
            info.came_from.clone()
        };
        Composition::new(DraftPurpose::Add { target, step }, label)
    }
}

pub fn compose(window: &mut Window, scope: CommentScope) {
    let Some(view) = window.view() else { return };
    let composition = match (view.stream.current_step(), scope) {
        (Some(step), CommentScope::Lines) if !view.viewport.is_selecting() && !view.is_on_chosen_line() => {
            let mut composition = on_lines(&view, Some(step.span));
            if view.current_file().is_some() {
                composition.label = format!("Comment on step {}: {}", view.stream.outline.step + 1, step.title);
            }
            Composition { original: None, is_beside_cursor: false, ..composition }
        }
        (_, CommentScope::Lines) => on_lines(&view, view.selection_or_line()),
        (_, CommentScope::Suggestion) => {
            Composition { starts_with_suggestion: true, ..on_lines(&view, view.selection_or_line()) }
        }
        (_, CommentScope::File) => on_lines(&view, None),
        (_, CommentScope::Review) => on_review(&view),
    };
    if composition.starts_with_suggestion && composition.original.is_none() {
        window.say("A replacement needs lines of the new side");
    } else {
        open_box(window, composition);
    }
}

pub fn reply(window: &mut Window) {
    let Some(view) = window.view() else { return };
    let Some(comment) = view.comment_in_reach(|_| true) else {
        window.say("Move to a comment to reply to it");
        return;
    };
    let target = Target::Reply { to: comment.id.clone() };
    let composition = Composition::adding(&view, target, format!("Reply on {}", comment.location()));
    open_box(window, composition);
}

pub fn edit(window: &mut Window) {
    let Some(comment) = own_comment_in_reach(window) else {
        window.say("Move to a comment of yours to edit it");
        return;
    };
    let purpose = DraftPurpose::Edit { comment: comment.id.clone() };
    let composition = Composition::new(purpose, format!("Edit your comment on {}", comment.location()));
    open_box(window, Composition { body: comment.body.clone(), ..composition });
}

/// Opens one of the session's drafts, from the summary.
pub fn resume_draft(window: &mut Window, index: usize) {
    let draft = window.session_drafts().nth(index).cloned();
    if let Some(draft) = draft {
        window.editor.open_comment(draft, Body::default(), None, &mut window.effects);
    }
}

/// Brings back the box that was open when the page was reloaded.
pub fn reopen_interrupted_draft(window: &mut Window) {
    let interrupted = window.session_drafts().find(|draft| draft.was_open);
    if let Some(draft) = interrupted.filter(|_| window.editor.open.is_none()).cloned() {
        window.editor.open_comment(draft, Body::default(), None, &mut window.effects);
    }
}

/// Leaves any page, and goes to a comment.
pub fn go_to(window: &mut Window, id: CommentId) {
    window.page = None;
    window.navigate(|navigator| {
        let section = navigator.view().section_of_comment(&id);
        jump::go(navigator, section, JumpTarget::Comment(id));
    });
}

/// Resolves or reopens a thread, or dismisses a finding that has not been kept.
pub fn resolve(window: &mut Window) {
    let Some(comment) = window.view().and_then(|view| view.comment_in_reach(|_| true)) else {
        window.say("Move to a comment to resolve it");
        return;
    };
    let kind = if comment.verdict == Some(Judgement::Pending) {
        OperationKind::Judge { comment: comment.id.clone(), verdict: Judgement::Dismissed }
    } else {
        OperationKind::Resolve { comment: comment.thread_id().clone(), resolved: !comment.resolved }
    };
    operations::perform(window, kind);
}

/// It takes a second press.
pub fn delete(window: &mut Window, given: Option<Confirmation>) {
    let Some(comment) = own_comment_in_reach(window) else {
        window.say("Move to a comment of yours to delete it");
        return;
    };
    let needed = Some(Confirmation::Delete(comment.id.clone()));
    if given == needed {
        operations::perform(window, OperationKind::Delete { comment: comment.id.clone() });
    } else {
        let start = first_graphemes(comment.body.text.lines().next().unwrap_or(""), QUOTED_CHARACTERS);
        window.say(format!("Press {} again to delete “{start}”", window.keymap().key(Action::Delete)));
        window.confirmation = needed;
    }
}

/// Copies the selection, or else what the cursor is on: a comment, a line, or a file's path.
pub fn copy(window: &mut Window) {
    let Some(view) = window.view() else { return };
    let copied = if let Some(comment) = view.comment_at_cursor().filter(|_| !view.viewport.is_selecting()) {
        Quote { text: comment.body.prose(), is_whole: true }
    } else if let Some(span) = view.selection_or_line() {
        view.quote(span)
    } else if let Some(file) = view.current_file() {
        Quote { text: file.path.clone(), is_whole: true }
    } else {
        return;
    };
    if copied.is_whole {
        window.say("Copied");
        window.navigate(|navigator| navigator.session.viewport.selection_start = None);
        window.effects.push(Effect::Copy(copied.text));
    } else {
        window.say("Not copied: the selection is still loading, or is over 20,000 lines");
    }
}

pub fn copy_all(window: &mut Window) {
    let Some(session) = &window.session else { return };
    let comments: Vec<_> = session.document.threads.all().iter().collect();
    window.effects.push(Effect::Copy(markdown::render(&comments)));
    window.say("Copied all comments as Markdown");
}

fn own_comment_in_reach(window: &Window) -> Option<&Comment> {
    let is_own = |comment: &Comment| comment.source == Source::User;
    window.view()?.comment_in_reach(is_own).filter(|comment| is_own(comment))
}

fn on_review(view: &View) -> Composition {
    Composition::adding(view, Target::Review, "Comment on the whole review".into())
}

/// A comment on some lines of the cursor's file, or with `None` on all of it. Outside any file, it is on the review.
fn on_lines(view: &View, span: Option<Span>) -> Composition {
    let Some(file) = view.current_file() else { return on_review(view) };
    let place = match span {
        None => file.path.clone(),
        Some(Span { side: Side::Old, lines }) => format!("{}:{lines} (old side)", file.path),
        Some(Span { side: Side::New, lines }) => format!("{}:{lines}", file.path),
    };
    let new_lines = span.filter(|span| span.side == Side::New).map(|span| view.quote(span));
    let original = new_lines.filter(|quote| quote.is_whole).map(|quote| quote.text);
    Composition { original, ..Composition::adding(view, view.target(span), format!("Comment on {place}")) }
}

/// A draft that was left in the same place is taken up again.
fn open_box(window: &mut Window, composition: Composition) {
    let Composition { purpose, label, body: unchanged, original, starts_with_suggestion, is_beside_cursor } =
        composition;
    let Some(view) = window.view() else { return };
    let beside = is_beside_cursor.then(|| CellPosition {
        column: view.stream.geometry.tree_width,
        row: view.stream.head_height().saturating_add_signed(view.cursor_y()),
    });
    let session = view.document.info.id.clone();
    let review = view.document.info.review.clone();
    let earlier = window.session_drafts().find(|draft| draft.purpose.is_same_place(&purpose)).cloned();
    let (id, mut body, is_own) = match earlier {
        Some(earlier) => (earlier.id, earlier.body, earlier.is_own),
        None => (window.outbox.new_id(), unchanged.clone(), true),
    };
    if starts_with_suggestion && body.suggestion.is_none() {
        body.suggestion.clone_from(&original);
    }
    let draft = Draft { id, session, review, purpose, label, body, original, was_open: true, is_own };
    window.editor.open_comment(draft, unchanged, beside, &mut window.effects);
}

//! What typing in the text field does, and what its buttons do.

use super::operations;
use crate::effect::Effect;
use crate::field::{FieldButton, FieldInput};
use crate::navigate::jump;
use crate::session::Search;
use crate::window::{Draft, DraftPurpose, FieldPurpose, Window};
use docent_protocol::Ask;

pub fn input(window: &mut Window, input: FieldInput) {
    let Some(open) = &mut window.editor.open else { return };
    match input {
        FieldInput::Text(text) => open.field.text = text,
        FieldInput::Suggestion(text) => {
            if let Some(suggestion) = &mut open.field.suggestion {
                *suggestion = text;
            }
        }
        FieldInput::CommentKind(kind) => open.field.comment_kind = kind,
        FieldInput::Press(FieldButton::Suggest) => open.toggle_suggestion(&mut window.effects),
        FieldInput::Press(FieldButton::Submit) => return submit(window),
        FieldInput::Press(FieldButton::Dismiss) => return dismiss(window),
    }
    follow_content(window);
}

/// Closing the commit message also stops the model that is writing it.
pub fn close(window: &mut Window) {
    if window.editor.message().is_some() && window.assist.model.is_some() {
        window.ask(Ask::Cancel);
    }
    window.editor.close(&mut window.effects);
}

/// A draft is stored, and a filter applied, as it is typed.
fn follow_content(window: &mut Window) {
    let Some(open) = &mut window.editor.open else { return };
    let body = open.body();
    match &mut open.purpose {
        FieldPurpose::Comment { draft, unchanged } => {
            // Two tabs that edit one stored draft each go on with a draft of their own.
            if !draft.is_own && draft.body != body {
                window.drafts.discard(&draft.id, &mut window.effects);
                draft.id = window.outbox.new_id();
                draft.is_own = true;
            }
            draft.body = body;
            let content = draft.content();
            if content.is_empty() || content == *unchanged {
                window.drafts.discard(&draft.id, &mut window.effects);
            } else {
                window.drafts.keep(Draft::clone(draft), &mut window.effects);
            }
        }
        FieldPurpose::Filter => window.navigate(|navigator| navigator.set_filter(body.text)),
        FieldPurpose::Message | FieldPurpose::Search => {}
    }
}

fn submit(window: &mut Window) {
    let Some(open) = &mut window.editor.open else { return };
    let text = open.field.text.clone();
    match &open.purpose {
        FieldPurpose::Comment { draft, .. } => {
            if let Err(limit) = draft.content().check_size() {
                open.refuse(format!("Too long: {limit}."), &mut window.effects);
                return;
            }
            if matches!(draft.purpose, DraftPurpose::Edit { .. }) && draft.content().is_empty() {
                open.refuse(
                    "A comment cannot be empty. To remove it, cancel and delete it.".into(),
                    &mut window.effects,
                );
                return;
            }
            let draft = Draft::clone(draft);
            send_comment(window, &draft);
        }
        FieldPurpose::Message => {
            window.effects.push(Effect::Copy(text.trim().into()));
            window.say("Copied the message");
        }
        FieldPurpose::Search => {
            window.navigate(|navigator| navigator.session.search = (!text.is_empty()).then(|| Search::new(text)));
            window.notice = window.connection.is_down().then(|| "Search needs the daemon".into());
            // This asks the host at once. A browser would otherwise paint first.
            super::host::settle(window);
        }
        FieldPurpose::Filter => {}
    }
    close(window);
}

fn send_comment(window: &mut Window, draft: &Draft) {
    window.navigate(|navigator| navigator.session.viewport.selection_start = None);
    if !draft.content().is_empty() {
        if !window.info().is_some_and(|info| draft.belongs_to(info)) {
            window.say("Kept with the review that you wrote it in: see `docent comments`");
        }
        if let DraftPurpose::Edit { comment } = &draft.purpose
            && window.view().is_some_and(|view| view.document.threads.get(comment).is_none())
        {
            window.say("That comment has been deleted, so yours is on the whole review");
        }
        let operation = draft.to_operation();
        let id = operation.id.added_comment();
        operations::enqueue(window, operation);
        window.navigate(|navigator| jump::reveal_comment(navigator, &id));
    }
    // This comes last, so that the words are in storage at every moment.
    window.drafts.discard(&draft.id, &mut window.effects);
}

fn dismiss(window: &mut Window) {
    let Some(open) = &window.editor.open else { return };
    match &open.purpose {
        FieldPurpose::Comment { draft, .. } => {
            let kept = window.drafts.iter().find(|kept| kept.id == draft.id).cloned();
            if let Some(kept) = kept {
                window.drafts.keep(Draft { was_open: false, ..kept }, &mut window.effects);
                window.say("Draft kept");
            }
        }
        FieldPurpose::Filter => window.navigate(|navigator| navigator.set_filter(String::new())),
        FieldPurpose::Message | FieldPurpose::Search => {}
    }
    close(window);
}

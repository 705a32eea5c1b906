//! Takes what the person does through the outbox to the host, and takes the host's answers.

use crate::effect::{Effect, Event};
use crate::navigate::{Navigator, receive};
use crate::window::Window;
use docent_protocol::{Operation, OperationId, OperationKind, SessionId};

/// Does something in the open session.
pub fn perform(window: &mut Window, kind: OperationKind) {
    if let Some(session) = window.info().map(|info| info.id.clone()) {
        perform_in(window, session, kind);
    }
}

pub fn perform_in(window: &mut Window, session: SessionId, kind: OperationKind) {
    let id = window.outbox.new_id();
    enqueue(window, Operation { id, session, review: None, kind });
}

/// Stores an operation, shows its effect at once, and sends it when its turn comes.
pub fn enqueue(window: &mut Window, operation: Operation) {
    window.outbox.add(operation, &mut window.effects);
    if let Some(mut navigator) = Navigator::new(&mut window.session, &mut window.options, &mut window.notice) {
        receive::show_unconfirmed(&mut navigator, &window.outbox.operations());
    }
    send_next(window);
}

pub fn send_next(window: &mut Window) {
    if window.connection.is_up() {
        window.outbox.send_next(&mut window.effects);
    }
}

pub fn retry_failed(window: &mut Window) {
    if window.outbox.has_failed() {
        window.outbox.retry_failed();
        send_next(window);
    }
}

pub fn confirmed(window: &mut Window, id: &OperationId) {
    let Some(Operation { id, session, kind, .. }) = window.outbox.remove(id, &mut window.effects) else { return };
    if let OperationKind::Add { body, step, .. } = kind
        && window.outbox.has_shown(&session)
    {
        let session_id = step.map_or(session, |step| step.walk);
        window.effects.push(Effect::Emit(Event::Comment { session_id, id: id.added_comment(), text: body.text }));
    }
    send_next(window);
}

pub fn failed(window: &mut Window, id: &OperationId, message: &str) {
    if window.outbox.mark_failed(id) {
        window.say(format!("Not saved yet, but kept here: {message}"));
    }
    send_next(window);
}

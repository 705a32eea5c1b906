//! The conversation with the host: its messages, and what it is told after each frame.

use super::{assist, comments, finish, lifecycle, operations, settings};
use crate::effect::{Effect, Event};
use crate::navigate::approving::ALL_APPROVED;
use crate::navigate::{self, Navigator};
use crate::session::viewport_request;
use crate::window::{Window, storage};
use crate::wording;
use docent_protocol::keys::Action;
use docent_protocol::{SessionView, ToHost, ToViewer};

pub fn connected(window: &mut Window) {
    let info = window.info();
    let hello = ToHost::Hello {
        session: info.map(|info| info.id.clone()).or_else(|| window.connection.wanted_session.clone()),
        came_from: info.and_then(|info| info.came_from.clone()),
        reconnecting: window.connection.daemon.is_some(),
        left: window.sessions.switched_from.clone(),
    };
    window.connection.came_up();
    window.send(hello);
    window.outbox.retry_all();
    operations::send_next(window);
    // The summary may be waiting for the files to be read again, and the new connection has not been asked for that.
    if window.leaving.awaited_look.is_some() {
        finish::look_again(window);
    }
}

pub fn disconnected(window: &mut Window) {
    window.connection.went_down();
    window.assist.model = None;
}

/// Takes one frame of the socket: a list of messages in JSON.
pub fn receive(window: &mut Window, frame: &str) {
    let messages = parse_frame(window, frame);
    let mut for_session = Vec::new();
    for message in messages {
        receive_message(window, message, &mut for_session);
    }
    if !for_session.is_empty() {
        pass_to_session(window, for_session);
    }
    comments::reopen_interrupted_draft(window);
    finish::leave_if_clear(window);
}

/// Stores what has been on screen, and tells the host where the person is and what to send next.
pub fn settle(window: &mut Window) {
    if let Some((session, shown)) = window.exposure.take_unstored() {
        window.effects.push(storage::SHOWN.put(session, shown));
    }
    if !window.connection.is_up() {
        return;
    }
    let Some(mut navigator) = Navigator::new(&mut window.session, &mut window.options, &mut window.notice) else {
        return;
    };
    let request = viewport_request(&navigator.view());
    navigate::receive::forget_unwanted(&mut navigator, &request);
    let focus = navigator.view().focus();
    let session = navigator.session;

    let mut messages = Vec::new();
    messages.extend(window.connection.unsent_request(request).map(ToHost::Want));
    if let Some(focus) = focus.and_then(|focus| window.connection.unsent_focus(focus)) {
        messages.push(ToHost::Focus { session: session.document.info.id.clone(), epoch: session.epoch, focus });
    }
    if let Some(search) = &mut session.search {
        messages.extend(search.take_request(&session.outline, &mut window.connection.last_request));
    }
    window.effects.extend(messages.into_iter().map(Effect::Send));
}

/// A daemon of another build may send messages that this one cannot read. Those are left out, and the rest are kept.
fn parse_frame(window: &mut Window, frame: &str) -> Vec<ToViewer> {
    // Taking the list apart means reading it twice, so that is done only when it cannot be read whole.
    if let Ok(messages) = serde_json::from_str(frame) {
        return messages;
    }
    // What is missing may be the message that says what to show.
    window.connection.stop_waiting();
    let parts: Vec<serde_json::Value> = match serde_json::from_str(frame) {
        Ok(parts) => parts,
        Err(error) => {
            window.effects.push(Effect::Log(format!("a frame from the daemon is not a list: {error}")));
            return Vec::new();
        }
    };
    let mut messages = Vec::new();
    for part in parts {
        // `from_value` would add a second copy of every message's parser to the wasm.
        match serde_json::from_str(&part.to_string()) {
            Ok(message) => messages.push(message),
            Err(error) => window.effects.push(Effect::Log(format!("a message from the daemon is left out: {error}"))),
        }
    }
    messages
}

/// Handles a message that is about the window. One that is about the session is added to `for_session`, since the
/// session takes all of a frame's at once.
fn receive_message(window: &mut Window, message: ToViewer, for_session: &mut Vec<ToViewer>) {
    match message {
        ToViewer::Welcome { build, page } => {
            if window.connection.welcome(build, page) {
                window.effects.push(Effect::Emit(Event::Stale));
            }
        }
        ToViewer::Settings(new) => settings::configure(window, new),
        ToViewer::Sessions(entries) => lifecycle::list_sessions(window, entries),
        ToViewer::Notice(notice) => window.say(wording::notice(&notice)),
        ToViewer::Waiting { title } => {
            window.say(format!("{} switches to {title}", window.keymap().key(Action::Sessions)));
        }
        ToViewer::Unfinished { session } => {
            if window.session.is_none() {
                window.sessions.is_called_back = true;
                window.sessions.last_finish = None;
                window.send(ToHost::Switch { session });
            }
        }
        ToViewer::Answer { request, answer } => assist::answered(window, request, answer),
        ToViewer::Idle => lifecycle::leave(window, false),
        ToViewer::Show(view) if !is_in_view(window, &view) => lifecycle::enter(window, view),
        ToViewer::Failed { operation, message } => operations::failed(window, &operation, &message),
        ToViewer::Done { ref operation } => {
            operations::confirmed(window, operation);
            for_session.push(message);
        }
        ToViewer::Goto { steer, .. } => {
            // Being sent somewhere is no use behind a page.
            if steer {
                window.page = None;
            }
            window.connection.forget_sent();
            for_session.push(message);
        }
        ToViewer::Show(_)
        | ToViewer::Files { .. }
        | ToViewer::FilesChanged(_)
        | ToViewer::Diff(_)
        | ToViewer::Block(_)
        | ToViewer::Comments { .. }
        | ToViewer::Marks(_)
        | ToViewer::Approvals { .. }
        | ToViewer::Audit(_)
        | ToViewer::Found { .. } => for_session.push(message),
    }
}

/// The two views of a round have one id, and are opened as two sessions.
fn is_in_view(window: &Window, view: &SessionView) -> bool {
    window.info().is_some_and(|info| info.id == view.id && info.since_round == view.since_round)
}

fn pass_to_session(window: &mut Window, messages: Vec<ToViewer>) {
    let unapproved_before = unapproved_lines(window);
    let Some(mut navigator) = Navigator::new(&mut window.session, &mut window.options, &mut window.notice) else {
        return;
    };
    let problems = navigate::receive::receive(&mut navigator, messages, &window.outbox.operations());
    window.effects.extend(problems.into_iter().map(Effect::Log));
    let has_more_to_approve = unapproved_before.is_some() && unapproved_lines(window) > unapproved_before;
    if has_more_to_approve && window.notice.as_deref() == Some(ALL_APPROVED) {
        window.notice = None;
    }
}

fn unapproved_lines(window: &Window) -> Option<u32> {
    Some(window.session.as_ref()?.document.checks.audit.whole.as_ref()?.unapproved_lines)
}

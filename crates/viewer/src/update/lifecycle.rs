//! How a session comes into the window, and how it goes.

use super::field;
use crate::effect::{Effect, Event};
use crate::session::OpenSession;
use crate::window::{ClickMap, Window, storage};
use docent_protocol::{Ask, SessionEntry, SessionId, SessionView};

pub fn enter(window: &mut Window, view: SessionView) {
    // The person has finished it, and the host has yet to hear.
    if window.outbox.has_finish_of(&view.id) {
        leave(window, false);
        return;
    }
    // A visit to the whole change, the way back from it and the other view of a round all continue what the
    // person was doing, so an embedding app is not told of them.
    let is_return = window.info().is_some_and(|old| old.id == view.id || old.home_id() == &view.id);
    if view.came_from.is_none() && !is_return {
        leave(window, false);
        window.options.diff_view = false;
        window.effects.push(Effect::Emit(Event::Start { session_id: view.id.clone(), title: view.title.clone() }));
    }
    close_session(window);
    window.outbox.note_shown(&view.id);
    window.sessions.switched_from.retain(|id| *id != view.id);
    window.sessions.last_finish = None;
    window.connection.heard_what_to_show();
    window.session = Some(OpenSession::new(view));
    window.notice = None;
    if std::mem::take(&mut window.sessions.is_called_back) {
        window.say("Edited after you finished, so it is open again");
    }
}

/// Goes to the idle page. `finished` says whether the person ended the round.
pub fn leave(window: &mut Window, finished: bool) {
    window.connection.heard_what_to_show();
    if window.assist.model.take().is_some() {
        window.ask(Ask::Cancel);
    }
    let session_id = window.info().map(|info| info.home_id().to_owned());
    close_session(window);
    if let Some(session_id) = session_id {
        window.effects.push(Effect::Emit(Event::Finish { session_id, finished }));
    }
}

/// Takes the daemon's list, and forgets what was shown of the sessions that are over.
pub fn list_sessions(window: &mut Window, entries: Vec<SessionEntry>) {
    window.sessions.replace(entries);
    let in_view = window.info().map(|info| &info.id);
    let is_over = |id: &&SessionId| !window.sessions.is_open(id) && Some(*id) != in_view;
    let over: Vec<_> = window.exposure.session_ids().filter(is_over).cloned().collect();
    for session in over {
        forget_shown(window, &session);
    }
}

/// The session's next round starts with nothing shown.
pub fn forget_shown(window: &mut Window, session: &SessionId) {
    window.exposure.forget_session(session);
    window.effects.push(storage::SHOWN.remove(session));
}

fn close_session(window: &mut Window) {
    window.page = None;
    // A click that comes before the next frame must not be taken for one on this session's rows.
    window.clicks = ClickMap::default();
    window.connection.forget_sent();
    if window.session.take().is_none() {
        return;
    }
    window.leaving.awaited_look = None;
    // A comment that is being typed stays open, and still goes where it was meant to.
    if !window.editor.has_comment() {
        field::close(window);
    }
}

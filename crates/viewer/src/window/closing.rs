//! When a window in a terminal ends. A tab has no need of this, since only its browser closes it.

use super::Window;
use docent_protocol::{SessionId, ToHost};

pub struct Closing {
    /// The window ends once this session is over and nothing else is before the person. With none, it stays.
    pub with_session: Option<SessionId>,
    /// The person has pressed the key to leave the idle page.
    pub is_asked: bool,
}

pub fn is_due(window: &Window) -> bool {
    let Some(closing) = &window.closing else { return false };
    let is_idle = window.session.is_none() && window.page.is_none() && window.editor.open.is_none();
    let is_up_to_date = window.connection.is_up() && !window.connection.is_starting() && window.outbox.count() == 0;
    let is_over = closing.with_session.as_ref().is_some_and(|session| !window.sessions.awaits_the_person(session));
    closing.is_asked || (is_idle && is_up_to_date && is_over)
}

/// The person has switched to another session and finished that, while their own command is still waiting.
pub fn return_to_own_session(window: &mut Window) {
    let Some(Closing { with_session: Some(own), .. }) = &window.closing else { return };
    let Some(finish) = &window.sessions.last_finish else { return };
    if finish.session != *own && finish.delivery.is_some() && window.sessions.awaits_the_person(own) {
        let session = own.clone();
        window.sessions.last_finish = None;
        window.send(ToHost::Switch { session });
    }
}

//! One connected viewer: which session it shows, and what it is owed.

mod connection;
mod feed;
mod registry;

pub use connection::Connection;
pub use feed::{Feed, MessageBatch};
pub use registry::{Audience, Windows};

use crate::Session;
use crate::session::{Attention, PresenceGuard};
use docent_protocol::{Notice, StepRef, ToViewer, ViewportRequest};
use docent_store::Phase;
use docent_system::notifier::ChangeNotifier;
use parking_lot::Mutex;
use std::sync::Arc;
use std::time::Instant;

/// A window that has stopped reading is owed no more than this. It asks again for what matters.
const MAX_OUTBOX: usize = 10_000;

pub struct Window {
    pub id: u64,
    notifier: ChangeNotifier,
    state: Mutex<State>,
}

struct State {
    showing: Option<PresenceGuard>,
    /// The walk that the person has stepped out of, which is still theirs to finish.
    came_from: Option<(StepRef, PresenceGuard)>,
    /// The sessions that the person has switched away from. They are still waiting for this window.
    left: Vec<PresenceGuard>,
    /// The number of the last [`ToHost::LookAgain`](docent_protocol::ToHost::LookAgain).
    look: u64,
    /// Counts the times that it was given something to show.
    assignment_count: u64,
    assigned_at: Instant,
    /// Unset until it has drawn what it was last given.
    request: Option<Arc<ViewportRequest>>,
    outbox: Vec<ToViewer>,
}

/// The step of a walk from which the person has gone out into the whole change.
#[derive(Clone)]
struct CameFrom {
    step: StepRef,
    walk: Arc<Session>,
}

/// What a window should be showing.
struct Assignment {
    session: Option<Arc<Session>>,
    came_from: Option<CameFrom>,
    /// Differs each time that the window is given a session, even the same one.
    number: u64,
    look: u64,
    request: Option<Arc<ViewportRequest>>,
}

impl Window {
    fn new(id: u64, left: &[Arc<Session>], notifier: ChangeNotifier) -> Self {
        let state = State {
            showing: None,
            came_from: None,
            left: left.iter().map(|session| PresenceGuard::new(session, Attention::SwitchedAway)).collect(),
            look: 0,
            assignment_count: 0,
            assigned_at: Instant::now(),
            request: None,
            outbox: Vec::new(),
        };
        Window { id, notifier, state: Mutex::new(state) }
    }

    pub fn session(&self) -> Option<Arc<Session>> {
        self.state.lock().showing.as_ref().map(|showing| showing.session.clone())
    }

    pub fn send(&self, message: ToViewer) {
        let outbox = &mut self.state.lock().outbox;
        if outbox.len() < MAX_OUTBOX {
            outbox.push(message);
        } else {
            tracing::debug!("dropping a message for a window that has stopped reading");
        }
        self.notifier.notify();
    }

    pub fn send_notice(&self, notice: Notice) {
        self.send(ToViewer::Notice(notice));
    }

    /// `None` if it shows a session.
    fn idle_since(&self) -> Option<Instant> {
        let state = self.state.lock();
        state.showing.is_none().then_some(state.assigned_at)
    }

    fn belongs_to(&self, session: &Session) -> bool {
        self.state.lock().own_session().is_some_and(|own| own.id == session.id)
    }

    fn show(&self, session: Option<&Arc<Session>>, came_from: Option<CameFrom>) {
        let mut state = self.state.lock();
        state.left.retain(|left| {
            let has_come_back = session.is_some_and(|session| session.id == left.session.id);
            left.session.phase() == Phase::Open && !has_come_back
        });
        // The new guards are made before the old ones go, so that a session which stays never has no window.
        let showing = session.map(|session| PresenceGuard::new(session, Attention::Showing));
        state.came_from = came_from.map(|from| (from.step, PresenceGuard::new(&from.walk, Attention::Showing)));
        state.showing = showing;
        state.assignment_count += 1;
        state.assigned_at = Instant::now();
        state.request = None;
        self.notifier.notify();
    }

    /// Shows the session that the person chose. The one that they leave goes on waiting for them.
    fn switch_to(&self, session: Option<&Arc<Session>>) {
        let mut state = self.state.lock();
        if let Some(own) = state.own_session().cloned() {
            state.left.retain(|left| left.session.id != own.id);
            state.left.push(PresenceGuard::new(&own, Attention::SwitchedAway));
        }
        drop(state);
        if let Some(session) = session {
            session.resume();
        }
        self.show(session, None);
    }

    /// No session counts it as a window any longer.
    fn leave_all_sessions(&self) {
        self.show(None, None);
        self.state.lock().left.clear();
    }

    fn set_request(&self, request: ViewportRequest) {
        self.state.lock().request = Some(Arc::new(request));
        self.notifier.notify();
    }

    fn request_look(&self, look: u64) {
        self.state.lock().look = look;
        self.notifier.notify();
    }

    /// The messages were all sent before the assignment was read, so what they acknowledge is in the same frame.
    fn take_outbox_and_assignment(&self) -> (Vec<ToViewer>, Assignment) {
        let mut state = self.state.lock();
        let came_from = state.came_from.as_ref();
        let assignment = Assignment {
            session: state.showing.as_ref().map(|showing| showing.session.clone()),
            came_from: came_from.map(|(step, walk)| CameFrom { step: step.clone(), walk: walk.session.clone() }),
            number: state.assignment_count,
            look: state.look,
            request: state.request.clone(),
        };
        (std::mem::take(&mut state.outbox), assignment)
    }
}

impl State {
    /// The session that the person would finish.
    fn own_session(&self) -> Option<&Arc<Session>> {
        match &self.came_from {
            Some((_, walk)) => Some(&walk.session),
            None => self.showing.as_ref().map(|showing| &showing.session),
        }
    }
}

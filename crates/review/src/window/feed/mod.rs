//! Brings one window up to date. It compares what the window has been sent with what is true now,
//! so a slow window skips states and costs no memory.

mod content;
mod lists;
mod prefetch;
mod session;

use super::{Assignment, Window};
use crate::view::Follower;
use crate::{Hub, Session, View};
use docent_protocol::{Notice, SessionEntry, ToViewer};
use docent_system::config::Config;
use session::SessionFeed;
use std::sync::Arc;

/// More than a tall screen has.
const OPENING_ROWS: usize = 100;

pub struct Feed {
    hub: Arc<Hub>,
    window: Arc<Window>,
    /// The number of the assignment that the window was last sent.
    assignment: Option<u64>,
    /// The session's other view, while that is the one that shows.
    other_view: Option<Arc<View>>,
    /// Unset while the window is idle.
    session: Option<SessionFeed>,
    followers: Vec<Follower>,
    sessions: Option<Vec<SessionEntry>>,
}

/// Messages that the window applies together, before it draws.
#[derive(Default)]
pub struct MessageBatch {
    pub messages: Vec<ToViewer>,
    /// There is more to send at once, with no change to wait for.
    pub has_more: bool,
}

impl Feed {
    pub(super) fn new(hub: Arc<Hub>, window: Arc<Window>) -> Self {
        Feed { hub, window, assignment: None, other_view: None, session: None, followers: Vec::new(), sessions: None }
    }

    pub fn next_batch(&mut self) -> MessageBatch {
        let (outbox, assignment) = self.window.take_outbox_and_assignment();
        let mut batch = MessageBatch::default();
        let displayed = assignment.session.as_deref().map(Session::displayed_view);
        let other_view = displayed.clone().filter(|view| !view.is_own());
        let has_flipped = other_view.as_ref().map(Arc::as_ptr) != self.other_view.as_ref().map(Arc::as_ptr);
        if has_flipped || self.assignment != Some(assignment.number) {
            self.other_view = other_view;
            self.start_afresh(&assignment, &mut batch);
        }
        self.follow_edits(&assignment, displayed.clone());
        if let (Some(feed), Some(view)) = (&mut self.session, &displayed) {
            feed.update(view, assignment, &mut batch);
        }
        let sessions = self.hub.sessions.entries();
        if self.sessions.as_ref() != Some(&sessions) {
            self.sessions = Some(sessions.clone());
            batch.messages.push(ToViewer::Sessions(sessions));
        }
        batch.messages.extend(outbox);
        batch
    }

    fn start_afresh(&mut self, assignment: &Assignment, batch: &mut MessageBatch) {
        let services = &self.hub.services;
        self.assignment = Some(assignment.number);
        self.session = assignment.session.clone().map(|session| SessionFeed::new(session, self.window.id));
        services.highlighter.want(self.window.id, Vec::new());
        let config = Config::load(&services.home).unwrap_or_else(|error| {
            self.window.send_notice(Notice::Error(error.to_string()));
            Config::default()
        });
        batch.messages.push(ToViewer::Settings(config.settings));
        if self.session.is_none() {
            batch.messages.push(ToViewer::Idle);
            // The next session that this window takes then need not wait for the worker to start.
            services.highlighter.start_worker();
        }
        batch.has_more = true;
    }

    /// Keeps up to date the view on screen, the agent's view, and the whole change that the checks are about.
    fn follow_edits(&mut self, assignment: &Assignment, displayed: Option<Arc<View>>) {
        let mut views = Vec::from_iter(displayed);
        let walk = assignment.came_from.as_ref().map(|came_from| &came_from.walk);
        for session in assignment.session.iter().chain(walk) {
            let pair = session.views();
            views.extend([pair.whole().clone(), pair.own]);
        }
        self.followers.retain(|follower| views.iter().any(|view| Arc::ptr_eq(view, &follower.view)));
        for view in views {
            if !self.followers.iter().any(|follower| Arc::ptr_eq(&view, &follower.view)) {
                self.followers.push(Follower::new(view));
            }
        }
    }
}

//! One host's sessions and windows, and what concerns both.

use crate::{Assistant, Services, Session, Sessions, Surroundings, Windows};
use docent_error::{LogError, Result};
use docent_store::{Phase, Store};
use docent_system::home::Home;
use std::sync::Arc;
use std::time::Duration;

/// How long a session with no window keeps its files in memory, if it is open and if it is over.
const KEEP_LOADED_WHILE_OPEN: Duration = Duration::from_secs(600);
const KEEP_LOADED_WHEN_OVER: Duration = Duration::from_secs(30);

pub struct Hub {
    pub services: Arc<Services>,
    pub sessions: Sessions,
    pub windows: Windows,
    pub(crate) assistant: Box<dyn Assistant>,
}

impl Hub {
    pub fn new(home: Home, assistant: Box<dyn Assistant>, surroundings: Surroundings) -> Result<Arc<Self>> {
        let store = Store::open(&home)?;
        // A full disk must not keep what is stored from being read.
        store.tidy(|progress| progress.is_expired(&surroundings.clock)).or_warn("tidying the store");
        let services = Arc::new(Services::new(home, store, surroundings));
        let sessions = Sessions::load(services.clone())?;
        let windows = Windows::new(services.clone());
        Ok(Arc::new(Hub { services, sessions, windows, assistant }))
    }

    /// Ends a session for a reason other than the person finishing.
    pub fn end(&self, session: &Session, phase: Phase) -> Result<()> {
        session.update_progress(|progress| {
            progress.phase = phase;
            progress.used_at = self.services.clock.timestamp();
            progress.collected = false;
        });
        self.windows.hand_over(session, None);
        session.save()
    }

    /// Stores where people are, looks at the files that they see, and frees what nobody is using.
    pub fn tick(&self) {
        let mut is_any_loaded = false;
        for session in self.sessions.all() {
            // It stays unsaved if this fails, and the next tick tries again.
            session.save().or_debug("storing a session's progress");
            session.unload_if_idle(match session.phase() {
                Phase::Open | Phase::Postponed => KEEP_LOADED_WHILE_OPEN,
                Phase::Finished | Phase::Stopped => KEEP_LOADED_WHEN_OVER,
                Phase::Replaced | Phase::Closed => Duration::ZERO,
            });
            if let Some(views) = session.loaded_views() {
                is_any_loaded = true;
                for view in views.iter() {
                    view.look_if_due();
                }
            }
        }
        self.services.highlighter.unload_if_idle();
        if !is_any_loaded {
            self.services.texts.clear();
            self.services.store.forget_files();
            docent_system::memory::release_free_pages();
        }
    }

    /// Stores what is unsaved, and ends all work that is going on behind.
    pub fn shut_down(&self) {
        self.stop_work();
        for session in self.sessions.all() {
            session.save().or_warn("storing a session's progress");
        }
        self.services.store.flush_log();
    }

    fn stop_work(&self) {
        self.services.pool.shut_down();
        self.services.highlighter.stop_worker();
    }
}

impl Drop for Hub {
    fn drop(&mut self) {
        self.stop_work();
    }
}

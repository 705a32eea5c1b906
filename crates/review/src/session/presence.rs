//! Which windows a session has, and so whether an agent has anything to wait for.

use super::Session;
use docent_store::{Phase, Progress};
use docent_system::clock::Clock;
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use std::time::{Duration, Instant};

/// A session that has lost its last window waits this long for it, which is enough for a page to reload.
const WINDOW_GRACE: Duration = Duration::from_secs(10);

/// Whether an agent that waits for the person should go on waiting.
#[derive(Debug, PartialEq)]
pub enum WaitState {
    Over(Reason),
    Waiting {
        /// Set if the wait can end by time alone, with nothing to notify the caller.
        check_again_in: Option<Duration>,
    },
}

/// Why a wait ended.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reason {
    Finished,
    Postponed,
    Stopped,
    Replaced,
    NoWindow,
    Timeout,
}

/// What a window has to do with a session.
#[derive(Clone, Copy)]
pub enum Attention {
    Showing,
    /// The person has switched to another session, and this one goes on waiting for them.
    SwitchedAway,
}

/// Counts one window for a session, until it is dropped.
pub struct PresenceGuard {
    pub session: Arc<Session>,
    attention: Attention,
}

pub(super) struct Presence {
    pub showing: usize,
    switched_away: usize,
    pub last_change: Instant,
    /// The session has yet to be offered to a window, so none should list it as waiting.
    pub is_arriving: bool,
}

impl Reason {
    pub fn explain(self) -> &'static str {
        match self {
            Reason::Finished => "the person finished",
            Reason::Postponed => "the person has left it for later",
            Reason::Stopped => "the session was stopped",
            Reason::Replaced => "another walk replaced this one",
            Reason::NoWindow => "its window was closed",
            Reason::Timeout => "the time ran out",
        }
    }
}

impl Presence {
    pub fn new(now: Instant) -> Self {
        Presence { showing: 0, switched_away: 0, last_change: now, is_arriving: false }
    }

    pub fn wait_state(&self, progress: &Progress, clock: &Clock) -> WaitState {
        let has_lost_its_window = progress.shown && self.showing + self.switched_away == 0;
        let grace_left = WINDOW_GRACE.saturating_sub(clock.since(self.last_change));
        match progress.phase {
            Phase::Finished => WaitState::Over(Reason::Finished),
            Phase::Stopped | Phase::Closed => WaitState::Over(Reason::Stopped),
            Phase::Replaced => WaitState::Over(Reason::Replaced),
            Phase::Postponed => WaitState::Over(Reason::Postponed),
            Phase::Open if !has_lost_its_window => WaitState::Waiting { check_again_in: None },
            Phase::Open if grace_left.is_zero() => WaitState::Over(Reason::NoWindow),
            Phase::Open => WaitState::Waiting { check_again_in: Some(grace_left) },
        }
    }

    fn count_mut(&mut self, attention: Attention) -> &mut usize {
        match attention {
            Attention::Showing => &mut self.showing,
            Attention::SwitchedAway => &mut self.switched_away,
        }
    }
}

impl PresenceGuard {
    pub fn new(session: &Arc<Session>, attention: Attention) -> Self {
        let mut state = session.state.lock();
        *state.presence.count_mut(attention) += 1;
        state.presence.last_change = session.services.clock.instant();
        if let Attention::Showing = attention {
            state.progress.shown = true;
            session.note_use(&mut state);
        }
        session.services.notifier.notify();
        PresenceGuard { session: session.clone(), attention }
    }
}

impl Drop for PresenceGuard {
    fn drop(&mut self) {
        let services = &self.session.services;
        let presence = &mut self.session.state.lock().presence;
        *presence.count_mut(self.attention) -= 1;
        presence.last_change = services.clock.instant();
        services.notifier.notify();
    }
}

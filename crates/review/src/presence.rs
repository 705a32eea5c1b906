//! Which windows a session has, and so whether an agent has anything to wait for.

use super::Session;
use docent_store::{Phase, Progress};
use docent_system::clock::Clock;
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use std::time::{Duration, Instant};

/// Long enough for a page to reload.
const WINDOW_GRACE: Duration = Duration::from_secs(10);

#[derive(Clone, Copy)]
pub struct Presence {
    pub windows: usize,
    /// Live windows that the person has switched away from it.
    absent_windows: usize,
    pub last_window: Instant,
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

/// Counts a window as showing a session, until it is dropped.
pub struct Viewing(pub Arc<Session>);

/// Keeps a session waiting for a window that has switched to another, until it is dropped.
pub struct Absence(pub Arc<Session>);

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
        Presence { windows: 0, absent_windows: 0, last_window: now }
    }

    /// Why there is nothing more to wait for. While the session is open, the error holds how soon to check again.
    pub fn outcome(&self, progress: &Progress, clock: &Clock) -> Result<Reason, Option<Duration>> {
        let has_lost_its_window = progress.shown && self.windows + self.absent_windows == 0;
        let grace_left = has_lost_its_window.then(|| WINDOW_GRACE.saturating_sub(clock.since(self.last_window)));
        match progress.phase {
            Phase::Finished => Ok(Reason::Finished),
            Phase::Stopped | Phase::Closed => Ok(Reason::Stopped),
            Phase::Replaced => Ok(Reason::Replaced),
            Phase::Postponed => Ok(Reason::Postponed),
            Phase::Open if grace_left == Some(Duration::ZERO) => Ok(Reason::NoWindow),
            Phase::Open => Err(grace_left),
        }
    }
}

impl Absence {
    pub fn new(session: &Arc<Session>) -> Self {
        session.change_presence(|presence| presence.absent_windows += 1);
        Absence(session.clone())
    }
}

impl Drop for Absence {
    fn drop(&mut self) {
        self.0.change_presence(|presence| presence.absent_windows -= 1);
    }
}

impl Viewing {
    pub fn new(session: &Arc<Session>) -> Self {
        session.change_presence(|presence| presence.windows += 1);
        session.mark_shown();
        Viewing(session.clone())
    }
}

impl Drop for Viewing {
    fn drop(&mut self) {
        self.0.change_presence(|presence| presence.windows -= 1);
    }
}

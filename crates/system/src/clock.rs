//! The time, as the daemon's core sees it. A test can move it forward.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

#[derive(Clone, Default)]
pub struct Clock {
    skipped_milliseconds: Arc<AtomicU64>,
}

impl Clock {
    pub fn instant(&self) -> Instant {
        Instant::now() + self.skipped()
    }

    pub fn since(&self, earlier: Instant) -> Duration {
        self.instant().saturating_duration_since(earlier)
    }

    /// UTC with milliseconds, so that times sort as text.
    pub fn timestamp(&self) -> String {
        self.timestamp_before(Duration::ZERO)
    }

    pub fn timestamp_before(&self, ago: Duration) -> String {
        format!("{:.3}", jiff::Timestamp::now() + self.skipped() - ago)
    }

    /// Moves this clock and all its clones forward.
    pub fn advance(&self, time: Duration) {
        self.skipped_milliseconds.fetch_add(time.as_millis() as u64, SeqCst);
    }

    fn skipped(&self) -> Duration {
        Duration::from_millis(self.skipped_milliseconds.load(SeqCst))
    }
}

/// The real time as a timestamp, for code that has no [`Clock`] because it runs outside the daemon's core.
pub fn now() -> String {
    Clock::default().timestamp()
}

//! The numbers by which a window tells one state of a file from another.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;

pub struct Revisions {
    next: AtomicU64,
    file_updates: AtomicU64,
}

impl Default for Revisions {
    /// They start from the clock, so that a window never meets one twice, even across restarts.
    fn default() -> Self {
        let now = jiff::Timestamp::now().as_microsecond() as u64;
        Revisions { next: AtomicU64::new(now), file_updates: AtomicU64::new(0) }
    }
}

impl Revisions {
    pub fn next(&self) -> u64 {
        self.next.fetch_add(1, SeqCst)
    }

    /// While this stays the same, so does every file's revision. It spares a feed going through them all.
    pub fn file_updates(&self) -> u64 {
        self.file_updates.load(SeqCst)
    }

    /// Gives a file a new revision, and only then counts the update, so that whoever sees the count finds it.
    pub(super) fn renew(&self, revision: &AtomicU64) {
        revision.fetch_max(self.next(), SeqCst);
        self.file_updates.fetch_add(1, SeqCst);
    }
}

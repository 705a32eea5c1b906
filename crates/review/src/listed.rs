//! A session's files as they were last listed, and when to list them again.

use super::held::ReplacedFiles;
use crate::change::Changeset;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// The files are looked at again this often, whatever the watcher says, since some file systems send no events.
const LOOK_INTERVAL: Duration = Duration::from_millis(1500);
/// Where looking is slow, the interval is this many times as long as a look.
const LOOK_REST_FACTOR: u32 = 50;

pub struct Listed {
    pub changeset: Option<Arc<Changeset>>,
    pub replaced: ReplacedFiles,
    /// Why the changeset may be out of date.
    pub problem: Option<String>,
    /// Counts the times that the files have been looked at.
    pub looks: u64,
    /// Counts the looks at which something may have changed.
    pub listings: u64,
    next_look: Instant,
}

impl Listed {
    pub fn new(now: Instant) -> Self {
        Listed {
            changeset: None,
            replaced: ReplacedFiles::default(),
            problem: None,
            looks: 0,
            listings: 0,
            next_look: now,
        }
    }

    /// Whether to look at the files even if the watcher has seen nothing.
    pub fn is_due(&self, now: Instant) -> bool {
        now >= self.next_look
    }

    pub fn schedule_look(&mut self, now: Instant, last_look_took: Duration) {
        self.next_look = now + LOOK_INTERVAL.max(last_look_took * LOOK_REST_FACTOR);
    }

    pub fn note_look(&mut self, changeset: Arc<Changeset>, problem: Option<String>, may_have_changed: bool) {
        self.listings += u64::from(may_have_changed || self.problem != problem);
        self.looks += 1;
        self.changeset = Some(changeset);
        self.problem = problem;
    }

    pub fn note_failure(&mut self, problem: String) {
        if self.problem.replace(problem).is_none() {
            self.listings += 1;
        }
    }

    pub fn unload(&mut self) {
        self.changeset = None;
        self.replaced = ReplacedFiles::default();
    }
}

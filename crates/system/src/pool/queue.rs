//! Which job starts next, and when. It has no threads and reads no clock.

use super::Cancel;
use std::time::{Duration, Instant};

/// A job gives way to more urgent work for no longer than this, and work that has gone on for longer
/// holds nothing back. A git that hangs in one repository therefore does not stall the others.
pub(super) const MAX_YIELD: Duration = Duration::from_millis(250);
/// For each priority, so that long jobs of one cannot keep out those of another.
const MAX_RUNNING: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Priority {
    /// Nothing on screen depends on it yet, or it takes so long that a moment more makes no difference.
    Background,
    /// It improves what is on screen, or prepares what is a few keys away.
    Normal,
    /// The person is waiting for it.
    Urgent,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) struct LaneId(u64);

#[derive(Clone, Copy, PartialEq)]
pub(super) struct ActivityId(u64);

pub(super) struct Job {
    pub priority: Priority,
    /// It does not start before this.
    pub due: Instant,
    pub lane: Option<LaneId>,
    pub work: Box<dyn FnOnce(&Cancel) + Send>,
}

/// A job that is running, or urgent work outside the pool.
struct Activity {
    id: ActivityId,
    priority: Priority,
    started: Instant,
    lane: Option<LaneId>,
    cancel: Cancel,
}

#[derive(Default)]
pub(super) struct Queue {
    /// Oldest first.
    waiting: Vec<Job>,
    active: Vec<Activity>,
    last_id: u64,
}

impl Queue {
    pub fn new_lane(&mut self) -> LaneId {
        LaneId(self.new_id())
    }

    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty()
    }

    pub fn has_jobs_in(&self, lane: LaneId) -> bool {
        self.is_running(lane) || self.waiting.iter().any(|job| job.lane == Some(lane))
    }

    /// Returns the job that this one replaces in its lane.
    pub fn push(&mut self, mut job: Job) -> Option<Job> {
        let Some(waiting) = self.waiting.iter_mut().find(|waiting| job.lane.is_some() && waiting.lane == job.lane)
        else {
            self.waiting.push(job);
            return None;
        };
        job.due = job.due.min(waiting.due);
        job.priority = job.priority.max(waiting.priority);
        Some(std::mem::replace(waiting, job))
    }

    /// Takes the most urgent job that may start now, and counts it as running until [`Queue::end`].
    pub fn start_next(&mut self, now: Instant) -> Option<(Job, ActivityId, Cancel)> {
        let (index, _) = (self.waiting.iter().enumerate())
            .filter(|(_, job)| self.start_time(job).is_some_and(|start| start <= now))
            .min_by_key(|(_, job)| std::cmp::Reverse(job.priority))?;
        let job = self.waiting.remove(index);
        let cancel = Cancel::new();
        let id = self.begin(job.priority, job.lane, cancel.clone(), now);
        Some((job, id, cancel))
    }

    /// When a job can next start, unless all of them are waiting for a running one to end.
    pub fn next_start(&self) -> Option<Instant> {
        self.waiting.iter().filter_map(|job| self.start_time(job)).min()
    }

    pub fn begin_outside_work(&mut self, now: Instant) -> ActivityId {
        self.begin(Priority::Urgent, None, Cancel::new(), now)
    }

    pub fn end(&mut self, id: ActivityId) {
        self.active.retain(|activity| activity.id != id);
    }

    /// Cancels the running jobs of the chosen lanes, and returns those that were waiting.
    pub fn cancel(&mut self, is_chosen: impl Fn(Option<LaneId>) -> bool) -> Vec<Job> {
        for activity in self.active.iter().filter(|activity| is_chosen(activity.lane)) {
            activity.cancel.cancel();
        }
        self.waiting.extract_if(.., |job| is_chosen(job.lane)).collect()
    }

    fn start_time(&self, job: &Job) -> Option<Instant> {
        let running = self.active.iter().filter(|activity| activity.priority == job.priority).count();
        if running >= MAX_RUNNING || job.lane.is_some_and(|lane| self.is_running(lane)) {
            return None;
        }
        let more_urgent = self.active.iter().filter(|activity| activity.priority > job.priority);
        Some(match more_urgent.map(|activity| activity.started).max() {
            Some(latest) => (latest.min(job.due) + MAX_YIELD).max(job.due),
            None => job.due,
        })
    }

    fn is_running(&self, lane: LaneId) -> bool {
        self.active.iter().any(|activity| activity.lane == Some(lane))
    }

    fn begin(&mut self, priority: Priority, lane: Option<LaneId>, cancel: Cancel, started: Instant) -> ActivityId {
        let id = ActivityId(self.new_id());
        self.active.push(Activity { id, priority, started, lane, cancel });
        id
    }

    fn new_id(&mut self) -> u64 {
        self.last_id += 1;
        self.last_id
    }
}

//! The threads on which the daemon does everything that no caller is waiting for in person.
//!
//! Most jobs spend their time waiting for git or a model, so the pool grows as it needs to, and one
//! slow repository cannot fill it. Priority decides when a job starts, not how it then runs.

mod queue;
#[cfg(test)]
mod tests;

pub use queue::Priority;
pub use tokio_util::sync::CancellationToken as Cancel;

use parking_lot::{Condvar, Mutex, MutexGuard};
use queue::{ActivityId, Job, LaneId, Queue};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::{Duration, Instant};

/// A thread that has had nothing to do for this long ends.
const IDLE_LIMIT: Duration = Duration::from_secs(10);

/// A handle to the pool. Its clones share the same threads.
#[derive(Clone, Default)]
pub struct Pool {
    shared: Arc<Shared>,
}

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    /// Signalled when a job may have become ready to start.
    work: Condvar,
    job_ended: Condvar,
}

#[derive(Default)]
struct State {
    queue: Queue,
    idle_threads: usize,
    is_shut_down: bool,
}

/// A series of jobs in which only the latest matters. They run one at a time, and a new one takes the
/// place of the one that is waiting. Dropping the lane cancels its jobs.
pub struct Lane {
    pool: Pool,
    id: LaneId,
}

/// Counts as an urgent job until it is dropped, for work that is done somewhere else.
pub struct UrgentWork {
    pool: Pool,
    id: ActivityId,
}

impl Pool {
    /// Runs a job. Its token is cancelled only if the pool shuts down.
    pub fn spawn(&self, priority: Priority, work: impl FnOnce(&Cancel) + Send + 'static) {
        self.submit(Job { priority, due: Instant::now(), lane: None, work: Box::new(work) });
    }

    pub fn lane(&self) -> Lane {
        Lane { pool: self.clone(), id: self.shared.state.lock().queue.new_lane() }
    }

    pub fn note_urgent_work(&self) -> UrgentWork {
        let id = self.shared.state.lock().queue.begin_outside_work(Instant::now());
        UrgentWork { pool: self.clone(), id }
    }

    /// Drops the jobs that are waiting, cancels those that are running, and takes no more.
    pub fn shut_down(&self) {
        let mut state = self.shared.state.lock();
        state.is_shut_down = true;
        let dropped = state.queue.cancel(|_| true);
        self.release(state, dropped);
    }

    fn submit(&self, job: Job) {
        let mut state = self.shared.state.lock();
        if state.is_shut_down {
            return self.release(state, vec![job]);
        }
        let replaced = state.queue.push(job);
        self.wake_a_thread(&mut state);
        drop(state);
        drop(replaced);
    }

    /// Unlocks the pool before it drops the jobs, since what they own may use the pool as it goes.
    fn release(&self, state: MutexGuard<State>, jobs: Vec<Job>) {
        drop(state);
        drop(jobs);
        self.shared.job_ended.notify_all();
        self.shared.work.notify_all();
    }

    /// While any job is waiting, one thread is kept free to start it.
    fn wake_a_thread(&self, state: &mut State) {
        if state.queue.is_empty() {
            return;
        }
        if state.idle_threads == 0 {
            let pool = self.clone();
            crate::thread::dedicated("docent pool", move || pool.serve());
            state.idle_threads += 1;
        } else {
            self.shared.work.notify_one();
        }
    }

    fn serve(&self) {
        let mut state = self.shared.state.lock();
        let mut idle_until = Instant::now() + IDLE_LIMIT;
        while !state.is_shut_down {
            let now = Instant::now();
            if let Some((job, activity, cancel)) = state.queue.start_next(now) {
                state.idle_threads -= 1;
                self.wake_a_thread(&mut state);
                MutexGuard::unlocked(&mut state, || run(job, &cancel));
                state.queue.end(activity);
                state.idle_threads += 1;
                self.shared.job_ended.notify_all();
                idle_until = Instant::now() + IDLE_LIMIT;
            } else if now < idle_until {
                let wake_at = state.queue.next_start().map_or(idle_until, |start| start.min(idle_until));
                self.shared.work.wait_until(&mut state, wake_at);
            } else if state.queue.is_empty() {
                break;
            } else {
                idle_until = now + IDLE_LIMIT;
            }
        }
        state.idle_threads -= 1;
    }
}

fn run(job: Job, cancel: &Cancel) {
    if catch_unwind(AssertUnwindSafe(|| (job.work)(cancel))).is_err() {
        tracing::error!("a job of the pool has panicked, which is a bug in docent");
    }
}

impl Lane {
    pub fn run(&self, priority: Priority, work: impl FnOnce(&Cancel) + Send + 'static) {
        self.run_after(Duration::ZERO, priority, work);
    }

    /// A job that replaces another starts no later than that one would have.
    pub fn run_after(&self, delay: Duration, priority: Priority, work: impl FnOnce(&Cancel) + Send + 'static) {
        self.pool.submit(Job { priority, due: Instant::now() + delay, lane: Some(self.id), work: Box::new(work) });
    }

    /// Drops the job that is waiting, and cancels the token of the one that is running.
    pub fn cancel(&self) {
        let mut state = self.pool.shared.state.lock();
        let dropped = state.queue.cancel(|lane| lane == Some(self.id));
        self.pool.release(state, dropped);
    }

    /// Whether a job of the lane is waiting or running.
    pub fn is_busy(&self) -> bool {
        self.pool.shared.state.lock().queue.has_jobs_in(self.id)
    }

    pub fn wait_until_idle(&self) {
        let mut state = self.pool.shared.state.lock();
        self.pool.shared.job_ended.wait_while(&mut state, |state| state.queue.has_jobs_in(self.id));
    }
}

impl Drop for Lane {
    fn drop(&mut self) {
        self.cancel();
    }
}

impl Drop for UrgentWork {
    fn drop(&mut self) {
        let mut state = self.pool.shared.state.lock();
        state.queue.end(self.id);
        self.pool.wake_a_thread(&mut state);
    }
}

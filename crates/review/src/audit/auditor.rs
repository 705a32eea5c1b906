//! Keeps one window's audit up to date, on a thread, so that nothing on screen waits for it.

use super::super::Session;
use super::super::presence::Viewing;
use docent_protocol::Audit;
use parking_lot::{Condvar, Mutex};
use std::sync::Arc;
use std::time::Duration;

/// The first screen, and the rest of a burst of edits, come first.
const HEAD_START: Duration = Duration::from_millis(250);

#[derive(Default)]
pub struct Auditor {
    /// The store's revision, the count of edits and the window's look that the last job started from.
    started_from: Option<(u64, u64, u64)>,
    job: Arc<(Mutex<Job>, Condvar)>,
    sent: Option<Audit>,
}

#[derive(Default)]
struct Job {
    is_running: bool,
    /// The look that the window has asked for, and the last that was made.
    wanted_look: u64,
    made_look: u64,
    result: Option<Audit>,
    /// Has edits outside the files in view followed.
    watching: Option<Viewing>,
}

impl Auditor {
    /// The audit, if there is a new one. `session` is `owner`, its other view, or the walk that the person came from.
    pub fn poll(&mut self, session: &Arc<Session>, owner: &Arc<Session>, look: u64) -> Option<Audit> {
        let (job, hurry) = &*self.job;
        let mut job = job.lock();
        let whole = if session.is_walk() { session.whole_session() } else { owner.whole_session() };
        if self.started_from.is_none() {
            job.made_look = look;
        }
        if std::mem::replace(&mut job.wanted_look, look) != look {
            hurry.notify_one();
        }
        let now = (session.services.store.revision(), session.listings() + whole.listings(), look);
        if !job.is_running && self.started_from.replace(now) != Some(now) {
            job.is_running = true;
            let (session, shared) = (session.clone(), self.job.clone());
            std::thread::spawn(move || run(&session, &whole, &shared));
        }
        let audit = job.result.take().filter(|audit| Some(audit) != self.sent.as_ref())?;
        self.sent = Some(audit.clone());
        Some(audit)
    }
}

fn run(session: &Arc<Session>, whole: &Arc<Session>, shared: &Arc<(Mutex<Job>, Condvar)>) {
    let (job, hurry) = &**shared;
    let mut waiting = job.lock();
    hurry.wait_while_for(&mut waiting, |job| job.wanted_look == job.made_look, HEAD_START);
    let (look, is_new_look) = (waiting.wanted_look, waiting.wanted_look != waiting.made_look);
    drop(waiting);
    // Nobody else holds the job once the window has gone on to something else.
    if Arc::strong_count(shared) == 1 {
        return;
    }
    if is_new_look {
        // A failure is met again by the checks, which report it.
        let _ = session.look_again();
        if !Arc::ptr_eq(session, whole) {
            let _ = whole.look_again();
        }
    }
    let audit = session.audit(whole, look);
    let mut job = job.lock();
    // A window counts as showing its own session already.
    if job.watching.is_none() && whole.windows() == 0 {
        job.watching = Some(Viewing::new(whole));
    }
    job.is_running = false;
    job.made_look = look;
    job.result = Some(audit);
    session.services.bell.ring();
}

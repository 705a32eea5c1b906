//! Keeps one window's audit up to date, in the pool, so that nothing on screen waits for it.

use super::Checks;
use crate::Session;
use docent_error::LogError;
use docent_protocol::Audit;
use docent_system::pool::{Lane, Pool, Priority};
use parking_lot::Mutex;
use std::sync::Arc;
use std::time::Duration;

/// An audit reads the whole change, so after an edit it waits this long for the rest of the burst.
const SETTLE: Duration = Duration::from_millis(250);

pub struct Auditor {
    lane: Lane,
    /// What the last job was started for.
    inputs: Option<Inputs>,
    progress: Arc<Mutex<AuditState>>,
    sent: Option<Audit>,
}

#[derive(Clone, Copy, PartialEq)]
struct Inputs {
    store_revision: u64,
    view_revision: u64,
    whole_revision: u64,
    /// The number of the last look that the window has asked for.
    look: u64,
}

#[derive(Default)]
struct AuditState {
    is_pending: bool,
    last_look_made: u64,
    result: Option<Audit>,
}

impl Auditor {
    pub fn new(pool: &Pool) -> Self {
        Auditor { lane: pool.lane(), inputs: None, progress: Arc::default(), sent: None }
    }

    /// Starts an audit if the last is out of date. Returns one that is ready, and differs from the last.
    pub fn poll(&mut self, session: &Arc<Session>, look: u64) -> Option<Audit> {
        let inputs = Inputs {
            store_revision: session.services.store.revision(),
            view_revision: session.displayed_view().revision(),
            whole_revision: session.views().whole().revision(),
            look,
        };
        let shared = self.progress.clone();
        let mut progress = shared.lock();
        let start = match self.inputs {
            None => {
                progress.last_look_made = look;
                Some((Duration::ZERO, Priority::Background))
            }
            Some(last) if last.look != look => Some((Duration::ZERO, Priority::Urgent)),
            Some(last) if last != inputs && !progress.is_pending => Some((SETTLE, Priority::Background)),
            Some(_) => None,
        };
        if let Some((delay, priority)) = start {
            self.inputs = Some(inputs);
            progress.is_pending = true;
            let (session, progress) = (session.clone(), self.progress.clone());
            self.lane.run_after(delay, priority, move |_| run(&session, look, &progress));
        }
        let audit = progress.result.take().filter(|audit| Some(audit) != self.sent.as_ref())?;
        self.sent = Some(audit.clone());
        Some(audit)
    }
}

fn run(session: &Session, look: u64, progress: &Mutex<AuditState>) {
    let checks = Checks::of_displayed_view(session);
    let is_new_look = progress.lock().last_look_made != look;
    if is_new_look {
        // A failure is met again by the checks, which report it.
        checks.view.reload_changeset().or_debug("looking at the files again");
        if !Arc::ptr_eq(&checks.view, checks.views.whole()) {
            checks.views.whole().reload_changeset().or_debug("looking at the whole change again");
        }
    }
    let audit = checks.audit(look);
    *progress.lock() = AuditState { is_pending: false, last_look_made: look, result: Some(audit) };
    session.services.notifier.notify();
}

//! Checks on an agent's work that need no model, only the store and the content.

pub mod approval;
mod coverage;
pub mod flags;
mod receipts;
mod rules;

use super::Session;
use super::place::review_key;
use super::session::Viewing;
use crate::change::{Changeset, Snapshot};
use crate::error::Result;
use crate::git::Repo;
use docent_protocol::{Approved, Audit, Flag, Run, WholeChange};
use parking_lot::Mutex;
use std::sync::Arc;
use std::time::Duration;

/// The first screen, and the rest of a burst of edits, come first.
const HEAD_START: Duration = Duration::from_millis(250);
/// A window is sent no more than this many of each thing. The commands print all.
const MAX_SENT: usize = 1000;

impl Session {
    /// The change to check: for a walk, all uncommitted work in its working tree.
    pub fn whole_change(self: &Arc<Self>) -> Result<Arc<Changeset>> {
        self.other_view().filter(|_| self.is_walk()).as_ref().unwrap_or(self).changeset()
    }

    pub fn flags(self: &Arc<Self>) -> Result<Vec<Flag>> {
        let whole = self.whole_change()?;
        let mut flags = flags::find(whole.complete());
        if self.is_walk() {
            let walk = self.changeset()?;
            flags.iter_mut().for_each(|flag| flag.skipped = !coverage::shows(&walk, &whole, flag));
            flags.sort_by_key(|flag| !flag.skipped);
        }
        Ok(flags)
    }

    /// Latest first.
    pub fn runs(&self) -> Result<Vec<Run>> {
        let Some(repo) = self.subject().input.repo().cloned() else { return Ok(Vec::new()) };
        let runs = self.services.store.runs(&review_key(&repo.root))?.into_iter().map(|run| {
            let is_current = self.since(&repo, &run.snapshot).is_ok_and(|since| since.confirmed().next().is_none());
            Run {
                command: run.command,
                exit_code: run.exit_code,
                finished_at: run.finished_at,
                output: run.output,
                stale: !is_current,
            }
        });
        Ok(runs.collect())
    }

    fn since(&self, repo: &Repo, snapshot: &Snapshot) -> Result<Changeset> {
        super::lister(&self.services.home, &self.services.store).since(repo, snapshot)
    }

    fn tally(self: &Arc<Self>) -> Result<WholeChange> {
        let changeset = self.changeset()?;
        let changed: u32 = changeset.complete().shown().map(|file| file.changed_lines()).sum();
        let approved: u32 = self.approved(&changeset)?.iter().map(Approved::count).sum();
        Ok(WholeChange { unapproved_lines: changed.saturating_sub(approved), flags: flags::find(&changeset).len() })
    }

    /// A part that fails is left out. The view itself says when the repository is in trouble.
    fn audit(self: &Arc<Self>, whole: Option<Arc<Session>>) -> Audit {
        let mut audit = Audit {
            round: self.receipts().ok().flatten(),
            runs: self.runs().unwrap_or_default(),
            coverage: self.coverage().ok().flatten(),
            flags: self.flags().unwrap_or_default(),
            whole: whole.and_then(|whole| whole.tally().ok()),
        };
        audit.flags.truncate(MAX_SENT);
        audit.coverage.iter_mut().for_each(|coverage| coverage.omitted.truncate(MAX_SENT));
        audit.round.iter_mut().for_each(|round| round.unrequested.truncate(MAX_SENT));
        audit
    }
}

/// Keeps one window's audit up to date, on a thread, so that nothing on screen waits for it.
#[derive(Default)]
pub struct Auditor {
    /// The store's revision and the count of edits that the last job started from.
    started_from: Option<(u64, u64)>,
    job: Arc<Mutex<Job>>,
    sent: Audit,
}

#[derive(Default)]
struct Job {
    is_running: bool,
    result: Option<Audit>,
    /// Has edits outside a walk's own files followed.
    watching: Option<Viewing>,
}

impl Auditor {
    /// The audit, if there is a new one. `session` is `owner`, or its other view.
    pub fn poll(&mut self, session: &Arc<Session>, owner: &Arc<Session>) -> Option<Audit> {
        let mut job = self.job.lock();
        let now = (
            session.services.store.revision(),
            session.listings() + job.watching.as_ref().map_or(0, |whole| whole.0.listings()),
        );
        if !job.is_running && self.started_from.replace(now) != Some(now) {
            job.is_running = true;
            let whole = || if owner.shows_round() { owner.other_view() } else { Some(owner.clone()) };
            let whole = session.shows_round().then(whole).flatten();
            let (session, shared) = (session.clone(), Arc::downgrade(&self.job));
            std::thread::spawn(move || {
                std::thread::sleep(HEAD_START);
                let Some(shared) = shared.upgrade() else { return };
                let audit = session.audit(whole);
                let mut job = shared.lock();
                let watching = job
                    .watching
                    .take()
                    .or_else(|| session.other_view().filter(|_| session.is_walk()).as_ref().map(Viewing::new));
                *job = Job { is_running: false, result: Some(audit), watching };
                session.services.bell.ring();
            });
        }
        let audit = job.result.take().filter(|audit| *audit != self.sent)?;
        self.sent.clone_from(&audit);
        Some(audit)
    }
}

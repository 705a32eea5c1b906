//! Checks on an agent's work that need no model, only the store and the content.

mod auditor;
mod coverage;
mod edits;
pub mod flags;
mod receipts;
mod rules;

pub use auditor::Auditor;

use super::Session;
use crate::change::{Changeset, snapshot};
use crate::ledger::check::{Reason, Report};
use docent_error::Result;
use docent_protocol::{Approved, Audit, Flag, Run, WholeChange};
use std::collections::HashSet;
use std::sync::Arc;

/// A window is sent no more than this many of each thing. The commands print all.
const MAX_SENT: usize = 1000;

impl Session {
    /// Of the files that have been compared, and have something on record.
    pub fn approved(&self, changeset: &Changeset) -> Result<Vec<Arc<Approved>>> {
        self.approvals.lock().approved(&self.ledger(), changeset, &self.id)
    }

    /// What is unapproved in its change. For a walk, that is the whole change that it is about.
    pub fn approval_report(self: &Arc<Self>) -> Result<Report> {
        let session = self.checked_session();
        let changeset = session.changeset()?;
        let mut report = Report::of(&changeset, &session.approved(changeset.complete())?);
        session.ledger().add_unlisted(&mut report, &session.subject().input, &changeset)?;
        Ok(report)
    }

    pub fn flags(self: &Arc<Self>) -> Result<Vec<Flag>> {
        let whole = self.checked_session().changeset()?;
        let mut flags = flags::find(whole.complete());
        if self.is_walk() {
            let walk = self.changeset()?;
            flags.iter_mut().for_each(|flag| flag.skipped = !coverage::shows(&walk, &whole, flag));
            flags.sort_by_key(|flag| !flag.skipped);
        }
        Ok(flags)
    }

    /// Latest first.
    pub fn runs(self: &Arc<Self>) -> Result<Vec<Run>> {
        let Some(scope) = self.changeset()?.scope().cloned() else { return Ok(Vec::new()) };
        let (ledger, mut runs) = (self.ledger(), Vec::new());
        for run in self.services.store.runs(scope.review())? {
            let stale = !snapshot::is_current(&run.snapshot, &ledger.lister, &scope.repo)?;
            let docent_store::RunRecord { command, folder, exit_code, finished_at, output, .. } = run;
            runs.push(Run { command, folder, exit_code, finished_at, output, stale });
        }
        Ok(runs)
    }

    /// How the change that its verdict is about stands at this moment.
    pub fn whole_now(self: &Arc<Self>) -> Result<WholeChange> {
        let whole = self.whole_session();
        whole.look_again()?;
        whole.tally()
    }

    /// How its own change stands. Call it on [`Session::whole_session`].
    pub(super) fn tally(self: &Arc<Self>) -> Result<WholeChange> {
        let (changeset, report) = (self.changeset()?, self.approval_report()?);
        let (staged, in_view): (Vec<_>, Vec<_>) =
            report.files.iter().partition(|file| file.reason == Some(Reason::OnlyInIndex));
        let in_change = Report::of(&changeset, &self.approved(changeset.complete())?);
        Ok(WholeChange {
            id: changeset.content_id(),
            files: changeset.shown().filter(|file| !file.is_step() || file.good_patch().is_some()).count(),
            unapproved_lines: in_change.unapproved_lines(),
            unapproved_files: in_view.len(),
            unapproved_without_lines: in_view.iter().filter(|file| file.stretches.is_empty()).count(),
            staged_only: staged.iter().map(|file| file.path.clone()).collect(),
            overlooked: report.overlooked.clone(),
            hides_untracked: report.hides_untracked,
            flags: flags::find(&changeset).len(),
        })
    }

    fn checked_session(self: &Arc<Self>) -> Arc<Session> {
        if self.is_walk() { self.whole_session() } else { self.clone() }
    }

    /// The branches that were left with comments open.
    fn other_branches(self: &Arc<Self>) -> Result<Vec<(String, usize)>> {
        let (own, mut counts) = (self.roots_by_review(), Vec::new());
        let changeset = self.changeset()?;
        for (branch, keys) in changeset.scope().iter().flat_map(|scope| &scope.other_branches) {
            let mut count = 0;
            for key in keys.iter().filter(|key| !own.contains_key(*key)) {
                let records = self.services.store.comments(key)?;
                let closed: HashSet<_> =
                    records.iter().filter(|own| own.resolved || own.removed).map(|own| &own.id).collect();
                // The person knows of the others. These were written in this very session.
                let written_here = records.iter().filter(|record| record.session == self.id);
                count += written_here
                    .filter(|own| own.source.is_the_persons(own.verdict) && !closed.contains(own.thread()))
                    .count();
            }
            counts.extend((count > 0).then(|| (branch.clone(), count)));
        }
        Ok(counts)
    }

    /// `whole` has the change that a verdict is about.
    fn audit(self: &Arc<Self>, whole: &Arc<Session>, look: u64) -> Audit {
        let mut failures = Failures::default();
        let mut audit = Audit {
            look,
            whole: failures.note("approvals", whole.tally().map(Some)),
            flags: failures.note("flags", self.flags()),
            coverage: failures.note("coverage", self.coverage()),
            round: failures.note("receipts", self.receipts()),
            runs: failures.note("runs", self.runs()),
            other_branches: failures.note("comments", self.other_branches()),
            failures: failures.into_lines(),
        };
        audit.flags.truncate(MAX_SENT);
        if let Some(coverage) = &mut audit.coverage {
            coverage.omitted.truncate(MAX_SENT);
        }
        if let Some(round) = &mut audit.round {
            round.unrequested.truncate(MAX_SENT);
        }
        audit
    }
}

/// For each reason, the checks that failed for it. A check that failed must never read as one that found nothing.
#[derive(Default)]
struct Failures(Vec<(String, Vec<&'static str>)>);

impl Failures {
    fn note<T: Default>(&mut self, check: &'static str, result: Result<T>) -> T {
        result.unwrap_or_else(|error| {
            match self.0.iter_mut().find(|(reason, _)| *reason == error.message) {
                Some((_, checks)) => checks.push(check),
                None => self.0.push((error.message, vec![check])),
            }
            T::default()
        })
    }

    fn into_lines(self) -> Vec<String> {
        self.0.into_iter().map(|(reason, checks)| format!("{}: {reason}", checks.join(", "))).collect()
    }
}

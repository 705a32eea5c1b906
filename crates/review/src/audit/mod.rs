//! Checks on an agent's work that need no model, only the store and the content.

mod auditor;
mod coverage;
mod edits;
pub mod flags;
mod receipts;
mod rules;
mod verdict;

pub(crate) use auditor::Auditor;
pub use verdict::Conclusion;

use crate::change::snapshot;
use crate::comments::SessionComments;
use crate::ledger::check::{Reason, Report};
use crate::view::ViewPair;
use crate::{Session, View, ledger};
use docent_error::Result;
use docent_protocol::{Audit, Check, CheckFailure, Coverage, Flag, Receipts, ReviewId, Run, WholeChange};
use docent_store::RunRecord;
use std::collections::HashSet;
use std::sync::Arc;

/// A window is sent no more than this many of each thing. The commands print all.
const MAX_SENT: usize = 1000;

/// The checks on one view of a session.
pub struct Checks<'a> {
    session: &'a Session,
    view: Arc<View>,
    views: ViewPair,
}

impl<'a> Checks<'a> {
    pub fn of(session: &'a Session) -> Self {
        let views = session.views();
        Checks { session, view: views.own.clone(), views }
    }

    fn of_displayed_view(session: &'a Session) -> Self {
        Checks { view: session.displayed_view(), ..Self::of(session) }
    }

    /// What is unapproved in the view's change.
    pub fn approvals(&self) -> Result<Report> {
        approval_report(self.change_view())
    }

    pub fn flags(&self) -> Result<Vec<Flag>> {
        let whole = self.change_view().load_changeset()?;
        let mut flags = flags::find(whole.complete());
        if self.view.is_walk() {
            let walk = self.view.load_changeset()?;
            for flag in &mut flags {
                flag.skipped = !coverage::shows(&walk, &whole, flag);
            }
            flags.sort_by_key(|flag| !flag.skipped);
        }
        Ok(flags)
    }

    /// `None` unless it is a walk in a repository.
    pub fn coverage(&self) -> Result<Option<Coverage>> {
        let Some(whole) = self.views.other.as_ref().filter(|_| self.view.is_walk()) else { return Ok(None) };
        let walk = self.view.load_changeset()?;
        Ok(Some(coverage::of_walk(&walk, whole.load_changeset()?.complete())))
    }

    /// `None` until a round has been finished in the review, or the agent has closed a comment.
    pub fn receipts(&self) -> Result<Option<Receipts>> {
        receipts::find(&self.comments(), &self.view, &self.session.services)
    }

    /// Latest first.
    pub fn runs(&self) -> Result<Vec<Run>> {
        let changeset = self.view.load_changeset()?;
        let Some(scope) = changeset.scope() else { return Ok(Vec::new()) };
        let mut runs = Vec::new();
        for record in self.session.services.store.runs(scope.review())? {
            let RunRecord { command, folder, exit_code, finished_at, output, snapshot } = record;
            let stale = !snapshot::is_current(&snapshot, &self.view.ledger().lister, &scope.repo)?;
            runs.push(Run { command, folder, exit_code, finished_at, output, stale });
        }
        Ok(runs)
    }

    /// How the change that a verdict is about stands at this moment, whatever the watcher says.
    pub(crate) fn reload_whole_change(&self) -> Result<WholeChange> {
        self.views.whole().reload_changeset()?;
        self.whole_change()
    }

    fn whole_change(&self) -> Result<WholeChange> {
        let view = self.views.whole();
        let changeset = view.load_changeset()?;
        let mut report = Report::of(&changeset, &view.load_approvals(changeset.complete())?);
        let unapproved_lines = report.unapproved_lines();
        ledger::add_unlisted(view.ledger(), &mut report, &view.subject.input, &changeset)?;
        let (staged, in_view): (Vec<_>, Vec<_>) =
            report.files.into_iter().partition(|file| file.reason == Some(Reason::OnlyInIndex));
        Ok(WholeChange {
            id: changeset.content_id(),
            files: changeset.shown().filter(|file| !file.is_step() || file.load_patch_or_none().is_some()).count(),
            unapproved_lines,
            unapproved_files: in_view.len(),
            unapproved_without_lines: in_view.iter().filter(|file| file.stretches.is_empty()).count(),
            staged_only: staged.into_iter().map(|file| file.path).collect(),
            overlooked: report.overlooked,
            hides_untracked: report.hides_untracked,
            flags: flags::find(&changeset).len(),
        })
    }

    /// A walk is checked against the whole change that it is about.
    fn change_view(&self) -> &View {
        if self.view.is_walk() { self.views.whole() } else { &self.view }
    }

    fn comments(&self) -> SessionComments {
        SessionComments::in_view(self.session, self.view.clone())
    }

    /// The branches that were left with comments open, each with the number of those.
    fn other_branches(&self) -> Result<Vec<(String, usize)>> {
        let changeset = self.view.load_changeset()?;
        let own_reviews = self.comments().roots_by_review();
        let mut counts = Vec::new();
        for (branch, reviews) in changeset.scope().iter().flat_map(|scope| &scope.other_branches) {
            let mut count = 0;
            for review in reviews.iter().filter(|review| !own_reviews.contains_key(*review)) {
                count += self.count_open_comments_written_here(review)?;
            }
            if count > 0 {
                counts.push((branch.clone(), count));
            }
        }
        Ok(counts)
    }

    /// Only those from this very session can have slipped out of sight. The person knows of the others.
    fn count_open_comments_written_here(&self, review: &ReviewId) -> Result<usize> {
        let records = self.session.services.store.comments(review)?;
        let closed = records.iter().filter(|record| record.resolved || record.removed);
        let closed: HashSet<_> = closed.map(|record| &record.id).collect();
        let written_here = records.iter().filter(|record| record.session == self.session.id);
        let the_persons = written_here.filter(|record| record.source.is_the_persons(record.verdict));
        Ok(the_persons.filter(|record| !closed.contains(record.thread())).count())
    }

    fn audit(&self, look: u64) -> Audit {
        let mut failures = Failures::default();
        let mut audit = Audit {
            look,
            whole: failures.note(Check::Approvals, self.whole_change().map(Some)),
            flags: failures.note(Check::Flags, self.flags()),
            coverage: failures.note(Check::Coverage, self.coverage()),
            round: failures.note(Check::Receipts, self.receipts()),
            runs: failures.note(Check::Runs, self.runs()),
            other_branches: failures.note(Check::Comments, self.other_branches()),
            failures: failures.0,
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

fn approval_report(view: &View) -> Result<Report> {
    let changeset = view.load_changeset()?;
    let mut report = Report::of(&changeset, &view.load_approvals(changeset.complete())?);
    ledger::add_unlisted(view.ledger(), &mut report, &view.subject.input, &changeset)?;
    Ok(report)
}

/// For each reason, the checks that failed for it. A check that failed must never read as one that found nothing.
#[derive(Default)]
struct Failures(Vec<CheckFailure>);

impl Failures {
    fn note<T: Default>(&mut self, check: Check, result: Result<T>) -> T {
        result.unwrap_or_else(|error| {
            match self.0.iter_mut().find(|failure| failure.error == error.message) {
                Some(failure) => failure.checks.push(check),
                None => self.0.push(CheckFailure { checks: vec![check], error: error.message }),
            }
            T::default()
        })
    }
}

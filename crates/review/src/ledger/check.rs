//! Reports what is unapproved in a change.

use super::approval::shown_changes;
use super::index::{add_index_only_versions, check_staged};
use super::listing::list;
use super::{ApprovalCache, Ledger, ListOptions};
use crate::change::{Changeset, File};
use docent_error::{Error, Result};
use docent_git::{Base, Query, Repo, Tip, pathspec};
use docent_protocol::{Approved, Change, LineRange, SessionId, Side, range_without};
use docent_store::Input;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

#[derive(Default)]
pub struct Report {
    /// This includes the lines that were approved and then withdrawn or put back, though they are in no diff.
    pub changed_lines: u32,
    pub approved_lines: u32,
    /// The files that have something left to approve.
    pub files: Vec<Unapproved>,
    /// Edited files that git is told to overlook, and that are therefore in no change.
    pub overlooked: Vec<String>,
    /// Untracked files were not looked at, since the user's git is set to hide them.
    pub hides_untracked: bool,
}

pub struct Unapproved {
    pub path: String,
    pub stretches: Vec<Stretch>,
    pub reason: Option<Reason>,
    /// Why the file cannot be read.
    pub error: Option<String>,
}

/// Consecutive lines that are not approved.
pub struct Stretch {
    pub side: Side,
    pub lines: LineRange,
    /// Approved lines are gone from above this line.
    pub is_withdrawn: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Reason {
    /// An approved change to the file has been undone.
    Withdrawn,
    /// The index has a version that the working tree does not show. The line numbers are that version's.
    OnlyInIndex,
    /// What is staged is approved, but is not whole hunks, or leaves out one that is gone from the working tree too.
    PartlyStaged,
}

impl Report {
    pub fn of(changeset: &Changeset, approved: &[Arc<Approved>]) -> Self {
        let by_file: HashMap<_, _> = approved.iter().map(|approved| (approved.file, &**approved)).collect();
        let mut report = Report { hides_untracked: changeset.hides_untracked, ..Report::default() };
        // A walk can show a file that has no change.
        for file in changeset.shown().filter(|file| !file.is_step() || !matches!(file.load_patch(), Ok(None))) {
            report.add(file, by_file.get(&file.id).copied(), file.is_withdrawn().then_some(Reason::Withdrawn));
        }
        report
    }

    pub fn unapproved_lines(&self) -> u32 {
        self.changed_lines - self.approved_lines
    }

    pub(super) fn add(&mut self, file: &File, approved: Option<&Approved>, reason: Option<Reason>) {
        self.changed_lines += file.changed_lines() + approved.map_or(0, Approved::count_beyond_diff);
        self.approved_lines += approved.map_or(0, Approved::count);
        if !approved.is_some_and(|approved| approved.whole) {
            let stretches = unapproved_stretches(shown_changes(file), approved.unwrap_or(&Approved::default()));
            let error = file.load_patch().err().map(|error| error.to_string());
            self.files.push(Unapproved { path: file.path.clone(), stretches, reason, error });
        }
    }
}

fn unapproved_stretches(changes: &[Change], approved: &Approved) -> Vec<Stretch> {
    let stretch = |side, lines| Stretch { side, lines, is_withdrawn: false };
    let mut stretches = Vec::new();
    for change in changes {
        for side in Side::BOTH {
            for lines in range_without(change[side].clone(), &approved.lines[side]) {
                stretches.push(stretch(side, lines));
            }
        }
    }
    stretches.extend(approved.restored.iter().map(|lines| stretch(Side::New, lines.clone())));
    // Withdrawn lines get a stretch of their own only if no unapproved line has taken their place.
    let replaced: HashSet<_> =
        stretches.iter().filter(|own| own.side == Side::New).map(|own| own.lines.start).collect();
    let gone = approved.withdrawn.iter().map(|withdrawn| withdrawn.before).filter(|line| !replaced.contains(line));
    stretches.extend(gone.map(|line| Stretch {
        side: Side::New,
        lines: LineRange::counted(line, 1),
        is_withdrawn: true,
    }));
    stretches
}

/// `docent check`, for any change in a repository.
pub fn check(ledger: &Ledger, input: &Input) -> Result<Report> {
    let repo = input.repo().ok_or_else(|| Error::invalid("only changes in a repository can be checked"))?;
    let is_staged = matches!(input.query(), Some((_, Query { base: Base::Head, tip: Tip::Index, .. })));
    let review = Input::Review { repo: repo.clone(), pathspecs: input.pathspecs().to_vec() };
    let changeset = list(ledger, if is_staged { &review } else { input }, ListOptions::default())?;
    refuse_unmatched(repo, input.pathspecs(), &changeset)?;
    let mut report = if is_staged {
        check_staged(ledger, &changeset, input.pathspecs())?
    } else {
        // The files are all in a repository, so no session's records are needed.
        let approved = ApprovalCache::default().approved(ledger, changeset.complete(), &SessionId::default())?;
        Report::of(&changeset, &approved)
    };
    add_unlisted(ledger, &mut report, input, &changeset)?;
    Ok(report)
}

/// Adds what the list of changed files does not show: edits that git overlooks, and versions
/// that only the index has.
pub(crate) fn add_unlisted(ledger: &Ledger, report: &mut Report, input: &Input, whole: &Changeset) -> Result<()> {
    if let Some(scope) = whole.scope()
        && scope.shows_working_tree
    {
        report.overlooked = scope.repo.overlooked_edits(input.pathspecs())?;
    }
    add_index_only_versions(ledger, report, input, whole)
}

/// Refuses a pathspec that matches no file, since a mistyped path must not pass for one that
/// has nothing unapproved.
fn refuse_unmatched(repo: &Repo, pathspecs: &[String], changeset: &Changeset) -> Result<()> {
    let is_exclusion = |pathspec: &&String| [":(exclude", ":!", ":^"].iter().any(|start| pathspec.starts_with(start));
    let commit = changeset.old_commit.as_ref().unwrap_or(&changeset.scopes[0].base.commit);
    for pathspec in pathspecs.iter().filter(|pathspec| !is_exclusion(pathspec)) {
        let mut is_selected = pathspec::matcher(std::slice::from_ref(pathspec));
        let is_in_change = changeset.files.iter().any(|file| is_selected(&file.path));
        if !is_in_change && !repo.matches_anything(pathspec, commit)? {
            let name = pathspec.trim_start_matches(":(literal)");
            return Err(Error::not_found(format!("the path {name} matches no file")));
        }
    }
    Ok(())
}

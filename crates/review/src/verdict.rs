//! What a finished session's verdict is worth now. It was given on bytes that may have changed since.

use super::Session;
use crate::ledger::Occasion;
use crate::ledger::check::{Reason, Unapproved};
use docent_error::Result;
use docent_git::Repo;
use docent_protocol::{UNTRACKED_HIDDEN, Verdict, WholeChange};
use docent_store::Input;
use serde::Serialize;
use std::sync::Arc;

/// A warning names no more than this many files.
const NAMED_FILES: usize = 10;

#[derive(Serialize)]
pub struct Conclusion {
    pub verdict: Verdict,
    /// What the verdict leaves out, or why it is not the one that the person gave.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warning: Option<String>,
    /// Beside an approval, whether a commit of the index would have something else.
    #[serde(rename = "unapprovedIndex", skip_serializing_if = "std::ops::Not::not")]
    pub has_unapproved_index: bool,
}

impl Conclusion {
    pub fn sentence(&self) -> &'static str {
        match (self.verdict, &self.warning) {
            (Verdict::Approved, None) => "The reviewer approved the change.",
            (Verdict::Approved, Some(_)) => "The reviewer approved what they were shown, which is not all there is.",
            (Verdict::Changes, _) => "The reviewer asks for changes.",
            (Verdict::None, _) => "The reviewer finished without approving the change.",
        }
    }

    fn not_approved(warning: String) -> Self {
        Conclusion { verdict: Verdict::None, warning: Some(warning), has_unapproved_index: false }
    }
}

impl Session {
    /// For a session that the person has finished.
    pub fn conclusion(self: &Arc<Self>) -> Conclusion {
        // A session that was finished in a format 1 store has no verdict on record.
        let (verdict, problem) = self.progress().delivery.map_or((None, None), |given| (given.verdict, given.problem));
        let verdict = verdict.unwrap_or(Verdict::None);
        if verdict != Verdict::Approved {
            let warning = problem.map(|problem| format!("The round was not recorded in full: {problem}"));
            return Conclusion { verdict, warning, has_unapproved_index: false };
        }
        self.check_approval().unwrap_or_else(|error| {
            Conclusion::not_approved(format!("The reviewer approved files that can no longer be checked: {error}"))
        })
    }

    fn check_approval(self: &Arc<Self>) -> Result<Conclusion> {
        let session = self.whole_session();
        // A commit is the same for ever, though the branch may no longer have it.
        let whole = if self.subject().input.commit().is_some() { WholeChange::default() } else { self.whole_now()? };
        if whole.unapproved_files > 0 || session.changeset_or_last().steps.iter().any(|step| step.changed) {
            let warning = "The reviewer approved an earlier version. It has been edited since.";
            return Ok(Conclusion::not_approved(warning.into()));
        }
        let (mut in_index, mut outside) = (whole.staged_only, Vec::new());
        for file in session.unapproved_around()? {
            if file.reason == Some(Reason::OnlyInIndex) { in_index.push(file.path) } else { outside.push(file.path) }
        }
        let beyond = [
            ("Stage the working tree first. The index has unapproved versions of", &in_index),
            ("Git is told to overlook the edits to", &whole.overlooked),
            ("Outside this session, the change has unapproved work in", &outside),
        ];
        let sentences = beyond.iter().filter(|(_, paths)| !paths.is_empty());
        let mut sentences: Vec<_> = sentences.map(|(words, paths)| format!("{words} {}.", listed(paths))).collect();
        sentences.extend(whole.hides_untracked.then(|| UNTRACKED_HIDDEN.into()));
        let warning = (!sentences.is_empty()).then(|| sentences.join(" "));
        Ok(Conclusion { verdict: Verdict::Approved, warning, has_unapproved_index: !in_index.is_empty() })
    }

    /// For a session that shows only a part of the working tree's review, the files that `docent check` still names.
    fn unapproved_around(self: &Arc<Self>) -> Result<Vec<Unapproved>> {
        let (input, ledger) = (&self.subject().input, self.ledger());
        let repo = match (input, self.changeset_or_last().scope()) {
            (Input::Review { pathspecs, .. }, _) if pathspecs.is_empty() => None,
            (Input::Walk(walk), None) => walk.root.as_deref().map(Repo::nested).transpose()?,
            _ if input.is_work_in_progress() || matches!(input, Input::Show { .. }) => input.repo().cloned(),
            // A pull request has no working tree, and another branch has a review of its own.
            (_, Some(scope)) if scope.repo.root.join(".git").exists() => {
                let is_same_review =
                    ledger.review_scope(&scope.repo, Occasion::Looking)?.version_key == scope.version_key;
                is_same_review.then(|| scope.repo.clone())
            }
            _ => None,
        };
        let Some(repo) = repo.filter(|repo| !repo.is_bare()) else { return Ok(Vec::new()) };
        Ok(ledger.check(&Input::Review { repo, pathspecs: Vec::new() })?.files)
    }
}

fn listed(paths: &[String]) -> String {
    let names = paths[..paths.len().min(NAMED_FILES)].join(", ");
    match paths.len().saturating_sub(NAMED_FILES) {
        0 => names,
        more => format!("{names} and {more} more"),
    }
}

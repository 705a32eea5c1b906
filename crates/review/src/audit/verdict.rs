//! What a finished session's verdict is worth now. It was given on bytes that may have changed since.

use super::Checks;
use crate::ledger::Occasion;
use crate::ledger::check::{Reason, Unapproved};
use crate::{Session, View, ledger};
use docent_error::Result;
use docent_git::Repo;
use docent_protocol::{UNTRACKED_HIDDEN, Verdict, WholeChange};
use docent_store::Input;
use serde::Serialize;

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
    /// For a session that the person has finished.
    pub fn of(session: &Session) -> Self {
        // A session that was finished in a format 1 store has no verdict on record.
        let delivery = session.progress().delivery;
        let verdict = delivery.as_ref().and_then(|delivery| delivery.verdict).unwrap_or(Verdict::None);
        if verdict != Verdict::Approved {
            let problem = delivery.and_then(|delivery| delivery.problem);
            let warning = problem.map(|problem| format!("The round was not recorded in full: {problem}"));
            return Conclusion { verdict, warning, has_unapproved_index: false };
        }
        let conclusion = check_approval(&Checks::of(session)).unwrap_or_else(|error| {
            Conclusion::not_approved(format!("The reviewer approved files that can no longer be checked: {error}"))
        });
        session.note_whether_approval_has_lapsed(conclusion.verdict != Verdict::Approved);
        conclusion
    }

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

fn check_approval(checks: &Checks) -> Result<Conclusion> {
    let view = checks.views.whole();
    // A commit is the same for ever, though the branch may no longer have it.
    let is_commit = checks.view.subject.input.commit().is_some();
    let whole = if is_commit { WholeChange::default() } else { checks.reload_whole_change()? };
    if whole.unapproved_files > 0 || view.load_changeset_or_last().steps.iter().any(|step| step.changed) {
        let warning = "The reviewer approved an earlier version. It has been edited since.";
        return Ok(Conclusion::not_approved(warning.into()));
    }
    let mut in_index = whole.staged_only;
    let mut outside = Vec::new();
    for file in unapproved_around(view)? {
        if file.reason == Some(Reason::OnlyInIndex) {
            in_index.push(file.path);
        } else {
            outside.push(file.path);
        }
    }
    let mut sentences = Vec::new();
    for (words, paths) in [
        ("Stage the working tree first. The index has unapproved versions of", &in_index),
        ("Git is told to overlook the edits to", &whole.overlooked),
        ("Outside this session, the change has unapproved work in", &outside),
    ] {
        if !paths.is_empty() {
            sentences.push(format!("{words} {}.", list_of_names(paths)));
        }
    }
    if whole.hides_untracked {
        sentences.push(UNTRACKED_HIDDEN.into());
    }
    let warning = (!sentences.is_empty()).then(|| sentences.join(" "));
    Ok(Conclusion { verdict: Verdict::Approved, warning, has_unapproved_index: !in_index.is_empty() })
}

/// For a view of only a part of the working tree's review, the files that `docent check` still names.
fn unapproved_around(view: &View) -> Result<Vec<Unapproved>> {
    let input = &view.subject.input;
    let repo = match (input, view.load_changeset_or_last().scope()) {
        (Input::Review { pathspecs, .. }, _) if pathspecs.is_empty() => None,
        (Input::Walk(walk), None) => walk.root.as_deref().map(Repo::nested).transpose()?,
        _ if input.is_work_in_progress() || matches!(input, Input::Show { .. }) => input.repo().cloned(),
        // A pull request has no working tree, and another branch has a review of its own.
        (_, Some(scope)) if scope.repo.root.join(".git").exists() => {
            let checked_out = ledger::review_scope(view.ledger(), &scope.repo, Occasion::Reading)?;
            (checked_out.version_key == scope.version_key).then(|| scope.repo.clone())
        }
        _ => None,
    };
    let Some(repo) = repo.filter(|repo| !repo.is_bare()) else { return Ok(Vec::new()) };
    Ok(ledger::check(view.ledger(), &Input::Review { repo, pathspecs: Vec::new() })?.files)
}

fn list_of_names(paths: &[String]) -> String {
    let names = paths[..paths.len().min(NAMED_FILES)].join(", ");
    match paths.len().saturating_sub(NAMED_FILES) {
        0 => names,
        more => format!("{names} and {more} more"),
    }
}

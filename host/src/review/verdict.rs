//! What a finished session's verdict is worth now. It was given on bytes that may have changed since.

use super::Session;
use crate::change::Input;
use crate::error::Result;
use docent_protocol::Verdict;
use std::sync::Arc;

/// A warning names no more than this many files.
const NAMED_FILES: usize = 10;

pub struct Conclusion {
    pub verdict: Verdict,
    /// What the verdict leaves out, or why it is not the one that the person gave.
    pub warning: Option<String>,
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
        Conclusion { verdict: Verdict::None, warning: Some(warning) }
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
            return Conclusion { verdict, warning };
        }
        self.check_approval().unwrap_or_else(|error| {
            Conclusion::not_approved(format!("The reviewer approved files that can no longer be checked: {error}"))
        })
    }

    fn check_approval(self: &Arc<Self>) -> Result<Conclusion> {
        let whole = self.whole_now()?;
        if whole.unapproved_files > 0 {
            let warning = "The reviewer approved an earlier version. It has been edited since.";
            return Ok(Conclusion::not_approved(warning.into()));
        }
        let beyond = [
            ("Stage the working tree first. The index has unapproved versions of", whole.staged_only),
            ("Git is told to overlook the edits to", whole.overlooked),
            ("Outside this session, the change has unapproved work in", self.unapproved_outside()?),
        ];
        let sentences = beyond.iter().filter(|(_, paths)| !paths.is_empty());
        let sentences: Vec<_> = sentences.map(|(words, paths)| format!("{words} {}.", listed(paths))).collect();
        Ok(Conclusion { verdict: Verdict::Approved, warning: (!sentences.is_empty()).then(|| sentences.join(" ")) })
    }

    /// For a session that shows only a part of the working tree's review, the files that `docent check` still names.
    fn unapproved_outside(self: &Arc<Self>) -> Result<Vec<String>> {
        let input = &self.whole_session().subject().input;
        let is_whole_review = matches!(input, Input::Review { pathspecs, .. } if pathspecs.is_empty());
        let Some(repo) = input.repo().filter(|_| input.is_work_in_progress() && !is_whole_review) else {
            return Ok(Vec::new());
        };
        let report = self.ledger().check(&Input::Review { repo: repo.clone(), pathspecs: Vec::new() })?;
        Ok(report.files.into_iter().map(|file| file.path).collect())
    }
}

fn listed(paths: &[String]) -> String {
    let names = paths[..paths.len().min(NAMED_FILES)].join(", ");
    match paths.len().saturating_sub(NAMED_FILES) {
        0 => names,
        more => format!("{names} and {more} more"),
    }
}

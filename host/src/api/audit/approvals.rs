//! What the person has not approved.

use crate::api::select::Selector;
use crate::api::shapes::is_false;
use crate::api::{Api, Outcome, Reply, Request, text};
use clap::Args;
use docent_error::Result;
use docent_protocol::{LineNumber, Lines, Side, UNTRACKED_HIDDEN};
use docent_review::Checks;
use docent_review::ledger::check::{Reason, Report, Unapproved};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use std::path::Path;

/// Say what the person has not approved
#[derive(Args, Serialize, Deserialize, JsonSchema)]
pub struct GetApprovals {
    #[command(flatten)]
    #[serde(flatten)]
    session: Selector,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Approvals {
    changed_lines: u32,
    approved_lines: u32,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    overlooked: Vec<String>,
    #[serde(default, skip_serializing_if = "is_false")]
    untracked_hidden: bool,
    /// Only those with something left to approve.
    files: Vec<UnapprovedFile>,
}

#[skip_serializing_none]
#[derive(Serialize, Deserialize)]
struct UnapprovedFile {
    path: String,
    unapproved: Vec<UnapprovedLines>,
    reason: Option<UnapprovedReason>,
    error: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct UnapprovedLines {
    side: Side,
    start: LineNumber,
    end: LineNumber,
    #[serde(default, skip_serializing_if = "is_false")]
    withdrawn: bool,
}

/// The names that agents read for each [`Reason`].
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum UnapprovedReason {
    Withdrawn,
    OnlyInIndex,
    PartlyStaged,
}

impl Request for GetApprovals {
    type Reply = Approvals;

    fn handle(self, api: &Api, cwd: &Path) -> Result<Outcome<Approvals>> {
        let session = self.session.find(&api.hub, cwd)?;
        Ok(Outcome::Done(Approvals::new(&Checks::of(&session).approvals()?)))
    }
}

impl Approvals {
    pub fn new(report: &Report) -> Self {
        Approvals {
            changed_lines: report.changed_lines,
            approved_lines: report.approved_lines,
            overlooked: report.overlooked.clone(),
            untracked_hidden: report.hides_untracked,
            files: report.files.iter().map(UnapprovedFile::new).collect(),
        }
    }
}

impl Reply for Approvals {
    fn text(&self) -> String {
        let mut out = format!("{} of {} changed lines are approved.\n", self.approved_lines, self.changed_lines);
        if !self.files.is_empty() {
            out += "Not approved:\n";
        }
        for file in &self.files {
            out += &text::line(&format!("{}: {}", file.path, file.what_is_left()));
        }
        if !self.overlooked.is_empty() {
            out += "Not checked, since git is told to overlook their edits (assume-unchanged or skip-worktree):\n";
        }
        for path in &self.overlooked {
            out += &text::line(path);
        }
        if self.untracked_hidden {
            out += &format!("{UNTRACKED_HIDDEN}\n");
        }
        out
    }
}

impl UnapprovedFile {
    fn new(file: &Unapproved) -> Self {
        let unapproved = file.stretches.iter().map(|stretch| UnapprovedLines {
            side: stretch.side,
            start: stretch.lines.start,
            end: stretch.lines.end - 1,
            withdrawn: stretch.is_withdrawn,
        });
        let reason = file.reason.map(|reason| match reason {
            Reason::Withdrawn => UnapprovedReason::Withdrawn,
            Reason::OnlyInIndex => UnapprovedReason::OnlyInIndex,
            Reason::PartlyStaged => UnapprovedReason::PartlyStaged,
        });
        UnapprovedFile { path: file.path.clone(), unapproved: unapproved.collect(), reason, error: file.error.clone() }
    }

    fn what_is_left(&self) -> String {
        if let Some(error) = &self.error {
            return error.clone();
        }
        let left = if self.unapproved.is_empty() {
            "its name, its mode or its binary content".into()
        } else {
            self.unapproved.iter().map(UnapprovedLines::describe).collect::<Vec<_>>().join(", ")
        };
        match self.reason {
            Some(UnapprovedReason::Withdrawn) => "an approved change has been withdrawn".into(),
            Some(UnapprovedReason::OnlyInIndex) => format!("in the index, which differs from the working tree: {left}"),
            Some(UnapprovedReason::PartlyStaged) => {
                format!("what is staged leaves out some of what was approved: {left}")
            }
            None => left,
        }
    }
}

impl UnapprovedLines {
    fn describe(&self) -> String {
        let lines = Lines { first: self.start, last: self.end };
        if self.withdrawn {
            format!("approved lines are gone from above new {lines}")
        } else {
            format!("{} {lines}", self.side.name())
        }
    }
}

//! What docent can tell by itself about an agent's work: what is approved, fixed, left out or suspect.

use crate::{Change, FileId, Side, Sides, Span, TextId};
use serde::{Deserialize, Serialize};
use std::ops::Range;

/// The approved lines of one file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Approved {
    pub file: FileId,
    pub lines: Sides<Vec<Range<u32>>>,
    /// Nothing in the file is left to approve.
    pub whole: bool,
}

impl Approved {
    pub fn has(&self, side: Side, line: u32) -> bool {
        let lines = &self.lines[side];
        lines.get(lines.partition_point(|lines| lines.end <= line)).is_some_and(|lines| lines.contains(&line))
    }

    pub fn count(&self) -> u32 {
        self.lines.old.iter().chain(&self.lines.new).map(|lines| lines.len() as u32).sum()
    }
}

/// The person approves what they are looking at, or takes that back.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Approve {
    pub file: FileId,
    /// With `texts`, says which version they saw. No other is approved by it.
    pub identity: Option<String>,
    pub texts: Sides<Option<TextId>>,
    /// Unset for the whole file.
    pub changes: Option<Vec<Change>>,
    pub approved: bool,
}

/// The part of a change that a step shows. Removed lines go with the lines that replaced them.
pub fn within_step(change: &Change, Span { side, lines }: Span) -> Option<Change> {
    let (own, step) = (&change[side], lines.range());
    let shared = own.start.max(step.start)..own.end.min(step.end);
    let is_shown = if own.is_empty() { (step.start..=step.end).contains(&own.start) } else { !shared.is_empty() };
    is_shown.then(|| {
        Sides::each(|each| if each == side && !own.is_empty() { shared.clone() } else { change[each].clone() })
    })
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Audit {
    /// Those that the walk skipped come first.
    pub flags: Vec<Flag>,
    /// Only for a walk.
    pub coverage: Option<Coverage>,
    /// Unset until a round has been finished in the working tree.
    pub round: Option<Receipts>,
    pub runs: Vec<Run>,
    /// Only for the view of a round, which hides the rest.
    pub whole: Option<WholeChange>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct WholeChange {
    pub unapproved_lines: u32,
    pub flags: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Flag {
    pub kind: String,
    pub file: FileId,
    pub path: String,
    pub side: Side,
    pub line: u32,
    pub message: String,
    /// No step of the walk shows it.
    pub skipped: bool,
}

/// How much of the uncommitted change a walk's steps show.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Coverage {
    pub changed: u32,
    pub covered: u32,
    pub approved: u32,
    pub omitted: Vec<Region>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Region {
    pub file: FileId,
    pub path: String,
    /// Unset for a change that has no lines.
    pub span: Option<Span>,
}

impl Region {
    pub fn place(&self) -> String {
        self.span.map_or(self.path.clone(), |span| format!("{}:{}", self.path, span.lines))
    }
}

/// What has happened since the last round.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Receipts {
    pub receipts: Vec<Receipt>,
    /// The edits that answer no comment, each with its patch.
    pub unrequested: Vec<(Region, String)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Receipt {
    pub comment: String,
    /// Where the comment was made and what it says, for a view that does not have it.
    pub location: String,
    pub text: String,
    pub state: ReceiptState,
    /// The person agrees that it is dealt with.
    pub accepted: bool,
    /// The edits that answer it.
    pub patch: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ReceiptState {
    Open,
    Changed,
    /// Called resolved, but that code is the same.
    Untouched,
}

/// A command that was run through `docent run`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Run {
    pub command: String,
    pub exit_code: i32,
    pub finished_at: String,
    /// The last of what it printed.
    pub output: String,
    /// Files have been edited since it started.
    pub stale: bool,
}

impl Run {
    pub fn verdict(&self) -> &'static str {
        match (self.exit_code, self.stale) {
            (0, false) => "passed",
            (_, false) => "failed",
            (0, true) => "stale, had passed",
            (_, true) => "stale, had failed",
        }
    }
}

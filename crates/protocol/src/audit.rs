//! What docent can tell by itself about an agent's work: what is approved, fixed, left out or suspect.

use crate::{CommentId, ContentId, FileId, Flag, Location, Span};
use serde::{Deserialize, Serialize};

pub const UNTRACKED_HIDDEN: &str = "Untracked files are not shown, since git's status.showUntrackedFiles is off.";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Audit {
    /// The last [`crate::ToHost::LookAgain`] that it answers.
    pub look: u64,
    /// Those that the walk skipped come first.
    pub flags: Vec<Flag>,
    /// Only for a walk.
    pub coverage: Option<Coverage>,
    /// Unset until a round has been finished, or the agent has answered a comment.
    pub round: Option<Receipts>,
    pub runs: Vec<Run>,
    /// Unset if it could not be worked out.
    pub whole: Option<WholeChange>,
    /// The other branches of the working tree that have open comments, and how many.
    pub other_branches: Vec<(String, usize)>,
    pub failures: Vec<CheckFailure>,
}

/// The change that a verdict is about. A walk and the view of a round show only part of it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct WholeChange {
    /// Made from the content of all of its files.
    pub id: ContentId,
    pub files: usize,
    pub unapproved_lines: u32,
    pub unapproved_files: usize,
    /// The unapproved files that have no changed lines, such as pictures.
    pub unapproved_without_lines: usize,
    /// Paths for which the index has an unapproved version that the working tree does not show.
    pub staged_only: Vec<String>,
    /// Edited files that git is told to overlook, and that are therefore not in it.
    pub overlooked: Vec<String>,
    /// Untracked files are not in it. See [`UNTRACKED_HIDDEN`].
    pub hides_untracked: bool,
    pub flags: usize,
}

impl WholeChange {
    /// An empty change has no approval on record, so it is not approved.
    pub fn is_approved(&self) -> bool {
        self.files > 0 && self.unapproved_files == 0 && self.staged_only.is_empty()
    }
}

/// The checks that could not be made for one reason.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CheckFailure {
    pub checks: Vec<Check>,
    pub error: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Check {
    Approvals,
    Flags,
    Coverage,
    Receipts,
    Runs,
    Comments,
}

/// How much of the change a walk's steps show.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Coverage {
    pub changed: u32,
    pub covered: u32,
    pub omitted: Vec<Region>,
    /// The first region that was left out of each file, and the file's count of such lines. Largest first.
    pub omitted_files: Vec<(Region, u32)>,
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
    /// How many such edits there are. It can be more than `unrequested` has, since a window is sent only the first few.
    pub unrequested_count: usize,
    /// The files that have something which the last round did not. Unset until a round has been finished.
    pub unseen_files: Option<Vec<FileId>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Receipt {
    pub comment: CommentId,
    /// Where the comment was made and what it says, for a view that does not have it.
    pub location: Location,
    pub text: String,
    pub state: ReceiptState,
    /// The person agrees that it is dealt with.
    pub accepted: bool,
    /// The edits that answer it, or for [`ReceiptState::Nearby`] those that are close by.
    pub patch: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ReceiptState {
    Open,
    /// Its own lines have changed, or a place that the agent named.
    Changed,
    /// Called resolved. No edit is its own, and one is close by.
    Nearby,
    /// A question that has a reply.
    Answered,
    /// Called resolved, but nothing has changed.
    Untouched,
    /// An agent removed the comment.
    Removed,
}

impl ReceiptState {
    pub fn name(self) -> &'static str {
        match self {
            ReceiptState::Open => "open",
            ReceiptState::Changed => "changed",
            ReceiptState::Nearby => "nearby",
            ReceiptState::Answered => "answered",
            ReceiptState::Untouched => "untouched",
            ReceiptState::Removed => "removed",
        }
    }

    /// Whether the agent has closed the comment with nothing to show for it.
    pub fn is_doubtful(self) -> bool {
        matches!(self, ReceiptState::Nearby | ReceiptState::Untouched | ReceiptState::Removed)
    }
}

/// A command that was run through `docent run`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Run {
    pub command: String,
    /// Where it ran, from the root of the working tree. Empty for the root itself.
    pub folder: String,
    pub exit_code: i32,
    pub finished_at: String,
    /// The last of what it printed.
    pub output: String,
    /// Files have been edited since it started.
    pub stale: bool,
}

impl Run {
    /// The command, after its folder unless that is the root.
    pub fn label(&self) -> String {
        if self.folder.is_empty() { self.command.clone() } else { format!("{}/: {}", self.folder, self.command) }
    }

    pub fn verdict(&self) -> &'static str {
        match (self.exit_code, self.stale) {
            (0, false) => "passed",
            (_, false) => "failed",
            (0, true) => "stale, had passed",
            (_, true) => "stale, had failed",
        }
    }
}

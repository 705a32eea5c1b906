//! How a round ends.

use crate::{CommentId, ContentId, FileId};
use serde::{Deserialize, Serialize};

/// What the person chose on the summary.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Decision {
    #[default]
    Finish,
    /// Approves the whole change, if it is still the one that the window knew.
    ApproveAll,
    /// Leaves the review for later, and records no round.
    Postpone,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Finish {
    pub decision: Decision,
    /// The content in which the window held each file. Nothing else is recorded as seen.
    pub held: Vec<(FileId, ContentId)>,
    /// The id of the whole change, as the window knew it.
    pub whole: Option<ContentId>,
    /// The comments whose answers the window had to show.
    pub receipts: Vec<CommentId>,
    /// The session's [`crate::SessionView::opening`], as the window knew it.
    pub opening: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Approved,
    /// Comments are owed to the agent.
    Changes,
    /// The person finished with no comments, and without approving.
    None,
}

impl Verdict {
    /// The verdict of a finish that does not itself approve anything.
    pub fn of(has_owed_comments: bool, is_all_approved: bool) -> Self {
        match (has_owed_comments, is_all_approved) {
            (true, _) => Verdict::Changes,
            (false, true) => Verdict::Approved,
            (false, false) => Verdict::None,
        }
    }
}

/// What the end of a round handed to the agent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Delivery {
    /// Unset if the review was postponed.
    pub verdict: Option<Verdict>,
    pub comments: usize,
    /// Why the round could not be recorded.
    pub problem: Option<String>,
}

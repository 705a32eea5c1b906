//! What a window can ask of the model and of the code index.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Ask {
    /// Has the model review what the window shows. Its findings arrive as comments.
    PreReview,
    /// Has the model write a message for what is staged.
    CommitMessage,
    /// Stops whichever of those two this window started.
    Cancel,
    LookUp {
        name: String,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Answer {
    /// A few words on how far the pre-review or the index has got.
    Progress(String),
    /// More of the commit message.
    Text(String),
    /// The text that has been sent so far was not part of the commit message, and must be discarded.
    Restart,
    /// The model's work is over. `report` says how it went, what was left out, or what to configure.
    Ended { failed: bool, report: String },
    /// Definitions first.
    Places { name: String, places: Vec<Occurrence> },
}

/// A line on which a name occurs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Occurrence {
    /// From the root of the working tree.
    pub path: String,
    pub line: u32,
    pub is_definition: bool,
    /// The line. For a definition, a few of those that follow too.
    pub text: Vec<String>,
}

//! What a window can ask of the model and of the code index. The command line gets the same progress
//! and reports, so their words are here too.

use crate::{LineNumber, visible};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fmt;

pub const SMALL_CONTEXT_ADVICE: &str = "Give the server a larger context (for Ollama, with OLLAMA_CONTEXT_LENGTH), or set `context_tokens` to what it has.";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Ask {
    /// Has the model review what the window shows. Its findings arrive as comments.
    PreReview,
    /// Has the model write a message for what is staged.
    CommitMessage,
    /// Stops whichever of those two this window started. The answer is to that request.
    Cancel,
    LookUp {
        name: String,
    },
}

/// Each request gets any number of the first three, and then just one of the others.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Answer {
    Progress(AssistProgress),
    /// More of the commit message.
    Text(String),
    /// The text that has been sent so far was not part of the commit message, and must be discarded.
    Restart,
    Reviewed(ReviewReport),
    /// The commit message is whole.
    Written {
        left_out: Vec<LeftOut>,
    },
    /// Definitions first.
    Places(Vec<Occurrence>),
    Failed {
        error: String,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum AssistProgress {
    Reviewing {
        model: String,
        part: usize,
        parts: usize,
        files: usize,
    },
    Writing {
        model: String,
    },
    Retrying {
        error: String,
        seconds: u64,
    },
    /// The server dropped all of the prompt but so many tokens.
    AskingWithLess {
        kept_tokens: usize,
    },
    Fetching {
        branch: String,
        url: String,
    },
    WaitingForIndex,
    Indexing {
        done: usize,
        files: usize,
    },
    UsingOldIndex {
        error: String,
    },
}

/// How a model's review went.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ReviewReport {
    pub new: usize,
    /// Findings that had been raised before.
    pub known: usize,
    pub requests: usize,
    pub left_out: Vec<LeftOut>,
    /// Why the model was shown no related code.
    pub index_error: Option<String>,
    /// Why it stopped early. The findings until then stand.
    pub error: Option<String>,
}

/// A file that the model was not shown, or not shown whole.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LeftOut {
    pub file: String,
    pub reason: String,
}

/// A line on which a name occurs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Occurrence {
    /// From the root of the working tree.
    pub path: String,
    pub line: LineNumber,
    pub is_definition: bool,
    /// The line. For a definition, a few of those that follow too.
    pub text: Vec<String>,
}

/// "1 file", "2 files".
pub fn counted(count: usize, thing: &str) -> String {
    format!("{count} {thing}{}", if count == 1 { "" } else { "s" })
}

pub fn describe_dropped_prompt(kept_tokens: usize) -> String {
    format!("the model's server read only {kept_tokens} tokens of the prompt, and dropped the rest")
}

impl fmt::Display for AssistProgress {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            AssistProgress::Reviewing { model, part, parts, files } => {
                write!(f, "{model} is reviewing part {part} of {parts} ({})", counted(*files, "file"))
            }
            AssistProgress::Writing { model } => write!(f, "{model} is writing"),
            AssistProgress::Retrying { error, seconds } => write!(f, "{error}; trying again in {seconds} s"),
            AssistProgress::AskingWithLess { kept_tokens } => {
                write!(f, "Asking again with less: {}. {SMALL_CONTEXT_ADVICE}", describe_dropped_prompt(*kept_tokens))
            }
            AssistProgress::Fetching { branch, url } => write!(f, "Fetching {branch} from {url}"),
            AssistProgress::WaitingForIndex => write!(f, "Waiting for another update of the index"),
            AssistProgress::Indexing { done, files } => write!(f, "Indexing: {done} of {files} files"),
            AssistProgress::UsingOldIndex { error } => {
                write!(f, "This is from the old index, since it could not be updated: {error}")
            }
        }
    }
}

impl ReviewReport {
    pub fn warning(&self) -> Option<String> {
        self.index_error.as_ref().map(|error| format!("The index could not supply related code: {error}"))
    }

    /// How it went, apart from the error.
    pub fn summary(&self) -> String {
        let mut lines = vec![match (self.requests, self.known) {
            (0, _) => "There is nothing for the model to review.".into(),
            (_, 0) => format!("{}.", counted(self.new, "finding")),
            (_, known) => format!("{}, and {known} raised before.", counted(self.new, "new finding")),
        }];
        lines.extend(LeftOut::lines(&self.left_out));
        lines.extend(self.warning());
        lines.join("\n")
    }
}

impl LeftOut {
    pub fn new(file: &str, reason: impl Into<String>) -> Self {
        LeftOut { file: file.into(), reason: reason.into() }
    }

    /// One line for each reason, naming its files.
    pub fn lines(all: &[LeftOut]) -> Vec<String> {
        let mut by_reason = BTreeMap::<_, Vec<_>>::new();
        for left in all {
            by_reason.entry(&left.reason).or_default().push(visible(&left.file));
        }
        by_reason.into_iter().map(|(reason, files)| format!("Left out ({reason}): {}", files.join(", "))).collect()
    }
}

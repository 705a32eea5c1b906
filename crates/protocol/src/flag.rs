//! Changed lines that deserve a second look, such as a test that was removed.

use crate::{FileId, LineNumber, Side};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Flag {
    pub cause: FlagCause,
    pub file: FileId,
    pub path: String,
    pub side: Side,
    pub line: LineNumber,
    /// The name of the test or the dependency, if the line gives one.
    pub name: Option<String>,
    pub is_file_deleted: bool,
    /// No step of the walk shows it.
    pub skipped: bool,
}

/// To add one, give it its words below, and its patterns in the review crate's `audit/rules.rs`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum FlagCause {
    TestRemoved,
    TestSkipped,
    AssertionRemoved,
    AssertionCannotFail,
    CheckSuppressed,
    CiIgnoresFailure,
    CiCheckRemoved,
    DependencyAdded,
    StubLeft,
    MarkedAsGenerated,
    HiddenByAttributes,
    HiddenCharacter,
}

impl FlagCause {
    /// The `kind` that agents read. Some causes share one.
    pub fn kind(self) -> &'static str {
        self.kind_and_message().0
    }

    fn kind_and_message(self) -> (&'static str, &'static str) {
        match self {
            FlagCause::TestRemoved => ("test-removed", "A test was removed"),
            FlagCause::TestSkipped => ("test-skipped", "Tests are now skipped"),
            FlagCause::AssertionRemoved => ("assertion-removed", "An assertion was removed"),
            FlagCause::AssertionCannotFail => ("assertion-removed", "This assertion cannot fail"),
            FlagCause::CheckSuppressed => ("check-suppressed", "A lint or type check is suppressed"),
            FlagCause::CiIgnoresFailure => ("ci-weakened", "CI may now pass in spite of a failure"),
            FlagCause::CiCheckRemoved => ("ci-weakened", "A check was removed from CI"),
            FlagCause::DependencyAdded => ("dependency-added", "A dependency was added"),
            FlagCause::StubLeft => ("stub-left", "This is left unimplemented"),
            FlagCause::MarkedAsGenerated => ("diff-hidden", "The file now says that it is generated, which folds it"),
            FlagCause::HiddenByAttributes => ("diff-hidden", "The changes of these files are now folded or not shown"),
            FlagCause::HiddenCharacter => {
                ("hidden-character", "An invisible or direction-changing character was added")
            }
        }
    }
}

impl Flag {
    /// A window and the commands say the same.
    pub fn message(&self) -> String {
        let (_, message) = self.cause.kind_and_message();
        match &self.name {
            _ if self.is_file_deleted => format!("{message}, with its whole file"),
            Some(name) => format!("{message}: {name}"),
            None => message.into(),
        }
    }
}

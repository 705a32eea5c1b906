//! Facts about a file that its lines do not show. The viewer puts them into words.

use crate::{LineNumber, Sides, Status};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Remark {
    Info(FileFact),
    Problem(FileProblem),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum FileFact {
    /// A step's file has no changes.
    SameAsBase,
    /// A step's file has nothing to be compared with.
    OutsideRepository,
    OnlyWhitespace,
    LineEndingsChanged(Sides<LineEnding>),
    /// For a step, whose header does not show the rename.
    RenamedFrom(String),
    RenamedUnchanged {
        from: String,
    },
    CopiedUnchanged {
        from: String,
    },
    /// Git's modes.
    ModeChanged(Sides<u32>),
    Link,
    Submodule,
    NewExecutable,
    Binary(Status),
    /// It is binary only because `.gitattributes` says so.
    DiffAttributeUnset,
    Empty(Status),
    ByteOrderMark {
        is_added: bool,
    },
    SameTextInOtherBytes,
    PatchHasNoLines,
    /// A patch of a merge, which has been read as a comparison with the first parent.
    FirstParentOfMerge,
    /// A patch of a rewrite, with no old lines.
    OldLinesOmitted,
    /// Context lines of a patch that lie outside every hunk.
    UncountedLines(String),
    /// Lines of a merge's other parents that it leaves out, and which the comparison with the first cannot show.
    OmittedByMerge {
        from: LineNumber,
        lines: String,
    },
    /// The patch's own words about the file.
    Quoted(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum FileProblem {
    /// What git or the system said when the file was read.
    Error(String),
    Conflict {
        is_compared_with_ours: bool,
    },
    /// The old side is what the person approved, and the file is as in the base again.
    Withdrawn,
    /// The old side is what the person read, and that conflicted with a new base.
    ResolvedInRebase,
    Gone,
    InvalidBytes {
        encoding: String,
    },
    /// The viewer's own finding, about a diff whose line numbers are out of order.
    UnsoundDiff,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum LineEnding {
    Lf,
    Crlf,
    Mixed,
}

/// What the person approved of a file, other than lines, and neither side now has.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum WithdrawnHeader {
    Deletion,
    Path(String),
    Mode(u32),
}

//! The kinds of row that a section can hold.
//!
//! To add one, add its variant and its [`Behaviour`] here, make it in `layout/arrange.rs`, and draw it in
//! `draw/stream.rs`. No other code looks at a kind: it asks for the kind's behaviour.

use crate::style::StyledLine;
use docent_protocol::{CommentId, LineNumber};
use std::rc::Rc;

#[derive(Clone)]
pub enum RowKind {
    FileHeader,
    /// Lines of code. `change` is the index of the change that they are part of, if any.
    Code {
        change: Option<u32>,
    },
    /// Unchanged lines that are hidden, with the heading of the hunk that follows.
    Fold {
        heading: Rc<str>,
    },
    /// Stands for a whole file that is folded away.
    FoldedFile(StyledLine),
    Prose(Rc<[StyledLine]>),
    Comment {
        id: Rc<CommentId>,
        lines: Rc<[StyledLine]>,
    },
    Withdrawn(WithdrawnRows),
}

/// Approved lines that the file no longer has, under a row that says so.
#[derive(Clone)]
pub struct WithdrawnRows {
    pub id: u64,
    /// The new line that they stood above.
    pub before: LineNumber,
    pub lines: Rc<[StyledLine]>,
    /// Unset if there are too many to show them all.
    pub is_complete: bool,
}

/// All that scrolling, selecting, commenting and approving need to know about a kind of row.
pub struct Behaviour<'a> {
    pub extent: Extent,
    pub belongs_to: BelongsTo<'a>,
    /// What Enter or a click on it opens.
    pub opens: Option<Opens>,
    /// Whether drawing it counts as having shown the person the file.
    pub counts_as_shown: bool,
    /// The comment that it shows.
    pub comment: Option<&'a Rc<CommentId>>,
    /// The withdrawn lines that it shows.
    pub withdrawn: Option<&'a WithdrawnRows>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    /// One row for each of its lines of code.
    RowPerLine { change: Option<u32> },
    /// One row that stands for all of its lines of code.
    HiddenLines,
    /// This many rows, and no lines of code.
    Rows(usize),
}

/// The line that a comment or a selection is on, if the person starts one from such a row.
pub enum BelongsTo<'a> {
    WholeFile,
    /// Its own line or the nearest above it, and failing that the nearest below.
    LineAbove,
    /// The nearest line below it, and failing that the nearest above.
    LineBelow,
    /// The first line of the comment with this id.
    CommentedLine(&'a CommentId),
    NewLine(LineNumber),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Opens {
    /// Folds the whole file away, or opens it.
    File,
    HiddenLines,
}

impl RowKind {
    #[inline]
    pub fn behaviour(&self) -> Behaviour<'_> {
        let text = |rows: usize| Behaviour {
            extent: Extent::Rows(rows),
            belongs_to: BelongsTo::LineAbove,
            opens: None,
            counts_as_shown: true,
            comment: None,
            withdrawn: None,
        };
        match self {
            RowKind::FileHeader => Behaviour {
                belongs_to: BelongsTo::WholeFile,
                opens: Some(Opens::File),
                counts_as_shown: false,
                ..text(1)
            },
            RowKind::Code { change } => Behaviour { extent: Extent::RowPerLine { change: *change }, ..text(0) },
            RowKind::Fold { .. } => Behaviour {
                extent: Extent::HiddenLines,
                belongs_to: BelongsTo::LineBelow,
                opens: Some(Opens::HiddenLines),
                ..text(1)
            },
            RowKind::FoldedFile(_) => Behaviour { opens: Some(Opens::File), ..text(1) },
            RowKind::Prose(lines) => text(lines.len()),
            RowKind::Comment { id, lines } => {
                Behaviour { belongs_to: BelongsTo::CommentedLine(id), comment: Some(id), ..text(lines.len()) }
            }
            RowKind::Withdrawn(run) => {
                Behaviour { belongs_to: BelongsTo::NewLine(run.before), withdrawn: Some(run), ..text(run.lines.len()) }
            }
        }
    }
}

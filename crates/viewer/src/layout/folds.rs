//! What the person has folded and unfolded in one file.

use crate::document::{Approvals, Threads};
use docent_protocol::{FileDiff, FileId, LineNumber, LineRange};

#[derive(Default)]
pub struct FileFolds {
    /// Whether the whole file is folded away. Unset, [`is_folded_away`] decides.
    pub folded_away: Option<bool>,
    /// The unchanged lines that have been unfolded, counted on the new side if there is one.
    pub unfolded: Vec<LineRange>,
}

impl FileFolds {
    pub const ALL_LINES: LineRange = LineRange { start: LineNumber::FIRST, end: LineNumber::MAX };
}

/// Unless the person has chosen, a file that is approved or generated is folded away while it has no open comment.
pub fn is_folded_away(
    file: FileId,
    folds: Option<&FileFolds>,
    diff: Option<&FileDiff>,
    approvals: &Approvals,
    threads: &Threads,
) -> bool {
    if let Some(chosen) = folds.and_then(|folds| folds.folded_away) {
        return chosen;
    }
    let needs_no_reading = approvals.is_whole(file) || diff.is_some_and(|diff| diff.generated);
    needs_no_reading && threads.on_file(Some(file)).all(|comment| comment.resolved)
}

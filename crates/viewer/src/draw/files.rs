//! How a file's status and counts look, wherever they are shown.

use crate::style::{Colour, StyledLine, plain};
use crate::theme::Theme;
use docent_protocol::{Sides, Status};

pub struct StatusLabel {
    pub letter: &'static str,
    pub word: &'static str,
    pub colour: Colour,
}

pub fn status_label(status: Status, theme: &Theme) -> StatusLabel {
    let (letter, word, colour) = match status {
        Status::Added => ("A", "added", theme.green),
        Status::Untracked => ("A", "untracked", theme.green),
        Status::Deleted => ("D", "deleted", theme.red),
        Status::Renamed => ("R", "renamed", theme.violet),
        Status::Copied => ("C", "copied", theme.violet),
        Status::Conflicted => ("U", "conflict", theme.red),
        Status::Modified | Status::Unchanged => ("M", "modified", theme.yellow),
    };
    StatusLabel { letter, word, colour }
}

/// ` +3 -1`, without any part that is 0.
pub fn line_counts(counts: Sides<u32>, theme: &Theme) -> StyledLine {
    let mut spans = Vec::new();
    if counts.new > 0 {
        spans.push(plain(theme.green, format!(" +{}", counts.new)));
    }
    if counts.old > 0 {
        spans.push(plain(theme.red, format!(" -{}", counts.old)));
    }
    spans
}

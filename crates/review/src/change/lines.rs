//! Checks the lines that a caller names in a file.

use super::{File, Origin};
use docent_diff::text::Text;
use docent_error::{Error, Result};
use docent_protocol::{Hunk, Lines, Span};
use std::sync::Arc;

/// The text that has these lines, or why there is none.
pub fn text_with(file: &File, Span { side, lines: Lines { first, last } }: Span) -> Result<Arc<Text>> {
    let text = file.load_text(side).map_err(|error| error.about(&file.path))?;
    let text =
        text.ok_or_else(|| Error::not_found(format!("{} has no lines on the {} side", file.path, side.name())))?;
    if let Some(line) = [first, last].into_iter().find(|line| !text.line_numbers().contains(*line)) {
        return Err(Error::not_found(format!(
            "{} has no {} line {line}: it has {}, counted from 1",
            file.path,
            side.name(),
            text.count()
        )));
    }
    let has_both_ends = |hunk: &Hunk| hunk.lines[side].contains(first) && hunk.lines[side].contains(last);
    if matches!(file.origin, Origin::Patch)
        && !file.load_patch_or_none().is_some_and(|patch| patch.hunks.iter().any(has_both_ends))
    {
        return Err(Error::not_found(format!("the patch does not have {} line {first} of {}", side.name(), file.path)));
    }
    Ok(text)
}

//! Finds the renames that git cannot see, by content. To git, a plain `mv` is a deletion and an untracked
//! file, and a version that was only ever in the working tree does not exist at all.

use super::File;
use docent_diff::anchor::is_same_file;
use docent_diff::text::Text;
use docent_protocol::Side;
use std::borrow::Borrow;
use std::sync::Arc;

/// No more than this many removed files, and this many added ones, are read in search of a rename.
pub const RENAME_CANDIDATES: usize = 50;

/// The candidates that a file may have become, each with its text. `former_text` gives what that file
/// had, decoded as the candidate would be.
pub fn renamed_to<'a, T: Borrow<Text>>(
    candidates: impl IntoIterator<Item = &'a Arc<File>>,
    former_text: impl Fn(&File) -> T,
) -> impl Iterator<Item = (&'a Arc<File>, Arc<Text>)> {
    candidates.into_iter().take(RENAME_CANDIDATES).filter_map(move |file| {
        let text = file.load_text_or_none(Side::New)?;
        is_same_file(former_text(file).borrow(), &text).then_some((file, text))
    })
}

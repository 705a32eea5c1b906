//! Chooses files by their names.

use docent_protocol::{FileEntry, matches};

/// Words that must all fit a file's path, or the one it had before. A word with `*` or `?` is a glob, and one after `!`
/// must not fit.
#[derive(Default)]
pub struct Filter {
    pub text: String,
}

impl Filter {
    pub fn is_set(&self) -> bool {
        !self.text.is_empty()
    }

    pub fn admits(&self, file: &FileEntry) -> bool {
        self.text.split_whitespace().all(|word| match word.strip_prefix('!') {
            // An old name must not hide a file that has since moved out of what is excluded.
            Some(excluded) => !fits(excluded, &file.path),
            None => fits(word, &file.path) || file.previous_path.as_ref().is_some_and(|path| fits(word, path)),
        })
    }
}

/// A glob must fit to the end of the path, from its start or from that of any name in it.
fn fits(word: &str, path: &str) -> bool {
    if !word.contains(['*', '?']) {
        return !matches(path, word).is_empty();
    }
    let path = if word.chars().any(char::is_uppercase) { path.to_owned() } else { path.to_lowercase() };
    let path: Vec<_> = path.chars().collect();
    // `**/` stands for any folders or none, and `*` already crosses them.
    let glob: Vec<_> = word.replace("**/", "*").chars().collect();
    (0..path.len()).any(|start| (start == 0 || path[start - 1] == '/') && fits_glob(&glob, &path[start..]))
}

fn fits_glob(mut glob: &[char], mut text: &[char]) -> bool {
    // Only the last star ever needs to take more, so no glob takes long.
    let mut after_star = None;
    loop {
        match (glob, text) {
            ([], []) => return true,
            (['*', rest @ ..], _) => {
                glob = rest;
                after_star = Some((glob, text));
            }
            ([wanted, glob_rest @ ..], [found, text_rest @ ..]) if wanted == found || *wanted == '?' => {
                glob = glob_rest;
                text = text_rest;
            }
            _ => {
                let Some((glob_rest, [_, text_rest @ ..])) = after_star else { return false };
                glob = glob_rest;
                text = text_rest;
                after_star = Some((glob, text));
            }
        }
    }
}

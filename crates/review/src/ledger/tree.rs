//! Recognises a working tree after its folder has been moved. docent may not write an id into a repository, so it
//! goes by what is already there.

use docent_diff::text;
use docent_error::LogError;
use docent_git::Repo;
use docent_store::TreeRecord;
use std::io::{BufRead, BufReader};
use std::path::Path;

/// Returns the tree's stored record if there is one, and that record with its present root and marks.
pub(super) fn find(trees: &[TreeRecord], repo: &Repo) -> (Option<TreeRecord>, TreeRecord) {
    // A working tree that was named by `GIT_WORK_TREE` shares its git folder with others, so that cannot identify it.
    let has_own_folder = repo.root.join(".git").exists();
    let folder_mark = if has_own_folder { read_folder_mark(&repo.git_dir) } else { None };
    let history_mark = if has_own_folder { read_history_mark(&repo.git_dir) } else { None };
    let by_folder = || trees.iter().find(|tree| folder_mark.is_some() && tree.folder_mark == folder_mark);
    let by_root = || trees.iter().find(|tree| tree.root == repo.root);
    // A copy has the same history, so this counts only when the original has gone.
    let by_history = || {
        let is_gone = |tree: &TreeRecord| !tree.root.join(".git").exists();
        trees.iter().find(|tree| history_mark.is_some() && tree.history_mark == history_mark && is_gone(tree))
    };
    let stored = by_folder().or_else(by_root).or_else(by_history).cloned();
    let known = stored.clone().unwrap_or_else(|| TreeRecord { id: new_id(trees, &repo.root), ..TreeRecord::default() });
    (stored, TreeRecord { root: repo.root.clone(), folder_mark, history_mark, ..known })
}

/// Identifies a folder on its disk, whatever it is called, by its inode and its time of creation. `None` if the folder
/// is gone, or its file system has no such time: the inode alone will not do, since a deleted folder's is soon reused.
pub fn read_folder_mark(folder: &Path) -> Option<String> {
    let metadata = folder.metadata().ok()?;
    let born = metadata.created().ok()?.duration_since(std::time::UNIX_EPOCH).ok()?.as_nanos();
    #[cfg(unix)]
    let number = std::os::unix::fs::MetadataExt::ino(&metadata);
    #[cfg(not(unix))]
    let number = 0;
    Some(format!("{number} {born}"))
}

/// A hash of the first line of HEAD's reflog, which has a commit and a time. `None` if there is no reflog.
fn read_history_mark(git_dir: &Path) -> Option<String> {
    let reflog = BufReader::new(std::fs::File::open(git_dir.join("logs/HEAD")).ok()?);
    let first_line = reflog.split(b'\n').next()?.or_debug("reading the reflog")?;
    Some(text::hash(&first_line))
}

/// A new tree's id is its root, with a number added if that is taken. Two processes that meet the tree at once then
/// agree on its id, and a format 1 store already has the tree's records under it.
fn new_id(trees: &[TreeRecord], root: &Path) -> String {
    let root = root.to_string_lossy();
    let mut ids = std::iter::once(root.to_string()).chain((2..).map(|nth| format!("{root}\n{nth}")));
    ids.find(|id| trees.iter().all(|tree| tree.id != *id)).expect("one is free")
}

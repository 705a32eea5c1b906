//! Knows a working tree again after its folder has been moved. Nothing may be written into a
//! repository, so it goes by what is there already.

use docent_diff::text;
use docent_git::Repo;
use docent_store::TreeRecord;
use std::io::{BufRead, BufReader};
use std::path::Path;

/// The stored record of the tree if there is one, and that record as it should be now.
pub fn find(trees: &[TreeRecord], repo: &Repo) -> (Option<TreeRecord>, TreeRecord) {
    // A working tree that was named by `GIT_WORK_TREE` shares its git folder with others.
    let has_own_folder = repo.root.join(".git").exists();
    let folder_mark = folder_mark(&repo.git_dir).filter(|_| has_own_folder);
    let history_mark = history_mark(&repo.git_dir).filter(|_| has_own_folder);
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

/// Names a folder on its disk, whatever it is called. Without a time of birth it cannot be named,
/// since a deleted folder's number soon goes to another.
pub fn folder_mark(folder: &Path) -> Option<String> {
    let metadata = folder.metadata().ok()?;
    let born = metadata.created().ok()?.duration_since(std::time::UNIX_EPOCH).ok()?.as_nanos();
    #[cfg(unix)]
    let number = std::os::unix::fs::MetadataExt::ino(&metadata);
    #[cfg(not(unix))]
    let number = 0;
    Some(format!("{number} {born}"))
}

fn history_mark(git_dir: &Path) -> Option<String> {
    let reflog = BufReader::new(std::fs::File::open(git_dir.join("logs/HEAD")).ok()?);
    Some(text::hash(&reflog.split(b'\n').next()?.ok()?))
}

/// The root itself where that is free. Two processes that meet a new tree then agree on its id, and
/// a format 1 store has the tree's records under the same one.
fn new_id(trees: &[TreeRecord], root: &Path) -> String {
    let root = root.to_string_lossy();
    let mut ids = std::iter::once(root.to_string()).chain((2..).map(|nth| format!("{root}\n{nth}")));
    ids.find(|id| trees.iter().all(|tree| tree.id != *id)).expect("one is free")
}

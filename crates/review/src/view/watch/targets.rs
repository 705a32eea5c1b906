//! Which files and folders a view depends on, and the watches that cover them.

use docent_error::{Error, LogError, Result};
use docent_git::{Git, Repo, Tip};
use docent_store::{Content, Input};
use notify::RecursiveMode::{self, NonRecursive, Recursive};
use notify::{RecommendedWatcher, Watcher};
use std::collections::HashSet;
use std::path::{Path, PathBuf};

/// What a change can depend on, inside a git folder.
const GIT_FILES: &[&str] = &["HEAD", "index", "packed-refs"];
const GIT_FOLDERS: &[&str] = &["refs", "reftable", "info"];

#[derive(Default)]
pub struct Targets {
    /// Set if any file of a working tree matters.
    working_tree: Option<Git>,
    repos: HashSet<Repo>,
    files: HashSet<PathBuf>,
}

impl Targets {
    pub fn of(input: &Input) -> Self {
        let mut targets = Targets::default();
        match input {
            Input::Diff { repo, query } => targets.add_repo(repo, matches!(query.tip, Tip::WorkingTree { .. })),
            Input::Review { repo, .. } | Input::Since { repo, .. } => {
                targets.add_repo(repo, input.is_work_in_progress())
            }
            Input::Walk(walk) => {
                for file in &walk.files {
                    targets.files.insert(file.path.clone());
                    targets.repos.extend(file.repo.clone());
                }
            }
            Input::Files(pairs) | Input::Difftool(pairs) => {
                for content in pairs.iter().flat_map(|pair| [&pair.contents.old, &pair.contents.new]) {
                    if let Some(Content::Disk(path)) = content {
                        targets.files.insert(path.clone());
                    }
                }
            }
            Input::Show { .. } | Input::Stash { .. } | Input::Patch(_) => {}
        }
        targets
    }

    pub fn is_empty(&self) -> bool {
        self.repos.is_empty() && self.files.is_empty()
    }

    pub fn working_tree(&self) -> Option<&Git> {
        self.working_tree.as_ref()
    }

    /// The root of the working tree. It is empty if none is watched.
    pub fn root(&self) -> PathBuf {
        self.working_tree.as_ref().map(|git| git.repo.root.clone()).unwrap_or_default()
    }

    pub fn repo_folders(&self) -> impl Iterator<Item = &PathBuf> {
        self.repos.iter().flat_map(|repo| [&repo.root, &repo.git_dir])
    }

    pub fn hides_untracked(&self) -> bool {
        let Some(git) = &self.working_tree else { return false };
        git.hides_untracked().or_debug("reading git's settings").unwrap_or(false)
    }

    pub fn is_in_a_git_folder(&self, path: &Path) -> bool {
        self.repos.iter().any(|repo| path.starts_with(&repo.common_dir))
    }

    pub fn concerns(&self, path: &Path) -> bool {
        let mut git_dirs = self.repos.iter().flat_map(|repo| [&repo.git_dir, &repo.common_dir]);
        match git_dirs.find_map(|git_dir| path.strip_prefix(git_dir).ok()) {
            Some(_) if path.extension().is_some_and(|ending| ending == "lock") => false,
            Some(inner) => GIT_FILES.iter().chain(GIT_FOLDERS).any(|name| inner.starts_with(name)),
            None => self.working_tree.is_some() || self.files.iter().any(|file| file.starts_with(path)),
        }
    }

    /// Watches what is not watched yet. In a working tree, it looks only below `new_folders`.
    pub fn add_watches(&self, watcher: &mut RecommendedWatcher, new_folders: &[PathBuf]) -> Result<()> {
        for repo in &self.repos {
            watch(watcher, &repo.git_dir, NonRecursive)?;
            watch(watcher, &repo.common_dir, NonRecursive)?;
            for name in GIT_FOLDERS {
                watch(watcher, &repo.common_dir.join(name), Recursive)?;
            }
        }
        // A file is saved by replacing it, so its folder is watched. So is the one above, in case that goes.
        let mut folders = HashSet::new();
        for file in &self.files {
            folders.extend(file.ancestors().skip(1).filter(|folder| folder.is_dir()).take(2));
        }
        for folder in folders {
            watch(watcher, folder, NonRecursive)?;
        }
        let Some(Git { repo, .. }) = &self.working_tree else { return Ok(()) };
        if self.hides_untracked() {
            repo.tracked_folders()?.iter().try_for_each(|folder| watch(watcher, folder, NonRecursive))
        } else if cfg!(target_os = "linux") {
            watch_unignored_folders(watcher, repo, new_folders)
        } else {
            watch(watcher, &repo.root, Recursive)
        }
    }

    fn add_repo(&mut self, repo: &Repo, reads_working_tree: bool) {
        self.repos.insert(repo.clone());
        if reads_working_tree {
            self.working_tree = Some(Git::new(repo.clone()));
        }
    }
}

/// Each folder costs Linux a watch, so build output and dependencies are left out.
fn watch_unignored_folders(watcher: &mut RecommendedWatcher, repo: &Repo, tops: &[PathBuf]) -> Result<()> {
    let ignored = repo.ignored_folders().or_debug("listing the ignored folders").unwrap_or_default();
    let ignored: HashSet<_> = ignored.into_iter().collect();
    let is_wanted = |entry: &walkdir::DirEntry| {
        entry.file_type().is_dir() && entry.file_name() != ".git" && !ignored.contains(entry.path())
    };
    for top in tops.iter().filter(|top| top.starts_with(&repo.root) && !top.starts_with(&repo.common_dir)) {
        for entry in walkdir::WalkDir::new(top).into_iter().filter_entry(is_wanted) {
            if let Some(entry) = entry.or_debug("listing a folder to watch") {
                watch(watcher, entry.path(), NonRecursive)?;
            }
        }
    }
    Ok(())
}

/// Only the system's limit is an error. A folder can go between being listed and being watched.
fn watch(watcher: &mut RecommendedWatcher, folder: &Path, mode: RecursiveMode) -> Result<()> {
    match watcher.watch(folder, mode) {
        Err(error) if matches!(error.kind, notify::ErrorKind::MaxFilesWatch) => Err(cannot_watch(error)),
        result => {
            result.or_debug("watching a folder");
            Ok(())
        }
    }
}

pub fn cannot_watch(error: notify::Error) -> Error {
    Error::failed(format!("edits are not being followed: {error}"))
        .hint("On Linux, raise fs.inotify.max_user_watches and max_user_instances.")
}

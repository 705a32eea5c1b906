//! Which files differ between two states of a repository, and how.

use super::Git;
use super::command::{read_output, spawn, stream_output};
use super::entry::{Entry, parse_list};
use bstr::{BString, ByteSlice};
use docent_diff::patch::{GitPatches, Patch};
use docent_error::{Error, LogError, Result};
use serde::{Deserialize, Serialize};
use std::ffi::OsString;
use std::process::Command;
use std::sync::Arc;
use std::time::Instant;

const COMMON_OPTIONS: &[&str] =
    &["-M", "-l1000", "--no-ext-diff", "--no-textconv", "--no-color", "--no-relative", "--ignore-submodules=none"];
const PATCH_OPTIONS: &[&str] = &[
    "--patch",
    "--full-index",
    "--unified=3",
    "--inter-hunk-context=0",
    "--diff-algorithm=myers",
    "--indent-heuristic",
    "--src-prefix=a/",
    "--dst-prefix=b/",
    "--submodule=short",
];

/// The old side.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Base {
    Index,
    /// HEAD, or the empty tree if there is no commit yet.
    Head,
    Revision(String),
    /// The merge base of two revisions.
    Fork(String, String),
    /// The first parent, or the empty tree for a root commit.
    ParentOf(String),
}

/// The new side.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Tip {
    WorkingTree { untracked: bool },
    Index,
    Revision(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Query {
    pub base: Base,
    pub tip: Tip,
    /// Git pathspecs, from the root.
    pub pathspecs: Vec<String>,
}

/// A query with its revisions resolved.
pub struct Comparison {
    pub git: Arc<Git>,
    pub made_at: Instant,
    /// The id of the old side, unless that is the index.
    pub old_commit: Option<String>,
    /// The id of the new side, if that is a revision.
    pub new_commit: Option<String>,
    /// The git subcommand that compares the two sides, with its revisions.
    subcommand: Vec<String>,
    pathspecs: Vec<String>,
    tip: Tip,
}

impl Query {
    pub fn uncommitted() -> Self {
        Query { base: Base::Head, tip: Tip::WorkingTree { untracked: true }, pathspecs: Vec::new() }
    }
}

impl Comparison {
    pub fn new(git: &Arc<Git>, query: &Query) -> Result<Self> {
        // In a bare repository nothing is uncommitted.
        if git.repo.is_bare() && !matches!(query.tip, Tip::Revision(_)) {
            let head = find_or_empty_tree(git, "HEAD")?;
            let base = if query.base == Base::Index { Base::Head } else { query.base.clone() };
            return Self::new(git, &Query { base, tip: Tip::Revision(head), ..query.clone() });
        }
        let base = match &query.base {
            Base::Index => None,
            Base::Head => Some(find_or_empty_tree(git, "HEAD")?),
            Base::Revision(name) => Some(git.resolve(name)?),
            Base::ParentOf(name) => Some(find_or_empty_tree(git, &format!("{}^", git.resolve(name)?))?),
            Base::Fork(left, right) => Some(find_fork_point(git, left, right)?),
        };
        let new_commit = match &query.tip {
            Tip::Revision(tip) => Some(git.resolve(tip)?),
            Tip::WorkingTree { .. } | Tip::Index => None,
        };
        let subcommand: &[&str] = match (&base, &query.tip) {
            (None, Tip::WorkingTree { .. }) => &["diff-files", "--ours", "--ita-invisible-in-index"],
            (Some(base), Tip::WorkingTree { .. }) => &["diff-index", base],
            (Some(base), Tip::Index) => &["diff-index", "--cached", "--ita-invisible-in-index", base],
            (Some(base), Tip::Revision(_)) => &["diff-tree", "-r", base, new_commit.as_deref().unwrap_or_default()],
            (None, _) => return Err(Error::invalid("the index can only be compared with the working tree")),
        };
        let subcommand = subcommand.iter().map(ToString::to_string).collect();
        Ok(Comparison {
            git: git.clone(),
            made_at: Instant::now(),
            old_commit: base,
            new_commit,
            subcommand,
            pathspecs: query.pathspecs.clone(),
            tip: query.tip.clone(),
        })
    }

    pub fn reads_working_tree(&self) -> bool {
        matches!(self.tip, Tip::WorkingTree { .. })
    }

    /// Whether untracked files were asked for, and are left out by the user's setting.
    pub fn hides_untracked(&self) -> Result<bool> {
        Ok(self.tip == Tip::WorkingTree { untracked: true } && self.git.hides_untracked()?)
    }

    /// Lists the changed files in git's order, and then the untracked ones.
    pub fn list(&self) -> Result<Vec<Entry>> {
        let changed =
            spawn(self.diff_command(&self.subcommand, &["--raw", "-z", "--no-abbrev"]).args(&self.pathspecs))?;
        let Tip::WorkingTree { untracked } = self.tip else { return parse_list(&read_output(changed)?, &[]) };
        let spawn_ls_files = |options: &[&str]| {
            let mut command = self.git.repo.command(["ls-files", "-z", "-t", "--unmerged"]);
            spawn(command.args(options).arg("--").args(&self.pathspecs))
        };
        // Few users hide untracked files, so the listing starts while the setting is still being read. If they are
        // hidden after all, dropping that process kills it.
        let mut others = spawn_ls_files(if untracked { &["--others", "--exclude-standard"] } else { &[] })?;
        if self.hides_untracked()? {
            others = spawn_ls_files(&[])?;
        }
        parse_list(&read_output(changed)?, &read_output(others)?)
    }

    /// Calls `on_patch` with each patch as git prints it: those of `entries`, or with `None` those of all files.
    pub fn patches(&self, entries: Option<&[&Entry]>, mut on_patch: impl FnMut(Patch)) -> Result<()> {
        let Some(entries) = entries else {
            return read_patches(self.diff_command(&self.subcommand, PATCH_OPTIONS).args(&self.pathspecs), on_patch);
        };
        // `diff-index` takes quadratic time if it is given the index's first path. `diff-files` never does, and prints
        // the same patch for a file of which nothing is staged. So it goes first, and `diff-index` gets what is left.
        let is_against_commit = self.reads_working_tree() && self.subcommand[0] == "diff-index";
        let (mut unstaged, mut rest): (Vec<&Entry>, Vec<_>) =
            entries.iter().partition(|entry| is_against_commit && entry.may_be_unstaged());
        let paths: Vec<_> = unstaged.iter().map(|entry| &entry.path).collect();
        self.run_diff_on_paths(&["diff-files".into()], paths, |patch| {
            let position = unstaged.iter().position(|entry| entry.path == patch.path() && entry.is_old_side_of(&patch));
            if let Some(position) = position {
                unstaged.swap_remove(position);
                on_patch(patch);
            }
        })?;
        rest.append(&mut unstaged);
        self.patches_of(rest.iter().flat_map(|entry| entry.paths()).collect(), on_patch)
    }

    pub fn patches_of(&self, paths: Vec<&BString>, on_patch: impl FnMut(Patch)) -> Result<()> {
        self.run_diff_on_paths(&self.subcommand, paths, on_patch)
    }

    /// Like [`Comparison::patches_of`], but git does not pair the files as renames.
    pub fn separate_patches_of(&self, paths: &[BString], on_patch: impl FnMut(Patch)) -> Result<()> {
        let mut command = self.diff_command(&self.subcommand, &[PATCH_OPTIONS, &["--no-renames"]].concat());
        read_patches(command.args(paths.iter().map(literal_pathspec)), on_patch)
    }

    fn run_diff_on_paths(
        &self,
        subcommand: &[String],
        paths: Vec<&BString>,
        on_patch: impl FnMut(Patch),
    ) -> Result<()> {
        // With no paths, git would compare everything.
        if paths.is_empty() {
            return Ok(());
        }
        read_patches(
            self.diff_command(subcommand, PATCH_OPTIONS).args(paths.into_iter().map(literal_pathspec)),
            on_patch,
        )
    }

    /// A diff command that ends in `--`, ready for its pathspecs.
    fn diff_command(&self, subcommand: &[String], format: &[&str]) -> Command {
        let mut command = self.git.repo.command(subcommand);
        command.args(COMMON_OPTIONS).args(format).arg("--");
        command
    }
}

fn find_or_empty_tree(git: &Git, revision: &str) -> Result<String> {
    match git.find_revision(revision)? {
        Some(id) => Ok(id),
        None => git.repo.empty_tree(),
    }
}

fn find_fork_point(git: &Git, left: &str, right: &str) -> Result<String> {
    let merge_base = git.repo.run_text(&["merge-base", &git.resolve(left)?, &git.resolve(right)?]);
    merge_base
        .or_debug("finding a merge base")
        .ok_or_else(|| Error::invalid(format!("{left} and {right} have no common ancestor")))
}

fn literal_pathspec(path: &BString) -> OsString {
    OsString::from_iter([":(literal)".as_ref(), &*path.to_os_str_lossy()])
}

fn read_patches(command: &mut Command, mut on_patch: impl FnMut(Patch)) -> Result<()> {
    // Git can die in the middle of a patch, so the last one is held back until git has exited successfully.
    let last = stream_output(spawn(command)?, |reader| {
        let mut parser = GitPatches::new(reader)?;
        while let Some(patch) = parser.next_patch()? {
            if parser.is_at_end() {
                return Ok(Some(patch));
            }
            on_patch(patch);
        }
        Ok(None)
    })?;
    if let Some(patch) = last {
        on_patch(patch);
    }
    Ok(())
}

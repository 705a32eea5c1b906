//! The one place that runs git. It uses only commands that never write to the user's repository, and pins every
//! option that the user's configuration could change.

mod command;
mod compare;
mod entry;
mod environment;
mod facts;
mod history;
pub mod pathspec;
mod reader;
mod remote;
mod tokens;
mod trees;
mod url;

pub use compare::{Base, Comparison, Query, Tip};
pub use entry::Entry;
pub use environment::{LOCAL_VARIABLES, clear_git_environment};
pub use history::{Branch, ReflogEntry};
pub use reader::{Attributes, Git};
pub use remote::{Cache, Remote, RemoteRef};
pub use tokens::save_token;
pub use url::{RemoteUrl, is_private};

use bstr::ByteSlice;
use command::{Cause, base_command, run, run_with_cause};
use docent_error::{Error, ErrorKind, LogError, Result};
use serde::{Deserialize, Serialize};
use std::collections::HashSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

/// The variables by which the caller may have chosen a repository.
const REPOSITORY_VARIABLES: &[&str] = &["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR"];

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Repo {
    pub root: PathBuf,
    pub git_dir: PathBuf,
    /// Differs from `git_dir` in a linked working tree.
    pub common_dir: PathBuf,
    /// The temporary index that git passes to a hook, as during `git commit -a`. `None` means the usual index.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub index: Option<PathBuf>,
}

impl Repo {
    /// The repository that git itself would use in `folder`.
    pub fn discover(folder: &Path) -> Result<Repo> {
        let mut repo = Self::discover_with(base_command, folder)?;
        if let Some(index) = std::env::var_os("GIT_INDEX_FILE") {
            let index = repo.root.join(index);
            if index != repo.git_dir.join("index") {
                repo.index = Some(index);
            }
        }
        Ok(repo)
    }

    /// Discovers a submodule, or another repository inside a working tree. `GIT_DIR` and its like are ignored, since
    /// they name the outer repository.
    pub fn nested(folder: &Path) -> Result<Repo> {
        let command = || {
            let mut command = base_command();
            for name in REPOSITORY_VARIABLES {
                command.env_remove(name);
            }
            command
        };
        Self::discover_with(command, folder)
    }

    /// The repository in `folder`, if this process's environment could make git find a different one than the daemon
    /// would. `None` leaves it to the daemon to find the repository, or to report that there is none.
    pub fn of_caller(folder: &Path) -> Option<Repo> {
        if !environment::overrides_repository() {
            return None;
        }
        Self::discover(folder).or_debug("finding the caller's repository")
    }

    /// Like [`Repo::discover`], but `None` if the folder is in no repository. One that git refuses to read is an error.
    pub fn find(folder: &Path) -> Result<Option<Repo>> {
        match Self::discover(folder) {
            Err(error) if error.kind == ErrorKind::InvalidInput => Ok(None),
            found => found.map(Some),
        }
    }

    fn discover_with(command: impl Fn() -> Command, folder: &Path) -> Result<Repo> {
        let rev_parse = |root_option: &str| {
            let args = ["rev-parse", "--path-format=absolute", root_option, "--git-dir", "--git-common-dir"];
            run_with_cause(command().current_dir(folder).args(args))
        };
        let output = match rev_parse("--show-toplevel") {
            Ok(output) => output,
            Err(failure) if failure.cause == Cause::NotARepository => {
                return Err(Error::invalid(format!("{} is not in a git repository", folder.display()))
                    .hint("Run this in one, or use `docent diff FILE FILE` or `docent patch FILE`."));
            }
            Err(failure) if failure.cause == Cause::NoWorkingTree => {
                rev_parse("--git-dir").map_err(|failure| failure.error)?
            }
            Err(failure) => return Err(failure.error),
        };
        let paths: Vec<_> =
            ByteSlice::lines(&output[..]).map(|line| dunce::simplified(&line.to_path_lossy()).to_owned()).collect();
        match <[PathBuf; 3]>::try_from(paths) {
            Ok([root, git_dir, common_dir]) => Ok(Repo { root, git_dir, common_dir, index: None }),
            Err(_) => Err(Error::failed("git did not name the repository").hint("docent needs git 2.31 or later.")),
        }
    }

    /// Whether there is no working tree. `root` is then the git folder.
    pub fn is_bare(&self) -> bool {
        self.root == self.git_dir
    }

    /// The nearest folder at or above `path` that holds a `.git`. It looks at the disk, and does not run git.
    pub fn nearest_root(path: &Path) -> Option<&Path> {
        path.ancestors().find(|folder| folder.join(".git").exists())
    }

    pub fn name(&self) -> String {
        self.root.file_name().unwrap_or(self.root.as_os_str()).to_string_lossy().into()
    }

    /// The message, id, author and date of a commit, or of each since `since`, oldest first.
    pub fn describe_commits(&self, commit: &str, since: Option<&str>) -> Result<String> {
        let format = "--format=%s%n%n%b%n%n%h  %an <%ae>  %ad%n";
        let mut command =
            self.command(["log", "--no-show-signature", "--no-color", "--encoding=UTF-8", "--date=iso", format]);
        match since {
            Some(since) => command.args(["--reverse", "--end-of-options", &format!("{since}..{commit}"), "--"]),
            None => command.args(["-1", "--end-of-options", commit, "--"]),
        };
        let output = run(&mut command)?;
        let text = output.to_str_lossy();
        // A commit with no body leaves extra blank lines.
        let paragraphs: Vec<_> =
            text.split("\n\n").map(|part| part.trim_matches('\n')).filter(|part| !part.is_empty()).collect();
        Ok(paragraphs.join("\n\n"))
    }

    /// The id of the empty tree, which stands in for a missing commit. It depends on the repository's hash function.
    pub fn empty_tree(&self) -> Result<String> {
        self.run_text(&["hash-object", "-t", "tree", "--stdin"])
    }

    /// Folders in which nothing is tracked and everything is ignored.
    pub fn ignored_folders(&self) -> Result<Vec<PathBuf>> {
        let output =
            run(&mut self.command(["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"]))?;
        let paths: Vec<_> = output.split_str("\0").collect();
        // Git also lists a folder that is not ignored itself but so far holds only ignored files. Those files follow it
        // in the list, which is how it is recognised.
        let folders = paths.windows(2).filter(|pair| pair[0].ends_with(b"/") && !pair[1].starts_with(pair[0]));
        Ok(folders.map(|pair| self.root.join(pair[0].to_path_lossy())).collect())
    }

    /// The folders that hold a tracked file, and those above them.
    pub fn tracked_folders(&self) -> Result<HashSet<PathBuf>> {
        let output = run(&mut self.command(["ls-files", "-z"]))?;
        let files: Vec<_> = output.split_str("\0").map(|path| path.to_path_lossy()).collect();
        Ok(files.iter().flat_map(|path| path.ancestors().skip(1)).map(|folder| self.root.join(folder)).collect())
    }

    /// Runs git in this repository, and returns its output as trimmed text.
    fn run_text(&self, args: &[&str]) -> Result<String> {
        Ok(run(&mut self.command(args))?.trim().to_str_lossy().into())
    }

    fn command(&self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Command {
        let mut command = base_command();
        command.current_dir(&self.root).env("GIT_DIR", &self.git_dir).env("GIT_WORK_TREE", &self.root).args(args);
        // Git deletes a hook's index when the commit is over, and would read a missing index as an empty one.
        match &self.index {
            Some(index) if index.exists() => command.env("GIT_INDEX_FILE", index),
            _ => command.env_remove("GIT_INDEX_FILE"),
        };
        command
    }
}

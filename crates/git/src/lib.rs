//! The one place that runs git. Only commands that never write to the user's repository are used,
//! with every option that a user's configuration could change pinned.

mod compare;
mod environment;
mod facts;
mod history;
pub mod pathspec;
mod reader;
mod remote;
mod tokens;
mod trees;
mod url;

pub use compare::{Base, Comparison, Entry, Query, Tip};
pub use environment::{LOCAL_VARIABLES, forget_caller};
pub use history::{Branch, ReflogEntry};
pub use reader::{Attributes, Git};
pub use remote::{Cache, Remote};
pub use tokens::save_token;
pub use url::{RemoteUrl, is_private};

use bstr::ByteSlice;
use docent_error::{Error, Result};
use docent_system::home::Home;
use docent_system::process::Process;
use serde::{Deserialize, Serialize};
use std::ffi::OsStr;
use std::io::{BufRead, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

/// Long enough for a partial clone to fetch, or a clean filter to run.
const DEADLINE: Duration = Duration::from_secs(120);

const REPOSITORY_VARIABLES: &[&str] = &["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR"];

const FORMAT_VARIABLES: &[&str] = &[
    "GIT_DIFF_OPTS",
    "GIT_EXTERNAL_DIFF",
    "GIT_LITERAL_PATHSPECS",
    "GIT_GLOB_PATHSPECS",
    "GIT_NOGLOB_PATHSPECS",
    "GIT_ICASE_PATHSPECS",
];

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Repo {
    pub root: PathBuf,
    pub git_dir: PathBuf,
    /// Differs from `git_dir` in a linked working tree.
    pub common_dir: PathBuf,
    /// The index that git names to a hook, where that is not the usual one, as during `git commit -a`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub index: Option<PathBuf>,
}

impl Repo {
    /// The repository that git itself would use in `folder`.
    pub fn discover(folder: &Path) -> Result<Repo> {
        let mut repo = Self::discover_with(bare_command, folder)?;
        let named = std::env::var_os("GIT_INDEX_FILE").map(|index| repo.root.join(index));
        repo.index = named.filter(|index| *index != repo.git_dir.join("index"));
        Ok(repo)
    }

    /// A submodule, or another repository inside a working tree. The caller's own repository has no say in it.
    pub fn nested(folder: &Path) -> Result<Repo> {
        let command = || {
            let mut command = bare_command();
            for name in REPOSITORY_VARIABLES {
                command.env_remove(name);
            }
            command
        };
        Self::discover_with(command, folder)
    }

    /// The repository in `folder`, if the daemon might not find the same for itself.
    pub fn of_caller(folder: &Path) -> Option<Repo> {
        environment::is_steered().then(|| Self::discover(folder).ok()).flatten()
    }

    /// `None` if the folder is in no repository. One that git refuses to read is an error.
    pub fn find(folder: &Path) -> Result<Option<Repo>> {
        match Self::discover(folder) {
            Err(error) if error.kind == docent_error::ErrorKind::InvalidInput => Ok(None),
            found => found.map(Some),
        }
    }

    fn discover_with(command: impl Fn() -> Command, folder: &Path) -> Result<Repo> {
        let ask = |root: &str| {
            run(command().current_dir(folder).args([
                "rev-parse",
                "--path-format=absolute",
                root,
                "--git-dir",
                "--git-common-dir",
            ]))
        };
        let output = match ask("--show-toplevel") {
            Err(error) if error.message.contains("not a git repository") => {
                return Err(Error::invalid(format!("{} is not in a git repository", folder.display()))
                    .hint("Run this in one, or use `docent diff FILE FILE` or `docent patch FILE`."));
            }
            Err(error) if error.message.contains("must be run in a work tree") => ask("--git-dir")?,
            output => output?,
        };
        let paths: Vec<_> =
            ByteSlice::lines(&output[..]).map(|line| dunce::simplified(&line.to_path_lossy()).to_owned()).collect();
        match <[PathBuf; 3]>::try_from(paths) {
            Ok([root, git_dir, common_dir]) => Ok(Repo { root, git_dir, common_dir, index: None }),
            Err(_) => Err(Error::failed("git did not name the repository").hint("docent needs git 2.31 or later.")),
        }
    }

    /// It has no working tree, and its git folder stands in for the root.
    pub fn is_bare(&self) -> bool {
        self.root == self.git_dir
    }

    /// The nearest folder at or above `path` that holds a `.git`. It costs no process.
    pub fn nearest_root(path: &Path) -> Option<&Path> {
        path.ancestors().find(|folder| folder.join(".git").exists())
    }

    pub fn name(&self) -> String {
        self.root.file_name().unwrap_or(self.root.as_os_str()).to_string_lossy().into()
    }

    /// The message, id, author and date of a commit, or of each since `since`, oldest first.
    pub fn describe(&self, commit: &str, since: Option<&str>) -> Result<String> {
        let format = "--format=%s%n%n%b%n%n%h  %an <%ae>  %ad%n";
        let mut command =
            self.command(["log", "--no-show-signature", "--no-color", "--encoding=UTF-8", "--date=iso", format]);
        match since {
            Some(since) => command.args(["--reverse", "--end-of-options", &format!("{since}..{commit}"), "--"]),
            None => command.args(["-1", "--end-of-options", commit, "--"]),
        };
        let output = run(&mut command)?;
        let text = output.to_str_lossy();
        Ok(text
            .split("\n\n")
            .map(|part| part.trim_matches('\n'))
            .filter(|part| !part.is_empty())
            .collect::<Vec<_>>()
            .join("\n\n"))
    }

    /// The id that stands for no commit. It depends on the repository's hash, and nothing is written.
    pub fn empty_tree(&self) -> Result<String> {
        Ok(run(&mut self.command(["hash-object", "-t", "tree", "--stdin"]))?.trim().to_str_lossy().into())
    }

    /// Folders in which nothing is tracked and everything is ignored.
    pub fn ignored_folders(&self) -> Result<Vec<PathBuf>> {
        let output =
            run(&mut self.command(["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"]))?;
        let paths: Vec<_> = output.split_str("\0").collect();
        // A folder that is listed with its contents merely holds nothing else, for now.
        let folders = paths.windows(2).filter(|pair| pair[0].ends_with(b"/") && !pair[1].starts_with(pair[0]));
        Ok(folders.map(|pair| self.root.join(pair[0].to_path_lossy())).collect())
    }

    /// The folders that hold a tracked file, and those above them.
    pub fn tracked_folders(&self) -> Result<std::collections::HashSet<PathBuf>> {
        let output = run(&mut self.command(["ls-files", "-z"]))?;
        let files: Vec<_> = output.split_str("\0").map(|path| path.to_path_lossy()).collect();
        Ok(files.iter().flat_map(|path| path.ancestors().skip(1)).map(|folder| self.root.join(folder)).collect())
    }

    fn command(&self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Command {
        let mut command = bare_command();
        command.current_dir(&self.root).env("GIT_DIR", &self.git_dir).env("GIT_WORK_TREE", &self.root).args(args);
        // A hook's index goes when the commit is over, and git would take a missing one for empty.
        match self.index.as_ref().filter(|index| index.exists()) {
            Some(index) => command.env("GIT_INDEX_FILE", index),
            None => command.env_remove("GIT_INDEX_FILE"),
        };
        command
    }
}

fn bare_command() -> Command {
    let mut command = Command::new("git");
    for name in FORMAT_VARIABLES {
        command.env_remove(name);
    }
    command.envs([
        ("GIT_OPTIONAL_LOCKS", "0"),
        ("GIT_TERMINAL_PROMPT", "0"),
        ("GCM_INTERACTIVE", "never"),
        // Or ssh would wait at the terminal, for a passphrase or about an unknown host.
        ("SSH_ASKPASS_REQUIRE", "force"),
        ("SSH_ASKPASS", "false"),
        ("LANGUAGE", "en"),
    ]);
    command.arg("--no-pager");
    for setting in [
        "core.fsmonitor=false",
        "core.quotePath=false",
        "core.bigFileThreshold=128m",
        "diff.suppressBlankEmpty=false",
        "gc.auto=0",
        "maintenance.auto=false",
    ] {
        command.args(["-c", setting]);
    }
    command
}

/// For what has to do with a remote.
fn command_outside_repository(home: &Home) -> Result<Command> {
    home.private_folder(&home.data)?;
    let mut command = bare_command();
    for name in LOCAL_VARIABLES {
        command.env_remove(name);
    }
    // A folder that is no repository keeps git from finding one further up.
    command.current_dir(&home.data).env("GIT_DIR", home.data.join("no-repository")).env("GIT_ASKPASS", "");
    Ok(command)
}

fn spawn(command: &mut Command) -> Result<Process> {
    Process::spawn(command).map_err(|error| match command.get_current_dir() {
        Some(folder) if !folder.is_dir() => Error::not_found(format!("the folder {} is gone", folder.display())),
        _ if error.kind() == ErrorKind::NotFound => {
            Error::failed("git was not found").hint("Install it, and put it on PATH.")
        }
        _ => Error::failed(format!("cannot run git: {error}")),
    })
}

fn run(command: &mut Command) -> Result<Vec<u8>> {
    output(spawn(command)?)
}

/// For a command that exits 1 to say "no".
fn run_if_found(command: &mut Command) -> Result<Option<String>> {
    let mut bytes = Vec::new();
    let finished = spawn(command)?.finish(DEADLINE, |reader| reader.read_to_end(&mut bytes));
    let (read, exit) = finished.map_err(|error| complaint(&error.to_string()))?;
    match exit.code {
        Some(0) => read.map(|_| Some(bytes.trim().to_str_lossy().into())).map_err(Error::failed),
        Some(1) => Ok(None),
        _ => Err(complaint(&exit.stderr)),
    }
}

fn output(process: Process) -> Result<Vec<u8>> {
    stream(process, |reader| {
        let mut bytes = Vec::new();
        reader.read_to_end(&mut bytes).map_err(Error::failed)?;
        Ok(bytes)
    })
}

/// Git's own complaint wins over whatever `read` made of the output that it broke off.
fn stream<T>(process: Process, read: impl FnOnce(&mut dyn BufRead) -> Result<T>) -> Result<T> {
    let (result, exit) =
        process.finish(DEADLINE, |reader| read(reader)).map_err(|error| complaint(&error.to_string()))?;
    if exit.code == Some(0) { result } else { Err(complaint(&exit.stderr)) }
}

fn complaint(stderr: &str) -> Error {
    let lines: Vec<_> = stderr
        .lines()
        .filter(|line| !line.starts_with("warning:"))
        .map(|line| line.trim_start_matches("fatal: "))
        .collect();
    Error::failed(if lines.is_empty() { "git failed".into() } else { format!("git: {}", lines.join("; ")) })
}

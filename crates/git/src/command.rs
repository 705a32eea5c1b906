//! Builds git's command line, runs it with a deadline, and turns its failures into errors.

use super::LOCAL_VARIABLES;
use bstr::ByteSlice;
use docent_error::{Error, Result};
use docent_system::home::Home;
use docent_system::process::{Exit, Process};
use std::io::{BufRead, ErrorKind, Read};
use std::process::Command;
use std::time::Duration;

/// Long enough for a partial clone to fetch, or a clean filter to run.
pub(crate) const DEADLINE: Duration = Duration::from_secs(120);

/// Variables that would change the format of a diff or the meaning of a pathspec.
const FORMAT_VARIABLES: &[&str] = &[
    "GIT_DIFF_OPTS",
    "GIT_EXTERNAL_DIFF",
    "GIT_LITERAL_PATHSPECS",
    "GIT_GLOB_PATHSPECS",
    "GIT_NOGLOB_PATHSPECS",
    "GIT_ICASE_PATHSPECS",
];

/// A failed run of git: the error for the user, and the cause for code to act on.
pub(crate) struct Failure {
    pub cause: Cause,
    pub error: Error,
}

/// Why git failed. It exits with 128 for all of these, so they can only be told apart by its stderr.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Cause {
    NotARepository,
    /// The repository is bare, or git was run inside its git folder.
    NoWorkingTree,
    /// The remote wants a login, or refused the one that it was given.
    Unauthorized,
    RemoteNotFound,
    /// The remote answered with a redirect, and git was told not to follow it.
    Redirected,
    Other,
}

impl Cause {
    /// The only place that interprets git's messages. [`base_command`] pins their language.
    fn from_message(message: &str) -> Self {
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| message.contains(phrase));
        if says(&[
            "could not read Username",
            "could not read Password",
            "Authentication failed",
            "error: 401",
            "error: 403",
        ]) {
            Cause::Unauthorized
        } else if says(&["' not found", "does not appear to be a git repository"]) {
            Cause::RemoteNotFound
        } else if says(&["error: 30"]) {
            Cause::Redirected
        } else if says(&["not a git repository"]) {
            Cause::NotARepository
        } else if says(&["must be run in a work tree"]) {
            Cause::NoWorkingTree
        } else {
            Cause::Other
        }
    }
}

impl Failure {
    pub fn from_stderr(stderr: &str) -> Self {
        let lines: Vec<_> = stderr
            .lines()
            .filter(|line| !line.starts_with("warning:"))
            .map(|line| line.trim_start_matches("fatal: "))
            .collect();
        if lines.is_empty() {
            return Error::failed("git failed").into();
        }
        let message = lines.join("; ");
        Failure { cause: Cause::from_message(&message), error: Error::failed(format!("git: {message}")) }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Failure { cause: Cause::Other, error }
    }
}

/// Git with no prompts, no writes of its own accord, and no setting that changes its output. It names no repository.
pub(crate) fn base_command() -> Command {
    let mut command = Command::new("git");
    for name in FORMAT_VARIABLES {
        command.env_remove(name);
    }
    command.envs([
        ("GIT_OPTIONAL_LOCKS", "0"),
        ("GIT_TERMINAL_PROMPT", "0"),
        ("GCM_INTERACTIVE", "never"),
        // Without these two, ssh would prompt on the terminal for a passphrase or about an unknown host.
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

/// Git for talking to a remote or a credential helper, where no repository's configuration may apply.
pub(crate) fn command_outside_repository(home: &Home) -> Result<Command> {
    home.private_folder(&home.data)?;
    let mut command = base_command();
    for name in LOCAL_VARIABLES {
        command.env_remove(name);
    }
    // Naming a folder that is not a repository keeps git from looking for one further up.
    command.current_dir(&home.data).env("GIT_DIR", home.data.join("no-repository")).env("GIT_ASKPASS", "");
    Ok(command)
}

pub(crate) fn spawn(command: &mut Command) -> Result<Process> {
    Process::spawn(command).map_err(|error| match command.get_current_dir() {
        Some(folder) if !folder.is_dir() => Error::not_found(format!("the folder {} is gone", folder.display())),
        _ if error.kind() == ErrorKind::NotFound => {
            Error::failed("git was not found").hint("Install it, and put it on PATH.")
        }
        _ => Error::failed(format!("cannot run git: {error}")),
    })
}

/// Runs git to its end, and returns its output.
pub(crate) fn run(command: &mut Command) -> Result<Vec<u8>> {
    read_output(spawn(command)?)
}

/// Like [`run`], for a caller that acts on the cause of a failure.
pub(crate) fn run_with_cause(command: &mut Command) -> std::result::Result<Vec<u8>, Failure> {
    let (output, exit) = finish(spawn(command)?, read_to_end)?;
    check_success(&exit)?;
    Ok(output?)
}

/// Runs a command that exits with 1 to say "no", which is returned as `None`. The output is trimmed.
pub(crate) fn run_if_found(command: &mut Command) -> Result<Option<String>> {
    let (output, exit) = finish(spawn(command)?, read_to_end)?;
    if exit.code == Some(1) {
        return Ok(None);
    }
    check_success(&exit).map_err(|failure| failure.error)?;
    Ok(Some(output?.trim().to_str_lossy().into()))
}

pub(crate) fn read_output(process: Process) -> Result<Vec<u8>> {
    stream_output(process, read_to_end)
}

/// Passes git's output to `read` as it arrives. If git fails, its error is returned in place of whatever `read` made
/// of the truncated output.
pub(crate) fn stream_output<T>(process: Process, read: impl FnOnce(&mut dyn BufRead) -> Result<T>) -> Result<T> {
    let (result, exit) = finish(process, read)?;
    check_success(&exit).map_err(|failure| failure.error)?;
    result
}

pub(crate) fn check_success(exit: &Exit) -> std::result::Result<(), Failure> {
    if exit.code == Some(0) { Ok(()) } else { Err(Failure::from_stderr(&exit.stderr)) }
}

fn finish<T>(process: Process, read: impl FnOnce(&mut dyn BufRead) -> T) -> Result<(T, Exit)> {
    process.finish(DEADLINE, |reader| read(reader)).map_err(|error| Error::failed(format!("git: {error}")))
}

fn read_to_end(reader: &mut dyn BufRead) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    Read::read_to_end(reader, &mut bytes).map_err(Error::failed)?;
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_is_classified_by_its_errors_and_not_by_its_warnings() {
        let cause = |stderr| Failure::from_stderr(stderr).cause;
        assert_eq!(
            cause("fatal: not a git repository (or any of the parent directories): .git"),
            Cause::NotARepository
        );
        assert_eq!(cause("fatal: this operation must be run in a work tree"), Cause::NoWorkingTree);
        assert_eq!(cause("fatal: Authentication failed for 'https://example.com/a/'"), Cause::Unauthorized);
        assert_eq!(cause("fatal: repository 'https://example.com/a/' not found"), Cause::RemoteNotFound);
        assert_eq!(cause("fatal: unable to access 'a': The requested URL returned error: 301"), Cause::Redirected);
        assert_eq!(cause("warning: 'helper' not found\nfatal: bad object HEAD"), Cause::Other);
    }
}

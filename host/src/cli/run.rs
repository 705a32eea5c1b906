//! `docent run`: runs a command as it would have run anyway, and records how it went.

use crate::api::audit::Refresh;
use crate::client::Client;
use crate::output::say;
use docent_error::{LogError, Result};
use docent_git::{Git, Repo};
use docent_review::change::snapshot;
use docent_review::ledger;
use docent_review::ledger::{Ledger, Occasion};
use docent_store::RunRecord;
use docent_system::home::Home;
use parking_lot::Mutex;
use std::collections::VecDeque;
use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::path::Path;
use std::process::{Command, ExitCode, ExitStatus, Stdio};
use std::sync::{Arc, mpsc};
use std::time::Duration;

/// How much of the end of the output is recorded.
const KEPT_BYTES: usize = 8 << 10;
/// After the command has ended, its output is followed until it has been quiet for this long. A
/// server that it left running can hold the pipe open for ever.
const QUIET: Duration = Duration::from_millis(300);

/// The end of the command's stdout and stderr together.
type Tail = Arc<Mutex<VecDeque<u8>>>;

/// What a thread that forwards output is doing.
enum Activity {
    BeganWriting,
    FinishedWriting,
}

pub fn run(home: &Home, words: &[OsString], cwd: &Path) -> ExitCode {
    // The snapshot comes first, since the run speaks for the files as they were when it began.
    let before = Repo::discover(cwd).and_then(|repo| {
        let snapshot = snapshot::take(&Arc::new(Git::new(repo.clone())))?;
        Ok((snapshot, repo))
    });
    let tail = Tail::default();
    let exit_code = execute(words, &tail).unwrap_or_else(|error| {
        let message = format!("docent: cannot run {}: {error}", words[0].to_string_lossy());
        say(&message);
        tail.lock().extend(message.bytes());
        // What a shell gives for a command that is missing, and for one that cannot be run.
        if error.kind() == io::ErrorKind::NotFound { 127 } else { 126 }
    });
    let names: Vec<_> = words.iter().map(|word| word.to_string_lossy()).collect();
    let command = shlex::try_join(names.iter().map(|name| &**name)).unwrap_or_else(|_| names.join(" "));
    let output = String::from_utf8_lossy(&docent_diff::patch::without_colours(tail.lock().make_contiguous()))
        .trim_end()
        .to_owned();
    let recorded = before.and_then(|(snapshot, repo)| {
        let folder =
            cwd.strip_prefix(&repo.root).unwrap_or(cwd).to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
        record(
            home,
            &repo,
            &RunRecord { command, folder, exit_code, finished_at: docent_system::clock::now(), output, snapshot },
        )
    });
    // The command's own status is the answer, whatever became of the record.
    if let Err(error) = recorded {
        say(&format!("docent: the run was not recorded: {}", error.message));
    }
    ExitCode::from(u8::try_from(exit_code).unwrap_or(1))
}

fn record(home: &Home, repo: &Repo, run: &RunRecord) -> Result<()> {
    let ledger = Ledger::open(home)?;
    ledger.store.add_run(ledger::review_scope(&ledger, repo, Occasion::Reading)?.review(), run)?;
    // With no daemon there is no window to tell.
    Client::connect(home).and_then(|client| client.call(Refresh {}, &repo.root)).or_debug("telling the daemon");
    Ok(())
}

fn execute(words: &[OsString], tail: &Tail) -> io::Result<i32> {
    let mut child = Command::new(&words[0]).args(&words[1..]).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let (sender, activity) = mpsc::channel();
    if let Some(stdout) = child.stdout.take() {
        forward(stdout, io::stdout(), tail.clone(), sender.clone());
    }
    if let Some(stderr) = child.stderr.take() {
        forward(stderr, io::stderr(), tail.clone(), sender.clone());
    }
    drop(sender);
    let status = child.wait()?;
    // While a write is under way, whoever reads our output is waited for, however slow they are.
    let mut writers = 0;
    while let Ok(activity) = activity.recv_timeout(if writers > 0 { Duration::MAX } else { QUIET }) {
        match activity {
            Activity::BeganWriting => writers += 1,
            Activity::FinishedWriting => writers -= 1,
        }
    }
    Ok(exit_code(status))
}

/// Copies one of the command's outputs to ours on a new thread, and keeps its end in `tail`.
fn forward(
    mut from: impl Read + Send + 'static,
    mut to: impl Write + Send + 'static,
    tail: Tail,
    activity: mpsc::Sender<Activity>,
) {
    docent_system::thread::dedicated("command's output", move || {
        let mut buffer = [0; 64 << 10];
        while let Some(count @ 1..) = from.read(&mut buffer).or_debug("reading the command's output") {
            if activity.send(Activity::BeganWriting).is_err() {
                break;
            }
            keep_end(&mut tail.lock(), &buffer[..count]);
            let written = to.write_all(&buffer[..count]).and_then(|()| to.flush());
            // If our reader has gone, ending here closes the pipe, and the command learns of it as it would without us.
            if activity.send(Activity::FinishedWriting).is_err() || written.is_err() {
                break;
            }
        }
    });
}

fn keep_end(tail: &mut VecDeque<u8>, more: &[u8]) {
    tail.extend(more);
    let excess = tail.len().saturating_sub(KEPT_BYTES);
    tail.drain(..excess);
}

fn exit_code(status: ExitStatus) -> i32 {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return 128 + signal;
    }
    status.code().unwrap_or(1)
}

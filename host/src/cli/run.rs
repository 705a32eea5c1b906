//! `docent run`: runs a command as it would have run anyway, and records how it went.

use super::say;
use crate::api::Request;
use crate::client::Client;
use docent_error::Result;
use docent_git::{Git, Repo};
use docent_review::change::snapshot;
use docent_review::ledger::{Ledger, Occasion};
use docent_store::RunRecord;
use docent_system::home::Home;
use parking_lot::Mutex;
use std::collections::VecDeque;
use std::ffi::OsString;
use std::io::{
    Read, Write, {self},
};
use std::path::Path;
use std::process::{Command, ExitCode, ExitStatus, Stdio};
use std::sync::{Arc, mpsc};
use std::time::Duration;

const KEPT_BYTES: usize = 8 << 10;
/// After the command has ended, its output is followed until it has been quiet for this long. A
/// server that it left running can hold the pipe open for ever.
const QUIET: Duration = Duration::from_millis(300);

pub fn run(home: &Home, words: &[OsString], cwd: &Path) -> ExitCode {
    let before = Repo::discover(cwd).and_then(|repo| Ok((snapshot::take(&Arc::new(Git::new(repo.clone())))?, repo)));
    let tail = Arc::new(Mutex::new(VecDeque::new()));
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
    recorded.unwrap_or_else(|error| say(&format!("docent: the run was not recorded: {}", error.message)));
    ExitCode::from(u8::try_from(exit_code).unwrap_or(1))
}

fn record(home: &Home, repo: &Repo, run: &RunRecord) -> Result<()> {
    let ledger = Ledger::open(home)?;
    ledger.store.add_run(ledger.review_scope(repo, Occasion::Looking)?.review(), run)?;
    // With no daemon there is no window to tell.
    let _ = Client::connect(home).and_then(|client| client.call(Request::Refresh, &repo.root, false));
    Ok(())
}

fn execute(words: &[OsString], tail: &Arc<Mutex<VecDeque<u8>>>) -> io::Result<i32> {
    let mut child = Command::new(&words[0]).args(&words[1..]).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let (busy, activity) = mpsc::channel();
    let pass = |mut from: Box<dyn Read + Send>, mut to: Box<dyn Write + Send>| {
        let (tail, busy) = (tail.clone(), busy.clone());
        std::thread::spawn(move || {
            let mut buffer = [0; 64 << 10];
            while let Ok(count @ 1..) = from.read(&mut buffer) {
                let _ = busy.send(1);
                let mut kept = tail.lock();
                kept.extend(&buffer[..count]);
                let excess = kept.len().saturating_sub(KEPT_BYTES);
                kept.drain(..excess);
                drop(kept);
                let written = to.write_all(&buffer[..count]).and_then(|()| to.flush());
                if busy.send(-1).is_err() || written.is_err() {
                    break;
                }
            }
        });
    };
    child.stdout.take().into_iter().for_each(|output| pass(Box::new(output), Box::new(io::stdout())));
    child.stderr.take().into_iter().for_each(|output| pass(Box::new(output), Box::new(io::stderr())));
    drop(busy);
    let (status, mut writing) = (child.wait()?, 0);
    // A slow reader of ours is waited for, however long it takes.
    while let Ok(change) = activity.recv_timeout(if writing > 0 { Duration::MAX } else { QUIET }) {
        writing += change;
    }
    Ok(exit_code(status))
}

fn exit_code(status: ExitStatus) -> i32 {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return 128 + signal;
    }
    status.code().unwrap_or(1)
}

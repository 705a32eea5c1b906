//! Child processes that cannot hang us.

use crate::thread;
use docent_error::LogError;
use shared_child::SharedChild;
use std::io::{self, BufReader, Read, Write};
use std::process::{ChildStderr, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::{Arc, mpsc};
use std::thread::JoinHandle;
use std::time::Duration;

/// No more than this much of a child's stderr is kept.
const MAX_STDERR_BYTES: u64 = 16 << 10;
const STDOUT_BUFFER_BYTES: usize = 64 << 10;

/// A running child with its pipes. Dropping it kills it.
pub struct Process {
    child: Arc<SharedChild>,
    stdin: Option<ChildStdin>,
    stdout: BufReader<ChildStdout>,
    stderr: Option<JoinHandle<Vec<u8>>>,
    watchdog: Watchdog,
    /// Dropping this ends the thread that [`Process::repeat`] has started.
    repeating: Option<mpsc::Sender<()>>,
}

pub struct Exit {
    pub code: Option<i32>,
    pub stderr: String,
}

/// Kills a child when it is dropped, even while another thread waits for that child.
pub struct KillOnDrop(Arc<SharedChild>);

/// Kills a child that takes too long. Its thread ends when this is dropped.
struct Watchdog {
    /// Takes a time limit when work begins, and `None` when that work is done.
    limits: mpsc::Sender<Option<Duration>>,
    expired: mpsc::Receiver<Duration>,
}

impl Process {
    /// The child gets a process group of its own, so that a filter that hangs dies with the git that ran it.
    pub fn spawn(command: &mut Command) -> io::Result<Self> {
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(command, 0);
        Self::spawn_in_foreground(command)
    }

    /// The child stays in our process group, where it may ask the person something on the terminal.
    pub fn spawn_in_foreground(command: &mut Command) -> io::Result<Self> {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let child = Arc::new(SharedChild::spawn(command)?);
        let stdout = child.take_stdout().expect("it was piped");
        let stderr = child.take_stderr().expect("it was piped");
        Ok(Process {
            stdin: child.take_stdin(),
            stdout: BufReader::with_capacity(STDOUT_BUFFER_BYTES, stdout),
            stderr: Some(thread::dedicated("child's stderr", move || read_stderr(stderr))),
            watchdog: Watchdog::start(child.clone()),
            repeating: None,
            child,
        })
    }

    /// Writes all of the child's input from a thread, since the child may write before it has read everything.
    pub fn with_input(mut self, input: Vec<u8>) -> Self {
        if let Some(mut stdin) = self.stdin.take() {
            thread::dedicated("child's stdin", move || stdin.write_all(&input).or_debug("writing to a child"));
        }
        self
    }

    /// Calls `chore` at this interval, on a thread, until this is dropped.
    pub fn repeat(&mut self, interval: Duration, chore: impl Fn() + Send + 'static) {
        let (repeating, dropped) = mpsc::channel();
        self.repeating = Some(repeating);
        thread::dedicated("child's timer", move || {
            while dropped.recv_timeout(interval) == Err(mpsc::RecvTimeoutError::Timeout) {
                chore();
            }
        });
    }

    pub fn kill_on_drop(&self) -> KillOnDrop {
        KillOnDrop(self.child.clone())
    }

    /// Makes one exchange with a child that stays running.
    pub fn ask<T>(
        &mut self,
        limit: Duration,
        exchange: impl FnOnce(&mut ChildStdin, &mut BufReader<ChildStdout>) -> io::Result<T>,
    ) -> io::Result<T> {
        self.within(limit, |this| exchange(this.stdin.as_mut().expect("open until the end"), &mut this.stdout))
    }

    /// Closes the child's input, lets `read` take its output, and waits for it to end.
    pub fn finish<T>(
        mut self,
        limit: Duration,
        read: impl FnOnce(&mut BufReader<ChildStdout>) -> T,
    ) -> io::Result<(T, Exit)> {
        self.stdin = None;
        self.within(limit, |this| {
            let output = read(&mut this.stdout);
            io::copy(&mut this.stdout, &mut io::sink())?;
            let code = this.child.wait()?.code();
            // A filter's own helper can hold stderr open, so wait for it only when it is needed.
            let stderr = if code == Some(0) { String::new() } else { this.wait_for_stderr() };
            Ok((output, Exit { code, stderr }))
        })
    }

    /// Kills the child, and returns what it had written to stderr.
    pub fn kill_and_read_stderr(mut self) -> String {
        kill(&self.child);
        self.wait_for_stderr()
    }

    fn wait_for_stderr(&mut self) -> String {
        let Some(reader) = self.stderr.take() else { return String::new() };
        let bytes = reader.join().expect("reading does not panic");
        String::from_utf8_lossy(&bytes).trim().into()
    }

    fn within<T>(&mut self, limit: Duration, work: impl FnOnce(&mut Self) -> io::Result<T>) -> io::Result<T> {
        self.watchdog.set_limit(Some(limit));
        let result = work(self);
        self.watchdog.set_limit(None);
        match self.watchdog.expired.try_recv() {
            Ok(limit) => Err(io::Error::new(io::ErrorKind::TimedOut, format!("no answer in {} s", limit.as_secs()))),
            Err(_) => result,
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        kill(&self.child);
        self.child.wait().or_debug("waiting for a child that was killed");
    }
}

impl Drop for KillOnDrop {
    fn drop(&mut self) {
        kill(&self.0);
    }
}

impl Watchdog {
    fn start(child: Arc<SharedChild>) -> Self {
        let (limits, given) = mpsc::channel();
        let (expire, expired) = mpsc::channel();
        thread::dedicated("child's watchdog", move || {
            while let Ok(Some(limit)) = given.recv() {
                if given.recv_timeout(limit) == Err(mpsc::RecvTimeoutError::Timeout) {
                    expire.send(limit).or_debug("reporting that a child took too long");
                    return kill(&child);
                }
            }
        });
        Watchdog { limits, expired }
    }

    fn set_limit(&self, limit: Option<Duration>) {
        self.limits.send(limit).or_debug("setting a limit for a child that has been killed");
    }
}

/// Reads to the end, so that the child never blocks on a full pipe.
fn read_stderr(mut stderr: ChildStderr) -> Vec<u8> {
    let mut bytes = Vec::new();
    let start = stderr.by_ref().take(MAX_STDERR_BYTES).read_to_end(&mut bytes);
    start.and_then(|_| io::copy(&mut stderr, &mut io::sink())).or_debug("reading a child's stderr");
    bytes
}

fn kill(child: &SharedChild) {
    let is_running = matches!(child.try_wait(), Ok(None));
    if !is_running {
        return;
    }
    #[cfg(unix)]
    if let Some(group) = rustix::process::Pid::from_raw(child.id() as i32) {
        // This fails for a child in the foreground, which has no group of its own.
        rustix::process::kill_process_group(group, rustix::process::Signal::KILL).or_debug("killing a process group");
    }
    child.kill().or_debug("killing a child");
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_child_that_hangs_is_stopped_with_its_own_children() {
        let process = Process::spawn(Command::new("sh").args(["-c", "sleep 600 & wait"])).unwrap();
        let result = process.finish(Duration::from_millis(50), |output| output.read_to_end(&mut Vec::new()));
        assert_eq!(result.err().unwrap().kind(), io::ErrorKind::TimedOut);
    }
}

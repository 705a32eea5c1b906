//! Child processes that cannot hang us.

use shared_child::SharedChild;
use std::io::{
    BufReader, Read, Write, {self},
};
use std::process::{ChildStdin, ChildStdout, Command, Stdio};
use std::sync::{Arc, mpsc};
use std::thread::{
    JoinHandle, {self},
};
use std::time::Duration;

/// A running child with its pipes. Dropping it kills it.
pub struct Process {
    child: Arc<SharedChild>,
    stdin: Option<ChildStdin>,
    stdout: BufReader<ChildStdout>,
    stderr: Option<JoinHandle<Vec<u8>>>,
    /// Takes a time limit, then `None` when the work is done.
    watchdog: mpsc::Sender<Option<Duration>>,
    expired: mpsc::Receiver<Duration>,
    alive: Option<mpsc::Sender<()>>,
}

pub struct Exit {
    pub code: Option<i32>,
    pub stderr: String,
}

/// Kills a child when it is dropped, even while another thread waits for that child.
pub struct Leash(Arc<SharedChild>);

impl Process {
    pub fn spawn(command: &mut Command) -> io::Result<Self> {
        // Its own group, so that a filter that hangs dies with the git that ran it.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(command, 0);
        Self::spawn_in_front(command)
    }

    /// In our own group, where it may ask the person something on the terminal.
    pub fn spawn_in_front(command: &mut Command) -> io::Result<Self> {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let child = Arc::new(SharedChild::spawn(command)?);
        let (mut stderr, stdout) = child.take_stderr().zip(child.take_stdout()).expect("both were piped");
        let stderr = thread::spawn(move || {
            let mut bytes = Vec::new();
            let _ = stderr.by_ref().take(16 << 10).read_to_end(&mut bytes);
            let _ = io::copy(&mut stderr, &mut io::sink());
            bytes
        });
        let (watchdog, limits) = mpsc::channel();
        let (expire, expired) = mpsc::channel();
        let watched = child.clone();
        thread::spawn(move || {
            while let Ok(Some(limit)) = limits.recv() {
                if let Err(mpsc::RecvTimeoutError::Timeout) = limits.recv_timeout(limit) {
                    let _ = expire.send(limit);
                    return kill(&watched);
                }
            }
        });
        let stdout = BufReader::with_capacity(64 << 10, stdout);
        Ok(Process { stdin: child.take_stdin(), child, stdout, stderr: Some(stderr), watchdog, expired, alive: None })
    }

    /// Gives it all of its input, from a thread, since it may write before it has read everything.
    pub fn fed(mut self, input: Vec<u8>) -> Self {
        let stdin = self.stdin.take();
        thread::spawn(move || stdin.map(|mut stdin| stdin.write_all(&input)));
        self
    }

    /// Calls `chore` at this interval, on a thread, until this is dropped.
    pub fn repeat(&mut self, interval: Duration, chore: impl Fn() + Send + 'static) {
        let (alive, dropped) = mpsc::channel();
        self.alive = Some(alive);
        thread::spawn(move || {
            while dropped.recv_timeout(interval) == Err(mpsc::RecvTimeoutError::Timeout) {
                chore();
            }
        });
    }

    pub fn leash(&self) -> Leash {
        Leash(self.child.clone())
    }

    /// One exchange with a child that stays running.
    pub fn ask<T>(
        &mut self,
        limit: Duration,
        exchange: impl FnOnce(&mut ChildStdin, &mut BufReader<ChildStdout>) -> io::Result<T>,
    ) -> io::Result<T> {
        self.within(limit, |this| exchange(this.stdin.as_mut().expect("open until the end"), &mut this.stdout))
    }

    /// Closes its input, lets `read` take its output, and waits for it to end.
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
            let stderr = if code == Some(0) { String::new() } else { this.stderr() };
            Ok((output, Exit { code, stderr }))
        })
    }

    /// Ends it, and returns what it had to say.
    pub fn last_words(mut self) -> String {
        kill(&self.child);
        self.stderr()
    }

    fn stderr(&mut self) -> String {
        let bytes = self.stderr.take().and_then(|reader| reader.join().ok()).unwrap_or_default();
        String::from_utf8_lossy(&bytes).trim().into()
    }

    fn within<T>(&mut self, limit: Duration, work: impl FnOnce(&mut Self) -> io::Result<T>) -> io::Result<T> {
        let _ = self.watchdog.send(Some(limit));
        let result = work(self);
        let _ = self.watchdog.send(None);
        match self.expired.try_recv() {
            Ok(limit) => Err(io::Error::new(io::ErrorKind::TimedOut, format!("no answer in {} s", limit.as_secs()))),
            Err(_) => result,
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        kill(&self.child);
        let _ = self.child.wait();
    }
}

impl Drop for Leash {
    fn drop(&mut self) {
        kill(&self.0);
    }
}

fn kill(child: &SharedChild) {
    if let Ok(None) = child.try_wait() {
        #[cfg(unix)]
        if let Some(group) = rustix::process::Pid::from_raw(child.id() as i32) {
            let _ = rustix::process::kill_process_group(group, rustix::process::Signal::KILL);
        }
        let _ = child.kill();
    }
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

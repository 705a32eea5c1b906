//! Finds the daemon, starts it and stops it.

use super::{Client, SHORT_TIMEOUT, no_daemon};
use crate::api::wire::{self, DEFAULT_PORT, ErrorReply, named_port};
use crate::output::say;
use docent_error::{Context, Error, ErrorKind, LogError, Result};
use docent_system::home::Home;
use reqwest::Method;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::net::{Ipv4Addr, Shutdown, TcpStream};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

/// How long a daemon may take to write its store out again.
const RESTORE_TIMEOUT: Duration = Duration::from_secs(2);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(1);
/// A longer log is emptied when a daemon starts.
const MAX_LOG_BYTES: u64 = 1 << 20;

impl Client {
    /// The running daemon, wherever it listens.
    pub fn find(home: &Home) -> Result<Option<Self>> {
        let Some(address) = home.read_address() else { return Ok(None) };
        if let Some(machine) = address.other_machine() {
            return Err(Error::failed(format!("{} is in use by a daemon on {machine}", home.data.display()))
                .hint("Run `docent daemon stop` there, or set DOCENT_HOME to a folder on this machine."));
        }
        Ok(Some(Client { port: address.port, token: home.read_token()? }))
    }

    /// Lets a daemon whose files have been deleted put them back, which it does whenever it takes a
    /// connection. Nothing is sent, since the port may be another program's.
    pub fn let_daemon_restore_home(home: &Home) {
        if home.is_complete() {
            return;
        }
        let port = match (home.read_address(), named_port()) {
            (Some(address), _) => address.port,
            (None, Ok(Some(port))) => port,
            // A `DOCENT_PORT` that is not a number is reported by the commands that need it.
            (None, Ok(None) | Err(_)) => DEFAULT_PORT,
        };
        // Most often there is simply no daemon.
        let Ok(stream) = connect_to(port) else { return };
        wait_for_close(stream).or_debug("waiting for the daemon to restore its files");
    }

    /// The running daemon, which must be on the port that the user named, if they named one.
    pub fn connect(home: &Home) -> Result<Self> {
        let named = named_port()?;
        let Some(client) = Self::find(home)? else { return Err(explain_absence(home, named)) };
        match named {
            Some(port @ 1..) if client.port != port => {
                Err(Error::failed(format!("the daemon is on port {}, but DOCENT_PORT is {port}", client.port))
                    .hint("Unset DOCENT_PORT, or move the daemon with `docent daemon restart`."))
            }
            _ => Ok(client),
        }
    }

    pub fn connect_or_start(home: &Home) -> Result<Self> {
        // Every command does this as it starts, but an MCP server may have started long ago.
        Self::let_daemon_restore_home(home);
        Self::start_on(home, None)
    }

    /// Starts a daemon unless there is one. `port` is used if the user has named none.
    pub fn start_on(home: &Home, port: Option<u16>) -> Result<Self> {
        if home.read_address().is_some() {
            return Self::connect(home);
        }
        let client = Self::start_unannounced(home, port)?;
        announce_port(client.port)?;
        Ok(client)
    }

    /// Starts a daemon, and writes nothing to stderr.
    pub fn start_unannounced(home: &Home, port: Option<u16>) -> Result<Self> {
        let child = spawn_until_one_listens(home, port)?;
        // If another command's daemon won the race, ours must not take over when that one is stopped.
        if let Some(mut child) = child
            && home.read_address().is_some_and(|address| address.pid != child.id())
        {
            child.kill().and_then(|()| child.wait()).or_warn("ending a daemon that is not needed");
        }
        Self::connect(home)
    }

    pub fn stop(&self, home: &Home) -> Result<()> {
        let pid = home.read_address().map(|address| address.pid);
        // A daemon that is already stopping may not answer, so a failure here matters only if it stays.
        let asked = self.send(Method::POST, "daemon/stop", Vec::new(), SHORT_TIMEOUT);
        let started = Instant::now();
        while home.read_address().is_some_and(|address| Some(address.pid) == pid) {
            if started.elapsed() > SHORT_TIMEOUT {
                let error = asked.err().unwrap_or(Error::failed("the daemon did not stop"));
                return Err(error.hint(format!("End process {}. No comment will be lost.", pid.unwrap_or(0))));
            }
            std::thread::sleep(Duration::from_millis(2));
        }
        Ok(())
    }
}

/// Tells the user if a daemon that has just started is not where they would expect it.
pub fn announce_port(port: u16) -> Result<()> {
    if named_port()?.is_none() && port != DEFAULT_PORT {
        say(&format!("docent: port {DEFAULT_PORT} is taken, so the daemon is on port {port}"));
    }
    Ok(())
}

/// Called in a background daemon that cannot start. Its stderr is the log, where the command that
/// started it can tell this line of JSON from any other.
pub fn log_failure_to_start(error: &Error) {
    let line = wire::to_json(&ErrorReply { error: error.clone() }) + "\n";
    io::stderr().write_all(line.as_bytes()).or_debug("writing to the log");
}

fn explain_absence(home: &Home, named_port: Option<u16>) -> Error {
    let port = named_port.unwrap_or(DEFAULT_PORT);
    let is_held_by_another_program = port != 0 && !home.is_claimed() && connect_to(port).is_ok();
    if !is_held_by_another_program {
        return no_daemon("no docent daemon is running");
    }
    let message = format!("no docent daemon is running, and another program holds port {port}");
    match named_port {
        Some(_) => Error::failed(message).hint("Set DOCENT_PORT to a free port, then open a review."),
        None => Error::new(ErrorKind::NoDaemon, message)
            .hint("Open a review with `docent`: it takes a free port, or the one in DOCENT_PORT."),
    }
}

fn connect_to(port: u16) -> io::Result<TcpStream> {
    TcpStream::connect_timeout(&(Ipv4Addr::LOCALHOST, port).into(), CONNECT_TIMEOUT)
}

fn wait_for_close(mut stream: TcpStream) -> io::Result<usize> {
    stream.shutdown(Shutdown::Write)?;
    stream.set_read_timeout(Some(RESTORE_TIMEOUT))?;
    stream.read(&mut [0])
}

/// Returns the last process that was started, if another command's daemon was not there first.
fn spawn_until_one_listens(home: &Home, port: Option<u16>) -> Result<Option<Child>> {
    let mut log = home.private_file(&home.log())?;
    if log.metadata().context("daemon.log")?.len() > MAX_LOG_BYTES {
        log.set_len(0).or_warn("emptying daemon.log");
    }
    let log_start = log.seek(SeekFrom::End(0)).context("daemon.log")?;
    let started = Instant::now();
    let mut child: Option<Child> = None;
    while home.read_address().is_none() {
        let is_starting = match &mut child {
            None => false,
            Some(child) => match child.try_wait().context("cannot wait for the daemon")? {
                None => true,
                // It found another daemon in the home, which may have been on its way out.
                Some(status) if status.success() => false,
                Some(status) => return Err(failure_to_start(home, &mut log, log_start, status)),
            },
        };
        if !is_starting && !home.is_claimed() {
            child = Some(spawn(home, port)?);
        } else if started.elapsed() > SHORT_TIMEOUT {
            return Err(Error::failed("the daemon did not start").hint(format!("See {}.", home.log().display())));
        } else {
            std::thread::sleep(Duration::from_millis(1));
        }
    }
    Ok(child)
}

/// Looks in the log, from the offset `since`, for what [`log_failure_to_start`] wrote.
fn failure_to_start(home: &Home, log: &mut File, since: u64, status: ExitStatus) -> Error {
    let mut logged = Vec::new();
    log.seek(SeekFrom::Start(since)).and_then(|_| log.read_to_end(&mut logged)).or_warn("reading daemon.log");
    let mut lines = logged.rsplit(|byte| *byte == b'\n');
    match lines.find_map(|line| serde_json::from_slice::<ErrorReply>(line).ok()) {
        Some(reply) => Error::failed(reply.error),
        None => {
            Error::failed(format!("the daemon did not start: {status}")).hint(format!("See {}.", home.log().display()))
        }
    }
}

/// Starts a daemon that has nothing of its caller's: no terminal, no folder, no repository.
fn spawn(home: &Home, port: Option<u16>) -> Result<Child> {
    let log = File::options().append(true).open(home.log()).context("daemon.log")?;
    let mut command = Command::new(std::env::current_exe().context("cannot find docent's own program")?);
    command.args(["daemon", "serve", "--background"]).stdin(Stdio::null()).stdout(Stdio::null()).stderr(log);
    command.current_dir(home.data.ancestors().last().unwrap_or(&home.data));
    // The user's own value may be relative to the folder that the daemon has just left.
    if std::env::var_os("DOCENT_HOME").is_some_and(|folder| !folder.is_empty()) {
        command.env("DOCENT_HOME", &home.data);
    }
    if let Some(port) = port
        && matches!(named_port()?, None | Some(0))
    {
        command.env("DOCENT_PORT", port.to_string());
    }
    #[cfg(windows)]
    {
        const DETACHED_IN_OWN_GROUP: u32 = 0x8 | 0x200;
        std::os::windows::process::CommandExt::creation_flags(&mut command, DETACHED_IN_OWN_GROUP);
    }
    command.spawn().context("cannot start the daemon")
}

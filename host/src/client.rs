//! Finds the daemon, or starts it, and talks to it.

use crate::api::{Call, Request, wait_limit};
use crate::server::{DEFAULT_PORT, MAX_REQUEST_BYTES, VERSION_HEADER, named_port};
use docent_error::{Context, Error, ErrorKind, Result};
use docent_protocol::Build;
use docent_system::home::Home;
use serde_json::{Value, json};
use std::io::{Read, Seek, SeekFrom};
use std::net::{Ipv4Addr, Shutdown, TcpStream};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

/// For a request that may have to wait for git.
pub const PATIENCE: Duration = Duration::from_secs(150);
/// For one that waits for nothing, and for the daemon to start or stop.
const SHORT_PATIENCE: Duration = Duration::from_secs(10);
/// For a daemon to write its store out again.
const RECALL_PATIENCE: Duration = Duration::from_secs(2);
const MAX_LOG_BYTES: u64 = 1 << 20;

pub struct Client {
    pub port: u16,
    pub token: String,
}

impl Client {
    /// The running daemon, wherever it listens.
    pub fn find(home: &Home) -> Result<Option<Self>> {
        let Some(address) = home.address() else { return Ok(None) };
        if let Some(machine) = address.other_machine() {
            return Err(Error::failed(format!("{} is in use by a daemon on {machine}", home.data.display()))
                .hint("Run `docent daemon stop` there, or set DOCENT_HOME to a folder on this machine."));
        }
        Ok(Some(Client { port: address.port, token: home.token()? }))
    }

    /// Lets a daemon whose files have been deleted put them back, which it does before it takes a
    /// connection. Nothing is sent, since the port may be another program's.
    pub fn recall(home: &Home) {
        if home.is_complete() {
            return;
        }
        let port = home.address().map(|address| address.port).or(named_port().ok().flatten()).unwrap_or(DEFAULT_PORT);
        if let Ok(mut stream) = TcpStream::connect_timeout(&(Ipv4Addr::LOCALHOST, port).into(), Duration::from_secs(1))
        {
            let _ = stream.shutdown(Shutdown::Write);
            let _ = stream.set_read_timeout(Some(RECALL_PATIENCE));
            let _ = stream.read(&mut [0]);
        }
    }

    /// The running daemon, which must be on the port that the user named, if they named one.
    pub fn connect(home: &Home) -> Result<Self> {
        let named = named_port()?.filter(|port| *port != 0);
        match (Self::find(home)?, named) {
            (Some(client), Some(port)) if client.port != port => {
                Err(Error::failed(format!("the daemon is on port {}, but DOCENT_PORT is {port}", client.port))
                    .hint("Unset DOCENT_PORT, or move the daemon with `docent daemon restart`."))
            }
            (Some(client), _) => Ok(client),
            (None, _) => {
                let port = named.unwrap_or(DEFAULT_PORT);
                let is_held = named_port()? != Some(0)
                    && !home.is_claimed()
                    && TcpStream::connect_timeout(&(Ipv4Addr::LOCALHOST, port).into(), Duration::from_secs(1)).is_ok();
                let held = format!("no docent daemon is running, and another program holds port {port}");
                Err(match (is_held, named) {
                    (true, Some(_)) => Error::failed(held).hint("Set DOCENT_PORT to a free port, then open a review."),
                    (true, None) => Error::new(ErrorKind::NoDaemon, held)
                        .hint("Open a review with `docent`: it takes a free port, or the one in DOCENT_PORT."),
                    (false, _) => unreachable_daemon("no docent daemon is running"),
                })
            }
        }
    }

    pub fn connect_or_start(home: &Home) -> Result<Self> {
        // An MCP server may have started long ago.
        Self::recall(home);
        Self::start_on(home, None)
    }

    /// `port` is used if the user has named none.
    pub fn start_on(home: &Home, port: Option<u16>) -> Result<Self> {
        if home.address().is_some() {
            return Self::connect(home);
        }
        let mut log = home.private_file(&home.log())?;
        if log.metadata().is_ok_and(|metadata| metadata.len() > MAX_LOG_BYTES) {
            let _ = log.set_len(0);
        }
        let logged = log.seek(SeekFrom::End(0)).context("daemon.log")?;
        let (started, mut child) = (Instant::now(), None::<Child>);
        while home.address().is_none() {
            match child.as_mut().map(|child| child.try_wait().ok().flatten()) {
                Some(Some(status)) if !status.success() => {
                    let mut said = String::new();
                    let _ = log.seek(SeekFrom::Start(logged)).and_then(|_| log.read_to_string(&mut said));
                    let cause = said.lines().last().map_or(format!("the daemon did not start: {status}"), |line| {
                        line.trim_start_matches("docent: ").into()
                    });
                    return Err(Error::failed(cause));
                }
                // Ours may have lost to one that was on its way out.
                None | Some(Some(_)) if !home.is_claimed() => child = Some(spawn(home, port)?),
                _ if started.elapsed() > SHORT_PATIENCE => {
                    return Err(
                        Error::failed("the daemon did not start").hint(format!("See {}.", home.log().display()))
                    );
                }
                _ => std::thread::sleep(Duration::from_millis(1)),
            }
        }
        // One that lost a race must not take over when the winner is stopped.
        if let Some(mut loser) = child.filter(|child| home.address().is_some_and(|address| address.pid != child.id())) {
            let _ = loser.kill().and_then(|()| loser.wait());
        }
        let client = Self::connect(home)?;
        if named_port()?.is_none() && client.port != DEFAULT_PORT {
            eprintln!("docent: port {DEFAULT_PORT} is taken, so the daemon is on port {}", client.port);
        }
        Ok(client)
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    /// An app's viewer was built with the app, and may not understand another build's daemon.
    pub fn check_build(&self) -> Result<()> {
        let matches = self.status()?["daemon"]["daemonVersion"] == Build::current().daemon_version;
        if matches { Ok(()) } else { Err(self.mismatch()) }
    }

    /// The reply as the daemon wrote it: JSON, or words if `text`.
    pub fn call(&self, request: Request, cwd: &Path, text: bool) -> Result<String> {
        let patience = PATIENCE + wait_limit(request.wait())?;
        let body = serde_json::to_vec(&Call { request, cwd: cwd.into(), text }).map_err(Error::invalid)?;
        if body.len() as u64 > MAX_REQUEST_BYTES {
            return Err(Error::new(ErrorKind::TooLarge, "a request may be at most 16 MiB"));
        }
        self.send("api", Some(&body), patience)
    }

    pub fn call_json(&self, request: Request, cwd: &Path) -> Result<Value> {
        serde_json::from_str(&self.call(request, cwd, false)?).context("the daemon's reply")
    }

    /// Has the daemon keep some bytes, and returns the hash to name them by.
    pub fn upload(&self, bytes: &[u8]) -> Result<String> {
        self.send("api/content", Some(bytes), PATIENCE)
    }

    pub fn status(&self) -> Result<Value> {
        serde_json::from_str(&self.send("daemon", None, SHORT_PATIENCE)?).context("the daemon's reply")
    }

    /// A code that lets one page in, once.
    pub fn pairing_code(&self) -> Result<String> {
        self.send("api/pairing-code", Some(b""), SHORT_PATIENCE)
    }

    pub fn stop(&self, home: &Home) -> Result<()> {
        let pid = home.address().map(|address| address.pid);
        let (asked, started) = (self.send("daemon/stop", Some(b""), SHORT_PATIENCE), Instant::now());
        while home.address().is_some_and(|address| Some(address.pid) == pid) {
            if started.elapsed() > SHORT_PATIENCE {
                return Err(asked
                    .err()
                    .unwrap_or(Error::failed("the daemon did not stop"))
                    .hint(format!("End process {}. No comment will be lost.", pid.unwrap_or(0))));
            }
            std::thread::sleep(Duration::from_millis(2));
        }
        Ok(())
    }

    pub fn send(&self, path: &str, body: Option<&[u8]>, patience: Duration) -> Result<String> {
        let config = ureq::Agent::config_builder()
            .proxy(None)
            .http_status_as_error(false)
            .max_redirects(0)
            .timeout_global(Some(patience));
        let request = ureq::http::Request::builder()
            .method(if body.is_some() { "POST" } else { "GET" })
            .uri(format!("{}/{path}", self.url()))
            .header("authorization", format!("Bearer {}", self.token))
            .header(VERSION_HEADER, Build::current().daemon_version);
        let lost = |error: ureq::Error| {
            unreachable_daemon(&format!("the daemon on port {} did not answer: {error}", self.port))
        };
        let mut response = config
            .build()
            .new_agent()
            .run(request.body(body.unwrap_or_default()).context("the token")?)
            .map_err(lost)?;
        let reply = response.body_mut().with_config().limit(u64::MAX).read_to_string().map_err(lost)?;
        if response.status().is_success() {
            return Ok(reply);
        }
        let mut error: Error =
            serde_json::from_str(&reply).context(format!("the daemon answered {}", response.status()))?;
        error.details.retain(|key, _| key != "ok" && key != "error");
        Err(if error.kind == ErrorKind::DaemonBuildMismatch { self.mismatch() } else { error })
    }

    fn mismatch(&self) -> Error {
        let (status, cli) = (self.status().unwrap_or_default(), Build::current());
        let daemon = serde_json::from_value::<Build>(status["daemon"].clone()).ok();
        let sessions = status["attachedSessions"].as_array().cloned().unwrap_or_default();
        let (action, hint) = match &daemon {
            Some(daemon) if daemon.daemon_version > cli.daemon_version => {
                ("use-newer-docent", "Use the newer docent, which started the daemon.")
            }
            _ => ("restart-daemon", "Run `docent daemon restart`. It loses nothing."),
        };
        let name = |build: &Build| format!("{} (daemon version {})", build.app_version, build.daemon_version);
        let message = format!(
            "this is docent {}, and the daemon is {}",
            name(&cli),
            daemon.as_ref().map_or("another build".into(), name)
        );
        let error = Error::new(ErrorKind::DaemonBuildMismatch, message)
            .hint(hint)
            .with("daemon", json!(daemon))
            .with("cli", json!(cli));
        error
            .with("attachedSessions", json!({ "count": sessions.len(), "sessions": sessions }))
            .with("recommendedAction", action)
    }
}

fn unreachable_daemon(message: &str) -> Error {
    Error::new(ErrorKind::NoDaemon, message)
        .hint("Open a review with `docent --no-wait`. If one is open, a sandbox may be blocking loopback.")
}

/// Starts a daemon that has nothing of its caller's: no terminal, no folder, no repository.
fn spawn(home: &Home, port: Option<u16>) -> Result<Child> {
    let log = std::fs::OpenOptions::new().append(true).open(home.log()).context("daemon.log")?;
    let mut command = Command::new(std::env::current_exe().context("cannot find docent's own program")?);
    command.args(["daemon", "serve", "--background"]).stdin(Stdio::null()).stdout(Stdio::null()).stderr(log);
    command.current_dir(home.data.ancestors().last().unwrap_or(&home.data));
    if std::env::var_os("DOCENT_HOME").is_some_and(|folder| !folder.is_empty()) {
        command.env("DOCENT_HOME", &home.data);
    }
    if named_port()?.unwrap_or(0) == 0 {
        command.envs(port.map(|port| ("DOCENT_PORT", port.to_string())));
    }
    #[cfg(windows)]
    {
        const DETACHED_IN_OWN_GROUP: u32 = 0x8 | 0x200;
        std::os::windows::process::CommandExt::creation_flags(&mut command, DETACHED_IN_OWN_GROUP);
    }
    command.spawn().context("cannot start the daemon")
}

//! `docent daemon`.

use crate::api::wire::{AttachedSession, DaemonProcess, named_port};
use crate::api::{Format, Reply};
use crate::client::{self, Client, describe_build};
use crate::output::{print_reply, say};
use crate::server::Daemon;
use clap::Subcommand;
use docent_error::{Context, Error, LogError, Result};
use docent_protocol::{Build, visible};
use docent_system::home::Home;
use serde::Serialize;
use std::cmp::Ordering;
use std::io::IsTerminal;
use std::time::Duration;

/// `curl` cannot start the daemon, so it stays for a long time.
const IDLE_LIMIT: Duration = Duration::from_secs(24 * 60 * 60);

#[derive(Subcommand)]
pub enum DaemonCommand {
    /// Run it in the foreground
    Serve {
        /// How the opening commands start it: detached, and for as long as it is used
        #[arg(long, hide = true)]
        background: bool,
    },
    /// Start it in the background unless it is running, and say where it is
    Start,
    /// Say whether it is running, and which build it is
    Status,
    /// Stop it and start this build. Sessions, comments and windows come back
    Restart {
        /// Do not ask first
        #[arg(long)]
        yes: bool,
    },
    /// Print a code for a page that asks for one, as in WSL. It works once, within five minutes
    Pair,
    /// Stop it. Comments are kept
    Stop,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Started {
    url: String,
    /// The file and not the token itself, which would end up in logs and in agents' transcripts.
    token_file: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Status {
    cli: Build,
    daemon: Option<DaemonProcess>,
    running: bool,
    direction: Option<BuildComparison>,
    attached_sessions: Option<Vec<AttachedSession>>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
enum BuildComparison {
    Matched,
    ClientNewer,
    ClientOlder,
}

#[derive(Serialize)]
struct Restarted {
    restarted: bool,
    before: Status,
    after: Status,
}

#[derive(Serialize)]
struct PairingCode {
    code: String,
}

#[derive(Serialize)]
struct Stopped {
    /// False if no daemon was running.
    stopped: bool,
}

pub fn run(home: &Home, command: DaemonCommand, format: Format) -> Result<()> {
    match command {
        DaemonCommand::Serve { background } => {
            // SAFETY: no other thread has been started.
            unsafe { docent_git::clear_git_environment() };
            docent_system::memory::tune();
            if background { serve_in_background(home) } else { serve_in_foreground(home) }
        }
        DaemonCommand::Start => {
            let client = Client::connect_or_start(home)?;
            client.check_build()?;
            let token_file = home.data.join("token").display().to_string();
            print_reply(&Started { url: client.url(), token_file }, format)
        }
        DaemonCommand::Status => print_reply(&Status::ask(home)?, format),
        DaemonCommand::Pair => print_reply(&PairingCode { code: Client::connect(home)?.pairing_code()? }, format),
        DaemonCommand::Stop => print_reply(&stop(home)?, format),
        DaemonCommand::Restart { yes } => {
            let before = Status::ask(home)?;
            if !yes && let Some(daemon) = &before.daemon {
                confirm_restart(daemon)?;
            }
            stop(home)?;
            // Windows come back to the port that they know.
            Client::start_on(home, before.daemon.as_ref().map(|daemon| daemon.port))?;
            print_reply(&Restarted { restarted: true, before, after: Status::ask(home)? }, format)
        }
    }
}

fn serve_in_foreground(home: &Home) -> Result<()> {
    let Some(daemon) = Daemon::bind(home.clone(), named_port()?)? else {
        let port = home.read_address().map_or(String::new(), |address| format!(" on port {}", address.port));
        return Err(
            Error::failed(format!("a daemon is already running{port}")).hint("Stop it with `docent daemon stop`.")
        );
    };
    serve(daemon, Duration::MAX)
}

fn serve_in_background(home: &Home) -> Result<()> {
    #[cfg(unix)]
    rustix::process::setsid().or_debug("leaving the caller's terminal");
    match Daemon::bind(home.clone(), named_port()?).inspect_err(client::log_failure_to_start)? {
        Some(daemon) => serve(daemon, IDLE_LIMIT),
        // Another command's daemon was first, which serves our caller as well.
        None => Ok(()),
    }
}

fn serve(daemon: Daemon, idle_limit: Duration) -> Result<()> {
    client::announce_port(daemon.port())?;
    say(&format!("Listening on http://localhost:{}", daemon.port()));
    daemon.run(idle_limit, interrupted())
}

async fn interrupted() {
    #[cfg(unix)]
    {
        use tokio::signal::unix::{SignalKind, signal};
        if let Some(mut terminated) = signal(SignalKind::terminate()).or_warn("listening for SIGTERM") {
            return tokio::select! { _ = terminated.recv() => {}, () = ctrl_c() => {} };
        }
    }
    ctrl_c().await;
}

async fn ctrl_c() {
    if tokio::signal::ctrl_c().await.or_warn("listening for Ctrl-C").is_none() {
        // A daemon that cannot hear the signal has not been asked to stop.
        std::future::pending::<()>().await;
    }
}

fn stop(home: &Home) -> Result<Stopped> {
    let Some(client) = Client::find(home)? else { return Ok(Stopped { stopped: false }) };
    client.stop(home)?;
    Ok(Stopped { stopped: true })
}

fn confirm_restart(daemon: &DaemonProcess) -> Result<()> {
    let attached = format!("{} window(s) are attached to the daemon", daemon.windows);
    if !std::io::stdin().is_terminal() {
        return Err(Error::invalid(format!("{attached}, and there is no terminal to ask on"))
            .hint("Ask the person, then add --yes."));
    }
    eprint!("{attached}. They will reconnect. Restart it? [y/N] ");
    let mut answer = String::new();
    std::io::stdin().read_line(&mut answer).context("cannot read the answer")?;
    if answer.trim().to_lowercase().starts_with('y') { Ok(()) } else { Err(Error::invalid("not restarted")) }
}

impl Status {
    /// A daemon that does not answer counts as not running, and the cause goes to stderr.
    fn ask(home: &Home) -> Result<Self> {
        let cli = Build::current();
        let not_running =
            Status { cli: cli.clone(), daemon: None, running: false, direction: None, attached_sessions: None };
        let Some(client) = Client::find(home)? else { return Ok(not_running) };
        let status = match client.status() {
            Ok(status) => status,
            Err(error) => {
                say(&format!("docent: {}", error.message));
                return Ok(not_running);
            }
        };
        let direction = match cli.daemon_version.cmp(&status.daemon.build.daemon_version) {
            Ordering::Equal => BuildComparison::Matched,
            Ordering::Greater => BuildComparison::ClientNewer,
            Ordering::Less => BuildComparison::ClientOlder,
        };
        Ok(Status {
            cli,
            daemon: Some(status.daemon),
            running: true,
            direction: Some(direction),
            attached_sessions: Some(status.attached_sessions),
        })
    }
}

impl Reply for Status {
    fn text(&self) -> String {
        let mut lines = vec![format!("Command: {}", describe_build(&self.cli))];
        match &self.daemon {
            None => lines.push("Daemon: not running".into()),
            Some(daemon) => lines.extend([
                format!("Daemon: {}", describe_build(&daemon.build)),
                format!("Process: {}", daemon.pid),
                format!("Port: {}", daemon.port),
                format!("Windows: {}", daemon.windows),
            ]),
        }
        for session in self.attached_sessions.iter().flatten() {
            lines.push(format!("Session: {}  {}", session.session_id, visible(&session.title)));
        }
        if self.direction.is_some_and(|direction| direction != BuildComparison::Matched) {
            lines.push("The builds differ. `docent daemon restart` starts this one.".into());
        }
        lines.join("\n")
    }
}

impl Reply for Started {
    fn text(&self) -> String {
        format!("Listening on {}", self.url)
    }
}

impl Reply for Restarted {
    fn text(&self) -> String {
        format!("Restarted.\n{}", self.after.text())
    }
}

impl Reply for PairingCode {
    fn text(&self) -> String {
        self.code.clone()
    }
}

impl Reply for Stopped {
    fn text(&self) -> String {
        if self.stopped { "Stopped." } else { "No daemon was running." }.into()
    }
}

//! `docent daemon`.

use super::args::DaemonCommand;
use super::{print, say};
use crate::client::Client;
use crate::server::{DEFAULT_PORT, Daemon, named_port};
use docent_error::{Error, Result};
use docent_protocol::{Build, visible};
use docent_system::home::Home;
use serde_json::{Value, json};
use std::cmp::Ordering;
use std::io::IsTerminal;
use std::time::Duration;

/// `curl` cannot start the daemon, so it stays for a long time.
const IDLE_LIMIT: Duration = Duration::from_secs(24 * 60 * 60);

pub fn run(home: &Home, command: DaemonCommand, json: bool) -> Result<()> {
    let (reply, text) = match command {
        DaemonCommand::Serve { background } => return serve(home, background),
        DaemonCommand::Start => {
            let client = Client::connect_or_start(home)?;
            client.check_build()?;
            // The file and not the token, which would end up in logs and in agents' transcripts.
            let token_file = home.data.join("token").display().to_string();
            (json!({ "url": client.url(), "tokenFile": token_file }), format!("Listening on {}", client.url()))
        }
        DaemonCommand::Status => status(home).map(|status| (status.clone(), describe(&status)))?,
        DaemonCommand::Pair => {
            let code = Client::connect(home)?.pairing_code()?;
            (json!({ "code": code }), code)
        }
        DaemonCommand::Stop => {
            let stopped = Client::find(home)?.map(|client| client.stop(home)).transpose()?.is_some();
            (json!({ "stopped": stopped }), if stopped { "Stopped." } else { "No daemon was running." }.into())
        }
        DaemonCommand::Restart { yes } => {
            let before = status(home)?;
            if !yes && before["running"] == true {
                confirm(&before)?;
            }
            Client::find(home)?.map(|client| client.stop(home)).transpose()?;
            // Windows come back to the port that they know.
            Client::start_on(home, before["daemon"]["port"].as_u64().map(|port| port as u16))?;
            let after = status(home)?;
            (
                json!({ "restarted": true, "before": before, "after": after }),
                format!("Restarted.\n{}", describe(&after)),
            )
        }
    };
    print(&if json { reply.to_string() } else { text })
}

fn serve(home: &Home, background: bool) -> Result<()> {
    // SAFETY: no other thread has been started.
    unsafe { docent_git::forget_caller() };
    docent_system::memory::tune();
    #[cfg(unix)]
    if background {
        let _ = rustix::process::setsid();
    }
    let named = named_port()?;
    // In the background the last line of the log is the whole report, so the hint goes on it too.
    let bound =
        Daemon::bind(home.clone(), named).map_err(|error| if background { Error::failed(error) } else { error })?;
    let Some(daemon) = bound else {
        let port = home.address().map_or(String::new(), |address| format!(" on port {}", address.port));
        return if background {
            Ok(())
        } else {
            Err(Error::failed(format!("a daemon is already running{port}")).hint("Stop it with `docent daemon stop`."))
        };
    };
    let port = daemon.server.api.port;
    if named.is_none() && port != DEFAULT_PORT {
        say(&format!("docent: port {DEFAULT_PORT} is taken, so the daemon is on port {port}"));
    }
    say(&format!("Listening on http://localhost:{port}"));
    daemon.run(if background { IDLE_LIMIT } else { Duration::MAX }, interrupted())
}

async fn interrupted() {
    #[cfg(unix)]
    if let Ok(mut terminated) = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate()) {
        return tokio::select! { _ = terminated.recv() => {}, _ = tokio::signal::ctrl_c() => {} };
    }
    let _ = tokio::signal::ctrl_c().await;
}

fn status(home: &Home) -> Result<Value> {
    let (cli, client) = (Build::current(), Client::find(home)?);
    let (found, problem) = client.map(|client| client.status()).map_or((Value::Null, None), |status| {
        status.map_or_else(|error| (Value::Null, Some(error)), |status| (status, None))
    });
    let direction =
        found["daemon"]["daemonVersion"].as_u64().map(|theirs| match u64::from(cli.daemon_version).cmp(&theirs) {
            Ordering::Equal => "matched",
            Ordering::Greater => "client-newer",
            Ordering::Less => "client-older",
        });
    problem.iter().for_each(|error| say(&format!("docent: {}", error.message)));
    Ok(
        json!({ "cli": cli, "daemon": found["daemon"], "running": !found.is_null(), "direction": direction, "attachedSessions": found["attachedSessions"] }),
    )
}

fn describe(status: &Value) -> String {
    let build = |build: &Value| {
        format!("{} (daemon version {})", build["appVersion"].as_str().unwrap_or("?"), build["daemonVersion"])
    };
    let (daemon, mut lines) = (&status["daemon"], vec![format!("Command: {}", build(&status["cli"]))]);
    if daemon.is_null() {
        lines.push("Daemon: not running".into());
    } else {
        lines.extend([
            format!("Daemon: {}", build(daemon)),
            format!("Process: {}", daemon["pid"]),
            format!("Port: {}", daemon["port"]),
            format!("Windows: {}", daemon["windows"]),
        ]);
    }
    let session = |session: &Value| {
        format!(
            "Session: {}  {}",
            session["sessionId"].as_str().unwrap_or("?"),
            visible(session["title"].as_str().unwrap_or(""))
        )
    };
    lines.extend(status["attachedSessions"].as_array().into_iter().flatten().map(session));
    lines.extend(
        status["direction"]
            .as_str()
            .filter(|direction| *direction != "matched")
            .map(|_| "The builds differ. `docent daemon restart` starts this one.".into()),
    );
    lines.join("\n")
}

fn confirm(status: &Value) -> Result<()> {
    let attached = format!("{} window(s) are attached to the daemon", status["daemon"]["windows"]);
    if !std::io::stdin().is_terminal() {
        return Err(Error::invalid(format!("{attached}, and there is no terminal to ask on"))
            .hint("Ask the person, then add --yes."));
    }
    eprint!("{attached}. They will reconnect. Restart it? [y/N] ");
    let answer = std::io::stdin().lines().next().and_then(|line| line.ok()).unwrap_or_default();
    if answer.trim().to_lowercase().starts_with('y') { Ok(()) } else { Err(Error::invalid("not restarted")) }
}

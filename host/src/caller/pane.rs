//! Opens a window in a new pane of tmux, beside the agent that asked for it.

use super::place::AGENT_VARIABLES;
use docent_error::{Context, Error, Result};
use docent_protocol::SessionId;
use std::env;
use std::ffi::OsString;
use std::process::{Command, Stdio};

/// A pane starts with the environment of tmux's server, which might lead it to another daemon.
const PASSED_ON: [&str; 4] = ["DOCENT_PORT", "HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"];

pub fn open(session: &SessionId) -> Result<()> {
    let mut tmux = Command::new("tmux");
    // The focus stays where it is, since keys that were meant for the agent would approve code here.
    tmux.args(["split-window", "-d", "-h"]);
    if let Some(pane) = env::var_os("TMUX_PANE") {
        tmux.arg("-t").arg(pane);
    }
    tmux.args(["--", "env"]);
    for name in AGENT_VARIABLES.into_iter().chain(PASSED_ON).chain(["CI", "DOCENT_HOME"]) {
        tmux.args(["-u", name]);
    }
    for name in PASSED_ON {
        tmux.args(env::var_os(name).map(|value| assignment(name, value)));
    }
    if let Some(home) = env::var_os("DOCENT_HOME").filter(|home| !home.is_empty()) {
        tmux.arg(assignment("DOCENT_HOME", std::path::absolute(home).context("DOCENT_HOME")?.into()));
    }
    tmux.arg(env::current_exe().context("this program's path")?).args(["attach", session.as_str()]);
    let output = tmux.stdin(Stdio::null()).output().context("cannot run tmux")?;
    if output.status.success() {
        return Ok(());
    }
    Err(Error::failed(format!("tmux opened no pane: {}", String::from_utf8_lossy(&output.stderr).trim())))
}

fn assignment(name: &str, value: OsString) -> OsString {
    let mut word = OsString::from(format!("{name}="));
    word.push(value);
    word
}

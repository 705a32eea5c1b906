//! Decides where a review that an opening command starts is shown.

use super::args::{OpenFlags, Opening};
use docent_error::{Error, Result};
use docent_system::config::OpenIn;
use std::io::{self, IsTerminal};
use std::path::Path;

/// Coding agents set these in their shells. Some of those shells have a tty, with no person at it.
pub const AGENT_VARIABLES: [&str; 8] = [
    "AI_AGENT",
    "CLAUDECODE",
    "CODEX_CI",
    "CODEX_SANDBOX",
    "CODEX_THREAD_ID",
    "CURSOR_AGENT",
    "GEMINI_CLI",
    "OPENCODE",
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Place {
    /// Only a window that is open already.
    Nowhere,
    Browser,
    /// This terminal, if no window takes it and no browser can be launched.
    BrowserElseTerminal,
    Terminal,
    /// A new pane of the tmux that the caller runs in.
    Pane,
}

/// What the process can tell about who started it.
#[derive(Clone, Copy)]
pub struct Surroundings {
    /// It could take over a terminal, and no agent is known to be at that.
    pub has_terminal: bool,
    pub is_stdin_a_tty: bool,
    pub is_stdout_a_tty: bool,
    pub is_in_tmux: bool,
}

impl Surroundings {
    pub fn of_this_process() -> Self {
        let is_agents = AGENT_VARIABLES.into_iter().any(is_set);
        let is_dumb = std::env::var_os("TERM").is_some_and(|name| name == "dumb");
        Surroundings {
            has_terminal: io::stderr().is_terminal() && is_in_foreground() && !is_agents && !is_dumb && !is_set("CI"),
            is_stdin_a_tty: io::stdin().is_terminal(),
            is_stdout_a_tty: io::stdout().is_terminal(),
            is_in_tmux: is_set("TMUX"),
        }
    }
}

/// A flag that cannot be followed is an error. A setting that cannot gives way to the browser.
pub fn choose(opening: Option<&Opening>, flags: &OpenFlags, setting: OpenIn, around: Surroundings) -> Result<Place> {
    if flags.terminal && (flags.browser || flags.no_open) {
        return Err(Error::invalid("--terminal cannot go with --browser or --no-open"));
    }
    let can_take_terminal = around.has_terminal && !flags.no_wait;
    if flags.terminal {
        return match (can_take_terminal, around.is_in_tmux) {
            (true, _) => Ok(Place::Terminal),
            (false, true) => Ok(Place::Pane),
            (false, false) if around.has_terminal => {
                Err(Error::invalid("--terminal cannot go with --no-wait outside tmux"))
            }
            (false, false) => Err(no_terminal()),
        };
    }
    let is_pager = matches!(opening, Some(Opening::Pager { .. }));
    let has_person = can_take_terminal && (around.is_stdin_a_tty || reads_stdin(opening, flags));
    Ok(match setting {
        _ if flags.no_open => Place::Nowhere,
        _ if flags.browser => Place::Browser,
        OpenIn::Terminal if has_person => Place::Terminal,
        OpenIn::Terminal if around.is_in_tmux => Place::Pane,
        OpenIn::Auto if has_person && is_pager && around.is_stdout_a_tty => Place::Terminal,
        OpenIn::Auto if has_person && !is_pager => Place::BrowserElseTerminal,
        OpenIn::Auto | OpenIn::Browser | OpenIn::Terminal => Place::Browser,
    })
}

pub fn no_terminal() -> Error {
    Error::invalid("there is no terminal here that a person is at")
        .hint("Run `docent attach` in a terminal of your own. It takes each review that is opened without --terminal.")
}

fn reads_stdin(opening: Option<&Opening>, flags: &OpenFlags) -> bool {
    let stdin = Path::new("-");
    let reads_input = match opening {
        Some(Opening::Patch { file, .. } | Opening::Walk { file, .. }) => file == stdin,
        Some(Opening::Pager { .. }) => true,
        _ => false,
    };
    reads_input || flags.agent_context.as_deref() == Some(stdin)
}

fn is_set(name: &str) -> bool {
    std::env::var_os(name).is_some_and(|value| !value.is_empty())
}

/// A job in the background would be stopped as soon as it touched the terminal.
#[cfg(unix)]
fn is_in_foreground() -> bool {
    rustix::termios::tcgetpgrp(io::stderr()).is_ok_and(|group| group == rustix::process::getpgrp())
}

#[cfg(not(unix))]
fn is_in_foreground() -> bool {
    true
}

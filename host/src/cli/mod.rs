//! The `docent` command.

pub(crate) mod args;
mod assist;
mod check;
mod comments;
mod daemon;
mod open;
mod pager;
mod run;
mod session;
mod terminal;

use crate::api::Format;
use crate::client::Client;
use crate::output::{print, report};
use args::{Cli, Command};
use clap::{CommandFactory, Parser};
use daemon::DaemonCommand;
use docent_error::{Context, Error, LogError, Result};
use docent_system::home::Home;
use std::process::ExitCode;

const SKILL: &str = include_str!("SKILL.md");
const BAD_USAGE: u8 = 2;

/// What this process is, which decides how much it logs by default.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Daemon,
    Command,
}

/// Runs the command in this process's arguments. `start_logging` is called once they have been parsed.
pub fn main(start_logging: impl FnOnce(Role)) -> ExitCode {
    let words: Vec<String> = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into()).collect();
    // These are read without clap, since they also decide how a failure to parse is reported.
    let own_words: Vec<&str> = words.iter().map(String::as_str).take_while(|word| *word != "--").collect();
    let error_format = Format::from_json_flag(own_words.contains(&"--json"));
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(help_or_version) if !help_or_version.use_stderr() => help_or_version.exit(),
        Err(error) => {
            let has_words_after_dashes = words.len() > own_words.len() + 1;
            let error = if own_words.starts_with(&["session", "reload"]) && !has_words_after_dashes {
                Error::invalid("reload needs its command after `--`")
                    .hint("Write: docent session reload [SESSION] -- diff main...feature")
            } else {
                args::usage_error(&error)
            };
            report(&error, error_format);
            // Scripts that were written for Hunk expect 1 for every failure of these two.
            let command = own_words.iter().find(|word| !word.starts_with('-'));
            return if matches!(command, Some(&("session" | "daemon"))) { ExitCode::FAILURE } else { BAD_USAGE.into() };
        }
    };
    let is_daemon = matches!(cli.command, Some(Command::Daemon(DaemonCommand::Serve { .. })));
    start_logging(if is_daemon { Role::Daemon } else { Role::Command });
    let result = run(cli);
    if let Err(error) = &result {
        report(error, error_format);
    }
    // The user has been told, and the log adds the error's sources.
    result.or_debug("the command failed").unwrap_or(ExitCode::FAILURE)
}

fn run(cli: Cli) -> Result<ExitCode> {
    let home = Home::from_env()?;
    Client::let_daemon_restore_home(&home);
    let format = Format::from_json_flag(cli.json);
    let cwd = std::env::current_dir().and_then(dunce::canonicalize).context("the current folder");
    match cli.command {
        None | Some(Command::Open(_)) => return open::run(&home, cli.into_opening()?, &cwd?, format),
        Some(Command::Assist(command)) => return assist::run(&home, command, &cwd?, format, cli.flags.no_open),
        Some(Command::Check(mut what)) => {
            what.base = what.base.or(cli.flags.base);
            return check::run(&home, what, &cwd?, format);
        }
        Some(Command::Run { command }) => return Ok(run::run(&home, &command, &cwd?)),
        Some(Command::Attach { session }) => terminal::attach(&home, session)?,
        Some(Command::Comments { all }) => {
            let scope = if all { comments::Scope::All } else { comments::Scope::Open };
            comments::run(&home, &cwd?, scope, format)?;
        }
        Some(Command::Session(command)) => {
            // A session can be named by its id from a folder that has been deleted.
            let cwd = cwd.or_debug("going on with no folder").unwrap_or_default();
            session::run(&home, command, &cwd, format)?;
        }
        Some(Command::Daemon(command)) => daemon::run(&home, command, format)?,
        Some(Command::Mcp) => crate::mcp::serve(home, cwd?, args::parse_opening)?,
        Some(Command::Skill) => print(SKILL)?,
        Some(Command::Completions { shell }) => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "docent", &mut script);
            print(&String::from_utf8_lossy(&script))?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

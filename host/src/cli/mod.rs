//! The `docent` command.

mod args;
mod assist;
mod check;
mod daemon;
pub(crate) mod open;
mod pager;
mod pairs;
mod resolve;
mod revisions;
mod run;
pub(crate) mod session;

use crate::api::shapes;
use crate::client::Client;
use args::{Cli, Command};
use clap::{CommandFactory, Parser};
use docent_error::{Context, Error, Result};
use docent_protocol::{markdown, owed, visible_lines};
use docent_system::home::Home;
use serde_json::json;
use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

const SKILL: &str = include_str!("SKILL.md");

pub fn main() -> ExitCode {
    let words: Vec<String> = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into()).collect();
    let own = || words.iter().map(String::as_str).take_while(|word| *word != "--");
    let is_for_agents = matches!(own().find(|word| !word.starts_with('-')), Some("session" | "daemon"));
    let result = match Cli::try_parse() {
        Ok(cli) => run(cli),
        Err(error) if !error.use_stderr() => error.exit(),
        Err(error) => {
            let usage = match own().take(2).eq(["session", "reload"]) && own().count() + 1 >= words.len() {
                true => Error::invalid("reload needs its command after `--`")
                    .hint("Write: docent session reload [SESSION] -- diff main...feature"),
                false => Error::invalid(error.render().to_string().trim_start_matches("error: ").trim_end()),
            };
            report(&usage, own().any(|word| word == "--json"));
            return ExitCode::from(if is_for_agents { 1 } else { 2 });
        }
    };
    result.unwrap_or_else(|error| {
        report(&error, own().any(|word| word == "--json"));
        ExitCode::FAILURE
    })
}

fn run(cli: Cli) -> Result<ExitCode> {
    let home = Home::from_env()?;
    Client::recall(&home);
    let cwd = std::env::current_dir().and_then(dunce::canonicalize).context("the current folder");
    match cli.command {
        None | Some(Command::Open(_)) => return open::run(&home, cli, &cwd?),
        Some(Command::Assist(command)) => return assist::run(&home, command, &cwd?, cli.json, cli.flags.no_open),
        Some(Command::Check(what)) => {
            return check::run(&home, args::ChangeArgs { base: what.base.or(cli.flags.base), ..what }, &cwd?, cli.json);
        }
        Some(Command::Run { command }) => return Ok(run::run(&home, &command, &cwd?)),
        Some(Command::Comments { all }) => comments(&home, &cwd?, all, cli.json)?,
        Some(Command::Session(command)) => session::run(&home, *command, &cwd.unwrap_or_default(), cli.json)?,
        Some(Command::Daemon(command)) => daemon::run(&home, command, cli.json)?,
        Some(Command::Mcp) => crate::mcp::serve(home, cwd?)?,
        Some(Command::Skill) => print(SKILL)?,
        Some(Command::Completions { shell }) => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "docent", &mut script);
            print(&String::from_utf8_lossy(&script))?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn comments(home: &Home, cwd: &Path, all: bool, json: bool) -> Result<()> {
    let found = docent_review::open_comments(home, cwd)?;
    let mut comments = found.comments;
    for (branch, theirs) in found.elsewhere {
        let open = owed(&theirs).iter().filter(|comment| comment.is_the_persons()).count();
        if all {
            comments.extend(theirs);
        } else if open > 0 {
            say(&format!("docent: {open} more on {branch}. `docent comments --all` includes them."));
        }
    }
    let wanted = if all { comments.iter().collect() } else { owed(&comments) };
    let shaped = || wanted.iter().map(|comment| shapes::comment(&Default::default(), comment)).collect::<Vec<_>>();
    print(&if json { json!({ "comments": shaped() }).to_string() } else { markdown::render(&wanted) })
}

/// Writes the result, ending in a newline. A reader that has gone away is no error.
fn print(text: &str) -> Result<()> {
    let mut stdout = std::io::stdout().lock();
    match writeln!(stdout, "{}", text.strip_suffix('\n').unwrap_or(text)).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == std::io::ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write the output"),
    }
}

/// Says something beside the result.
fn say(text: &str) {
    let _ = writeln!(std::io::stderr(), "{}", visible_lines(text));
}

fn report(error: &Error, json: bool) {
    say(&format!("docent: {}", error.message));
    error.hint.iter().for_each(|hint| say(&format!("hint: {hint}")));
    if json {
        let _ = print(&json!({ "error": error }).to_string());
    }
}

//! The opening commands: open a session, get it before the person, and wait for them.

use super::args::{Cli, Command, OpenFlags, Opening};
use super::pager::{
    Paged, {self},
};
use super::resolve::Resolver;
use super::{print, say};
use crate::api::shapes::{compact, merge};
use crate::api::{Open, Request, Selector, Wait, wait_limit};
use crate::client::Client;
use clap::Parser;
use docent_error::{Error, ErrorKind, Result};
use docent_review::Reason;
use docent_system::config::Config;
use docent_system::home::Home;
use serde_json::{Value, json};
use std::path::Path;
use std::process::ExitCode;
use std::time::{Duration, Instant};

const UNFINISHED: u8 = 3;
const NOT_APPROVED: u8 = 4;
/// How long a wait goes on with no daemon, so that it lasts through a restart.
const DAEMON_GRACE: Duration = Duration::from_secs(10);

pub(super) fn run(home: &Home, cli: Cli, cwd: &Path) -> Result<ExitCode> {
    let json = cli.json;
    let (opening, flags, paths) = parts(cli)?;
    wait_limit(flags.timeout)?;
    let show = |resolver: Resolver, opening: Option<Opening>| {
        Config::load(home)?;
        let open = resolver.resolve(opening, &flags, paths)?;
        present(&Client::connect_or_start(home)?, Request::Open(open), cwd, flags.no_open)
    };
    let resolver = Resolver::new(home, cwd, true);
    let opened = if let Some(Opening::Pager { file, .. }) = &opening {
        let mut paged = Paged::open(file.as_deref())?;
        let is_diff = !pager::is_captured(&flags, json) && paged.read_if_diff()?;
        let shown = is_diff.then(|| show(resolver.with_paged(&paged.bytes), opening)).transpose();
        let Ok(Some(opened)) = shown.inspect_err(|error| super::report(error, false)) else {
            paged.pass_on();
            return Ok(ExitCode::SUCCESS);
        };
        opened
    } else {
        show(resolver, opening)?
    };
    let (id, url) = (opened["sessionId"].as_str().unwrap_or_default(), opened["url"].as_str().unwrap_or_default());
    opened["warnings"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(Value::as_str)
        .for_each(|warning| say(&format!("docent: warning: {warning}")));
    say(&format!("Review at {url}\nWait for the comments with: docent session wait {id}"));
    opened["hint"].as_str().into_iter().for_each(say);
    let warnings = opened["warnings"].as_array().filter(|warnings| !warnings.is_empty());
    let head = compact(json!({ "sessionId": id, "url": url, "warnings": warnings }));
    if !flags.no_wait {
        return wait(home, id, cwd, &flags, json.then_some(head));
    }
    json.then(|| print(&head.to_string())).transpose()?;
    Ok(ExitCode::SUCCESS)
}

/// Resolves an opening command that is given as words, as to `reload` and over MCP.
pub fn resolve_words(home: &Home, words: &[String], cwd: &Path, has_stdin: bool) -> Result<(Open, bool)> {
    let words = words.strip_prefix(&["docent".to_owned()]).unwrap_or(words);
    let cli = Cli::try_parse_from(["docent"].into_iter().chain(words.iter().map(String::as_str)));
    let (opening, flags, paths) = parts(
        cli.map_err(|error| Error::invalid(error.render().to_string().trim_start_matches("error: ").trim_end()))?,
    )?;
    Ok((Resolver::new(home, cwd, has_stdin).resolve(opening, &flags, paths)?, flags.no_open))
}

/// Sends a request that opens a session, and launches a browser if no window took it.
pub fn present(client: &Client, request: Request, cwd: &Path, no_open: bool) -> Result<Value> {
    let mut reply = client.call_json(request, cwd)?;
    if reply["url"].as_str().is_some_and(|url| reply["windows"] == 0 && !no_open && !crate::browser::open(url)) {
        reply["hint"] = format!(
            "No browser was launched. From another machine, first run: ssh -L {0}:localhost:{0} THIS-HOST",
            client.port
        )
        .into();
    } else if reply["windows"] == 0 && std::env::var_os("WSL_DISTRO_NAME").is_some() {
        reply["hint"] = format!("If the page asks for a code, enter {}", client.pairing_code()?).into();
    }
    Ok(reply)
}

fn parts(cli: Cli) -> Result<(Option<Opening>, OpenFlags, Vec<String>)> {
    match cli.command {
        None => Ok((None, cli.flags, cli.paths)),
        Some(Command::Open(opening)) => {
            let flags = opening.flags().or(&cli.flags);
            Ok((Some(opening), flags, Vec::new()))
        }
        Some(_) => Err(Error::invalid("that is not a command that opens a review")
            .hint("Use diff, show, stash show, patch, difftool or walk.")),
    }
}

/// `head` is set if the result is wanted as JSON, and goes into it.
fn wait(home: &Home, id: &str, cwd: &Path, flags: &OpenFlags, head: Option<Value>) -> Result<ExitCode> {
    let (timeout, started, mut answered) = (flags.timeout, Instant::now(), None);
    let request = |timeout: f64| {
        Request::Wait(Wait { session: Selector { session_id: Some(id.into()), repo: None }, timeout: Some(timeout) })
    };
    loop {
        let left = timeout.map_or(3600.0, |timeout| (timeout - started.elapsed().as_secs_f64()).max(0.0));
        let reply = Client::connect(home).and_then(|client| client.call_json(request(left), cwd));
        let result = match reply {
            Ok(mut reply) => reply["result"].take(),
            Err(error) if error.kind != ErrorKind::NoDaemon => return Err(error),
            Err(_) if left > 0.0 && answered.get_or_insert_with(Instant::now).elapsed() < DAEMON_GRACE => {
                std::thread::sleep(Duration::from_millis(100));
                if home.address().is_some() {
                    answered = None;
                }
                continue;
            }
            Err(_) => {
                say("docent: the daemon has stopped. These are the open comments in this working tree.");
                super::comments(home, cwd, false, head.is_some())?;
                return Ok(ExitCode::from(UNFINISHED));
            }
        };
        let reason = serde_json::from_value(result["reason"].clone()).unwrap_or(Reason::Stopped);
        if reason == Reason::Timeout && timeout.is_none() {
            continue;
        }
        if reason != Reason::Finished {
            say(&format!("docent: not finished: {}", reason.explain()));
        }
        // The status is what `&& git commit` goes by, and that would commit the index.
        let is_approved = result["verdict"] == "approved" && result["unapprovedIndex"] != true;
        let status = match reason {
            Reason::Finished if flags.exit_code && !is_approved => NOT_APPROVED,
            Reason::Finished => 0,
            _ => UNFINISHED,
        };
        print(&match head {
            Some(head) => merge(head, result).to_string(),
            None => Client::connect(home)?.call(request(0.0), cwd, true)?,
        })?;
        return Ok(ExitCode::from(status));
    }
}

//! The opening commands: open a session, get it before the person, and wait for them.

use super::pager::{self, Paged};
use super::{comments, terminal};
use crate::api::open::Opened;
use crate::api::select::Selector;
use crate::api::wait::{VerdictInfo, Wait, WaitResult, wait_limit};
use crate::api::{Format, wire};
use crate::caller::args::{OpenFlags, Opening, OpeningCommand};
use crate::caller::place::{self, Surroundings};
use crate::caller::{self, Presented, Resolver, Stdin};
use crate::client::{self, Client};
use crate::output::{print, report, say};
use docent_error::{ErrorKind, Result};
use docent_protocol::SessionId;
use docent_review::Reason;
use docent_system::config::Config;
use docent_system::home::Home;
use docent_terminal::Ending;
use serde::Serialize;
use std::path::Path;
use std::process::ExitCode;
use std::time::{Duration, Instant};

const UNFINISHED: u8 = 3;
const NOT_APPROVED: u8 = 4;
/// How long a wait goes on with no daemon, so that it lasts through a restart.
const DAEMON_GRACE: Duration = Duration::from_secs(10);
/// With no `--timeout`, the wait is asked for again after this long.
const ENDLESS_WAIT_SECONDS: f64 = 3600.0;

/// What an opening command prints with `--json`.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct OpeningResult<'a> {
    session_id: &'a SessionId,
    url: &'a str,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    warnings: &'a [String],
    /// Unset with `--no-wait`.
    #[serde(flatten)]
    waited: Option<&'a WaitResult>,
}

pub fn run(home: &Home, command: OpeningCommand, cwd: &Path, format: Format) -> Result<ExitCode> {
    let flags = command.flags.clone();
    if let Some(seconds) = flags.timeout {
        wait_limit(seconds)?;
    }
    let is_difftool = matches!(command.opening, Some(Opening::Difftool { .. }));
    let resolver = Resolver::new(home, cwd, Stdin::Unread);
    let (presented, needs_terminal) = if let Some(Opening::Pager { file, .. }) = &command.opening {
        let mut paged = Paged::open(file.as_deref())?;
        let mut presented = None;
        if !pager::is_captured(&flags, format) && paged.read_if_diff()? {
            match open(home, resolver.with_paged(&paged.bytes), command, cwd) {
                Ok(opened) => presented = Some(opened),
                Err(error) => report(&error, Format::Text),
            }
        }
        // Whatever went wrong, the person still gets to read what git wrote.
        let Some(presented) = presented else {
            paged.pass_on();
            return Ok(ExitCode::SUCCESS);
        };
        presented
    } else {
        open(home, resolver, command, cwd)?
    };
    announce(&presented);
    let session_id = &presented.reply.session_id;
    let mut request =
        Wait { session: Selector::by_id(session_id.clone()), timeout: flags.timeout, has_closed_window: false };
    if needs_terminal {
        let deadline = flags.timeout.map(wait_limit).transpose()?.map(|limit| Instant::now() + limit);
        let ending = terminal::show(home, docent_terminal::Options { session: Some(session_id.clone()), deadline })?;
        request.timeout = Some(0.0);
        request.has_closed_window = ending != Ending::TimedOut;
        let status = wait_and_print(home, &presented.reply, request, cwd, &flags, format);
        if is_difftool && ending == Ending::Closed {
            terminal::interrupt_job();
        }
        return status;
    }
    if !flags.no_wait {
        return wait_and_print(home, &presented.reply, request, cwd, &flags, format);
    }
    if format == Format::Json {
        print_json(&presented.reply, None)?;
    }
    Ok(ExitCode::SUCCESS)
}

fn open(home: &Home, resolver: Resolver, command: OpeningCommand, cwd: &Path) -> Result<(Presented<Opened>, bool)> {
    // A mistake in the configuration is reported here, where the person can see it.
    let setting = Config::load(home)?.open;
    let place = place::choose(command.opening.as_ref(), &command.flags, setting, Surroundings::of_this_process())?;
    caller::open_session(home, resolver.resolve(command)?, cwd, place)
}

/// This goes to stderr at once, since an agent's shell may kill the command while it waits.
fn announce(Presented { reply, hint }: &Presented<Opened>) {
    for warning in &reply.warnings {
        say(&format!("docent: warning: {warning}"));
    }
    say(&format!("Review at {}\nWait for the comments with: docent session wait {}", reply.url, reply.session_id));
    if let Some(hint) = hint {
        say(hint);
    }
}

fn print_json(Opened { session_id, url, warnings, .. }: &Opened, waited: Option<&WaitResult>) -> Result<()> {
    print(&wire::to_json(&OpeningResult { session_id, url, warnings, waited }))
}

fn wait_and_print(
    home: &Home,
    opened: &Opened,
    request: Wait,
    cwd: &Path,
    flags: &OpenFlags,
    format: Format,
) -> Result<ExitCode> {
    let Some(result) = wait(home, &request, cwd)? else {
        say("docent: the daemon has stopped. These are the open comments in this working tree.");
        comments::run(home, cwd, comments::Scope::Open, format)?;
        return Ok(ExitCode::from(UNFINISHED));
    };
    let reason = result.ending.reason;
    if reason != Reason::Finished {
        say(&format!("docent: not finished: {}", reason.explain()));
    }
    match format {
        Format::Json => print_json(opened, Some(&result))?,
        // The text has more than the JSON does, so the daemon is asked for it.
        Format::Text => print(&client::relay(home, Wait { timeout: Some(0.0), ..request }.into(), cwd, format)?)?,
    }
    // The exit status is what `&& git commit` goes by.
    let is_approved = result.ending.verdict.as_ref().is_some_and(VerdictInfo::approves_a_commit);
    Ok(match reason {
        Reason::Finished if flags.exit_code && !is_approved => ExitCode::from(NOT_APPROVED),
        Reason::Finished => ExitCode::SUCCESS,
        _ => ExitCode::from(UNFINISHED),
    })
}

/// With no timeout it waits for ever. Returns `None` if the daemon has stopped, and no other has taken its place.
fn wait(home: &Home, request: &Wait, cwd: &Path) -> Result<Option<WaitResult>> {
    let timeout = request.timeout;
    let started = Instant::now();
    let mut daemon_lost_at = None;
    loop {
        let seconds_left = match timeout {
            Some(timeout) => (timeout - started.elapsed().as_secs_f64()).max(0.0),
            None => ENDLESS_WAIT_SECONDS,
        };
        let request = Wait { timeout: Some(seconds_left), ..request.clone() };
        match Client::connect(home).and_then(|client| client.call(request, cwd)) {
            Ok(reply) if reply.result.ending.reason == Reason::Timeout && timeout.is_none() => {}
            Ok(reply) => return Ok(Some(reply.result)),
            Err(error) if error.kind == ErrorKind::NoDaemon => {
                let lost_at = daemon_lost_at.get_or_insert_with(Instant::now);
                if seconds_left <= 0.0 || lost_at.elapsed() >= DAEMON_GRACE {
                    return Ok(None);
                }
                std::thread::sleep(Duration::from_millis(100));
                if home.read_address().is_some() {
                    daemon_lost_at = None;
                }
            }
            Err(error) => return Err(error),
        }
    }
}

//! `docent check`: whether the person has approved all of a change. It reads the store itself.

use super::args::ChangeArgs;
use super::print;
use super::resolve::Resolver;
use crate::api::{Open, audit};
use docent_error::{Error, Result};
use docent_review::ledger::Ledger;
use docent_system::home::Home;
use std::path::Path;
use std::process::ExitCode;

pub fn run(home: &Home, what: ChangeArgs, cwd: &Path, json: bool) -> Result<ExitCode> {
    let open = Resolver::new(home, cwd, false).change(what)?;
    let Open::Change { subject, .. } = open else { return Err(Error::invalid("only a change can be checked")) };
    let report = Ledger::open(home)?.check(&subject.input)?;
    let reply = audit::check(&report);
    print(&if json { reply.json } else { reply.into_text() })?;
    Ok(if report.files.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

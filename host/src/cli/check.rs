//! `docent check`: whether the person has approved all of a change. It reads the store itself.

use super::args::DiffArgs;
use super::print;
use super::resolve::Resolver;
use crate::api::{Open, audit};
use crate::error::{Error, Result};
use crate::home::Home;
use crate::review::approvals_of;
use std::path::Path;
use std::process::ExitCode;

pub fn run(home: &Home, what: DiffArgs, cwd: &Path, json: bool) -> Result<ExitCode> {
    let open = Resolver::new(home, cwd, false).change(what)?;
    let Open::Change { subject, .. } = open else { return Err(Error::invalid("only a change can be checked")) };
    let (changeset, approved) = approvals_of(home, &subject.input)?;
    let (reply, is_approved) = audit::check(&changeset, &approved);
    print(&if json { reply.json } else { reply.into_text() })?;
    Ok(if is_approved { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

//! `docent check`: whether the person has approved all of a change. It reads the store itself.

use crate::api::Format;
use crate::api::audit::Approvals;
use crate::caller::args::ChangeArgs;
use crate::caller::{Resolver, Stdin};
use crate::output::print_reply;
use docent_error::Result;
use docent_review::ledger;
use docent_review::ledger::Ledger;
use docent_system::home::Home;
use std::path::Path;
use std::process::ExitCode;

pub fn run(home: &Home, what: ChangeArgs, cwd: &Path, format: Format) -> Result<ExitCode> {
    let subject = Resolver::new(home, cwd, Stdin::Unavailable).resolve_change(what)?;
    let report = ledger::check(&Ledger::open(home)?, &subject.input)?;
    print_reply(&Approvals::new(&report), format)?;
    Ok(if report.files.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

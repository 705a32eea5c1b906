use crate::{change::Input, error::*, home::Home};
use std::{path::Path, process::ExitCode};
#[derive(clap::Subcommand)]
pub enum AssistCommand {}
pub fn run(_: &Home, command: AssistCommand, _: &Path, _: bool) -> Result<ExitCode> {
    match command {}
}
pub fn pull_request(_: &Home, _: &Path, _: &str) -> Result<(String, Input)> {
    Err(Error::failed("not built"))
}

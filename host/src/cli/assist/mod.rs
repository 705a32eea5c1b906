//! The commands that use a model, a remote or the code index.

mod index;
mod message;
mod repo;
mod review;

use crate::api::Format;
use docent_assist::Cancel;
use docent_error::{LogError, Result};
use docent_system::home::Home;
use std::path::Path;
use std::process::ExitCode;

#[derive(clap::Subcommand)]
pub enum AssistCommand {
    /// Have a model review a change first. You keep or dismiss each finding
    ///
    /// With no arguments: the whole review. Otherwise what `docent diff` takes, or a command
    /// such as `show HEAD`, `pr 12` or `patch FILE`. The model is named in config.toml.
    Review(review::Options),
    /// Have a model write a commit message for what is staged
    CommitMessage(message::Options),
    /// Show the repository's status, and save tokens for private ones
    #[command(subcommand)]
    Repo(repo::Command),
    /// Find where names are defined and used
    #[command(subcommand)]
    Index(index::Command),
}

pub fn run(home: &Home, command: AssistCommand, cwd: &Path, format: Format, no_open: bool) -> Result<ExitCode> {
    match command {
        AssistCommand::Review(mut options) => {
            options.no_open |= no_open;
            return review::run(home, options, cwd, format);
        }
        AssistCommand::CommitMessage(options) => message::run(home, options, cwd, format)?,
        AssistCommand::Repo(command) => repo::run(home, command, cwd, format)?,
        AssistCommand::Index(command) => index::run(home, command, cwd, format)?,
    }
    Ok(ExitCode::SUCCESS)
}

/// The first Ctrl-C stops the model and keeps what has arrived. A second ends the program.
fn on_interrupt() -> Cancel {
    let cancel = Cancel::new();
    let own = cancel.clone();
    docent_system::thread::dedicated("Ctrl-C", move || watch_interrupts(&own).or_warn("listening for Ctrl-C"));
    cancel
}

fn watch_interrupts(cancel: &Cancel) -> std::io::Result<()> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        tokio::signal::ctrl_c().await?;
        cancel.cancel();
        tokio::signal::ctrl_c().await?;
        std::process::exit(130)
    })
}

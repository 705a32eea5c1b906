//! Reads the model's key from where the configuration says that it is.

use docent_error::{Context, Error, Result};
use docent_system::config::{CommandLine, ModelSettings};
use docent_system::process::Process;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// Time for a password manager to ask the person.
const KEY_DEADLINE: Duration = Duration::from_secs(60);
const MAX_OUTPUT_BYTES: u64 = 64 << 10;

/// Reads the key. `default_variable` is the environment variable to use if the settings name no source. A relative
/// `key_file` is looked for in `folder`, and `key_command` runs there.
pub fn read(settings: &ModelSettings, default_variable: Option<&str>, folder: &Path) -> Result<Option<String>> {
    let bytes = if let Some(file) = &settings.key_file {
        let file = resolve_path(file, folder);
        docent_system::input::read_file(&file).map_err(|error| error.about(format!("key_file {}", file.display())))?
    } else if let Some(words) = &settings.key_command {
        run_key_command(words, folder)?
    } else if let Some(name) = settings.key_env.as_deref().or(default_variable) {
        let missing = |_| {
            Error::invalid(format!("the model's key is not in {name}"))
                .hint("Set it, and for windows run `docent daemon restart`; or use key_file or key_command.")
        };
        std::env::var(name).map_err(missing)?.into()
    } else {
        return Ok(None);
    };
    match docent_system::input::decode_input(&bytes)?.trim().lines().next() {
        Some(key) => Ok(Some(key.trim().into())),
        None => Err(Error::invalid("the model's key is empty")),
    }
}

fn resolve_path(file: &Path, folder: &Path) -> PathBuf {
    if let Ok(rest) = file.strip_prefix("~")
        && let Some(home) = dirs::home_dir()
    {
        return home.join(rest);
    }
    folder.join(file)
}

fn run_key_command(words: &CommandLine, folder: &Path) -> Result<Vec<u8>> {
    let mut command = super::command::from_words(words)?;
    let process = Process::spawn_in_foreground(command.current_dir(folder)).context("cannot run key_command")?;
    let mut bytes = Vec::new();
    let (read, exit) = process
        .finish(KEY_DEADLINE, |output| output.take(MAX_OUTPUT_BYTES).read_to_end(&mut bytes))
        .context("key_command")?;
    if exit.code != Some(0) {
        return Err(Error::failed(format!("key_command failed: {}", exit.stderr)));
    }
    read.context("key_command")?;
    Ok(bytes)
}

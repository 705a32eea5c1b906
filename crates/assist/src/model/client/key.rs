//! Reads the model's key from where the configuration says that it is.

use docent_error::{Context, Error, Result};
use docent_system::config::ModelSettings;
use docent_system::process::Process;
use std::io::Read;
use std::path::Path;
use std::time::Duration;

/// Time for a password manager to ask the person.
const KEY_DEADLINE: Duration = Duration::from_secs(60);

/// `usual` names the variable to read if no source is given. A relative file is in `folder`.
pub fn read(settings: &ModelSettings, usual: Option<&str>, folder: &Path) -> Result<Option<String>> {
    let bytes = if let Some(file) = &settings.key_file {
        let in_home = file.strip_prefix("~").ok().zip(dirs::home_dir()).map(|(rest, home)| home.join(rest));
        let file = in_home.unwrap_or_else(|| folder.join(file));
        docent_system::input::read_file(&file).map_err(|error| error.about(format!("key_file {}", file.display())))?
    } else if let Some(words) = &settings.key_command {
        let mut bytes = Vec::new();
        let process = Process::spawn_in_foreground(super::command::from_words(words)?.current_dir(folder))
            .context("cannot run key_command")?;
        let read = process.finish(KEY_DEADLINE, |output| output.take(1 << 16).read_to_end(&mut bytes));
        match read.context("key_command")?.1 {
            exit if exit.code == Some(0) => bytes,
            exit => return Err(Error::failed(format!("key_command failed: {}", exit.stderr))),
        }
    } else if let Some(name) = settings.key_env.as_deref().or(usual) {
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

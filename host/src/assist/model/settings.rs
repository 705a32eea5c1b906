//! The `[model]` table of the configuration.

use crate::error::{Context, Error, Result};
use crate::process::Process;
use serde::Deserialize;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

/// Time for a password manager to ask the person.
const KEY_DEADLINE: Duration = Duration::from_secs(60);

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub provider: Option<Provider>,
    pub name: Option<String>,
    pub url: Option<String>,
    pub key_env: Option<String>,
    pub key_file: Option<PathBuf>,
    pub key_command: Option<Words>,
    pub command: Option<Words>,
    /// The prompt and the reply together.
    pub context_tokens: u32,
    pub reply_tokens: Option<u32>,
    /// For one review. It bounds what a huge change can cost.
    pub max_requests: usize,
    /// Seconds of silence.
    pub timeout: u32,
    /// Whether an OpenAI-compatible server is asked to hold its findings to a JSON schema.
    pub json_schema: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Provider {
    OpenAi,
    Anthropic,
}

/// A program and its arguments. No shell reads them.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(untagged, expecting = "expected a command in quotes, or a list of its words")]
pub enum Words {
    Line(String),
    List(Vec<String>),
}

impl Default for Settings {
    fn default() -> Self {
        Settings {
            provider: None,
            name: None,
            url: None,
            key_env: None,
            key_file: None,
            key_command: None,
            command: None,
            context_tokens: 32_000,
            reply_tokens: None,
            max_requests: 20,
            timeout: 300,
            json_schema: true,
        }
    }
}

impl Settings {
    /// How much of the context is kept for the reply. Unless the user has set a limit, a model that reasons may take more.
    pub fn reserved_tokens(&self) -> u32 {
        self.reply_tokens.unwrap_or((self.context_tokens / 4).min(8000))
    }

    pub fn check(&self) -> Result<()> {
        let keys = [self.key_env.is_some(), self.key_file.is_some(), self.key_command.is_some()];
        let keys = keys.into_iter().filter(|given| *given).count();
        let is_http = self.provider.is_some() || self.url.is_some();
        let mistakes = [
            (self.command.is_some() && (is_http || keys > 0), "`command` takes no provider, url or key"),
            (self.command.is_none() && !is_http, "give `provider`, `url` or `command`"),
            (is_http && self.name.is_none(), "give the model's `name`"),
            (keys > 1, "give only one of key_env, key_file and key_command"),
            (
                self.context_tokens.saturating_sub(self.reserved_tokens()) < 1024,
                "context_tokens must leave 1024 tokens beside reply_tokens",
            ),
            (
                self.timeout == 0 || self.max_requests == 0 || self.reserved_tokens() == 0,
                "timeout, max_requests and reply_tokens must be 1 or more",
            ),
        ];
        mistakes.into_iter().find(|(is_made, _)| *is_made).map_or(Ok(()), |(_, mistake)| Err(Error::invalid(mistake)))
    }

    /// `usual` names the variable to read if no source is given. A relative file is in `folder`.
    pub fn key(&self, usual: Option<&str>, folder: &Path) -> Result<Option<String>> {
        let bytes = if let Some(file) = &self.key_file {
            let in_home = file.strip_prefix("~").ok().zip(dirs::home_dir()).map(|(rest, home)| home.join(rest));
            let file = in_home.unwrap_or_else(|| folder.join(file));
            crate::text::read_file(&file).map_err(|error| error.about(format!("key_file {}", file.display())))?
        } else if let Some(words) = &self.key_command {
            let mut bytes = Vec::new();
            let process =
                Process::spawn_in_front(words.command()?.current_dir(folder)).context("cannot run key_command")?;
            let read = process.finish(KEY_DEADLINE, |output| output.take(1 << 16).read_to_end(&mut bytes));
            match read.context("key_command")?.1 {
                exit if exit.code == Some(0) => bytes,
                exit => return Err(Error::failed(format!("key_command failed: {}", exit.stderr))),
            }
        } else if let Some(name) = self.key_env.as_deref().or(usual) {
            let missing = |_| {
                Error::invalid(format!("the model's key is not in {name}"))
                    .hint("Set it, and for windows run `docent daemon restart`; or use key_file or key_command.")
            };
            std::env::var(name).map_err(missing)?.into()
        } else {
            return Ok(None);
        };
        match crate::text::decode_input(&bytes)?.trim().lines().next() {
            Some(key) => Ok(Some(key.trim().into())),
            None => Err(Error::invalid("the model's key is empty")),
        }
    }
}

impl Words {
    pub fn command(&self) -> Result<Command> {
        let words = match self {
            Words::Line(line) => shlex::split(line).unwrap_or_default(),
            Words::List(words) => words.clone(),
        };
        let (program, args) =
            words.split_first().ok_or_else(|| Error::invalid("the command is empty, or has an unclosed quote"))?;
        let mut command = Command::new(program);
        command.args(args);
        for name in crate::git::LOCAL_VARIABLES {
            command.env_remove(name);
        }
        Ok(command)
    }
}

//! The `[model]` table of the configuration.

use docent_error::{Error, Result};
use serde::Deserialize;
use std::path::PathBuf;

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ModelSettings {
    pub provider: Option<Provider>,
    pub name: Option<String>,
    pub url: Option<String>,
    pub key_env: Option<String>,
    pub key_file: Option<PathBuf>,
    pub key_command: Option<CommandLine>,
    pub command: Option<CommandLine>,
    /// The size of the model's context, which holds the prompt and the reply together.
    pub context_tokens: u32,
    pub reply_tokens: Option<u32>,
    /// The most requests that one review may make. It bounds what a huge change can cost.
    pub max_requests: usize,
    /// How many seconds the model may send nothing before the request fails.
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
pub enum CommandLine {
    Line(String),
    List(Vec<String>),
}

impl Default for ModelSettings {
    fn default() -> Self {
        ModelSettings {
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

impl ModelSettings {
    /// How much of the context is kept for the reply. Unless the user has set a limit, a model that reasons may take
    /// more.
    pub fn reserved_tokens(&self) -> u32 {
        self.reply_tokens.unwrap_or((self.context_tokens / 4).min(8000))
    }

    pub fn check(&self) -> Result<()> {
        let key_sources = [self.key_env.is_some(), self.key_file.is_some(), self.key_command.is_some()];
        let key_sources = key_sources.into_iter().filter(|is_given| *is_given).count();
        let is_http = self.provider.is_some() || self.url.is_some();
        if self.command.is_some() && (is_http || key_sources > 0) {
            return Err(Error::invalid("`command` takes no provider, url or key"));
        }
        if self.command.is_none() && !is_http {
            return Err(Error::invalid("give `provider`, `url` or `command`"));
        }
        if is_http && self.name.is_none() {
            return Err(Error::invalid("give the model's `name`"));
        }
        if key_sources > 1 {
            return Err(Error::invalid("give only one of key_env, key_file and key_command"));
        }
        if self.context_tokens.saturating_sub(self.reserved_tokens()) < 1024 {
            return Err(Error::invalid("context_tokens must leave 1024 tokens beside reply_tokens"));
        }
        if self.timeout == 0 || self.max_requests == 0 || self.reserved_tokens() == 0 {
            return Err(Error::invalid("timeout, max_requests and reply_tokens must be 1 or more"));
        }
        Ok(())
    }
}

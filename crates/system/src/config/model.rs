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
}

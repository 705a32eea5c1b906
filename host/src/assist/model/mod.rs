//! The model that the user configured: a prompt goes in, and text streams out.

mod command;
mod http;
mod settings;

pub use settings::Settings;

use super::Cancel;
use crate::config::Config;
use crate::error::{Context, Error, Result};
use crate::home::Home;
use serde_json::Value;
use std::time::Duration;

/// Ends a model that never stops. Token limits end an honest one long before.
const MAX_REPLY_BYTES: usize = 1 << 20;

const EXAMPLES: &str = r#"

[model]                              # a program that reads a prompt on stdin
command = "claude -p"

[model]                              # Ollama, llama.cpp or another OpenAI-compatible server
url = "http://localhost:11434/v1"
name = "MODEL"

[model]                              # the key comes from ANTHROPIC_API_KEY
provider = "anthropic"
name = "MODEL""#;

pub struct Model {
    /// The author of its findings.
    pub name: String,
    pub settings: Settings,
    way: Way,
}

enum Way {
    Http(http::Server),
    Command(command::Program),
}

pub struct Prompt {
    pub instructions: &'static str,
    pub material: String,
    /// The shape of the reply, for a server that can hold the model to one.
    pub schema: Option<Value>,
}

/// Where a reply goes as it arrives.
struct Reply<'a> {
    take: &'a mut dyn FnMut(&str) -> Result<()>,
    bytes: usize,
    /// The start of the reply, until it is known to lie past any `<think>` block.
    opening: Option<String>,
}

impl Model {
    /// Reads the configuration afresh. Nothing is sent yet.
    pub fn load(home: &Home) -> Result<Self> {
        let Some(settings) = Config::load(home)?.model else {
            return Err(Error::invalid("no model is configured, so nothing was sent")
                .hint(format!("Add one of these to {}:{EXAMPLES}", home.config.display()))
                .with("reason", "no-model"));
        };
        let load = || {
            settings.check()?;
            Ok(match &settings.command {
                Some(words) => Way::Command(command::Program::new(home, words)?),
                None => Way::Http(http::Server::new(home, &settings)?),
            })
        };
        let about =
            |error: Error| error.about(format!("{}: [model]", home.config.display())).with("reason", "no-model");
        let way = load().map_err(about)?;
        let name = match &way {
            Way::Command(program) if settings.name.is_none() => program.name.clone(),
            _ => settings.name.clone().unwrap_or_default(),
        };
        Ok(Model { name, settings, way })
    }

    /// How many bytes of material fit beside `instructions`. Numbered code takes about 2.5 to a token.
    pub fn room(&self, instructions: &str) -> usize {
        let tokens = (self.settings.context_tokens - self.settings.reply_tokens()) as usize;
        (tokens * 5 / 2).saturating_sub(instructions.len())
    }

    /// Hands the reply to `take` piece by piece. It is `Ok` only if the model said all it had to say.
    pub fn ask(
        &self,
        prompt: &Prompt,
        cancel: &Cancel,
        progress: &dyn Fn(String),
        take: &mut dyn FnMut(&str) -> Result<()>,
    ) -> Result<()> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().context("cannot start")?;
        let mut reply = Reply { take, bytes: 0, opening: Some(String::new()) };
        let asking = async {
            match &self.way {
                Way::Http(server) => server.ask(&self.settings, prompt, progress, &mut reply).await,
                Way::Command(program) => program.ask(&self.settings, prompt, &mut reply).await,
            }
        };
        let result = runtime.block_on(cancel.run_until_cancelled(asking));
        // A name look-up may still be under way.
        runtime.shutdown_background();
        result.unwrap_or_else(|| Err(Error::failed("cancelled").with("reason", "cancelled")))
    }
}

impl Reply<'_> {
    fn push(&mut self, text: &str) -> Result<()> {
        self.bytes += text.len();
        if self.bytes > MAX_REPLY_BYTES {
            return Err(Error::failed("the model's reply passed the limit of 1 MiB"));
        }
        let Some(mut opening) = self.opening.take() else { return (self.take)(text) };
        opening.push_str(text);
        let start = opening.trim_start();
        match start.strip_prefix("<think>").map(|thought| thought.split_once("</think>")) {
            Some(Some((_, rest))) => return (self.take)(rest),
            None if !"<think>".starts_with(start) => return (self.take)(start),
            _ => self.opening = Some(opening),
        }
        Ok(())
    }
}

/// Waits for the model's next sign of life.
async fn in_time<T>(settings: &Settings, next: impl Future<Output = T>) -> Result<T> {
    tokio::time::timeout(Duration::from_secs(settings.timeout.into()), next).await.map_err(|_| {
        Error::failed(format!("the model timed out: it sent nothing for {} s", settings.timeout))
            .hint("If it is only slow, raise `timeout` under [model].")
    })
}

//! The model that the user configured: a prompt goes in, and text streams out.

mod command;
mod http;
mod key;
mod reply;
mod usage;

pub use reply::Piece;

use crate::Cancel;
use docent_error::{Context, Error, Result};
use docent_protocol::{AssistProgress, SMALL_CONTEXT_ADVICE, describe_dropped_prompt};
use docent_system::config::{Config, ModelSettings};
use docent_system::home::Home;
use reply::Reply;
use serde_json::Value;
use std::cell::Cell;
use std::time::Duration;

/// With less room than this, a part would hold next to nothing of the change.
const SMALLEST_PROMPT_TOKENS: usize = 1024;

const EXAMPLES: &str = r#"

[model]                              # a program that reads a prompt on stdin
command = "claude -p"

[model]                              # Ollama, llama.cpp or another OpenAI-compatible server
url = "http://localhost:11434/v1"
name = "MODEL"
context_tokens = 4096                # Ollama's default. Raise both, with OLLAMA_CONTEXT_LENGTH

[model]                              # the key comes from ANTHROPIC_API_KEY
provider = "anthropic"
name = "MODEL""#;

pub struct Model {
    /// The name that is shown as the author of its findings.
    pub name: String,
    pub settings: ModelSettings,
    backend: Backend,
    /// How many tokens a prompt may take. This is lowered if the server turns out to read fewer.
    prompt_tokens: Cell<usize>,
}

enum Backend {
    Http(http::Server),
    Command(command::Program),
}

pub struct Prompt {
    pub instructions: &'static str,
    pub material: String,
    /// The shape of the reply, for a server that can hold the model to one.
    pub schema: Option<Value>,
}

#[derive(PartialEq)]
pub enum Ending {
    /// The model read all of the prompt, and said all that it had to say.
    Complete,
    /// The server dropped a part of the prompt. [`Model::room`] is now smaller, so ask again.
    PromptTooLong,
}

impl Model {
    /// Reads the configuration afresh. Nothing is sent yet.
    pub fn load(home: &Home) -> Result<Self> {
        let Some(settings) = Config::load(home)?.model else {
            return Err(Error::invalid("no model is configured, so nothing was sent")
                .hint(format!("Add one of these to {}:{EXAMPLES}", home.config.display()))
                .with("reason", "no-model"));
        };
        let backend = Backend::new(home, &settings)
            .map_err(|error| error.about(format!("{}: [model]", home.config.display())).with("reason", "no-model"))?;
        let name = match &backend {
            Backend::Command(program) if settings.name.is_none() => program.name.clone(),
            _ => settings.name.clone().unwrap_or_default(),
        };
        let prompt_tokens = Cell::new((settings.context_tokens - settings.reserved_tokens()) as usize);
        Ok(Model { name, settings, backend, prompt_tokens })
    }

    /// How many bytes of material fit beside `instructions`. Code with line numbers has about 2.5 bytes to a token.
    pub fn material_budget(&self, instructions: &str) -> usize {
        (self.prompt_tokens.get() * 5 / 2).saturating_sub(instructions.len())
    }

    /// Sends the prompt, and calls `on_piece` with each piece of the reply as it arrives.
    pub fn ask(
        &self,
        prompt: &Prompt,
        cancel: &Cancel,
        progress: &dyn Fn(AssistProgress),
        on_piece: &mut dyn FnMut(Piece) -> Result<()>,
    ) -> Result<Ending> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().context("cannot start")?;
        let mut reply = Reply::new(&prompt.material, on_piece);
        let asking = async {
            match &self.backend {
                Backend::Http(server) => server.ask(&self.settings, prompt, progress, &mut reply).await,
                Backend::Command(program) => program.ask(&self.settings, prompt, &mut reply).await.map(|()| None),
            }
        };
        let result = runtime.block_on(cancel.run_until_cancelled(asking));
        // Dropping the runtime would wait for a DNS look-up that is still under way.
        runtime.shutdown_background();
        let Some(result) = result else { return Err(Error::failed("cancelled").with("reason", "cancelled")) };
        match result? {
            None => {
                reply.finish()?;
                Ok(Ending::Complete)
            }
            Some(kept_tokens) => {
                self.reduce_prompt_size(kept_tokens, progress)?;
                reply.restart()?;
                Ok(Ending::PromptTooLong)
            }
        }
    }

    /// Limits later prompts to three quarters of what the server kept, which leaves the rest for the reply.
    fn reduce_prompt_size(&self, kept_tokens: usize, progress: &dyn Fn(AssistProgress)) -> Result<()> {
        let tokens = kept_tokens.min(self.prompt_tokens.get()) * 3 / 4;
        if tokens < SMALLEST_PROMPT_TOKENS {
            return Err(Error::failed(describe_dropped_prompt(kept_tokens)).hint(SMALL_CONTEXT_ADVICE));
        }
        progress(AssistProgress::AskingWithLess { kept_tokens });
        self.prompt_tokens.set(tokens);
        Ok(())
    }
}

impl Backend {
    fn new(home: &Home, settings: &ModelSettings) -> Result<Self> {
        settings.check()?;
        Ok(match &settings.command {
            Some(words) => Backend::Command(command::Program::new(home, words)?),
            None => Backend::Http(http::Server::new(home, settings)?),
        })
    }
}

/// Waits for `next`, and fails if the model sends nothing for longer than its timeout.
async fn in_time<T>(settings: &ModelSettings, next: impl Future<Output = T>) -> Result<T> {
    tokio::time::timeout(Duration::from_secs(settings.timeout.into()), next).await.map_err(|_| {
        Error::failed(format!("the model timed out: it sent nothing for {} s", settings.timeout))
            .hint("If it is only slow, raise `timeout` under [model].")
    })
}

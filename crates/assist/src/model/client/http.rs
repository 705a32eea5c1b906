//! A model behind Anthropic's API or an OpenAI-compatible one.

use super::{Prompt, Reply, in_time, key, usage};
use crate::clipped;
use docent_error::{Context, Error, Result};
use docent_git::is_private;
use docent_protocol::AssistProgress;
use docent_system::config::{ModelSettings, Provider};
use docent_system::home::Home;
use futures_util::StreamExt;
use genai::adapter::AdapterKind;
use genai::chat::{ChatOptions, ChatRequest, ChatStreamEvent, JsonSpec, StopReason};
use genai::resolver::{AuthData, Endpoint};
use genai::{ModelIden, ServiceTarget};
use serde_json::{Value, json};
use std::cell::Cell;
use std::time::{Duration, SystemTime};
use url::Url;

const RETRIES: u32 = 3;
/// A longer wait is reported, and left to the person.
const LONGEST_WAIT: Duration = Duration::from_secs(60);
/// Anthropic's API needs a limit. This leaves room for reasoning, and every current model of theirs allows it.
const LONG_REPLY_TOKENS: u32 = 32_000;
/// What servers call a normal end, beyond the names that the library knows.
const OTHER_NORMAL_ENDS: [&str; 4] = ["", "eos", "eos_token", "normal"];

pub struct Server {
    adapter: AdapterKind,
    url: Url,
    key: Option<String>,
    dialect: Cell<Dialect>,
}

/// Where servers differ. Neither the address nor the model's name tells, so each is learnt from a refusal that names it.
#[derive(Clone, Copy, Default, PartialEq)]
struct Dialect {
    /// As a reasoning model does, whatever an Azure deployment calls it.
    needs_max_completion_tokens: bool,
    refuses_stream_options: bool,
    refuses_long_replies: bool,
}

impl Server {
    pub fn new(home: &Home, settings: &ModelSettings) -> Result<Self> {
        let (adapter, usual_url, usual_key) = match settings.provider {
            Some(Provider::Anthropic) => (AdapterKind::Anthropic, "https://api.anthropic.com/v1", "ANTHROPIC_API_KEY"),
            _ => (AdapterKind::OpenAI, "https://api.openai.com/v1", "OPENAI_API_KEY"),
        };
        let given = settings.url.as_deref().unwrap_or(usual_url).trim_end_matches('/');
        let mut url = Url::parse(given)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https") && url.password().is_none())
            .ok_or_else(|| Error::invalid("`url` must start with http:// or https://, and hold no password"))?;
        url.set_path(&base_path(url.path(), adapter));
        // A provider's own key is never offered to another server unasked.
        let key = key::read(
            settings,
            (url.as_str().trim_end_matches('/') == usual_url).then_some(usual_key),
            home.config.parent().unwrap_or(&home.data),
        )?;
        if key.is_some() && !is_private(&url) {
            return Err(Error::invalid("a key is only sent over https, or to this machine"));
        }
        Ok(Server { adapter, url, key, dialect: Cell::default() })
    }

    /// If the server dropped a part of the prompt, returns how many tokens it kept.
    pub(super) async fn ask(
        &self,
        settings: &ModelSettings,
        prompt: &Prompt,
        progress: &dyn Fn(AssistProgress),
        reply: &mut Reply<'_>,
    ) -> Result<Option<usize>> {
        // A redirect could take the code and the key elsewhere, and a proxy could read plain HTTP.
        let web = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
        let web = web.tls_backend_preconfigured(tls_config().context("cannot start HTTP")?);
        let web = if self.url.scheme() == "http" { web.no_proxy() } else { web };
        let client = genai::Client::builder().with_reqwest(web.build().context("cannot start HTTP")?);
        let client = client.build().context("cannot start HTTP")?;
        let mut tries = 0;
        loop {
            let error = match self.attempt(&client, settings, prompt, reply).await? {
                Ok(kept_tokens) => return Ok(kept_tokens),
                Err(error) => error,
            };
            let error = innermost(&error);
            if self.learn_from(error, settings) {
                continue;
            }
            let wait = retry_after(error).unwrap_or(Duration::from_secs(1 << tries));
            if !is_transient(error) || tries == RETRIES || wait > LONGEST_WAIT {
                return Err(self.explain(error, reply.has_begun()));
            }
            progress(AssistProgress::Retrying { error: self.explain(error, false).message, seconds: wait.as_secs() });
            reply.restart()?;
            tokio::time::sleep(wait).await;
            tries += 1;
        }
    }

    /// The inner error is the library's, and may be worth another try.
    async fn attempt(
        &self,
        client: &genai::Client,
        settings: &ModelSettings,
        prompt: &Prompt,
        reply: &mut Reply<'_>,
    ) -> Result<genai::Result<Option<usize>>> {
        // The library takes the end of `mistral-medium` for a level of effort, and cuts it off. The
        // underscore stops that, and the body's own `model` is then put right.
        let name = settings.name.clone().unwrap_or_default();
        let target = ServiceTarget {
            endpoint: Endpoint::from_owned(self.url.to_string()),
            // The library needs a key, and a server that has none ignores it.
            auth: AuthData::Key(self.key.clone().unwrap_or("none".into())),
            model: ModelIden::new(self.adapter, format!("{name}_")),
        };
        let dialect = self.dialect.get();
        let limit = self.reply_limit(settings);
        let mut options = ChatOptions::default();
        let mut body = json!({ "model": name });
        match limit {
            Some(limit) if dialect.needs_max_completion_tokens => body["max_completion_tokens"] = limit.into(),
            Some(limit) => options = options.with_max_tokens(limit),
            None => {}
        }
        options = options.with_extra_body(body).with_capture_usage(!dialect.refuses_stream_options);
        if let Some(schema) =
            prompt.schema.clone().filter(|_| settings.json_schema && self.adapter == AdapterKind::OpenAI)
        {
            options = options.with_response_format(JsonSpec::new("reply", schema));
        }
        let request = ChatRequest::from_user(prompt.material.as_str()).with_system(prompt.instructions);
        let mut stream = match in_time(settings, client.exec_chat_stream(target, request, Some(&options))).await? {
            Ok(response) => response.stream,
            Err(error) => return Ok(Err(error)),
        };
        loop {
            match in_time(settings, stream.next()).await? {
                Some(Ok(ChatStreamEvent::Chunk(chunk))) => reply.push(&chunk.content)?,
                Some(Ok(ChatStreamEvent::End(end))) => {
                    let counted = end.captured_usage.and_then(|usage| usize::try_from(usage.prompt_tokens?).ok());
                    let whole = format!("{}\n{}", prompt.instructions, prompt.material);
                    return match counted.filter(|counted| usage::is_truncated(&whole, *counted)) {
                        Some(kept_tokens) => Ok(Ok(Some(kept_tokens))),
                        None => check_ending(end.captured_stop_reason, limit).map(|()| Ok(None)),
                    };
                }
                Some(Ok(_)) => {}
                Some(Err(error)) => return Ok(Err(error)),
                None => return Err(Error::failed("the model's reply broke off before its end")),
            }
        }
    }

    /// With none, an OpenAI-compatible server goes by the model's own limit.
    fn reply_limit(&self, settings: &ModelSettings) -> Option<u32> {
        let usual =
            if self.dialect.get().refuses_long_replies { settings.reserved_tokens() } else { LONG_REPLY_TOKENS };
        settings.reply_tokens.or((self.adapter == AdapterKind::Anthropic).then_some(usual))
    }

    /// Learns the server's dialect from a refusal. Returns whether the request would now be different.
    fn learn_from(&self, error: &genai::Error, settings: &ModelSettings) -> bool {
        let genai::Error::HttpError { status, body, .. } = error else { return false };
        let known = self.dialect.get();
        let is_openai = self.adapter == AdapterKind::OpenAI;
        let names = |field: &str| matches!(status.as_u16(), 400 | 422) && body.contains(field);
        let is_set = settings.reply_tokens.is_some();
        self.dialect.set(Dialect {
            needs_max_completion_tokens: known.needs_max_completion_tokens
                || (is_openai && is_set && names("max_completion_tokens")),
            refuses_stream_options: known.refuses_stream_options || (is_openai && names("stream_options")),
            refuses_long_replies: known.refuses_long_replies || (!is_openai && !is_set && names("max_tokens")),
        });
        self.dialect.get() != known
    }

    fn explain(&self, error: &genai::Error, has_begun: bool) -> Error {
        let (what, cause) = match error {
            genai::Error::HttpError { status, body, .. } => (
                format!("the model's server answered {}", status.as_u16()),
                serde_json::from_str(body).map_or_else(|_| body.trim().into(), |body| complaint(&body)),
            ),
            genai::Error::ChatResponse { body, .. } => ("the model's reply broke off".into(), complaint(body)),
            _ if has_begun => ("the model's reply broke off".into(), root_cause(error)),
            _ => (format!("no reply from the model at {}", self.url), root_cause(error)),
        };
        // A server may repeat a key that it refuses.
        let cause = match &self.key {
            Some(key) => cause.replace(key, "[key]"),
            None => cause,
        };
        let failure = Error::failed(format!("{what}: {}", clipped(&cause, 500)));
        match (error.status().map(|status| status.as_u16()), retry_after(error)) {
            (_, Some(wait)) => failure.hint(format!("It asks for a wait of {} s.", wait.as_secs())),
            (Some(401 | 403), _) => failure.hint("Check key_env, key_file or key_command under [model]."),
            (Some(404), _) => failure.hint("Check `url` and `name` under [model]."),
            (Some(400 | 413), _) => failure.hint("Check `name`, `context_tokens` and `json_schema` under [model]."),
            _ => failure,
        }
    }
}

/// Trusts the system's certificates. The provider is named here and not installed for the process, which may be an app's.
#[allow(deprecated, reason = "ring has no post-quantum key exchange, but aws-lc, which does, is a long build in C")]
fn tls_config() -> std::result::Result<rustls::ClientConfig, rustls::Error> {
    use rustls_platform_verifier::BuilderVerifierExt;
    let builder = rustls::ClientConfig::builder_with_provider(rustls::crypto::ring::default_provider().into());
    let mut config = builder.with_safe_default_protocol_versions()?.with_platform_verifier()?.with_no_client_auth();
    config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
    Ok(config)
}

/// Anthropic's own libraries add `/v1` to a base, so its compatible services give theirs without. People also paste the whole address.
fn base_path(path: &str, adapter: AdapterKind) -> String {
    let path = path.trim_end_matches('/');
    let base = path.strip_suffix("/chat/completions").or(path.strip_suffix("/messages"));
    let needs_version =
        path.is_empty() || (adapter == AdapterKind::Anthropic && base.is_none() && !path.ends_with("/v1"));
    format!("{}{}/", base.unwrap_or(path), if needs_version { "/v1" } else { "" })
}

/// A stream that reaches its end mark with no reason given has ended normally.
fn check_ending(reason: Option<StopReason>, limit: Option<u32>) -> Result<()> {
    match (reason, limit) {
        (None | Some(StopReason::Completed(_) | StopReason::StopSequence(_)), _) => Ok(()),
        (Some(StopReason::Other(why)), _) if OTHER_NORMAL_ENDS.contains(&why.as_str()) => Ok(()),
        (Some(StopReason::MaxTokens(_)), limit) => {
            let limit = limit.map_or("the server".into(), |limit| format!("{limit} tokens"));
            Err(Error::failed(format!("the model's reply was cut at the limit of {limit}"))
                .hint("Raise `reply_tokens` under [model], or the server's context."))
        }
        (Some(StopReason::ContentFilter(why)), _) => {
            Err(Error::failed(format!("the model declined to answer ({why})")))
        }
        (Some(StopReason::Other(why) | StopReason::ToolCall(why)), _) => {
            Err(Error::failed(format!("the model's reply was cut short ({})", clipped(&why, 100))))
        }
    }
}

/// Whether a fault may be gone in a moment. OpenAI answers 429 for an empty account too, and 529 is Anthropic's "overloaded".
fn is_transient(error: &genai::Error) -> bool {
    match error {
        genai::Error::HttpError { status, body, .. } => {
            matches!(status.as_u16(), 429 | 500 | 502..=504 | 529) && !body.contains("insufficient_quota")
        }
        genai::Error::ChatResponse { body, .. } => {
            let kind = body["error"]["type"].as_str().or(body["type"].as_str());
            matches!(kind, Some("overloaded_error" | "api_error" | "rate_limit_error" | "server_error"))
        }
        _ => false,
    }
}

/// A stream wraps the HTTP error that kept it from starting.
fn innermost(error: &genai::Error) -> &genai::Error {
    match error {
        genai::Error::WebStream { error: inner, .. } => inner.downcast_ref().unwrap_or(error),
        _ => error,
    }
}

fn root_cause(error: &genai::Error) -> String {
    let first: &dyn std::error::Error =
        if let genai::Error::WebStream { error, .. } = error { &**error } else { error };
    std::iter::successors(Some(first), |error| error.source()).last().unwrap_or(first).to_string()
}

fn complaint(body: &Value) -> String {
    let said = [&body["error"]["message"], &body["message"], &body["error"]].into_iter().find_map(Value::as_str);
    said.map_or_else(|| body.to_string(), String::from)
}

/// `Retry-After` is seconds or a date.
fn retry_after(error: &genai::Error) -> Option<Duration> {
    let value = error.headers()?.get("retry-after")?.to_str().ok()?;
    match value.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => Some(httpdate::parse_http_date(value).ok()?.duration_since(SystemTime::now()).unwrap_or_default()),
    }
}

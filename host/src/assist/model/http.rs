//! A model behind Anthropic's API or an OpenAI-compatible one.

use super::settings::Provider;
use super::{Prompt, Reply, Settings, in_time};
use crate::assist::clipped;
use crate::error::{Context, Error, Result};
use crate::git::is_private;
use crate::home::Home;
use futures_util::StreamExt;
use genai::adapter::AdapterKind;
use genai::chat::{ChatOptions, ChatRequest, ChatStreamEvent, JsonSpec, StopReason};
use genai::resolver::{AuthData, Endpoint};
use genai::{ModelIden, ServiceTarget};
use serde_json::{Value, json};
use std::time::{Duration, SystemTime};
use url::Url;

const RETRIES: u32 = 3;
/// A longer wait is reported, and left to the person.
const LONGEST_WAIT: Duration = Duration::from_secs(60);

pub struct Server {
    adapter: AdapterKind,
    url: Url,
    key: Option<String>,
}

impl Server {
    pub fn new(home: &Home, settings: &Settings) -> Result<Self> {
        let (adapter, usual_url, usual_key) = match settings.provider {
            Some(Provider::Anthropic) => (AdapterKind::Anthropic, "https://api.anthropic.com/v1", "ANTHROPIC_API_KEY"),
            _ => (AdapterKind::OpenAI, "https://api.openai.com/v1", "OPENAI_API_KEY"),
        };
        let given = settings.url.as_deref().unwrap_or(usual_url).trim_end_matches('/');
        let mut url = Url::parse(given)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https") && url.password().is_none())
            .ok_or_else(|| Error::invalid("`url` must start with http:// or https://, and hold no password"))?;
        url.set_path(&match url.path() {
            "/" => "/v1/".into(),
            path => format!("{path}/"),
        });
        // A provider's own key is never offered to another server unasked.
        let key =
            settings.key((given == usual_url).then_some(usual_key), home.config.parent().unwrap_or(&home.data))?;
        if key.is_some() && !is_private(&url) {
            return Err(Error::invalid("a key is only sent over https, or to this machine"));
        }
        Ok(Server { adapter, url, key })
    }

    pub(super) async fn ask(
        &self,
        settings: &Settings,
        prompt: &Prompt,
        progress: &dyn Fn(String),
        reply: &mut Reply<'_>,
    ) -> Result<()> {
        // A redirect could take the code and the key elsewhere, and a proxy could read plain HTTP.
        let web = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
        let web = if self.url.scheme() == "http" { web.no_proxy() } else { web };
        let client = genai::Client::builder().with_reqwest(web.build().context("cannot start HTTP")?);
        let client = client.build().context("cannot start HTTP")?;
        let mut tries = 0;
        loop {
            let Err(error) = self.attempt(&client, settings, prompt, reply).await? else { return Ok(()) };
            let error = innermost(&error);
            // 529 is Anthropic's "overloaded".
            let is_passing =
                error.status().is_some_and(|status| matches!(status.as_u16(), 429 | 500 | 502..=504 | 529));
            let wait = retry_after(error).unwrap_or(Duration::from_secs(1 << tries));
            if !is_passing || tries == RETRIES || wait > LONGEST_WAIT {
                return Err(self.explain(error, reply.bytes > 0));
            }
            progress(format!("{}; trying again in {} s", self.explain(error, false).message, wait.as_secs()));
            tokio::time::sleep(wait).await;
            tries += 1;
        }
    }

    /// The inner error is the library's, and may be worth another try.
    async fn attempt(
        &self,
        client: &genai::Client,
        settings: &Settings,
        prompt: &Prompt,
        reply: &mut Reply<'_>,
    ) -> Result<genai::Result<()>> {
        // The library takes the end of `mistral-medium` for a level of effort, and cuts it off. The
        // underscore stops that, and the body's own `model` is then put right.
        let name = settings.name.clone().unwrap_or_default();
        let target = ServiceTarget {
            endpoint: Endpoint::from_owned(self.url.to_string()),
            // The library needs a key, and a server that has none ignores it.
            auth: AuthData::Key(self.key.clone().unwrap_or("none".into())),
            model: ModelIden::new(self.adapter, format!("{name}_")),
        };
        let mut options =
            ChatOptions::default().with_max_tokens(settings.reply_tokens()).with_extra_body(json!({ "model": name }));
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
                Some(Ok(ChatStreamEvent::End(end))) => return ending(end.captured_stop_reason, settings).map(Ok),
                Some(Ok(_)) => {}
                Some(Err(error)) => return Ok(Err(error)),
                None => return Err(Error::failed("the model's reply broke off before its end")),
            }
        }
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
        let cause = self.key.iter().fold(cause, |cause, key| cause.replace(key, "[key]"));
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

fn ending(reason: Option<StopReason>, settings: &Settings) -> Result<()> {
    match reason {
        Some(StopReason::MaxTokens(_)) => {
            Err(Error::failed(format!("the model's reply was cut at the limit of {} tokens", settings.reply_tokens()))
                .hint("Raise `reply_tokens` under [model]."))
        }
        Some(StopReason::ContentFilter(why)) => Err(Error::failed(format!("the model declined to answer ({why})"))),
        _ => Ok(()),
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

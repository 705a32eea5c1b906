//! Talks to the daemon.

mod launch;

pub use launch::{announce_port, log_failure_to_start};

use crate::api::table::AnyRequest;
use crate::api::wait::wait_limit;
use crate::api::wire::{self, AttachedSession, Call, DaemonStatus, HttpFailure, MAX_REQUEST_BYTES, VERSION_HEADER};
use crate::api::{Format, Request};
use docent_assist::model::review::{Novelty, PostedFinding};
use docent_error::{Context, Error, ErrorKind, LogError, Result};
use docent_protocol::Build;
use docent_system::home::Home;
use reqwest::Method;
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::path::Path;
use std::thread;
use std::time::Duration;

/// For a request that may have to wait for git.
const LONG_TIMEOUT: Duration = Duration::from_secs(150);
/// For a request that waits for nothing, and for the daemon to start or stop.
const SHORT_TIMEOUT: Duration = Duration::from_secs(10);

/// Its methods block until the daemon has answered.
pub struct Client {
    pub port: u16,
    pub token: String,
}

#[derive(Serialize)]
struct AttachedSessions {
    count: usize,
    sessions: Vec<AttachedSession>,
}

/// Sends a request whose reply is only passed on, and returns that as the daemon wrote it. It never starts a daemon.
pub fn relay(home: &Home, request: AnyRequest, cwd: &Path, format: Format) -> Result<String> {
    match Client::connect(home) {
        Ok(client) => client.call_rendered(request, cwd, format),
        Err(error) if error.kind == ErrorKind::NoDaemon => request.reply_without_daemon(format).ok_or(error),
        Err(error) => Err(error),
    }
}

impl Client {
    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    pub fn call<R: Request + Into<AnyRequest>>(&self, request: R, cwd: &Path) -> Result<R::Reply> {
        parse_reply(&self.call_rendered(request.into(), cwd, Format::Json)?)
    }

    /// Returns the reply as the daemon wrote it.
    pub fn call_rendered(&self, request: AnyRequest, cwd: &Path, format: Format) -> Result<String> {
        let timeout = LONG_TIMEOUT + wait_limit(request.wait_seconds())?;
        let call = Call { request, cwd: cwd.into(), text: format == Format::Text };
        let body = serde_json::to_vec(&call).map_err(Error::invalid)?;
        if body.len() as u64 > MAX_REQUEST_BYTES {
            return Err(Error::new(ErrorKind::TooLarge, "a request may be at most 16 MiB"));
        }
        self.send(Method::POST, "api", body, timeout)
    }

    /// Has the daemon keep some bytes, and returns the hash to name them by.
    pub fn upload(&self, bytes: &[u8]) -> Result<String> {
        self.send(Method::POST, "api/content", bytes.to_vec(), LONG_TIMEOUT)
    }

    pub fn post_finding(&self, finding: &PostedFinding) -> Result<Novelty> {
        parse_reply(&self.send(Method::POST, "api/finding", wire::to_json(finding).into(), LONG_TIMEOUT)?)
    }

    pub fn status(&self) -> Result<DaemonStatus> {
        parse_reply(&self.send(Method::GET, "daemon", Vec::new(), SHORT_TIMEOUT)?)
    }

    /// A code that lets one page in, once.
    pub fn pairing_code(&self) -> Result<String> {
        self.send(Method::POST, "api/pairing-code", Vec::new(), SHORT_TIMEOUT)
    }

    /// An app's viewer was built with the app, and may not understand another build's daemon.
    pub fn check_build(&self) -> Result<()> {
        let status = self.status()?;
        if status.daemon.build.daemon_version == Build::current().daemon_version {
            return Ok(());
        }
        Err(build_mismatch(Some(status)))
    }

    fn send(&self, method: Method, path: &str, body: Vec<u8>, timeout: Duration) -> Result<String> {
        if tokio::runtime::Handle::try_current().is_err() {
            return self.send_on_this_thread(method, path, body, timeout);
        }
        // reqwest's blocking client refuses to run inside a runtime. A model's findings are posted from
        // inside one, and an app may start its `Host` there.
        let sent = thread::scope(|scope| scope.spawn(|| self.send_on_this_thread(method, path, body, timeout)).join());
        sent.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }

    fn send_on_this_thread(&self, method: Method, path: &str, body: Vec<u8>, timeout: Duration) -> Result<String> {
        let no_answer = |error: reqwest::Error| {
            let cause = root_cause(&error);
            no_daemon(&format!("the daemon on port {} did not answer: {cause}", self.port))
        };
        let http = loopback_http()?;
        let request = http
            .request(method, format!("{}/{path}", self.url()))
            .bearer_auth(&self.token)
            .header(VERSION_HEADER, Build::current().daemon_version)
            .timeout(timeout)
            .body(body);
        let response = http.execute(request.build().context("the token")?).map_err(no_answer)?;
        let status = response.status();
        let reply = response.text().map_err(no_answer)?;
        if status.is_success() {
            return Ok(reply);
        }
        let failure: HttpFailure = serde_json::from_str(&reply).context(format!("the daemon answered {status}"))?;
        if failure.details.kind == ErrorKind::DaemonBuildMismatch {
            return Err(build_mismatch(self.status().or_debug("asking which build the daemon is")));
        }
        Err(failure.details)
    }
}

/// Every command makes one of these before the person sees anything, so it reads neither the system's
/// certificates nor its proxy settings. The daemon speaks plain HTTP, and no proxy may see the token.
#[allow(deprecated, reason = "ring has no post-quantum key exchange, and this client never starts TLS")]
fn loopback_http() -> Result<reqwest::blocking::Client> {
    let trusts_nobody = rustls::ClientConfig::builder_with_provider(rustls::crypto::ring::default_provider().into())
        .with_safe_default_protocol_versions()
        .context("cannot start HTTP")?
        .with_root_certificates(rustls::RootCertStore::empty())
        .with_no_client_auth();
    reqwest::blocking::Client::builder()
        .tls_backend_preconfigured(trusts_nobody)
        .no_proxy()
        .redirect(reqwest::redirect::Policy::none())
        .build()
        .context("cannot start HTTP")
}

/// reqwest's own message only says that sending failed.
fn root_cause(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}

fn parse_reply<T: DeserializeOwned>(reply: &str) -> Result<T> {
    serde_json::from_str(reply).context("the daemon's reply")
}

fn no_daemon(message: &str) -> Error {
    Error::new(ErrorKind::NoDaemon, message)
        .hint("Open a review with `docent --no-wait`. If one is open, a sandbox may be blocking loopback.")
}

/// `status` is unset if the daemon would not say which build it is.
fn build_mismatch(status: Option<DaemonStatus>) -> Error {
    let cli = Build::current();
    let (daemon, sessions) = match status {
        Some(status) => (Some(status.daemon.build), status.attached_sessions),
        None => (None, Vec::new()),
    };
    let (action, hint) = match &daemon {
        Some(daemon) if daemon.daemon_version > cli.daemon_version => {
            ("use-newer-docent", "Use the newer docent, which started the daemon.")
        }
        _ => ("restart-daemon", "Run `docent daemon restart`. It loses nothing."),
    };
    let daemons_name = daemon.as_ref().map_or("another build".into(), describe_build);
    let message = format!("this is docent {}, and the daemon is {daemons_name}", describe_build(&cli));
    Error::new(ErrorKind::DaemonBuildMismatch, message)
        .hint(hint)
        .with("daemon", wire::to_value(&daemon))
        .with("cli", wire::to_value(&cli))
        .with("attachedSessions", wire::to_value(&AttachedSessions { count: sessions.len(), sessions }))
        .with("recommendedAction", action)
}

pub fn describe_build(build: &Build) -> String {
    format!("{} (daemon version {})", build.app_version, build.daemon_version)
}

//! HTTP: which path does what, and how replies and errors are written.

use super::guard::{self, Caller, Peer};
use super::{Server, blocking, git_review, page, socket};
use crate::api::walk::{Walk, WalkResult};
use crate::api::wire::{
    AttachedSession, Call, DaemonProcess, DaemonStatus, HttpFailure, MAX_REQUEST_BYTES, VERSION_HEADER,
};
use crate::api::{Api, Format, Outcome, Request};
use docent_assist::model::review::receive_finding;
use docent_diff::patch::MAX_PATCH_BYTES;
use docent_error::{Error, ErrorKind, LogError, Result};
use docent_protocol::{Build, SUBPROTOCOL};
use docent_review::{Reason, WaitState};
use docent_system::input::parse_json;
use futures_util::{Stream, StreamExt};
use serde::Serialize;
use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;
use warp::http::{HeaderMap, Method, StatusCode};
use warp::reply::Response;
use warp::{Buf, Filter, Rejection, Reply as _};

const MAX_CODE_BYTES: u64 = 100;

/// The reply to `GET /status`, in the walk protocol's own names.
#[derive(Serialize)]
struct WalkProtocolStatus {
    ws_port: u16,
    http_port: u16,
    clients: usize,
}

#[derive(Serialize)]
struct Stopping {
    ok: bool,
}

/// Carries the guard's error through warp's filters.
#[derive(Debug)]
struct Refused(Error);

impl warp::reject::Reject for Refused {}

pub fn all(server: Arc<Server>) -> impl Filter<Extract = (Response,), Error = std::convert::Infallible> + Clone {
    let admitted = warp::header::headers_cloned().and(warp::ext::get::<Arc<Peer>>()).and_then(
        move |headers: HeaderMap, peer: Arc<Peer>| {
            let server = server.clone();
            async move {
                let caller =
                    guard::identify(&headers, &peer, &server).map_err(|error| warp::reject::custom(Refused(error)))?;
                if caller == Caller::Ours {
                    *server.last_request.lock() = Instant::now();
                }
                Ok::<_, Rejection>((server, caller, headers))
            }
        },
    );
    let admitted = admitted.untuple_one();
    let window = warp::ws().and(admitted.clone()).and(warp::path::tail()).and(warp::query()).map(upgrade);
    let request = admitted.and(warp::method()).and(warp::path::tail()).and(warp::body::stream()).then(
        |server: Arc<Server>, caller, headers, method, path: warp::path::Tail, body| async move {
            let response = match caller {
                Caller::Ours => route(server, &headers, method, path.as_str(), body).await,
                Caller::Stranger => route_stranger(&server, &headers, method, path.as_str(), body).await,
            };
            response.unwrap_or_else(failure)
        },
    );
    let refuse = |rejection: Rejection| async move {
        Ok(failure(rejection.find::<Refused>().map_or(Error::invalid("bad request"), |refused| refused.0.clone())))
    };
    window.or(request).unify().recover(refuse).unify()
}

fn upgrade(
    upgrade: warp::ws::Ws,
    server: Arc<Server>,
    caller: Caller,
    headers: HeaderMap,
    path: warp::path::Tail,
    mut query: HashMap<String, String>,
) -> Response {
    if caller == Caller::Stranger {
        return failure(guard::stranger_refused());
    }
    let upgrade = upgrade.max_message_size(MAX_REQUEST_BYTES as usize).max_frame_size(MAX_REQUEST_BYTES as usize);
    let mut response = match path.as_str().trim_end_matches('/') {
        "ws/git-review" => {
            upgrade.on_upgrade(move |socket| git_review::serve(server, query.remove("path"), socket)).into_response()
        }
        _ => upgrade.on_upgrade(move |socket| socket::serve(server, socket)).into_response(),
    };
    if headers.contains_key("sec-websocket-protocol") {
        response.headers_mut().insert("sec-websocket-protocol", warp::http::HeaderValue::from_static(SUBPROTOCOL));
    }
    response
}

async fn route_stranger(
    server: &Server,
    headers: &HeaderMap,
    method: Method,
    path: &str,
    body: impl Stream<Item = std::result::Result<impl Buf, warp::Error>>,
) -> Result<Response> {
    match (method.as_str(), path) {
        ("GET", "") => Ok(page::for_stranger()),
        ("GET", name) => page::file(name).ok_or_else(guard::stranger_refused),
        ("POST", "pair") => {
            let code = read(headers, body, MAX_CODE_BYTES, "a code").await.or_debug("reading a pairing code");
            let key = code.and_then(|code| server.pairing.redeem(&String::from_utf8_lossy(&code), Instant::now()));
            let wrong = || Error::new(ErrorKind::Forbidden, "that code is wrong, used or too old");
            Ok(key.ok_or_else(wrong)?.into_response())
        }
        _ => Err(guard::stranger_refused()),
    }
}

async fn route(
    server: Arc<Server>,
    headers: &HeaderMap,
    method: Method,
    path: &str,
    body: impl Stream<Item = std::result::Result<impl Buf, warp::Error>>,
) -> Result<Response> {
    let hub = server.api.hub.clone();
    if path.starts_with("api")
        && headers.get(VERSION_HEADER).is_some_and(|version| *version != Build::current().daemon_version.to_string())
    {
        return Err(Error::new(ErrorKind::DaemonBuildMismatch, "the daemon is another build of docent"));
    }
    match (method.as_str(), path.trim_end_matches('/')) {
        ("GET", "status") => {
            let clients = hub.windows.count();
            Ok(json(&WalkProtocolStatus { ws_port: server.ws_port, http_port: server.api.port, clients }))
        }
        // These two never change, so that any build can see and stop any other.
        ("GET", "daemon") => Ok(json(&status(&server))),
        ("POST", "daemon/stop") => {
            server.stop.notify_one();
            Ok(json(&Stopping { ok: true }))
        }
        ("POST", "terminal/walk") => walk(server, &read(headers, body, MAX_REQUEST_BYTES, "a request").await?).await,
        ("POST", "api") => call(server, &read(headers, body, MAX_REQUEST_BYTES, "a request").await?).await,
        ("POST", "api/pairing-code") => Ok(server.pairing.new_code(Instant::now()).into_response()),
        ("POST", "api/content") => {
            let bytes = read(headers, body, MAX_PATCH_BYTES, "a patch").await?;
            Ok(blocking(move || hub.services.store.put_content(&bytes)).await??.into_response())
        }
        ("POST", "api/finding") => {
            let posted = parse_json(&read(headers, body, MAX_REQUEST_BYTES, "a request").await?)?;
            Ok(json(&blocking(move || receive_finding(&hub, posted)).await??))
        }
        (method, path) => page::file(path)
            .filter(|_| method == "GET" || method == "HEAD")
            .ok_or_else(|| Error::not_found(format!("nothing answers {method} /{path}"))),
    }
}

async fn walk(server: Arc<Server>, body: &[u8]) -> Result<Response> {
    let body = parse_json(body).map_err(|error| match error.kind {
        ErrorKind::TooLarge => error,
        _ => Error::invalid("invalid JSON").with("detail", error.to_string()),
    })?;
    let request = Walk::from_http(body)?;
    let reply = answer(server, move |api| request.handle(api, Path::new(""))).await?;
    // With `curl` there is no command of ours to open the tab.
    if let Some(WalkResult::Started { url, windows: 0, .. }) = &reply.result {
        let url = url.clone();
        blocking(move || crate::browser::open(&url)).await?;
    }
    Ok(json(&reply))
}

async fn call(server: Arc<Server>, body: &[u8]) -> Result<Response> {
    let Call { request, cwd, text } = serde_json::from_slice(body).map_err(Error::invalid)?;
    let format = if text { Format::Text } else { Format::Json };
    let reply = answer(server, move |api| request.handle(api, &cwd, format)).await?;
    Ok(match format {
        Format::Text => reply.into_response(),
        Format::Json => warp::reply::with_header(reply, "content-type", "application/json").into_response(),
    })
}

/// Runs a request's handler, and does any waiting that it asks for.
async fn answer<T: Send + 'static>(
    server: Arc<Server>,
    handle: impl FnOnce(&Api) -> Result<Outcome<T>> + Send + 'static,
) -> Result<T> {
    // Listening begins first, so that no change is missed between the handler and the wait.
    let mut changes = server.api.hub.services.notifier.subscribe();
    let (session, limit, reply) = match blocking(move || handle(&server.api)).await?? {
        Outcome::Done(reply) => return Ok(reply),
        Outcome::Wait { session, limit, reply } => (session, limit, reply),
    };
    let deadline = Instant::now() + limit;
    let reason = loop {
        let wake_at = match session.wait_state() {
            WaitState::Over(reason) => break reason,
            WaitState::Waiting { .. } if Instant::now() >= deadline => break Reason::Timeout,
            WaitState::Waiting { check_again_in: Some(time) } => deadline.min(Instant::now() + time),
            WaitState::Waiting { check_again_in: None } => deadline,
        };
        tokio::select! { _ = changes.changed() => {}, () = tokio::time::sleep_until(wake_at.into()) => {} }
    };
    blocking(move || reply(reason)).await?
}

/// Reads a body of at most `limit` bytes. `what` names it in the error for a longer one.
async fn read(
    headers: &HeaderMap,
    body: impl Stream<Item = std::result::Result<impl Buf, warp::Error>>,
    limit: u64,
    what: &str,
) -> Result<Vec<u8>> {
    let too_large = || Error::new(ErrorKind::TooLarge, format!("{what} may be at most {} MiB", limit >> 20));
    // A client that is still sending may never see a refusal, so a little too much is read to its end.
    let most_to_read = if headers.contains_key("expect") { limit } else { limit + 4 * MAX_REQUEST_BYTES };
    // hyper has already refused a length that is not a number.
    let announced = headers.get("content-length").and_then(|length| length.to_str().ok()?.parse::<u64>().ok());
    if announced.is_some_and(|length| length > most_to_read) {
        return Err(too_large());
    }
    let mut body = std::pin::pin!(body);
    let mut bytes = Vec::new();
    let mut total = 0;
    while total <= most_to_read
        && let Some(chunk) = body.next().await
    {
        let mut chunk = chunk.map_err(Error::invalid)?;
        total += chunk.remaining() as u64;
        if total <= limit {
            bytes.extend_from_slice(&chunk.copy_to_bytes(chunk.remaining()));
        }
    }
    if total > limit { Err(too_large()) } else { Ok(bytes) }
}

fn status(server: &Server) -> DaemonStatus {
    let hub = &server.api.hub;
    let pid = std::process::id();
    let unfinished = hub.sessions.listed().into_iter().filter(|session| session.phase().is_unfinished());
    let attached = unfinished.map(|session| AttachedSession {
        session_id: session.id.clone(),
        title: session.title(),
        cwd: session.subject().cwd.display().to_string(),
        pid,
        windows: session.window_count(),
    });
    let daemon = DaemonProcess {
        build: Build::current(),
        pid,
        started_at: server.started_at.clone(),
        uptime_ms: server.started.elapsed().as_millis() as u64,
        port: server.api.port,
        windows: hub.windows.count(),
    };
    DaemonStatus { daemon, attached_sessions: attached.collect() }
}

fn json(reply: &impl Serialize) -> Response {
    warp::reply::json(reply).into_response()
}

fn failure(error: Error) -> Response {
    let status = match error.kind {
        ErrorKind::InvalidInput => StatusCode::BAD_REQUEST,
        ErrorKind::Forbidden => StatusCode::FORBIDDEN,
        ErrorKind::NotFound => StatusCode::NOT_FOUND,
        ErrorKind::Ambiguous | ErrorKind::DaemonBuildMismatch => StatusCode::CONFLICT,
        ErrorKind::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
        ErrorKind::Failed | ErrorKind::NoDaemon => StatusCode::INTERNAL_SERVER_ERROR,
    };
    warp::reply::with_status(json(&HttpFailure::from(error)), status).into_response()
}

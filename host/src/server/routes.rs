//! HTTP: which path does what, and how replies and errors are written.

use super::guard::{
    Caller, Peer, {self},
};
use super::{Server, blocking, git_review, page, socket};
use crate::api;
use crate::api::{Call, Outcome, Reply, Request};
use docent_diff::patch::MAX_PATCH_BYTES;
use docent_error::{Error, ErrorKind, Result};
use docent_protocol::{Build, SUBPROTOCOL};
use docent_review::Reason;
use futures_util::{Stream, StreamExt};
use serde_json::{Value, json};
use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;
use warp::http::{HeaderMap, Method, StatusCode};
use warp::reply::Response;
use warp::{Buf, Filter, Rejection, Reply as _};

pub const MAX_REQUEST_BYTES: u64 = 16 << 20;
const MAX_CODE_BYTES: u64 = 100;
/// Says which build of the command line is calling.
pub const VERSION_HEADER: &str = "docent-version";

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
            let code = read(headers, body, MAX_CODE_BYTES, "a code").await.unwrap_or_default();
            let key = server.pairing.redeem(&String::from_utf8_lossy(&code), Instant::now());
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
    let json = |value: Value| warp::reply::json(&value).into_response();
    if path.starts_with("api")
        && headers.get(VERSION_HEADER).is_some_and(|version| *version != Build::current().daemon_version.to_string())
    {
        return Err(Error::new(ErrorKind::DaemonBuildMismatch, "the daemon is another build of docent"));
    }
    match (method.as_str(), path.trim_end_matches('/')) {
        ("GET", "status") => {
            Ok(json(json!({ "ws_port": server.ws_port, "http_port": server.api.port, "clients": hub.window_count() })))
        }
        // These two never change, so that any build can see and stop any other.
        ("GET", "daemon") => Ok(json(status(&server))),
        ("POST", "daemon/stop") => {
            server.stop.notify_one();
            Ok(json(json!({ "ok": true })))
        }
        ("POST", "terminal/walk") => {
            let request = walk_request(&read(headers, body, MAX_REQUEST_BYTES, "a request").await?)?;
            let reply = answer(server, Request::Walk(request), PathBuf::new()).await?.value();
            if let Some(url) = reply["url"].as_str().filter(|_| reply["windows"] == 0) {
                crate::browser::open(url);
            }
            Ok(json(reply))
        }
        ("POST", "api") => {
            let call: Call = serde_json::from_slice(&read(headers, body, MAX_REQUEST_BYTES, "a request").await?)
                .map_err(Error::invalid)?;
            let reply = answer(server, call.request, call.cwd).await?;
            Ok(match call.text {
                true => reply.into_text().into_response(),
                false => warp::reply::with_header(reply.json, "content-type", "application/json").into_response(),
            })
        }
        ("POST", "api/pairing-code") => Ok(server.pairing.new_code(Instant::now()).into_response()),
        ("POST", "api/content") => {
            let bytes = read(headers, body, MAX_PATCH_BYTES, "a patch").await?;
            Ok(blocking(move || hub.services.store.put_content(&bytes)).await??.into_response())
        }
        ("POST", "api/finding") => {
            let parcel = docent_system::input::parse_json(&read(headers, body, MAX_REQUEST_BYTES, "a request").await?)?;
            Ok(json(json!(blocking(move || docent_assist::model::review::receive_finding(&hub, parcel)).await??)))
        }
        (method, path) => page::file(path)
            .filter(|_| method == "GET" || method == "HEAD")
            .ok_or_else(|| Error::not_found(format!("nothing answers {method} /{path}"))),
    }
}

fn walk_request(body: &[u8]) -> Result<api::Walk> {
    let mut value: Value = docent_system::input::parse_json(body).map_err(|error| match error.kind {
        ErrorKind::TooLarge => error,
        _ => Error::invalid("invalid JSON").with("detail", error.to_string()),
    })?;
    let warnings = api::keys::conform::<api::Walk>(&mut value);
    let object = value
        .as_object_mut()
        .ok_or_else(|| Error::invalid("invalid JSON").with("detail", "the body must be an object with an `action`"))?;
    // Over HTTP, a walk that names no base is compared with HEAD, as that protocol has it.
    object.insert("defaultsToHead".into(), true.into());
    object.insert("warnings".into(), warnings.into());
    let action =
        object.get("action").map_or("(none)".into(), |action| action.as_str().map_or(action.to_string(), String::from));
    object.insert("action".into(), action.into());
    serde_path_to_error::deserialize(value).map_err(Error::invalid)
}

async fn answer(server: Arc<Server>, request: Request, cwd: PathBuf) -> Result<Reply> {
    let mut bell = server.api.hub.services.bell.listen();
    let (session, limit, then) = match blocking(move || server.api.handle(request, &cwd)).await?? {
        Outcome::Done(reply) => return Ok(reply),
        Outcome::Wait { session, limit, then } => (session, limit, then),
    };
    let deadline = Instant::now() + limit;
    let reason = loop {
        match session.outcome() {
            Ok(reason) => break reason,
            Err(_) if Instant::now() >= deadline => break Reason::Timeout,
            Err(look_again) => drop(
                tokio::time::timeout_at(
                    look_again.map_or(deadline, |wait| deadline.min(Instant::now() + wait)).into(),
                    bell.changed(),
                )
                .await,
            ),
        }
    };
    blocking(move || then(reason)).await?
}

async fn read(
    headers: &HeaderMap,
    body: impl Stream<Item = std::result::Result<impl Buf, warp::Error>>,
    limit: u64,
    what: &str,
) -> Result<Vec<u8>> {
    let too_large = || Error::new(ErrorKind::TooLarge, format!("{what} may be at most {} MiB", limit >> 20));
    // A client that is still sending may never see a refusal, so a little too much is read to its end.
    let patience = if headers.contains_key("expect") { limit } else { limit + 4 * MAX_REQUEST_BYTES };
    if headers
        .get("content-length")
        .and_then(|length| length.to_str().ok()?.parse::<u64>().ok())
        .is_some_and(|length| length > patience)
    {
        return Err(too_large());
    }
    let (mut bytes, mut total, mut body) = (Vec::new(), 0, std::pin::pin!(body));
    while let Some(chunk) = body.next().await.filter(|_| total <= patience) {
        let mut chunk = chunk.map_err(Error::invalid)?;
        total += chunk.remaining() as u64;
        if total <= limit {
            bytes.extend_from_slice(&chunk.copy_to_bytes(chunk.remaining()));
        }
    }
    if total > limit { Err(too_large()) } else { Ok(bytes) }
}

fn status(server: &Server) -> Value {
    let (hub, pid) = (&server.api.hub, std::process::id());
    let attached = hub.listed().into_iter().filter(|session| session.phase().is_unfinished()).map(|session| {
        let subject = session.subject();
        json!({ "sessionId": session.id, "title": session.title(), "cwd": subject.cwd.to_string_lossy(), "pid": pid, "windows": session.windows() })
    });
    let uptime = hub.started.elapsed();
    let facts = json!({ "pid": pid, "startedAt": server.started_at, "uptimeMs": uptime.as_millis() as u64, "port": server.api.port, "windows": hub.window_count() });
    json!({ "daemon": api::shapes::merge(json!(Build::current()), facts), "attachedSessions": attached.collect::<Vec<_>>() })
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
    let body = api::shapes::merge(json!({ "ok": false, "error": error.to_string() }), json!(error));
    warp::reply::with_status(warp::reply::json(&body), status).into_response()
}

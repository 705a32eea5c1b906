//! The page, which `build.rs` puts inside the binary.

use warp::http::{StatusCode, header};
use warp::reply::Response;

/// A hash of the page's files, which their URLs carry.
pub const HASH: &str = env!("DOCENT_PAGE_HASH");

/// xterm.js sets styles from script, so inline ones must be allowed. No text of a user's is ever markup.
const POLICY: &str = "default-src 'none'; script-src 'self' 'wasm-unsafe-eval'; style-src 'self' 'unsafe-inline'; \
    connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

macro_rules! built {
    ($name:literal) => {
        include_bytes!(concat!(env!("OUT_DIR"), "/page/", $name))
    };
}

/// The page, marked so that it asks for a pairing code. A browser shows it in spite of the status.
pub fn for_stranger() -> Response {
    let html = String::from_utf8_lossy(built!("index.html")).replace("<main>", "<main data-must-pair>");
    let mut response = file("").expect("that is the page");
    *response.body_mut() = html.into();
    *response.status_mut() = StatusCode::FORBIDDEN;
    response
}

pub fn file(name: &str) -> Option<Response> {
    let (kind, bytes): (_, &'static [u8]) = match name {
        "" => ("text/html; charset=utf-8", built!("index.html")),
        "page.js" => ("text/javascript", built!("page.js")),
        "own.js" => ("text/javascript", built!("own.js")),
        "page.css" => ("text/css", built!("page.css")),
        "webgl.js" => ("text/javascript", built!("webgl.js")),
        "docent.wasm" => ("application/wasm", built!("docent.wasm")),
        _ => return None,
    };
    let mut response = Response::new(bytes.into());
    let caching = if name.is_empty() { "no-store" } else { "max-age=31536000, immutable" };
    let headers = [
        (header::CONTENT_TYPE, kind),
        (header::CACHE_CONTROL, caching),
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ];
    response.headers_mut().extend(headers.map(|(name, value)| (name, header::HeaderValue::from_static(value))));
    Some(response)
}

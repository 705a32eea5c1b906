//! Who gets in. `docs/security.md` gives the reasons.

use super::Server;
use super::owner::is_our_user;
use docent_error::{Error, ErrorKind, Result};
use docent_protocol::TOKEN_SUBPROTOCOL;
use std::net::SocketAddr;
use std::sync::OnceLock;
use warp::http::HeaderMap;

/// The two ends of one connection.
pub struct Peer {
    pub theirs: SocketAddr,
    pub ours: SocketAddr,
    pub is_our_user: OnceLock<bool>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Caller {
    Ours,
    /// Some other user's process. It may only load the page's code, and pair.
    Stranger,
}

pub fn stranger_refused() -> Error {
    Error::new(ErrorKind::Forbidden, "this docent belongs to another user")
}

/// A request from another site is an error. Any other is from our user or from a stranger.
pub fn identify(headers: &HeaderMap, peer: &Peer, server: &Server) -> Result<Caller> {
    let header = |name: &str| headers.get(name).map(|value| value.to_str().unwrap_or("?"));
    let refuse = |why: &str| Err(Error::new(ErrorKind::Forbidden, why));
    let Some(host) = header("host").filter(|host| is_loopback_name(host)) else {
        return refuse("Host must be localhost, 127.0.0.1 or [::1]");
    };
    let bearer = header("authorization").and_then(|value| value.strip_prefix("Bearer "));
    let offered = header("sec-websocket-protocol")
        .into_iter()
        .flat_map(|list| list.split(','))
        .filter_map(|name| name.trim().strip_prefix(TOKEN_SUBPROTOCOL));
    let is_valid = |given: &str| {
        constant_time_eq::constant_time_eq(given.as_bytes(), server.token.as_bytes()) || server.pairing.has_key(given)
    };
    if bearer.into_iter().chain(offered).any(is_valid) {
        return Ok(Caller::Ours);
    }
    let is_own_origin =
        |origin: &str| origin.strip_prefix("http://").is_some_and(|origin| origin.eq_ignore_ascii_case(host));
    if header("origin").is_some_and(|origin| !is_own_origin(origin)) {
        return refuse("requests from other sites need docent's token");
    }
    Ok(if *peer.is_our_user.get_or_init(|| is_our_user(peer)) { Caller::Ours } else { Caller::Stranger })
}

fn is_loopback_name(host: &str) -> bool {
    let Ok(authority) = host.parse::<warp::http::uri::Authority>() else { return false };
    let name = authority.host();
    !host.contains('@')
        && (name.eq_ignore_ascii_case("localhost")
            || name.trim_matches(['[', ']']).parse::<std::net::IpAddr>().is_ok_and(|ip| ip.is_loopback()))
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_loopback_names_pass() {
        for host in ["localhost", "LOCALHOST:8000", "127.0.0.1:19851", "[::1]:1"] {
            assert!(super::is_loopback_name(host), "{host}");
        }
        for host in [
            "",
            "example.com",
            "localhost.example.com:19851",
            "127.0.0.1.example.com",
            "example.com@localhost",
            "0.0.0.0:19851",
        ] {
            assert!(!super::is_loopback_name(host), "{host}");
        }
    }
}

//! Who gets in. `docs/security.md` gives the reasons.

use crate::error::{Error, ErrorKind, Result};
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

pub fn admit(headers: &HeaderMap, peer: &Peer, token: &str) -> Result<()> {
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
    if bearer
        .into_iter()
        .chain(offered)
        .any(|given| constant_time_eq::constant_time_eq(given.as_bytes(), token.as_bytes()))
    {
        return Ok(());
    }
    if header("origin")
        .is_some_and(|origin| !origin.strip_prefix("http://").is_some_and(|origin| origin.eq_ignore_ascii_case(host)))
    {
        return refuse("requests from other sites need docent's token");
    }
    if !peer.is_our_user.get_or_init(|| is_our_user(peer)) {
        return refuse("this docent belongs to another user");
    }
    Ok(())
}

fn is_loopback_name(host: &str) -> bool {
    let Ok(authority) = host.parse::<warp::http::uri::Authority>() else { return false };
    let name = authority.host();
    !host.contains('@')
        && (name.eq_ignore_ascii_case("localhost")
            || name.trim_matches(['[', ']']).parse::<std::net::IpAddr>().is_ok_and(|ip| ip.is_loopback()))
}

#[cfg(target_os = "linux")]
fn is_our_user(peer: &Peer) -> bool {
    let is = |found: SocketAddr, wanted: SocketAddr| {
        (found.ip().to_canonical(), found.port()) == (wanted.ip(), wanted.port())
    };
    // A socket that has been closed has no inode, and reads as root's.
    let owner = |table: procfs::ProcResult<Vec<procfs::net::TcpNetEntry>>| {
        table
            .ok()?
            .into_iter()
            .find(|socket| {
                is(socket.local_address, peer.theirs) && is(socket.remote_address, peer.ours) && socket.inode != 0
            })
            .map(|socket| socket.uid)
    };
    // The table is read in pieces, so a row can be missed while other sockets come and go.
    let found = (0..3).find_map(|_| {
        peer.ours.is_ipv4().then(|| owner(procfs::net::tcp())).flatten().or_else(|| owner(procfs::net::tcp6()))
    });
    found == Some(rustix::process::geteuid().as_raw())
}

#[cfg(not(target_os = "linux"))]
fn is_our_user(peer: &Peer) -> bool {
    use netstat2::{AddressFamilyFlags, ProtocolFlags, ProtocolSocketInfo};
    use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};
    let sockets = netstat2::get_sockets_info(AddressFamilyFlags::all(), ProtocolFlags::TCP).unwrap_or_default();
    let is_theirs = |socket: &&netstat2::SocketInfo| {
        matches!(&socket.protocol_socket_info, ProtocolSocketInfo::Tcp(tcp)
            if (tcp.local_addr.to_canonical(), tcp.local_port, tcp.remote_port) == (peer.theirs.ip(), peer.theirs.port(), peer.ours.port()))
    };
    let Some(theirs) = sockets.iter().filter(is_theirs).find_map(|socket| socket.associated_pids.first()) else {
        return false;
    };
    let pids = [*theirs, std::process::id()].map(Pid::from_u32);
    let Ok(mut system) = System::new() else { return false };
    system.refresh_processes_specifics(
        ProcessesToUpdate::Some(&pids),
        false,
        ProcessRefreshKind::nothing().with_user(UpdateKind::Always),
    );
    let [theirs, ours] = pids.map(|pid| system.process(pid).and_then(|process| process.user_id()));
    theirs.is_some() && theirs == ours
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

//! On Linux the kernel names a socket's owner, through netlink or in `/proc/net`.

use crate::server::guard::Peer;
use docent_error::LogError;
use netlink_packet_core::{NLM_F_REQUEST, NetlinkMessage, NetlinkPayload};
use netlink_packet_sock_diag::inet::{ExtensionFlags, InetRequest, InetResponseHeader, SocketId, StateFlags};
use netlink_packet_sock_diag::{AF_INET, AF_INET6, IPPROTO_TCP, SockDiagMessage};
use procfs::ProcResult;
use procfs::net::TcpNetEntry;
use std::io;
use std::net::SocketAddr;

/// A table in `/proc` is read in pieces, so a row can be missed while other sockets come and go.
const TABLE_READS: usize = 3;

pub fn is_our_user(peer: &Peer) -> bool {
    // Sandboxes and small kernels do not answer netlink's question. The tables always do, but take milliseconds to read.
    let owner = owner_from_netlink(peer).or_debug("asking netlink about a socket").flatten();
    owner.or_else(|| owner_from_tables(peer)) == Some(rustix::process::geteuid().as_raw())
}

fn owner_from_netlink(peer: &Peer) -> io::Result<Option<u32>> {
    let Some(InetResponseHeader { socket_id: id, inode, uid, .. }) = ask_netlink(peer, NLM_F_REQUEST)? else {
        return Ok(None);
    };
    let ends = [(id.source_address, id.source_port).into(), (id.destination_address, id.destination_port).into()];
    Ok(is_peers_socket(peer, ends, inode.into()).then_some(uid))
}

/// Returns the first socket in the kernel's answer.
fn ask_netlink(peer: &Peer, flags: u16) -> io::Result<Option<InetResponseHeader>> {
    let socket_id = SocketId {
        source_address: peer.theirs.ip(),
        source_port: peer.theirs.port(),
        destination_address: peer.ours.ip(),
        destination_port: peer.ours.port(),
        interface_id: 0,
        // This value means that any cookie will do.
        cookie: [0xff; 8],
    };
    let mut message = NetlinkMessage::from(SockDiagMessage::InetRequest(InetRequest {
        family: if peer.ours.is_ipv4() { AF_INET } else { AF_INET6 },
        protocol: IPPROTO_TCP,
        extensions: ExtensionFlags::empty(),
        states: StateFlags::all(),
        socket_id,
    }));
    message.header.flags = flags;
    message.finalize();
    let mut request = vec![0; message.buffer_len()];
    message.serialize(&mut request);

    let kernel = netlink_sys::Socket::new(netlink_sys::protocols::NETLINK_SOCK_DIAG)?;
    kernel.send_to(&request, &netlink_sys::SocketAddr::new(0, 0), 0)?;
    let (reply, _) = kernel.recv_from_full()?;
    match NetlinkMessage::deserialize(&reply).map_err(io::Error::other)?.payload {
        NetlinkPayload::InnerMessage(SockDiagMessage::InetResponse(found)) => Ok(Some(found.header)),
        NetlinkPayload::Error(refusal) => Err(refusal.to_io()),
        NetlinkPayload::Done(done) if done.code < 0 => Err(io::Error::from_raw_os_error(-done.code)),
        _ => Ok(None),
    }
}

fn owner_from_tables(peer: &Peer) -> Option<u32> {
    let find_in = |table: ProcResult<Vec<TcpNetEntry>>| {
        let rows = table.or_debug("reading the table of sockets")?;
        let row = rows.iter().find(|row| is_peers_socket(peer, [row.local_address, row.remote_address], row.inode))?;
        Some(row.uid)
    };
    for _ in 0..TABLE_READS {
        let owner = if peer.ours.is_ipv4() { find_in(procfs::net::tcp()) } else { None };
        // A program can reach an IPv4 address from an IPv6 socket.
        if let Some(owner) = owner.or_else(|| find_in(procfs::net::tcp6())) {
            return Some(owner);
        }
    }
    None
}

/// A socket that has been closed has no inode, and reads as root's.
fn is_peers_socket(peer: &Peer, ends: [SocketAddr; 2], inode: u64) -> bool {
    inode != 0 && ends.map(|end| SocketAddr::new(end.ip().to_canonical(), end.port())) == [peer.theirs, peer.ours]
}

#[cfg(test)]
mod tests {
    use super::*;
    use netlink_packet_core::NLM_F_DUMP;
    use rustix::io::Errno;
    use std::net::{TcpListener, TcpStream};
    use std::time::{Duration, Instant};

    fn names_the_owner_until_the_socket_closes(owner: fn(&Peer) -> Option<u32>) {
        let (peer, client, _server) = connection();
        assert_eq!(owner(&peer), Some(rustix::process::geteuid().as_raw()));
        drop(client);
        // Another test's child may hold a copy of the socket between its fork and its exec.
        let deadline = Instant::now() + Duration::from_secs(60);
        while owner(&peer).is_some() {
            assert!(Instant::now() < deadline, "a closed socket still has an owner");
            std::thread::yield_now();
        }
    }

    fn connection() -> (Peer, TcpStream, TcpStream) {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let client = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        let (server, theirs) = listener.accept().unwrap();
        (Peer { theirs, ours: server.local_addr().unwrap(), is_our_user: Default::default() }, client, server)
    }

    #[test]
    fn the_tables_name_the_owner_until_the_socket_closes() {
        names_the_owner_until_the_socket_closes(owner_from_tables);
    }

    #[test]
    fn netlink_names_the_owner_until_the_socket_closes() {
        // Only the kernel's own word that it cannot list sockets at all excuses this test.
        let unsupported = [Errno::NOENT, Errno::PERM, Errno::ACCESS, Errno::PROTONOSUPPORT, Errno::AFNOSUPPORT];
        if let Err(error) = ask_netlink(&connection().0, NLM_F_REQUEST | NLM_F_DUMP)
            && Errno::from_io_error(&error).is_some_and(|errno| unsupported.contains(&errno))
        {
            return eprintln!("skipped, since this kernel has no sock_diag: {error}");
        }
        names_the_owner_until_the_socket_closes(|peer| owner_from_netlink(peer).unwrap_or(None));
    }
}

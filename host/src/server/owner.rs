//! Asks the system whose process is at the other end of a connection.

use super::guard::Peer;

#[cfg(target_os = "linux")]
pub fn is_our_user(peer: &Peer) -> bool {
    // Sandboxes and small kernels answer no question about one socket. Their list of all takes milliseconds to read.
    linux::asked(peer).or_else(|| linux::listed(peer)) == Some(rustix::process::geteuid().as_raw())
}

#[cfg(target_os = "linux")]
mod linux {
    use super::Peer;
    use netlink_packet_core::{NLM_F_REQUEST, NetlinkMessage, NetlinkPayload};
    use netlink_packet_sock_diag::inet::{ExtensionFlags, InetRequest, SocketId, StateFlags};
    use netlink_packet_sock_diag::{AF_INET, AF_INET6, IPPROTO_TCP, SockDiagMessage};
    use std::net::SocketAddr;

    pub fn asked(peer: &Peer) -> Option<u32> {
        let socket_id = SocketId {
            source_address: peer.theirs.ip(),
            source_port: peer.theirs.port(),
            destination_address: peer.ours.ip(),
            destination_port: peer.ours.port(),
            interface_id: 0,
            cookie: [0xff; 8],
        };
        let family = if peer.ours.is_ipv4() { AF_INET } else { AF_INET6 };
        let (extensions, states) = (ExtensionFlags::empty(), StateFlags::all());
        let request = InetRequest { family, protocol: IPPROTO_TCP, extensions, states, socket_id };
        let mut message = NetlinkMessage::from(SockDiagMessage::InetRequest(request));
        message.header.flags = NLM_F_REQUEST;
        message.finalize();
        let mut bytes = vec![0; message.buffer_len()];
        message.serialize(&mut bytes);
        let kernel = netlink_sys::Socket::new(netlink_sys::protocols::NETLINK_SOCK_DIAG).ok()?;
        kernel.send_to(&bytes, &netlink_sys::SocketAddr::new(0, 0), 0).ok()?;
        let reply = NetlinkMessage::deserialize(&kernel.recv_from_full().ok()?.0).ok()?;
        let NetlinkPayload::InnerMessage(SockDiagMessage::InetResponse(found)) = reply.payload else { return None };
        let id = &found.header.socket_id;
        let ends = [(id.source_address, id.source_port).into(), (id.destination_address, id.destination_port).into()];
        is_theirs(peer, ends, found.header.inode.into()).then_some(found.header.uid)
    }

    pub fn listed(peer: &Peer) -> Option<u32> {
        let owner = |table: procfs::ProcResult<Vec<procfs::net::TcpNetEntry>>| {
            let mut sockets = table.ok()?.into_iter();
            sockets.find(|row| is_theirs(peer, [row.local_address, row.remote_address], row.inode)).map(|row| row.uid)
        };
        // The table is read in pieces, so a row can be missed while other sockets come and go.
        (0..3).find_map(|_| {
            peer.ours.is_ipv4().then(|| owner(procfs::net::tcp())).flatten().or_else(|| owner(procfs::net::tcp6()))
        })
    }

    /// A socket that has been closed has no inode, and reads as root's.
    fn is_theirs(peer: &Peer, ends: [SocketAddr; 2], inode: u64) -> bool {
        inode != 0 && ends.map(|end| SocketAddr::new(end.ip().to_canonical(), end.port())) == [peer.theirs, peer.ours]
    }

    #[test]
    fn both_sources_name_the_owner_until_it_closes() {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let client = std::net::TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        let (stream, theirs) = listener.accept().unwrap();
        let peer = Peer { theirs, ours: stream.local_addr().unwrap(), is_our_user: Default::default() };
        let ours = rustix::process::geteuid().as_raw();
        assert_eq!((asked(&peer).unwrap_or(ours), listed(&peer)), (ours, Some(ours)));
        drop(client);
        // Another test's child may hold a copy for an instant, between fork and exec.
        assert!((0..1000).any(|_| (asked(&peer), listed(&peer)) == (None, None)));
    }
}

#[cfg(not(target_os = "linux"))]
pub fn is_our_user(peer: &Peer) -> bool {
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

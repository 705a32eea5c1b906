//! On macOS and Windows, the socket leads to a process, and that to its user.

use crate::server::guard::Peer;
use docent_error::LogError;

pub fn is_our_user(peer: &Peer) -> bool {
    use netstat2::{AddressFamilyFlags, ProtocolFlags, ProtocolSocketInfo};
    use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};
    let sockets = netstat2::get_sockets_info(AddressFamilyFlags::all(), ProtocolFlags::TCP);
    let Some(sockets) = sockets.or_warn("listing the sockets") else { return false };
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

//! Tells a folder on a network drive from one on this machine.

use std::path::Path;

/// The `statfs` magic numbers of NFS, SMB, CIFS, SMB2, 9P, FUSE, AFS, kAFS, Ceph, Coda, Lustre, GPFS and
/// VirtualBox's shared folders.
#[cfg(target_os = "linux")]
const NETWORK_FILE_SYSTEMS: &[u32] = &[
    0x6969, 0x517b, 0xff534d42, 0xfe534d42, 0x01021997, 0x65735546, 0x5346414f, 0x6b414653, 0x00c36400, 0x73757245,
    0x0bd00bd0, 0x47504653, 0x786f4256,
];

#[cfg(target_os = "linux")]
pub fn is_on_network(folder: &Path) -> bool {
    rustix::fs::statfs(folder).is_ok_and(|found| NETWORK_FILE_SYSTEMS.contains(&(found.f_type as u32)))
}

#[cfg(all(unix, not(target_os = "linux")))]
pub fn is_on_network(folder: &Path) -> bool {
    const MNT_LOCAL: u64 = 0x1000;
    rustix::fs::statfs(folder).is_ok_and(|found| u64::from(found.f_flags) & MNT_LOCAL == 0)
}

/// A drive letter that stands for a share resolves to that share's name.
#[cfg(windows)]
pub fn is_on_network(folder: &Path) -> bool {
    folder.canonicalize().is_ok_and(|path| path.to_string_lossy().starts_with(r"\\?\UNC\"))
}

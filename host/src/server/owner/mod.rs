//! Asks the system whose process is at the other end of a connection.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(not(target_os = "linux"))]
mod portable;

#[cfg(target_os = "linux")]
pub use linux::is_our_user;
#[cfg(not(target_os = "linux"))]
pub use portable::is_our_user;

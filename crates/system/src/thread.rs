//! Threads outside the [pool](crate::pool), for the few jobs that must never wait in a queue.

use std::thread::JoinHandle;

/// Starts a thread that blocks on a pipe, a child or a signal for as long as that exists. Any other
/// work belongs in the pool.
pub fn dedicated<T: Send + 'static>(name: &str, body: impl FnOnce() -> T + Send + 'static) -> JoinHandle<T> {
    std::thread::Builder::new().name(name.into()).spawn(body).expect("the system can start a thread")
}

//! The daemon, inside an app's own process.

use crate::api::wire::named_port;
use crate::client::Client;
use crate::server::Daemon;
use docent_error::{Context, Error, LogError, Result};
use docent_system::home::Home;
use std::path::PathBuf;
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};
use tokio::sync::Notify;

/// How often to look whether the home is free. `docent daemon restart` starts its own daemon sooner, and so wins.
const STANDBY_INTERVAL: Duration = Duration::from_secs(1);
/// How long to wait for another daemon that is starting or stopping.
const HANDOVER_TIMEOUT: Duration = Duration::from_secs(10);

/// Keeps a docent daemon at one address, for as long as it lives.
///
/// A home has one daemon. If there is none, it runs on threads of this process. If there is one, that
/// one is used, and when it goes away this process takes its place, on its port and with its token.
///
/// ```no_run
/// docent::run_worker_if_asked();
/// let host = docent::Host::start()?;
/// // The page passes these two to `mount`.
/// let (url, token) = (host.url(), host.token());
/// # Ok::<(), docent::Error>(())
/// ```
#[must_use = "the daemon stops when this is dropped"]
pub struct Host {
    client: Client,
    /// Ends the thread while it serves.
    stop: Arc<Notify>,
    /// Dropping this ends the thread while it stands by.
    alive: Option<mpsc::Sender<()>>,
    thread: Option<JoinHandle<()>>,
}

impl Host {
    /// Uses the home and the port that the `docent` command does, so that agents find it.
    pub fn start() -> Result<Self> {
        Self::start_in(Home::from_env()?, named_port()?)
    }

    /// Keeps configuration and data in `folder`, and listens on `port`, where 0 means any.
    pub fn start_at(folder: impl Into<PathBuf>, port: u16) -> Result<Self> {
        Self::start_in(Home::at(std::path::absolute(folder.into()).context("docent's home")?), Some(port))
    }

    /// Such as `http://127.0.0.1:19851`.
    pub fn url(&self) -> String {
        self.client.url()
    }

    /// Whoever has it can read the user's files, so give it to your own page only.
    pub fn token(&self) -> &str {
        &self.client.token
    }

    fn start_in(home: Home, port: Option<u16>) -> Result<Self> {
        let (client, daemon) = bind_or_find(&home, port)?;
        let port = client.port;
        let (alive, dropped) = mpsc::channel();
        let stop = Arc::new(Notify::new());
        let stopped = stop.clone();
        let thread = thread::Builder::new()
            .name("docent".into())
            .spawn(move || keep_serving(daemon, &home, port, &stopped, &dropped))
            .context("cannot start a thread")?;
        Ok(Host { client, stop, alive: Some(alive), thread: Some(thread) })
    }
}

/// Stops the daemon if it is in this process, and leaves any other running.
impl Drop for Host {
    fn drop(&mut self) {
        self.alive = None;
        self.stop.notify_one();
        if let Some(thread) = self.thread.take()
            && thread.join().is_err()
        {
            tracing::error!("the embedded daemon's thread panicked");
        }
    }
}

fn bind_or_find(home: &Home, port: Option<u16>) -> Result<(Client, Option<Daemon>)> {
    let started = Instant::now();
    while started.elapsed() < HANDOVER_TIMEOUT {
        if let Some(client) = Client::find(home)? {
            client.check_build()?;
            return Ok((client, None));
        }
        if let Some(daemon) = Daemon::bind(home.clone(), port)? {
            return Ok((Client { port: daemon.port(), token: daemon.token().into() }, Some(daemon)));
        }
    }
    Err(Error::failed("another daemon has docent's home, and has not said where it listens")
        .hint(format!("See {}.", home.log().display())))
}

fn keep_serving(mut daemon: Option<Daemon>, home: &Home, port: u16, stop: &Notify, dropped: &mpsc::Receiver<()>) {
    let mut last_error = None;
    loop {
        if let Some(daemon) = daemon.take() {
            daemon.run(Duration::MAX, stop.notified()).or_warn("running the embedded daemon");
        }
        if dropped.recv_timeout(STANDBY_INTERVAL) != Err(mpsc::RecvTimeoutError::Timeout) {
            return;
        }
        if home.is_claimed() {
            continue;
        }
        let bound = Daemon::bind(home.clone(), Some(port));
        let error = bound.as_ref().err().cloned();
        // The same failure would otherwise be logged every second.
        if error.is_none() || error != last_error {
            daemon = bound.or_warn("taking the daemon's place").flatten();
        }
        last_error = error;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wait_for_daemon(host: &Host) {
        let started = Instant::now();
        while host.client.status().is_err() {
            assert!(started.elapsed() < Duration::from_secs(60), "no daemon came");
            thread::sleep(Duration::from_millis(20));
        }
    }

    #[test]
    fn it_serves_until_it_is_dropped() {
        let folder = tempfile::tempdir().unwrap();
        let (host, home) = (Host::start_at(folder.path(), 0).unwrap(), Home::at(folder.path()));
        let found = Client::find(&home).unwrap().unwrap();
        assert_eq!((found.url(), found.token.as_str()), (host.url(), host.token()));
        assert_eq!(found.status().unwrap().daemon.pid, std::process::id());
        drop(host);
        assert!(found.status().is_err());
    }

    #[test]
    fn a_second_one_shares_the_daemon_and_then_takes_its_place() {
        let folder = tempfile::tempdir().unwrap();
        let [first, second, third] = [(); 3].map(|()| Host::start_at(folder.path(), 0).unwrap());
        assert_eq!((first.url(), first.token()), (second.url(), second.token()));
        drop(third);
        assert!(first.client.status().is_ok());
        drop(first);
        wait_for_daemon(&second);
    }

    #[tokio::test]
    async fn an_async_task_can_start_one_that_shares_a_daemon() {
        let folder = tempfile::tempdir().unwrap();
        let [first, second] = [(); 2].map(|()| Host::start_at(folder.path(), 0).unwrap());
        assert_eq!(first.url(), second.url());
    }

    #[test]
    fn it_comes_back_after_a_request_to_stop() {
        let folder = tempfile::tempdir().unwrap();
        let host = Host::start_at(folder.path(), 0).unwrap();
        host.client.stop(&Home::at(folder.path())).unwrap();
        wait_for_daemon(&host);
    }

    #[test]
    fn a_port_that_is_taken_is_an_error() {
        let (folder, other) = (tempfile::tempdir().unwrap(), std::net::TcpListener::bind("127.0.0.1:0").unwrap());
        let error = Host::start_at(folder.path(), other.local_addr().unwrap().port()).err().unwrap();
        assert!(error.message.contains("is taken"), "{error}");
    }
}

//! The daemon: its ports, its connections and its life.

mod git_review;
mod guard;
mod owner;
mod page;
mod pairing;
mod routes;
mod socket;

use crate::api::Api;
use crate::api::wire::DEFAULT_PORT;
use docent_assist::WindowAssistant;
use docent_assist::model::message;
use docent_error::{Context, Error, LogError, Result};
use docent_protocol::Notice;
use docent_review::Hub;
use docent_system::home::{Claim, Home};
use hyper::service::{Service, service_fn};
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use parking_lot::Mutex;
use std::io::ErrorKind::AddrInUse;
use std::net::{Ipv4Addr, Ipv6Addr, TcpListener};
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio::sync::Notify;

/// How often the person's place is stored, and idle sessions are freed.
const TICK: Duration = Duration::from_secs(2);

/// A daemon that holds its ports and is ready to run.
pub struct Daemon {
    server: Arc<Server>,
    listeners: Vec<TcpListener>,
}

/// What all of a daemon's connections share.
struct Server {
    api: Api,
    token: String,
    stop: Notify,
    /// Unset once the daemon has stopped.
    claim: Mutex<Option<Claim>>,
    pairing: pairing::Pairing,
    ws_port: u16,
    started_at: String,
    started: Instant,
    /// Shared with the windows' assistant.
    message_turns: message::Turns,
    last_request: Mutex<Instant>,
}

impl Daemon {
    /// `None` if another daemon has this home.
    pub fn bind(home: Home, named_port: Option<u16>) -> Result<Option<Self>> {
        let Some(mut claim) = Claim::take(&home)? else { return Ok(None) };
        let mut listeners = match (listen(named_port.unwrap_or(DEFAULT_PORT)), named_port) {
            (Err(error), Some(port @ 1..)) if error.kind() == AddrInUse => {
                return Err(Error::failed(format!("port {port} is taken by another program"))
                    .hint("Set DOCENT_PORT to a free port, or unset it."));
            }
            (Err(error), _) if error.kind() == AddrInUse => listen(0),
            (result, _) => result,
        }
        .context("cannot listen on loopback")?;
        let port = listeners[0].local_addr().context("cannot listen on loopback")?.port();
        // The walk protocol's clients expect a second port just below the usual one.
        let mut ws_port = port;
        if port == DEFAULT_PORT
            && let Some(below) = listen(port - 1).or_debug("listening on the second port")
        {
            listeners.extend(below);
            ws_port = port - 1;
        }
        let message_turns = message::Turns::default();
        let assistant = Box::new(WindowAssistant::new(message_turns.clone()));
        let api = Api { hub: Hub::new(home, assistant, Default::default())?, port };
        if !claim.publish(port)? {
            return Ok(None);
        }
        let server = Server {
            api,
            token: claim.token.clone(),
            claim: Mutex::new(Some(claim)),
            pairing: Default::default(),
            stop: Notify::new(),
            ws_port,
            started_at: docent_system::clock::now(),
            started: Instant::now(),
            message_turns,
            last_request: Mutex::new(Instant::now()),
        };
        Ok(Some(Daemon { server: Arc::new(server), listeners }))
    }

    pub fn port(&self) -> u16 {
        self.server.api.port
    }

    pub fn token(&self) -> &str {
        &self.server.token
    }

    /// Serves until a request tells it to stop, `shutdown` completes, or it has had no window and no request for `idle_limit`.
    pub fn run(self, idle_limit: Duration, shutdown: impl Future<Output = ()>) -> Result<()> {
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(2)
            .enable_all()
            .build()
            .context("cannot start")?;
        let server = &self.server;
        let idle = async {
            while server.last_request.lock().elapsed() < idle_limit {
                tokio::time::sleep(TICK).await;
                let server = server.clone();
                blocking(move || server.tick()).await.or_warn("the daemon's regular chores");
            }
        };
        let result = runtime.block_on(async {
            for listener in self.listeners {
                let listener =
                    listener.set_nonblocking(true).and_then(|()| tokio::net::TcpListener::from_std(listener));
                tokio::spawn(accept(listener.context("cannot listen on loopback")?, server.clone()));
            }
            tokio::select! { () = idle => {}, () = server.stop.notified() => {}, () = shutdown => {} }
            // Lets the reply to a request to stop go out.
            tokio::time::sleep(Duration::from_millis(10)).await;
            Ok(())
        });
        runtime.shutdown_timeout(Duration::from_millis(500));
        server.api.hub.shut_down();
        if let Some(claim) = server.claim.lock().take() {
            claim.release();
        }
        result
    }
}

impl Server {
    fn tick(&self) {
        let hub = &self.api.hub;
        if hub.windows.count() > 0 {
            *self.last_request.lock() = Instant::now();
            self.restore_home();
        }
        hub.tick();
    }

    /// Puts back the store, and the files by which commands find the daemon, if they have been deleted.
    /// It is called only while the daemon is in use, so that a home which is done with stays deleted.
    fn restore_home(&self) {
        let hub = &self.api.hub;
        let store = &hub.services.store;
        let mut claim = self.claim.lock();
        let Some(claim) = claim.as_mut() else { return };
        if claim.is_published() && store.is_in_place() {
            return;
        }
        let restored = match claim.publish(self.api.port) {
            Ok(true) => store.restore_file(&hub.services.home),
            // Another daemon has taken the home meanwhile.
            Ok(false) => return self.stop.notify_one(),
            Err(error) => Err(error),
        };
        let error = restored.err().map(|error| error.to_string());
        tracing::warn!(error, "docent's files were deleted while it ran");
        hub.windows.tell_all(Notice::HomeDeleted { error });
    }
}

/// `localhost` can mean either address, so neither is left for another program to take.
fn listen(port: u16) -> std::io::Result<Vec<TcpListener>> {
    let first = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
    match TcpListener::bind((Ipv6Addr::LOCALHOST, first.local_addr()?.port())) {
        Err(error) if error.kind() == AddrInUse => Err(error),
        // Some machines have no IPv6.
        second => Ok([first].into_iter().chain(second.or_debug("listening on IPv6")).collect()),
    }
}

/// This is used in place of warp's own loop, since the guard needs the addresses of both ends, and
/// since Nagle's algorithm must be turned off, or it would delay the answer to a key.
async fn accept(listener: tokio::net::TcpListener, server: Arc<Server>) {
    let routes = TowerToHyperService::new(warp::service(routes::all(server.clone())));
    loop {
        let Some((stream, theirs)) = listener.accept().await.or_debug("accepting a connection") else {
            // Out of file descriptors, most likely. Spinning would not bring any back.
            tokio::time::sleep(Duration::from_millis(50)).await;
            continue;
        };
        let ours = stream.set_nodelay(true).and_then(|()| stream.local_addr());
        let Some(ours) = ours.or_debug("setting up a connection") else { continue };
        let peer = Arc::new(guard::Peer { theirs, ours, is_our_user: Default::default() });
        let routes = routes.clone();
        let service = service_fn(move |mut request: hyper::Request<hyper::body::Incoming>| {
            request.extensions_mut().insert(peer.clone());
            routes.call(request)
        });
        let server = server.clone();
        tokio::spawn(async move {
            blocking(move || server.restore_home()).await.or_warn("looking for docent's files");
            hyper::server::conn::http1::Builder::new()
                .serve_connection(TokioIo::new(stream), service)
                .with_upgrades()
                .await
                .or_debug("serving a connection");
        });
    }
}

/// Runs work that may wait for git or the disk off the async workers. It fails only if the work panics.
async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(|error| Error::failed(format!("this is a bug in docent: {error}")))
}

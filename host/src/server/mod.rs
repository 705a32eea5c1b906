//! The daemon: its ports, its connections and its life.

mod git_review;
mod guard;
mod owner;
mod page;
mod pairing;
mod routes;
mod socket;

pub use routes::{MAX_REQUEST_BYTES, VERSION_HEADER};

use crate::api::Api;
use docent_assist::WindowAssistant;
use docent_error::{Context, Error, Result};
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

pub const DEFAULT_PORT: u16 = 19851;
/// How often the person's place is stored, and idle sessions are freed.
const TICK: Duration = Duration::from_secs(2);

/// A daemon that holds its ports and is ready to run.
pub struct Daemon {
    pub server: Arc<Server>,
    listeners: Vec<TcpListener>,
}

pub struct Server {
    pub api: Api,
    pub token: String,
    pub stop: Notify,
    /// Unset once the daemon has stopped.
    claim: Mutex<Option<Claim>>,
    pairing: pairing::Pairing,
    ws_port: u16,
    started_at: String,
    last_request: Mutex<Instant>,
}

/// The port in `DOCENT_PORT`, where 0 means any.
pub fn named_port() -> Result<Option<u16>> {
    let named = std::env::var("DOCENT_PORT").ok().filter(|port| !port.trim().is_empty());
    named
        .map(|port| {
            port.trim()
                .parse()
                .map_err(|_| Error::invalid(format!("DOCENT_PORT is {port:?}, which is not a port number")))
        })
        .transpose()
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
        let below = (port == DEFAULT_PORT).then(|| listen(port - 1).ok()).flatten();
        let ws_port = if below.is_some() { port - 1 } else { port };
        listeners.extend(below.into_iter().flatten());
        let api = Api { hub: Hub::new(home, Box::new(WindowAssistant::default()), Default::default())?, port };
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
            last_request: Mutex::new(Instant::now()),
        };
        Ok(Some(Daemon { server: Arc::new(server), listeners }))
    }

    /// Serves until it is told to stop, `also` ends, or it has had no window and no request for `idle_limit`.
    pub fn run(self, idle_limit: Duration, also: impl Future<Output = ()>) -> Result<()> {
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(2)
            .enable_all()
            .build()
            .context("cannot start")?;
        let (server, hub) = (&self.server, &self.server.api.hub);
        let idle = async {
            while server.last_request.lock().elapsed() < idle_limit {
                tokio::time::sleep(TICK).await;
                if hub.window_count() > 0 {
                    *server.last_request.lock() = Instant::now();
                    server.keep_home();
                }
                hub.tick();
            }
        };
        let result = runtime.block_on(async {
            for listener in self.listeners {
                let listener =
                    listener.set_nonblocking(true).and_then(|()| tokio::net::TcpListener::from_std(listener));
                tokio::spawn(accept(listener.context("cannot listen on loopback")?, server.clone()));
            }
            tokio::select! { () = idle => {}, () = server.stop.notified() => {}, () = also => {} }
            // Lets the reply to a request to stop go out.
            tokio::time::sleep(Duration::from_millis(10)).await;
            Ok(())
        });
        runtime.shutdown_timeout(Duration::from_millis(500));
        hub.tick();
        hub.services.store.checkpoint();
        hub.services.colours.stop();
        server.claim.lock().take();
        result
    }
}

impl Server {
    /// Puts back the store, and the files by which commands find the daemon, if they have been deleted.
    /// It is called only while the daemon is in use, so that a home which is done with stays deleted.
    fn keep_home(&self) {
        let (hub, mut claim) = (&self.api.hub, self.claim.lock());
        let store = &hub.services.store;
        let Some(claim) = claim.as_mut().filter(|claim| !claim.is_published() || !store.is_in_place()) else { return };
        let restored = match claim.publish(self.api.port) {
            Ok(false) => return self.stop.notify_one(),
            published => published.and_then(|_| store.put_back(&hub.services.home)),
        };
        let notice = match restored {
            Ok(()) => "docent's files were deleted while it ran. It has put them back, with every comment.".into(),
            Err(error) => format!("docent's files were deleted, and cannot be put back: {error}"),
        };
        eprintln!("docent: {notice}");
        hub.tell_all(&notice);
    }
}

/// `localhost` can mean either address, so neither is left for another program to take.
fn listen(port: u16) -> std::io::Result<Vec<TcpListener>> {
    let first = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
    match TcpListener::bind((Ipv6Addr::LOCALHOST, first.local_addr()?.port())) {
        Err(error) if error.kind() == AddrInUse => Err(error),
        second => Ok([first].into_iter().chain(second).collect()),
    }
}

/// Our own loop, since the guard needs both ends' addresses and a key must not wait for Nagle.
async fn accept(listener: tokio::net::TcpListener, server: Arc<Server>) {
    let routes = TowerToHyperService::new(warp::service(routes::all(server.clone())));
    loop {
        let Ok((stream, theirs)) = listener.accept().await else {
            // Out of file descriptors, most likely. Spinning would not bring any back.
            tokio::time::sleep(Duration::from_millis(50)).await;
            continue;
        };
        let Ok(ours) = stream.set_nodelay(true).and_then(|()| stream.local_addr()) else { continue };
        let (peer, routes) = (Arc::new(guard::Peer { theirs, ours, is_our_user: Default::default() }), routes.clone());
        let service = service_fn(move |mut request: hyper::Request<hyper::body::Incoming>| {
            request.extensions_mut().insert(peer.clone());
            routes.call(request)
        });
        let server = server.clone();
        tokio::spawn(async move {
            server.keep_home();
            hyper::server::conn::http1::Builder::new()
                .serve_connection(TokioIo::new(stream), service)
                .with_upgrades()
                .await
        });
    }
}

async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(|error| Error::failed(format!("this is a bug in docent: {error}")))
}

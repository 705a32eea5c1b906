//! The WebSocket to the daemon, which reconnects by itself. It has its own threads, so that a key never waits for it.

use crate::inbox::{Inbox, Message};
use docent_error::{Context, LogError, Result};
use docent_system::thread::dedicated;
use std::net::{Ipv4Addr, TcpStream};
use std::sync::mpsc::{self, Sender};
use std::time::Duration;
use tungstenite::protocol::{Role, WebSocketConfig};
use tungstenite::{ClientRequestBuilder, WebSocket};

/// The milliseconds before each try at reconnecting. The last is repeated.
const RECONNECT_DELAYS: [u64; 5] = [100, 200, 400, 600, 1000];

/// Where the daemon is.
pub struct Endpoint {
    pub port: u16,
    pub token: String,
}

/// `locate` is asked before each try, since the next daemon may have another port.
pub fn keep_connected(mut locate: impl FnMut() -> Result<Endpoint> + Send + 'static, inbox: Inbox) {
    dedicated("socket", move || {
        let mut failures = 0;
        loop {
            if let Some(socket) = locate().and_then(connect).or_debug("connecting to the daemon") {
                failures = 0;
                serve(socket, &inbox).or_debug("reading from the daemon");
            }
            if !inbox.post(Message::Disconnected) {
                return;
            }
            std::thread::sleep(Duration::from_millis(RECONNECT_DELAYS[failures.min(RECONNECT_DELAYS.len() - 1)]));
            failures += 1;
        }
    });
}

fn connect(Endpoint { port, token }: Endpoint) -> Result<WebSocket<TcpStream>> {
    let stream = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).context("the daemon's port")?;
    stream.set_nodelay(true).context("the daemon's port")?;
    let address = format!("ws://127.0.0.1:{port}/ws").parse().context("the daemon's address")?;
    let request = ClientRequestBuilder::new(address).with_header("Authorization", format!("Bearer {token}"));
    // A change of many files is one long frame.
    let config = WebSocketConfig::default().max_frame_size(None).max_message_size(None);
    let (socket, _) = tungstenite::client::client_with_config(request, stream, Some(config)).context("the socket")?;
    Ok(socket)
}

/// Returns when the connection or the shell has ended.
fn serve(mut socket: WebSocket<TcpStream>, inbox: &Inbox) -> Result<()> {
    let sender = start_writer(socket.get_ref().try_clone().context("the socket")?);
    let mut is_wanted = inbox.post(Message::Connected(sender));
    while is_wanted {
        if let tungstenite::Message::Text(frame) = socket.read().context("the socket")? {
            is_wanted = inbox.post(Message::Frame(frame.as_str().into()));
        }
    }
    Ok(())
}

/// Dropping the sender closes the connection, once all that was sent has been written.
fn start_writer(stream: TcpStream) -> Sender<String> {
    let (sender, frames) = mpsc::channel::<String>();
    dedicated("socket writer", move || {
        let mut socket = WebSocket::from_raw_socket(stream, Role::Client, None);
        for frame in frames {
            // After a failure the reader reconnects, and the viewer repeats what matters.
            socket.send(frame.into()).or_debug("writing to the daemon")?;
        }
        socket.close(None).or_debug("closing the socket")
    });
    sender
}

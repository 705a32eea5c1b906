//! A window's WebSocket.

use super::{Server, blocking, page};
use docent_error::LogError;
use docent_protocol::{Build, ToHost, ToViewer};
use docent_review::{Connection, Feed};
use futures_util::stream::{SplitSink, SplitStream};
use futures_util::{SinkExt, StreamExt};
use parking_lot::Mutex;
use std::sync::Arc;
use tokio::sync::watch;
use warp::ws::{Message, WebSocket};

pub async fn serve(server: Arc<Server>, socket: WebSocket) {
    let (mut sink, mut stream) = socket.split();
    let welcome = ToViewer::Welcome { build: Build::current(), page: page::HASH.into() };
    if sink.send(frame(&[welcome])).await.or_debug("greeting a window").is_none() {
        return;
    }
    let Some(hello) = receive(&mut stream).await else { return };
    let hub = server.api.hub.clone();
    let changes = hub.services.notifier.subscribe();
    let opened = blocking(move || Connection::open(&hub, hello)).await.or_warn("taking in a window");
    let Some(connection) = opened.flatten().map(Arc::new) else { return };
    // Whatever the window sent before it closed is still done, so reading decides when this ends.
    let feed = Arc::new(Mutex::new(connection.feed()));
    let writing = tokio::spawn(write(feed.clone(), changes, sink));
    while let Some(message) = receive(&mut stream).await {
        if !Connection::may_block_on(&message) {
            connection.receive(message);
            continue;
        }
        let server = server.clone();
        let connection = connection.clone();
        let done = blocking(move || {
            server.restore_home();
            connection.receive(message);
        });
        done.await.or_warn("handling a window's message");
    }
    writing.abort();
    writing.await.or_debug("ending a window's feed");
    let close = move || {
        connection.close();
        // The feed may be the last to hold a view, and dropping that waits for its gits.
        drop(feed);
    };
    blocking(close).await.or_warn("closing a window");
}

/// Skips what it cannot read: a window of another build can still deliver its comments.
async fn receive(stream: &mut SplitStream<WebSocket>) -> Option<ToHost> {
    loop {
        let frame = stream.next().await?.or_debug("reading from a window")?;
        if !frame.is_text() && !frame.is_binary() {
            continue;
        }
        if let Some(message) = serde_json::from_slice(frame.as_bytes()).or_debug("skipping a window's message") {
            return Some(message);
        }
    }
}

async fn write(feed: Arc<Mutex<Feed>>, mut changes: watch::Receiver<()>, mut sink: SplitSink<WebSocket, Message>) {
    loop {
        changes.mark_unchanged();
        let feed = feed.clone();
        let next = blocking(move || {
            let batch = feed.lock().next_batch();
            let message = (!batch.messages.is_empty()).then(|| frame(&batch.messages));
            (message, batch.has_more)
        });
        // After a panic, closing has the window reconnect and start afresh.
        let Some((message, has_more)) = next.await.or_warn("preparing a window's frame") else {
            sink.close().await.or_debug("closing a window's socket");
            return;
        };
        if let Some(message) = message
            && sink.send(message).await.or_debug("writing to a window").is_none()
        {
            return;
        }
        if !has_more && changes.changed().await.is_err() {
            return;
        }
    }
}

fn frame(messages: &[ToViewer]) -> Message {
    Message::text(serde_json::to_string(messages).expect("plain data"))
}

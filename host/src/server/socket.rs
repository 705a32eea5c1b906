//! A window's WebSocket.

use super::{Server, blocking, page};
use docent_error::LogError;
use docent_protocol::{Build, ToHost, ToViewer};
use docent_review::{Feed, Hub, Window};
use futures_util::stream::{SplitSink, SplitStream};
use futures_util::{SinkExt, StreamExt};
use std::sync::Arc;
use warp::ws::{Message, WebSocket};

pub async fn serve(server: Arc<Server>, socket: WebSocket) {
    let hub = server.api.hub.clone();
    let (mut sink, mut stream) = socket.split();
    let welcome = ToViewer::Welcome { build: Build::current(), page: page::HASH.into() };
    if sink.send(frame(&[welcome])).await.or_debug("greeting a window").is_none() {
        return;
    }
    let Some(ToHost::Hello { session, came_from, reconnecting, left }) = receive(&mut stream).await else { return };
    let window = hub.connect(session, came_from, reconnecting, &left);
    // Whatever the window sent before it closed is still done, so reading decides when this ends.
    let writing = tokio::spawn(write(hub.clone(), window.clone(), sink));
    while let Some(message) = receive(&mut stream).await {
        if let Some(slow) = hub.receive_quickly(&window, message) {
            let server = server.clone();
            let window = window.clone();
            let done = blocking(move || {
                server.restore_home();
                server.api.hub.receive(&window, slow);
            });
            done.await.or_warn("handling a window's message");
        }
    }
    writing.abort();
    hub.disconnect(&window);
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

async fn write(hub: Arc<Hub>, window: Arc<Window>, mut sink: SplitSink<WebSocket, Message>) {
    let mut bell = hub.services.bell.listen();
    let mut feed = Feed::new(hub, window);
    loop {
        bell.mark_unchanged();
        let next = blocking(move || {
            let (messages, more) = feed.next_frame();
            (feed, (!messages.is_empty()).then(|| frame(&messages)), more)
        });
        // After a panic, closing has the window reconnect and start afresh.
        let Some((returned_feed, message, more)) = next.await.or_warn("preparing a window's frame") else {
            sink.close().await.or_debug("closing a window's socket");
            return;
        };
        feed = returned_feed;
        if let Some(message) = message
            && sink.send(message).await.or_debug("writing to a window").is_none()
        {
            return;
        }
        if !more && bell.changed().await.is_err() {
            return;
        }
    }
}

fn frame(messages: &[ToViewer]) -> Message {
    Message::text(serde_json::to_string(messages).expect("plain data"))
}

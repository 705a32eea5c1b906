//! The WebSocket to the daemon, which reconnects by itself.

use crate::Handler;
use crate::log::{self, OrLog};
use crate::shell::Shell;
use docent_protocol::{SUBPROTOCOL, TOKEN_SUBPROTOCOL, ToHost};
use docent_viewer::Viewer;
use wasm_bindgen::prelude::*;
use web_sys::{Event, MessageEvent, WebSocket};

/// The milliseconds before each try at reconnecting. The last is repeated.
const RECONNECT_DELAYS: [i32; 5] = [100, 200, 400, 600, 1000];

/// It closes when it is dropped.
#[derive(Default)]
pub struct Socket {
    connection: Option<(WebSocket, Handler)>,
    /// How often it has closed since it was last open.
    failures: usize,
}

impl Socket {
    /// While the socket is closed, this does nothing. The viewer repeats what matters when it reconnects.
    pub fn send(&self, message: &ToHost) {
        if let Some((socket, _)) = &self.connection
            && socket.ready_state() == WebSocket::OPEN
        {
            let json = serde_json::to_string(message).expect("a message is plain data, which JSON can always hold");
            socket.send_with_str(&json).or_log("send to the daemon");
        }
    }

    fn next_reconnect_delay(&mut self) -> i32 {
        let delay = RECONNECT_DELAYS[self.failures.min(RECONNECT_DELAYS.len() - 1)];
        self.failures += 1;
        delay
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        if let Some((socket, _)) = &self.connection {
            set_handler(socket, None);
            socket.close().or_log("close the socket");
        }
    }
}

/// Starts to connect. To hear the answer, mount a viewer with the socket before this task ends.
#[wasm_bindgen]
pub fn dial(url: &str, token: Option<String>) -> Option<WebSocket> {
    let subprotocols = js_sys::Array::of1(&SUBPROTOCOL.into());
    if let Some(token) = token {
        subprotocols.push(&format!("{TOKEN_SUBPROTOCOL}{token}").into());
    }
    // The browser's own message can quote the subprotocols, and so the token. Only its name is logged.
    let socket = WebSocket::new_with_str_sequence(url, &subprotocols);
    socket.map_err(|error| error.unchecked_into::<js_sys::Error>().name()).or_log("open a socket to the daemon")
}

/// Listens on a socket that is connecting already, or else on a new one.
pub fn connect(shell: &Shell, dialled: Option<WebSocket>) {
    let Some(url) = &shell.options.socket_url else { return };
    let Some(socket) = dialled.or_else(|| dial(url, shell.options.token.clone())) else {
        shell.update(Viewer::disconnected);
        return;
    };
    let handler = Handler::new(shell.handler(on_event));
    set_handler(&socket, Some(handler.as_ref().unchecked_ref()));
    shell.socket.borrow_mut().connection = Some((socket, handler));
}

fn on_event(shell: &Shell, event: Event) {
    match event.type_().as_str() {
        "open" => {
            shell.socket.borrow_mut().failures = 0;
            shell.update(Viewer::connected);
        }
        "message" => match event.unchecked_ref::<MessageEvent>().data().as_string() {
            Some(frame) => on_frame(shell, &frame),
            None => log::warn("the daemon sent a frame that is not text"),
        },
        _ => {
            let delay = shell.socket.borrow_mut().next_reconnect_delay();
            shell.after(delay, |shell| connect(shell, None));
            shell.update(Viewer::disconnected);
        }
    }
}

fn on_frame(shell: &Shell, frame: &str) {
    // Parsing at once would also clear whatever the person has selected with the mouse.
    if shell.options.owned && !shell.term.has_selection() {
        shell.term.parse_next_write_at_once();
    }
    shell.update(|viewer| viewer.receive(frame));
    // This asks the host for colours. Left to the timer, it would wait for the browser to paint.
    shell.settle();
}

fn set_handler(socket: &WebSocket, handler: Option<&js_sys::Function>) {
    socket.set_onopen(handler);
    socket.set_onmessage(handler);
    socket.set_onclose(handler);
}

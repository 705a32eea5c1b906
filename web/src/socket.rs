//! The WebSocket, which comes back by itself.

use super::{Handler, Shell};
use docent_protocol::{SUBPROTOCOL, TOKEN_SUBPROTOCOL, ToHost};
use docent_viewer::Viewer;
use wasm_bindgen::prelude::*;
use web_sys::{Event, MessageEvent, WebSocket};

/// Milliseconds before each try at reconnecting. The last is repeated.
const PAUSES: [i32; 5] = [100, 200, 400, 600, 1000];

/// It closes when it is dropped.
#[derive(Default)]
pub struct Socket {
    open: Option<(WebSocket, Handler)>,
    failures: usize,
}

impl Socket {
    pub fn send(&self, message: &ToHost) {
        if let Some((socket, _)) = self.open.as_ref().filter(|(socket, _)| socket.ready_state() == WebSocket::OPEN) {
            let _ = socket.send_with_str(&serde_json::to_string(message).expect("plain data"));
        }
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        if let Some((socket, _)) = &self.open {
            set_handler(socket, None);
            let _ = socket.close();
        }
    }
}

/// Starts to connect. To hear the answer, mount a viewer with the socket before this task ends.
#[wasm_bindgen]
pub fn dial(url: &str, token: Option<String>) -> Option<WebSocket> {
    let offered = [SUBPROTOCOL.to_owned()].into_iter().chain(token.map(|token| format!("{TOKEN_SUBPROTOCOL}{token}")));
    WebSocket::new_with_str_sequence(url, &offered.map(JsValue::from).collect::<js_sys::Array>()).ok()
}

impl Shell {
    pub(super) fn connect(&self, dialled: Option<WebSocket>) {
        let Some(url) = &self.options.socket_url else { return };
        let Some(socket) = dialled.or_else(|| dial(url, self.options.token.clone())) else {
            return self.update(Viewer::disconnected);
        };
        let this = self.this.clone();
        let handler = Handler::new(move |event| this.upgrade().map_or((), |shell| shell.on_socket(&event)));
        set_handler(&socket, Some(handler.as_ref().unchecked_ref()));
        self.socket.borrow_mut().open = Some((socket, handler));
    }

    fn on_socket(&self, event: &Event) {
        match event.type_().as_str() {
            "open" => {
                self.socket.borrow_mut().failures = 0;
                self.update(Viewer::connected);
            }
            "message" => {
                let frame = event.unchecked_ref::<MessageEvent>().data().as_string().unwrap_or_default();
                // Hurrying would also drop whatever the person has selected with the mouse.
                if self.options.owned && !self.term.has_selection() {
                    self.term.hurry();
                }
                self.update(|viewer| viewer.receive(&frame));
                // Colours wait for this, and a timer would wait for the browser to paint.
                self.settle();
            }
            _ => {
                let failures = self.socket.borrow().failures;
                self.socket.borrow_mut().failures += 1;
                self.later(PAUSES[failures.min(PAUSES.len() - 1)], |shell| shell.connect(None));
                self.update(Viewer::disconnected);
            }
        }
    }
}

fn set_handler(socket: &WebSocket, handler: Option<&js_sys::Function>) {
    socket.set_onopen(handler);
    socket.set_onmessage(handler);
    socket.set_onclose(handler);
}

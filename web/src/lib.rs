//! Binds the viewer to a page: xterm.js, the keyboard and mouse, the socket and the browser's storage.
//!
//! It makes no decisions about a review. It turns the page's events into the viewer's input, and carries out the
//! viewer's effects.
#![cfg(target_arch = "wasm32")]

mod borrow;
mod events;
mod field;
mod log;
mod shell;
mod socket;
mod storage;
mod terminal;

use shell::Shell;
use std::rc::Rc;
use terminal::Term;
use wasm_bindgen::prelude::*;

type Handler = Closure<dyn Fn(web_sys::Event)>;

/// A viewer on a terminal. Freeing it gives the terminal back, and leaves nothing behind.
#[wasm_bindgen]
pub struct Mounted(Rc<Shell>);

#[wasm_bindgen]
impl Mounted {
    /// `terminal` must be open. `emit` is called with each event. `socket` is from [`socket::dial`].
    #[wasm_bindgen(constructor)]
    pub fn new(
        terminal: JsValue,
        options: JsValue,
        emit: js_sys::Function,
        socket: Option<web_sys::WebSocket>,
    ) -> Result<Mounted, JsError> {
        let options = serde_wasm_bindgen::from_value(options)?;
        let term = Term::new(terminal).ok_or_else(|| JsError::new("docent: open the terminal before mounting"))?;
        let shell = Shell::new(term, options, emit, random_seed()?);
        socket::connect(&shell, socket);
        events::listen(&shell);
        shell.start();
        Ok(Mounted(shell))
    }

    /// Whether a review has the terminal.
    #[wasm_bindgen(getter)]
    pub fn active(&self) -> bool {
        self.0.is_active()
    }

    /// Takes a frame as if the daemon had sent it.
    pub fn receive(&self, frame: &str) {
        self.0.update(|viewer| viewer.receive(frame));
    }
}

impl Drop for Mounted {
    fn drop(&mut self) {
        self.0.stop();
    }
}

fn random_seed() -> Result<u64, JsError> {
    let mut seed = [0; 8];
    window()
        .crypto()
        .and_then(|crypto| crypto.get_random_values_with_u8_array(&mut seed))
        .map_err(|error| JsError::new(&format!("docent: the page has no random numbers: {error:?}")))?;
    Ok(u64::from_le_bytes(seed))
}

fn window() -> web_sys::Window {
    web_sys::window().expect("the viewer runs in a page")
}

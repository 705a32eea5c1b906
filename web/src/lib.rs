//! Binds the viewer to a page: xterm.js, the keyboard and mouse, the socket and the browser's storage.
#![cfg(target_arch = "wasm32")]

mod borrow;
mod events;
mod field;
mod socket;
mod terminal;

use borrow::Borrowed;
use docent_viewer::{Effect, Event, Painter, Viewer};
use events::Listeners;
use field::FieldView;
use serde::{Deserialize, Serialize};
use socket::Socket;
use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};
use terminal::Term;
use wasm_bindgen::prelude::*;

/// Milliseconds between tries at what the store has refused.
const RETRY_EVERY: i32 = 3000;

type Handler = Closure<dyn Fn(web_sys::Event)>;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Options {
    /// The daemon's WebSocket. With none, nothing connects, and frames come by [`Mounted::receive`].
    socket_url: Option<String>,
    token: Option<String>,
    session: Option<String>,
    /// The terminal is docent's own, and shows the idle page. Otherwise it is an app's, on loan.
    owned: bool,
}

/// A viewer on a terminal. Freeing it gives the terminal back, and leaves nothing behind.
#[wasm_bindgen]
pub struct Mounted(Rc<Shell>);

struct Shell {
    this: Weak<Shell>,
    options: Options,
    emit: js_sys::Function,
    term: Term,
    viewer: RefCell<Viewer>,
    /// For the terminal's normal screen, and for its alternate one.
    painters: RefCell<[Painter; 2]>,
    is_active: Cell<bool>,
    borrowed: RefCell<Option<Borrowed>>,
    field: RefCell<Option<FieldView>>,
    socket: RefCell<Socket>,
    listeners: RefCell<Listeners>,
    is_settling: Cell<bool>,
}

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
        let (options, term): (Options, _) = (
            serde_wasm_bindgen::from_value(options)?,
            Term::new(terminal).ok_or_else(|| JsError::new("docent: open the terminal before mounting"))?,
        );
        let mut seed = [0; 8];
        window()
            .crypto()
            .and_then(|crypto| crypto.get_random_values_with_u8_array(&mut seed))
            .map_err(|_| JsError::new("docent: the page has no random numbers"))?;
        let (columns, rows) = term.size();
        let viewer = Viewer::new(
            columns,
            rows,
            options.session.clone(),
            &stored(&options),
            u64::from_le_bytes(seed),
            js_sys::Date::now() as u64 * 1000,
        );
        let shell = Rc::new_cyclic(|this| Shell {
            this: this.clone(),
            options,
            emit,
            term,
            viewer: RefCell::new(viewer),
            painters: RefCell::default(),
            is_active: Cell::new(false),
            borrowed: RefCell::default(),
            field: RefCell::default(),
            socket: RefCell::default(),
            listeners: RefCell::default(),
            is_settling: Cell::new(false),
        });
        shell.connect(socket);
        if shell.options.owned {
            shell.term.use_our_widths();
        }
        shell.listen();
        shell.update(|viewer| viewer.prefer_dark(shell.prefers_dark()));
        shell.keep_trying();
        Ok(Mounted(shell))
    }

    /// Whether a review has the terminal.
    #[wasm_bindgen(getter)]
    pub fn active(&self) -> bool {
        self.0.is_active.get()
    }

    /// Takes a frame as if the daemon had sent it.
    pub fn receive(&self, frame: &str) {
        self.0.update(|viewer| viewer.receive(frame));
    }
}

impl Drop for Mounted {
    fn drop(&mut self) {
        let shell = &self.0;
        drop((shell.listeners.take(), shell.socket.take()));
        if shell.field.take().is_some() {
            shell.term.focus_if_free();
        }
        shell.set_active(false);
    }
}

impl Shell {
    /// Changes the viewer, draws, and carries out what it asks for.
    fn update<T>(&self, change: impl FnOnce(&mut Viewer) -> T) -> T {
        let result = change(&mut self.viewer.borrow_mut());
        let is_active = self.viewer.borrow().is_active();
        // One write, since only the first after a key or a message is parsed at once.
        let codes = self.set_active(is_active).to_owned() + &self.draw();
        if !codes.is_empty() {
            self.term.write(&codes);
        }
        self.carry_out();
        if !self.is_settling.replace(true) {
            self.later(0, |shell| {
                shell.is_settling.set(false);
                shell.settle();
            });
        }
        result
    }

    fn settle(&self) {
        self.viewer.borrow_mut().settle();
        self.carry_out();
    }

    /// Returns the codes that change screens, on a terminal of our own.
    fn set_active(&self, active: bool) -> &'static str {
        if self.is_active.replace(active) == active {
            return "";
        }
        self.painters.borrow_mut()[1] = Painter::default();
        if self.options.owned {
            return if active { "\x1b[?1049h" } else { "\x1b[?1049l" };
        }
        let this = self.this.clone();
        let ready = move || this.upgrade().map_or((), |shell| shell.start_on_loan());
        drop(self.borrowed.replace(active.then(|| Borrowed::new(&self.term, ready))));
        ""
    }

    /// The app's screen has been put aside, so ours can be drawn.
    fn start_on_loan(&self) {
        self.update(|viewer| viewer.prefer_dark(self.prefers_dark()));
    }

    fn draw(&self) -> String {
        let may_draw = if self.options.owned {
            !self.viewer.borrow().is_starting()
        } else {
            self.borrowed.borrow().as_ref().is_some_and(Borrowed::is_taken_over)
        };
        let frame = may_draw.then(|| self.viewer.borrow_mut().frame());
        frame.map_or(String::new(), |frame| self.painters.borrow_mut()[self.is_active.get() as usize].paint(frame))
    }

    fn carry_out(&self) {
        let effects = self.viewer.borrow_mut().take_effects();
        let mut events = Vec::new();
        for effect in effects {
            match effect {
                Effect::Send(message) => self.socket.borrow().send(&message),
                Effect::Copy(text) => drop(window().navigator().clipboard().write_text(&text)),
                Effect::Store(key, value) => store(&format!("{}{key}", prefix(&self.options)), value),
                Effect::Refuse(reason) => self.field.borrow().iter().for_each(|field| field.refuse(&reason)),
                Effect::Emit(event) => {
                    if let (Event::Look { .. }, Some(field)) = (&event, &*self.field.borrow()) {
                        let _ = field.colour(self.viewer.borrow().theme());
                    }
                    events.push(event);
                }
                Effect::Field(field) => {
                    let (theme, is_closing) = (self.viewer.borrow().theme(), field.is_none());
                    drop(self.field.take());
                    self.field.replace(field.and_then(|field| FieldView::open(&self.term, field, theme).ok()));
                    if is_closing {
                        self.term.focus();
                    }
                }
            }
        }
        // Last, since a listener may do anything, even dispose of us.
        for event in events.iter().filter_map(|event| event.serialize(&serde_wasm_bindgen::Serializer::new()).ok()) {
            let _ = self.emit.call1(&JsValue::NULL, &event);
        }
    }

    /// On loan, docent matches the terminal that it is in. Otherwise it follows the system.
    fn prefers_dark(&self) -> bool {
        if self.options.owned { events::dark_scheme().is_none_or(|query| query.matches()) } else { self.term.is_dark() }
    }

    fn keep_trying(&self) {
        self.later(RETRY_EVERY, |shell| {
            if shell.viewer.borrow().has_failed_sends() {
                shell.update(Viewer::tick);
            }
            shell.keep_trying();
        });
    }

    fn later(&self, milliseconds: i32, run: impl FnOnce(&Shell) + 'static) {
        let _ = window()
            .set_timeout_with_callback_and_timeout_and_arguments_0(self.callback(run).unchecked_ref(), milliseconds);
    }

    /// A function for JavaScript to call once. It does nothing if we have been disposed of.
    fn callback(&self, run: impl FnOnce(&Shell) + 'static) -> JsValue {
        let this = self.this.clone();
        Closure::once_into_js(move || this.upgrade().map_or((), |shell| run(&shell)))
    }
}

fn window() -> web_sys::Window {
    web_sys::window().expect("the viewer runs in a page")
}

fn prefix(options: &Options) -> String {
    format!("docent/{}/", options.socket_url.as_deref().unwrap_or_default())
}

fn stored(options: &Options) -> Vec<(String, String)> {
    let (Ok(Some(storage)), prefix) = (window().local_storage(), prefix(options)) else { return Vec::new() };
    let keys = (0..storage.length().unwrap_or(0)).filter_map(|index| storage.key(index).ok()?);
    keys.filter_map(|key| Some((key.strip_prefix(&prefix)?.to_owned(), storage.get_item(&key).ok()??))).collect()
}

/// With storage full or forbidden, the viewer still has its own copy for as long as the page lives.
fn store(key: &str, value: Option<String>) {
    if let Ok(Some(storage)) = window().local_storage() {
        let _ = value.map_or_else(|| storage.remove_item(key), |value| storage.set_item(key, &value));
    }
}

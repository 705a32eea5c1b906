//! Runs the viewer: after each input it draws the frame and carries out the effects.

use crate::borrow::Borrowed;
use crate::events::Listeners;
use crate::field::FieldView;
use crate::log::{self, OrLog};
use crate::socket::Socket;
use crate::storage::Storage;
use crate::terminal::Term;
use crate::window;
use docent_viewer::{AnsiEncoder, Effect, Event, Field, Viewer};
use serde::{Deserialize, Serialize};
use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};
use wasm_bindgen::prelude::*;
use web_sys::MediaQueryList;

/// The time between tries at sending what the store has refused.
const RETRY_MILLISECONDS: i32 = 3000;

const HIDE_CURSOR: &str = "\x1b[?25l";
const ENTER_ALTERNATE_SCREEN: &str = "\x1b[?1049h";
const LEAVE_ALTERNATE_SCREEN: &str = "\x1b[?1049l";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Options {
    /// The daemon's WebSocket. With none, nothing connects, and frames come by [`crate::Mounted::receive`].
    pub socket_url: Option<String>,
    pub token: Option<String>,
    session: Option<String>,
    /// Whether the terminal is docent's own, and so shows the idle page. Otherwise it is borrowed from an app.
    pub owned: bool,
}

pub struct Shell {
    pub options: Options,
    pub term: Term,
    pub field: RefCell<Option<FieldView>>,
    pub socket: RefCell<Socket>,
    pub listeners: RefCell<Listeners>,
    this: Weak<Shell>,
    emit: js_sys::Function,
    storage: Storage,
    viewer: RefCell<Viewer>,
    encoders: RefCell<Encoders>,
    is_active: Cell<bool>,
    borrowed: RefCell<Option<Borrowed>>,
    is_settle_scheduled: Cell<bool>,
}

/// Each of the terminal's two screens keeps what was last drawn on it, so each has an encoder of its own.
#[derive(Default)]
struct Encoders {
    normal: AnsiEncoder,
    alternate: AnsiEncoder,
}

impl Shell {
    pub fn new(term: Term, options: Options, emit: js_sys::Function, seed: u64) -> Rc<Self> {
        let storage = Storage::new(options.socket_url.as_deref());
        let (columns, rows) = term.size();
        let microseconds = js_sys::Date::now() as u64 * 1000;
        let viewer =
            Viewer::new(columns, rows, options.session.clone().map(Into::into), &storage.load(), seed, microseconds);
        Rc::new_cyclic(|this| Shell {
            options,
            term,
            field: RefCell::default(),
            socket: RefCell::default(),
            listeners: RefCell::default(),
            this: this.clone(),
            emit,
            storage,
            viewer: RefCell::new(viewer),
            encoders: RefCell::default(),
            is_active: Cell::new(false),
            borrowed: RefCell::default(),
            is_settle_scheduled: Cell::new(false),
        })
    }

    pub fn start(&self) {
        if self.options.owned {
            self.term.use_viewer_widths();
            self.term.set_read_only(true);
            self.term.write(HIDE_CURSOR);
        }
        self.follow_colour_scheme();
        self.keep_retrying();
    }

    pub fn stop(&self) {
        drop(self.listeners.take());
        drop(self.socket.take());
        if self.field.take().is_some() {
            self.term.focus_if_free();
        }
        self.set_active(false);
    }

    /// Whether a review has the terminal.
    pub fn is_active(&self) -> bool {
        self.is_active.get()
    }

    pub fn is_selecting(&self) -> bool {
        self.viewer.borrow().is_selecting()
    }

    /// Changes the viewer, draws, and carries out what it asks for.
    pub fn update<T>(&self, change: impl FnOnce(&mut Viewer) -> T) -> T {
        let result = change(&mut self.viewer.borrow_mut());
        let is_active = self.viewer.borrow().is_active();
        // The codes go in one write, since only the first write after a key or a message is parsed at once.
        let codes = self.set_active(is_active).to_owned() + &self.draw();
        if !codes.is_empty() {
            self.term.write(&codes);
        }
        self.carry_out_effects();
        if !self.is_settle_scheduled.replace(true) {
            self.after(0, |shell| {
                shell.is_settle_scheduled.set(false);
                shell.settle();
            });
        }
        result
    }

    pub fn settle(&self) {
        self.viewer.borrow_mut().settle();
        self.carry_out_effects();
    }

    pub fn resized(&self) {
        // The terminal has reflowed what it had, so the next frame must be written whole.
        self.encoders.take();
        let (columns, rows) = self.term.size();
        self.update(|viewer| viewer.resize(columns, rows));
    }

    /// A borrowed terminal keeps its app's colours, so docent matches those. Its own terminal follows the system.
    pub fn follow_colour_scheme(&self) {
        let is_dark = if self.options.owned {
            dark_scheme_query().is_none_or(|query| query.matches())
        } else {
            self.term.is_dark()
        };
        self.update(|viewer| viewer.prefer_dark(is_dark));
    }

    /// Runs `work` after a delay, unless the shell has been disposed of by then.
    pub fn after(&self, milliseconds: i32, work: impl FnOnce(&Shell) + 'static) {
        let this = self.this.clone();
        let callback = Closure::once_into_js(move || {
            if let Some(shell) = this.upgrade() {
                work(&shell);
            }
        });
        window()
            .set_timeout_with_callback_and_timeout_and_arguments_0(callback.unchecked_ref(), milliseconds)
            .or_log("set a timer");
    }

    /// Wraps `handle` for JavaScript to keep. It does not keep the shell alive, and does nothing once that is gone.
    pub fn handler<T, F: Fn(&Shell, T) + 'static>(&self, handle: F) -> impl Fn(T) + use<T, F> {
        let this = self.this.clone();
        move |argument| {
            if let Some(shell) = this.upgrade() {
                handle(&shell, argument);
            }
        }
    }

    /// Borrows an app's terminal or gives it back. For docent's own, it returns the codes that switch screens.
    fn set_active(&self, active: bool) -> &'static str {
        if self.is_active.replace(active) == active {
            return "";
        }
        self.encoders.borrow_mut().alternate = AnsiEncoder::default();
        if self.options.owned {
            return if active { ENTER_ALTERNATE_SCREEN } else { LEAVE_ALTERNATE_SCREEN };
        }
        // This also draws the first frame, which had to wait until the app's screen was put aside.
        let on_ready = self.handler(|shell, ()| shell.follow_colour_scheme());
        let borrowed = active.then(|| Borrowed::new(&self.term, move || on_ready(())));
        drop(self.borrowed.replace(borrowed));
        ""
    }

    fn draw(&self) -> String {
        let may_draw = if self.options.owned {
            !self.viewer.borrow().is_starting()
        } else {
            self.borrowed.borrow().as_ref().is_some_and(Borrowed::is_taken_over)
        };
        if !may_draw {
            return String::new();
        }
        let frame = self.viewer.borrow_mut().frame();
        let mut encoders = self.encoders.borrow_mut();
        if self.is_active() { encoders.alternate.encode(frame) } else { encoders.normal.encode(frame) }
    }

    fn carry_out_effects(&self) {
        let effects = self.viewer.borrow_mut().take_effects();
        let mut events = Vec::new();
        for effect in effects {
            match effect {
                Effect::Send(message) => self.socket.borrow().send(&message),
                Effect::Copy(text) => {
                    log::log_rejection(&window().navigator().clipboard().write_text(&text), "copy to the clipboard");
                }
                Effect::Store(key, value) => self.storage.store(&key, value.as_deref()),
                Effect::OpenField(field) => self.open_field(&field),
                Effect::UpdateField(field) => {
                    if let Some(view) = &*self.field.borrow() {
                        view.update(&field).or_log("update the text field");
                    }
                }
                Effect::CloseField => {
                    drop(self.field.take());
                    self.term.focus();
                }
                Effect::Emit(event) => {
                    if let (Event::Look { .. }, Some(view)) = (&event, &*self.field.borrow()) {
                        view.set_theme(self.viewer.borrow().theme()).or_log("colour the text field");
                    }
                    events.push(event);
                }
                Effect::Log(message) => log::warn(&message),
            }
        }
        // Events go out last, since a listener may do anything, even dispose of the shell.
        for event in events {
            self.emit(&event).or_log("emit an event");
        }
    }

    fn open_field(&self, field: &Field) {
        drop(self.field.take());
        let theme = self.viewer.borrow().theme();
        self.field.replace(FieldView::open(&self.term, field, theme).or_log("open the text field"));
    }

    fn emit(&self, event: &Event) -> Result<JsValue, JsValue> {
        self.emit.call1(&JsValue::NULL, &event.serialize(&serde_wasm_bindgen::Serializer::new())?)
    }

    fn keep_retrying(&self) {
        self.after(RETRY_MILLISECONDS, |shell| {
            if shell.viewer.borrow().has_failed_sends() {
                shell.update(Viewer::tick);
            }
            shell.keep_retrying();
        });
    }
}

pub fn dark_scheme_query() -> Option<MediaQueryList> {
    window().match_media("(prefers-color-scheme: dark)").or_log("ask for the system's colour scheme")?
}

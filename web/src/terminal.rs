//! The only module that knows xterm.js. It uses xterm-js-sys where that still fits xterm.js 5 and 6,
//! and reads the rest by name.

mod aside;
mod widths;

pub use aside::SavedScreen;

use crate::log::OrLog;
use js_sys::{Array, Function, Object, Reflect};
use wasm_bindgen::prelude::*;
use web_sys::Element;
use xterm_js_sys::xterm::{Disposable, ResizeEventData, Terminal};

#[derive(Clone)]
pub struct Term {
    terminal: Terminal,
    pub element: Element,
    /// The object that every write passes through, and its own method for that.
    core: JsValue,
    write: Function,
}

/// Where the terminal's cells are in the page, in pixels.
pub struct Grid {
    pub left: f64,
    pub top: f64,
    pub cell_width: f64,
    pub cell_height: f64,
}

/// Stops listening when it is dropped.
pub struct Subscription(
    Disposable,
    #[expect(dead_code, reason = "the listener must live as long as the subscription")]
    Closure<dyn FnMut(ResizeEventData)>,
);

impl Drop for Subscription {
    fn drop(&mut self) {
        self.0.dispose();
    }
}

impl Term {
    /// Returns `None` unless `terminal` is an xterm.js Terminal that has been opened.
    pub fn new(terminal: JsValue) -> Option<Self> {
        let core = get(&terminal, "_core");
        let prototype = Object::get_prototype_of(core.dyn_ref::<Object>()?);
        let write = get(&prototype, "write").dyn_ref::<Function>()?.clone();
        let terminal: Terminal = terminal.unchecked_into();
        Some(Term { element: terminal.element()?, terminal, core, write })
    }

    /// Returns the columns and the rows.
    pub fn size(&self) -> (usize, usize) {
        (self.terminal.cols().into(), self.terminal.rows().into())
    }

    /// Goes to the screen even while other writes are held.
    pub fn write(&self, codes: &str) {
        self.write_then(&codes.into(), &JsValue::UNDEFINED);
    }

    pub fn write_then(&self, data: &JsValue, parsed: &JsValue) {
        self.write.call2(&self.core, data, parsed).or_log("write to the terminal");
    }

    /// Has the next write parsed at once, as the echo of a key is, and not after a timer.
    pub fn parse_next_write_at_once(&self) {
        call(&self.terminal, "input", &["".into(), true.into()]);
    }

    /// Runs `work` when all that has been written so far has been parsed, and before anything later is.
    pub fn once_parsed(&self, work: impl FnOnce() + 'static) {
        self.write_then(&"".into(), &Closure::once_into_js(work));
    }

    /// Sends everyone else's calls of `method` to `replacement`, or with `None` stops doing so. The core is
    /// the one place that both `write` and `writeln` reach, even if an app bound them long ago.
    pub fn divert(&self, method: &str, replacement: Option<&JsValue>) {
        let outcome = match replacement {
            Some(replacement) => Reflect::set(&self.core, &method.into(), replacement),
            None => Reflect::delete_property(self.core.unchecked_ref::<Object>(), &method.into()),
        };
        outcome.or_log("divert the terminal's output");
    }

    pub fn focus(&self) {
        self.terminal.focus();
    }

    /// Keys that the person is typing elsewhere in the app must not become commands of ours.
    pub fn focus_if_free(&self) {
        let focused = self.element.owner_document().and_then(|document| document.active_element());
        if focused.is_none_or(|element| element.tag_name() == "BODY") {
            self.focus();
        }
    }

    pub fn has_focus(&self) -> bool {
        self.element.class_list().contains("focus")
    }

    /// Tells the program whether it has the focus, if it has asked to be told.
    pub fn report_focus(&self) {
        let term = self.clone();
        self.once_parsed(move || {
            if term.mode("sendFocusMode").is_truthy() {
                let report = if term.has_focus() { "\x1b[I" } else { "\x1b[O" };
                call(&term.terminal, "input", &[report.into(), false.into()]);
            }
        });
    }

    pub fn has_selection(&self) -> bool {
        self.terminal.has_selection()
    }

    pub fn clear_selection(&self) {
        self.terminal.clear_selection();
    }

    pub fn on_resize(&self, mut resized: impl FnMut() + 'static) -> Subscription {
        let closure = Closure::new(move |_: ResizeEventData| resized());
        Subscription(self.terminal.on_resize(&closure), closure)
    }

    /// While it is set, an input method does not take keys that are meant for the viewer. Returns what it was.
    pub fn set_read_only(&self, read_only: bool) -> bool {
        let Some(textarea) = self.terminal.textarea() else { return false };
        let was_read_only = textarea.read_only();
        textarea.set_read_only(read_only);
        was_read_only
    }

    /// Returns the value that it had.
    pub fn set_option(&self, name: &str, value: &JsValue) -> JsValue {
        replace(&get(&self.terminal, "options"), name, value)
    }

    /// Has it measure text as the viewer does. Returns the name of the widths that it used before.
    pub fn use_viewer_widths(&self) -> JsValue {
        self.with_unicode(|unicode| {
            if !Array::from(&get(unicode, "versions")).includes(&widths::VERSION.into(), 0) {
                call(unicode, "register", &[widths::provider()]);
            }
        });
        self.use_widths(&widths::VERSION.into())
    }

    fn use_widths(&self, version: &JsValue) -> JsValue {
        self.with_unicode(|unicode| replace(unicode, "activeVersion", version))
    }

    fn mode(&self, name: &str) -> JsValue {
        get(&get(&self.terminal, "modes"), name)
    }

    /// A terminal that the app has disposed of still works through its queue of writes.
    pub fn is_disposed(&self) -> bool {
        [&self.core, &get(&self.core, "_store")].into_iter().any(|holder| get(holder, "_isDisposed").is_truthy())
    }

    pub fn is_dark(&self) -> bool {
        let colours = get(&get(&self.core, "_themeService"), "colors");
        let rgba = get(&get(&colours, "background"), "rgba").as_f64().unwrap_or(0.0) as u32;
        let [red, green, blue, _] = rgba.to_be_bytes().map(u32::from);
        // The weights are roughly how bright each channel looks.
        let brightness = (3 * red + 6 * green + blue) / 10;
        brightness < 128
    }

    pub fn grid(&self) -> Grid {
        let screen = self.element.query_selector(".xterm-screen").or_log("find the terminal's screen").flatten();
        let area = screen.as_ref().unwrap_or(&self.element).get_bounding_client_rect();
        let (columns, rows) = self.size();
        Grid {
            left: area.left(),
            top: area.top(),
            cell_width: area.width() / columns as f64,
            cell_height: area.height() / rows as f64,
        }
    }

    fn with_unicode<T>(&self, work: impl FnOnce(&JsValue) -> T) -> T {
        let was_allowed = self.set_option("allowProposedApi", &true.into());
        let result = work(&get(&self.terminal, "unicode"));
        self.set_option("allowProposedApi", &was_allowed);
        result
    }
}

/// Reads a property. As with JavaScript's `?.`, a missing object gives `undefined`, since the versions of xterm.js do
/// not all have the same private objects.
fn get(object: &JsValue, name: &str) -> JsValue {
    if !object.is_object() {
        return JsValue::UNDEFINED;
    }
    Reflect::get(object, &name.into()).or_log("read a property of the terminal").unwrap_or_default()
}

/// Sets a property, and returns the value that it had.
fn replace(object: &JsValue, name: &str, value: &JsValue) -> JsValue {
    let old = get(object, name);
    Reflect::set(object, &name.into(), value).or_log("set a property of the terminal");
    old
}

/// Calls a method, if this version of xterm.js has it.
fn call(object: &JsValue, method: &str, arguments: &[JsValue]) -> JsValue {
    let method = get(object, method);
    let Some(function) = method.dyn_ref::<Function>() else { return JsValue::UNDEFINED };
    function.apply(object, &arguments.iter().collect()).or_log("call a method of the terminal").unwrap_or_default()
}

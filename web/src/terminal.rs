//! The only module that knows xterm.js. It uses xterm-js-sys where that still fits xterm.js 5 and 6,
//! and reads the rest by name.

mod aside;

pub use aside::Aside;

use docent_viewer::char_width;
use js_sys::{Array, Function, Object, Reflect};
use wasm_bindgen::prelude::*;
use web_sys::Element;
use xterm_js_sys::xterm::{Disposable, ResizeEventData, Terminal};

const OUR_WIDTHS: &str = "docent";

// In JavaScript, since it runs for every character that the terminal parses.
#[wasm_bindgen(inline_js = "export function widths(version, measure) {
    const wcwidth = (code) => (code >= 32 && code < 127 ? 1 : measure(code));
    const charProperties = (code, before) => {
        const width = wcwidth(code), base = (before >> 1) & 3;
        return width === 0 && base > 0 ? (base << 1) | 1 : width << 1;
    };
    return { version, wcwidth, charProperties };
}")]
extern "C" {
    fn widths(version: &str, measure: JsValue) -> JsValue;
}

#[derive(Clone)]
pub struct Term {
    terminal: Terminal,
    pub element: Element,
    /// The object that every write passes through, and its own method for that.
    core: JsValue,
    write: Function,
}

/// Stops listening when it is dropped.
pub struct Subscription(
    Disposable,
    #[expect(dead_code, reason = "it must live as long")] Closure<dyn FnMut(ResizeEventData)>,
);

impl Drop for Subscription {
    fn drop(&mut self) {
        self.0.dispose();
    }
}

impl Term {
    pub fn new(terminal: JsValue) -> Option<Self> {
        let core = get(&terminal, "_core");
        let write = get(&Object::get_prototype_of(core.dyn_ref::<Object>()?), "write").dyn_into().ok()?;
        let terminal: Terminal = terminal.unchecked_into();
        Some(Term { element: terminal.element()?, terminal, core, write })
    }

    pub fn size(&self) -> (usize, usize) {
        (self.terminal.cols().into(), self.terminal.rows().into())
    }

    /// Goes to the screen even while other writes are held.
    pub fn write(&self, codes: &str) {
        self.write_then(&codes.into(), &JsValue::UNDEFINED);
    }

    pub fn write_then(&self, data: &JsValue, parsed: &JsValue) {
        let _ = self.write.call2(&self.core, data, parsed);
    }

    /// Has the next write parsed at once, as the echo of a key is, and not after a timer.
    pub fn hurry(&self) {
        call(&self.terminal, "input", &["".into(), true.into()]);
    }

    /// Runs `work` when all that has been written so far has been parsed, and before anything later is.
    pub fn once_parsed(&self, work: impl FnOnce() + 'static) {
        self.write_then(&"".into(), &Closure::once_into_js(work));
    }

    /// Sends everyone else's calls of `method` to `stand_in`, or with `None` stops doing so. The core is
    /// the one place that both `write` and `writeln` reach, even if an app bound them long ago.
    pub fn divert(&self, method: &str, stand_in: Option<&JsValue>) {
        let _ = match stand_in {
            Some(stand_in) => Reflect::set(&self.core, &method.into(), stand_in),
            None => Reflect::delete_property(self.core.unchecked_ref::<Object>(), &method.into()),
        };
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

    /// While it is set, an input method does not take keys that are meant for us.
    pub fn set_read_only(&self, read_only: bool) -> bool {
        self.terminal.textarea().is_some_and(|textarea| {
            let was = textarea.read_only();
            textarea.set_read_only(read_only);
            was
        })
    }

    /// Returns the value that it had.
    pub fn set_option(&self, name: &str, value: &JsValue) -> JsValue {
        replace(&get(&self.terminal, "options"), name, value)
    }

    /// Has it measure characters as we do, which neither of its own add-ons does. Returns what it used before.
    pub fn use_our_widths(&self) -> JsValue {
        self.with_unicode(|unicode| {
            if !Array::from(&get(unicode, "versions")).includes(&OUR_WIDTHS.into(), 0) {
                let measure = Closure::<dyn Fn(u32) -> usize>::new(|code| char::from_u32(code).map_or(1, char_width));
                call(unicode, "register", &[widths(OUR_WIDTHS, measure.into_js_value())]);
            }
        });
        self.use_widths(&OUR_WIDTHS.into())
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
        let background = get(&get(&get(&get(&self.core, "_themeService"), "colors"), "background"), "rgba");
        let [red, green, blue, _] = (background.as_f64().unwrap_or(0.0) as u32).to_be_bytes().map(u32::from);
        3 * red + 6 * green + blue < 1280
    }

    /// The top left corner of the cells in the page, and the size of one.
    pub fn grid(&self) -> ([f64; 2], [f64; 2]) {
        let area = self
            .element
            .query_selector(".xterm-screen")
            .ok()
            .flatten()
            .unwrap_or(self.element.clone())
            .get_bounding_client_rect();
        let (columns, rows) = self.size();
        ([area.left(), area.top()], [area.width() / columns as f64, area.height() / rows as f64])
    }

    fn with_unicode<T>(&self, work: impl FnOnce(&JsValue) -> T) -> T {
        let was_allowed = self.set_option("allowProposedApi", &true.into());
        let result = work(&get(&self.terminal, "unicode"));
        self.set_option("allowProposedApi", &was_allowed);
        result
    }
}

fn get(object: &JsValue, name: &str) -> JsValue {
    Reflect::get(object, &name.into()).unwrap_or_default()
}

fn replace(object: &JsValue, name: &str, value: &JsValue) -> JsValue {
    let old = get(object, name);
    let _ = Reflect::set(object, &name.into(), value);
    old
}

fn call(object: &JsValue, method: &str, arguments: &[JsValue]) -> JsValue {
    get(object, method)
        .dyn_ref::<Function>()
        .and_then(|function| function.apply(object, &arguments.iter().collect()).ok())
        .unwrap_or_default()
}

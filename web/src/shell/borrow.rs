//! Takes over an app's terminal for a review, and gives it back as it was.

use super::terminal::Term;
use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;
use wasm_bindgen::prelude::*;

/// Past this much held output, the oldest is dropped. It is far more than a scrollback keeps.
const MAX_HELD: u32 = 8 << 20;

/// Modes that would disturb our drawing when set, and the codes that set them.
const MODES: [(&str, &str); 2] = [("insertMode", "\x1b[4"), ("originMode", "\x1b[?6")];

/// The loan ends when this is dropped.
pub struct Borrowed {
    term: Term,
    held: Rc<RefCell<Held>>,
    _hold: Closure<dyn FnMut(JsValue, JsValue)>,
    was_deaf: JsValue,
    was_read_only: bool,
    /// Unset until the app's earlier output has been parsed.
    before: Option<Before>,
}

#[derive(Default)]
struct Held {
    /// Data, its length, and the app's callback.
    writes: VecDeque<(JsValue, u32, JsValue)>,
    length: u32,
    /// The callbacks of writes that were dropped. They are owed, since apps count them for flow control.
    dropped: Option<Vec<JsValue>>,
}

struct Before {
    /// The codes that bring back the screen, the cursor and the modes.
    codes: String,
    widths: JsValue,
    scrolled_back: f64,
}

impl Borrowed {
    /// Cuts the terminal off from its program. `ready` is called when it can be taken over.
    pub fn new(term: &Term, ready: JsValue) -> Self {
        let held = Rc::new(RefCell::new(Held::default()));
        let hold = Closure::<dyn FnMut(JsValue, JsValue)>::new({
            let held = held.clone();
            move |data, callback| held.borrow_mut().push(data, callback)
        });
        term.divert(Some(hold.as_ref()));
        term.write_then(&"".into(), &ready);
        let was_read_only = term.set_read_only(true);
        Borrowed {
            term: term.clone(),
            held,
            _hold: hold,
            was_deaf: term.set_option("disableStdin", &true.into()),
            was_read_only,
            before: None,
        }
    }

    pub fn is_taken_over(&self) -> bool {
        self.before.is_some()
    }

    pub fn take_over(&mut self) {
        if self.before.is_some() {
            return;
        }
        let term = &self.term;
        let set_modes = |end: char| {
            MODES
                .iter()
                .filter(|(name, _)| term.mode(name).is_truthy())
                .map(|(_, code)| format!("{code}{end}"))
                .collect::<String>()
        };
        let cursor = if term.is_cursor_hidden() { "" } else { "\x1b[?25h" };
        // A full-screen program already has the alternate screen, so that is copied and drawn again.
        let (enter, leave) = match term.alternate_screen() {
            Some(screen) => ("\x1b7", format!("\x1b[0m\x1b[2J{screen}{}\x1b8", set_modes('h'))),
            None => ("\x1b[?1049h", format!("{}\x1b[?1049l", set_modes('h'))),
        };
        let (scrolled_back, unset_modes) = (term.scrolled_back(), set_modes('l'));
        self.before = Some(Before { codes: format!("{leave}{cursor}"), widths: term.use_our_widths(), scrolled_back });
        term.write(&format!("{enter}{unset_modes}\x1b(B\x1b[0m\x1b[?25l"));
        term.focus();
    }
}

impl Drop for Borrowed {
    fn drop(&mut self) {
        let term = self.term.clone();
        term.divert(None);
        term.set_option("disableStdin", &self.was_deaf);
        term.set_read_only(self.was_read_only);
        if let Some(Before { codes, widths, scrolled_back }) = self.before.take() {
            term.use_widths(&widths);
            let same = term.clone();
            term.write_then(&codes.into(), &Closure::once_into_js(move || same.scroll_back(scrolled_back)));
        }
        let Held { writes, dropped, .. } = self.held.take();
        if let Some(callbacks) = dropped {
            term.write("\r\n[docent: some output during the review was dropped]\r\n");
            callbacks.iter().for_each(|callback| term.write_then(&"".into(), callback));
        }
        writes.iter().for_each(|(data, _, callback)| term.write_then(data, callback));
    }
}

impl Held {
    fn push(&mut self, data: JsValue, callback: JsValue) {
        // The app may use its buffer again.
        let (data, length) = match data.dyn_ref::<js_sys::Uint8Array>() {
            Some(bytes) => (bytes.slice(0, bytes.length()).into(), bytes.length()),
            None => (data.clone(), data.dyn_ref::<js_sys::JsString>().map_or(0, js_sys::JsString::length)),
        };
        // Each write costs something, however short.
        let length = length.saturating_add(32);
        self.length = self.length.saturating_add(length);
        self.writes.push_back((data, length, callback));
        while self.length > MAX_HELD
            && let Some((_, length, callback)) = self.writes.pop_front()
        {
            self.length = self.length.saturating_sub(length);
            self.dropped.get_or_insert_default().extend(callback.is_function().then_some(callback));
        }
    }
}

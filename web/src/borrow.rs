//! Takes over an app's terminal for a review, and gives it back as it was.
//!
//! xterm.js parses writes from a queue. Both hand-overs take their turn in it, so the app's output is
//! parsed on the app's screen and ours on ours, however quickly one review follows another.

use crate::terminal::{SavedScreen, Term};
use js_sys::{JsString, Uint8Array};
use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;
use wasm_bindgen::prelude::*;

/// Past this much held output, the oldest is dropped. It is far more than a scrollback keeps, and
/// well below the 50 MB at which xterm.js refuses writes.
const MAX_HELD_BYTES: u32 = 8 << 20;
/// What each write counts for beyond its length, so that empty ones are bounded too.
const WRITE_COST: u32 = 32;
/// It begins by cancelling any escape sequence whose end was dropped.
const DROPPED: &str = "\x18\r\n[docent: some output during the review was dropped]\r\n";

/// The loan ends when this is dropped.
pub struct Borrowed(Rc<Loan>);

struct Loan {
    term: Term,
    held: RefCell<HeldOutput>,
    /// The names of the terminal's methods that are diverted, each with the function that takes its calls.
    replacements: RefCell<Vec<(&'static str, Replacement)>>,
    /// Unset until the app's earlier output has been parsed, since that may ask the terminal for a reply.
    before: RefCell<Option<AppState>>,
}

type Replacement = Closure<dyn Fn(JsValue, JsValue)>;

#[derive(Default)]
struct HeldOutput {
    /// Each has its data, its cost, and the app's callback.
    writes: VecDeque<(JsValue, u32, JsValue)>,
    cost: u32,
    has_dropped: bool,
}

struct AppState {
    screen: SavedScreen,
    was_stdin_disabled: JsValue,
    was_read_only: bool,
    had_focus: bool,
}

impl Borrowed {
    /// Holds the app's output from now on. `ready` is called once the screen is ours.
    pub fn new(term: &Term, ready: impl FnOnce() + 'static) -> Self {
        let loan = Rc::new(Loan {
            term: term.clone(),
            held: RefCell::default(),
            replacements: RefCell::default(),
            before: RefCell::default(),
        });
        loan.replace_method("write", Loan::hold);
        let weak_loan = Rc::downgrade(&loan);
        term.once_parsed(move || {
            if let Some(loan) = weak_loan.upgrade().filter(|loan| !loan.term.is_disposed()) {
                loan.take_over();
                ready();
            }
        });
        Borrowed(loan)
    }

    pub fn is_taken_over(&self) -> bool {
        self.0.before.borrow().is_some()
    }
}

impl Loan {
    fn replace_method(self: &Rc<Self>, method: &'static str, run: fn(&Loan, JsValue, JsValue)) {
        let this = Rc::downgrade(self);
        let closure = Replacement::new(move |first, second| {
            if let Some(loan) = this.upgrade() {
                run(&loan, first, second);
            }
        });
        self.term.divert(method, Some(closure.as_ref()));
        self.replacements.borrow_mut().push((method, closure));
    }

    fn take_over(self: &Rc<Self>) {
        let term = &self.term;
        self.replace_method("reset", |loan, _, _| loan.hold("\x1bc".into(), JsValue::UNDEFINED));
        let before = AppState {
            had_focus: term.has_focus(),
            was_read_only: term.set_read_only(true),
            was_stdin_disabled: term.set_option("disableStdin", &true.into()),
            screen: SavedScreen::save(term),
        };
        self.before.replace(Some(before));
        term.focus_if_free();
    }

    fn hold(&self, data: JsValue, callback: JsValue) {
        let (data, length) = copy_end(&data, MAX_HELD_BYTES - WRITE_COST);
        let mut held = self.held.borrow_mut();
        held.has_dropped |= length > MAX_HELD_BYTES - WRITE_COST;
        let cost = length.saturating_add(WRITE_COST).min(MAX_HELD_BYTES);
        held.cost += cost;
        held.writes.push_back((data, cost, callback));
        let mut owed = Vec::new();
        while held.cost > MAX_HELD_BYTES
            && let Some((_, cost, callback)) = held.writes.pop_front()
        {
            held.cost -= cost;
            held.has_dropped = true;
            if callback.is_function() {
                owed.push(callback);
            }
        }
        drop(held);
        // Apps count callbacks for flow control, so a write that is dropped still gets its own.
        for callback in &owed {
            self.term.write_then(&"".into(), callback);
        }
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        let term = &self.term;
        for (method, _) in self.replacements.take() {
            term.divert(method, None);
        }
        if let Some(AppState { screen, was_stdin_disabled, was_read_only, had_focus }) = self.before.take() {
            term.set_option("disableStdin", &was_stdin_disabled);
            term.set_read_only(was_read_only);
            screen.restore();
            if term.has_focus() != had_focus {
                term.report_focus();
            }
        }
        let HeldOutput { writes, has_dropped, .. } = self.held.take();
        if has_dropped {
            term.write(DROPPED);
        }
        for (data, _, callback) in &writes {
            term.write_then(data, callback);
        }
    }
}

/// Returns at most the last `limit` units of a write, and its whole length. They are copied, since the app may use its
/// buffer again.
fn copy_end(data: &JsValue, limit: u32) -> (JsValue, u32) {
    if let Some(text) = data.dyn_ref::<JsString>() {
        return (text.slice(text.length().saturating_sub(limit), text.length()).into(), text.length());
    }
    // `slice` would not do, since on one of Node's buffers it makes no copy.
    let bytes: &Uint8Array = data.unchecked_ref();
    (Uint8Array::new(&bytes.subarray(bytes.length().saturating_sub(limit), bytes.length())).into(), bytes.length())
}

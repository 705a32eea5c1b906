//! Takes over an app's terminal for a review, and gives it back as it was.
//!
//! xterm.js parses writes from a queue. Both hand-overs take their turn in it, so the app's output is
//! parsed on the app's screen and ours on ours, however quickly one review follows another.

use super::terminal::{Aside, Term};
use js_sys::{JsString, Uint8Array};
use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;
use wasm_bindgen::prelude::*;

/// Past this much held output, the oldest is dropped. It is far more than a scrollback keeps, and
/// well below the 50 MB at which xterm.js refuses writes.
const MAX_HELD: u32 = 8 << 20;
/// What each write counts for beyond its length, so that empty ones are bounded too.
const WRITE_COST: u32 = 32;
/// It begins by cancelling any escape sequence whose end was dropped.
const DROPPED: &str = "\x18\r\n[docent: some output during the review was dropped]\r\n";

/// The loan ends when this is dropped.
pub struct Borrowed(Rc<Loan>);

struct Loan {
    term: Term,
    held: RefCell<Held>,
    /// What stands in for the terminal's own methods.
    stand_ins: RefCell<Vec<(&'static str, StandIn)>>,
    /// Unset until the app's earlier output has been parsed, since that may ask the terminal for a reply.
    before: RefCell<Option<Before>>,
}

type StandIn = Closure<dyn Fn(JsValue, JsValue)>;

#[derive(Default)]
struct Held {
    /// Data, its cost, and the app's callback.
    writes: VecDeque<(JsValue, u32, JsValue)>,
    cost: u32,
    has_dropped: bool,
}

struct Before {
    screen: Aside,
    was_deaf: JsValue,
    was_read_only: bool,
    had_focus: bool,
}

impl Borrowed {
    /// Holds the app's output from now on. `ready` is called once the screen is ours.
    pub fn new(term: &Term, ready: impl FnOnce() + 'static) -> Self {
        let loan = Rc::new(Loan {
            term: term.clone(),
            held: RefCell::default(),
            stand_ins: RefCell::default(),
            before: RefCell::default(),
        });
        loan.stand_in("write", Loan::hold);
        let unless_ended = Rc::downgrade(&loan);
        term.once_parsed(move || {
            if let Some(loan) = unless_ended.upgrade().filter(|loan| !loan.term.is_disposed()) {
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
    fn stand_in(self: &Rc<Self>, method: &'static str, run: fn(&Loan, JsValue, JsValue)) {
        let this = Rc::downgrade(self);
        let closure = StandIn::new(move |first, second| this.upgrade().map_or((), |loan| run(&loan, first, second)));
        self.term.divert(method, Some(closure.as_ref()));
        self.stand_ins.borrow_mut().push((method, closure));
    }

    fn take_over(self: &Rc<Self>) {
        let term = &self.term;
        self.stand_in("reset", |loan, _, _| loan.hold("\x1bc".into(), JsValue::UNDEFINED));
        let before = Before {
            had_focus: term.has_focus(),
            was_read_only: term.set_read_only(true),
            was_deaf: term.set_option("disableStdin", &true.into()),
            screen: Aside::put(term),
        };
        self.before.replace(Some(before));
        term.focus_if_free();
    }

    fn hold(&self, data: JsValue, callback: JsValue) {
        let (data, length) = copy_end(&data, MAX_HELD - WRITE_COST);
        let mut held = self.held.borrow_mut();
        held.has_dropped |= length > MAX_HELD - WRITE_COST;
        let cost = length.saturating_add(WRITE_COST).min(MAX_HELD);
        held.cost += cost;
        held.writes.push_back((data, cost, callback));
        let mut owed = Vec::new();
        while held.cost > MAX_HELD
            && let Some((_, cost, callback)) = held.writes.pop_front()
        {
            (held.cost, held.has_dropped) = (held.cost - cost, true);
            owed.extend(callback.is_function().then_some(callback));
        }
        drop(held);
        // Apps count callbacks for flow control, so a write that is dropped still gets its own.
        owed.iter().for_each(|callback| self.term.write_then(&"".into(), callback));
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        let term = &self.term;
        self.stand_ins.take().iter().for_each(|(method, _)| term.divert(method, None));
        if let Some(Before { screen, was_deaf, was_read_only, had_focus }) = self.before.take() {
            term.set_option("disableStdin", &was_deaf);
            term.set_read_only(was_read_only);
            screen.bring_back();
            if term.has_focus() != had_focus {
                term.report_focus();
            }
        }
        let Held { writes, has_dropped, .. } = self.held.take();
        if has_dropped {
            term.write(DROPPED);
        }
        writes.iter().for_each(|(data, _, callback)| term.write_then(data, callback));
    }
}

/// At most the last `limit` units of a write, and its whole length. The app may use its buffer again.
fn copy_end(data: &JsValue, limit: u32) -> (JsValue, u32) {
    if let Some(text) = data.dyn_ref::<JsString>() {
        return (text.slice(text.length().saturating_sub(limit), text.length()).into(), text.length());
    }
    // Not `slice`, which on one of Node's buffers makes no copy.
    let bytes: &Uint8Array = data.unchecked_ref();
    (Uint8Array::new(&bytes.subarray(bytes.length().saturating_sub(limit), bytes.length())).into(), bytes.length())
}

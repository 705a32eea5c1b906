//! Puts a program's screen aside, and brings it back.
//!
//! Escape codes cannot do this. Saving the cursor overwrites the one that the program saved, a second
//! alternate screen does not exist, and the program's output may stop in the middle of a sequence. So
//! the objects in which xterm.js keeps all that are swapped for fresh ones. `tests/embed` checks their
//! names on each version that we support.

use super::{Term, call, get, replace};
use crate::log::OrLog;
use js_sys::{Array, Object, Reflect};
use wasm_bindgen::prelude::*;

/// xterm.js's names for mouse tracking, and the number of each mode.
const TRACKING: [(&str, u16); 4] = [("x10", 9), ("vt200", 1000), ("drag", 1002), ("any", 1003)];

pub struct SavedScreen {
    term: Term,
    /// An object, the name of a field, and the value that the field had.
    swapped: Vec<(JsValue, &'static str, JsValue)>,
    /// The alternate buffer, if a full-screen program was using it.
    full_screen: Option<JsValue>,
    tracking: Option<u16>,
    widths: JsValue,
}

impl SavedScreen {
    /// Leaves a blank alternate screen in the plainest modes. Call it between two writes.
    pub fn save(term: &Term) -> Self {
        let tracking_name = term.mode("mouseTrackingMode");
        let tracking = TRACKING.iter().find(|(name, _)| tracking_name == *name).map(|(_, mode)| *mode);
        let mut swapped = Vec::new();
        for (object, name, value) in plain_state(term) {
            let old = replace(&object, name, &value);
            swapped.push((object, name, old));
        }
        let buffers = get(&term.core, "buffers");
        let alternate = get(&buffers, "alt");
        let full_screen = (get(&buffers, "active") == alternate).then(|| shallow_copy(&alternate));
        call(&alternate, "clear", &[]);
        call(&alternate, "fillViewportRows", &[]);
        call(&buffers, "activateAltBuffer", &[]);
        term.clear_selection();
        // While a program tracks the mouse, xterm.js selects nothing.
        if let Some(mode) = tracking {
            term.write(&format!("\x1b[?{mode}l"));
        }
        SavedScreen { term: term.clone(), swapped, full_screen, tracking, widths: term.use_viewer_widths() }
    }

    /// Takes effect after what has been written so far, and before anything later.
    pub fn restore(self) {
        let term = self.term.clone();
        if let Some(mode) = self.tracking {
            term.write(&format!("\x1b[?{mode}h"));
        }
        term.once_parsed(move || self.swap_back());
    }

    fn swap_back(self) {
        let SavedScreen { term, swapped, full_screen, widths, .. } = self;
        if term.is_disposed() {
            return;
        }
        let (columns, rows) = term.size();
        let buffers = get(&term.core, "buffers");
        let alternate = get(&buffers, "alt");
        for (object, name, old) in &swapped {
            replace(object, name, old);
        }
        term.use_widths(&widths);
        term.clear_selection();
        if let Some(screen) = full_screen {
            // Resizing also resets the scroll region, so it is done only if the terminal was resized.
            if get(&screen, "_cols") != columns || get(&screen, "_rows") != rows {
                call(&screen, "resize", &[columns.into(), rows.into()]);
                call(&screen, "setupTabStops", &[columns.into()]);
            }
            Object::assign(alternate.unchecked_ref::<Object>(), screen.unchecked_ref());
        } else {
            // Switching carries the cursor across. The normal buffer's own has followed any resizing.
            let normal = get(&buffers, "normal");
            for axis in ["x", "y"] {
                replace(&alternate, axis, &get(&normal, axis));
            }
            call(&buffers, "activateNormalBuffer", &[]);
        }
        // This is how xterm.js has its scroll bar follow a switch of buffers.
        call(&get(&get(&term.core, "_inputHandler"), "_onRequestSyncScrollBar"), "fire", &[]);
        call(&term.terminal, "refresh", &[0.into(), (rows - 1).into()]);
    }
}

/// The state that a program may have changed, each as an object, the name of its field, and a plain value for that.
fn plain_state(term: &Term) -> Vec<(JsValue, &'static str, JsValue)> {
    let input = get(&term.core, "_inputHandler");
    let parser = get(&input, "_parser");
    let service = get(&term.core, "coreService");
    let modes = get(&service, "decPrivateModes");
    vec![
        (get(&service, "modes"), "insertMode", false.into()),
        (modes.clone(), "origin", false.into()),
        (modes.clone(), "wraparound", true.into()),
        (modes, "synchronizedOutput", false.into()),
        (service, "isCursorHidden", true.into()),
        (get(&term.core, "_bufferService"), "isUserScrolling", false.into()),
        (get(&term.core, "_charsetService"), "charset", JsValue::UNDEFINED),
        (input.clone(), "_curAttrData", new_of_same_class(&get(&input, "_curAttrData"))),
        (get(&input, "_stringDecoder"), "_interim", 0.into()),
        (parser.clone(), "_params", call(&get(&parser, "_params"), "clone", &[])),
        (parser.clone(), "_collect", 0.into()),
        (parser.clone(), "precedingJoinState", 0.into()),
        (parser, "currentState", 0.into()),
    ]
}

fn new_of_same_class(object: &JsValue) -> JsValue {
    let constructor = get(object, "constructor");
    Reflect::construct(constructor.unchecked_ref(), &Array::new())
        .or_log("reset the terminal's style")
        .unwrap_or_default()
}

fn shallow_copy(object: &JsValue) -> JsValue {
    Object::assign(&Object::create(&Object::get_prototype_of(object)), object.unchecked_ref()).into()
}

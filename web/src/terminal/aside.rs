//! Puts a program's screen aside, and brings it back.
//!
//! Escape codes cannot do this. Saving the cursor overwrites the one that the program saved, a second
//! alternate screen does not exist, and the program's output may stop in the middle of a sequence. So
//! the objects in which xterm.js keeps all that are swapped for fresh ones. `tests/embed` checks their
//! names on each version that we support.

use super::{Term, call, get, replace};
use js_sys::{Array, Object, Reflect};
use wasm_bindgen::prelude::*;

/// xterm.js's names for mouse tracking, and the number of each mode.
const TRACKING: [(&str, u16); 4] = [("x10", 9), ("vt200", 1000), ("drag", 1002), ("any", 1003)];

pub struct Aside {
    term: Term,
    /// An object, the name of a field, and the value that the field had.
    swapped: Vec<(JsValue, &'static str, JsValue)>,
    /// The alternate buffer, if a full-screen program was using it.
    full_screen: Option<JsValue>,
    tracking: Option<u16>,
    widths: JsValue,
}

impl Aside {
    /// Leaves a blank alternate screen in the plainest modes. Call it between two writes.
    pub fn put(term: &Term) -> Self {
        let tracking = TRACKING.iter().find(|(name, _)| term.mode("mouseTrackingMode") == *name).map(|(_, mode)| *mode);
        let (buffers, input) = (get(&term.core, "buffers"), get(&term.core, "_inputHandler"));
        let (service, parser) = (get(&term.core, "coreService"), get(&input, "_parser"));
        let modes = get(&service, "decPrivateModes");
        let fresh = [
            (get(&service, "modes"), "insertMode", false.into()),
            (modes.clone(), "origin", false.into()),
            (modes, "synchronizedOutput", false.into()),
            (service, "isCursorHidden", true.into()),
            (get(&term.core, "_bufferService"), "isUserScrolling", false.into()),
            (get(&term.core, "_charsetService"), "charset", JsValue::UNDEFINED),
            (input.clone(), "_curAttrData", another(&get(&input, "_curAttrData"))),
            (get(&input, "_stringDecoder"), "_interim", 0.into()),
            (parser.clone(), "_params", call(&get(&parser, "_params"), "clone", &[])),
            (parser.clone(), "_collect", 0.into()),
            (parser.clone(), "precedingJoinState", 0.into()),
            (parser, "currentState", 0.into()),
        ];
        let swapped = fresh.into_iter().map(|(object, name, value)| {
            let old = replace(&object, name, &value);
            (object, name, old)
        });
        let (swapped, alternate) = (swapped.collect(), get(&buffers, "alt"));
        let full_screen = (get(&buffers, "active") == alternate).then(|| shallow_copy(&alternate));
        call(&alternate, "clear", &[]);
        call(&alternate, "fillViewportRows", &[]);
        call(&buffers, "activateAltBuffer", &[]);
        term.clear_selection();
        // While a program tracks the mouse, xterm.js selects nothing.
        tracking.iter().for_each(|mode| term.write(&format!("\x1b[?{mode}l")));
        Aside { term: term.clone(), swapped, full_screen, tracking, widths: term.use_our_widths() }
    }

    /// Takes effect after what has been written so far, and before anything later.
    pub fn bring_back(self) {
        let term = self.term.clone();
        self.tracking.iter().for_each(|mode| term.write(&format!("\x1b[?{mode}h")));
        term.once_parsed(move || self.swap_back());
    }

    fn swap_back(self) {
        let Aside { term, swapped, full_screen, widths, .. } = self;
        if term.is_disposed() {
            return;
        }
        let (buffers, (columns, rows)) = (get(&term.core, "buffers"), term.size());
        let (alternate, normal) = (get(&buffers, "alt"), get(&buffers, "normal"));
        swapped.iter().for_each(|(object, name, old)| drop(replace(object, name, old)));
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
            ["x", "y"].into_iter().for_each(|axis| drop(replace(&alternate, axis, &get(&normal, axis))));
            call(&buffers, "activateNormalBuffer", &[]);
        }
        // This is how xterm.js has its scroll bar follow a switch of buffers.
        call(&get(&get(&term.core, "_inputHandler"), "_onRequestSyncScrollBar"), "fire", &[]);
        call(&term.terminal, "refresh", &[0.into(), (rows - 1).into()]);
    }
}

/// A new object of the same class.
fn another(object: &JsValue) -> JsValue {
    Reflect::construct(get(object, "constructor").unchecked_ref(), &Array::new()).unwrap_or_default()
}

fn shallow_copy(object: &JsValue) -> JsValue {
    Object::assign(&Object::create(&Object::get_prototype_of(object)), object.unchecked_ref()).into()
}

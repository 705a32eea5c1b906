//! Makes xterm.js group characters into graphemes, and measure those, as the viewer does. Neither of its own Unicode
//! add-ons agrees with the viewer.

use docent_viewer::{graphemes, width};
use wasm_bindgen::prelude::*;

/// The name under which the provider is registered.
pub const VERSION: &str = "docent";

// xterm.js asks about every character that it parses, so ASCII is answered without a call into wasm. It passes 0 as
// `before` when an escape code has come between this character and the last.
#[wasm_bindgen(inline_js = "export function makeProvider(version, measure) {
    const properties = (code, previous) => (code < 127 ? 1 << 1 : measure(code, previous));
    let previous = 0;
    return {
        version,
        wcwidth: (code) => properties(code, 0) >> 1,
        charProperties(code, before) {
            const result = properties(code, before ? previous : 0);
            previous = code;
            return result;
        },
    };
}")]
extern "C" {
    #[wasm_bindgen(js_name = makeProvider)]
    fn make_provider(version: &str, measure: JsValue) -> JsValue;
}

/// Returns an object for `terminal.unicode.register`.
pub fn provider() -> JsValue {
    let mut grapheme = String::new();
    let measure = Closure::<dyn FnMut(u32, u32) -> u32>::new(move |code, previous| {
        add_character(&mut grapheme, char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER), previous)
    });
    make_provider(VERSION, measure.into_js_value())
}

/// Adds a character to `grapheme`, or starts a new one with it. `previous` is the code of the character before it, or
/// 0 if there is none. Returns what xterm.js expects: the grapheme's width, above a bit that says whether it joined.
fn add_character(grapheme: &mut String, character: char, previous: u32) -> u32 {
    // An ASCII character was not passed to this function, so the grapheme that it started is not known yet.
    if previous < 127 {
        grapheme.clear();
        if previous != 0 {
            grapheme.push(char::from(previous as u8));
        }
    }
    let start = grapheme.len();
    grapheme.push(character);
    let joins = start > 0 && graphemes(grapheme).nth(1).is_none();
    if !joins {
        grapheme.replace_range(..start, "");
    }
    // A cell of xterm.js is at most two columns wide.
    (width(grapheme).min(2) as u32) << 1 | u32::from(joins)
}

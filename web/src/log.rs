//! Failures that the shell goes on without. They go to the browser's console.

use js_sys::Promise;
use wasm_bindgen::prelude::*;

#[wasm_bindgen(inline_js = "export function warnIfRejected(promise, message) {
    promise.catch((error) => console.warn(message, error));
}")]
extern "C" {
    #[wasm_bindgen(js_name = warnIfRejected)]
    fn warn_if_rejected(promise: &Promise, message: &str);
}

pub fn warn(message: &str) {
    web_sys::console::warn_1(&format!("docent: {message}").into());
}

/// Logs the error if `promise` is rejected. `action` completes the words "could not".
pub fn log_rejection(promise: &Promise, action: &str) {
    warn_if_rejected(promise, &failure(action));
}

pub trait OrLog<T> {
    /// Returns the value, or logs the error. `action` completes the words "could not".
    fn or_log(self, action: &str) -> Option<T>;
}

impl<T, E: Into<JsValue>> OrLog<T> for Result<T, E> {
    fn or_log(self, action: &str) -> Option<T> {
        match self {
            Ok(value) => Some(value),
            Err(error) => {
                web_sys::console::warn_2(&failure(action).into(), &error.into());
                None
            }
        }
    }
}

fn failure(action: &str) -> String {
    format!("docent: could not {action}:")
}

//! The viewer on a real xterm.js Terminal, in a real browser.
#![cfg(target_arch = "wasm32")]

#[path = "../../crates/viewer/tests/screen/host.rs"]
mod host;

use docent_web::Mounted;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;
use wasm_bindgen_test::*;
use xterm_js_sys::Terminal;

wasm_bindgen_test_configure!(run_in_browser);

#[wasm_bindgen(inline_js = "import { Terminal } from '/build/xterm.js';
export function open() {
    localStorage.clear();
    const terminal = new Terminal({ cols: 60, rows: 16 });
    terminal.open(document.body.appendChild(document.createElement('div')));
    terminal.focus();
    terminal.sent = '';
    terminal.onData((data) => (terminal.sent += data));
    return terminal;
}
export const options = (owned) => ({ owned });
export const sent = (terminal) => terminal.sent;
export const parsed = () => new Promise((done) => setTimeout(() => setTimeout(() => setTimeout(done, 20))));
export const colour = (terminal, x, y) => terminal.buffer.active.getLine(y).getCell(x).getFgColor();
export const letter = (terminal, x, y) => terminal.buffer.active.getLine(y).getCell(x).getChars();
export function press(key) {
    const init = { key, keyCode: key.toUpperCase().charCodeAt(0), bubbles: true, cancelable: true };
    document.activeElement.dispatchEvent(new KeyboardEvent('keydown', init));
}
export const type = (text) => document.execCommand('insertText', false, text);")]
extern "C" {
    fn open() -> Terminal;
    fn options(owned: bool) -> JsValue;
    fn sent(terminal: &Terminal) -> String;
    fn parsed() -> js_sys::Promise;
    fn colour(terminal: &Terminal, x: u32, y: u32) -> u32;
    fn letter(terminal: &Terminal, x: u32, y: u32) -> String;
    fn press(key: &str);
    #[wasm_bindgen(js_name = type)]
    fn type_text(text: &str);
}

fn walk(terminal: &Terminal, owned: bool, code: &str) -> Mounted {
    let mounted =
        Mounted::new(terminal.clone().into(), options(owned), js_sys::Function::new_no_args(""), None).unwrap();
    mounted.receive(&host::frame(&[("a.txt", "", code)], vec![host::step(1, 2), host::step(2, 2)]));
    mounted
}

/// The screen, once it has `wanted`.
async fn screen_with(terminal: &Terminal, wanted: &str) -> String {
    let mut screen = String::new();
    for _ in 0..300 {
        JsFuture::from(parsed()).await.unwrap();
        let rows = (0..16).filter_map(|y| terminal.buffer().active().get_line(y));
        screen = rows.map(|row| row.translate_to_string(Some(true), None, None) + "\n").collect();
        if screen.contains(wanted) {
            return screen;
        }
    }
    panic!("the screen never had {wanted:?}:\n{screen}");
}

#[wasm_bindgen_test]
async fn base64_becomes_coloured_text_that_lines_up() {
    let terminal = open();
    let _mounted = walk(&terminal, true, "\x1b[35mif\x1b[39m 中🫠|\n1234\tabc|\n");
    assert!(screen_with(&terminal, "if 中🫠|").await.contains("a.txt:1-2"));
    assert_ne!(colour(&terminal, 8, 4), colour(&terminal, 11, 4));
    assert_eq!([letter(&terminal, 15, 4), letter(&terminal, 19, 5)], ["|", "|"]);
}

#[wasm_bindgen_test]
async fn a_grapheme_of_several_characters_fills_one_cell() {
    let terminal = open();
    let _mounted = walk(&terminal, true, "👍🏽👩\u{200d}🔬e\u{301}|\ntwo\n");
    screen_with(&terminal, "two").await;
    assert_eq!([8, 10, 12, 13].map(|x| letter(&terminal, x, 4)), ["👍🏽", "👩\u{200d}🔬", "e\u{301}", "|"]);
}

#[wasm_bindgen_test]
async fn a_comment_goes_through_the_overlay_and_the_summary() {
    let terminal = open();
    let mounted = walk(&terminal, true, "one\ntwo\n");
    press("n");
    screen_with(&terminal, "2/2").await;
    press("c");
    type_text("这里有个bug");
    press("Enter");
    assert!(screen_with(&terminal, "这里有个bug").await.contains("💬"));
    press("q");
    assert!(screen_with(&terminal, "Summary").await.contains("2. 标题"));
    press("Enter");
    screen_with(&terminal, "Waiting for something").await;
    assert!(!mounted.active());
}

#[wasm_bindgen_test]
async fn a_shells_screen_comes_back_and_it_hears_no_key() {
    let terminal = open();
    terminal.write("$ ls\r\nfile\r\n$ ".into());
    let before = screen_with(&terminal, "file").await;
    let _mounted = walk(&terminal, false, "one\ntwo\n");
    screen_with(&terminal, "标题").await;
    press("j");
    press("q");
    screen_with(&terminal, "1 step never on screen").await;
    press("Enter");
    assert_eq!(screen_with(&terminal, "$ ls").await, before);
    press("x");
    assert_eq!(sent(&terminal), "x");
}

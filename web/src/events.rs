//! The keyboard and the mouse. Events are caught in the capture phase, so xterm.js never turns them into input for a
//! program.

use crate::log::OrLog;
use crate::shell::{Shell, dark_scheme_query};
use crate::terminal::Subscription;
use crate::{Handler, window};
use docent_viewer::{KeyPress, Mouse, Viewer};
use std::cell::Cell;
use std::rc::Rc;
use wasm_bindgen::prelude::*;
use web_sys::{AddEventListenerOptions, Event, EventTarget, KeyboardEvent, MouseEvent, WheelEvent};

/// The events that xterm.js, or the app around it, would act on.
const CAUGHT_EVENTS: &[&str] = &[
    "keydown",
    "keypress",
    "keyup",
    "input",
    "change",
    "compositionstart",
    "compositionupdate",
    "compositionend",
    "paste",
    "copy",
    "mousedown",
    "click",
    "auxclick",
    "contextmenu",
    "wheel",
];

/// They all stop when this is dropped.
#[derive(Default)]
pub struct Listeners {
    dom: Vec<(EventTarget, &'static str, Handler)>,
    resize: Option<Subscription>,
}

/// What is remembered from one event of the mouse to the next.
#[derive(Default)]
struct MouseState {
    /// Whether the button went down on the terminal, and has not come up.
    is_pressed: Cell<bool>,
    /// The fractions of a column and of a row that the wheel has moved, and that have not been scrolled yet.
    unscrolled_columns: Cell<f64>,
    unscrolled_rows: Cell<f64>,
}

impl Drop for Listeners {
    fn drop(&mut self) {
        for (target, name, handler) in &self.dom {
            target
                .remove_event_listener_with_callback_and_bool(name, handler.as_ref().unchecked_ref(), true)
                .or_log("remove an event listener");
        }
    }
}

pub fn listen(shell: &Shell) {
    let mouse = Rc::new(MouseState::default());
    for name in CAUGHT_EVENTS {
        let mouse = mouse.clone();
        add_listener(shell, &shell.term.element, name, move |shell, event| on_caught(shell, &event, &mouse));
    }
    for name in ["mousemove", "mouseup"] {
        let mouse = mouse.clone();
        add_listener(shell, &window(), name, move |shell, event| on_drag(shell, event.unchecked_ref(), &mouse));
    }
    // An edit that no watcher saw must show when the person comes back.
    add_listener(shell, &window(), "focus", |shell, event| {
        if event.target() == Some(window().into()) {
            shell.update(Viewer::look_again);
        }
    });
    if shell.options.owned
        && let Some(query) = dark_scheme_query()
    {
        add_listener(shell, &query, "change", |shell, _| shell.follow_colour_scheme());
    }
    let on_resize = shell.handler(|shell, ()| shell.resized());
    shell.listeners.borrow_mut().resize = Some(shell.term.on_resize(move || on_resize(())));
}

fn add_listener(shell: &Shell, target: &EventTarget, name: &'static str, handle: impl Fn(&Shell, Event) + 'static) {
    let handler = Handler::new(shell.handler(handle));
    let options = AddEventListenerOptions::new();
    options.set_capture(true);
    options.set_passive(false);
    target
        .add_event_listener_with_callback_and_add_event_listener_options(
            name,
            handler.as_ref().unchecked_ref(),
            &options,
        )
        .or_log("add an event listener");
    shell.listeners.borrow_mut().dom.push((target.clone(), name, handler));
}

fn on_caught(shell: &Shell, event: &Event, mouse: &MouseState) {
    if shell.field.borrow().as_ref().is_some_and(|field| field.contains_target_of(event)) {
        event.stop_propagation();
        let input = shell.field.borrow().as_ref().and_then(|field| field.input_for(event));
        if let Some(input) = input {
            shell.update(|viewer| viewer.field_input(input));
        }
        return;
    }
    if !shell.is_active() && !shell.options.owned {
        return;
    }
    match event.type_().as_str() {
        // xterm.js copies its own selection.
        "copy" | "contextmenu" => return,
        "keydown" if has_field(shell) => take_focus(shell),
        "keydown" => on_key(shell, event.unchecked_ref()),
        "wheel" => on_wheel(shell, event.unchecked_ref(), mouse),
        "mousedown" if has_field(shell) => event.prevent_default(),
        "mousedown" => {
            on_press(shell, event.unchecked_ref(), mouse);
            // xterm.js goes on to select words and parts of a row, unless the click opened the field.
            if !has_field(shell) && shell.is_active() {
                return;
            }
            event.prevent_default();
            take_focus(shell);
        }
        _ => {}
    }
    event.stop_propagation();
}

fn has_field(shell: &Shell) -> bool {
    shell.field.borrow().is_some()
}

fn take_focus(shell: &Shell) {
    match &*shell.field.borrow() {
        Some(field) => field.focus(),
        None => shell.term.focus(),
    }
}

fn on_key(shell: &Shell, event: &KeyboardEvent) {
    let names = key_press(event).names();
    let is_modifier = matches!(event.key().as_str(), "Control" | "Meta" | "Shift" | "Alt");
    let copies_selection = names.iter().any(|name| name == "ctrl+c") && shell.term.has_selection();
    if is_modifier || copies_selection {
        return;
    }
    // An app would take this for input, so it is done only on docent's own terminal.
    if shell.options.owned {
        shell.term.parse_next_write_at_once();
    }
    let press = if event.repeat() { Viewer::held_key } else { Viewer::key };
    if shell.update(|viewer| names.iter().any(|name| press(viewer, name))) {
        event.prevent_default();
    }
}

fn on_press(shell: &Shell, event: &MouseEvent, mouse: &MouseState) {
    if event.button() != 0 || event.alt_key() {
        return;
    }
    mouse.is_pressed.set(true);
    let (x, y) = cell_under(shell, event);
    let press = if event.detail() > 1 { Mouse::PressAgain { x, y } } else { Mouse::Press { x, y } };
    shell.update(|viewer| viewer.mouse(press));
}

fn on_wheel(shell: &Shell, event: &WheelEvent, mouse: &MouseState) {
    // With Control held, the wheel is the browser's zoom.
    if event.ctrl_key() {
        return;
    }
    event.prevent_default();
    let (mut right, mut down) = match (event.delta_x(), event.delta_y()) {
        (0.0, down) if event.shift_key() => (down, 0.0),
        // Fingers never move straight, so only the main direction counts.
        (right, down) if right.abs() > down.abs() => (right, 0.0),
        (_, down) => (0.0, down),
    };
    if event.delta_mode() == WheelEvent::DOM_DELTA_PIXEL {
        let grid = shell.term.grid();
        right /= grid.cell_width;
        down /= grid.cell_height;
    }
    let (x, _) = cell_under(shell, event);
    let right = take_whole_cells(&mouse.unscrolled_columns, right);
    let down = take_whole_cells(&mouse.unscrolled_rows, down);
    shell.term.clear_selection();
    shell.update(|viewer| viewer.mouse(Mouse::Wheel { x, right, down }));
}

/// Adds a distance to what is left over from before. Returns the whole cells of that, and keeps the fraction.
fn take_whole_cells(left_over: &Cell<f64>, distance: f64) -> isize {
    let total = left_over.get() + distance;
    left_over.set(total.fract());
    total as isize
}

fn on_drag(shell: &Shell, event: &MouseEvent, mouse: &MouseState) {
    if !mouse.is_pressed.get() {
        return;
    }
    let input = if event.type_() == "mousemove" {
        let (x, y) = cell_under(shell, event);
        Mouse::Drag { x, y }
    } else {
        mouse.is_pressed.set(false);
        Mouse::Release
    };
    shell.update(|viewer| viewer.mouse(input));
    // A drag across rows is the viewer's selection of whole lines, so the terminal's own gives way.
    if shell.is_selecting() {
        shell.term.clear_selection();
    }
}

/// Returns the column and the row.
fn cell_under(shell: &Shell, event: &MouseEvent) -> (usize, usize) {
    let grid = shell.term.grid();
    let column = (f64::from(event.client_x()) - grid.left) / grid.cell_width;
    let row = (f64::from(event.client_y()) - grid.top) / grid.cell_height;
    (column as usize, row as usize)
}

fn key_press(event: &KeyboardEvent) -> KeyPress {
    KeyPress {
        key: event.key(),
        code: event.code(),
        is_letter_key: char::from_u32(event.key_code()).is_some_and(|letter| letter.is_ascii_uppercase()),
        shift: event.shift_key(),
        caps_lock: event.get_modifier_state("CapsLock"),
        control: event.ctrl_key() || event.meta_key(),
        alt: event.alt_key(),
        alt_graph: event.get_modifier_state("AltGraph"),
    }
}

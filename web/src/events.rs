//! The keyboard and the mouse. Events are caught on their way down, so xterm.js never turns them
//! into input for a program.

use super::terminal::Subscription;
use super::{Handler, Shell, window};
use docent_viewer::{KeyPress, Mouse, Viewer};
use std::cell::Cell;
use std::rc::Rc;
use wasm_bindgen::prelude::*;
use web_sys::{AddEventListenerOptions, Event, EventTarget, KeyboardEvent, MediaQueryList, MouseEvent, WheelEvent};

/// Events that xterm.js, or the app around it, would act on.
const CAUGHT: &[&str] = &[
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

impl Drop for Listeners {
    fn drop(&mut self) {
        for (target, name, closure) in &self.dom {
            let _ = target.remove_event_listener_with_callback_and_bool(name, closure.as_ref().unchecked_ref(), true);
        }
    }
}

pub fn dark_scheme() -> Option<MediaQueryList> {
    window().match_media("(prefers-color-scheme: dark)").ok()?
}

impl Shell {
    pub(super) fn listen(&self) {
        // What is left of the wheel's movement, in cells, and whether the button went down on us.
        let (wheel, is_pressed) = (Rc::new(Cell::new([0.0; 2])), Rc::new(Cell::new(false)));
        for name in CAUGHT {
            let (wheel, is_pressed) = (wheel.clone(), is_pressed.clone());
            self.on(&self.term.element, name, move |shell, event| shell.caught(&event, &wheel, &is_pressed));
        }
        for name in ["mousemove", "mouseup"] {
            let is_pressed = is_pressed.clone();
            self.on(&window(), name, move |shell, event| shell.dragged(event.unchecked_ref(), &is_pressed));
        }
        // An edit that no watcher saw must show when the person comes back.
        self.on(&window(), "focus", |shell, event| {
            if event.target().is_some_and(|target| target == EventTarget::from(window())) {
                shell.update(Viewer::look_again);
            }
        });
        if let Some(query) = dark_scheme().filter(|_| self.options.owned) {
            self.on(&query, "change", |shell, _| shell.update(|viewer| viewer.prefer_dark(shell.prefers_dark())));
        }
        let this = self.this.clone();
        self.listeners.borrow_mut().resize =
            Some(self.term.on_resize(move || this.upgrade().iter().for_each(|shell| shell.resized())));
        if self.options.owned {
            self.term.set_read_only(true);
            self.term.write("\x1b[?25l");
        }
    }

    fn on(&self, target: &EventTarget, name: &'static str, handle: impl Fn(&Shell, Event) + 'static) {
        let this = self.this.clone();
        let closure = Handler::new(move |event| this.upgrade().map_or((), |shell| handle(&shell, event)));
        let options = AddEventListenerOptions::new();
        options.set_capture(true);
        options.set_passive(false);
        let _ = target.add_event_listener_with_callback_and_add_event_listener_options(
            name,
            closure.as_ref().unchecked_ref(),
            &options,
        );
        self.listeners.borrow_mut().dom.push((target.clone(), name, closure));
    }

    fn resized(&self) {
        self.painters.take();
        let (columns, rows) = self.term.size();
        self.update(|viewer| viewer.resize(columns, rows));
    }

    fn caught(&self, event: &Event, wheel: &Cell<[f64; 2]>, is_pressed: &Cell<bool>) {
        let has_field = self.field.borrow().is_some();
        if self.field.borrow().as_ref().is_some_and(|field| field.holds(event)) {
            event.stop_propagation();
            return self.in_field(event);
        }
        if !self.is_active.get() && !self.options.owned {
            return;
        }
        match event.type_().as_str() {
            // xterm.js copies its own selection.
            "copy" | "contextmenu" => return,
            "keydown" if has_field => self.field.borrow().iter().for_each(|field| field.focus()),
            "keydown" => self.pressed(event.unchecked_ref()),
            "wheel" => self.wheeled(event.unchecked_ref(), wheel),
            "mousedown" if has_field => event.prevent_default(),
            "mousedown" => {
                let (event, (x, y)): (&MouseEvent, _) = (event.unchecked_ref(), self.cell(event.unchecked_ref()));
                if event.button() == 0 && !event.alt_key() {
                    is_pressed.set(true);
                    let press = if event.detail() > 1 { Mouse::PressAgain { x, y } } else { Mouse::Press { x, y } };
                    self.update(|viewer| viewer.mouse(press));
                }
                // xterm.js goes on to select words and parts of a row, unless the click opened the field.
                if self.field.borrow().is_none() && self.is_active.get() {
                    return;
                }
                event.prevent_default();
                self.field.borrow().as_ref().map_or_else(|| self.term.focus(), |field| field.focus());
            }
            _ => {}
        }
        event.stop_propagation();
    }

    fn pressed(&self, event: &KeyboardEvent) {
        let names = key_press(event).names();
        if matches!(event.key().as_str(), "Control" | "Meta" | "Shift" | "Alt")
            || (names.iter().any(|name| name == "ctrl+c") && self.term.has_selection())
        {
            return;
        }
        // On an app's terminal this would count as input.
        if self.options.owned {
            self.term.hurry();
        }
        let press = if event.repeat() { Viewer::held_key } else { Viewer::key };
        if self.update(|viewer| names.iter().any(|name| press(viewer, name))) {
            event.prevent_default();
        }
    }

    fn wheeled(&self, event: &WheelEvent, left_over: &Cell<[f64; 2]>) {
        // With Control held, the wheel is the browser's zoom.
        if event.ctrl_key() {
            return;
        }
        event.prevent_default();
        let cell = if event.delta_mode() == WheelEvent::DOM_DELTA_PIXEL { self.term.grid().1 } else { [1.0; 2] };
        let moved = match (event.delta_x(), event.delta_y()) {
            (0.0, down) if event.shift_key() => [down, 0.0],
            // Fingers never move straight, so only the main direction counts.
            (right, down) => {
                if right.abs() > down.abs() {
                    [right, 0.0]
                } else {
                    [0.0, down]
                }
            }
        };
        let cells = [0, 1].map(|axis| left_over.get()[axis] + moved[axis] / cell[axis]);
        left_over.set(cells.map(f64::fract));
        self.term.clear_selection();
        self.update(|viewer| {
            viewer.mouse(Mouse::Wheel { x: self.cell(event).0, right: cells[0] as isize, down: cells[1] as isize })
        });
    }

    fn dragged(&self, event: &MouseEvent, is_pressed: &Cell<bool>) {
        if !is_pressed.get() {
            return;
        }
        let (x, y) = self.cell(event);
        is_pressed.set(event.type_() == "mousemove");
        self.update(|viewer| viewer.mouse(if is_pressed.get() { Mouse::Drag { x, y } } else { Mouse::Release }));
        // Across rows a drag selects whole lines, without their numbers.
        if self.viewer.borrow().is_selecting() {
            self.term.clear_selection();
        }
    }

    fn in_field(&self, event: &Event) {
        let Some(intent) = self.field.borrow().as_ref().and_then(|field| Some((field.intent(event)?, field.body())))
        else {
            return;
        };
        match intent {
            (super::field::Intent::Type, body) => self.update(|viewer| viewer.typed(body)),
            (super::field::Intent::Submit, body) => self.update(|viewer| viewer.submit(body)),
            (super::field::Intent::Dismiss, _) => self.update(Viewer::dismiss),
        }
    }

    fn cell(&self, event: &MouseEvent) -> (usize, usize) {
        let ([left, top], [width, height]) = self.term.grid();
        (
            ((f64::from(event.client_x()) - left) / width) as usize,
            ((f64::from(event.client_y()) - top) / height) as usize,
        )
    }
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

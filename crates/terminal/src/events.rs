//! Turns the terminal's keys and mouse reports into the viewer's.

use docent_viewer::{KeyPress, Mouse};
use std::time::{Duration, Instant};
use termina::event::{KeyCode, KeyEvent, Modifiers, MouseButton, MouseEvent, MouseEventKind};

/// A held key repeats faster than this, and a finger does not.
const REPEAT_INTERVAL: Duration = Duration::from_millis(100);
const DOUBLE_CLICK_INTERVAL: Duration = Duration::from_millis(400);
const ROWS_PER_NOTCH: isize = 3;

/// A terminal says neither that a key is held nor that a click is the second, so both go by time.
pub struct Repeats<T> {
    last: Option<(T, Instant)>,
    count: usize,
}

impl<T: PartialEq> Repeats<T> {
    pub fn new() -> Self {
        Repeats { last: None, count: 0 }
    }

    /// How many of the same came just before this one.
    fn note(&mut self, thing: T, now: Instant, interval: Duration) -> usize {
        let is_repeat = self.last.as_ref().is_some_and(|(last, at)| *last == thing && now - *at < interval);
        self.count = if is_repeat { self.count + 1 } else { 0 };
        self.last = Some((thing, now));
        self.count
    }
}

impl Repeats<KeyEvent> {
    /// A slow link can deliver two presses together, so only a third counts as held.
    pub fn is_held(&mut self, key: KeyEvent, now: Instant) -> bool {
        self.note(key, now, REPEAT_INTERVAL) >= 2
    }
}

impl Repeats<(usize, usize)> {
    pub fn mouse(&mut self, event: MouseEvent, now: Instant) -> Option<Mouse> {
        let (x, y) = (event.column.into(), event.row.into());
        let wheel = |down: isize, right: isize| {
            let (down, right) = if event.modifiers.contains(Modifiers::SHIFT) { (right, down) } else { (down, right) };
            Mouse::Wheel { x, down: down * ROWS_PER_NOTCH, right: right * ROWS_PER_NOTCH }
        };
        Some(match event.kind {
            MouseEventKind::Down(MouseButton::Left) => match self.note((x, y), now, DOUBLE_CLICK_INTERVAL) {
                0 => Mouse::Press { x, y },
                _ => Mouse::PressAgain { x, y },
            },
            MouseEventKind::Drag(MouseButton::Left) => Mouse::Drag { x, y },
            MouseEventKind::Up(_) => Mouse::Release,
            MouseEventKind::ScrollDown => wheel(1, 0),
            MouseEventKind::ScrollUp => wheel(-1, 0),
            MouseEventKind::ScrollRight => wheel(0, 1),
            MouseEventKind::ScrollLeft => wheel(0, -1),
            MouseEventKind::Down(_) | MouseEventKind::Drag(_) | MouseEventKind::Moved => return None,
        })
    }
}

/// The viewer takes keys by the names that a browser gives them.
pub fn key_press(event: KeyEvent) -> Option<KeyPress> {
    let key = match event.code {
        KeyCode::Char(character) => character.to_string(),
        KeyCode::Enter => "Enter".into(),
        KeyCode::Escape => "Escape".into(),
        KeyCode::Tab | KeyCode::BackTab => "Tab".into(),
        KeyCode::Backspace => "Backspace".into(),
        KeyCode::Delete => "Delete".into(),
        KeyCode::Up => "ArrowUp".into(),
        KeyCode::Down => "ArrowDown".into(),
        KeyCode::Left => "ArrowLeft".into(),
        KeyCode::Right => "ArrowRight".into(),
        KeyCode::PageUp => "PageUp".into(),
        KeyCode::PageDown => "PageDown".into(),
        KeyCode::Home => "Home".into(),
        KeyCode::End => "End".into(),
        _ => return None,
    };
    Some(KeyPress {
        key,
        shift: event.modifiers.contains(Modifiers::SHIFT),
        control: event.modifiers.intersects(Modifiers::CONTROL | Modifiers::SUPER),
        alt: event.modifiers.contains(Modifiers::ALT),
        ..KeyPress::default()
    })
}

#[test]
fn a_key_is_held_from_its_third_quick_repeat() {
    let start = Instant::now();
    let mut keys = Repeats::new();
    let mut is_held = |(key, milliseconds)| {
        keys.is_held(KeyEvent::from(KeyCode::Char(key)), start + Duration::from_millis(milliseconds))
    };
    let presses = [('x', 0), ('x', 1), ('a', 2), ('a', 300), ('a', 330), ('a', 360), ('a', 390), ('a', 900)];
    assert_eq!(presses.map(&mut is_held), [false, false, false, false, false, true, true, false]);
}

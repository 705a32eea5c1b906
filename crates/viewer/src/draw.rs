//! Turns the window's state into a frame, and says what a click on each part of it means. It changes nothing.

mod bar;
mod checks;
mod code_line;
mod code_text;
mod files;
mod head;
mod help;
mod hints;
mod idle;
mod pages;
mod stream;
mod summary;
mod tree;

use crate::frame::Frame;
use crate::window::{ClickMap, Window};

/// A frame that is being drawn.
struct Canvas {
    frame: Frame,
    clicks: ClickMap,
}

pub fn draw(window: &Window) -> (Frame, ClickMap) {
    let options = window.options;
    let frame = Frame::new(options.columns, options.rows, options.theme.page);
    let mut canvas = Canvas { frame, clicks: ClickMap::default() };
    let view = window.view();
    match &view {
        Some(view) if window.page.is_none() => {
            head::draw(&mut canvas, view);
            tree::draw(&mut canvas, view);
            stream::draw(&mut canvas, view);
        }
        _ => pages::draw(&mut canvas, window, view.as_ref()),
    }
    // The bar comes last, since the last row is its own however small the screen is.
    bar::draw(&mut canvas, window, view.as_ref());
    (canvas.frame, canvas.clicks)
}

//! Clicks, drags and the wheel.

use super::{comments, finish, keys, pages};
use crate::layout::Section;
use crate::navigate::{jump, moves};
use crate::session::JumpTarget;
use crate::window::{Click, Window};
use docent_protocol::keys::Action;

/// Positions are cells, and distances are rows and columns.
#[derive(Clone, Copy, Debug)]
pub enum Mouse {
    Press {
        x: usize,
        y: usize,
    },
    /// The second press of a double click, or a later one.
    PressAgain {
        x: usize,
        y: usize,
    },
    Drag {
        x: usize,
        y: usize,
    },
    Release,
    Wheel {
        x: usize,
        down: isize,
        right: isize,
    },
}

pub fn handle(window: &mut Window, mouse: Mouse) {
    match mouse {
        Mouse::Press { x, y } => {
            if let Some(target) = window.clicks.at(x, y) {
                click(window, target);
            }
        }
        Mouse::PressAgain { x, y } => match window.clicks.at(x, y) {
            Some(Click::Action(action)) if window.is_on_summary() || keys::needs_own_press(window, action) => {}
            Some(target) => click(window, target),
            None => {}
        },
        Mouse::Drag { x, y } => drag(window, x, y),
        Mouse::Release => window.is_dragging = false,
        Mouse::Wheel { down, .. } if window.page.is_some() => pages::move_by(window, down),
        Mouse::Wheel { x, down, right } => window.navigate(|navigator| {
            if x < navigator.view().stream.geometry.tree_width {
                navigator.session.tree.scroll(down);
            } else {
                navigator.scroll(down);
                moves::scroll_sideways(navigator, right);
            }
        }),
    }
}

fn click(window: &mut Window, target: Click) {
    match target {
        Click::Action(action) => keys::act(window, action),
        Click::Outstanding(index) => finish::follow_link(window, index),
        Click::Comment(id) => comments::go_to(window, id),
        Click::Draft(index) => comments::resume_draft(window, index),
        Click::Item(index) => {
            if pages::choose(window, index) {
                keys::act(window, Action::Open);
            }
        }
        Click::File(file) => window.navigate(|navigator| jump::go(navigator, Section::File(file), JumpTarget::Start)),
        Click::Folder(folder) => window.navigate(|navigator| navigator.session.tree.toggle(folder)),
        Click::Row(at, side) => {
            window.notice = None;
            window.is_dragging = true;
            window.navigate(|navigator| moves::point_at(navigator, at, side));
        }
    }
}

fn drag(window: &mut Window, x: usize, y: usize) {
    let Some(view) = window.view().filter(|_| window.is_dragging && window.page.is_none()) else { return };
    // The body's first row is left out, since a pinned header may cover it.
    let first_row = view.stream.head_height() + 1;
    let last_row = view.stream.head_height() + view.stream.body_height() - 1;
    let target = window.clicks.at(x.max(view.stream.geometry.tree_width), y.min(last_row).max(first_row));
    window.navigate(|navigator| {
        if let Some(Click::Row(at, _)) = target {
            moves::drag_to(navigator, at);
        }
        // Beyond either edge, a drag scrolls on.
        if y < first_row {
            navigator.scroll(-1);
        } else if y > last_row {
            navigator.scroll(1);
        }
    });
}

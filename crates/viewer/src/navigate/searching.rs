//! Stepping through the matches of a search.

use super::Navigator;
use super::jump::go;
use crate::document::Content;
use crate::session::{Direction, JumpTarget, line_order};
use std::cmp::Ordering;

pub const STILL_SEARCHING: &str = "Still searching";

/// Goes to the match on the cursor's line, or failing that to the next.
pub fn first_match(navigator: &mut Navigator) {
    navigator.notice.take_if(|notice| notice == STILL_SEARCHING);
    go_to_match(navigator, Direction::Forward, Ordering::is_ge);
}

/// Goes round at either end.
pub fn next_match(navigator: &mut Navigator, direction: Direction) {
    match direction {
        Direction::Forward => go_to_match(navigator, direction, Ordering::is_gt),
        Direction::Backward => go_to_match(navigator, direction, Ordering::is_lt),
    }
}

/// `is_ahead` is given how a match in the cursor's section compares with the cursor.
fn go_to_match(navigator: &mut Navigator, direction: Direction, is_ahead: fn(Ordering) -> bool) {
    let view = navigator.view();
    let Some(search) = view.search else { return };
    let Some(count) = search.count() else { return };
    let stream = &view.stream;
    let here = view.section();
    let cursor = view.nearest_line().map(|line| line_order(stream, here, line));
    let mut ahead = search.hits_in(stream, here);
    ahead.retain(|hit| is_ahead(Some(line_order(stream, here, *hit)).cmp(&cursor)));
    if let Some(line) = direction.first_of(ahead.into_iter()) {
        go(navigator, here, JumpTarget::Line(line));
        navigator.session.viewport.is_line_chosen = true;
        return;
    }
    let section = view.sections_round(direction).find(|section| !search.hits_in(stream, *section).is_empty());
    match (section, &view.document.info.content) {
        (Some(section), _) => go(navigator, section, JumpTarget::Match(direction)),
        (None, _) if count == 0 => navigator.say("No match"),
        (None, Content::Walk(_)) => navigator.say("No match in the steps' code, but the diff has one"),
        (None, Content::Change) => navigator.say("No match in the filtered files"),
    }
}

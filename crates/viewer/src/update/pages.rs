//! What the keys do while a page covers the screen.

use super::{assist, comments, finish, operations};
use crate::document::{Check, Location};
use crate::navigate::jump;
use crate::session::JumpTarget;
use crate::window::{Confirmation, PageKind, Window};
use docent_protocol::keys::Action;
use docent_protocol::{Decision, OperationKind, Side, ToHost};

pub fn act(window: &mut Window, action: Action, confirmation: Option<Confirmation>) {
    let Some(page) = &window.page else { return };
    let position = page.position;
    let rows_per_page = window.options.rows.saturating_sub(5) as isize;
    match (&page.kind, action) {
        (PageKind::Summary, Action::Open | Action::Quit) => finish::finish(window, Decision::Finish),
        (PageKind::Summary, Action::Postpone) => finish::finish(window, Decision::Postpone),
        (PageKind::Summary, Action::Approve) => finish::approve_all(window, confirmation),
        (PageKind::Summary, Action::Comment) => comments::resume_draft(window, 0),
        (PageKind::Summary, Action::Previous) | (PageKind::Checks, Action::Receipts) => window.page = None,

        (PageKind::Checks, Action::Approve) => resolve_receipt(window, position, true),
        (PageKind::Checks, Action::Resolve) => resolve_receipt(window, position, false),
        (PageKind::Checks, Action::Open) => open_check(window, position),
        (PageKind::Places, Action::Left) => assist::look_up_another(window, -1),
        (PageKind::Places, Action::Right | Action::LookUp) => assist::look_up_another(window, 1),
        (PageKind::Places, Action::Open) => open_place(window, position),
        (PageKind::Steps, Action::Open) => open_step(window, position),
        (PageKind::Sessions, Action::Open) => open_session(window, position),

        (_, Action::Open | Action::Cancel | Action::Quit | Action::Help | Action::List | Action::Sessions) => {
            window.page = None;
        }
        (_, Action::Down | Action::LineDown | Action::Next) => move_by(window, 1),
        (_, Action::Up | Action::LineUp | Action::Previous) => move_by(window, -1),
        (_, Action::PageDown) => move_by(window, rows_per_page),
        (_, Action::PageUp) => move_by(window, -rows_per_page),
        (_, Action::Top) => move_by(window, isize::MIN),
        (_, Action::Bottom) => move_by(window, isize::MAX),
        _ => {}
    }
}

/// Moves the choice in a list, and scrolls any other page.
pub fn move_by(window: &mut Window, rows: isize) {
    let last = item_count(window).checked_sub(1).unwrap_or(window.clicks.page_overflow);
    if let Some(page) = &mut window.page {
        page.position = page.position.saturating_add_signed(rows).min(last);
    }
}

/// Takes a click on a row of a list, and returns whether that should open it. Where a row has more to show, the first
/// click only shows that.
pub fn choose(window: &mut Window, index: usize) -> bool {
    let Some(page) = &mut window.page else { return false };
    let was_chosen = page.position == index;
    page.position = index;
    was_chosen || !matches!(page.kind, PageKind::Checks | PageKind::Places)
}

/// The number of rows that can be chosen from.
fn item_count(window: &Window) -> usize {
    let Some(page) = &window.page else { return 0 };
    let document = window.session.as_ref().map(|session| &session.document);
    match page.kind {
        PageKind::Steps => document.map_or(0, |document| document.info.steps().len()),
        PageKind::Checks => document.map_or(0, |document| document.checks.list().len()),
        PageKind::Sessions => window.sessions.entries().len(),
        PageKind::Places => window.assist.lookup.places().len(),
        PageKind::Help | PageKind::Summary | PageKind::Report(_) => 0,
    }
}

fn open_step(window: &mut Window, index: usize) {
    window.page = None;
    window.navigate(|navigator| {
        let section = navigator.view().stream.step_section(index as u32);
        jump::go(navigator, section, JumpTarget::Start);
    });
}

fn open_session(window: &mut Window, index: usize) {
    window.page = None;
    let Some(session) = window.sessions.entries().get(index).map(|entry| entry.id.clone()) else { return };
    if let Some(current) = window.info().map(|info| info.home_id().to_owned())
        && current != session
    {
        window.sessions.switched_from.push(current);
    }
    window.send(ToHost::Switch { session });
}

fn open_place(window: &mut Window, index: usize) {
    let Some(location) = location_of_place(window, index) else {
        window.say("That file is not in this change");
        return;
    };
    window.page = None;
    window.navigate(|navigator| jump::go_to_location(navigator, location));
}

fn location_of_place(window: &Window, index: usize) -> Option<Location> {
    let document = &window.session.as_ref().filter(|_| !window.is_walk())?.document;
    let place = window.assist.lookup.places().get(index)?;
    let file = document.files.entries().iter().find(|file| file.path == place.path)?;
    Some(Location { file: file.id, line: Some((Side::New, place.line)) })
}

/// Accepts a receipt or reopens its comment, and moves on to the next row.
fn resolve_receipt(window: &mut Window, index: usize, resolved: bool) {
    let Some(session) = &window.session else { return };
    let Some(Check::Receipt(receipt)) = session.document.checks.list().get(index).copied() else { return };
    let kind = OperationKind::Resolve { comment: receipt.comment.clone(), resolved };
    move_by(window, 1);
    operations::perform(window, kind);
}

fn open_check(window: &mut Window, index: usize) {
    let Some(session) = &window.session else { return };
    let location = match session.document.checks.list().get(index).copied() {
        None | Some(Check::Run(_)) => return,
        Some(Check::Unrequested { region, .. }) => Location::from(region),
        Some(Check::Flag(flag)) => Location::from(flag),
        Some(Check::Receipt(receipt)) => {
            let comment = receipt.comment.clone();
            if window.is_walk() || session.document.threads.get(&comment).is_none() {
                window.say("That comment is not in this view");
            } else {
                comments::go_to(window, comment);
            }
            return;
        }
    };
    window.page = None;
    if window.is_walk() {
        finish::visit_whole_change(window, Some(location));
    } else {
        window.navigate(|navigator| jump::go_to_location(navigator, location));
    }
}

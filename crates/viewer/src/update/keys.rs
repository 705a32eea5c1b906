//! Finds the action for a key, and hands each action to its handler.

use super::comments::CommentScope;
use super::{approvals, assist, comments, finish, pages};
use crate::layout::Section;
use crate::navigate::moves::{Motion, move_by};
use crate::navigate::{approving, folding, jump, moves, searching};
use crate::options::ViewOptions;
use crate::session::Direction::{Backward, Forward};
use crate::session::{Direction, JumpTarget};
use crate::window::{Confirmation, PageKind, Window};
use docent_protocol::keys::Action;
use docent_protocol::{LayoutChoice, ToHost};

/// Returns whether the key meant anything.
pub fn press(window: &mut Window, key: &str) -> bool {
    if let Some(action) = window.keymap().action(key) {
        act(window, action);
    } else if window.is_on_summary()
        && let Ok(number @ 1..) = key.parse::<usize>()
    {
        finish::follow_link(window, number - 1);
    } else {
        return false;
    }
    true
}

/// Takes a key that is repeating because it is held down.
pub fn repeat(window: &mut Window, key: &str) -> bool {
    let is_ignored = window.keymap().action(key).is_some_and(|action| needs_own_press(window, action));
    is_ignored || press(window, key)
}

/// Whether an action approves, deletes or leaves something, so that a held key or a double click must not repeat it.
pub fn needs_own_press(window: &Window, action: Action) -> bool {
    let finishes = action == Action::Open && window.is_on_summary();
    finishes
        || matches!(
            action,
            Action::Approve | Action::ApproveFile | Action::Delete | Action::Quit | Action::Cancel | Action::Postpone
        )
}

pub fn act(window: &mut Window, action: Action) {
    window.notice = None;
    window.leaving.leaves_if_clear = false;
    let confirmation = window.confirmation.take();
    // These have a page of their own, or lead to a place in the session, so they leave the summary first.
    let leaves_summary = matches!(action, Action::Omitted | Action::Receipts | Action::Round | Action::NextComment);
    if leaves_summary && window.is_on_summary() {
        window.page = None;
    }
    match action {
        Action::CopyComments => comments::copy_all(window),
        _ if window.page.is_some() => pages::act(window, action, confirmation),
        Action::Help | Action::Sessions => act_without_page(window, action, confirmation),
        _ if window.session.is_some() => act_without_page(window, action, confirmation),
        Action::Quit => {
            if let Some(closing) = &mut window.closing {
                closing.is_asked = true;
            }
        }
        _ => {}
    }
}

fn act_without_page(window: &mut Window, action: Action, confirmation: Option<Confirmation>) {
    let options = window.options;
    match action {
        _ if acts_on_cursor(action) && is_awaiting_search(window) => window.say(searching::STILL_SEARCHING),
        Action::Down => step(window, Motion::Scroll, Forward),
        Action::Up => step(window, Motion::Scroll, Backward),
        Action::LineDown => step(window, Motion::Line, Forward),
        Action::LineUp => step(window, Motion::Line, Backward),
        Action::PageDown => step(window, Motion::Page, Forward),
        Action::PageUp => step(window, Motion::Page, Backward),
        Action::Bottom => step(window, Motion::End, Forward),
        Action::Top => step(window, Motion::End, Backward),
        Action::Right => step(window, Motion::Sideways, Forward),
        Action::Left => step(window, Motion::Sideways, Backward),
        Action::Next => step(window, Motion::Item, Forward),
        Action::Previous => step(window, Motion::Item, Backward),
        Action::NextHunk => step(window, Motion::Hunk, Forward),
        Action::PreviousHunk => step(window, Motion::Hunk, Backward),
        Action::NextComment => step(window, Motion::Comment, Forward),
        Action::PreviousComment => step(window, Motion::Comment, Backward),
        Action::Search => window.editor.open_search(&mut window.effects),

        Action::Comment => comments::compose(window, CommentScope::Lines),
        Action::Suggest => comments::compose(window, CommentScope::Suggestion),
        Action::CommentOnFile => comments::compose(window, CommentScope::File),
        Action::CommentOnReview => comments::compose(window, CommentScope::Review),
        Action::Reply => comments::reply(window),
        Action::Edit => comments::edit(window),
        Action::Resolve => comments::resolve(window),
        Action::Delete => comments::delete(window, confirmation),
        Action::Select => window.navigate(moves::toggle_selection),
        Action::Copy => comments::copy(window),
        Action::CopyComments => comments::copy_all(window),

        Action::Diff => window.navigate(|navigator| {
            let section = Section::Step { index: navigator.session.outline.step, diff_view: !options.diff_view };
            jump::go(navigator, section, if options.diff_view { JumpTarget::Start } else { JumpTarget::StepLines });
        }),
        Action::WholeChange if window.is_walk() => finish::visit_whole_change(window, None),
        Action::WholeChange if is_visiting(window) => finish::quit(window),
        Action::WholeChange => {}
        Action::List => toggle_list(window),
        Action::Filter => open_filter(window),
        Action::Open => window.navigate(folding::open_at_cursor),
        Action::Unfold => window.navigate(folding::toggle_all_lines),
        Action::Fold => window.navigate(folding::toggle_folded_away),
        Action::Split => toggle_split(window),
        Action::OtherSide => window.navigate(|navigator| {
            let viewport = &mut navigator.session.viewport;
            viewport.side = viewport.side.other();
        }),
        Action::Wrap => window.set_options(ViewOptions { wrap: !options.wrap, ..options }),
        Action::Whitespace => {
            window.set_options(ViewOptions { ignore_whitespace: !options.ignore_whitespace, ..options });
        }
        Action::AgentNotes => window.navigate(|navigator| {
            navigator
                .keeping_place(|session, _| session.outline.hides_agent_notes = !session.outline.hides_agent_notes);
        }),

        Action::Approve => approvals::approve_here(window),
        Action::ApproveFile => approvals::approve_file(window, confirmation),
        Action::NextUnapproved => window.navigate(approving::next_unapproved),
        Action::Round => window.send(ToHost::Flip),
        Action::Receipts => window.open_page(PageKind::Checks, 0),
        Action::Omitted => approvals::next_omitted(window),
        Action::NextFlag => approvals::next_flag(window),

        Action::PreReview => assist::pre_review(window),
        Action::CommitMessage => assist::commit_message(window),
        Action::LookUp => assist::look_up_at_cursor(window),

        Action::Sessions => {
            let first_waiting = window.sessions.waiting().next();
            window.open_page(PageKind::Sessions, first_waiting.unwrap_or(0));
        }
        Action::Help => window.open_page(PageKind::Help, 0),
        Action::Cancel => cancel(window),
        Action::Quit => finish::quit(window),
        // It means something only on the summary.
        Action::Postpone => {}
    }
}

fn acts_on_cursor(action: Action) -> bool {
    use Action::*;
    matches!(
        action,
        Comment | Suggest | CommentOnFile | Reply | Edit | Resolve | Delete | Select | Copy | Approve | ApproveFile
    )
}

/// Until a search answers, the cursor is not where the person means it to be.
fn is_awaiting_search(window: &Window) -> bool {
    let search = window.session.as_ref().and_then(|session| session.search.as_ref());
    search.is_some_and(|search| search.count().is_none()) && !window.connection.is_down()
}

fn step(window: &mut Window, motion: Motion, direction: Direction) {
    window.navigate(|navigator| move_by(navigator, motion, direction));
}

/// Whether the person has come to the whole change from a walk.
fn is_visiting(window: &Window) -> bool {
    window.info().is_some_and(|info| info.came_from.is_some())
}

/// With nothing to clear, it leaves a walk, or goes back to one.
fn cancel(window: &mut Window) {
    let has_cleared = window.navigator().is_some_and(|mut navigator| moves::cancel(&mut navigator));
    if !has_cleared && (window.is_walk() || is_visiting(window)) {
        finish::quit(window);
    }
}

fn toggle_list(window: &mut Window) {
    let Some(view) = window.view() else { return };
    match view.section() {
        Section::Step { index, .. } => window.open_page(PageKind::Steps, index as usize),
        Section::Preface | Section::File(_) => {
            let has_tree = view.stream.geometry.tree_width > 0;
            window.set_options(ViewOptions { tree: Some(!has_tree), ..window.options });
        }
    }
}

fn toggle_split(window: &mut Window) {
    let Some(view) = window.view() else { return };
    let layout = if view.stream.geometry.prefers_split { LayoutChoice::Unified } else { LayoutChoice::Split };
    window.set_options(ViewOptions { layout, ..window.options });
}

fn open_filter(window: &mut Window) {
    if let Some(session) = &window.session {
        window.editor.open_filter(session.outline.filter.text.clone(), &mut window.effects);
    }
}

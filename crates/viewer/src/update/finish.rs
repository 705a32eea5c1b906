//! Leaving a session: the way to the summary, its links, and the finish itself.

use super::{approvals, comments, lifecycle, operations};
use crate::document::Location;
use crate::navigate::{approving, jump};
use crate::session::JumpTarget;
use crate::window::{Confirmation, LastFinish, PageKind, Severity, SummaryLink, Window, outstanding};
use docent_protocol::keys::Action;
use docent_protocol::{Decision, Finish, OperationKind, Receipt, ReceiptState, StepRef, ToHost, Verdict};

/// Whether the person had the summary before them when the session ended.
#[derive(PartialEq)]
enum Summary {
    Read,
    Skipped,
}

/// Has the host read the files again, as when the window regains focus.
pub fn look_again(window: &mut Window) {
    window.leaving.last_look += 1;
    if window.session.is_some() && window.connection.is_up() {
        window.send(ToHost::LookAgain(window.leaving.last_look));
    }
}

/// Leaves a walk for the whole change: at `location`, or with `None` where the cursor is.
pub fn visit_whole_change(window: &mut Window, location: Option<Location>) {
    let Some(view) = window.view() else { return };
    let from = StepRef { walk: view.document.info.id.clone(), step: view.stream.outline.step };
    let visit = match location {
        Some(Location { file, line }) => ToHost::Visit { from, file: Some(file), line },
        None => ToHost::Visit { from, file: None, line: view.nearest_line() },
    };
    window.send(visit);
}

/// Goes back to the walk that the person came from, or else shows the summary. If the checks then find nothing to
/// say, the session ends by itself.
pub fn quit(window: &mut Window) {
    let Some(info) = window.info() else { return };
    if let Some(step) = &info.came_from {
        window.send(ToHost::Switch { session: step.walk.clone() });
        return;
    }
    look_again(window);
    window.leaving.awaited_look = Some(window.leaving.last_look);
    window.open_page(PageKind::Summary, 0);
    window.leaving.leaves_if_clear = !has_something_to_say(window);
}

pub fn leave_if_clear(window: &mut Window) {
    if window.leaving.leaves_if_clear && window.is_on_summary() && window.has_checked() {
        window.leaving.leaves_if_clear = false;
        if !has_something_to_say(window) {
            end_session(window, Decision::Finish, Summary::Skipped);
        }
    }
}

/// Takes the person's choice on the summary.
pub fn finish(window: &mut Window, decision: Decision) {
    end_session(window, decision, Summary::Read);
}

pub fn approve_all(window: &mut Window, given: Option<Confirmation>) {
    let Some(view) = window.view() else { return };
    let Some(whole) = &view.document.checks.audit.whole else {
        window.say("It cannot be approved until it has been checked");
        return;
    };
    let needed = Confirmation::ApproveAll(whole.id);
    let undrawn = approving::undrawn_in_whole_change(&view, &window.exposure);
    if approvals::is_confirmed(window, Action::Approve, undrawn, needed, given) {
        finish(window, Decision::ApproveAll);
    }
}

/// Goes to what one line of the summary is about.
pub fn follow_link(window: &mut Window, index: usize) {
    let Some(line) = outstanding(window).into_iter().nth(index) else { return };
    window.leaving.leaves_if_clear = false;
    match line.link {
        SummaryLink::LookAgain => look_again(window),
        SummaryLink::Draft => comments::resume_draft(window, 0),
        SummaryLink::Check(position) => window.open_page(PageKind::Checks, position),
        SummaryLink::Explanation(text) => window.open_page(PageKind::Report(text), 0),
        SummaryLink::Finding(id) => comments::go_to(window, id),
        SummaryLink::Location(location) => {
            window.page = None;
            visit_whole_change(window, Some(location));
        }
        SummaryLink::OtherView => {
            window.page = None;
            window.send(ToHost::Flip);
        }
        SummaryLink::Section(section) => {
            window.page = None;
            window.navigate(|navigator| jump::go(navigator, section, JumpTarget::Start));
        }
    }
}

fn has_something_to_say(window: &Window) -> bool {
    window.expected_verdict() == Verdict::Changes
        || outstanding(window).iter().any(|line| line.severity != Severity::Pending)
}

fn end_session(window: &mut Window, decision: Decision, summary: Summary) {
    let Some(session) = &window.session else { return };
    let document = &session.document;
    let was_shown = |receipt: &&Receipt| match receipt.state {
        ReceiptState::Open => false,
        ReceiptState::Changed | ReceiptState::Answered => summary == Summary::Read || document.info.since_round,
        ReceiptState::Nearby | ReceiptState::Untouched | ReceiptState::Removed => decision == Decision::ApproveAll,
    };
    let finish = Finish {
        decision,
        held: window.exposure.held_contents(document),
        whole: document.checks.audit.whole.as_ref().map(|whole| whole.id),
        receipts: document.checks.receipts().iter().filter(was_shown).map(|receipt| receipt.comment.clone()).collect(),
        opening: document.info.opening,
    };
    let id = document.info.id.clone();
    let title = document.info.title.clone();
    let ends_round = decision != Decision::Postpone;
    lifecycle::leave(window, ends_round);
    if ends_round {
        lifecycle::forget_shown(window, &id);
    }
    window.sessions.last_finish =
        Some(LastFinish { session: id.clone(), title, delivery: None, is_collected: false, has_lapsed: false });
    operations::perform_in(window, id, OperationKind::Finish(finish));
}

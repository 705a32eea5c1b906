//! The keys that approve, and those that go to what the audit found.

use super::{finish, operations};
use crate::document::Location;
use crate::navigate::approving::{self, NotApproved, Undrawn};
use crate::navigate::{Navigator, folding, jump, moves};
use crate::session::Direction;
use crate::text::plurals;
use crate::window::{Confirmation, Window};
use crate::wording;
use docent_protocol::keys::Action;
use docent_protocol::{Approve, Audit, Judgement, OperationKind};

/// On a model's finding, it keeps the finding or takes that back.
pub fn approve_here(window: &mut Window) {
    if let Some(finding) = window.view().and_then(|view| view.comment_at_cursor())
        && let Some(verdict) = finding.verdict
    {
        let verdict = if verdict == Judgement::Kept { Judgement::Pending } else { Judgement::Kept };
        operations::perform(window, OperationKind::Judge { comment: finding.id.clone(), verdict });
        return;
    }
    let Some(mut navigator) = Navigator::new(&mut window.session, &mut window.options, &mut window.notice) else {
        return;
    };
    match approving::approve_here(&mut navigator, &window.exposure) {
        Ok(request) => send(window, request),
        Err(reason) => explain(window, reason),
    }
}

pub fn approve_file(window: &mut Window, given: Option<Confirmation>) {
    let Some(view) = window.view() else { return };
    match approving::approve_file(&view, &window.exposure) {
        Ok((request, undrawn)) => {
            if is_confirmed(window, Action::ApproveFile, undrawn, Confirmation::ApproveFile(request.content), given) {
                send(window, request);
            }
        }
        Err(reason) => explain(window, reason),
    }
}

/// Whether to go ahead with an approval. One that covers what was never drawn says so, and takes a second press.
pub fn is_confirmed(
    window: &mut Window,
    action: Action,
    undrawn: Undrawn,
    needed: Confirmation,
    given: Option<Confirmation>,
) -> bool {
    if undrawn == Undrawn::default() || given.as_ref() == Some(&needed) {
        return true;
    }
    let what = plurals(&[(undrawn.lines as usize, "line"), (undrawn.files, "file change")]).join(" and ");
    window.say(format!("Press {} again to approve {what} never on screen", window.keymap().key(action)));
    window.confirmation = Some(needed);
    false
}

/// Goes to the next thing that the walk left out. From the walk itself, that is in the whole change.
pub fn next_omitted(window: &mut Window) {
    let omitted: Vec<_> = match finished_audit(window).map(|audit| &audit.coverage) {
        Ok(Some(coverage)) => coverage.omitted.iter().map(Location::from).collect(),
        Ok(None) => return window.say("This needs a walk in a repository"),
        Err(why_not) => return window.say(why_not),
    };
    match omitted.first() {
        None => window.say("The steps cover the whole change"),
        Some(first) if window.is_walk() => finish::visit_whole_change(window, Some(*first)),
        Some(_) => window.navigate(|navigator| go_to_next(navigator, &omitted, "Missed")),
    }
}

pub fn next_flag(window: &mut Window) {
    match finished_audit(window).map(|audit| audit.flags.iter().map(Location::from).collect::<Vec<_>>()) {
        Ok(flags) if flags.is_empty() => window.say("No flags"),
        Ok(flags) => window.navigate(|navigator| go_to_next(navigator, &flags, "Flag")),
        Err(why_not) => window.say(why_not),
    }
}

/// Says which one it is, so that the person knows when they have gone round.
fn go_to_next(navigator: &mut Navigator, locations: &[Location], noun: &str) {
    let Some((number, next)) = jump::next_location(&navigator.view(), locations) else {
        navigator.say("That file is not in this view");
        return;
    };
    navigator.say(&format!("{noun} {number} of {}", locations.len()));
    jump::go_to_location(navigator, next);
}

/// The audit, or why it cannot be relied on to say that there is nothing.
fn finished_audit(window: &Window) -> Result<&Audit, String> {
    let checks = window.session.as_ref().map(|session| &session.document.checks);
    match checks.filter(|checks| checks.has_arrived) {
        None => Err("Still checking".into()),
        Some(checks) if checks.audit.failures.is_empty() => Ok(&checks.audit),
        Some(checks) => {
            let failures: Vec<_> = checks.audit.failures.iter().map(wording::check_failure).collect();
            Err(format!("A check failed: {}", failures.join("; ")))
        }
    }
}

fn send(window: &mut Window, request: Approve) {
    let Approve { file, approved, .. } = request;
    operations::perform(window, OperationKind::Approve(request));
    window.navigate(|navigator| {
        folding::fold_by_approval(navigator, file);
        if approved && navigator.session.document.info.is_walk() {
            moves::next_step(navigator, Direction::Forward);
        } else if approved {
            approving::next_unapproved(navigator);
        }
    });
}

fn explain(window: &mut Window, reason: NotApproved) {
    match reason {
        NotApproved::NowShowing(why) => {
            window.say(format!("{why}. Read it, then press {} again", window.keymap().key(Action::Approve)));
        }
        NotApproved::Refused(why) => window.say(why),
        NotApproved::NothingHere => {
            // A step that only shows code must not hold up someone who is approving their way through a walk.
            if window.is_walk() {
                window.navigate(|navigator| moves::next_step(navigator, Direction::Forward));
            }
            window.say("No changed lines here");
        }
    }
}

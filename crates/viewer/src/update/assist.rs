//! Asking the model and the code index, and taking their answers.

use super::field;
use crate::window::{PageKind, Window};
use docent_protocol::{Answer, Ask, ToHost};

/// A longer report gets a page, since the bar would cut it.
const MAX_REPORT_BYTES_IN_BAR: usize = 60;

pub fn pre_review(window: &mut Window) {
    start_or_stop_model(window, Ask::PreReview);
}

pub fn commit_message(window: &mut Window) {
    if start_or_stop_model(window, Ask::CommitMessage) {
        window.editor.open_message(String::new(), &mut window.effects);
    }
}

pub fn look_up_at_cursor(window: &mut Window) {
    if !require_daemon(window) {
        return;
    }
    let names = window.view().map(|view| view.names_at_cursor()).unwrap_or_default();
    if names.is_empty() {
        window.say("There is no name on this line");
    } else {
        window.assist.lookup.start(names);
        look_up_chosen(window);
    }
}

/// Looks up the name that is `distance` places along the line.
pub fn look_up_another(window: &mut Window, distance: isize) {
    window.assist.lookup.choose_another(distance);
    look_up_chosen(window);
}

pub fn answered(window: &mut Window, answer: Answer) {
    match answer {
        Answer::Progress(progress) => match &mut window.assist.progress {
            Some(of_model) => *of_model = progress,
            None => window.say(progress),
        },
        Answer::Text(more) => {
            if let Some(so_far) = window.editor.message() {
                window.editor.open_message(format!("{so_far}{more}"), &mut window.effects);
            }
        }
        Answer::Restart => {
            if window.editor.message().is_some() {
                window.editor.open_message(String::new(), &mut window.effects);
            }
        }
        Answer::Places { name, places } => {
            if window.assist.lookup.chosen_name() == Some(&name) {
                window.assist.lookup.places = Some(places);
                window.notice = None;
            }
        }
        Answer::Ended { failed, report } => ended(window, failed, report),
    }
}

fn ended(window: &mut Window, failed: bool, report: String) {
    // A page would take back a terminal that the person has left.
    if window.session.is_none() {
        return;
    }
    if failed && window.editor.message() == Some("") {
        field::close(window);
    }
    window.assist.progress = None;
    if failed || report.len() > MAX_REPORT_BYTES_IN_BAR {
        window.open_page(PageKind::Report(report), 0);
    } else {
        window.notice = (!report.is_empty()).then_some(report);
    }
}

/// If the model is at work already, the key stops it. Returns whether it was started.
fn start_or_stop_model(window: &mut Window, ask: Ask) -> bool {
    if !require_daemon(window) {
        return false;
    }
    if window.assist.progress.is_some() {
        window.send(ToHost::Ask(Ask::Cancel));
        return false;
    }
    window.assist.progress = Some("asking the model…".into());
    window.send(ToHost::Ask(ask));
    true
}

fn look_up_chosen(window: &mut Window) {
    if let Some(name) = window.assist.lookup.chosen_name().cloned() {
        window.send(ToHost::Ask(Ask::LookUp { name }));
    }
    window.open_page(PageKind::Places, 0);
}

fn require_daemon(window: &mut Window) -> bool {
    if !window.connection.is_up() {
        window.say("That needs the daemon");
    }
    window.connection.is_up()
}

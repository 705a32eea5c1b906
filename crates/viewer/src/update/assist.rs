//! Asking the model and the code index, and taking their answers.

use super::field;
use crate::window::{ModelJob, PageKind, Window};
use docent_protocol::{Answer, Ask, LeftOut, RequestId};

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

/// An answer to a request that has since been replaced or given up is dropped.
pub fn answered(window: &mut Window, request: RequestId, answer: Answer) {
    let is_from_model = window.assist.model.as_ref().is_some_and(|job| job.request == request);
    if !is_from_model && window.assist.lookup.request != Some(request) {
        return;
    }
    match answer {
        Answer::Progress(progress) => match window.assist.model.as_mut().filter(|_| is_from_model) {
            Some(job) => job.progress = progress.to_string(),
            None => window.say(progress.to_string()),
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
        Answer::Places(places) => {
            window.assist.lookup.places = Some(places);
            window.notice = None;
        }
        Answer::Reviewed(report) => match &report.error {
            Some(error) => model_ended(window, true, format!("{error}\n{}", report.summary())),
            None => model_ended(window, false, report.summary()),
        },
        Answer::Written { left_out } => model_ended(window, false, LeftOut::lines(&left_out).join("\n")),
        Answer::Failed { error } if is_from_model => model_ended(window, true, error),
        Answer::Failed { error } => show_report(window, true, error),
    }
}

fn model_ended(window: &mut Window, failed: bool, report: String) {
    window.assist.model = None;
    if failed && window.editor.message() == Some("") {
        field::close(window);
    }
    show_report(window, failed, report);
}

fn show_report(window: &mut Window, failed: bool, report: String) {
    // A page would take back a terminal that the person has left.
    if window.session.is_none() {
        return;
    }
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
    if window.assist.model.is_some() {
        window.ask(Ask::Cancel);
        return false;
    }
    let request = window.ask(ask);
    window.assist.model = Some(ModelJob { request, progress: "asking the model…".into() });
    true
}

fn look_up_chosen(window: &mut Window) {
    if let Some(name) = window.assist.lookup.chosen_name().cloned() {
        window.assist.lookup.request = Some(window.ask(Ask::LookUp { name }));
    }
    window.open_page(PageKind::Places, 0);
}

fn require_daemon(window: &mut Window) -> bool {
    if !window.connection.is_up() {
        window.say("That needs the daemon");
    }
    window.connection.is_up()
}

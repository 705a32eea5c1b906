//! Asking the model and the code index.

use super::editor::Editing;
use super::{Effect, Field, FieldKind, Link, Page, PageKind, Viewer};
use docent_protocol::keys::Action;
use docent_protocol::{Answer, Ask, Body, Occurrence, ToHost};

/// A longer report gets a page, since the bar would cut it.
const SHORT_REPORT: usize = 60;

#[derive(Default)]
pub struct Assist {
    /// What the model is doing, while it is.
    pub progress: Option<String>,
    pub report: String,
    /// The names on the line, and which of them is being looked up.
    pub names: Vec<String>,
    pub chosen: usize,
    /// Unset until the index has answered.
    pub places: Option<Vec<Occurrence>>,
}

impl Viewer {
    pub(super) fn ask(&mut self, action: Action) {
        match (action, &self.review) {
            _ if self.link != Link::Up => self.notice = Some("That needs the daemon".into()),
            (Action::LookUp, Some(review)) => match review.names_at_cursor() {
                names if names.is_empty() => self.notice = Some("There is no name on this line".into()),
                names => {
                    (self.assist.names, self.assist.chosen) = (names, 0);
                    self.look_up(0);
                }
            },
            _ if self.assist.progress.is_some() => self.effects.push(Effect::Send(ToHost::Ask(Ask::Cancel))),
            (Action::PreReview, _) => self.start(Ask::PreReview),
            _ => {
                self.start(Ask::CommitMessage);
                self.show_message(String::new());
            }
        }
    }

    /// Looks up the name that is `step` places along the line.
    pub(super) fn look_up(&mut self, step: isize) {
        let assist = &mut self.assist;
        assist.chosen = (assist.chosen as isize + step).rem_euclid(assist.names.len().max(1) as isize) as usize;
        assist.places = None;
        self.effects.extend(
            assist.names.get(assist.chosen).map(|name| Effect::Send(ToHost::Ask(Ask::LookUp { name: name.clone() }))),
        );
        self.page = Some(Page { kind: PageKind::Places, position: 0 });
    }

    pub(super) fn answered(&mut self, answer: Answer) {
        match (answer, &self.editing) {
            (Answer::Progress(progress), _) if self.assist.progress.is_some() => self.assist.progress = Some(progress),
            (Answer::Progress(progress), _) => self.notice = Some(progress),
            (Answer::Text(more), Some(Editing::Message(text))) => self.show_message(format!("{text}{more}")),
            (Answer::Restart, Some(Editing::Message(_))) => self.show_message(String::new()),
            (Answer::Places { name, places }, _) if self.assist.names.get(self.assist.chosen) == Some(&name) => {
                (self.assist.places, self.notice) = (Some(places), None)
            }
            // A page would take back a terminal that the person has left.
            (Answer::Ended { failed, report }, editing) if self.review.is_some() => {
                if failed && matches!(editing, Some(Editing::Message(text)) if text.is_empty()) {
                    self.close_field();
                }
                self.assist.progress = None;
                if report.len() <= SHORT_REPORT && !failed {
                    self.notice = Some(report).filter(|report| !report.is_empty());
                } else {
                    (self.assist.report, self.page) = (report, Some(Page { kind: PageKind::Report, position: 0 }));
                }
            }
            _ => {}
        }
    }

    fn start(&mut self, ask: Ask) {
        self.assist.progress = Some("asking the model…".into());
        self.effects.push(Effect::Send(ToHost::Ask(ask)));
    }

    fn show_message(&mut self, text: String) {
        let body = Body { text: text.clone(), ..Body::default() };
        self.editing = Some(Editing::Message(text));
        self.effects.push(Effect::Field(Some(Field {
            label: "Commit message for what is staged".into(),
            body,
            kind: FieldKind::Message,
            original: None,
            beside: None,
        })));
    }
}

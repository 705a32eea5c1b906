//! What a window has been sent of the session that it shows.

use super::content::SentContent;
use super::lists::{SentApprovals, SentComments, SentFiles};
use super::{MessageBatch, prefetch};
use crate::audit::Auditor;
use crate::change::{self, Changeset};
use crate::comments::SessionComments;
use crate::window::Assignment;
use crate::{Session, View};
use docent_error::Error;
use docent_protocol::{Focus, Mark, Notice, SessionView, Side, StepRef, ToViewer, ViewportRequest};
use docent_system::pool::UrgentWork;
use std::sync::Arc;

pub struct SessionFeed {
    session: Arc<Session>,
    window_id: u64,
    /// Keeps the pool's other work from taking the cores until the window has drawn its first screen.
    first_screen: Option<UrgentWork>,
    auditor: Auditor,
    header: Option<SessionView>,
    files: SentFiles,
    comments: SentComments,
    approvals: SentApprovals,
    content: SentContent,
    marks: Vec<Mark>,
    epoch: Option<u64>,
    last_error: Option<Error>,
}

impl SessionFeed {
    pub fn new(session: Arc<Session>, window_id: u64) -> Self {
        let pool = &session.services.pool;
        SessionFeed {
            first_screen: Some(pool.note_urgent_work()),
            auditor: Auditor::new(pool),
            session,
            window_id,
            header: None,
            files: SentFiles::default(),
            comments: SentComments::default(),
            approvals: SentApprovals::default(),
            content: SentContent::default(),
            marks: Vec::new(),
            epoch: None,
            last_error: None,
        }
    }

    pub(super) fn update(&mut self, view: &Arc<View>, assignment: Assignment, batch: &mut MessageBatch) {
        // Out in the whole change, it is still the walk that is being checked.
        let audited = assignment.came_from.as_ref().map_or(&self.session, |came_from| &came_from.walk);
        // An audit is taken before the files and sent after them, so that it is never the newer of the two.
        let audit = self.auditor.poll(audited, assignment.look);

        let is_opening = self.header.is_none();
        let listed = if is_opening { Some(view.shown_changeset()) } else { view.last_changeset() };
        let changeset = listed.or_else(|| self.files.changeset().cloned()).unwrap_or_default();
        let header = self.header_of(view, &changeset, assignment.came_from.map(|came_from| came_from.step));
        if self.header.as_ref() != Some(&header) {
            self.header = Some(header.clone());
            batch.messages.push(ToViewer::Show(header));
        }
        // A new round begins at its top, wherever the last one ended.
        let (focus, epoch) = self.session.focus_with_epoch();
        let focus = if view.is_own() { focus } else { Focus::default() };
        self.update_lists(view, &changeset, is_opening.then_some(&focus), batch);
        self.update_marks(view, is_opening, batch);

        let has_drawn = assignment.request.is_some();
        if let Some(request) = assignment.request {
            self.content.set_request(request, &changeset);
        }
        let mut request = self.content.request().clone();
        if self.epoch != Some(epoch) {
            self.epoch = Some(epoch);
            // What the window is about to ask for goes with the message that moves it.
            let guess = prefetch::request_around(&changeset, &focus);
            request = Arc::new(ViewportRequest { ignore_whitespace: request.ignore_whitespace, ..guess });
            if is_opening {
                self.content.set_request(request.clone(), &changeset);
            }
            batch.messages.push(ToViewer::Goto { epoch, focus, steer: !is_opening });
        }
        self.update_content(view, &changeset, &request, has_drawn, batch);
        batch.messages.extend(audit.map(|audit| ToViewer::Audit(audit.into())));
    }

    fn header_of(&self, view: &View, changeset: &Changeset, came_from: Option<StepRef>) -> SessionView {
        let progress = self.session.progress();
        let reviews = view.subject.input.root().and_then(|root| progress.reviews.get(root));
        let mut preface = vec![view.subject.summary.as_str(), &changeset.preface];
        preface.retain(|part| !part.is_empty());
        SessionView {
            id: self.session.id.clone(),
            opening: progress.opening,
            review: reviews.and_then(|reviews| reviews.first().cloned()),
            inherits: progress.inherits,
            title: view.title(),
            preface: preface.join("\n\n"),
            steps: changeset.steps.clone(),
            came_from,
            since_round: view.shows_round(),
            hides_untracked: changeset.hides_untracked,
            problem: view.problem(),
        }
    }

    /// `opening_at` is set for the first batch, which has only what the first screen needs.
    fn update_lists(
        &mut self,
        view: &Arc<View>,
        changeset: &Arc<Changeset>,
        opening_at: Option<&Focus>,
        batch: &mut MessageBatch,
    ) {
        let services = self.session.services.clone();
        let file_updates = services.revisions.file_updates();
        batch.messages.extend(self.files.update(changeset, file_updates, opening_at));

        // Placing comments can take git's time, so in a change they follow the first screen.
        let comments = SessionComments::in_view(&self.session, view.clone());
        if opening_at.is_none() || view.is_walk() || comments.records().is_ok_and(|records| records.is_empty()) {
            match comments.shown(changeset) {
                Ok(comments) => batch.messages.extend(self.comments.update(comments)),
                Err(error) => self.report(&error, batch),
            }
        }

        if opening_at.is_none() && self.approvals.note_inputs(changeset, file_updates, services.store.revision()) {
            // If they cannot be read, nothing may go on showing as approved.
            let approvals = view.load_approvals(changeset).unwrap_or_else(|error| {
                self.report(&error, batch);
                Vec::new()
            });
            batch.messages.extend(self.approvals.update(approvals));
        }
    }

    fn update_marks(&mut self, view: &View, is_opening: bool, batch: &mut MessageBatch) {
        // An agent's old lines are those of the session's own view.
        let mut marks = self.session.marks();
        marks.retain(|mark| mark.side == Side::New || view.is_own());
        if is_opening || marks != self.marks {
            self.marks = marks.clone();
            batch.messages.push(ToViewer::Marks(marks));
        }
    }

    fn update_content(
        &mut self,
        view: &View,
        changeset: &Arc<Changeset>,
        request: &ViewportRequest,
        has_drawn: bool,
        batch: &mut MessageBatch,
    ) {
        let services = &self.session.services;
        let uncoloured = self.content.send_what_is_ready(changeset, request, services, batch);
        let requested = request.files.iter().filter_map(|item| changeset.file(item.file)).cloned();
        if has_drawn {
            change::compare_urgently(requested.collect(), &services.pool, &services.notifier);
            services.highlighter.want(self.window_id, uncoloured);
            view.scan(changeset);
            self.first_screen = None;
        } else {
            // What the first screen can do without waits until the window has drawn it, and asks for more.
            let first = requested.take(1).filter(|file| !file.is_step());
            change::compare_urgently(first.collect(), &services.pool, &services.notifier);
        }
    }

    /// A failure that lasts is told only once.
    fn report(&mut self, error: &Error, batch: &mut MessageBatch) {
        if self.last_error.as_ref() != Some(error) {
            self.last_error = Some(error.clone());
            batch.messages.push(ToViewer::Notice(Notice::Error(error.to_string())));
        }
    }
}

//! What a window asks for, from its hello until it closes.

use super::{CameFrom, Feed, Window};
use crate::view::whole_of_walk;
use crate::{Hub, Session, operations};
use docent_error::{Error, Result};
use docent_protocol::{
    FileId, Focus, LineNumber, Notice, Operation, RequestId, Side, StepRef, ToHost, ToViewer, across,
};
use docent_store::{Phase, Subject};
use docent_system::pool::{Lane, Priority};
use std::sync::Arc;

pub struct Connection {
    hub: Arc<Hub>,
    window: Arc<Window>,
    searches: Lane,
}

impl Connection {
    /// Takes in a window, and gives it the session that it asks for, else one that has no window.
    /// Returns `None` unless the message is a hello.
    pub fn open(hub: &Arc<Hub>, hello: ToHost) -> Option<Self> {
        let ToHost::Hello { session: asked_id, came_from, reconnecting, left } = hello else { return None };
        let left: Vec<_> = left.iter().filter_map(|id| hub.sessions.find(id)).collect();
        let came_from = came_from.and_then(|step| Some(CameFrom { walk: hub.sessions.find(&step.walk)?, step }));
        let window = hub.windows.add(&left, |window| {
            // The whole change around a walk is a closed session, and stays open to whoever is visiting it.
            let asked = asked_id.as_ref().and_then(|id| hub.sessions.find(id));
            let asked = asked.filter(|session| session.phase() != Phase::Closed || came_from.is_some());
            if let Some(asked) = &asked {
                asked.resume();
            } else if asked_id.is_some() {
                window.send_notice(Notice::SessionClosed);
            }
            let session = asked.or_else(|| latest_without_a_window(hub, reconnecting));
            window.show(session.as_ref(), came_from);
        });
        Some(Connection { hub: hub.clone(), window, searches: hub.services.pool.lane() })
    }

    pub fn feed(&self) -> Feed {
        Feed::new(self.hub.clone(), self.window.clone())
    }

    /// It is not done on drop: a daemon that stops leaves its windows on record, for the next to wait for.
    pub fn close(&self) {
        self.hub.windows.remove(&self.window);
        self.hub.assistant.forget(&self.window);
        self.hub.services.highlighter.want(self.window.id, Vec::new());
    }

    /// Whether [`Connection::receive`] could wait for git or the disk.
    pub fn may_block_on(message: &ToHost) -> bool {
        !matches!(message, ToHost::Want(_) | ToHost::LookAgain(_) | ToHost::Focus { .. })
    }

    pub fn receive(&self, message: ToHost) {
        let window = &self.window;
        match message {
            ToHost::Hello { .. } => {}
            ToHost::Want(request) => window.set_request(request),
            ToHost::LookAgain(look) => window.request_look(look),
            ToHost::Focus { session, epoch, focus } => {
                if let Some(session) = window.session().filter(|own| own.id == session) {
                    session.report_focus(epoch, in_own_view(&session, focus));
                }
            }
            ToHost::Switch { session } => window.switch_to(self.hub.sessions.find(&session).as_ref()),
            ToHost::Flip => {
                if let Some(session) = window.session()
                    && let Err(error) = session.flip_view()
                {
                    window.send_notice(Notice::Error(error.message));
                }
            }
            ToHost::Visit { from, file, line } => {
                if let Err(error) = self.visit(from, file, line) {
                    window.send_notice(Notice::Error(error.to_string()));
                }
            }
            ToHost::Search { id, query, unfolded } => self.search(id, query, unfolded),
            ToHost::Ask { id, ask } => self.hub.assistant.answer(&self.hub.services, window, id, ask),
            ToHost::Do(operation) => self.apply(&operation),
        }
    }

    /// In the pool, since it may wait for git, and a comment must not wait for it.
    fn search(&self, request: RequestId, query: String, unfolded: Vec<FileId>) {
        let window = self.window.clone();
        self.searches.run(Priority::Urgent, move |cancel| {
            let changeset = window.session().and_then(|session| session.displayed_view().last_changeset());
            let hits = changeset.map(|changeset| changeset.search(&query, &unfolded, cancel)).unwrap_or_default();
            if !cancel.is_cancelled() {
                window.send(ToViewer::Found { request, hits });
            }
        });
    }

    fn apply(&self, operation: &Operation) {
        let id = operation.id.clone();
        match operations::apply(&self.hub, operation) {
            Ok(objection) => {
                self.window.send(ToViewer::Done { operation: id });
                if let Some(objection) = objection {
                    self.window.send(objection);
                }
            }
            Err(error) => self.window.send(ToViewer::Failed { operation: id, message: error.to_string() }),
        }
    }

    /// Goes from a step out into the whole change: to `other_file` if it is given, else to the step's own.
    fn visit(&self, from: StepRef, other_file: Option<FileId>, line: Option<(Side, LineNumber)>) -> Result<()> {
        let sessions = &self.hub.sessions;
        let walk = sessions.find(&from.walk).ok_or_else(|| Error::not_found("the walk is gone"))?;
        let walk_files = walk.own_view().load_changeset()?;
        let step = walk_files.steps.get(from.step as usize);
        let step_file = step.and_then(|step| walk_files.file(step.file));
        let step_file = step_file.ok_or_else(|| Error::not_found("the step is gone"))?;
        let repo = match other_file {
            Some(_) => walk.subject().input.repo().cloned(),
            None => step_file.git().map(|git| git.repo.clone()),
        };
        let repo = repo.ok_or_else(|| Error::invalid("This file is not in a git repository"))?;
        let (title, input) = whole_of_walk(&walk.subject().input, repo.clone());
        // A visit opens nothing that an agent would then have to tell apart from its walk.
        let whole = match sessions.listed().into_iter().find(|session| session.subject().input == input) {
            Some(open) => open,
            None => sessions.open_quietly(Subject::new(title, input, &repo.root))?,
        };
        let changeset = whole.own_view().load_changeset()?;
        let same_file =
            || changeset.named(&step_file.path).find(|file| file.load_patch().is_ok() && !file.is_dropped());
        match other_file.and_then(|id| changeset.file(id)).or_else(same_file) {
            Some(file) => whole.steer(Focus { file: Some(file.id), line, ..Focus::default() }),
            None => {
                whole.update_progress(|progress| progress.other_view = false);
                self.window.send_notice(Notice::FileUnchanged { path: step_file.path.clone() });
            }
        }
        self.window.show(Some(&whole), Some(CameFrom { step: from, walk }));
        Ok(())
    }
}

/// A window that was idle when the daemon went must not take another's session on its way back.
fn latest_without_a_window(hub: &Hub, is_reconnecting: bool) -> Option<Arc<Session>> {
    let is_waiting = |session: &Arc<Session>| {
        let progress = session.progress();
        progress.phase == Phase::Open && session.window_count() == 0 && !(is_reconnecting && progress.shown)
    };
    hub.sessions.listed().into_iter().filter(is_waiting).max_by_key(|session| session.progress().used_at)
}

/// A session's focus counts in its own view. The other view has the same new side, but another old one.
fn in_own_view(session: &Session, mut focus: Focus) -> Focus {
    if !session.progress().other_view {
        return focus;
    }
    focus.selection = focus.selection.filter(|span| span.side == Side::New);
    if let Some((Side::Old, old_line)) = focus.line {
        focus.line = focus.file.and_then(|file| new_line_beside(session, file, old_line)).map(|line| (Side::New, line));
    }
    focus
}

fn new_line_beside(session: &Session, file: FileId, old_line: LineNumber) -> Option<LineNumber> {
    let changeset = session.displayed_view().last_changeset()?;
    let patch = changeset.file(file).filter(|file| file.is_compared())?.load_patch_or_none()?;
    Some(across(&patch.changes, Side::Old, old_line).unwrap_or_else(|next_line| next_line))
}

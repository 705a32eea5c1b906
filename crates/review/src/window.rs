//! One connected viewer, and what it asks for.

use super::presence::{Absence, Viewing};
use super::{Hub, Session};
use docent_error::{Error, Result};
use docent_protocol::{FileId, Focus, Side, StepRef, ToHost, ToViewer, Wishes, across};
use docent_store::{Phase, Subject};
use parking_lot::Mutex;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Instant;

/// A window that has stopped reading is owed no more than this. It asks again for what matters.
const MAX_OUTBOX: usize = 10_000;

pub struct Window {
    pub id: u64,
    state: Mutex<State>,
}

struct State {
    viewing: Option<Viewing>,
    /// The walk that the person has stepped out of, which is still theirs to finish.
    came_from: Option<(StepRef, Viewing)>,
    /// The sessions that the person has switched away from. They are still waiting for this window.
    left: Vec<Absence>,
    /// The number of the last [`ToHost::LookAgain`].
    look: u64,
    /// Counts the times that it was given something to show.
    turn: u64,
    since: Instant,
    wishes: Option<Arc<Wishes>>,
    outbox: Vec<ToViewer>,
}

/// What a window should be showing.
pub(super) struct Assignment {
    pub session: Option<Arc<Session>>,
    pub came_from: Option<StepRef>,
    pub turn: u64,
    pub look: u64,
    pub wishes: Option<Arc<Wishes>>,
    pub outbox: Vec<ToViewer>,
}

impl Window {
    pub(super) fn is_idle(&self) -> bool {
        self.state.lock().viewing.is_none()
    }

    pub(super) fn idle_since(&self) -> Instant {
        self.state.lock().since
    }

    pub(super) fn belongs_to(&self, session: &Session) -> bool {
        let state = self.state.lock();
        state
            .came_from
            .as_ref()
            .map(|(_, walk)| walk)
            .or(state.viewing.as_ref())
            .is_some_and(|viewing| viewing.0.id == session.id)
    }

    pub(super) fn show(&self, session: Option<&Arc<Session>>) {
        self.show_from(session, None);
    }

    /// Shows the session that the person chose. The one that they leave goes on waiting for them.
    fn switch(&self, session: Option<&Arc<Session>>) {
        let mut state = self.state.lock();
        let own = state.came_from.as_ref().map(|(_, walk)| walk).or(state.viewing.as_ref());
        let absence = own.map(|own| Absence::new(&own.0));
        state.left.retain(|earlier| absence.as_ref().is_none_or(|absence| absence.0.id != earlier.0.id));
        state.left.extend(absence);
        drop(state);
        if let Some(session) = session {
            session.resume();
        }
        self.show(session);
    }

    fn show_from(&self, session: Option<&Arc<Session>>, came_from: Option<(StepRef, Arc<Session>)>) {
        let mut state = self.state.lock();
        state
            .left
            .retain(|left| left.0.phase() == Phase::Open && session.is_none_or(|session| session.id != left.0.id));
        (state.viewing, state.came_from) =
            (session.map(Viewing::new), came_from.map(|(step, walk)| (step, Viewing::new(&walk))));
        (state.turn, state.since, state.wishes) = (state.turn + 1, Instant::now(), None);
    }

    pub fn send(&self, message: ToViewer) {
        let outbox = &mut self.state.lock().outbox;
        outbox.extend((outbox.len() < MAX_OUTBOX).then_some(message));
    }

    pub(super) fn assignment(&self) -> Assignment {
        let mut state = self.state.lock();
        let (session, came_from) = (
            state.viewing.as_ref().map(|viewing| viewing.0.clone()),
            state.came_from.as_ref().map(|(step, _)| step.clone()),
        );
        Assignment {
            session,
            came_from,
            turn: state.turn,
            look: state.look,
            wishes: state.wishes.clone(),
            outbox: std::mem::take(&mut state.outbox),
        }
    }

    pub fn session(&self) -> Option<Arc<Session>> {
        Some(self.state.lock().viewing.as_ref()?.0.clone())
    }
}

impl Hub {
    /// Takes in a window, and gives it the session that it asks for, else one that has no window.
    pub fn connect(
        &self,
        wanted: Option<String>,
        came_from: Option<StepRef>,
        reconnecting: bool,
        left: &[String],
    ) -> Arc<Window> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let left = left.iter().filter_map(|id| self.session(id)).map(|session| Absence::new(&session)).collect();
        let state = State {
            viewing: None,
            came_from: None,
            left,
            look: 0,
            turn: 0,
            since: Instant::now(),
            wishes: None,
            outbox: Vec::new(),
        };
        let window = Arc::new(Window { id: NEXT_ID.fetch_add(1, SeqCst), state: Mutex::new(state) });
        let came_from = came_from.and_then(|step| self.session(&step.walk).map(|walk| (step, walk)));
        let mut windows = self.windows.lock();
        // A window that was idle when the daemon went must not take another's session on its way back.
        let is_waiting = |session: &Arc<Session>| {
            session.phase() == Phase::Open && session.windows() == 0 && !(reconnecting && session.progress().shown)
        };
        let waiting = || self.listed().into_iter().filter(is_waiting).max_by_key(|session| session.progress().used_at);
        let asked = wanted
            .as_deref()
            .and_then(|id| self.session(id))
            .filter(|session| session.phase() != Phase::Closed || came_from.is_some());
        if wanted.is_some() && asked.is_none() {
            window
                .send(ToViewer::Notice("That session is closed. Its comments are kept: see `docent comments`.".into()));
        }
        if let Some(asked) = &asked {
            asked.resume();
        }
        window.show_from(asked.or_else(waiting).as_ref(), came_from);
        windows.push(window.clone());
        self.services.home.note_windows(true);
        self.services.bell.ring();
        window
    }

    pub fn disconnect(&self, window: &Window) {
        let mut windows = self.windows.lock();
        windows.retain(|other| other.id != window.id);
        self.services.home.note_windows(!windows.is_empty());
        window.show(None);
        window.state.lock().left.clear();
        self.services.assistant.forget(window);
        self.services.colours.want(window.id, Vec::new());
    }

    /// Handles what takes no time, and gives back what could.
    pub fn receive_quickly(&self, window: &Window, message: ToHost) -> Option<ToHost> {
        match message {
            ToHost::Want(wishes) => {
                window.state.lock().wishes = Some(Arc::new(wishes));
                self.services.bell.ring();
            }
            ToHost::LookAgain(look) => {
                window.state.lock().look = look;
                self.services.bell.ring();
            }
            ToHost::Focus { session, epoch, focus } => {
                if let Some(session) = window.session().filter(|own| own.id == session) {
                    // The other view has another old side.
                    let is_shared = |side: Side| side == Side::New || !session.progress().other_view;
                    let beside = |line: u32| {
                        let changeset = session.displayed().snapshot()?;
                        let patch = changeset.file(focus.file?).filter(|file| file.is_compared())?.good_patch()?;
                        Some((Side::New, across(&patch.changes, Side::Old, line).unwrap_or_else(|next| next)))
                    };
                    let line = focus
                        .line
                        .and_then(|(side, line)| if is_shared(side) { Some((side, line)) } else { beside(line) });
                    let selection = focus.selection.filter(|span| is_shared(span.side));
                    session.report_focus(epoch, Focus { line, selection, ..focus });
                }
            }
            slow => return Some(slow),
        }
        None
    }

    pub fn receive(self: &Arc<Self>, window: &Arc<Window>, message: ToHost) {
        match message {
            ToHost::Hello { .. } | ToHost::Want(_) | ToHost::LookAgain(_) | ToHost::Focus { .. } => {}
            ToHost::Switch { session } => window.switch(self.session(&session).as_ref()),
            ToHost::Flip => {
                if let Some(Err(error)) = window.session().map(|session| session.flip()) {
                    window.send(ToViewer::Notice(error.message));
                }
            }
            ToHost::Visit { from, file, line } => {
                if let Err(error) = self.visit(window, from, file, line) {
                    window.send(ToViewer::Notice(error.to_string()));
                }
            }
            ToHost::Search { query, unfolded } => {
                let (window, bell) = (window.clone(), self.services.bell.clone());
                // It may wait for git, and a comment must not wait for it.
                std::thread::spawn(move || {
                    let hits = window
                        .session()
                        .and_then(|session| session.displayed().snapshot())
                        .map(|changeset| changeset.search(&query, &unfolded));
                    window.send(ToViewer::Found { query, hits: hits.unwrap_or_default() });
                    bell.ring();
                });
            }
            ToHost::Ask(ask) => self.services.assistant.answer(self, window, ask),
            ToHost::Do(operation) => {
                let id = operation.id.clone();
                match self.apply(*operation) {
                    Ok(objection) => {
                        window.send(ToViewer::Done { operation: id });
                        if let Some(objection) = objection {
                            window.send(objection);
                        }
                    }
                    Err(error) => window.send(ToViewer::Failed { operation: id, message: error.to_string() }),
                }
            }
        }
        self.services.bell.ring();
    }

    fn visit(&self, window: &Window, from: StepRef, other: Option<FileId>, line: Option<(Side, u32)>) -> Result<()> {
        let walk = self.session(&from.walk).ok_or_else(|| Error::not_found("the walk is gone"))?;
        let steps = walk.changeset()?;
        let file = steps
            .steps
            .get(from.step as usize)
            .and_then(|step| steps.file(step.file))
            .ok_or_else(|| Error::not_found("the step is gone"))?;
        let repo =
            if other.is_some() { walk.subject().input.repo().cloned() } else { file.git().map(|git| git.repo.clone()) };
        let repo = repo.ok_or_else(|| Error::invalid("This file is not in a git repository"))?;
        let (title, input) = super::round::whole_of_walk(&walk.subject().input, repo.clone());
        let subject = Subject::new(title, input, &repo.root);
        // A visit opens nothing that an agent would then have to tell apart from its walk.
        let open = self.listed().into_iter().find(|session| session.subject().input == subject.input);
        let whole = open.map_or_else(|| self.open_as(subject, |phase| phase.unwrap_or(Phase::Closed)), Ok)?;
        let changeset = whole.changeset()?;
        let own = || changeset.named(&file.path).find(|file| file.patch().is_ok() && !file.is_dropped());
        match other.and_then(|other| changeset.file(other)).or_else(own) {
            Some(file) => whole.steer(Focus { file: Some(file.id), line, ..Focus::default() }),
            None => {
                whole.update(|progress| progress.other_view = false);
                window.send(ToViewer::Notice(format!("{} has no changes", file.path)));
            }
        }
        window.show_from(Some(&whole), Some((from, walk)));
        Ok(())
    }
}

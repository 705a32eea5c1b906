//! Answers what a window asks of the model and the index.

use crate::Cancel;
use crate::model::review::{ModelReview, keep};
use crate::model::{Model, Piece, message};
use crate::project::{Project, repo_of};
use crate::search::{Index, Search};
use docent_error::{Error, Result};
use docent_git::Git;
use docent_protocol::{Answer, Ask, AssistProgress, RequestId, ToViewer};
use docent_review::{Assistant, Services, Session, Window};
use docent_system::pool::{Lane, Priority};
use parking_lot::Mutex;
use std::collections::HashMap;
use std::sync::Arc;

const MAX_PLACES: usize = 200;

#[derive(Default)]
pub struct WindowAssistant {
    message_turns: message::Turns,
    /// The model's work for each window, by the window's id. A window has one job at a time.
    lanes: Mutex<HashMap<u64, Lane>>,
}

/// One thing that a window has asked for. It sends its last answer when it is dropped, so that even one
/// which is cancelled before it has begun gets that.
struct Request {
    id: RequestId,
    result: Option<Result<Answer>>,
    services: Arc<Services>,
    window: Arc<Window>,
    session: Option<Arc<Session>>,
}

impl WindowAssistant {
    pub fn new(message_turns: message::Turns) -> Self {
        WindowAssistant { message_turns, lanes: Mutex::default() }
    }

    /// The new job cancels the window's last one, and begins once that has ended.
    fn ask_model(&self, request: Request, work: impl FnOnce(&Request, &Cancel) -> Result<Answer> + Send + 'static) {
        let mut lanes = self.lanes.lock();
        let lane = lanes.entry(request.window.id).or_insert_with(|| request.services.pool.lane());
        lane.cancel();
        lane.run(Priority::Normal, move |cancel| request.run(|request| work(request, cancel)));
    }
}

impl Assistant for WindowAssistant {
    fn answer(&self, services: &Arc<Services>, window: &Arc<Window>, id: RequestId, ask: Ask) {
        let request = || Request {
            id,
            result: None,
            services: services.clone(),
            window: window.clone(),
            session: window.session(),
        };
        match ask {
            Ask::PreReview => self.ask_model(request(), Request::pre_review),
            Ask::CommitMessage => {
                let turns = self.message_turns.clone();
                self.ask_model(request(), move |request, cancel| request.commit_message(&turns, cancel));
            }
            Ask::Cancel => {
                if let Some(lane) = self.lanes.lock().get(&window.id) {
                    lane.cancel();
                }
            }
            Ask::LookUp { name } => {
                let request = request();
                services.pool.spawn(Priority::Urgent, move |_| request.run(|request| request.look_up(&name)));
            }
        }
    }

    fn forget(&self, window: &Window) {
        self.lanes.lock().remove(&window.id);
    }
}

impl Request {
    fn pre_review(&self, cancel: &Cancel) -> Result<Answer> {
        let session = self.session()?;
        let started_at = self.services.clock.timestamp();
        let review = ModelReview::for_subject(&self.services.home, &session.subject())?;
        let material = review.material(&*session.displayed_view().load_changeset()?);
        let outcome = review.run(&material, cancel, &|progress| self.progress(progress), &mut |finding| {
            keep(session, review.model_name(), &started_at, finding)
        });
        Ok(Answer::Reviewed(outcome.report))
    }

    fn commit_message(&self, turns: &message::Turns, cancel: &Cancel) -> Result<Answer> {
        let home = &self.services.home;
        let repo = repo_of(&self.session()?.subject())?;
        if repo.root.starts_with(docent_git::Cache::folder(home)) {
            return Err(Error::invalid("a pull request has nothing staged"));
        }
        let model = Model::load(home)?;
        let git = Git::new(repo);
        let _turn = turns.take(&git.repo.root)?;
        self.progress(AssistProgress::Writing { model: model.name.clone() });
        let material = message::staged(home, &Project::whole(&git.repo), &[])?;
        let mut take = |piece: Piece| {
            self.send(match piece {
                Piece::Text(text) => Answer::Text(text.into()),
                Piece::Restart => Answer::Restart,
            });
            Ok(())
        };
        let written =
            message::write(&model, Some(&git), &material, cancel, &|progress| self.progress(progress), &mut take)?;
        Ok(Answer::Written { left_out: written.left_out })
    }

    fn look_up(&self, name: &str) -> Result<Answer> {
        let index = Index::for_subject(&self.services.home, &self.session()?.subject())?;
        let search = Search { query: name, exact: true, limit: MAX_PLACES };
        let places = index.search_now(&search, &|progress| self.progress(progress))?;
        Ok(Answer::Places(places))
    }

    fn session(&self) -> Result<&Arc<Session>> {
        self.session.as_ref().ok_or_else(|| Error::invalid("this window shows no review"))
    }

    fn progress(&self, progress: AssistProgress) {
        self.send(Answer::Progress(progress));
    }

    fn run(mut self, work: impl FnOnce(&Request) -> Result<Answer>) {
        self.result = Some(work(&self));
    }

    fn send(&self, answer: Answer) {
        self.window.send(ToViewer::Answer { request: self.id, answer });
    }
}

impl Drop for Request {
    fn drop(&mut self) {
        let result = self.result.take().unwrap_or_else(|| Err(Error::failed("cancelled")));
        self.send(result.unwrap_or_else(|error| Answer::Failed { error: error.to_string() }));
    }
}

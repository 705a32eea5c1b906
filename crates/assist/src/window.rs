//! Answers what a window asks of the model and the index.

use crate::Cancel;
use crate::model::review::{Review, keep};
use crate::model::{LeftOut, Model, Piece, message};
use crate::project::{Project, repo_of};
use crate::search::{Index, Search};
use docent_error::{Error, Result};
use docent_git::Git;
use docent_protocol::{Answer, Ask, ToViewer};
use docent_review::{Assistant, Hub, Session, Window};
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::sync::Arc;

const MAX_PLACES: usize = 200;

#[derive(Default)]
pub struct WindowAssistant {
    /// The model's work for each window, by the window's id. A window has one at a time.
    jobs: Mutex<BTreeMap<u64, Job>>,
}

struct Job {
    cancel: Cancel,
    thread: std::thread::JoinHandle<()>,
}

struct Asker {
    hub: Arc<Hub>,
    window: Arc<Window>,
    session: Option<Arc<Session>>,
}

impl Assistant for WindowAssistant {
    fn answer(&self, hub: &Arc<Hub>, window: &Arc<Window>, ask: Ask) {
        let asker = Asker { hub: hub.clone(), window: window.clone(), session: window.session() };
        match ask {
            Ask::PreReview => self.start(asker, Asker::pre_review),
            Ask::CommitMessage => self.start(asker, Asker::commit_message),
            Ask::Cancel => self.jobs.lock().get(&window.id).into_iter().for_each(|job| job.cancel.cancel()),
            Ask::LookUp { name } => drop(std::thread::spawn(move || asker.end(asker.look_up(name)))),
        }
    }

    fn forget(&self, window: &Window) {
        self.jobs.lock().remove(&window.id).into_iter().for_each(|job| job.cancel.cancel());
    }
}

impl WindowAssistant {
    /// A new job takes the place of the last, and begins once that one has said that it ended.
    fn start(&self, asker: Asker, work: fn(&Asker, &Cancel) -> Result<Answer>) {
        let (id, cancel, mut jobs) = (asker.window.id, Cancel::new(), self.jobs.lock());
        let (last, own) = (jobs.remove(&id), cancel.clone());
        let thread = std::thread::spawn(move || {
            if let Some(last) = last {
                last.cancel.cancel();
                let _ = last.thread.join();
            }
            asker.end(work(&asker, &own));
        });
        jobs.insert(id, Job { cancel, thread });
    }
}

impl Asker {
    fn pre_review(&self, cancel: &Cancel) -> Result<Answer> {
        let (home, session, started_at) =
            (&self.hub.services.home, self.session()?, self.hub.services.clock.timestamp());
        let (model, subject) = (Model::load(home)?, session.subject());
        let git = repo_of(&subject).ok().map(Git::new);
        let index = Index::for_subject(home, &subject).ok();
        let review =
            Review { model: &model, git: git.as_ref(), index, cancel, progress: &|words| self.progress(words) };
        let material = review.material(&*session.displayed().changeset()?);
        let outcome = review.run(&material, &mut |finding| keep(session, &model.name, &started_at, finding));
        let report: Vec<_> = outcome.error.iter().map(Error::to_string).chain([outcome.report()]).collect();
        Ok(Answer::Ended { failed: outcome.error.is_some(), report: report.join("\n") })
    }

    fn commit_message(&self, cancel: &Cancel) -> Result<Answer> {
        let (home, subject) = (&self.hub.services.home, self.session()?.subject());
        let repo = repo_of(&subject)?;
        if repo.root.starts_with(docent_git::Cache::folder(home)) {
            return Err(Error::invalid("a pull request has nothing staged"));
        }
        let (model, git) = (Model::load(home)?, Git::new(repo));
        let _turn = message::Turn::take(&git.repo.root)?;
        self.progress(format!("{} is writing", model.name));
        let material = message::staged(home, &Project::whole(&git.repo), &[])?;
        let mut take = |piece: Piece| {
            self.send(match piece {
                Piece::Text(text) => Answer::Text(text.into()),
                Piece::Restart => Answer::Restart,
            });
            Ok(())
        };
        let written = message::write(&model, Some(&git), &material, cancel, &|words| self.progress(words), &mut take)?;
        Ok(Answer::Ended { failed: false, report: LeftOut::lines(&written.left_out).join("\n") })
    }

    fn look_up(&self, name: String) -> Result<Answer> {
        let index = Index::for_subject(&self.hub.services.home, &self.session()?.subject())?;
        let search = Search { query: &name, exact: true, limit: MAX_PLACES };
        let places = index.search_now(&search, &|words| self.progress(words))?;
        Ok(Answer::Places { name, places })
    }

    fn session(&self) -> Result<&Arc<Session>> {
        self.session.as_ref().ok_or_else(|| Error::invalid("this window shows no review"))
    }

    fn progress(&self, words: String) {
        self.send(Answer::Progress(words));
    }

    fn end(&self, result: Result<Answer>) {
        self.send(result.unwrap_or_else(|error| Answer::Ended { failed: true, report: error.to_string() }));
    }

    fn send(&self, answer: Answer) {
        self.window.send(ToViewer::Answer(answer));
        self.hub.services.bell.ring();
    }
}

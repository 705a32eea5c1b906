//! The requests of agents and commands. They translate names and shapes, and leave the rest to
//! [`docent_review`].

pub mod audit;
mod comment;
pub mod keys;
mod notes;
mod open;
mod request;
pub mod scene;
mod select;
mod session;
pub mod shapes;
mod steer;
mod walk;
mod words;

pub use notes::{AgentContext, Annotation};
pub use request::*;

use docent_error::{Error, Result};
use docent_review::{Hub, Reason, Session};
use scene::Scene;
use serde::Serialize;
use serde_json::{Value, json};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

/// Seconds. Less than the two minutes that agents' shells commonly allow a command.
const DEFAULT_WAIT: f64 = 90.0;
const LONGEST_WAIT: f64 = 7.0 * 24.0 * 3600.0;

pub struct Api {
    pub hub: Arc<Hub>,
    pub port: u16,
}

pub struct Reply {
    /// Written out at once, since a big change's would take long to build as a [`Value`].
    pub json: String,
    /// Unset if the facts in `json`, one a line, will do.
    pub text: Option<String>,
}

pub enum Outcome {
    Done(Reply),
    /// The server waits, without holding a thread, and then asks for the reply.
    Wait {
        session: Arc<Session>,
        limit: Duration,
        then: Box<dyn FnOnce(Reason) -> Result<Reply> + Send>,
    },
}

impl Api {
    pub fn handle(&self, request: Request, cwd: &Path) -> Result<Outcome> {
        let select = |selector: &Selector| select::session(&self.hub, selector, cwd);
        let scene = |selector: &Selector| Scene::new(select(selector)?, cwd);
        let limit = wait_limit(request.wait())?;
        Ok(Outcome::Done(match request {
            Request::Open(open) => self.open(open)?,
            Request::Locate(selector) => json!({ "cwd": select(&selector)?.subject().cwd.to_string_lossy() }).into(),
            Request::Reload(reload) => self.reload(reload, cwd)?,
            Request::List => self.list(cwd),
            Request::Get(selector) => self.get(&scene(&selector)?)?,
            Request::Context(selector) => session::context(&scene(&selector)?)?,
            Request::Review(review) => session::review(&scene(&review.session)?, &review)?,
            Request::Navigate(navigate) => steer::navigate(&scene(&navigate.session)?, &navigate)?,
            Request::HighlightAdd(add) => steer::add_highlight(&scene(&add.session)?, &add)?,
            Request::HighlightClear(clear) => steer::clear_highlights(&scene(&clear.session)?, &clear)?,
            Request::CommentAdd(add) => comment::add(&scene(&add.session)?, add.comment, add.focus)?,
            Request::CommentApply(apply) => comment::apply(&scene(&apply.session)?, apply)?,
            Request::CommentList(list) => comment::list(&Scene::lenient(select(&list.session)?, cwd), &list)?,
            Request::CommentRm(rm) => comment::remove(&scene(&rm.session)?, &rm)?,
            Request::CommentClear(clear) => comment::clear(&scene(&clear.session)?, &clear)?,
            Request::CommentEdit(edit) => comment::edit(&scene(&edit.session)?, &edit.comment_id, edit.summary)?,
            Request::CommentResolve(resolve) => comment::resolve(&scene(&resolve.session)?, resolve)?,
            Request::Approvals(selector) => audit::check(&select(&selector)?.approval_report()?),
            Request::Receipts(selector) => audit::receipts(&select(&selector)?)?,
            Request::Flags(selector) => audit::flags(&select(&selector)?.flags()?),
            Request::Runs(selector) => audit::runs(&select(&selector)?)?,
            Request::Refresh => {
                self.hub.services.store.touch();
                self.hub.services.bell.ring();
                json!({}).into()
            }
            Request::Close(selector) => self.close(&select(&selector)?)?,
            Request::Walk(walk) => return self.walk(walk, limit),
            Request::Wait(wait) => {
                // Whoever was waiting when a session was closed still gets its comments.
                let named = wait
                    .session
                    .session_id
                    .as_deref()
                    .filter(|_| wait.session.repo.is_none())
                    .and_then(|id| self.hub.session(id));
                let (session, cwd) = (named.map_or_else(|| select(&wait.session), Ok)?, cwd.to_owned());
                let then = Box::new({
                    let session = session.clone();
                    move |reason| session::waited(&Scene::lenient(session, &cwd), reason)
                });
                return Ok(Outcome::Wait { session, limit, then });
            }
        }))
    }

    fn url(&self, session: &Session) -> String {
        format!("http://localhost:{}/?session={}", self.port, session.id)
    }
}

impl Reply {
    fn result(result: Value) -> Self {
        Self::under("result", &result)
    }

    fn with_text(self, text: String) -> Self {
        Reply { text: Some(text), ..self }
    }

    pub fn into_text(self) -> String {
        match self.text {
            Some(text) => text,
            None => words::facts(&self.value()),
        }
    }

    pub fn value(&self) -> Value {
        serde_json::from_str(&self.json).expect("it was written as JSON")
    }

    fn of(shape: &impl Serialize) -> Self {
        Reply { json: serde_json::to_string(shape).expect("plain data"), text: None }
    }

    /// An object with one key.
    fn under(key: &str, shape: &impl Serialize) -> Self {
        Self::of(&std::collections::BTreeMap::from([(key, shape)]))
    }
}

impl From<Value> for Reply {
    fn from(json: Value) -> Self {
        Reply::of(&json)
    }
}

pub fn wait_limit(seconds: Option<f64>) -> Result<Duration> {
    let seconds = seconds.unwrap_or(0.0);
    let limit = Some(seconds)
        .filter(|seconds| *seconds >= 0.0)
        .map(|seconds| Duration::from_secs_f64(seconds.min(LONGEST_WAIT)));
    limit.ok_or_else(|| Error::invalid("timeout: must be a number of seconds, 0 or more"))
}

//! The requests of agents and commands. They translate names and shapes, and leave the rest to
//! [`docent_review`].
//!
//! To add a request, write its type, its reply and its [`Request`] implementation in the module of
//! its subject, and give it a row in [`table`]. A request's fields are its command's flags, its MCP
//! schema and its JSON at once, so people and agents read their doc comments.

pub mod audit;
pub mod comment;
mod context;
pub mod highlight;
pub mod keys;
pub mod navigate;
pub mod notes;
pub mod open;
pub mod select;
pub mod session;
pub mod shapes;
pub mod table;
mod text;
pub mod wait;
pub mod walk;
pub mod wire;

use context::RequestContext;
use docent_error::Result;
use docent_review::{Hub, Reason, Session};
use select::Selector;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

/// Something that the daemon can be asked.
pub trait Request {
    type Reply: Reply + DeserializeOwned + 'static;

    /// Runs in the daemon. `cwd` is the caller's folder.
    fn handle(self, api: &Api, cwd: &Path) -> Result<Outcome<Self::Reply>>;

    /// For how many seconds the daemon may hold the reply back on purpose.
    fn wait_seconds(&self) -> f64 {
        0.0
    }

    /// The answer when no daemon is running. For most requests there is none, and that is an error.
    fn reply_without_daemon(&self) -> Option<Self::Reply> {
        None
    }
}

/// An answer that can be printed as JSON or as text. The keys of its JSON are in `docs/agents.md`,
/// and must not change.
///
/// The daemon writes the text, so a reply may have `#[serde(skip)]` fields that only its text uses.
pub trait Reply: Serialize + Sized {
    /// By default, each of the reply's values on a line of its own, after its key.
    fn text(&self) -> String {
        text::key_value_lines(self)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Json,
    Text,
}

pub enum Outcome<T> {
    Done(T),
    /// The server waits for the session to end, without holding a thread, and then calls `reply`.
    Wait {
        session: Arc<Session>,
        limit: Duration,
        reply: Box<dyn FnOnce(Reason) -> Result<T> + Send>,
    },
}

/// The wrapper around the reply of a request that does something.
#[derive(Serialize, Deserialize)]
pub struct ResultReply<T> {
    pub result: T,
}

pub struct Api {
    pub hub: Arc<Hub>,
    pub port: u16,
}

impl Api {
    fn context(&self, selector: &Selector, cwd: &Path) -> Result<RequestContext> {
        RequestContext::new(selector.find(&self.hub, cwd)?, cwd)
    }

    fn url(&self, session: &Session) -> String {
        format!("http://localhost:{}/?session={}", self.port, session.id)
    }
}

impl Format {
    pub fn from_json_flag(json: bool) -> Self {
        if json { Format::Json } else { Format::Text }
    }

    pub fn render(self, reply: &impl Reply) -> String {
        match self {
            Format::Json => wire::to_json(reply),
            Format::Text => reply.text(),
        }
    }
}

impl<T: Reply + 'static> Outcome<T> {
    fn render(self, format: Format) -> Outcome<String> {
        match self {
            Outcome::Done(reply) => Outcome::Done(format.render(&reply)),
            Outcome::Wait { session, limit, reply } => {
                Outcome::Wait { session, limit, reply: Box::new(move |reason| Ok(format.render(&reply(reason)?))) }
            }
        }
    }
}

impl<T> Outcome<ResultReply<T>> {
    fn result(result: T) -> Self {
        Outcome::Done(ResultReply { result })
    }
}

impl<T: Reply> Reply for ResultReply<T> {
    fn text(&self) -> String {
        self.result.text()
    }
}

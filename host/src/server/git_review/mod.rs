//! The Git review protocol's WebSocket: frames in, frames out. `docs/git-review.md` describes it.

mod commands;
mod message_stream;

use super::{Server, blocking};
use docent_assist::Cancel;
use docent_assist::project::Project;
use docent_error::{Error, ErrorKind, Result};
use docent_git::Repo;
use docent_protocol::ToViewer;
use docent_review::Hub;
use futures_util::{SinkExt, StreamExt};
use parking_lot::Mutex;
use serde_json::{Value, json};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio::sync::{Semaphore, mpsc};
use warp::ws::{Message, WebSocket};

/// Each has a thread. Further requests wait their turn.
const MAX_RUNNING: usize = 32;
/// How often a page's branch is looked at.
const BRANCH_POLL: Duration = Duration::from_millis(300);

struct Connection {
    hub: Arc<Hub>,
    /// From the URL.
    path: Option<String>,
    frames: mpsc::UnboundedSender<Value>,
    /// Cancelled when the socket closes.
    closed: Cancel,
    page: Mutex<Option<Page>>,
}

/// The project of a page that has said that it is ready.
struct Page {
    folder: PathBuf,
    repo: Repo,
    /// What git's files said of HEAD, and the branch then.
    stamp: Vec<u8>,
    branch: Option<String>,
}

/// One frame that came in.
struct Request {
    connection: Arc<Connection>,
    frame: Value,
}

pub async fn serve(server: Arc<Server>, path: Option<String>, socket: WebSocket) {
    let ((mut sink, mut stream), (frames, mut outgoing)) = (socket.split(), mpsc::unbounded_channel::<Value>());
    let hub = server.api.hub.clone();
    let connection = Arc::new(Connection { hub, path, frames, closed: Cancel::new(), page: Mutex::default() });
    let running = Arc::new(Semaphore::new(MAX_RUNNING));
    let read = async {
        while let Some(Ok(message)) = stream.next().await {
            if message.is_text() || message.is_binary() {
                let (connection, turn) = (connection.clone(), running.clone().acquire_owned().await);
                let frame = serde_json::from_slice(message.as_bytes()).unwrap_or_default();
                std::thread::spawn(move || (Request { connection, frame }.handle(), turn).0);
            }
        }
    };
    let write = async {
        while let Some(frame) = outgoing.recv().await
            && sink.send(Message::text(frame.to_string())).await.is_ok()
        {}
    };
    let watch = async {
        loop {
            tokio::time::sleep(BRANCH_POLL).await;
            // A client that is connected keeps the daemon from stopping as idle.
            *server.last_request.lock() = Instant::now();
            let connection = connection.clone();
            let _ = blocking(move || connection.follow_branch()).await;
        }
    };
    tokio::select! { () = read => {}, () = write => {}, () = watch => {} }
    connection.closed.cancel();
}

impl Connection {
    fn follow_branch(self: Arc<Self>) {
        let moved = self.page.lock().as_mut().and_then(|page| {
            if std::mem::replace(&mut page.stamp, page.repo.head_stamp()) == page.stamp {
                return None;
            }
            let before = std::mem::replace(&mut page.branch, page.repo.branch().ok()?);
            (before != page.branch || before.is_none()).then(|| page.folder.to_string_lossy().into_owned())
        });
        if let Some(path) = moved {
            for (key, name) in [("type", "code_review_page_ready"), ("command", "git_code_knowledge_repo_status")] {
                Request { connection: self.clone(), frame: json!({ key: name, "path": path }) }.handle();
            }
        }
    }
}

impl Request {
    fn handle(&self) {
        let result = match (self.frame["command"].as_str(), self.frame["type"].as_str()) {
            (Some(command), _) => self.command(command).map(|data| self.reply(data)),
            (None, Some(kind)) => self.page_message(kind),
            (None, None) => Err(Error::invalid("a frame must be a JSON object with `command` or `type`")),
        };
        let Err(error) = result else { return };
        let code = match error.kind {
            _ if error.details.get("reason").is_some_and(|reason| reason == "no-model") => 503,
            ErrorKind::InvalidInput | ErrorKind::TooLarge => 400,
            ErrorKind::Forbidden => 401,
            ErrorKind::NotFound => 404,
            ErrorKind::Ambiguous => 409,
            ErrorKind::Failed | ErrorKind::NoDaemon | ErrorKind::DaemonBuildMismatch => 502,
        };
        let command = Some(&self.frame["command"]).filter(|command| !command.is_null()).unwrap_or(&self.frame["type"]);
        let mut frame = json!({ "id": self.frame["id"], "command": command, "code": code, "msg": error.to_string() });
        if command == "git_review" || command == "git_commit_message" {
            frame["data"] = json!({ "text": "", "ended": true });
        }
        self.send(frame);
        if matches!(code, 401 | 404 | 502) && !self.connection.closed.is_cancelled() {
            self.tell_windows(&error);
        }
    }

    /// Has the project's branch followed from now on.
    fn follow(&self, project: &Project) -> Result<()> {
        let repo = project.repo.clone();
        let page = Page { folder: self.folder()?, stamp: repo.head_stamp(), branch: repo.branch()?, repo };
        *self.connection.page.lock() = Some(page);
        Ok(())
    }

    fn tell_windows(&self, error: &Error) {
        let (hub, folder) = (&self.connection.hub, self.folder().ok().and_then(|path| dunce::canonicalize(path).ok()));
        let Some(root) = folder.as_deref().and_then(Repo::nearest_root) else { return };
        for window in hub.windows.lock().iter() {
            if window.session().is_some_and(|session| session.subject().input.root() == Some(root)) {
                window.send(ToViewer::Notice(error.to_string()));
            }
        }
        hub.services.bell.ring();
    }

    fn folder(&self) -> Result<PathBuf> {
        let path = text(&self.frame, "path")?.or(self.connection.path.as_deref()).map(Path::new);
        path.filter(|path| path.is_absolute()).map(PathBuf::from).ok_or_else(|| {
            Error::invalid("give the project's absolute path, as `path` in the request or in the socket's URL")
        })
    }

    /// A string in `data`, unless it is missing or blank.
    fn given(&self, key: &str) -> Result<Option<&str>> {
        text(self.data()?, key)
    }

    fn required(&self, key: &str) -> Result<&str> {
        self.given(key)?.ok_or_else(|| Error::invalid(format!("data.{key} is missing")))
    }

    fn names(&self, key: &str) -> Result<Vec<String>> {
        let names: Option<Vec<String>> = serde_json::from_value(self.data()?[key].clone())
            .map_err(|_| Error::invalid(format!("data.{key} must be a list of file names")))?;
        Ok(names.unwrap_or_default())
    }

    fn data(&self) -> Result<&Value> {
        let data = Some(&self.frame["data"]).filter(|data| data.is_object() || data.is_null());
        data.ok_or_else(|| Error::invalid("`data` must be an object"))
    }

    fn reply(&self, data: Value) {
        self.send(json!({ "id": self.frame["id"], "command": self.frame["command"], "code": 200, "data": data }));
    }

    fn stream(&self, text: &str) {
        self.reply(json!({ "text": text, "ended": false }));
    }

    fn to_page(&self, kind: &str, value: Value) {
        self.send(json!({ "type": kind, "value": value }));
    }

    fn send(&self, frame: Value) {
        let _ = self.connection.frames.send(frame);
    }
}

/// The error never repeats the value, which could be a token.
fn text<'a>(object: &'a Value, key: &str) -> Result<Option<&'a str>> {
    match &object[key] {
        Value::Null => Ok(None),
        Value::String(text) => Ok(Some(text.as_str()).filter(|text| !text.trim().is_empty())),
        _ => Err(Error::invalid(format!("`{key}` must be a string"))),
    }
}

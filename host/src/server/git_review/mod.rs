//! The Git review protocol's WebSocket: frames in, frames out. `docs/git-review.md` describes it.

mod commands;
mod frames;
mod message_stream;

use super::{Server, blocking};
use crate::api::wire;
use docent_assist::Cancel;
use docent_assist::project::Project;
use docent_error::{Error, ErrorKind, LogError, Result};
use docent_git::Repo;
use docent_protocol::Notice;
use docent_review::Window;
use docent_system::pool::Priority;
use frames::{Command, Failure, Incoming, PageMessage, ReplyData, Success, ToPage};
use futures_util::{SinkExt, StreamExt};
use parking_lot::Mutex;
use serde::Serialize;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio::sync::{Semaphore, mpsc};
use warp::ws::{Message, WebSocket};

/// The most requests of one connection that run at once in the pool. Further ones wait their turn.
const MAX_RUNNING: usize = 32;
/// How often a page's branch is looked at.
const BRANCH_POLL: Duration = Duration::from_millis(300);

struct Connection {
    server: Arc<Server>,
    /// The project's path, if the socket's URL gave one.
    path: Option<String>,
    outgoing: mpsc::UnboundedSender<String>,
    /// Cancelled when the socket closes.
    closed: Cancel,
    page: Mutex<Option<Page>>,
}

/// The project of a page that has said that it is ready.
struct Page {
    folder: PathBuf,
    repo: Repo,
    /// The files that hold HEAD, as they were when `branch` was read. Comparing them is cheaper than running git.
    head_stamp: Vec<u8>,
    branch: Option<String>,
}

/// One frame that came in.
struct Request {
    connection: Arc<Connection>,
    frame: Incoming,
}

pub async fn serve(server: Arc<Server>, path: Option<String>, socket: WebSocket) {
    let (mut sink, mut stream) = socket.split();
    let (outgoing, mut to_write) = mpsc::unbounded_channel();
    let connection =
        Arc::new(Connection { server: server.clone(), path, outgoing, closed: Cancel::new(), page: Mutex::default() });
    let running = Arc::new(Semaphore::new(MAX_RUNNING));
    let read = async {
        while let Some(message) = stream.next().await
            && let Some(message) = message.or_debug("reading from a Git review client")
        {
            if message.is_text() || message.is_binary() {
                let permit = running.clone().acquire_owned().await;
                let request = Request { connection: connection.clone(), frame: Incoming::parse(message.as_bytes()) };
                server.api.hub.services.pool.spawn(Priority::Normal, move |_| {
                    request.handle();
                    drop(permit);
                });
            }
        }
    };
    let write = async {
        while let Some(frame) = to_write.recv().await {
            if sink.send(Message::text(frame)).await.or_debug("writing to a Git review client").is_none() {
                break;
            }
        }
    };
    let watch = async {
        loop {
            tokio::time::sleep(BRANCH_POLL).await;
            // A client that is connected keeps the daemon from stopping as idle.
            *server.last_request.lock() = Instant::now();
            let connection = connection.clone();
            blocking(move || connection.refresh_if_branch_changed()).await.or_warn("following a page's branch");
        }
    };
    // This also cancels the requests if the daemon stops, which drops this future.
    let _cancel_requests = connection.closed.clone().drop_guard();
    tokio::select! { () = read => {}, () = write => {}, () = watch => {} }
}

impl Connection {
    /// After a change of branch, sends the page its changes and its index's status as if it had asked for them.
    fn refresh_if_branch_changed(self: Arc<Self>) {
        let folder = {
            let mut page = self.page.lock();
            let Some(page) = page.as_mut() else { return };
            if page.has_changed_branch().or_debug("reading a page's branch") != Some(true) {
                return;
            }
            page.folder.clone()
        };
        for frame in
            [Incoming::page_message(PageMessage::Ready, &folder), Incoming::command(Command::IndexStatus, &folder)]
        {
            Request { connection: self.clone(), frame }.handle();
        }
    }
}

impl Page {
    /// Says whether the branch has changed since the last call. With HEAD detached, every move counts.
    fn has_changed_branch(&mut self) -> Result<bool> {
        let head_stamp = self.repo.read_head_stamp();
        if head_stamp == self.head_stamp {
            return Ok(false);
        }
        self.head_stamp = head_stamp;
        let branch = self.repo.branch()?;
        let has_changed = branch != self.branch || branch.is_none();
        self.branch = branch;
        Ok(has_changed)
    }
}

impl Request {
    fn handle(&self) {
        if let Err(error) = self.run() {
            self.fail(&error);
        }
    }

    fn run(&self) -> Result<()> {
        if let Some(name) = self.frame.command.as_str() {
            self.reply(self.command(Command::parse(name)?)?);
            Ok(())
        } else if let Some(name) = self.frame.kind.as_str() {
            self.page_message(PageMessage::parse(name)?)
        } else {
            Err(Error::invalid("a frame must be a JSON object with `command` or `type`"))
        }
    }

    fn fail(&self, error: &Error) {
        let has_no_model = error.details.get("reason").is_some_and(|reason| reason == "no-model");
        let code = match error.kind {
            _ if has_no_model => 503,
            ErrorKind::InvalidInput | ErrorKind::TooLarge => 400,
            ErrorKind::Forbidden => 401,
            ErrorKind::NotFound => 404,
            ErrorKind::Ambiguous => 409,
            ErrorKind::Failed | ErrorKind::NoDaemon | ErrorKind::DaemonBuildMismatch => 502,
        };
        let command = if self.frame.command.is_null() { &self.frame.kind } else { &self.frame.command };
        // A client that is reading a stream waits for its last frame, whatever the code.
        let is_streamed = command.as_str().is_some_and(|name| Command::parse(name).is_ok_and(Command::is_streamed));
        let data = is_streamed.then(|| ReplyData::end_of_stream(None));
        self.send(&Failure { id: &self.frame.id, command, code, msg: error.to_string(), data });
        // These codes are the failures of git or of a server, as opposed to the client's own mistakes.
        if matches!(code, 401 | 404 | 502) && !self.connection.closed.is_cancelled() {
            self.tell_windows(error);
        }
    }

    /// Has the project's branch followed from now on.
    fn follow(&self, project: &Project) -> Result<()> {
        let repo = project.repo.clone();
        let page = Page { folder: self.folder()?, head_stamp: repo.read_head_stamp(), branch: repo.branch()?, repo };
        *self.connection.page.lock() = Some(page);
        Ok(())
    }

    /// Shows an error in the windows of the request's project. A request that names no real folder has none.
    fn tell_windows(&self, error: &Error) {
        let Ok(Ok(folder)) = self.folder().map(dunce::canonicalize) else { return };
        let Some(root) = Repo::nearest_root(&folder) else { return };
        let is_in_project =
            |window: &Window| window.session().is_some_and(|session| session.subject().input.root() == Some(root));
        self.connection.server.api.hub.windows.tell(Notice::Error(error.to_string()), is_in_project);
    }

    fn folder(&self) -> Result<PathBuf> {
        match self.frame.path()?.or(self.connection.path.as_deref()).map(Path::new) {
            Some(path) if path.is_absolute() => Ok(path.into()),
            _ => {
                Err(Error::invalid("give the project's absolute path, as `path` in the request or in the socket's URL"))
            }
        }
    }

    fn reply(&self, data: ReplyData) {
        self.send(&Success { id: &self.frame.id, command: &self.frame.command, code: 200, data });
    }

    fn stream(&self, text: &str) {
        self.reply(ReplyData::Stream { text: text.into(), ended: false, left_out: None });
    }

    fn tell_page(&self, message: ToPage) {
        self.send(&message);
    }

    fn send(&self, frame: &impl Serialize) {
        self.connection.outgoing.send(wire::to_json(frame)).or_debug("answering a Git review client");
    }
}

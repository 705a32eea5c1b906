//! Which session a request means.

use super::wire;
use clap::Args;
use docent_error::{Error, ErrorKind, Result};
use docent_git::Repo;
use docent_protocol::SessionId;
use docent_review::{Hub, Session};
use docent_store::Phase;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

/// A walk with no window counts as in use for this long after it was last used.
const RECENT_WALK: Duration = Duration::from_secs(3600);
const HOW_TO_OPEN: &str =
    "Open a review first, with `docent --no-wait`. `docent session list` shows those that are open.";

/// The arguments by which most requests name their session.
#[derive(Args, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Selector {
    /// The session's id. Leave it out if there is only one, or only one in this repository
    #[arg(value_name = "SESSION")]
    pub session_id: Option<SessionId>,
    /// Select the session of the repository that holds this path
    #[arg(long, value_name = "PATH")]
    pub repo: Option<PathBuf>,
}

/// One of the sessions that an ambiguous request could have meant.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Candidate {
    session_id: SessionId,
    title: String,
    root: String,
}

type Sessions = Vec<Arc<Session>>;

impl Selector {
    pub fn by_id(id: SessionId) -> Self {
        Selector { session_id: Some(id), repo: None }
    }

    pub(super) fn find(&self, hub: &Hub, cwd: &Path) -> Result<Arc<Session>> {
        match (&self.session_id, &self.repo) {
            (Some(_), Some(_)) => Err(Error::invalid("give a session id or --repo, not both")),
            (Some(id), None) => {
                let session = hub.sessions.find(id).filter(|session| session.phase() != Phase::Closed);
                session.ok_or_else(|| not_found(format!("no session {id:?}")))
            }
            (None, Some(path)) => {
                let path = real_path(&cwd.join(path));
                let session = choose(in_repository_holding(&hub.sessions.listed(), &path))?;
                session.ok_or_else(|| not_found(format!("no session in a repository that holds {}", path.display())))
            }
            (None, None) => by_callers_folder(&hub.sessions.listed(), &real_path(cwd)),
        }
    }
}

/// For `reload --session-path`.
pub(super) fn by_opening_folder(hub: &Hub, path: &Path) -> Result<Arc<Session>> {
    let path = real_path(path);
    let session = choose(opened_in(&hub.sessions.listed(), &path))?;
    session.ok_or_else(|| not_found(format!("no session was opened in {}", path.display())))
}

/// `None` if there has never been a walk.
pub(super) fn walk(hub: &Hub, id: Option<&SessionId>, cwd: Option<&Path>) -> Result<Option<Arc<Session>>> {
    let mut walks: Sessions = hub.sessions.all().into_iter().filter(|session| session.is_walk()).collect();
    if let Some(id) = id {
        return match walks.into_iter().find(|walk| walk.id == *id) {
            Some(walk) => Ok(Some(walk)),
            None => Err(Error::not_found(format!("sessionId: no walk {id:?}"))),
        };
    }
    walks.retain(|walk| walk.phase() != Phase::Replaced);
    if let Some(cwd) = cwd.map(real_path) {
        let root = Repo::nearest_root(&cwd);
        let began_here = |walk: &Arc<Session>| {
            let subject = walk.subject();
            subject.cwd == cwd || (root.is_some() && subject.input.root() == root)
        };
        return match walks.into_iter().rfind(began_here) {
            Some(walk) => Ok(Some(walk)),
            None => Err(Error::not_found(format!("cwd: no walk began in {}", cwd.display()))),
        };
    }
    let in_use = matching(&walks, |walk| {
        let progress = walk.progress();
        let is_recent = progress.used_at >= hub.services.clock.timestamp_before(RECENT_WALK);
        (walk.window_count() > 0 || is_recent) && !progress.collected && progress.phase != Phase::Closed
    });
    match in_use.as_slice() {
        [] => Ok(walks.pop()),
        [only] => Ok(Some(only.clone())),
        many => Err(ambiguous(many, "several walks are in use").hint("Send `sessionId` or `cwd`.")),
    }
}

fn by_callers_folder(listed: &[Arc<Session>], cwd: &Path) -> Result<Arc<Session>> {
    let mut candidates = in_repository_holding(listed, cwd);
    if candidates.is_empty() {
        candidates = opened_in(listed, cwd);
    }
    if candidates.is_empty() {
        // From inside a working tree, a session that was opened in another is some other agent's.
        let callers_tree = Repo::nearest_root(cwd);
        candidates = matching(listed, |session| {
            let subject = session.subject();
            let sessions_tree = Repo::nearest_root(&subject.cwd);
            let belongs_to_no_tree = sessions_tree.is_none() && subject.input.root().is_none();
            callers_tree.is_none() || sessions_tree == callers_tree || (belongs_to_no_tree && listed.len() == 1)
        });
    }
    match (choose(candidates)?, listed.len()) {
        (Some(session), _) => Ok(session),
        (None, 0) => Err(not_found("no session is open".into())),
        (None, 1) => Err(not_found("no session is in this working tree".into())),
        (None, _) => Err(ambiguous(listed, "no session is in this repository, and there are several elsewhere")),
    }
}

/// The sessions whose root is the nearest one above `path`.
fn in_repository_holding(sessions: &[Arc<Session>], path: &Path) -> Sessions {
    for folder in path.ancestors() {
        let found = matching(sessions, |session| session.subject().input.root() == Some(folder));
        // The search ends at a linked working tree, which is another agent's even if it lies inside this one.
        if !found.is_empty() || is_linked_working_tree(folder) {
            return found;
        }
    }
    Vec::new()
}

fn is_linked_working_tree(folder: &Path) -> bool {
    std::fs::read_to_string(folder.join(".git")).is_ok_and(|link| link.contains("/worktrees/"))
}

fn opened_in(sessions: &[Arc<Session>], cwd: &Path) -> Sessions {
    matching(sessions, |session| session.subject().cwd == cwd)
}

fn matching(sessions: &[Arc<Session>], is_wanted: impl Fn(&Session) -> bool) -> Sessions {
    sessions.iter().filter(|session| is_wanted(session)).cloned().collect()
}

/// Chooses the only session that is open, or with none open the one that was used last.
fn choose(sessions: Sessions) -> Result<Option<Arc<Session>>> {
    match matching(&sessions, |session| session.phase() == Phase::Open).as_slice() {
        [] => Ok(sessions.into_iter().max_by_key(|session| session.progress().used_at)),
        [only] => Ok(Some(only.clone())),
        many => Err(ambiguous(many, "several sessions match")),
    }
}

/// A path that does not exist is left as it is, so that an error can name it.
fn real_path(path: &Path) -> PathBuf {
    dunce::canonicalize(path).unwrap_or_else(|_| path.into())
}

fn not_found(message: String) -> Error {
    Error::not_found(message).hint(HOW_TO_OPEN)
}

fn ambiguous(sessions: &[Arc<Session>], problem: &str) -> Error {
    let mut candidates = Vec::new();
    let mut names = Vec::new();
    for session in sessions {
        let subject = session.subject();
        let title = session.title();
        let root = subject.input.root().unwrap_or(&subject.cwd).display().to_string();
        names.push(format!("{} ({title}, {root})", session.id));
        candidates.push(Candidate { session_id: session.id.clone(), title, root });
    }
    Error::new(ErrorKind::Ambiguous, format!("{problem}: {}", names.join(", ")))
        .hint("Name one by its id.")
        .with("sessions", wire::to_value(&candidates))
}

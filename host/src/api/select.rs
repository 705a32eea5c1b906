//! Which session a request means.

use super::Selector;
use docent_error::{Error, ErrorKind, Result};
use docent_git::Repo;
use docent_review::{Hub, Session};
use docent_store::Phase;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

const RECENT_WALK: Duration = Duration::from_secs(3600);
const HOW_TO_OPEN: &str =
    "Open a review first, with `docent --no-wait`. `docent session list` shows those that are open.";

type Sessions = Vec<Arc<Session>>;

pub fn session(hub: &Hub, selector: &Selector, cwd: &Path) -> Result<Arc<Session>> {
    let listed = hub.listed();
    match (&selector.session_id, &selector.repo) {
        (Some(_), Some(_)) => Err(Error::invalid("give a session id or --repo, not both")),
        (Some(id), None) => hub
            .session(id)
            .filter(|session| session.phase() != Phase::Closed)
            .ok_or_else(|| Error::not_found(format!("no session {id:?}")).hint(HOW_TO_OPEN)),
        (None, Some(path)) => {
            let path = real(&cwd.join(path));
            one(holding(&listed, &path))?.ok_or_else(|| {
                Error::not_found(format!("no session in a repository that holds {}", path.display())).hint(HOW_TO_OPEN)
            })
        }
        (None, None) => {
            let cwd = real(cwd);
            let here = Some(holding(&listed, &cwd))
                .filter(|here| !here.is_empty())
                .unwrap_or_else(|| opened_in(&listed, &cwd));
            // From inside a working tree, a session that was opened in another is some other agent's.
            let tree = Repo::nearest_root(&cwd);
            let may_be_meant = |session: &Arc<Session>| {
                let subject = session.subject();
                let opened_in = Repo::nearest_root(&subject.cwd);
                tree.is_none()
                    || opened_in == tree
                    || (opened_in.is_none() && subject.input.root().is_none() && listed.len() == 1)
            };
            let others: Sessions = listed.iter().filter(|session| may_be_meant(session)).cloned().collect();
            match one(if here.is_empty() { others } else { here })? {
                Some(session) => Ok(session),
                None if listed.is_empty() => Err(Error::not_found("no session is open").hint(HOW_TO_OPEN)),
                None if listed.len() == 1 => {
                    Err(Error::not_found("no session is in this working tree").hint(HOW_TO_OPEN))
                }
                None => Err(several(&listed, "no session is in this repository, and there are several elsewhere")),
            }
        }
    }
}

/// For `reload --session-path`.
pub fn by_cwd(hub: &Hub, path: &Path) -> Result<Arc<Session>> {
    let path = real(path);
    one(opened_in(&hub.listed(), &path))?
        .ok_or_else(|| Error::not_found(format!("no session was opened in {}", path.display())).hint(HOW_TO_OPEN))
}

/// `None` if there has never been a walk.
pub fn walk(hub: &Hub, id: Option<&str>, cwd: Option<&Path>) -> Result<Option<Arc<Session>>> {
    let mut walks: Sessions = hub.sessions().into_iter().filter(|session| session.is_walk()).collect();
    if let Some(id) = id {
        return walks
            .into_iter()
            .find(|walk| walk.id == id)
            .map(Some)
            .ok_or_else(|| Error::not_found(format!("sessionId: no walk {id:?}")));
    }
    walks.retain(|walk| walk.phase() != Phase::Replaced);
    if let Some(cwd) = cwd.map(real) {
        let is_here = |walk: &Arc<Session>| {
            walk.subject().cwd == cwd
                || Repo::nearest_root(&cwd).is_some_and(|root| walk.subject().input.root() == Some(root))
        };
        return walks
            .into_iter()
            .rfind(is_here)
            .map(Some)
            .ok_or_else(|| Error::not_found(format!("cwd: no walk began in {}", cwd.display())));
    }
    let is_in_use = |walk: &&Arc<Session>| {
        let progress = walk.progress();
        (walk.windows() > 0 || progress.used_at >= hub.services.clock.timestamp_before(RECENT_WALK))
            && !progress.collected
            && progress.phase != Phase::Closed
    };
    match walks.iter().filter(is_in_use).cloned().collect::<Sessions>().as_slice() {
        [] => Ok(walks.pop()),
        [only] => Ok(Some(only.clone())),
        many => Err(several(many, "several walks are in use").hint("Send `sessionId` or `cwd`.")),
    }
}

fn real(path: &Path) -> PathBuf {
    dunce::canonicalize(path).unwrap_or(path.into())
}

/// Those with the nearest root above `path`.
fn holding(sessions: &Sessions, path: &Path) -> Sessions {
    let at = |root: &Path| {
        sessions.iter().filter(|session| session.subject().input.root() == Some(root)).cloned().collect::<Sessions>()
    };
    // A linked working tree is another agent's, even if it lies inside this one.
    let is_linked_tree =
        |folder: &Path| std::fs::read_to_string(folder.join(".git")).is_ok_and(|link| link.contains("/worktrees/"));
    path.ancestors()
        .map(|folder| (at(folder), folder))
        .find(|(found, folder)| !found.is_empty() || is_linked_tree(folder))
        .map(|(found, _)| found)
        .unwrap_or_default()
}

fn opened_in(sessions: &Sessions, cwd: &Path) -> Sessions {
    sessions.iter().filter(|session| session.subject().cwd == cwd).cloned().collect()
}

/// The only unfinished one, else the newest.
fn one(sessions: Sessions) -> Result<Option<Arc<Session>>> {
    let (mut open, over): (Sessions, Sessions) =
        sessions.into_iter().partition(|session| session.phase() == Phase::Open);
    if open.len() > 1 {
        return Err(several(&open, "several sessions match"));
    }
    Ok(open.pop().or_else(|| over.into_iter().max_by_key(|session| session.progress().used_at)))
}

fn several(sessions: &[Arc<Session>], what: &str) -> Error {
    let describe = |session: &Arc<Session>| {
        let subject = session.subject();
        (session.id.clone(), session.title(), subject.input.root().unwrap_or(&subject.cwd).display().to_string())
    };
    let found: Vec<_> = sessions.iter().map(describe).collect();
    let names: Vec<_> = found.iter().map(|(id, title, root)| format!("{id} ({title}, {root})")).collect();
    let listed: Vec<_> = found
        .iter()
        .map(|(id, title, root)| serde_json::json!({ "sessionId": id, "title": title, "root": root }))
        .collect();
    Error::new(ErrorKind::Ambiguous, format!("{what}: {}", names.join(", ")))
        .hint("Name one by its id.")
        .with("sessions", listed)
}

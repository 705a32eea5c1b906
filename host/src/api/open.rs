//! Opening a session, and replacing what one shows.

use super::context::RequestContext;
use super::notes::AgentContext;
use super::select::{self, Selector};
use super::shapes::SessionHeader;
use super::walk::Walk;
use super::{Api, Outcome, Reply, Request, ResultReply, text};
use clap::Args;
use docent_error::{Error, Result};
use docent_protocol::SessionId;
use docent_review::walk::Destination;
use docent_review::{Audience, Session};
use docent_store::Subject;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// What an opening command asks for, once the caller has resolved its arguments.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Open {
    Change { subject: Box<Subject>, notes: Option<AgentContext> },
    Walk { walk: Box<Walk>, notes: Option<AgentContext> },
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Opened {
    pub session_id: SessionId,
    pub url: String,
    pub windows: usize,
    pub warnings: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct OpenFor {
    pub open: Open,
    pub audience: Audience,
}

impl Request for OpenFor {
    type Reply = Opened;

    fn handle(self, api: &Api, _: &Path) -> Result<Outcome<Opened>> {
        let (session, warnings) = self.open.load(api, None, self.audience)?;
        let url = api.url(&session);
        Ok(Outcome::Done(Opened { session_id: session.id.clone(), url, windows: session.window_count(), warnings }))
    }
}

impl Reply for Opened {}

impl Open {
    /// Shows this in the session `into`, or else in its own. Returns that session, with any warnings.
    fn load(self, api: &Api, into: Option<&Arc<Session>>, audience: Audience) -> Result<(Arc<Session>, Vec<String>)> {
        let mut warnings = Vec::new();
        let (session, notes) = match self {
            Open::Walk { mut walk, notes } => {
                warnings.append(&mut walk.warnings);
                (walk.start(api, into.map_or(Destination::SameWalkOrNew, Destination::Session), audience)?, notes)
            }
            Open::Change { mut subject, notes } => {
                if let Some(notes) = &notes {
                    notes.introduce(&mut subject);
                }
                let session = match into {
                    Some(session) => {
                        api.hub.sessions.reload(session, *subject)?;
                        session.clone()
                    }
                    None => api.hub.sessions.open(*subject)?,
                };
                api.hub.windows.present(&session, audience);
                (session, notes)
            }
        };
        if let Some(notes) = notes {
            let context = RequestContext::new(session.clone(), &session.subject().cwd)?;
            warnings.extend(notes.annotate(&context)?);
        }
        Ok((session, warnings))
    }
}

/// Replace what a session shows: `docent session reload -- diff main...`
#[derive(Args)]
pub struct ReloadArgs {
    #[command(flatten)]
    pub session: Selector,
    /// Select the session that was opened in this folder
    #[arg(long, value_name = "PATH")]
    pub session_path: Option<PathBuf>,
    /// Run the command in this checkout
    #[arg(long, value_name = "DIR")]
    pub source: Option<PathBuf>,
    /// Any opening command, with its arguments
    #[arg(last = true, required = true)]
    pub command: Vec<String>,
}

/// [`ReloadArgs`], once the caller has resolved their command.
#[derive(Serialize, Deserialize)]
pub struct Reload {
    pub session: Selector,
    pub session_path: Option<PathBuf>,
    pub open: Open,
}

#[skip_serializing_none]
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Reloaded {
    session_id: SessionId,
    input_kind: String,
    title: String,
    source_label: String,
    file_count: usize,
    selected_file_path: Option<String>,
    selected_hunk_index: usize,
    windows: usize,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
}

impl Request for Reload {
    type Reply = ResultReply<Reloaded>;

    fn handle(self, api: &Api, cwd: &Path) -> Result<Outcome<Self::Reply>> {
        let session = match (&self.session_path, &self.session) {
            (None, selector) => selector.find(&api.hub, cwd)?,
            (Some(path), Selector { session_id: None, repo: None }) => {
                select::by_opening_folder(&api.hub, &cwd.join(path))?
            }
            (Some(_), _) => return Err(Error::invalid("give only one of a session id, --repo and --session-path")),
        };
        let (session, warnings) = self.open.load(api, Some(&session), Audience::AnyWindow)?;
        let context = RequestContext::new(session, cwd)?;
        let header = SessionHeader::new(&context.session);
        let file_count = context.changeset.complete().shown().count();
        let selection = context.selection();
        Ok(Outcome::result(Reloaded {
            session_id: header.session_id,
            input_kind: header.input_kind,
            title: header.title,
            source_label: header.source_label,
            file_count,
            selected_file_path: selection.map(|selection| selection.file.path.clone()),
            selected_hunk_index: selection.map_or(0, |selection| selection.hunk_index),
            windows: context.session.window_count(),
            warnings,
        }))
    }
}

impl Reply for Reloaded {
    fn text(&self) -> String {
        text::key_value_lines_with_reminder(self, self.windows)
    }
}

/// Asks where a session was opened, which is where a reload's command runs.
#[derive(Serialize, Deserialize)]
pub struct Locate {
    #[serde(flatten)]
    pub session: Selector,
}

#[derive(Serialize, Deserialize)]
pub struct Located {
    pub cwd: String,
}

impl Request for Locate {
    type Reply = Located;

    fn handle(self, api: &Api, cwd: &Path) -> Result<Outcome<Located>> {
        let session = self.session.find(&api.hub, cwd)?;
        Ok(Outcome::Done(Located { cwd: session.subject().cwd.display().to_string() }))
    }
}

impl Reply for Located {}

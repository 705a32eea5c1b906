//! Describing one session, or all of them.

use crate::api::context::RequestContext;
use crate::api::select::Selector;
use crate::api::shapes::{CommentInfo, FileInfo, NoteInfo, SessionHeader, file_id};
use crate::api::wait::VerdictInfo;
use crate::api::{Api, Outcome, Reply, Request, text};
use clap::Args;
use docent_error::Result;
use docent_protocol::{Comment, Source};
use docent_store::Phase;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use std::path::Path;

/// List the sessions
#[derive(Args, Serialize, Deserialize, JsonSchema)]
pub struct ListSessions {}

#[derive(Serialize, Deserialize)]
pub struct SessionList {
    sessions: Vec<ListedSession>,
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum ListedSession {
    Readable(Box<SessionInfo>),
    /// Its comments could not be read, which must not hide the other sessions.
    Unreadable {
        #[serde(flatten)]
        header: SessionHeader,
        error: String,
        files: [FileInfo; 0],
        #[serde(skip)]
        summary: String,
    },
}

impl Request for ListSessions {
    type Reply = SessionList;

    fn handle(self, api: &Api, cwd: &Path) -> Result<Outcome<SessionList>> {
        let mut sessions = Vec::new();
        for session in api.hub.sessions.listed() {
            let context = RequestContext::with_last_known_files(session, cwd);
            sessions.push(match context.comments() {
                Ok(comments) => ListedSession::Readable(SessionInfo::new(api, &context, &comments).into()),
                Err(error) => ListedSession::Unreadable {
                    header: SessionHeader::new(&context.session),
                    error: error.to_string(),
                    files: [],
                    summary: SessionInfo::new(api, &context, &[]).summary(),
                },
            });
        }
        Ok(Outcome::Done(SessionList { sessions }))
    }

    fn reply_without_daemon(&self) -> Option<SessionList> {
        Some(SessionList { sessions: Vec::new() })
    }
}

impl Reply for SessionList {
    fn text(&self) -> String {
        if self.sessions.is_empty() {
            return "No sessions.\n".into();
        }
        let summaries = self.sessions.iter().map(|session| match session {
            ListedSession::Readable(session) => session.summary(),
            ListedSession::Unreadable { summary, .. } => summary.clone(),
        });
        summaries.collect::<Vec<_>>().join("\n")
    }
}

/// Describe one session
#[derive(Args, Serialize, Deserialize, JsonSchema)]
pub struct GetSession {
    #[command(flatten)]
    #[serde(flatten)]
    pub session: Selector,
}

#[derive(Serialize, Deserialize)]
pub struct SessionReply {
    session: SessionInfo,
}

impl Request for GetSession {
    type Reply = SessionReply;

    fn handle(self, api: &Api, cwd: &Path) -> Result<Outcome<SessionReply>> {
        let context = api.context(&self.session, cwd)?;
        Ok(Outcome::Done(SessionReply { session: SessionInfo::new(api, &context, &context.comments()?) }))
    }
}

impl Reply for SessionReply {
    fn text(&self) -> String {
        self.session.summary()
    }
}

#[skip_serializing_none]
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct SessionInfo {
    #[serde(flatten)]
    header: SessionHeader,
    launched_at: String,
    file_count: usize,
    snapshot: Snapshot,
    url: String,
    windows: usize,
    finished: bool,
    /// Why the files cannot be listed now.
    error: Option<String>,
    #[serde(flatten)]
    verdict: Option<VerdictInfo>,
    files: Vec<FileInfo>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Snapshot {
    updated_at: String,
    state: SessionState,
}

#[skip_serializing_none]
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct SessionState {
    selected_file_id: Option<String>,
    selected_file_path: Option<String>,
    selected_hunk_index: usize,
    show_agent_notes: bool,
    /// "Live" is Hunk's word for the comments that agents have added.
    live_comment_count: usize,
    live_comments: Vec<CommentInfo>,
    review_note_count: usize,
    review_notes: Vec<NoteInfo>,
}

impl SessionInfo {
    fn new(api: &Api, context: &RequestContext, comments: &[Comment]) -> Self {
        let RequestContext { session, changeset, .. } = context;
        let files: Vec<_> = changeset.complete().shown().map(|file| FileInfo::new(file)).collect();
        let progress = session.progress();
        let selection = context.selection();
        let in_view = context.sorted_by_file(comments.iter().filter(|comment| context.is_in_view(comment)));
        let live_comments =
            CommentInfo::list(changeset, in_view.iter().filter(|comment| comment.source == Source::Agent));
        let state = SessionState {
            selected_file_id: selection.map(|selection| file_id(selection.file)),
            selected_file_path: selection.map(|selection| selection.file.path.clone()),
            selected_hunk_index: selection.map_or(0, |selection| selection.hunk_index),
            show_agent_notes: !progress.focus.hides_agent_notes,
            live_comment_count: live_comments.len(),
            live_comments,
            review_note_count: in_view.len(),
            review_notes: NoteInfo::list(changeset, &in_view),
        };
        SessionInfo {
            header: SessionHeader::new(session),
            launched_at: progress.launched_at,
            file_count: files.len(),
            snapshot: Snapshot { updated_at: progress.used_at, state },
            url: api.url(session),
            windows: session.window_count(),
            finished: !progress.phase.is_unfinished(),
            verdict: (progress.phase == Phase::Finished).then(|| VerdictInfo::of(session)),
            error: session.own_view().problem(),
            files,
        }
    }

    fn summary(&self) -> String {
        let state = match &self.error {
            Some(error) => error,
            None if self.finished => "finished",
            None => "open",
        };
        let selected = match &self.snapshot.state.selected_file_path {
            Some(path) => format!("{path}, hunk {}", self.snapshot.state.selected_hunk_index + 1),
            None => "-".into(),
        };
        let lines = [
            format!("Session: {}", self.header.session_id),
            format!("Title: {}", self.header.title),
            format!("Path: {}", self.header.cwd),
            format!("Repo: {}", self.header.repo_root.as_deref().unwrap_or("-")),
            format!("Source: {}", self.header.source_label),
            format!("URL: {}", self.url),
            format!("State: {state}"),
            format!("Windows: {}", self.windows),
            format!("Files: {}", self.file_count),
            format!("Selected: {selected}"),
        ];
        lines.iter().map(|line| text::line(line)).collect()
    }
}

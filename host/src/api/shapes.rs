//! The parts that several replies share: sessions, files, hunks, positions and comments.

use super::Reply;
use super::context::{SideLine, first_line, hunk_index, hunks};
use docent_protocol::{Comment, CommentId, Kind, LineNumber, SessionId, Side, Source, Status};
use docent_review::Session;
use docent_review::change::{Changeset, File};
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

/// The first and the last line, both included.
pub type FirstAndLast = [LineNumber; 2];

/// The keys with which every description of a session begins.
#[skip_serializing_none]
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SessionHeader {
    pub session_id: SessionId,
    pub title: String,
    pub source_label: String,
    pub cwd: String,
    pub repo_root: Option<String>,
    pub input_kind: String,
}

#[skip_serializing_none]
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct FileInfo {
    id: String,
    pub path: String,
    pub previous_path: Option<String>,
    pub additions: u32,
    pub deletions: u32,
    hunk_count: usize,
    status: Status,
    error: Option<String>,
    pub hunks: Option<Vec<HunkInfo>>,
    pub patch: Option<String>,
}

#[skip_serializing_none]
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct HunkInfo {
    index: usize,
    pub header: Option<String>,
    old_range: Option<FirstAndLast>,
    new_range: Option<FirstAndLast>,
}

/// A file, or a line of it, that a request has acted on.
#[skip_serializing_none]
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Position {
    file_id: String,
    file_path: String,
    pub hunk_index: usize,
    side: Option<Side>,
    line: Option<LineNumber>,
}

/// What a request has brought onto the person's screen.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Revealed {
    Line,
}

#[skip_serializing_none]
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CommentInfo {
    comment_id: CommentId,
    file_path: Option<String>,
    hunk_index: Option<usize>,
    side: Option<Side>,
    line: Option<LineNumber>,
    end_line: Option<LineNumber>,
    summary: String,
    rationale: Option<String>,
    author: Option<String>,
    created_at: String,
    parent_id: Option<CommentId>,
    source: Source,
    quote: Option<String>,
    commit: Option<String>,
    written_on: Option<String>,
    kind: Option<Kind>,
    severity: Option<String>,
    suggestion: Option<String>,
    status: CommentStatus,
    outdated: bool,
    new: bool,
    step_index: Option<u32>,
}

/// A comment in a second shape, which scripts that were written for Hunk expect in some replies.
#[skip_serializing_none]
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct NoteInfo {
    note_id: CommentId,
    source: Source,
    file_path: Option<String>,
    hunk_index: Option<usize>,
    old_range: Option<FirstAndLast>,
    new_range: Option<FirstAndLast>,
    body: String,
    author: Option<String>,
    created_at: String,
    editable: bool,
    parent_id: Option<CommentId>,
    status: CommentStatus,
    outdated: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum CommentStatus {
    Open,
    Resolved,
}

impl SessionHeader {
    pub fn new(session: &Session) -> Self {
        let subject = session.subject();
        let repo_root = subject.input.root().map(|root| root.display().to_string());
        SessionHeader {
            session_id: session.id.clone(),
            title: session.title(),
            source_label: repo_root.clone().unwrap_or_else(|| subject.title.clone()),
            cwd: subject.cwd.display().to_string(),
            repo_root,
            input_kind: subject.input.kind().into(),
        }
    }
}

impl FileInfo {
    pub fn new(file: &File) -> Self {
        let counts = file.counts();
        FileInfo {
            id: file_id(file),
            path: file.path.clone(),
            previous_path: file.previous_path.clone(),
            additions: counts.new,
            deletions: counts.old,
            hunk_count: hunks(file).len(),
            status: file.status(),
            error: file.load_patch().err().map(|error| error.to_string()),
            hunks: None,
            patch: None,
        }
    }

    pub fn with_hunks(file: &File) -> Self {
        let hunks = (0..hunks(file).len()).map(|index| HunkInfo::with_header(file, index)).collect();
        FileInfo { hunks: Some(hunks), ..Self::new(file) }
    }

    pub fn with_patch(file: &File) -> Self {
        let (patch, error) = match file.load_patch_with_lines() {
            Ok(Some(patch)) => (file.patch_encoding().decode_without_bom_handling(&patch.raw).0.into_owned(), None),
            Ok(None) => (String::new(), None),
            Err(error) => (String::new(), Some(error.to_string())),
        };
        FileInfo { patch: Some(patch), error, ..Self::with_hunks(file) }
    }
}

impl HunkInfo {
    /// An empty side is left out. A hunk that does not exist has only its index.
    pub fn new(file: &File, index: usize) -> Self {
        let range = |side: Side| {
            let lines = &hunks(file).get(index)?.lines[side];
            if lines.is_empty() { None } else { Some([lines.start, lines.end - 1]) }
        };
        HunkInfo { index, header: None, old_range: range(Side::Old), new_range: range(Side::New) }
    }

    pub fn with_header(file: &File, index: usize) -> Self {
        let patch = file.load_patch_or_none().filter(|patch| index < patch.hunks.len());
        HunkInfo { header: patch.map(|patch| patch.header(index)), ..Self::new(file, index) }
    }

    /// An empty side is `[0, 0]`, as Hunk has it in the reply to `navigate`.
    pub fn with_empty_sides(file: &File, index: usize) -> Self {
        let mut hunk = Self::new(file, index);
        if index < hunks(file).len() {
            hunk.old_range.get_or_insert([LineNumber(0); 2]);
            hunk.new_range.get_or_insert([LineNumber(0); 2]);
        }
        hunk
    }
}

impl Position {
    pub fn new(file: &File, line: Option<SideLine>) -> Self {
        Position {
            file_id: file_id(file),
            file_path: file.path.clone(),
            hunk_index: hunk_index(file, line),
            side: line.map(|(side, _)| side),
            line: line.map(|(_, line)| line),
        }
    }

    /// Keeps the file and the hunk.
    pub fn without_line(self) -> Self {
        Position { side: None, line: None, ..self }
    }
}

impl CommentInfo {
    pub fn new(changeset: &Changeset, comment: &Comment) -> Self {
        let place = comment.place.as_ref();
        let span = comment.span();
        CommentInfo {
            comment_id: comment.id.clone(),
            file_path: place.map(|place| place.path.clone()),
            hunk_index: hunk_of(changeset, comment),
            side: span.map(|span| span.side),
            line: span.map(|span| span.lines.first),
            end_line: span.map(|span| span.lines.last),
            summary: comment.body.text.clone(),
            rationale: comment.body.rationale.clone(),
            author: comment.author.clone(),
            created_at: comment.created_at.clone(),
            parent_id: comment.parent.clone(),
            source: comment.source,
            quote: place.filter(|place| place.span.is_some()).map(|place| place.quote.clone()),
            commit: place.and_then(|place| place.commit.clone()),
            written_on: place.and_then(|place| place.written_on.clone()),
            kind: comment.body.kind,
            severity: comment.body.severity.clone(),
            suggestion: comment.body.suggestion.clone(),
            status: CommentStatus::of(comment),
            outdated: comment.is_outdated(),
            new: comment.is_new,
            step_index: comment.step,
        }
    }

    pub fn list<'a>(changeset: &Changeset, comments: impl IntoIterator<Item = &'a Comment>) -> Vec<Self> {
        comments.into_iter().map(|comment| Self::new(changeset, comment)).collect()
    }
}

impl Reply for CommentInfo {}

impl NoteInfo {
    fn new(changeset: &Changeset, comment: &Comment) -> Self {
        let range = |side: Side| {
            let span = comment.span().filter(|span| span.side == side)?;
            Some([span.lines.first, span.lines.last])
        };
        NoteInfo {
            note_id: comment.id.clone(),
            source: comment.source,
            file_path: comment.place.as_ref().map(|place| place.path.clone()),
            hunk_index: hunk_of(changeset, comment),
            old_range: range(Side::Old),
            new_range: range(Side::New),
            body: comment.body.prose(),
            author: comment.author.clone(),
            created_at: comment.created_at.clone(),
            editable: comment.source == Source::User,
            parent_id: comment.parent.clone(),
            status: CommentStatus::of(comment),
            outdated: comment.is_outdated(),
        }
    }

    pub fn list(changeset: &Changeset, comments: &[Comment]) -> Vec<Self> {
        comments.iter().map(|comment| Self::new(changeset, comment)).collect()
    }
}

impl CommentStatus {
    fn of(comment: &Comment) -> Self {
        if comment.resolved { CommentStatus::Resolved } else { CommentStatus::Open }
    }
}

pub fn file_id(file: &File) -> String {
    format!("{:016x}", file.id.0)
}

/// For `skip_serializing_if`, on a key that is there only when it is true.
pub fn is_false(value: &bool) -> bool {
    !value
}

fn hunk_of(changeset: &Changeset, comment: &Comment) -> Option<usize> {
    let file = changeset.file(comment.file()?)?;
    Some(hunk_index(file, first_line(comment)))
}

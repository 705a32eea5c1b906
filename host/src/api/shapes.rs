//! The JSON that agents read. `docs/agents.md` describes it, and its keys must not change.

use super::scene::{Scene, hunk_index, hunks};
use docent_protocol::{Comment, Side, Source, Span, Status};
use docent_review::change::{Changeset, File};
use serde::Serialize;
use serde_json::{Value, json};

/// An object without its null values.
pub fn compact(mut value: Value) -> Value {
    value.as_object_mut().into_iter().for_each(|object| object.retain(|_, value| !value.is_null()));
    value
}

pub(super) fn unless_empty(warnings: Vec<String>) -> Option<Vec<String>> {
    Some(warnings).filter(|warnings| !warnings.is_empty())
}

/// The keys of two objects.
pub fn merge(mut first: Value, second: Value) -> Value {
    if let (Some(object), Value::Object(more)) = (first.as_object_mut(), second) {
        object.extend(more);
    }
    first
}

pub(super) fn head(scene: &Scene) -> Value {
    let subject = scene.session.subject();
    let root = subject.input.root();
    compact(json!({
        "sessionId": scene.session.id,
        "title": scene.session.title(),
        "sourceLabel": root.map_or(subject.title.clone(), |root| root.display().to_string()),
        "cwd": subject.cwd.to_string_lossy(),
        "repoRoot": root.map(|root| root.to_string_lossy()),
        "inputKind": subject.input.kind(),
    }))
}

pub(super) fn file_id(file: &File) -> String {
    format!("{:016x}", file.id.0)
}

/// An object with a list of files, which may be long.
#[derive(Serialize)]
pub(super) struct WithFiles<T> {
    #[serde(flatten)]
    pub rest: Value,
    pub files: Vec<T>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct FileShape<'a> {
    pub id: String,
    pub path: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub previous_path: Option<&'a str>,
    pub additions: u32,
    pub deletions: u32,
    pub hunk_count: usize,
    pub status: Status,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hunks: Option<Vec<HunkShape>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub patch: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct HunkShape {
    index: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub header: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    old_range: Option<[u32; 2]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    new_range: Option<[u32; 2]>,
}

pub(super) fn file(file: &File) -> FileShape<'_> {
    let counts = file.counts();
    FileShape {
        id: file_id(file),
        path: &file.path,
        previous_path: file.previous_path.as_deref(),
        additions: counts.new,
        deletions: counts.old,
        hunk_count: hunks(file).len(),
        status: file.status(),
        error: file.patch().err().map(|error| error.to_string()),
        hunks: None,
        patch: None,
    }
}

/// An empty side is `[0, 0]` if `with_empty`, and otherwise left out.
pub(super) fn hunk(file: &File, index: usize, with_header: bool, with_empty: bool) -> HunkShape {
    let found = file.good_patch().zip(hunks(file).get(index));
    let range = |side: Side| match &found?.1.lines[side] {
        lines if lines.is_empty() => with_empty.then_some([0, 0]),
        lines => Some([lines.start, lines.end - 1]),
    };
    let header = found.filter(|_| with_header).map(|(patch, _)| patch.header(index));
    HunkShape { index, header, old_range: range(Side::Old), new_range: range(Side::New) }
}

fn hunk_of(changeset: &Changeset, comment: &Comment) -> Option<usize> {
    let file = changeset.file(comment.file()?)?;
    Some(comment.span().map_or(0, |span| hunk_index(file, span.side, span.lines.first)))
}

pub fn comment(changeset: &Changeset, comment: &Comment) -> Value {
    let (place, span, body) = (comment.place.as_ref(), comment.span(), &comment.body);
    compact(json!({
        "commentId": comment.id,
        "filePath": place.map(|place| &place.path),
        "hunkIndex": hunk_of(changeset, comment),
        "side": span.map(|span| span.side),
        "line": span.map(|span| span.lines.first),
        "endLine": span.map(|span| span.lines.last),
        "summary": body.text,
        "rationale": body.rationale,
        "author": comment.author,
        "createdAt": comment.created_at,
        "parentId": comment.parent,
        "source": comment.source,
        "quote": span.and(place).map(|place| &place.quote),
        "commit": place.and_then(|place| place.commit.as_ref()),
        "writtenOn": place.and_then(|place| place.written_on.as_ref()),
        "kind": body.kind,
        "severity": body.severity,
        "suggestion": body.suggestion,
        "status": if comment.resolved { "resolved" } else { "open" },
        "outdated": comment.is_outdated(),
        "new": comment.is_new,
        "stepIndex": comment.step,
    }))
}

pub(super) fn note(changeset: &Changeset, comment: &Comment) -> Value {
    let range = |side: Side| {
        comment.span().filter(|span| span.side == side).map(|Span { lines, .. }| [lines.first, lines.last])
    };
    compact(json!({
        "noteId": comment.id,
        "source": comment.source,
        "filePath": comment.place.as_ref().map(|place| &place.path),
        "hunkIndex": hunk_of(changeset, comment),
        "oldRange": range(Side::Old),
        "newRange": range(Side::New),
        "body": comment.body.prose(),
        "author": comment.author,
        "createdAt": comment.created_at,
        "editable": comment.source == Source::User,
        "parentId": comment.parent,
        "status": if comment.resolved { "resolved" } else { "open" },
        "outdated": comment.is_outdated(),
    }))
}

/// Comments in view, by file and then by age. Those on no file come first.
pub(super) fn in_order<'a>(changeset: &Changeset, comments: impl IntoIterator<Item = &'a Comment>) -> Vec<&'a Comment> {
    let mut comments: Vec<_> = comments.into_iter().collect();
    comments.sort_by_key(|comment| {
        comment.place.as_ref().map(|place| place.file.and_then(|file| changeset.position(file)).unwrap_or(usize::MAX))
    });
    comments
}

pub(super) fn is_in_view(changeset: &Changeset, comment: &Comment) -> bool {
    comment.place.is_none() || comment.file().is_some() || !changeset.steps.is_empty()
}

pub(super) fn count(changeset: &Changeset, comments: &[Comment], source: Option<Source>) -> usize {
    comments
        .iter()
        .filter(|comment| is_in_view(changeset, comment) && source.is_none_or(|source| comment.source == source))
        .count()
}

//! Opening and reloading sessions, with the notes that come with a change.

use super::scene::Scene;
use super::shapes::{
    compact, {self},
};
use super::{AgentContext, Annotation, Api, Open, Reload, Reply, comment, select};
use docent_error::{Error, Result};
use docent_protocol::{Body, Lines, Side, Source, Span};
use docent_review::change::File;
use docent_review::{Draft, Session};
use docent_store::Subject;
use serde_json::json;
use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

impl Api {
    pub(super) fn open(&self, open: Open) -> Result<Reply> {
        let (session, warnings) = self.load(open, None)?;
        Ok(json!({ "sessionId": session.id, "url": self.url(&session), "windows": session.windows(), "warnings": warnings }).into())
    }

    pub(super) fn reload(&self, reload: Reload, cwd: &Path) -> Result<Reply> {
        let session = match (&reload.session_path, &reload.session) {
            (None, selector) => select::session(&self.hub, selector, cwd)?,
            (Some(path), selector) if selector.session_id.is_none() && selector.repo.is_none() => {
                select::by_cwd(&self.hub, &cwd.join(path))?
            }
            _ => return Err(Error::invalid("give only one of a session id, --repo and --session-path")),
        };
        let (session, warnings) = self.load(reload.open, Some(&session))?;
        let scene = Scene::new(session, cwd)?;
        let (head, count, selected) =
            (shapes::head(&scene), scene.changeset.complete().shown().count(), scene.selected());
        Ok(Reply::result(compact(json!({
            "sessionId": head["sessionId"],
            "inputKind": head["inputKind"],
            "title": head["title"],
            "sourceLabel": head["sourceLabel"],
            "fileCount": count,
            "selectedFilePath": selected.map(|(file, _)| &file.path),
            "selectedHunkIndex": selected.map_or(0, |(_, hunk)| hunk),
            "windows": scene.session.windows(),
            "warnings": shapes::unless_empty(warnings),
        }))))
    }

    fn load(&self, open: Open, into: Option<&Arc<Session>>) -> Result<(Arc<Session>, Vec<String>)> {
        let (session, notes, mut warnings) = match open {
            Open::Walk { mut walk, notes } => (self.start_walk(&mut walk, true, into)?, notes, walk.warnings),
            Open::Change { subject, notes } => {
                let subject = notes.iter().fold(*subject, with_notes);
                let session = match into {
                    Some(session) => self.hub.reload(session, subject).map(|()| session.clone())?,
                    None => self.hub.open(subject)?,
                };
                self.hub.present(&session);
                (session, notes, Vec::new())
            }
        };
        if let Some(notes) = notes {
            warnings.extend(annotate(&Scene::new(session.clone(), &session.subject().cwd)?, notes)?);
        }
        Ok((session, warnings))
    }
}

fn with_notes(subject: Subject, notes: &AgentContext) -> Subject {
    let files = notes.files.iter().filter_map(|file| Some(format!("{}: {}", file.path, file.summary.as_ref()?)));
    let summary = notes.summary.clone().into_iter().chain(files).collect::<Vec<_>>().join("\n");
    Subject {
        summary,
        leading: notes.files.iter().map(|file| file.path.trim_start_matches("./").into()).collect(),
        ..subject
    }
}

/// Replaces the session's notes. What cannot be placed is a warning, since the change is still worth seeing.
fn annotate(scene: &Scene, notes: AgentContext) -> Result<Vec<String>> {
    scene.session.remove(|record| {
        record.source == Source::Ai && record.verdict.is_none() && record.session == scene.session.id
    })?;
    let (mut drafts, mut taken, mut warnings) = (Vec::new(), HashSet::new(), notes.warnings);
    for entry in notes.files {
        match scene.file(&entry.path) {
            Err(_) => warnings.push(format!("--agent-context names {}, which is not in this change", entry.path)),
            Ok(file) => drafts.extend(
                entry
                    .annotations
                    .into_iter()
                    .filter_map(|annotation| note(scene, file, annotation, &mut taken, &mut warnings)),
            ),
        }
    }
    scene.session.add(drafts)?;
    Ok(warnings)
}

fn note(
    scene: &Scene,
    file: &File,
    annotation: Annotation,
    taken: &mut HashSet<String>,
    warnings: &mut Vec<String>,
) -> Option<Draft> {
    let Annotation { id, summary, rationale, old_range, new_range, author, tags, confidence } = annotation;
    let confidence =
        confidence.map(|level| format!("confidence {}", level.as_str().map_or(level.to_string(), String::from)));
    let body = Body { text: summary, rationale, tags: tags.into_iter().chain(confidence).collect(), ..Body::default() };
    let range = new_range.map(|range| (Side::New, range)).or(old_range.map(|range| (Side::Old, range)));
    let place = |span| {
        comment::anchored(scene, Draft::new(&scene.session, Source::Ai, author.clone(), body.clone())?, file, span)
    };
    let mut warn = |error: Error| warnings.push(format!("--agent-context, {}: {}", file.path, error.message));
    // A note whose lines do not exist goes on the file, never on other code.
    let placed = place(range.map(|(side, [first, last])| Span { side, lines: Lines::between(first.0, last.0) }))
        .map_err(&mut warn)
        .or_else(|()| place(None));
    let mut draft = placed.ok()?;
    // Ids are unique across the store, so one that is taken is not kept.
    if let Some(id) = id.filter(|id| !id.is_empty() && taken.insert(id.clone()) && scene.session.is_free_id(id)) {
        draft.record.id = id;
    }
    Some(draft)
}

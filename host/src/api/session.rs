//! Reading a session, waiting for it and closing it.

use super::scene::{Scene, hunks};
use super::shapes::{
    FileShape, WithFiles, compact, merge, {self},
};
use super::{Api, Reply, Review, words};
use docent_error::Result;
use docent_protocol::{Side, Source, Span, markdown, owed, visible, visible_lines};
use docent_review::change::File;
use docent_review::{Conclusion, Reason, Session};
use docent_store::Phase;
use serde::Serialize;
use serde_json::json;
use std::path::Path;
use std::sync::Arc;

impl Api {
    pub(super) fn list(&self, cwd: &Path) -> Reply {
        // One session whose repository is gone must not hide the others.
        let scenes: Vec<_> = self.hub.listed().into_iter().map(|session| Scene::lenient(session, cwd)).collect();
        let sessions: Vec<_> = scenes
            .iter()
            .map(|scene| {
                self.describe(scene).unwrap_or_else(|error| WithFiles {
                    rest: merge(shapes::head(scene), json!({ "error": error.to_string() })),
                    files: Vec::new(),
                })
            })
            .collect();
        let text = if scenes.is_empty() {
            "No sessions.\n".into()
        } else {
            scenes.iter().map(|scene| self.summary(scene)).collect::<Vec<_>>().join("\n")
        };
        Reply::under("sessions", &sessions).with_text(text)
    }

    pub(super) fn get(&self, scene: &Scene) -> Result<Reply> {
        Ok(Reply::under("session", &self.describe(scene)?).with_text(self.summary(scene)))
    }

    pub(super) fn close(&self, session: &Arc<Session>) -> Result<Reply> {
        self.hub.end(session, Phase::Closed)?;
        Ok(Reply::result(json!({ "sessionId": session.id, "closed": true })))
    }

    fn describe<'a>(&self, scene: &'a Scene) -> Result<WithFiles<FileShape<'a>>> {
        let files: Vec<_> = scene.changeset.complete().shown().map(|file| shapes::file(file)).collect();
        let (progress, selected, comments) = (scene.session.progress(), scene.selected(), scene.comments()?);
        let in_view = shapes::in_order(
            &scene.changeset,
            comments.iter().filter(|comment| shapes::is_in_view(&scene.changeset, comment)),
        );
        let live: Vec<_> = in_view
            .iter()
            .filter(|comment| comment.source == Source::Agent)
            .map(|comment| shapes::comment(&scene.changeset, comment))
            .collect();
        let state = compact(json!({
            "selectedFileId": selected.map(|(file, _)| shapes::file_id(file)),
            "selectedFilePath": selected.map(|(file, _)| &file.path),
            "selectedHunkIndex": selected.map_or(0, |(_, hunk)| hunk),
            "showAgentNotes": !progress.focus.hides_agent_notes,
            "liveCommentCount": live.len(),
            "liveComments": live,
            "reviewNoteCount": in_view.len(),
            "reviewNotes": in_view.iter().map(|comment| shapes::note(&scene.changeset, comment)).collect::<Vec<_>>(),
        }));
        let rest = json!({
            "launchedAt": progress.launched_at,
            "fileCount": files.len(),
            "snapshot": { "updatedAt": progress.used_at, "state": state },
            "url": self.url(&scene.session),
            "windows": scene.session.windows(),
            "finished": !progress.phase.is_unfinished(),
        });
        let conclusion = (progress.phase == Phase::Finished).then(|| scene.session.conclusion());
        let optional = merge(compact(json!({ "error": scene.session.problem() })), json!(conclusion));
        let rest = merge(shapes::head(scene), merge(rest, optional));
        Ok(WithFiles { rest, files })
    }

    fn summary(&self, scene: &Scene) -> String {
        let (head, session) = (shapes::head(scene), &scene.session);
        let text = |key: &str| head[key].as_str().unwrap_or("-").to_owned();
        let facts = [
            ("Session", text("sessionId")),
            ("Title", text("title")),
            ("Path", text("cwd")),
            ("Repo", text("repoRoot")),
            ("Source", text("sourceLabel")),
            ("URL", self.url(session)),
            (
                "State",
                session.problem().unwrap_or(if session.phase().is_unfinished() { "open" } else { "finished" }.into()),
            ),
            ("Windows", session.windows().to_string()),
            ("Files", scene.changeset.shown().count().to_string()),
            (
                "Selected",
                scene.selected().map_or("-".into(), |(file, hunk)| format!("{}, hunk {}", file.path, hunk + 1)),
            ),
        ];
        facts.iter().map(|(name, value)| format!("{name}: {}\n", visible(value))).collect()
    }
}

pub(super) fn context(scene: &Scene) -> Result<Reply> {
    let (selected, (_, focus)) = (scene.selected(), scene.session.focus());
    let lines = |Span { side, lines }: Span| {
        let text = selected.and_then(|(file, _)| file.good_text(side)).map(|text| text.quote(lines));
        json!({ "side": side, "line": lines.first, "endLine": lines.last, "text": text })
    };
    let index = focus.step.unwrap_or(0);
    let step = scene.changeset.steps.get(index as usize).map(|step| {
        json!({
            "index": index,
            "title": step.title,
            "note": step.note,
            "file": step.name,
            "start": step.span.lines.first,
            "end": step.span.lines.last,
            "changed": step.changed,
        })
    });
    let ours = compact(json!({
        "cursor": focus.line.map(|(side, line)| json!({ "side": side, "line": line })),
        "selection": focus.selection.map(lines),
        "step": step,
        "windows": scene.session.windows(),
    }));
    let state = json!({
        "selectedFile": selected.map(|(file, _)| shapes::file(file)),
        "selectedHunk": selected.map(|(file, hunk)| shapes::hunk(file, hunk, false, false)),
        "showAgentNotes": !focus.hides_agent_notes,
        "liveCommentCount": shapes::count(&scene.changeset, &scene.comments()?, Some(Source::Agent)),
    });
    Ok(json!({ "context": merge(merge(shapes::head(scene), state), ours) }).into())
}

pub(super) fn review(scene: &Scene, request: &Review) -> Result<Reply> {
    let only = request.file.as_deref().map(|name| scene.file(name)).transpose()?;
    let files: Vec<_> = only.map_or_else(|| scene.changeset.complete().shown().collect(), |file| vec![file]);
    let (selected, comments) = (scene.selected(), scene.comments()?);
    let is_wanted = |comment: &&docent_protocol::Comment| {
        shapes::is_in_view(&scene.changeset, comment) && only.is_none_or(|file| comment.file() == Some(file.id))
    };
    let notes = request.include_notes.then(|| shapes::in_order(&scene.changeset, comments.iter().filter(is_wanted)));
    let state = json!({
        "selectedFile": selected.map(|(file, _)| with_hunks(file)),
        "selectedHunk": selected.filter(|(file, _)| !hunks(file).is_empty()).map(|(file, hunk)| shapes::hunk(file, hunk, true, false)),
        "showAgentNotes": !scene.session.focus().1.hides_agent_notes,
        "liveCommentCount": shapes::count(&scene.changeset, &comments, Some(Source::Agent)),
        "reviewNoteCount": shapes::count(&scene.changeset, &comments, None),
    });
    let mut review = merge(shapes::head(scene), state);
    if let Some(notes) = &notes {
        review["reviewNotes"] = notes.iter().map(|comment| shapes::note(&scene.changeset, comment)).collect();
    }
    let files: Vec<_> =
        files.iter().map(|file| if request.include_patch { with_patch(file) } else { with_hunks(file) }).collect();
    let outlines: String = files.iter().map(outline).collect();
    let text = format!(
        "{}: {} files\n{outlines}{}",
        visible(&scene.session.title()),
        files.len(),
        notes.map_or(String::new(), |notes| words::comment_lines(&notes))
    );
    Ok(Reply::under("review", &WithFiles { rest: review, files }).with_text(text))
}

fn with_hunks(file: &File) -> FileShape<'_> {
    let hunks = (0..hunks(file).len()).map(|index| shapes::hunk(file, index, true, false)).collect();
    FileShape { hunks: Some(hunks), ..shapes::file(file) }
}

fn with_patch(file: &File) -> FileShape<'_> {
    let patch = file.full_patch();
    let text =
        patch.iter().flatten().map(|patch| file.patch_encoding().decode_without_bom_handling(&patch.raw).0).collect();
    FileShape { patch: Some(text), error: patch.as_ref().err().map(ToString::to_string), ..with_hunks(file) }
}

fn outline(file: &FileShape) -> String {
    let from = file.previous_path.map_or(String::new(), |previous| format!(" (from {})", visible(previous)));
    let headers = file.hunks.iter().flatten().filter_map(|hunk| hunk.header.as_deref()).zip(1..);
    let headers = headers.map(|(header, nth)| format!("  hunk {nth}: {}\n", visible(header)));
    let body: String = file.patch.as_ref().map_or_else(|| headers.collect(), |patch| visible_lines(patch) + "\n");
    format!("{}{from}  +{} -{}\n{body}", visible(file.path), file.additions, file.deletions)
}

pub(super) fn waited(scene: &Scene, reason: Reason) -> Result<Reply> {
    let comments = scene.comments()?;
    let handed = shapes::in_order(&scene.changeset, owed(&comments));
    scene.session.mark_collected();
    let shaped: Vec<_> = handed.iter().map(|comment| shapes::comment(&scene.changeset, comment)).collect();
    let listing = markdown::render(&handed);
    let ending = Ending::of(&scene.session, reason);
    let opening = match &ending.conclusion {
        Some(conclusion) => conclusion.sentence().to_owned(),
        None => format!("Not finished: {}. The comments so far:", reason.explain()),
    };
    let warning = ending.conclusion.as_ref().and_then(|conclusion| conclusion.warning.as_ref());
    let warning = warning.map_or(String::new(), |warning| format!("{}\n\n", visible(warning)));
    let commits = match Side::BOTH.map(|side| scene.changeset.commit_of(side)) {
        [Some(old), Some(new)] if !handed.is_empty() => {
            format!("The change is from commit {old:.12} to commit {new:.12}.\n\n")
        }
        _ => String::new(),
    };
    let text = format!("{opening}\n\n{warning}{commits}{listing}");
    Ok(Reply::result(merge(json!(ending), json!({ "comments": shaped }))).with_text(text))
}

/// How a wait ended.
#[derive(Serialize)]
pub(super) struct Ending {
    finished: bool,
    reason: Reason,
    #[serde(flatten)]
    conclusion: Option<Conclusion>,
}

impl Ending {
    pub(super) fn of(session: &Arc<Session>, reason: Reason) -> Self {
        let finished = reason == Reason::Finished;
        Ending { finished, reason, conclusion: finished.then(|| session.conclusion()) }
    }
}

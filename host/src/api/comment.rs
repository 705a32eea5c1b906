//! An agent's comments, and its view of everyone's.

use super::scene::{Scene, hunk_line};
use super::shapes::{
    compact, merge, {self},
};
use super::{
    CommentApply, CommentClear, CommentList, CommentResolve, CommentRm, CommentType, NewComment, Reply, steer, words,
};
use docent_diff::text::Text;
use docent_error::{Error, Result};
use docent_protocol::{Body, Comment, Judgement, Lines, Side, Source, Span, StepRef};
use docent_review::Draft;
use docent_review::change::{File, text_with};
use docent_system::input;
use serde_json::{Value, json};
use std::collections::HashSet;

pub(super) fn add(scene: &Scene, comment: NewComment, focus: bool) -> Result<Reply> {
    Ok(Reply::result(store(scene, vec![draft(scene, comment)?], focus)?.remove(0)))
}

pub(super) fn apply(scene: &Scene, CommentApply { comments, focus, warnings, .. }: CommentApply) -> Result<Reply> {
    if comments.is_empty() {
        return Err(Error::invalid("`comments` is empty"));
    }
    let drafts = (1..)
        .zip(comments)
        .map(|(nth, comment)| draft(scene, comment).map_err(|error| error.about(format!("comment {nth}"))));
    let applied = store(scene, drafts.collect::<Result<_>>()?, focus)?;
    Ok(Reply::result(compact(json!({ "applied": applied, "warnings": shapes::unless_empty(warnings) }))))
}

fn draft(scene: &Scene, comment: NewComment) -> Result<Draft> {
    let reasons: Vec<_> = comment.rationale.into_iter().chain(comment.markup.as_deref().map(without_tags)).collect();
    let body = Body {
        text: comment.summary,
        rationale: Some(reasons.join("\n\n")),
        severity: comment.severity,
        ..Body::default()
    };
    let draft = Draft::new(&scene.session, Source::Agent, comment.author, body)?;
    let lines: Vec<_> = comment.line.given().collect();
    let (file, (side, first)) = match (&comment.reply_to, &comment.file_path, comment.hunk, &lines[..]) {
        (Some(parent), _, None, []) => return Ok(draft.in_reply_to(&*scene.session.record(parent)?)),
        (None, Some(name), None, [line]) => (scene.file(name)?, *line),
        (None, Some(name), Some(hunk), []) => scene.file(name).and_then(|file| Ok((file, hunk_line(file, hunk)?)))?,
        _ => {
            return Err(Error::invalid(
                "give a file with exactly one of an old line, a new line and a hunk; or a comment to reply to",
            ));
        }
    };
    let last = comment.end_line.unwrap_or(first);
    if last < first {
        return Err(Error::invalid(format!("the end line, {last}, is before line {first}")));
    }
    anchored(scene, draft, file, Some(Span { side, lines: Lines { first, last } }))
}

fn without_tags(markup: &str) -> String {
    let mut parts = markup.split('<');
    let mut text = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        match part
            .split_once('>')
            .filter(|_| part.starts_with(|first: char| first == '/' || first.is_ascii_alphabetic()))
        {
            Some((_, after)) if text.ends_with(char::is_whitespace) || after.starts_with([' ', '.', ',', '\n']) => {
                text += after
            }
            Some((_, after)) => text += &format!(" {after}"),
            None => text += &format!("<{part}"),
        }
    }
    text.trim().replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
}

/// Puts a draft on some lines of a file, or on the whole of it.
pub(super) fn anchored(scene: &Scene, draft: Draft, file: &File, span: Option<Span>) -> Result<Draft> {
    let step = scene
        .step_at(file, span.map(|span| span.lines.first))
        .map(|step| StepRef { walk: scene.session.id.clone(), step });
    let draft = draft.on_file(&scene.session, Some(file), &file.path).at_step(step);
    Ok(match span {
        Some(span) => draft.on_lines(text_with(file, span)?, span),
        None => draft,
    })
}

fn store(scene: &Scene, drafts: Vec<Draft>, focus: bool) -> Result<Vec<Value>> {
    let ids: Vec<_> = drafts.iter().map(|draft| draft.record.id.clone()).collect();
    scene.session.add(drafts)?;
    let comments = scene.comments()?;
    let result = |(nth, id): (usize, &String)| {
        let comment = comments.iter().rfind(|comment| comment.id == *id);
        let line = comment.and_then(Comment::span).map(|span| (span.side, span.lines.first));
        let file = comment.and_then(Comment::file).and_then(|file| scene.changeset.file(file));
        file.filter(|_| focus && nth == 0).inspect(|file| scene.go_to(file, line, comment));
        merge(
            json!({ "commentId": id }),
            file.map_or(json!({ "windows": scene.session.windows() }), |file| steer::position(scene, file, line)),
        )
    };
    Ok(ids.iter().enumerate().map(result).collect())
}

pub(super) fn list(scene: &Scene, request: &CommentList) -> Result<Reply> {
    let comments =
        if request.everywhere { scene.session.all_comments(&scene.changeset)?.into() } else { scene.comments()? };
    let path = match request.file.as_deref().map(|name| (name, scene.file(name))) {
        Some((name, Err(_))) if request.everywhere => Some(name.to_owned()),
        found => found.map(|(_, file)| file.map(|file| file.path.clone())).transpose()?,
    };
    let is_wanted = |comment: &&Comment| {
        let is_of_type = match request.kind {
            None => comment.source != Source::Ai || comment.is_the_persons(),
            Some(CommentType::All) => true,
            Some(CommentType::Live | CommentType::Agent) => comment.source == Source::Agent,
            Some(CommentType::Ai) => comment.source == Source::Ai,
            Some(CommentType::User) => comment.source == Source::User,
        };
        let is_by_author = if request.no_author {
            comment.author.is_none()
        } else {
            request.author.is_none() || comment.author == request.author
        };
        let is_on_file = path.is_none() || comment.place.as_ref().map(|place| &place.path) == path.as_ref();
        is_of_type
            && comment.verdict.is_none_or(|verdict| verdict == Judgement::Kept)
            && is_by_author
            && is_on_file
            && (request.everywhere || shapes::is_in_view(&scene.changeset, comment))
    };
    let wanted = shapes::in_order(&scene.changeset, comments.iter().filter(is_wanted));
    let shape = if matches!(request.kind, None | Some(CommentType::Live)) { shapes::comment } else { shapes::note };
    let shaped: Value = wanted.iter().map(|comment| shape(&scene.changeset, comment)).collect();
    Ok(Reply::from(Value::from_iter([("comments", shaped)])).with_text(words::comment_lines(&wanted)))
}

pub(super) fn remove(scene: &Scene, request: &CommentRm) -> Result<Reply> {
    let id = &request.comment_id;
    let record = scene.session.record(id)?;
    let source = record.source;
    if source.is_the_persons(record.verdict) && !request.include_user {
        return Err(Error::invalid("that comment is the person's")
            .hint("Answer it, or resolve it. --include-user removes it, and they are told so."));
    }
    scene.session.remove(|record| record.id == *id)?;
    Ok(Reply::result(
        json!({ "commentId": id, "removed": true, "remainingCommentCount": remaining(scene)?.iter().sum::<usize>(), "source": source }),
    ))
}

pub(super) fn clear(scene: &Scene, request: &CommentClear) -> Result<Reply> {
    if !request.yes {
        return Err(Error::invalid("this removes comments for good").hint("Add --yes to go ahead."));
    }
    let only = request.file.as_deref().map(|name| scene.file(name)).transpose()?;
    let comments = scene.comments()?;
    let is_named = |comment: &&Comment| {
        let is_of_source = comment.source == Source::Agent || (request.include_user && comment.source == Source::User);
        is_of_source
            && shapes::is_in_view(&scene.changeset, comment)
            && only.is_none_or(|file| comment.file() == Some(file.id))
    };
    let named: HashSet<_> = comments.iter().filter(is_named).map(|comment| &comment.id).collect();
    let removed = scene.session.remove(|record| named.contains(&record.id))?;
    let by_person = removed.iter().filter(|record| record.source == Source::User).count();
    let [live, user] = remaining(scene)?;
    Ok(Reply::result(compact(json!({
        "removedCount": removed.len(),
        "remainingCommentCount": live + user,
        "filePath": only.map(|file| &file.path),
        "includeUser": request.include_user.then_some(true),
        "removedLiveCommentCount": removed.len() - by_person,
        "removedUserNoteCount": by_person,
        "remainingLiveCommentCount": live,
        "remainingUserNoteCount": user,
    }))))
}

/// Agents' comments in view, and the person's.
fn remaining(scene: &Scene) -> Result<[usize; 2]> {
    let comments = scene.comments()?;
    Ok([Source::Agent, Source::User].map(|source| shapes::count(&scene.changeset, &comments, Some(source))))
}

pub(super) fn edit(scene: &Scene, id: &str, summary: String) -> Result<Reply> {
    scene.session.rewrite(id, summary)?;
    changed(scene, id)
}

pub(super) fn resolve(scene: &Scene, request: CommentResolve) -> Result<Reply> {
    let fix = match (&request.file_path, request.new_line, request.end_line) {
        (None, None, None) => None,
        (Some(name), first, last) if first.is_some() || last.is_none() => {
            Some(fix(scene, name, first.map(|first| Lines::between(first, last.unwrap_or(first))))?)
        }
        _ => return Err(Error::invalid("name the fix with --file, then --new-line, then --end-line")),
    };
    let reply = request
        .summary
        .map(|text| Draft::new(&scene.session, Source::Agent, None, Body { text, ..Body::default() }))
        .transpose()?;
    changed(scene, &scene.session.resolve(&request.comment_id, reply, fix)?)
}

/// The fix may be in a file that the session does not show: outside a walk's steps, or committed.
fn fix(scene: &Scene, name: &str, lines: Option<Lines>) -> Result<Draft> {
    let draft = Draft::new(&scene.session, Source::Agent, None, Body { text: "fix".into(), ..Body::default() })?;
    let span = lines.map(|lines| Span { side: Side::New, lines });
    let missing = match scene.file(name) {
        Ok(file) => return anchored(scene, draft, file, span),
        Err(missing) => missing,
    };
    let root = scene.session.subject().input.root().ok_or(missing)?.to_owned();
    let outside = || Error::invalid(format!("{name} is outside the working tree"));
    let disk = dunce::canonicalize(root.join(name)).map_err(|_| Error::not_found("no such file").about(name))?;
    let path =
        disk.strip_prefix(&root).map_err(|_| outside())?.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
    let text = Text::decode(&path, &input::read_file(&disk).map_err(|error| error.about(name))?, encoding_rs::UTF_8);
    let draft = draft.on_file(&scene.session, None, &path);
    match span {
        Some(span) if span.lines.first == 0 || span.lines.last > text.count() => {
            Err(Error::not_found(format!("{name} has {} lines, counted from 1", text.count())))
        }
        Some(span) => Ok(draft.on_lines(text.into(), span)),
        None => Ok(draft),
    }
}

fn changed(scene: &Scene, id: &str) -> Result<Reply> {
    let comments = scene.session.all_comments(&scene.changeset)?;
    let comment = comments
        .iter()
        .find(|comment| comment.id == id)
        .ok_or_else(|| Error::not_found(format!("comment {id} has just been removed")))?;
    Ok(Reply::result(shapes::comment(&scene.changeset, comment)))
}

//! Moving the person's view, and pointing at parts of lines.

use super::scene::{Scene, hunk_index, hunk_line, hunks};
use super::shapes::{
    compact, merge, {self},
};
use super::{HighlightAdd, HighlightClear, Navigate, Reply, ToneName};
use docent_error::{Error, Result};
use docent_protocol::{Comment, Mark, Side, Span, Tone, visible};
use docent_review::change::{File, text_with};
use serde_json::{Value, json};

pub(super) fn navigate(scene: &Scene, request: &Navigate) -> Result<Reply> {
    let lines: Vec<_> = request.line.given().collect();
    let ways = [request.file.is_some(), request.next_comment, request.prev_comment, request.comment.is_some()];
    if ways.iter().filter(|given| **given).count() != 1
        || lines.len() + request.hunk.iter().count() != request.file.iter().count()
    {
        return Err(Error::invalid(
            "give --file with one of --hunk, --old-line and --new-line; or one of --next-comment, --prev-comment and --comment",
        ));
    }
    let Some(name) = &request.file else { return to_comment(scene, request) };
    let file = scene.file(name)?;
    let line = match request.hunk {
        // A file with no hunks is still somewhere to go.
        Some(1) if hunks(file).is_empty() => None,
        Some(number) => Some(hunk_line(file, number)?),
        None => text_with(file, Span::line(lines[0].0, lines[0].1)).map(|_| Some(lines[0]))?,
    };
    scene.go_to(file, line, None);
    Ok(arrived(scene, file, line, request.hunk.is_none()))
}

fn to_comment(scene: &Scene, request: &Navigate) -> Result<Reply> {
    let comments = scene.comments()?;
    let start = |comment: &Comment| comment.span().map(|span| (span.side, span.lines.first));
    let stop = |comment: &Comment| {
        let file = scene.changeset.position(comment.file()?)?;
        Some((file, start(comment).map_or(0, |(side, line)| hunk_index(&scene.changeset.files[file], side, line))))
    };
    let mut stops: Vec<_> = comments.iter().filter_map(|comment| Some((stop(comment)?, comment))).collect();
    let ((file, _), comment) = if let Some(id) = &request.comment {
        scene.session.record(id)?;
        *stops
            .iter()
            .find(|(_, comment)| comment.id == *id)
            .ok_or_else(|| Error::not_found(format!("comment {id} is not on a file in view")))?
    } else {
        stops.sort_by_key(|(stop, comment)| (*stop, start(comment).map(|(_, line)| line)));
        stops.dedup_by_key(|(stop, _)| *stop);
        if request.prev_comment {
            stops.reverse();
        }
        let here = scene
            .selected()
            .and_then(|(file, hunk)| Some((scene.changeset.position(file.id)?, hunk)))
            .unwrap_or_default();
        let next = stops.iter().find(|(stop, _)| if request.prev_comment { *stop < here } else { *stop > here });
        *next.or(stops.last()).ok_or_else(|| Error::not_found("there are no comments to go to"))?
    };
    let file = &scene.changeset.files[file];
    scene.go_to(file, start(comment), Some(comment));
    Ok(arrived(scene, file, start(comment), request.comment.is_some()))
}

fn arrived(scene: &Scene, file: &File, line: Option<(Side, u32)>, names_line: bool) -> Reply {
    let mut result = position(scene, file, line.filter(|_| names_line));
    let hunk = line.map_or(0, |(side, line)| hunk_index(file, side, line));
    result["hunkIndex"] = hunk.into();
    Reply::result(merge(
        result,
        compact(
            json!({ "selectedHunk": shapes::hunk(file, hunk, false, true), "revealed": (names_line && line.is_some()).then_some("line") }),
        ),
    ))
}

/// The keys that every reply about a place has.
pub(super) fn position(scene: &Scene, file: &File, line: Option<(Side, u32)>) -> Value {
    compact(json!({
        "fileId": shapes::file_id(file),
        "filePath": file.path,
        "hunkIndex": line.map_or(0, |(side, line)| hunk_index(file, side, line)),
        "side": line.map(|(side, _)| side),
        "line": line.map(|(_, line)| line),
        "windows": scene.session.windows(),
    }))
}

pub(super) fn add_highlight(scene: &Scene, request: &HighlightAdd) -> Result<Reply> {
    let [(side, line)] = request.line.given().collect::<Vec<_>>()[..] else {
        return Err(Error::invalid("give one of --old-line and --new-line"));
    };
    if request.end <= request.start {
        return Err(Error::invalid("--end must be greater than --start"));
    }
    let file = scene.file(&request.file)?;
    let text = text_with(file, Span::line(side, line))?;
    let code = text.line(line);
    let shown_offset = |units: usize| {
        let mut passed = 0;
        let at = code.char_indices().find(|(_, c)| {
            passed += c.len_utf16();
            passed > units
        });
        visible(&code[..at.map_or(code.len(), |(at, _)| at)]).len()
    };
    let bytes = shown_offset(request.start)..shown_offset(request.end);
    if bytes.is_empty() {
        return Err(Error::invalid(format!(
            "that range marks nothing: the line is {} UTF-16 units long",
            code.encode_utf16().count()
        )));
    }
    let tone = match request.tone.unwrap_or(ToneName::Match) {
        ToneName::Match => Tone::Match,
        ToneName::Current => Tone::Current,
        ToneName::Info => Tone::Info,
        ToneName::Warning => Tone::Warning,
        ToneName::Error => Tone::Error,
        ToneName::Dim => Tone::Dim,
    };
    let count = scene.session.change_marks(|marks| {
        marks.push((file.clone(), Mark { file: file.id, side, line, bytes, tone }));
        marks.iter().filter(|(_, mark)| mark.file == file.id).count()
    });
    if request.focus {
        scene.go_to(file, Some((side, line)), None);
    }
    let mark = json!({ "start": request.start, "end": request.end, "tone": tone, "fileMarkCount": count, "revealed": request.focus.then_some("line") });
    Ok(Reply::result(merge(position(scene, file, Some((side, line))), compact(mark))))
}

pub(super) fn clear_highlights(scene: &Scene, request: &HighlightClear) -> Result<Reply> {
    let only = request.file.as_deref().map(|name| scene.file(name)).transpose()?;
    let (before, after) = scene.session.change_marks(|marks| {
        let before = marks.len();
        marks.retain(|(_, mark)| only.is_some_and(|file| file.id != mark.file));
        (before, marks.len())
    });
    Ok(Reply::result(compact(
        json!({ "removedCount": before - after, "remainingCount": after, "filePath": only.map(|file| &file.path) }),
    )))
}

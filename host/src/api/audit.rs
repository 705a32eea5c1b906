//! Approvals, receipts, coverage, flags and runs, in the shapes that agents read.

use super::Reply;
use super::scene::Scene;
use super::shapes::{WithFiles, compact};
use crate::change::Changeset;
use crate::error::{Error, Result};
use crate::review::{Session, unapproved};
use docent_protocol::{Approved, Flag, Region, Side, visible, visible_lines};
use serde::Serialize;
use serde_json::{Value, json};
use std::collections::HashMap;
use std::sync::Arc;

#[derive(Serialize)]
struct Unapproved<'a> {
    path: &'a str,
    unapproved: Vec<Stretch>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
}

#[derive(Serialize)]
struct Stretch {
    side: Side,
    start: u32,
    end: u32,
}

/// `files` has only those with something left to approve. Also returns whether there are none.
pub fn check(changeset: &Changeset, approved: &[Approved]) -> (Reply, bool) {
    let by_file: HashMap<_, _> = approved.iter().map(|approved| (approved.file, approved)).collect();
    let (mut files, mut text) = (Vec::new(), String::new());
    for file in changeset.shown().filter(|file| !by_file.get(&file.id).is_some_and(|approved| approved.whole)) {
        let left = unapproved(file, by_file.get(&file.id).copied());
        let names: Vec<_> = left
            .iter()
            .map(|(side, lines)| {
                format!("{} {}", side.name(), docent_protocol::Lines { first: lines.start, last: lines.end - 1 })
            })
            .collect();
        let problem = file.patch().err().map(|error| error.to_string());
        let what = problem
            .clone()
            .unwrap_or_else(|| if names.is_empty() { "the whole file".into() } else { names.join(", ") });
        text += &format!("{}\n", visible(&format!("{}: {what}", file.path)));
        let left = left.into_iter().map(|(side, lines)| Stretch { side, start: lines.start, end: lines.end - 1 });
        files.push(Unapproved { path: &file.path, unapproved: left.collect(), error: problem });
    }
    let changed: u32 = changeset.shown().map(|file| file.changed_lines()).sum();
    let approved: u32 = approved.iter().map(Approved::count).sum();
    let text = format!(
        "{approved} of {changed} changed lines are approved.\n{}{text}",
        if files.is_empty() { "" } else { "Not approved:\n" }
    );
    let shape = WithFiles { rest: json!({ "changedLines": changed, "approvedLines": approved }), files };
    (Reply::of(&shape).with_text(text), shape.files.is_empty())
}

pub(super) fn approvals(scene: &Scene) -> Result<Reply> {
    let whole = scene.session.whole_change()?;
    Ok(check(whole.complete(), &scene.session.approved(&whole)?).0)
}

pub fn flags(flags: &[Flag]) -> Reply {
    let shape = |flag: &Flag| {
        compact(
            json!({ "kind": flag.kind, "filePath": flag.path, "side": flag.side, "line": flag.line, "message": flag.message, "skippedByWalk": flag.skipped.then_some(true) }),
        )
    };
    let line = |flag: &Flag| {
        format!(
            "{}\n",
            visible(&format!(
                "{}:{}{}  {}  {}",
                flag.path,
                flag.line,
                if flag.side == Side::Old { " (old side)" } else { "" },
                flag.kind,
                flag.message
            ))
        )
    };
    let text = if flags.is_empty() { "No flags.\n".into() } else { flags.iter().map(line).collect() };
    Reply::from(json!({ "flags": flags.iter().map(shape).collect::<Value>() })).with_text(text)
}

pub(super) fn receipts(session: &Arc<Session>) -> Result<Reply> {
    let round = session.receipts()?.ok_or_else(|| {
        Error::not_found("no round has been finished in this working tree")
            .hint("Receipts come after the person finishes.")
    })?;
    let receipts = round.receipts.iter().map(|receipt| compact(json!({ "commentId": receipt.comment, "state": receipt.state, "patch": receipt.patch, "accepted": receipt.accepted.then_some(true) })));
    let unrequested: Value = round.unrequested.iter().map(|(edit, _)| region("filePath", edit)).collect();
    let asked = round.receipts.iter().map(|receipt| {
        let (state, words) = (json!(receipt.state), receipt.text.lines().next().unwrap_or(""));
        format!("{}  {}  {}  {words}", state.as_str().unwrap_or(""), receipt.comment, receipt.location)
    });
    let unasked = round.unrequested.iter().map(|(edit, _)| format!("not asked for  {}", edit.place()));
    let text: String = asked.chain(unasked).map(|line| format!("{}\n", visible(&line))).collect();
    let text =
        if text.is_empty() { "No comments to answer, and no edits since the last round.\n".into() } else { text };
    Ok(Reply::from(json!({ "receipts": receipts.collect::<Value>(), "unrequested": unrequested })).with_text(text))
}

pub(super) fn coverage(walk: &Arc<Session>) -> Result<Value> {
    let coverage = walk.coverage()?.unwrap_or_default();
    let omitted: Value = coverage.omitted.iter().map(|omitted| region("file", omitted)).collect();
    Ok(json!({ "ok": true, "changedLines": coverage.changed, "coveredLines": coverage.covered, "omitted": omitted }))
}

pub(super) fn runs(session: &Session) -> Result<Reply> {
    let runs = session.runs()?;
    let text: String = runs
        .iter()
        .map(|run| {
            format!(
                "{}: {} (exit {})\n  {}\n",
                visible(&run.command),
                run.verdict(),
                run.exit_code,
                visible_lines(&run.output).replace('\n', "\n  ")
            )
        })
        .collect();
    Ok(Reply::from(json!({ "runs": runs })).with_text(if runs.is_empty() {
        "No runs. Record one with `docent run -- COMMAND`.\n".into()
    } else {
        text
    }))
}

/// A change that has no lines is at 0.
fn region(key: &str, region: &Region) -> Value {
    let (start, end) = region.span.map_or((0, 0), |span| (span.lines.first, span.lines.last));
    compact(
        json!({ key: region.path, "start": start, "end": end, "side": region.span.map(|span| span.side).filter(|side| *side == Side::Old) }),
    )
}

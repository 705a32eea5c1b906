//! Approvals, receipts, coverage, flags and runs, in the shapes that agents read.

use super::Reply;
use super::shapes::{WithFiles, compact};
use docent_error::{Error, Result};
use docent_protocol::{Flag, Lines, Region, Side, UNTRACKED_HIDDEN, visible, visible_lines};
use docent_review::Session;
use docent_review::ledger::check::{Reason, Report, Unapproved};
use serde::Serialize;
use serde_json::{Value, json};
use std::sync::Arc;

#[derive(Serialize)]
struct UnapprovedShape<'a> {
    path: &'a str,
    unapproved: Vec<StretchShape>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<&'a str>,
}

#[derive(Serialize)]
struct StretchShape {
    side: Side,
    start: u32,
    end: u32,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    withdrawn: bool,
}

/// `files` has only those with something left to approve.
pub fn check(report: &Report) -> Reply {
    let mut text = format!("{} of {} changed lines are approved.\n", report.approved_lines, report.changed_lines);
    if !report.files.is_empty() {
        text += "Not approved:\n";
    }
    for file in &report.files {
        text += &format!("{}\n", visible(&format!("{}: {}", file.path, what_is_left(file))));
    }
    if !report.overlooked.is_empty() {
        text += "Not checked, since git is told to overlook their edits (assume-unchanged or skip-worktree):\n";
    }
    for path in &report.overlooked {
        text += &format!("{}\n", visible(path));
    }
    if report.hides_untracked {
        text += &format!("{UNTRACKED_HIDDEN}\n");
    }
    let overlooked = Some(&report.overlooked).filter(|paths| !paths.is_empty());
    let counts = json!({ "changedLines": report.changed_lines, "approvedLines": report.approved_lines, "overlooked": overlooked, "untrackedHidden": report.hides_untracked.then_some(true) });
    Reply::of(&WithFiles { rest: compact(counts), files: report.files.iter().map(unapproved_shape).collect() })
        .with_text(text)
}

fn unapproved_shape(file: &Unapproved) -> UnapprovedShape<'_> {
    let stretches = file.stretches.iter().map(|stretch| StretchShape {
        side: stretch.side,
        start: stretch.lines.start,
        end: stretch.lines.end - 1,
        withdrawn: stretch.is_withdrawn,
    });
    let reason = file.reason.map(|reason| match reason {
        Reason::Withdrawn => "withdrawn",
        Reason::OnlyInIndex => "only-in-index",
        Reason::PartlyStaged => "partly-staged",
    });
    UnapprovedShape { path: &file.path, unapproved: stretches.collect(), reason, error: file.error.as_deref() }
}

fn what_is_left(file: &Unapproved) -> String {
    let stretches = file.stretches.iter().map(|stretch| {
        let lines = Lines { first: stretch.lines.start, last: stretch.lines.end - 1 };
        if stretch.is_withdrawn {
            format!("approved lines are gone from above new {lines}")
        } else {
            format!("{} {lines}", stretch.side.name())
        }
    });
    let stretches = Some(stretches.collect::<Vec<_>>().join(", ")).filter(|words| !words.is_empty());
    let stretches = stretches.unwrap_or("its name, its mode or its binary content".into());
    match (&file.error, file.reason) {
        (Some(error), _) => error.clone(),
        (None, Some(Reason::Withdrawn)) => "an approved change has been withdrawn".into(),
        (None, Some(Reason::OnlyInIndex)) => format!("in the index, which differs from the working tree: {stretches}"),
        (None, Some(Reason::PartlyStaged)) => {
            format!("what is staged leaves out some of what was approved: {stretches}")
        }
        (None, None) => stretches,
    }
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
        Error::not_found("no round has been finished in this review").hint("Receipts come after the person finishes.")
    })?;
    let receipts = round.receipts.iter().map(|receipt| compact(json!({ "commentId": receipt.comment, "state": receipt.state, "patch": receipt.patch, "accepted": receipt.accepted.then_some(true) })));
    let unrequested: Value = round.unrequested.iter().map(|(edit, _)| region("filePath", edit)).collect();
    let asked = round.receipts.iter().map(|receipt| {
        let words = receipt.text.lines().next().unwrap_or("");
        format!("{}  {}  {}  {words}", receipt.state.name(), receipt.comment, receipt.location)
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

pub(super) fn runs(session: &Arc<Session>) -> Result<Reply> {
    let runs = session.runs()?;
    let text: String = runs
        .iter()
        .map(|run| {
            format!(
                "{}: {} (exit {})\n  {}\n",
                visible(&run.label()),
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

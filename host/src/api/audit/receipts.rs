//! The edits that are accounted for: by the person's comments in receipts, and by a walk's steps in its coverage.

use crate::api::select::Selector;
use crate::api::shapes::is_false;
use crate::api::{Api, Outcome, Reply, Request, text};
use clap::Args;
use docent_error::{Error, Result};
use docent_protocol::{CommentId, LineNumber, ReceiptState, Region, Side};
use docent_review::{Checks, Session};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use std::path::Path;
use std::sync::Arc;

/// Match the edits since the last round with the person's comments
#[derive(Args, Serialize, Deserialize, JsonSchema)]
pub struct GetReceipts {
    #[command(flatten)]
    #[serde(flatten)]
    session: Selector,
}

#[derive(Serialize, Deserialize)]
pub struct ReceiptList {
    receipts: Vec<ReceiptInfo>,
    unrequested: Vec<UnrequestedEdit>,
}

#[skip_serializing_none]
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct ReceiptInfo {
    comment_id: CommentId,
    state: ReceiptState,
    patch: Option<String>,
    #[serde(default, skip_serializing_if = "is_false")]
    accepted: bool,
    #[serde(skip)]
    location: String,
    #[serde(skip)]
    comment_text: String,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct UnrequestedEdit {
    file_path: String,
    #[serde(flatten)]
    lines: ChangedLines,
    #[serde(skip)]
    location: String,
}

/// How much of a change the steps of a walk show.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Coverage {
    changed_lines: u32,
    covered_lines: u32,
    omitted: Vec<OmittedEdit>,
}

#[derive(Serialize, Deserialize)]
struct OmittedEdit {
    file: String,
    #[serde(flatten)]
    lines: ChangedLines,
}

/// A change that has no lines, such as a rename, starts and ends at 0.
#[skip_serializing_none]
#[derive(Serialize, Deserialize)]
struct ChangedLines {
    start: LineNumber,
    end: LineNumber,
    /// Set only for the old side.
    side: Option<Side>,
}

impl Request for GetReceipts {
    type Reply = ReceiptList;

    fn handle(self, api: &Api, cwd: &Path) -> Result<Outcome<ReceiptList>> {
        let session = self.session.find(&api.hub, cwd)?;
        let Some(round) = Checks::of(&session).receipts()? else {
            return Err(Error::not_found("no round has been finished in this review")
                .hint("Receipts come after the person finishes."));
        };
        let receipts = round.receipts.into_iter().map(|receipt| ReceiptInfo {
            comment_id: receipt.comment,
            state: receipt.state,
            patch: receipt.patch,
            accepted: receipt.accepted,
            location: receipt.location.to_string(),
            comment_text: receipt.text,
        });
        let unrequested = round.unrequested.iter().map(|(region, _)| UnrequestedEdit {
            file_path: region.path.clone(),
            lines: ChangedLines::of(region),
            location: region.place(),
        });
        Ok(Outcome::Done(ReceiptList { receipts: receipts.collect(), unrequested: unrequested.collect() }))
    }
}

impl Reply for ReceiptList {
    fn text(&self) -> String {
        if self.receipts.is_empty() && self.unrequested.is_empty() {
            return "No comments to answer, and no edits since the last round.\n".into();
        }
        let mut out = String::new();
        for ReceiptInfo { comment_id, state, location, comment_text, .. } in &self.receipts {
            let first_line = comment_text.lines().next().unwrap_or("");
            out += &text::line(&format!("{}  {comment_id}  {location}  {first_line}", state.name()));
        }
        for edit in &self.unrequested {
            out += &text::line(&format!("not asked for  {}", edit.location));
        }
        out
    }
}

impl Coverage {
    pub fn of(walk: &Arc<Session>) -> Result<Self> {
        let coverage = Checks::of(walk).coverage()?.unwrap_or_default();
        let omitted = coverage
            .omitted
            .iter()
            .map(|region| OmittedEdit { file: region.path.clone(), lines: ChangedLines::of(region) });
        Ok(Coverage { changed_lines: coverage.changed, covered_lines: coverage.covered, omitted: omitted.collect() })
    }
}

impl ChangedLines {
    fn of(region: &Region) -> Self {
        match region.span {
            Some(span) => ChangedLines {
                start: span.lines.first,
                end: span.lines.last,
                side: (span.side == Side::Old).then_some(Side::Old),
            },
            None => ChangedLines { start: LineNumber(0), end: LineNumber(0), side: None },
        }
    }
}

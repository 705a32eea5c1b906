//! The audit as things to step through: receipts, edits that nobody asked for, runs and flags.

use super::SideLine;
use docent_protocol::{Audit, Comment, FileId, Flag, Receipt, ReceiptState, Region, Run};

#[derive(Default)]
pub struct Checks {
    pub audit: Audit,
    /// Until it is set, an empty audit means only that none has come.
    pub has_arrived: bool,
}

/// One row of the page of checks.
#[derive(Clone, Copy)]
pub enum Check<'a> {
    Receipt(&'a Receipt),
    Unrequested { region: &'a Region, patch: &'a str },
    Run(&'a Run),
    Flag(&'a Flag),
}

/// A file, and perhaps a line in it.
#[derive(Clone, Copy, PartialEq)]
pub struct Location {
    pub file: FileId,
    pub line: Option<SideLine>,
}

impl From<&Region> for Location {
    fn from(region: &Region) -> Self {
        Location { file: region.file, line: region.span.map(|span| (span.side, span.lines.first)) }
    }
}

impl From<&Flag> for Location {
    fn from(flag: &Flag) -> Self {
        Location { file: flag.file, line: Some((flag.side, flag.line)) }
    }
}

impl Checks {
    pub fn list(&self) -> Vec<Check<'_>> {
        let mut list: Vec<_> = self.receipts().iter().map(Check::Receipt).collect();
        if let Some(round) = &self.audit.round {
            list.extend(round.unrequested.iter().map(|(region, patch)| Check::Unrequested { region, patch }));
        }
        list.extend(self.audit.runs.iter().map(Check::Run));
        list.extend(self.audit.flags.iter().map(Check::Flag));
        list
    }

    pub fn receipts(&self) -> &[Receipt] {
        self.audit.round.as_ref().map_or(&[], |round| &round.receipts)
    }

    /// What became of a comment that the agent has called resolved, unless the person has accepted that.
    pub fn receipt_state(&self, comment: &Comment) -> Option<ReceiptState> {
        if !comment.resolved {
            return None;
        }
        let receipt = self.receipts().iter().find(|receipt| receipt.comment == comment.id)?;
        (receipt.state != ReceiptState::Open && !receipt.accepted).then_some(receipt.state)
    }

    /// The round in one line.
    pub fn round_in_brief(&self) -> Option<String> {
        let round = self.audit.round.as_ref()?;
        let count = |state| round.receipts.iter().filter(|receipt| receipt.state == state).count();
        let unrequested = match round.unrequested_count {
            1 => "edit that you did not ask for",
            _ => "edits that you did not ask for",
        };
        let counts = [
            (count(ReceiptState::Changed), "resolved with an edit"),
            (count(ReceiptState::Answered), "answered"),
            (count(ReceiptState::Nearby), "resolved with only an edit nearby"),
            (count(ReceiptState::Untouched), "resolved with no edit"),
            (count(ReceiptState::Removed), "removed by the agent"),
            (count(ReceiptState::Open), "still open"),
            (round.unrequested_count, unrequested),
        ];
        let parts: Vec<_> =
            counts.iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!("{count} {what}")).collect();
        (!parts.is_empty()).then(|| parts.join(" · "))
    }
}

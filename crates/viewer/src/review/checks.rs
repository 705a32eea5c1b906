//! The audit as things to step through: receipts, edits that nobody asked for, runs and flags.

use super::{Aim, Review, Section};
use docent_protocol::{Comment, FileId, Flag, Receipt, ReceiptState, Region, Run, Side};

#[derive(Clone, Copy)]
pub enum Check<'a> {
    Receipt(&'a Receipt),
    Unrequested(&'a Region, &'a str),
    Run(&'a Run),
    Flag(&'a Flag),
}

/// A file, and perhaps a line in it.
pub type Spot = (FileId, Option<(Side, u32)>);

pub fn spot_of(region: &Region) -> Spot {
    (region.file, region.span.map(|span| (span.side, span.lines.first)))
}

impl Review {
    pub fn checks(&self) -> Vec<Check<'_>> {
        let round = self.audit.round.iter();
        let receipts = round.clone().flat_map(|round| &round.receipts).map(Check::Receipt);
        let unrequested =
            round.flat_map(|round| &round.unrequested).map(|(region, patch)| Check::Unrequested(region, patch));
        receipts
            .chain(unrequested)
            .chain(self.audit.runs.iter().map(Check::Run))
            .chain(self.audit.flags.iter().map(Check::Flag))
            .collect()
    }

    /// What became of a comment that the agent has called resolved.
    pub fn receipt(&self, comment: &Comment) -> Option<ReceiptState> {
        let receipt = self
            .audit
            .round
            .as_ref()
            .filter(|_| comment.resolved)?
            .receipts
            .iter()
            .find(|receipt| receipt.comment == comment.id)?;
        Some(receipt.state).filter(|state| *state != ReceiptState::Open && !receipt.accepted)
    }

    /// Comments that the agent has closed with nothing to show for it, and that the person has not looked at.
    pub fn false_claims(&self) -> impl Iterator<Item = &Receipt> {
        let receipts = self.audit.round.iter().flat_map(|round| &round.receipts);
        receipts.filter(|receipt| {
            receipt.state.is_doubtful()
                && !receipt.accepted
                && self.threads.get(&receipt.comment).is_none_or(|comment| comment.resolved)
        })
    }

    /// The round in one line.
    pub fn round_in_brief(&self) -> Option<String> {
        let round = self.audit.round.as_ref()?;
        let count = |state| round.receipts.iter().filter(|receipt| receipt.state == state).count();
        let counts = [
            (count(ReceiptState::Changed), "resolved with an edit"),
            (count(ReceiptState::Answered), "answered"),
            (count(ReceiptState::Nearby), "resolved with only an edit nearby"),
            (count(ReceiptState::Untouched), "resolved with no edit"),
            (count(ReceiptState::Removed), "removed by the agent"),
            (count(ReceiptState::Open), "still open"),
            (
                round.unrequested_count,
                if round.unrequested_count == 1 {
                    "edit that you did not ask for"
                } else {
                    "edits that you did not ask for"
                },
            ),
        ];
        let parts: Vec<_> =
            counts.iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!("{count} {what}")).collect();
        (!parts.is_empty()).then(|| parts.join(" · "))
    }

    pub fn flag_on(&self, file: FileId, side: Side, line: u32) -> Option<&Flag> {
        // A walk's files may come from several repositories, so they are told by path.
        let is_here = |flag: &&Flag| {
            (flag.side, flag.line) == (side, line) && self.entry(file).is_some_and(|entry| entry.path == flag.path)
        };
        self.audit.flags.iter().find(is_here)
    }

    pub fn go_to_spot(&mut self, (file, line): Spot) {
        match self.entry(file) {
            Some(_) => self.go(Section::File(file), line.map_or(Aim::Start, |(side, line)| Aim::Line(side, line))),
            None => self.say("That file is not in this view"),
        }
    }

    /// Goes to the first of `spots` after the cursor, and round at the end. Returns false if there is none.
    pub fn next_spot(&mut self, spots: Vec<Spot>) -> bool {
        let here = self.sections[self.cursor.section];
        let order = |(file, line): &Spot| {
            let row = line
                .filter(|_| self.file_of(here) == Some(*file))
                .map(|(side, line)| self.layout(here).row_of(side, line).unwrap_or(0));
            Some((self.position_of(*file)?, row.or(line.map(|(_, line)| line)).unwrap_or(0)))
        };
        let cursor = self.file_of(here).and_then(|file| Some((self.position_of(file)?, self.cursor.row)));
        let next = spots
            .iter()
            .filter_map(|spot| Some((order(spot)?, *spot)))
            .min_by_key(|(order, _)| (Some(*order) <= cursor, *order));
        next.map(|(_, spot)| self.go_to_spot(spot)).is_some()
    }
}

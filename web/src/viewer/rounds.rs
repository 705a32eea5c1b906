//! The keys for approvals, rounds, receipts and flags.

use super::{Effect, Page, PageKind, Viewer};
use crate::review::{Aim, Check, Section, Spot, spot_of};
use docent_protocol::keys::Action;
use docent_protocol::{Deed, StepRef, ToHost, Verdict};

impl Viewer {
    pub(super) fn act_on_round(&mut self, action: Action) {
        let Some(review) = &mut self.review else { return };
        let omitted: Vec<_> =
            review.audit.coverage.iter().flat_map(|coverage| &coverage.omitted).map(spot_of).collect();
        match action {
            Action::Approve | Action::ApproveFile => return self.approve(action == Action::ApproveFile),
            Action::NextUnapproved => review.next_unapproved(),
            Action::Round => self.effects.push(Effect::Send(ToHost::Flip)),
            Action::Receipts => self.page = Some(Page { kind: PageKind::Checks, position: 0 }),
            Action::Omitted if omitted.is_empty() => review.say(if review.audit.coverage.is_some() {
                "The steps cover the whole change"
            } else {
                "This needs a walk in a repository"
            }),
            Action::Omitted if review.is_walk() => return self.visit(Some(omitted[0])),
            Action::Omitted => _ = review.next_spot(omitted),
            _ => {
                if !review.next_spot(
                    review.audit.flags.iter().map(|flag| (flag.file, Some((flag.side, flag.line)))).collect(),
                ) {
                    review.say("No flags");
                }
            }
        }
        self.notice = review.notice.take();
    }

    /// Opens the whole change from a walk: at a spot, else where the cursor is.
    pub(super) fn visit(&mut self, spot: Option<Spot>) {
        let Some(review) = &self.review else { return };
        let from = StepRef { walk: review.view.id.clone(), step: review.step };
        let (file, line) = spot.map_or((None, review.nearest_line()), |(file, line)| (Some(file), line));
        self.effects.push(Effect::Send(ToHost::Visit { from, file, line }));
    }

    /// Accepts, reopens or goes to one row of the page of checks.
    pub(super) fn act_on_check(&mut self, index: usize, action: Action) {
        let Some(review) = &mut self.review else { return };
        let (session, checks) = (review.view.id.clone(), review.checks());
        let spot = match (checks.get(index).copied(), action) {
            (Some(Check::Receipt(receipt)), Action::Approve | Action::Resolve) => {
                let (deed, last) = (
                    Deed::Resolve { comment: receipt.comment.clone(), resolved: action == Action::Approve },
                    checks.len() - 1,
                );
                self.page.iter_mut().for_each(|page| page.position = (index + 1).min(last));
                return self.perform(None, session, deed);
            }
            (Some(Check::Receipt(receipt)), Action::Open) => {
                let Some(comment) = review.threads.get(&receipt.comment).filter(|_| !review.is_walk()) else {
                    return self.notice = Some("That comment is not in this view".into());
                };
                let (section, aim) =
                    (comment.file().map_or(Section::Preface, Section::File), Aim::Comment(comment.id.clone()));
                self.page = None;
                return review.go(section, aim);
            }
            (Some(Check::Unrequested(region, _)), Action::Open) => spot_of(region),
            (Some(Check::Flag(flag)), Action::Open) => (flag.file, Some((flag.side, flag.line))),
            _ => return,
        };
        self.page = None;
        if review.is_walk() {
            return self.visit(Some(spot));
        }
        review.go_to_spot(spot);
        self.notice = review.notice.take();
    }

    fn approve(&mut self, whole_file: bool) {
        let Some(review) = &mut self.review else { return };
        let session = review.view.id.clone();
        if let Some(finding) = review.comment_at_cursor().filter(|comment| comment.verdict.is_some() && !whole_file) {
            let verdict = if finding.verdict == Some(Verdict::Kept) { Verdict::Pending } else { Verdict::Kept };
            let deed = Deed::Judge { comment: finding.id.clone(), verdict };
            return self.perform(None, session, deed);
        }
        let approval = review.approval(whole_file);
        let moves_on = approval.as_ref().map_or(review.is_walk(), |approval| approval.approved);
        match approval {
            Ok(approval) => {
                review.keeping_place(|review| review.forget_folding(approval.file));
                self.perform(None, session, Deed::Approve(approval));
            }
            Err(why) => self.notice = Some(why.into()),
        }
        if let Some(review) = self.review.as_mut().filter(|_| moves_on) {
            if review.is_walk() {
                review.next_step(true)
            } else {
                review.next_unapproved()
            }
            self.notice = self.notice.take().or(review.notice.take());
        }
    }
}

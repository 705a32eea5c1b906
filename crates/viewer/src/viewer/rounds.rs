//! The keys for approvals, rounds, receipts and flags.

use super::{Confirmation, Effect, Page, PageKind, Viewer};
use crate::draw::plural;
use crate::review::{Aim, Check, NotApproved, Section, Spot, Undrawn, spot_of};
use docent_protocol::keys::Action;
use docent_protocol::{Deed, Judgement, StepRef, ToHost};

impl Viewer {
    pub(super) fn act_on_round(&mut self, action: Action, confirmation: Option<Confirmation>) {
        let Some(review) = &mut self.review else { return };
        let omitted: Vec<_> =
            review.audit.coverage.iter().flat_map(|coverage| &coverage.omitted).map(spot_of).collect();
        match action {
            Action::Approve | Action::ApproveFile => return self.approve(action == Action::ApproveFile, confirmation),
            Action::NextUnapproved => review.next_unapproved(),
            Action::Round => self.effects.push(Effect::Send(ToHost::Flip)),
            Action::Receipts => self.page = Some(Page { kind: PageKind::Checks, position: 0 }),
            Action::Omitted | Action::NextFlag if !review.has_audit => review.say("Still checking"),
            Action::Omitted | Action::NextFlag if !review.audit.failures.is_empty() => {
                return self.notice = Some(format!("A check failed: {}", review.audit.failures.join("; ")));
            }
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

    /// Whether to go ahead with an approval. One that covers what was never drawn says so, and takes a second press.
    pub(super) fn is_confirmed(
        &mut self,
        action: Action,
        undrawn: Undrawn,
        wanted: Confirmation,
        given: Option<Confirmation>,
    ) -> bool {
        if undrawn == Undrawn::default() || given.as_ref() == Some(&wanted) {
            return true;
        }
        let counts = [(undrawn.lines as usize, "line"), (undrawn.files, "file change")];
        let what: Vec<_> =
            counts.iter().filter(|(count, _)| *count > 0).map(|(count, noun)| plural(*count, noun)).collect();
        self.notice = Some(format!(
            "Press {} again to approve {} never on screen",
            self.keymap().key(action),
            what.join(" and ")
        ));
        self.confirmation = Some(wanted);
        false
    }

    fn approve(&mut self, whole_file: bool, confirmation: Option<Confirmation>) {
        let Some(review) = &mut self.review else { return };
        let session = review.view.id.clone();
        if let Some(finding) = review.comment_at_cursor().filter(|comment| comment.verdict.is_some() && !whole_file) {
            let verdict = if finding.verdict == Some(Judgement::Kept) { Judgement::Pending } else { Judgement::Kept };
            let deed = Deed::Judge { comment: finding.id.clone(), verdict };
            return self.perform(None, session, deed);
        }
        let approval = if whole_file {
            review.approve_file()
        } else {
            review.approve_here().map(|here| (here, Undrawn::default()))
        };
        let is_walk = review.is_walk();
        let moves_on = match approval {
            Ok((approval, undrawn)) => {
                if !self.is_confirmed(
                    Action::ApproveFile,
                    undrawn,
                    Confirmation::ApproveFile(approval.content),
                    confirmation,
                ) {
                    return;
                }
                let (file, approved) = (approval.file, approval.approved);
                self.perform(None, session, Deed::Approve(approval));
                if let Some(review) = &mut self.review {
                    review.keeping_place(|review| review.forget_folding(file));
                }
                approved
            }
            Err(NotApproved::Showing(why)) => {
                self.notice = Some(format!("{why}. Read it, then press {} again", self.keymap().key(Action::Approve)));
                false
            }
            Err(NotApproved::Because(why)) => {
                self.notice = Some(why.into());
                false
            }
            Err(NotApproved::NothingHere) => {
                self.notice = Some("No changed lines here".into());
                is_walk
            }
        };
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

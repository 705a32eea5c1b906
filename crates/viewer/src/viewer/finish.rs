//! Leaving a session: the summary's keys and links, and the finish itself.

use super::outstanding::{Link, Weight};
use super::{Confirmation, Effect, Page, PageKind, Viewer};
use crate::review::{Aim, Section};
use docent_protocol::keys::Action;
use docent_protocol::{Decision, Deed, Delivery, Finish, ReceiptState, ToHost, Verdict, owed};

/// The session that this window last finished, and what is known of its delivery.
pub struct Farewell {
    pub session: String,
    pub title: String,
    /// Unset until the host has it.
    pub delivery: Option<Delivery>,
    pub collected: bool,
}

impl Viewer {
    /// Has the host read the files again, as when the window regains focus.
    pub fn look_again(&mut self) {
        self.last_look += 1;
        if self.review.is_some() && self.link == super::Link::Up {
            self.effects.push(Effect::Send(ToHost::LookAgain(self.last_look)));
        }
    }

    /// The verdict that Enter on the summary would give.
    pub(crate) fn expected_verdict(&self) -> Verdict {
        let Some(review) = &self.review else { return Verdict::None };
        Verdict::of(
            !owed(review.threads.all()).is_empty(),
            review.audit.whole.as_ref().is_some_and(|whole| whole.is_approved()),
        )
    }

    /// Shows the summary. If the checks then find nothing to say, the session ends by itself.
    pub(super) fn quit(&mut self) {
        let Some(review) = &self.review else { return };
        if let Some(step) = &review.view.came_from {
            return self.effects.push(Effect::Send(ToHost::Switch { session: step.walk.clone() }));
        }
        self.look_again();
        self.look_at_quit = self.last_look;
        self.page = Some(Page { kind: PageKind::Summary, position: 0 });
        self.leaves_if_clear = !self.has_something_to_say();
    }

    pub(super) fn leave_if_clear(&mut self) {
        let is_on_summary = self.page.as_ref().is_some_and(|page| page.kind == PageKind::Summary);
        if self.leaves_if_clear && is_on_summary && self.review.as_ref().is_some_and(|review| self.has_checked(review))
        {
            self.leaves_if_clear = false;
            if !self.has_something_to_say() {
                self.finish(Decision::Finish, false);
            }
        }
    }

    /// Returns false if the action means nothing special on the summary.
    pub(super) fn act_on_summary(&mut self, action: Action, confirmation: Option<Confirmation>) -> bool {
        match action {
            Action::Open | Action::Quit => self.finish(Decision::Finish, true),
            Action::Postpone => self.finish(Decision::Postpone, true),
            Action::Approve => self.approve_all(confirmation),
            Action::Previous => self.page = None,
            Action::Comment => self.resume_draft(),
            _ => return false,
        }
        true
    }

    /// Goes to what one line of the summary is about.
    pub(super) fn follow_link(&mut self, index: usize) {
        let Some(line) = self.outstanding().into_iter().nth(index) else { return };
        self.leaves_if_clear = false;
        match (line.link, &mut self.review) {
            (Link::LookAgain, _) => self.look_again(),
            (Link::Draft, _) => self.resume_draft(),
            (Link::Check(position), _) => self.page = Some(Page { kind: PageKind::Checks, position }),
            (Link::Explanation(text), _) => {
                self.assist.report = text;
                self.page = Some(Page { kind: PageKind::Report, position: 0 });
            }
            (Link::Spot(spot), _) => {
                self.page = None;
                self.visit(Some(spot));
            }
            (Link::OtherView, _) => {
                self.page = None;
                self.effects.push(Effect::Send(ToHost::Flip));
            }
            (Link::Section(section), Some(review)) => {
                self.page = None;
                review.go(section, Aim::Start);
            }
            (Link::Finding(id), Some(review)) => {
                self.page = None;
                let comment = review.threads.get(&id);
                let section = match comment.and_then(|comment| comment.step).filter(|_| review.is_walk()) {
                    Some(index) => Section::Step { index, diff: review.diff_view },
                    None if review.is_walk() => Section::Step { index: 0, diff: review.diff_view },
                    None => comment.and_then(|comment| comment.file()).map_or(Section::Preface, Section::File),
                };
                review.go(section, Aim::Comment(id));
            }
            (Link::Section(_) | Link::Finding(_), None) => {}
        }
    }

    /// Keeps up with the session that was finished here, for the idle page.
    pub(super) fn note_delivery(&mut self) {
        let Some(farewell) = &mut self.farewell else { return };
        match self.sessions.iter().find(|entry| entry.id == farewell.session) {
            Some(entry) if entry.delivery.is_some() => {
                farewell.delivery.clone_from(&entry.delivery);
                farewell.collected = entry.collected;
            }
            // It has been opened again, in some other window.
            Some(_) if farewell.delivery.is_some() => self.farewell = None,
            _ => {}
        }
    }

    fn has_something_to_say(&self) -> bool {
        self.expected_verdict() == Verdict::Changes
            || self.outstanding().iter().any(|line| line.weight != Weight::Pending)
    }

    fn approve_all(&mut self, confirmation: Option<Confirmation>) {
        let Some(review) = &self.review else { return };
        let Some(whole) = review.audit.whole.as_ref().filter(|_| review.has_audit) else {
            return self.notice = Some("It cannot be approved until it has been checked".into());
        };
        let (wanted, undrawn) = (Confirmation::ApproveAll(whole.id), review.undrawn_in_whole_change());
        if self.is_confirmed(Action::Approve, undrawn, wanted, confirmation) {
            self.finish(Decision::ApproveAll, true);
        }
    }

    /// `from_summary` is unset if the session ends by itself, with nothing to say.
    fn finish(&mut self, decision: Decision, from_summary: bool) {
        let Some(review) = &self.review else { return };
        let was_shown = |state: ReceiptState| match state {
            ReceiptState::Open => false,
            ReceiptState::Changed | ReceiptState::Answered => from_summary || review.view.since_round,
            ReceiptState::Nearby | ReceiptState::Untouched | ReceiptState::Removed => decision == Decision::ApproveAll,
        };
        let receipts =
            review.audit.round.iter().flat_map(|round| &round.receipts).filter(|receipt| was_shown(receipt.state));
        let finish = Finish {
            decision,
            held: review.held(),
            whole: review.audit.whole.as_ref().map(|whole| whole.id),
            receipts: receipts.map(|receipt| receipt.comment.clone()).collect(),
            opening: review.view.opening,
        };
        let (session, title) = (review.view.id.clone(), review.view.title.clone());
        self.leave(decision != Decision::Postpone);
        if decision != Decision::Postpone {
            self.forget_shown(&session);
        }
        self.farewell = Some(Farewell { session: session.clone(), title, delivery: None, collected: false });
        self.perform(None, session, Deed::Finish(finish));
    }
}

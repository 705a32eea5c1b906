//! The end of a round: its verdict, and the record of what the person had before them.

use super::Session;
use super::held::HeldFile;
use crate::change::{Changeset, File, Scope};
use crate::error::Result;
use crate::ledger::{Recorder, TrackKind};
use crate::store::{Batch, CommentRecord, Phase, Progress, Round, Standing};
use docent_protocol::{Decision, Delivery, Finish, Side, Verdict, owed};
use std::collections::HashSet;
use std::sync::Arc;

pub(super) enum Ending {
    /// What the session's progress becomes.
    Over(Box<Progress>),
    /// There have been edits that the agent would take the finish to be about.
    Outrun,
}

impl Session {
    /// Puts all that a finish changes into the batch.
    pub(super) fn finish(self: &Arc<Self>, finish: &Finish, batch: &mut Batch) -> Result<Ending> {
        let (progress, now) = (self.progress(), self.services.clock.timestamp());
        let comments = self.comments(&self.snapshot().unwrap_or_else(|| self.changeset_or_last()))?;
        let owed = owed(&comments);
        let count = owed.iter().filter(|comment| comment.is_the_persons()).count();
        let mut delivery = Delivery { verdict: None, comments: count, problem: None };
        if finish.decision != Decision::Postpone {
            let must_be_current = finish.decision == Decision::ApproveAll || progress.opening != finish.opening;
            let whole = self.whole_session();
            if must_be_current && !whole.look_again().is_ok_and(|now| Some(now.content_id()) == finish.whole) {
                return Ok(Ending::Outrun);
            }
            let new: HashSet<_> = owed.iter().filter(|comment| comment.is_new).map(|comment| &comment.id).collect();
            self.update_comments(finish, &new, &now, batch)?;
            // The comments are delivered even if the repository is gone.
            let recorded = self.record_round(finish, &now, batch);
            let verdict = match finish.decision {
                Decision::ApproveAll if recorded.is_ok() => Ok(Verdict::Approved),
                _ if count > 0 => Ok(Verdict::Changes),
                _ => self.whole_now().map(|whole| Verdict::of(false, whole.is_approved())),
            };
            delivery.problem = recorded.err().or(verdict.clone().err()).map(|error| error.to_string());
            delivery.verdict = Some(verdict.unwrap_or(Verdict::None));
        }
        let phase = match (progress.phase, finish.decision) {
            (Phase::Replaced | Phase::Closed, _) => progress.phase,
            (_, Decision::Postpone) => Phase::Postponed,
            _ => Phase::Finished,
        };
        let finished_at = if phase == Phase::Postponed { progress.finished_at.clone() } else { Some(now.clone()) };
        let progress =
            Progress { phase, finished_at, used_at: now, collected: false, delivery: Some(delivery), ..progress };
        batch.progress = Some((self.id.clone(), progress.clone()));
        Ok(Ending::Over(progress.into()))
    }

    /// Ends the session, once its finish is stored. Returns false if an agent has opened it again in the meantime.
    pub(super) fn conclude(&self, finished: &Progress) -> Result<bool> {
        let mut is_same_opening = false;
        self.update(|progress| {
            is_same_opening = progress.opening == finished.opening;
            if is_same_opening {
                *progress = Progress { focus: progress.focus.clone(), ..finished.clone() };
            }
        });
        // The stored finish has overwritten the new opening.
        if !is_same_opening {
            self.save()?;
        }
        Ok(is_same_opening)
    }

    /// The person has come back to a session that they had left for later.
    pub(super) fn resume(&self) {
        if self.phase() == Phase::Postponed {
            self.update(|progress| {
                progress.phase = Phase::Open;
                progress.delivery = None;
                progress.collected = false;
            });
        }
    }

    /// Marks what is handed over, and ends the receipts that the person has accepted or had before them.
    fn update_comments(&self, finish: &Finish, new: &HashSet<&String>, now: &str, batch: &mut Batch) -> Result<()> {
        for record in self.all_records()? {
            let is_closed = record.resolved || record.removed;
            let is_done = record.standing == Standing::Accepted || (is_closed && finish.receipts.contains(&record.id));
            let standing = if is_done { Standing::Settled } else { record.standing };
            if standing != record.standing || new.contains(&record.id) {
                let delivered_at =
                    if new.contains(&record.id) { Some(now.into()) } else { record.delivered_at.clone() };
                batch.put.push(CommentRecord { standing, delivered_at, ..CommentRecord::clone(&record) });
            }
        }
        Ok(())
    }

    /// Records as seen what the window held. Any other file stays as the last round had it. If one
    /// file fails the rest are still recorded, and that file shows again in the next round.
    fn record_round(self: &Arc<Self>, finish: &Finish, now: &str, batch: &mut Batch) -> Result<()> {
        let (own, ledger) = (self.snapshot().map_or_else(|| self.changeset(), Ok)?, self.ledger());
        let mut held = self.find_held(finish)?;
        // A file that has left the change goes first, so that its successor under a new name has the last word.
        held.sort_by_key(|(file, _)| own.file(file.id).is_some());
        let whole = match finish.decision == Decision::ApproveAll || self.is_walk() {
            true => Some(self.whole_session().changeset()?),
            false => None,
        };
        let mut first_failure = Ok(());
        let scopes = own.scopes.iter().map(|scope| Some(&**scope)).chain([None]);
        for (scope, is_whole_scope) in scopes.zip(std::iter::once(true).chain(std::iter::repeat(false))) {
            let whole = whole.as_deref().filter(|_| is_whole_scope);
            let is_in_scope = |own: &Option<Arc<Scope>>| {
                own.as_ref().map(|own| &own.version_key) == scope.map(|scope| &scope.version_key)
            };
            let files: Vec<_> = held.iter().filter(|(_, own)| is_in_scope(own)).map(|(file, _)| file.clone()).collect();
            let mut record = |scope, files: &[Arc<File>], write: &dyn Fn(&mut Recorder, &File) -> Result<()>| {
                let mut recorder = Recorder::new(&ledger, scope, &self.id, batch)?;
                recorder.prepare(files)?;
                for file in files {
                    let written = write(&mut recorder, file).map_err(|error| error.about(&file.path));
                    first_failure = first_failure.clone().and(written);
                }
                recorder.finish()
            };
            // A change that is in no repository has approvals, but no rounds.
            if scope.is_some() {
                let view_scope = held.iter().find(|(_, own)| is_in_scope(own)).and_then(|(_, own)| own.as_deref());
                record(view_scope.or(scope), &files, &|recorder, file| record_seen(recorder, file, &own))?;
            }
            let Some(whole) = whole else { continue };
            let approves_all = finish.decision == Decision::ApproveAll;
            let approved: HashSet<_> = self
                .whole_session()
                .approved(whole.complete())?
                .iter()
                .filter(|own| own.whole)
                .map(|own| own.file)
                .collect();
            // What the person has approved, they have seen, even if no step showed it.
            let is_read = |file: &&Arc<File>| {
                (approves_all || approved.contains(&file.id)) && file.load_version(Side::New).is_ok()
            };
            let read: Vec<_> = whole.shown().filter(is_read).cloned().collect();
            record(whole.scope().map(|scope| &**scope), &read, &|recorder, file| {
                if approves_all {
                    recorder.record(TrackKind::Approved, file, None, true)?;
                }
                if scope.is_some() { recorder.record(TrackKind::Seen, file, None, true) } else { Ok(()) }
            })?;
        }
        if let Some(scope) = own.scope() {
            let left_out = whole.filter(|_| self.is_walk() && finish.decision != Decision::ApproveAll);
            if let Some(whole) = &left_out {
                ledger.add_checkpoint(whole, batch)?;
            }
            let round = Round { finished_at: now.into(), checkpoint: left_out.map(|whole| whole.listing_id()) };
            batch.round = Some((scope.version_key.clone(), round));
        }
        first_failure
    }

    /// The files that the window held, as far as their content is still to be had.
    fn find_held(self: &Arc<Self>, finish: &Finish) -> Result<Vec<HeldFile>> {
        let mut known = self.held_files();
        if !finish.held.iter().all(|key| known.contains_key(key)) {
            // After a restart the files have yet to be read.
            for file in &self.displayed().changeset()?.complete().files {
                file.good_text(Side::New);
            }
            known = self.held_files();
        }
        Ok(finish.held.iter().filter_map(|key| known.remove(key)).collect())
    }
}

fn record_seen(recorder: &mut Recorder, file: &File, session_files: &Changeset) -> Result<()> {
    if !file.is_step() {
        return recorder.record(TrackKind::Seen, file, None, true);
    }
    // The steps' lines count in the file as it is now.
    if session_files.file(file.id).is_none_or(|now| now.content_id() != file.content_id()) {
        return Ok(());
    }
    let steps: Vec<_> = session_files.steps.iter().filter(|step| step.file == file.id).map(|step| step.span).collect();
    recorder.record_steps(file, &steps)
}
